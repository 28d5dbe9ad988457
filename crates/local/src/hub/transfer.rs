//! One file from Hugging Face: resumable, and checked against its size and its hash.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::{StatusCode, redirect};
use study::root_cause;

use super::{home, is_word, stopped, variable};
use crate::files::sha256;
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

/// What the hub says about a file.
pub struct Remote {
    pub commit: String,
    /// Names its content; for a large file, it is the SHA-256.
    pub etag: String,
    file: String,
    url: String,
    size: Option<u64>,
}

pub struct Transfer<'a> {
    id: &'a str,
    endpoint: String,
    token: Option<String>,
    /// Stops at a redirect to a storage host, whose headers would lack the commit.
    looker: Client,
    fetcher: Client,
}

impl<'a> Transfer<'a> {
    pub fn new(id: &'a str) -> Result<Self> {
        let patience = Duration::from_secs(
            variable("HF_HUB_DOWNLOAD_TIMEOUT")
                .and_then(|text| text.parse().ok())
                .unwrap_or(60),
        );
        let client = |policy| {
            Client::builder()
                .timeout(patience)
                .redirect(policy)
                .build()
                .map_err(|cause| stopped("the model", root_cause(&cause)))
        };
        let same_host = redirect::Policy::custom(|attempt| match attempt.previous() {
            [first, ..]
                if first.origin() == attempt.url().origin() && attempt.previous().len() < 5 =>
            {
                attempt.follow()
            }
            _ => attempt.stop(),
        });
        Ok(Self {
            id,
            endpoint: variable("HF_ENDPOINT")
                .unwrap_or("https://huggingface.co".to_owned())
                .trim_end_matches('/')
                .to_owned(),
            token: variable("HF_TOKEN")
                .or_else(|| fs::read_to_string(home().join("token")).ok())
                .map(|token| token.trim().to_owned()),
            looker: client(same_host)?,
            fetcher: client(redirect::Policy::default())?,
        })
    }

    /// reqwest drops the token at a redirect to another host.
    fn authorized(&self, request: RequestBuilder) -> RequestBuilder {
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn unknown(&self, status: impl std::fmt::Display) -> Error {
        Error::Model(format!(
            "there is no folder {0}, and Hugging Face does not give out {0} ({status}). Check the spelling; for a gated or private model, accept its terms and set HF_TOKEN.",
            self.id
        ))
    }

    /// `None` when the repository has no such file.
    pub fn look(&self, revision: &str, file: &str) -> Result<Option<Remote>> {
        let url = format!("{}/{}/resolve/{revision}/{file}", self.endpoint, self.id);
        let response = self
            .authorized(self.looker.head(&url))
            .send()
            .map_err(|cause| stopped(file, root_cause(&cause)))?;
        let status = response.status();
        match status.as_u16() {
            404 => return Ok(None),
            401 | 403 => return Err(self.unknown(status)),
            400.. => return Err(stopped(file, format!("the hub answered {status}"))),
            _ => {}
        }
        let header = |name: &str| {
            Some(
                response
                    .headers()
                    .get(name)?
                    .to_str()
                    .ok()?
                    .trim_start_matches("W/")
                    .trim_matches('"')
                    .to_owned(),
            )
        };
        let names = header("x-repo-commit")
            .zip(header("x-linked-etag").or_else(|| header("etag")))
            .filter(|(commit, etag)| is_word(commit) && is_word(etag));
        let (commit, etag) = names.ok_or_else(|| {
            stopped(
                file,
                "the answer is not Hugging Face's; a proxy or a login page may be in the way",
            )
        })?;
        let size = header("x-linked-size")
            .or_else(|| header("content-length").filter(|_| status.is_success()))
            .and_then(|size| size.parse().ok());
        Ok(Some(Remote {
            commit,
            etag,
            file: file.to_owned(),
            url,
            size,
        }))
    }

    /// Puts the file at `blob`, only once it is whole.
    pub fn fetch(
        &self,
        remote: &Remote,
        blob: &Path,
        watch: &dyn Fn(&Download) -> bool,
    ) -> Result<()> {
        let partial = blob.with_extension("partial");
        let work = || {
            fs::create_dir_all(blob.parent().unwrap_or(blob))?;
            let mut file = File::options().create(true).append(true).open(&partial)?;
            // Another run may be fetching the same file.
            file.lock()?;
            if blob.is_file() {
                return fs::remove_file(&partial).or(Ok(()));
            }
            self.append(remote, &mut file, watch)?;
            file.sync_all()?;
            let length = file.metadata()?.len();
            drop(file);
            if remote.size.is_some_and(|size| size != length)
                || (remote.etag.len() == 64 && sha256([&partial])? != remote.etag)
            {
                fs::remove_file(&partial)?;
                return Err(io::Error::other("it arrived damaged"));
            }
            fs::rename(&partial, blob)
        };
        work().map_err(|cause| stopped(&remote.file, root_cause(&cause)))
    }

    fn append(
        &self,
        remote: &Remote,
        file: &mut File,
        watch: &dyn Fn(&Download) -> bool,
    ) -> io::Result<()> {
        let mut progress = Download {
            file: remote.file.clone(),
            done: file.metadata()?.len(),
            total: remote.size.unwrap_or(0),
        };
        if progress.done > 0 && progress.done >= progress.total {
            return Ok(());
        }
        let mut request = self.authorized(self.fetcher.get(&remote.url));
        if progress.done > 0 {
            request = request.header("range", format!("bytes={}-", progress.done));
        }
        let mut response = request
            .send()
            .and_then(|response| response.error_for_status())
            .map_err(|cause| io::Error::other(root_cause(&cause.without_url())))?;
        if response.status() != StatusCode::PARTIAL_CONTENT && progress.done > 0 {
            file.set_len(0)?;
            progress.done = 0;
        }
        let mut buffer = vec![0; 1 << 20];
        while let count @ 1.. = response.read(&mut buffer)? {
            file.write_all(&buffer[..count])?;
            progress.done += count as u64;
            if !watch(&progress) {
                return Err(io::Error::other("it was interrupted"));
            }
        }
        Ok(())
    }
}
