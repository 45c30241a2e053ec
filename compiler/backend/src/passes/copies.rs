//! The copies that make a write reach its own tensor, and no other.

use crate::aliasing::Buffers;
use crate::effects::Effects;
use crate::pass_ops::{CLONE, COPY, LOAD_CACHED};
use crate::{Catalogue, Mesh};
use ir::{Attributes, Memo, Memory, Operation, Result, Rewriter, Value, Values, ensure};

/// Appends a copy of `value` in a buffer of its own.
pub(super) fn cloned(
    rewriter: &mut Rewriter,
    catalogue: &Catalogue,
    value: Value,
) -> Result<Value> {
    let ty = rewriter.values.tensor(value)?.clone();
    if ty.volume() == 0 {
        return Ok(value);
    }
    require(catalogue, CLONE)?;
    Ok(rewriter.create(CLONE, vec![value], Attributes::default(), vec![ir::Type::Tensor(ty)])[0])
}

/// Appends a write of `source` over all of `target`.
pub(super) fn write_back(
    rewriter: &mut Rewriter,
    catalogue: &Catalogue,
    source: Value,
    target: Value,
) -> Result<()> {
    if rewriter.values.tensor(target)?.volume() == 0 {
        return Ok(());
    }
    require(catalogue, COPY)?;
    rewriter.create(COPY, vec![source, target], Attributes::default(), Vec::new());
    Ok(())
}

fn require(catalogue: &Catalogue, name: &str) -> Result<()> {
    ensure!(
        catalogue.ttnn_op(name).is_some(),
        "needs '{name}' for a write in place, but no spec defines it; `opsmith upgrade` adds one"
    );
    Ok(())
}

/// Clones each result that the library may hand back as a view, where a write would show it.
pub(super) fn separate_views(
    function: &mut Operation,
    values: &mut Values,
    catalogue: &Catalogue,
    mesh: Mesh,
    effects: &Effects,
) -> Result<()> {
    if !effects.has_writes() {
        return Ok(());
    }
    let (mut buffers, mut views, mut position) = (Buffers::new(effects), Memo::default(), 0);
    // Clones take over the names of results, so that what is known of each value stays true.
    Rewriter::run(function, values, &mut |rewriter, mut op| {
        let values = &mut *rewriter.values;
        let viewed = views.get(&op, values, || catalogue.viewed_operands(&op, values, mesh));
        let viewed = viewed.map_err(|error| op.blame(error))?;
        let mut clones = Vec::new();
        for (index, viewed) in viewed.iter().enumerate() {
            let result = op.results[index];
            let is_safe = match *viewed {
                Some(at) => buffers.try_share(result, op.operands[at], position),
                None => !(op.is(LOAD_CACHED) && effects.may_change(result)),
            };
            if !is_safe && is_device_buffer(values, result) {
                require(catalogue, CLONE).map_err(|error| op.blame(error))?;
                op.results[index] = values.add(values[result].clone());
                let clone = Operation::new(CLONE, vec![op.results[index]], vec![result]);
                clones.push(Operation { location: op.location.clone(), ..clone });
            }
        }
        rewriter.operations.push(op);
        rewriter.operations.append(&mut clones);
        position += 1;
        Ok(())
    })
}

/// No op writes to any other.
fn is_device_buffer(values: &Values, value: Value) -> bool {
    let ty = values[value].as_tensor().filter(|ty| ty.volume() > 0);
    ty.is_some_and(|ty| ty.layout().unwrap_or_default().memory != Memory::Host)
}
