//! Deciding whether a reply's claims make one final answer to each item.

use std::collections::HashSet;

use super::cues::{Cue, Cues, Kind};
use super::scale::Scale;
use super::transcript::{Claim, Transcript};
use super::{Answer, NoAnswer};

/// How the words before a claim present it.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Plain,
    Draft,
    /// It opens what the model calls its own answer.
    Own,
    /// It opens what the model calls its final answer.
    Final,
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
    let Some(last) = claims.last() else {
        return Err(without_claims(transcript));
    };
    let standings = standings(claims, remarks, &cues.remarks);
    let start = final_start(claims, &standings, items).unwrap_or(0);
    let answers = agree(&claims[start..], &standings[start..], items)?;
    if only_lists_options(&claims[start..], scale) {
        return Err(NoAnswer::OnlyOptions);
    }
    let last_option = answers[last.item - 1].option();
    let mut afterwards = cues.remarks.iter().filter(|cue| cue.span.start >= last.at);
    let is_retracted = start == 0 && cues.reasons.iter().any(|cue| cue.kind == Kind::Retract);
    let is_revised =
        is_retracted || afterwards.any(|cue| revises(cue, remarks, last_option, scale));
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
fn standings<T>(claims: &[Claim<T>], remarks: &str, mut cues: &[Cue]) -> Vec<Standing> {
    let mut standings = Vec::with_capacity(claims.len());
    let mut draft: Option<HashSet<usize>> = None;
    let mut from = 0;
    for claim in claims {
        let (before, after) = cues.split_at(cues.partition_point(|cue| cue.span.start < claim.at));
        cues = after;
        let mut standing = lead_in(before, remarks, from, claim.at);
        from = claim.at;
        let is_in_draft = draft.as_mut().is_some_and(|items| items.insert(claim.item));
        match standing {
            Standing::Draft => draft = Some(HashSet::from([claim.item])),
            Standing::Plain if is_in_draft => standing = Standing::Draft,
            _ => draft = None,
        }
        standings.push(standing);
    }
    standings
}

/// What the sentence that runs up to a claim calls it.
fn lead_in(cues: &[Cue], remarks: &str, from: usize, at: usize) -> Standing {
    let lead = remarks[from..at].trim_end_matches(|c: char| !c.is_alphanumeric() && c != '.');
    let lead_end = from + lead.len();
    let is_stop = |&(stop, _): &(usize, &str)| {
        let after = &lead[stop + 1..];
        let is_abbreviation = lead[..stop].ends_with("e.g");
        !is_abbreviation && (after.is_empty() || after.starts_with([' ', '\n']))
    };
    let stop = lead.rmatch_indices(['.', '!', '?']).find(is_stop);
    let sentence_start = stop.map_or(from, |(stop, _)| from + stop);
    let mut standing = Standing::Plain;
    for cue in cues.iter().filter(|cue| cue.span.start >= sentence_start) {
        standing = match cue.kind {
            Kind::Draft => Standing::Draft,
            Kind::Format if cue.span.end == lead_end && at < remarks.len() => Standing::Draft,
            // "A draft of my answer" is a draft, while "…for example, my answer is" starts afresh.
            Kind::Own if standing == Standing::Plain => Standing::Own,
            Kind::Own
                if standing == Standing::Draft && remarks[..cue.span.start].ends_with(", ") =>
            {
                Standing::Own
            }
            Kind::Final => Standing::Final,
            _ => standing,
        };
    }
    standing
}

/// Where the claims start that replace those before them. They must cover every item.
fn final_start<T>(claims: &[Claim<T>], standings: &[Standing], items: usize) -> Option<usize> {
    let first_firm = standings
        .iter()
        .position(|&standing| standing != Standing::Draft)?;
    let start = match standings[first_firm] {
        Standing::Own if first_firm > 0 => first_firm,
        _ => standings
            .iter()
            .position(|&standing| standing == Standing::Final)?,
    };
    let covered: HashSet<usize> = claims[start..].iter().map(|claim| claim.item).collect();
    (1..=items)
        .all(|item| covered.contains(&item))
        .then_some(start)
}

fn agree<T: Answer>(
    claims: &[Claim<T>],
    standings: &[Standing],
    items: usize,
) -> Result<Vec<T>, NoAnswer> {
    let mut answers: Vec<Option<&T>> = vec![None; items];
    let mut is_firm = vec![false; items];
    for (claim, &standing) in claims.iter().zip(standings) {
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
        is_firm[item - 1] |= standing != Standing::Draft;
    }
    let answers = (1..)
        .zip(answers)
        .map(|(item, answer)| answer.cloned().ok_or(NoAnswer::Missing(item)));
    let answers = answers.collect::<Result<_, _>>()?;
    if is_firm.contains(&false) {
        Err(NoAnswer::OnlyDraft)
    } else {
        Ok(answers)
    }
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

/// Whether a cue after the last claim changes an answer.
fn revises(cue: &Cue, remarks: &str, last_option: Option<usize>, scale: &Scale) -> bool {
    match cue.kind {
        Kind::Revise | Kind::Retract => true,
        Kind::Rethink => {
            let before = remarks[..cue.span.start].trim_end_matches([' ', '(', '-', ',']);
            before.is_empty() || before.ends_with(['\n', '.', '!', '?'])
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
