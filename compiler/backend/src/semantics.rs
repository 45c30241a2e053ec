//! The traits that an op's generated struct implements.

use crate::emit::LibraryCall;
use crate::verdict::Precision;
use crate::{CpuFunction, Op, Support};
use dialect::OpDef;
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

type Outputs<'g> = Result<Vec<Traced<'g>>>;

/// An op, whatever its type. The generic functions below are compiled for each op, so they leave
/// their work to this.
trait AnyOp<'g> {
    fn check(&self, g: &'g Graph) -> Result<()>;
    fn values(&self, g: &'g Graph) -> Outputs<'g>;
    fn count(&self, g: &'g Graph) -> Result<Option<usize>>;
    fn quantization(&self, result: usize) -> Option<Arc<Quantization>>;
    fn state(&self) -> Result<OpState<Traced<'g>>>;
}

impl<'g, O: Semantics<'g>> AnyOp<'g> for O {
    fn check(&self, g: &'g Graph) -> Result<()> {
        self.verify(g)
    }

    fn values(&self, g: &'g Graph) -> Outputs<'g> {
        self.formula(g)
    }

    fn count(&self, g: &'g Graph) -> Result<Option<usize>> {
        self.output_count(g)
    }

    fn quantization(&self, result: usize) -> Option<Arc<Quantization>> {
        self.result_quantization(result)
    }

    fn state(&self) -> Result<OpState<Traced<'g>>> {
        self.write()
    }
}

/// Verifies an op and records its formula. Result shapes are left for the caller to compare.
pub fn trace<'g, O: Semantics<'g>>(g: &'g Graph, state: &OpState<Traced<'g>>) -> Outputs<'g> {
    let op = O::read(state)?;
    g.checked(op.verify(g))?;
    g.checked(op.verify_results(g, &state.results))?;
    present(g, &op, op.formula(g))
}

/// Records the lowering of an op that is known to be valid.
pub fn lower<'g, O: Lower<'g>>(g: &'g Graph, state: &OpState<Traced<'g>>) -> Outputs<'g> {
    let op = O::read(state)?;
    present(g, &op, op.lower(g))
}

/// `ttir::name(..)` or `ttnn::name(..)` inside a formula, for an op with one output.
pub fn call<'g, O: Semantics<'g>>(g: &'g Graph, op: O) -> Result<Traced<'g>> {
    only(record_call(g, &op, O::definition()), O::definition())
}

pub fn call_array<'g, O: Semantics<'g>, const N: usize>(
    g: &'g Graph,
    op: O,
) -> Result<[Traced<'g>; N]> {
    exactly(record_call(g, &op, O::definition()), O::definition())
}

/// Absent optional outputs come last, and are not part of the recorded call.
pub fn call_list<'g, O: Semantics<'g>>(g: &'g Graph, op: O) -> Outputs<'g> {
    record_call(g, &op, O::definition())
}

fn present<'g>(g: &'g Graph, op: &dyn AnyOp<'g>, outputs: Outputs<'g>) -> Outputs<'g> {
    let mut outputs = g.checked(outputs)?;
    outputs.truncate(op.count(g)?.unwrap_or(usize::MAX));
    Ok(outputs)
}

fn only<'g>(outputs: Outputs<'g>, def: &OpDef) -> Result<Traced<'g>> {
    exactly(outputs, def).map(|[output]| output)
}

fn exactly<'g, const N: usize>(outputs: Outputs<'g>, def: &OpDef) -> Result<[Traced<'g>; N]> {
    outputs?.try_into().map_err(|_| error!("{} does not have {N} outputs", def.name))
}

fn record_call<'g>(g: &'g Graph, op: &dyn AnyOp<'g>, def: &OpDef) -> Outputs<'g> {
    g.checked(Ok(()))?;
    let body = g.checked(op.check(g).and_then(|()| op.values(g)));
    let body = body.map_err(|error| error.context(format_args!("in {}", def.name)))?;
    let given = present(g, op, Ok(body.clone()))?;
    let results = given.iter().enumerate().map(|(index, output)| {
        let ty = output.ty();
        let element = op.quantization(index).map_or(ty.element, Element::Quantized);
        Arc::new(TensorType { element, ..ty })
    });
    let mut outputs = g.call(&OpState { results: results.collect(), ..op.state()? }, &given);
    outputs.extend(&body[outputs.len()..]);
    Ok(outputs)
}
