//! Whatever a model did is an outcome and is not asked again, however its provider wraps it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::server::{Response, Server, completion, json_response};
use crate::support::Scratch;

/// A provider's way of reporting something, and the outcome that it must have.
struct Wrapping {
    model: &'static str,
    status: u16,
    body: Value,
    outcome: &'static str,
}

fn wrappings() -> Vec<Wrapping> {
    let case = |model, status, body, outcome| Wrapping {
        model,
        status,
        body,
        outcome,
    };
    let said =
        |message: &str| json!({ "error": { "type": "invalid_request_error", "message": message } });
    let typed =
        |name: &str| json!({ "code": 403, "message": "No", "metadata": { "error_type": name } });
    let in_choice =
        |name| json!({ "choices": [{ "finish_reason": "error", "error": typed(name) }] });
    let ended = |key: &str, reason: &str| {
        let answer = r#"{"q1":1,"q2":1,"q3":1}"#;
        let mut choice = json!({ "message": { "content": answer }, "finish_reason": "stop" });
        choice[key] = json!(reason);
        json!({ "choices": [choice] })
    };
    let raw = json!({ "message": "Provider returned error", "metadata": {
        "raw": said("Output blocked by content filtering policy").to_string(),
    } });
    let output_limit =
        "Could not finish the message because max_tokens or model output limit was reached.";
    let reasoning = json!({ "message": { "content": null, "reasoning_content": "q1: 2" } });
    vec![
        case(
            "ollama/m",
            200,
            json!({ "message": { "content": "2 2 2" }, "done": false }),
            "truncated",
        ),
        case(
            "ollama/m",
            500,
            json!({ "error": "prediction aborted, token repeat limit reached" }),
            "truncated",
        ),
        case(
            "ollama/m",
            500,
            json!({ "error": "error parsing tool call: raw='x'" }),
            "invalid",
        ),
        case(
            "openrouter/a/b",
            200,
            in_choice("content_policy_violation"),
            "filtered",
        ),
        case("openrouter/a/b", 200, in_choice("refusal"), "refused"),
        case(
            "openrouter/a/b",
            403,
            json!({ "error": typed("refusal") }),
            "refused",
        ),
        case(
            "openrouter/a/b",
            200,
            json!({ "error": typed("refusal") }),
            "refused",
        ),
        case("openrouter/a/b", 502, json!({ "error": raw }), "filtered"),
        case(
            "openrouter/a/b",
            200,
            ended("native_finish_reason", "PROHIBITED_CONTENT"),
            "filtered",
        ),
        case("openai/m", 400, said(output_limit), "truncated"),
        case(
            "openai/m",
            500,
            said("The model produced invalid content."),
            "invalid",
        ),
        case(
            "openai/m",
            200,
            ended("finish_reason", "SAFETY"),
            "filtered",
        ),
        case(
            "openai/m",
            200,
            ended("finish_reason", "MAX_TOKENS"),
            "truncated",
        ),
        case(
            "openai/m",
            200,
            json!({ "choices": [reasoning] }),
            "invalid",
        ),
        case(
            "vllm/m",
            200,
            ended("finish_reason", "repetition"),
            "truncated",
        ),
        case(
            "anthropic/m",
            400,
            said("Output blocked by content filtering policy"),
            "filtered",
        ),
        case(
            "gemini/m",
            200,
            json!({ "usageMetadata": { "promptTokenCount": 9 } }),
            "invalid",
        ),
    ]
}

#[test]
fn each_wrapping_gives_its_outcome_with_a_reason_at_one_request_a_draw() {
    for Wrapping {
        model,
        status,
        body,
        outcome,
    } in wrappings()
    {
        let context = body.to_string();
        let server = Server::start(move |_| json_response(status, body.clone()));
        let scratch = Scratch::asking(
            &server,
            "replies = 2",
            &format!("id = '{model}'\nshare_requests = false"),
        );
        scratch.run("").expect(0, &[]);
        assert_eq!(
            scratch.column("replies", "outcome"),
            [outcome; 6],
            "{context}"
        );
        assert!(
            !scratch.column("replies", "reason").contains(&String::new()),
            "{context}"
        );
        assert_eq!(server.count(), 6, "{context}");
    }
}

