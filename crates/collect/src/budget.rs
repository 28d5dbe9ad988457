//! The cap on what one run may spend.

use std::sync::{Mutex, MutexGuard};

use study::Failure;

/// US dollars that all of a run's models spend from. A request first reserves the most that it can
/// cost, so the cap holds whatever the requests in flight turn out to use.
#[derive(Debug)]
pub struct Budget {
    cap: f64,
    ledger: Mutex<Ledger>,
}

#[derive(Debug, Default)]
struct Ledger {
    spent: f64,
    reserved: f64,
    holders: usize,
}

/// Money set aside. Dropped unsettled, it counts as spent in full, since the provider may have billed it.
#[derive(Debug)]
pub(crate) struct Reservation<'a> {
    budget: &'a Budget,
    amount: f64,
    cost: f64,
}

/// Why money cannot be set aside.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Shortfall {
    /// It may fit once other requests are settled.
    ForNow,
    Final,
}

impl Budget {
    /// A budget with this cap, or with none.
    pub fn new(cap: Option<f64>) -> Self {
        Self {
            cap: cap.unwrap_or(f64::INFINITY),
            ledger: Mutex::default(),
        }
    }

    pub(crate) fn reserve(&self, amount: f64) -> Result<Reservation<'_>, Shortfall> {
        let mut ledger = self.ledger();
        if ledger.spent + ledger.reserved + amount > self.cap {
            return Err(if ledger.holders > 0 {
                Shortfall::ForNow
            } else {
                Shortfall::Final
            });
        }
        ledger.reserved += amount;
        ledger.holders += 1;
        Ok(Reservation {
            budget: self,
            amount,
            cost: amount,
        })
    }

    pub(crate) fn exhausted(&self) -> Failure {
        Failure::Stopped(format!(
            "one more request could pass --max-cost {}. Run the command again to spend up to that much more, or raise the cap.",
            self.cap
        ))
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("no holder of the lock panics")
    }
}

impl Reservation<'_> {
    /// Replaces the reservation with what was really spent, if that is known.
    pub fn settle(mut self, cost: Option<f64>) {
        self.cost = cost.unwrap_or(self.amount);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut ledger = self.budget.ledger();
        ledger.reserved -= self.amount;
        ledger.holders -= 1;
        ledger.spent += self.cost;
    }
}
