//! A live model and its settings.

use serde::{Deserialize, Serialize};

use crate::suggestion;

/// Who runs a model: the part of its id before the first `/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// The embedded engine.
    Local,
    /// OpenAI, or any server that speaks its protocol.
    OpenAi,
    /// Azure OpenAI.
    Azure,
    /// Anthropic.
    Anthropic,
    /// Google's Gemini API.
    Gemini,
    /// OpenRouter.
    OpenRouter,
    /// A vLLM server.
    Vllm,
    /// llama.cpp's `llama-server`.
    LlamaCpp,
    /// An Ollama server.
    Ollama,
    /// A function that the caller of the library supplies.
    Function,
}

const PREFIXES: [(&str, Provider); 9] = [
    ("local", Provider::Local),
    ("openai", Provider::OpenAi),
    ("azure", Provider::Azure),
    ("anthropic", Provider::Anthropic),
    ("gemini", Provider::Gemini),
    ("openrouter", Provider::OpenRouter),
    ("vllm", Provider::Vllm),
    ("llamacpp", Provider::LlamaCpp),
    ("ollama", Provider::Ollama),
];

impl Provider {
    /// How model ids name it.
    pub fn prefix(self) -> &'static str {
        PREFIXES
            .iter()
            .find(|(_, provider)| *provider == self)
            .map_or("function", |(prefix, _)| prefix)
    }
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For the prompt.
    pub input: f64,
    /// For the part of a prompt read from the provider's cache; default: `input`.
    pub cached: Option<f64>,
    /// For the reply, reasoning included.
    pub output: f64,
}

/// A model that is asked during a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveModel {
    /// Who runs it.
    pub provider: Provider,
    /// The provider's name for it.
    pub model: String,
    /// Its server, if the study file names one.
    pub base_url: Option<String>,
    /// The temperature that the user asked for.
    pub temperature: Option<f64>,
    /// The user's label for what stands behind the id.
    pub version: Option<String>,
    /// How much a reasoning model may think.
    pub reasoning_effort: Option<String>,
    /// The most tokens in one reply, reasoning included.
    pub max_tokens: Option<u32>,
    /// Whether the provider's schema mode constrains the reply.
    pub structured: bool,
    /// Whether draws with the same prompt share a request; default: the provider's.
    pub share_requests: Option<bool>,
    /// Seconds to wait for one reply; default: learned from the replies so far.
    pub timeout: Option<f64>,
    /// Its price, in place of the built-in table's.
    pub price: Option<Price>,
}

impl LiveModel {
    /// The model that an id such as `openai/gpt-5.4-mini` names, with no settings.
    pub fn from_id(id: &str) -> Result<Self, String> {
        let id = id.trim();
        let Some((prefix, model)) = id
            .split_once('/')
            .filter(|(_, model)| !model.trim().is_empty())
        else {
            return Err(format!(
                "`{id}` is not a model id; write provider/model, as in openai/gpt-5.4-mini"
            ));
        };
        let Some(&(_, provider)) = PREFIXES
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(prefix))
        else {
            let hint = suggestion(prefix, PREFIXES.iter().map(|(prefix, _)| *prefix));
            return Err(format!(
                "unknown provider `{prefix}`. {hint} For a model on Hugging Face, write local/{id}."
            ));
        };
        Ok(Self::new(provider, model.trim()))
    }

    pub(crate) fn new(provider: Provider, model: &str) -> Self {
        Self {
            provider,
            model: model.to_owned(),
            base_url: None,
            temperature: None,
            version: None,
            reasoning_effort: None,
            max_tokens: None,
            structured: false,
            share_requests: None,
            timeout: None,
            price: None,
        }
    }

    /// Its id: provider/model.
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider.prefix(), self.model)
    }
}
