//! Figures with one row to a mean: scores, bias and ranks.

use analysis::{PanelFindings, rows};

use super::Drawn;
use super::canvas::{Axis, BAND, Canvas, GRID, INK, Look, MUTED, PAD, WIDTH, after_labels};
use crate::View;
use crate::format::{number, percent, signed_percent};

const ROW: f64 = 22.0;
const LABELS: f64 = 128.0;
/// The plot ends here, and each row's value stands to its right.
const END: f64 = WIDTH - 54.0;
/// Instruments share a figure of bias while it has no more rows than this.
const SHARED_ROWS: usize = 18;

pub fn after_groups(view: &View) -> f64 {
    after_labels(
        view.study.groups.iter().map(|group| group.name.as_str()),
        LABELS,
    )
}

pub fn score_title((low, high): (f64, f64)) -> String {
    format!("Mean score (scale {low} to {high})")
}

fn point(canvas: &mut Canvas, axis: &Axis, row: &rows::Summary, y: f64, look: Look) {
    if let Some(mean) = row.mean {
        canvas.whisker(axis, (row.ci_low, row.ci_high), y, look.colour);
        canvas.mark(axis.at(mean), y, look);
    }
}

pub fn of_groups(view: &View, panel: &PanelFindings) -> Option<String> {
    panel.summary.iter().find_map(|row| row.mean)?;
    let instrument = view.instrument(&panel.series);
    let margin = view.study.margin * instrument.span();
    // Never so close that a gap which does not matter looks wide.
    let ends = panel
        .summary
        .iter()
        .flat_map(|row| [row.mean, row.ci_low, row.ci_high])
        .flatten();
    let axis =
        Axis::covering(ends, 6.0 * margin, after_groups(view), END).within(instrument.range());
    let mut canvas = Canvas::of_series(view, &panel.series, "Mean scores by group");
    let top = canvas.y;
    for (group, row) in panel.summary.iter().enumerate() {
        let y = canvas.row(&row.group, axis.from, ROW);
        point(&mut canvas, &axis, row, y, Look::of_group(group));
        canvas.text(WIDTH - PAD, y, "end", &number(row.mean));
    }
    canvas.axis(&axis, top, "", &score_title(instrument.range()));
    let y = canvas.row("margin", axis.from.max(60.0), 16.0);
    let start = axis.from.max(60.0);
    canvas.line(
        (start, y),
        (start + axis.at(axis.low + margin) - axis.from, y),
        MUTED,
        4.0,
    );
    Some(canvas.finish())
}

pub fn against_humans(view: &View, panel: &PanelFindings) -> Option<String> {
    panel.alignment.iter().find_map(|row| row.bias)?;
    let (humans, (low, high)) = (
        view.findings.humans(panel.series.instrument)?,
        view.instrument(&panel.series).range(),
    );
    let axis = Axis {
        low,
        high,
        from: after_groups(view),
        to: WIDTH - 16.0,
    };
    let mut canvas = Canvas::of_series(view, &panel.series, "Model and human means");
    let top = canvas.y;
    for (group, (model, human)) in panel.summary.iter().zip(&humans.summary).enumerate() {
        let y = canvas.row(&model.group, axis.from, ROW + 4.0);
        if let Some((model, human)) = model.mean.zip(human.mean) {
            canvas.line(
                (axis.at(model), y - 3.0),
                (axis.at(human), y + 3.0),
                GRID,
                3.0,
            );
        }
        point(&mut canvas, &axis, human, y + 3.0, Look::plain(0, true));
        point(&mut canvas, &axis, model, y - 3.0, Look::of_group(group));
    }
    canvas.axis(&axis, top, "", &score_title((low, high)));
    canvas.legend(
        [
            (Look::plain(0, false), "model (in colour)"),
            (Look::plain(0, true), "humans"),
        ]
        .into_iter(),
        false,
    );
    Some(canvas.finish())
}

