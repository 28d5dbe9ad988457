//! Reading the share of people who pick each option.

use super::json::{Entry, Value};
use super::scale::{Scale, number};
use super::{Answer, Attempt, Flaw, excerpt};

/// Rounded percentages may miss 100 by this much.
const TOLERANCE: f64 = 0.02;

/// One option's share, as it was stated.
struct Share {
    option: usize,
    amount: f64,
    is_percent: bool,
}

impl Answer for Vec<f64> {
    /// Reads "1: 25%, 2: 75%".
    fn in_text(text: &str, scale: &Scale) -> Option<Attempt<Self>> {
        let mut shares = Vec::new();
        let mut rest = text;
        while let Some((share, after)) = leading_share(rest, scale) {
            shares.push(share);
            rest = after.trim_start_matches([' ', ',', ';', '.', ')', '"', '\'', '}']);
        }
        if shares.is_empty() {
            let is_bare_list = text.contains('%') && !text.contains(char::is_alphabetic);
            let is_attempt = is_bare_list || scale.exactly(text).is_some();
            return is_attempt.then_some(Err(Flaw::NoShares));
        }
        if rest.contains(|c: char| c.is_ascii_digit()) {
            return Some(Err(Flaw::NotAShare(excerpt(rest))));
        }
        Some(whole(&shares, scale))
    }

    fn in_entries(entries: &[Entry], scale: &Scale) -> Option<Attempt<Self>> {
        let mut shares = Vec::with_capacity(entries.len());
        let mut flaw = None;
        for Entry { name, value } in entries {
            let Value::Text(text) = value else {
                return None;
            };
            match scale.exactly(name) {
                Some(option) => match stated_share(option, text) {
                    Some(share) => shares.push(share),
                    None => flaw = flaw.or(Some([name, text])),
                },
                // Words beside the shares explain them.
                None if number(text).is_none() => {}
                None => flaw = flaw.or(Some([name, text])),
            }
        }
        if shares.is_empty() {
            return None;
        }
        Some(match flaw {
            Some([name, text]) => Err(Flaw::NotAShare(excerpt(&format!("{name}: {text}")))),
            None => whole(&shares, scale),
        })
    }

    fn continues(line: &str, scale: &Scale) -> bool {
        leading_share(line, scale).is_some()
    }

    fn flaw(_: &str) -> Flaw {
        Flaw::NoShares
    }

    fn option(&self) -> Option<usize> {
        None
    }

    fn is_noncommittal(&self, scale: &Scale) -> bool {
        let is_even = self
            .iter()
            .all(|share| (share - self[0]).abs() <= TOLERANCE);
        let only = self.iter().position(|&share| share == 1.0);
        is_even || only.is_some_and(|option| option.is_noncommittal(scale))
    }
}

/// Reads a value that holds a share and nothing else.
fn stated_share(option: usize, text: &str) -> Option<Share> {
    let text = text
        .strip_prefix('<')
        .and_then(|text| text.strip_suffix('>'))
        .unwrap_or(text);
    let digits = text.trim_matches(['%', ' ']);
    let amount: f64 = digits.parse().ok().or_else(|| with_decimal_comma(text))?;
    let is_percent = text.contains('%');
    (amount.is_finite() && amount >= 0.0).then_some(Share {
        option,
        amount,
        is_percent,
    })
}

/// Only the percent sign shows that "12,5" is one number.
fn with_decimal_comma(text: &str) -> Option<f64> {
    text.strip_suffix('%')?
        .trim()
        .replacen(',', ".", 1)
        .parse()
        .ok()
}

fn leading_share<'t>(text: &'t str, scale: &Scale) -> Option<(Share, &'t str)> {
    let text = text.strip_prefix("option ").unwrap_or(text);
    let named = scale.leading(text)?;
    // In "Agree: 4%", the number is the share even if it is also the code.
    let named = match scale.label(text) {
        Some(label) if !named.rest.starts_with(')') => label,
        _ => named,
    };
    let value = named
        .rest
        .trim_start_matches([' ', ':', '=', '(', ')', '"', '\'']);
    let (amount, rest) = number(value.strip_prefix("- ").unwrap_or(value))?;
    let after_sign = rest.trim_start().strip_prefix('%');
    let joint = &named.rest[..named.rest.len() - value.len()];
    if amount < 0.0 || (after_sign.is_none() && !joint.contains([':', '='])) {
        return None;
    }
    let share = Share {
        option: named.option?,
        amount,
        is_percent: after_sign.is_some(),
    };
    Some((share, after_sign.unwrap_or(rest)))
}

/// An option that is left out has no share, provided that the others make up the whole.
fn whole(shares: &[Share], scale: &Scale) -> Attempt<Vec<f64>> {
    let mut amounts = vec![None; scale.len()];
    for share in shares {
        if amounts[share.option].replace(share.amount).is_some() {
            return Err(Flaw::OptionTwice);
        }
    }
    let total: f64 = amounts.iter().flatten().sum();
    let is_near = |whole: f64| (total / whole - 1.0).abs() <= TOLERANCE + 1e-9;
    let are_fractions = is_near(1.0) && !shares.iter().any(|share| share.is_percent);
    if !is_near(100.0) && !are_fractions {
        return Err(Flaw::WrongTotal(total));
    }
    Ok(amounts
        .iter()
        .map(|amount| amount.unwrap_or(0.0) / total)
        .collect())
}
