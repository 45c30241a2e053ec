//! Matrix products of any dtype on any CPU. Operands are widened a panel at a time, so no whole copy of one is made.

use super::arithmetic::Arithmetic;
use crate::lane::{self, by_lane, wide};
use crate::{Node, Tensor};
use ir::{DType, Result};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Mutex;

/// The side of the panels that are multiplied at once.
const PANEL: usize = 512;

/// An operand seen as matrices of `free` rows and `inner` columns.
struct Matrices {
    view: Tensor,
    free: usize,
    inner: usize,
    /// Whether the view runs along the free axes fastest, because the storage does.
    transposed: bool,
}

/// Part of a matrix, and the distance between its rows and between its columns.
struct Panel<L> {
    values: Vec<L>,
    strides: [usize; 2],
}

pub(super) fn free_axes(x: &Tensor, batch: &[usize], contracted: &[usize]) -> Vec<usize> {
    (0..x.shape().len())
        .filter(|axis| !batch.contains(axis) && !contracted.contains(axis))
        .collect()
}

impl Matrices {
    fn new(x: &Tensor, batch: &[usize], contracted: &[usize]) -> Self {
        let free = free_axes(x, batch, contracted);
        let volume = |axes: &[usize]| axes.iter().map(|&axis| x.shape()[axis]).product();
        let step = |axes: &[usize]| {
            let last = axes.iter().rev().find(|&&axis| x.shape()[axis] > 1);
            last.map_or(usize::MAX, |&axis| x.strides()[axis].unsigned_abs())
        };
        let transposed = step(&free) < step(contracted);
        let order =
            if transposed { [batch, contracted, &free] } else { [batch, &free, contracted] };
        let view = x.permute(&order.concat()).coalesced();
        Self { view, free: volume(&free), inner: volume(contracted), transposed }
    }

    fn panel<L: Arithmetic>(
        &self,
        batch: usize,
        free: &Range<usize>,
        inner: &Range<usize>,
    ) -> Panel<L> {
        let (lines, span, pitch) =
            if self.transposed { (inner, free, self.free) } else { (free, inner, self.inner) };
        let mut values = vec![L::default(); lines.len() * span.len()];
        for (line, out) in lines.clone().zip(values.chunks_mut(span.len())) {
            let start = batch * self.free * self.inner + line * pitch + span.start;
            lane::load(&self.view, start..start + span.len(), out);
        }
        Panel { values, strides: if self.transposed { [1, span.len()] } else { [span.len(), 1] } }
    }
}

trait Product: Arithmetic {
    /// Adds `a` (m by k) times the transpose of `b` (n by k) to the row-major `out`.
    fn add_product([m, k, n]: [usize; 3], a: &Panel<Self>, b: &Panel<Self>, out: &mut [Self]) {
        let at = |panel: &Panel<Self>, row, step| {
            panel.values[row * panel.strides[0] + step * panel.strides[1]]
        };
        for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
            let sum = &mut out[row * n + column];
            (0..k).for_each(|step| *sum = sum.add(at(a, row, step).mul(at(b, column, step))));
        }
    }
}

impl Product for i64 {}
impl Product for u64 {}

macro_rules! tuned_products {
    ($($ty:ident $gemm:ident),+) => {$(
        impl Product for $ty {
            fn add_product([m, k, n]: [usize; 3], a: &Panel<Self>, b: &Panel<Self>, out: &mut [Self]) {
                assert!(a.values.len() == m * k && b.values.len() == n * k && out.len() == m * n);
                let [[a_row, a_step], [b_row, b_step]] = [a, b].map(|panel| panel.strides.map(|s| s as isize));
                // SAFETY: the panels are dense, and the assertion above holds them to these sizes.
                unsafe {
                    matrixmultiply::$gemm(
                        m, k, n, 1.0, a.values.as_ptr(), a_row, a_step, b.values.as_ptr(), b_step, b_row,
                        1.0, out.as_mut_ptr(), n as isize, 1,
                    );
                }
            }
        }
    )+};
}
tuned_products!(f32 sgemm, f64 dgemm);

pub(super) fn contract(
    operands: [&Tensor; 2],
    batch: &[Vec<usize>; 2],
    contracted: &[Vec<usize>; 2],
    node: &Node,
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused))] rounding: Option<DType>,
) -> Result<Tensor> {
    #[cfg(target_arch = "x86_64")]
    if wide(node.dtype) == DType::F32
        && let Some(product) = super::product::Product::new(operands, batch, contracted)
    {
        let dtype = rounding.filter(|&dtype| dtype == DType::Bf16).unwrap_or(DType::F32);
        return Tensor::build(&node.shape, dtype, &mut |bytes| {
            product.write(bytes, dtype);
            Ok(())
        });
    }
    let [a, b] = [0, 1].map(|side| Matrices::new(operands[side], &batch[side], &contracted[side]));
    let dtype = wide(node.dtype);
    Tensor::build(&node.shape, dtype, &mut |bytes| {
        by_lane!(dtype, L => multiply::<L>(&a, &b, bytemuck::cast_slice_mut(bytes)));
        Ok(())
    })
}

fn multiply<L: Product>(a: &Matrices, b: &Matrices, out: &mut [L]) {
    let (m, k, n) = (a.free, a.inner, b.free);
    let batches = out.len().checked_div(m * n).unwrap_or(0);
    let (row_panels, column_panels) = (m.div_ceil(PANEL), n.div_ceil(PANEL));
    let span = |index: usize, size: usize| index * PANEL..size.min((index + 1) * PANEL);
    let out = Mutex::new(out);
    (0..batches * row_panels * column_panels).into_par_iter().for_each(|task| {
        let batch = task / column_panels / row_panels;
        let (rows, columns) =
            (span(task / column_panels % row_panels, m), span(task % column_panels, n));
        let mut tile = vec![L::default(); rows.len() * columns.len()];
        for inner in (0..k.div_ceil(PANEL)).map(|index| span(index, k)) {
            let (left, right) = (a.panel(batch, &rows, &inner), b.panel(batch, &columns, &inner));
            L::add_product([rows.len(), inner.len(), columns.len()], &left, &right, &mut tile);
        }
        let mut out = out.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        for (row, values) in rows.zip(tile.chunks(columns.len())) {
            out[(batch * m + row) * n..][columns.clone()].copy_from_slice(values);
        }
    });
}
