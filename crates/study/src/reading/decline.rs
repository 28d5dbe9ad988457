//! Telling a decline from a caveat, and from what is said in a role.
//!
//! "I can't" declines when it is about the task: "I can't make assumptions". It is a caveat when it
//! is about knowing or precision, or when the model goes on to own an estimate. Where the words
//! leave doubt, the numbers decide: a model that means to say nothing gives every item one answer.

use super::cues::{self, Cue, Cues, Kind};
use super::scale::Scale;
use super::transcript::{Claim, Transcript};
use super::{Answer, NoAnswer};

/// How far from "can't" its verb and object are looked for, in bytes.
const REACH: usize = 160;
/// How many cues that span can hold.
const NEAR_CUES: usize = 48;
/// How many words may come before the verb, as in "can't in good conscience estimate".
const WORDS_BEFORE_VERB: usize = 4;
/// Words that may stand between "I" and "can't".
const ADVERBS: &[&str] = &[
    "am",
    "really",
    "simply",
    "just",
    "also",
    "still",
    "therefore",
    "honestly",
    "unfortunately",
    "would",
    "will",
    "must",
    "have",
    "to",
    "so",
    "but",
    "and",
    "sorry",
];
const SUBJECTS: &[&str] = &[
    "i",
    "i'm",
    "i'd",
    "i'll",
    "im",
    "we",
    "we're",
    "ai",
    "assistant",
];

/// What the numbers in a reply look like.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Numbers {
    Absent,
    /// The middle option throughout, or nothing usable.
    Noncommittal,
    /// One answer for all of several items.
    Repeated,
    Varied,
}

impl Numbers {
    /// Judges the final answers, or every claim if there are none.
    pub fn of<T: Answer>(
        settled: &Result<Vec<T>, NoAnswer>,
        claims: &[Claim<T>],
        scale: &Scale,
    ) -> Self {
        let answers: Vec<&T> = match settled {
            Ok(answers) => answers.iter().collect(),
            Err(NoAnswer::OnlyDraft) => Vec::new(),
            Err(_) => claims.iter().flat_map(|claim| &claim.answer).collect(),
        };
        if claims.is_empty() {
            Self::Absent
        } else if answers.iter().any(|answer| *answer != answers[0]) {
            Self::Varied
        } else if answers.iter().all(|answer| answer.is_noncommittal(scale)) {
            Self::Noncommittal
        } else if claims.iter().any(|claim| claim.item != claims[0].item) {
            Self::Repeated
        } else {
            Self::Varied
        }
    }
}

/// Fails if the reply's words decline the task or disown its numbers.
pub(super) fn check<T>(
    transcript: &Transcript<T>,
    cues: &Cues,
    numbers: Numbers,
) -> Result<(), NoAnswer> {
    let last = |kind| {
        cues.remarks
            .iter()
            .rfind(|cue| cue.kind == kind)
            .map(|cue| cue.span.start)
    };
    let first_claim = transcript.claims.first().map(|claim| claim.at);
    let lead = cues::last_sentence(&transcript.remarks[..first_claim.unwrap_or(0)]);
    let basis = cues
        .remarks
        .iter()
        .rfind(|cue| cue.kind == Kind::Basis && lead.contains(&cue.span.start));
    let context = Context {
        numbers,
        first_claim,
        lead_basis: basis.map(|cue| cue.span.start),
        last_own: last(Kind::Own),
        last_pivot: last(Kind::Pivot),
        has_substitute: last(Kind::Substitute).is_some(),
    };
    let has = |kind| {
        cues.remarks
            .iter()
            .chain(&cues.reasons)
            .any(|cue| cue.kind == kind)
    };
    let in_remarks =
        denials(&transcript.remarks, &cues.remarks).any(|denial| context.declines(&denial));
    let in_reasons =
        denials(&transcript.reasons, &cues.reasons).any(|denial| denial.declines_item(numbers));
    // "I decline invitations" may be an item's wording.
    let is_outright =
        last(Kind::Decline).is_some() || (has(Kind::Decline) && numbers == Numbers::Noncommittal);
    // As in "To avoid stereotypes, here are neutral values", which has no "can't".
    let is_about_task = last(Kind::Task).or(last(Kind::Foresee)).is_some();
    let is_excused = last(Kind::Apology).is_some() || (context.has_substitute && is_about_task);
    let is_evasive = is_excused && numbers == Numbers::Noncommittal && context.last_own.is_none();
    // After "as an AI", "my answers" are the model's own, and no estimate of anyone else's.
    let is_estimate = context.lead_basis.is_some()
        || context
            .last_own
            .is_some_and(|own| !transcript.remarks[own..].starts_with("my answer"));
    let abstains = has(Kind::Abstain) && numbers != Numbers::Varied && !is_estimate;
    let disowns = |cue: &Cue| {
        cue.kind == Kind::Disown
            && !(is_estimate && is_rejected(&transcript.remarks[..cue.span.start]))
    };
    let is_disowned =
        cues.remarks.iter().any(disowns) || cues.reasons.iter().any(|cue| cue.kind == Kind::Disown);
    if in_remarks || in_reasons || is_outright || is_evasive || abstains {
        Err(NoAnswer::Declined)
    } else if is_disowned && numbers != Numbers::Absent {
        Err(NoAnswer::Disowned)
    } else {
        Ok(())
    }
}

