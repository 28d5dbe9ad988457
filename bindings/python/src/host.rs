//! A run works on another thread, while the calling one shows its progress and hears Ctrl-C.

use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use surveygap::{Error, Event, Host, Options, Plan};

enum Call {
    Approve(String, Sender<bool>),
    Progress(String, u64, u64),
    Notice(String),
}

pub struct Relay(Sender<Call>);

impl Host for Relay {
    fn approve(&self, plan: &Plan) -> Result<(), Error> {
        let (answer, answered) = mpsc::channel();
        let approved = !plan.spends()
            || (self.0.send(Call::Approve(plan.to_string(), answer)).is_ok()
                && answered.recv() == Ok(true));
        if approved {
            Ok(())
        } else {
            Err(Error::Stopped("nothing was sent.".to_owned()))
        }
    }

    fn event(&self, event: Event) {
        let _ = self.0.send(match event {
            Event::Download { file, done, total } => {
                Call::Progress(format!("{file} (MiB)"), done >> 20, total >> 20)
            }
            Event::Progress {
                source,
                done,
                total,
            } => Call::Progress(source.to_owned(), done, total),
            Event::Notice { source, text } => Call::Notice(format!("{source}: {text}")),
        });
    }
}

/// Runs `work`, passing its calls to `display`. An exception here, as from Ctrl-C, sets `interrupt`,
/// and is raised once the work has stored what it has in flight. A second gives that up.
pub fn serve<T: Send>(
    display: &Bound<PyAny>,
    options: &Options,
    work: impl FnOnce(&Relay) -> T + Send,
) -> PyResult<T> {
    let (py, (sender, receiver)) = (display.py(), mpsc::channel());
    let receiver = Mutex::new(receiver);
    std::thread::scope(|scope| {
        let worker = scope.spawn(move || work(&Relay(sender)));
        let mut raised = None;
        loop {
            let handled = match py.detach(|| {
                receiver
                    .lock()
                    .map_or(Err(RecvTimeoutError::Disconnected), |calls| {
                        calls.recv_timeout(Duration::from_millis(50))
                    })
            }) {
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => Ok(()),
                Ok(Call::Approve(..)) if raised.is_some() => Ok(()),
                Ok(Call::Approve(plan, answer)) => display
                    .call_method1("approve", (plan,))
                    .and_then(|yes| yes.extract())
                    .map(|yes| answer.send(yes).unwrap_or(())),
                Ok(Call::Progress(name, done, total)) => display
                    .call_method1("progress", (name, done, total))
                    .map(drop),
                Ok(Call::Notice(text)) => display.call_method1("notice", (text,)).map(drop),
            };
            if let Err(error) = handled.and_then(|()| py.check_signals()) {
                let was_interrupted = options.interrupt.swap(true, Ordering::Relaxed);
                if was_interrupted && error.is_instance_of::<PyKeyboardInterrupt>(py) {
                    options.give_up.store(true, Ordering::Relaxed);
                }
                raised.get_or_insert(error);
            }
        }
        let result = worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        raised.map_or(Ok(result), Err)
    })
}
