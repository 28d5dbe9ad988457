//! What live requests and batches both need to reach one model, and what all models share.

use std::collections::HashSet;
use std::sync::Mutex;

use study::{Cell, Failure};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::fault::{Fault, Kind};
use crate::hosted::Hosted;
use crate::ledger::{Ledger, Reservation, Shortfall};
use crate::queue::{Pending, Queue};
use crate::request::Request;
use crate::store::{Account, Batch, Store, StoreError};
use crate::transport::Transport;

/// Enough for 250 replies a second at half a second each, and below every system's limit on open files.
const DEFAULT_CONCURRENCY: usize = 128;

/// How a run's hosted models are asked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The most that the run and its resumes may spend, in US dollars.
    pub max_cost: Option<f64>,
    /// The most requests in flight, to all models together.
    pub concurrency: Option<usize>,
    /// Whether to use the batch services.
    pub batch: bool,
    /// Whether to give up a batch that cannot be found or fetched, and buy its draws again.
    pub resubmit: bool,
}

/// What all the hosted models of a run share.
#[derive(Debug)]
pub struct Shared {
    pub(crate) settings: Settings,
    pub(crate) ledger: Ledger,
    /// A request holds one until its replies are stored.
    pub(crate) permits: Semaphore,
    /// One model's part of them, so that a stalled model cannot hold up the others.
    pub(crate) permits_each: usize,
    /// The batches that earlier runs left open, until a model takes them on.
    open_batches: Mutex<Vec<Batch>>,
    cells: HashSet<i64>,
}

impl Shared {
    /// For a run over these cells, in which the hosted models have these [owners](Hosted::owner).
    pub fn new(
        settings: Settings,
        store: &Store,
        account: &Account,
        cells: &[i64],
        owners: &[String],
    ) -> Result<Self, StoreError> {
        let open_batches = store.open_batches()?;
        let own_batches = open_batches
            .iter()
            .filter(|batch| owners.contains(&batch.owner));
        let in_batches: f64 = own_batches.map(Batch::ceiling).sum();
        let bill = store.bill_of(account)?;
        let concurrency = settings.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        Ok(Self {
            settings,
            ledger: Ledger::new(settings.max_cost, bill.certain + bill.possible + in_batches),
            permits: Semaphore::new(concurrency),
            permits_each: concurrency.div_ceil(owners.len().max(1)),
            open_batches: Mutex::new(open_batches),
            cells: cells.iter().copied().collect(),
        })
    }

    /// Hands over the open batches that the model with these cells must collect. Two models of a
    /// study may have one owner, and each must wait for the batch that holds its own draws.
    pub(crate) fn claim_batches(&self, owner: &str, cells: &[i64]) -> Vec<Batch> {
        let own: HashSet<i64> = cells.iter().copied().collect();
        let is_ours = |batch: &mut Batch| {
            let touches =
                |cells: &HashSet<i64>| batch.lines.iter().any(|line| cells.contains(&line.cell));
            batch.owner == owner && (touches(&own) || !touches(&self.cells))
        };
        self.batches().extract_if(.., is_ours).collect()
    }

    /// The owners of the submitted batches that no model of this run has taken on.
    pub fn unclaimed_batches(&self) -> Vec<String> {
        let batches = self.batches();
        let submitted = batches.iter().filter(|batch| batch.is_submitted());
        submitted.map(|batch| batch.owner.clone()).collect()
    }

    fn batches(&self) -> std::sync::MutexGuard<'_, Vec<Batch>> {
        self.open_batches
            .lock()
            .expect("no holder of the lock panics")
    }
}

/// The way to one model.
pub struct Client<'a> {
    pub hosted: &'a Hosted<'a>,
    pub transport: Box<dyn Transport + 'a>,
    pub store: &'a Store,
    pub shared: &'a Shared,
    pub start: Instant,
}

/// A request for which money is set aside.
pub struct Funded<'a> {
    pub pending: Pending,
    pub request: Request,
    pub reservation: Reservation<'a>,
}

impl<'a> Client<'a> {
    /// Seconds since the session began.
    pub fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// The request for the next draws, with fewer of them if no more will ever fit under the cap.
    /// `None` when the queue is empty.
    pub fn fund_next(
        &self,
        queue: &mut Queue,
        mut max_shared: usize,
        request_for: impl Fn(&Pending) -> Request,
    ) -> Result<Option<Funded<'a>>, Shortfall> {
        loop {
            let Some(pending) = queue.pop(max_shared) else {
                return Ok(None);
            };
            let request = request_for(&pending);
            match self.shared.ledger.reserve(request.ceiling) {
                Ok(reservation) => {
                    return Ok(Some(Funded {
                        pending,
                        request,
                        reservation,
                    }));
                }
                Err(shortfall) => {
                    max_shared = pending.draws.len() / 2;
                    queue.push(pending);
                    if shortfall == Shortfall::ForNow || max_shared == 0 {
                        return Err(shortfall);
                    }
                }
            }
        }
    }

    pub fn failure(&self, fault: &Fault) -> Failure {
        fault.failure(self.hosted.address(), &self.hosted.endpoint.key_advice)
    }

    /// A server that rejects a condition's own temperature can still take the other conditions.
    pub fn failure_in(&self, cell: &Cell, fault: &Fault) -> Failure {
        let rejects_temperature = fault.kind == Kind::Rejected && fault.names("temperature");
        if rejects_temperature && cell.condition.temperature.is_some() {
            return Failure::Condition {
                condition: cell.condition.name.clone(),
                reason: format!("the server rejects its temperature ({})", fault.message),
            };
        }
        self.failure(fault)
    }
}
