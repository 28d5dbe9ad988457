//! Asking before spending, the cap, the pilot, and runs that end early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::server::{Server, completion, json_response};
use crate::support::{Dice, Scratch, assert_near};

/// What the test server's usage costs at gpt-4o-2024-05-13's $5 and $15 a million.
fn billed(server: &Server, tokens_a_reply: f64) -> f64 {
    server
        .requests()
        .iter()
        .map(|request| (200.0 * 5.0 + request.n() as f64 * tokens_a_reply * 15.0) / 1e6)
        .sum()
}

#[test]
fn without_a_terminal_spending_needs_yes() {
    let server = Server::answering(|_, _, _| 2);
    let scratch = Scratch::asking(&server, "", "");
    scratch
        .command("run study.toml --out out")
        .expect(2, &["Cost: about $", "pass --yes"]);
    assert!(server.count() == 0 && !scratch.path("out").exists());
}

#[test]
fn a_setting_that_the_model_cannot_honour_is_an_error_before_anything_is_sent() {
    let server = Server::answering(|_, _, _| 2);
    let cases = [
        (
            "id = 'openai/gpt-5-mini'\ntemperature = 0.5",
            "",
            "cannot take temperature 0.5",
        ),
        (
            "id = 'openai/gpt-5.4-mini'\ntemperature = 0.5\nreasoning_effort = 'low'",
            "",
            "while it reasons",
        ),
        (
            "id = 'openai/gpt-5-mini'\nreasoning_effort = 'none'",
            "",
            "Choose from: minimal, low",
        ),
        ("reasoning_effort = 'low'", "", "It does not reason"),
        ("structured = true", "", "no schema mode"),
        (
            "id = 'anthropic/claude-haiku-4-5'\ntemperature = 1.5",
            "",
            "from 0 to 1",
        ),
        (
            "id = 'gemini/gemini-3.6-flash'\ntemperature = 1.0",
            "",
            "cannot take temperature",
        ),
        (
            "id = 'ollama/m'\nshare_requests = true",
            "",
            "one reply a request",
        ),
        ("id = 'gemini/gemini-3.6-flash'", "--batch", "batch service"),
        (
            "id = 'openai/unlisted'",
            "--max-cost 1",
            "its price is unknown",
        ),
        ("", "--max-cost NaN", "US dollars"),
        ("", "--concurrency 0", "from 1 to"),
    ];
    for (model, flags, message) in cases {
        Scratch::asking(&server, "", model)
            .run(flags)
            .expect(2, &[message]);
    }
    assert_eq!(server.count(), 0);
}

#[test]
fn the_cap_holds_even_when_every_reply_runs_to_its_token_limit() {
    for model in ["", "share_requests = false"] {
        let server = Server::start(|request| {
            let mut body = completion(&request.replies(|_, _| 2));
            body["usage"]["completion_tokens"] =
                json!(request.n() as u64 * request.body["max_completion_tokens"].as_u64().unwrap());
            json_response(200, body)
        });
        Scratch::asking(&server, "", model)
            .run("--max-cost 0.75")
            .expect(3, &["--max-cost 0.75"]);
        assert!(
            (0.7..=0.75).contains(&billed(&server, 512.0)),
            "{}",
            billed(&server, 512.0)
        );
    }
}

#[test]
fn a_pilot_counts_toward_the_full_run_and_projects_its_cost() {
    let server = Server::answering(|_, _, _| 2);
    let scratch = Scratch::asking(&server, "replies = 300", "");
    let pilot: Value =
        serde_json::from_str(&scratch.run("--pilot --json").expect(0, &[]).stdout).unwrap();
    let first = billed(&server, 15.0);
    assert_eq!(
        (scratch.stored(), &pilot["rest"]["models"][0]["measured"]),
        (30, &json!(true))
    );
    scratch
        .run("")
        .expect(0, &["Collected 870 replies and reused 30"]);
    assert_near(
        &[
            pilot["spent"]["cost"].as_f64().unwrap(),
            pilot["rest"]["cost"].as_f64().unwrap(),
        ],
        &[first, billed(&server, 15.0) - first],
        1e-9,
    );
}

