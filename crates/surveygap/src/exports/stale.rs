//! Exports go when the results that they came from do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use report::{Error, write_file};
use serde::{Deserialize, Serialize};
use study::{Origin, Study};

const RECORD: &str = ".exported";
const FIXED_NAMES: [&str; 5] = [
    "report.docx",
    "report.tex",
    "data.xlsx",
    "data.sav",
    "archive.zip",
];

/// What was exported, kept beside `exports/`.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The fingerprint of the findings.
    findings: String,
    /// A hash of each file as it was written, by its name.
    files: BTreeMap<String, String>,
}

impl Record {
    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join(RECORD)).ok()?).ok()
    }
}

/// Removes the exports unless they came from the findings with this fingerprint, which is worked
/// out only if there are exports. A file stays if the user has made or changed it, or if the study
/// itself reads it. This must run while `figures/` still has the figures that name the images.
pub(crate) fn remove(
    folder: &Path,
    study: &Study,
    fingerprint: impl FnOnce() -> String,
) -> Result<(), Error> {
    let Ok(entries) = std::fs::read_dir(folder.join("exports")) else {
        return Ok(());
    };
    let record = Record::read(folder);
    let is_current = match &record {
        Some(record) => record.findings == fingerprint(),
        None => report::is_written(&fingerprint(), folder),
    };
    if is_current {
        return Ok(());
    }
    for path in entries.flatten().map(|entry| entry.path()) {
        let is_ours = match &record {
            Some(record) => record
                .files
                .get(&name_of(&path))
                .is_some_and(|hash| *hash == hash_of(&path)),
            None => looks_like_ours(folder, &path),
        };
        if is_ours && !is_input(&path, study) {
            std::fs::remove_file(&path).map_err(|cause| Error { path, cause })?;
        }
    }
    Ok(())
}

/// Records that these files of `exports/` came from the findings with this fingerprint.
pub(crate) fn record(folder: &Path, fingerprint: String, paths: &[PathBuf]) -> Result<(), Error> {
    let mut record = Record::read(folder).unwrap_or_default();
    record.findings = fingerprint;
    record
        .files
        .extend(paths.iter().map(|path| (name_of(path), hash_of(path))));
    write_file(&folder.join(RECORD), |file| {
        Ok(serde_json::to_writer(file, &record)?)
    })
}

fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn hash_of(path: &Path) -> String {
    let bytes = std::fs::read(path).unwrap_or_default();
    format!("{:08x}", crc32fast::hash(&bytes))
}

/// Whether it is a summary that the study has as a source.
fn is_input(path: &Path, study: &Study) -> bool {
    let text = || std::fs::read_to_string(path).unwrap_or_default();
    study.sources.iter().any(|source| match &source.origin {
        Origin::Summary(summary) => {
            name_of(path).ends_with(".toml") && text().ends_with(&summary.to_toml())
        }
        _ => false,
    })
}

/// Whether `export` would write a file of this name, for a folder that has no record of its exports.
fn looks_like_ours(folder: &Path, path: &Path) -> bool {
    let name = name_of(path);
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("png" | "pdf") => folder
            .join("figures")
            .join(name)
            .with_extension("svg")
            .exists(),
        Some("toml") => name.starts_with("summary-"),
        _ => FIXED_NAMES.contains(&name.as_str()),
    }
}
