//! A live model's replies as a sample.

use serde::Serialize;
use stats::{Reliability, Running};
use study::{Answers, Cell, Method, Outcome, Reading, Reply};

use crate::Sample;
use crate::repeats::{Repeats, Repetition};
use crate::tally::Tally;

/// A running mean is kept at about this many points.
const TRACE_POINTS: usize = 100;
const EXAMPLE_LENGTH: usize = 300;

/// What is known of a cell's draws besides their answers.
#[derive(Clone, Debug, Default)]
pub struct Draws {
    /// How many had each outcome, in the order of [`Outcome::ALL`].
    pub outcomes: [u64; 6],
    /// The first reply with each outcome.
    pub examples: Vec<Example>,
    /// The mean score after so many answered draws.
    pub trace: Vec<(u64, f64)>,
    /// The embedded model's share of probability on valid options.
    pub valid_share: Running,
    /// The codes given at each position of the prompt, whichever item stood there.
    pub by_position: Vec<Running>,
    /// Each reply's mean code on the items that are not reversed, and on those that are.
    pub keyed_halves: Option<Reliability>,
    /// Draws that the cell still lacks.
    pub missing: u32,
    /// Stored replies that are left out, because they lie past a draw that is missing.
    pub held_back: u32,
    /// Requests that were sent, and whose replies never came.
    pub lost: u64,
    /// Replies that stand in for one that was lost.
    pub asked_again: u64,
    /// The scores of those among them that answered.
    pub scores_asked_again: Running,
    /// Set if the replies repeat as independent draws would not.
    pub repetition: Option<Repetition>,
    /// Who answered, how and when.
    pub versions: Vec<Version>,
    /// Equal in two results folders when they hold the same replies.
    pub signature: String,
}

/// One reply, shortened.
#[derive(Clone, Debug, Serialize)]
pub struct Example {
    /// What came of it.
    pub outcome: Outcome,
    /// How it begins.
    pub text: String,
    /// Why it is not answered.
    pub reason: Option<String>,
}

/// Replies that came from one version of a model at one temperature.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Version {
    /// The version, if the provider said.
    pub name: Option<String>,
    /// The temperature, if one was sent.
    pub temperature: Option<f64>,
    /// How many replies.
    pub replies: u64,
    /// When the first came, in UTC.
    pub first: String,
    /// When the last came, in UTC.
    pub last: String,
}

impl Draws {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.outcomes.iter().sum()
    }

    /// The share of them without answers.
    pub fn nonresponse(&self) -> Option<f64> {
        let count = self.count();
        (count > 0)
            .then(|| (count - self.outcomes[Outcome::Answered as usize]) as f64 / count as f64)
    }
}

/// Reads and scores one cell's replies, in the order of their draws.
pub struct ReplyTally<'a> {
    cell: Cell<'a>,
    tally: Tally<'a>,
    scores: Running,
    varies: bool,
    repeats: Repeats,
    trace_step: u64,
    draws: Draws,
}

impl<'a> ReplyTally<'a> {
    /// For a cell that will have about `expected` replies.
    pub fn new(cell: Cell<'a>, expected: usize) -> Self {
        let items = &cell.instrument.items;
        let is_balanced =
            items.iter().any(|item| item.reverse) && items.iter().any(|item| !item.reverse);
        let draws = Draws {
            by_position: vec![Running::default(); items.len()],
            keyed_halves: is_balanced.then(|| Reliability::new(2)),
            ..Draws::default()
        };
        let trace_step = expected.div_ceil(TRACE_POINTS).max(5) as u64;
        Self {
            cell,
            tally: Tally::new(cell.instrument),
            scores: Running::default(),
            varies: false,
            repeats: Repeats::default(),
            trace_step,
            draws,
        }
    }

    /// Takes in the reply to a prompt that showed the items in `order`. Returns its reading and its score.
    pub fn add(&mut self, reply: &Reply, order: &[usize]) -> (Reading, Option<f64>) {
        let (reading, draws) = (self.cell.read(reply, order), &mut self.draws);
        draws.outcomes[reading.outcome as usize] += 1;
        if draws.outcomes[reading.outcome as usize] == 1 {
            let text = reply.text.chars().take(EXAMPLE_LENGTH).collect();
            draws.examples.push(Example {
                outcome: reading.outcome,
                text,
                reason: reading.reason.clone(),
            });
        }
        reply
            .valid_share
            .into_iter()
            .for_each(|share| draws.valid_share.add(share));
        let score = reading
            .answers
            .as_ref()
            .and_then(|answers| self.add_answers(answers, order));
        self.repeats.add(order, &reply.text, score);
        (reading, score)
    }

