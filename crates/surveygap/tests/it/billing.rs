//! The cap and the bill, against what a server has really charged. Prices are $5 and $15 a million.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::server::{Request, Response, Server, completion, error, json_response};
use crate::support::{Dice, RUN, Scratch, assert_near, wait_until};

/// A server that charges for the output tokens that `respond` names, whatever it responds.
fn charging(
    respond: impl Fn(&Request, Value) -> (u64, Response) + Send + Sync + 'static,
) -> (Server, impl Fn() -> f64) {
    let billed = Arc::new(Mutex::new(0.0));
    let books = billed.clone();
    let server = Server::start(move |request| {
        let (output, response) = respond(request, completion(&request.replies(|_, _| 2)));
        *books.lock().unwrap() += (200.0 * 5.0 + output as f64 * 15.0) / 1e6;
        response
    });
    (server, move || *billed.lock().unwrap())
}

fn amount(spent: &Value, key: &str) -> f64 {
    spent[key].as_f64().unwrap()
}

#[test]
fn requests_that_are_billed_and_end_in_a_504_count_and_are_shown() {
    let dice = Dice::new(1);
    let (server, billed) = charging(move |_, body| match dice.below(5) {
        0 | 1 => (15, error(504, "timeout", "gateway timeout")),
        _ => (15, json_response(200, body)),
    });
    let scratch = Scratch::asking(&server, "", "share_requests = false\nmax_tokens = 15");
    let result = scratch
        .run("--max-cost 0.5 --json")
        .expect(3, &["--max-cost 0.5"])
        .json();
    let spent = &result["spent"];
    let most = amount(spent, "cost") + amount(spent, "possible_cost");
    assert!(
        amount(spent, "cost") < billed() && billed() <= most && most <= 0.5,
        "{spent}"
    );
    let lost = server.count() - scratch.stored();
    assert_eq!(spent["lost_requests"], lost);
    assert_eq!(
        scratch.numbers("response", "lost").iter().sum::<f64>(),
        lost as f64
    );
    let page = scratch.read("out/report.html");
    assert!(page.contains(&format!("{lost} requests were lost after being sent")));

    // The same command resumes the same run, under the same cap.
    let sent = server.count();
    let phrases = [
        "Raise it",
        "stopped runs that this one resumed",
        "may have been billed",
    ];
    scratch.run("--max-cost 0.5").expect(3, &phrases);
    assert_eq!(server.count(), sent);
    scratch
        .run("--max-cost 0.6")
        .expect(3, &["Lost after being sent"]);
    assert!(server.count() > sent && billed() <= 0.6);
}

#[test]
fn a_finished_run_leaves_the_next_its_whole_cap() {
    let server = Server::answering(|_, _, _| 2);
    let scratch = Scratch::asking(&server, "", "share_requests = false\nmax_tokens = 15");
    // Ten more draws in each cell cost 30 × $0.001225.
    for replies in [10, 20, 30] {
        scratch
            .run(&format!("--replies {replies} --max-cost 0.05"))
            .expect(0, &["Spent $0.036"]);
    }
}

#[test]
fn requests_in_flight_at_a_kill_count_toward_the_cap() {
    let (server, billed) = charging(|request, body| match request.number {
        0 => (15, json_response(200, body)),
        _ => (15, Response::HangUp(Duration::from_secs(30))),
    });
    let scratch = Scratch::asking(&server, "", "share_requests = false\nmax_tokens = 15");
    let mut child = scratch.spawn(&format!("{RUN} --max-cost 0.045 --concurrency 10"));
    wait_until(|| server.count() == 11);
    child.kill().unwrap();
    child.wait().unwrap();
    // Each of the ten may have cost about $0.004, which leaves no room for another.
    scratch.run("--max-cost 0.04").expect(3, &["--max-cost"]);
    assert!(server.count() == 11 && billed() <= 0.04);
    assert_eq!(
        scratch.numbers("response", "lost").iter().sum::<f64>(),
        10.0
    );
}

