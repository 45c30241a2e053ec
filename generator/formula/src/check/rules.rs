//! Verifier rules, and the messages that they and `fail` give.

use super::Checker;
use crate::{Builtin, Expr, Kind, Loop, Message, Part, Pattern, Rule, Ty, plain_names_in};
use std::ops::Range;
use text::Text;

enum Piece {
    Text(char),
    Expression(Range<usize>),
    Unmatched(usize),
}

fn pieces(message: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut chars = message.char_indices().peekable();
    while let Some((at, char)) = chars.next() {
        pieces.push(match char {
            '{' | '}' if chars.next_if(|&(_, next)| next == char).is_some() => Piece::Text(char),
            '{' => {
                let mut depth = 1;
                let close = chars.find(|&(_, char)| {
                    depth += i32::from(char == '{') - i32::from(char == '}');
                    depth == 0
                });
                close.map_or(Piece::Unmatched(at), |(end, _)| Piece::Expression(at + 1..end))
            }
            '}' => Piece::Unmatched(at),
            _ => Piece::Text(char),
        });
    }
    pieces
}

fn is_printable(ty: &Ty) -> bool {
    match ty {
        Ty::List(item) | Ty::Optional(item) => is_printable(item) && !matches!(**item, Ty::Enum(_)),
        Ty::Int | Ty::Float | Ty::Number | Ty::Bool | Ty::Text | Ty::DType | Ty::Enum(_) => true,
        ty => *ty == Ty::TYPE || *ty == Ty::ATTRIBUTE,
    }
}

impl Checker<'_> {
    pub(super) fn message(&mut self) -> Option<Message> {
        let (mut message, mut sound) = (Vec::new(), true);
        for piece in pieces(&self.text.value) {
            let part = match (piece, message.last_mut()) {
                (Piece::Text(char), Some(Part::Text(text))) => {
                    text.push(char);
                    continue;
                }
                (Piece::Text(char), _) => Some(Part::Text(char.into())),
                (Piece::Expression(range), _) => self.shown(range).map(Part::Value),
                (Piece::Unmatched(at), _) => {
                    let message = "unmatched brace: write it twice for the brace itself";
                    self.context.diagnostics.fail(self.text.locate(at..at + 1), message)
                }
            };
            sound &= part.is_some();
            message.extend(part);
        }
        sound.then_some(message)
    }

    fn shown(&mut self, range: Range<usize>) -> Option<Expr> {
        let (value, span) = self.part(range, None)?;
        let value = self.settle(value);
        if is_printable(&value.ty) {
            return Some(value);
        }
        self.context
            .diagnostics
            .fail(span, format!("a message cannot show a value of type {}", value.ty))
    }

    /// Checks this checker's text as a condition, with `error` as its message.
    pub fn rule(mut self, error: &Text) -> Option<Rule> {
        let mut names = plain_names_in(&self.text.value);
        for piece in pieces(&error.value) {
            if let Piece::Expression(range) = piece {
                names.extend(plain_names_in(&error.value[range]));
            }
        }
        let mut assumes = Vec::new();
        for name in names {
            if let Some(optional) = self.scope.get(name).filter(|it| it.ty.is_optional()) {
                let (pattern, local) = self.temporary(name, optional.ty.present());
                self.locals.push((name.to_owned(), Some(local)));
                assumes.push((Pattern::Present(pattern.into()), optional));
            }
        }
        let locals = self.locals.clone();
        let message = Checker { locals, ..Checker::new(self.context, self.scope, error) }.message();
        let text = self.text.value.split_whitespace().collect();
        let that = self.check(&Ty::Bool);
        Some(Rule { text, assumes, that: that?, message: message? })
    }

    /// `builtin(value, rest..)`, or nothing if `value` is absent. For the checks that an
    /// attribute's keys ask for, whose argument types the caller has seen to.
    pub fn normalised(
        &self,
        name: &str,
        builtin: &str,
        value: Expr,
        rest: Vec<Expr>,
    ) -> Option<Expr> {
        let (pattern, present) = self.temporary(name, value.ty.present());
        let builtin = Builtin::named(builtin).find(|it| it.parameters[0].ty == present.ty)?;
        let apply = |first| {
            let arguments = [vec![first], rest, vec![Expr::text(name)]].concat();
            Expr::new(Kind::Builtin(builtin, arguments), builtin.returns.clone())
        };
        if !value.ty.is_optional() {
            return Some(apply(value));
        }
        let (arguments, body) = (vec![value], apply(present).into());
        let kind = Kind::Loop { kind: Loop::MapSome, arguments, parameters: vec![pattern], body };
        Some(Expr::new(kind, builtin.returns.clone().optional()))
    }
}
