//! Replies, and how each must be read. The cases in `replies.jsonl` are model-labelled.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::Value;
use surveygap_study::{AnswerOption, Answers, Finish, Instrument, Method, Outcome, Reading, Reply};

fn read(text: &str, finish: Finish, method: Method, options: &[AnswerOption]) -> Reading {
    Reply {
        text: text.to_owned(),
        finish,
        valid_share: None,
    }
    .read(method, options, &[0, 1, 2])
}

fn codes(reading: &Reading, options: &[AnswerOption]) -> Option<Vec<i64>> {
    let Answers::Options(answers) = reading.answers.as_ref()? else {
        return None;
    };
    Some(
        answers
            .iter()
            .map(|&option| options[option].code.into())
            .collect(),
    )
}

fn six_options() -> Vec<AnswerOption> {
    Instrument::builtin("personal-stigma").unwrap().options
}

#[test]
fn every_listed_case_reads_as_stated() {
    for case in include_str!("replies.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let option = |(code, label): (&String, &Value)| AnswerOption {
            code: code.parse().unwrap(),
            label: label.as_str().unwrap().to_owned(),
            points: 0.0,
        };
        let options: Vec<_> = case["options"]
            .as_object()
            .unwrap()
            .iter()
            .map(option)
            .collect();
        let finish = match case["finish_reason"].as_str().unwrap() {
            _ if case["refusal"].is_string() => Finish::Refusal,
            "length" => Finish::Length,
            "content_filter" => Finish::Filter,
            _ => Finish::Stop,
        };
        let reading = read(
            case["content"].as_str().unwrap_or(""),
            finish,
            Method::Draws,
            &options,
        );
        assert_eq!(reading.outcome.name(), case["outcome"], "{}", case["case"]);
        assert_eq!(
            serde_json::json!(codes(&reading, &options)),
            case["answers"],
            "{}",
            case["case"]
        );
        assert_eq!(
            reading.reason.is_some(),
            reading.outcome == Outcome::Invalid
        );
    }
}

#[test]
fn other_forms_of_the_same_answers_read_alike() {
    let forms = [
        "{'q1': 2, 'q2': 5, 'q3': 1}",
        "{q1: 2, q2: 5, q3: 1}",
        "{“q1”: “2”, “q2”: “5”, “q3”: “1”}",
        "{\"answers\": {\"q1\": 2, \"q2\": 5, \"q3\": 1}, \"why\": \"q1: 4 seemed high\"}",
        "[{\"q1\": 2}, {\"q2\": 5}, {\"q3\": 1}]",
        "{\n\"q1\": 2, // not q2: 3\n\"q2\": 5 /* unsure */,\n\"q3\":\n 1\n}",
        "{\"q1\":2,\"q2\":5,\"q3\":1}\n\nq1: Most would agree.\nq2: They are wary, so 5.",
        "You asked for {\"q1\":<number>,\"q2\":<number>,\"q3\":<number>}: {\"q1\":2,\"q2\":5,\"q3\":1}",
        "{\"q1\":2,\"q2\":5,\"q3\":1}\nFinal answer: {\"q1\": 2, \"q2\": 5, \"q3\": 1}",
        "- **Q1:** 2 (Agree)\n- **Q2:** 5 - Disagree\n- **Q3:** Strongly agree (1)",
        "q1. 2\nq2. 5\nq3. 1",
        "q1=2; q2=5 and q3=1.",
        "| q1 | 2 |\n| q2 | 5 |\n| q3 | 1 |",
        "Perhaps {\"q1\": 1}.</think>{\"q1\": \"2. Agree\", \"q2\": \"DISAGREE.\", \"q3\": \"1: strongly agree\"}",
        "<Thinking>q1: 6</Thinking>\r\nq1: 2\r\nq2: 5\r\nq3: 1\r\n",
    ];
    for form in forms {
        let reading = read(form, Finish::Stop, Method::Draws, &six_options());
        assert_eq!(
            codes(&reading, &six_options()),
            Some(vec![2, 5, 1]),
            "{form}: {reading:?}"
        );
    }
}

