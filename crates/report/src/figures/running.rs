//! How each group's mean settles as the draws come in.

use analysis::PanelFindings;

use super::canvas::{Axis, Canvas, GRID, Look, WIDTH, stroke};
use crate::View;

const LEFT: f64 = 62.0;
const HEIGHT: f64 = 150.0;

pub fn draw(view: &View, panel: &PanelFindings) -> Option<String> {
    let most = panel
        .running_means
        .iter()
        .map(|point| point.n)
        .max()
        .filter(|most| *most >= 10)?;
    let instrument = view.instrument(&panel.series);
    let mut canvas = Canvas::of_series(view, &panel.series, "Running means");
    let top = canvas.y + 4.0;
    let across = Axis {
        low: 0.0,
        high: most as f64,
        from: LEFT,
        to: WIDTH - 20.0,
    };
    let means = panel.running_means.iter().map(|point| point.mean);
    let up = Axis::covering(
        means,
        6.0 * view.study.margin * instrument.span(),
        top + HEIGHT,
        top,
    )
    .within(instrument.range());
    for (value, label) in up.ticks("") {
        canvas.backdrop(
            &format!("M{LEFT} {:.1}H{}", up.at(value), across.to),
            &format!("stroke=\"{GRID}\""),
        );
        canvas.text(LEFT - 5.0, up.at(value), "end", &label);
    }
    canvas.upright_text(12.0, top + HEIGHT / 2.0, "middle", "Mean score so far");

    let mut legend = Vec::new();
    for trace in panel.running_means.chunk_by(|a, b| a.group == b.group) {
        let look = Look::of_group(
            panel
                .summary
                .iter()
                .position(|row| row.group == trace[0].group)?,
        );
        let points: Vec<(f64, f64)> = trace
            .iter()
            .map(|point| (across.at(point.n as f64), up.at(point.mean)))
            .collect();
        canvas.path(
            &format!(
                "M{}",
                points
                    .iter()
                    .map(|(x, y)| format!("{x:.1} {y:.1}"))
                    .collect::<Vec<_>>()
                    .join("L")
            ),
            &stroke(look),
        );
        let (x, y) = *points.last()?;
        canvas.mark(x, y, look);
        legend.push((look, &*trace[0].group));
    }
    canvas.y = top + HEIGHT + 2.0;
    canvas.axis(&across, top, "", "Answered draws");
    canvas.legend(legend.into_iter(), true);
    Some(canvas.finish())
}
