//! The interface between whoever collects replies and whoever gives them.

use serde::{Deserialize, Serialize};

use crate::{Cell, Reply};

/// Something that answers draws: a provider, or the embedded model.
pub trait Respondent: Send {
    /// What decides a cell's replies besides its prompts: the model, its address, its weights and
    /// its settings. A stored reply is reused only while this stays the same.
    fn identity(&self, cell: &Cell) -> String;

    /// Answers the draws in any order, handing replies to `sink` as they come.
    ///
    /// It may return early when the sink is stopping, after handing over what it has paid for.
    fn answer(&mut self, asks: &[Ask], sink: &dyn Sink) -> Result<(), Failure>;
}

/// The draws that one cell still needs.
#[derive(Clone, Debug)]
pub struct Ask<'a> {
    /// The cell.
    pub cell: Cell<'a>,
    /// Its number in the store.
    pub id: i64,
    /// The draws' numbers, rising.
    pub draws: Vec<u32>,
}

impl Ask<'_> {
    /// The draws by item order, in the order of each order's first draw.
    pub fn by_order(&self) -> Vec<(Vec<usize>, Vec<u32>)> {
        let mut orders = indexmap::IndexMap::<_, Vec<u32>>::new();
        for &draw in &self.draws {
            orders.entry(self.cell.order(draw)).or_default().push(draw);
        }
        orders.into_iter().collect()
    }
}

/// Where a respondent puts its replies.
pub trait Sink {
    /// Keeps the exchanges. Once this returns `Ok`, they survive a crash.
    fn deliver(&self, exchanges: &[Exchange]) -> Result<(), Failure>;

    /// Whether the respondent should start no more work.
    fn stopping(&self) -> bool;

    /// Whether it should not even wait for the work that it has started.
    fn giving_up(&self) -> bool {
        false
    }

    /// Whether nearly nothing could be read so far, so that little should be bought at a time.
    fn is_wary(&self) -> bool {
        false
    }

    /// Records that a draw of the cell with this [`Ask::id`] was asked, and its reply lost.
    fn lose(&self, _cell: i64, _draw: u32) -> Result<(), Failure> {
        Ok(())
    }

    /// Tells the user something that happened along the way.
    fn notice(&self, text: &str);
}

/// One request, and the replies that it brought.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    /// The [`Ask::id`] of its cell.
    pub cell: i64,
    /// The item shown at each position.
    pub order: Vec<usize>,
    /// What was sent.
    pub sent: String,
    /// What came back, unparsed.
    pub received: String,
    /// The provider's id for the request.
    pub request_id: Option<String>,
    /// The version of the model that answered.
    pub version: Option<String>,
    /// The temperature that was sent, if the model takes one.
    pub temperature: Option<f64>,
    /// The tokens that it took, if the provider said.
    pub usage: Option<Usage>,
    /// What it cost in US dollars, if the price is known.
    pub cost: Option<f64>,
    /// The most that it can have cost, where the price is known and its usage is not.
    pub possible_cost: f64,
    /// The entry that has stood for it in the store's journal, and goes when it is stored.
    pub journal_entry: Option<i64>,
    /// Each draw's number and reply.
    pub replies: Vec<(u32, Reply)>,
}

/// Token counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The prompt, its cached part included.
    pub input: u64,
    /// The part of the prompt that was read from the provider's cache.
    pub cached: u64,
    /// The replies, reasoning included.
    pub output: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cached += other.cached;
        self.output += other.output;
    }
}

/// Why a respondent stopped early. The message gives the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The study or its settings must change first.
    #[error("{0}")]
    Input(String),
    /// The same command can go on later.
    #[error("{0}")]
    Stopped(String),
    /// The model turned out not to take this condition, and can go on without it.
    #[error("it cannot take the condition {condition}: {reason}")]
    Condition {
        /// The condition's name.
        condition: String,
        /// Why.
        reason: String,
    },
}

/// The innermost cause of an error, which for a network error is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}
