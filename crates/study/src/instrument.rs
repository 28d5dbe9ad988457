//! A questionnaire and its scoring key.

use serde::{Deserialize, Serialize};

/// Item points are added as whole billionths, so that equal scores tie whatever their order.
const UNITS_PER_POINT: f64 = 1e9;

/// A validated questionnaire.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instrument {
    /// Its name in the tables.
    pub id: String,
    /// Its name in the report.
    pub name: String,
    /// The question that stands above the items.
    pub question: String,
    /// The answers that every item allows, by rising code.
    pub options: Vec<AnswerOption>,
    /// The items, in the file's order.
    pub items: Vec<Item>,
    /// How item points become a score.
    pub scoring: Scoring,
    /// The fewest answered items that give a score to a row of a file.
    pub min_items: usize,
    /// The built-in that it started from.
    pub extends: Option<String>,
    /// Its authors.
    pub credit: Option<String>,
    /// What a higher score means.
    pub higher: Option<String>,
}

/// One answer that an item allows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnswerOption {
    /// The number that stands for it.
    pub code: i32,
    /// Its wording.
    pub label: String,
    /// What it adds to the score: its code, unless recoded.
    pub points: f64,
}

/// One statement or question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// Its name in the tables.
    pub id: String,
    /// Its wording.
    pub text: String,
    /// Whether it is scored from the other end.
    pub reverse: bool,
    /// Where its wording comes from, if that is recorded.
    pub wording: Option<Wording>,
    /// Whether it takes the place of an item whose content is unknown.
    pub stand_in: bool,
}

/// Where an item's wording comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wording {
    /// Word for word from a publication.
    Quoted,
    /// The original's content in other words.
    Adapted,
}

/// How item points become a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scoring {
    /// Their mean.
    #[default]
    Mean,
    /// Their sum, prorated when items are missing.
    Sum,
}

impl Instrument {
    /// The place among the options at which an answer counts, after reversing.
    ///
    /// Codes are symmetric wherever an item is reversed, so this equals low + high − x.
    pub fn keyed(&self, item: usize, option: usize) -> usize {
        if self.items[item].reverse {
            self.options.len() - 1 - option
        } else {
            option
        }
    }

    /// The option that a text names by its code, by its label, or by both.
    pub fn option_named(&self, text: &str) -> Option<usize> {
        crate::reading::option(text, &self.options)
    }

    /// What an answer adds to the score, after reversing and recoding.
    pub fn points(&self, item: usize, option: usize) -> f64 {
        self.options[self.keyed(item, option)].points
    }

    /// The score of one option per item, or `None` when too few items are answered.
    pub fn score(&self, answers: impl IntoIterator<Item = Option<usize>>) -> Option<f64> {
        let (mut units, mut answered) = (0, 0);
        for (item, answer) in answers.into_iter().enumerate() {
            if let Some(option) = answer {
                units += to_units(self.points(item, option));
                answered += 1;
            }
        }
        (answered >= self.min_items).then(|| self.total(units, answered))
    }

    /// The mean score of people who pick each item's options in these shares.
    pub fn expected_score(&self, shares: &[Vec<f64>]) -> f64 {
        let points = |(item, shares): (usize, &Vec<f64>)| {
            (0..)
                .zip(shares)
                .map(|(option, share)| share * self.points(item, option))
                .sum::<f64>()
        };
        let sum: f64 = shares.iter().enumerate().map(points).sum();
        if self.scoring == Scoring::Mean {
            sum / shares.len() as f64
        } else {
            sum
        }
    }

    /// The lowest and the highest possible score.
    pub fn range(&self) -> (f64, f64) {
        let units = || self.options.iter().map(|option| to_units(option.points));
        let score = |units: Option<i128>| self.total(units.unwrap_or_default(), 1);
        (score(units().min()), score(units().max()))
    }

    /// The distance between the lowest and the highest possible score.
    pub fn span(&self) -> f64 {
        let (low, high) = self.range();
        high - low
    }

    fn total(&self, units: i128, answered: usize) -> f64 {
        let items = match self.scoring {
            Scoring::Mean => 1,
            Scoring::Sum => self.items.len() as i128,
        };
        (units * items) as f64 / (answered as f64 * UNITS_PER_POINT)
    }

    /// Its scoring key in a line. Means are comparable only between equal keys.
    pub fn key(&self) -> String {
        let points: Vec<String> = self
            .options
            .iter()
            .map(|option| format!("{}={}", option.code, option.points))
            .collect();
        let reversed = self.items.iter().filter(|item| item.reverse).count();
        let scoring = if self.scoring == Scoring::Mean {
            "mean"
        } else {
            "sum"
        };
        format!(
            "{scoring} of {} items, {reversed} reversed; points {}",
            self.items.len(),
            points.join(" ")
        )
    }
}

fn to_units(points: f64) -> i128 {
    // One item's units fit 64 bits, to which a processor converts at once.
    ((points * UNITS_PER_POINT).round() as i64).into()
}
