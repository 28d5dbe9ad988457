//! Attention among tokens that each see only their own ancestors.

use candle_core::{Device, Tensor};

use crate::Result;
use crate::fused::masked_softmax;
use crate::network::Heads;
use crate::product::{Cores, product};

/// The additive mask that hides the keys which a query does not see.
pub fn mask(
    queries: usize,
    keys: usize,
    sees: impl Fn(usize, usize) -> bool,
    device: &Device,
) -> Result<Tensor> {
    let entries = (0..queries * keys).map(|at| {
        if sees(at / keys, at % keys) {
            0.0
        } else {
            f32::NEG_INFINITY
        }
    });
    Ok(Tensor::from_iter(entries, device)?.reshape((queries, keys))?)
}

/// Grouped-query attention; returns queries × (heads × head size).
pub fn attend(
    Heads {
        queries,
        keys,
        values,
    }: &Heads,
    mask: &Tensor,
) -> Result<Tensor> {
    let ((count, heads, size), (seen, kv_heads, _)) = (queries.dims3()?, keys.dims3()?);
    // A GPU's matrix products need each head's numbers side by side.
    let by_head = |rows: &Tensor| {
        if rows.device().is_cpu() {
            rows.transpose(0, 1)
        } else {
            rows.transpose(0, 1)?.contiguous()
        }
    };
    let scores = product(
        &queries.transpose(0, 1)?.reshape((kv_heads, (), size))?,
        &by_head(keys)?.t()?,
        Cores::One,
    )?;
    let weights = masked_softmax(
        scores.reshape((heads, count, seen))?,
        (size as f32).sqrt().recip(),
        mask,
    )?;
    let mixed = product(
        &weights.reshape((kv_heads, (), seen))?,
        &by_head(values)?,
        Cores::One,
    )?;
    let mixed = mixed.reshape((heads, count, size))?;
    Ok(mixed.transpose(0, 1)?.reshape((count, ()))?)
}
