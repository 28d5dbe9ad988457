//! Ollama, through its native API: its OpenAI-style path cannot switch off `top_k` or the repeat penalty.

use serde_json::{Value, json};
use study::{Finish, Usage};

use super::{Completion, Question, Wire, count, pruned, reply, string};
use crate::endpoint::Access;

pub struct Ollama;

impl Wire for Ollama {
    fn access(&self) -> Access {
        Access {
            address: Some("http://127.0.0.1:11434"),
            address_variable: "OLLAMA_HOST",
            key_variables: &["OLLAMA_API_KEY"],
            self_hosted: true,
        }
    }

    /// As in Ollama's own clients, the scheme, the host and the port may each be left out.
    fn complete_address(&self, address: &str) -> String {
        let address = address.trim_end_matches("/v1").trim_end_matches("/api");
        if address.contains("://") {
            return address.to_owned();
        }
        let (authority, path) = address.split_at(address.find('/').unwrap_or(address.len()));
        let (host, port) = authority
            .rsplit_once(':')
            .filter(|_| !authority.ends_with(']'))
            .unwrap_or((authority, "11434"));
        format!(
            "http://{}:{port}{path}",
            if matches!(host, "" | "0.0.0.0") {
                "127.0.0.1"
            } else {
                host
            }
        )
    }

    fn path(&self, _model: &str) -> Vec<String> {
        vec!["api".to_owned(), "chat".to_owned()]
    }

    fn body(&self, question: &Question) -> Value {
        pruned(json!({
            "model": question.model,
            "messages": question.messages,
            "stream": false,
            "format": question.schema,
            "think": question.effort.map(|effort| if effort == "none" { json!(false) } else { json!(effort) }),
            "options": {
                "temperature": question.temperature,
                "num_predict": question.max_tokens,
                "top_k": 0,
                "top_p": 1,
                "min_p": 0,
                "repeat_penalty": 1,
                "presence_penalty": 0,
                "frequency_penalty": 0,
            },
        }))
    }

    fn completion(&self, body: &Value) -> Completion {
        let finish = if body["done_reason"] == "length" {
            Finish::Length
        } else {
            Finish::Stop
        };
        let text = string(&body["message"]["content"])
            .filter(|_| body["done"] == true && body["done_reason"] != "load");
        Completion {
            replies: text.map(|text| reply(text, finish)).into_iter().collect(),
            version: string(&body["model"]),
            usage: body["eval_count"].as_u64().map(|output| Usage {
                input: count(&body["prompt_eval_count"]),
                cached: 0,
                output,
            }),
            cost: None,
        }
    }
}