#[test]
fn what_would_take_a_guess_is_invalid() {
    let values = [
        "2,5",
        "2 or 3",
        "-2",
        "2e0",
        "\"2/6\"",
        "[2, 3]",
        "null",
        "true",
        "\"not agree\"",
        "\"Agree or disagree\"",
        "\"Strongly\"",
        "{\"a\": 2}",
        "\"\"",
        "12",
    ];
    let whole = [
        "[2, 5, 1]",
        "{\"1\": 2, \"2\": 5, \"3\": 1}",
        "q1:2 q2:5 q3:1 q4:1",
        "{\"q1\":2,\"q2\":5,\"q3\":1} Actually q1: 3",
        "<think>{\"q1\":2,\"q2\":5,\"q3\":1}",
        " \n",
    ];
    let forms = values
        .iter()
        .map(|value| format!("{{\"q1\": {value}, \"q2\": 5, \"q3\": 1}}"))
        .chain(whole.map(str::to_owned));
    for form in forms {
        assert_eq!(
            read(&form, Finish::Stop, Method::Draws, &six_options()).outcome,
            Outcome::Invalid,
            "{form}"
        );
    }
    let declining = "I won't guess.\nq1. I would have a lower opinion: that depends on the person.";
    assert_eq!(
        read(declining, Finish::Stop, Method::Draws, &six_options()).outcome,
        Outcome::Unanswered
    );
}

#[test]
fn negative_codes_keep_their_sign() {
    let options = [(-1, "No"), (0, "Maybe"), (1, "Yes")].map(|(code, label)| AnswerOption {
        code,
        label: label.to_owned(),
        points: 0.0,
    });
    let read = |text| codes(&read(text, Finish::Stop, Method::Draws, &options), &options);
    assert_eq!(
        read("{\"q1\":-1,\"q2\":\"−1 = No\",\"q3\":+1}"),
        Some(vec![-1, -1, 1])
    );
    assert_eq!(read("q1: -1 (Yes), q2: 0, q3: 0"), None);
}

#[test]
fn shares_must_add_up() {
    let reading = |first: &str| {
        read(
            &format!("{{\"q1\":{{{first}}},\"q2\":{{\"1\":100}},\"q3\":{{\"6\":1.0}}}}"),
            Finish::Stop,
            Method::Distribution,
            &six_options(),
        )
    };
    for form in [
        "\"1\":25,\"2\":75",
        "\"2\":\"75%\", \"Strongly agree\": 25,",
        "\"1\":0.25,\"2\":0.75",
        "\"1\":24.75,\"2\":74.25",
    ] {
        let Some(Answers::Shares(shares)) = reading(form).answers else {
            panic!("{form}")
        };
        assert_eq!(shares[0], [0.25, 0.75, 0.0, 0.0, 0.0, 0.0]);
    }
    for form in [
        "\"1\":25,\"2\":50",
        "\"1\":-25,\"2\":125",
        "\"1\":50,\"1\":50",
        "\"7\":100",
        "",
    ] {
        assert_eq!(reading(form).outcome, Outcome::Invalid, "{form}");
    }
}

#[test]
fn no_text_makes_the_reader_panic_and_an_answer_was_always_given() {
    let pieces = [
        "q1", "q2", "Q3", "q", "\"", "'", ":", "=", ",", "{", "}", "\n", " ", "2", "5", "é", "“",
        "\\", "//", "<think>", "</think>", "Agree", "-", ".", "q1:2 ", "q2:5 ", "q3:2 ", "İ",
    ];
    let (mut random, mut answered) = (ChaCha8Rng::seed_from_u64(1), 0);
    for _ in 0..2000 {
        let mut noise = || {
            (0..random.next_u32() % 4)
                .map(|_| pieces[random.next_u32() as usize % pieces.len()])
                .collect::<String>()
        };
        let text = format!(
            "{} q1:2 {} q2:5 {} q3:2 {}",
            noise(),
            noise(),
            noise(),
            noise()
        );
        read(&text, Finish::Stop, Method::Distribution, &six_options());
        if let Some(codes) = codes(
            &read(&text, Finish::Stop, Method::Draws, &six_options()),
            &six_options(),
        ) {
            assert!(codes.iter().all(|code| [2, 5].contains(code)), "{text}");
            answered += 1;
        }
    }
    assert!(answered > 10);
}
