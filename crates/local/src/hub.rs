//! Models from Hugging Face, kept in the cache that its other clients use.

mod retry;
mod settings;
#[cfg(test)]
mod tests;
mod transfer;

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config::Config;
use crate::files::Files;
use crate::{Error, Result};
use settings::Settings;
pub use transfer::Download;
use transfer::{Remote, Transfer};

/// A repository, at a branch, tag or commit.
pub struct Hub {
    id: String,
    revision: String,
    /// Holds `blobs/ETAG`, `snapshots/COMMIT/FILE` and `refs/REVISION`.
    folder: PathBuf,
    /// Holds `ETAG.lock`, where the other clients lock a blob too.
    locks: PathBuf,
    settings: Settings,
}

/// Whether a name from a user or a server is safe as one part of a path.
fn is_word(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn stopped(file: &str, cause: impl std::fmt::Display) -> Error {
    Error::Download(format!(
        "the download of {file} stopped: {cause}. Check the connection and the disk. Without a network, use local/FOLDER."
    ))
}

impl Hub {
    /// `name` is `owner/model`, or `owner/model@revision`.
    pub fn new(name: &str) -> Result<Self> {
        let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
        if id.split('/').count() > 2 || !id.split('/').chain([revision]).all(is_word) {
            return Err(Error::Model(
                "it is neither a folder nor a Hugging Face id such as owner/model; check the path"
                    .to_owned(),
            ));
        }
        let settings = Settings::from_environment()?;
        let repository = format!("models--{}", id.replace('/', "--"));
        Ok(Self {
            id: id.to_owned(),
            revision: revision.to_owned(),
            folder: settings.cache.join(&repository),
            locks: settings.cache.join(".locks").join(&repository),
            settings,
        })
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    fn cached_commit(&self) -> Option<String> {
        let named = fs::read_to_string(self.folder.join("refs").join(&self.revision));
        Some(named.as_deref().unwrap_or(&self.revision).trim().to_owned())
            .filter(|commit| is_word(commit) && self.snapshot(commit).is_dir())
    }

    /// The files and their commit, if all are cached. A cached model is never updated, since a
    /// study that resumes must meet the same weights.
    pub fn cached(&self) -> Option<(Files, String)> {
        let commit = self.cached_commit()?;
        Some((Files::in_folder(&self.snapshot(&commit)).ok()?, commit))
    }

    /// Downloads what the cache lacks, all from one commit. `watch` returns false to give up.
    pub fn download(&self, watch: &dyn Fn(&Download) -> bool) -> Result<(Files, String)> {
        if self.settings.offline {
            return Err(Error::Model(
                "it is not in the cache, and HF_HUB_OFFLINE is set; unset it to download the model"
                    .to_owned(),
            ));
        }
        let transfer = Transfer::new(&self.id, &self.settings, watch)?;
        let commit = match self.cached_commit() {
            Some(commit) => commit,
            None => {
                transfer
                    .look(&self.revision, "config.json")?
                    .ok_or_else(|| transfer.unknown("404 Not Found"))?
                    .commit
            }
        };
        let find = |file: &str| {
            let path = self.snapshot(&commit).join(file);
            if !path.is_file() {
                let Some(remote) = transfer.look(&commit, file)? else {
                    return Ok(None);
                };
                let blob = self.folder.join("blobs").join(&remote.etag);
                let lock = self.locks.join(format!("{}.lock", remote.etag));
                transfer.fetch(&remote, &blob, &lock)?;
                self.link(&remote, &blob, &path)
                    .map_err(|cause| stopped(file, cause))?;
            }
            Ok(Some(path))
        };
        Ok((
            Files::gather(find, |config: &Config| {
                if cfg!(feature = "cuda") {
                    Ok(())
                } else {
                    config.check_memory()
                }
            })?,
            commit,
        ))
    }

    fn link(&self, remote: &Remote, blob: &Path, path: &Path) -> io::Result<()> {
        fs::create_dir_all(self.snapshot(&remote.commit))?;
        if self.revision != remote.commit {
            fs::create_dir_all(self.folder.join("refs"))?;
            fs::write(
                self.folder.join("refs").join(&self.revision),
                &remote.commit,
            )?;
        }
        // The link may be there already, to a blob that had been deleted.
        if path.is_file() {
            return Ok(());
        }
        #[cfg(unix)]
        if std::os::unix::fs::symlink(Path::new("../../blobs").join(&remote.etag), path).is_ok() {
            return Ok(());
        }
        fs::rename(blob, path)
    }
}
