//! Whether a model's first replies can be read at all, so that thousands like them are not bought.

use std::collections::BTreeMap;

use study::{Cell, Exchange, Failure, Finish, Outcome};

/// The verdict falls after this many replies of a run.
const TRIAL: usize = 200;
/// With fewer readable replies than one in this many, nearly nothing can be read.
const ONE_IN: usize = 20;
const EXAMPLE_LENGTH: usize = 120;

/// A refusal or a filtered reply counts as readable, since it is a finding about the model.
#[derive(Default)]
pub struct Readability {
    replies: usize,
    readable: usize,
    /// The unreadable replies, by their reason.
    causes: BTreeMap<String, Cause>,
}

struct Cause {
    replies: usize,
    finish: Finish,
    example: String,
}

impl Readability {
    /// Whether no later reply can change the verdict.
    pub fn is_settled(&self) -> bool {
        self.readable * ONE_IN >= TRIAL.max(self.replies)
    }

    /// Whether nearly nothing could be read so far.
    pub fn is_doubtful(&self) -> bool {
        self.readable * ONE_IN < self.replies
    }

    pub fn add(&mut self, cell: &Cell, exchange: &Exchange) {
        for (_, reply) in &exchange.replies {
            self.replies += 1;
            let reading = cell.read(reply, &exchange.order);
            if let Outcome::Answered | Outcome::Refused | Outcome::Filtered = reading.outcome {
                self.readable += 1;
                continue;
            }
            let reason = reading.reason.unwrap_or_default();
            let cause = self.causes.entry(reason).or_insert_with(|| Cause {
                replies: 0,
                finish: reply.finish,
                example: reply.text.chars().take(EXAMPLE_LENGTH).collect(),
            });
            cause.replies += 1;
        }
    }

    pub fn has_failed(&self) -> bool {
        self.replies >= TRIAL && self.is_doubtful()
    }

    /// The commonest cause and its remedy, if the model should not be asked further.
    pub fn failure(&self) -> Option<Failure> {
        if !self.has_failed() {
            return None;
        }
        let (reason, cause) = self.causes.iter().max_by_key(|(_, cause)| cause.replies)?;
        let remedy = match cause.finish {
            Finish::Length => "Raise `max_tokens`, or lower `reasoning_effort`.".to_owned(),
            Finish::OnlyReasoning => "The server put the text in a field such as \
                `reasoning_content`. Check its reasoning parser, or set reasoning_effort = \"none\"."
                .to_owned(),
            _ => format!(
                "One of them begins {:?}. Try `structured = true`, another template or another model.",
                cause.example
            ),
        };
        Some(Failure::Input(format!(
            "{} of its first {} replies cannot be read, so no more are asked for. \
             The commonest reason: {reason}. {remedy} \
             Run again as it is, the study would buy as many more.",
            self.replies - self.readable,
            self.replies
        )))
    }
}