/// All on one axis, so that models and instruments compare by eye.
pub fn bias<'a>(view: &View, subjects: &[&'a [PanelFindings]]) -> Vec<Drawn<'a>> {
    let percents = |panel: &PanelFindings, row: &rows::Alignment| {
        [row.ci_low, row.bias, row.ci_high]
            .map(|bias| Some(100.0 * bias? / view.instrument(&panel.series).span()))
    };
    let margin = 100.0 * view.study.margin;
    let all = subjects
        .iter()
        .copied()
        .flatten()
        .flat_map(|panel| panel.alignment.iter().flat_map(|row| percents(panel, row)))
        .flatten();
    let axis = Axis::covering(
        all.chain([-2.0 * margin, 2.0 * margin]),
        0.0,
        after_groups(view),
        END,
    );
    let has_bias = |panel: &&PanelFindings| panel.alignment.iter().any(|row| row.bias.is_some());

    let chunks = subjects
        .iter()
        .flat_map(|panels| panels.chunks((SHARED_ROWS / view.study.groups.len()).max(1)));
    let drawn = chunks
        .filter(|panels| panels.iter().any(|panel| has_bias(&panel)))
        .map(|panels| {
            let mut canvas = Canvas::new(
                "Standardized bias",
                &view.subject(&panels[0].series),
                "Bars by instrument and group",
                WIDTH,
            );
            for panel in panels.iter().filter(has_bias) {
                canvas.y += 3.0;
                canvas.paragraph(
                    &view.instrument(&panel.series).name,
                    11.0,
                    " font-weight=\"bold\"",
                );
                let top = canvas.y;
                for (group, row) in panel.alignment.iter().enumerate() {
                    let (y, [low, bias, high]) = (
                        canvas.row(&row.group, axis.from, ROW - 3.0),
                        percents(panel, row),
                    );
                    if let Some(bias) = bias {
                        canvas.line(
                            (axis.at(0.0), y),
                            (axis.at(bias), y),
                            Look::of_group(group).colour,
                            12.0,
                        );
                        canvas.whisker(&axis, (low, high), y, INK);
                        canvas.text(WIDTH - PAD, y, "end", &signed_percent(bias / 100.0));
                    }
                }
                let bottom = canvas.y;
                canvas.backdrop(
                    &format!(
                        "M{:.1} {top:.1}H{:.1}V{bottom:.1}H{0:.1}z",
                        axis.at(-margin),
                        axis.at(margin)
                    ),
                    &format!("fill=\"{BAND}\""),
                );
                canvas.line((axis.at(0.0), top), (axis.at(0.0), bottom), MUTED, 1.0);
            }
            canvas.axis(&axis, canvas.y, "%", "Model less humans, of the scale");
            (canvas.finish(), panels)
        });
    drawn.collect()
}

pub fn ranking(view: &View) -> Option<String> {
    let ranks: Vec<&rows::Rank> = view
        .findings
        .ranking
        .iter()
        .filter(|rank| rank.condition == 0)
        .collect();
    ranks.get(1)?;
    let highest = ranks
        .iter()
        .map(|rank| rank.ci_high)
        .fold(view.study.margin, f64::max);
    let axis = Axis {
        low: 0.0,
        high: 108.0 * highest,
        from: after_labels(ranks.iter().map(|rank| view.source(rank.source)), LABELS),
        to: END,
    };
    let mut canvas = Canvas::new(
        "Misalignment",
        "All shared instruments and groups",
        "Models, best first",
        WIDTH,
    );
    let top = canvas.y;
    for rank in ranks {
        let y = canvas.row(view.source(rank.source), axis.from, ROW);
        canvas.whisker(
            &axis,
            (Some(100.0 * rank.ci_low), Some(100.0 * rank.ci_high)),
            y,
            INK,
        );
        canvas.mark(axis.at(100.0 * rank.misalignment), y, Look::plain(0, false));
        canvas.text(WIDTH - PAD, y, "end", &percent(rank.misalignment));
    }
    canvas.axis(&axis, top, "%", "Mean absolute bias, of the scale");
    Some(canvas.finish())
}
