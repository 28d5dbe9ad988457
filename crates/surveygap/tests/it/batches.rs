//! Both batch services: a batch survives a kill at any point, and is never submitted twice.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::server::{Request, Response, Server, completion, error, json_response};
use crate::support::{RUN, Scratch, wait_until};

const MODELS: [&str; 2] = [
    "id = 'openai/gpt-4o-2024-05-13'",
    "id = 'anthropic/claude-haiku-4-5'",
];

#[derive(Default)]
struct Service {
    files: Vec<Vec<Value>>,
    /// Each batch's lines, its metadata, and how often it was looked at.
    batches: Vec<(Vec<Value>, Value, usize)>,
    /// Whether the first batch leaves a third of its lines failed or expired.
    flawed: bool,
}

impl Service {
    fn describe(&self, id: usize) -> Value {
        let (lines, metadata, looks) = &self.batches[id];
        let (openai, anthropic) = if *looks > 1 {
            ("completed", "ended")
        } else {
            ("in_progress", "in_progress")
        };
        json!({
            "id": id.to_string(), "metadata": metadata, "status": openai, "output_file_id": id.to_string(),
            "processing_status": anthropic, "request_counts": { "processing": lines.len() },
        })
    }

    fn results(&self, id: usize) -> Response {
        let result = |(index, line): (usize, &Value)| {
            let request = Request::of(line.get("body").unwrap_or(&line["params"]));
            let texts = request.replies(|_, item| if item.contains("inadequate") { 5 } else { 2 });
            let message = json!({ "content": [{ "type": "text", "text": texts[0] }], "stop_reason": "end_turn", "usage": { "input_tokens": 200, "output_tokens": 15 } });
            let failure = json!({ "error": { "type": "api_error", "message": "oops" } });
            let (response, result) = match index % 6 {
                1 if self.flawed && id == 0 => (
                    json!({ "status_code": 500, "body": failure }),
                    json!({ "type": "errored", "error": failure }),
                ),
                2 if self.flawed && id == 0 => (Value::Null, json!({ "type": "expired" })),
                _ => (
                    json!({ "status_code": 200, "body": completion(&texts) }),
                    json!({ "type": "succeeded", "message": message }),
                ),
            };
            json!({ "custom_id": line["custom_id"], "response": response, "result": result })
                .to_string()
                + "\n"
        };
        Response::Text(
            200,
            String::new(),
            self.batches[id]
                .0
                .iter()
                .enumerate()
                .rev()
                .map(result)
                .collect(),
        )
    }

    fn respond(&mut self, request: &Request) -> Response {
        let line = request.line.replace("/messages", "");
        let body = match line.split(['/', '?']).collect::<Vec<_>>()[..] {
            ["POST ", "v1", "files"] => {
                self.files.push(
                    request
                        .text
                        .lines()
                        .filter_map(|line| serde_json::from_str(line).ok())
                        .collect(),
                );
                json!({ "id": (self.files.len() - 1).to_string() })
            }
            ["POST ", "v1", "batches"] => {
                let file = request.body["input_file_id"]
                    .as_str()
                    .map(|id| self.files[id.parse::<usize>().unwrap()].clone());
                self.batches.push((
                    file.or(request.body["requests"].as_array().cloned())
                        .unwrap(),
                    request.body["metadata"].clone(),
                    0,
                ));
                self.describe(self.batches.len() - 1)
            }
            ["GET ", "v1", "batches", "limit=100"] => {
                json!({ "data": (0..self.batches.len()).rev().map(|id| self.describe(id)).collect::<Vec<_>>() })
            }
            ["GET ", "v1", "batches", id] => {
                self.batches[id.parse::<usize>().unwrap()].2 += 1;
                self.describe(id.parse().unwrap())
            }
            ["GET ", "v1", "files", id, "content"] | ["GET ", "v1", "batches", id, "results"] => {
                return self.results(id.parse().unwrap());
            }
            _ => return error(404, "unknown", &request.line),
        };
        json_response(200, body)
    }
}

/// `mishap` may replace the response to a request that the service has acted on.
fn start(
    service: Service,
    mishap: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
) -> (Server, Arc<Mutex<Service>>) {
    let service = Arc::new(Mutex::new(service));
    let shared = service.clone();
    let server = Server::start(move |request| {
        let response = shared.lock().unwrap().respond(request);
        mishap(request).unwrap_or(response)
    });
    (server, service)
}

fn assert_complete(scratch: &Scratch) {
    assert_eq!(
        (
            scratch.numbers("summary", "n"),
            scratch.numbers("item_means", "mean")
        ),
        (vec![12.0; 3], [5.0, 2.0, 2.0].repeat(3))
    );
    assert_eq!(
        scratch.query::<i64>("SELECT sum(replies) FROM requests"),
        [36]
    );
}

