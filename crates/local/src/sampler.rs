//! Walks a cell's draws down the tree, depth first, splitting them at each answer.
//!
//! Deeper branches always fill a batch first. A token therefore lives for about as many batches as
//! there are items, which bounds memory whatever the number of draws.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use study::{Ask, Exchange, Finish, Reply, ReplyForm};

use crate::chat::{Chat, Fork, reply_so_far};
use crate::config::{CACHE_BYTES, Config};
use crate::tree::{Slot, Tree};
use crate::{Error, Result};

const MAX_BATCH: usize = 512;
const MIN_BATCH: usize = 32;
/// Each prediction is a row as long as the vocabulary.
const PREDICTIONS_AT_ONCE: usize = 128;

/// From a draw and a position to a number from 0 up to 1.
type Chances = Box<dyn Fn(u32, usize) -> f64 + Send>;

/// Draws that have the same item order and the same answers so far.
struct Branch {
    order: Arc<[usize]>,
    /// Each one's ask, by index, and its number.
    draws: Vec<(usize, u32)>,
    answers: Vec<usize>,
    /// The options' probabilities at each position so far.
    probabilities: Vec<Vec<f64>>,
    /// The rendered prompt and a hold on the parent's node; a new order has neither yet.
    parent: Option<(Arc<str>, Slot)>,
}

/// A branch whose next answer waits for these nodes.
struct Open {
    branch: Branch,
    prompt: Arc<str>,
    fork: Fork,
    readings: Vec<Slot>,
}

pub struct Sampler<'a, 'n> {
    /// Asks with the same prompts, which may differ in temperature.
    asks: &'a [&'a Ask<'a>],
    chat: &'a Chat,
    tree: &'a mut Tree<'n>,
    /// A hold on the latest prompt, from which the next one takes its opening.
    latest: &'a mut Option<Slot>,
    chances: Vec<Chances>,
    batch: usize,
    waiting: Vec<Branch>,
    open: Vec<Open>,
}

