//! Deciding whether a reply's claims make one final answer to each item.

use std::collections::HashSet;

use super::cues::{self, Cue, Cues, Kind};
use super::scale::Scale;
use super::transcript::{Claim, Source, Transcript};
use super::{Answer, NoAnswer};

/// How far after "actually" the answers may be spoken of, in bytes.
const REACH: usize = 160;

/// How the words before a claim present it.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Plain,
    /// It is a draft, or shows the form of an answer.
    Draft,
    /// It is called an example, which may still be the model's answer if it gives no other.
    Example,
    /// It opens what the model calls its own answer.
    Own,
    /// It directly follows "oops" or the like.
    Amended,
    /// It opens what the model calls its final answer.
    Final,
}

impl Standing {
    fn is_firm(self) -> bool {
        !matches!(self, Self::Draft | Self::Example)
    }
}

/// A claim and how it is presented.
struct Stated<'a, T> {
    claim: &'a Claim<T>,
    standing: Standing,
}

pub(super) fn settle<T: Answer>(
    transcript: &Transcript<T>,
    cues: &Cues,
    scale: &Scale,
    items: usize,
) -> Result<Vec<T>, NoAnswer> {
    let Transcript {
        claims, remarks, ..
    } = transcript;
    if claims.is_empty() {
        return Err(without_claims(transcript));
    }
    let mut stated = standings(claims, remarks, &cues.remarks);
    let start = final_start(&stated, items).unwrap_or(0);
    stated.drain(..start);
    let last = prefer_object(&mut stated, items).unwrap_or(&claims[claims.len() - 1]);
    let answers = agree(&stated, items)?;
    if !is_meant(&stated, &answers, &cues.remarks) {
        return Err(NoAnswer::OnlyDraft);
    }
    if only_lists_options(&claims[start..], scale) {
        return Err(NoAnswer::OnlyOptions);
    }
    let last_option = answers[last.item - 1].option();
    let is_retracted = start == 0 && cues.reasons.iter().any(|cue| cue.kind == Kind::Retract);
    let is_revised = is_retracted
        || (0..cues.remarks.len()).any(|index| {
            let onward = &cues.remarks[index..];
            onward[0].span.start >= last.at && revises(onward, remarks, last_option, scale)
        });
    let from = if start == 0 { 0 } else { claims[start].at };
    if is_revised || transcript.has_error || lists_other_answers(&remarks[from..], &answers, scale)
    {
        return Err(NoAnswer::Withdrawn);
    }
    Ok(answers)
}

fn without_claims<T>(transcript: &Transcript<T>) -> NoAnswer {
    let has_words = |text: &String| text.contains(char::is_alphabetic);
    if transcript.has_option_list {
        NoAnswer::OnlyOptions
    } else if transcript.has_object
        || ![&transcript.remarks, &transcript.reasons]
            .into_iter()
            .any(has_words)
    {
        NoAnswer::NoKeys
    } else {
        NoAnswer::OnlyWords
    }
}

/// A draft runs until an item comes up again.
fn standings<'a, T>(claims: &'a [Claim<T>], remarks: &str, mut cues: &[Cue]) -> Vec<Stated<'a, T>> {
    let mut stated = Vec::with_capacity(claims.len());
    let mut draft = Standing::Plain;
    let mut drafted = HashSet::new();
    let mut from = 0;
    for claim in claims {
        let (before, after) = cues.split_at(cues.partition_point(|cue| cue.span.start < claim.at));
        cues = after;
        let mut standing = lead_in(before, remarks, from, claim.at);
        from = claim.at;
        if standing == Standing::Plain && !draft.is_firm() && drafted.insert(claim.item) {
            standing = draft;
        } else if !standing.is_firm() {
            drafted = HashSet::from([claim.item]);
        }
        draft = standing;
        stated.push(Stated { claim, standing });
    }
    stated
}

/// What the sentence that runs up to a claim calls it.
fn lead_in(cues: &[Cue], remarks: &str, from: usize, at: usize) -> Standing {
    let is_amended = ends_with_second_thoughts(cues, &remarks[..at]);
    let sentence = cues::last_sentence(&remarks[from..at]);
    let cues = &cues[cues.partition_point(|cue| cue.span.start < from + sentence.start)..];
    let is_offered = cues.iter().any(|cue| cue.kind == Kind::Offer);
    let mut standing = Standing::Plain;
    for cue in cues {
        let is_last = cue.span.end >= from + sentence.end;
        standing = match cue.kind {
            Kind::Draft | Kind::Instruct => Standing::Draft,
            Kind::Example if standing != Standing::Draft => Standing::Example,
            Kind::Format if is_last && at < remarks.len() && standing.is_firm() => {
                Standing::Example
            }
            Kind::Format if is_last && !is_offered && standing == Standing::Plain => {
                Standing::Example
            }
            // "A draft of my answer" is a draft, while "…for example, my answer is" starts afresh.
            Kind::Own if standing == Standing::Plain => Standing::Own,
            Kind::Own if !standing.is_firm() && remarks[..cue.span.start].ends_with(", ") => {
                Standing::Own
            }
            Kind::Final => Standing::Final,
            _ => standing,
        };
    }
    if standing == Standing::Plain && is_amended {
        Standing::Amended
    } else {
        standing
    }
}