#[test]
fn a_price_in_the_study_file_replaces_the_tables() {
    let server = Server::answering(|_, _, _| 2);
    let scratch = Scratch::asking(
        &server,
        "replies = 1",
        "price = { input = 1000, output = 10000 }",
    );
    // By hand: 3 × (200 × 0.001 + 15 × 0.01).
    scratch
        .run("")
        .expect(0, &["Spent $1.05 on 600 input and 45 output tokens"]);
}

#[test]
fn precision_stops_a_cell_after_200_replies_but_never_a_constant_one() {
    let dice = Dice::new(1);
    let server = Server::answering(move |request, _, _| match request.prompt() {
        prompt if prompt.contains("a male") => 2 + i32::from(dice.below(10) == 0),
        prompt if prompt.contains("a female") => 1 + 4 * dice.below(2) as i32,
        _ => 3,
    });
    let scratch = Scratch::asking(&server, "replies = 900\nprecision = 0.0245", "");
    scratch.run("").expect(0, &[]);
    // The female score's SD is 2 / √3, so ±0.098 takes (1.96 × 1.155 / 0.098)² = 533 replies.
    let n = scratch.numbers("summary", "n");
    assert!(
        n[0] == 200.0 && [500.0, 600.0].contains(&n[1]) && n[2] == 900.0,
        "{n:?}"
    );
    assert!(
        !scratch
            .column("diagnostics", "check")
            .contains(&"unfinished".to_owned())
    );
    scratch.run("").expect(0, &["Collected 0 replies"]);
}

/// A score that depends on the item order alone: 2 when the first item leads, and 1 otherwise.
/// Orders are equally likely, so the true mean is 4/3. Requests that lead with it come back last.
fn positional(slow: Arc<AtomicBool>) -> Server {
    Server::start(move |request| {
        let leads = request.items()[0].contains("inadequate");
        std::thread::sleep(std::time::Duration::from_millis(
            if leads && slow.load(Ordering::Relaxed) {
                150
            } else {
                0
            },
        ));
        request.answered(|_, _| 1 + i32::from(leads))
    })
}

/// Each group's replies are exactly draws 1 to k, and the groups' pooled mean is the true one.
fn assert_fair(scratch: &Scratch) {
    let replies = scratch.table("replies");
    for cell in replies.chunk_by(|a, b| a["group"] == b["group"]) {
        assert!(
            (1..)
                .zip(cell)
                .all(|(draw, row): (u32, _)| row["draw"] == draw.to_string())
        );
    }
    let scores = scratch.numbers("replies", "score");
    let (n, sd) = (scores.len() as f64, (2.0_f64 / 9.0).sqrt());
    assert!(n >= 100.0, "only {n} replies");
    assert_near(
        &[scores.iter().sum::<f64>() / n],
        &[4.0 / 3.0],
        3.5 * sd / n.sqrt(),
    );
}

#[test]
fn a_run_that_is_cut_short_gives_unbiased_means() {
    let groups = format!("groups.gender = {:?}", (0..40).collect::<Vec<_>>());
    let server = positional(Arc::default());
    let scratch = Scratch::asking(&server, &format!("{groups}\nprecision = 0.02"), "");
    scratch.run("").expect(0, &[]);
    assert!(scratch.stored() < 20_000);
    assert_fair(&scratch);

    let scratch = Scratch::asking(&server, &groups, "");
    scratch.run("--max-cost 1.9").expect(3, &[]);
    assert!(scratch.numbers("response", "held_back").iter().sum::<f64>() > 0.0);
    assert_fair(&scratch);

    #[cfg(unix)]
    {
        let server = positional(Arc::new(AtomicBool::new(true)));
        let scratch = Scratch::asking(&server, &groups, "");
        let child = scratch.spawn(&format!("{} --concurrency 8", crate::support::RUN));
        crate::support::wait_until(|| server.count() >= 170);
        crate::support::interrupt(&child);
        crate::support::Outcome::of(child).expect(3, &[]);
        assert!(scratch.stored() > 5 * scratch.table("replies").len());
        assert_fair(&scratch);
    }
}