impl<'a, 'n> Sampler<'a, 'n> {
    pub fn new(
        asks: &'a [&'a Ask],
        chat: &'a Chat,
        tree: &'a mut Tree<'n>,
        latest: &'a mut Option<Slot>,
        config: &Config,
    ) -> Self {
        // Sorted, an order shares the most with its neighbour.
        let mut orders = BTreeMap::<_, Vec<_>>::new();
        for (index, ask) in asks.iter().enumerate() {
            for (order, draws) in ask.by_order() {
                orders
                    .entry(order)
                    .or_default()
                    .extend(draws.into_iter().map(|draw| (index, draw)));
            }
        }
        let branch = |(order, draws): (Vec<usize>, _)| Branch {
            order: order.into(),
            draws,
            answers: Vec::new(),
            probabilities: Vec::new(),
            parent: None,
        };
        let batch = CACHE_BYTES
            / config.cache_bytes_per_token()
            / (asks[0].cell.instrument.items.len() + 1);
        Self {
            asks,
            chat,
            tree,
            latest,
            chances: asks
                .iter()
                .map(|ask| Box::new(ask.cell.chances()) as Chances)
                .collect(),
            batch: batch.clamp(MIN_BATCH, MAX_BATCH),
            waiting: orders.into_iter().rev().map(branch).collect(),
            open: Vec::new(),
        }
    }

    pub fn is_done(&self) -> bool {
        self.waiting.is_empty() && self.open.is_empty()
    }

    /// Evaluates one batch, and returns the replies that it finished.
    pub fn step(&mut self) -> Result<Vec<Exchange>> {
        while self.tree.pending() < self.batch
            && let Some(branch) = self.waiting.pop()
        {
            self.begin(branch)?;
        }
        self.tree.evaluate(self.batch)?;
        let tree = &*self.tree;
        let ready: Vec<Open> = self
            .open
            .extract_if(.., |open| {
                open.readings.iter().all(|&slot| tree.is_evaluated(slot))
            })
            .collect();

        let mut probabilities = Vec::new();
        let widest = ready
            .iter()
            .map(|open| open.readings.len())
            .max()
            .unwrap_or(1);
        for some in ready.chunks(PREDICTIONS_AT_ONCE.div_ceil(widest)) {
            let slots: Vec<Slot> = some
                .iter()
                .flat_map(|open| open.readings.iter().copied())
                .collect();
            let (predictions, mut start) = (self.tree.predict(&slots)?, 0);
            for open in some {
                probabilities.push(open.fork.probabilities(|reading, token| {
                    predictions[start + reading]
                        .get(token as usize)
                        .map_or(0.0, |&p| p.into())
                }));
                start += open.readings.len();
            }
        }
        let mut finished = Vec::new();
        for (open, probabilities) in ready.into_iter().zip(probabilities).rev() {
            finished.extend(self.split(open, probabilities)?);
        }
        Ok(finished)
    }

    fn begin(&mut self, branch: Branch) -> Result<()> {
        let cell = &self.asks[0].cell;
        let prompt = match &branch.parent {
            Some((prompt, _)) => prompt.clone(),
            None => self.chat.render(&cell.messages(&branch.order))?.into(),
        };
        let fork = self
            .chat
            .fork(&prompt, &cell.instrument.options, &branch.answers)?;
        let readings: Vec<Slot> = fork
            .readings()
            .iter()
            .map(|rest| self.tree.insert(fork.stem.iter().chain(*rest).copied()))
            .collect();
        let unneeded = match &branch.parent {
            Some((_, slot)) => Some(*slot),
            None => self.latest.replace(self.tree.hold(readings[0])),
        };
        if let Some(slot) = unneeded {
            self.tree.release(slot);
        }
        self.open.push(Open {
            branch,
            prompt,
            fork,
            readings,
        });
        Ok(())
    }

    /// Gives each draw its next answer. After the last item, returns the draws' replies.
    fn split(
        &mut self,
        Open {
            mut branch,
            prompt,
            fork,
            readings,
        }: Open,
        probabilities: Vec<f64>,
    ) -> Result<Vec<Exchange>> {
        let position = branch.answers.len();
        let weights: Vec<_> = self
            .asks
            .iter()
            .map(|ask| tempered(&probabilities, ask.cell.temperature()))
            .collect::<Result<_>>()?;
        branch.probabilities.push(probabilities);
        let answered = branch.draws.iter().map(|&(ask, draw)| {
            (
                ask,
                draw,
                choose(&weights[ask], self.chances[ask](draw, position)),
            )
        });
        let mut answered: Vec<(usize, u32, usize)> = answered.collect();
        let with = |answer: usize| [branch.answers.as_slice(), &[answer]].concat();

        let mut exchanges = Vec::new();
        if position + 1 < branch.order.len() {
            answered.sort_by_key(|(_, _, answer)| std::cmp::Reverse(*answer));
            for alike in answered.chunk_by(|a, b| a.2 == b.2) {
                self.waiting.push(Branch {
                    order: branch.order.clone(),
                    draws: alike.iter().map(|&(ask, draw, _)| (ask, draw)).collect(),
                    answers: with(alike[0].2),
                    probabilities: branch.probabilities.clone(),
                    parent: Some((prompt.clone(), self.tree.hold(readings[0]))),
                });
            }
        } else {
            let valid_share = Some(
                branch.probabilities.iter().flatten().sum::<f64>() / branch.order.len() as f64,
            );
            for of_ask in answered.chunk_by(|a, b| a.0 == b.0) {
                let Ask { cell, id, .. } = self.asks[of_ask[0].0];
                let reply = |answer| Reply {
                    text: reply_so_far(&cell.instrument.options, &with(answer)) + ReplyForm::END,
                    finish: Finish::Stop,
                    valid_share,
                };
                exchanges.push(Exchange {
                    cell: *id,
                    order: branch.order.to_vec(),
                    sent: json!({ "messages": cell.messages(&branch.order), "prompt": *prompt })
                        .to_string(),
                    received:
                        json!({ "tokens": fork.stem.len(), "probabilities": branch.probabilities })
                            .to_string(),
                    temperature: Some(cell.temperature()),
                    cost: Some(0.0),
                    replies: of_ask
                        .iter()
                        .map(|&(_, draw, answer)| (draw, reply(answer)))
                        .collect(),
                    ..Exchange::default()
                });
            }
        }
        readings
            .into_iter()
            .for_each(|slot| self.tree.release(slot));
        Ok(exchanges)
    }
}

/// Weights proportional to probability ^ (1 / temperature). At 0, only the likeliest has any.
fn tempered(probabilities: &[f64], temperature: f64) -> Result<Vec<f64>> {
    let top = probabilities.iter().copied().fold(0.0, f64::max);
    if top == 0.0
        || probabilities
            .iter()
            .any(|probability| !probability.is_finite())
    {
        return Err(Error::Model(
            "it gives no probability to any option, so its weights may be damaged; download it again".to_owned(),
        ));
    }
    Ok(probabilities
        .iter()
        .map(|probability| (probability / top).powf(temperature.recip()))
        .collect())
}

/// The option on which `chance`, from 0 up to 1, falls.
fn choose(weights: &[f64], chance: f64) -> usize {
    let mut left = chance * weights.iter().sum::<f64>();
    let chosen = weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    });
    chosen
        .or_else(|| weights.iter().rposition(|weight| *weight > 0.0))
        .unwrap_or(0)
}
