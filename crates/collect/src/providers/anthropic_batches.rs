//! Anthropic's Message Batches API.

use serde_json::Value;

use super::batches::{Ended, Ending, Line, Listed, Service, State, not_run};
use super::count;
use crate::fault::Fault;
use crate::transport::{Body, Call, Response};

pub struct MessageBatches;

impl Service for MessageBatches {
    fn path(&self) -> &'static [&'static str] {
        &["messages", "batches"]
    }

    fn cursor(&self) -> &'static str {
        "after_id"
    }

    fn lines(&self, lines: &mut dyn Iterator<Item = Line>) -> Vec<String> {
        let line =
            |Line { custom_id, body }| format!(r#"{{"custom_id":"{custom_id}","params":{body}}}"#);
        lines.map(line).collect()
    }

    fn creation(&self, _token: &str, lines: &[String], _file: Option<&str>) -> Call {
        let body = format!(r#"{{"requests":[{}]}}"#, lines.join(","));
        Call::new(self.path(), Body::Json(body))
    }

    fn labels_batches(&self) -> bool {
        false
    }

    /// Any batch of the right size may be ours. Its results' ids will tell.
    fn listed(&self, entry: &Value, _token: &str, lines: usize) -> Listed {
        let counts = entry["request_counts"].as_object().into_iter().flatten();
        let size: u64 = counts.map(|(_, part)| count(part)).sum();
        let created = entry["created_at"]
            .as_str()
            .and_then(|time| time.parse().ok());
        Listed {
            created: created.map(jiff::Timestamp::as_second),
            may_be_ours: size == lines as u64,
        }
    }

    fn state(&self, body: &Value, lines: usize) -> Option<State> {
        if body["processing_status"].as_str()? != "ended" {
            return Some(State::Running);
        }
        // From the model's own address, and not from `results_url`, where the key would follow.
        let results = [self.path(), &[body["id"].as_str()?, "results"]].concat();
        let was_cancelled = !body["cancel_initiated_at"].is_null()
            || count(&body["request_counts"]["canceled"]) > 0;
        Some(State::Ended(Ended {
            files: vec![Call::new(&results, Body::Empty)],
            // Every line has a result, even if only that it expired.
            expected: lines,
            ending: if was_cancelled {
                Ending::Cancelled
            } else {
                Ending::Finished
            },
        }))
    }

    fn response(&self, entry: &Value) -> Result<Response, Fault> {
        let result = &entry["result"];
        match result["type"].as_str().unwrap_or_default() {
            "succeeded" => Ok(Response::new(200, result["message"].to_string())),
            "errored" if result["error"]["error"].is_object() => {
                Ok(Response::new(200, result["error"].to_string()))
            }
            other => Err(not_run(other)),
        }
    }
}
