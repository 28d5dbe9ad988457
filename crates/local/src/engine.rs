//! The embedded model as a respondent.

use std::path::Path;
use std::sync::Mutex;

use indexmap::IndexMap;
use serde_json::json;
use study::{AnswerOption, Ask, Cell, Failure, Message, Respondent, Sink};

use crate::attention::{attend, mask};
use crate::chat::Chat;
use crate::files::Files;
use crate::hub::{Download, Hub};
use crate::network::Network;
use crate::reasoning::Reasoning;
use crate::sampler::Sampler;
use crate::tree::Tree;
use crate::{Error, Result};

/// One model takes all the cores and much of the memory, so models take turns.
static TURN: Mutex<()> = Mutex::new(());

/// A model whose files are on this computer. Its weights are in memory only while it answers.
pub struct Embedded {
    files: Files,
    revision: String,
    work: Work,
}

/// What answering has taken so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// Tokens evaluated.
    pub tokens: u64,
    /// The most tokens in memory at once.
    pub peak_tokens: usize,
}

impl Embedded {
    /// The model in a folder or in the hub cache; `None` if it must be downloaded first.
    pub fn find(name: &str) -> Result<Option<Self>> {
        let folder = Path::new(name);
        if !folder.is_dir() {
            return Ok(Hub::new(name)?.cached().map(Self::new));
        }
        let files = Files::in_folder(folder)?;
        let checksum = files.checksum(folder)?;
        Ok(Some(Self::new((files, checksum))))
    }

    /// Like [`Self::find`], but downloads what is missing. `watch` returns false to give up.
    pub fn open(name: &str, watch: &dyn Fn(&Download) -> bool) -> Result<Self> {
        Self::find(name)?.map_or_else(|| Hub::new(name)?.download(watch).map(Self::new), Ok)
    }

    fn new((files, revision): (Files, String)) -> Self {
        Self {
            files,
            revision,
            work: Work::default(),
        }
    }

    fn reasoning(&self, cell: &Cell) -> Result<Reasoning> {
        self.files.template()?.reasoning(&cell.unshuffled())
    }

    /// What answering has taken so far.
    pub fn work(&self) -> Work {
        self.work
    }

    /// The reference that the tree is tested against: for each prompt and its answers so far, the
    /// options' probabilities by plain forward passes, with no cache and nothing shared.
    pub fn plain_probabilities(
        &self,
        options: &[AnswerOption],
        questions: &[(Vec<Message>, Vec<usize>)],
    ) -> Result<Vec<Vec<f64>>> {
        let (chat, network) = (Chat::load(&self.files)?, Network::load(&self.files)?);
        let predict = |tokens: &[u32]| {
            let causal = mask(
                tokens.len(),
                tokens.len(),
                |query, key| key <= query,
                &network.device,
            )?;
            let positions: Vec<u32> = (0..tokens.len() as u32).collect();
            let last = &positions[tokens.len() - 1..];
            let state =
                network.forward(tokens, &positions, last, |_, heads| attend(&heads, &causal))?;
            Ok::<_, Error>(
                network
                    .predict(&state.expect("one token is read"))?
                    .remove(0),
            )
        };
        let answer = |(messages, earlier): &(Vec<Message>, Vec<usize>)| {
            let fork = chat.fork(&chat.render(messages)?, options, earlier)?;
            let predictions: Vec<_> = fork
                .readings()
                .iter()
                .map(|rest| predict(&[&fork.stem, *rest].concat()))
                .collect::<Result<_>>()?;
            Ok(fork.probabilities(|reading, token| predictions[reading][token as usize].into()))
        };
        questions.iter().map(answer).collect()
    }
}

impl Respondent for Embedded {
    fn identity(&self, cell: &Cell) -> String {
        let mut identity = json!({ "provider": "local", "weights": self.revision, "version": cell.model.version, "temperature": cell.temperature() });
        // The key sets replies apart from any that were read inside a reasoning block.
        match self.reasoning(cell) {
            Ok(Reasoning::ClosedBy(closing)) => identity["reasoning_closed_by"] = closing.into(),
            Ok(Reasoning::Unclosable(opener)) => identity["reasoning_opened_by"] = opener.into(),
            // `answer` reports a template that fails.
            Ok(Reasoning::Off) | Err(_) => {}
        }
        identity.to_string()
    }

    fn answer(&mut self, asks: &[Ask], sink: &dyn Sink) -> Result<(), Failure> {
        if asks.is_empty() {
            return Ok(());
        }
        let _turn = TURN.lock();
        if sink.stopping() {
            return Ok(());
        }
        let chat = Chat::load(&self.files)?;
        for Ask { cell, .. } in asks {
            // A prompt that cannot be answered should fail now, not an hour in.
            let last = vec![0; cell.instrument.items.len() - 1];
            chat.fork(
                &chat.render(&cell.unshuffled())?,
                &cell.instrument.options,
                &last,
            )?;
        }
        let closes = |ask: &Ask| matches!(self.reasoning(&ask.cell), Ok(Reasoning::ClosedBy(_)));
        if asks.iter().any(closes) {
            sink.notice("this model is made to reason first, and answers here after an empty reasoning block. To let it reason, run it in a server such as vLLM.");
        }
        let network = Network::load(&self.files)?;
        let (mut tree, mut latest) = (Tree::new(&network)?, None);
        let mut by_prompts = IndexMap::<_, Vec<&Ask>>::new();
        asks.iter().for_each(|ask| {
            by_prompts
                .entry(ask.cell.fingerprint())
                .or_default()
                .push(ask)
        });
        for asks in by_prompts.values() {
            let mut sampler = Sampler::new(asks, &chat, &mut tree, &mut latest, &network.config);
            while !sampler.is_done() {
                if sink.stopping() {
                    return Ok(());
                }
                // On one of the pool's own threads, each of a step's many small jobs starts sooner.
                let mut exchanges = rayon::scope(|_| sampler.step())?;
                exchanges
                    .iter_mut()
                    .for_each(|exchange| exchange.version = Some(self.revision.clone()));
                sink.deliver(&exchanges)?;
            }
        }
        self.work = Work {
            tokens: self.work.tokens + tree.evaluated,
            peak_tokens: self.work.peak_tokens.max(tree.peak()),
        };
        Ok(())
    }
}
