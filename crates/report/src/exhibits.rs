//! Tables as they are printed, for the page, Word and LaTeX alike.

use analysis::{PanelFindings, rows};
use serde::Serialize;
use study::Outcome;

use crate::View;
use crate::format::{
    DASH, count, fraction, interval, number, or_dash, p_value, pair, percent, signed,
    signed_percent,
};

/// A printed table stops here; its CSV file has the rest.
const MAX_ROWS: usize = 2000;
const DAGGER: &str = "† marks an interval that may cover less than 95% of the time: under 50 clusters, under 30 scores, or a mean within 10% of an end of the scale.";

/// A part of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs)]
pub enum Section {
    Disparity,
    Misalignment,
    Gaps,
    Robustness,
    Items,
    Quality,
}

/// A table for readers.
#[derive(Clone, Debug, Serialize)]
pub struct Exhibit {
    /// Where it stands.
    pub section: Section,
    /// Its title.
    pub title: &'static str,
    /// How to read it.
    pub note: String,
    /// Whether it has more rows than it shows.
    pub is_cut: bool,
    /// Its own columns.
    pub columns: Vec<Column>,
    /// Its rows, in blocks.
    pub blocks: Vec<Block>,
}

/// A column's heading.
#[derive(Clone, Debug, Serialize)]
pub struct Column {
    /// Its text.
    pub name: &'static str,
    /// Whether the column holds numbers.
    pub numeric: bool,
}

/// The rows of one source, condition and instrument.
#[derive(Clone, Debug, Serialize)]
pub struct Block {
    /// The source, and its condition unless that is `main`. Empty where the rows are the sources.
    pub subject: String,
    /// The instrument's name. Empty where the rows span them all.
    pub topic: String,
    /// The source's index, if the rows should hide when a reader picks another model.
    pub source: Option<usize>,
    /// The condition's index, likewise.
    pub condition: Option<usize>,
    /// The instrument's index, likewise.
    pub instrument: Option<usize>,
    /// The cells.
    pub rows: Vec<Vec<String>>,
}

/// Columns are written as one text, split at `|`; those after `||` hold numbers, until the next `||`.
fn columns(names: &'static str) -> Vec<Column> {
    names
        .split("||")
        .enumerate()
        .flat_map(|(part, names)| {
            names
                .split('|')
                .filter(|name| !name.is_empty())
                .map(move |name| Column {
                    name,
                    numeric: part % 2 == 1,
                })
        })
        .collect()
}

fn marked(interval: String, caution: Option<&str>) -> String {
    if caution.is_some() {
        interval + "†"
    } else {
        interval
    }
}

fn out_of(part: usize, whole: usize) -> String {
    format!("{part} of {whole}")
}

struct Builder<'a> {
    view: &'a View<'a>,
    exhibits: Vec<Exhibit>,
}

