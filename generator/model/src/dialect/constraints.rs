//! Reads constraints on types, and the names by which keys refer to what dialects declare.

use super::{Declarations, dialect_of};
use dialect::{AttrKind, Constraint, Container, SymbolDef};
use ir::{Reader, Result};
use text::{Diagnostic, Diagnostics, Node, Text, suggestion};

const CLASSES: [(&str, Constraint); 6] = [
    ("any", Constraint::Any),
    ("_", Constraint::Any),
    ("int", Constraint::Int),
    ("float", Constraint::Float),
    ("signless", Constraint::Signless),
    ("function", Constraint::Function),
];
const MAX_DEPTH: usize = 20;

/// The place from which keys are read: one dialect, among all that has been declared.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub declared: &'a Declarations,
    pub dialect: &'a str,
    pub diagnostics: &'a Diagnostics,
}

fn one_of(choices: Vec<Constraint>) -> Constraint {
    let flat = choices.into_iter().flat_map(|choice| match choice {
        Constraint::OneOf(inner) => inner,
        other => vec![other],
    });
    let mut choices: Vec<_> = flat.collect();
    if choices.len() == 1 { choices.remove(0) } else { Constraint::OneOf(choices) }
}

fn alternatives(
    reader: &mut Reader,
    mut read: impl FnMut(&mut Reader) -> Result<Constraint>,
) -> Result<Constraint> {
    let mut choices = vec![read(reader)?];
    while reader.eat("|") {
        choices.push(read(reader)?);
    }
    Ok(one_of(choices))
}

/// A name with its `!` or `#`.
fn leading_name(text: &str) -> &str {
    let is_end =
        |&(at, char): &(usize, char)| !char.is_alphanumeric() && !"_.".contains(char) && at > 0;
    &text[..text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at)]
}

