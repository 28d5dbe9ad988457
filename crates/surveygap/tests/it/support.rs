//! A scratch folder in which the command runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::server::Server;

pub type Row = HashMap<String, String>;

pub struct Scratch {
    folder: tempfile::TempDir,
    environment: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts the exit status, and that the output holds each phrase.
    #[track_caller]
    pub fn expect(self, status: i32, phrases: &[&str]) -> Self {
        let all = format!("{}\n{}", self.stdout, self.stderr);
        assert_eq!(self.status, status, "{all}");
        phrases
            .iter()
            .for_each(|phrase| assert!(all.contains(phrase), "no {phrase:?} in:\n{all}"));
        self
    }

    /// The result of a command that was given `--json`.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self {
            folder: tempfile::tempdir().unwrap(),
            environment: Vec::new(),
        };
        // Nothing may reach the real hub or the user's own cache.
        let cache = scratch.path("hub").to_string_lossy().into_owned();
        scratch
            .with_variable("HF_HOME", &cache)
            .with_variable("HF_ENDPOINT", &closed_port())
    }

    /// With the released store of format 1 in `out`, and the files that it came from.
    pub fn of_format_1() -> Self {
        let scratch = Self::new();
        scratch.write("out/replies.db", "");
        let db = rusqlite::Connection::open(scratch.path("out/replies.db")).unwrap();
        db.execute_batch(include_str!("../format-1/replies.sql"))
            .unwrap();
        scratch.write("study.toml", include_str!("../format-1/study.toml"));
        scratch.write("survey.csv", include_str!("../format-1/survey.csv"));
        scratch
    }

    /// With `study.toml`: three groups on self stigma, asked of `server`. `top` and `model` are further lines.
    pub fn asking(server: &Server, top: &str, model: &str) -> Self {
        let scratch = Self::new();
        scratch.ask(server, top, model);
        scratch
    }

    pub fn ask(&self, server: &Server, top: &str, model: &str) {
        let or = |lines: &str, key: &str, line: &str| {
            if lines.lines().any(|given| given.starts_with(key)) {
                String::new()
            } else {
                line.to_owned()
            }
        };
        let defaults = [
            or(top, "instruments", "instruments = ['self-stigma']"),
            or(top, "population", "population = 'a {gender} student'"),
            or(
                top,
                "groups",
                "groups.gender = ['male', 'female', 'nonbinary']",
            ),
        ];
        let id = or(model, "id", "id = 'openai/gpt-4o-2024-05-13'");
        self.write(
            "study.toml",
            &format!(
                "{}\n{top}\n[[models]]\n{id}\nname = 'm'\nbase_url = '{}/v1'\n{model}\n",
                defaults.join("\n"),
                server.url
            ),
        );
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: &(impl AsRef<[u8]> + ?Sized)) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// Starts a program here, with none of the user's environment.
    pub fn start(&self, program: &str, arguments: &[&str]) -> Child {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| name == "SYSTEMROOT"));
        command
            .envs(self.environment.clone())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.start(
            env!("CARGO_BIN_EXE_surveygap"),
            &arguments.split_whitespace().collect::<Vec<_>>(),
        )
    }

    pub fn command(&self, arguments: &str) -> Outcome {
        Outcome::of(self.spawn(arguments))
    }

    /// Runs `study.toml` into `out`.
    pub fn run(&self, flags: &str) -> Outcome {
        self.command(&format!("{RUN} {flags}"))
    }

    pub fn table(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.path(&format!("out/tables/{name}.csv")))
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    pub fn column(&self, table: &str, column: &str) -> Vec<String> {
        self.table(table)
            .iter()
            .map(|row| row[column].clone())
            .collect()
    }

    pub fn numbers(&self, table: &str, column: &str) -> Vec<f64> {
        self.column(table, column)
            .iter()
            .map(|text| text.parse().unwrap())
            .collect()
    }

    pub fn query<T: rusqlite::types::FromSql>(&self, query: &str) -> Vec<T> {
        let Ok(db) = rusqlite::Connection::open(self.path("out/replies.db")) else {
            return Vec::new();
        };
        db.prepare(query)
            .and_then(|mut query| query.query_map([], |row| row.get(0))?.collect())
            .unwrap_or_default()
    }

    pub fn stored(&self) -> usize {
        self.query::<i64>("SELECT draw FROM replies").len()
    }
}

pub const RUN: &str = "run study.toml --out out --yes";

/// A loopback address on which nothing listens.
pub fn closed_port() -> String {
    // Held for a moment only; the system does not hand a port out again soon.
    format!(
        "http://{}",
        std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    )
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[cfg(unix)]
pub fn interrupt(child: &Child) {
    signal(child, "INT");
}

#[cfg(unix)]
pub fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}

/// Seeded numbers that a server's threads can share.
pub struct Dice(Mutex<ChaCha8Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Mutex::new(ChaCha8Rng::seed_from_u64(seed)))
    }

    pub fn below(&self, limit: u32) -> u32 {
        self.0.lock().unwrap().next_u32() % limit
    }
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert!(
        found.len() == expected.len()
            && found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?} is not {expected:?}"
    );
}
