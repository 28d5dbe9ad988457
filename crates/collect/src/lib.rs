//! Collecting replies without losing one, paying twice, or selecting among them.
//!
//! [`collect`] asks each [`Job`]'s respondent for the draws that the [`Store`] lacks. A [`Hosted`]
//! model becomes such a respondent in a [`Session`], and the sessions of a run have [`Shared`]
//! limits on money and on requests in flight.
//!
//! The modules are layers. Each uses only those in the rows below its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `collector`, `session` | Run the models side by side; make a hosted model a respondent |
//! | `live`, `batch` | The two ways of sending requests |
//! | `client` | What both ways need to reach one model |
//! | `retry`, `copies` | What to do after a failure; which replies came from a cache |
//! | `hosted`, `ledger` | A model's requests, responses and prices; the money that is committed |
//! | `providers`, `store`, `http` | Wire formats; `replies.db`; the network |
//! | `transport`, `dialect` | A call and its response; what a server has turned out to accept |
//! | `fault`, `request`, `queue`, `pacer`, `endpoint`, `catalog`, `readability` | Plain facts and rules |

#![deny(missing_docs)]

mod batch;
mod catalog;
mod client;
mod collector;
mod copies;
mod dialect;
mod endpoint;
mod fault;
mod hosted;
mod http;
mod ledger;
mod live;
mod pacer;
mod providers;
mod queue;
mod readability;
mod request;
mod retry;
mod session;
#[cfg(test)]
mod simulation;
mod store;
mod transport;

pub use catalog::price_date;
pub use client::{Settings, Shared};
pub use collector::{BLOCK, Job, Judge, StopRule, Supervision, Tracker, collect};
pub use hosted::{Forecast, Hosted, Tariff};
pub use ledger::dollars;
pub use session::Session;
pub use store::{
    Account, Batch, Bill, CellName, History, Mark, Proposal, Spending, Store, StoreError,
    StoredReply,
};
