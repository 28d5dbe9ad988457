//! Ollama, through its native API: its OpenAI-style path cannot switch off `top_k` or the repeat penalty.

use serde_json::{Value, json};
use study::{Finish, Usage};

use super::{
    Charge, Completion, Question, Wire, count, finish_named, has_text, pruned,
    reply_beside_reasoning, string,
};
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
            // Otherwise a prompt that outgrows the context is cut in silence.
            "truncate": false,
            "shift": false,
            "format": question.schema,
            "think": question.effort.map(|effort| if effort == "none" { json!(false) } else { json!(effort) }),
            "options": {
                "temperature": question.temperature,
                "num_predict": question.max_tokens,
                "seed": question.seed(),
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
        let finish = match (body["done"].as_bool(), body["done_reason"].as_str()) {
            (None, _) | (_, Some("load" | "unload")) => None,
            // This is how it ends a reply that repeats one token for too long.
            (Some(false), _) => Some(Finish::Looped),
            (Some(true), reason) => Some(reason.and_then(finish_named).unwrap_or(Finish::Stop)),
        };
        let message = &body["message"];
        let text = string(&message["content"]).unwrap_or_default();
        let has_reasoning = has_text(&message["thinking"]);
        let reply = finish.map(|finish| reply_beside_reasoning(text, finish, has_reasoning));
        Completion {
            replies: reply.into_iter().collect(),
            // It gives no id, but its time stamps have nanoseconds.
            id: string(&body["created_at"]).filter(|time| time.contains('.')),
            version: string(&body["model"]),
            charge: Charge {
                usage: body["eval_count"].is_u64().then(|| Usage {
                    input: count(&body["prompt_eval_count"]),
                    cached: 0,
                    output: count(&body["eval_count"]),
                }),
                ..Charge::default()
            },
            ..Completion::default()
        }
    }
}
