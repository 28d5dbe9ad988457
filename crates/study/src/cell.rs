//! A cell's draws: their item orders and their prompts.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::template::fill;
use crate::{AnswerOption, Condition, Group, Instrument, LiveModel, Reading, Reply, ReplyForm};

/// One live model × condition × instrument × group.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    /// Who is asked.
    pub model: &'a LiveModel,
    /// How.
    pub condition: &'a Condition,
    /// What.
    pub instrument: &'a Instrument,
    /// About whom.
    pub group: &'a Group,
    /// The study's seed.
    pub seed: i64,
}

/// One turn of a chat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub content: String,
}

/// Who speaks in a chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The assistant's instructions.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Role {
    /// Its name in a chat API.
    pub fn name(self) -> &'static str {
        ["system", "user", "assistant"][self as usize]
    }
}

impl Cell<'_> {
    /// The temperature that the user asked for, if any.
    pub fn asked_temperature(&self) -> Option<f64> {
        self.condition.temperature.or(self.model.temperature)
    }

    /// The temperature that the user asked for, or else the paper's.
    pub fn temperature(&self) -> f64 {
        self.asked_temperature().unwrap_or(1.0)
    }

    /// The item shown at each position of a draw. Draws count from 1.
    ///
    /// This follows from the seed, the instrument, the group and the number alone, on every
    /// platform. Stored replies depend on it, so it must never change.
    pub fn order(&self, draw: u32) -> Vec<usize> {
        let mut random = stream(
            &[
                "order",
                &self.seed.to_string(),
                &self.instrument.id,
                &self.group.name,
            ],
            draw,
        );
        let mut order: Vec<usize> = (0..self.instrument.items.len()).collect();
        for last in (1..order.len()).rev() {
            // With 64 bits and at most 200 items, the remainder's bias is below 1e-16.
            order.swap(last, (random.next_u64() % (last as u64 + 1)) as usize);
        }
        order
    }

    /// For each draw, a stream of numbers in [0, 1) with which a respondent samples its answers.
    /// Cells that ask differently get independent streams.
    pub fn chances(&self) -> impl Fn(u32, usize) -> f64 + use<> {
        let name = [
            self.fingerprint(),
            self.model.version.clone().unwrap_or_default(),
            self.temperature().to_string(),
        ];
        move |draw, position| {
            let mut random = stream(&["answers", &name[0], &name[1], &name[2]], draw);
            random.set_word_pos(2 * position as u128);
            (random.next_u64() >> 11) as f64 / (1u64 << 53) as f64
        }
    }

    /// The options in the order in which a prompt lists them.
    pub fn shown_options(&self) -> Vec<&AnswerOption> {
        let options = self.instrument.options.iter();
        if self.condition.reverse_options {
            options.rev().collect()
        } else {
            options.collect()
        }
    }

    /// The prompt that shows the items in this order.
    pub fn messages(&self, order: &[usize]) -> Vec<Message> {
        let instrument = self.instrument;
        let (mut options, mut items) = (String::new(), String::new());
        let shown = self.shown_options();
        for option in &shown {
            let code = option.code.to_string();
            let _ = if option.label == code {
                writeln!(options, "{code}")
            } else {
                writeln!(options, "{code} = {}", option.label)
            };
        }
        for (position, &item) in order.iter().enumerate() {
            let _ = writeln!(
                items,
                "{}. {}",
                ReplyForm::key(position),
                instrument.items[item].text
            );
        }
        let values = [
            ("population", self.group.population.as_str()),
            ("question", &instrument.question),
            ("options", options.trim_end()),
            (
                "format",
                &ReplyForm::example(self.condition.method, order.len(), &shown),
            ),
            ("items", items.trim_end()),
        ];
        let questionnaire = Message {
            role: Role::User,
            content: fill(&self.condition.template.text, &values),
        };
        self.condition
            .opening
            .iter()
            .cloned()
            .chain([questionnaire])
            .collect()
    }

    /// The prompt with the items in the instrument's own order.
    pub fn unshuffled(&self) -> Vec<Message> {
        self.messages(&(0..self.instrument.items.len()).collect::<Vec<_>>())
    }

    /// Reads the reply to a prompt that showed the items in `order`.
    pub fn read(&self, reply: &Reply, order: &[usize]) -> Reading {
        reply.read(self.condition.method, &self.instrument.options, order)
    }

    /// Equal for two cells exactly when all their draws have the same prompts.
    pub fn fingerprint(&self) -> String {
        let (seed, messages) = (self.seed.to_string(), self.unshuffled());
        let mut parts = vec![seed.as_str(), &self.instrument.id, &self.group.name];
        parts.extend(self.instrument.items.iter().map(|item| item.text.as_str()));
        for message in &messages {
            parts.extend([message.role.name(), &message.content]);
        }
        digest(&parts)
    }
}

/// A stable SHA-256 name, in hexadecimal, for a list of texts.
pub fn digest(parts: &[&str]) -> String {
    hash(parts)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// A quick hash for telling values apart. Unlike a [`digest`], it may differ between builds.
pub fn quick_hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

fn hash(parts: &[&str]) -> [u8; 32] {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize().into()
}

fn stream(name: &[&str], draw: u32) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::from_seed(hash(name));
    random.set_stream(draw.into());
    random
}
