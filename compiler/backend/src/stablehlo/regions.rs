//! What the region of a reduction, a scatter or a sort does, as attributes for a spec to read.
//!
//! Front ends spell one comparator in many ways. So the region is run on many pairs of values,
//! among them ties, extremes and the neighbours of its own constants, and is known by its answers.

use super::{Converter, attributes, name_of, result_types};
use crate::{Composite, Legalization};
use ir::{Attribute, Attributes, DType, Number, Region, Result, TensorType, Values, bail, error};
use rustc_hash::FxHashMap;
use sim::{Graph, Tensor, Traced, meta};
use std::cmp::Ordering;

const TRIALS: usize = 2048;

/// One number for each argument or result of the region.
type Row = Vec<Number>;

/// What the region was given on each side, and what it gave.
struct Trial {
    left: Row,
    right: Row,
    answer: Row,
}

pub(super) fn describe(
    converter: &Converter,
    forms: &[&Legalization],
    region: &Region,
    values: &Values,
    described: &mut Attributes,
) -> Result<()> {
    let dtypes = region
        .arguments
        .iter()
        .map(|&it| Ok(values.tensor(it)?.dtype()))
        .collect::<Result<Vec<_>>>()?;
    let g = Graph::default();
    let outputs = recorded(&g, converter, forms, region, values)?;
    let (count, text) = (dtypes.len() / 2, |text: &str| Attribute::String(text.into()));
    // A reducer takes all of one side and then the other. A comparator takes them in pairs.
    let (first, second) = dtypes.split_at(count);
    if count > 0
        && first == second
        && outputs.iter().map(|it| it.dtype()).eq(first.iter().copied())
        && let Some(combiner) = combiner(&trials(&g, &outputs, first, false)?, first[0])
    {
        described.set("combiner", text(combiner));
    }
    let keys: Vec<_> = dtypes.iter().copied().step_by(2).collect();
    let is_paired = count > 0 && dtypes.chunks(2).all(|pair| pair.first() == pair.get(1));
    if is_paired
        && matches!(outputs[..], [only] if only.dtype().is_bool())
        && let Some(order) = order(&trials(&g, &outputs, &keys, true)?)
    {
        described.set("keys", Attribute::dense_array(order.keys.map(|it| it as i128), DType::I64));
        for (name, value) in [
            ("descending", order.descending),
            ("is_strict", order.is_strict),
            ("is_total_order", order.is_total),
        ] {
            described.set(name, Attribute::bool(value));
        }
    }
    Ok(())
}

/// Records the region's ops on vectors with an element for each trial.
fn recorded<'g>(
    g: &'g Graph,
    converter: &Converter,
    forms: &[&Legalization],
    region: &Region,
    values: &Values,
) -> Result<Vec<Traced<'g>>> {
    let mut traced = FxHashMap::default();
    for &argument in &region.arguments {
        traced.insert(
            argument,
            g.input(&TensorType::new(vec![TRIALS], values.tensor(argument)?.dtype())),
        );
    }
    for op in &region.operations {
        let operand = |value| {
            let outer = || converter.constants.get(value).map(|it| g.constant(it));
            traced.get(value).copied().or_else(outer).ok_or_else(|| {
                error!("has a region that reads a value from outside, which is not a constant")
            })
        };
        let operands = op.operands.iter().map(operand).collect::<Result<Vec<_>>>()?;
        if op.results.is_empty() {
            return Ok(operands.into_iter().map(|it| g.expand(it, &[TRIALS as i128])).collect());
        }
        let composite =
            Composite::new(operands, attributes::flattened(op)?, result_types(op, values)?);
        let mut fitting = forms.iter().filter(|it| it.name == name_of(op) && op.regions.is_empty());
        let Some(outputs) = fitting.find_map(|it| it.outputs(g, &composite).ok()?.ok()) else {
            bail!("has a region with '{}', which no spec takes there", op.name);
        };
        let rounded =
            outputs.into_iter().zip(&composite.results).map(|(it, ty)| g.cast(it, ty.dtype()));
        traced.extend(op.results.iter().copied().zip(rounded));
    }
    bail!("has a region that returns nothing")
}

fn probes(g: &Graph, dtype: DType) -> Vec<Number> {
    let constants = (0..g.nodes().len()).filter_map(|id| g.get(id).splat()).map(Number::to_f64);
    let centres = [0.0, 1.0, -1.0, 2.5, -300.0, 70001.0].into_iter().chain(constants);
    let near = centres
        .flat_map(|it| [it, it - 1.0, it + 1.0, it * (1.0 + 1e-6), -it])
        .filter(|it| !it.is_nan());
    let near =
        near.map(|it| if dtype.is_float() { Number::Float(it) } else { Number::Int(it as i128) });
    near.chain([meta::lowest(dtype), meta::highest(dtype)]).map(|it| dtype.round(it)).collect()
}

