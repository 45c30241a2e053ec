//! Each primitive against a plain loop over indices, on operands that are themselves views.

use ir::{DType, Number};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use sim::{Combine, Graph, Int, Tensor, Traced, meta::sizes};

/// The reference: values in row-major order.
#[derive(Clone, Debug, PartialEq)]
struct Plain {
    shape: Vec<usize>,
    values: Vec<f64>,
}

fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(|mut flat: usize| {
        let mut index = vec![0; shape.len()];
        for axis in (0..shape.len()).rev() {
            (flat, index[axis]) = (flat / shape[axis], flat % shape[axis]);
        }
        index
    })
}

fn with(index: &[usize], axis: usize, value: usize) -> Vec<usize> {
    [&index[..axis], &[value], &index[axis + 1..]].concat()
}

impl Plain {
    fn of(tensor: &Tensor) -> Self {
        let values = tensor.values().unwrap().into_iter().map(Number::to_f64).collect();
        Self { shape: tensor.shape().to_vec(), values }
    }

    fn build(shape: &[usize], value: impl Fn(&[usize]) -> f64) -> Self {
        Self { shape: shape.to_vec(), values: indices(shape).map(|index| value(&index)).collect() }
    }

    fn flat(&self, index: &[usize]) -> usize {
        index.iter().zip(&self.shape).fold(0, |flat, (at, size)| flat * size + at)
    }

    fn at(&self, index: &[usize]) -> f64 {
        self.values[self.flat(index)]
    }

    fn along(&self, index: &[usize], axis: usize) -> Vec<f64> {
        (0..self.shape[axis]).map(|at| self.at(&with(index, axis, at))).collect()
    }
}

