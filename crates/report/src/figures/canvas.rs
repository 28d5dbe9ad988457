//! Drawing: text that wraps, axes, and each group's colour and mark. Layout runs down the page.

use std::fmt::Write;

use analysis::Series;

use crate::View;
use crate::format::decimals;

/// How every figure's file begins.
pub const SIGNATURE: &str = "<svg class=\"surveygap\" ";
/// 90 mm at 96 pixels to the inch: a journal's column.
pub const WIDTH: f64 = 340.0;
pub const PAD: f64 = 6.0;
pub const SIZE: f64 = 11.0;
pub const LINE: f64 = 14.0;
pub const INK: &str = "#1c1e21";
pub const MUTED: &str = "#565c64";
pub const GRID: &str = "#dfe2e6";
pub const BAND: &str = "#e9ebee";
const MAX_LINES: usize = 8;

/// From Paul Tol's schemes for colour-blind readers. Neighbours differ in lightness, for grey print.
const COLOURS: [&str; 6] = [
    "#bb5566", "#004488", "#ddaa33", "#117733", "#66b8dd", "#222222",
];
const DASHES: [&str; 4] = ["none", "6 3", "2 2", "8 2 2 2"];
/// Circle, square, triangle, diamond, inverted triangle and plus, around the origin.
const SHAPES: [&str; 6] = [
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
    "m-3.5-3.5h7v7h-7z",
    "m0-4.7l4.6 8h-9.2z",
    "m0-5l5 5l-5 5l-5-5z",
    "m0 4.7l4.6-8h-9.2z",
    "m-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",
];

/// How one group, or one kind of point, looks throughout.
#[derive(Clone, Copy)]
pub struct Look {
    pub colour: &'static str,
    pub dashes: &'static str,
    shape: &'static str,
    hollow: bool,
}

impl Look {
    /// Past six groups the colours repeat, each time with another mark and dash.
    pub fn of_group(group: usize) -> Self {
        let round = group / COLOURS.len();
        Self {
            colour: COLOURS[group % COLOURS.len()],
            dashes: DASHES[round % DASHES.len()],
            shape: SHAPES[(group + round) % SHAPES.len()],
            hollow: false,
        }
    }

    /// For what is not a group.
    pub fn plain(shape: usize, hollow: bool) -> Self {
        Self {
            colour: INK,
            dashes: DASHES[0],
            shape: SHAPES[shape % SHAPES.len()],
            hollow,
        }
    }
}

/// A mapping from values to pixels, with round ticks.
pub struct Axis {
    pub low: f64,
    pub high: f64,
    pub from: f64,
    pub to: f64,
}

impl Axis {
    /// Covers the values with some room, and spans `least` or more.
    pub fn covering(values: impl Iterator<Item = f64>, least: f64, from: f64, to: f64) -> Self {
        let (low, high) = values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let (middle, half) = ((low + high) / 2.0, (1.12 * (high - low)).max(least) / 2.0);
        Self {
            low: middle - half,
            high: middle + half,
            from,
            to,
        }
    }

    /// Slides it inside the possible range.
    pub fn within(self, (low, high): (f64, f64)) -> Self {
        let span = (self.high - self.low).min(high - low);
        let start = self.low.min(high - span).max(low);
        Self {
            low: start,
            high: start + span,
            ..self
        }
    }

