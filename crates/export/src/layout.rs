//! How a printed table fits a page, for Word and LaTeX alike.

use report::exhibits::{Block, Exhibit};

/// Between margins of an inch, on the narrower of A4 and Letter.
const TEXT_POINTS: f64 = 451.0;
/// APA sets these headings in italics.
pub const SYMBOLS: [&str; 5] = ["n", "M", "SD", "U", "p"];

/// A font size, and each column's width with its padding, in points.
pub fn fit(exhibit: &Exhibit) -> (f64, Vec<f64>) {
    let longest = |texts: &mut dyn Iterator<Item = &str>| {
        texts.map(|text| text.chars().count()).max().unwrap_or(0) as f64
    };
    // For each column, in characters: the least that it needs, and what would keep each cell on one line.
    let needs = exhibit.columns.iter().enumerate().map(|(index, column)| {
        let cells = || {
            exhibit
                .blocks
                .iter()
                .flat_map(|block| &block.rows)
                .map(|row| row[index].as_str())
        };
        let (heading, whole) = (
            1.1 * longest(&mut column.name.split(' ')),
            longest(&mut cells()),
        );
        let least = if column.numeric {
            whole
        } else {
            longest(&mut cells().flat_map(|cell| cell.split([' ', '/']))).min(18.0)
        };
        (least.max(heading), whole.max(heading))
    });
    let needs: Vec<(f64, f64)> = needs.collect();
    let points = |size: f64, characters: f64| 0.52 * size * characters + 8.0;
    let total = |size, part: fn(&(f64, f64)) -> f64| {
        needs
            .iter()
            .map(|need| points(size, part(need)))
            .sum::<f64>()
    };
    let size = [10.0, 9.0, 8.0]
        .into_iter()
        .find(|size| total(*size, |need| need.0 + (need.1 - need.0).min(12.0)) <= TEXT_POINTS)
        .unwrap_or(7.0);
    let (least, most) = (total(size, |need| need.0), total(size, |need| need.1));
    let given = if most > least {
        ((TEXT_POINTS - least) / (most - least)).clamp(0.0, 1.0)
    } else {
        0.0
    };
    let widths: Vec<f64> = needs
        .iter()
        .map(|(low, high)| points(size, low + given * (high - low)))
        .collect();
    // A table of few columns is not stretched so far that the eye loses its row.
    let natural: f64 = widths.iter().sum();
    let stretch = (1.4 * natural).clamp(0.6 * TEXT_POINTS, TEXT_POINTS) / natural;
    (
        size,
        widths.into_iter().map(|width| width * stretch).collect(),
    )
}

/// The row across the table that heads a block.
pub fn spanner(block: &Block) -> Option<String> {
    let parts: Vec<&str> = [&block.topic, &block.subject]
        .into_iter()
        .map(String::as_str)
        .filter(|part| !part.is_empty())
        .collect();
    Some(parts.join(": ")).filter(|text| !text.is_empty())
}

/// Text without the control characters that XML and TeX reject.
pub fn printable(text: &str) -> String {
    text.replace('\t', " ").replace(
        |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{FFFE}' | '\u{FFFF}'),
        "",
    )
}
