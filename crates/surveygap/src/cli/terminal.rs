//! The terminal as a run's host: the plan, the question, progress bars and Ctrl-C.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::output::{printable, tell};
use crate::{Error, Event, Host, Plan};

const REPLIES: &str = "{prefix:.40} {wide_bar} {human_pos}/{human_len} replies, {eta} left {msg}";
const BYTES: &str = "Downloading {prefix} {wide_bar} {bytes}/{total_bytes}, {eta} left";

pub struct Terminal {
    yes: bool,
    interrupt: Arc<AtomicBool>,
    /// While this holds, nothing is in flight, and Ctrl-C ends the process at once.
    idle: Arc<AtomicBool>,
    /// Draws only on a terminal.
    display: MultiProgress,
    bars: Mutex<HashMap<String, ProgressBar>>,
}

impl Terminal {
    pub fn new(yes: bool, interrupt: &Arc<AtomicBool>) -> Self {
        let idle = Arc::new(AtomicBool::new(true));
        for signal in [SIGINT, SIGTERM] {
            // In this order, the first signal asks the run to stop, and a second ends the process.
            let _ = flag::register_conditional_shutdown(signal, 3, idle.clone());
            let _ = flag::register(signal, idle.clone());
            let _ = flag::register(signal, interrupt.clone());
        }
        Self {
            yes,
            interrupt: interrupt.clone(),
            idle,
            display: MultiProgress::new(),
            bars: Mutex::default(),
        }
    }

    /// Runs `work`, says so when a stop is asked for, and then clears the bars.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let done = AtomicBool::new(false);
        let result = std::thread::scope(|scope| {
            let watcher = scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    if self.interrupt.load(Ordering::Relaxed) {
                        return self.display.suspend(|| {
                            tell("Stopping once the requests in flight are stored. Ctrl-C again gives them up.")
                        });
                    }
                    std::thread::park_timeout(Duration::from_millis(100));
                }
            });
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            done.store(true, Ordering::Relaxed);
            watcher.thread().unpark();
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        self.clear();
        result
    }

    fn clear(&self) {
        self.bars
            .lock()
            .into_iter()
            .for_each(|mut bars| bars.drain().for_each(|(_, bar)| bar.finish_and_clear()));
    }

    fn show(&self, template: &str, name: &str, done: u64, total: u64) {
        let Some(mut bars) = self
            .bars
            .lock()
            .ok()
            .filter(|_| total > 0 && !self.display.is_hidden())
        else {
            return;
        };
        let bar = bars.entry(name.to_owned()).or_insert_with(|| {
            let style = ProgressStyle::with_template(template).expect("the templates are valid");
            let bar = self.display.add(
                ProgressBar::new(total)
                    .with_style(style)
                    .with_prefix(printable(name))
                    .with_position(done),
            );
            bar.enable_steady_tick(Duration::from_millis(500));
            bar
        });
        bar.set_length(total);
        bar.set_position(done);
    }

    fn ask(&self) -> Result<(), Error> {
        if !std::io::stdin().is_terminal() {
            return Err(Error::Input(
                "this run may spend money, and there is no terminal to ask on; pass --yes, perhaps with --max-cost"
                    .to_owned(),
            ));
        }
        let _ = write!(std::io::stderr(), "Go ahead? [y/N] ");
        match std::io::stdin()
            .lines()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default()
            .trim()
            .to_lowercase()
            .as_str()
        {
            "y" | "yes" => Ok(()),
            _ => Err(Error::Stopped("nothing was sent.".to_owned())),
        }
    }
}

impl Host for Terminal {
    fn approve(&self, plan: &Plan) -> Result<(), Error> {
        self.clear();
        if plan.spends() || (std::io::stderr().is_terminal() && !plan.models.is_empty()) {
            tell(&plan.to_string());
        }
        if plan.spends() && !self.yes {
            self.ask()?;
        }
        self.idle.store(false, Ordering::Relaxed);
        Ok(())
    }

    fn event(&self, event: Event) {
        match event {
            // The small files are done before a bar could be read.
            Event::Download { file, done, total } if total > 1 << 22 => {
                self.show(BYTES, file, done, total)
            }
            Event::Download { .. } => {}
            Event::Progress {
                source,
                done,
                total,
            } => self.show(
                REPLIES,
                source
                    .rsplit('/')
                    .next()
                    .filter(|_| source.len() > 40)
                    .unwrap_or(source),
                done,
                total,
            ),
            Event::Notice { source, text } => {
                self.display.suspend(|| tell(&format!("{source}: {text}")))
            }
        }
    }
}
