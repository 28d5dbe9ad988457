//! What a session has learnt from its live responses: the pace, the copies and the true cost.

use std::hash::{BuildHasher, RandomState};

use study::{Ask, quick_hash};

use crate::client::Client;
use crate::copies::{Copies, Trace};
use crate::hosted::Received;
use crate::pacer::Pacer;
use crate::queue::Pending;
use crate::store::StoreError;

/// So many stored responses are recalled, so that a resumed run knows copies of them too.
const RECALLED: usize = 5000;
/// Where a server does not keep to the token cap, this many times its dearest reply is reserved.
const OVERRUN_MARGIN: f64 = 4.0;
/// A seed that has failed this often may be what fails, so another is tried.
const TRIES_A_SEED: u32 = 6;

#[derive(Default)]
pub struct Traffic {
    pub pacer: Pacer,
    copies: Copies,
    /// The results folder's own random number, once it has been read.
    salt: Option<i64>,
    /// This session's own random numbers.
    fresh: RandomState,
    /// The largest ratio so far of a request's cost to its cost at the token cap.
    largest_overrun: f64,
}

impl Traffic {
    /// Reads what it needs of earlier runs from the store, the first time that it is called.
    pub fn recall(&mut self, client: &Client, asks: &[Ask]) -> Result<(), StoreError> {
        if self.salt.is_some() {
            return Ok(());
        }
        self.salt = Some(client.store.salt()?);
        for ask in asks {
            for stored in client
                .store
                .latest_responses(ask.id, RECALLED.div_ceil(asks.len()))?
            {
                let body = serde_json::from_str(&stored.received).unwrap_or_default();
                let completion = client.hosted.wire.completion(&body);
                let id = completion.id.as_deref();
                let trace = Trace::new(id, ask.id, &stored.order, completion.replies.iter());
                self.copies.recognise(&trace);
                self.note_overrun(client.hosted.overrun(
                    &ask.cell,
                    &completion.charge,
                    completion.replies.len(),
                ));
            }
        }
        Ok(())
    }

    /// A number that sets a request apart from every other, in this folder or another, so that no
    /// cache has its reply. A retry keeps it: a server that honours seeds, or a cache, then gives
    /// the very reply that was lost, and the loss selects nothing.
    pub fn nonce(&self, cell: i64, pending: &Pending) -> u64 {
        let generation = pending.setbacks.failures / TRIES_A_SEED;
        let key = (self.salt, cell, &pending.draws, generation);
        if pending.setbacks.was_copy {
            self.fresh.hash_one(key)
        } else {
            quick_hash(key)
        }
    }

    /// What shows that a cache gave this response, if anything does.
    pub fn copy_evidence(&mut self, received: &Received) -> Option<&'static str> {
        if received.is_cache_hit {
            return Some("a header marks a response as a cache hit");
        }
        let exchange = &received.exchange;
        let replies = exchange.replies.iter().map(|(_, reply)| reply);
        let id = received.response_id.as_deref();
        self.copies
            .recognise(&Trace::new(id, exchange.cell, &exchange.order, replies))
    }

    /// Takes note of what [`Hosted::overrun`](crate::hosted::Hosted::overrun) found.
    pub fn note_overrun(&mut self, overrun: Option<f64>) {
        self.largest_overrun = self.largest_overrun.max(overrun.unwrap_or(0.0));
    }

    /// By how much a request's ceiling must be raised to be one.
    pub fn overrun(&self) -> f64 {
        (OVERRUN_MARGIN * self.largest_overrun).max(1.0)
    }
}
