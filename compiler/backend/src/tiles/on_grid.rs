//! A `d2m.generic` as tt-mlir has it: on tiled tensors with a layout, with a grid and indexing maps,
//! and with a `linalg.generic` between the loads and the store of its blocks.
//!
//! The other passes work on a plain form, whose operands are the tensors themselves and whose region
//! computes one tile.

use super::body::YIELD;
use super::names::{GENERIC, unspaced};
use super::walk::Walk;
use ir::{Attribute, Module, Operation, Region, Result, TensorType, Type, Value, Values};
use ir::{error, join, parse_attribute};
use rustc_hash::{FxHashMap, FxHashSet};

pub const EMPTY: &str = "d2m.empty";
pub const TO_LAYOUT: &str = "d2m.to_layout";
const LINALG: &str = "linalg.generic";
const LINALG_YIELD: &str = "linalg.yield";
const RESHAPE: &str = crate::pass_ops::TTIR_RESHAPE;
const MAPS: &str = "indexing_maps";
const SIDE: usize = 32;

struct Builder<'a> {
    values: &'a mut Values,
    operations: Vec<Operation>,
    location: &'a ir::Location,
}

/// A tensor as a grid of one block.
struct Tiled {
    shape: Vec<usize>,
    tile: Type,
}

impl Tiled {
    fn counts(&self) -> Vec<usize> {
        let first_side = self.shape.len() - 2;
        let count = |(axis, &size): (usize, &usize)| {
            if axis < first_side { size } else { size.div_ceil(SIDE) }
        };
        self.shape.iter().enumerate().map(count).collect()
    }

    fn block(&self) -> Type {
        Type::Other(format!("tensor<{}x{}>", join(self.counts(), "x"), self.tile).into())
    }

    fn ty(&self) -> Type {
        let (rank, shape) = (self.shape.len(), join(&self.shape, "x"));
        let layout = format!(
            "#ttcore.metal_layout<logical_shape = {shape}, dim_alignments = {}{SIDE}x{SIDE}, \
             collapsed_intervals = dense<> : tensor<0x2xi64>, l1, sharded>",
            "1x".repeat(rank - 2)
        );
        let (grid, counts) = ("1x".repeat(rank), join(self.counts(), "x"));
        Type::Other(format!("tensor<{grid}{counts}x{}, {layout}>", self.tile).into())
    }
}

