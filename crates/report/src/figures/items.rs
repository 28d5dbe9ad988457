//! Each item's answers, as a small histogram for every group.

use analysis::PanelFindings;

use super::canvas::{Axis, Canvas, GRID, INK, LINE, Look, MUTED, PAD, SIZE, WIDTH, width};
use super::means::after_groups;
use crate::View;
use crate::format::number;

/// Items share a figure while it has no more rows than this.
const SHARED_ROWS: usize = 15;
const ROW: f64 = 27.0;
const TALLEST: f64 = 23.0;

pub fn draw(view: &View, panel: &PanelFindings) -> Vec<String> {
    let (instrument, samples) = (view.instrument(&panel.series), &panel.series.panel.samples);
    let options = &instrument.options;
    let tallest = panel
        .item_shares
        .iter()
        .map(|row| row.share)
        .fold(0.0, f64::max);
    let items: Vec<usize> = (0..instrument.items.len())
        .filter(|_| tallest > 0.0)
        .collect();
    let half_step = options
        .windows(2)
        .map(|pair| f64::from(pair[1].code - pair[0].code))
        .fold(f64::INFINITY, f64::min)
        / 2.0;
    let code = |option: usize| f64::from(options[option].code);
    let axis = Axis {
        low: code(0) - half_step,
        high: code(options.len() - 1) + half_step,
        from: after_groups(view),
        to: WIDTH - 48.0,
    };
    let bar = 0.86 * (axis.at(code(0) + half_step) - axis.from);

    let figures = items
        .len()
        .div_ceil((SHARED_ROWS / samples.len()).max(1))
        .max(1);
    let figure = |items: &[usize]| {
        let mut canvas = Canvas::of_series(view, &panel.series, "Answers to each item");
        for &index in items {
            let item = &instrument.items[index];
            canvas.y += 4.0;
            canvas.paragraph(
                &format!("{}{}", if item.reverse { "* " } else { "" }, item.text),
                SIZE,
                "",
            );
            canvas.y += 2.0;
            for (group, (sample, name)) in samples.iter().zip(&view.study.groups).enumerate() {
                let y = canvas.row(&name.name, axis.from, ROW);
                let base = y + TALLEST / 2.0;
                canvas.line((axis.from, base), (axis.to, base), GRID, 1.0);
                let shares = sample
                    .items
                    .get(index)
                    .map_or(&[][..], |answers| &answers.shares);
                let bars = shares
                    .iter()
                    .enumerate()
                    .filter(|(_, share)| **share > 0.0)
                    .map(|(option, share)| {
                        format!(
                            "M{:.1} {base:.1}v-{:.1}h{bar:.1}V{base:.1}z",
                            axis.at(code(instrument.keyed(index, option))) - bar / 2.0,
                            TALLEST * share / tallest
                        )
                    });
                canvas.path(
                    &bars.collect::<String>(),
                    &format!("fill=\"{}\"", Look::of_group(group).colour),
                );
                let mean = panel
                    .item_means
                    .get(group * instrument.items.len() + index)
                    .and_then(|row| row.mean);
                if let Some(x) = mean.map(|mean| axis.at(mean)) {
                    canvas.line((x, base + 1.0), (x, base - TALLEST), "#fff", 3.5);
                    canvas.line((x, base + 1.0), (x, base - TALLEST), INK, 1.5);
                }
                canvas.text(WIDTH - PAD, y, "end", &number(mean));
            }
            let mut free = 0.0;
            for (x, label) in options
                .iter()
                .map(|option| (axis.at(option.code.into()), option.code.to_string()))
            {
                let half = width(&label, SIZE) / 2.0 + 2.0;
                if x - half >= free {
                    canvas.text(x, canvas.y + LINE / 2.0, "middle", &label);
                    free = x + half;
                }
            }
            canvas.y += LINE;
        }
        let (first, last) = (&options[0], &options[options.len() - 1]);
        canvas.y += 2.0;
        let key = format!(
            "{} = {}, {} = {}; the other way round for *. Tallest bar: {:.0}%.",
            first.code,
            first.label,
            last.code,
            last.label,
            100.0 * tallest
        );
        let has_reversed = items.iter().any(|&index| instrument.items[index].reverse);
        canvas.paragraph(
            &if has_reversed {
                key
            } else {
                key.replace("; the other way round for *", "")
            },
            10.0,
            &format!(" fill=\"{MUTED}\""),
        );
        canvas.finish()
    };
    items
        .chunks(items.len().div_ceil(figures).max(1))
        .map(figure)
        .collect()
}
