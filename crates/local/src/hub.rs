//! Models from Hugging Face, kept in the cache that its other clients use.

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hf_hub::api::tokio::{ApiBuilder, ApiError, Progress};
use hf_hub::{Cache, Repo, RepoType};

use crate::config::Config;
use crate::files::Files;
use crate::{Error, Result};

/// How far the download of one file has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Download {
    /// The file's name.
    pub file: String,
    /// Bytes so far.
    pub done: u64,
    /// Bytes in all.
    pub total: u64,
}

/// A repository, at a branch, tag or commit.
pub struct Hub {
    id: String,
    revision: String,
    cache: Cache,
}

impl Hub {
    /// `name` is `owner/model`, or `owner/model@revision`.
    pub fn new(name: &str) -> Result<Self> {
        let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
        let is_word = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if id.split('/').count() > 2 || !id.split('/').chain([revision]).all(is_word) {
            return Err(Error::Model(
                "it is neither a folder nor a Hugging Face id such as owner/model; check the path".to_owned(),
            ));
        }
        let cache = match (variable("HF_HUB_CACHE"), variable("HF_HOME"), variable("XDG_CACHE_HOME")) {
            (Some(folder), ..) => Cache::new(folder.into()),
            (None, None, Some(base)) => Cache::new(PathBuf::from(base).join("huggingface/hub")),
            _ => Cache::from_env(),
        };
        Ok(Self { id: id.to_owned(), revision: revision.to_owned(), cache })
    }

    fn repo(&self, revision: &str) -> Repo {
        Repo::with_revision(self.id.clone(), RepoType::Model, revision.to_owned())
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.cache.repo(self.repo(commit)).pointer_path(commit)
    }

    fn cached_commit(&self) -> Option<String> {
        let by_commit = Some(self.snapshot(&self.revision).join("config.json")).filter(|path| path.is_file());
        let config = by_commit.or_else(|| self.cache.repo(self.repo(&self.revision)).get("config.json"))?;
        Some(config.parent()?.file_name()?.to_str()?.to_owned())
    }

    /// The files and their commit, if all are cached. A cached model is never updated, since a
    /// study that resumes must meet the same weights.
    pub fn cached(&self) -> Option<(Files, String)> {
        let commit = self.cached_commit()?;
        Some((Files::in_folder(&self.snapshot(&commit)).ok()?, commit))
    }

    /// Downloads what the cache lacks, all from one commit. `watch` returns false to give up.
    pub fn download(&self, watch: &dyn Fn(&Download) -> bool) -> Result<(Files, String)> {
        if self.cached_commit().is_none() {
            self.fetch(&self.revision, "config.json", watch)?;
        }
        let commit = self.cached_commit().ok_or_else(|| self.unknown("404 Not Found"))?;
        let find = |name: &str| match self.snapshot(&commit).join(name) {
            path if path.is_file() => Ok(Some(path)),
            _ => self.fetch(&commit, name, watch),
        };
        Ok((Files::gather(find, Config::check_memory)?, commit))
    }

    /// `None` when the repository has no such file.
    fn fetch(&self, revision: &str, file: &str, watch: &dyn Fn(&Download) -> bool) -> Result<Option<PathBuf>> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Download(format!(
                "the download of {file} stopped: {cause}. Check the connection and the disk, then run the same command to go on. Without a network, use local/FOLDER."
            ))
        };
        if variable("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "true", "on", "yes"].contains(&value.to_lowercase().as_str()))
        {
            return Err(Error::Model(
                "it is not in the cache, and HF_HUB_OFFLINE is set; unset it to download the model".to_owned(),
            ));
        }
        let mut api =
            ApiBuilder::from_cache(self.cache.clone()).with_token(variable("HF_TOKEN").or_else(|| self.cache.token()));
        if let Some(endpoint) = variable("HF_ENDPOINT") {
            api = api.with_endpoint(endpoint.trim_end_matches('/').to_owned());
        }
        let repo = api.build().map_err(|cause| failed(&cause))?.repo(self.repo(revision));
        let patience =
            Duration::from_secs(variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok()).unwrap_or(60));
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|cause| failed(&cause))?;
        let meter = Meter::default();
        let supervise = async {
            let (mut seen, mut since) = (Download::default(), Instant::now());
            loop {
                tokio::time::sleep(Duration::from_millis(100)).await;
                let now = meter.lock().clone();
                if now != seen {
                    (seen, since) = (now, Instant::now());
                }
                if !watch(&seen) {
                    return failed(&"it was interrupted");
                }
                if since.elapsed() > patience {
                    return failed(&format!("nothing came for {} s", patience.as_secs()));
                }
            }
        };
        let result = runtime.block_on(async {
            tokio::select! {
                result = repo.download_with_progress(file, meter.clone()) => Ok(result),
                error = supervise => Err(error),
            }
        })?;
        match result {
            Ok(path) => {
                watch(&meter.lock());
                Ok(Some(path))
            }
            Err(ApiError::RequestError(cause)) => match cause.status() {
                Some(status) if status == 404 => Ok(None),
                Some(status) if status == 401 || status == 403 => Err(self.unknown(status)),
                _ => Err(failed(&study::root_cause(&cause))),
            },
            Err(cause) => Err(failed(&cause)),
        }
    }

    fn unknown(&self, status: impl std::fmt::Display) -> Error {
        Error::Model(format!(
            "there is no folder {0}, and Hugging Face does not give out {0} ({status}). Check the spelling; for a gated or private model, accept its terms and set HF_TOKEN.",
            self.id
        ))
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

#[derive(Clone, Default)]
struct Meter(Arc<Mutex<Download>>);

impl Meter {
    fn lock(&self) -> std::sync::MutexGuard<'_, Download> {
        self.0.lock().expect("no holder of the lock panics")
    }
}

impl Progress for Meter {
    async fn init(&mut self, size: usize, file: &str) {
        *self.lock() = Download { file: file.to_owned(), done: 0, total: size as u64 };
    }

    async fn update(&mut self, size: usize) {
        self.lock().done += size as u64;
    }

    async fn finish(&mut self) {}
}
