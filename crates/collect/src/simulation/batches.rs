//! The simulated provider's batch services. One answer has both vendors' fields.

use serde_json::{Value, json};

use super::provider::{Provider, error};
use crate::fault::{Fault, Kind};
use crate::transport::{Body, Call, Response};

#[derive(Default)]
pub struct Batches {
    uploads: Vec<Vec<Value>>,
    accepted: Vec<Accepted>,
}

struct Accepted {
    metadata: Value,
    /// When it first shows in the list, and when it ends.
    listed_at: f64,
    ends_at: f64,
    is_cancelled: bool,
    results: Vec<Value>,
    /// The first line that holds a 5, at which a download may break off.
    first_five: Option<usize>,
}

impl Provider {
    pub fn batch_call(&mut self, call: &Call) -> Result<Response, Fault> {
        let path: Vec<&str> = call
            .path
            .iter()
            .map(String::as_str)
            .filter(|part| *part != "messages")
            .collect();
        if self.in_trouble() {
            return match self.dice.between(0.0, 4.0) as u8 {
                0 => error(429, "slow down"),
                1 if path.len() > 1 => error(404, "no such thing"),
                1 | 2 => error(500, "oops"),
                _ => Err(Fault::new(Kind::Unreachable, "no route")),
            };
        }
        let body = match (&path[..], &call.body) {
            (["files"], Body::BatchFile(text)) => {
                let lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
                self.batches.uploads.push(lines.collect());
                json!({ "id": (self.batches.uploads.len() - 1).to_string() })
            }
            (["batches"], Body::Json(text)) => {
                return self.create(&serde_json::from_str(text).unwrap());
            }
            (["batches"], _) => {
                let all = (0..self.batches.accepted.len()).rev();
                let shown = all.filter(|id| self.batches.accepted[*id].listed_at <= self.clock);
                json!({ "data": shown.map(|id| self.describe(id)).collect::<Value>() })
            }
            (["batches", id], _) => self.describe(id.parse().unwrap()),
            (["files", id, "content"] | ["batches", id, "results"], _) => {
                return Ok(Response::new(200, self.download(id.parse().unwrap())));
            }
            _ => panic!("{call:?}"),
        };
        Ok(Response::new(200, body.to_string()))
    }

    fn create(&mut self, body: &Value) -> Result<Response, Fault> {
        if self.in_trouble() {
            return error(400, "Enqueued token limit reached");
        }
        let lines = match body["input_file_id"].as_str() {
            Some(id) => self.batches.uploads[id.parse::<usize>().unwrap()].clone(),
            None => body["requests"].as_array().unwrap().clone(),
        };
        let lag = if self.dice.chance(0.5) { 40.0 } else { 3000.0 };
        let mut batch = Accepted {
            metadata: body["metadata"].clone(),
            listed_at: self.clock + self.dice.between(0.0, lag),
            ends_at: self.clock + self.dice.between(1.0, 40.0),
            is_cancelled: self.dice.chance(0.1),
            results: Vec::new(),
            first_five: None,
        };
        for (index, line) in lines.iter().enumerate() {
            let mut entry = json!({ "custom_id": line["custom_id"] });
            if self.in_trouble() || (batch.is_cancelled && index % 2 == 1) {
                entry["result"] = json!({ "type": "expired" });
            } else {
                let generation = self.generate(line.get("body").unwrap_or(&line["params"]), 0.5);
                if generation.has_five {
                    batch.first_five.get_or_insert(index);
                }
                entry["response"] =
                    json!({ "status_code": generation.status, "body": generation.body });
                entry["result"] = match generation.status {
                    200 => json!({ "type": "succeeded", "message": generation.body }),
                    _ => json!({ "type": "errored", "error": generation.body }),
                };
            }
            batch.results.push(entry);
        }
        self.batches.accepted.push(batch);
        if self.dice.chance(0.3) {
            return error(504, "gateway timeout");
        }
        let confirmation = self.describe(self.batches.accepted.len() - 1);
        Ok(Response::new(200, confirmation.to_string()))
    }

    fn describe(&self, id: usize) -> Value {
        let batch = &self.batches.accepted[id];
        let has_ended = batch.ends_at <= self.clock;
        let status = match (has_ended, batch.is_cancelled) {
            (false, _) => "in_progress",
            (true, false) => "completed",
            (true, true) => "cancelled",
        };
        json!({
            "id": id.to_string(),
            "metadata": batch.metadata,
            "status": status,
            "output_file_id": id.to_string(),
            "processing_status": if has_ended { "ended" } else { "in_progress" },
            "cancel_initiated_at": batch.is_cancelled.then_some("2027-01-01T00:00:00Z"),
            "request_counts": { "completed": batch.results.len() },
        })
    }

    fn download(&mut self, id: usize) -> String {
        let is_cut = self.dice.chance(0.3);
        let batch = &self.batches.accepted[id];
        let end = batch
            .first_five
            .filter(|_| is_cut)
            .unwrap_or(batch.results.len());
        let mut text: String = batch.results[..end]
            .iter()
            .map(|line| format!("{line}\n"))
            .collect();
        if self.dice.chance(0.1) {
            text.truncate(text.len() / 2);
        }
        text
    }
}
