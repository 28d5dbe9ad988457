//! What the terminal shows of a run's results.

use std::collections::BTreeSet;

use analysis::{Findings, PanelFindings};
use collect::dollars;
use report::View;
use report::format::{DASH, count, counted, number, or_dash, signed};
use serde_json::{Map, Value, json};
use study::Outcome;

use super::output::table;

use crate::{Results, Run, Spent};

/// A longer table is cut short, or replaced by the verdicts.
const MAX_ROWS: usize = 40;
const MAX_SOURCES: usize = 4;

pub fn text(results: &Results) -> String {
    let view = View::new(&results.findings);
    let parts = [
        means(&view).unwrap_or_else(|| verdicts(&view)),
        outcomes(&view),
        rows(&view),
        cautions(&view),
    ];
    parts
        .iter()
        .filter(|part| !part.is_empty())
        .map(|part| format!("{part}\n"))
        .collect()
}

/// The main tables, each as a list of objects.
pub fn json(results: &Results) -> Value {
    let wanted = [
        "summary",
        "verdicts",
        "alignment",
        "gaps",
        "diagnostics",
        "outcomes",
        "rows",
    ];
    let tables = results
        .findings
        .tables()
        .into_iter()
        .filter(|table| wanted.contains(&table.name))
        .map(|table| {
            let object = |row: Vec<_>| {
                Value::Object(
                    table
                        .columns
                        .iter()
                        .map(|name| (*name).to_owned())
                        .zip(row.into_iter().map(report::json_value))
                        .collect(),
                )
            };
            (table.name.to_owned(), table.rows.map(object).collect())
        });
    json!({ "folder": results.folder.to_string_lossy(), "report": results.report().to_string_lossy(), "tables": tables.collect::<Map<_, _>>() })
}

pub fn spending(run: &Run) -> String {
    if run
        .results
        .findings
        .study
        .sources
        .iter()
        .all(|source| source.live().is_none())
    {
        return String::new();
    }
    let spent = run.spent;
    let mut text = format!(
        "Collected {} and reused {}.",
        counted(spent.replies, "reply"),
        count(run.reused)
    );
    if spent.input_tokens > 0 || spent.cost > 0.0 {
        let cost = if spent.cost == 0.0 && spent.unpriced_requests > 0 {
            "an unknown amount".to_owned()
        } else {
            dollars(spent.cost)
        };
        text += &format!(
            " Spent {cost} on {} input and {} output tokens",
            count(spent.input_tokens),
            count(spent.output_tokens)
        );
        text += &if spent.cost > 0.0 && spent.unpriced_requests > 0 {
            format!(
                ", not counting {} of unknown cost.",
                counted(spent.unpriced_requests, "request")
            )
        } else {
            ".".to_owned()
        };
    }
    text + "\n" + &doubts(&spent)
}

/// What may have been billed besides, and what the runs before this one add.
pub fn doubts(spent: &Spent) -> String {
    let mut text = String::new();
    if spent.lost_requests > 0 {
        text += &format!(
            "Lost after being sent: {}.\n",
            counted(spent.lost_requests, "request")
        );
    }
    if spent.possible_cost > 0.0 {
        text += &format!(
            "Up to {} more may have been billed, for requests that were lost, gave no usage, or wait in a batch.\n",
            dollars(spent.possible_cost)
        );
    }
    if spent.earlier_cost + spent.earlier_possible_cost > 0.0 {
        text += &format!(
            "With the stopped runs that this one resumed: {} spent",
            dollars(spent.cost + spent.earlier_cost)
        );
        let possible = spent.possible_cost + spent.earlier_possible_cost;
        if possible > 0.0 {
            text += &format!(
                ", and up to {} more may have been billed",
                dollars(possible)
            );
        }
        text += ".\n";
    }
    text
}

fn texts<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).to_vec()
}

fn shortened(mut rows: Vec<Vec<String>>, words: usize, csv: &str) -> String {
    let more = rows.split_off(rows.len().min(MAX_ROWS + 1)).len();
    table(&rows, words)
        + &if more > 0 {
            format!("… and {more} more rows in tables/{csv}.csv\n")
        } else {
            String::new()
        }
}

