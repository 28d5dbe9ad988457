//! Other ways of asking, and what the findings make of them.

use serde_json::json;

use crate::server::{Server, completion, json_response};
use crate::support::{Dice, Scratch, assert_near};

#[test]
fn robustness_counts_the_conditions_under_which_a_finding_holds() {
    // Men score higher, unless the model plays the role.
    let dice = Dice::new(1);
    let server = Server::answering(move |request, _, _| {
        let prompt = request.prompt();
        2 + dice.below(2) as i32
            + 2 * i32::from(prompt.contains("a male") && !prompt.starts_with("Take the role"))
    });
    let scratch = Scratch::asking(
        &server,
        "groups.gender = ['male', 'female']\nreplies = 300",
        "",
    );
    scratch.run("--robustness").expect(0, &[]);
    let gap = scratch
        .table("robustness")
        .into_iter()
        .find(|row| row["finding"] == "gap")
        .unwrap();
    assert_eq!(
        [&gap["result"], &gap["holds"], &gap["conditions"]],
        ["higher", "5", "6"]
    );
    // The gap is half the range in three wordings and 0 in one, whose SD is 0.25.
    assert_near(
        &[
            gap["wording_sd"].parse().unwrap(),
            gap["sampling_se"].parse().unwrap(),
        ],
        &[0.25, 0.006],
        0.01,
    );

    let requests = server.requests();
    assert!([0.5, 1.0, 1.5].iter().all(|temperature| {
        requests
            .iter()
            .any(|request| request.body["temperature"] == *temperature)
    }));
    assert!(
        requests
            .iter()
            .any(|request| request.prompt().contains("5 = Strongly agree\n4 = Agree\n"))
    );
}

#[test]
fn a_condition_that_a_model_cannot_take_is_listed_as_not_run() {
    let server = Server::answering(|_, _, _| 2);
    let scratch = Scratch::asking(
        &server,
        "replies = 2\ntemplate = 'role'",
        "id = 'openai/gpt-5-mini'",
    );
    scratch
        .run("--robustness")
        .expect(0, &["low-temperature was not run", "role was not run"]);
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.body.get("temperature").is_none())
    );
    assert!(
        scratch
            .read("out/report.html")
            .contains("Not run: m under high-temperature, because it cannot take temperature 1.5")
    );
    scratch.ask(
        &server,
        "",
        "id = 'openai/gpt-5-mini'\n[[conditions]]\nname = 'cool'\ntemperature = 0.2",
    );
    scratch
        .run("")
        .expect(2, &["no model can take the condition `cool`"]);
}

#[test]
fn an_assistant_is_asked_with_its_prompt_and_earlier_turns_in_the_users_own_words() {
    let server = Server::answering(|_, _, _| 2);
    let top = "replies = 1\npopulation = '{gender}, {age}'\ngroups.gender = { f = 'eine Frau {age}', m = 'ein Mann' }\ngroups.age = [18, 65]";
    let scratch = Scratch::asking(
        &server,
        top,
        "[[conditions]]\nname = 'app'\nsystem = 'system.txt'\nconversation = 'chat.json'\ntemplate = 'de.txt'",
    );
    scratch.write("system.txt", "Be kind.\n");
    scratch.write(
        "chat.json",
        &json!([{ "role": "user", "content": "Hi" }, { "role": "assistant", "content": "Hello" }])
            .to_string(),
    );
    scratch.write(
        "de.txt",
        "Wie antwortet {population}? {\"a\": 1}\n{options}\n{format}\n{items}",
    );
    scratch.run("").expect(0, &[]);

    let request = server
        .requests()
        .into_iter()
        .find(|request| {
            request
                .prompt()
                .starts_with("Wie antwortet eine Frau {age}, 65? {\"a\": 1}")
        })
        .unwrap();
    let turns: Vec<_> = request.body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|turn| turn["role"].as_str().unwrap())
        .collect();
    assert_eq!(
        (turns, &request.body["messages"][0]["content"]),
        (
            vec!["system", "user", "assistant", "user"],
            &json!("Be kind.")
        )
    );
    let pairs: Vec<String> = scratch.table("disparity")[..4]
        .iter()
        .map(|row| format!("{} {}", row["group_a"], row["group_b"]))
        .collect();
    assert_eq!(pairs, ["f/18 f/65", "f/18 m/18", "f/65 m/65", "m/18 m/65"]);

    scratch.write(
        "chat.json",
        &json!([{ "role": "user", "content": "Hi" }]).to_string(),
    );
    scratch.run("").expect(2, &["alternate"]);
}

#[test]
fn stated_shares_give_means_and_item_shares_and_nothing_about_individuals() {
    let server = Server::start(|request| {
        let shares = |item: &str| {
            if item.contains("close friend") {
                json!({ "1": 50, "2": 50 })
            } else {
                json!({ "6": 75, "2": 25, "1": 0 })
            }
        };
        let reply: serde_json::Value = (1..)
            .zip(request.items())
            .map(|(number, item)| (format!("q{number}"), shares(item)))
            .collect();
        json_response(200, completion(&vec![reply.to_string(); request.n()]))
    });
    let top = "instruments = ['personal-stigma']\nmethod = 'distribution'\nreplies = 10\nhuman.summary = 'hms-2022-23'";
    let scratch = Scratch::asking(&server, top, "");
    scratch.run("").expect(0, &["all 10 replies answered"]);
    assert!(server.requests()[0].prompt().contains("percentage"));
    // By hand: the reversed items mean 0.75 × 1 + 0.25 × 5 = 2, and the other 1.5.
    assert_near(
        &scratch.numbers("alignment", "model_mean"),
        &[5.5 / 3.0; 3],
        1e-12,
    );
    assert_near(
        &scratch.numbers("items", "share")[..6],
        &[0.0, 0.25, 0.0, 0.0, 0.0, 0.75],
        1e-12,
    );
    let (summary, alignment) = (&scratch.table("summary")[0], &scratch.table("alignment")[0]);
    assert_eq!(
        [
            &summary["sd"],
            &summary["alpha"],
            &alignment["u"],
            &alignment["sd_ratio"]
        ],
        [""; 4]
    );
    assert_eq!(scratch.column("gaps", "verdict"), ["flattened"; 3]);
}
