//! A formula on single elements, for a constant folder. `support/cpp/ElementwiseFolding.h` has the
//! arithmetic, and works out the dtypes as it runs.

use super::{Accessors, Code, Failure, Helpers, Printer, Target, Tensor, Term, Value};
use crate::terms;
use anyhow::{Context, Result, ensure};
use formula::{Operator, Ty};
use ir::Arity;
use model::{Field, Model, Op, Signature};
use sim::{Binary, Unary};

pub(super) const ELEMENT: &str = "eltwise::Element";

/// A lambda from an element of each operand to one of the result, for one of the op's own methods.
/// `signature` has the names of its accessors.
pub fn element_function(
    model: &Model,
    target: &dyn Target,
    helpers: &Helpers,
    op: &Op,
    signature: &Signature,
) -> Result<String> {
    let formula = op.formula.routine().context("it has no formula")?;
    let mut ports = signature.operands.iter().chain(&signature.results);
    ensure!(
        ports.all(|it| it.arity == Arity::One && !it.in_place),
        "it has an operand or a result that is optional, a list, or changed in place"
    );
    ensure!(signature.results.len() == 1, "it does not have exactly one result");
    ensure!(!signature.operands.is_empty(), "it has no operand");

    let failure = Failure::Run(format!("return {ELEMENT}();"));
    let mut printer = Printer::new(model, target, helpers, "getContext()", failure);
    (printer.builds, printer.on_elements) = (true, true);
    printer.read_fields(signature, Accessors { op: "", values: "" });
    let mut parameters = Vec::new();
    for (index, operand) in signature.operands.iter().enumerate() {
        let code = Code::atom(printer.fresh("").1, Ty::Tensor);
        printer.name(&code.clone().into(), &operand.name);
        let whole = printer.fields[&Field::Operand(index)].clone();
        let element = Tensor { shape: printer.tensor(&whole).shape, ..printer.element(&code.term) };
        printer.fields.insert(Field::Operand(index), element.into());
        parameters.push(code.term.declared(ELEMENT));
    }
    printer.does(Term::Joined(terms![Term::call("[&]", parameters), " {"]));
    // The attributes have been read already.
    printer.scope().statements.rotate_right(1);
    printer.steps(&op.verify.steps);
    let result = printer.after_rules(op, formula);
    if !matches!(result, Value::Never) {
        let result = printer.tensor(&result);
        let result = printer.with_dtype(&result);
        printer.returns(result);
    }
    Ok(printer.finish_whole()? + "}")
}

fn call(function: &str, arguments: Vec<Term>) -> Term {
    Term::call(format!("eltwise::{function}"), arguments)
}

impl Printer<'_> {
    pub(super) fn element(&mut self, term: &Term) -> Tensor {
        let shape = self.obstacle("it reads the shape of an intermediate result", &Ty::ints());
        let value = Code::atom(term, Ty::Tensor);
        let dtype = value.method("getType()", Ty::DType);
        Tensor { value: Some(value), ..Tensor::new(shape.into(), dtype) }
    }

    /// So that its expression is not written once for each use.
    pub(super) fn held_element(&mut self, name: &str, x: &Tensor) -> Tensor {
        let Some(value) = x.value.as_ref().filter(|it| it.term.as_variable().is_none()) else {
            return x.clone();
        };
        let held = self.declare(ELEMENT, name, value);
        Tensor { shape: x.shape.clone(), is_scalar: x.is_scalar, ..self.element(&held.term) }
    }

    /// A number of which only the running code knows whether it is a float.
    pub(super) fn bare_element(&self, is_float: &Code, number: &Code) -> Code {
        Code::call(ELEMENT, [is_float, number], Ty::Tensor)
    }

    /// An element, which is no bare number.
    pub(super) fn with_dtype(&mut self, x: &Tensor) -> Term {
        match x.value.as_ref().or(x.fill.as_ref()) {
            Some(value) if x.is_scalar || x.fill.is_some() => {
                call("convert", terms![value, &x.dtype])
            }
            _ => self.materialise(x).term,
        }
    }

    /// Numbers stay bare as long as one of the operands is none.
    fn element_terms(&mut self, operands: &[&Tensor]) -> Vec<Term> {
        let all_bare = operands.iter().all(|it| it.is_scalar);
        let term = |(at, x): (usize, &&Tensor)| match x.value.as_ref().or(x.fill.as_ref()) {
            Some(number) if x.is_scalar && (at > 0 || !all_bare) => number.term.clone(),
            _ => self.with_dtype(x),
        };
        operands.iter().enumerate().map(term).collect()
    }

    pub(super) fn cast_element(&mut self, x: &Tensor, dtype: &Code) -> Tensor {
        let operand = match x.fill.as_ref().filter(|_| x.is_scalar) {
            Some(number) => x.value.as_ref().unwrap_or(number).term.clone(),
            None => self.with_dtype(x),
        };
        Tensor { dtype: dtype.clone(), ..self.element(&call("convert", terms![operand, dtype])) }
    }

    /// As a float, unless it is one.
    pub(super) fn real_element(&mut self, x: &Tensor) -> Tensor {
        let x = self.with_dtype(x);
        self.element(&call("toFloat", vec![x]))
    }

    pub(super) fn unary_element(&mut self, op: Unary, x: &Tensor) -> Tensor {
        let x = self.with_dtype(x);
        self.element(&match op {
            Unary::Neg => x.prefixed('-'),
            Unary::Not => x.prefixed('!'),
            Unary::BitNot => x.prefixed('~'),
            _ => call(op.name(), vec![x]),
        })
    }

    pub(super) fn binary_element(&mut self, op: Binary, a: &Tensor, b: &Tensor) -> Tensor {
        let operands = self.element_terms(&[a, b]);
        let operator = match op {
            Binary::Pow | Binary::Atan2 | Binary::Min | Binary::Max => {
                return self.element(&call(op.name(), operands));
            }
            Binary::Xor => return self.element(&call("logicalXor", operands)),
            Binary::Add => Operator::Add,
            Binary::Sub => Operator::Sub,
            Binary::Mul => Operator::Mul,
            Binary::Div => Operator::Div,
            Binary::Rem => Operator::Rem,
            Binary::Eq => Operator::Eq,
            Binary::Ne => Operator::Ne,
            Binary::Lt => Operator::Lt,
            Binary::Le => Operator::Le,
            Binary::Gt => Operator::Gt,
            Binary::Ge => Operator::Ge,
            Binary::And => Operator::And,
            Binary::Or => Operator::Or,
            Binary::BitAnd => Operator::BitAnd,
            Binary::BitOr => Operator::BitOr,
            Binary::BitXor => Operator::BitXor,
            Binary::Shl => Operator::Shl,
            Binary::Shr => Operator::Shr,
        };
        self.element(&operands[0].binary(operator, &operands[1]))
    }

    pub(super) fn select_element(&mut self, condition: &Tensor, a: &Tensor, b: &Tensor) -> Tensor {
        let operands = [vec![self.with_dtype(condition)], self.element_terms(&[a, b])].concat();
        self.element(&call("select", operands))
    }
}