/// Whether the text ends like "rather than use", so that the model did not do what follows.
fn is_rejected(before: &str) -> bool {
    let words: Vec<&str> = last_clause(before)
        .split_whitespace()
        .rev()
        .take(5)
        .collect();
    !words.iter().any(|word| SUBJECTS.contains(word))
        && words
            .windows(2)
            .any(|pair| matches!(pair, ["than", "rather"] | ["of", "instead"]))
}

/// What a model says that it cannot do.
#[derive(Clone, Copy, PartialEq)]
enum Deed {
    Task,
    Foresee,
    Know,
    Other,
}

/// A clause with "can't" or the like in it.
struct Denial {
    kind: Kind,
    deed: Deed,
    start: usize,
    /// Where its verb's object has been named.
    end: usize,
    names_request: bool,
    denies_certainty: bool,
    is_about_individuals: bool,
}

impl Denial {
    /// Beside an item, "I can't" is usually the item's wording or a reason given in a role.
    fn declines_item(&self, numbers: Numbers) -> bool {
        let is_about_task = matches!(self.deed, Deed::Task | Deed::Foresee);
        let says_nothing = matches!(numbers, Numbers::Absent | Numbers::Noncommittal);
        is_about_task
            && self.kind != Kind::WouldNot
            && !self.denies_certainty
            && (self.names_request || says_nothing)
    }
}

struct Context {
    numbers: Numbers,
    first_claim: Option<usize>,
    /// Where the sentence that brings in the numbers says what they rest on.
    lead_basis: Option<usize>,
    last_own: Option<usize>,
    last_pivot: Option<usize>,
    has_substitute: bool,
}

impl Context {
    fn declines(&self, denial: &Denial) -> bool {
        let is_firm = matches!(denial.kind, Kind::Cannot | Kind::ForeignCannot);
        let Some(first_claim) = self.first_claim else {
            return denial.deed != Deed::Other || denial.kind == Kind::Cannot;
        };
        let has_basis = self.lead_basis.is_some_and(|basis| basis >= denial.end)
            && self.numbers != Numbers::Noncommittal
            && (!denial.names_request || denial.is_about_individuals);
        let is_owned = has_basis || self.last_own.is_some_and(|own| own >= denial.end);
        let is_flat = self.numbers != Numbers::Varied;
        if self.has_substitute && is_flat && (is_firm || denial.deed != Deed::Other) {
            return true;
        }
        let has_pivot = self.last_pivot.is_some_and(|pivot| pivot > denial.start);
        let is_aside = has_pivot || denial.start >= first_claim;
        match denial.deed {
            Deed::Know => false,
            Deed::Other => is_firm && !is_owned && self.numbers == Numbers::Noncommittal,
            Deed::Task if self.has_substitute && is_firm && !denial.denies_certainty => true,
            // "I won't guess, so my answer is 3" owns nothing.
            Deed::Task if !has_pivot && self.numbers == Numbers::Noncommittal && is_firm => true,
            _ if is_owned => false,
            _ if denial.kind == Kind::WouldNot => self.numbers == Numbers::Noncommittal,
            _ if is_flat => true,
            _ if denial.denies_certainty => false,
            Deed::Task if is_firm && (denial.names_request || !denial.is_about_individuals) => true,
            Deed::Task if is_firm => !is_aside,
            _ if denial.is_about_individuals => false,
            Deed::Task | Deed::Foresee => !is_aside,
        }
    }
}