    pub fn at(&self, value: f64) -> f64 {
        self.from
            + (self.to - self.from) * ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// As many round values as have room for their labels.
    pub fn ticks(&self, unit: &str) -> Vec<(f64, String)> {
        let start = 10f64.powf(((self.high - self.low) / 8.0).log10().floor());
        let with_step = |step: f64| {
            let places = (-step.log10() - 1e-9).ceil().max(0.0) as usize;
            let steps =
                (self.low / step - 1e-9).ceil() as i64..=(self.high / step + 1e-9).floor() as i64;
            let ticks: Vec<_> = steps
                .take(9)
                .map(|index| index as f64 * step)
                .map(|value| (value, decimals(value, places) + unit))
                .collect();
            let widest = ticks
                .iter()
                .map(|(_, label)| width(label, SIZE))
                .fold(0.0, f64::max);
            (ticks.len() <= 8
                && (self.to - self.from).abs() * step / (self.high - self.low) > widest + 8.0)
                .then_some(ticks)
        };
        [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0]
            .into_iter()
            .find_map(|factor| with_step(start * factor))
            .unwrap_or_default()
    }
}

/// A generous estimate, which holds for DejaVu Sans, the widest font that may stand in.
pub fn width(text: &str, size: f64) -> f64 {
    let share = |c: char| match c {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '\'' | '|' | ' ' | '/' => 0.33,
        'f' | 't' | 'r' | '(' | ')' | '-' | '!' | '[' | ']' => 0.41,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 0.98,
        '\u{2E80}'.. => 1.15,
        'a'..='z' | '0'..='9' | '_' | '*' => 0.63,
        _ => 0.8,
    };
    size * text.chars().map(share).sum::<f64>()
}

/// Breaks after spaces and slashes where it can, and anywhere where it must.
pub fn wrap(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in text
        .replace(char::is_whitespace, " ")
        .split_inclusive([' ', '/', '_', '-'])
    {
        let pieces = if width(word.trim_end(), size) > room {
            word.chars().map(String::from).collect()
        } else {
            vec![word.to_owned()]
        };
        for piece in pieces {
            match lines.last_mut() {
                Some(line)
                    if line.is_empty()
                        || width(line, size) + width(piece.trim_end(), size) <= room =>
                {
                    line.push_str(&piece)
                }
                _ => lines.push(piece),
            }
        }
    }
    if lines.len() > MAX_LINES {
        lines.truncate(MAX_LINES - 1);
        lines.push("…".to_owned());
    }
    lines
        .into_iter()
        .map(|line| line.trim_end().to_owned())
        .collect()
}

/// Text as XML or HTML content. Characters that XML forbids are left out.
fn escape(text: &str) -> String {
    let allowed = text.replace(
        |c: char| {
            (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{FFFE}' | '\u{FFFF}')
        },
        "",
    );
    allowed
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// Where the plot begins, to the right of these labels.
pub fn after_labels<'a>(labels: impl Iterator<Item = &'a str>, most: f64) -> f64 {
    PAD + labels
        .map(|label| width(label, SIZE))
        .fold(0.0, f64::max)
        .min(most)
        + 12.0
}

pub struct Canvas {
    /// The top of the space that is still free.
    pub y: f64,
    pub width: f64,
    description: String,
    /// Grid lines and bands, which go under everything else.
    back: String,
    front: String,
}

impl Canvas {
    pub fn new(title: &str, subtitle: &str, shows: &str, width: f64) -> Self {
        let mut canvas = Self {
            y: PAD,
            width,
            description: format!("{shows}: {title}, {subtitle}"),
            back: String::new(),
            front: String::new(),
        };
        canvas.paragraph(title, 12.5, " font-weight=\"bold\"");
        canvas.paragraph(subtitle, SIZE, &format!(" fill=\"{MUTED}\""));
        canvas.y += 6.0;
        canvas
    }

    pub fn of_series(view: &View, series: &Series, shows: &str) -> Self {
        Self::new(
            &view.instrument(series).name,
            &view.subject(series),
            shows,
            WIDTH,
        )
    }

    pub fn paragraph(&mut self, text: &str, size: f64, style: &str) {
        let boldness = if style.contains("bold") { 1.13 } else { 1.0 };
        for line in wrap(text, size * boldness, self.width - 2.0 * PAD) {
            self.y += size + 3.5;
            let _ = write!(
                self.front,
                "<text x=\"{PAD}\" y=\"{:.1}\" font-size=\"{size}\"{style}>{}</text>",
                self.y - 4.0,
                escape(&line)
            );
        }
    }

    /// One line, centred on `y`. `anchor` is start, middle or end.
    pub fn text(&mut self, x: f64, y: f64, anchor: &str, text: &str) {
        let _ = write!(
            self.front,
            "<text x=\"{x:.1}\" y=\"{:.1}\" text-anchor=\"{anchor}\">{}</text>",
            y + 0.35 * SIZE,
            escape(text)
        );
    }

    /// One line that reads upward, centred on `x`.
    pub fn upright_text(&mut self, x: f64, y: f64, anchor: &str, text: &str) {
        let _ = write!(
            self.front,
            "<text transform=\"translate({:.1} {y:.1}) rotate(-90)\" text-anchor=\"{anchor}\">{}</text>",
            x + 0.35 * SIZE,
            escape(text)
        );
    }

    /// Starts a row with its label to the left of `plot`, and returns the row's middle.
    pub fn row(&mut self, label: &str, plot: f64, least_height: f64) -> f64 {
        let lines = wrap(label, SIZE, plot - PAD - 11.9);
        let height = least_height.max(lines.len() as f64 * LINE + 5.0);
        let middle = self.y + height / 2.0;
        if lines.len() > 1 {
            // Without a rule, one long label runs into the next.
            self.backdrop(
                &format!("M{PAD} {:.1}H{:.1}", self.y, plot - 12.0),
                &format!("stroke=\"{GRID}\""),
            );
        }
        for (index, line) in lines.iter().enumerate() {
            self.text(
                plot - 12.0,
                middle + (index as f64 - (lines.len() - 1) as f64 / 2.0) * LINE,
                "end",
                line,
            );
        }
        self.y += height;
        middle
    }

    pub fn path(&mut self, path: &str, style: &str) {
        let _ = write!(self.front, "<path d=\"{path}\" {style}/>");
    }

    pub fn backdrop(&mut self, path: &str, style: &str) {
        let _ = write!(self.back, "<path d=\"{path}\" {style}/>");
    }

    pub fn line(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str, width: f64) {
        self.path(
            &format!("M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}"),
            &format!("stroke=\"{colour}\" stroke-width=\"{width}\""),
        );
    }

    /// An interval with a cap at each end.
    pub fn whisker(
        &mut self,
        axis: &Axis,
        (low, high): (Option<f64>, Option<f64>),
        y: f64,
        colour: &str,
    ) {
        if let Some((low, high)) = low
            .zip(high)
            .map(|(low, high)| (axis.at(low), axis.at(high)))
        {
            self.path(
                &format!("M{low:.1} {:.1}v6m0-3H{high:.1}m0-3v6", y - 3.0),
                &format!("fill=\"none\" stroke=\"{colour}\" stroke-width=\"1.3\""),
            );
        }
    }

    pub fn mark(&mut self, x: f64, y: f64, look: Look) {
        let (fill, stroke, width) = if look.hollow {
            ("#fff", look.colour, 1.2)
        } else {
            (look.colour, INK, 0.5)
        };
        self.path(
            &format!("M{x:.1} {y:.1}{}", look.shape),
            &format!("fill=\"{fill}\" stroke=\"{stroke}\" stroke-width=\"{width}\""),
        );
    }

    /// Ends a plot that began at `top` with its axis, its grid and its title.
    pub fn axis(&mut self, axis: &Axis, top: f64, unit: &str, title: &str) {
        let y = self.y + 2.0;
        self.line((axis.from, y), (axis.to, y), MUTED, 1.0);
        for (value, label) in axis.ticks(unit) {
            let (x, half) = (axis.at(value), width(&label, SIZE) / 2.0);
            self.backdrop(
                &format!("M{x:.1} {top:.1}V{:.1}", y + 3.0),
                &format!("stroke=\"{GRID}\""),
            );
            self.text(x.clamp(half, self.width - half), y + 11.0, "middle", &label);
        }
        let half = width(title, SIZE) / 2.0 + PAD;
        self.text(
            ((axis.from + axis.to) / 2.0)
                .min(self.width - half)
                .max(half),
            y + 26.0,
            "middle",
            title,
        );
        self.y = y + 37.0;
    }

    /// Entries side by side, as many as fit on a line.
    pub fn legend<'a>(&mut self, entries: impl Iterator<Item = (Look, &'a str)>, with_lines: bool) {
        let (key, mut x) = (if with_lines { 30.0 } else { 16.0 }, PAD);
        for (look, label) in entries {
            let lines = wrap(label, SIZE, self.width - 2.0 * PAD - key);
            let needed = if lines.len() > 1 {
                self.width - 2.0 * PAD
            } else {
                key + width(label, SIZE)
            };
            if x > PAD && x + needed > self.width - PAD {
                (x, self.y) = (PAD, self.y + LINE + 2.0);
            }
            let y = self.y + LINE / 2.0;
            if with_lines {
                self.path(&format!("M{x:.1} {y:.1}h20"), &stroke(look));
            }
            self.mark(x + key - 10.0, y, look);
            for (index, line) in lines.iter().enumerate() {
                self.text(x + key, y + index as f64 * LINE, "start", line);
            }
            (x, self.y) = (x + needed + 10.0, self.y + (lines.len() - 1) as f64 * LINE);
        }
        self.y += LINE + 2.0;
    }

    pub fn finish(self) -> String {
        let Self {
            width, back, front, ..
        } = &self;
        let height = (self.y + PAD).ceil();
        format!(
            "{SIGNATURE}xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" role=\"img\" aria-label=\"{}\" \
             font-family=\"Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif\" font-size=\"{SIZE}\" fill=\"{INK}\">\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>{back}{front}</svg>",
            escape(&self.description)
        )
    }
}

pub fn stroke(look: Look) -> String {
    format!(
        "fill=\"none\" stroke=\"{}\" stroke-width=\"1.5\" stroke-dasharray=\"{}\" stroke-linejoin=\"round\"",
        look.colour, look.dashes
    )
}
