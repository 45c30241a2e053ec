//! The rewrites that follow from formulas, and so work on any TTIR op.

mod decomposition;
mod folds;
mod form;
pub mod fusing;
mod inverse_ops;

use crate::Catalogue;
use crate::expansion::Expansion;
use dialect::{Ir, OpId, PassDef, Pattern, Registry, TENSOR_OP};
use form::{Form, Forms, Kind};
use ir::{Number, Operation, Result, TensorType, Value};
use std::sync::Arc;

pub const DECOMPOSITION: (&str, &str) = (
    "ttir-to-ttir-decomposition",
    "Split ops into views and other TTIR ops, so that the views can be folded",
);
pub const INVERSE_OPS: (&str, &str) = (
    "ttir-erase-inverse-ops",
    "Move reshapes and permutes past elementwise ops, so that they merge or cancel",
);

type Rule = fn(&Site) -> Result<Option<Value>>;

pub fn register(catalogue: &'static Catalogue, registry: &mut Registry) {
    let forms = Arc::new(Forms::default());
    let pattern = |(name, rule): (&str, Rule)| {
        let forms = forms.clone();
        Pattern::new(name, TENSOR_OP, move |ir, op| {
            let context = Context { ir, catalogue, forms: &forms };
            let Some(form) = context.form(op) else { return Ok(false) };
            let site = Site { context, op, form, operands: ir.operands(op) };
            rule(&site)?.map_or(Ok(false), |value| ir.replace(op, &[value]))
        })
    };
    registry.common_folds = folds::ALL.map(pattern).into();
    let pass = |(name, summary), rule| PassDef {
        patterns: vec![pattern(rule)],
        ..PassDef::new(name, summary)
    };
    registry.add_pass(PassDef {
        decomposes: true,
        ..pass(DECOMPOSITION, ("decompose", decomposition::decompose))
    });
    // Whether a move pays is only an estimate, so two might undo each other.
    registry.add_pass(PassDef {
        may_stop_early: true,
        ..pass(INVERSE_OPS, ("sink_view", inverse_ops::sink_view)).folding()
    });
}

pub(crate) fn splat(op: &Operation, values: &ir::Values, catalogue: &Catalogue) -> Option<Number> {
    let form = op.operands.is_empty().then(|| Form::of(op, values, catalogue))??;
    if let Kind::Splat(number) = form.kind { Some(number) } else { None }
}

#[derive(Clone, Copy)]
struct Context<'a, 'r> {
    ir: &'a Ir<'r>,
    catalogue: &'a Catalogue,
    forms: &'a Forms,
}

/// The op that a rule may replace.
struct Site<'a, 'r> {
    context: Context<'a, 'r>,
    op: OpId,
    form: Arc<Form>,
    operands: Vec<Value>,
}

impl Context<'_, '_> {
    fn form(self, op: OpId) -> Option<Arc<Form>> {
        self.ir
            .is(op, TENSOR_OP)
            .then(|| self.ir.inspect(op, |op, values| self.forms.get(op, values, self.catalogue)))?
    }

    fn producer(self, value: Value) -> Option<(OpId, Arc<Form>)> {
        let op = self.ir.producer(value)?;
        Some((op, self.form(op)?))
    }

    fn splat(self, value: Value) -> Option<Number> {
        if let Kind::Splat(number) = self.producer(value)?.1.kind { Some(number) } else { None }
    }

    /// The view that gives `value`, and what it is a view of.
    fn view(self, value: Value) -> Option<(sim::Primitive, Value)> {
        let (op, form) = self.producer(value)?;
        if let Kind::View(view) = &form.kind {
            Some((view.clone(), self.ir.operands(op)[0]))
        } else {
            None
        }
    }

    /// Of an operand or the result of an op that has a form.
    fn shape(self, value: Value) -> Vec<usize> {
        self.ir.type_of(value).as_tensor().map(|ty| ty.shape.clone()).unwrap_or_default()
    }
}

impl Site<'_, '_> {
    fn result_type(&self) -> TensorType {
        TensorType::new(self.form.result().shape.clone(), self.form.result().dtype)
    }

    /// `None`, with nothing built, if the workspace lacks an op that `build` needs or the op refuses.
    fn build(
        &self,
        build: impl FnOnce(&mut Expansion, Operation) -> Result<Value>,
    ) -> Option<Value> {
        let Context { ir, catalogue, .. } = self.context;
        let op = ir.inspect(self.op, |op, _| op.clone());
        ir.splice(|rewriter| build(&mut Expansion::new(catalogue, rewriter), op)).ok()
    }

    /// A copy of the elementwise `op` on other operands, whose result has this shape.
    fn copy(
        &self,
        expansion: &mut Expansion,
        mut op: Operation,
        operands: Vec<Value>,
        shape: Vec<usize>,
    ) -> Result<Value> {
        let result =
            expansion.rewriter.values.add(TensorType::new(shape, self.form.result().dtype));
        (op.operands, op.results) = (operands, vec![result]);
        // An attribute may name an axis, or a rule may ask for a shape.
        let form = self.context.forms.get(&op, expansion.rewriter.values, self.context.catalogue);
        let is_alike = |form: &Arc<Form>| {
            form.steps().iter().map(|it| &it.primitive).eq(self
                .form
                .steps()
                .iter()
                .map(|it| &it.primitive))
        };
        form.filter(is_alike).ok_or_else(|| ir::error!("the op does not take these shapes"))?;
        expansion.rewriter.operations.push(op);
        Ok(result)
    }
}
