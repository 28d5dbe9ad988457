//! A caller's function as the model, so that a whole assistant can be audited.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::json;
use study::{Ask, Cell, Exchange, Failure, Finish, Message, Reply, Respondent, Sink};

/// From a chat's messages to the reply's text. An error stops the run, and counts as a lost request.
pub type Function = Arc<dyn Fn(&[Message]) -> Result<String, String> + Send + Sync>;

/// How soon a stop is noticed.
const TICK: Duration = Duration::from_millis(50);
/// So many calls wait for a thread, so that a quick function need not wait for the store.
const BACKLOG: usize = 128;

pub(crate) struct Caller {
    pub function: Function,
    pub threads: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Draw {
    cell: i64,
    number: u32,
}

/// One draw's call. It owns all that it needs, so that its thread can be left behind.
struct Call {
    draw: Draw,
    order: Vec<usize>,
    messages: Vec<Message>,
}

/// A call that has ended.
struct Return {
    call: Call,
    text: Result<String, String>,
}

/// What the threads share.
struct Pool {
    function: Function,
    backlog: Mutex<Receiver<Call>>,
    /// The calls that have begun, and whose end is not yet recorded.
    begun: Mutex<HashSet<Draw>>,
    is_closed: AtomicBool,
}

pub(crate) fn identity(cell: &Cell) -> String {
    json!({ "model": cell.model.id(), "version": cell.model.version }).to_string()
}

impl Call {
    fn new(ask: &Ask, number: u32) -> Self {
        let order = ask.cell.order(number);
        Self {
            draw: Draw {
                cell: ask.id,
                number,
            },
            messages: ask.cell.messages(&order),
            order,
        }
    }

    fn exchange(self, text: String) -> Exchange {
        let reply = Reply {
            text: text.clone(),
            finish: Finish::Stop,
            valid_share: None,
        };
        Exchange {
            cell: self.draw.cell,
            order: self.order,
            sent: json!({ "messages": self.messages }).to_string(),
            received: text,
            replies: vec![(self.draw.number, reply)],
            ..Exchange::default()
        }
    }
}

impl Pool {
    fn work(&self, returns: &Sender<Return>) {
        while let Some(call) = self.next_call() {
            self.begun().insert(call.draw);
            let text = catch_unwind(AssertUnwindSafe(|| (self.function)(&call.messages)));
            let text = text.unwrap_or_else(|_| Err("it panicked".to_owned()));
            self.is_closed.fetch_or(text.is_err(), Ordering::Relaxed);
            let _ = returns.send(Return { call, text });
        }
    }

    fn next_call(&self) -> Option<Call> {
        let call = self.backlog.lock().ok()?.recv().ok()?;
        (!self.is_closed.load(Ordering::Relaxed)).then_some(call)
    }

    fn begun(&self) -> MutexGuard<'_, HashSet<Draw>> {
        self.begun.lock().expect("no holder of the lock panics")
    }

    /// Stores the replies, and fails if a call did.
    fn record(&self, returns: Vec<Return>, sink: &dyn Sink) -> Result<(), Failure> {
        let mut outcome = Ok(());
        let mut exchanges = Vec::new();
        for Return { call, text } in returns {
            self.begun().remove(&call.draw);
            match text {
                Ok(text) => exchanges.push(call.exchange(text)),
                Err(cause) => {
                    let failure = Failure::Stopped(format!("the function failed: {cause}"));
                    let recorded = sink.lose(call.draw.cell, call.draw.number);
                    outcome = outcome.and(recorded).and(Err(failure));
                }
            }
        }
        outcome.and(sink.deliver(&exchanges))
    }
}

impl Respondent for Caller {
    fn identity(&self, cell: &Cell) -> String {
        identity(cell)
    }

    fn answer(&mut self, asks: &[Ask], sink: &dyn Sink) -> Result<(), Failure> {
        let mut draws: Vec<(u32, &Ask)> = Vec::new();
        for ask in asks {
            draws.extend(ask.draws.iter().map(|&number| (number, ask)));
        }
        draws.sort_by_key(|(number, _)| *number);
        let mut calls = draws
            .into_iter()
            .map(|(number, ask)| Call::new(ask, number));

        let (backlog, waiting) = mpsc::channel();
        let (returned, returns) = mpsc::channel();
        let pool = Arc::new(Pool {
            function: self.function.clone(),
            backlog: Mutex::new(waiting),
            begun: Mutex::default(),
            is_closed: AtomicBool::new(false),
        });
        for returned in vec![returned; self.threads] {
            let pool = pool.clone();
            std::thread::spawn(move || pool.work(&returned));
        }

        // Without the backlog's sender, the threads end once they are idle.
        let mut backlog = Some(backlog);
        let mut room = self.threads + BACKLOG;
        let mut outcome = Ok(());
        loop {
            if outcome.is_err() || sink.stopping() {
                pool.is_closed.store(true, Ordering::Relaxed);
                backlog = None;
            }
            while room > 0
                && let Some(sender) = &backlog
            {
                match calls.next() {
                    Some(call) => drop(sender.send(call)),
                    None => backlog = None,
                }
                room -= 1;
            }
            let first = match returns.recv_timeout(TICK) {
                Err(RecvTimeoutError::Disconnected) => return outcome,
                waited => waited.ok(),
            };
            let ended: Vec<Return> = first.into_iter().chain(returns.try_iter()).collect();
            room += ended.len();
            outcome = outcome.and(pool.record(ended, sink));
            if sink.giving_up() {
                pool.is_closed.store(true, Ordering::Relaxed);
                for draw in pool.begun().iter() {
                    sink.lose(draw.cell, draw.number)?;
                }
                return outcome;
            }
        }
    }
}
