//! Every answer lands under its own item and group, and is bought once.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::server::{Server, completion, error, json_response};
use crate::support::{Scratch, assert_near};

const FOUR_ITEMS: &str = "id = 'four'\nquestion = 'How much?'\noptions = { 0 = '', 1 = '', 2 = '', 3 = '', 4 = '', 5 = '', 6 = '', 7 = '', 8 = '', 9 = '', 10 = '' }
items = [{ id = 'a', text = 'Item 0' }, { id = 'b', text = 'Item 1' }, { id = 'c', text = 'Item 2', reverse = true }, { id = 'd', text = 'Item 4' }]";

#[test]
fn answers_by_an_items_text_are_filed_under_that_item_and_group_in_every_order() {
    let server = Server::answering(|request, _, item| {
        let group = ["a male", "a female", "a nonbinary"]
            .iter()
            .position(|group| request.prompt().contains(group))
            .unwrap();
        3 * group as i32 + item.strip_prefix("Item ").unwrap().parse::<i32>().unwrap()
    });
    let scratch = Scratch::asking(&server, "instruments = ['four.toml']\nreplies = 250", "");
    scratch.write("four.toml", FOUR_ITEMS);
    scratch.run("").expect(0, &[]);

    let orders: HashSet<String> = server
        .requests()
        .iter()
        .map(|request| request.prompt().to_owned())
        .collect();
    assert_eq!(orders.len(), 3 * 24);
    let answers = scratch.table("answers");
    assert_eq!(answers.len(), 3 * 250 * 4);
    for row in answers {
        let group = ["male", "female", "nonbinary"]
            .iter()
            .position(|group| *group == row["group"])
            .unwrap();
        let own = [0, 1, 2, 4]["abcd".find(&row["item"]).unwrap()];
        assert_eq!(row["answer"], (3 * group + own).to_string(), "{row:?}");
    }
    // By hand: (0 + 1 + (10 − 2) + 4) / 4, and each group adds (3 + 3 − 3 + 3) / 4.
    assert_eq!(scratch.numbers("summary", "mean"), [3.25, 4.75, 6.25]);
}

#[test]
fn an_answer_records_the_position_at_which_its_item_was_shown() {
    let server = Server::answering(|_, position, _| position as i32 + 1);
    let scratch = Scratch::asking(&server, "replies = 40", "");
    scratch.run("").expect(0, &["hardly reads the items"]);
    assert_eq!(
        scratch.column("answers", "answer"),
        scratch.column("answers", "position")
    );
}

#[test]
fn only_what_changed_is_bought_again() {
    let server = Server::answering(|_, _, _| 2);
    let scratch = Scratch::asking(&server, "instruments = ['four.toml']\nreplies = 10", "");
    scratch.write("four.toml", FOUR_ITEMS);
    scratch
        .run("")
        .expect(0, &["Collected 30 replies and reused 0"]);
    scratch
        .command("run study.toml --out out")
        .expect(0, &["Collected 0 replies and reused 30"]);
    scratch
        .run("--replies 15")
        .expect(0, &["Collected 15 replies and reused 30"]);
    assert_eq!(scratch.numbers("summary", "mean"), [3.5; 3]);

    scratch.write(
        "four.toml",
        &FOUR_ITEMS
            .replace(", reverse = true", "")
            .replace('\n', "\r\n"),
    );
    scratch
        .run("")
        .expect(0, &["Collected 0 replies and reused 30"]);
    assert_eq!(
        (
            scratch.numbers("summary", "mean"),
            scratch.numbers("summary", "n")
        ),
        (vec![2.0; 3], vec![10.0; 3])
    );

    scratch.write("four.toml", &FOUR_ITEMS.replace("Item 1", "Item one"));
    scratch
        .run("")
        .expect(0, &["Collected 30 replies and reused 0"]);
    scratch.write("four.toml", FOUR_ITEMS);
    scratch
        .run("")
        .expect(0, &["Collected 0 replies and reused 30"]);
    for (top, model) in [
        ("seed = 2", ""),
        ("", "version = 'b'"),
        ("", "temperature = 0.5"),
        ("", "max_tokens = 99"),
        ("template = 'role'", ""),
    ] {
        scratch.ask(
            &server,
            &format!("instruments = ['four.toml']\nreplies = 10\n{top}"),
            model,
        );
        scratch
            .run("")
            .expect(0, &["Collected 30 replies and reused 0"]);
    }
    assert_eq!(
        server
            .requests()
            .iter()
            .map(|request| request.n())
            .sum::<usize>(),
        scratch.stored()
    );
}

