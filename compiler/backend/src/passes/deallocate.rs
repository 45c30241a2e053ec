//! `--ttnn-deallocate`

use crate::Catalogue;
use crate::aliasing::Viewed;
use crate::effects::{Effects, ModuleEffects};
use crate::hoisted::{Kind, is_weight};
use crate::mesh::{Mesh, Meshes};
use crate::pass_ops::{DEALLOCATE, LOAD_CACHED};
use ir::{Attribute, Memo, Memory, Module, Operation, Result, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    let (meshes, effects) = (Meshes::of(module), ModuleEffects::of(module, catalogue));
    let mut template = Operation::new(DEALLOCATE, Vec::new(), Vec::new());
    template.properties.set("force", Attribute::bool(false));
    let mut views = FxHashMap::default();
    module.edit_functions(&mut |function, values| {
        if Kind::of(function) == Some(Kind::Cpu) {
            return Ok(());
        }
        let (mesh, effects) = (meshes.get(function), effects.within(function, values));
        let views = views.entry(mesh).or_default();
        let mut freed = lifetimes(function, values, catalogue, mesh, &effects, views)?.into_iter();
        let old = std::mem::take(&mut function.regions[0].operations);
        let mut location = function.location.clone();
        for op in old {
            for value in freed.next().into_iter().flatten() {
                let free = Operation {
                    operands: vec![value],
                    location: location.clone(),
                    ..template.clone()
                };
                function.regions[0].operations.push(free);
            }
            location = op.location.clone();
            function.regions[0].operations.push(op);
        }
        Ok(())
    })
}

/// For each op, the values to free just before it.
///
/// A view and the tensor that it looks at share one buffer, which lives as long as either does.
fn lifetimes(
    function: &Operation,
    values: &Values,
    catalogue: &Catalogue,
    mesh: Mesh,
    effects: &Effects,
    views: &mut Memo<Viewed>,
) -> Result<Vec<Vec<Value>>> {
    let mut defined = function.arguments().to_vec();
    let mut buffer_of: FxHashMap<_, _> = defined.iter().map(|&value| (value, value)).collect();
    let mut ends: FxHashMap<Value, usize> = FxHashMap::default();
    let mut kept = FxHashSet::default();
    let is_callers = |&at: &usize| {
        // A write to an empty tensor leaves no op behind, and there is nothing to free.
        let is_empty = values[defined[at]].as_tensor().is_some_and(|ty| ty.volume() == 0);
        let may_change = effects.may_change(defined[at]) || is_empty;
        Kind::of(function).is_some() || is_weight(function, at) || may_change
    };
    kept.extend((0..defined.len()).filter(is_callers).map(|at| defined[at]));
    for (index, op) in function.children().enumerate() {
        let viewed = views.get(op, values, || catalogue.viewed_operands(op, values, mesh));
        let viewed = viewed.map_err(|error| op.blame(error))?;
        for (&result, viewed) in op.results.iter().zip(viewed) {
            buffer_of.insert(result, viewed.map_or(result, |at| buffer_of[&op.operands[at]]));
            defined.push(result);
        }
        op.walk(&mut |op| {
            let buffers = op.operands.iter().chain(&op.results).filter_map(|v| buffer_of.get(v));
            ends.extend(buffers.map(|&buffer| (buffer, index + 1)));
        });
        if op.is(LOAD_CACHED) {
            kept.extend(&op.results);
        }
        if op.is(DEALLOCATE) {
            kept.extend(op.operands.iter().map(|value| buffer_of[value]));
        }
    }
    let mut freed = vec![Vec::new(); function.children().count()];
    for value in defined.into_iter().rev() {
        let on_device = |ty: &ir::TensorType| ty.layout().is_none_or(|l| l.memory != Memory::Host);
        let buffer = buffer_of[&value];
        // What the return uses ends past the last op.
        if values[value].as_tensor().is_some_and(|ty| on_device(ty))
            && !kept.contains(&buffer)
            && let Some(freed) = freed.get_mut(ends.get(&buffer).copied().unwrap_or(0))
        {
            freed.push(value);
        }
    }
    Ok(freed)
}
