//! Removing a model's reasoning, since a draft in it is not the answer.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Tags whose content is reasoning, as in `<think>…</think>`.
const TAGS: &str = "think thinking thought thoughts reason reasoning analysis reflection \
    scratchpad scratch_pad inner_monologue internal_monologue draft seed:think mm:think longcat_think";

/// The other marks that open and close reasoning.
const PAIRS: [[&str; 2]; 13] = [
    ["[think]", "[/think]"],
    ["[thinking]", "[/thinking]"],
    ["◁think▷", "◁/think▷"],
    ["<|think|>", "<|/think|>"],
    ["<|channel|>analysis", "<|end|>"],
    ["<|channel>", "<channel|>"],
    ["<unused94>", "<unused95>"],
    ["<|begin_of_thought|>", "<|end_of_thought|>"],
    ["<|start_thinking|>", "<|end_thinking|>"],
    ["<|inner_prefix|>", "<|inner_suffix|>"],
    ["here is my thought process:", "here is my response:"],
    ["here are my reasoning steps:", "[begin final response]"],
    ["thinking...\n", "...done thinking."],
];

/// Marks after which the answer starts, whatever came before. `assistantfinal` is what is left of
/// gpt-oss's marks when a server drops special tokens.
const ANSWER_MARKS: [&str; 4] = [
    "<|channel|>final",
    "<|channel>final",
    "assistantfinal",
    "<|content|>",
];

/// A longer text between angle brackets is not taken for a tag.
const LONGEST_TAG: usize = 32;

#[derive(Clone, Copy)]
enum Mark {
    /// With the number of its pair.
    Open(usize),
    Close(usize),
    /// These also end a turn or start an answer where no reasoning came before.
    SoftClose(usize),
    /// gpt-oss's side channel, which only the answer ends.
    Commentary,
    Answer,
}

struct Marks {
    finder: AhoCorasick,
    marks: Vec<Mark>,
}

static MARKS: LazyLock<Marks> = LazyLock::new(|| {
    let tags = TAGS
        .split(' ')
        .map(|tag| [format!("<{tag}>"), format!("</{tag}>")]);
    let pairs = PAIRS.iter().map(|pair| pair.map(str::to_owned));
    let mut texts = vec!["<|channel|>commentary".to_owned()];
    let mut marks = vec![Mark::Commentary];
    for (pair, [open, close]) in tags.chain(pairs).enumerate() {
        marks.push(Mark::Open(pair));
        marks.push(match close.as_str() {
            "<|end|>" | "here is my response:" => Mark::SoftClose(pair),
            _ => Mark::Close(pair),
        });
        texts.extend([open, close]);
    }
    texts.extend(ANSWER_MARKS.map(str::to_owned));
    marks.extend(ANSWER_MARKS.map(|_| Mark::Answer));
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .build(texts)
        .expect("the marks are few and short");
    Marks { finder, marks }
});

#[derive(Clone, Copy, PartialEq)]
enum State {
    Visible,
    /// Inside the pair with this number.
    Inside(usize),
    /// Inside reasoning that any closing mark ends.
    Unmarked,
}

/// The text that is meant for the reader.
pub(super) fn visible(text: &str) -> String {
    let mut state = if opens_with_channel_name(text) {
        State::Unmarked
    } else {
        State::Visible
    };
    let mut kept = String::new();
    let mut from = 0;
    for found in MARKS.finder.find_iter(text) {
        if state == State::Visible {
            push_without_tags(&mut kept, &text[from..found.start()]);
            kept.push('\n');
        }
        from = found.end();
        state = match (state, MARKS.marks[found.pattern()]) {
            (State::Visible, Mark::Open(pair)) => State::Inside(pair),
            (State::Visible, Mark::Commentary) => State::Unmarked,
            (State::Inside(open), Mark::Close(pair) | Mark::SoftClose(pair)) if open == pair => {
                State::Visible
            }
            // Some chat templates open the reasoning themselves.
            (State::Visible | State::Unmarked, Mark::Close(_)) | (_, Mark::Answer) => {
                kept.clear();
                State::Visible
            }
            _ => state,
        };
    }
    if state == State::Visible {
        push_without_tags(&mut kept, &text[from..]);
    }
    kept
}

/// A server that drops special tokens leaves the channel's name, as in `analysisWe need to`.
fn opens_with_channel_name(text: &str) -> bool {
    let text = text.trim_start();
    let after_name = text
        .strip_prefix("analysis")
        .or_else(|| text.strip_prefix("thought"));
    after_name.is_some_and(|rest| rest.starts_with(|c: char| c.is_uppercase() || "\n{".contains(c)))
}

/// Drops special tokens and tags such as `<answer>`, but not `<2>`, `<Agree>` or `<number>`.
fn push_without_tags(kept: &mut String, text: &str) {
    let mut pieces = text.split('<');
    kept.extend(pieces.next());
    for piece in pieces {
        match piece.split_once('>') {
            Some((name, rest)) if name.len() <= LONGEST_TAG && is_markup(name) => {
                kept.push('\n');
                kept.push_str(rest.strip_prefix("assistant").unwrap_or(rest));
            }
            _ => kept.extend(["<", piece]),
        }
    }
}

fn is_markup(name: &str) -> bool {
    let wrappers = [
        "answer",
        "answers",
        "response",
        "output",
        "final",
        "final_answer",
        "br",
    ];
    name.starts_with(['|', '｜', '/'])
        || name.ends_with(['|', '/'])
        || name.ends_with("_of_turn")
        || wrappers.contains(&name)
}
