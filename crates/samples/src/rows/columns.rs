//! Finding the columns that a study names, and reading each distinct value once.

use std::collections::HashMap;

use study::{Study, SurveyFile, suggestion};
use survey_files::{Column, Row, Table, Value, fold};

/// More distinct values than this in a column of answers or groups are not told apart.
const MAX_DISTINCT: usize = 10_000;
const MAX_PROBLEMS: usize = 12;

/// Every column that the study needs of a file, once.
pub fn names<'a>(study: &'a Study, file: &'a SurveyFile) -> Vec<&'a str> {
    let items = file.instruments.iter().flat_map(|held| &held.columns);
    let dimensions = study
        .dimensions
        .iter()
        .zip(&file.levels)
        .filter(|(_, levels)| levels.is_none())
        .map(|(dimension, _)| &dimension.name);
    let criteria = file
        .levels
        .iter()
        .flatten()
        .flatten()
        .flatten()
        .chain(&file.keep)
        .map(|criterion| &criterion.column);
    let design = [&file.weight, &file.strata, &file.cluster]
        .into_iter()
        .flatten();
    let mut seen = std::collections::HashSet::new();
    items
        .chain(dimensions)
        .chain(criteria)
        .chain(design)
        .map(String::as_str)
        .filter(|name| seen.insert(fold(name)))
        .collect()
}

/// One message for all that is wrong with a file, so that it can be mended in one go.
pub fn describe(file: &str, problems: &[String]) -> String {
    if let [only] = problems {
        return format!("{file}: {only}");
    }
    let mut lines: Vec<String> = problems
        .iter()
        .take(MAX_PROBLEMS)
        .map(|problem| format!("\n- {}", problem.replace('\n', "\n  ")))
        .collect();
    lines.extend(
        (problems.len() > MAX_PROBLEMS)
            .then(|| format!("\n- and {} more", problems.len() - MAX_PROBLEMS)),
    );
    format!("{file}:{}", lines.concat())
}

/// A column of the file, and its place among a row's values.
#[derive(Clone)]
pub struct Field {
    pub place: usize,
    pub index: usize,
    pub column: Column,
}

pub struct Columns {
    pub wanted: Vec<usize>,
    fields: HashMap<String, Field>,
}

impl Columns {
    pub fn find(table: &Table, names: &[&str], section: &str) -> Result<Self, Vec<String>> {
        let (found, mut problems) = (table.find(names), Vec::new());
        for (name, indices) in names.iter().zip(&found) {
            if indices.is_empty() {
                let known = table
                    .columns
                    .iter()
                    .map(|column| column.name.as_str())
                    .filter(|name| !name.is_empty() && name.len() < 200);
                problems.push(format!(
                    "there is no column `{name}`. {}",
                    suggestion(name, known)
                ));
            } else if let [first, second, ..] = indices[..] {
                let alias = table.columns[first]
                    .aliases
                    .first()
                    .map_or(String::new(), |alias| {
                        format!(", or name it in full, as `{alias}`")
                    });
                problems.push(format!(
                    "`{name}` names both column {} and column {}; rename one{alias}",
                    first + 1,
                    second + 1
                ));
            }
        }
        if found.iter().any(Vec::is_empty) {
            let advice = format!(
                "`surveygap inspect` lists the file's columns; name them under [{section}.items] and [{section}.groups.DIMENSION]."
            );
            problems.insert(problems.len().min(MAX_PROBLEMS - 1), advice);
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        let mut wanted: Vec<usize> = found.concat();
        wanted.sort_unstable();
        wanted.dedup();
        let field = |index: usize| Field {
            place: wanted.partition_point(|other| *other < index),
            index,
            column: table.columns[index].clone(),
        };
        let fields = names
            .iter()
            .zip(&found)
            .map(|(name, indices)| (fold(name), field(indices[0])))
            .collect();
        Ok(Self { wanted, fields })
    }

    /// One of the names that were found.
    pub fn get(&self, name: &str) -> Field {
        self.fields[&fold(name)].clone()
    }
}

/// A value with the file's label for it, in the form in which it is compared.
pub struct Term {
    pub text: String,
    pub label: Option<String>,
    keys: Vec<String>,
}

impl Term {
    pub fn new(value: &Value, column: &Column) -> Self {
        let label = column
            .value_labels
            .iter()
            .find(|(code, _)| code == value)
            .map(|(_, label)| label.trim().to_owned());
        let text = value.to_string();
        Self {
            keys: [&text]
                .into_iter()
                .chain(&label)
                .map(|text| key(text))
                .collect(),
            text,
            label,
        }
    }

