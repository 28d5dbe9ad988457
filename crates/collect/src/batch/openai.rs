//! OpenAI's Batch API.

use reqwest::RequestBuilder;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::{Listed, State, TIMEOUT, id_in, unfinished};
use crate::fault::{Fault, Kind};
use crate::http::{Client, Response};
use crate::store::Batch;

pub const BATCHES: &[&str] = &["batches"];
const ENDPOINT: &str = "/v1/chat/completions";

/// Uploads the lines, which costs nothing, and returns the request that starts the batch.
pub async fn creation(client: &Client<'_>, batch: &Batch) -> Result<RequestBuilder, Fault> {
    let line = |(name, body)| {
        format!(
            "{{\"custom_id\":\"{name}\",\"method\":\"POST\",\"url\":\"{ENDPOINT}\",\"body\":{body}}}\n"
        )
    };
    let file =
        Part::text(batch.named_lines().map(line).collect::<String>()).file_name("surveygap.jsonl");
    let upload = client
        .post(&["files"])
        .multipart(Form::new().text("purpose", "batch").part("file", file));
    let file = id_in(&client.send(upload, TIMEOUT).await.checked()?.body)?;
    let body = json!({ "input_file_id": file, "endpoint": ENDPOINT, "completion_window": "24h", "metadata": { "surveygap": batch.token } });
    Ok(client.post_json(BATCHES, body.to_string()))
}

pub fn listed(entry: &Value, batch: &Batch) -> Listed {
    Listed {
        id: id_in(entry).unwrap_or_default(),
        created: entry["created_at"].as_i64(),
        may_be_ours: entry["metadata"]["surveygap"] == batch.token,
    }
}

pub fn state(body: &Value) -> Option<State> {
    let status = body["status"].as_str()?;
    if !matches!(status, "completed" | "failed" | "expired" | "cancelled") {
        return Some(State::Running);
    }
    let files = ["output_file_id", "error_file_id"]
        .iter()
        .filter_map(|key| body[key].as_str());
    let failure = match status {
        "failed" => Some(Fault::new(
            Kind::Rejected,
            body["errors"]["data"][0]["message"]
                .as_str()
                .unwrap_or("the batch failed"),
        )),
        _ => None,
    };
    Some(State::Ended(
        files
            .map(|file| ["files", file, "content"].map(str::to_owned).to_vec())
            .collect(),
        failure,
    ))
}

pub fn response(entry: &Value) -> Response {
    let response = &entry["response"];
    match response["status_code"].as_u64() {
        Some(status) => Response {
            request_id: response["request_id"].as_str().map(str::to_owned),
            ..Response::new(status as u16, response["body"].to_string(), None)
        },
        None => unfinished(
            entry["error"]["message"]
                .as_str()
                .unwrap_or("the line has no response"),
        ),
    }
}
