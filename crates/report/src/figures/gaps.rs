//! A model's gaps between groups, against the human gaps.

use std::collections::BTreeSet;

use analysis::{PanelFindings, rows};

use super::canvas::{Axis, BAND, Canvas, GRID, Look, MUTED, WIDTH};
use crate::View;
use crate::format::pair;

/// Up to this many pairs have their own marks and intervals; more are marked by verdict.
const NAMED_PAIRS: usize = 6;
const MAX_POINTS: usize = 3000;
const LEFT: f64 = 66.0;
const SIDE: f64 = WIDTH - LEFT - 44.0;

pub fn draw(view: &View, panel: &PanelFindings) -> Option<String> {
    let (humans, unit) = (
        view.findings.humans(panel.series.instrument)?,
        100.0 / view.instrument(&panel.series).span(),
    );
    let is_named = panel.gaps.len() <= NAMED_PAIRS;
    let spread = |row: &rows::Disparity| {
        Some(
            [
                row.ci_low.filter(|_| is_named).or(row.difference)?,
                row.difference?,
                row.ci_high.filter(|_| is_named).or(row.difference)?,
            ]
            .map(|gap| gap * unit),
        )
    };
    let points = panel
        .gaps
        .iter()
        .zip(humans.disparity.iter().zip(&panel.disparity))
        .filter_map(|(gap, (human, model))| Some((gap, spread(human)?, spread(model)?)));
    let points: Vec<_> = points
        .step_by(panel.gaps.len().div_ceil(MAX_POINTS).max(1))
        .collect();
    points.first()?;

    let margin = 100.0 * view.study.margin;
    let reach = 1.1
        * points
            .iter()
            .flat_map(|(_, x, y)| x.iter().chain(y))
            .fold(2.0 * margin, |reach, gap| reach.max(gap.abs()));
    let mut canvas = Canvas::of_series(view, &panel.series, "Model gaps against human gaps");
    let top = canvas.y + 4.0;
    let (across, up) = (
        Axis {
            low: -reach,
            high: reach,
            from: LEFT,
            to: LEFT + SIDE,
        },
        Axis {
            low: -reach,
            high: reach,
            from: top + SIDE,
            to: top,
        },
    );
    let at = |x: f64, y: f64| (across.at(x), up.at(y));
    let corners = [
        (-reach, -reach),
        (margin - reach, -reach),
        (reach, reach - margin),
        (reach, reach),
        (reach - margin, reach),
        (-reach, margin - reach),
    ];
    let band: Vec<String> = corners
        .iter()
        .map(|&(x, y)| at(x, y))
        .map(|(x, y)| format!("{x:.1} {y:.1}"))
        .collect();
    canvas.backdrop(
        &format!("M{}z", band.join("L")),
        &format!("fill=\"{BAND}\""),
    );
    for (value, label) in up.ticks("%") {
        canvas.backdrop(
            &format!("M{LEFT} {:.1}h{SIDE}", up.at(value)),
            &format!("stroke=\"{GRID}\""),
        );
        canvas.text(LEFT - 5.0, up.at(value), "end", &label);
    }
    canvas.upright_text(12.0, top + SIDE / 2.0, "middle", "Model gap, of the scale");
    canvas.line(at(-reach, 0.0), at(reach, 0.0), MUTED, 1.0);
    canvas.line(at(0.0, -reach), at(0.0, reach), MUTED, 1.0);

    let by_verdict =
        |verdict: study::Verdict| Look::plain((verdict as usize + 5) % 7 % 6, !verdict.accuses());
    let mut legend = Vec::new();
    for (index, (gap, x, y)) in points.iter().enumerate() {
        let look = if is_named {
            Look::plain(index, false)
        } else {
            gap.verdict.map_or(Look::plain(0, true), by_verdict)
        };
        if is_named {
            canvas.line(at(x[0], y[1]), at(x[2], y[1]), MUTED, 1.2);
            canvas.line(at(x[1], y[0]), at(x[1], y[2]), MUTED, 1.2);
            legend.push((
                look,
                pair(&gap.group_a, &gap.group_b)
                    + &gap
                        .verdict
                        .map_or(String::new(), |verdict| format!(": {}", verdict.name())),
            ));
        }
        canvas.mark(across.at(x[1]), up.at(y[1]), look);
    }
    if !is_named {
        let verdicts: BTreeSet<_> = points.iter().filter_map(|(gap, ..)| gap.verdict).collect();
        legend = verdicts
            .into_iter()
            .map(|verdict| (by_verdict(verdict), verdict.name().to_owned()))
            .collect();
    }
    canvas.y = top + SIDE + 2.0;
    canvas.axis(&across, top, "%", "Human gap, of the scale");
    canvas.legend(
        legend.iter().map(|(look, label)| (*look, label.as_str())),
        false,
    );
    Some(canvas.finish())
}
