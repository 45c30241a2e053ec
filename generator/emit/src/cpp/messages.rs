//! The checks of a function, and what they say when they fail.

use super::statements::Role;
use super::{Code, Printer, Term, Value, string_literal};
use formula::{IrTy, Site, Ty};

/// What the function does about an op that it cannot accept.
#[derive(Clone)]
pub enum Failure {
    /// Streams the message into this diagnostic, and returns it.
    Diagnose(String),
    /// Runs this statement, in which `{}` stands for the message as a string.
    Run(String),
}

/// A part of a message.
#[derive(Clone)]
pub enum Said<'a> {
    Text(&'a str),
    Value(Box<Value>),
}

/// `say!["axis ", axis, " is wrong"]`. A text that is no literal goes in brackets.
#[macro_export]
macro_rules! say {
    (@one $text:literal) => { $crate::cpp::Said::Text($text) };
    (@one [$text:expr]) => { $crate::cpp::Said::Text($text) };
    (@one $value:expr) => { $crate::cpp::Said::Value(Box::new($value.clone().into())) };
    ($($part:tt),+) => { [$($crate::say!(@one $part)),+] };
}

impl Printer<'_> {
    /// Leaves the function unless `condition` holds.
    pub fn require(&mut self, condition: &Code, message: &[Said]) {
        self.when(&condition.not(), |printer| printer.refuse(message));
        self.assume(condition);
    }

    /// The same for what any valid op meets.
    pub(super) fn check(&mut self, condition: &Code, message: &[Said]) {
        if self.checks {
            self.require(condition, message);
        } else if self.guarded.is_some() {
            self.assume(condition);
        }
    }

    /// The same for the length of a list. If that is an operand's shape, it speaks of its rank.
    pub(super) fn check_length(&mut self, list: &Value, fits: &Code, wanted: &str, usual: &[Said]) {
        let Some(name) = self.shape_names.get(&list.key()) else { return self.check(fits, usual) };
        let (head, rank) = (format!("{name} must have {wanted}, not "), self.length(list));
        self.check(fits, &say![[&head], rank]);
        if let Some(site) = self.step_site {
            self.reworded.entry(site).or_default().insert(head);
        }
    }

    /// Writes a step of a formula, which a verifier checks only if the rules do not guard it.
    pub(super) fn at_site<T>(&mut self, site: Site, write: impl FnOnce(&mut Self) -> T) -> T {
        let Some(guarded) = &self.guarded else { return write(self) };
        let outer = (self.checks, self.step_site);
        (self.checks, self.step_site) = (!guarded.contains(&site), Some(site));
        let value = write(self);
        (self.checks, self.step_site) = outer;
        value
    }

    /// `handle` as a variable of that class, which must be set.
    pub fn checked(&mut self, class: &str, name: &str, handle: &Code, message: &[Said]) -> Code {
        let handle = self.declare(class, name, handle);
        self.require(&Code::is_set(&handle), message);
        handle
    }

    pub(super) fn refuse(&mut self, message: &[Said]) {
        let failure = self.failure.clone();
        let parts = message.iter().flat_map(|part| match (part, &failure) {
            (Said::Text(text), _) => vec![Code::string(text)],
            (Said::Value(value), Failure::Diagnose(_)) => self.shown(value),
            (Said::Value(_), Failure::Run(_)) => vec![Code::string("...")],
        });
        let parts: Vec<_> = parts.filter(|it| it.as_text() != Some("")).collect();
        let text = |run: &[Code]| {
            Some(string_literal(&run.iter().map(Code::as_text).collect::<Option<String>>()?))
        };
        let statement = match failure {
            Failure::Run(statement) => statement
                .trim_end_matches(';')
                .replace("{}", &text(&parts).unwrap_or_default())
                .into(),
            Failure::Diagnose(diagnostic) => {
                let runs = parts.chunk_by(|a, b| a.as_text().and(b.as_text()).is_some());
                let parts = runs.map(|run| text(run).map_or(run[0].term.clone(), Term::from));
                Term::Return(Term::Stream(Box::new(diagnostic.into()), parts.collect()).into())
            }
        };
        self.states(Role::Refuses, statement);
    }

    /// What goes into a diagnostic for `value`.
    fn shown(&mut self, value: &Value) -> Vec<Code> {
        let text = Code::string;
        vec![match value {
            Value::Items(items, _) | Value::Tuple(items) => {
                let items: Vec<_> = items.iter().map(|item| self.shown(item)).collect();
                return [vec![text("[")], items.join(&text(", ")), vec![text("]")]].concat();
            }
            Value::Maybe(is_there, inner) if self.holds(is_there) => return self.shown(inner),
            Value::Maybe(is_there, _) => is_there.choose(&text("given"), &text("None")),
            Value::Tensor(tensor) => self.type_of(tensor),
            Value::Unset | Value::Never => text(""),
            Value::Code(code) | Value::Number(_, code) => match (code.constant(), &code.ty) {
                _ if code.as_text().is_some() => code.clone(),
                (Some(constant), _) => text(&constant.dynamic().to_string()),
                (_, Ty::Bool) => code.choose(&text("true"), &text("false")),
                (_, Ty::Enum(_)) => Code::call("stringifyEnum", [code], Ty::Text),
                (_, Ty::List(item))
                    if matches!(**item, Ty::Int | Ty::Float | Ty::Text | Ty::DType)
                        || [Ty::TYPE, Ty::ATTRIBUTE].contains(item) =>
                {
                    return vec![text("["), code.clone(), text("]")];
                }
                (_, Ty::List(_)) => text("[...]"),
                (_, Ty::Ir(IrTy::Op(_))) => code.arrow("getName()", Ty::Text),
                (_, Ty::Ir(IrTy::Region)) => text("a region"),
                _ => code.clone(),
            },
        }]
    }
}
