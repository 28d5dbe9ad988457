//! The money that a run has committed, live and in batches, against its cap.
//!
//! A request first reserves the most that it can cost. It gets the difference back only when its
//! real cost is known, so whatever may have been billed stays counted. The store keeps the same
//! amounts on disk, and a run that resumes another starts from them.

use std::sync::{Mutex, MutexGuard};

use study::Failure;

/// US dollars that all of a run's models spend from.
#[derive(Debug)]
pub struct Ledger {
    cap: f64,
    balance: Mutex<Balance>,
}

#[derive(Debug)]
struct Balance {
    committed: f64,
    /// Reservations that may yet give some of it back.
    open: usize,
}

/// Money set aside. Dropped unsettled, it counts in full, since the provider may have billed it.
#[derive(Debug)]
pub struct Reservation<'a> {
    ledger: &'a Ledger,
    amount: f64,
}

/// Why money cannot be set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// It may fit once other requests are settled.
    ForNow,
    Final,
}

/// An amount to the cent, or finer where that would show too little.
pub fn dollars(amount: f64) -> String {
    let decimals = if amount > 0.0 && amount < 0.1 { 4 } else { 2 };
    format!("${amount:.decimals$}")
}

impl Ledger {
    /// `carried` is what earlier attempts at the same run have or may have spent.
    pub fn new(cap: Option<f64>, carried: f64) -> Self {
        Self {
            cap: cap.unwrap_or(f64::INFINITY),
            balance: Mutex::new(Balance {
                committed: carried,
                open: 0,
            }),
        }
    }

    pub fn is_capped(&self) -> bool {
        self.cap.is_finite()
    }

    pub fn reserve(&self, amount: f64) -> Result<Reservation<'_>, Shortfall> {
        let mut balance = self.balance();
        if amount > 0.0 && balance.committed + amount > self.cap {
            return Err(match balance.open {
                0 => Shortfall::Final,
                _ => Shortfall::ForNow,
            });
        }
        balance.committed += amount;
        balance.open += 1;
        Ok(Reservation {
            ledger: self,
            amount,
        })
    }

    /// The reservation for a part of what was carried over: a batch that is still open.
    pub fn reopen(&self, amount: f64) -> Reservation<'_> {
        self.balance().open += 1;
        Reservation {
            ledger: self,
            amount,
        }
    }

    pub fn exhausted(&self) -> Failure {
        Failure::Stopped(format!(
            "one more request could pass --max-cost {}. The cap covers a run with all its resumes, \
             which have or may have cost {} so far. Raise it to go on.",
            self.cap,
            dollars(self.balance().committed.max(0.0))
        ))
    }

    fn balance(&self) -> MutexGuard<'_, Balance> {
        self.balance.lock().expect("no holder of the lock panics")
    }
}

impl Reservation<'_> {
    /// Makes one reservation of two.
    pub fn absorb(&mut self, other: Self) {
        self.amount += other.amount;
    }

    /// Replaces the reservation with what has or may have been spent.
    pub fn settle(self, cost: f64) {
        self.ledger.balance().committed += cost - self.amount;
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.ledger.balance().open -= 1;
    }
}
