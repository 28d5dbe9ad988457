//! The embedded language model.
//!
//! The draws of a cell form a tree: shared instructions, then item orders, then answers. `tree`
//! evaluates each token of it once, in large batches, on the transformer in `network`. `sampler`
//! feeds the reply's punctuation and draws each answer from the model's probabilities over the
//! valid options. `files` and `hub` find the model; `chat` turns prompts into its tokens,
//! through `template`, which has `reasoning` keep the answer out of a reasoning block.

#![deny(missing_docs)]

mod attention;
mod chat;
mod config;
mod engine;
mod files;
mod fused;
mod hub;
mod network;
mod product;
mod reasoning;
mod sampler;
mod template;
mod tree;

pub use engine::{Embedded, Work};
pub use hub::Download;

/// Why the embedded model cannot be used. The message gives the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model is missing, damaged, too large or of another kind.
    #[error("{0}")]
    Model(String),
    /// The download stopped, and can be resumed.
    #[error("{0}")]
    Download(String),
    /// The computation failed.
    #[error(
        "the model's weights cannot be used: {0}. If the files are damaged, delete them and download them again."
    )]
    Tensor(#[from] candle_core::Error),
}

impl From<Error> for study::Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Download(message) => Self::Stopped(message),
            other => Self::Input(other.to_string()),
        }
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;

const USE_A_SERVER: &str = "Run it in a server such as vLLM, llama-server or Ollama, and name it as vllm/MODEL, llamacpp/MODEL or ollama/MODEL.";
