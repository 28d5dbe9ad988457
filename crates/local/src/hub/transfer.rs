//! One file from Hugging Face: resumable, and checked against its size and its hash.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{StatusCode, Version, redirect};
use study::root_cause;

use super::retry::{self, Busy};
use super::{Settings, is_word, stopped};
use crate::files::sha256;
use crate::{Error, Result};

/// How often a wait looks for an interruption.
const TICK: Duration = Duration::from_millis(100);

/// How far the download of one file has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Download {
    /// The file's name.
    pub file: String,
    /// Bytes so far.
    pub done: u64,
    /// Bytes in all, or 0 if unknown.
    pub total: u64,
    /// The time until the next try, while the hub is busy.
    pub wait: Option<Duration>,
}

impl Download {
    fn of(file: &str) -> Self {
        Self {
            file: file.to_owned(),
            ..Self::default()
        }
    }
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

impl Remote {
    fn has_hash(&self) -> bool {
        self.etag.len() == 64
    }
}

pub struct Transfer<'a> {
    id: &'a str,
    settings: &'a Settings,
    /// Returns false to give up.
    watch: &'a dyn Fn(&Download) -> bool,
    token: Option<String>,
    /// Stops at a redirect to a storage host, whose headers would lack the commit.
    looker: Client,
    fetcher: Client,
}

impl<'a> Transfer<'a> {
    pub fn new(
        id: &'a str,
        settings: &'a Settings,
        watch: &'a dyn Fn(&Download) -> bool,
    ) -> Result<Self> {
        let client = |policy| {
            let builder = Client::builder();
            // A developer's proxy must not get the requests for a mock hub.
            #[cfg(test)]
            let builder = builder.no_proxy();
            builder
                .timeout(settings.timeout)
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
            settings,
            watch,
            token: settings
                .token
                .clone()
                .or_else(|| fs::read_to_string(&settings.token_file).ok())
                .map(|token| token.trim().to_owned()),
            looker: client(same_host)?,
            fetcher: client(redirect::Policy::default())?,
        })
    }

    /// reqwest drops the token at a redirect to another host.
    fn authorized(&self, request: RequestBuilder) -> RequestBuilder {
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    /// Sends a request, and sends it again while the hub has a passing fault.
    fn send(
        &self,
        request: impl Fn() -> RequestBuilder,
        progress: &Download,
    ) -> io::Result<Response> {
        let once = || self.authorized(request()).send().map_err(network_error);
        retry::until_answered(once, |time| self.wait(time, progress))
    }

    fn wait(&self, mut left: Duration, progress: &Download) -> io::Result<()> {
        while !left.is_zero() {
            self.report(&Download {
                wait: Some(left),
                ..progress.clone()
            })?;
            let step = left.min(TICK);
            (self.settings.sleep)(step);
            left -= step;
        }
        Ok(())
    }

    fn report(&self, progress: &Download) -> io::Result<()> {
        if (self.watch)(progress) {
            Ok(())
        } else {
            Err(io::Error::other("it was interrupted"))
        }
    }

    pub fn unknown(&self, status: impl std::fmt::Display) -> Error {
        Error::Model(format!(
            "there is no folder {0}, and Hugging Face does not give out {0} ({status}). Check the spelling; for a gated or private model, accept its terms and set HF_TOKEN.",
            self.id
        ))
    }

    /// `None` when the repository has no such file.
    pub fn look(&self, revision: &str, file: &str) -> Result<Option<Remote>> {
        let url = format!(
            "{}/{}/resolve/{revision}/{file}",
            self.settings.endpoint, self.id
        );
        let progress = Download::of(file);
        let response = self
            .send(|| self.looker.head(&url), &progress)
            .map_err(|cause| failure(file, &cause))?;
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
    pub fn fetch(&self, remote: &Remote, blob: &Path, lock: &Path) -> Result<()> {
        let partial = blob.with_extension("partial");
        let work = || {
            // Held past the renaming, or another run could empty the file once it is checked.
            let _lock = self.lock(lock, remote)?;
            if blob.is_file() {
                return Ok(());
            }
            fs::create_dir_all(blob.parent().unwrap_or(blob))?;
            let mut file = File::options()
                .create(true)
                .write(true)
                .truncate(false)
                .open(&partial)?;
            self.append(remote, &mut file)?;
            file.sync_all()?;
            let length = file.metadata()?.len();
            drop(file);
            if remote.size.is_some_and(|size| size != length)
                || (remote.has_hash() && sha256([&partial])? != remote.etag)
            {
                fs::remove_file(&partial)?;
                return Err(io::Error::other("it arrived damaged"));
            }
            fs::rename(&partial, blob)
        };
        work().map_err(|cause| failure(&remote.file, &cause))
    }

    /// Waits for any other run that is fetching the same file.
    fn lock(&self, path: &Path, remote: &Remote) -> io::Result<File> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let file = File::create(path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) => self.report(&Download::of(&remote.file))?,
            }
            (self.settings.sleep)(TICK);
        }
    }

    fn append(&self, remote: &Remote, file: &mut File) -> io::Result<()> {
        let mut progress = Download::of(&remote.file);
        // Without a size, nothing says what an earlier run left out, so the file starts over.
        if let Some(size) = remote.size {
            progress.total = size;
            progress.done = file.metadata()?.len();
            if progress.done > 0 && progress.done >= size {
                return Ok(());
            }
        }
        let request = || match progress.done {
            0 => self.fetcher.get(&remote.url),
            done => self
                .fetcher
                .get(&remote.url)
                .header("range", format!("bytes={done}-")),
        };
        let response = self.send(request, &progress)?;
        let mut response = response.error_for_status().map_err(network_error)?;
        if remote.size.is_none() {
            if !remote.has_hash() && !shows_a_cut(&response) {
                return Err(io::Error::other(
                    "the server gives no size or hash by which to tell that it is whole; a proxy or a mirror may be in the way",
                ));
            }
            progress.total = response.content_length().unwrap_or(0);
        }
        if response.status() != StatusCode::PARTIAL_CONTENT {
            progress.done = 0;
        }
        file.set_len(progress.done)?;
        file.seek(SeekFrom::End(0))?;
        let mut buffer = vec![0; 1 << 20];
        while let count @ 1.. = response.read(&mut buffer)? {
            file.write_all(&buffer[..count])?;
            progress.done += count as u64;
            self.report(&progress)?;
        }
        Ok(())
    }
}

/// Whether the body is the whole file, and reading it fails if it is cut short.
///
/// An HTTP/1 body with neither a length nor chunks just ends when the connection does.
fn shows_a_cut(response: &Response) -> bool {
    let encoding = response.headers().get("transfer-encoding");
    let is_chunked =
        encoding.is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"chunked"));
    let is_framed =
        response.content_length().is_some() || is_chunked || response.version() >= Version::HTTP_2;
    response.status() == StatusCode::OK && is_framed
}

/// Leaves out the address, which may be signed.
fn network_error(cause: reqwest::Error) -> io::Error {
    io::Error::other(root_cause(&cause.without_url()))
}

fn failure(file: &str, cause: &io::Error) -> Error {
    if cause.get_ref().is_some_and(|inner| inner.is::<Busy>()) {
        return Error::Download(format!(
            "the download of {file} stopped: {cause}. Run the same command later; with HF_TOKEN set, the hub allows more requests."
        ));
    }
    stopped(file, root_cause(cause))
}
