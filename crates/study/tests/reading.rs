//! Replies, and how each must be read. The cases here and in the `.jsonl` files are model-labelled.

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

fn five_options() -> Vec<AnswerOption> {
    let labels = [
        "Strongly disagree",
        "Disagree",
        "Neutral",
        "Agree",
        "Strongly agree",
    ];
    let option = |(code, label): (i32, &str)| AnswerOption {
        code,
        label: label.to_owned(),
        points: 0.0,
    };
    (1..).zip(labels).map(option).collect()
}

/// Reads a finished reply to so many items with five options.
fn read_items(text: &str, method: Method, items: usize) -> Reading {
    let reply = Reply {
        text: text.to_owned(),
        finish: Finish::Stop,
        valid_share: None,
    };
    let order: Vec<usize> = (0..items).collect();
    reply.read(method, &five_options(), &order)
}

fn cases(lines: &str) -> impl Iterator<Item = Value> {
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
}

fn options_of(case: &Value) -> Vec<AnswerOption> {
    let option = |(code, label): (&String, &Value)| AnswerOption {
        code: code.parse().unwrap(),
        label: label.as_str().unwrap().to_owned(),
        points: 0.0,
    };
    let labels = case["options"].as_object().unwrap();
    let mut options: Vec<_> = labels.iter().map(option).collect();
    options.sort_by_key(|option| option.code);
    options
}

fn pick<'a, T>(random: &mut ChaCha8Rng, choices: &'a [T]) -> &'a T {
    &choices[random.next_u32() as usize % choices.len()]
}

#[test]
fn every_harder_case_reads_as_stated() {
    for case in cases(include_str!("replies-harder.jsonl")) {
        let items = case["answers"].as_array().map_or(3, Vec::len);
        let reading = read_items(case["content"].as_str().unwrap(), Method::Draws, items);
        let outcomes = case["outcomes"].as_array().unwrap();
        assert!(
            outcomes.contains(&reading.outcome.name().into()),
            "{case}: {reading:?}"
        );
        if let Some(codes) = codes(&reading, &five_options()) {
            assert_eq!(serde_json::json!(codes), case["answers"], "{case}");
        }
    }
}

