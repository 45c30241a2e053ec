//! The device holds 64-bit integers in 32 bits, so a constant beyond those becomes the nearest
//! value that fits. That is right only where it serves as a bound or a sentinel.

use crate::Catalogue;
use crate::mesh::Mesh;
use ir::{Attribute, DType, Number, Operation, RETURN, Result, Value, Values, bail};
use rustc_hash::FxHashMap;
use sim::{Binary, Combine, Graph, Node, Primitive};
use std::collections::BTreeSet;

/// The constants beyond the device's range that a tensor may hold.
type Beyond = BTreeSet<i128>;

/// Refuses the first op of `function` that could tell such a constant from its stand-in.
pub(super) fn check(
    function: &Operation,
    values: &Values,
    catalogue: &Catalogue,
    mesh: Mesh,
) -> Result<()> {
    let mut held: FxHashMap<Value, Beyond> = FxHashMap::default();
    for op in function.children() {
        let given: Vec<_> =
            op.operands.iter().map(|it| held.get(it).cloned().unwrap_or_default()).collect();
        if given.iter().all(Beyond::is_empty) && !op.properties.iter().any(|(_, it)| is_wide(it)) {
            continue;
        }
        let outputs =
            through(op, given, values, catalogue, mesh).map_err(|error| op.blame(error))?;
        let changed = catalogue.changed_values(op);
        held.extend(
            op.results.iter().copied().chain(changed).zip(outputs).filter(|(_, it)| !it.is_empty()),
        );
    }
    Ok(())
}

fn is_wide(attribute: &Attribute) -> bool {
    let is_wide = |value: i128| i32::try_from(value).is_err();
    match attribute {
        Attribute::Elements(it) if it.dtype().is_int() && it.dtype().bits() > 32 => {
            it.check_has_values().is_ok()
                && it.stored().any(|it| matches!(it, Number::Int(it) if is_wide(it)))
        }
        other => other.as_number().is_some_and(|it| is_wide(it.to_int())),
    }
}

/// What each output of `op` may hold, if its operands may hold `given`.
fn through(
    op: &Operation,
    given: Vec<Beyond>,
    values: &Values,
    catalogue: &Catalogue,
    mesh: Mesh,
) -> Result<Vec<Beyond>> {
    let Some(def) = catalogue.def(&op.name).filter(|_| !op.is(RETURN)) else {
        return given.iter().try_for_each(refuse).map(|()| Vec::new());
    };
    let g = Graph::on_mesh(mesh);
    let state = catalogue.traced_state(&g, op, values)?;
    let outputs: Vec<_> = (def.trace)(&g, &state)?.iter().map(|it| it.id()).collect();
    let (uses, nodes, mut held) = (g.use_counts(&outputs), g.nodes(), given);
    for (id, node) in nodes.iter().enumerate().skip(held.len()) {
        let beyond = |value: Number, dtype: DType| {
            let (least, most) = Some((catalogue.device_dtype)(dtype))
                .filter(|_| dtype.is_int() && dtype.bits() > 32)?
                .int_range();
            Some(value.to_int()).filter(|it| !(least..=most).contains(it))
        };
        let dtype = match (&node.primitive, state.results.first()) {
            // A float bound on integers ends up in the result's dtype.
            (Primitive::Binary(Binary::Min | Binary::Max, both), Some(result))
                if both.is_float() =>
            {
                result.dtype()
            }
            (Primitive::Binary(_, both), _) => *both,
            _ => node.dtype,
        };
        let operands = node.operands.iter().map(|&at| match nodes[at].primitive {
            Primitive::Scalar(value) => Beyond::from_iter(beyond(value, dtype)),
            Primitive::Full(value @ Number::Float(_)) if node.primitive == Primitive::Cast => {
                Beyond::from_iter(beyond(value, dtype))
            }
            _ => held[at].clone(),
        });
        held.push(match &node.primitive {
            _ if uses[id] == 0 => Beyond::new(),
            Primitive::Full(value) => beyond(*value, dtype).into_iter().collect(),
            Primitive::Constant(elements) => {
                elements.stored().filter_map(|it| beyond(it, dtype)).collect()
            }
            Primitive::Pad { value, .. } => {
                operands.flatten().chain(beyond(dtype.nearest(*value), dtype)).collect()
            }
            _ => of_node(node, &operands.collect::<Vec<_>>())?,
        });
    }
    let declared = state.results.iter().map(|ty| ty.dtype()).chain(std::iter::repeat(DType::I64));
    let each = outputs.iter().zip(declared).map(|(&id, dtype)| converted(held[id].clone(), dtype));
    each.collect()
}

fn of_node(node: &Node, operands: &[Beyond]) -> Result<Beyond> {
    use Binary::*;
    let all: Beyond = operands.iter().flatten().copied().collect();
    // The order of values stands, unless two of them have become the same.
    let keeps_order = all.range(0..).nth(1).is_none() && all.range(..0).nth(1).is_none();
    let on_both_sides = |is_bounded: fn(i128) -> bool| {
        let stays = |it: &i128| {
            !is_bounded(*it) || operands.iter().all(|side| side.iter().any(|it| is_bounded(*it)))
        };
        all.iter().copied().filter(stays).collect()
    };
    match &node.primitive {
        _ if all.is_empty() => Ok(all),
        Primitive::Binary(Eq | Ne | Lt | Le | Gt | Ge, both) if keeps_order && both.is_int() => {
            Ok(Beyond::new())
        }
        Primitive::Argsort { .. } if keeps_order => Ok(Beyond::new()),
        Primitive::Binary(Min, _) => converted(on_both_sides(|it| it > 0), node.dtype),
        Primitive::Binary(Max, _) => converted(on_both_sides(|it| it < 0), node.dtype),
        Primitive::Reduce { combine: Combine::Min | Combine::Max, .. } => Ok(all),
        Primitive::Cast | Primitive::Output { .. } => converted(all, node.dtype),
        Primitive::Select => {
            converted(operands[1..].iter().flatten().copied().collect(), node.dtype)
        }
        primitive if primitive.only_moves() => converted(all, node.dtype),
        _ => refuse(&all).map(|()| all),
    }
}

fn converted(beyond: Beyond, to: DType) -> Result<Beyond> {
    match to {
        _ if to.is_bool() => Ok(Beyond::new()),
        _ if to.is_int() && to.bits() > 32 => Ok(beyond),
        _ => refuse(&beyond).map(|()| beyond),
    }
}

fn refuse(beyond: &Beyond) -> Result<()> {
    match beyond.last() {
        Some(value) => bail!(
            "uses the constant {value}, but the device holds 64-bit integers in 32 bits; \
             such a constant can only be a bound, or be compared with"
        ),
        None => Ok(()),
    }
}
