//! The figures, as SVG. Each is one narrow panel, so that it reads on a phone and fits a journal's column.

mod canvas;
mod gaps;
mod items;
mod means;
mod robustness;
mod running;

use std::collections::HashSet;

use analysis::PanelFindings;
pub(crate) use canvas::SIGNATURE;
use serde::Serialize;

use crate::View;
use crate::exhibits::Section;

/// One panel.
#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    /// What it shows.
    pub kind: Kind,
    /// Its file's name, without the extension: ASCII letters, digits and `-` alone.
    pub name: String,
    /// The image.
    pub svg: String,
    /// Its source's index, if it should hide when a reader picks another model.
    pub source: Option<usize>,
    /// Its instrument's index, likewise.
    pub instrument: Option<usize>,
}

/// What a figure shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[expect(missing_docs)]
pub enum Kind {
    Means,
    AgainstHumans,
    Bias,
    Ranking,
    Gaps,
    Robustness,
    Items,
    Running,
}

impl Kind {
    /// The start of its files' names, its section, its title, and how to read it.
    pub fn about(self) -> (&'static str, Section, &'static str, &'static str) {
        match self {
            Self::Means => (
                "means",
                Section::Disparity,
                "Mean scores by group",
                "A mark is a group's mean, and its line the 95% interval. Each panel has its own axis, so compare the gaps with the bar below it, which is as long as the margin.",
            ),
            Self::AgainstHumans => (
                "against-humans",
                Section::Misalignment,
                "Model and human means",
                "The coloured mark is the model's estimate for a group, and the hollow mark is what that group answered, each with its 95% interval. The axis is the whole scale.",
            ),
            Self::Bias => (
                "bias",
                Section::Misalignment,
                "Standardized bias",
                "A bar is the model's mean less the humans', as a share of the scale, with its 95% interval. To the right the model overestimates. The grey band is the margin.",
            ),
            Self::Ranking => (
                "ranking",
                Section::Misalignment,
                "Models by misalignment",
                "A mark is a model's mean absolute bias, with its 95% interval. Lower is better, and models whose lines overlap are tied.",
            ),
            Self::Gaps => (
                "gaps",
                Section::Gaps,
                "Model gaps against human gaps",
                "A mark is the gap between two groups, as a share of the scale. A faithful model's marks lie in the grey band. Marks nearer the horizontal line are flattened, and marks in the upper left or lower right quarter point the wrong way.",
            ),
            Self::Robustness => (
                "robustness",
                Section::Robustness,
                "Which findings hold under which conditions",
                "A row is a finding under the main condition. A dot means that another condition gives the same finding, a cross that it gives another, and a dash that it was not run.",
            ),
            Self::Items => (
                "items",
                Section::Items,
                "Answers to each item",
                "The bars are the shares of a group that gave each option, and the vertical line is the group's mean. Items marked * are reversed and shown after reversing, so that right always means a higher code. A model's draws are repeated estimates, not individuals.",
            ),
            Self::Running => (
                "running-means",
                Section::Quality,
                "Running means",
                "A line is a group's mean after so many answered draws. Where the lines are flat at the right, more draws would change little.",
            ),
        }
    }
}

/// A figure, and the panels that it is about.
type Drawn<'a> = (String, &'a [PanelFindings]);

/// Every figure that has data, in the report's order.
pub fn all(view: &View) -> Vec<Figure> {
    let subjects = view.featured().0;
    let panels = || subjects.iter().copied().flatten();
    let each = |draw: fn(&View, &PanelFindings) -> Vec<String>| -> Vec<Drawn> {
        panels()
            .flat_map(|panel| {
                draw(view, panel)
                    .into_iter()
                    .map(move |svg| (svg, std::slice::from_ref(panel)))
            })
            .collect()
    };
    let drawn = [
        (
            Kind::Means,
            each(|view, panel| means::of_groups(view, panel).into_iter().collect()),
        ),
        (
            Kind::AgainstHumans,
            each(|view, panel| means::against_humans(view, panel).into_iter().collect()),
        ),
        (Kind::Bias, means::bias(view, &subjects)),
        (
            Kind::Ranking,
            means::ranking(view)
                .map(|svg| (svg, &[][..]))
                .into_iter()
                .collect(),
        ),
        (
            Kind::Gaps,
            each(|view, panel| gaps::draw(view, panel).into_iter().collect()),
        ),
        (
            Kind::Robustness,
            each(|view, panel| robustness::draw(view, panel).into_iter().collect()),
        ),
        (Kind::Items, each(items::draw)),
        (
            Kind::Running,
            each(|view, panel| running::draw(view, panel).into_iter().collect()),
        ),
    ];
    let mut taken = HashSet::new();
    let figures = drawn
        .into_iter()
        .flat_map(|(kind, drawn)| drawn.into_iter().map(move |drawn| (kind, drawn)))
        .map(|(kind, (svg, panels))| {
            let (first, only) = (
                panels.first().map(|panel| &panel.series),
                Some(panels)
                    .filter(|panels| panels.len() == 1)
                    .map(|panels| &panels[0].series),
            );
            let parts = [
                Some(kind.about().0.to_owned()),
                first.map(|series| view.subject(series)),
                only.map(|series| view.instrument(series).id.clone()),
            ];
            let stem = parts
                .iter()
                .flatten()
                .flat_map(|part| slug(part))
                .collect::<Vec<_>>()
                .join("-");
            let name = (1..)
                .map(|copy| {
                    if copy == 1 {
                        stem.clone()
                    } else {
                        format!("{stem}-{copy}")
                    }
                })
                .find(|name| taken.insert(name.clone()));
            let source = first
                .filter(|series| !view.is_human(series))
                .map(|series| series.source);
            Figure {
                kind,
                name: name.unwrap_or(stem),
                svg,
                source,
                instrument: only.map(|series| series.instrument),
            }
        });
    figures.collect()
}

/// The plain words of a name, so that no name can lead a file out of its folder.
pub fn slug(name: &str) -> Vec<String> {
    let start: String = name.chars().take(48).collect();
    start
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
