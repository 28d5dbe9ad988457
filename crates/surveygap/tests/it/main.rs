//! The real binary, in a scratch folder, against servers on loopback.

mod batches;
mod billing;
mod caches;
mod checks;
mod conditions;
mod cost;
mod crashes;
mod damage;
mod faults;
mod filing;
mod folders;
mod input;
mod keys;
mod outcomes;
mod reports;
mod server;
mod settings;
mod snapshots;
mod support;
mod surveys;