type Formula<'a> = &'a dyn for<'g> Fn(&'g Graph, &[Traced<'g>]) -> Traced<'g>;

fn evaluate(inputs: &[&Tensor], formula: Formula) -> ir::Result<Tensor> {
    let g = Graph::default();
    let ty = |x: &Tensor| ir::TensorType::new(x.shape().to_vec(), x.dtype());
    let traced: Vec<_> = inputs.iter().map(|x| g.input(&ty(x))).collect();
    let output = g.checked(Ok(formula(&g, &traced).id()))?;
    let inputs = inputs.iter().map(|&x| x.clone()).collect();
    Ok(sim::evaluate(&g, &[inputs], &[output])?.remove(0).remove(0))
}

fn computed(inputs: &[&Tensor], formula: Formula) -> Plain {
    Plain::of(&evaluate(inputs, formula).unwrap())
}

/// Small whole numbers, which every dtype and every order of summing keeps exact.
fn whole(shape: &[usize], dtype: DType, seed: u64) -> Tensor {
    sim::seeded(shape, DType::I32, (-4.0, 5.0), seed).unwrap().cast(dtype).unwrap()
}

fn row(dtype: DType, values: &[f64]) -> Tensor {
    let values: Vec<_> = values.iter().map(|&value| value.into()).collect();
    Tensor::from_values(&[values.len()], dtype, &values).unwrap()
}

prop_compose! {
    /// A tensor whose storage is perhaps transposed and reversed, and one of its axes.
    fn viewed()(
        shape in prop::collection::vec(select(vec![1usize, 1, 2, 3, 5, 33]), 1..4),
        dtype in select(vec![DType::F32, DType::Bf16, DType::F16, DType::F64, DType::I8, DType::I64]),
        (seed, turn, flip, axis) in any::<(u64, Index, bool, Index)>(),
    ) -> (Tensor, usize) {
        let mut order: Vec<Int> = (0..shape.len() as Int).collect();
        order.rotate_left(turn.index(shape.len()));
        let flipped: &[Int] = if flip { &[0] } else { &[] };
        let x = evaluate(&[&whole(&shape, dtype, seed)], &|g, x| g.flip(g.permute(x[0], &order), flipped));
        (x.unwrap(), axis.index(shape.len()))
    }
}

fn merge(combine: Combine, a: f64, b: f64) -> f64 {
    match combine {
        Combine::Sum => a + b,
        Combine::Prod => a * b,
        Combine::Max => a.max(b),
        Combine::Min => a.min(b),
        Combine::Replace => b,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn views_move_elements((x, axis) in viewed(), start in 0..4usize, step in 1..4usize) {
        let (plain, along) = (Plain::of(&x), axis as Int);
        let size = plain.shape[axis];
        let flipped = Plain::build(&plain.shape, |i| plain.at(&with(i, axis, size - 1 - i[axis])));
        prop_assert_eq!(computed(&[&x], &|g, x| g.flip(x[0], &[along])), flipped);

        let shape = with(&plain.shape, axis, size.saturating_sub(start).div_ceil(step));
        let sliced = Plain::build(&shape, |i| plain.at(&with(i, axis, start + i[axis] * step)));
        let slice: Formula = &|g, x| g.slice(x[0], along, start as Int, 99, step as Int);
        prop_assert_eq!(&computed(&[&x], slice), &sliced);
        prop_assert_eq!(computed(&[&x], &|g, x| g.reshape(slice(g, x), &[-1])).values, sliced.values);

        let reversed: Vec<_> = plain.shape.iter().rev().copied().collect();
        let reshaped = computed(&[&x], &|g, x| g.reshape(x[0], &sizes(&reversed)));
        prop_assert_eq!(&reshaped.values, &plain.values);
        let order: Vec<Int> = (0..reversed.len() as Int).rev().collect();
        let permuted = Plain::build(&reversed, |i| plain.at(&i.iter().rev().copied().collect::<Vec<_>>()));
        prop_assert_eq!(computed(&[&x], &|g, x| g.permute(x[0], &order)), permuted);
    }

    #[test]
    fn windows_slide_over_padding((x, axis) in viewed(), stride in 1..3usize, dilation in 1..3usize) {
        let (plain, along) = (Plain::of(&x), axis as Int);
        let count = (plain.shape[axis] + 3 - dilation - 1) / stride + 1;
        let expected = Plain::build(&[with(&plain.shape, axis, count), vec![2]].concat(), |i| {
            let (within, i) = i.split_last().unwrap();
            let at = (i[axis] * stride + within * dilation).checked_sub(1);
            at.filter(|&at| at < plain.shape[axis]).map_or(7.0, |at| plain.at(&with(i, axis, at)))
        });
        let actual = computed(&[&x], &|g, x| {
            g.windows(g.pad(x[0], along, 1, 2, 7.into()), along, 2, stride as Int, dilation as Int)
        });
        prop_assert_eq!(actual, expected);
    }

    #[test]
    fn arithmetic_broadcasts((x, axis) in viewed()) {
        let y = whole(&with(x.shape(), axis, 1), DType::I32, 5);
        let (a, b) = (Plain::of(&x), Plain::of(&y));
        let expected = Plain::build(&a.shape, |i| {
            let (a, b) = (a.at(i), b.at(&with(i, axis, 0)));
            if a > b { a * b - i[axis] as f64 } else { a.abs().max(b) }
        });
        let actual = computed(&[&x, &y], &|g, v| {
            let positions = g.iota(&v[0].shape(), axis as Int);
            g.select(g.gt(v[0], v[1]), v[0] * v[1] - positions, g.max(g.abs(v[0]), v[1]))
        });
        prop_assert_eq!(actual, expected);
    }

    #[test]
    fn reduce_and_scan_combine((x, axis) in viewed(), combine in select(vec![Combine::Sum, Combine::Max, Combine::Min])) {
        let (plain, along) = (Plain::of(&x), axis as Int);
        let total = |values: &[f64]| values.iter().copied().reduce(|a, b| merge(combine, a, b)).unwrap();
        let reduced = Plain::build(&with(&plain.shape, axis, 1), |i| total(&plain.along(i, axis)));
        prop_assert_eq!(computed(&[&x], &|g, x| g.reduce(x[0], &[along], combine)), reduced);
        let scanned = Plain::build(&plain.shape, |i| total(&plain.along(i, axis)[..=i[axis]]));
        prop_assert_eq!(computed(&[&x], &|g, x| g.scan(x[0], along, combine)), scanned);
        let every_axis: Vec<Int> = (0..plain.shape.len() as Int).collect();
        prop_assert_eq!(computed(&[&x], &|g, x| g.reduce(x[0], &every_axis, combine)).values, [total(&plain.values)]);
    }

    #[test]
    fn take_put_and_concat_index((x, axis) in viewed(), combine in select(Combine::ALL)) {
        let (plain, along) = (Plain::of(&x), axis as Int);
        let (shape, size) = (with(&plain.shape, axis, 4), plain.shape[axis]);
        let index = sim::seeded(&shape, DType::Ui16, (0.0, size as f64), 3).unwrap();
        let source = whole(&shape, x.dtype(), 4);
        let (positions, new) = (Plain::of(&index), Plain::of(&source));
        let target = |i: &[usize]| with(i, axis, positions.at(i) as usize);
        let taken = Plain::build(&shape, |i| plain.at(&target(i)));
        prop_assert_eq!(computed(&[&x, &index], &|g, v| g.take(v[0], v[1], along)), taken);

        let mut put = plain.clone();
        for i in indices(&shape) {
            put.values[plain.flat(&target(&i))] = merge(combine, put.at(&target(&i)), new.at(&i));
        }
        prop_assert_eq!(computed(&[&x, &index, &source], &|g, v| g.put(v[0], v[1], v[2], along, combine)), put);

        let joined = Plain::build(&with(&shape, axis, size + 4), |i| match i[axis].checked_sub(size) {
            Some(at) => new.at(&with(i, axis, at)),
            None => plain.at(i),
        });
        prop_assert_eq!(computed(&[&x, &source], &|g, v| g.concat(v, along)), joined);
    }

    #[test]
    fn argsort_is_stable((x, axis) in viewed(), descending: bool) {
        let plain = Plain::of(&x);
        let expected = Plain::build(&plain.shape, |i| {
            let values = plain.along(i, axis);
            let mut order: Vec<_> = (0..values.len()).collect();
            order.sort_by_key(|&at| values[at] as i64 * if descending { -1 } else { 1 });
            order[i[axis]] as f64
        });
        prop_assert_eq!(computed(&[&x], &|g, x| g.argsort(x[0], axis as Int, descending)), expected);
    }

    #[test]
    fn contract_sums_products((x, axis) in viewed()) {
        let y = whole(&[3, x.shape()[axis]], x.dtype(), 6);
        let (a, b) = (Plain::of(&x), Plain::of(&y));
        let shape = [&a.shape[..axis], &a.shape[axis + 1..], &[3]].concat();
        let expected = Plain::build(&shape, |i| {
            let (&column, i) = i.split_last().unwrap();
            let line = a.along(&[&i[..axis], &[0], &i[axis..]].concat(), axis);
            line.iter().zip(b.along(&[column, 0], 1)).map(|(a, b)| a * b).sum()
        });
        prop_assert_eq!(computed(&[&x, &y], &|g, v| g.contract(v[0], v[1], &[], &[axis as Int], &[], &[1])), expected);
    }

    #[test]
    fn a_cast_rounds_as_a_constant_does(values in prop::collection::vec(any::<f32>(), 1..200)) {
        let values: Vec<_> = values.into_iter().map(f64::from).collect();
        for dtype in [DType::Bf16, DType::F16] {
            let cast = row(DType::F32, &values).cast(dtype).unwrap();
            prop_assert_eq!(cast.to_bytes(), row(dtype, &values).to_bytes());
        }
    }
}

#[test]
fn a_batched_product_spans_several_panels() {
    let (a, b) = (whole(&[2, 3, 1100], DType::Bf16, 1), whole(&[1100, 2, 600], DType::Bf16, 2));
    let actual = computed(&[&a, &b], &|g, v| g.contract(v[0], v[1], &[0], &[2], &[1], &[0]));
    let (a, b) = (Plain::of(&a), Plain::of(&b));
    let sum =
        |i: &[usize]| (0..1100).map(|k| a.at(&[i[0], i[1], k]) * b.at(&[k, i[0], i[2]])).sum();
    assert_eq!(actual, Plain::build(&[2, 3, 600], sum));
}

/// Sizes on both sides of each edge of the vector kernels, with each operand stored both ways.
#[test]
fn products_hold_at_every_edge_and_in_every_layout() {
    let sizes = [
        [1, 1, 1],
        [7, 5, 17],
        [8, 33, 65],
        [40, 2, 400],
        [65, 16, 48],
        [600, 3, 130],
        [9, 8300, 66],
    ];
    for ([m, k, n], dtype) in
        sizes.into_iter().flat_map(|s| [DType::F32, DType::Bf16, DType::F16].map(|d| (s, d)))
    {
        let (a, b) = (whole(&[m, k], dtype, 1), whole(&[n, k], dtype, 2));
        let (left, right) = (Plain::of(&a).values, Plain::of(&b).values);
        let sum = |i: &[usize]| (0..k).map(|at| left[i[0] * k + at] * right[i[1] * k + at]).sum();
        let expected = Plain::build(&[m, n], sum);
        let rounded = Plain::of(&row(DType::Bf16, &expected.values)).values;
        let transposed = |x: &Tensor| {
            let x = evaluate(&[x], &|g, x| g.permute(x[0], &[1, 0])).unwrap();
            Tensor::from_bytes(x.shape(), dtype, &x.to_bytes().unwrap()).unwrap()
        };
        for (a, a_axis) in [(&a, 1), (&transposed(&a), 0)] {
            for (b, b_axis) in [(&b, 1), (&transposed(&b), 0)] {
                let product: Formula =
                    &|g, v| g.contract(v[0], v[1], &[], &[a_axis], &[], &[b_axis]);
                let case = format!("{m}x{k}x{n} {dtype} along {a_axis} and {b_axis}");
                assert!(computed(&[a, b], product) == expected, "{case}");
                let narrow = computed(&[a, b], &|g, v| g.cast(product(g, v), DType::Bf16));
                assert!(narrow.values == rounded, "{case}, rounded");
            }
        }
    }
}

#[test]
fn a_bf16_product_keeps_subnormals() {
    let product = |a: f64, b: f64| {
        let (a, b) = (row(DType::Bf16, &[a, a]), row(DType::Bf16, &[b, b]));
        computed(&[&a, &b], &|g, v| g.contract(v[0], v[1], &[], &[0], &[], &[0])).values
    };
    assert_eq!(product(2f64.powi(-130), 2f64.powi(100)), [2f64.powi(-29)]);
    assert_eq!(product(2f64.powi(-65), 2f64.powi(-65)), [2f64.powi(-129)]);
}

#[test]
fn a_product_reads_operands_that_are_dense_along_no_axis() {
    let (a, b) = (whole(&[600, 2, 5], DType::Bf16, 1), whole(&[20, 5, 2], DType::Bf16, 2));
    let actual = computed(&[&a, &b], &|g, v| g.contract(v[0], v[1], &[], &[1, 2], &[], &[2, 1]));
    let (a, b) = (Plain::of(&a), Plain::of(&b));
    let term = |i: &[usize], k: &[usize]| a.at(&[i[0], k[0], k[1]]) * b.at(&[i[1], k[1], k[0]]);
    assert_eq!(actual, Plain::build(&[600, 20], |i| indices(&[2, 5]).map(|k| term(i, &k)).sum()));
}

#[test]
fn reused_memory_leaves_no_trace_in_a_result() {
    let x = whole(&[300, 400], DType::F32, 1);
    drop(evaluate(&[&x], &|_, x| x[0] + 9.0));
    let (a, b) = (whole(&[300, 0], DType::F32, 1), whole(&[0, 400], DType::F32, 2));
    let product = computed(&[&a, &b], &|g, v| g.contract(v[0], v[1], &[], &[1], &[], &[0]));
    assert!(product.values.iter().all(|&value| value == 0.0));
}

#[test]
fn floats_round_once_and_integers_stay_exact() {
    let x = row(DType::Bf16, &[256.0]);
    assert_eq!(computed(&[&x], &|_, x| x[0] + 1.0 - x[0]).values, [1.0]);
    assert_eq!(computed(&[&x], &|g, x| g.cast(x[0] + 1.0, DType::Bf16) - x[0]).values, [0.0]);
    let big = Tensor::from_values(&[], DType::I64, &[(1 << 60).into()]).unwrap();
    assert_eq!(computed(&[&big], &|_, x| x[0] + 1 - x[0]).values, [1.0]);
}

#[test]
fn an_index_out_of_range_is_an_error() {
    let (x, index) = (row(DType::F32, &[1.0, 2.0]), row(DType::I32, &[0.0, -1.0]));
    let error = evaluate(&[&x, &index], &|g, v| g.take(v[0], v[1], 0)).unwrap_err();
    assert_eq!(error.message, "index -1 is out of range for axis 0, of size 2");
}

#[test]
fn a_splat_takes_no_memory_and_a_huge_tensor_is_refused() {
    let huge = Tensor::full(&[1 << 20, 1 << 20], DType::Bf16, 2.0.into()).unwrap();
    let corner = |g: &Graph, x| g.slice(g.slice(g.get(x), 0, 0, 1, 1), 1, 0, 1, 1).id();
    assert_eq!(computed(&[&huge], &|g, x| g.get(corner(g, (x[0] * x[0]).id()))).values, [4.0]);
    let error = evaluate(&[&huge], &|g, x| x[0] + g.iota(&x[0].shape(), 0)).unwrap_err();
    assert!(error.message.contains("memory limit"), "{error}");
}

#[test]
fn empty_tensors_are_ordinary() {
    let empty = whole(&[2, 0], DType::F32, 0);
    assert_eq!(
        computed(&[&empty], &|g, x| g.reduce(g.exp(x[0]), &[1], Combine::Prod)).values,
        [1.0; 2]
    );
    assert_eq!(
        computed(&[&empty], &|g, x| g.contract(x[0], x[0], &[], &[1], &[], &[1])).values,
        [0.0; 4]
    );
}

#[test]
fn chips_see_their_place_and_their_row_of_the_mesh() {
    let g = Graph::on_mesh([2, 2]);
    let x = g.input(&ir::TensorType::new(vec![1], DType::F32));
    let output = g.collective(x, 1) + g.mesh_position(0) * 10;
    let inputs = [1.0, 2.0, 3.0, 4.0].map(|value| vec![row(DType::F32, &[value])]);
    let outputs = sim::evaluate(&g, &inputs, &[output.id()]).unwrap();
    let values: Vec<_> = outputs.iter().map(|chip| Plain::of(&chip[0]).values).collect();
    assert_eq!(values, [[1.0, 2.0], [1.0, 2.0], [13.0, 14.0], [13.0, 14.0]]);
}

#[test]
fn a_wrong_scale_passes_pcc_but_not_the_tolerance() {
    let (doubled, expected) =
        (row(DType::F32, &[2.0, -4.0, 6.0]), row(DType::F32, &[1.0, -2.0, 3.0]));
    let agreement = sim::compare(&doubled, &expected).unwrap();
    assert!(agreement.pcc > 0.9999 && !agreement.is_within(0.02));
    assert!(
        !sim::compare(&row(DType::F32, &[1.0, f64::NAN, 3.0]), &expected).unwrap().is_within(1.0)
    );
}
