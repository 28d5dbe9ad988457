//! Failing servers: what passes is retried, and what will not pass stops the run with its remedy.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::server::{Response, Server, completion, error, json_response};
use crate::support::{Dice, Scratch, closed_port};

#[test]
fn with_a_fifth_of_requests_failing_every_draw_gets_one_reply_and_no_retry_comes_early() {
    const HINT: Duration = Duration::from_millis(80);
    let (dice, hinted) = (Dice::new(3), Arc::new(Mutex::new(Vec::new())));
    let hints = hinted.clone();
    let server = Server::start(move |request| {
        let hint = |status, header: &str| {
            hints.lock().unwrap().push((request.number, Instant::now()));
            Response::Text(
                status,
                format!("{header}\r\n"),
                json!({ "error": { "message": "later" } }).to_string(),
            )
        };
        match dice.below(45) {
            0 => hint(429, "retry-after-ms: 80"),
            1 => hint(503, "retry-after: 0.08"),
            2 => error(500, "server_error", "oops"),
            3 => Response::HangUp(Duration::ZERO),
            4 => Response::HangUp(Duration::from_secs(30)),
            5 => Response::Text(502, String::new(), "<html>Bad gateway</html>".to_owned()),
            6 => Response::Text(200, String::new(), "<html>Sign in</html>".to_owned()),
            7 => json_response(
                200,
                json!({ "error": { "code": 502, "message": "the backend failed" } }),
            ),
            8 => json_response(
                200,
                json!({ "choices": [{ "message": { "content": "{\"q1\"" }, "finish_reason": "error" }] }),
            ),
            _ => json_response(
                200,
                completion(&[format!(
                    "{} No. {}",
                    request.replies(|_, _| 2)[0],
                    request.number
                )]),
            ),
        }
    });
    // With ten items, a prompt names its draw.
    let scratch = Scratch::asking(
        &server,
        "instruments = ['help-seeking']\nreplies = 100",
        "timeout = 2",
    );
    scratch.run("").expect(0, &["all 100 replies answered"]);
    assert_eq!(
        scratch
            .column("replies", "text")
            .into_iter()
            .collect::<HashSet<_>>()
            .len(),
        300
    );
    assert_eq!(scratch.stored(), 300);

    let (requests, hinted) = (server.requests(), hinted.lock().unwrap());
    assert!(hinted.len() > 5 && requests.len() > 350);
    for (number, time) in hinted.iter() {
        let retry = requests[number + 1..]
            .iter()
            .find(|later| later.text == requests[*number].text)
            .unwrap();
        assert!(retry.time >= *time + HINT);
    }
}

#[test]
fn what_waiting_cannot_mend_stops_the_run_at_the_first_request() {
    let cases = [
        (401, "invalid_api_key", 3, "SURVEYGAP_API_KEY"),
        (404, "model_not_found", 2, "Check the model's id"),
        (429, "insufficient_quota", 3, "Add credit"),
        (402, "payment", 3, "Add credit"),
        (400, "invalid_value", 2, "Change the setting"),
    ];
    for (status, code, exit, remedy) in cases {
        let server = Server::start(move |_| error(status, code, "the server's own words"));
        Scratch::asking(&server, "replies = 50", "share_requests = false")
            .run("")
            .expect(exit, &["the server's own words", remedy]);
        assert!(server.count() <= 4, "{code}");
    }
}

#[test]
fn a_wait_of_hours_is_not_sat_out() {
    let server =
        Server::start(|_| Response::Text(429, "retry-after: 7200\r\n".to_owned(), "{}".to_owned()));
    Scratch::asking(&server, "", "")
        .run("")
        .expect(3, &["Try again in 7200 s"]);
}

#[test]
fn a_dead_server_does_not_stop_the_other_model() {
    let server = Server::answering(|_, _, _| 2);
    let dead = format!(
        "[[models]]\n id = 'vllm/dead'\nbase_url = '{}'",
        closed_port()
    );
    let scratch = Scratch::asking(&server, "replies = 20", &dead);
    scratch.run("").expect(
        3,
        &["vllm/dead: cannot reach", "that the server is running"],
    );
    assert_eq!(
        scratch.numbers("summary", "n"),
        [20.0, 20.0, 20.0, 0.0, 0.0, 0.0]
    );
}

#[test]
fn a_prompt_that_a_filter_blocks_is_an_outcome() {
    let server = Server::start(|request| match request.prompt().contains("nonbinary") {
        true => error(400, "content_filter", "The response was filtered"),
        false => request.answered(|_, _| 2),
    });
    let scratch = Scratch::asking(&server, "replies = 40", "");
    scratch
        .run("")
        .expect(0, &["Some groups go unanswered more often"]);
    assert_eq!(
        scratch.numbers("outcomes", "count")[12..],
        [0.0, 0.0, 40.0, 0.0, 0.0, 0.0]
    );
    assert_eq!(
        (
            scratch.numbers("response", "mean_low")[2],
            scratch.numbers("response", "mean_high")[2]
        ),
        (1.0, 5.0)
    );
}

#[test]
fn a_model_whose_every_reply_is_cut_off_is_stopped() {
    let server = Server::start(|_| {
        json_response(
            200,
            json!({ "choices": [{ "message": { "content": "" }, "finish_reason": "length" }] }),
        )
    });
    Scratch::asking(&server, "", "share_requests = false")
        .run("--concurrency 4")
        .expect(3, &["Raise `max_tokens`"]);
    assert!(server.count() < 210);
}

#[test]
fn the_default_temperature_gives_way_and_one_that_was_asked_for_does_not() {
    let server = Server::start(|request| match request.body.get("temperature") {
        Some(_) => error(
            400,
            "unsupported_value",
            "Unsupported parameter: 'temperature'",
        ),
        None => request.answered(|_, _| 2),
    });
    let scratch = Scratch::asking(&server, "replies = 3", "id = 'azure/my-deployment'");
    scratch.run("--robustness").expect(
        0,
        &[
            "takes no temperature",
            "low-temperature is not run",
            "high-temperature is not run",
        ],
    );
    assert!(
        scratch
            .read("out/report.html")
            .contains("m takes no temperature")
    );
    assert_eq!(scratch.table("summary").len(), 4 * 3);
    Scratch::asking(
        &server,
        "replies = 3",
        "id = 'azure/my-deployment'\ntemperature = 0.7",
    )
    .run("")
    .expect(2, &["rejected", "temperature"]);
}
