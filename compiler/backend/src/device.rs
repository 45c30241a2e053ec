//! What the device demands of an op's tensors, and what it refuses.

use crate::pass_ops::is_layout_conversion;
use crate::verdict::Precision;
use crate::verify::Formula;
use crate::{Catalogue, Program, TtnnOp};
use ir::{DType, OpState, Operation, Result, Values, ensure};
use sim::device::{Target, Workaround, check_kernel, check_tensor};
use sim::{Graph, Traced};

impl Catalogue {
    /// The op's workarounds, on the device's dtypes.
    pub(crate) fn demands<'g>(
        &self,
        device_op: &TtnnOp,
        op: &Operation,
        g: &'g Graph,
        state: &OpState<Traced<'g>>,
    ) -> Result<Vec<Workaround>> {
        let mut demands = (device_op.workarounds)(g, state)?;
        if is_layout_conversion(op) {
            let operands = Workaround::operand(state.operands.iter().copied());
            demands.extend([operands.anywhere(), Workaround::result(0).anywhere()]);
        }
        Ok(demands.into_iter().map(|demand| demand.on_device(self.device_dtype)).collect())
    }

    /// Refuses to convert the operands of `op` to `dtypes` if that can change its results.
    pub(crate) fn check_casts(
        &self,
        g: &Graph,
        op: &Operation,
        values: &Values,
        dtypes: &[DType],
    ) -> Result<()> {
        let formula = self.formula(g, op, values)?;
        let outputs = formula.output_ids();
        let given = formula.state.operands.iter().map(|operand| operand.dtype());
        let precision = Precision::of_op(formula.def.precision, given.clone());
        for (at, (from, &to)) in given.zip(dtypes).enumerate() {
            ensure!(
                !sim::casts::cast_loses_values(g, &outputs, at, to, precision.relative),
                "cannot be lowered exactly: the device takes operand {at} as {to}, which does not hold every {from}"
            );
        }
        Ok(())
    }

    /// Refuses a lowered program that holds a call which its kernel is known to get wrong.
    pub fn check_faults(&self, program: &Program) -> Result<()> {
        let program = program.inlined()?;
        for op in program.operations() {
            let Some(device_op) = self.ttnn_op(&op.name) else { continue };
            let g = Graph::on_mesh(program.mesh());
            let state = self.traced_state(&g, op, program.values())?;
            let demands = self.demands(device_op, op, &g, &state);
            demands.and_then(|it| check_fault(&it)).map_err(|error| op.blame(error))?;
        }
        Ok(())
    }

    /// Refuses an op as the device would.
    pub(crate) fn check_on_device<'g>(
        &self,
        g: &'g Graph,
        formula: &Formula<'g>,
        op: &Operation,
        values: &Values,
    ) -> Result<()> {
        let Some(device_op) = self.ttnn_op(&op.name) else {
            ir::bail!("cannot run on the device: lower it to TTNN first");
        };
        let demands = self.demands(device_op, op, g, &formula.state)?;
        let operands = op.operands.iter().take(formula.state.operands.len()).enumerate();
        let operands = operands.map(|(at, value)| ("operand", at, value));
        let results = op.results.iter().enumerate().map(|(at, value)| ("result", at, value));
        for (kind, at, &value) in operands.chain(results) {
            let (ty, what) = (values.tensor(value)?, format!("{kind} {at}"));
            let applies = |demand: &&Workaround| match kind {
                "operand" => demand.covers_operand(at),
                _ => demand.covers_result(at),
            };
            check_tensor(&what, ty, demands.iter().filter(applies))?;
            ensure!(
                (self.device_dtype)(ty.dtype()).same_values(ty.dtype()),
                "is refused by the device: {what} is {}, which it does not have",
                ty.dtype()
            );
        }
        check_kernel(g, &formula.output_ids())
    }
}

pub(crate) fn check_fault(demands: &[Workaround]) -> Result<()> {
    demands.iter().try_for_each(|demand| match demand.target {
        Target::Fault(effect) => ir::bail!("is wrong on the device: {effect}"),
        _ => Ok(()),
    })
}