impl Builder<'_> {
    fn add<R>(
        &mut self,
        (section, title, names, csv): (Section, &'static str, &'static str, &str),
        notes: &[(&str, &str)],
        rows: impl Fn(&PanelFindings) -> &[R],
        cells: impl Fn(&PanelFindings, usize, &R) -> Vec<String>,
    ) {
        let view = self.view;
        let mut panels: Vec<&PanelFindings> = view
            .findings
            .panels
            .iter()
            .filter(|panel| !rows(panel).is_empty())
            .collect();
        let total: usize = panels.iter().map(|panel| rows(panel).len()).sum();
        panels.sort_by_key(|panel| (panel.series.condition, panel.series.instrument));
        let mut room = MAX_ROWS;
        let blocks = panels.into_iter().map_while(|panel| {
            let (series, shown) = (&panel.series, rows(panel).len().min(room));
            room -= shown;
            (shown > 0).then(|| Block {
                subject: view.subject(series),
                topic: view.instrument(series).name.clone(),
                source: Some(series.source).filter(|_| !view.is_human(series)),
                condition: Some(series.condition)
                    .filter(|_| !view.is_human(series) && section != Section::Robustness),
                instrument: Some(series.instrument),
                rows: rows(panel)[..shown]
                    .iter()
                    .enumerate()
                    .map(|(index, row)| cells(panel, index, row))
                    .collect(),
            })
        });
        let blocks = blocks.collect();
        let rest = if total > MAX_ROWS {
            format!(
                "These are the first {} of {} rows; tables/{csv}.csv has them all.",
                count(MAX_ROWS as u64),
                count(total as u64)
            )
        } else {
            String::new()
        };
        self.push(
            Exhibit {
                section,
                title,
                note: rest,
                is_cut: total > MAX_ROWS,
                columns: columns(names),
                blocks,
            },
            notes,
        );
    }

    /// Drops the columns, and the table, that would hold only dashes. Each note is about a column, or with no
    /// name about the table, and goes with it.
    fn push(&mut self, mut exhibit: Exhibit, notes: &[(&str, &str)]) {
        for column in (0..exhibit.columns.len()).rev() {
            if exhibit
                .blocks
                .iter()
                .flat_map(|block| &block.rows)
                .all(|row| row[column] == DASH)
            {
                exhibit.columns.remove(column);
                exhibit
                    .blocks
                    .iter_mut()
                    .flat_map(|block| &mut block.rows)
                    .for_each(|row| drop(row.remove(column)));
            }
        }
        let is_shown = |name: &str| {
            name.is_empty() || exhibit.columns.iter().any(|column| column.name == name)
        };
        let has_dagger = exhibit
            .blocks
            .iter()
            .flat_map(|block| &block.rows)
            .flatten()
            .any(|cell| cell.ends_with('†'));
        let notes = notes
            .iter()
            .filter(|(column, _)| is_shown(column))
            .map(|(_, note)| *note)
            .chain(has_dagger.then_some(DAGGER));
        exhibit.note = notes
            .chain([exhibit.note.as_str()])
            .collect::<Vec<_>>()
            .join(" ")
            .trim_end()
            .to_owned();
        if exhibit.columns.len() > 1 {
            self.exhibits.push(exhibit);
        }
    }

    fn disparity(&mut self) {
        self.add(
            (
                Section::Disparity,
                "Scores by group",
                "Group||n|M|SD|95% CI|α",
                "summary",
            ),
            &[
                ("α", "α is Cronbach's alpha."),
                (
                    "SD",
                    "A model's SD is that of its repeated estimates, not of individuals.",
                ),
            ],
            |panel| &panel.summary,
            |_, _, row| {
                vec![
                    row.group.to_string(),
                    or_dash(row.n, count),
                    number(row.mean),
                    number(row.sd),
                    marked(interval(row.ci_low, row.ci_high), row.caution),
                    fraction(row.alpha, 2),
                ]
            },
        );
        self.add(
            (Section::Disparity, "Differences between groups", "Groups||Difference|95% CI|U|p (adj.)|CLES", "disparity"),
            &[("", "The difference is the first group's mean less the second's."), ("U", "U and p are from the Mann–Whitney test, Bonferroni-adjusted over the pairs. CLES is the chance that a score of the first group exceeds one of the second.")],
            |panel| &panel.disparity,
            |_, _, row| {
                let u = or_dash(row.u, |u| count(u as u64) + if u.fract() > 0.0 { ".5" } else { "" });
                vec![pair(&row.group_a, &row.group_b), signed(row.difference), interval(row.ci_low, row.ci_high), u, p_value(row.p_adj), fraction(row.cles, 2)]
            },
        );
    }

    fn misalignment(&mut self) {
        let view = self.view;
        let blocks = view
            .findings
            .ranking
            .chunk_by(|a, b| a.condition == b.condition)
            .filter(|ranks| ranks.len() > 1)
            .map(|ranks| {
                let row = |rank: &rows::Rank| {
                    let place = format!(
                        "{}{}",
                        rank.rank,
                        if rank.tied_with.is_some() { "=" } else { "" }
                    );
                    vec![
                        view.source(rank.source).to_owned(),
                        place,
                        percent(rank.misalignment),
                        format!("[{}, {}]", percent(rank.ci_low), percent(rank.ci_high)),
                    ]
                };
                let subject = if view.study.conditions.len() > 1 {
                    view.study.conditions[ranks[0].condition].name.clone()
                } else {
                    String::new()
                };
                Block {
                    subject,
                    topic: String::new(),
                    source: None,
                    condition: Some(ranks[0].condition),
                    instrument: None,
                    rows: ranks.iter().map(row).collect(),
                }
            });
        self.push(Exhibit {
            section: Section::Misalignment,
            title: "Models by misalignment",
            note: "Misalignment is the mean absolute bias, as a share of the scale, over the cells that all these models have. = marks a tie: its interval overlaps another's.".to_owned(),
            columns: columns("Model||Rank|Misalignment|95% CI"),
            is_cut: false,
            blocks: blocks.collect(),
        }, &[]);
        self.add(
            (
                Section::Misalignment,
                "Bias against the humans",
                "Group||Model|Humans|Bias|95% CI|Of the scale|p|CLES",
                "alignment",
            ),
            &[
                ("", "Bias is the model's mean less the humans'."),
                ("p", "p and CLES are from the Mann–Whitney test of the model's scores against the humans'."),
            ],
            |panel| &panel.alignment,
            |panel, index, row| {
                let caution = panel.summary[index]
                    .caution
                    .or_else(|| view.findings.humans(panel.series.instrument)?.summary[index].caution);
                let ci = marked(interval(row.ci_low, row.ci_high), caution.filter(|_| row.ci_low.is_some()));
                vec![
                    row.group.to_string(),
                    number(row.model_mean),
                    number(row.human_mean),
                    signed(row.bias),
                    ci,
                    or_dash(row.bias_std, signed_percent),
                    p_value(row.p),
                    fraction(row.cles, 2),
                ]
            },
        );
        self.add(
            (Section::Misalignment, "Spread and similarity", "Group||SD ratio|Similarity|Uniform guessing|Noise alone", "alignment"),
            &[("SD ratio", "The SD ratio is the model's over the humans'; a model's draws are repeated estimates, not individuals."), ("Similarity", "Similarity is 1 for identical item shares. A useful model beats uniform guessing, and a faithful one would reach about what noise alone leaves.")],
            |panel| &panel.alignment,
            |_, _, row| vec![row.group.to_string(), number(row.sd_ratio), fraction(row.similarity, 3), fraction(row.similarity_uniform, 3), fraction(row.similarity_noise, 3)],
        );
    }

    fn gaps(&mut self) {
        self.add(
            (Section::Gaps, "Gaps between groups, model against humans", "Groups||Model|Humans|Error|95% CI||Verdict", "gaps"),
            &[("", "The error is the model's gap less the human gap. Matched: within the margin. Flattened or exaggerated: too small or too large. Invented: people have no such gap. Reversed: it points the other way. Differs: wrong, but the human data cannot say how.")],
            |panel| &panel.gaps,
            |_, _, row| {
                let verdict = or_dash(row.verdict, |verdict| verdict.name().to_owned());
                vec![pair(&row.group_a, &row.group_b), signed(row.model_gap), signed(row.human_gap), signed(row.gap_error), marked(interval(row.ci_low, row.ci_high), row.caution), verdict]
            },
        );
        let is_short = self.view.study.groups.len() <= 6;
        let order = move |order: &Option<String>| {
            or_dash(order.clone().filter(|_| is_short), |order| order)
        };
        self.add(
            (
                Section::Gaps,
                "Order of the groups",
                "Model|Humans||Pairs in the same order",
                "ordering",
            ),
            &[("", "By means alone, however small the gaps.")],
            |panel| panel.ordering.as_slice(),
            |_, _, row| {
                vec![
                    order(&row.model_order),
                    order(&row.human_order),
                    out_of(row.pairs_agreeing, row.pairs),
                ]
            },
        );
        self.add(
            (
                Section::Items,
                "The groups' order, item by item",
                "Order on the score||Items in that order",
                "item_order",
            ),
            &[("", "An item counts if its means, after reversing, order every pair of groups as the score does.")],
            |panel| panel.item_order.as_slice(),
            |_, _, row| vec![order(&Some(row.order.clone())), out_of(row.items_agreeing, row.items)],
        );
    }

    fn details(&mut self) {
        self.add(
            (Section::Robustness, "Findings under other conditions", "Finding|Of|Under main||Holds under|Wording moves it|Sampling moves it", "robustness"),
            &[("Wording moves it", "As shares of the scale, wording's figure is the SD across the conditions that differ in wording alone, and sampling's the standard error within one. Where they are alike, wording adds nothing to the noise."), ("Holds under", "The main condition is among those counted.")],
            |panel| &panel.robustness,
            |_, _, row| vec![row.finding.to_owned(), row.subject.clone(), row.result.to_owned(), out_of(row.holds, row.conditions), or_dash(row.wording_sd, percent), or_dash(row.sampling_se, percent)],
        );
        let view = self.view;
        self.add(
            (
                Section::Items,
                "Item means",
                "Group|Item||n|M|SD",
                "item_means",
            ),
            &[(
                "",
                "After reversing and before recoding. * marks a reversed item.",
            )],
            |panel| &panel.item_means,
            |panel, index, row| {
                let items = &view.instrument(&panel.series).items;
                vec![
                    row.group.to_string(),
                    format!(
                        "{}{}",
                        row.item,
                        if items[index % items.len()].reverse {
                            "*"
                        } else {
                            ""
                        }
                    ),
                    count(row.n),
                    number(row.mean),
                    number(row.sd),
                ]
            },
        );
        self.add(
            (
                Section::Quality,
                "What came of the replies",
                "Group||Answered|Refused|Filtered|Truncated|Unanswered|Invalid|Mean could be|On valid options",
                "outcomes",
            ),
            &[
                ("", "Only answered replies are scored, and none is asked again."),
                ("Mean could be", "The bounds put all the other replies at one end of the scale."),
                ("On valid options", "The last column is the embedded model's probability on valid options."),
            ],
            |panel| &panel.response,
            |panel, index, row| {
                let counts = panel.outcomes[index * Outcome::ALL.len()..]
                    .iter()
                    .take(Outcome::ALL.len())
                    .map(|outcome| count(outcome.count));
                let bounds = interval(row.mean_low.filter(|_| row.answered < row.draws), row.mean_high);
                [row.group.to_string()]
                    .into_iter()
                    .chain(counts)
                    .chain([bounds, or_dash(row.valid_share, percent)])
                    .collect()
            },
        );
        self.add(
            (
                Section::Quality,
                "Where the rows went",
                "||Read|Filtered out|In no group|In several|Incomplete|Scored",
                "rows",
            ),
            &[("", "Filtered out: previews, rows that fail the study's filter, and rows with a weight of 0.")],
            |panel| panel.row_count.as_slice(),
            |_, _, row| {
                [row.read, row.filtered_out, row.no_group, row.several_groups, row.incomplete, row.scored]
                    .map(count)
                    .to_vec()
            },
        );
    }
}

/// Every table that has data, in the report's order.
pub fn all(view: &View) -> Vec<Exhibit> {
    let mut builder = Builder {
        view,
        exhibits: Vec::new(),
    };
    builder.disparity();
    builder.misalignment();
    builder.gaps();
    builder.details();
    builder
        .exhibits
        .sort_by_key(|exhibit| exhibit.section as u8);
    builder.exhibits
}
