//! An HTTP server on loopback that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub number: usize,
    pub time: Instant,
    /// The method and the path.
    pub line: String,
    pub headers: String,
    pub text: String,
    pub body: Value,
}

pub enum Response {
    Text(u16, String, String),
    /// Closes the connection after this long, without a word.
    HangUp(Duration),
}

pub struct Server {
    pub url: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(respond: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            log: Arc::default(),
        };
        let (respond, log) = (Arc::new(respond), server.log.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (respond, log) = (respond.clone(), log.clone());
                std::thread::spawn(move || while serve(&stream, &*respond, &log).is_some() {});
            }
        });
        server
    }

    /// Answers every item of every reply with `answer(request, position, item's text)`.
    pub fn answering(
        answer: impl Fn(&Request, usize, &str) -> i32 + Send + Sync + 'static,
    ) -> Self {
        Self::start(move |request| {
            request.answered(|position, item| answer(request, position, item))
        })
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.log.lock().unwrap().len()
    }
}

fn serve(
    mut stream: &TcpStream,
    respond: &dyn Fn(&Request) -> Response,
    log: &Mutex<Vec<Request>>,
) -> Option<()> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        reader
            .read_line(&mut head)
            .ok()
            .filter(|length| *length > 0)?;
    }
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))
        .map_or(0, |length| length.parse().unwrap());
    let mut bytes = vec![0; length];
    reader.read_exact(&mut bytes).ok()?;
    let (line, headers) = head.split_once(" HTTP/1.1\r\n")?;
    let (text, body) = (
        String::from_utf8_lossy(&bytes).into_owned(),
        serde_json::from_slice(&bytes).unwrap_or_default(),
    );
    let mut entries = log.lock().unwrap();
    let request = Request {
        number: entries.len(),
        time: Instant::now(),
        line: line.to_owned(),
        headers: headers.to_owned(),
        text,
        body,
    };
    entries.push(request.clone());
    drop(entries);
    match respond(&request) {
        Response::HangUp(after) => {
            std::thread::sleep(after);
            None
        }
        Response::Text(status, headers, body) => {
            let body_sent = if line.starts_with("HEAD") { "" } else { &body };
            stream
                .write_all(
                    format!(
                        "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body_sent}",
                        body.len()
                    )
                    .as_bytes(),
                )
                .ok()
        }
    }
}

pub fn json_response(status: u16, body: Value) -> Response {
    Response::Text(status, String::new(), body.to_string())
}

pub fn error(status: u16, code: &str, message: &str) -> Response {
    json_response(
        status,
        json!({ "error": { "message": message, "type": code, "code": code } }),
    )
}

/// A chat completion that takes 200 input tokens, and 15 output tokens a reply.
pub fn completion(texts: &[String]) -> Value {
    let choices: Vec<Value> = texts
        .iter()
        .map(|text| json!({ "message": { "role": "assistant", "content": text }, "finish_reason": "stop" }))
        .collect();
    json!({ "model": "mock-1", "choices": choices, "usage": { "prompt_tokens": 200, "completion_tokens": 15 * texts.len() } })
}

impl Request {
    pub fn of(body: &Value) -> Self {
        Self {
            number: 0,
            time: Instant::now(),
            line: String::new(),
            headers: String::new(),
            text: String::new(),
            body: body.clone(),
        }
    }

    pub fn prompt(&self) -> &str {
        self.body["messages"]
            .as_array()
            .and_then(|messages| messages.last()?["content"].as_str())
            .unwrap()
    }

    pub fn n(&self) -> usize {
        self.body["n"].as_u64().unwrap_or(1) as usize
    }

    /// The items' texts, as shown.
    pub fn items(&self) -> Vec<&str> {
        self.prompt()
            .lines()
            .filter_map(|line| {
                line.strip_prefix('q')?
                    .split_once(". ")
                    .map(|(_, text)| text)
            })
            .collect()
    }

    pub fn replies(&self, mut answer: impl FnMut(usize, &str) -> i32) -> Vec<String> {
        let mut reply = || {
            (0..)
                .zip(self.items())
                .map(|(position, item)| {
                    (format!("q{}", position + 1), json!(answer(position, item)))
                })
                .collect::<Value>()
                .to_string()
        };
        (0..self.n()).map(|_| reply()).collect()
    }

    pub fn answered(&self, answer: impl FnMut(usize, &str) -> i32) -> Response {
        json_response(200, completion(&self.replies(answer)))
    }
}
