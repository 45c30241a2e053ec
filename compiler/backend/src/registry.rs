//! TTIR, TTNN, D2M and TTKernel as dialects in the one registry, with their passes.

use crate::passes::{self, ConstEval, PIPELINES};
use crate::verify::{ensure_one_block, verify_ops};
use crate::{Catalogue, Mesh, cli, tiles};
use dialect::{AttrDef, AttrKind, PassDef, Registry, TensorOps, Work};
use ir::{Attribute, Attributes, Error, Module, Operation, Pass, Result, Type, Value, Values};
use rustc_hash::FxHashSet;
use std::sync::Arc;

const MESH_SHAPE: &str = "mesh_shape";
const CONST_EVAL: &str = "enable_const_eval";
const CONST_EVAL_ON_CPU: &str = "enable_cpu_hoisted_const_eval";

impl TensorOps for &Catalogue {
    fn verify(&self, module: &Module) -> Result<()> {
        verify_ops(module, self)
    }

    fn result_types(&self, op: &Operation, values: &Values) -> Result<Vec<Type>> {
        let types = self.inferred(&sim::Graph::on_mesh([1, 1]), op, values)?;
        Ok(types.into_iter().map(Type::from).collect())
    }

    fn changing(&self, module: &Module) -> FxHashSet<Value> {
        self.changing_values(module)
    }
}

fn single_passes() -> impl Iterator<Item = &'static Pass<Catalogue>> {
    [passes::LEGALIZE_COMPOSITES, passes::TO_LINALG, tiles::TO_D2M, tiles::TO_TTKERNEL]
        .into_iter()
        .chain(passes::LOWERING.iter().copied())
}

/// Whether [`register`] adds a pass of this name.
pub fn is_pass(name: &str) -> bool {
    PIPELINES.contains(&name) || single_passes().any(|pass| pass.name == name)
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
    for name in PIPELINES {
        let pipeline = PassDef::new(name, "Lower TTIR all the way to TTNN")
            .option(AttrDef::new(MESH_SHAPE, AttrKind::String).optional())
            .option(AttrDef::new(CONST_EVAL, AttrKind::Bool).or(true))
            .option(AttrDef::new(CONST_EVAL_ON_CPU, AttrKind::Bool).or(false));
        registry.add_pass(pipeline.doing(Work::Pipeline(pipeline_passes)));
    }
}

/// The mesh that a pipeline's options name.
pub(crate) fn mesh_option(options: &Attributes) -> Result<Option<Mesh>> {
    let text = options.get(MESH_SHAPE).and_then(Attribute::as_str);
    text.map(cli::parse_mesh).transpose().map_err(Error::new)
}

fn pipeline_passes(options: &Attributes) -> Result<Vec<&'static str>> {
    mesh_option(options)?;
    let is_set = |name| options.get(name) == Some(&Attribute::bool(true));
    let const_eval = match (is_set(CONST_EVAL), is_set(CONST_EVAL_ON_CPU)) {
        (false, _) => ConstEval::Off,
        (true, false) => ConstEval::Device,
        (true, true) => ConstEval::Cpu,
    };
    Ok(passes::pipeline(const_eval).iter().map(|pass| pass.name).collect())
}
