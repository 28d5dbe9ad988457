//! Anthropic's Messages API.

use serde_json::{Value, json};
use study::{Finish, Usage};

use super::{Completion, Question, Wire, count, pruned, reply, split_system, string, text_blocks};
use crate::batch::Service;
use crate::endpoint::Access;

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

    fn key_header(&self, variable: &str) -> (&'static str, &'static str) {
        if variable == BEARER_TOKEN {
            ("authorization", "Bearer ")
        } else {
            ("x-api-key", "")
        }
    }

    /// Later versions of the API have no temperature.
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn batch_service(&self) -> Option<Service> {
        Some(Service::Anthropic)
    }

    fn check(&self, question: &Question) -> Result<(), String> {
        match question.temperature {
            Some(temperature) if temperature > 1.0 => Err(format!(
                "Anthropic takes temperatures from 0 to 1, not {temperature}; lower it"
            )),
            _ => Ok(()),
        }
    }

    fn path(&self, _model: &str) -> Vec<String> {
        vec!["messages".to_owned()]
    }

    fn body(&self, question: &Question) -> Value {
        let (system, messages) = split_system(&question.messages);
        pruned(json!({
            "model": question.model,
            "max_tokens": question.max_tokens,
            "system": system,
            "messages": messages,
            "temperature": question.temperature,
            "thinking": { "type": (question.effort == Some("none")).then_some("disabled") },
            "output_config": {
                "effort": question.effort.filter(|effort| *effort != "none"),
                "format": question.schema.as_ref().map(|schema| json!({ "type": "json_schema", "schema": schema })),
            },
        }))
    }

    fn completion(&self, body: &Value) -> Completion {
        let finish = body["stop_reason"].as_str().map(|reason| match reason {
            "refusal" => Finish::Refusal,
            "max_tokens" | "model_context_window_exceeded" | "pause_turn" => Finish::Length,
            "schema_enforcement_failed" => Finish::Malformed,
            _ => Finish::Stop,
        });
        let usage = &body["usage"];
        let cached = count(&usage["cache_read_input_tokens"]);
        Completion {
            replies: finish
                .map(|finish| reply(text_blocks(&body["content"]), finish))
                .into_iter()
                .collect(),
            version: string(&body["model"]),
            usage: usage["input_tokens"].as_u64().map(|input| Usage {
                input: input + cached + count(&usage["cache_creation_input_tokens"]),
                cached,
                output: count(&usage["output_tokens"]),
            }),
            cost: None,
        }
    }
}
