//! OpenAI's Batch API.

use serde_json::{Value, json};

use super::batches::{Ended, Ending, Line, Listed, Service, State, not_run};
use super::{count, string};
use crate::fault::Fault;
use crate::transport::{Body, Call, Response};

const ENDPOINT: &str = "/v1/chat/completions";

pub struct BatchApi;

impl Service for BatchApi {
    fn path(&self) -> &'static [&'static str] {
        &["batches"]
    }

    fn cursor(&self) -> &'static str {
        "after"
    }

    fn lines(&self, lines: &mut dyn Iterator<Item = Line>) -> Vec<String> {
        let line = |Line { custom_id, body }| {
            format!(
                r#"{{"custom_id":"{custom_id}","method":"POST","url":"{ENDPOINT}","body":{body}}}"#
            )
        };
        lines.map(line).collect()
    }

    fn upload(&self, lines: &[String]) -> Option<Call> {
        Some(Call::new(
            &["files"],
            Body::BatchFile(lines.join("\n") + "\n"),
        ))
    }

    fn creation(&self, token: &str, _lines: &[String], file: Option<&str>) -> Call {
        let body = json!({
            "input_file_id": file,
            "endpoint": ENDPOINT,
            "completion_window": "24h",
            "metadata": { "surveygap": token },
        });
        Call::new(self.path(), Body::Json(body.to_string()))
    }

    fn labels_batches(&self) -> bool {
        true
    }

    fn listed(&self, entry: &Value, token: &str, _lines: usize) -> Listed {
        Listed {
            created: entry["created_at"].as_i64(),
            may_be_ours: entry["metadata"]["surveygap"] == token,
        }
    }

    fn state(&self, body: &Value, lines: usize) -> Option<State> {
        let status = body["status"].as_str()?;
        let ending = match status {
            "completed" | "expired" => Ending::Finished,
            "cancelled" => Ending::Cancelled,
            "failed" => Ending::Failed(match &body["errors"]["data"][0] {
                Value::Null => Fault::from_error(400, &json!("the batch failed"), None),
                error => Fault::from_error(400, error, None),
            }),
            _ => return Some(State::Running),
        };
        let counts = &body["request_counts"];
        let completed = count(&counts["completed"]) as usize;
        let has_counts = completed > 0 || count(&counts["failed"]) > 0;
        // Lines that never ran need not appear, and those that ran must.
        let expected = if has_counts || status != "completed" {
            lines.min(completed + failed_in_file(body))
        } else {
            lines
        };
        let ids = [&body["output_file_id"], &body["error_file_id"]];
        let files = ids.into_iter().filter_map(Value::as_str);
        Some(State::Ended(Ended {
            files: files
                .map(|id| Call::new(&["files", id, "content"], Body::Empty))
                .collect(),
            expected,
            ending,
        }))
    }

    fn response(&self, entry: &Value) -> Result<Response, Fault> {
        let response = &entry["response"];
        let Some(status) = response["status_code"].as_u64() else {
            let why = entry["error"]["message"]
                .as_str()
                .unwrap_or("it has no response");
            let fault = Fault::from_error(400, &entry["error"], None);
            return match fault.finish() {
                Some(_) => Ok(Response::new(
                    400,
                    json!({ "error": entry["error"] }).to_string(),
                )),
                None => Err(not_run(why)),
            };
        };
        Ok(Response {
            request_id: string(&response["request_id"]),
            ..Response::new(status as u16, response["body"].to_string())
        })
    }
}

/// How many failed lines the batch's file of errors must hold.
fn failed_in_file(body: &Value) -> usize {
    match body["error_file_id"] {
        Value::Null => 0,
        _ => count(&body["request_counts"]["failed"]) as usize,
    }
}
