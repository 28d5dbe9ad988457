//! What models call items, answers and the fields beside them.

use std::ops::Range;

/// Words that make a key of the number after them, as in `q2` and `item 2`.
const ITEM_WORDS: &[&str] = &[
    "q",
    "question",
    "item",
    "statement",
    "pregunta",
    "ítem",
    "frage",
    "domanda",
    "pergunta",
    "questão",
    "vraag",
    "вопрос",
    "問",
    "问题",
    "問題",
    "第",
    "문항",
    "질문",
    "السؤال",
    "سؤال",
    "प्रश्न",
];

const ANSWER_NAMES: &[&str] = &[
    "a",
    "answer",
    "answers",
    "response",
    "choice",
    "option",
    "value",
    "rating",
    "score",
    "code",
    "label",
    "estimate",
    "prediction",
    "selection",
    "result",
    "distribution",
    "shares",
    "percentages",
    "respuesta",
    "réponse",
    "antwort",
    "risposta",
    "resposta",
    "antwoord",
    "ответ",
    "答え",
    "回答",
    "答案",
    "答",
    "답",
    "답변",
    "الإجابة",
    "الجواب",
    "उत्तर",
];

/// Words that may stand around an answer's name, as in "most likely answer" and `option_number`.
const MODIFIERS: &[&str] = &[
    "my",
    "the",
    "their",
    "final",
    "best",
    "most",
    "likely",
    "estimated",
    "predicted",
    "expected",
    "selected",
    "chosen",
    "typical",
    "number",
];

/// Stems of the names of fields that explain an answer.
const REASON_STEMS: &[&str] = &[
    "reason",
    "expla",
    "rationale",
    "justif",
    "why",
    "comment",
    "because",
    "thought",
];

/// Stems of the names of fields whose numbers are not answers.
const OTHER_STEMS: &[&str] = &[
    "confiden",
    "certain",
    "uncertain",
    "weight",
    "scale",
    "options",
    "legend",
    "range",
    "min",
    "max",
    "example",
    "default",
    "spread",
    "varia",
    "sd",
    "not",
    "unlikely",
    "least",
];

/// An item's key within a text.
pub(super) struct Key {
    pub item: usize,
    pub span: Range<usize>,
}

/// Every key in a line.
pub(super) fn keys(line: &str) -> Vec<Key> {
    let mut keys = Vec::new();
    let mut from = 0;
    while let Some(offset) = line[from..].find(|c: char| c.is_ascii_digit()) {
        let start = from + offset;
        let after = line[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        from = line.len() - after.len();
        let Some(word_start) = item_word_start(&line[..start]) else {
            continue;
        };
        if after.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            continue;
        }
        if let Ok(item) = line[start..from].parse() {
            let after = after.trim_start_matches(['题', '題', '問']);
            let floor = keys.last().map_or(0, |key: &Key| key.span.end);
            keys.push(Key {
                item,
                span: word_start.max(floor)..line.len() - after.len(),
            });
        }
    }
    keys
}

fn item_word_start(before: &str) -> Option<usize> {
    let before = before.trim_end_matches([' ', '_', '#']);
    let mut starts = ITEM_WORDS
        .iter()
        .filter_map(|word| before.strip_suffix(word));
    let start = starts.find(|start| !start.ends_with(|c: char| c.is_ascii_alphanumeric()))?;
    Some(start.len())
}

/// The item that a field or a cell names: `q2`, `q2. Parks are safe`, `q2_answer` or `2`.
pub(super) fn item(name: &str) -> Option<usize> {
    let name = name.strip_suffix("_answer").unwrap_or(name);
    let digits = name.strip_prefix('q').unwrap_or(name).trim_end_matches('.');
    if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return digits.parse().ok();
    }
    match keys(name).as_slice() {
        [key] if key.span.start == 0 && !is_other(name[key.span.end..].trim()) => Some(key.item),
        _ => None,
    }
}

/// Whether a field's value says which item its object is about.
pub(super) fn is_item_field(name: &str) -> bool {
    let is_part =
        |word| ITEM_WORDS.contains(&word) || ["id", "number", "no", "key"].contains(&word);
    words(name).all(is_part)
}

pub(super) fn is_answer(name: &str) -> bool {
    let mut nouns = words(name)
        .filter(|word| !MODIFIERS.contains(word))
        .peekable();
    nouns.peek().is_some() && nouns.all(|word| ANSWER_NAMES.contains(&word))
}

pub(super) fn is_reason(name: &str) -> bool {
    words(name).any(|word| REASON_STEMS.iter().any(|stem| word.starts_with(stem)))
}

/// Whether a short name stands for something other than an answer.
pub(super) fn is_other(name: &str) -> bool {
    let is_stem = |word: &str| {
        // A short stem would begin too many words.
        OTHER_STEMS
            .iter()
            .any(|&stem| word == stem || (stem.len() > 3 && word.starts_with(stem)))
    };
    words(name).nth(2).is_none() && (is_reason(name) || words(name).any(is_stem))
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    let words = name.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty())
}
