//! OpenAI's Chat Completions format, which several providers speak.

use serde_json::{Value, json};
use study::{Finish, Usage};

use super::{Completion, Question, count, list, pruned, reply, string, text_blocks};

/// The common fields, and then a provider's own, which may replace them.
pub fn body(question: &Question, own: Value) -> Value {
    let format = question.schema.as_ref().map(|schema| {
        json!({ "type": "json_schema", "json_schema": { "name": "answers", "strict": true, "schema": schema } })
    });
    let cap = if question.old_cap_name {
        "max_tokens"
    } else {
        "max_completion_tokens"
    };
    let mut body = json!({
        "model": question.model,
        "messages": question.messages,
        "n": (question.n > 1).then_some(question.n),
        "temperature": question.temperature,
        "reasoning_effort": question.effort,
        cap: question.max_tokens,
        "response_format": format,
    });
    if let (Value::Object(body), Value::Object(own)) = (&mut body, own) {
        body.extend(own);
    }
    pruned(body)
}

pub fn completion(body: &Value) -> Completion {
    let replies = list(&body["choices"]).iter().filter_map(|choice| {
        let (message, reason) = (&choice["message"], choice["finish_reason"].as_str());
        let text = string(&message["content"]).unwrap_or_else(|| text_blocks(&message["content"]));
        match (
            reason,
            string(&message["refusal"]).filter(|refusal| !refusal.is_empty()),
        ) {
            // The server failed here, not the model, so this draw has no reply yet.
            (Some("error" | "abort"), _) => None,
            _ if !choice["error"].is_null() => None,
            (Some("content_filter"), _) => Some(reply(text, Finish::Filter)),
            (_, Some(refusal)) => Some(reply(refusal, Finish::Refusal)),
            (Some("length" | "model_length"), _) => Some(reply(text, Finish::Length)),
            (None, _) if text.is_empty() => None,
            _ => Some(reply(text, Finish::Stop)),
        }
    });
    let usage = &body["usage"];
    Completion {
        replies: replies.collect(),
        version: string(&body["model"]),
        usage: usage["prompt_tokens"].as_u64().map(|input| Usage {
            input,
            cached: count(&usage["prompt_tokens_details"]["cached_tokens"]),
            output: count(&usage["completion_tokens"]),
        }),
        cost: None,
    }
}
