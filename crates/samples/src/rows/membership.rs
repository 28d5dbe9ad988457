//! Whether a row counts, and in which group.

use study::{Criterion, Dimension, Overlap, Study, SurveyFile};
use survey_files::{Row, Table};

use super::columns::{Columns, Entry, Lexicon, NOT_UTF8, rows};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    FilteredOut,
    NoGroup,
    SeveralGroups,
    Group(usize),
}

/// A criterion, bound to its column.
struct Test {
    values: Vec<String>,
    lexicon: Lexicon<bool>,
}

impl Test {
    fn all(criteria: &[Criterion], columns: &Columns) -> Vec<Self> {
        criteria
            .iter()
            .map(|criterion| Self {
                values: criterion.values.clone(),
                lexicon: Lexicon::new(columns.get(&criterion.column)),
            })
            .collect()
    }

    /// Whether the row meets them all. Each sees every row, so that its counts are whole.
    fn pass(tests: &mut [Self], row: &Row) -> bool {
        let meets = |Self { values, lexicon }: &mut Self| {
            lexicon.read(row, |term| {
                values
                    .iter()
                    .any(|value| term.is(value) || (value.is_empty() && term.is_blank()))
            })
        };
        tests.iter_mut().map(meets).fold(true, |all, met| all & met)
    }

    fn holdings(&self) -> String {
        let mut entries: Vec<&Entry<bool>> = self.lexicon.entries.iter().collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.count));
        let shown = |entry: &&Entry<bool>| {
            format!(
                "{} in {}",
                if entry.term.text.is_empty() {
                    "nothing".to_owned()
                } else {
                    entry.term.shown()
                },
                rows(entry.count)
            )
        };
        let list: Vec<String> = entries.iter().take(8).map(shown).collect();
        format!(
            "Column `{}` holds {}{}.",
            self.lexicon.field.column.name,
            list.join(", "),
            if entries.len() > 8 { " and more" } else { "" }
        )
    }
}

struct Level {
    tests: Vec<Test>,
    rows: u64,
}

pub struct Membership<'a> {
    dimensions: &'a [Dimension],
    keep: Vec<Test>,
    levels: Vec<Vec<Level>>,
    overlap: Overlap,
    /// A study that filters on Qualtrics' own marks decides about previews itself.
    drops_previews: bool,
    previews: u64,
    kept: u64,
}

impl<'a> Membership<'a> {
    pub fn new(study: &'a Study, file: &SurveyFile, columns: &Columns, table: &Table) -> Self {
        let levels = study
            .dimensions
            .iter()
            .zip(&file.levels)
            .map(|(dimension, criteria)| {
                let by_name = |level: &study::Level| {
                    vec![Criterion {
                        column: dimension.name.clone(),
                        values: vec![level.name.clone()],
                    }]
                };
                let criteria = criteria
                    .clone()
                    .unwrap_or_else(|| dimension.levels.iter().map(by_name).collect());
                criteria
                    .iter()
                    .map(|criteria| Level {
                        tests: Test::all(criteria, columns),
                        rows: 0,
                    })
                    .collect()
            });
        let (keep, markers) = (Test::all(&file.keep, columns), table.preview_markers());
        let drops_previews = !keep
            .iter()
            .any(|test| markers.contains(&test.lexicon.field.index));
        Self {
            dimensions: &study.dimensions,
            keep,
            levels: levels.collect(),
            overlap: file.overlap,
            drops_previews,
            previews: 0,
            kept: 0,
        }
    }

    pub fn is_preview(&self, row: &Row) -> bool {
        row.preview && self.drops_previews
    }

    pub fn place(&mut self, row: &Row) -> Placement {
        self.previews += u64::from(self.is_preview(row));
        if self.is_preview(row) || !Test::pass(&mut self.keep, row) {
            return Placement::FilteredOut;
        }
        self.kept += 1;
        let (mut group, mut in_none, mut in_several) = (0, false, false);
        for levels in &mut self.levels {
            let (mut first, mut fitting) = (None, 0);
            for (index, level) in levels.iter_mut().enumerate() {
                if Test::pass(&mut level.tests, row) {
                    level.rows += 1;
                    fitting += 1;
                    first.get_or_insert(index);
                }
            }
            in_none |= fitting == 0;
            in_several |= fitting > 1 && self.overlap == Overlap::Exclude;
            group = group * levels.len() + first.unwrap_or(0);
        }
        match (in_none, in_several) {
            (true, _) => Placement::NoGroup,
            (_, true) => Placement::SeveralGroups,
            _ => Placement::Group(group),
        }
    }

    pub fn problems(&self, section: &str) -> Vec<String> {
        let holdings = |tests: &[Test]| {
            tests
                .iter()
                .map(Test::holdings)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let tests = self
            .keep
            .iter()
            .chain(self.levels.iter().flatten().flat_map(|level| &level.tests));
        for Test { lexicon, .. } in
            tests.filter(|test| test.values.iter().any(|value| !value.is_ascii()))
        {
            if let Some(entry) = lexicon
                .entries
                .iter()
                .find(|entry| entry.term.text.contains('\u{FFFD}'))
            {
                return vec![format!(
                    "column `{}` holds {}. {NOT_UTF8}",
                    lexicon.field.column.name,
                    entry.term.shown()
                )];
            }
        }
        if self.kept == 0 && self.keep.iter().all(|test| test.lexicon.entries.is_empty()) {
            let previews = rows(self.previews);
            return vec![format!(
                "its {previews} are all previews or tests. To analyse them anyway, add a line such as keep = {{ DistributionChannel = \"preview\" }}."
            )];
        }
        if self.kept == 0 {
            return vec![format!(
                "`keep` matches nobody. {} Give one of those values.",
                holdings(&self.keep)
            )];
        }
        let mut problems = Vec::new();
        for (dimension, levels) in self.dimensions.iter().zip(&self.levels) {
            for (name, level) in dimension
                .levels
                .iter()
                .map(|level| &level.name)
                .zip(levels)
                .filter(|(_, level)| level.rows == 0)
            {
                let column = level
                    .tests
                    .first()
                    .map_or("column", |test| &test.lexicon.field.column.name);
                problems.push(format!(
                    "the group `{name}` matches nobody. {} Say which value marks each level, under [{section}.groups.{}]:\n{name:?} = {{ {column:?} = VALUE }}",
                    holdings(&level.tests), dimension.name
                ));
            }
        }
        problems
    }

    /// Where one column decides a dimension, its commonest values that fit no level.
    pub fn unmatched(&self) -> Vec<(String, u64)> {
        let mut unmatched = Vec::new();
        for levels in &self.levels {
            let tests: Vec<&Lexicon<bool>> = levels
                .iter()
                .flat_map(|level| &level.tests)
                .map(|test| &test.lexicon)
                .collect();
            let Some(first) = tests.first().filter(|first| {
                tests
                    .iter()
                    .all(|test| test.field.index == first.field.index)
            }) else {
                continue;
            };
            let fits_none = |(index, entry): &(usize, &Entry<bool>)| {
                !entry.term.is_blank() && tests.iter().all(|test| !test.entries[*index].meaning)
            };
            let strays = first.entries.iter().enumerate().filter(fits_none);
            unmatched.extend(strays.map(|(_, entry)| {
                (
                    format!("{} = {}", first.field.column.name, entry.term.shown()),
                    entry.count,
                )
            }));
        }
        unmatched.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        unmatched.truncate(5);
        unmatched
    }
}
