//! Anthropic's Messages API.

use serde_json::{Value, json};
use study::{Finish, Usage};

use super::anthropic_batches::MessageBatches;
use super::batches::Service;
use super::{
    Charge, Completion, Question, Wire, count, finish_named, list, pruned, reply_beside_reasoning,
    split_system, string, text_blocks,
};
use crate::catalog::Thinking;
use crate::endpoint::{Access, Headers};

/// The smallest budget for reasoning that the API takes.
const MIN_BUDGET: u32 = 1024;
const BEARER_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

pub struct Anthropic;

impl Wire for Anthropic {
    fn access(&self) -> Access {
        Access {
            address: Some("https://api.anthropic.com"),
            address_variable: "ANTHROPIC_BASE_URL",
            key_variables: &["ANTHROPIC_API_KEY", BEARER_TOKEN],
            self_hosted: false,
        }
    }

    fn complete_address(&self, address: &str) -> String {
        format!("{}/v1", address.trim_end_matches("/v1"))
    }

    fn headers(&self, key_variable: Option<&str>) -> Headers {
        let key = match key_variable {
            Some(BEARER_TOKEN) => Headers::BEARER,
            _ => Headers::key_in("x-api-key"),
        };
        Headers {
            // Later versions of the API have no temperature.
            fixed: &[("anthropic-version", "2023-06-01")],
            ..key
        }
    }

    fn takes_seed(&self) -> bool {
        false
    }

    fn batch_service(&self) -> Option<&'static dyn Service> {
        Some(&MessageBatches)
    }

    fn check(&self, question: &Question) -> Result<(), String> {
        let reasons = question.effort.is_some_and(|effort| effort != "none");
        let has_budget = reasons && question.thinking == Some(Thinking::Budget);
        if has_budget && question.thinking_budget() < MIN_BUDGET {
            return Err(format!(
                "it needs more room to reason; set `max_tokens` to {} or more",
                2 * MIN_BUDGET
            ));
        }
        match question.temperature {
            Some(temperature) if temperature > 1.0 => Err(format!(
                "Anthropic takes temperatures from 0 to 1, not {temperature}; lower it"
            )),
            Some(temperature) if temperature < 1.0 && reasons => Err(format!(
                "it cannot take temperature {temperature} while it reasons; set reasoning_effort = \"none\", or remove the temperature"
            )),
            _ => Ok(()),
        }
    }

    fn path(&self, _model: &str) -> Vec<String> {
        vec!["messages".to_owned()]
    }

    fn body(&self, question: &Question) -> Value {
        let (system, messages) = split_system(&question.messages);
        let mut effort = None;
        let thinking = match (question.effort, question.thinking) {
            (None, _) => Value::Null,
            (Some("none"), _) => json!({ "type": "disabled" }),
            (Some(_), Some(Thinking::Budget)) => {
                json!({ "type": "enabled", "budget_tokens": question.thinking_budget() })
            }
            (Some(level), _) => {
                // On several models an effort alone does not switch reasoning on.
                effort = Some(level);
                json!({ "type": "adaptive" })
            }
        };
        pruned(json!({
            "model": question.model,
            "max_tokens": question.max_tokens,
            "system": system,
            "messages": messages,
            "temperature": question.temperature,
            "thinking": thinking,
            "metadata": { "user_id": question.user() },
            "output_config": {
                "effort": effort,
                "format": question.schema.as_ref().map(|schema| json!({ "type": "json_schema", "schema": schema })),
            },
        }))
    }

    fn completion(&self, body: &Value) -> Completion {
        let has_reasoning = list(&body["content"])
            .iter()
            .any(|block| block["type"] == "thinking");
        let reply = body["stop_reason"].as_str().map(|reason| {
            let finish = finish_named(reason).unwrap_or(Finish::Stop);
            reply_beside_reasoning(text_blocks(&body["content"]), finish, has_reasoning)
        });
        let usage = &body["usage"];
        let cached = count(&usage["cache_read_input_tokens"]);
        let cache_writes = count(&usage["cache_creation_input_tokens"]);
        Completion {
            replies: reply.into_iter().collect(),
            id: string(&body["id"]),
            version: string(&body["model"]),
            charge: Charge {
                usage: usage["input_tokens"].is_u64().then(|| Usage {
                    input: count(&usage["input_tokens"]) + cached + cache_writes,
                    cached,
                    output: count(&usage["output_tokens"]),
                }),
                cache_writes,
                ..Charge::default()
            },
            ..Completion::default()
        }
    }
}
