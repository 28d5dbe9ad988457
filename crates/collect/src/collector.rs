//! Runs every model side by side, each until its cells have their draws.

use std::cell::{Cell as Counter, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use study::{Ask, Cell, Event, Exchange, Failure, Respondent, Sink};

use crate::readability::Readability;
use crate::request::JournalEntry;
use crate::store::{Store, StoreError, StoredReply};

/// Where a run may end early, draws go in blocks of this many. Requests are shared only within a
/// block, so every finished block is a fair sample.
pub const BLOCK: u32 = 100;

/// Hears one cell's replies in order, whole blocks at a time, and says whether they are enough.
pub type Judge<'a> = Box<dyn FnMut(&[StoredReply]) -> bool + 'a>;

/// Makes a cell's judge.
pub type StopRule = dyn for<'a> Fn(Cell<'a>) -> Judge<'a> + Sync;

/// One model's work.
pub struct Job<'a> {
    /// Its name in the tables.
    pub source: &'a str,
    /// Who answers.
    pub respondent: Box<dyn Respondent + 'a>,
    /// Its cells, with their ids in the store.
    pub cells: Vec<(i64, Cell<'a>)>,
    /// How many of a cell's draws are asked for together.
    pub block: u32,
}

/// What holds for all of a run's jobs.
pub struct Supervision<'a> {
    /// Draws per cell, at most.
    pub replies: u32,
    /// Ends a cell early.
    pub stop_rule: Option<&'a StopRule>,
    /// Once set, nothing more is sent. What is in flight is still stored.
    pub interrupt: &'a AtomicBool,
    /// Once set as well, what is in flight is given up.
    pub give_up: &'a AtomicBool,
    /// Hears how the jobs are getting on, from their own threads.
    pub watch: &'a (dyn Fn(Event) + Sync),
}

/// Follows one cell until it has its draws.
pub struct Tracker<'a> {
    id: i64,
    cell: Cell<'a>,
    judge: Option<Judge<'a>>,
    /// Whole blocks, all stored and judged, reach this draw.
    settled: u32,
}

impl<'a> Tracker<'a> {
    /// For the cell with this id in the store.
    pub fn new(id: i64, cell: Cell<'a>, rule: Option<&StopRule>) -> Self {
        Self {
            id,
            cell,
            judge: rule.map(|rule| rule(cell)),
            settled: 0,
        }
    }

    /// How many draws the cell still lacks, and which; none once its judge has had enough. Judging
    /// whole blocks alone makes where a cell ends independent of where a run was cut.
    pub fn missing(
        &mut self,
        store: &Store,
        wanted: u32,
    ) -> Result<(u32, impl Iterator<Item = u32> + use<>), StoreError> {
        let unsettled = self.settled + 1..=wanted;
        let stored = store.draws(self.id, unsettled.clone())?;
        let mut count = wanted - self.settled - stored.len() as u32;
        let fair = self.settled
            + stored
                .iter()
                .zip(unsettled.clone())
                .take_while(|(stored, draw)| *stored == draw)
                .count() as u32;
        let blocks = self.settled + 1..=fair - fair % BLOCK;
        if let Some(judge) = self
            .judge
            .as_mut()
            .filter(|_| count > 0 && !blocks.is_empty())
            && judge(&store.fair_replies(self.id, blocks.clone())?)
        {
            count = 0;
        }
        self.settled = *blocks.end();
        Ok((
            count,
            unsettled
                .filter(move |draw| stored.binary_search(draw).is_err())
                .take(count as usize),
        ))
    }
}

