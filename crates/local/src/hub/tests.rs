//! Transfers from a scripted hub on loopback.

use std::cell::RefCell;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::{Download, Settings, Transfer};
use crate::Result;

const NAMES: &str = "x-repo-commit: c0ffee\r\netag: abc\r\n";

fn reply(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{NAMES}{headers}\r\n{body}")
}

fn fault(status: u16, header: &str) -> String {
    reply(status, &format!("{header}\r\n"), "")
}

fn sized() -> String {
    reply(200, "content-length: 6\r\n", "")
}

fn sizeless() -> String {
    reply(200, "", "")
}

fn whole() -> String {
    reply(200, "content-length: 6\r\n", "abcdef")
}

fn chunked(body: &str) -> String {
    reply(200, "transfer-encoding: chunked\r\n", body)
}

struct Trial {
    settings: Settings,
    requests: Receiver<String>,
    folder: tempfile::TempDir,
    /// The length of each wait, in seconds.
    waits: RefCell<Vec<u64>>,
}

impl Trial {
    /// The hub gives these replies in turn.
    fn new(replies: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let folder = tempfile::tempdir().unwrap();
        let mut settings = Settings::read(|_| None, folder.path().to_str().unwrap()).unwrap();
        settings.endpoint = format!("http://{}", listener.local_addr().unwrap());
        settings.sleep = |_| {};
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for (reply, stream) in replies.iter().zip(listener.incoming()) {
                let mut stream = stream.unwrap();
                let lines = BufReader::new(&stream).lines().map(|line| line.unwrap());
                let request = lines.take_while(|line| !line.is_empty()).collect();
                sender.send(request).unwrap();
                stream.write_all(reply.as_bytes()).unwrap();
            }
        });
        Self {
            settings,
            requests,
            folder,
            waits: RefCell::default(),
        }
    }

    fn with_partial(self, content: &str) -> Self {
        fs::write(self.folder.path().join("abc.partial"), content).unwrap();
        self
    }

    fn fetch_watched(&self, watch: &dyn Fn(&Download) -> bool) -> Result<String> {
        let transfer = Transfer::new("owner/model", &self.settings, watch)?;
        let remote = transfer.look("main", "file")?.unwrap();
        let blob = self.folder.path().join("abc");
        let outcome = transfer.fetch(&remote, &blob, &self.folder.path().join("lock"));
        assert_eq!(blob.exists(), outcome.is_ok());
        outcome.map(|()| fs::read_to_string(blob).unwrap())
    }

    fn fetch(&self) -> Result<String> {
        let previous = RefCell::new(Duration::ZERO);
        self.fetch_watched(&|download| {
            // Each wait counts down, so a rise is the start of the next.
            let left = download.wait.unwrap_or_default();
            if left > previous.replace(left) {
                self.waits.borrow_mut().push(left.as_secs());
            }
            true
        })
    }

    fn failure(&self) -> String {
        self.fetch().unwrap_err().to_string()
    }

    fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

#[test]
fn passing_faults_are_retried_when_looking_and_when_fetching() {
    let faults = |statuses: [u16; 3]| statuses.map(|status| reply(status, "", "")).to_vec();
    let replies = [
        faults([429, 500, 502]),
        vec![sized()],
        faults([503, 504, 408]),
        vec![whole()],
    ];
    let trial = Trial::new(replies.concat());
    assert_eq!(trial.fetch().unwrap(), "abcdef");
    assert_eq!(trial.waits.take(), [1, 2, 4, 1, 2, 4]);
}

#[test]
fn the_hubs_hint_sets_the_wait() {
    for (status, header, seconds) in [
        (503, "retry-after: 30", 31),
        (429, "ratelimit: \"api\";r=0;t=55\r\nretry-after: 3", 56),
        (429, "ratelimit: \"a\";r=9;t=99, \"b\"; r=0; t=20", 21),
        (429, "ratelimit: \"api\";r=7;t=55\r\nretry-after: 3", 4),
        (503, "ratelimit: \"api\";r=0;t=55", 1),
        (429, "retry-after: soon", 1),
        (
            429,
            "date: Sat, 02 Jan 2027 10:00:00 GMT\r\nretry-after: Sat, 02 Jan 2027 10:00:07 GMT",
            8,
        ),
    ] {
        let trial = Trial::new(vec![fault(status, header), sized(), whole()]);
        assert_eq!(trial.fetch().unwrap(), "abcdef");
        assert_eq!(trial.waits.take(), [seconds], "{header}");
    }
}

#[test]
fn retries_are_bounded() {
    let trial = Trial::new(vec![reply(503, "", ""); 6]);
    let message = trial.failure();
    assert!(
        message.contains("after 6 tries. Run the same command later"),
        "{message}"
    );
    assert_eq!(trial.waits.take(), [1, 2, 4, 8, 8]);

    let trial = Trial::new(vec![sized(), fault(429, "retry-after: 7200")]);
    assert!(
        trial
            .failure()
            .contains("7200 seconds. Run the same command later")
    );
    assert!(trial.waits.take().is_empty());
}

#[test]
fn a_lasting_fault_is_not_retried() {
    for status in [400, 401, 501] {
        let trial = Trial::new(vec![reply(status, "", "")]);
        assert!(trial.failure().contains(&status.to_string()));
        assert!(trial.waits.take().is_empty());
    }
}

#[test]
fn a_wait_can_be_interrupted() {
    let trial = Trial::new(vec![fault(429, "retry-after: 300")]);
    let outcome = trial.fetch_watched(&|download| download.wait > Some(Duration::from_secs(299)));
    assert!(outcome.unwrap_err().to_string().contains("interrupted"));
    assert_eq!(trial.requests().len(), 1);
}

#[test]
fn a_file_of_known_size_resumes_after_a_retry() {
    let rest = reply(206, "content-length: 3\r\n", "def");
    let trial = Trial::new(vec![sized(), reply(503, "", ""), rest]).with_partial("abc");
    assert_eq!(trial.fetch().unwrap(), "abcdef");
    assert!(trial.requests()[2].contains("range: bytes=3-"));
}

#[test]
fn a_partial_file_of_unknown_size_starts_over() {
    for body in [whole(), chunked("6\r\nabcdef\r\n0\r\n\r\n")] {
        let trial = Trial::new(vec![sizeless(), body]).with_partial("abc");
        assert_eq!(trial.fetch().unwrap(), "abcdef");
        assert!(!trial.requests()[1].contains("range"));
    }
}

#[test]
fn a_cut_body_of_unknown_size_is_not_kept() {
    for body in [
        reply(200, "content-length: 6\r\n", "abc"),
        chunked("3\r\nabc\r\n"),
        reply(200, "", "abc"),
        reply(206, "content-length: 3\r\n", "abc"),
    ] {
        let trial = Trial::new(vec![sizeless(), body]);
        assert!(trial.failure().contains("the download of file stopped"));
    }
}

#[test]
fn a_hash_vouches_for_a_body_without_a_length() {
    // The SHA-256 of "abc", from FIPS 180-2.
    let hash =
        "x-linked-etag: ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\r\n";
    let serving = |body| Trial::new(vec![reply(200, hash, ""), reply(200, "", body)]);
    assert_eq!(serving("abc").fetch().unwrap(), "abc");
    assert!(serving("ab").failure().contains("damaged"));
}
