//! Finds the header among a grid's first rows, under any title, in the layouts that survey platforms export.

use crate::table::described;
use crate::{Column, fold};

pub struct Header {
    pub columns: Vec<Column>,
    /// The index of the first row of data.
    pub end: usize,
    /// How many of the expected names it has.
    pub matches: usize,
}

pub fn find(rows: &[Vec<String>], expected: &[&str]) -> Header {
    let expected: Vec<String> = expected.iter().map(|name| fold(name)).collect();
    let matches = |columns: &[Column]| {
        let names: std::collections::HashSet<String> = columns
            .iter()
            .flat_map(|column| column.aliases.iter().chain([&column.name]))
            .map(|name| fold(name))
            .collect();
        expected.iter().filter(|name| names.contains(*name)).count()
    };
    let is_wordy = |row: &Vec<String>| row.iter().any(|cell| cell.contains(char::is_alphabetic));
    let by_width = first_of_table(rows);

    let mut best: Option<Header> = None;
    for start in (0..rows.len()).filter(|&start| start == by_width || is_wordy(&rows[start])) {
        let platform = qualtrics(&rows[start..]).or_else(|| survey_monkey(&rows[start..]));
        let is_platform = platform.is_some();
        let (columns, height) = platform.unwrap_or_else(|| (plain(&rows[start]), 1));
        let header = Header {
            matches: matches(&columns),
            columns,
            end: start + height,
        };
        if is_platform || (header.matches == expected.len() && start >= by_width) {
            return header;
        }
        // Of rows that match equally, the first that is as wide as the table.
        if best.as_ref().is_none_or(|best| {
            header.matches > best.matches || (header.matches == best.matches && start == by_width)
        }) {
            best = Some(header);
        }
    }
    best.unwrap_or(Header {
        columns: Vec::new(),
        end: 0,
        matches: 0,
    })
}

/// Where the table seems to begin, by its shape alone: a title or a note fills fewer cells.
fn first_of_table(rows: &[Vec<String>]) -> usize {
    let filled = |row: &Vec<String>| row.iter().filter(|cell| !cell.is_empty()).count();
    let has_number = |row: &Vec<String>| row.iter().any(|cell| cell.parse::<f64>().is_ok());
    let widest = rows.iter().map(filled).max().unwrap_or(0);
    let [wide, full] = [2 * widest / 3 + 1, widest].map(|least| {
        rows.iter()
            .position(|row| filled(row) >= least)
            .unwrap_or(0)
    });
    // A long note may be nearly as wide. Then the header is a full row of words with numbers below it.
    let is_header =
        !rows.iter().take(full + 1).any(has_number) && rows.get(full + 1).is_some_and(has_number);
    if is_header { full } else { wide }
}

fn cell(row: &[String], index: usize) -> &str {
    row.get(index).map_or("", String::as_str)
}

/// Google Forms names a grid's column "Question [Row]", and Qualtrics describes one as "Question - Row".
fn row_of(question: &str) -> Option<String> {
    let bracketed = question
        .strip_suffix(']')
        .and_then(|text| text.rsplit_once('['));
    described(bracketed.or_else(|| question.rsplit_once(" - "))?.1)
}

fn plain(row: &[String]) -> Vec<Column> {
    row.iter()
        .map(|name| Column {
            name: name.clone(),
            aliases: row_of(name).into_iter().collect(),
            ..Column::default()
        })
        .collect()
}

/// Names, then questions, then perhaps import ids.
fn qualtrics(rows: &[Vec<String>]) -> Option<(Vec<Column>, usize)> {
    let [names, questions, rest @ ..] = rows else {
        return None;
    };
    let has_ids = |row: &Vec<String>| {
        row.iter()
            .any(|cell| cell.starts_with("{\"ImportId\"") || cell.starts_with("{'ImportId'"))
    };
    if has_ids(questions) {
        return Some((plain(names), 2));
    }
    let height = if rest.first().is_some_and(has_ids) {
        3
    } else {
        2
    };
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    // Where data would hold a date or a response's id, the row of questions holds words.
    let is_described = |(index, name): (usize, &String)| {
        let (below, further) = (
            cell(questions, index),
            rest.first().map(|row| cell(row, index)),
        );
        match name.to_lowercase().as_str() {
            "v1" => below.eq_ignore_ascii_case("ResponseID"),
            "responseid" => {
                !below.is_empty()
                    && !below.starts_with("R_")
                    && further.is_none_or(|id| id.starts_with("R_"))
                    && !has_digit(below)
            }
            "startdate" | "enddate" | "recordeddate" => {
                below.to_lowercase().replace(' ', "") == name.to_lowercase()
            }
            _ => false,
        }
    };
    // Under a title, the names themselves are followed by import ids after one row, not two.
    let is_title = 2 * names.iter().filter(|name| !name.is_empty()).count() <= questions.len();
    if is_title || (height == 2 && !names.iter().enumerate().any(is_described)) {
        return None;
    }
    let column = |(index, name): (usize, &String)| {
        let label = described(cell(questions, index));
        let aliases = label
            .iter()
            .cloned()
            .chain(label.as_deref().and_then(row_of))
            .collect();
        Column {
            name: name.clone(),
            aliases,
            label,
            ..Column::default()
        }
    };
    Some((names.iter().enumerate().map(column).collect(), height))
}

/// Questions, each over the first of its columns; then "Response", or the rows of a matrix.
fn survey_monkey(rows: &[Vec<String>]) -> Option<(Vec<Column>, usize)> {
    let [questions, parts, ..] = rows else {
        return None;
    };
    let is_plain = |part: &str| {
        ["", "response", "open-ended response"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(part))
    };
    let has_id = cell(questions, 0).to_lowercase().replace([' ', '_'], "") == "respondentid";
    let is_second_row = if has_id {
        cell(parts, 0).is_empty()
            && !parts
                .iter()
                .any(|part| part.parse::<f64>().is_ok() && !questions.contains(&String::new()))
    } else {
        // Without the id, only the platform's own word under a question tells.
        let marked = |(index, part): (usize, &String)| {
            !part.is_empty() && is_plain(part) && !cell(questions, index).is_empty()
        };
        parts.iter().enumerate().any(marked)
            && questions
                .iter()
                .filter(|question| !question.is_empty())
                .count()
                > 1
            && rows[2..]
                .iter()
                .all(|row| !row.iter().enumerate().any(marked))
    };
    let mut question = "";
    let column = |index| {
        question = Some(cell(questions, index))
            .filter(|text| !text.is_empty())
            .unwrap_or(question);
        match cell(parts, index) {
            part if is_plain(part) => Column {
                name: cell(questions, index).to_owned(),
                ..Column::default()
            },
            part => Column {
                name: part.to_owned(),
                aliases: vec![format!("{question} - {part}")],
                label: described(question),
                ..Column::default()
            },
        }
    };
    is_second_row.then(|| {
        (
            (0..questions.len().max(parts.len())).map(column).collect(),
            2,
        )
    })
}