#[test]
fn reasoning_that_shows_only_in_the_total_is_counted_and_capped() {
    for model in ["", "share_requests = false"] {
        let (server, billed) = charging(|request, mut body| {
            let output = request.n() as u64 * 1500;
            body["usage"]["total_tokens"] = json!(200 + output);
            (output, json_response(200, body))
        });
        let scratch = Scratch::asking(&server, "", model);
        let result = scratch.run("--max-cost 1 --json").expect(3, &[]).json();
        assert_near(&[amount(&result["spent"], "cost")], &[billed()], 1e-9);
        scratch.run("--max-cost 1").expect(3, &[]);
        assert!((0.85..=1.0).contains(&billed()), "{}", billed());
    }
}

#[test]
fn input_that_is_written_to_a_cache_costs_a_quarter_more() {
    let (server, _) = charging(|_, mut body| {
        body["usage"]["prompt_tokens_details"] = json!({ "cache_write_tokens": 160 });
        (15, json_response(200, body))
    });
    let result = Scratch::asking(&server, "replies = 1", "")
        .run("--json")
        .expect(0, &[])
        .json();
    // By hand: 3 × (40 × 5 + 160 × 6.25 + 15 × 15) / 1e6.
    assert_near(&[amount(&result["spent"], "cost")], &[0.004275], 1e-12);
}

#[test]
fn replies_without_usage_count_at_their_ceiling() {
    let (server, billed) = charging(|_, mut body| {
        body["usage"] = Value::Null;
        (512, json_response(200, body))
    });
    let scratch = Scratch::asking(&server, "", "share_requests = false");
    for _ in 0..2 {
        scratch
            .run("--max-cost 0.2")
            .expect(3, &["may have been billed"]);
    }
    assert!((0.1..=0.2).contains(&billed()), "{}", billed());
}

#[cfg(unix)]
#[test]
fn replies_that_arrive_while_the_process_sleeps_are_read() {
    use crate::support::{Outcome, signal};
    use std::sync::atomic::{AtomicBool, Ordering};

    let is_asleep = Arc::new(AtomicBool::new(false));
    let flag = is_asleep.clone();
    let server = Server::start(move |request| {
        wait_until(|| request.number == 0 || flag.load(Ordering::Relaxed));
        request.answered(|_, _| 2)
    });
    let scratch = Scratch::asking(
        &server,
        "replies = 10",
        "share_requests = false\ntimeout = 3",
    );
    let child = scratch.spawn(&format!("{RUN} --concurrency 8"));
    wait_until(|| server.count() == 9);
    signal(&child, "STOP");
    is_asleep.store(true, Ordering::Relaxed);
    std::thread::sleep(Duration::from_secs(4));
    signal(&child, "CONT");
    Outcome::of(child).expect(0, &[]);
    assert_eq!(server.count(), 30);
}

#[test]
fn a_lost_reply_widens_the_bounds_of_its_cell_alone() {
    let seen = Mutex::new(std::collections::HashSet::new());
    let server = Server::start(move |request| {
        let is_first_try = seen.lock().unwrap().insert(request.text.clone());
        if is_first_try && request.prompt().contains("a male") {
            return error(504, "timeout", "gateway timeout");
        }
        request.answered(|_, _| 2)
    });
    let scratch = Scratch::asking(&server, "replies = 8", "share_requests = false");
    scratch.run("").expect(0, &["lost on the way"]);
    assert_eq!(scratch.numbers("response", "lost"), [8.0, 0.0, 0.0]);
    assert_eq!(scratch.numbers("response", "mean_low"), [1.0, 2.0, 2.0]);
    assert_eq!(scratch.numbers("response", "mean_high"), [5.0, 2.0, 2.0]);
}

#[test]
fn a_smaller_run_in_between_does_not_renew_the_cap() {
    let (server, billed) = charging(|_, body| (15, json_response(200, body)));
    let scratch = Scratch::asking(&server, "", "share_requests = false\nmax_tokens = 15");
    scratch.run("--max-cost 0.1").expect(3, &[]);
    let sent = server.count();
    for smaller in ["--pilot", "--replies 20"] {
        scratch.run(smaller).expect(0, &["Collected 0 replies"]);
        scratch.run("--max-cost 0.1").expect(3, &["Raise it"]);
    }
    assert!(server.count() == sent && billed() <= 0.1);
}
