//! Writing files so that a reader never meets half of one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::figures::{Figure, SIGNATURE};

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}. Check that the disk has room and that no other program has the file open.", path.display())]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// What went wrong.
    pub cause: io::Error,
}

/// A file that takes its name only when it is whole.
pub(crate) struct Draft {
    path: PathBuf,
    pub file: BufWriter<tempfile::NamedTempFile>,
}

impl Draft {
    pub fn new(path: &Path) -> Result<Self, Error> {
        let folder = path.parent().unwrap_or(Path::new("."));
        // `make_in` keeps the usual permissions, where a temporary file would be private.
        let file = fs::create_dir_all(folder)
            .and_then(|()| tempfile::Builder::new().make_in(folder, |path| File::create_new(path)));
        let file = file.map_err(|cause| Error {
            path: path.to_owned(),
            cause,
        })?;
        Ok(Self {
            path: path.to_owned(),
            file: BufWriter::with_capacity(64 << 10, file),
        })
    }

    /// Puts it in place, unless writing it failed.
    pub fn finish(self, written: io::Result<()>) -> Result<(), Error> {
        let placed = written.and_then(|()| Ok(self.file.into_inner()?.persist(&self.path)?));
        placed.map(drop).map_err(|cause| Error {
            path: self.path,
            cause,
        })
    }
}

/// Replaces the file with what `write` writes, or leaves it as it was.
pub fn write_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<tempfile::NamedTempFile>) -> io::Result<()>,
) -> Result<(), Error> {
    let mut draft = Draft::new(path)?;
    let written = write(&mut draft.file);
    draft.finish(written)
}

/// An earlier study's figures must not pass for this one's. Files that are not ours stay.
pub(crate) fn replace_figures(folder: &Path, figures: &[Figure]) -> Result<(), Error> {
    let is_ours = |path: &PathBuf| {
        let mut start = [0; SIGNATURE.len()];
        File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
            && start == SIGNATURE.as_bytes()
    };
    for path in fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(is_ours)
    {
        fs::remove_file(&path).map_err(|cause| Error { path, cause })?;
    }
    figures.iter().try_for_each(|figure| {
        write_file(&folder.join(format!("{}.svg", figure.name)), |file| {
            file.write_all(figure.svg.as_bytes())
        })
    })
}
