//! The format of a dialect's type or attribute.

use super::spacing::Spacing;
use super::{NEW_LINE, Parsed, Parser, fault, is_blank};
use crate::{AttrDef, AttrKind, OpDef, SymbolDef};
use ir::{Attribute, Reader, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Literal(String),
    Param(usize),
    /// All of them, with commas between.
    Params,
    /// All of them as `name = value`, in any order.
    Struct,
}

pub fn parse_symbol_format(text: &str, params: &[AttrDef]) -> Parsed<Vec<Piece>> {
    let mut parser = Parser { text, offset: 0, op: &OpDef::default() };
    let mut pieces = Vec::new();
    while !parser.rest().is_empty() {
        pieces.push(if parser.eat("`") {
            Piece::Literal(parser.literal()?)
        } else if parser.eat("struct") {
            ["(", "params", ")"]
                .iter()
                .try_for_each(|it| parser.expect(it))
                .map(|()| Piece::Struct)?
        } else if parser.eat("params") {
            Piece::Params
        } else {
            let (word, known) =
                (parser.word(), params.iter().enumerate().map(|(at, it)| (&it.name, at)));
            Piece::Param(parser.named("parameter", word, known.collect())?)
        });
    }
    if pieces.contains(&Piece::Literal(NEW_LINE.into())) {
        return fault(0..text.len(), "a type or an attribute is on one line");
    }
    let count = |at| {
        pieces
            .iter()
            .filter(|it| [Piece::Param(at), Piece::Params, Piece::Struct].contains(it))
            .count()
    };
    match (0..params.len()).find(|&at| count(at) != 1) {
        Some(at) => {
            fault(0..text.len(), format!("the format must have `{}` once", params[at].name))
        }
        None if params.is_empty() => fault(0..text.len(), "only what has parameters has a format"),
        None => Ok(pieces),
    }
}

fn literal(text: &str) -> Piece {
    Piece::Literal(text.to_owned())
}

/// Also takes a parameter as a whole attribute, which is how IRDL prints it.
fn read_param(param: &AttrDef, reader: &mut Reader) -> Result<Attribute> {
    let ahead = reader.ahead();
    let is_typed = || {
        let end = ahead.find([',', '>', ':']);
        end.is_some_and(|end| ahead[end..].starts_with(':'))
    };
    match param.kind {
        AttrKind::Int(_) | AttrKind::Float(_) | AttrKind::Enum(_) if is_typed() => {
            reader.attribute()
        }
        AttrKind::DenseArray(_) if ahead.starts_with("array") => reader.attribute(),
        _ => param.kind.read(reader, true),
    }
}

impl SymbolDef {
    /// Its format as it is printed, in literals and single parameters.
    fn pieces(&self) -> Vec<Piece> {
        let listed = |is_keyed: bool| {
            let each = self.params.iter().enumerate().flat_map(move |(at, param)| {
                let key = is_keyed.then(|| [literal(&param.name), literal("=")]);
                [literal(",")]
                    .into_iter()
                    .chain(key.into_iter().flatten())
                    .chain([Piece::Param(at)])
            });
            each.skip(1).collect()
        };
        let usual = [literal("<"), Piece::Params, literal(">")];
        let format = if self.format.is_empty() && !self.params.is_empty() {
            &usual
        } else {
            &self.format[..]
        };
        let pieces = format.iter().flat_map(|piece| match piece {
            Piece::Params | Piece::Struct => listed(*piece == Piece::Struct),
            other => vec![other.clone()],
        });
        pieces.collect()
    }

    /// What follows the name of the value that has these parameters.
    pub(crate) fn body(&self, params: &[Attribute]) -> String {
        let (mut text, mut spacing) = (String::new(), Spacing::USUAL);
        for piece in self.pieces() {
            match piece {
                Piece::Literal(it) => text.extend([spacing.before_literal(&it), &it]),
                Piece::Param(at) => text.extend([
                    spacing.before_value(),
                    &self.params[at].kind.text(&params[at], true),
                ]),
                Piece::Params | Piece::Struct => {}
            }
        }
        text
    }

    pub(crate) fn read_body(&self, reader: &mut Reader) -> Result<Vec<Attribute>> {
        let mut params = vec![None; self.params.len()];
        let is_keyed = self.format.contains(&Piece::Struct);
        for piece in if is_keyed { self.format.clone() } else { self.pieces() } {
            match piece {
                Piece::Literal(text) if is_blank(&text) => {}
                Piece::Literal(text) => reader.expect(&text)?,
                Piece::Param(at) if self.format.is_empty() => {
                    params[at] = Some(read_param(&self.params[at], reader)?)
                }
                Piece::Param(at) => params[at] = Some(self.params[at].kind.read(reader, true)?),
                Piece::Params | Piece::Struct => self.read_keyed(reader, &mut params)?,
            }
        }
        Ok(params.into_iter().flatten().collect())
    }

    fn read_keyed(&self, reader: &mut Reader, params: &mut [Option<Attribute>]) -> Result<()> {
        for count in 0..params.len() {
            reader.expect(if count == 0 { "" } else { "," })?;
            let open = || self.params.iter().enumerate().filter(|(at, _)| params[*at].is_none());
            let Some((at, param)) = open().find(|(_, it)| reader.eat(&it.name)) else {
                return reader
                    .expected(&ir::join(open().map(|(_, it)| format!("`{}`", it.name)), " or "));
            };
            reader.expect("=")?;
            params[at] = Some(param.kind.read(reader, true)?);
        }
        Ok(())
    }
}
