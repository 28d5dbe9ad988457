//! Anthropic's Message Batches API.

use reqwest::RequestBuilder;
use serde_json::Value;

use super::{Listed, State, id_in, unfinished};
use crate::http::{Client, Response};
use crate::store::Batch;

pub const BATCHES: &[&str] = &["messages", "batches"];

pub fn creation(client: &Client, batch: &Batch) -> RequestBuilder {
    let lines: Vec<String> = batch
        .named_lines()
        .map(|(name, body)| format!("{{\"custom_id\":\"{name}\",\"params\":{body}}}"))
        .collect();
    client.post_json(BATCHES, format!("{{\"requests\":[{}]}}", lines.join(",")))
}

/// A batch here carries no label, so any of the right size may be ours. Its results' ids will tell.
pub fn listed(entry: &Value, batch: &Batch) -> Listed {
    let counts = entry["request_counts"].as_object().into_iter().flatten();
    Listed {
        id: id_in(entry).unwrap_or_default(),
        created: entry["created_at"]
            .as_str()
            .and_then(|time| time.parse::<jiff::Timestamp>().ok())
            .map(|time| time.as_second()),
        may_be_ours: counts.filter_map(|(_, count)| count.as_u64()).sum::<u64>()
            == batch.lines.len() as u64,
    }
}

/// The results are fetched from the model's own address, not from `results_url`, where the key would follow.
pub fn state(body: &Value) -> Option<State> {
    let path = [BATCHES, &[body["id"].as_str()?, "results"]]
        .concat()
        .into_iter()
        .map(str::to_owned)
        .collect();
    Some(if body["processing_status"].as_str()? == "ended" {
        State::Ended(vec![path], None)
    } else {
        State::Running
    })
}

pub fn response(entry: &Value) -> Response {
    let result = &entry["result"];
    match result["type"].as_str().unwrap_or_default() {
        "succeeded" => Response::new(200, result["message"].to_string(), None),
        "errored" if result["error"]["error"].is_object() => {
            Response::new(200, result["error"].to_string(), None)
        }
        other => unfinished(&format!("the line was {other}")),
    }
}