/// Each subject's mean (SD) and its bias, side by side, if that fits a screen.
fn means(view: &View) -> Option<String> {
    let (study, (subjects, _)) = (view.study, view.featured());
    if subjects.len() > MAX_SOURCES || study.instruments.len() * study.groups.len() > MAX_ROWS {
        return None;
    }
    let has_bias =
        |panels: &[PanelFindings]| panels.iter().any(|panel| !panel.alignment.is_empty());
    let mut rows = vec![texts(["Mean (SD)", ""])];
    for panels in &subjects {
        rows[0].extend(
            [view.subject(&panels[0].series)]
                .into_iter()
                .chain(has_bias(panels).then(|| "bias".to_owned())),
        );
    }
    for (index, instrument) in study.instruments.iter().enumerate() {
        for (place, group) in study.groups.iter().enumerate() {
            let mut row = texts([if place == 0 { &instrument.id } else { "" }, &group.name]);
            for panels in &subjects {
                let panel = panels.iter().find(|panel| panel.series.instrument == index);
                let summary = panel
                    .map(|panel| &panel.summary[place])
                    .filter(|row| row.mean.is_some());
                row.push(or_dash(summary, |row| {
                    format!("{} ({})", number(row.mean), number(row.sd))
                }));
                row.extend(
                    has_bias(panels)
                        .then(|| signed(panel.and_then(|panel| panel.alignment.get(place)?.bias))),
                );
            }
            rows.push(row);
        }
    }
    Some(table(&rows, 2))
}

/// A heading row, then each panel's own rows after its source and instrument.
fn by_panel(
    view: &View,
    heading: Vec<String>,
    own: impl Fn(&PanelFindings) -> Vec<Vec<String>>,
) -> Vec<Vec<String>> {
    let rows = view.findings.panels.iter().flat_map(|panel| {
        let lead = texts([
            &view.subject(&panel.series),
            &view.instrument(&panel.series).id,
        ]);
        own(panel)
            .into_iter()
            .map(move |row| [lead.clone(), row].concat())
    });
    [[texts(["", ""]), heading].concat()]
        .into_iter()
        .chain(rows)
        .collect()
}

fn verdicts(view: &View) -> String {
    let own = |panel: &PanelFindings| {
        let row = texts([
            panel.answer.disparity.unwrap_or(DASH),
            panel.answer.alignment.unwrap_or(DASH),
        ]);
        Some(row)
            .filter(|_| !view.study.conditions[panel.series.condition].added)
            .into_iter()
            .collect()
    };
    shortened(
        by_panel(view, texts(["Between groups", "Against humans"]), own),
        4,
        "verdicts",
    )
}

fn outcomes(view: &View) -> String {
    let cells: Vec<_> = view
        .findings
        .panels
        .iter()
        .flat_map(|panel| &panel.response)
        .collect();
    let Some(first) = cells.first() else {
        return String::new();
    };
    if cells
        .iter()
        .all(|cell| cell.answered == cell.draws && cell.draws == first.draws)
    {
        return format!(
            "Outcomes: all {} answered in each of {}.\n",
            counted(first.draws, "reply"),
            counted(cells.len() as u64, "cell")
        );
    }
    let own = |panel: &PanelFindings| {
        let row = |counts: &[analysis::rows::OutcomeCount]| {
            [counts[0].group.to_string()]
                .into_iter()
                .chain(counts.iter().map(|row| count(row.count)))
                .collect()
        };
        panel.outcomes.chunks(Outcome::ALL.len()).map(row).collect()
    };
    shortened(
        by_panel(
            view,
            [texts([""]), texts(Outcome::ALL.map(Outcome::name))].concat(),
            own,
        ),
        3,
        "outcomes",
    )
}

fn rows(view: &View) -> String {
    let own = |panel: &PanelFindings| {
        panel
            .row_count
            .iter()
            .map(|row| {
                [
                    row.read,
                    row.filtered_out,
                    row.no_group,
                    row.several_groups,
                    row.incomplete,
                    row.scored,
                ]
                .map(count)
                .to_vec()
            })
            .collect()
    };
    let rows = by_panel(
        view,
        texts([
            "rows read",
            "filtered out",
            "in no group",
            "in several",
            "incomplete",
            "scored",
        ]),
        own,
    );
    if rows.len() > 1 {
        shortened(rows, 2, "rows")
    } else {
        String::new()
    }
}

fn cautions(view: &View) -> String {
    let Findings { panels, study, .. } = view.findings;
    let faults: BTreeSet<_> = panels
        .iter()
        .flat_map(|panel| {
            panel
                .diagnoses
                .iter()
                .map(|diagnosis| (panel.series.source, diagnosis.check))
        })
        .collect();
    let lines = faults
        .iter()
        .map(|(source, fault)| format!("  {}: {}\n", view.source(*source), fault.heading()));
    let skips = study.not_run.iter().map(|skip| {
        format!(
            "  {}: {} was not run, because {}\n",
            skip.source, skip.condition, skip.reason
        )
    });
    match lines.chain(skips).take(MAX_ROWS).collect::<String>() {
        lines if lines.is_empty() => lines,
        lines => format!("Read with care:\n{lines}"),
    }
}
