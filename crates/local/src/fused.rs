//! Element-wise steps, each as one pass. On a processor, candle's own take several passes with a
//! scalar `exp`; these use the widest vector instructions that it turns out to have.

use candle_core::{CpuStorage, InplaceOp2, Layout, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use rayon::prelude::*;

const LANES: usize = 16;

/// silu(gate) × up.
pub fn gated(gate: Tensor, up: &Tensor) -> Result<Tensor> {
    if !gate.device().is_cpu() {
        return gate.silu()? * up;
    }
    gate.inplace_op2(up, &ByRow(Gate))?;
    Ok(gate)
}

/// The sum, in the first tensor's memory. The term's rows repeat.
pub fn added(sum: Tensor, term: &Tensor) -> Result<Tensor> {
    if !sum.device().is_cpu() {
        return sum.broadcast_add(term);
    }
    sum.inplace_op2(term, &ByRow(Add))?;
    Ok(sum)
}

/// softmax(scale × scores + mask) along the last dimension. The mask's rows repeat.
pub fn masked_softmax(scores: Tensor, scale: f32, mask: &Tensor) -> Result<Tensor> {
    if !scores.device().is_cpu() {
        return softmax_last_dim(&(scores * f64::from(scale))?.broadcast_add(mask)?);
    }
    scores.inplace_op2(mask, &ByRow(Softmax { scale }))?;
    Ok(scores)
}

trait Kernel: Sync {
    fn apply(&self, row: &mut [f32], other: &[f32]);
}

struct Gate;

impl Kernel for Gate {
    #[inline(always)]
    fn apply(&self, row: &mut [f32], other: &[f32]) {
        for (gate, up) in row.iter_mut().zip(other) {
            *gate = *gate / (1.0 + exp(-*gate)) * up;
        }
    }
}

struct Add;

impl Kernel for Add {
    #[inline(always)]
    fn apply(&self, row: &mut [f32], other: &[f32]) {
        for (sum, term) in row.iter_mut().zip(other) {
            *sum += term;
        }
    }
}

struct Softmax {
    scale: f32,
}

impl Kernel for Softmax {
    #[inline(always)]
    fn apply(&self, row: &mut [f32], mask: &[f32]) {
        for (score, mask) in row.iter_mut().zip(mask) {
            *score = *score * self.scale + mask;
        }
        let top = reduce(row, f32::NEG_INFINITY, |a, b| if a > b { a } else { b });
        for score in row.iter_mut() {
            *score = exp(*score - top);
        }
        let unit = reduce(row, 0.0, |a, b| a + b).recip();
        for score in row.iter_mut() {
            *score *= unit;
        }
    }
}

/// In independent lanes, since the compiler may not reorder floating-point steps itself.
#[inline(always)]
fn reduce(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let ((chunks, rest), mut lanes) = (values.as_chunks::<LANES>(), [start; LANES]);
    for chunk in chunks {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane = join(*lane, *value);
        }
    }
    lanes
        .iter()
        .chain(rest)
        .fold(start, |all, value| join(all, *value))
}

/// eˣ = 2ⁿ × eʳ with |r| ≤ ½ ln 2, without branches. Below e⁻⁶⁰ it is 0, which keeps subnormal
/// numbers, and their slow arithmetic, out of what follows.
#[inline(always)]
fn exp(x: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2: (f32, f32) = (355.0 / 512.0, -2.121_944_4e-4);
    let bounded = x.clamp(-60.0, 60.0);
    // Adding 1.5 × 2²³ rounds to a whole number, and leaves that number in the low bits.
    let shifted = bounded * std::f32::consts::LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let r = bounded - n * LN_2.0 - n * LN_2.1;
    let series = 1.0
        + r * (1.0
            + r * (0.5
                + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0))))));
    let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -60.0 { 0.0 } else { series * power }
}

/// Applies a kernel to each row of a tensor, with a row of another.
struct ByRow<K>(K);

struct Rows<'a, K> {
    kernel: &'a K,
    rows: &'a mut [f32],
    others: &'a [f32],
    width: usize,
}

impl<K: Kernel> pulp::WithSimd for Rows<'_, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        for (row, other) in self
            .rows
            .chunks_mut(self.width)
            .zip(self.others.chunks(self.width))
        {
            self.kernel.apply(row, other);
        }
    }
}

impl<K: Kernel> InplaceOp2 for ByRow<K> {
    fn name(&self) -> &'static str {
        "fused"
    }

    fn cpu_fwd(
        &self,
        own: &mut CpuStorage,
        own_layout: &Layout,
        other: &CpuStorage,
        other_layout: &Layout,
    ) -> Result<()> {
        let (CpuStorage::F32(own), Some((start, end)), Some((other_start, other_end))) = (
            own,
            own_layout.contiguous_offsets(),
            other_layout.contiguous_offsets(),
        ) else {
            candle_core::bail!("a fused step needs contiguous 32-bit floats")
        };
        let (others, width) = (
            &other.as_slice::<f32>()?[other_start..other_end],
            own_layout.dims().last().copied().unwrap_or(1),
        );
        let (vectors, task) = (pulp::Arch::new(), 32 * width);
        own[start..end]
            .par_chunks_mut(others.len())
            .for_each(|repeat| {
                repeat
                    .par_chunks_mut(task)
                    .zip(others.par_chunks(task))
                    .for_each(|(rows, others)| {
                        vectors.dispatch(Rows {
                            kernel: &self.0,
                            rows,
                            others,
                            width,
                        })
                    });
            });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    /// The reference is the standard library's `exp`.
    #[test]
    fn exp_is_right_to_single_precision() {
        for x in (-6000..=6000).map(|step| step as f32 / 100.0) {
            assert!(
                (f64::from(super::exp(x)) / f64::from(x).exp() - 1.0).abs() < 5e-7,
                "{x}"
            );
        }
        assert_eq!(
            (super::exp(f32::NEG_INFINITY), super::exp(f32::NAN).is_nan()),
            (0.0, true)
        );
    }
}