/// Whether the words end with "Oops," or "Let me reconsider.", so that nothing else, such as
/// another group, can be what the next claims are about.
fn ends_with_second_thoughts(cues: &[Cue], words: &str) -> bool {
    // "My answers are:" may as well head one group's answers.
    let takes_back = |cue: &Cue| {
        matches!(cue.kind, Kind::Revise | Kind::Retract)
            && words
                .get(cue.span.clone())
                .is_some_and(|phrase| !phrase.ends_with(':'))
    };
    let Some(last) = cues
        .iter()
        .rfind(|cue| matches!(cue.kind, Kind::Rethink | Kind::Hesitate) || takes_back(cue))
    else {
        return false;
    };
    let after = words.get(last.span.end..).unwrap_or("");
    !after.contains(char::is_alphanumeric)
        && (opens_sentence(last, words) || cues.iter().any(takes_back))
}

/// Where the claims start that replace those before them. They must cover every item.
fn final_start<T>(stated: &[Stated<T>], items: usize) -> Option<usize> {
    let first_firm = stated.iter().position(|one| one.standing.is_firm())?;
    let start = match stated[first_firm].standing {
        Standing::Own if first_firm > 0 => first_firm,
        _ => stated
            .iter()
            .position(|one| one.standing == Standing::Final)
            .or_else(|| {
                stated
                    .iter()
                    .rposition(|one| one.standing == Standing::Amended)
            })?,
    };
    covers(&stated[start..], items).then_some(start)
}

fn covers<'a, T: 'a>(stated: impl IntoIterator<Item = &'a Stated<'a, T>>, items: usize) -> bool {
    let covered: HashSet<usize> = stated.into_iter().map(|one| one.claim.item).collect();
    (1..=items).all(|item| covered.contains(&item))
}

/// A complete object outranks the deliberation before it and the glosses after it. A whole set of
/// answers in prose is a rival, and stays. Returns the object's last claim if a gloss was dropped,
/// since any correction from there on must still be heard.
fn prefer_object<'a, T>(stated: &mut Vec<Stated<'a, T>>, items: usize) -> Option<&'a Claim<T>> {
    let is_object = |one: &Stated<T>| one.claim.source == Source::Object && one.standing.is_firm();
    if !covers(stated.iter().filter(|one| is_object(one)), items) {
        return None;
    }
    let first = stated.iter().position(is_object)?;
    let last = stated.iter().rfind(|one| is_object(one))?.claim;
    let has_rival = covers(&stated[..first], items);
    let after = stated.split_off(first);
    stated.retain(|one| {
        one.claim.source == Source::Object || (has_rival && one.claim.answer.is_ok())
    });
    let is_gloss = |one: &Stated<T>| one.claim.source == Source::Gloss;
    let has_gloss = after.iter().any(is_gloss);
    stated.extend(after.into_iter().filter(|one| !is_gloss(one)));
    has_gloss.then_some(last)
}

fn agree<T: Answer>(stated: &[Stated<T>], items: usize) -> Result<Vec<T>, NoAnswer> {
    let mut answers: Vec<Option<&T>> = vec![None; items];
    for Stated { claim, .. } in stated {
        let item = claim.item;
        let answer = claim
            .answer
            .as_ref()
            .map_err(|flaw| NoAnswer::Flawed(item, flaw.clone()))?;
        if !(1..=items).contains(&item) {
            return Err(NoAnswer::NotAsked(item));
        }
        if answers[item - 1]
            .replace(answer)
            .is_some_and(|earlier| earlier != answer)
        {
            return Err(NoAnswer::Conflict(item));
        }
    }
    (1..)
        .zip(answers)
        .map(|(item, answer)| answer.cloned().ok_or(NoAnswer::Missing(item)))
        .collect()
}

