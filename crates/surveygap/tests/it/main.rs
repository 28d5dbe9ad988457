//! The real binary, in a scratch folder, against servers on loopback.

mod batches;
mod checks;
mod conditions;
mod cost;
mod crashes;
mod faults;
mod filing;
mod input;
mod keys;
mod reports;
mod server;
mod snapshots;
mod support;
mod surveys;
