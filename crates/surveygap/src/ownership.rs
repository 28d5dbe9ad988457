//! Whether a study may write into a folder that already has results.
//!
//! A study may be edited freely. But two files of one name have the same default folder, and the
//! second must not replace the results of the first.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use collect::Store;
use samples::FileSamples;
use serde_json::{Value, json};
use study::{Origin, Study};

use crate::roster::Member;
use crate::{Error, default_folder};

/// Names a study's file by the way to it from the results folder, which stays the same when a whole
/// project is moved. It is a hash, since folders are shared and paths may be private.
pub(crate) fn origin(study: &Study, folder: &Path) -> Option<String> {
    let file = study.file.as_ref()?.canonicalize().ok()?;
    let folder = folder.canonicalize().ok()?;
    let pairs = file.components().zip(folder.components());
    let common = pairs.take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(common).map(|_| "..".into());
    let down = file
        .components()
        .skip(common)
        .map(|part| part.as_os_str().to_string_lossy());
    let way: Vec<_> = up.chain(down).collect();
    Some(study::digest(&[&way.join("/")]))
}

/// Fails if the folder's results are another study's.
pub(crate) fn check(
    store: &Store,
    folder: &Path,
    study: &Study,
    members: &[Member],
    files: &HashMap<String, FileSamples>,
) -> Result<(), Error> {
    if !store.has_study()? {
        return Ok(());
    }
    let (stored, stored_cells) = store.study()?;
    let cells = || cells_in(store, members);
    let how = match (store.origin()?, origin(study, folder)) {
        (Some(before), Some(now)) if before == now => return Ok(()),
        (Some(_), Some(_)) => {
            // A file that was renamed, moved or added to keeps its folder.
            let cells = cells()?;
            let keeps_replies = stored_cells.values().all(|cell| cells.contains(cell));
            if keeps_replies && keeps_other_sources(&stored, &store.aggregates()?, study, files) {
                return Ok(());
            }
            "which came from another file"
        }
        // A study that a program has built has no name that could clash, if its folder was chosen for it.
        (None, _) if study.file.is_none() && folder != default_folder("".as_ref()) => return Ok(()),
        _ if !is_related(&stored, study) => "which has other instruments or groups",
        _ if stored.title == study.title || stored_cells.is_empty() => return Ok(()),
        _ => {
            let cells = cells()?;
            if stored_cells.values().any(|cell| cells.contains(cell)) {
                return Ok(());
            }
            "which has another title and none of the same replies"
        }
    };
    Err(Error::Input(format!(
        "{} holds the results of another study, \"{}\", {how}. Give this study a folder of its own \
         with --out, or pass --replace to put its results in their place.",
        folder.display(),
        stored.title
    )))
}

/// The stored cells that the members use.
fn cells_in(store: &Store, members: &[Member]) -> Result<HashSet<i64>, Error> {
    let mut ids = HashSet::new();
    for member in members {
        for cell in &member.cells {
            ids.extend(member.stored_cell(store, cell)?);
        }
    }
    Ok(ids)
}

/// Whether the study has all the instruments, summaries and files' figures of the stored one.
fn keeps_other_sources(
    stored: &Study,
    stored_files: &HashMap<String, Value>,
    study: &Study,
    files: &HashMap<String, FileSamples>,
) -> bool {
    let keeps_source = |source: &study::Source| match &source.origin {
        Origin::Live(_) => true,
        Origin::Summary(_) => study.sources.contains(source),
        Origin::File(_) => stored_files.get(&source.name) == Some(&json!(files.get(&source.name))),
    };
    let mut instruments = stored.instruments.iter();
    instruments.all(|instrument| study.instruments.contains(instrument))
        && stored.sources.iter().all(keeps_source)
}

/// Where a study has no file to go by, an edit is told from another study by what it keeps: its
/// title with some instrument and group, or all its instruments and groups.
fn is_related(stored: &Study, study: &Study) -> bool {
    let instruments = |study: &Study| -> HashSet<String> {
        study
            .instruments
            .iter()
            .map(|instrument| instrument.id.clone())
            .collect()
    };
    let groups = |study: &Study| -> HashSet<String> {
        study
            .groups
            .iter()
            .map(|group| group.name.clone())
            .collect()
    };
    let is_kept = |before: HashSet<String>, now: HashSet<String>| {
        before.is_subset(&now) || (stored.title == study.title && !before.is_disjoint(&now))
    };
    is_kept(instruments(stored), instruments(study)) && is_kept(groups(stored), groups(study))
}