/// Whether the answers are the model's own, and not a draft or a picture of the form.
///
/// An example counts if it is said to be about people, or if the model offers it and its numbers
/// look chosen: one that shows the form repeats one option or counts up.
fn is_meant<T: Answer>(stated: &[Stated<T>], answers: &[T], cues: &[Cue]) -> bool {
    let has = |kind| cues.iter().any(|cue| cue.kind == kind);
    let counts_up = |pair: &[T]| match [pair[0].option(), pair[1].option()] {
        [Some(one), Some(next)] => next == one + 1 || next == 0,
        _ => false,
    };
    let is_count = answers.len() > 1 && answers.windows(2).all(counts_up);
    let looks_chosen = !is_count && answers.iter().any(|answer| *answer != answers[0]);
    let is_firm = covers(
        stated.iter().filter(|one| one.standing.is_firm()),
        answers.len(),
    );
    let is_about_people = has(Kind::Basis) && !has(Kind::Instruct) && !is_count;
    if is_firm {
        let end = stated.last().map_or(0, |one| one.claim.at);
        let is_doubted = cues.iter().any(|cue| {
            matches!(cue.kind, Kind::Belittle | Kind::Instruct) && cue.span.start >= end
        });
        return !is_doubted || looks_chosen || has(Kind::Own) || is_about_people;
    }
    // "I can't, but here is an example" offers it in place of an answer.
    let doubts = [Kind::Form, Kind::Instruct, Kind::Cannot, Kind::Improper];
    let is_offered = looks_chosen && has(Kind::Offer) && !doubts.into_iter().any(has);
    let is_draft = stated.iter().any(|one| one.standing == Standing::Draft);
    !is_draft && (is_about_people || is_offered)
}

/// "1. Never, 2. Sometimes, 3. Often" may as well be the option list as three answers.
fn only_lists_options<T: Answer>(claims: &[Claim<T>], scale: &Scale) -> bool {
    let all_are = |expected: &dyn Fn(usize) -> Option<usize>| {
        claims.iter().all(|claim| {
            let option = claim.answer.as_ref().ok().and_then(T::option);
            claim.is_numbered_label && option == expected(claim.item)
        })
    };
    claims.len() > 1
        && (all_are(&|item| item.checked_sub(1))
            || all_are(&|item| scale.by_code(item as f64))
            || (claims.len() == scale.len() && all_are(&|item| scale.len().checked_sub(item))))
}

fn opens_sentence(cue: &Cue, remarks: &str) -> bool {
    let before = remarks[..cue.span.start].trim_end_matches([' ', '(', '-', ',']);
    before.is_empty() || before.ends_with(['\n', '.', '!', '?'])
}

/// Whether the first of these cues, which follow the last claim, changes an answer.
fn revises(cues: &[Cue], remarks: &str, last_option: Option<usize>, scale: &Scale) -> bool {
    let cue = &cues[0];
    let rest_of_line = || {
        let near = &remarks[cue.span.end..remarks.floor_char_boundary(cue.span.end + REACH)];
        near.lines().next().unwrap_or(near)
    };
    match cue.kind {
        Kind::Revise | Kind::Retract => true,
        Kind::Rethink => opens_sentence(cue, remarks),
        Kind::Apology => scale.has_other_code(rest_of_line(), last_option),
        Kind::Hesitate if opens_sentence(cue, remarks) => {
            let line = rest_of_line();
            let points_back = cues
                .iter()
                .take_while(|next| next.span.start < cue.span.end + line.len())
                .any(|next| matches!(next.kind, Kind::Pointer | Kind::Fault | Kind::Choose));
            // What is left of "Actually, q2…" has no words.
            points_back
                || !line.contains(char::is_alphabetic)
                || line.contains(|c: char| c.is_ascii_digit())
                || scale
                    .labels()
                    .iter()
                    .any(|label| !label.is_empty() && line.contains(label))
        }
        Kind::Choose => {
            let after = remarks[cue.span.end..].trim_start();
            let named = scale.leading(after.strip_prefix("a ").unwrap_or(after));
            named.is_some_and(|named| named.option.is_some() && named.option != last_option)
        }
        _ => false,
    }
}

/// Whether the remarks hold a different answer for each item without keys, as in "2, 4, 1".
fn lists_other_answers<T: Answer>(remarks: &str, answers: &[T], scale: &Scale) -> bool {
    let chosen: Vec<usize> = answers.iter().filter_map(T::option).collect();
    if chosen.len() < 2 {
        return false;
    }
    let mut rest = remarks;
    let mut run = Vec::new();
    loop {
        rest =
            rest.trim_start_matches([' ', ',', ';', '/', '\n', '(', ')', '[', ']', '"', '\'', '<']);
        if let Some(named) = scale.leading(rest) {
            run.extend(named.option);
            rest = named.rest;
            continue;
        }
        if let Some(after) = rest.strip_prefix("and ") {
            rest = after;
            continue;
        }
        let counts_up = (0..run.len()).eq(run.iter().copied());
        if run.len() == chosen.len() && run != chosen && !counts_up {
            return true;
        }
        run.clear();
        match rest.split_once([' ', '\n', ':']) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
}