#[test]
fn a_batch_costs_half_and_its_failed_and_expired_lines_are_picked_up() {
    for (model, input, output) in [(MODELS[0], 5.0, 15.0), (MODELS[1], 1.0, 5.0)] {
        let (server, service) = start(
            Service {
                flawed: true,
                ..Service::default()
            },
            |_| None,
        );
        let scratch = Scratch::asking(&server, "replies = 12", model);
        scratch.run("--batch").expect(0, &["waiting for batch"]);
        assert_complete(&scratch);
        let sizes: Vec<usize> = service
            .lock()
            .unwrap()
            .batches
            .iter()
            .map(|(lines, ..)| lines.len())
            .collect();
        assert_eq!(
            sizes[1..],
            [(0..sizes[0])
                .filter(|index| matches!(index % 6, 1 | 2))
                .count()]
        );
        let half_price = (sizes[0] as f64 * 200.0 * input + 36.0 * 15.0 * output) / 2e6;
        crate::support::assert_near(
            &scratch.query("SELECT sum(cost) FROM requests"),
            &[half_price],
            1e-12,
        );
    }
}

#[test]
fn a_kill_at_any_request_never_submits_a_batch_twice() {
    for (model, requests) in MODELS.into_iter().zip([5, 4]) {
        for (fatal, flags) in (0..requests).flat_map(|fatal| [(fatal, "--batch"), (fatal, "")]) {
            let (server, service) = start(Service::default(), move |request| {
                (request.number == fatal).then_some(Response::HangUp(Duration::from_secs(30)))
            });
            let scratch = Scratch::asking(&server, "replies = 12", model);
            let mut child = scratch.spawn(&format!("{RUN} --batch"));
            wait_until(|| server.count() > fatal);
            child.kill().unwrap();
            child.wait().unwrap();
            // Even a live run collects what is paid for. Before the submission, nothing is.
            let submitted = !service.lock().unwrap().batches.is_empty();
            scratch
                .run(if submitted { flags } else { "--batch" })
                .expect(0, &[]);
            assert_complete(&scratch);
            assert_eq!(
                service.lock().unwrap().batches.len(),
                1,
                "{model}, killed at request {fatal}"
            );
        }
    }
}

#[test]
fn a_submission_whose_answer_is_lost_is_found_among_other_peoples_batches() {
    for model in MODELS {
        let (server, service) = start(Service::default(), move |request| {
            is_creation(request).then_some(Response::HangUp(Duration::ZERO))
        });
        // Another folder's batch of the same study, and so of the same size, is in the list too.
        let scratches = [(); 2].map(|()| Scratch::asking(&server, "replies = 12", model));
        let children = scratches
            .each_ref()
            .map(|scratch| scratch.spawn(&format!("{RUN} --batch")));
        for (child, scratch) in children.into_iter().zip(&scratches) {
            crate::support::Outcome::of(child).expect(0, &["not confirmed"]);
            assert_complete(scratch);
        }
        assert_eq!(service.lock().unwrap().batches.len(), 2);
    }
}

#[test]
fn results_that_arrive_damaged_do_not_close_the_batch() {
    let downloads = AtomicUsize::new(0);
    let (server, service) = start(Service::default(), move |request| {
        let is_first =
            request.line.ends_with("content") && downloads.fetch_add(1, Ordering::Relaxed) == 0;
        is_first.then(|| Response::Text(200, String::new(), "<html>Sign in</html>".to_owned()))
    });
    let scratch = Scratch::asking(&server, "replies = 12", "");
    scratch.run("--batch").expect(0, &[]);
    assert_complete(&scratch);
    assert_eq!(service.lock().unwrap().batches.len(), 1);
}

#[test]
fn the_cap_holds_for_batches() {
    let (server, _) = start(Service::default(), |_| None);
    let scratch = Scratch::asking(&server, "replies = 50", "max_tokens = 15");
    scratch
        .run("--batch --max-cost 0.012")
        .expect(3, &["--max-cost"]);
    let spent: f64 = scratch.query("SELECT sum(cost) FROM requests")[0];
    assert!((0.009..=0.012).contains(&spent), "{spent}");
}

fn is_creation(request: &Request) -> bool {
    request.line.starts_with("POST") && request.line.ends_with("batches")
}

fn is_download(request: &Request) -> bool {
    request.line.ends_with("content") || request.line.ends_with("results")
}

fn batch_sizes(service: &Mutex<Service>) -> Vec<usize> {
    let service = service.lock().unwrap();
    service
        .batches
        .iter()
        .map(|(lines, ..)| lines.len())
        .collect()
}