impl Builder<'_> {
    fn add(
        &mut self,
        name: &str,
        operands: Vec<Value>,
        ty: Type,
        properties: &str,
    ) -> Result<Value> {
        let result = self.values.add(ty);
        let mut op = Operation {
            location: self.location.clone(),
            ..Operation::new(name, operands, vec![result])
        };
        op.properties = parse_attribute(&format!("{{{properties}}}"))?
            .as_dictionary()
            .cloned()
            .unwrap_or_default();
        self.operations.push(op);
        Ok(result)
    }

    fn last(&mut self) -> &mut Operation {
        self.operations.last_mut().expect("an op has just been added")
    }

    fn reshaped(&mut self, value: Value, shape: &[usize]) -> Result<Value> {
        let ty = self.values.tensor(value)?.clone();
        if ty.shape == shape {
            return Ok(value);
        }
        let sizes = join(shape.iter().map(|size| format!("{size} : i32")), ", ");
        let ty = TensorType { shape: shape.to_vec(), ..TensorType::clone(&ty) };
        self.add(RESHAPE, vec![value], ty.into(), &format!("shape = [{sizes}]"))
    }

    fn with_layout(&mut self, value: Value, ty: Type) -> Result<Value> {
        let empty = self.add(EMPTY, Vec::new(), ty.clone(), "")?;
        self.add(TO_LAYOUT, vec![value, empty], ty, "")
    }

    /// `operands` and `tiled` end with the output. `body` is the region of the `linalg.generic`.
    fn generic(
        &mut self,
        operands: Vec<Value>,
        tiled: &[Tiled],
        (body, walk): (Region, Walk),
    ) -> Result<Value> {
        let (inputs, output) = (&operands[..operands.len() - 1], &tiled[tiled.len() - 1]);
        let (rank, full) = (output.shape.len(), output.counts());
        // An axis is `None` where one tile is broadcast.
        let axes = |it: &Tiled| {
            if walk == Walk::Mirrored && !std::ptr::eq(it, output) {
                return Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2]).map(Some));
            }
            Vec::from_iter(
                it.counts()
                    .iter()
                    .enumerate()
                    .map(|(axis, &count)| (count == full[axis]).then_some(axis)),
            )
        };
        let list = |each: &dyn Fn(usize) -> String| join((0..rank).map(each), ", ");
        let map = |it: &Tiled| {
            let results = join(
                axes(it).iter().map(|it| it.map_or("0".into(), |axis| format!("d{axis}"))),
                ", ",
            );
            format!("affine_map<({}) -> ({results})>", list(&|axis| format!("d{axis}")))
        };
        let loops = |dialect: &str, more: &str| {
            format!(
                "{MAPS} = [{}], iterator_types = [{}], operandSegmentSizes = array<i32: {}, 1{more}>",
                join(tiled.iter().map(map), ", "),
                list(&|_| format!("#{dialect}.iterator_type<parallel>")),
                inputs.len()
            )
        };

        let mut inside =
            Builder { values: self.values, operations: Vec::new(), location: self.location };
        let index = || Type::Other("index".into());
        let indices = (0..rank).map(|axis| {
            inside.add("d2m.block_index", Vec::new(), index(), &format!("dim = {axis}"))
        });
        let indices = indices.collect::<Result<Vec<_>>>()?;
        let (mut blocks, mut zero) = (Vec::new(), None);
        for (&input, tiled) in inputs.iter().zip(tiled) {
            if zero.is_none() && axes(tiled).contains(&None) {
                zero =
                    Some(inside.add("arith.constant", Vec::new(), index(), "value = 0 : index")?);
            }
            let buffer = inside.add("tensor.empty", Vec::new(), tiled.block(), "")?;
            let at = axes(tiled).into_iter().filter_map(|axis| axis.map(|it| indices[it]).or(zero));
            let sizes = format!("operandSegmentSizes = array<i32: 1, 1, {rank}, 0, 0, 0, 0>");
            blocks.push(inside.add(
                "d2m.remote_load",
                [buffer, input].into_iter().chain(at).collect(),
                tiled.block(),
                &sizes,
            )?);
        }
        blocks.push(inside.add("tensor.empty", Vec::new(), output.block(), "")?);
        let block = inside.add(LINALG, blocks, output.block(), &loops("linalg", ""))?;
        inside.last().regions = vec![body];
        let sizes = format!("operandSegmentSizes = array<i32: 1, {rank}, 1, 0, 0, 0, 0, 0>");
        let stored = [&operands[inputs.len()..], &indices, &[block]].concat();
        let stored = inside.add("d2m.remote_store", stored, output.ty(), &sizes)?;
        inside.operations.push(Operation::new(YIELD, vec![stored], Vec::new()));
        let region = Region::new(Vec::new(), inside.operations);

        let properties = format!(
            "block_factors = [{}], grid = #ttcore.grid<{}>, {}, threads = [#d2m.thread<unified>]",
            list(&|_| "1".into()),
            join(vec!["1"; rank], "x"),
            loops("ttcore", ", 0")
        );
        let result = self.add(GENERIC, operands, output.ty(), &properties)?;
        self.last().regions = vec![region];
        walk.state(self.last());
        Ok(result)
    }
}

/// The tensors of a plain generic, its result last, at the rank that their tiles need.
fn tiled(plain: &Operation, values: &Values) -> Result<Vec<Tiled>> {
    let region = &plain.regions[0];
    let tiles = region
        .arguments
        .iter()
        .chain(region.operations.last().into_iter().flat_map(|it| &it.operands));
    let rank = values.tensor(plain.results[0])?.shape.len().max(2);
    let one = |(&tensor, &tile): (&Value, &Value)| {
        let own = &values.tensor(tensor)?.shape;
        let shape =
            [&vec![1; rank.saturating_sub(own.len())], &own[own.len().saturating_sub(rank)..]]
                .concat();
        Ok(Tiled { shape, tile: values[tile].clone() })
    };
    plain.operands.iter().chain(&plain.results).zip(tiles).map(one).collect()
}

