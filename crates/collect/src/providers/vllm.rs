//! vLLM.

use serde_json::{Value, json};

use super::{Question, Wire, chat_completions, with_default_path};
use crate::endpoint::Access;

pub struct Vllm;

impl Wire for Vllm {
    fn access(&self) -> Access {
        Access {
            address: Some("http://127.0.0.1:8000/v1"),
            address_variable: "VLLM_BASE_URL",
            key_variables: &["VLLM_API_KEY"],
            self_hosted: true,
        }
    }

    fn complete_address(&self, address: &str) -> String {
        with_default_path(address, "/v1")
    }

    fn shares_requests(&self) -> Option<bool> {
        Some(true)
    }

    fn body(&self, question: &Question) -> Value {
        // Otherwise the model's generation_config.json decides these.
        let own = json!({
            // Every version takes -1 for "off", and only later ones 0.
            "top_k": -1,
            "top_p": 1,
            "min_p": 0,
            "repetition_penalty": 1,
            "presence_penalty": 0,
            "frequency_penalty": 0,
        });
        chat_completions::body(question, own)
    }
}
