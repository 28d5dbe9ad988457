//! What is sent to each provider, and what its objections lead to.

use serde_json::{Value, json};

use crate::server::{Response, Server, error, json_response};
use crate::support::Scratch;

/// The first request that a model with these lines sends.
fn first_request(model: &str) -> Value {
    let server = Server::start(|_| error(401, "invalid_api_key", "no"));
    Scratch::asking(&server, "replies = 1", model)
        .run("")
        .expect(3, &[]);
    server.requests().remove(0).body
}

#[test]
fn reasoning_is_asked_for_in_the_form_of_each_generation() {
    let gemini = "/generationConfig/thinkingConfig";
    let cases = [
        (
            "anthropic/claude-opus-4-6",
            "low",
            "/thinking",
            json!({ "type": "adaptive" }),
        ),
        (
            "anthropic/claude-opus-4-8",
            "high",
            "/thinking",
            json!({ "type": "adaptive" }),
        ),
        (
            "anthropic/claude-sonnet-4-6",
            "low",
            "/output_config/effort",
            json!("low"),
        ),
        (
            "anthropic/claude-sonnet-4-6",
            "none",
            "/thinking",
            json!({ "type": "disabled" }),
        ),
        (
            "anthropic/claude-haiku-4-5",
            "low",
            "/thinking",
            json!({ "type": "enabled", "budget_tokens": 1024 }),
        ),
        (
            "gemini/gemini-2.5-flash",
            "medium",
            gemini,
            json!({ "thinkingBudget": 4096 }),
        ),
        (
            "gemini/gemini-2.5-flash",
            "none",
            gemini,
            json!({ "thinkingBudget": 0 }),
        ),
        (
            "gemini/gemini-3.5-flash",
            "low",
            gemini,
            json!({ "thinkingLevel": "LOW" }),
        ),
        (
            "gemini/gemini-3.5-flash",
            "none",
            gemini,
            json!({ "thinkingLevel": "MINIMAL" }),
        ),
    ];
    for (id, effort, pointer, expected) in cases {
        let request = first_request(&format!("id = '{id}'\nreasoning_effort = '{effort}'"));
        assert_eq!(request.pointer(pointer), Some(&expected), "{id}");
    }
    let server = Server::answering(|_, _, _| 2);
    for id in ["anthropic/claude-fable-5", "gemini/gemini-2.5-pro"] {
        let model = format!("id = '{id}'\nreasoning_effort = 'none'");
        Scratch::asking(&server, "", &model)
            .run("")
            .expect(2, &["Choose from"]);
    }
}

#[test]
fn a_servers_own_defaults_are_switched_off() {
    let vllm = first_request("id = 'vllm/m'");
    assert_eq!(
        [
            &vllm["top_k"],
            &vllm["presence_penalty"],
            &vllm["frequency_penalty"]
        ],
        [-1, 0, 0]
    );
    let ollama = first_request("id = 'ollama/m'");
    assert_eq!([&ollama["truncate"], &ollama["shift"]], [false, false]);
}

#[test]
fn a_limit_that_no_wait_lifts_stops_the_run_at_once_with_its_cause() {
    let per_day = json!({ "code": 429, "message": "You exceeded your current quota", "details": [
        { "violations": [{ "quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier" }] },
        { "retryDelay": "20s" },
    ] });
    let wrapped =
        json!({ "message": "Provider returned error", "metadata": { "raw": "top_q is wrong" } });
    let cases = [
        ("gemini/m", 429, per_day, "quota per day"),
        (
            "gemini/m",
            429,
            json!({ "message": "Your prepayment credits are depleted." }),
            "Add credit",
        ),
        (
            "openrouter/a/b",
            403,
            json!({ "message": "Key limit exceeded (total limit)" }),
            "raise its spending limit",
        ),
        ("openrouter/a/b", 400, wrapped, "top_q is wrong"),
        (
            "ollama/m",
            400,
            json!("the input length exceeds the context length"),
            "OLLAMA_CONTEXT_LENGTH",
        ),
    ];
    for (id, status, cause, phrase) in cases {
        let server = Server::start(move |_| json_response(status, json!({ "error": cause })));
        let scratch = Scratch::asking(&server, "", &format!("id = '{id}'"));
        let exit = if status == 400 { 2 } else { 3 };
        scratch.run("--concurrency 1").expect(exit, &[phrase]);
        assert!(server.count() <= 2, "{phrase}");
    }
}

#[test]
fn a_request_that_is_too_large_for_a_limit_on_tokens_shares_fewer_draws() {
    for hint in ["0.01", "86400"] {
        let server = Server::start(move |request| {
            if request.n() * 2048 <= 20_000 {
                return request.answered(|_, _| 2);
            }
            let body = json!({ "error": { "code": "429", "message": "Requests have exceeded token rate limit" } });
            Response::Text(429, format!("retry-after: {hint}\r\n"), body.to_string())
        });
        let scratch = Scratch::asking(&server, "replies = 300", "id = 'azure/d'");
        scratch.run("").expect(0, &["more requests than planned"]);
        assert!(server.count() < 400);
    }
}

#[test]
fn the_plan_warns_of_a_retired_model() {
    let server = Server::answering(|_, _, _| 2);
    let plan = Scratch::asking(&server, "", "").command("plan study.toml");
    plan.expect(0, &["is retired", "2026-10-23"]);
}