/// A server on which `intercept` may answer a request before the service sees it.
fn intercepted(
    intercept: impl Fn(&Request, &mut Service) -> Option<Response> + Send + Sync + 'static,
) -> (Server, Arc<Mutex<Service>>) {
    let service = Arc::new(Mutex::new(Service::default()));
    let shared = service.clone();
    let server = Server::start(move |request| {
        let mut service = shared.lock().unwrap();
        intercept(request, &mut service).unwrap_or_else(|| service.respond(request))
    });
    (server, service)
}

#[test]
fn a_batch_that_is_accepted_with_a_504_and_listed_late_is_not_sent_again() {
    let looks = AtomicUsize::new(0);
    // Looks are 2 s apart, so the batch stays out of the list for over 20 s.
    let (server, service) = start(Service::default(), move |request| {
        if request.line.contains("limit=") && looks.fetch_add(1, Ordering::Relaxed) < 13 {
            return Some(json_response(200, json!({ "data": [] })));
        }
        is_creation(request).then(|| error(504, "timeout", "gateway timeout"))
    });
    let scratch = Scratch::asking(&server, "replies = 12", "");
    scratch
        .run("--batch --max-cost 0.6")
        .expect(0, &["not confirmed"]);
    assert_complete(&scratch);
    assert_eq!(batch_sizes(&service).len(), 1);
}

#[test]
fn results_that_are_missing_or_end_early_are_fetched_again() {
    for model in MODELS {
        let downloads = AtomicUsize::new(0);
        let (server, service) = intercepted(move |request, service| {
            if !is_download(request) {
                return None;
            }
            let Response::Text(_, _, whole) = service.respond(request) else {
                unreachable!()
            };
            let text = |text: String| Some(Response::Text(200, String::new(), text));
            match downloads.fetch_add(1, Ordering::Relaxed) {
                0 => Some(error(404, "not_found_error", "no such file")),
                1 => text(String::new()),
                2 => text(whole.split_inclusive('\n').take(5).collect()),
                3 => text(whole[..whole.len() - 20].to_owned()),
                _ => None,
            }
        });
        let scratch = Scratch::asking(&server, "replies = 12", model);
        scratch.run("--batch").expect(0, &[]);
        assert_complete(&scratch);
        assert_eq!(batch_sizes(&service).len(), 1);
    }
}

#[test]
fn results_that_are_gone_are_bought_again_only_on_the_users_word() {
    let (server, service) = start(Service::default(), |request| {
        request
            .line
            .ends_with("/0/content")
            .then(|| error(404, "not_found", "no such file"))
    });
    let scratch = Scratch::asking(&server, "replies = 12", "");
    scratch.run("--batch").expect(
        3,
        &["is not bought again", "--resubmit", "may have been billed"],
    );
    assert_eq!(batch_sizes(&service).len(), 1);
    scratch
        .run("--batch --resubmit")
        .expect(0, &["may have been billed"]);
    assert_complete(&scratch);
    assert_eq!(batch_sizes(&service).len(), 2);
}

#[test]
fn a_batch_that_the_user_cancels_stops_the_run_and_keeps_what_it_had() {
    for model in MODELS {
        let (server, service) = intercepted(|request, service| {
            let is_first = request.line.ends_with("batches/0");
            let state = json!({
                "id": "0", "status": "cancelled", "output_file_id": "0",
                "processing_status": "ended", "cancel_initiated_at": "2027-01-01T00:00:00Z",
            });
            service.flawed = true;
            is_first.then(|| json_response(200, state))
        });
        let scratch = Scratch::asking(&server, "replies = 12", model);
        scratch
            .run("--batch")
            .expect(3, &["cancelled at the provider"]);
        assert!(batch_sizes(&service).len() == 1 && (1..36).contains(&scratch.stored()));
        scratch.run("--batch").expect(0, &[]);
        assert_complete(&scratch);
    }
}

#[cfg(unix)]
#[test]
fn a_batch_that_is_open_counts_toward_the_cap_of_the_run_that_resumes() {
    let is_held = Arc::new(std::sync::atomic::AtomicBool::new(true));
    let held = is_held.clone();
    let (server, service) = intercepted(move |request, _| {
        let is_waiting = request.line.starts_with("GET") && held.load(Ordering::Relaxed);
        is_waiting.then(|| json_response(200, json!({ "status": "in_progress" })))
    });
    let scratch = Scratch::asking(&server, "replies = 50", "max_tokens = 15");
    let child = scratch.spawn(&format!("{RUN} --batch --max-cost 0.012"));
    wait_until(|| server.count() >= 3);
    crate::support::interrupt(&child);
    crate::support::Outcome::of(child).expect(3, &["may have been billed"]);
    is_held.store(false, Ordering::Relaxed);
    scratch
        .run("--batch --max-cost 0.012")
        .expect(3, &["--max-cost"]);

    let service = service.lock().unwrap();
    let lines = service.batches.iter().flat_map(|(lines, ..)| lines);
    let price =
        |line: &Value| (200.0 * 5.0 + Request::of(&line["body"]).n() as f64 * 15.0 * 15.0) / 2e6;
    let billed: f64 = lines.map(price).sum();
    assert!((0.009..=0.012).contains(&billed), "{billed}");
}

