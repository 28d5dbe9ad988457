//! Matrix products. On a processor they go straight to `gemm`, the library behind candle's own,
//! since candle zeroes each result first and, on Linux, counts the cores anew from `/proc/cpuinfo`.

use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor};
use gemm::Parallelism;

/// Who works on a product.
#[derive(Clone, Copy)]
pub enum Cores {
    /// The caller's alone, as other cores have products of their own.
    One,
    All,
}

/// The product of two matrices, or of each pair in two stacks of matrices.
pub fn product(left: &Tensor, right: &Tensor, cores: Cores) -> Result<Tensor> {
    if left.device().is_cpu() {
        left.apply_op2_no_bwd(right, &cores)
    } else {
        left.matmul(right)
    }
}

/// A stack of matrices: its numbers, and the size of and the step between its matrices, rows and columns.
fn stack<'a>(
    storage: &'a CpuStorage,
    layout: &Layout,
) -> Result<(&'a [f32], [usize; 3], [usize; 3])> {
    let (sizes, steps) = match (layout.dims(), layout.stride()) {
        (&[rows, columns], &[down, across]) => ([1, rows, columns], [0, down, across]),
        (&[count, rows, columns], &[next, down, across]) => {
            ([count, rows, columns], [next, down, across])
        }
        _ => candle_core::bail!("a product needs matrices"),
    };
    let numbers = &storage.as_slice::<f32>()?[layout.start_offset()..];
    if sizes.contains(&0)
        || (0..3)
            .map(|axis| (sizes[axis] - 1) * steps[axis])
            .sum::<usize>()
            >= numbers.len()
    {
        candle_core::bail!("a matrix is empty, or reaches past its memory")
    }
    Ok((numbers, sizes, steps))
}

impl CustomOp2 for Cores {
    fn name(&self) -> &'static str {
        "product"
    }

    #[expect(unsafe_code)]
    fn cpu_fwd(
        &self,
        left: &CpuStorage,
        left_layout: &Layout,
        right: &CpuStorage,
        right_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (left, [count, rows, depth], left_steps) = stack(left, left_layout)?;
        let (right, right_sizes @ [_, _, columns], right_steps) = stack(right, right_layout)?;
        if right_sizes != [count, depth, columns] {
            candle_core::bail!(
                "{:?} cannot be multiplied by {:?}",
                left_layout.dims(),
                right_layout.dims()
            )
        }
        let parallelism = match self {
            Self::One => Parallelism::None,
            Self::All => Parallelism::Rayon(0),
        };
        let mut result = Vec::<f32>::with_capacity(count * rows * columns);
        for index in 0..count {
            // SAFETY: `stack` has checked that the operands lie within their slices. The result has room for
            // this matrix, and `gemm`, told not to read it, writes all of it.
            unsafe {
                gemm::gemm(
                    rows,
                    columns,
                    depth,
                    result.as_mut_ptr().add(result.len()),
                    1,
                    columns as isize,
                    false,
                    left[index * left_steps[0]..].as_ptr(),
                    left_steps[2] as isize,
                    left_steps[1] as isize,
                    right[index * right_steps[0]..].as_ptr(),
                    right_steps[2] as isize,
                    right_steps[1] as isize,
                    0.0,
                    1.0,
                    false,
                    false,
                    false,
                    parallelism,
                );
                result.set_len(result.len() + rows * columns);
            }
        }
        let shape = [
            &left_layout.dims()[..left_layout.dims().len() - 1],
            &[columns],
        ]
        .concat();
        Ok((CpuStorage::F32(result), shape.into()))
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    /// The reference is candle's `matmul`, on whole numbers, which both multiply exactly.
    #[test]
    fn products_of_any_layout_are_candles() -> Result<()> {
        let numbers = |shape: (usize, usize, usize)| {
            let values = (0..shape.0 * shape.1 * shape.2).map(|at| (at * at % 11) as f32 - 5.0);
            Tensor::from_iter(values, &Device::Cpu)?.reshape(shape)
        };
        for (rows, depth, columns) in [
            (1, 1, 1),
            (1, 64, 300),
            (300, 64, 1),
            (7, 2, 9),
            (5, 33, 7),
            (70, 600, 130),
        ] {
            let left = numbers((3, rows + 1, depth))?.narrow(1, 1, rows)?;
            let across = numbers((columns, 3, depth))?.transpose(0, 1)?.t()?;
            for (right, cores) in [
                (numbers((3, depth, columns))?, Cores::All),
                (across, Cores::One),
            ] {
                let expected = left
                    .contiguous()?
                    .matmul(&right.contiguous()?)?
                    .to_vec3::<f32>()?;
                assert_eq!(product(&left, &right, cores)?.to_vec3::<f32>()?, expected);
                assert_eq!(
                    product(&left.get(2)?, &right.get(2)?, cores)?.to_vec2::<f32>()?,
                    expected[2]
                );
            }
        }
        assert!(product(&numbers((1, 2, 3))?, &numbers((1, 2, 3))?, Cores::One).is_err());
        Ok(())
    }
}
