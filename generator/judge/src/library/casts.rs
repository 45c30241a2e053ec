//! Workarounds whose conversion cannot hold what the op may be given.

use super::samples::{self, Sample};
use crate::live::with_demand;
use backend::verdict::Precision;
use formula::{Expr, Interpreter};
use ir::DType;
use model::{Demand, Model, Op, Target, Workaround};
use sim::{Dynamic, Graph, device};
use text::Diagnostic;

/// Each of the device op's that can change a value, at its `dtypes`.
pub fn lossy(model: &Model, device_op: &str) -> Vec<Diagnostic> {
    let converts = |it: &&Workaround| {
        matches!(it.target, Target::Operand(_))
            && it.demands.iter().any(|it| matches!(it, Demand::DTypes(_)))
    };
    let entries = model
        .devices
        .get(device_op)
        .iter()
        .flat_map(|it| &it.workarounds.value)
        .filter(converts)
        .collect::<Vec<_>>();
    let samples = if entries.is_empty() { Vec::new() } else { samples::of(model, device_op) };
    let each = entries.into_iter().filter_map(|entry| {
        let lost = |sample| Some((sample, lost(model, device_op, entry, sample).ok()??));
        let (sample, [from, to]) = samples.iter().find_map(lost)?;
        let name = &entry.wording.operand.as_ref()?.value;
        let message = format!(
            "`{name}` may be {from}, and this converts it to {to}, which does not hold every {from}"
        );
        let mend = match from.is_float() && to.is_float() {
            true => "keep it from this call with `when`, or state the kernel's `precision`",
            false => "keep it from this call with `when`, so that the formula is lowered instead",
        };
        let help = format!("that happens in {}; {mend}", sample.origin);
        Some(Diagnostic::new(entry.wording.dtypes.as_ref()?.span, message).help(help))
    });
    each.collect()
}

/// The dtypes before and after the conversion that `entry` makes in `sample`, if it loses values.
fn lost(
    model: &Model,
    device_op: &str,
    entry: &Workaround,
    sample: &Sample,
) -> ir::Result<Option<[DType; 2]>> {
    let (op, steps) = (&model.ops[device_op], &model.devices[device_op].workarounds.steps);
    let Target::Operand(operand) = &entry.target else { return Ok(None) };
    let (g, types) = (Graph::on_mesh(sample.mesh), sample.operand_types());
    let (fields, interpreter) = (sample.fields(op, &g, &types), Interpreter::new(&model.ops, &g));
    let mut value = |expr: &Expr| interpreter.value(steps, expr, &fields);
    let applies = entry.when.as_ref().map_or(Ok(true), |when| value(when)?.get())?;
    let tensors = match value(operand)? {
        tensors if applies && !matches!(tensors, Dynamic::Absent) => {
            Interpreter::outputs(&tensors)?
        }
        _ => return Ok(None),
    };
    let bare = device::Workaround::result(0);
    let demand =
        entry.demands.iter().try_fold(bare, |it, demand| with_demand(it, demand, &mut value))?;
    let demand = demand.on_device(|dtype| model.types.on_device(dtype));
    for tensor in tensors {
        let (from, (to, _)) = (tensor.dtype(), device::fitted(&tensor.ty(), [&demand].into_iter()));
        if loses(model, op, sample, tensor.id(), to)? {
            return Ok(Some([from, to]));
        }
    }
    Ok(None)
}

/// Whether converting the sample's tensor at `position` to `to` can change what `op` gives.
pub fn loses(
    model: &Model,
    op: &Op,
    sample: &Sample,
    position: usize,
    to: DType,
) -> ir::Result<bool> {
    let (g, types) = (Graph::on_mesh(sample.mesh), sample.operand_types());
    let is_held = sim::casts::holds(to, types[position].dtype());
    let Some(formula) = op.formula.routine().filter(|_| !is_held) else { return Ok(false) };
    let fields = sample.fields(op, &g, &types);
    let outputs =
        Interpreter::new(&model.ops, &g).value(&formula.steps, &formula.value, &fields)?;
    let outputs: Vec<_> = Interpreter::outputs(&outputs)?.iter().map(|it| it.id()).collect();
    let precision = Precision::of_op(&op.precision, types.iter().map(|ty| ty.dtype()));
    Ok(sim::casts::cast_loses_values(&g, &outputs, position, to, precision.relative))
}
