//! Tells a reply that a cache repeats from one that the model gave again.
//!
//! Each live request differs from all others in a field that means nothing to the model, which
//! gets it past most caches. This catches those that ignore the field, by their own traces.

use std::collections::{HashMap, HashSet};

use study::{Reply, quick_hash};

/// A cache shows itself early, so memory need not grow with the run.
const MAX_REMEMBERED: usize = 50_000;
/// With this many replies unlike the commonest, a list of replies does not come twice by chance.
const MIN_VARIED: usize = 16;

/// A shorter id may be one of a few hundred, which different prompts then share by chance.
const LONG_ID: usize = 16;

/// One response, as far as it can be recognised. A cache that ignores `n` may give more or fewer of
/// the same replies, so only the first ones count.
pub struct Trace {
    id: Option<u64>,
    /// What a response of that id must hold to be the same one.
    identified: u64,
    /// The prompt and its first replies, if enough of them vary.
    varied: Option<u64>,
}

#[derive(Default)]
pub struct Copies {
    content_by_id: HashMap<u64, u64>,
    /// Some servers give all responses one id, or one of a few hundred.
    ids_mean_nothing: bool,
    varied_contents: HashSet<u64>,
}

impl Trace {
    pub fn new<'a>(
        id: Option<&str>,
        cell: i64,
        order: &[usize],
        replies: impl Iterator<Item = &'a Reply>,
    ) -> Self {
        let texts: Vec<&str> = replies.map(|reply| reply.text.as_str()).collect();
        let prompt = (cell, order);
        // A cache that goes by meaning gives one response for several prompts.
        let has_long_id = id.is_some_and(|id| id.len() >= LONG_ID);
        let known_prompt = (!has_long_id).then_some(prompt);
        Self {
            id: id.map(quick_hash),
            identified: quick_hash((known_prompt, texts.first())),
            varied: varied_start(&texts).map(|start| quick_hash((prompt, start))),
        }
    }
}

/// The fewest first texts of which [`MIN_VARIED`] are unlike the commonest.
fn varied_start<'a>(texts: &'a [&'a str]) -> Option<&'a [&'a str]> {
    if texts.len() <= MIN_VARIED {
        return None;
    }
    let mut counts = HashMap::<&str, usize>::new();
    let mut commonest = 0;
    for (length, text) in (1..).zip(texts) {
        let count = counts.entry(text).or_default();
        *count += 1;
        commonest = commonest.max(*count);
        if length - commonest >= MIN_VARIED {
            return Some(&texts[..length]);
        }
    }
    None
}

impl Copies {
    /// Remembers the response, and returns what shows it to be a copy of an earlier one.
    pub fn recognise(&mut self, trace: &Trace) -> Option<&'static str> {
        let has_room = self.content_by_id.len() + self.varied_contents.len() < MAX_REMEMBERED;
        if let Some(id) = trace.id
            && !self.ids_mean_nothing
        {
            match self.content_by_id.get(&id) {
                Some(&content) if content != trace.identified => self.ids_mean_nothing = true,
                Some(_) if self.content_by_id.len() > 1 => {
                    return Some("a response came twice with the same id");
                }
                None if has_room => drop(self.content_by_id.insert(id, trace.identified)),
                _ => {}
            }
        }
        if let Some(varied) = trace.varied {
            if self.varied_contents.contains(&varied) {
                return Some("two requests got the very same list of varied replies");
            }
            if has_room {
                self.varied_contents.insert(varied);
            }
        }
        None
    }
}
