//! A model's `config.json`: its shape, and the memory that it needs.

use std::f64::consts::TAU;

use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Result, USE_A_SERVER};

const ARCHITECTURES: [&str; 4] = ["llama", "mistral", "qwen2", "qwen3"];
/// Keys and values of live tokens may take this much; batches shrink to stay near it.
pub const CACHE_BYTES: usize = 640 << 20;

#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    pub model_type: String,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    rms_norm_eps: Option<f32>,
    max_position_embeddings: Option<usize>,
    sliding_window: Option<usize>,
    use_sliding_window: Option<bool>,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    rope_theta: Option<f64>,
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f64>,
    factor: Option<f64>,
    low_freq_factor: Option<f64>,
    high_freq_factor: Option<f64>,
    original_max_position_embeddings: Option<f64>,
}

impl Config {
    pub fn parse(json: Value) -> Result<Self> {
        let unsupported = |what: String| Error::Model(format!("{what}. {USE_A_SERVER}"));
        let kind = json["model_type"].as_str().unwrap_or("unknown");
        if !ARCHITECTURES.contains(&kind) {
            let name = json["architectures"][0].as_str().unwrap_or(kind);
            return Err(unsupported(format!(
                "its architecture is {name} (`{kind}`), and the embedded engine runs only {}",
                ARCHITECTURES.join(", ")
            )));
        }
        if !json["quantization_config"].is_null() {
            return Err(unsupported(
                "its weights are quantized, which the embedded engine does not read".to_owned(),
            ));
        }
        if let Some(activation) = json["hidden_act"].as_str().filter(|name| *name != "silu") {
            return Err(unsupported(format!(
                "its activation is `{activation}`, and the embedded engine has only `silu`"
            )));
        }
        let config: Self = serde_json::from_value(json)
            .map_err(|cause| Error::Model(format!("its config.json is damaged: {cause}")))?;
        let sizes = [
            config.vocab_size,
            config.hidden_size,
            config.intermediate_size,
            config.num_hidden_layers,
            config.num_attention_heads,
            config.kv_heads(),
            config.head_dim.unwrap_or(2),
        ];
        if sizes.iter().any(|size| !(1..1 << 22).contains(size))
            || !config.num_attention_heads.is_multiple_of(config.kv_heads())
        {
            return Err(Error::Model(
                "its config.json gives impossible sizes".to_owned(),
            ));
        }
        config.frequencies()?;
        Ok(config)
    }

    pub fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(if self.model_type == "qwen3" {
            128
        } else {
            self.hidden_size / self.num_attention_heads
        })
    }

    pub fn norm_epsilon(&self) -> f32 {
        self.rms_norm_eps.unwrap_or(1e-6)
    }

    /// The longest sequence in which every token sees all those before it.
    pub fn context(&self) -> usize {
        let slides = self
            .use_sliding_window
            .unwrap_or(self.model_type == "mistral");
        self.max_position_embeddings
            .unwrap_or(2048)
            .min(self.sliding_window.filter(|_| slides).unwrap_or(usize::MAX))
    }

    /// The rotary embedding's angle per position, for each pair of a head's dimensions.
    pub fn frequencies(&self) -> Result<Vec<f32>> {
        let rope = self
            .rope_scaling
            .as_ref()
            .or(self.rope_parameters.as_ref())
            .cloned()
            .unwrap_or_default();
        let theta = rope.rope_theta.or(self.rope_theta).unwrap_or(1e4);
        let factor = rope.factor.unwrap_or(1.0);
        let (low, high) = (
            rope.low_freq_factor.unwrap_or(1.0),
            rope.high_freq_factor.unwrap_or(4.0),
        );
        let scaled = |frequency: f64| match rope
            .rope_type
            .as_deref()
            .or(rope.r#type.as_deref())
            .unwrap_or("default")
        {
            "default" => Ok(frequency),
            "linear" => Ok(frequency / factor),
            "llama3" => {
                let turns =
                    rope.original_max_position_embeddings.unwrap_or(8192.0) * frequency / TAU;
                let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                Ok(frequency * (kept + (1.0 - kept) / factor))
            }
            other => Err(Error::Model(format!(
                "it scales positions by `{other}`, which the embedded engine lacks. {USE_A_SERVER}"
            ))),
        };
        let size = self.head_size();
        (0..size / 2)
            .map(|pair| Ok(scaled(theta.powf(-2.0 * pair as f64 / size as f64))? as f32))
            .collect()
    }

    pub fn cache_bytes_per_token(&self) -> usize {
        4 * (2 * self.num_hidden_layers * self.kv_heads() * self.head_size() + self.hidden_size)
    }

    /// Refuses a model that would not fit, before its weights are downloaded or read.
    pub fn check_memory(&self) -> Result<()> {
        let [hidden, layers, vocabulary] =
            [self.hidden_size, self.num_hidden_layers, self.vocab_size].map(|size| size as f64);
        let attention =
            2.0 * (self.num_attention_heads + self.kv_heads()) as f64 * self.head_size() as f64;
        let embeddings = if self.tie_word_embeddings { 1.0 } else { 2.0 };
        let weights = 4.0
            * hidden
            * (layers * (attention + 3.0 * self.intermediate_size as f64)
                + embeddings * vocabulary);
        let needed = weights + (CACHE_BYTES as f64).min(weights);

        let free = free_memory().unwrap_or(u64::MAX) as f64;
        let gib = |bytes: f64| bytes / f64::from(1 << 30);
        let shortage = if needed > free {
            format!("{:.1} GiB is free", gib(free))
        } else if Vec::<u8>::new().try_reserve_exact(needed as usize).is_err() {
            "this process may not take that much".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::Model(format!(
            "it needs about {:.1} GiB of memory, and {shortage}. Choose a smaller model, such as local/HuggingFaceTB/SmolLM2-135M-Instruct. Or: {USE_A_SERVER}",
            gib(needed)
        )))
    }
}

/// `None` where the system will not say. Desktops page out idle programs, so free swap counts.
fn free_memory() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| {
        limits.total_memory.saturating_sub(limits.rss)
    });
    Some((system.available_memory() + system.free_swap()).min(container)).filter(|free| *free > 0)
}
