//! The ops as the backend takes them, with the interpreter in place of generated code.

use crate::Op;
use backend::{Catalogue, TensorOp, Trace, TtirOp, TtnnOp};
use formula::{Dialect, Interpreter};
use ir::{OpState, Result, bail};
use sim::{Graph, Traced};
use std::collections::BTreeMap;

/// What is made of the specs lives until the program ends, as the backend's types need.
pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub fn leak_all<T>(values: impl IntoIterator<Item = T>) -> &'static [T] {
    Vec::from_iter(values).leak()
}

/// Gives a closure the lifetimes of a [`Trace`].
pub fn tracer(
    trace: impl for<'g> Fn(&'g Graph, &OpState<Traced<'g>>) -> Result<Vec<Traced<'g>>> + Sync + 'static,
) -> Trace {
    leak(trace)
}

pub fn tensor_op(ops: &'static BTreeMap<String, Op>, op: &'static Op) -> TensorOp {
    TensorOp {
        definition: leak(&op.def),
        trace: tracer(move |g, state| {
            let (fields, interpreter) = (op.read_state(state)?, Interpreter::new(ops, g));
            interpreter.verify(&op.verify, &fields)?;
            interpreter.verify(&op.verify_results, &fields)?;
            interpreter.present_outputs(op, &op.formula, &fields)
        }),
        values: op.formula.missing().map_or(Ok(()), |reason| Err(reason)),
        reads_result_dtype: op.reads_result_dtype,
        precision: &op.precision,
    }
}

/// A catalogue that verifies `ops` and infers their results, which is all that patterns need.
pub(crate) fn for_patterns(ops: &'static BTreeMap<String, Op>) -> &'static Catalogue {
    const REASON: &str = "a dialect's cases lower nothing";
    let of = |dialect| {
        ops.values().filter(move |op| op.signature.dialect == dialect).map(|op| tensor_op(ops, op))
    };
    let ttnn = |def| TtnnOp {
        def,
        takes_device: false,
        workarounds: &|_, _| bail!("{REASON}"),
        library_call: &|_, _| bail!("{REASON}"),
        op_model: Err(REASON),
    };
    leak(Catalogue {
        ttir: leak_all(
            of(Dialect::Ttir).map(|def| leak(TtirOp { def, lower: Err(REASON), cpu: Err(REASON) })),
        ),
        ttnn: leak_all(of(Dialect::Ttnn).map(|def| leak(ttnn(def)))),
        ..Catalogue::empty()
    })
}
