//! Holds a module against the catalogue.

use crate::hoisted::verify_cached_calls;
use crate::mesh::{Meshes, check_mesh, own_mesh};
use crate::pass_ops::{GET_DEVICE, is_device};
use crate::{Catalogue, TensorOp};
use dialect::AttrKind;
use ir::{
    Attributes, FUNCTION, Kinds, Module, OpState, Operation, Result, TensorType, Value, Values,
    bail, ensure,
};
use rustc_hash::FxHashMap;
use sim::{Graph, NodeId, Traced};

/// Checks functions, calls, and every TTIR and TTNN op. Ops of other dialects pass through,
/// and so do unknown attributes, which are refused wherever an op is lowered, emitted or run.
///
/// As in tt-mlir, a mesh may still be given later. So whether an op fits its mesh is left to
/// [`crate::settle_mesh`], unless the function has a mesh of its own.
pub fn verify(module: &Module, catalogue: &Catalogue) -> Result<()> {
    ensure_one_block(module).and_then(|()| verify_ops(module, catalogue))
}

/// Lowering, emitting and running take no branches.
pub(crate) fn ensure_one_block(module: &Module) -> Result<()> {
    let refusal = "has several blocks in a region, which only `opc opt` takes, with patterns, --canonicalize and --cse";
    module.branching_op().map_or(Ok(()), |op| Err(op.blame(ir::Error::new(refusal))))
}

pub(crate) fn verify_ops(module: &Module, catalogue: &Catalogue) -> Result<()> {
    // Of several equal ops, only one is looked at unless there is something to report.
    let errors = |every_op| errors_in(module, catalogue, every_op);
    if !errors(false).is_empty() {
        return ir::Error::all(errors(true));
    }
    module.verify_functions()
}

fn errors_in(module: &Module, catalogue: &Catalogue, every_op: bool) -> Vec<ir::Error> {
    let (meshes, mut errors) = (Meshes::of(module), Vec::new());
    let mut verified: FxHashMap<_, Kinds> = FxHashMap::default();
    let mut pending = vec![(&module.root, meshes.get(&module.root), false)];
    while let Some((op, mut mesh, mut is_final)) = pending.pop() {
        if op.is(FUNCTION) {
            (mesh, is_final) = (meshes.get(op), own_mesh(op).is_some());
        }
        let g = Graph::on_mesh(mesh);
        let verdict = verify_op(op, &module.values, catalogue, &g);
        if is_final || !g.has_read_mesh() {
            errors.extend(verdict.err().map(|error| op.blame(error)));
        }
        errors.extend(verify_cached_calls(op, &module.values).err());
        if !op.regions.is_empty() {
            let children = match every_op {
                true => op.children().collect(),
                false => {
                    verified.entry((mesh, is_final)).or_default().new_children(op, &module.values)
                }
            };
            pending.extend(children.into_iter().rev().map(|child| (child, mesh, is_final)));
        }
    }
    errors
}

fn verify_op(op: &Operation, values: &Values, catalogue: &Catalogue, g: &Graph) -> Result<()> {
    if op.is(FUNCTION) {
        crate::arch_of(op).and(check_mesh(op))
    } else if op.is(GET_DEVICE) {
        let gives_device = matches!(op.results[..], [only] if is_device(&values[only]));
        ensure!(op.operands.is_empty() && gives_device, "takes nothing, and gives one device");
        Ok(())
    } else if matches!(op.dialect(), "ttir" | "ttnn") && !catalogue.only_declares(&op.name) {
        let known = catalogue.known_def(&op.name)?.without_unknown_attributes(op);
        catalogue.formula(g, &known, values).map(drop)
    } else {
        Ok(())
    }
}

/// The one that a configuration of the op names, if any does.
fn fused_activation(def: &TensorOp, state: &OpState<Traced>) -> Option<&'static str> {
    def.definition().attrs.iter().find_map(|attr| match attr.kind {
        AttrKind::Struct(ty) => ty.activation_of(state.attributes.get(&attr.name)?),
        _ => None,
    })
}

/// A valid op's formula, recorded in a graph whose inputs are the op's tensor operands.
pub(crate) struct Formula<'g> {
    pub def: &'static TensorOp,
    pub state: OpState<Traced<'g>>,
    /// Empty if the op has no values.
    pub outputs: Vec<Traced<'g>>,
    /// What each output is the new value of: the results, then the operands changed in place.
    pub targets: Vec<Value>,
}

impl Formula<'_> {
    pub fn output_ids(&self) -> Vec<NodeId> {
        self.outputs.iter().map(|output| output.id()).collect()
    }
}

impl Catalogue {
    /// The types of the results of `op`, which has none yet.
    pub(crate) fn inferred(
        &self,
        g: &Graph,
        op: &Operation,
        values: &Values,
    ) -> Result<Vec<TensorType>> {
        let def = self.known_def(&op.name)?;
        let outputs = (def.trace)(g, &self.traced_state(g, op, values)?)?;
        Ok(outputs.iter().filter(|_| !def.is_in_place()).map(|output| output.ty()).collect())
    }

    /// Verifies `op` and records its formula in the empty graph `g`.
    pub(crate) fn formula<'g>(
        &self,
        g: &'g Graph,
        op: &Operation,
        values: &Values,
    ) -> Result<Formula<'g>> {
        let def = self.known_def(&op.name)?;
        let state = self.traced_state(g, op, values)?;
        let mut outputs = (def.trace)(g, &state)?;
        if let Some((name, output)) = fused_activation(def, &state).zip(outputs.first_mut()) {
            let (activation, operands) = (self.known_def(&format!("ttir.{name}"))?, vec![*output]);
            let call = OpState {
                name: activation.name(),
                operands,
                attributes: Attributes::default(),
                results: Vec::new(),
            };
            *output = (activation.trace)(g, &call)?[0];
        }
        let changed = def.changed_operands(state.operands.len()).map(|at| op.operands[at]);
        let targets: Vec<_> = op.results.iter().copied().chain(changed).collect();
        if def.values.is_ok() && outputs.len() != targets.len() {
            let expected = (outputs.len() + op.results.len()).saturating_sub(targets.len());
            let plural = if expected == 1 { "" } else { "s" };
            bail!("expects {expected} result{plural}, but has {}", op.results.len());
        }
        for (index, (output, &target)) in outputs.iter().zip(&targets).enumerate() {
            let (declared, inferred) = (&values.tensor(target)?.shape, output.sizes());
            let what = || match op.results.len() {
                count if index >= count => "the operand that it changes".to_owned(),
                1 => "the result".to_owned(),
                _ => format!("result {index}"),
            };
            ensure!(
                *declared == inferred,
                "{} has shape {declared:?}, but the operands and attributes give {inferred:?}",
                what()
            );
        }
        Ok(Formula { def, state, outputs, targets })
    }
}
