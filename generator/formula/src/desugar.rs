//! Patterns and choices as tests and names, for the targets that have no `match`.

use crate::{Binding, Builtin, Const, Expr, Kind, Loop, Operator, Pattern, Ty};

/// The id of the local that stands for the matched value. Set it anew for each [`Case`].
pub const SUBJECT: usize = usize::MAX;

/// A pattern. The parts of the subject that it reads have the type `Generic`, and converting an
/// optional to that type gives its content.
#[derive(Default)]
pub struct Case {
    /// `None` always holds.
    pub test: Option<Expr>,
    pub names: Vec<(Binding, Expr)>,
}

impl Expr {
    /// The subject, if there is one, and the arms, of which only the last has no test.
    pub fn as_choice(&self) -> (Option<&Self>, Vec<(Case, Self)>) {
        let otherwise = |value| (Case::default(), value);
        match &self.kind {
            Kind::If(parts) => {
                let [test, yes, no] = (**parts).clone();
                (None, vec![(Case { test: Some(test), names: Vec::new() }, yes), otherwise(no)])
            }
            Kind::Match(subject, arms) => {
                let mut arms: Vec<_> =
                    arms.iter().map(|it| (it.0.as_case(), it.1.clone())).collect();
                arms.truncate(arms.iter().take_while(|it| it.0.test.is_some()).count() + 1);
                // The checker has made sure that some arm matches.
                arms.last_mut().into_iter().for_each(|last| last.0.test = None);
                (Some(subject), arms)
            }
            Kind::Loop { kind: Loop::MapSome, arguments, parameters, body } => {
                let present = Pattern::Present(parameters[0].clone().into()).as_case();
                let some = Self::new(Kind::Convert(body.clone()), self.ty.clone());
                (arguments.first(), vec![(present, some), otherwise(Self::absent(self.ty.clone()))])
            }
            _ => (None, vec![otherwise(self.clone())]),
        }
    }
}

impl Pattern {
    pub fn as_case(&self) -> Case {
        let subject = Kind::Local(Binding { id: SUBJECT, name: String::new() });
        let mut names = Vec::new();
        Case { test: self.test(subject, &mut names), names }
    }

    fn test(&self, part: Kind, names: &mut Vec<(Binding, Expr)>) -> Option<Expr> {
        let part = Box::new(Expr::new(part, Ty::Generic));
        let by =
            |op| move |a: Expr, b: Expr| Expr::new(Kind::Binary(op, a.into(), b.into()), Ty::Bool);
        let ask = |it| Expr::new(Kind::Builtin(it, vec![*part.clone()]), Ty::Bool);
        match self {
            Self::Any => None,
            Self::Bind(binding) => {
                names.push((binding.clone(), *part));
                None
            }
            Self::Const(Const::Absent, _) => Builtin::named("is_none").map(ask).next(),
            Self::Const(Const::Bool(true), _) => Some(*part),
            Self::Const(it, ty) => {
                Some(by(Operator::Eq)(*part, Expr::constant(it.clone(), ty.clone())))
            }
            Self::Present(inner) => {
                let held = inner.test(Kind::Convert(part.clone()), names);
                Builtin::named("is_some").map(ask).chain(held).reduce(by(Operator::And))
            }
            Self::Tuple(items) | Self::List(items) => (items.iter().enumerate())
                .filter_map(|(at, item)| item.test(Kind::Entry(part.clone(), at), names))
                .reduce(by(Operator::And)),
            Self::Or(cases) => {
                let tests = cases.iter().map(|case| case.test(part.kind.clone(), names));
                tests.reduce(|a, b| Some(by(Operator::Or)(a?, b?)))?
            }
        }
    }
}
