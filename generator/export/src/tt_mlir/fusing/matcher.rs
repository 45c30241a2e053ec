//! A form as the C++ that matches it, and what that captures.

use super::super::call::variable;
use super::super::target::Source;
use super::form::Form;
use emit::cpp::Code;
use formula::{Expr, Operator, Ty};
use model::Op;
use sim::{Binary, Unary};
use std::collections::{BTreeMap, BTreeSet};

/// What only the match shows, with the formula's word on it.
pub enum Capture<'f> {
    /// What these numbers come to as terms or as factors.
    Number(Operator, Vec<(Expr, bool)>),
    Reduction {
        input: &'f Expr,
        axes: &'f Expr,
    },
    Call(&'f Op, &'f [Expr]),
}

/// What becomes of some operands where they are terms or factors.
#[derive(Clone, Copy)]
pub enum Parts<'f> {
    Without(&'f [usize]),
    Optional(&'f [usize]),
}

pub struct Matcher<'f> {
    source: &'f Source<'f>,
    own: &'f Op,
    parts: Parts<'f>,
    /// The declarations in the struct `matched`.
    pub members: Vec<String>,
    /// The statements that define `formula`.
    pub statements: Vec<String>,
    pub operands: BTreeMap<usize, Code>,
    pub captures: Vec<(Code, Capture<'f>)>,
    /// How many ops it matches, roughly.
    pub size: usize,
    /// Whether it knows some function only as one op, and so not as `opc` writes it out.
    pub lacks_primitives: bool,
    shared: BTreeMap<usize, String>,
    names: BTreeSet<String>,
}

impl<'f> Matcher<'f> {
    pub fn of(source: &'f Source<'f>, own: &'f Op, form: &'f Form<'f>, parts: Parts<'f>) -> Self {
        let (members, statements, operands, captures, size, shared, names) = Default::default();
        let mut all = Self {
            source,
            own,
            parts,
            members,
            statements,
            operands,
            captures,
            size,
            lacks_primitives: false,
            shared,
            names,
        };
        let formula = all.text(form, None);
        all.statements.push(format!("Matcher formula = {formula};"));
        all
    }

    fn member(&mut self, class: &str, wanted: &str, ty: Ty) -> Code {
        let wanted = variable(wanted);
        let mut names = [wanted.clone()].into_iter().chain((2..).map(|it| format!("{wanted}{it}")));
        let name = names.find(|it| self.names.insert(it.clone())).unwrap_or_default();
        self.members.push(format!("{class} {name};"));
        Code::atom(format!("matched.{name}"), ty)
    }

    fn capture(&mut self, class: &str, name: &str, capture: Capture<'f>) -> Code {
        let ty = if matches!(capture, Capture::Number(..)) { Ty::Float } else { Ty::Opaque };
        let member = self.member(class, name, ty);
        self.captures.push((member.clone(), capture));
        member
    }

    fn class(&self, op: &Op) -> String {
        self.source.class_of(&op.signature.full_name()).unwrap_or_default()
    }

    fn list(
        &mut self,
        parts: impl IntoIterator<Item = &'f Form<'f>>,
        scale: Option<&Code>,
    ) -> String {
        ir::join(Vec::from_iter(parts.into_iter().map(|it| self.text(it, scale))), ", ")
    }

    fn chain(
        &mut self,
        operator: Operator,
        parts: &'f [Form<'f>],
        numbers: &[(Expr, bool)],
    ) -> String {
        let (Parts::Without(chosen) | Parts::Optional(chosen)) = self.parts;
        let (mut optional, required): (Vec<_>, Vec<_>) =
            parts.iter().partition(|it| matches!(it, Form::Operand(at) if chosen.contains(at)));
        optional.retain(|_| matches!(self.parts, Parts::Optional(_)));
        if let ([only], [], Parts::Without(_)) = (&required[..], numbers, self.parts) {
            return self.text(only, None);
        }
        let is_product = operator == Operator::Mul;
        let (function, noun) =
            if is_product { ("m_Factors", "scale") } else { ("m_Terms", "offset") };
        let number = (!numbers.is_empty())
            .then(|| self.capture("double", noun, Capture::Number(operator, numbers.to_vec())));
        let parts = required.into_iter().chain(optional.iter().copied());
        let parts = self.list(parts, number.as_ref().filter(|_| is_product));
        let number = number.map(|it| format!(", &{it}"));
        let rest = match optional.len() {
            0 => number.unwrap_or_default(),
            count => {
                let number = number.unwrap_or(format!(", /*{noun}=*/nullptr"));
                format!("{number}, /*optional=*/{count}")
            }
        };
        format!("{function}({{{parts}}}{rest})")
    }

    /// `scale` is that of the product which `form` is a factor of.
    fn text(&mut self, form: &'f Form<'f>, scale: Option<&Code>) -> String {
        self.size += usize::from(!matches!(form, Form::Shared(..)));
        match form {
            Form::Operand(index) => {
                if !self.operands.contains_key(index) {
                    let name = &self.own.signature.operands[*index].name;
                    let member = self.member("Value", name, Ty::Tensor);
                    self.operands.insert(*index, member);
                }
                format!("m_Operand({})", self.operands[index])
            }
            Form::Number(number) => {
                let numbers = Capture::Number(Operator::Mul, vec![(number.clone(), false)]);
                format!("m_Number({})", self.capture("double", "number", numbers))
            }
            Form::Fixed(number) => format!("m_Fixed({})", Code::float(*number)),
            Form::Either(forms) if let [only] = &forms[..] => {
                self.lacks_primitives = true;
                self.text(only, None)
            }
            Form::Either(forms) => format!("m_Either({})", self.list(forms, None)),
            Form::Shared(local, first) => {
                if let Some(first) = first {
                    let (first, member) =
                        (self.text(first, None), self.member("Value", &local.name, Ty::Tensor));
                    let name = format!("{}Matcher", member.to_string().replace("matched.", ""));
                    self.statements.push(format!("Matcher {name} = m_Shared({member}, {first});"));
                    self.shared.insert(local.id, name);
                }
                self.shared[&local.id].clone()
            }
            Form::Chain { operator, parts, numbers } => self.chain(*operator, parts, numbers),
            Form::Reduction { op, part, input, axes } => {
                let name = &op.signature.name;
                let found = self.capture("Reduction", name, Capture::Reduction { input, axes });
                match (self.text(part, None), scale.filter(|_| name == "sum")) {
                    (part, Some(scale)) => format!("m_SumOrMean({found}, {scale}, {part})"),
                    (part, None) => format!("m_Reduction<{}>({found}, {part})", self.class(op)),
                }
            }
            Form::Elementwise { op, primitive, parts } => {
                let (class, parts) = (self.class(op), self.list(parts, None));
                match Binary::ALL.iter().find(|it| it.name() == primitive) {
                    Some(Binary::Add | Binary::Mul | Binary::Min | Binary::Max) => {
                        format!("m_Commuted<{class}>({parts})")
                    }
                    it if it.is_some_and(|it| it.gives_bool())
                        || primitive == Unary::Not.name() =>
                    {
                        format!("m_Condition<{class}>({{{parts}}})")
                    }
                    _ => format!("m_Apply<{class}>({{{parts}}})"),
                }
            }
            Form::Call { op, parts, arguments } => {
                let name = format!("{}_op", op.signature.name);
                let found = self.capture(&self.class(op), &name, Capture::Call(op, arguments));
                format!("m_Apply({found}, {{{}}})", self.list(parts, None))
            }
        }
    }
}
