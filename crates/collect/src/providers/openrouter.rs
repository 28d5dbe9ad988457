//! OpenRouter.

use serde_json::{Value, json};

use super::{Completion, Question, Wire, chat_completions};
use crate::endpoint::Access;

pub struct OpenRouter;

impl Wire for OpenRouter {
    fn access(&self) -> Access {
        Access {
            address: Some("https://openrouter.ai/api/v1"),
            address_variable: "OPENROUTER_BASE_URL",
            key_variables: &["OPENROUTER_API_KEY"],
            self_hosted: false,
        }
    }

    /// It would leave out every backend that has no seed.
    fn takes_seed(&self) -> bool {
        false
    }

    fn body(&self, question: &Question) -> Value {
        let off = |value: u8| question.dialect.unfiltered.then_some(value);
        let own = json!({
            // Without this, a backend that lacks a setting drops it in silence.
            "provider": { "require_parameters": true },
            "max_completion_tokens": null,
            "max_tokens": question.max_tokens,
            "reasoning_effort": null,
            "reasoning": { "effort": question.effort },
            "top_k": off(0),
            "top_p": off(1),
            "min_p": off(0),
            "repetition_penalty": off(1),
        });
        chat_completions::body(question, own)
    }

    fn completion(&self, body: &Value) -> Completion {
        let mut completion = chat_completions::completion(body);
        // With the user's own vendor key, the vendor bills the rest.
        completion.charge.stated = body["usage"]["cost"]
            .as_f64()
            .filter(|_| body["usage"]["is_byok"] != true);
        // Backends differ in quantization, so the backend is part of what answered.
        if let (Some(version), Some(backend)) = (&mut completion.version, body["provider"].as_str())
        {
            *version = format!("{version} on {backend}");
        }
        completion
    }
}
