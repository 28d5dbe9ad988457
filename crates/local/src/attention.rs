//! Attention among tokens that each see only their own ancestors.

use candle_core::{Device, Tensor};
use candle_nn::ops::softmax_last_dim;

use crate::Result;
use crate::network::Heads;

/// The additive mask that hides the keys which a query does not see.
pub fn mask(queries: usize, keys: usize, sees: impl Fn(usize, usize) -> bool, device: &Device) -> Result<Tensor> {
    let entries = (0..queries * keys).map(|at| if sees(at / keys, at % keys) { 0.0 } else { f32::NEG_INFINITY });
    Ok(Tensor::from_iter(entries, device)?.reshape((queries, keys))?)
}

/// Grouped-query attention; returns queries × (heads × head size).
pub fn attend(Heads { queries, keys, values }: &Heads, mask: &Tensor) -> Result<Tensor> {
    let ((count, heads, size), (seen, kv_heads, _)) = (queries.dims3()?, keys.dims3()?);
    let queries = (queries.transpose(0, 1)?.reshape((kv_heads, (), size))? / (size as f64).sqrt())?;
    let scores = queries.matmul(&keys.permute((1, 2, 0))?)?.reshape((heads, count, seen))?;
    let weights = softmax_last_dim(&scores.broadcast_add(mask)?)?.reshape((kv_heads, (), seen))?;
    let mixed = weights.matmul(&values.transpose(0, 1)?)?.reshape((heads, count, size))?;
    Ok(mixed.transpose(0, 1)?.reshape((count, ()))?)
}
