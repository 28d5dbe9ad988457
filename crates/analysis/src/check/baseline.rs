//! Whether a run is worse than an earlier one.

use std::collections::HashSet;

use samples::Panel;
use stats::Estimate;

use super::{Measure, Test, beyond_noise, finished, judged, pair, place};
use crate::{Findings, PanelFindings};

pub fn compare(
    findings: &Findings,
    panels: &[&PanelFindings],
    baseline: &Findings,
) -> Result<Test, String> {
    let earlier = judged(baseline).map_err(|message| format!("in the baseline, {message}"))?;
    if let Some(failure) = finished(baseline, &earlier).failures.first() {
        return Err(format!(
            "the baseline is incomplete ({failure}); finish it first"
        ));
    }
    let signatures = |panels: &[&PanelFindings]| {
        panels
            .iter()
            .flat_map(|panel| signatures(&panel.series.panel))
            .collect::<HashSet<_>>()
    };
    if !signatures(panels).is_disjoint(&signatures(&earlier)) {
        return Err("the two runs share replies, so they would agree whatever changed. Run into a new folder, with another `seed` or `version`.".to_owned());
    }

    let (study, mut changes) = (&findings.study, Vec::new());
    for panel in panels {
        let instrument = &study.instruments[panel.series.instrument];
        let before = counterpart(findings, panels, panel, baseline, &earlier)?;
        let humans = findings
            .humans(panel.series.instrument)
            .map(|humans| &humans.series.panel);
        let mut add = |subject: &str, of: &dyn Fn(&Panel) -> Option<Estimate>| {
            let Some((now, then)) = of(&panel.series.panel).zip(of(&before)) else {
                return;
            };
            let human = humans.and_then(of);
            let size = human.map_or_else(|| now.minus(&then), |human| growth(now, then, human));
            changes.push((
                Measure {
                    place: place(findings, panel, subject),
                    size: size.per(instrument.span()),
                },
                human.is_some(),
            ));
        };
        for (index, group) in study.groups.iter().enumerate() {
            add(&group.name, &|panel| panel.samples[index].estimate);
        }
        for (a, b) in study.pairs() {
            add(
                &pair(&study.groups[a].name, &study.groups[b].name),
                &|panel| panel.gap(a, b),
            );
        }
    }
    let (measures, against_humans): (Vec<Measure>, Vec<bool>) = changes.into_iter().unzip();
    Ok(beyond_noise(
        "no worse than the baseline".to_owned(),
        &measures,
        study.margin,
        |index, is_real| match measures[index].size.value {
            change if against_humans[index] => (is_real && change > study.margin)
                .then(|| format!("misalignment grew by {change:.3} of the range")),
            change => (is_real && change.abs() > study.margin)
                .then(|| format!("it moved by {change:+.3} of the range")),
        },
    ))
}

/// How much further from the humans a figure is now. Both runs are set against today's humans,
/// whose error cancels unless the model has crossed to their other side.
fn growth(now: Estimate, then: Estimate, human: Estimate) -> Estimate {
    let (after, before) = (now.value - human.value, then.value - human.value);
    let crossing = Estimate {
        se: if after * before < 0.0 {
            2.0 * human.se
        } else {
            0.0
        },
        ..human
    };
    Estimate {
        value: after.abs() - before.abs(),
        ..now.minus(&then).minus(&crossing)
    }
}

/// What a panel's replies have in common with those same replies anywhere else.
fn signatures(panel: &Panel) -> Vec<String> {
    match panel
        .samples
        .iter()
        .map(|sample| Some(sample.draws.as_ref()?.signature.clone()))
        .collect()
    {
        Some(of_draws) => of_draws,
        None => vec![format!(
            "{:?}",
            panel
                .samples
                .iter()
                .map(|sample| (&sample.scores, &sample.items))
                .collect::<Vec<_>>()
        )],
    }
}

/// The baseline's panel for the same model, condition and instrument, with its groups in today's order.
/// When each run has one model, their names need not agree.
fn counterpart(
    findings: &Findings,
    panels: &[&PanelFindings],
    panel: &PanelFindings,
    baseline: &Findings,
    earlier: &[&PanelFindings],
) -> Result<Panel, String> {
    let has_one_model = |panels: &[&PanelFindings]| {
        panels
            .iter()
            .all(|panel| panel.series.source == panels[0].series.source)
    };
    let (names, skipped) = (
        findings.names(&panel.series),
        usize::from(has_one_model(panels) && has_one_model(earlier)),
    );
    let lacks = |what: &str| format!("the baseline lacks {what}; run the same study for both");
    let found = earlier
        .iter()
        .find(|other| baseline.names(&other.series)[skipped..] == names[skipped..])
        .ok_or_else(|| lacks(&names.join(", ")))?;
    if baseline.study.instruments[found.series.instrument].key()
        != findings.study.instruments[panel.series.instrument].key()
    {
        return Err(format!(
            "the baseline scores {} with another key; run the same study for both",
            names[2]
        ));
    }
    let index = |group: &study::Group| {
        baseline
            .study
            .groups
            .iter()
            .position(|other| other.name == group.name)
            .ok_or_else(|| lacks(&group.name))
    };
    let order: Vec<usize> = findings
        .study
        .groups
        .iter()
        .map(index)
        .collect::<Result<_, _>>()?;
    let Panel {
        samples,
        covariance,
    } = &found.series.panel;
    Ok(Panel {
        samples: order.iter().map(|&index| samples[index].clone()).collect(),
        covariance: covariance.as_ref().map(|all| {
            order
                .iter()
                .map(|&a| order.iter().map(|&b| all[a][b]).collect())
                .collect()
        }),
    })
}
