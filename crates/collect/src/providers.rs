//! The wire formats, one file to a provider.

mod anthropic;
mod anthropic_batches;
mod azure;
pub mod batches;
mod chat_completions;
mod gemini;
mod llamacpp;
mod ollama;
mod openai;
mod openai_batches;
mod openrouter;
mod vllm;

use serde_json::{Map, Value, json};
use study::{Cell, Finish, Message, Method, Provider, Reply, ReplyForm, Role, Usage};

use crate::catalog::Thinking;
use crate::dialect::Dialect;
use crate::endpoint::{Access, Headers};
use crate::fault::Fault;
use batches::Service;

/// Everything that goes into one request.
pub struct Question<'a> {
    pub model: &'a str,
    pub messages: Vec<Message>,
    /// How many replies are wanted.
    pub n: usize,
    pub temperature: Option<f64>,
    pub effort: Option<&'a str>,
    /// How the model is asked to reason, if the table says.
    pub thinking: Option<Thinking>,
    pub max_tokens: u32,
    pub schema: Option<Value>,
    pub dialect: Dialect,
    /// Sets the request apart from all others, so that no cache has its reply.
    pub nonce: u64,
}

impl Question<'_> {
    /// The nonce as a seed, of 31 bits so that every provider takes it. Several replies to one
    /// request get none, since some servers would give them all the same.
    fn seed(&self) -> Option<u64> {
        (self.dialect.seed && self.n == 1).then_some(self.nonce >> 33)
    }

    /// The nonce as an end user's name, where it cannot go as a seed.
    fn user(&self) -> Option<String> {
        let is_needed = self.dialect.user && self.seed().is_none();
        is_needed.then(|| format!("surveygap-{:016x}", self.nonce))
    }

    /// The tokens that a model which takes a budget may reason in: half the cap at most, so that
    /// the answer has room.
    fn thinking_budget(&self) -> u32 {
        let budget = match self.effort {
            Some("none") | None => 0,
            Some("minimal") => 512,
            Some("low") => 1024,
            Some("medium") => 4096,
            Some(_) => 8192,
        };
        budget.min(self.max_tokens / 2)
    }
}

/// What a successful response holds.
#[derive(Default)]
pub struct Completion {
    pub replies: Vec<Reply>,
    /// What went wrong at the server for each choice that has no reply.
    pub broken: Vec<Fault>,
    /// The provider's id for the response.
    pub id: Option<String>,
    pub version: Option<String>,
    pub charge: Charge,
}

/// What a response says about its cost.
#[derive(Clone, Copy, Default)]
pub struct Charge {
    pub usage: Option<Usage>,
    /// The input tokens that were written to a cache of prompts, which cost more.
    pub cache_writes: u64,
    /// Whether reasoning was counted apart from the reply, so that the token cap may not bound it.
    pub is_uncapped: bool,
    /// US dollars, where the provider states them.
    pub stated: Option<f64>,
}

pub trait Wire: Sync {
    fn access(&self) -> Access;

    /// A full base address from what people write.
    fn complete_address(&self, address: &str) -> String {
        address.to_owned()
    }

    /// The headers that go with the key from this variable.
    fn headers(&self, _key_variable: Option<&str>) -> Headers {
        Headers::BEARER
    }

    /// Whether a `seed` can be sent without ruling anything out.
    fn takes_seed(&self) -> bool {
        true
    }

    /// Whether draws share requests through `n` by default; `None` where there is no `n`.
    fn shares_requests(&self) -> Option<bool> {
        None
    }

    fn batch_service(&self) -> Option<&'static dyn Service> {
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

/// What a provider's word for how a reply ended means. Gateways pass one another's words on.
fn finish_named(reason: &str) -> Option<Finish> {
    Some(match reason.to_lowercase().as_str() {
        "stop" | "end_turn" | "stop_sequence" | "eos" => Finish::Stop,
        "length"
        | "max_tokens"
        | "max_output_tokens"
        | "model_length"
        | "continuation"
        | "model_context_window_exceeded"
        | "pause_turn" => Finish::Length,
        "refusal" => Finish::Refusal,
        "content_filter"
        | "content_filtered"
        | "guardrail_intervened"
        | "sensitive"
        | "safety"
        | "recitation"
        | "language"
        | "blocklist"
        | "prohibited_content"
        | "spii"
        | "escalation"
        | "model_armor" => Finish::Filter,
        "repetition" => Finish::Looped,
        "schema_enforcement_failed" | "malformed_response" | "malformed_function_call" => {
            Finish::Malformed
        }
        _ => return None,
    })
}

/// A reply that ended normally with no text but its reasoning says so.
fn reply_beside_reasoning(text: String, finish: Finish, has_reasoning: bool) -> Reply {
    if finish == Finish::Stop && has_reasoning && text.trim().is_empty() {
        return reply(text, Finish::OnlyReasoning);
    }
    reply(text, finish)
}

fn has_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

pub fn reply(text: String, finish: Finish) -> Reply {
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
    // No real count comes near this bound, which keeps sums from overflowing.
    value.as_u64().unwrap_or(0).min(u32::MAX.into())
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
