//! Exports go when the results that they came from do.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use analysis::Findings;
use report::{Error, write_file};

/// Beside `exports/`, the fingerprint of the findings that it was written from.
const STAMP: &str = ".exported";
const FIXED_NAMES: [&str; 5] = [
    "report.docx",
    "report.tex",
    "data.xlsx",
    "data.sav",
    "archive.zip",
];

/// Removes the exports unless they came from these findings. Files that are not ours stay.
/// It must run while `figures/` still has the figures after which the images are named.
pub(crate) fn remove(folder: &Path, findings: &Findings) -> Result<(), Error> {
    let stamp = std::fs::read_to_string(folder.join(STAMP)).unwrap_or_default();
    let Ok(entries) = std::fs::read_dir(folder.join("exports")) else {
        return Ok(());
    };
    if stamp.lines().next() == Some(&report::fingerprint(findings)) {
        return Ok(());
    }
    for path in entries.flatten().map(|entry| entry.path()) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_listed = stamp.lines().skip(1).any(|listed| listed == name);
        if is_listed || (stamp.is_empty() && looks_like_ours(folder, &path)) {
            std::fs::remove_file(&path).map_err(|cause| Error { path, cause })?;
        }
    }
    Ok(())
}

/// Records that these files of `exports/` came from the findings, beside those that already did.
pub(crate) fn record(folder: &Path, findings: &Findings, paths: &[PathBuf]) -> Result<(), Error> {
    let fingerprint = report::fingerprint(findings);
    let stamp = std::fs::read_to_string(folder.join(STAMP)).unwrap_or_default();
    let mut names = std::collections::BTreeSet::new();
    if stamp.lines().next() == Some(&fingerprint) {
        names.extend(stamp.lines().skip(1).map(str::to_owned));
    }
    let new_names = paths.iter().filter_map(|path| path.file_name());
    names.extend(new_names.map(|name| name.to_string_lossy().into_owned()));
    write_file(&folder.join(STAMP), |file| -> io::Result<()> {
        writeln!(file, "{fingerprint}")?;
        names.iter().try_for_each(|name| writeln!(file, "{name}"))
    })
}

/// Whether `export` would write a file of this name, for a folder that has no record of its exports.
fn looks_like_ours(folder: &Path, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("png" | "pdf") => folder
            .join("figures")
            .join(&*name)
            .with_extension("svg")
            .exists(),
        Some("toml") => name.starts_with("summary-"),
        _ => FIXED_NAMES.contains(&&*name),
    }
}