impl Site<'_> {
    /// The full name of one of `known`, which a key may give without its own dialect.
    pub fn resolve<'k>(
        self,
        text: &Text,
        what: &str,
        known: impl Iterator<Item = &'k String> + Clone,
    ) -> Option<String> {
        let own = format!("{}.{}", self.dialect, text.value);
        let named = |name: &String| known.clone().find(|it| *it == name).cloned();
        named(&own).or_else(|| named(&text.value)).or_else(|| {
            if self.declared.broken.contains(&own) || self.declared.broken.contains(&text.value) {
                return None;
            }
            let prefix = format!("{}.", self.dialect);
            let is_bare = !text.value.contains('.');
            let shown =
                known.clone().filter(|it| !is_bare || it.starts_with(&prefix) || !it.contains('.'));
            let shown = shown.map(|it| it.strip_prefix(&prefix).filter(|_| is_bare).unwrap_or(it));
            self.diagnostics.unknown(text.span, what, &text.value, shown)
        })
    }

    /// One constraint, or a list of which one must hold. A mistake gives `Any`.
    pub fn constraint(self, node: &Node) -> Constraint {
        let choices =
            node.one_or_many().iter().map(|it| self.constraint_in(it.text(self.diagnostics)?, '!'));
        match choices.collect::<Vec<_>>().into_iter().collect::<Option<Vec<_>>>() {
            Some(choices) if choices.is_empty() => {
                self.diagnostics.error(node.span, "expected at least one type");
                Constraint::Any
            }
            choices => choices.map_or(Constraint::Any, one_of),
        }
    }

    /// `sigil` is `!` for a type, and `#` for an attribute.
    pub fn constraint_in(self, text: &Text, sigil: char) -> Option<Constraint> {
        let read = |reader: &mut Reader| alternatives(reader, |it| self.choice(it, sigil, 0));
        let error = match Reader::whole(&text.value, self.declared.symbols.syntax(), read) {
            Ok(constraint) => return Some(constraint),
            Err(error) => error,
        };
        let column = error.position.map_or(0, |it| it.column as usize - 1);
        let start = text.value.char_indices().nth(column).map_or(text.value.len(), |(at, _)| at);
        let name = leading_name(&text.value[start..]);
        let symbols = self.declared.symbols.symbols().map(|it| it.name.as_str());
        let plain = CLASSES.iter().map(|it| it.0).chain(ir::DType::ALL.iter().map(|it| it.name()));
        let known = symbols.filter(|it| it.starts_with(sigil));
        let qualified = format!("{sigil}{}.{name}", self.dialect);
        let help = match self.declared.symbols.symbol(&qualified) {
            Some(_) => Some(format!("did you mean `{qualified}`?")),
            None if name.starts_with(sigil) => suggestion(name, known),
            None => suggestion(
                name,
                plain
                    .chain([
                        "index",
                        "tensor",
                        "tensor_of",
                        "memref",
                        "memref_of",
                        "vector",
                        "vector_of",
                        "complex",
                        "complex_of",
                    ])
                    .chain(known),
            ),
        };
        let help = help.filter(|_| self.declared.symbols.symbol(name).is_none());
        self.diagnostics.report(
            Diagnostic::new(text.locate(start..start + name.len()), error.message).help(help),
        )
    }

    fn choice(self, reader: &mut Reader, sigil: char, depth: usize) -> Result<Constraint> {
        let (start, ahead) = (reader.offset(), reader.ahead());
        if depth > MAX_DEPTH {
            return reader
                .fail_at(start, format!("a constraint nests at most {MAX_DEPTH} levels deep"));
        }
        let name = leading_name(ahead);
        let is_bare = !ahead[name.len()..].starts_with('<');
        let mut classes =
            CLASSES.into_iter().chain(Container::ALL.map(|it| (it.name(), it.of(Constraint::Any))));
        if let Some((_, class)) =
            classes.find(|it| it.0 == name && is_bare && (sigil == '!' || it.1 == Constraint::Any))
        {
            return reader.expect(name).map(|()| class);
        }
        let is_named = |it: &Container| sigil == '!' && name.strip_suffix("_of") == Some(it.name());
        if let Some(container) = Container::ALL.into_iter().find(is_named) {
            reader.expect(name)?;
            reader.expect("<")?;
            let element = alternatives(reader, |it| self.choice(it, sigil, depth + 1))?;
            return reader.expect(">").map(|()| container.of(element));
        }
        let symbol = self.declared.symbols.symbol(name).filter(|_| name.starts_with(sigil));
        match symbol.filter(|it| self.declared.symbols.is_closed(dialect_of(&it.name))) {
            Some(symbol) => self.symbol(symbol, reader, depth),
            None if sigil == '!' => Ok(Constraint::Exact(reader.ty()?.to_string())),
            None => Ok(Constraint::Exact(reader.attribute()?.to_string())),
        }
    }

    fn symbol(self, symbol: &SymbolDef, reader: &mut Reader, depth: usize) -> Result<Constraint> {
        reader.expect(&symbol.name)?;
        let mut params = Vec::new();
        if !symbol.params.is_empty() && reader.eat("<") {
            for param in &symbol.params {
                reader.expect(if params.is_empty() { "" } else { "," })?;
                params.push(alternatives(reader, |reader| match &param.kind {
                    AttrKind::Type(_) => self.choice(reader, '!', depth + 1),
                    AttrKind::Other(_) => self.choice(reader, '#', depth + 1),
                    _ if reader.eat("_") => Ok(Constraint::Any),
                    kind => {
                        let (start, value) = (reader.offset(), kind.read(reader, true)?);
                        match kind.decode(Some(&value)) {
                            Some(_) => Ok(Constraint::Exact(value.to_string())),
                            None => reader.fail_at(start, format!("expected {kind}")),
                        }
                    }
                })?);
            }
            reader.expect(">")?;
        }
        let exact = params.iter().filter_map(|param| match param {
            Constraint::Exact(text) => ir::parse_attribute(text).ok(),
            _ => None,
        });
        let exact: Vec<_> = exact.collect();
        Ok(match exact.len() == symbol.params.len() {
            true => Constraint::Exact(symbol.text(&exact)),
            false => Constraint::Symbol(symbol.name.clone(), params),
        })
    }
}
