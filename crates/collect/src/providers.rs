//! The wire formats, one file to a provider.

mod anthropic;
mod azure;
mod chat_completions;
mod gemini;
mod llamacpp;
mod ollama;
mod openai;
mod openrouter;
mod vllm;

use serde_json::{Map, Value, json};
use study::{Cell, Finish, Message, Method, Provider, Reply, ReplyForm, Role, Usage};

use crate::batch::Service;
use crate::endpoint::Access;

/// Everything that goes into one request.
pub struct Question<'a> {
    pub model: &'a str,
    pub messages: Vec<Message>,
    /// How many replies are wanted.
    pub n: usize,
    pub temperature: Option<f64>,
    pub effort: Option<&'a str>,
    pub max_tokens: u32,
    pub schema: Option<Value>,
    /// Whether to switch off the sampling filters that a server may apply unasked.
    pub unfiltered: bool,
    /// Whether the server knows the token cap only as `max_tokens`.
    pub old_cap_name: bool,
}

/// What a successful response holds.
#[derive(Default)]
pub struct Completion {
    pub replies: Vec<Reply>,
    pub version: Option<String>,
    pub usage: Option<Usage>,
    /// The charge, where the provider states it.
    pub cost: Option<f64>,
}

pub trait Wire: Sync {
    fn access(&self) -> Access;

    /// A full base address from what people write.
    fn complete_address(&self, address: &str) -> String {
        address.to_owned()
    }

    /// The header that carries the key from this variable, and what precedes the key in it.
    fn key_header(&self, _variable: &str) -> (&'static str, &'static str) {
        ("authorization", "Bearer ")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether draws share requests through `n` by default; `None` where there is no `n`.
    fn shares_requests(&self) -> Option<bool> {
        None
    }

    fn batch_service(&self) -> Option<Service> {
        None
    }

    /// Refuses what this provider would reject or, worse, ignore.
    fn check(&self, _question: &Question) -> Result<(), String> {
        Ok(())
    }

    fn path(&self, _model: &str) -> Vec<String> {
        vec!["chat".to_owned(), "completions".to_owned()]
    }

    fn body(&self, question: &Question) -> Value;

    fn completion(&self, body: &Value) -> Completion {
        chat_completions::completion(body)
    }
}

/// `None` for the embedded model.
pub fn wire(provider: Provider) -> Option<&'static dyn Wire> {
    Some(match provider {
        Provider::Local | Provider::Function => return None,
        Provider::OpenAi => &openai::OpenAi,
        Provider::Azure => &azure::Azure,
        Provider::Anthropic => &anthropic::Anthropic,
        Provider::Gemini => &gemini::Gemini,
        Provider::OpenRouter => &openrouter::OpenRouter,
        Provider::Vllm => &vllm::Vllm,
        Provider::LlamaCpp => &llamacpp::LlamaCpp,
        Provider::Ollama => &ollama::Ollama,
    })
}

/// The reply as a JSON Schema. Its keys are positional, so one schema serves every item order, and
/// its answers are an `enum`, since numeric bounds are not portable.
pub fn schema(cell: &Cell) -> Value {
    let object = |keys: Vec<String>, value: Value| {
        let properties: Map<_, _> = keys
            .iter()
            .map(|key| (key.clone(), value.clone()))
            .collect();
        json!({ "type": "object", "properties": properties, "required": keys, "additionalProperties": false })
    };
    let codes: Vec<i32> = cell
        .shown_options()
        .iter()
        .map(|option| option.code)
        .collect();
    let answer = match cell.condition.method {
        Method::Draws => json!({ "type": "integer", "enum": codes }),
        Method::Distribution => object(
            codes.iter().map(i32::to_string).collect(),
            json!({ "type": "number" }),
        ),
    };
    object(
        (0..cell.instrument.items.len())
            .map(ReplyForm::key)
            .collect(),
        answer,
    )
}

/// Drops null fields and the objects that this leaves empty: a null or a default can cause a 400.
fn pruned(mut value: Value) -> Value {
    if let Value::Object(fields) = &mut value {
        fields.retain(|_, field| {
            *field = pruned(field.take());
            !field.is_null() && field.as_object().is_none_or(|inner| !inner.is_empty())
        });
    }
    value
}

/// The system prompt and the other turns, for providers that keep them apart.
fn split_system(messages: &[Message]) -> (Option<&str>, &[Message]) {
    match messages {
        [
            Message {
                role: Role::System,
                content,
            },
            rest @ ..,
        ] => (Some(content), rest),
        all => (None, all),
    }
}

fn reply(text: String, finish: Finish) -> Reply {
    Reply {
        text,
        finish,
        valid_share: None,
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// The text of the blocks whose type is `text`, which leaves out reasoning.
fn text_blocks(blocks: &Value) -> String {
    list(blocks)
        .iter()
        .filter(|block| block["type"] == "text")
        .filter_map(|block| block["text"].as_str())
        .collect()
}

/// Adds `path` to an address that has none.
fn with_default_path(address: &str, path: &str) -> String {
    if address.matches('/').count() > 2 {
        address.to_owned()
    } else {
        format!("{address}{path}")
    }
}