    /// Whether its code or its label is this text from the study file.
    pub fn is(&self, text: &str) -> bool {
        self.keys.contains(&key(text))
    }

    /// Whether it is empty, or how R, pandas, Stata or SPSS write an empty cell.
    pub fn is_blank(&self) -> bool {
        matches!(
            self.text.as_str(),
            "" | "NA" | "NaN" | "nan" | "<NA>" | "#NULL!" | "."
        ) || matches!(self.text.as_bytes(), [b'.', b'a'..=b'z'])
    }

    /// How a message shows it.
    pub fn shown(&self) -> String {
        let label = self
            .label
            .as_ref()
            .map_or(String::new(), |label| format!(" ({label:.80})"));
        format!("`{:.80}`{label}", self.text).replace(char::is_control, " ")
    }
}

/// 1, 1.0, "1,0" and TRUE are one value.
pub fn key(text: &str) -> String {
    let folded = fold(text);
    let whole = folded
        .strip_suffix(",0")
        .or(folded.strip_suffix(",00"))
        .unwrap_or(&folded);
    match (whole, whole.parse::<f64>()) {
        ("true", _) => "1".to_owned(),
        ("false", _) => "0".to_owned(),
        (_, Ok(number)) if number.abs() < 1e15 => (number + 0.0).to_string(),
        _ => folded,
    }
}

/// What one distinct value of a column means, and where it stands.
pub struct Entry<T> {
    pub term: Term,
    pub meaning: T,
    pub count: u64,
    pub first_row: u64,
}

/// Works out the meaning of each distinct value of a column once.
pub struct Lexicon<T> {
    pub field: Field,
    pub entries: Vec<Entry<T>>,
    numbers: HashMap<u64, usize>,
    texts: HashMap<String, usize>,
    /// The entries of empty cells and of one-byte texts, which is nearly all cells of a survey.
    short: [Option<u16>; 129],
}

impl<T: Copy> Lexicon<T> {
    pub fn new(field: Field) -> Self {
        Self {
            field,
            entries: Vec::new(),
            numbers: HashMap::new(),
            texts: HashMap::new(),
            short: [None; 129],
        }
    }

    pub fn read(&mut self, row: &Row, interpret: impl FnOnce(&Term) -> T) -> T {
        let value = &row.values[self.field.place];
        let short = match value {
            Value::Missing => Some(128),
            Value::Text(text) if text.len() == 1 => Some(usize::from(text.as_bytes()[0])),
            _ => None,
        };
        let known = match (short, value) {
            (Some(short), _) => self.short[short].map(usize::from),
            (_, Value::Number(number)) => self.numbers.get(&number.to_bits()).copied(),
            (_, Value::Text(text)) => self.texts.get(text.as_ref()).copied(),
            (_, Value::Missing) => None,
        };
        if let Some(index) = known {
            self.entries[index].count += 1;
            return self.entries[index].meaning;
        }
        let (term, index) = (Term::new(value, &self.field.column), self.entries.len());
        let meaning = interpret(&term);
        if index < MAX_DISTINCT {
            match (short, value) {
                (Some(short), _) => self.short[short] = Some(index as u16),
                (_, Value::Number(number)) => drop(self.numbers.insert(number.to_bits(), index)),
                _ => drop(self.texts.insert(term.text.clone(), index)),
            }
            self.entries.push(Entry {
                term,
                meaning,
                count: 1,
                first_row: row.number,
            });
        }
        meaning
    }
}

/// A count of rows, in words.
pub fn rows(count: u64) -> String {
    format!("{count} row{}", if count == 1 { "" } else { "s" })
}

/// A value as a study file would write it.
pub fn literal(text: &str) -> String {
    if text
        .parse::<i64>()
        .is_ok_and(|number| number.to_string() == text)
    {
        text.to_owned()
    } else {
        format!("{text:?}")
    }
}

pub const NOT_UTF8: &str = "The file's text is not UTF-8; save it as \"CSV UTF-8\".";