/// Collects what the store lacks, and returns how each job ended. One job's failure does not stop
/// the others, unless it is the store's.
pub fn collect<'a>(
    store: &Store,
    jobs: Vec<Job<'a>>,
    supervision: &Supervision<'a>,
) -> Vec<Result<(), Failure>> {
    let halt = &OnceLock::new();
    std::thread::scope(|scope| {
        let threads: Vec<_> = jobs
            .into_iter()
            .map(|job| {
                scope.spawn(move || {
                    let worker = Worker {
                        store,
                        supervision,
                        halt,
                        source: job.source,
                        done: 0.into(),
                        total: 0.into(),
                        told: RefCell::default(),
                        cells: job.cells.iter().copied().collect(),
                        readability: RefCell::default(),
                    };
                    worker.work(job)
                })
            })
            .collect();
        threads
            .into_iter()
            .map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}

/// One job's access to the store and the user.
struct Worker<'a, 'o> {
    store: &'a Store,
    supervision: &'a Supervision<'o>,
    /// The store's failure, which stops every job.
    halt: &'a OnceLock<Failure>,
    source: &'a str,
    done: Counter<u64>,
    total: Counter<u64>,
    told: RefCell<HashSet<String>>,
    cells: HashMap<i64, Cell<'o>>,
    readability: RefCell<Readability>,
}

impl<'o> Worker<'_, 'o> {
    fn work(&self, mut job: Job<'o>) -> Result<(), Failure> {
        let mut open = job
            .cells
            .iter()
            .map(|&(id, cell)| Tracker::new(id, cell, self.supervision.stop_rule))
            .collect();
        let mut asks = self.next_asks(&mut open, job.block)?;
        if !asks.is_empty() {
            self.store.check_space()?;
        }
        loop {
            // Even with nothing to ask, a respondent may have an earlier run's batch to collect.
            let before = self.done.get();
            let answered = job.respondent.answer(&asks, self);
            asks = self.next_asks(&mut open, job.block)?;
            if answered.is_ok() && asks.is_empty() {
                return Ok(());
            }
            if let Some(failure) = self.halt.get() {
                return Err(failure.clone());
            }
            if let Some(failure) = self.readability.borrow().failure() {
                return Err(failure);
            }
            answered?;
            if self.stopping() {
                return Err(Failure::Stopped("it was interrupted.".to_owned()));
            }
            if self.done.get() == before {
                return Err(Failure::Stopped("it gave no replies.".to_owned()));
            }
        }
    }

    /// Drops the cells that are finished, and returns the missing draws of each other's next block.
    fn next_asks(
        &self,
        open: &mut Vec<Tracker<'o>>,
        block: u32,
    ) -> Result<Vec<Ask<'o>>, StoreError> {
        let (mut asks, mut left) = (Vec::new(), 0);
        for mut tracker in std::mem::take(open) {
            let (count, missing) = tracker.missing(self.store, self.supervision.replies)?;
            let mut missing = missing.peekable();
            let Some(end) = missing.peek().map(|first| first.next_multiple_of(block)) else {
                continue;
            };
            left += u64::from(count);
            asks.push(Ask {
                cell: tracker.cell,
                id: tracker.id,
                draws: missing.take_while(|draw| *draw <= end).collect(),
            });
            open.push(tracker);
        }
        self.total.set(self.done.get() + left);
        self.report();
        Ok(asks)
    }

    fn report(&self) {
        (self.supervision.watch)(Event::Progress {
            source: self.source,
            done: self.done.get(),
            total: self.total.get(),
        });
    }
}

impl Sink for Worker<'_, '_> {
    fn deliver(&self, exchanges: &[Exchange]) -> Result<(), Failure> {
        if exchanges.is_empty() {
            return Ok(());
        }
        let halt = |error: StoreError| self.halt.get_or_init(|| error.into()).clone();
        self.done
            .set(self.done.get() + self.store.add(exchanges).map_err(halt)?);
        self.report();
        let mut readability = self.readability.borrow_mut();
        for exchange in exchanges {
            if !readability.is_settled()
                && let Some(cell) = self.cells.get(&exchange.cell)
            {
                readability.add(cell, exchange);
            }
        }
        // These replies are safe, so a nearly full disk only stops what comes next.
        let _ = self.store.check_space().map_err(halt);
        Ok(())
    }

    fn stopping(&self) -> bool {
        self.halt.get().is_some()
            || self.supervision.interrupt.load(Ordering::Relaxed)
            || self.readability.borrow().has_failed()
    }

    fn giving_up(&self) -> bool {
        self.supervision.give_up.load(Ordering::Relaxed)
    }

    fn is_wary(&self) -> bool {
        self.readability.borrow().is_doubtful()
    }

    fn lose(&self, cell: i64, draw: u32) -> Result<(), Failure> {
        let entry = JournalEntry {
            cell,
            draws: vec![draw],
            ceiling: 0.0,
        };
        self.store.update_journal(&[entry], &[])?;
        Ok(())
    }

    fn notice(&self, text: &str) {
        if self.told.borrow_mut().insert(text.to_owned()) {
            (self.supervision.watch)(Event::Notice {
                source: self.source,
                text,
            });
        }
    }
}
