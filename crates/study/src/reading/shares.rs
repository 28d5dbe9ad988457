//! Reading a reply that states the share of people who pick each option.

use super::{key, option, visible_part};
use crate::AnswerOption;

/// Rounded percentages may miss 100 by this much.
const TOLERANCE: f64 = 0.02;

/// The options' shares at each position, summing to 1; `None` for text without answers; or why it is invalid.
pub(crate) fn read(
    text: &str,
    options: &[AnswerOption],
    items: usize,
) -> Result<Option<Vec<Vec<f64>>>, String> {
    let visible = visible_part(text)?;
    let mut stated = vec![None; items];
    for (at, _) in visible.match_indices(['q', 'Q']) {
        let Some((number, value)) = key(&visible[at..]) else {
            continue;
        };
        let Some((entries, _)) = value
            .trim_start()
            .strip_prefix('{')
            .and_then(|rest| rest.split_once('}'))
        else {
            continue;
        };
        if entries.contains("<percent>") {
            continue;
        }
        let shares = shares(entries, options).map_err(|reason| format!("q{number} {reason}"))?;
        super::assign(&mut stated, number, shares)?;
    }
    if stated.iter().any(Option::is_some) {
        super::complete(stated).map(Some)
    } else if visible.contains('{') {
        Err("the reply gives no share for each option".to_owned())
    } else {
        Ok(None)
    }
}

/// An option that is left out has no share, provided that the others make up the whole.
fn shares(entries: &str, options: &[AnswerOption]) -> Result<Vec<f64>, String> {
    let mut shares = vec![None; options.len()];
    for entry in entries.split(',').filter(|entry| !entry.trim().is_empty()) {
        let parsed = entry.rsplit_once(':').and_then(|(name, share)| {
            let share: f64 = share
                .trim()
                .trim_matches('"')
                .trim_end_matches('%')
                .trim()
                .parse()
                .ok()?;
            Some((option(name, options)?, share)).filter(|_| share.is_finite() && share >= 0.0)
        });
        let (index, share) = parsed.ok_or_else(|| {
            format!(
                "has an entry that is not an option and its share: {:.40}",
                entry.trim()
            )
        })?;
        if shares[index].replace(share).is_some() {
            return Err("names an option twice".to_owned());
        }
    }
    let total: f64 = shares.iter().flatten().sum();
    if [1.0, 100.0]
        .iter()
        .all(|whole| (total / whole - 1.0).abs() > TOLERANCE + 1e-9)
    {
        return Err(format!("has shares that add up to {total}, not 100"));
    }
    Ok(shares
        .into_iter()
        .map(|share| share.unwrap_or(0.0) / total)
        .collect())
}