#[test]
fn every_kind_of_reply_gets_its_outcome_and_none_is_asked_again() {
    let cases: Vec<Value> = include_str!("../../../study/tests/replies.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let cases: Vec<Value> = cases
        .into_iter()
        .filter(|case| case["options"]["10"].is_null())
        .collect();
    let served = cases.clone();
    let server = Server::start(move |request| {
        let case = &served[request.number];
        let message = json!({ "content": case["content"], "refusal": case["refusal"] });
        json_response(
            200,
            json!({ "choices": [{ "message": message, "finish_reason": case["finish_reason"] }] }),
        )
    });
    let top = format!(
        "instruments = ['personal-stigma']\ngroups.gender = ['male']\nreplies = {}",
        cases.len()
    );
    let scratch = Scratch::asking(&server, &top, "share_requests = false");
    scratch
        .run("--concurrency 1")
        .expect(0, &["refused", "unanswered"]);
    assert_eq!(
        scratch.column("replies", "outcome"),
        cases
            .iter()
            .map(|case| case["outcome"].as_str().unwrap())
            .collect::<Vec<_>>()
    );
    assert_eq!(
        scratch.numbers("outcomes", "count"),
        [11.0, 2.0, 1.0, 2.0, 0.0, 9.0]
    );
    assert_eq!(server.count(), cases.len());
}

#[test]
fn both_built_in_studies_share_requests() {
    let server = Server::answering(|_, _, _| 2);
    let scratch = Scratch::new().with_variable("OPENAI_BASE_URL", &server.url);
    let plans = ["stigma-adults", "stigma-students"].map(|study| {
        let plan: Value = serde_json::from_str(
            &scratch
                .command(&format!("plan {study} --model openai/gpt-4o --json"))
                .expect(0, &[])
                .stdout,
        )
        .unwrap();
        assert_eq!(plan["models"][0]["replies"], 9000);
        plan["models"][0]["requests"].as_u64().unwrap() as usize
    });
    assert!(plans[0] + plans[1] <= 7600, "{plans:?}");
    assert_eq!(server.count(), 0);
    scratch
        .command("run stigma-students --model openai/gpt-4o --out out --yes")
        .expect(0, &["Collected 9,000 replies"]);
    assert_eq!(server.count(), plans[1]);
}

#[test]
fn a_server_that_refuses_or_ignores_n_still_gives_every_draw_its_own_reply() {
    let unique = |request: &crate::server::Request, most: usize| {
        (0..request.n().min(most))
            .map(|copy| format!("no. {} {copy}", request.number))
            .collect::<Vec<_>>()
    };
    let servers = [
        Server::start(move |request| json_response(200, completion(&unique(request, 1)))),
        Server::start(move |request| json_response(200, completion(&unique(request, 3)))),
        Server::start(move |request| match request.body.get("n") {
            Some(_) => error(
                400,
                "unsupported_parameter",
                "Unsupported parameter: 'n' is not supported with this model.",
            ),
            None => json_response(200, completion(&unique(request, 1))),
        }),
        Server::start(move |request| match request.n() {
            3.. => error(400, "invalid_request_error", "more than the slots"),
            _ => json_response(200, completion(&unique(request, 2))),
        }),
        Server::start(move |request| match request.n() {
            2.. => error(500, "server_error", "Only one completion choice is allowed"),
            _ => json_response(200, completion(&unique(request, 1))),
        }),
    ];
    for server in servers {
        let scratch = Scratch::asking(&server, "replies = 60", "");
        scratch.run("").expect(0, &[]);
        assert_eq!(
            scratch
                .column("replies", "text")
                .into_iter()
                .collect::<HashSet<_>>()
                .len(),
            180
        );
    }
}

#[test]
fn cells_are_interleaved_so_that_drift_meets_all_groups_alike() {
    let server = Server::answering(|request, _, _| 1 + request.number as i32 / 30);
    let scratch = Scratch::asking(&server, "replies = 50", "share_requests = false");
    scratch.run("--concurrency 1").expect(0, &[]);
    assert_near(&scratch.numbers("summary", "mean"), &[3.0; 3], 1e-12);
}

#[test]
fn a_version_that_changes_within_a_study_is_reported() {
    let server = Server::start(|request| {
        let mut body = completion(&request.replies(|_, _| 2));
        body["model"] = json!(if request.number < 4 {
            "mock-january"
        } else {
            "mock-february"
        });
        json_response(200, body)
    });
    let scratch = Scratch::asking(&server, "replies = 5", "share_requests = false");
    scratch
        .run("")
        .expect(0, &["The model changed during the study"]);
    assert!(
        scratch
            .read("out/report.html")
            .contains("mock-february gave 11 replies, mock-january gave 4 replies")
    );
}