/// Brings each plain generic of a function into tt-mlir's form.
pub fn spread(function: &mut Operation, values: &mut Values) -> Result<()> {
    let mut operations = Vec::new();
    for mut op in std::mem::take(&mut function.regions[0].operations) {
        if !op.is(GENERIC) || op.regions.is_empty() || op.attribute(MAPS).is_some() {
            operations.push(op);
            continue;
        }
        let (tiled, mut body) = (tiled(&op, values)?, op.regions.remove(0));
        let (output, result) = (&tiled[tiled.len() - 1], values.tensor(op.results[0])?.clone());
        body.arguments.push(values.add(output.tile.clone()));
        body.operations.last_mut().into_iter().for_each(|it| it.name = LINALG_YIELD.into());
        let mut builder = Builder { values, operations, location: &op.location };
        let mut operands = Vec::new();
        for (&operand, tiled) in op.operands.iter().zip(&tiled) {
            let reshaped = builder.reshaped(operand, &tiled.shape)?;
            operands.push(builder.with_layout(reshaped, tiled.ty())?);
        }
        operands.push(builder.add(EMPTY, Vec::new(), output.ty(), "")?);
        let computed = builder.generic(operands, &tiled, (body, Walk::of(&op)?))?;
        let untiled = TensorType { shape: output.shape.clone(), ..TensorType::clone(&result) };
        let untiled = builder.with_layout(computed, untiled.into())?;
        builder.reshaped(untiled, &result.shape)?;
        builder.last().results = op.results.clone();
        operations = builder.operations;
    }
    function.regions[0].operations = operations;
    Ok(())
}

/// The reverse of `spread`. The ops inside a `linalg.generic` may have been edited since.
pub fn gather(module: &mut Module) -> Result<()> {
    module.edit_functions(&mut |function, values| {
        let operations = &mut function.regions[0].operations;
        if !operations.iter().any(|op| op.is(GENERIC) && op.attribute(MAPS).is_some()) {
            return Ok(());
        }
        let uses = Uses::of(operations);
        let (mut plain, mut gone) = (FxHashMap::default(), FxHashSet::default());
        for (at, op) in operations
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is(GENERIC) && it.attribute(MAPS).is_some())
        {
            let refusal = || {
                op.blame(error!(
                    "is not as --ttir-to-d2m writes it; only the ops on tiles may differ"
                ))
            };
            plain.insert(at, uses.plain(op, values, &mut gone).ok_or_else(refusal)?);
        }
        let all = std::mem::take(operations).into_iter().enumerate();
        operations.extend(
            all.filter(|(at, _)| !gone.contains(at))
                .map(|(at, op)| plain.remove(&at).unwrap_or(op)),
        );
        Ok(())
    })
}

struct Uses<'a> {
    operations: &'a [Operation],
    /// By position, as are the users.
    producers: FxHashMap<Value, usize>,
    users: FxHashMap<Value, Vec<usize>>,
}

impl<'a> Uses<'a> {
    fn of(operations: &'a [Operation]) -> Self {
        let (mut producers, mut users) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for (at, op) in operations.iter().enumerate() {
            producers.extend(op.results.iter().map(|&it| (it, at)));
            op.operands.iter().for_each(|&it| users.entry(it).or_default().push(at));
        }
        Self { operations, producers, users }
    }

    /// The position of the op of this name that gives `value` to one user alone.
    fn feeding(&self, value: Value, name: &str) -> Option<usize> {
        self.producers
            .get(&value)
            .copied()
            .filter(|&at| self.operations[at].is(name) && self.only_user(value).is_some())
    }

    fn only_user(&self, value: Value) -> Option<usize> {
        self.users.get(&value).filter(|it| it.len() == 1).map(|it| it[0])
    }

