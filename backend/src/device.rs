//! What the device demands of an op's tensors, and what it refuses.

use crate::pass_ops::is_layout_conversion;
use crate::verify::Formula;
use crate::{Catalogue, TtnnOp};
use ir::{OpState, Operation, Result, Values, ensure};
use sim::device::{Workaround, check_kernel, check_tensor};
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
