//! Numbers and lists as people read them, in APA's style. What is unknown is a dash.

/// Stands for what cannot be computed.
pub const DASH: &str = "–";

/// With so many decimals and a true minus sign.
pub fn decimals(value: f64, places: usize) -> String {
    let digits = format!("{:.places$}", value.abs());
    if value < 0.0 && digits.contains(['1', '2', '3', '4', '5', '6', '7', '8', '9']) {
        format!("−{digits}")
    } else {
        digits
    }
}

/// `format` of the value, or a dash.
pub fn or_dash<T>(value: Option<T>, format: impl FnOnce(T) -> String) -> String {
    value.map_or(DASH.to_owned(), format)
}

/// To two decimals.
pub fn number(value: Option<f64>) -> String {
    or_dash(value, |value| decimals(value, 2))
}

fn with_plus(text: String) -> String {
    if text.starts_with('−') || text.chars().all(|c| "0.%".contains(c)) {
        text
    } else {
        format!("+{text}")
    }
}

/// To two decimals, with its sign.
pub fn signed(value: Option<f64>) -> String {
    or_dash(value, |value| with_plus(decimals(value, 2)))
}

/// A statistic that cannot exceed 1, without its leading zero.
pub fn fraction(value: Option<f64>, places: usize) -> String {
    or_dash(value, |value| {
        if value.abs() < 1.0 {
            decimals(value, places).replacen("0.", ".", 1)
        } else {
            decimals(value, places)
        }
    })
}

/// A p-value.
pub fn p_value(p: Option<f64>) -> String {
    if p.is_some_and(|p| p < 0.001) {
        "< .001".to_owned()
    } else {
        fraction(p, 3)
    }
}

/// A share as a percentage, with a decimal below 10%.
pub fn percent(share: f64) -> String {
    format!(
        "{}%",
        decimals(100.0 * share, usize::from(share.abs() < 0.0995))
    )
}

/// A percentage with its sign.
pub fn signed_percent(share: f64) -> String {
    with_plus(percent(share))
}

/// An interval, in brackets.
pub fn interval(low: Option<f64>, high: Option<f64>) -> String {
    or_dash(low.zip(high), |_| {
        format!("[{}, {}]", number(low), number(high))
    })
}

/// A whole number, with commas between thousands.
pub fn count(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", count(value / 1000), value % 1000),
    }
}

/// A count with its noun, such as "1 reply" or "9,000 replies".
pub fn counted(value: u64, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if value == 1 => format!("1 {noun}"),
        Some(stem) => format!("{} {stem}ies", count(value)),
        None => format!("{} {noun}s", count(value)),
    }
}

/// "a, b and c".
pub fn and_list<T: AsRef<str>>(parts: impl IntoIterator<Item = T>) -> String {
    let parts: Vec<String> = parts
        .into_iter()
        .map(|part| part.as_ref().to_owned())
        .collect();
    match &parts[..] {
        [start @ .., last] if !start.is_empty() => format!("{} and {last}", start.join(", ")),
        _ => parts.concat(),
    }
}

/// Two groups whose difference is meant.
pub fn pair(a: &str, b: &str) -> String {
    format!("{a} − {b}")
}