    /// What a `d2m.to_layout` reads, and what it gives.
    fn relayout(&self, at: usize, gone: &mut FxHashSet<usize>) -> Option<(Value, Value)> {
        let op = Some(&self.operations[at]).filter(|it| it.is(TO_LAYOUT))?;
        let (&[input, empty], &[result]) = (&op.operands[..], &op.results[..]) else { return None };
        gone.extend([at, self.feeding(empty, EMPTY)?]);
        Some((input, result))
    }

    /// Whether the op only adds or removes leading axes of size 1, in this direction.
    fn changes_rank(&self, at: usize, values: &Values, adds: bool) -> bool {
        let op = &self.operations[at];
        let shape = |list: &[Value]| Some(&values.tensor(*list.first()?).ok()?.shape);
        let (Some(from), Some(to), true) =
            (shape(&op.operands), shape(&op.results), op.is(RESHAPE))
        else {
            return false;
        };
        let (short, long) = if adds { (from, to) } else { (to, from) };
        let added = long.strip_suffix(&short[..]).filter(|it| !it.is_empty());
        added.is_some_and(|it| it.iter().all(|&size| size == 1)) && (adds || long.len() == 2)
    }

    fn plain(
        &self,
        generic: &Operation,
        values: &mut Values,
        gone: &mut FxHashSet<usize>,
    ) -> Option<Operation> {
        let ((&output, inputs), &[computed]) =
            (generic.operands.split_last()?, &generic.results[..])
        else {
            return None;
        };
        gone.insert(self.feeding(output, EMPTY)?);
        let mut operands = Vec::new();
        for &input in inputs {
            let (tensor, _) = self.relayout(self.feeding(input, TO_LAYOUT)?, gone)?;
            let reshape = self
                .feeding(tensor, RESHAPE)
                .filter(|&at| self.changes_rank(at, values, true) && !gone.contains(&at));
            gone.extend(reshape);
            operands.push(reshape.map_or(tensor, |at| self.operations[at].operands[0]));
        }
        let (_, untiled) = self.relayout(self.only_user(computed)?, gone)?;
        let reshape = self.only_user(untiled).filter(|&at| self.changes_rank(at, values, false));
        gone.extend(reshape);
        let result = reshape.map_or(untiled, |at| self.operations[at].results[0]);

        let body = generic.children().find(|it| it.is(LINALG))?.regions.first()?;
        let mut region = body.clone();
        region.arguments.pop();
        let end = region
            .operations
            .last_mut()
            .filter(|it| it.is(LINALG_YIELD) && it.operands.len() == 1)?;
        end.name = YIELD.into();
        let mut plain = Operation {
            regions: vec![region],
            location: generic.location.clone(),
            ..Operation::new(GENERIC, operands, vec![result])
        };
        let walk = Walk::of(generic).ok()?;
        walk.state(&mut plain);
        let tiled = tiled(&plain, values).ok().filter(|it| it.len() == generic.operands.len())?;
        let mut expected = Builder { values, operations: Vec::new(), location: &generic.location };
        expected.generic(generic.operands.clone(), &tiled, (body.clone(), walk)).ok()?;
        let expected = expected.operations;
        let has_types = generic
            .operands
            .iter()
            .zip(&tiled)
            .all(|(&it, own)| unspaced(&values[it]) == unspaced(own.ty()));
        (has_types && is_same(generic, &expected[0], values, &mut FxHashMap::default()))
            .then_some(plain)
    }
}

/// `twins` pairs the values of `given` with those of `expected`.
fn is_same(
    given: &Operation,
    expected: &Operation,
    values: &Values,
    twins: &mut FxHashMap<Value, Value>,
) -> bool {
    let types = |op: &Operation| Vec::from_iter(op.results.iter().map(|&it| unspaced(&values[it])));
    let has = |(name, value): &(ir::Name, Attribute)| {
        given.attribute(name).map(unspaced) == Some(unspaced(value))
    };
    twins.extend(given.results.iter().copied().zip(expected.results.iter().copied()));
    given.name == expected.name
        && types(given) == types(expected)
        && expected.properties.iter().all(has)
        && given.operands.iter().map(|it| twins.get(it).unwrap_or(it)).eq(&expected.operands)
        && given.children().count() == expected.children().count()
        && given.children().zip(expected.children()).all(|(a, b)| is_same(a, b, values, twins))
}
