//! llama.cpp's `llama-server`.

use serde_json::{Value, json};

use super::{Question, Wire, chat_completions, with_default_path};
use crate::endpoint::Access;

pub struct LlamaCpp;

impl Wire for LlamaCpp {
    fn access(&self) -> Access {
        Access {
            address: Some("http://127.0.0.1:9931/v1"),
            address_variable: "LLAMACPP_BASE_URL",
            key_variables: &["LLAMA_API_KEY"],
            self_hosted: true,
        }
    }

    fn complete_address(&self, address: &str) -> String {
        with_default_path(address, "/v1")
    }

    /// It refuses an `n` above its number of slots, and its prompt cache saves as much.
    fn shares_requests(&self) -> Option<bool> {
        Some(false)
    }

    fn check(&self, question: &Question) -> Result<(), String> {
        match question.effort {
            None | Some("none") => Ok(()),
            Some(_) => Err("llama-server ignores a `reasoning_effort` that the chat template lacks; use \"none\", or set it when you start the server".to_owned()),
        }
    }

    fn body(&self, question: &Question) -> Value {
        let own = json!({
            "max_completion_tokens": null,
            "max_tokens": question.max_tokens,
            "reasoning_effort": null,
            "chat_template_kwargs": { "enable_thinking": question.effort.map(|_| false) },
            "top_k": 0,
            "top_p": 1,
            "min_p": 0,
            "repeat_penalty": 1,
            "presence_penalty": 0,
            "frequency_penalty": 0,
        });
        chat_completions::body(question, own)
    }
}
