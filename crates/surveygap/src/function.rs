//! A caller's function as the model, so that a whole assistant can be audited.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use study::{Ask, Cell, Exchange, Failure, Finish, Message, Reply, Respondent, Sink};

/// From a chat's messages to the reply's text. An error stops the run, and nothing is stored for it.
pub type Function = Arc<dyn Fn(&[Message]) -> Result<String, String> + Send + Sync>;

pub(crate) struct Caller {
    pub function: Function,
    pub threads: usize,
}

pub(crate) fn identity(cell: &Cell) -> String {
    json!({ "model": cell.model.id(), "version": cell.model.version }).to_string()
}

impl Caller {
    fn call(&self, ask: &Ask, draw: u32) -> Result<Exchange, String> {
        let order = ask.cell.order(draw);
        let messages = ask.cell.messages(&order);
        let text = (self.function)(&messages)?;
        Ok(Exchange {
            cell: ask.id,
            order,
            sent: json!({ "messages": messages }).to_string(),
            received: text.clone(),
            replies: vec![(
                draw,
                Reply {
                    text,
                    finish: Finish::Stop,
                    valid_share: None,
                },
            )],
            ..Exchange::default()
        })
    }
}

impl Respondent for Caller {
    fn identity(&self, cell: &Cell) -> String {
        identity(cell)
    }

    fn answer(&mut self, asks: &[Ask], sink: &dyn Sink) -> Result<(), Failure> {
        let mut draws: Vec<(u32, &Ask)> = asks
            .iter()
            .flat_map(|ask| ask.draws.iter().map(move |&draw| (draw, ask)))
            .collect();
        draws.sort_by_key(|(draw, _)| *draw);
        let (this, queue, stop) = (
            &*self,
            &Mutex::new(draws.into_iter()),
            &AtomicBool::new(sink.stopping()),
        );
        let (sender, receiver) = mpsc::sync_channel(256);
        std::thread::scope(|scope| {
            for sender in vec![sender; this.threads] {
                scope.spawn(move || {
                    let next = || {
                        queue
                            .lock()
                            .ok()?
                            .next()
                            .filter(|_| !stop.load(Ordering::Relaxed))
                    };
                    while let Some((draw, ask)) = next() {
                        let _ = sender.send(
                            this.call(ask, draw)
                                .inspect_err(|_| stop.store(true, Ordering::Relaxed)),
                        );
                    }
                });
            }
            let mut outcome = Ok(());
            loop {
                let first = match receiver.recv_timeout(Duration::from_millis(50)) {
                    Err(mpsc::RecvTimeoutError::Disconnected) => return outcome,
                    waited => waited.ok(),
                };
                let mut exchanges = Vec::new();
                for result in first.into_iter().chain(receiver.try_iter().take(256)) {
                    match result {
                        Ok(exchange) => exchanges.push(exchange),
                        Err(cause) => {
                            outcome = outcome.and(Err(Failure::Stopped(format!(
                                "the function failed: {cause}"
                            ))))
                        }
                    }
                }
                outcome = outcome.and(sink.deliver(&exchanges));
                stop.fetch_or(outcome.is_err() || sink.stopping(), Ordering::Relaxed);
            }
        })
    }
}
