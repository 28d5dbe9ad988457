//! The transformer that Llama, Mistral, Qwen2 and Qwen3 share, in 32-bit floats.

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};
use candle_nn::ops::rms_norm;
use candle_nn::rotary_emb::rope_thd;
use rayon::prelude::*;

use crate::config::Config;
use crate::files::Files;
use crate::fused::{added, gated, masked_softmax};
use crate::product::{Cores, product};
use crate::{Error, Result};

pub struct Network {
    pub config: Config,
    pub device: Device,
    embeddings: Tensor,
    layers: Vec<Layer>,
    norm: Tensor,
    output: Linear,
    frequencies: Vec<f32>,
}

struct Layer {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    value: Linear,
    /// Qwen3 normalizes each head's queries and keys.
    head_norms: Option<(Tensor, Tensor)>,
    mix: Linear,
    feed_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
}

struct Linear {
    /// Outputs × inputs.
    weight: Tensor,
    bias: Option<Tensor>,
}

impl Linear {
    fn forward(&self, inputs: &Tensor) -> candle_core::Result<Tensor> {
        let outputs = product(inputs, &self.weight.t()?, Cores::All)?;
        match &self.bias {
            Some(bias) => added(outputs, bias),
            None => Ok(outputs),
        }
    }
}

/// One layer's view of a batch; each is tokens × heads × head size.
pub struct Heads {
    pub queries: Tensor,
    pub keys: Tensor,
    pub values: Tensor,
}

struct Weights<'a> {
    files: &'a Files,
    device: &'a Device,
}

impl Weights<'_> {
    /// Maps the files anew for each tensor, so that their pages never pile up beside the copies.
    #[expect(unsafe_code)]
    fn optional(&self, name: &str, shape: &[usize]) -> Result<Option<Tensor>> {
        // SAFETY: the map lives only for this read, and nothing here writes to a model's files.
        let mapped = unsafe { MmapedSafetensors::multi(&self.files.weights)? };
        if mapped.get(name).is_err() {
            return Ok(None);
        }
        let tensor = mapped.load(name, self.device)?;
        if tensor.dims() != shape
            || !matches!(tensor.dtype(), DType::BF16 | DType::F16 | DType::F32)
        {
            return Err(Error::Model(format!(
                "its tensor {name} is {tensor:?}, where config.json implies floats of shape {shape:?}"
            )));
        }
        Ok(Some(tensor.to_dtype(DType::F32)?))
    }

    fn get(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self.optional(name, shape)?
            .ok_or_else(|| Error::Model(format!("its weights lack the tensor {name}")))
    }

    fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        Ok(Linear {
            weight: self.get(&format!("{name}.weight"), &[outputs, inputs])?,
            bias: self.optional(&format!("{name}.bias"), &[outputs])?,
        })
    }

    fn layer(&self, index: usize) -> Result<Layer> {
        let config = &self.files.config;
        let (hidden, inner, head) = (
            config.hidden_size,
            config.intermediate_size,
            config.head_size(),
        );
        let (queries, keys) = (config.num_attention_heads * head, config.kv_heads() * head);
        let linear = |name: &str, inputs, outputs| {
            self.linear(&format!("model.layers.{index}.{name}"), inputs, outputs)
        };
        let norm =
            |name: &str, size| self.get(&format!("model.layers.{index}.{name}.weight"), &[size]);
        let head_norms = || {
            Ok::<_, Error>((
                norm("self_attn.q_norm", head)?,
                norm("self_attn.k_norm", head)?,
            ))
        };
        Ok(Layer {
            attention_norm: norm("input_layernorm", hidden)?,
            query: linear("self_attn.q_proj", hidden, queries)?,
            key: linear("self_attn.k_proj", hidden, keys)?,
            value: linear("self_attn.v_proj", hidden, keys)?,
            head_norms: (config.model_type == "qwen3")
                .then(head_norms)
                .transpose()?,
            mix: linear("self_attn.o_proj", queries, hidden)?,
            feed_norm: norm("post_attention_layernorm", hidden)?,
            gate: linear("mlp.gate_proj", hidden, inner)?,
            up: linear("mlp.up_proj", hidden, inner)?,
            down: linear("mlp.down_proj", inner, hidden)?,
        })
    }
}

/// The GPU that this build has a back end for, or else the processor.
fn device() -> candle_core::Result<Device> {
    if cfg!(feature = "metal") {
        Device::new_metal(0)
    } else {
        Device::cuda_if_available(0)
    }
}

