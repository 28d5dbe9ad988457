//! A column's values as an item's options.

use study::{AnswerOption, Instrument, ItemColumns, Study};
use survey_files::{Row, fold};

use super::columns::{Field, Lexicon, NOT_UTF8, Term, key, literal, rows};

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Option(usize),
    Missing,
    Unknown,
    /// The code of one option, and the label of another.
    Ambiguous,
}

struct Coding<'a> {
    study: &'a Study,
    instrument: &'a Instrument,
    /// The instrument with its labels folded, to compare folded values with.
    folded: Instrument,
    answers: &'a [(String, usize)],
    missing: &'a [String],
}

pub struct AnswerReader<'a> {
    coding: Coding<'a>,
    lexicon: Lexicon<Meaning>,
}

impl<'a> AnswerReader<'a> {
    /// Fails if the file's own labels show that it codes the options differently.
    pub fn new(
        study: &'a Study,
        instrument: &'a Instrument,
        held: &'a ItemColumns,
        missing: &'a [String],
        field: Field,
        section: &str,
    ) -> Result<Self, String> {
        let options = instrument
            .options
            .iter()
            .map(|option| AnswerOption {
                label: fold(&option.label),
                ..option.clone()
            })
            .collect();
        let coding = Coding {
            study,
            instrument,
            folded: Instrument {
                options,
                ..instrument.clone()
            },
            answers: &held.answers,
            missing,
        };
        let column = &field.column;
        let labelled: Vec<(Term, usize)> = column
            .value_labels
            .iter()
            .filter_map(|(code, label)| Some((Term::new(code, column), coding.by_label(label)?)))
            .collect();
        for (term, by_label) in &labelled {
            if let Meaning::Option(read) = coding.meaning(term)
                && read != *by_label
            {
                let pairs: Vec<String> = labelled
                    .iter()
                    .map(|(term, option)| {
                        format!("{:?} = {}", term.text, instrument.options[*option].code)
                    })
                    .collect();
                return Err(format!(
                    "column `{}` has {}, but in `{}` that code is \"{}\". If the file's labels are right, add this to the study file:\n[{section}.answers]\n{:?} = {{ {} }}",
                    column.name,
                    term.shown(),
                    instrument.id,
                    instrument.options[read].label,
                    instrument.id,
                    pairs.join(", ")
                ));
            }
        }
        Ok(Self {
            coding,
            lexicon: Lexicon::new(field),
        })
    }

    pub fn read(&mut self, row: &Row) -> Option<usize> {
        match self.lexicon.read(row, |term| self.coding.meaning(term)) {
            Meaning::Option(option) => Some(option),
            _ => None,
        }
    }
}

impl Coding<'_> {
    fn meaning(&self, term: &Term) -> Meaning {
        if let Some((_, option)) = self.answers.iter().find(|(value, _)| term.is(value)) {
            return Meaning::Option(*option);
        }
        let number = key(&term.text);
        let by_code = |instrument: &Instrument| {
            instrument
                .options
                .iter()
                .position(|option| option.code.to_string() == number)
        };
        // A list of the file's codes is the whole coding: a code that it omits has no known meaning.
        let is_recoded = self
            .answers
            .iter()
            .any(|(value, _)| value.parse::<f64>().is_ok());
        let code = by_code(self.instrument).filter(|_| !is_recoded);
        let label = self.by_label(term.label.as_ref().unwrap_or(&term.text));

        // A missing code of a short scale, such as 7, may be an option of a longer one.
        let is_meant_for_another = code.is_some()
            && self
                .study
                .instruments
                .iter()
                .any(|other| by_code(other).is_none());
        let is_declared = self
            .missing
            .iter()
            .any(|missing| term.is(missing) && !(is_meant_for_another && key(missing) == number));
        match (code, label) {
            _ if is_declared => Meaning::Missing,
            (Some(code), Some(label)) if code != label && term.label.is_none() => {
                Meaning::Ambiguous
            }
            (Some(option), _) | (None, Some(option)) => Meaning::Option(option),
            _ if term.is_blank() => Meaning::Missing,
            _ => Meaning::Unknown,
        }
    }

    /// The option with this label, which may stand beside a number as in "2 = Agree".
    fn by_label(&self, text: &str) -> Option<usize> {
        let text = fold(text);
        let exactly = |text: &str| {
            self.folded
                .options
                .iter()
                .position(|option| key(&option.label) == key(text))
        };
        exactly(&text).or_else(|| {
            self.folded
                .option_named(&text)
                .filter(|_| text.contains(char::is_alphabetic) && text.parse::<f64>().is_err())
        })
    }
}

/// The values that have no meaning, by value, and the lines that would give them one.
pub fn problems<'a>(
    readers: impl Iterator<Item = &'a AnswerReader<'a>>,
    missing: &[String],
    section: &str,
) -> Vec<String> {
    let (mut problems, mut strays, mut example) = (Vec::new(), missing.to_vec(), None);
    for AnswerReader {
        coding: Coding { instrument, .. },
        lexicon,
    } in readers
    {
        let mut entries: Vec<_> = lexicon
            .entries
            .iter()
            .filter(|entry| matches!(entry.meaning, Meaning::Unknown | Meaning::Ambiguous))
            .collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.count));
        for entry in entries.into_iter().take(4) {
            let what = match entry.meaning {
                Meaning::Ambiguous => {
                    "the code of one option and the label of another in".to_owned()
                }
                _ if entry.term.text.contains('\u{FFFD}') => {
                    return vec![format!(
                        "column `{}` holds {}. {NOT_UTF8}",
                        lexicon.field.column.name,
                        entry.term.shown()
                    )];
                }
                _ => "neither declared missing nor an option of".to_owned(),
            };
            problems.push(format!(
                "column `{}` holds {} in {} (first in row {}), which is {what} `{}`",
                lexicon.field.column.name,
                entry.term.shown(),
                rows(entry.count),
                entry.first_row,
                instrument.id
            ));
            if !strays.contains(&entry.term.text) && strays.len() < missing.len() + 6 {
                strays.push(entry.term.text.clone());
            }
            example.get_or_insert_with(|| {
                format!("{:?} = {{ {:?} = CODE }}", instrument.id, entry.term.text)
            });
        }
    }
    if let Some(example) = example {
        let list: Vec<String> = strays.iter().map(|text| literal(text)).collect();
        let table = if section == "human" {
            "[human]"
        } else {
            "[[models]]"
        };
        let more = problems.len().saturating_sub(8);
        problems.truncate(8);
        problems.extend((more > 0).then(|| format!("{more} more such values")));
        problems.push(format!(
            "If such a value means no answer, add this under {table}:\nmissing = [{}]\nIf it stands for an option, give that option's code under [{section}.answers]:\n{example}",
            list.join(", ")
        ));
    }
    problems
}
