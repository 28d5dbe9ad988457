//! OpenAI's Chat Completions format, which several providers speak.

use serde_json::{Value, json};
use study::{Finish, Reply, Usage};

use super::{
    Completion, Question, count, finish_named, has_text, list, pruned, reply,
    reply_beside_reasoning, string, text_blocks,
};
use crate::fault::{Fault, Kind};

/// The common fields, and then a provider's own, which may replace them.
pub fn body(question: &Question, own: Value) -> Value {
    let format = question.schema.as_ref().map(|schema| {
        json!({ "type": "json_schema", "json_schema": { "name": "answers", "strict": true, "schema": schema } })
    });
    let cap = if question.dialect.new_cap_name {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let mut body = json!({
        "model": question.model,
        "messages": question.messages,
        "n": (question.n > 1).then_some(question.n),
        "temperature": question.temperature,
        "reasoning_effort": question.effort,
        cap: question.max_tokens,
        "response_format": format,
        "seed": question.seed(),
        "user": question.user(),
    });
    if let (Value::Object(body), Value::Object(own)) = (&mut body, own) {
        body.extend(own);
    }
    pruned(body)
}

pub fn completion(body: &Value) -> Completion {
    let mut completion = Completion {
        id: string(&body["id"]),
        version: string(&body["model"]),
        ..Completion::default()
    };
    for choice in list(&body["choices"]) {
        match choice_reply(choice, body) {
            Ok(reply) => completion.replies.push(reply),
            Err(fault) => completion.broken.push(fault),
        }
    }

    let usage = &body["usage"];
    if usage["prompt_tokens"].is_u64() {
        let input = count(&usage["prompt_tokens"]);
        let stated = count(&usage["completion_tokens"]);
        // xAI and some gateways leave reasoning out of `completion_tokens`, but bill it.
        let by_total = count(&usage["total_tokens"]).saturating_sub(input);
        let reasoning = count(&usage["completion_tokens_details"]["reasoning_tokens"]);
        let by_parts = if reasoning > stated {
            stated + reasoning
        } else {
            stated
        };
        let output = by_total.max(by_parts);
        let details = &usage["prompt_tokens_details"];
        completion.charge.usage = Some(Usage {
            input,
            cached: count(&details["cached_tokens"]),
            output,
        });
        completion.charge.cache_writes = count(&details["cache_write_tokens"]);
        completion.charge.is_uncapped = output > stated;
    }
    completion
}

/// A choice's reply, or the fault if it was the server that failed and not the model.
fn choice_reply(choice: &Value, body: &Value) -> Result<Reply, Fault> {
    let message = &choice["message"];
    let text = string(&message["content"]).unwrap_or_else(|| text_blocks(&message["content"]));
    let reason = choice["finish_reason"].as_str();
    let reasons = [reason, choice["native_finish_reason"].as_str()];
    let mut finishes = reasons.into_iter().flatten().filter_map(finish_named);
    let unusual = finishes.find(|finish| *finish != Finish::Stop);

    let error = match &choice["error"] {
        Value::Null if matches!(reason, Some("error") | None) => &body["error"],
        own => own,
    };
    if !error.is_null() {
        let fault = Fault::from_error(200, error, None);
        return match fault.finish().or(unusual) {
            Some(finish) => Ok(reply(text, finish)),
            None => Err(fault),
        };
    }
    if unusual != Some(Finish::Filter) && has_text(&message["refusal"]) {
        let refusal = string(&message["refusal"]).unwrap_or_default();
        return Ok(reply(refusal, Finish::Refusal));
    }
    if let Some(finish) = unusual {
        return Ok(reply(text, finish));
    }

    let has_reasoning = has_text(&message["reasoning_content"]) || has_text(&message["reasoning"]);
    let has_generated =
        has_reasoning || !text.is_empty() || count(&body["usage"]["completion_tokens"]) > 0;
    match reason {
        Some("error" | "abort" | "insufficient_system_resource") => {
            Err(Fault::new(Kind::Lost, "the server broke off the reply"))
        }
        None if !has_generated => Err(Fault::new(Kind::Lost, "the response holds no reply")),
        _ => Ok(reply_beside_reasoning(text, Finish::Stop, has_reasoning)),
    }
}