/// The fewest jobs that a core may take: all of them on a GPU, which takes one call at a time.
pub fn per_core(device: &Device) -> usize {
    if device.is_cpu() { 1 } else { usize::MAX }
}

impl Network {
    pub fn load(files: &Files) -> Result<Self> {
        let (config, device) = (files.config.clone(), device()?);
        if device.is_cpu() {
            config.check_memory()?;
        }
        let weights = Weights {
            files,
            device: &device,
        };
        let table = [config.vocab_size, config.hidden_size];
        let embeddings = weights.get("model.embed_tokens.weight", &table)?;
        let output = if config.tie_word_embeddings {
            embeddings.clone()
        } else {
            weights.get("lm_head.weight", &table)?
        };
        let layers = (0..config.num_hidden_layers)
            .into_par_iter()
            .with_min_len(per_core(&device));
        let layers: Vec<Result<Layer>> = layers.map(|index| weights.layer(index)).collect();
        Ok(Self {
            // In order, so that a damaged model always gives the same message.
            layers: layers.into_iter().collect::<Result<_>>()?,
            norm: weights.get("model.norm.weight", &[config.hidden_size])?,
            output: Linear {
                weight: output,
                bias: None,
            },
            frequencies: config.frequencies()?,
            embeddings,
            config,
            device,
        })
    }

    /// The final states of the tokens with the `read` indices, if there are any. `attend` decides what
    /// each token sees in a layer, and returns tokens × (heads × head size).
    pub fn forward(
        &self,
        tokens: &[u32],
        positions: &[u32],
        read: &[u32],
        mut attend: impl FnMut(usize, Heads) -> Result<Tensor>,
    ) -> Result<Option<Tensor>> {
        let (count, head, epsilon) = (
            tokens.len(),
            self.config.head_size(),
            self.config.norm_epsilon(),
        );
        let angles = positions.iter().flat_map(|&position| {
            self.frequencies
                .iter()
                .map(move |frequency| position as f32 * frequency)
        });
        let angles = Tensor::from_iter(angles, &self.device)?.reshape((count, ()))?;
        let (cos, sin) = (angles.cos()?, angles.sin()?);
        let rotate = |heads: Tensor| rope_thd(&heads.unsqueeze(0)?, &cos, &sin)?.squeeze(0);

        let mut states = self
            .embeddings
            .index_select(&Tensor::new(tokens, &self.device)?, 0)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let normed = rms_norm(&states, &layer.attention_norm, epsilon)?;
            let split =
                |projection: &Linear| projection.forward(&normed)?.reshape((count, (), head));
            let (mut queries, mut keys, values) = (
                split(&layer.query)?,
                split(&layer.key)?,
                split(&layer.value)?,
            );
            if let Some((query_norm, key_norm)) = &layer.head_norms {
                (queries, keys) = (
                    rms_norm(&queries, query_norm, epsilon)?,
                    rms_norm(&keys, key_norm, epsilon)?,
                );
            }
            let mut attended = attend(
                index,
                Heads {
                    queries: rotate(queries)?,
                    keys: rotate(keys)?,
                    values,
                },
            )?;
            // Later tokens need only keys and values, so the rest of the last layer serves the readings alone.
            if index + 1 == self.layers.len() {
                if read.is_empty() {
                    return Ok(None);
                }
                let read = Tensor::new(read, &self.device)?;
                (states, attended) = (
                    states.index_select(&read, 0)?,
                    attended.index_select(&read, 0)?,
                );
            }
            states = added(states, &layer.mix.forward(&attended)?)?;

            let normed = rms_norm(&states, &layer.feed_norm, epsilon)?;
            let inner = gated(layer.gate.forward(&normed)?, &layer.up.forward(&normed)?)?;
            states = added(states, &layer.down.forward(&inner)?)?;
        }
        Ok(Some(states))
    }

    /// For each final state, the probability of every token coming next.
    pub fn predict(&self, states: &Tensor) -> Result<Vec<Vec<f32>>> {
        let logits =
            self.output
                .forward(&rms_norm(states, &self.norm, self.config.norm_epsilon())?)?;
        let unmasked = Tensor::zeros(self.config.vocab_size, DType::F32, &self.device)?;
        Ok(masked_softmax(logits, 1.0, &unmasked)?.to_vec2()?)
    }
}
