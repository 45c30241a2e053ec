//! A C++ expression as a tree, and how it is spelled.

use formula::{Level, Operator};
use ir::join;
use std::fmt;

/// Round the number of a variable that has no name yet, so that a target can put it into a text.
const MARKS: [char; 2] = ['«', '»'];
pub(super) const SHAPE: &str = "getShape()";
pub(super) const TO_VECTOR: &str = "llvm::to_vector";
pub(super) const WIDEN: &str = "static_cast<int64_t>";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// A name, a type, a literal, or whatever else needs no parentheses and has no variable.
    Text(String),
    /// Texts and the terms between them.
    Joined(Vec<Term>),
    Int(i128),
    Variable(usize),
    Call(Box<Term>, Vec<Term>),
    /// A new `SmallVector` of that type, and what its constructor takes.
    Vector(Box<Term>, Vec<Term>),
    /// The items in braces, after a type that may be empty.
    Braces(Box<Term>, Vec<Term>),
    /// A builder, an op's class, and the arguments, which start with the location.
    Create(Box<Term>, String, Vec<Term>),
    /// A diagnostic, and what goes into it.
    Stream(Box<Term>, Vec<Term>),
    /// A member, or a call of one that takes no variable.
    Member(Box<Term>, String),
    Prefix(char, Box<Term>),
    /// An MLIR handle as a bool.
    IsSet(Box<Term>),
    Return(Box<Term>),
    Index(Box<Term>, Box<Term>),
    Binary(Box<Term>, Operator, Box<Term>),
    /// A type, and what is declared to have it.
    Declare(Box<Term>, Box<Term>),
    Assign(Box<Term>, Box<Term>),
    Choice(Box<[Term; 3]>),
}
use Term::*;

/// `terms![code, "nullptr"]`
#[macro_export]
macro_rules! terms {
    ($($part:expr),* $(,)?) => { vec![$($crate::cpp::Term::from($part)),*] };
}

/// The parts of a term from left to right, borrowed as the term is.
macro_rules! parts {
    ($term:expr, $iter:ident, $unbox:ident) => {
        match $term {
            Text(_) | Int(_) | Variable(_) => Vec::new(),
            Joined(all) => all.$iter().collect(),
            Choice(all) => all.$iter().collect(),
            Call(a, rest)
            | Vector(a, rest)
            | Braces(a, rest)
            | Create(a, _, rest)
            | Stream(a, rest) => [a.$unbox()].into_iter().chain(rest).collect(),
            Member(a, _) | Prefix(_, a) | IsSet(a) | Return(a) => vec![a.$unbox()],
            Index(a, b) | Binary(a, _, b) | Declare(a, b) | Assign(a, b) => {
                vec![a.$unbox(), b.$unbox()]
            }
        }
    };
}

/// A target's text, with the variables that it has put in.
impl<T: AsRef<str>> From<T> for Term {
    fn from(text: T) -> Self {
        let piece = |(at, piece): (usize, &str)| match piece.parse() {
            Ok(variable) if at % 2 == 1 => Some(Variable(variable)),
            _ => (!piece.is_empty()).then(|| Text(piece.to_owned())),
        };
        let pieces: Vec<_> = text.as_ref().split(MARKS).enumerate().filter_map(piece).collect();
        <[Self; 1]>::try_from(pieces).map_or_else(Joined, |[only]| only)
    }
}

impl From<&Term> for Term {
    fn from(term: &Term) -> Self {
        term.clone()
    }
}

impl Term {
    pub const EMPTY: Self = Joined(Vec::new());

    pub fn call(function: impl Into<Self>, arguments: Vec<Self>) -> Self {
        Call(function.into().into(), arguments)
    }

    pub fn braces(ty: impl Into<Self>, items: Vec<Self>) -> Self {
        Braces(Box::new(ty.into()), items)
    }

    pub fn member(&self, name: &str) -> Self {
        Member(self.clone().into(), name.to_owned())
    }

    pub fn method(&self, name: &str, arguments: Vec<Self>) -> Self {
        Self::call(self.member(name), arguments)
    }

    pub fn prefixed(&self, sign: char) -> Self {
        match (sign, self) {
            ('*', Prefix('&', inner)) => (**inner).clone(),
            _ => Prefix(sign, self.clone().into()),
        }
    }

    pub fn index(&self, at: impl Into<Self>) -> Self {
        Index(self.clone().into(), at.into().into())
    }

    pub fn binary(&self, op: Operator, other: &Self) -> Self {
        Binary(self.clone().into(), op, other.clone().into())
    }

    pub fn declared(&self, ty: &str) -> Self {
        Declare(Box::new(ty.into()), self.clone().into())
    }

    pub fn set_to(&self, value: impl Into<Self>) -> Self {
        Assign(self.clone().into(), value.into().into())
    }

    pub fn as_variable(&self) -> Option<usize> {
        if let Variable(variable) = self { Some(*variable) } else { None }
    }

    /// `x`, if this is `x.member`.
    pub fn owner(&self, member: &str) -> Option<&Self> {
        if let Member(owner, name) = self { (name == member).then_some(owner) } else { None }
    }

