//! A prefix tree of tokens, each evaluated once and kept only while something below it is held.

use std::collections::{HashMap, VecDeque};

use candle_core::{DType, Tensor};
use rayon::prelude::*;

use crate::Result;
use crate::attention::{attend, mask};
use crate::network::{Heads, Network, per_core};

/// The cache grows by this many tokens at a time.
const GROWTH: usize = 1024;
/// Tokens that attend together share one copy of their ancestors' keys, but each pays for all of it.
const CLUSTER_TOKENS: usize = 64;
const CLUSTER_SLACK: usize = 64;

/// A token's row in the cache, which also names its node.
pub type Slot = u32;

#[derive(Clone, Copy)]
struct Node {
    parent: Option<Slot>,
    token: u32,
    position: u32,
    /// Its children, and the callers that hold it.
    holds: u32,
    evaluated: bool,
    /// Whether its final state is wanted.
    read: bool,
}

pub struct Tree<'a> {
    network: &'a Network,
    nodes: Vec<Node>,
    children: HashMap<(Option<Slot>, u32), Slot>,
    free: Vec<Slot>,
    pending: VecDeque<Slot>,
    /// Each layer's keys and values, then the final states; a row per slot.
    cache: Vec<Tensor>,
    /// Tokens evaluated so far.
    pub evaluated: u64,
}

/// Neighbours in a batch, and all that any of them sees.
struct Cluster {
    start: usize,
    count: usize,
    seen: Tensor,
    mask: Tensor,
}

impl<'a> Tree<'a> {
    pub fn new(network: &'a Network) -> Result<Self> {
        let config = &network.config;
        let mut widths = vec![config.kv_heads() * config.head_size(); 2 * config.num_hidden_layers];
        widths.push(config.hidden_size);
        let cache = widths
            .into_iter()
            .map(|width| Tensor::zeros((GROWTH, width), DType::F32, &network.device));
        Ok(Self {
            network,
            nodes: Vec::new(),
            children: HashMap::new(),
            free: Vec::new(),
            pending: VecDeque::new(),
            cache: cache.collect::<Result<_, _>>()?,
            evaluated: 0,
        })
    }

    /// Holds the node that ends these tokens, to be read, and adds the nodes that are missing.
    pub fn insert(&mut self, tokens: impl IntoIterator<Item = u32>) -> Slot {
        let mut last = None;
        for (position, token) in (0..).zip(tokens) {
            let node = Node {
                parent: last,
                token,
                position,
                holds: 0,
                evaluated: false,
                read: false,
            };
            last = self
                .children
                .get(&(last, token))
                .copied()
                .or_else(|| Some(self.add(node)));
        }
        let slot = last.expect("a prompt has tokens");
        let node = &mut self.nodes[slot as usize];
        // One that was evaluated on the way to another has no final state.
        if !std::mem::replace(&mut node.read, true) && std::mem::take(&mut node.evaluated) {
            self.pending.push_back(slot);
        }
        self.hold(slot)
    }