/// NaN is left out: for most spellings, what they do with it depends on the order of evaluation.
fn trials(g: &Graph, outputs: &[Traced], dtypes: &[DType], in_pairs: bool) -> Result<Vec<Trial>> {
    let probes: Vec<_> = dtypes.iter().map(|&dtype| probes(g, dtype)).collect();
    let mut draws = (0..).map(|seed| sim::random_stream(seed) as usize);
    let mut trials = Vec::new();
    for _ in 0..TRIALS {
        let pairs = probes.iter().zip(&mut draws).map(|(probes, draw)| {
            let left = probes[(draw >> 8) % probes.len()];
            (left, if draw % 3 == 0 { left } else { probes[(draw >> 24) % probes.len()] })
        });
        let (left, right) = pairs.unzip();
        trials.push(Trial { left, right, answer: Vec::new() });
    }
    let argument = |position: usize| {
        let (at, side) = if in_pairs {
            (position / 2, position % 2)
        } else {
            (position % dtypes.len(), position / dtypes.len())
        };
        let column: Vec<_> = trials.iter().map(|it| [&it.left, &it.right][side][at]).collect();
        Tensor::from_values(&[TRIALS], dtypes[at], &column)
    };
    let inputs = (0..2 * dtypes.len()).map(argument).collect::<Result<Vec<_>>>()?;
    let outputs: Vec<_> = outputs.iter().map(|it| it.id()).collect();
    for answers in sim::evaluate(g, &[inputs], &outputs)?.concat() {
        trials
            .iter_mut()
            .zip(answers.values()?)
            .for_each(|(trial, answer)| trial.answer.push(answer));
    }
    Ok(trials)
}

fn compared(a: Number, b: Number, is_total: bool) -> Ordering {
    match (a, b) {
        (Number::Float(a), Number::Float(b)) if is_total => a.total_cmp(&b),
        (Number::Float(a), Number::Float(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
        _ => a.to_int().cmp(&b.to_int()),
    }
}

fn combiner(trials: &[Trial], dtype: DType) -> Option<&'static str> {
    let arithmetic =
        |it: &Trial, on_ints: fn(i128, i128) -> i128, on_floats: fn(f64, f64) -> f64| {
            vec![dtype.round(match (it.left[0], it.right[0]) {
                (Number::Int(a), Number::Int(b)) => Number::Int(on_ints(a, b)),
                (a, b) => Number::Float(on_floats(a.to_f64(), b.to_f64())),
            })]
        };
    // Of two equal values, the one whose position is less.
    let extreme = |it: &Trial, wanted: Ordering| {
        let by_position = || {
            it.right.get(1).map_or(wanted, |&position| {
                if compared(it.left[1], position, false).is_le() {
                    wanted
                } else {
                    wanted.reverse()
                }
            })
        };
        if compared(it.left[0], it.right[0], false).then_with(by_position) == wanted {
            it.left.clone()
        } else {
            it.right.clone()
        }
    };
    let expected = |name: &str, it: &Trial| match name {
        "max" | "argmax" => extreme(it, Ordering::Greater),
        "min" | "argmin" => extreme(it, Ordering::Less),
        "sum" => arithmetic(it, i128::wrapping_add, |a, b| a + b),
        "prod" => arithmetic(it, i128::wrapping_mul, |a, b| a * b),
        "keep" => it.left.clone(),
        _ => it.right.clone(),
    };
    let names: &[_] = match trials[0].left.len() {
        1 => &["max", "min", "sum", "prod", "keep", "replace"],
        2 => &["argmax", "argmin", "replace"],
        _ => &["replace"],
    };
    let is_same = |(a, b): (&Number, Number)| {
        compared(*a, b, false).is_eq() || a.to_f64().is_nan() && b.to_f64().is_nan()
    };
    names
        .iter()
        .copied()
        .find(|name| trials.iter().all(|it| it.answer.iter().zip(expected(name, it)).all(is_same)))
}

struct Order {
    /// The operands that decide, the most significant first.
    keys: std::ops::Range<usize>,
    descending: bool,
    /// Whether the answer is false for a tie.
    is_strict: bool,
    /// Whether -0 is less than 0.
    is_total: bool,
}

fn order(trials: &[Trial]) -> Option<Order> {
    let count = trials[0].left.len();
    let keys = (0..count).map(|key| key..key + 1).chain((2..=count).map(|end| 0..end));
    let mut orders = keys.flat_map(|keys| {
        (0..8).map(move |bits| Order {
            keys: keys.clone(),
            descending: bits & 1 != 0,
            is_strict: bits & 2 == 0,
            is_total: bits & 4 != 0,
        })
    });
    orders.find(|order| {
        trials.iter().all(|it| {
            let each =
                order.keys.clone().map(|key| compared(it.left[key], it.right[key], order.is_total));
            let found = each.fold(Ordering::Equal, Ordering::then);
            let is_before =
                if found.is_eq() { !order.is_strict } else { found.is_gt() == order.descending };
            is_before == (it.answer[0].to_int() != 0)
        })
    })
}
