//! The traits that an op's generated struct implements.

use crate::emit::LibraryCall;
use crate::verdict::Precision;
use crate::{CpuFunction, Op, Support};
use ir::{Element, OpState, Quantization, Result, TensorType, error};
use sim::device::Workaround;
use sim::{Graph, Traced};
use std::sync::Arc;

/// What an op means.
pub trait Semantics<'g>: Op<Traced<'g>> {
    /// The reason, for an op that has no formula.
    const VALUES: Support<()> = Ok(());
    const READS_RESULT_DTYPE: bool = false;
    const PRECISION: &'static [Precision] = &[];

    /// Checks the operands and attributes.
    fn verify(&self, _g: &'g Graph) -> Result<()> {
        Ok(())
    }

    /// Checks the rules that look at the declared result types.
    fn verify_results(&self, _g: &'g Graph, _declared: &[Arc<TensorType>]) -> Result<()> {
        Ok(())
    }

    /// How many of the formula's outputs this op has, if some are optional.
    fn output_count(&self, _g: &'g Graph) -> Result<Option<usize>> {
        Ok(None)
    }

    /// How the result at `index` is declared to be quantized, if the formula reads that.
    fn result_quantization(&self, _index: usize) -> Option<Arc<Quantization>> {
        None
    }

    /// The outputs: each result, or else the new value of each in-place operand.
    /// Empty for an op that has no values.
    fn formula(&self, _g: &'g Graph) -> Result<Vec<Traced<'g>>> {
        Ok(Vec::new())
    }
}

/// How a TTIR op reaches the device.
pub trait Lower<'g>: Semantics<'g> {
    /// The reason, for an op that does not.
    const LOWERS: Support<()> = Ok(());
    const CPU: Support<CpuFunction> = Ok(CpuFunction::PLAIN);

    /// The same outputs as the formula, from calls to other ops and from primitives.
    /// Where no device op applies, the formula is lowered primitive by primitive.
    fn lower(&self, g: &'g Graph) -> Result<Vec<Traced<'g>>> {
        self.formula(g)
    }
}

/// What a TTNN op needs beyond its meaning.
pub trait DeviceOp<'g>: Semantics<'g> {
    const TAKES_DEVICE: bool = false;
    const OP_MODEL: Support<()> = Self::VALUES;

    fn workarounds(&self, _g: &'g Graph) -> Result<Vec<Workaround>> {
        Ok(Vec::new())
    }

    fn library_call(&self, g: &'g Graph) -> Result<LibraryCall<'g>>;
}

/// Records something about an untyped op whose operands are the graph's inputs, in order.
pub type Trace =
    &'static (dyn for<'g> Fn(&'g Graph, &OpState<Traced<'g>>) -> Result<Vec<Traced<'g>>> + Sync);

fn present<'g>(
    g: &'g Graph,
    op: &impl Semantics<'g>,
    mut outputs: Vec<Traced<'g>>,
) -> Result<Vec<Traced<'g>>> {
    outputs.truncate(op.output_count(g)?.unwrap_or(usize::MAX));
    Ok(outputs)
}

/// Verifies an op and records its formula. Result shapes are left for the caller to compare.
pub fn trace<'g, O: Semantics<'g>>(
    g: &'g Graph,
    state: &OpState<Traced<'g>>,
) -> Result<Vec<Traced<'g>>> {
    let op = O::read(state)?;
    g.checked(op.verify(g))?;
    g.checked(op.verify_results(g, &state.results))?;
    present(g, &op, g.checked(op.formula(g))?)
}

/// Records the lowering of an op that is known to be valid.
pub fn lower<'g, O: Lower<'g>>(
    g: &'g Graph,
    state: &OpState<Traced<'g>>,
) -> Result<Vec<Traced<'g>>> {
    let op = O::read(state)?;
    present(g, &op, g.checked(op.lower(g))?)
}

/// `ttir::name(..)` or `ttnn::name(..)` inside a formula, for an op with one output.
pub fn call<'g, O: Semantics<'g>>(g: &'g Graph, op: O) -> Result<Traced<'g>> {
    call_array(g, op).map(|[output]| output)
}

pub fn call_array<'g, O: Semantics<'g>, const N: usize>(
    g: &'g Graph,
    op: O,
) -> Result<[Traced<'g>; N]> {
    call_list(g, op)?
        .try_into()
        .map_err(|_| error!("{} does not have {N} outputs", O::definition().name))
}

/// Absent optional outputs come last, and are not part of the recorded call.
pub fn call_list<'g, O: Semantics<'g>>(g: &'g Graph, op: O) -> Result<Vec<Traced<'g>>> {
    g.checked(Ok(()))?;
    let body = g.checked(op.verify(g).and_then(|()| op.formula(g)));
    let body = body.map_err(|error| error.context(format_args!("in {}", O::definition().name)))?;
    let given = present(g, &op, body.clone())?;
    let results = given.iter().enumerate().map(|(index, output)| {
        let ty = output.ty();
        let element = op.result_quantization(index).map_or(ty.element, Element::Quantized);
        Arc::new(TensorType { element, ..ty })
    });
    let mut outputs = g.call(&OpState { results: results.collect(), ..op.write()? }, &given);
    outputs.extend(&body[outputs.len()..]);
    Ok(outputs)
}
