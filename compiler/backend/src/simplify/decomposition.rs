//! `--ttir-to-ttir-decomposition`: the views in an op's lowering become ops that can be folded.

use super::Site;
use crate::expansion::outer_nodes;
use ir::{Result, Value, ensure};
use sim::{Graph, Primitive};

pub fn decompose(site: &Site) -> Result<Option<Value>> {
    let catalogue = site.context.catalogue;
    // Such an op is a view already, and the views in its lowering may be written with it.
    if site.operands.is_empty() || site.form.steps().iter().all(|node| node.primitive.is_view()) {
        return Ok(None);
    }
    Ok(site.build(|expansion, op| {
        let g = Graph::default();
        let state = catalogue.traced_state(&g, &op, expansion.rewriter.values)?;
        let lower = catalogue
            .ttir_op(&op.name)
            .and_then(|it| it.lower.ok())
            .ok_or_else(|| ir::error!("has no lowering"))?;
        let outputs = lower(&g, &state)?;
        let nodes = outer_nodes(&g, &[outputs[0].id()], |_| true);
        let called = |&id: &usize| match g.get(id).node().primitive {
            Primitive::Output { call, .. } => Some(g.calls()[call].op.name),
            _ => None,
        };
        // Bare arithmetic is computed in a wider dtype, which only the conversion does.
        let is_view = |id: usize| {
            matches!(
                g.get(id).node().primitive,
                Primitive::Input | Primitive::Reshape | Primitive::Permute { .. }
            )
        };
        let is_ttir = |name: &str| catalogue.ttir_op(name).is_some_and(|it| !it.def.is_in_place());
        ensure!(
            nodes.iter().all(|id| called(id).map_or(is_view(*id), is_ttir)),
            "needs the conversion"
        );
        ensure!(!g.has_requirements() && !g.has_read_mesh(), "needs the conversion");
        // A cast after the last op would come too late for the digits that that op drops.
        let (given, declared) = (outputs[0].dtype(), state.results[0].dtype());
        let is_cast = !given.same_values(declared) && (given.is_int() || declared.is_int());
        ensure!(!is_cast, "needs the conversion");
        Ok(expansion.of(
            &g,
            op.operands.iter().copied().enumerate(),
            (&outputs, &state.results),
            false,
        )?[0])
    }))
}
