//! Functions that the passes take out of others, and that stay calls in the lowered program.

use crate::pass_ops::LOAD_CACHED;
use ir::{Attribute, CALL, FUNCTION, Operation, Result, Values, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) const FUNCTION_TYPE: &str = "tt.function_type";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// TTIR ops that run on the host. A `func.call` reaches it.
    Cpu,
    /// Ops whose results are the same in every call. A `ttcore.load_cached` reaches it.
    ConstEval,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Cpu => "forward_cpu",
            Self::ConstEval => "const_eval",
        }
    }

    pub fn of(function: &Operation) -> Option<Self> {
        let name = function.attribute(FUNCTION_TYPE)?.as_str()?;
        [Self::Cpu, Self::ConstEval].into_iter().find(|kind| kind.name() == name)
    }

    pub fn mark(self, function: &mut Operation) {
        function.properties.set("sym_visibility", Attribute::String("private".into()));
        function.attributes.set(FUNCTION_TYPE, Attribute::String(self.name().into()));
    }
}

/// In a function whose other calls are inlined, whether the op calls a hoisted function.
pub fn is_call(op: &Operation) -> bool {
    op.is(CALL) || op.is(LOAD_CACHED)
}

/// The C symbol of a CPU function in a native library.
pub fn library_symbol(function: &Operation) -> String {
    format!("opsmith_{}", function.symbol().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

/// Whether an argument is marked as a parameter or a constant, and so outlives a call.
pub(crate) fn is_weight(function: &Operation, index: usize) -> bool {
    let attributes = function.argument_attributes(index);
    let kind = attributes.and_then(|attributes| attributes.get("ttcore.argument_type"));
    let kind = kind.map(Attribute::to_string).unwrap_or_default();
    kind.contains("parameter") || kind.contains("constant")
}

/// Checks each `ttcore.load_cached` in the functions directly inside `scope`.
pub(crate) fn verify_cached_calls(scope: &Operation, values: &Values) -> Result<()> {
    let functions = || scope.children_named(FUNCTION).into_iter();
    let const_eval = functions().filter(|function| Kind::of(function) == Some(Kind::ConstEval));
    let const_eval: FxHashMap<_, _> = const_eval.map(|f| (f.symbol(), f)).collect();
    let verify = |arguments: &FxHashSet<_>, op: &Operation| {
        let Some(callee) = const_eval.get(op.callee()) else {
            bail!("calls @{}, which is not a const-eval function of this module", op.callee());
        };
        let same = |a, b| values.types(a) == values.types(b);
        ensure!(
            same(&op.operands, callee.arguments()) && same(&op.results, callee.returned()),
            "does not match the type of @{}",
            op.callee()
        );
        let are_arguments = op.operands.iter().all(|operand| arguments.contains(operand));
        ensure!(are_arguments, "takes only arguments of its function");
        Ok(())
    };
    functions().try_for_each(|caller| {
        let cached = caller.children_named(LOAD_CACHED);
        if cached.is_empty() {
            return Ok(());
        }
        let arguments = caller.arguments().iter().copied().collect();
        cached
            .into_iter()
            .try_for_each(|op| verify(&arguments, op).map_err(|error| op.blame(error)))
    })
}
