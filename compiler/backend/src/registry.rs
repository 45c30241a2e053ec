//! TTIR, TTNN, D2M and TTKernel as dialects in the one registry, with their passes.

use crate::verify::{ensure_one_block, verify_ops};
use crate::{Catalogue, passes, pipelines, simplify, tiles};
use dialect::{PassDef, Registry, TensorOps, Work};
use ir::{Module, Operation, Pass, Result, Type, Value, Values};
use rustc_hash::FxHashSet;
use std::sync::Arc;

impl TensorOps for &Catalogue {
    fn verify(&self, module: &Module) -> Result<()> {
        verify_ops(module, self)
    }

    fn result_types(&self, op: &Operation, values: &Values) -> Result<Vec<Type>> {
        let types = self.inferred(&sim::Graph::on_mesh([1, 1]), op, values)?;
        Ok(types.into_iter().map(Type::from).collect())
    }

    fn splat(&self, op: &Operation, values: &Values) -> Option<ir::Number> {
        simplify::splat(op, values, self)
    }

    fn pinned(&self, module: &Module) -> FxHashSet<Value> {
        self.pinned_values(module)
    }
}

fn single_passes() -> impl Iterator<Item = &'static Pass<Catalogue>> {
    [
        passes::LEGALIZE_COMPOSITES,
        passes::FROM_STABLEHLO,
        passes::INLINE,
        passes::FUSING,
        passes::PRECISE_FUSING,
    ]
    .into_iter()
    .chain([passes::TO_LINALG, tiles::TO_D2M, tiles::TO_TTKERNEL])
    .chain([pipelines::TO_EMITC, pipelines::TO_EMITPY, pipelines::TO_RUNTIME])
    .chain(passes::LOWERING.iter().copied())
}

/// Whether [`register`] adds a pass of this name, which a dialect may not replace.
pub fn is_pass(name: &str) -> bool {
    [simplify::DECOMPOSITION.0, simplify::INVERSE_OPS.0].contains(&name)
        || pipelines::all().iter().any(|pass| pass.name == name)
        || name != passes::INLINE.name && single_passes().any(|pass| pass.name == name)
}

pub fn register(catalogue: &'static Catalogue, registry: &mut Registry) {
    registry.tensor_ops = Some(Box::new(catalogue));
    catalogue.tensor_ops().for_each(|op| registry.add_op(op.definition().clone()));
    tiles::definitions(catalogue).for_each(|op| registry.add_op(op));
    for pass in single_passes() {
        let run = |module: &mut Module| {
            ensure_one_block(module).and_then(|()| (pass.run)(module, catalogue))
        };
        registry.add_pass(PassDef::new(pass.name, pass.summary).doing(Work::Native(Arc::new(run))));
    }
    pipelines::all().into_iter().for_each(|pass| registry.add_pass(pass));
    simplify::register(catalogue, registry);
}
