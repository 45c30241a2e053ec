//! `--ttnn-layout`

use super::result_dtypes::on_types;
use super::transfers::{self, ON_HOST};
use crate::effects::ModuleEffects;
use crate::hoisted::Kind;
use crate::mesh::{Mesh, Meshes};
use crate::{Catalogue, inline};
use ir::{CALL, Layout, Memo, Memory, Module, Operation, Result, TensorType, Type, Value, Values};
use rustc_hash::FxHashMap;
use sim::Graph;
use sim::device::fitted;

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    // After this, every `func.call` goes to the CPU.
    inline::inline_calls(module)?;
    let mut laid_out: FxHashMap<_, Type> = FxHashMap::default();
    let (meshes, effects) = (Meshes::of(module), ModuleEffects::of(module, catalogue));
    module.edit_functions(&mut |function, values| {
        let effects = effects.within(function, values);
        // Only a tensor on the device can be written in place.
        let is_open = |&value: &Value| {
            values[value].as_tensor().is_some_and(|ty| ty.encoding.is_none())
                && !effects.may_change(value)
        };
        let open: Vec<_> = function.arguments().iter().copied().filter(is_open).collect();
        let kind = Kind::of(function);
        let on_cpu = kind == Some(Kind::Cpu);
        let layout = if on_cpu { ON_HOST } else { Layout::default() };
        let results = function.children().flat_map(|op| &op.results);
        for &value in function.arguments().iter().chain(results) {
            let Some(ty) = values[value].as_tensor().filter(|ty| on_cpu || ty.encoding.is_none())
            else {
                continue;
            };
            let make = || TensorType::with_layout(ty.shape.clone(), ty.dtype(), Some(layout));
            values[value] = match ty.element {
                ir::Element::Plain(dtype) => laid_out
                    .entry((ty.shape.clone(), dtype, layout))
                    .or_insert_with(|| make().into())
                    .clone(),
                _ => TensorType::laid_out(ty.shape.clone(), ty.element.clone(), layout).into(),
            };
        }
        let mesh = meshes.get(function);
        if kind.is_none() {
            keep_on_host(function, &open, values, catalogue, mesh)?;
        }
        if function.children().any(|op| op.is(CALL)) {
            transfers::around_cpu_calls(function, values, catalogue, &effects)?;
            transfers::supply_device(function, values, catalogue, mesh);
        }
        Ok(())
    })
}

/// Leaves on the host each of `arguments` that is only ever wanted there. In tiles on the device,
/// a convolution's weights would take up to a thousand times their size.
fn keep_on_host(
    function: &Operation,
    arguments: &[Value],
    values: &mut Values,
    catalogue: &Catalogue,
    mesh: Mesh,
) -> Result<()> {
    let mut wanted: FxHashMap<_, _> = arguments.iter().map(|&value| (value, Vec::new())).collect();
    let mut known = Memo::default();
    for op in function.children() {
        if !op.operands.iter().any(|operand| wanted.contains_key(operand)) {
            continue;
        }
        let layouts = known.get(op, values, || wanted_layouts(op, values, catalogue, mesh));
        let layouts = layouts.map_err(|error| op.blame(error))?;
        for (position, operand) in op.operands.iter().enumerate() {
            if let Some(uses) = wanted.get_mut(operand) {
                uses.push(layouts.get(position).copied().unwrap_or_default());
            }
        }
    }
    for (value, uses) in wanted {
        if !uses.is_empty() && uses.iter().all(|layout| layout.memory == Memory::Host) {
            let ty = values.tensor(value)?;
            let on_host = TensorType::with_layout(ty.shape.clone(), ty.dtype(), Some(uses[0]));
            values.set(value, TensorType { element: ty.element.clone(), ..on_host });
        }
    }
    Ok(())
}

/// The layout that a device op wants each of its tensor operands in.
fn wanted_layouts(
    op: &Operation,
    values: &Values,
    catalogue: &Catalogue,
    mesh: Mesh,
) -> Result<Vec<Layout>> {
    let Some(device_op) = catalogue.ttnn_op(&op.name) else { return Ok(Vec::new()) };
    let state = catalogue.op_state(op, values)?;
    let types = state.operands.iter().map(|&x| values.tensor(x).map(|ty| (**ty).clone()));
    let types = types.collect::<Result<Vec<_>>>()?;
    let g = Graph::on_mesh(mesh);
    let demands = catalogue.demands(device_op, op, &g, &on_types(&g, &state, &types))?;
    let layout =
        |(position, ty)| fitted(ty, demands.iter().filter(|it| it.covers_operand(position))).1;
    Ok(types.iter().enumerate().map(layout).collect())
}
