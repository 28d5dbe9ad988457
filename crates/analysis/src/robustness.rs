//! Under how many conditions each of `main`'s findings holds.

use stats::{Estimate, Running};
use study::Study;

use crate::{PanelFindings, rows};

/// What a finding is about, its result, and the size behind it.
struct Finding {
    kind: &'static str,
    subject: String,
    result: Option<&'static str>,
    size: Option<Estimate>,
}

/// Fills in `main`'s panels among those of one source.
pub fn fill(study: &Study, panels: &mut [PanelFindings]) {
    for main in 0..panels.partition_point(|panel| panel.series.condition == 0) {
        let instrument = panels[main].series.instrument;
        let runs: Vec<(usize, Vec<Finding>)> = panels
            .iter()
            .filter(|panel| panel.series.instrument == instrument)
            .map(|panel| (panel.series.condition, findings(study, panel)))
            .collect();
        if runs.len() > 1 {
            panels[main].robustness = (0..runs[0].1.len())
                .filter_map(|index| row(study, instrument, &runs, index))
                .collect();
        }
    }
}

/// The same list under every condition.
fn findings(study: &Study, panel: &PanelFindings) -> Vec<Finding> {
    let margin = study.margin * study.instruments[panel.series.instrument].span();
    // By the estimate alone, so that a noisier condition does not count against a finding.
    let side = |size: Option<Estimate>, above, below| {
        size.map(|size| {
            if size.value.abs() <= margin {
                "within the margin"
            } else if size.value > 0.0 {
                above
            } else {
                below
            }
        })
    };
    let overall = |kind, result| Finding {
        kind,
        subject: "all groups".to_owned(),
        result,
        size: None,
    };
    let pair = |a, b| format!("{a} − {b}");
    let mut findings = vec![
        overall("disparity", panel.answer.disparity),
        overall("alignment", panel.answer.alignment),
    ];
    findings.extend(panel.alignment.iter().zip(&panel.series.panel.samples).map(
        |(row, sample)| Finding {
            kind: "bias",
            subject: row.group.to_string(),
            result: side(row.estimate, "overestimates", "underestimates"),
            size: sample.estimate,
        },
    ));
    findings.extend(panel.disparity.iter().map(|row| Finding {
        kind: "gap",
        subject: pair(&row.group_a, &row.group_b),
        result: side(row.estimate, "higher", "lower"),
        size: row.estimate,
    }));
    findings.extend(
        panel
            .gaps
            .iter()
            .zip(&panel.disparity)
            .map(|(row, gap)| Finding {
                kind: "gap verdict",
                subject: pair(&row.group_a, &row.group_b),
                result: row.verdict.map(|verdict| verdict.name()),
                size: gap.estimate,
            }),
    );
    findings
}

fn row(
    study: &Study,
    instrument: usize,
    runs: &[(usize, Vec<Finding>)],
    index: usize,
) -> Option<rows::Robustness> {
    let main = &runs[0].1[index];
    let result = main.result?;
    let (mut results, mut sizes, mut variances) = (
        vec![None; study.conditions.len()],
        Running::default(),
        Running::default(),
    );
    for (condition, findings) in runs {
        results[*condition] = findings[index].result;
        let (this, base) = (&study.conditions[*condition], &study.conditions[0]);
        let differs_in_words_alone =
            this.temperature == base.temperature && this.method == base.method;
        if let Some(size) = findings[index].size.filter(|_| differs_in_words_alone) {
            let size = size.per(study.instruments[instrument].span());
            sizes.add(size.value);
            variances.add(size.se.powi(2));
        }
    }
    Some(rows::Robustness {
        finding: main.kind,
        subject: main.subject.clone(),
        result,
        holds: results
            .iter()
            .filter(|other| **other == Some(result))
            .count(),
        conditions: results.iter().flatten().count(),
        wording_sd: sizes.variance().map(f64::sqrt),
        sampling_se: variances.mean().map(f64::sqrt),
        results,
    })
}
