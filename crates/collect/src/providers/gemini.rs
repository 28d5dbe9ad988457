//! Google's Gemini API.

use serde_json::{Value, json};
use study::{Finish, Role, Usage};

use super::{Completion, Question, Wire, count, list, pruned, reply, split_system, string};
use crate::endpoint::Access;

pub struct Gemini;

impl Wire for Gemini {
    fn access(&self) -> Access {
        Access {
            address: Some("https://generativelanguage.googleapis.com"),
            address_variable: "GOOGLE_GEMINI_BASE_URL",
            key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
            self_hosted: false,
        }
    }

    fn complete_address(&self, address: &str) -> String {
        if address.ends_with("/v1") || address.ends_with("/v1beta") {
            address.to_owned()
        } else {
            format!("{address}/v1beta")
        }
    }

    fn key_header(&self, _variable: &str) -> (&'static str, &'static str) {
        ("x-goog-api-key", "")
    }

    fn path(&self, model: &str) -> Vec<String> {
        vec![
            "models".to_owned(),
            format!("{}:generateContent", model.trim_start_matches("models/")),
        ]
    }

    fn body(&self, question: &Question) -> Value {
        let (system, messages) = split_system(&question.messages);
        let role = |role| {
            if role == Role::Assistant {
                "model"
            } else {
                "user"
            }
        };
        let contents: Vec<Value> = messages
            .iter()
            .map(|turn| json!({ "role": role(turn.role), "parts": [{ "text": turn.content }] }))
            .collect();
        let thinking = question.effort.map(|effort| match effort {
            "none" => json!({ "thinkingBudget": 0 }),
            level => json!({ "thinkingLevel": level.to_uppercase() }),
        });
        pruned(json!({
            "systemInstruction": system.map(|text| json!({ "parts": [{ "text": text }] })),
            "contents": contents,
            "generationConfig": {
                "temperature": question.temperature,
                "topP": question.temperature.map(|_| 1),
                "maxOutputTokens": question.max_tokens,
                "thinkingConfig": thinking,
                "responseMimeType": question.schema.as_ref().map(|_| "application/json"),
                "responseJsonSchema": question.schema,
            },
        }))
    }

    fn completion(&self, body: &Value) -> Completion {
        let candidate = &body["candidates"][0];
        let blocked = body["promptFeedback"]["blockReason"]
            .as_str()
            .map(|_| Finish::Filter);
        let finish = blocked.or(candidate["finishReason"]
            .as_str()
            .map(|reason| match reason {
                "STOP" => Finish::Stop,
                "MAX_TOKENS" | "CONTINUATION" => Finish::Length,
                "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT"
                | "SPII" | "ESCALATION" | "MODEL_ARMOR" => Finish::Filter,
                _ => Finish::Malformed,
            }));
        let parts = list(&candidate["content"]["parts"])
            .iter()
            .filter(|part| part["thought"] != true);
        let text = parts.filter_map(|part| part["text"].as_str()).collect();
        let usage = &body["usageMetadata"];
        Completion {
            replies: finish
                .map(|finish| reply(text, finish))
                .into_iter()
                .collect(),
            version: string(&body["modelVersion"]),
            usage: usage["promptTokenCount"].as_u64().map(|input| Usage {
                input,
                cached: count(&usage["cachedContentTokenCount"]),
                output: count(&usage["candidatesTokenCount"]) + count(&usage["thoughtsTokenCount"]),
            }),
            cost: None,
        }
    }
}
