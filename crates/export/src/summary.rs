//! Aggregates that others can use as a benchmark, without the rows.

use std::io::Write;
use std::path::{Path, PathBuf};

use report::figures::slug;
use report::{Error, View, write_file};
use study::{Origin, Summary};

/// Writes a summary file for each file and each live model under `main`, and returns their paths.
pub fn summaries(view: &View, folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let (study, mut paths) = (view.study, Vec::new());
    for panels in view
        .subjects()
        .filter(|panels| panels[0].series.condition == 0)
    {
        let (index, source) = (
            panels[0].series.source,
            &study.sources[panels[0].series.source],
        );
        let name = match &source.origin {
            Origin::Summary(_) => continue,
            Origin::Live(model) => model.id(),
            Origin::File(file) => format!(
                "{}, {}",
                file.name,
                file.weight
                    .as_ref()
                    .map_or("unweighted".to_owned(), |weight| format!(
                        "weighted by {weight}"
                    ))
            ),
        };
        let scales = panels
            .iter()
            .map(|panel| (view.instrument(&panel.series), &panel.series.panel));
        let scales = scales.map(|(instrument, panel)| {
            (
                instrument.id.clone(),
                samples::to_summary(panel, instrument, &study.groups),
            )
        });
        let notes = panels.iter().flat_map(|panel| {
            panel.diagnoses.iter().map(|fault| {
                format!(
                    "{}: {}.",
                    view.instrument(&panel.series).name,
                    fault.evidence
                )
            })
        });
        let summary = Summary {
            name,
            credit: None,
            notes: notes.collect(),
            instruments: scales
                .filter(|(_, scale)| !scale.groups.is_empty())
                .collect(),
        };
        if summary.instruments.is_empty() {
            continue;
        }
        let stem = format!(
            "summary-{}",
            slug(if source.is_human() {
                &source.name
            } else {
                view.source(index)
            })
            .join("-")
        );
        let names = [
            folder.join(format!("{stem}.toml")),
            folder.join(format!("{stem}.{index}.toml")),
        ];
        let path = names[usize::from(paths.contains(&names[0]))].clone();
        let text = format!(
            "# Use this as `summary = \"PATH\"` under [human] or [[models]]. Add a `credit` before you share it.\n{}",
            summary.to_toml()
        );
        write_file(&path, |file| file.write_all(text.as_bytes()))?;
        paths.push(path);
    }
    Ok(paths)
}
