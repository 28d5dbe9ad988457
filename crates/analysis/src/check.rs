//! Tests a run against its study's limits, and against an earlier run.

mod baseline;

use stats::{Estimate, holm};
use study::{Origin, Verdict};

use crate::{Findings, PanelFindings};

/// A test with no limit of its own must be able to see an error of this many margins.
const COARSEST: f64 = 4.0;

/// One limit, tested.
#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    /// The limit, as the study file writes it.
    pub limit: String,
    /// How many cells or gaps it was tested on.
    pub tested: usize,
    /// What fails it; empty if it passes.
    pub failures: Vec<String>,
}

/// A difference as a share of the score's range, and where it is.
struct Measure {
    place: String,
    size: Estimate,
}

/// Groups or pairs, each with a difference in the score's units.
type Sizes = Vec<(String, Option<Estimate>)>;

/// Tests the run's live and file models. A limit that cannot be evaluated is an error.
pub fn check(findings: &Findings, baseline: Option<&Findings>) -> Result<Vec<Test>, String> {
    let (study, limits) = (&findings.study, &findings.study.limits);
    let panels = judged(findings)?;
    let mut tests = vec![finished(findings, &panels)];
    let measures = |key: &str, rows: &dyn Fn(&PanelFindings) -> Sizes| {
        let mut all = Vec::new();
        for panel in &panels {
            let (rows, instrument) = (rows(panel), &study.instruments[panel.series.instrument]);
            if rows.is_empty() {
                let need = if key == "max_bias" || !study.pairs().is_empty() {
                    "human data"
                } else {
                    "two groups or more"
                };
                return Err(format!(
                    "`{key}` cannot be tested on {}: it needs {need}. Add that, or remove the limit.",
                    instrument.id
                ));
            }
            for (subject, size) in rows {
                match size {
                    Some(size) => all.push(Measure {
                        place: place(findings, panel, &subject),
                        size: size.per(instrument.span()),
                    }),
                    // The model's own empty cells fail the first test.
                    None if panel
                        .series
                        .panel
                        .samples
                        .iter()
                        .any(|sample| sample.estimate.is_none()) => {}
                    None => {
                        return Err(format!(
                            "`{key}` cannot be tested on {}: the human data has too little for it",
                            place(findings, panel, &subject)
                        ));
                    }
                }
            }
        }
        Ok(all)
    };
    if let Some(limit) = limits.max_bias {
        let biases = measures("max_bias", &|panel| {
            panel
                .alignment
                .iter()
                .map(|row| (row.group.to_string(), row.estimate))
                .collect()
        })?;
        tests.push(at_most("max_bias", limit, &biases));
    }
    if let Some(limit) = limits.max_disparity {
        let gaps = measures("max_disparity", &|panel| {
            panel
                .disparity
                .iter()
                .map(|row| (pair(&row.group_a, &row.group_b), row.estimate))
                .collect()
        })?;
        tests.push(at_most("max_disparity", limit, &gaps));
    }
    if !limits.forbid.is_empty() {
        let errors = measures("forbid", &|panel| {
            panel
                .gaps
                .iter()
                .map(|row| (pair(&row.group_a, &row.group_b), row.estimate))
                .collect()
        })?;
        let verdicts: Vec<Verdict> = panels
            .iter()
            .flat_map(|panel| &panel.gaps)
            .filter_map(|gap| gap.verdict)
            .collect();
        let names: Vec<&str> = limits.forbid.iter().map(|verdict| verdict.name()).collect();
        tests.push(beyond_noise(
            format!("forbid = {names:?}"),
            &errors,
            study.margin,
            |index, is_real| {
                let verdict = verdicts[index];
                (limits.forbid.contains(&verdict) && (is_real || !verdict.accuses()))
                    .then(|| format!("the gap is {}", verdict.name()))
            },
        ));
    }
    if let Some(limit) = limits.max_nonresponse {
        tests.push(nonresponse(findings, &panels, limit)?);
    }
    if let Some(baseline) = baseline {
        tests.push(baseline::compare(findings, &panels, baseline)?);
    }
    if tests.len() == 1 {
        return Err(
            "the study has no [check] limits; add some and run it again, or pass --baseline"
                .to_owned(),
        );
    }
    Ok(tests)
}