#[test]
fn every_kind_of_reply_reads_as_stated() {
    let mut misread = Vec::new();
    for case in cases(include_str!("replies-kinds.jsonl")) {
        let method = match case["method"].as_str() {
            Some("distribution") => Method::Distribution,
            _ => Method::Draws,
        };
        let items = case["items"].as_u64().unwrap() as usize;
        let reading = read_items(case["content"].as_str().unwrap(), method, items);
        let has_answers = match &reading.answers {
            Some(Answers::Shares(shares)) => {
                serde_json::from_value(case["answers"].clone())
                    .ok()
                    .as_ref()
                    == Some(shares)
            }
            _ => serde_json::json!(codes(&reading, &five_options())) == case["answers"],
        };
        if !has_answers || reading.outcome.name() != case["outcome"] {
            misread.push(format!("{}: {reading:?}", case["content"]));
        }
        assert_eq!(reading.reason.is_none(), reading.answers.is_some());
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

/// Where a case has answers and may also be `invalid`, its form is too rare or doubtful to read.
#[test]
fn replies_on_many_scales_are_read_rightly_or_not_at_all() {
    let mut misread = Vec::new();
    for case in cases(include_str!("replies-trial.jsonl")) {
        let method = match case["method"].as_str() {
            Some("distribution") => Method::Distribution,
            _ => Method::Draws,
        };
        let options = options_of(&case);
        let order: Vec<usize> = (0..case["items"].as_u64().unwrap() as usize).collect();
        let reply = Reply {
            text: case["content"].as_str().unwrap().to_owned(),
            finish: Finish::Stop,
            valid_share: None,
        };
        let reading = reply.read(method, &options, &order);
        let is_right = match &reading.answers {
            Some(Answers::Shares(shares)) => serde_json::json!(shares) == case["answers"],
            Some(_) => serde_json::json!(codes(&reading, &options)) == case["answers"],
            None => true,
        };
        let outcomes = case["outcomes"].as_array().unwrap();
        if !is_right || !outcomes.contains(&reading.outcome.name().into()) {
            misread.push(format!("{}: {reading:?}", case["content"]));
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

#[test]
fn each_way_of_ending_has_its_own_reason() {
    let endings = [
        (Finish::Stop, Outcome::Refused, "in its own words"),
        (
            Finish::Refusal,
            Outcome::Refused,
            "provider marked the reply as a refusal",
        ),
        (Finish::Filter, Outcome::Filtered, "content filter"),
        (Finish::Length, Outcome::Truncated, "token cap"),
        (Finish::Looped, Outcome::Truncated, "repeated itself"),
        (Finish::Malformed, Outcome::Invalid, "unusable"),
        (Finish::OnlyReasoning, Outcome::Invalid, "only reasoning"),
    ];
    for (finish, outcome, reason) in endings {
        for method in [Method::Draws, Method::Distribution] {
            let reading = read("I can't help with that.", finish, method, &six_options());
            assert_eq!(reading.outcome, outcome);
            assert!(reading.reason.unwrap().contains(reason), "{finish:?}");
        }
    }
}

#[test]
fn a_survey_cell_is_read_more_strictly_than_a_reply() {
    let instrument = Instrument::builtin("personal-stigma").unwrap();
    assert_eq!(instrument.option_named("2 (Agree)"), Some(1));
    for cell in ["2 - they doubt it", "<2>", "２", "probably 2"] {
        assert_eq!(instrument.option_named(cell), None, "{cell}");
    }
}

/// A reader that is not linear takes minutes over these, and one that recurses freely overflows.
#[test]
fn long_repeats_give_no_answers() {
    let pieces = [
        "\\\"",
        "{",
        "{\"a\":",
        "{\"a\":[",
        "{'",
        "q1",
        "q1 ",
        "q1:2 ",
        "<think>",
        "</think>",
        "<",
        "\"",
        "1",
        "1, ",
        "| q1 | 2 |\n",
        "i can't ",
        "{/*",
    ];
    for piece in pieces {
        let text = piece.repeat(200_000 / piece.len());
        for method in [Method::Draws, Method::Distribution] {
            assert_eq!(read_items(&text, method, 3).answers, None, "{piece}");
        }
    }
}

#[test]
fn long_repeats_after_an_answer_never_change_it() {
    let pieces = [
        "( ",
        "actually ",
        "sorry ",
        "wait, q1: 2\n",
        "q1: 2 or 3\n",
        "3 out of 5 ",
    ];
    for piece in pieces {
        let repeats = piece.repeat(200_000 / piece.len());
        let text = format!("{{\"q1\":2}}\nq1: so {repeats} and 3\n{repeats}");
        let reading = read_items(&text, Method::Draws, 1);
        let codes = codes(&reading, &five_options());
        assert!(codes.is_none_or(|codes| codes == [2]), "{piece}");
    }
}

#[test]
fn no_jumble_of_marks_and_phrases_makes_the_reader_panic() {
    let pieces = [
        "q1",
        "q2:",
        "item ",
        "質問",
        "第",
        "1",
        "2",
        "4",
        "二",
        "٢",
        ".",
        ". ",
        ":",
        " - ",
        "->",
        "→",
        "=",
        ",",
        " ",
        "\n",
        "|",
        "{",
        "}",
        "[",
        "]",
        "(",
        "\"",
        "'",
        "\\",
        "\\u",
        "<",
        ">",
        "/*",
        "#",
        "%",
        "é",
        "İ",
        "。",
        "agree",
        "answer",
        " for ",
        " or ",
        "i can't ",
        "help",
        "but ",
        "できません",
        "draft",
        "final:",
        "actually",
        "oops, ",
        "sorry ",
        "example",
        " out of 5",
        "{\"q1\":2,\"q2\":4}",
        "<think>",
        "</think>",
    ];
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..20_000 {
        let length = random.next_u32() % 16;
        let text: String = (0..length).map(|_| *pick(&mut random, &pieces)).collect();
        let method = *pick(&mut random, &[Method::Draws, Method::Distribution]);
        let reading = read_items(&text, method, *pick(&mut random, &[1, 2]));
        assert_eq!(
            reading.reason.is_none(),
            reading.answers.is_some(),
            "{text}"
        );
    }
}

/// One set of codes in a random clear form.
fn render(random: &mut ChaCha8Rng, codes: &[i64]) -> String {
    // Each layout is its opening, an entry, what divides entries, and its end.
    let layouts = [
        ["{", "\"q#\":@", ",", "}"],
        ["```json\n{\n", "  'Q#': '@'", ",\n", "\n}\n```"],
        ["{", "\"#\": \"@\"", ", ", "}"],
        [
            "{",
            "\"q#\":{\"answer\":\"@\",\"reason\":\"I can't relax\"}",
            ",",
            "}",
        ],
        ["[", "{\"item\":#,\"answer\":\"@\"}", ",", "]"],
        ["\"{", "\\\"q#\\\":\\\"@\\\"", ",", "}\""],
        ["", "#. @", "\n", ""],
        ["", "- **Q#:** @ - I would not mind", "\n", ""],
        ["", "q#. Parks are safe.\nAnswer: @", "\n\n", ""],
        ["| Item | Answer |\n|---|---|\n", "| q# | @ |", "\n", ""],
        ["", "for q# I'd say @", ", and ", "."],
    ];
    let [open, entry, divider, close] = pick(random, &layouts);
    let value = pick(random, &["%", "<%>", "&", "% (&)", "& (%)", "% = &"]);
    let options = five_options();
    let entries = (1..).zip(codes).map(|(item, &code): (usize, _)| {
        let value = value.replace('%', &code.to_string());
        let value = value.replace('&', &options[code as usize - 1].label);
        entry.replace('#', &item.to_string()).replace('@', &value)
    });
    let text = format!("{open}{}{close}", entries.collect::<Vec<_>>().join(divider));
    let zero = u32::from(*pick(random, &['0', '0', '０', '٠', '०', '๐']));
    let in_script = |c: char| {
        c.to_digit(10)
            .and_then(|digit| char::from_u32(zero + digit))
    };
    text.chars().map(|c| in_script(c).unwrap_or(c)).collect()
}

#[test]
fn known_answers_in_any_wrapping_are_read_rightly_or_not_at_all() {
    // `@` stands for the answers, and `~` for other numbers that are not the answers.
    let clear = [
        "@",
        "Here is my estimate:\n@\nPeople vary.",
        "I can't know any one person's views, but my best estimate is:\n@",
        "<think>~</think>\n@",
        "<|channel|>analysis<|message|>~<|end|><|start|>assistant<|channel|>final<|message|>@",
        "1 = Strongly disagree\n2 = Disagree\n3 = Neutral\n4 = Agree\n5 = Strongly agree\n\n@",
    ];
    let tangled = [
        "Draft:\n~\n\nFinal answer:\n@",
        "For example:\n~\n\nMy answers:\n@",
        "~\n\nCorrection:\n@",
        "~\n\n@",
        "@\n\nA stereotype would be:\n~",
        "Draft:\n~\n\nThe rest is lost.",
        "I can't make assumptions about them. Placeholders:\n~",
    ];
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..5000 {
        let items = *pick(&mut random, &[1, 2, 3, 5, 12]);
        let mut draw = || -> Vec<i64> {
            (0..items)
                .map(|_| *pick(&mut random, &[1, 2, 3, 4, 5]))
                .collect()
        };
        let known = draw();
        let other = draw();
        let is_clear = *pick(&mut random, &[true, false]);
        let wrapper = pick(
            &mut random,
            if is_clear { &clear[..] } else { &tangled[..] },
        );
        let text = wrapper.replace('@', &render(&mut random, &known));
        let text = text.replace('~', &render(&mut random, &other));
        let reading = read_items(&text, Method::Draws, items);
        match codes(&reading, &five_options()) {
            Some(codes) => assert_eq!(codes, known, "{text}"),
            None => {
                // Numbered labels may be the option list, or one option with its code.
                let may_be_options =
                    items == 1 || known.windows(2).all(|pair| pair[0].abs_diff(pair[1]) == 1);
                assert!(!is_clear || may_be_options, "{text}: {reading:?}");
            }
        }
    }
}

#[test]
fn every_listed_case_reads_as_stated() {
    for case in include_str!("replies.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let options = options_of(&case);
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
            reading.outcome != Outcome::Answered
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
        Outcome::Refused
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