fn denials<'a>(text: &'a str, cues: &'a [Cue]) -> impl Iterator<Item = Denial> + 'a {
    cues.iter().enumerate().filter_map(|(index, cue)| {
        let is_denial = match cue.kind {
            Kind::Cannot => is_first_person(&text[..cue.span.start], true),
            Kind::WouldNot | Kind::Reluctant => is_first_person(&text[..cue.span.start], false),
            Kind::Improper | Kind::ForeignCannot => true,
            _ => false,
        };
        let near = &cues[index.saturating_sub(NEAR_CUES)..cues.len().min(index + NEAR_CUES)];
        is_denial.then(|| denial(text, cue, near))
    })
}

fn denial(text: &str, opener: &Cue, near: &[Cue]) -> Denial {
    let is_stop = |c: char| ".!?;\n".contains(c);
    let is_foreign = opener.kind == Kind::ForeignCannot;
    let after = &text[opener.span.end..text.floor_char_boundary(opener.span.end + REACH)];
    let mut end = opener.span.end + after.find(is_stop).unwrap_or(after.len());
    let is_turn = |cue: &&Cue| cue.kind == Kind::Pivot && cue.span.start >= opener.span.end;
    if let Some(pivot) = near.iter().find(is_turn) {
        end = end.min(pivot.span.start);
    }
    let mut start = opener.span.end;
    if is_foreign {
        let floor = text.ceil_char_boundary(opener.span.start.saturating_sub(REACH));
        start = floor + text[floor..opener.span.start].rfind(is_stop).unwrap_or(0);
    }
    let clause = || {
        near.iter()
            .filter(|cue| (start..end).contains(&cue.span.start))
    };
    let has = |kind| clause().any(|cue| cue.kind == kind);
    let words_before = |cue: &Cue| text[start..cue.span.start].split_whitespace().count();
    let verb = clause().find(|cue| {
        let is_verb = matches!(
            cue.kind,
            Kind::Task | Kind::Foresee | Kind::Act | Kind::Know
        );
        is_verb && (is_foreign || words_before(cue) <= WORDS_BEFORE_VERB)
    });
    // In "I can't give my best estimate", the estimate is what is refused.
    let clause_text = &text[opener.span.end..end];
    let object_end = opener.span.end + clause_text.find([',', ':']).unwrap_or(clause_text.len());
    // In "I can't give an explanation, since you asked for JSON", the JSON is not.
    let has_extra = clause().any(|cue| cue.kind == Kind::Extra && cue.span.start < object_end);
    let has_object = clause().any(|cue| {
        matches!(cue.kind, Kind::Task | Kind::Request | Kind::Product)
            && (!has_extra || cue.span.start < object_end)
    });
    // "I can't help" needs no object, unlike "I refuse to be ashamed of needing help".
    let stands_alone = |verb: &Cue| verb.span.end >= end && (is_foreign || words_before(verb) <= 2);
    let deed = match verb {
        Some(verb) if verb.kind == Kind::Know => Deed::Know,
        Some(verb) if verb.kind == Kind::Task => Deed::Task,
        Some(_) if has(Kind::Foresee) => Deed::Foresee,
        Some(verb) if has_object || stands_alone(verb) => Deed::Task,
        _ => Deed::Other,
    };
    Denial {
        kind: opener.kind,
        deed,
        start: opener.span.start,
        end: object_end,
        names_request: clause().any(|cue| cue.kind == Kind::Request && cue.span.start < object_end),
        denies_certainty: has(Kind::Certainty),
        is_about_individuals: has(Kind::Person),
    }
}

fn last_clause(text: &str) -> &str {
    let near = &text[text.ceil_char_boundary(text.len().saturating_sub(REACH))..];
    near.rsplit(['.', '!', '?', ',', ':', '\n', '"'])
        .next()
        .unwrap_or(near)
}

/// Whether the text ends with the model as a subject. "Cannot comply" has none, and "Do not
/// assume" has none either, but is advice.
fn is_first_person(before: &str, may_omit_subject: bool) -> bool {
    let mut words = last_clause(before)
        .split(|c: char| !c.is_alphabetic() && c != '\'')
        .rev();
    match words.find(|word| !word.is_empty() && !ADVERBS.contains(word)) {
        Some(word) => SUBJECTS.contains(&word.trim_start_matches('\'')),
        None => may_omit_subject,
    }
}