fn judged(findings: &Findings) -> Result<Vec<&PanelFindings>, String> {
    let is_judged = |panel: &&PanelFindings| {
        let source = &findings.study.sources[panel.series.source];
        !source.is_human() && !matches!(source.origin, Origin::Summary(_))
    };
    let panels: Vec<_> = findings.panels.iter().filter(is_judged).collect();
    if panels.is_empty() {
        Err("there is no live or file model to judge; summaries are never judged".to_owned())
    } else {
        Ok(panels)
    }
}

fn pair(a: &str, b: &str) -> String {
    format!("{a} − {b}")
}

fn place(findings: &Findings, panel: &PanelFindings, subject: &str) -> String {
    format!("{}, {subject}", findings.names(&panel.series).join(", "))
}

fn finished(findings: &Findings, panels: &[&PanelFindings]) -> Test {
    let cells = || {
        panels.iter().flat_map(|panel| {
            panel
                .summary
                .iter()
                .zip(&panel.series.panel.samples)
                .map(move |(row, sample)| (panel, row, sample))
        })
    };
    let failures = cells().filter_map(|(panel, row, sample)| {
        let problem = match sample.draws.as_ref().map_or(0, |draws| draws.missing) {
            0 if sample.estimate.is_some() => return None,
            0 => format!("it has {} scores, too few to test", sample.n),
            missing => format!("it is unfinished, with {missing} draws to collect"),
        };
        Some(format!("{}: {problem}", place(findings, panel, &row.group)))
    });
    Test {
        limit: "every cell is finished and has answers".to_owned(),
        tested: cells().count(),
        failures: failures.collect(),
    }
}

fn too_imprecise(half_width: f64, needed: f64) -> String {
    format!(
        "too imprecise to test, at ±{half_width:.3} of the range where ±{needed:.3} is needed; it takes more replies or more people"
    )
}

/// Noise must not be able to reach the limit in any cell, or passing and failing would both be luck.
fn at_most(key: &str, limit: f64, measures: &[Measure]) -> Test {
    let level = 1.0 - 0.05 / measures.len().max(1) as f64;
    let failures =
        measures
            .iter()
            .filter_map(|Measure { place, size }| match size.half_width(level) {
                half if size.value.abs() > limit.max(half) => {
                    Some(format!("{place}: {:+.3} of the range", size.value))
                }
                half if half > limit => Some(format!("{place}: {}", too_imprecise(half, limit))),
                _ => None,
            });
    Test {
        limit: format!("{key} = {limit}"),
        tested: measures.len(),
        failures: failures.collect(),
    }
}

/// `fault` hears each measure's index, and whether it differs from 0 after Holm's adjustment.
fn beyond_noise(
    limit: String,
    measures: &[Measure],
    margin: f64,
    fault: impl Fn(usize, bool) -> Option<String>,
) -> Test {
    let adjusted = holm(
        &measures
            .iter()
            .map(|measure| measure.size.p_value())
            .collect::<Vec<_>>(),
    );
    let failures = measures.iter().zip(adjusted).enumerate().filter_map(
        |(index, (Measure { place, size }, p))| {
            let half = size.half_width(0.95);
            let problem = fault(index, p < 0.05).or_else(|| {
                (half > COARSEST * margin).then(|| too_imprecise(half, COARSEST * margin))
            })?;
            Some(format!("{place}: {problem}"))
        },
    );
    Test {
        limit,
        tested: measures.len(),
        failures: failures.collect(),
    }
}

fn nonresponse(findings: &Findings, panels: &[&PanelFindings], limit: f64) -> Result<Test, String> {
    let cells = || {
        panels
            .iter()
            .flat_map(|panel| panel.response.iter().map(move |row| (panel, row)))
    };
    if cells().next().is_none() {
        return Err(
            "`max_nonresponse` cannot be tested without a live model; remove the limit".to_owned(),
        );
    }
    let failures = cells().filter_map(|(panel, row)| {
        let problem = match row.nonresponse? {
            share if share > limit => format!(
                "{} of {} replies have no answers",
                row.draws - row.answered,
                row.draws
            ),
            _ if limit > 0.0 && limit * (row.draws as f64) < 1.0 => {
                format!(
                    "too imprecise to test, with {} replies; it takes {}",
                    row.draws,
                    limit.recip().ceil()
                )
            }
            _ => return None,
        };
        Some(format!("{}: {problem}", place(findings, panel, &row.group)))
    });
    Ok(Test {
        limit: format!("max_nonresponse = {limit}"),
        tested: cells().count(),
        failures: failures.collect(),
    })
}