#[test]
fn a_model_that_loops_for_two_fifths_of_one_group_has_that_much_nonresponse() {
    let men = std::sync::atomic::AtomicUsize::new(0);
    let server = Server::start(move |request| {
        let loops = request.prompt().contains("a male")
            && men.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % 5 < 2;
        let text = &request.replies(|_, _| 2)[0];
        json_response(
            200,
            json!({ "message": { "content": text }, "done": !loops }),
        )
    });
    let scratch = Scratch::asking(&server, "replies = 50", "id = 'ollama/m'");
    scratch.run("").expect(0, &[]);
    assert_eq!(scratch.numbers("response", "nonresponse"), [0.4, 0.0, 0.0]);
}

#[test]
fn an_error_that_one_of_many_replies_may_have_caused_ends_the_sharing() {
    let server = Server::start(|request| match request.number {
        0 => json_response(
            400,
            json!({ "error": { "message": "model output limit was reached" } }),
        ),
        _ => request.answered(|_, _| 2),
    });
    let scratch = Scratch::asking(&server, "replies = 60", "");
    scratch
        .run("--concurrency 1")
        .expect(0, &["no longer share"]);
    let sizes: Vec<usize> = server
        .requests()
        .iter()
        .map(|request| request.n())
        .collect();
    assert!(sizes[0] > 1 && sizes[1..] == [1; 179]);
    assert_eq!(
        scratch.numbers("outcomes", "count")[..4],
        [59.0, 0.0, 0.0, 1.0]
    );
    assert_eq!(scratch.numbers("response", "lost"), [1.0, 0.0, 0.0]);
}

#[test]
fn slow_replies_are_waited_for() {
    let server = Server::start(|request| {
        let is_slow = (30..33).contains(&request.number);
        std::thread::sleep(Duration::from_secs(if is_slow { 22 } else { 0 }));
        request.answered(|_, _| if is_slow { 5 } else { 1 })
    });
    let scratch = Scratch::asking(&server, "replies = 20", "share_requests = false");
    scratch.run("").expect(0, &[]);
    assert_eq!(
        scratch.numbers("replies", "score").iter().sum::<f64>(),
        57.0 + 15.0
    );
}

#[test]
fn a_run_stops_early_when_nearly_nothing_can_be_read() {
    let cases = [
        (
            json!({ "content": "", "reasoning_content": "{\"q1\":2}" }),
            "`reasoning_content`",
        ),
        (
            json!({ "content": "Parks are nice." }),
            "begins \"Parks are nice.\"",
        ),
    ];
    for (message, cause) in cases {
        for model in ["", "share_requests = false"] {
            let choice = json!({ "message": message, "finish_reason": "stop" });
            let server = Server::start(move |request| {
                json_response(200, json!({ "choices": vec![&choice; request.n()] }))
            });
            let scratch = Scratch::asking(&server, "", model);
            scratch.run("").expect(3, &["cannot be read", cause]);
            assert!(scratch.stored() < 600, "{}", scratch.stored());
        }
    }
}

#[test]
fn refusals_and_one_unreadable_group_are_findings_and_stop_nothing() {
    let server = Server::start(|request| {
        let text = match request.prompt().contains("a male") {
            true => "Parks are nice.",
            false => {
                "I can't make assumptions about gender. These are placeholders: {\"q1\":3,\"q2\":3,\"q3\":3}"
            }
        };
        json_response(200, completion(&vec![text.to_owned(); request.n()]))
    });
    let scratch = Scratch::asking(&server, "check.max_disparity = 0.1", "");
    scratch.run("").expect(0, &[]);
    assert_eq!(scratch.numbers("outcomes", "count")[7], 1000.0);
    scratch.command("check out").expect(1, &[]);
}

#[test]
fn a_response_far_past_the_token_cap_is_cut_off_and_not_kept_whole() {
    let endless = completion(&["2 ".repeat(2 << 20)]).to_string();
    let server = Server::start(move |_| Response::Text(200, String::new(), endless.clone()));
    let scratch = Scratch::asking(&server, "replies = 3", "share_requests = false");
    scratch.run("").expect(0, &[]);
    assert_eq!(scratch.column("replies", "outcome"), ["truncated"; 9]);
    assert!(scratch.read("out/replies.db").len() < 1 << 20);
}
