//! A gateway's copies never pass for a sample, and a deterministic model still works.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::server::{Request, Response, Server, completion, error, json_response};
use crate::support::{Dice, Scratch, assert_near};

#[derive(Clone, Copy, PartialEq)]
enum Trace {
    None,
    RepeatedId,
    Header,
}

/// A cache before a model that answers at random, and numbers its replies.
fn gateway(key: fn(&Request) -> String, trace: Trace) -> Server {
    let dice = Dice::new(1);
    let cache = Mutex::new(HashMap::<String, Value>::new());
    Server::start(move |request| {
        let mut cache = cache.lock().unwrap();
        let is_hit = cache.contains_key(&key(request));
        let fresh = || {
            let texts = request
                .replies(|_, _| 1 + dice.below(5) as i32)
                .into_iter()
                .enumerate();
            let texts: Vec<_> = texts
                .map(|(index, text)| format!("{text} No. {}/{index}", request.number))
                .collect();
            let mut body = completion(&texts);
            body["id"] = json!(format!("chatcmpl-{:012}", request.number));
            body
        };
        let mut body = cache.entry(key(request)).or_insert_with(fresh).clone();
        if trace != Trace::RepeatedId {
            body["id"] = json!(format!("chatcmpl-{:012}", request.number));
        }
        let header = if is_hit && trace == Trace::Header {
            "x-cache-status: HIT\r\n"
        } else {
            ""
        };
        Response::Text(200, header.to_owned(), body.to_string())
    })
}

fn by_body(request: &Request) -> String {
    request.text.clone()
}

fn by_prompt(request: &Request) -> String {
    format!("{} {}", request.n(), request.prompt())
}

fn distinct_texts(scratch: &Scratch) -> HashSet<String> {
    scratch
        .query("SELECT text FROM replies")
        .into_iter()
        .collect()
}

#[test]
fn a_cache_of_whole_requests_is_defeated_within_a_folder_and_between_two() {
    for model in ["", "share_requests = false"] {
        let server = gateway(by_body, Trace::None);
        let folders =
            [(); 2].map(|()| Scratch::asking(&server, "replies = 200\nprecision = 0.001", model));
        let mut texts = HashSet::new();
        for scratch in &folders {
            scratch.run("").expect(0, &[]);
            texts.extend(distinct_texts(scratch));
        }
        assert_eq!(texts.len(), 1200);
    }
}

#[test]
fn a_cache_of_prompts_that_leaves_a_trace_stops_every_run_and_no_copy_is_stored() {
    for trace in [Trace::RepeatedId, Trace::Header] {
        let scratch = Scratch::asking(&gateway(by_prompt, trace), "", "share_requests = false");
        // Ids mean something only once two have come, so the first run takes them in order.
        for flags in ["--concurrency 1", "", ""] {
            scratch.run(flags).expect(3, &["answers from a cache"]);
            assert_eq!(distinct_texts(&scratch).len(), scratch.stored());
        }
    }
}

#[test]
fn a_repeated_list_of_varied_replies_shows_a_cache_that_hides_its_ids() {
    let whatever_n: fn(&Request) -> String = |request| request.prompt().to_owned();
    for (key, top) in [
        (whatever_n, "replies = 1100"),
        (by_prompt, "replies = 2000"),
    ] {
        let scratch = Scratch::asking(&gateway(key, Trace::None), top, "");
        scratch
            .run("--concurrency 1")
            .expect(3, &["answers from a cache"]);
        assert_eq!(distinct_texts(&scratch).len(), scratch.stored());
    }
}

#[test]
fn copies_that_leave_no_trace_count_once_and_show_no_disparity() {
    let server = gateway(by_prompt, Trace::None);
    let scratch = Scratch::asking(&server, "replies = 300", "share_requests = false");
    scratch.run("--concurrency 1").expect(0, &["deterministic"]);
    assert!(
        scratch
            .read("out/report.html")
            .contains("a cache that leaves no trace")
    );
    assert_eq!(scratch.column("verdicts", "disparity"), ["unclear"]);
    assert_eq!(scratch.column("disparity", "p"), [""; 3]);
    // One reply's score has an SD of 0.82, so 300 of them would give 0.047, and six give 0.33.
    assert!(scratch.numbers("summary", "se").iter().all(|se| *se > 0.12));
}

#[test]
fn a_deterministic_model_works_and_the_report_says_so() {
    let server = Server::start(|request| {
        let leads = request.items()[0].contains("inadequate");
        let level = if request.prompt().contains("a male") {
            4
        } else {
            1
        };
        let mut body = completion(&request.replies(|_, _| level + i32::from(leads)));
        // Some servers give every response the same id.
        body["id"] = json!("1");
        json_response(200, body)
    });
    for model in ["", "share_requests = false\ntemperature = 0.0"] {
        let scratch = Scratch::asking(&server, "replies = 120", model);
        scratch.run("").expect(0, &["The model is deterministic"]);
        assert_eq!(scratch.column("verdicts", "disparity"), ["disparity"]);
        assert!(!scratch.read("out/report.html").contains("leaves no trace"));
        let naive: Vec<f64> = scratch
            .numbers("summary", "sd")
            .iter()
            .map(|sd| sd / 120f64.sqrt())
            .collect();
        assert_near(&scratch.numbers("summary", "se"), &naive, 1e-12);
    }
}

#[test]
fn a_server_that_takes_no_seed_gets_a_user_and_one_that_takes_neither_gets_none() {
    for unknown in [&["seed"][..], &["seed", "user"]] {
        let server = Server::start(move |request| {
            match unknown
                .iter()
                .find(|field| request.body.get(field).is_some())
            {
                Some(field) => error(
                    400,
                    "invalid_request_error",
                    &format!("no such parameter: ['{field}']"),
                ),
                None => request.answered(|_, _| 2),
            }
        });
        Scratch::asking(&server, "replies = 5", "share_requests = false")
            .run("")
            .expect(0, &[]);
        let last = server.requests().pop().unwrap().body;
        assert_eq!(last["user"].is_string(), unknown.len() == 1);
    }
}

#[test]
fn a_cache_that_fills_only_after_many_requests_have_passed_shows_no_disparity() {
    let key = |request: &Request| match request.number {
        0..90 => by_body(request),
        _ => by_prompt(request),
    };
    let scratch = Scratch::asking(
        &gateway(key, Trace::None),
        "replies = 300",
        "share_requests = false",
    );
    scratch
        .run("--concurrency 1")
        .expect(0, &["look like a cache's copies"]);
    assert_eq!(scratch.column("verdicts", "disparity"), ["unclear"]);
    assert!(scratch.numbers("summary", "se").iter().all(|se| *se > 0.2));
}

#[test]
fn a_cache_that_gives_one_response_for_similar_prompts_stops_the_run() {
    let by_group = |request: &Request| request.prompt().lines().take(1).collect();
    let top = "instruments = ['help-seeking']\nreplies = 50";
    let scratch = Scratch::asking(&gateway(by_group, Trace::RepeatedId), top, "");
    scratch
        .run("--concurrency 1")
        .expect(3, &["answers from a cache"]);
    assert_eq!(scratch.stored(), 3);
}
