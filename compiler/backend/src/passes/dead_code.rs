use crate::Catalogue;
use ir::Operation;
use rustc_hash::FxHashSet;

/// Removes the ops of the catalogue that change nothing in place and whose results are unused.
pub(crate) fn remove(function: &mut Operation, catalogue: &Catalogue) {
    let body = &mut function.regions[0].operations;
    let mut used = FxHashSet::default();
    body.reverse();
    body.retain(|op| {
        let is_live = op.results.is_empty()
            || op.results.iter().any(|result| used.contains(result))
            || catalogue.def(&op.name).is_none_or(|def| def.is_in_place());
        if is_live {
            op.walk(&mut |op| used.extend(op.operands.iter().copied()));
        }
        is_live
    });
    body.reverse();
}
