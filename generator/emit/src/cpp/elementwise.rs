//! The types that elementwise functions give, and the conversions of their operands.

use super::statements::Role;
use super::{Code, Printer, Tensor, Term, Value};
use crate::say;
use formula::{Builtin, Operator, Ty};
use ir::{DType, Number, TensorType};
use sim::{Binary, Dynamic, Graph, Node, Primitive, Traced, Unary};

fn is_bool(dtype: &Code) -> bool {
    dtype.as_dtype().is_some_and(DType::is_bool)
}

impl Printer<'_> {
    pub(super) fn scalar(&mut self, is_float: &Code, number: &Code) -> Tensor {
        let dtype = is_float.choose(&self.dtype(DType::F32), &self.dtype(DType::I32));
        let is_either = self.on_elements && is_float.as_bool() != Some(number.ty == Ty::Float);
        Tensor {
            value: is_either.then(|| self.bare_element(is_float, number)),
            fill: Some(number.clone()),
            is_scalar: true,
            ..Tensor::new(Value::ints([]), dtype)
        }
    }

    pub(super) fn broadcast(&mut self, a: &Value, b: &Value) -> Value {
        let covered = |shape: &Value| match shape {
            Value::Code(code) if !code.known.covers.is_empty() => code.known.covers.clone(),
            Value::Items(sizes, _) if sizes.is_empty() => Default::default(),
            _ => [shape.key()].into(),
        };
        let (covered_a, covered_b, same) = (covered(a), covered(b), self.equal(a, b));
        let is_end_of = |end: &Value, whole: &Value| {
            end.key().argument_of(whole.key().member("take_back")).is_some()
        };
        if covered_a.is_superset(&covered_b)
            || self.holds(&same)
            || self.are_equal(&a.key(), &b.key())
            || is_end_of(b, a)
            || self.fits_into(b, a)
        {
            return a.clone();
        } else if covered_b.is_superset(&covered_a) || is_end_of(a, b) || self.fits_into(a, b) {
            return b.clone();
        } else if let Some(merged) = self.merged(a, b) {
            return merged;
        }
        let covers = &covered_a | &covered_b;
        self.once(Term::call("broadcast", covers.iter().cloned().collect()), |printer| {
            let (first, second) = (printer.code(a), printer.code(b));
            let (variable, mut shape) = printer.variable("broadcastShape", &Ty::ints(), None);
            let function = "OpTrait::util::getBroadcastedShape";
            let call = Code::call(function, [&first, &second, &shape], Ty::Bool);
            let may_fail = printer.checks && !printer.operands_broadcast;
            let role = if may_fail { Role::Depends } else { Role::Sets };
            printer.states(role(variable), call.term.clone());
            if !printer.operands_broadcast {
                printer.check(&call, &say!["shapes ", a, " and ", b, " do not broadcast together"]);
            }
            shape.known.covers = covers;
            let lengths = [a, b].map(|it| printer.length(it));
            let is_longer =
                |at: &usize| printer.holds(&lengths[*at].compare(Operator::Ge, &lengths[1 - at]));
            shape.known.length = (0..2).find(is_longer).map(|at| lengths[at].clone().into());
            printer.made_from(shape.into(), &[a, b], None)
        })
    }

    /// The dtype that two operands are brought to.
    pub(super) fn common_dtype(&mut self, a: &Tensor, b: &Tensor) -> Code {
        let (tensor, scalar) = match (a.is_scalar, b.is_scalar) {
            (false, true) => (a, b),
            (true, false) => (b, a),
            _ => return self.promote(&a.dtype, &b.dtype),
        };
        let (floating, numeric) = (self.floating(&tensor.dtype), self.numeric(&tensor.dtype));
        self.is_float(&scalar.dtype).choose(&floating, &numeric)
    }

    pub fn cast(&mut self, x: &Tensor, dtype: &Code) -> Tensor {
        if self.on_elements {
            return self.cast_element(x, dtype);
        }
        if self.builds && is_bool(dtype) && x.fill.is_none() {
            let zero = self.scalar(&Code::bool(false), &Code::int(0));
            return if is_bool(&x.dtype) { x.clone() } else { self.binary(Binary::Ne, x, &zero) };
        }
        let (from, to) = (self.held_as(x), self.physical(dtype));
        if !self.builds || x.fill.is_some() || self.are_equal(&from.term, &to.term) {
            return Tensor { dtype: dtype.clone(), is_scalar: false, ..x.clone() };
        }
        let cast =
            self.structural(sim::Structural::Cast, &[x.clone().into(), dtype.clone().into()]);
        Tensor { shape: x.shape.clone(), dtype: dtype.clone(), ..cast }
    }

    /// A bool is held as 0 or 1, in the dtype of whatever was compared.
    fn held_as(&mut self, x: &Tensor) -> Code {
        match &x.value {
            Some(value) if self.builds && is_bool(&x.dtype) => Tensor::of_value(value).dtype,
            _ => self.physical(&x.dtype),
        }
    }

    /// A number is made at the full size, which every backend takes.
    fn operand_of(&mut self, x: &Tensor, shape: &Value, dtype: &Code) -> Value {
        let x =
            if x.fill.is_some() { Tensor { shape: shape.clone(), ..x.clone() } } else { x.clone() };
        let x = self.cast(&x, dtype);
        if !self.builds || !self.target.may_reach_linalg() || x.shape.key() == shape.key() {
            return x.into();
        }
        let same = self.equal(&x.shape, shape);
        if self.holds(&same) || self.are_equal(&x.shape.key(), &shape.key()) {
            return x.into();
        }
        let expanded = self.structural(sim::Structural::Expand, &[x.clone().into(), shape.clone()]);
        Tensor { shape: shape.clone(), dtype: x.dtype, ..expanded }.into()
    }

    pub(super) fn unary(&mut self, op: Unary, x: &Tensor) -> Tensor {
        if self.on_elements {
            return self.unary_element(op, x);
        }
        let op = if op == Unary::BitNot && is_bool(&x.dtype) { Unary::Not } else { op };
        let working = match op {
            Unary::Not => self.held_as(x),
            _ if op.keeps_integers() => self.numeric(&x.dtype),
            _ => self.floating(&x.dtype),
        };
        let dtype = if op == Unary::Not { self.dtype(DType::I1) } else { working.clone() };
        let apply = |printer: &mut Self| {
            let operand = printer.cast(x, &working).into();
            let result =
                printer.primitive(op.name(), &[operand], Tensor::new(x.shape.clone(), working));
            Tensor { dtype, ..result }.into()
        };
        let applies = if matches!(op, Unary::Floor | Unary::Ceil) {
            self.is_float(&x.dtype)
        } else {
            Code::bool(true)
        };
        let result = self.branch(&applies, apply, |_| x.clone().into());
        self.tensor(&result)
    }

    pub(super) fn binary(&mut self, op: Binary, a: &Tensor, b: &Tensor) -> Tensor {
        if self.on_elements {
            return self.binary_element(op, a, b);
        }
        let common = self.common_dtype(a, b);
        let op = match (op, is_bool(&common)) {
            (Binary::BitAnd, true) => Binary::And,
            (Binary::BitOr, true) => Binary::Or,
            (Binary::BitXor, true) => Binary::Xor,
            _ => op,
        };
        if op.is_bitwise() {
            self.check(
                &self.is_float(&common).not(),
                &say!["bit operations need integers, not ", common],
            );
        }
        let working = match op {
            Binary::Atan2 => self.floating(&common),
            _ if op.gives_bool() || matches!(op, Binary::Min | Binary::Max) => common,
            _ => self.numeric(&common),
        };
        let shape = self.broadcast(&a.shape, &b.shape);
        let held = if is_bool(&working) { self.held_as(a) } else { working.clone() };
        let operands = [a, b].map(|x| self.operand_of(x, &shape, &held));
        let dtype = if op.gives_bool() { self.dtype(DType::I1) } else { working };
        Tensor { dtype, ..self.primitive(op.name(), &operands, Tensor::new(shape, held)) }
    }

    pub(super) fn select(&mut self, condition: &Tensor, a: &Tensor, b: &Tensor) -> Tensor {
        if self.on_elements {
            return self.select_element(condition, a, b);
        }
        let (dtype, shape) = (self.common_dtype(a, b), self.broadcast(&condition.shape, &a.shape));
        let shape = self.broadcast(&shape, &b.shape);
        let held = if is_bool(&dtype) { self.held_as(a) } else { dtype.clone() };
        let [a, b] = [a, b].map(|x| self.operand_of(x, &shape, &held));
        let condition = if self.builds && self.target.may_reach_linalg() {
            let floating = self.floating(&held);
            self.operand_of(condition, &shape, &floating)
        } else {
            condition.clone().into()
        };
        Tensor { dtype, ..self.primitive("select", &[condition, a, b], Tensor::new(shape, held)) }
    }

    pub(super) fn tensor_function(
        &mut self,
        builtin: &'static Builtin,
        arguments: &[Value],
    ) -> Value {
        let name = builtin.name;
        if !builtin.parameters.iter().all(|it| it.takes_scalar) {
            return self.structural_function(builtin, arguments);
        }
        let operands: Vec<_> = arguments.iter().map(|it| self.tensor(it)).collect();
        let unary =
            Unary::ALL.iter().find(|op| op.name() == name).map(|&op| self.unary(op, &operands[0]));
        let binary = Binary::ALL
            .iter()
            .find(|op| op.name() == name)
            .map(|&op| self.binary(op, &operands[0], &operands[1]));
        match unary.or(binary).or_else(|| self.derived(builtin, operands)) {
            Some(result) => result.into(),
            None => self.unsupported(&format!("`{name}` has no form in C++"), &Ty::Tensor),
        }
    }

    /// A function that the simulator writes with primitives: its record of them is played back.
    fn derived(&mut self, builtin: &Builtin, mut operands: Vec<Tensor>) -> Option<Tensor> {
        let record = |dtype: DType| {
            let g = Graph::default();
            let inputs: Vec<Dynamic> =
                operands.iter().map(|_| g.input(&TensorType::new(vec![], dtype)).into()).collect();
            let result: Traced = (builtin.run)(&g, &inputs).ok()?.get().ok()?;
            Some((g.nodes().to_vec(), result.id(), result.dtype()))
        };
        let ((nodes, result, _), (_, of_integers, dtype)) =
            (record(DType::F32)?, record(DType::I32)?);
        if dtype.is_float() && !self.on_elements {
            let dtype = self.floating(&operands[0].dtype);
            operands[0] = self.cast(&operands[0], &dtype);
        } else if dtype.is_float() {
            operands[0] = self.real_element(&operands[0]);
        }
        // An integer comes out of `round` as it went in.
        let applies = self.is_float(&operands[0].dtype).or(&Code::bool(of_integers > 0));
        let (first, mut is_whole) = (operands[0].clone(), true);
        let play = |printer: &mut Self| {
            let played = printer.play(&nodes, operands).and_then(|it| it.get(result).cloned());
            is_whole = played.is_some();
            played.map_or(Value::Never, Value::from)
        };
        let value = self.branch(&applies, play, |_| first.into());
        is_whole.then(|| self.tensor(&value))
    }

    /// The value of each node, of which the first are the operands.
    fn play(&mut self, nodes: &[Node], mut values: Vec<Tensor>) -> Option<Vec<Tensor>> {
        let uses =
            |id| nodes.iter().flat_map(|it| it.operands.iter()).filter(|it| **it == id).count();
        for node in &nodes[values.len()..] {
            for &id in &node.operands {
                if self.on_elements && uses(id) > 1 {
                    values[id] = self.held_element("element", &values[id]);
                }
            }
            let inputs: Vec<_> = node.operands.iter().map(|&id| values[id].clone()).collect();
            values.push(match (&node.primitive, &inputs[..]) {
                (Primitive::Scalar(Number::Int(value)), _) => {
                    self.scalar(&Code::bool(false), &Code::int(*value))
                }
                (Primitive::Scalar(Number::Float(value)), _) => {
                    self.scalar(&Code::bool(true), &Code::float(*value))
                }
                (Primitive::Unary(op), [x]) => self.unary(*op, x),
                (Primitive::Binary(op, _), [a, b]) => self.binary(*op, a, b),
                (Primitive::Select, [condition, a, b]) => self.select(condition, a, b),
                _ => return None,
            });
        }
        Some(values)
    }
}