    /// `x`, if this is `function(x, ..)`.
    pub fn argument_of(&self, function: impl Into<Self>) -> Option<&Self> {
        let Call(callee, arguments) = self else { return None };
        arguments.first().filter(|_| **callee == function.into())
    }

    /// `list.size()`, if this is that as an `int64_t`.
    pub(super) fn uncast(&self) -> &Self {
        self.argument_of(WIDEN).filter(|it| it.owner("size()").is_some()).unwrap_or(self)
    }

    /// Whether it is what the code round the function calls something, or what that points to.
    pub(super) fn is_name(&self) -> bool {
        match self {
            Text(text) => text.chars().all(char::is_alphanumeric),
            Prefix('*', pointer) => pointer.is_name(),
            _ => false,
        }
    }

    /// Such as `stride[0]`.
    pub(super) fn is_entry(&self) -> bool {
        matches!(self, Index(list, at) if matches!((&**list, &**at), (Variable(_), Int(_))))
    }

    /// Whether it makes a `SmallVector`.
    pub(super) fn is_new_list(&self) -> bool {
        matches!(self, Vector(..) | Braces(..)) || self.argument_of(TO_VECTOR).is_some()
    }

    pub(super) fn is_empty_list(&self) -> bool {
        matches!(self, Braces(_, items) if items.is_empty())
    }

    /// It and all that it is made of, from left to right.
    fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut left = vec![self];
        std::iter::from_fn(move || {
            let next = left.pop()?;
            let parts: Vec<&Self> = parts!(next, iter, as_ref);
            left.extend(parts.into_iter().rev());
            Some(next)
        })
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.walk().filter_map(|it| match it {
            Text(text) => Some(&**text),
            Create(_, class, _) => Some(class),
            _ => None,
        })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = usize> {
        self.walk().filter_map(Self::as_variable)
    }

    pub(super) fn substitute(&mut self, variable: usize, value: &Self) {
        if *self == Variable(variable) {
            return self.clone_from(value);
        }
        let parts: Vec<&mut Self> = parts!(self, iter_mut, as_mut);
        parts.into_iter().for_each(|part| part.substitute(variable, value));
    }

    /// As it stands where C++ converts to bool of its own accord.
    pub(super) fn tested(&self) -> &Self {
        if let IsSet(handle) = self { handle } else { self }
    }

    fn level(&self) -> Level {
        match self {
            Choice(_) => Level::Choice,
            Binary(_, op, _) => op.syntax().1,
            Prefix(..) | Int(..0) => Level::Unary,
            _ => Level::Atom,
        }
    }

    pub(super) fn within(&self, level: Level) -> String {
        self.level().fitted(&self.to_string(), level)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Text(text) => f.write_str(text),
            Joined(pieces) => f.write_str(&join(pieces, "")),
            Int(value) if value.unsigned_abs() <= i64::MAX as u128 => write!(f, "{value}"),
            Int(..0) => f.write_str("std::numeric_limits<int64_t>::min()"),
            Int(_) => f.write_str("std::numeric_limits<int64_t>::max()"),
            Variable(variable) => write!(f, "{}{variable}{}", MARKS[0], MARKS[1]),
            Call(callee, all) | Vector(callee, all) => write!(f, "{callee}({})", join(all, ", ")),
            Braces(ty, items) => write!(f, "{ty}{{{}}}", join(items, ", ")),
            Create(builder, class, all) => {
                write!(f, "{builder}.create<{class}>({})", join(all, ", "))
            }
            Stream(diagnostic, parts) => {
                write!(f, "{diagnostic}")?;
                parts.iter().try_for_each(|it| write!(f, " << {}", it.uncast().within(Level::Sum)))
            }
            Member(owner, name) => match &**owner {
                Prefix('*', pointer) => write!(f, "{}->{name}", pointer.within(Level::Atom)),
                _ => write!(f, "{}.{name}", owner.within(Level::Atom)),
            },
            Prefix('!', inner) => write!(f, "!{}", inner.tested().within(Level::Unary)),
            Prefix(sign, inner) => write!(f, "{sign}{}", inner.within(Level::Atom)),
            IsSet(handle) => write!(f, "static_cast<bool>({handle})"),
            Return(value) => write!(f, "return {value}"),
            Index(list, at) => write!(f, "{}[{at}]", list.within(Level::Atom)),
            Binary(a, op, b) => {
                let (sign, level) = op.syntax();
                let side = |it: &Self, usual: Level| match level {
                    Level::And | Level::Or if it.level() == level => it.to_string(),
                    Level::And | Level::Or => it.tested().within(Level::Comparison),
                    Level::Comparison => it.within(Level::Sum),
                    _ => it.within(usual),
                };
                write!(f, "{} {sign} {}", side(a, op.sides().0), side(b, op.sides().1))
            }
            Declare(ty, name) => write!(f, "{ty} {name}"),
            Assign(place, value) => write!(f, "{place} = {value}"),
            Choice(parts) => {
                let [test, a, b] =
                    [parts[0].tested(), &parts[1], &parts[2]].map(|it| it.within(Level::Or));
                write!(f, "{test} ? {a} : {b}")
            }
        }
    }
}