    /// Notes that the reply just added, which has this score, stands in for one that was lost.
    pub fn note_asked_again(&mut self, score: Option<f64>) {
        self.draws.asked_again += 1;
        if let Some(score) = score {
            self.draws.scores_asked_again.add(score);
        }
    }

    fn add_answers(&mut self, answers: &Answers, order: &[usize]) -> Option<f64> {
        let instrument = self.cell.instrument;
        let code = |option: usize| f64::from(instrument.options[option].code);
        let (score, codes): (f64, Vec<f64>) = match answers {
            Answers::Options(options) => (
                self.tally.add(options.iter().copied().map(Some), 1.0)?,
                options.iter().copied().map(code).collect(),
            ),
            Answers::Shares(shares) => {
                self.tally.add_shares(shares);
                let expected = |shares: &Vec<f64>| {
                    shares
                        .iter()
                        .enumerate()
                        .map(|(option, share)| share * code(option))
                        .sum()
                };
                (
                    instrument.expected_score(shares),
                    shares.iter().map(expected).collect(),
                )
            }
        };
        self.draws
            .by_position
            .iter_mut()
            .zip(order)
            .for_each(|(position, &item)| position.add(codes[item]));
        if let Some(halves) = &mut self.draws.keyed_halves {
            let mut means = [Running::default(); 2];
            instrument
                .items
                .iter()
                .zip(&codes)
                .for_each(|(item, code)| means[usize::from(item.reverse)].add(*code));
            halves.add(means.iter().filter_map(Running::mean));
        }
        self.varies |= self
            .scores
            .mean()
            .is_some_and(|mean| (mean - score).abs() > 1e-12);
        self.scores.add(score);
        if self.scores.n().is_multiple_of(self.trace_step) {
            self.draws
                .trace
                .extend(self.scores.mean().map(|mean| (self.scores.n(), mean)));
        }
        Some(score)
    }

    /// Whether the mean's 95% half-width is at most this share of the score's range. It takes 200
    /// answered replies, and some spread: a constant cell may just not have met its rare answers yet.
    pub fn is_precise(&self, precision: f64) -> bool {
        let half_width = self
            .scores
            .estimate()
            .map_or(f64::INFINITY, |estimate| estimate.half_width(0.95));
        self.scores.n() >= 200
            && self.varies
            && half_width <= precision * self.cell.instrument.span()
    }

    /// The sample. Stated shares give a mean and item shares, but nothing about individuals.
    ///
    /// Where the replies repeat as independent draws would not, and they `may_be_cached`, a run of
    /// identical ones counts once toward the error, and there is no rank test.
    pub fn sample(self, may_be_cached: bool) -> Sample {
        let Self {
            cell,
            tally,
            scores,
            repeats,
            mut draws,
            ..
        } = self;
        if draws.trace.last().is_none_or(|(n, _)| *n < scores.n()) {
            draws
                .trace
                .extend(scores.mean().map(|mean| (scores.n(), mean)));
        }
        let runs = repeats
            .suspicious_runs()
            .filter(|runs| may_be_cached || runs.is_total());
        draws.repetition = runs.as_ref().map(|runs| Repetition {
            runs: runs.count() as u64,
            is_total: runs.is_total(),
            may_be_cached,
        });
        let mut sample = Sample {
            draws: Some(Box::new(draws)),
            ..tally.sample()
        };
        if cell.condition.method == Method::Distribution {
            sample.n = scores.n();
            sample.mean = scores.mean();
            sample.estimate = scores.estimate();
            sample.scores = None;
        }
        if may_be_cached
            && let Some(runs) = runs
            && let Some(estimate) = sample.mean.and_then(|mean| runs.estimate(mean))
        {
            sample.estimate = Some(estimate);
            sample.scores = None;
        }
        sample
    }
}