    fn add(&mut self, node: Node) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() as Slot - 1
        });
        self.nodes[slot as usize] = node;
        if let Some(parent) = node.parent {
            self.hold(parent);
        }
        self.children.insert((node.parent, node.token), slot);
        self.pending.push_back(slot);
        slot
    }

    pub fn hold(&mut self, slot: Slot) -> Slot {
        self.nodes[slot as usize].holds += 1;
        slot
    }

    /// Ends one hold on an evaluated node, and frees whatever nothing needs any more.
    pub fn release(&mut self, slot: Slot) {
        let mut next = Some(slot);
        while let Some(slot) = next {
            let node = &mut self.nodes[slot as usize];
            node.holds -= 1;
            if node.holds > 0 {
                return;
            }
            self.children.remove(&(node.parent, node.token));
            self.free.push(slot);
            next = node.parent;
        }
    }

    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    pub fn is_evaluated(&self, slot: Slot) -> bool {
        self.nodes[slot as usize].evaluated
    }

    /// The most tokens that were ever alive at once.
    pub fn peak(&self) -> usize {
        self.nodes.len()
    }

    /// Evaluates the oldest pending nodes, at most `limit`, in one batch. Parents precede children.
    pub fn evaluate(&mut self, limit: usize) -> Result<()> {
        let batch: Vec<Slot> = self
            .pending
            .drain(..limit.min(self.pending.len()))
            .collect();
        if batch.is_empty() {
            return Ok(());
        }
        for rows in &mut self.cache {
            if rows.dim(0)? < self.nodes.len() {
                *rows = rows.pad_with_zeros(
                    0,
                    0,
                    self.nodes.len().next_multiple_of(GROWTH) - rows.dim(0)?,
                )?;
            }
        }
        let (tokens, positions): (Vec<u32>, Vec<u32>) = batch
            .iter()
            .map(|&slot| &self.nodes[slot as usize])
            .map(|node| (node.token, node.position))
            .unzip();
        let clusters = self.clusters(&batch)?;
        let (read, read_slots): (Vec<u32>, Vec<Slot>) = (0..)
            .zip(&batch)
            .filter(|(_, slot)| self.nodes[**slot as usize].read)
            .unzip();
        let spread = |slots: &[Slot], rows: &Tensor| {
            Tensor::new(slots, rows.device())?
                .unsqueeze(1)?
                .broadcast_as((slots.len(), rows.dim(1)?))?
                .contiguous()
        };
        let targets = spread(&batch, &self.cache[0])?;

        let states = self
            .network
            .forward(&tokens, &positions, &read, |layer, heads| {
                let (keys, values) = (&self.cache[2 * layer], &self.cache[2 * layer + 1]);
                keys.scatter_set(&targets, &heads.keys.flatten_from(1)?, 0)?;
                values.scatter_set(&targets, &heads.values.flatten_from(1)?, 0)?;
                let (_, kv_heads, size) = heads.keys.dims3()?;
                let attended = clusters
                    .par_iter()
                    .with_min_len(per_core(&self.network.device))
                    .map(|cluster| {
                        let gather = |rows: &Tensor| {
                            rows.index_select(&cluster.seen, 0)?
                                .reshape(((), kv_heads, size))
                        };
                        let queries = heads.queries.narrow(0, cluster.start, cluster.count)?;
                        attend(
                            &Heads {
                                queries,
                                keys: gather(keys)?,
                                values: gather(values)?,
                            },
                            &cluster.mask,
                        )
                    });
                Ok(Tensor::cat(&attended.collect::<Result<Vec<_>>>()?, 0)?)
            })?;
        if let Some(states) = states {
            self.states()
                .scatter_set(&spread(&read_slots, &states)?, &states, 0)?;
        }
        for &slot in &batch {
            self.nodes[slot as usize].evaluated = true;
        }
        self.evaluated += batch.len() as u64;
        Ok(())
    }

    /// The probability of every token coming next, after each of these evaluated nodes.
    pub fn predict(&self, slots: &[Slot]) -> Result<Vec<Vec<f32>>> {
        self.network.predict(
            &self
                .states()
                .index_select(&Tensor::new(slots, &self.network.device)?, 0)?,
        )
    }

    fn states(&self) -> &Tensor {
        &self.cache[self.cache.len() - 1]
    }

    /// A node and its ancestors, upward.
    fn path(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(Some(slot), |&slot| self.nodes[slot as usize].parent)
    }

    fn clusters(&self, batch: &[Slot]) -> Result<Vec<Cluster>> {
        let (mut clusters, mut start) = (Vec::new(), 0);
        while start < batch.len() {
            let (mut seen, mut columns, mut count) = (Vec::new(), HashMap::new(), 0);
            for &slot in batch[start..].iter().take(CLUSTER_TOKENS) {
                let unseen: Vec<Slot> = self
                    .path(slot)
                    .take_while(|slot| !columns.contains_key(slot))
                    .collect();
                if count > 0
                    && seen.len() + unseen.len()
                        > self.nodes[slot as usize].position as usize + CLUSTER_SLACK
                {
                    break;
                }
                columns.extend(unseen.iter().copied().zip(seen.len()..));
                seen.extend(unseen);
                count += 1;
            }
            let mut visible = vec![vec![false; seen.len()]; count];
            for (row, &slot) in visible.iter_mut().zip(&batch[start..]) {
                self.path(slot)
                    .for_each(|ancestor| row[columns[&ancestor]] = true);
            }
            let device = &self.network.device;
            let mask = mask(count, seen.len(), |query, key| visible[query][key], device)?;
            clusters.push(Cluster {
                start,
                count,
                seen: Tensor::new(seen, device)?,
                mask,
            });
            start += count;
        }
        Ok(clusters)
    }
}