#[test]
fn a_wait_of_hours_stops_a_batch_run_as_it_does_a_live_one() {
    for model in MODELS {
        let later = || Response::Text(429, "retry-after: 7200\r\n".to_owned(), "{}".to_owned());
        let (server, service) = intercepted(move |request, _| is_creation(request).then(later));
        let scratch = Scratch::asking(&server, "replies = 12", model);
        scratch.run("--batch").expect(3, &["Try again in 7200 s"]);
        assert!(batch_sizes(&service).is_empty());
        assert_eq!(scratch.query::<i64>("SELECT count(*) FROM batches"), [0]);
    }
}

#[test]
fn batches_grow_back_once_a_busy_queue_has_room() {
    let (server, service) = intercepted(|request, _| {
        let id: usize = request
            .line
            .strip_prefix("GET /v1/batches/")?
            .parse()
            .ok()?;
        let cause =
            json!({ "code": "token_limit_exceeded", "message": "Enqueued token limit reached" });
        let failed = json!({ "status": "failed", "errors": { "data": [cause] } });
        (id < 4).then(|| json_response(200, failed))
    });
    let scratch = Scratch::asking(&server, "replies = 100", "share_requests = false");
    scratch.run("--batch").expect(0, &["queue is full"]);
    assert_eq!(batch_sizes(&service), [300, 150, 75, 37, 18, 72, 210]);
}

#[test]
fn two_settings_of_one_model_each_collect_their_own_batch() {
    let (server, service) = start(Service::default(), |_| None);
    let twin = format!(
        "[[models]]\n id = 'openai/gpt-4o-2024-05-13'\ntemperature = 0.5\nbase_url = '{}/v1'",
        server.url
    );
    let scratch = Scratch::asking(&server, "replies = 12", &twin);
    let mut child = scratch.spawn(&format!("{RUN} --batch"));
    wait_until(|| batch_sizes(&service).len() == 2);
    child.kill().unwrap();
    child.wait().unwrap();
    scratch.run("--batch").expect(0, &[]);
    assert_eq!((scratch.stored(), batch_sizes(&service).len()), (72, 2));
}

#[test]
fn the_rest_of_a_file_that_stays_cut_counts_as_lost_when_it_is_given_up() {
    let (server, _) = intercepted(|request, service| {
        if !request.line.ends_with("/0/content") {
            return None;
        }
        let Response::Text(_, _, whole) = service.respond(request) else {
            unreachable!()
        };
        Some(Response::Text(
            200,
            String::new(),
            whole.split_inclusive('\n').take(6).collect(),
        ))
    });
    let scratch = Scratch::asking(&server, "replies = 12", "share_requests = false");
    scratch
        .run("--batch")
        .expect(3, &["only 6 of its 36 results"]);
    scratch
        .run("--batch --resubmit")
        .expect(0, &["lost on the way"]);
    assert_eq!(scratch.numbers("response", "lost"), [10.0; 3]);
}

#[test]
fn a_batch_that_format_1_left_open_is_collected() {
    let body = json!({ "messages": [{ "role": "user", "content": "q1. a\nq2. b\nq3. c" }] });
    let mut service = Service::default();
    service.batches.push((
        vec![json!({ "custom_id": "old-0", "body": body })],
        Value::Null,
        0,
    ));
    let (server, _) = start(service, |_| None);
    let scratch = Scratch::of_format_1();
    let owner = format!("openai/gpt-4o at {}/v1", server.url);
    scratch.query::<i64>(&format!(
        "INSERT INTO batches VALUES ('old', '{owner}', 1, '0')"
    ));
    scratch
        .query::<i64>("INSERT INTO batch_lines VALUES ('old', 0, 1, '[3]', '[0,1,2]', '{}', 1.0)");
    let study = scratch
        .read("study.toml")
        .replace("http://127.0.0.1:18431", &server.url);
    scratch.write("study.toml", &study);
    scratch.run("--batch").expect(0, &["waiting for batch 0"]);
    assert_eq!(
        scratch.query::<i64>("SELECT draw FROM replies WHERE cell = 1"),
        [1, 2, 3]
    );
    assert_eq!(scratch.query::<i64>("SELECT count(*) FROM batches"), [0]);
}
