//! The grid of findings by conditions.

use analysis::PanelFindings;

use super::canvas::{Canvas, GRID, INK, Look, MUTED, PAD, SIZE, WIDTH, width, wrap};
use crate::View;

const LABELS: f64 = 186.0;
const COLUMN: f64 = 18.0;
/// With more findings than this, those about pairs of groups are left to the table.
const MAX_ROWS: usize = 24;

pub fn draw(view: &View, panel: &PanelFindings) -> Option<String> {
    panel.robustness.first()?;
    let names: Vec<Vec<String>> = view
        .study
        .conditions
        .iter()
        .map(|condition| wrap(&condition.name, SIZE, 130.0))
        .collect();
    let mut edges = vec![LABELS - 4.0];
    edges.extend(names.iter().scan(edges[0], |edge, lines| {
        *edge += COLUMN + 14.0 * (lines.len() - 1) as f64;
        Some(*edge)
    }));
    let total = (edges[names.len()] + 48.0).max(WIDTH);
    let mut canvas = Canvas::new(
        &view.instrument(&panel.series).name,
        &view.subject(&panel.series),
        "Findings by condition",
        total,
    );
    canvas.y += names
        .iter()
        .flatten()
        .map(|line| width(line, SIZE))
        .fold(0.0, f64::max)
        * 0.92
        + 4.0;
    for (lines, edge) in names.iter().zip(&edges) {
        for (index, line) in lines.iter().enumerate() {
            canvas.upright_text(
                edge + COLUMN / 2.0 + 14.0 * index as f64,
                canvas.y - 4.0,
                "start",
                line,
            );
        }
    }
    for row in panel
        .robustness
        .iter()
        .filter(|row| panel.robustness.len() <= MAX_ROWS || !row.finding.starts_with("gap"))
    {
        let label = match row.finding {
            "disparity" | "alignment" if row.result == "unclear" => {
                format!("{} unclear", row.finding)
            }
            "disparity" | "alignment" => row.result.to_owned(),
            _ => format!("{}: {}", row.subject, row.result),
        };
        canvas.line((PAD, canvas.y), (total - PAD, canvas.y), GRID, 1.0);
        let y = canvas.row(&label, LABELS, 19.0);
        for (result, edges) in row.results.iter().zip(edges.windows(2)) {
            let x = (edges[0] + edges[1]) / 2.0;
            match result {
                Some(result) if *result == row.result => canvas.mark(x, y, Look::plain(0, false)),
                Some(_) => canvas.path(
                    &format!("M{:.1} {:.1}l8 8m0-8l-8 8", x - 4.0, y - 4.0),
                    &format!("stroke=\"{INK}\" stroke-width=\"1.4\""),
                ),
                None => canvas.line((x - 3.0, y), (x + 3.0, y), MUTED, 1.0),
            }
        }
        canvas.text(
            total - PAD,
            y,
            "end",
            &format!("{}/{}", row.holds, row.conditions),
        );
    }
    Some(canvas.finish())
}
