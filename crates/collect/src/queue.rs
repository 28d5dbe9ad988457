//! The order in which draws are sent.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use study::Ask;

/// Draws of one cell that have the same prompt. The field order is the sending order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parcel {
    first: u32,
    /// The index of its ask.
    pub ask: usize,
    pub draws: Vec<u32>,
    pub failures: u32,
}

/// Sends the lowest draw of any cell first. That interleaves the cells, so that drift over time
/// meets all groups alike, and keeps each cell's run of draws from 1 as long as it can be.
pub struct Queue(BinaryHeap<Reverse<Parcel>>);

impl Queue {
    pub fn new(asks: &[Ask], max_shared: usize) -> Self {
        let mut queue = Self(BinaryHeap::new());
        for (index, ask) in asks.iter().enumerate() {
            for draws in Self::same_prompts(ask, max_shared) {
                queue.push(Parcel {
                    first: 0,
                    ask: index,
                    draws,
                    failures: 0,
                });
            }
        }
        queue
    }

    /// How many requests an ask takes.
    pub fn count(ask: &Ask, max_shared: usize) -> u64 {
        Self::same_prompts(ask, max_shared)
            .iter()
            .map(|draws| draws.len().div_ceil(max_shared) as u64)
            .sum()
    }

    fn same_prompts(ask: &Ask, max_shared: usize) -> Vec<Vec<u32>> {
        if max_shared == 1 {
            return ask.draws.iter().map(|&draw| vec![draw]).collect();
        }
        ask.by_order().into_iter().map(|(_, draws)| draws).collect()
    }

    pub fn push(&mut self, parcel: Parcel) {
        if let Some(&first) = parcel.draws.first() {
            self.0.push(Reverse(Parcel { first, ..parcel }));
        }
    }

    /// The next parcel, of at most `max_shared` draws.
    pub fn pop(&mut self, max_shared: usize) -> Option<Parcel> {
        let Reverse(mut parcel) = self.0.pop()?;
        if parcel.draws.len() > max_shared {
            let rest = parcel.draws.split_off(max_shared);
            if max_shared == 1 {
                rest.into_iter().for_each(|draw| {
                    self.push(Parcel {
                        draws: vec![draw],
                        ..parcel
                    })
                });
            } else {
                self.push(Parcel {
                    draws: rest,
                    ..parcel
                });
            }
        }
        Some(parcel)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
