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
        let is_creation = |request: &Request| {
            request.line.starts_with("POST") && request.line.ends_with("batches")
        };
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
