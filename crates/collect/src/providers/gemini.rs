//! Google's Gemini API.

use serde_json::{Value, json};
use study::{Finish, Role, Usage};

use super::{
    Charge, Completion, Question, Wire, count, finish_named, list, pruned, reply_beside_reasoning,
    split_system, string,
};
use crate::catalog::Thinking;
use crate::endpoint::{Access, Headers};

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

    fn headers(&self, _key_variable: Option<&str>) -> Headers {
        Headers::key_in("x-goog-api-key")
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
        let thinking = question
            .effort
            .map(|effort| match (effort, question.thinking) {
                // From 3 on reasoning cannot be switched off, and this level comes closest.
                ("none", Some(Thinking::Level)) => json!({ "thinkingLevel": "MINIMAL" }),
                ("none", _) | (_, Some(Thinking::Budget)) => {
                    json!({ "thinkingBudget": question.thinking_budget() })
                }
                (level, _) => json!({ "thinkingLevel": level.to_uppercase() }),
            });
        pruned(json!({
            "systemInstruction": system.map(|text| json!({ "parts": [{ "text": text }] })),
            "contents": contents,
            "generationConfig": {
                "temperature": question.temperature,
                "topP": question.temperature.map(|_| 1),
                "maxOutputTokens": question.max_tokens,
                "seed": question.seed(),
                "thinkingConfig": thinking,
                "responseMimeType": question.schema.as_ref().map(|_| "application/json"),
                "responseJsonSchema": question.schema,
            },
        }))
    }

    fn completion(&self, body: &Value) -> Completion {
        let candidate = &body["candidates"][0];
        let usage = &body["usageMetadata"];
        let has_usage = usage["promptTokenCount"].is_u64();
        let finish = match candidate["finishReason"].as_str() {
            _ if body["promptFeedback"]["blockReason"].is_string() => Some(Finish::Filter),
            Some(reason) => Some(finish_named(reason).unwrap_or(Finish::Malformed)),
            // The model ran, and gave nothing.
            None if has_usage => Some(Finish::Malformed),
            None => None,
        };
        let parts = list(&candidate["content"]["parts"]).iter();
        let visible = parts.filter(|part| part["thought"] != true);
        let text = visible.filter_map(|part| part["text"].as_str()).collect();
        let thoughts = count(&usage["thoughtsTokenCount"]);
        let reply = finish.map(|finish| reply_beside_reasoning(text, finish, thoughts > 0));
        Completion {
            replies: reply.into_iter().collect(),
            id: string(&body["responseId"]),
            version: string(&body["modelVersion"]),
            charge: Charge {
                usage: has_usage.then(|| Usage {
                    input: count(&usage["promptTokenCount"]),
                    cached: count(&usage["cachedContentTokenCount"]),
                    output: count(&usage["candidatesTokenCount"]) + thoughts,
                }),
                ..Charge::default()
            },
            ..Completion::default()
        }
    }
}
