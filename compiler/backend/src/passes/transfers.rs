//! Moves tensors between the device and the host.

use super::dead_code;
use super::form::{form_of, in_form, next_step};
use crate::effects::Effects;
use crate::pass_ops::{GET_DEVICE, get_device, is_device};
use crate::{Catalogue, Mesh};
use ir::{
    Attributes, CALL, Layout, Memory, Operation, Result, Rewriter, TensorType, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const ON_HOST: Layout = Layout { tiled: false, memory: Memory::Host };

/// Brings the operands of each CPU call to the host, and its results back.
pub(super) fn around_cpu_calls(
    function: &mut Operation,
    values: &mut Values,
    catalogue: &Catalogue,
    effects: &Effects,
) -> Result<()> {
    let mut changing: FxHashSet<_> = effects.unstable().collect();
    let mut host_copies = FxHashMap::default();
    Rewriter::run(function, values, &mut |rewriter, mut op| {
        if !op.is(CALL) {
            rewriter.operations.push(op);
            return Ok(());
        }
        for operand in &mut op.operands {
            let copy = match host_copies.get(operand) {
                Some(&copy) => copy,
                None => moved(rewriter, *operand, ON_HOST)?,
            };
            host_copies.extend((!changing.contains(operand)).then_some((*operand, copy)));
            *operand = copy;
        }
        let mut arrivals = Vec::new();
        for result in &mut op.results {
            let ty = rewriter.values.tensor(*result)?.clone();
            let copy = rewriter.values.add(TensorType {
                element: ty.element.clone(),
                ..in_form(&ty, (ty.dtype(), ON_HOST))
            });
            arrivals.push((std::mem::replace(result, copy), copy, form_of(&ty).1));
        }
        rewriter.operations.push(op);
        for (old, copy, layout) in arrivals {
            let back = moved(rewriter, copy, layout)?;
            if changing.contains(&old) {
                changing.insert(back);
            } else {
                host_copies.insert(back, copy);
            }
            rewriter.replace(old, back);
        }
        Ok(())
    })?;
    dead_code::remove(function, catalogue);
    Ok(())
}

fn moved(rewriter: &mut Rewriter, mut value: Value, layout: Layout) -> Result<Value> {
    loop {
        let ty = rewriter.values.tensor(value)?;
        let Some((name, form)) = next_step(form_of(ty), (ty.dtype(), layout)) else {
            return Ok(value);
        };
        let moved = TensorType { element: ty.element.clone(), ..in_form(ty, form) };
        value = rewriter.create(name, vec![value], Attributes::default(), vec![moved.into()])[0];
    }
}

/// Gives the device to each new op that takes it, and opens it if the function has not.
pub(super) fn supply_device(
    function: &mut Operation,
    values: &mut Values,
    catalogue: &Catalogue,
    mesh: Mesh,
) {
    let lacks_device = |op: &Operation, values: &Values| {
        catalogue.ttnn_op(&op.name).is_some_and(|device_op| device_op.takes_device)
            && !op.operands.last().is_some_and(|&last| is_device(&values[last]))
    };
    let body = &mut function.regions[0].operations;
    if !body.iter().any(|op| lacks_device(op, values)) {
        return;
    }
    let open = match body.iter().position(|op| op.is(GET_DEVICE)) {
        Some(position) => body.remove(position),
        None => Operation { location: function.location.clone(), ..get_device(values, mesh) },
    };
    body.iter_mut()
        .filter(|op| lacks_device(op, values))
        .for_each(|op| op.operands.push(open.results[0]));
    body.insert(0, open);
}
