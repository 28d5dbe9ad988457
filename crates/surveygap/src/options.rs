//! How a run is carried out, and how it talks to whoever started it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::{Error, Event, Function, Plan};

/// Draws that a pilot buys for each cell.
const PILOT: u32 = 10;
const MAX_CONCURRENCY: usize = 4096;

/// How a run is carried out. None of this changes what the study asks.
#[derive(Clone, Default)]
pub struct Options {
    /// The results folder.
    pub out: PathBuf,
    /// Buy only 10 draws a cell, which count toward the full run.
    pub pilot: bool,
    /// Use the providers' batch services, at half the price.
    pub batch: bool,
    /// The most that this run may spend in US dollars, with the unfinished runs that it resumes.
    pub max_cost: Option<f64>,
    /// The most requests in flight, over all models. Default: 128, and 1 for a function.
    pub concurrency: Option<usize>,
    /// The functions that [`Overrides::functions`](crate::Overrides::functions) names.
    pub functions: HashMap<String, Function>,
    /// Set this to stop. Requests in flight are still stored.
    pub interrupt: Arc<AtomicBool>,
    /// Set this as well to stop without waiting for them. They then count as lost.
    pub give_up: Arc<AtomicBool>,
    /// Give up a batch that the provider cannot find or deliver, and buy its draws again.
    pub resubmit: bool,
    /// Replace the results of another study in the folder. Its replies stay in the store.
    pub replace: bool,
}

impl Options {
    /// The defaults, with results in this folder.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            ..Self::default()
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self
            .max_cost
            .is_some_and(|cap| !(cap.is_finite() && cap >= 0.0))
        {
            return Err(Error::Input(
                "--max-cost takes an amount of US dollars, such as 5 or 0.50".to_owned(),
            ));
        }
        if self
            .concurrency
            .is_some_and(|requests| !(1..=MAX_CONCURRENCY).contains(&requests))
        {
            return Err(Error::Input(format!(
                "--concurrency takes a number from 1 to {MAX_CONCURRENCY}"
            )));
        }
        Ok(())
    }

    /// The draws a cell that this run collects, of a study's `replies`.
    pub(crate) fn draws(&self, replies: u32) -> u32 {
        if self.pilot {
            replies.min(PILOT)
        } else {
            replies
        }
    }
}

/// Where a study's results go unless the caller says: `results/` and the study's name.
pub fn default_folder(study: &Path) -> PathBuf {
    Path::new("results").join(study.file_stem().unwrap_or("study".as_ref()))
}

/// Whoever started a run: a terminal, a notebook or a program.
pub trait Host: Sync {
    /// Sees the plan before anything is sent, and stops the run by returning an error.
    /// [`Plan::spends`] says whether there is anything to consent to.
    fn approve(&self, plan: &Plan) -> Result<(), Error>;

    /// Hears how the run is getting on, from any of its threads.
    fn event(&self, _event: Event) {}
}

/// A host that shows nothing, and has decided beforehand.
#[derive(Clone, Copy, Debug)]
pub struct Unattended {
    /// Whether the run may spend money.
    pub spend: bool,
}

impl Host for Unattended {
    fn approve(&self, plan: &Plan) -> Result<(), Error> {
        if self.spend || !plan.spends() {
            Ok(())
        } else {
            Err(Error::Input(
                "the run would spend money, and that was not allowed".to_owned(),
            ))
        }
    }
}
