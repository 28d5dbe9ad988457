//! From a prompt to the model's tokens, through its own chat template.

use rayon::prelude::*;
use study::{AnswerOption, Message, ReplyForm};
use tokenizers::Tokenizer;

use crate::files::{Files, unreadable};
use crate::template::Template;
use crate::{Error, Result, USE_A_SERVER};

pub struct Chat {
    tokenizer: Tokenizer,
    template: Template,
    control_tokens: Vec<String>,
    context: usize,
}

/// The tokens up to an answer, and how each option continues them.
#[derive(Debug)]
pub struct Fork {
    pub stem: Vec<u32>,
    pub options: Vec<Vec<u32>>,
}

impl Chat {
    pub fn load(files: &Files) -> Result<Self> {
        let mut tokenizer = Tokenizer::from_file(&files.tokenizer)
            .map_err(|cause| unreadable(&files.tokenizer, cause))?;
        tokenizer
            .with_padding(None)
            .with_truncation(None)
            .map_err(|cause| unreadable(&files.tokenizer, cause))?;

        let added = tokenizer.get_added_tokens_decoder().into_values();
        let control_tokens = added
            .filter(|token| token.special)
            .map(|token| token.content)
            .collect();
        Ok(Self {
            tokenizer,
            template: files.template()?,
            control_tokens,
            context: files.config.context(),
        })
    }

    /// The text that the model continues.
    pub fn render(&self, messages: &[Message]) -> Result<String> {
        if let Some(token) = self.control_tokens.iter().find(|token| {
            messages
                .iter()
                .any(|message| message.content.contains(*token))
        }) {
            return Err(Error::Model(format!(
                "the prompt holds `{token}`, which this model takes as a command and not as text; reword it"
            )));
        }
        self.template.render(messages)
    }

    /// Where the options part ways after a rendered prompt and the `earlier` answers.
    ///
    /// Each option is tokenized with all that precedes it, since a token may span the boundary.
    pub fn fork(&self, prompt: &str, options: &[AnswerOption], earlier: &[usize]) -> Result<Fork> {
        let text = format!(
            "{prompt}{}{}",
            reply_so_far(options, earlier),
            ReplyForm::lead_in(earlier.len())
        );
        let encode = |option: &AnswerOption| {
            let encoding = self
                .tokenizer
                .encode_fast(format!("{text}{}", option.code), false);
            encoding
                .map(|encoding| encoding.get_ids().to_vec())
                .map_err(|cause| Error::Model(format!("its tokenizer fails: {cause}")))
        };
        let whole: Vec<Vec<u32>> = options.par_iter().map(encode).collect::<Result<_>>()?;
        let longest = whole.iter().map(Vec::len).max().unwrap_or(0);
        if longest > self.context {
            return Err(Error::Model(format!(
                "a prompt with its reply takes {longest} tokens or more, and the model reads at most {}; shorten it, or choose another model",
                self.context
            )));
        }
        let shared = |at: &usize| {
            whole
                .iter()
                .all(|tokens| at + 1 < tokens.len() && tokens[*at] == whole[0][*at])
        };
        let stem = (0..longest).take_while(shared).count();
        if stem == 0
            || whole
                .iter()
                .enumerate()
                .any(|(at, tokens)| whole[..at].contains(tokens))
        {
            return Err(Error::Model(format!(
                "its tokenizer cannot tell the options' numbers apart. {USE_A_SERVER}"
            )));
        }
        Ok(Fork {
            stem: whole[0][..stem].to_vec(),
            options: whole.iter().map(|tokens| tokens[stem..].to_vec()).collect(),
        })
    }
}

/// The reply up to and including these answers.
pub fn reply_so_far(options: &[AnswerOption], answers: &[usize]) -> String {
    answers
        .iter()
        .enumerate()
        .map(|(position, &option)| ReplyForm::lead_in(position) + &options[option].code.to_string())
        .collect()
}

impl Fork {
    /// The continuations of the stem after which the next token's probabilities are needed.
    pub fn readings(&self) -> Vec<&[u32]> {
        let mut readings: Vec<&[u32]> = self
            .options
            .iter()
            .flat_map(|tokens| (0..tokens.len()).map(|end| &tokens[..end]))
            .collect();
        readings.sort_unstable();
        readings.dedup();
        readings
    }

    /// Each option's probability, given that of a token after the reading with a given index.
    ///
    /// An option that begins another, as 1 begins 10, keeps what the longer one leaves.
    pub fn probabilities(&self, token_probability: impl Fn(usize, u32) -> f64) -> Vec<f64> {
        let readings = self.readings();
        let step = |tokens: &[u32], at: usize| {
            token_probability(
                readings.partition_point(|reading| *reading < &tokens[..at]),
                tokens[at],
            )
        };
        let mut probabilities: Vec<f64> = self
            .options
            .iter()
            .map(|tokens| (0..tokens.len()).map(|at| step(tokens, at)).product())
            .collect();
        let mut longest_first: Vec<usize> = (0..self.options.len()).collect();
        longest_first.sort_by_key(|&option| std::cmp::Reverse(self.options[option].len()));
        for (at, &long) in longest_first.iter().enumerate() {
            for &short in longest_first[at + 1..]
                .iter()
                .filter(|&&short| self.options[long].starts_with(&self.options[short]))
            {
                probabilities[short] = (probabilities[short] - probabilities[long]).max(0.0);
            }
        }
        probabilities
    }
}
