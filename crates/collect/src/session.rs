//! A hosted model as a respondent, for the length of one run.

use study::{Ask, Cell, Failure, Respondent, Sink};
use tokio::sync::Semaphore;

use crate::fault::{Fault, Kind};
use crate::hosted::{Dialect, Hosted};
use crate::http::Client;
use crate::scheduler::{self, Traffic};
use crate::{Budget, Store, batch};

/// Enough for 250 replies a second at half a second each, and below every system's limit on open files.
const DEFAULT_CONCURRENCY: usize = 128;

/// What all the hosted models of a run share.
#[derive(Debug)]
pub struct Terms {
    pub(crate) budget: Budget,
    /// A request holds one until its replies are stored.
    pub(crate) permits: Semaphore,
    /// One model's part of them, so that a stalled model cannot hold up the others.
    pub(crate) share: usize,
    pub(crate) batch: bool,
}

impl Terms {
    /// `concurrency` bounds the requests in flight to all `models` together.
    pub fn new(budget: Budget, concurrency: Option<usize>, models: usize, batch: bool) -> Self {
        let concurrency = concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        Self {
            budget,
            permits: Semaphore::new(concurrency),
            share: concurrency.div_ceil(models.max(1)),
            batch,
        }
    }
}

/// A hosted model that is ready to be asked.
pub struct Session<'a> {
    pub(crate) link: Link<'a>,
    dialect: Dialect,
    traffic: Traffic,
    runtime: tokio::runtime::Runtime,
}

/// The parts of a session that never change.
pub(crate) struct Link<'a> {
    pub hosted: &'a Hosted<'a>,
    pub client: Client<'a>,
    pub store: &'a Store,
    pub terms: &'a Terms,
}

impl Link<'_> {
    pub fn failure(&self, fault: &Fault) -> Failure {
        fault.failure(self.hosted.address(), &self.hosted.endpoint.key_advice)
    }

    /// A server that rejects a condition's own temperature can still take the other conditions.
    pub fn failure_of(&self, cell: Option<&Cell>, fault: &Fault) -> Failure {
        match cell.filter(|cell| {
            cell.condition.temperature.is_some()
                && fault.kind == Kind::Rejected
                && fault.names("temperature")
        }) {
            Some(cell) => Failure::Condition {
                condition: cell.condition.name.clone(),
                reason: format!("the server rejects its temperature ({})", fault.message),
            },
            None => self.failure(fault),
        }
    }
}

impl<'a> Session<'a> {
    /// Fails if the model needs a key and has none. Sends nothing.
    pub fn check(hosted: &Hosted) -> Result<(), String> {
        Client::new(&hosted.endpoint, hosted.wire).map(drop)
    }

    /// Sends nothing until it is asked.
    pub fn new(hosted: &'a Hosted<'a>, store: &'a Store, terms: &'a Terms) -> Result<Self, String> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|cause| cause.to_string())?;
        let link = Link {
            hosted,
            client: Client::new(&hosted.endpoint, hosted.wire)?,
            store,
            terms,
        };
        Ok(Self {
            link,
            dialect: hosted.dialect(),
            traffic: Traffic::new(),
            runtime,
        })
    }
}

impl Respondent for Session<'_> {
    fn identity(&self, cell: &Cell) -> String {
        self.link.hosted.identity(cell)
    }

    fn answer(&mut self, asks: &[Ask], sink: &dyn Sink) -> Result<(), Failure> {
        let Self {
            link,
            dialect,
            traffic,
            runtime,
        } = self;
        runtime.block_on(async {
            // An earlier run's batch is paid for, so even a live run waits for it first.
            let asks = batch::resume(link, asks, sink).await?;
            if link.terms.batch && link.hosted.has_batches() {
                batch::run(link, dialect, asks, sink).await
            } else {
                scheduler::run(link, dialect, traffic, &asks, sink).await
            }
        })
    }
}
