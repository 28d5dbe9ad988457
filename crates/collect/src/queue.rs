//! The order in which draws are sent.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use study::Ask;

/// Draws of one cell that have the same prompt. The field order is the sending order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pending {
    first: u32,
    /// The index of its ask.
    pub ask: usize,
    pub draws: Vec<u32>,
    pub setbacks: Setbacks,
}

/// What has gone wrong for some draws so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setbacks {
    /// Failures other than rate limits.
    pub failures: u32,
    pub rate_limits: u32,
    /// Whether a cache answered in the model's place.
    pub was_copy: bool,
}

/// Sends the lowest draw of any cell first. That interleaves the cells, so that drift over time
/// meets all groups alike, and keeps each cell's run of draws from 1 as long as it can be.
pub struct Queue(BinaryHeap<Reverse<Pending>>);

impl Queue {
    pub fn new(asks: &[Ask], max_shared: usize) -> Self {
        let mut queue = Self(BinaryHeap::new());
        for (index, ask) in asks.iter().enumerate() {
            for draws in same_prompts(ask, max_shared) {
                queue.push(Pending {
                    first: 0,
                    ask: index,
                    draws,
                    setbacks: Setbacks::default(),
                });
            }
        }
        queue
    }

    /// How many requests an ask takes.
    pub fn count(ask: &Ask, max_shared: usize) -> u64 {
        let requests = |draws: &Vec<u32>| draws.len().div_ceil(max_shared) as u64;
        same_prompts(ask, max_shared).iter().map(requests).sum()
    }

    pub fn push(&mut self, pending: Pending) {
        if let Some(&first) = pending.draws.first() {
            self.0.push(Reverse(Pending { first, ..pending }));
        }
    }

    /// The next draws, at most `max_shared` of them.
    pub fn pop(&mut self, max_shared: usize) -> Option<Pending> {
        let Reverse(mut pending) = self.0.pop()?;
        if pending.draws.len() > max_shared {
            let draws = pending.draws.split_off(max_shared);
            self.push(Pending { draws, ..pending });
        }
        Some(pending)
    }

    /// Gives every draw a request of its own, once it is known that none can be shared.
    /// Otherwise each `pop` would copy all the draws that have the same prompt.
    pub fn unshare(&mut self) {
        for Reverse(pending) in std::mem::take(&mut self.0) {
            for &draw in &pending.draws {
                let draws = vec![draw];
                self.push(Pending { draws, ..pending });
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn same_prompts(ask: &Ask, max_shared: usize) -> Vec<Vec<u32>> {
    if max_shared == 1 {
        return ask.draws.iter().map(|&draw| vec![draw]).collect();
    }
    ask.by_order().into_iter().map(|(_, draws)| draws).collect()
}
