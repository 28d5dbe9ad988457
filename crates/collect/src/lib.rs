//! Collecting replies without losing one.
//!
//! [`collect`] asks each [`Job`]'s respondent for the draws that the [`Store`] lacks. A [`Hosted`]
//! model is such a respondent: `scheduler` sends its requests live, at the pace that `pacer` finds,
//! and `batch` sends them through a batch service. Both spend from one [`Budget`]. Each file in
//! `providers` holds one provider's wire format.

#![deny(missing_docs)]

mod batch;
mod budget;
mod catalog;
mod collector;
mod endpoint;
mod fault;
mod hosted;
mod http;
mod pacer;
mod providers;
mod queue;
mod scheduler;
mod session;
mod store;

pub use budget::Budget;
pub use catalog::price_date;
pub use collector::{BLOCK, Job, Judge, Orders, StopRule, Tracker, collect};
pub use hosted::{Forecast, Hosted};
pub use session::{Session, Terms};
pub use store::{CellName, History, Spending, Store, StoreError, StoredReply};
