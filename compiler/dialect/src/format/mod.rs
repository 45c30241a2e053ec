//! Assembly formats: the part of ODS's language that every target can be given.

mod check;
mod directive;
mod read;
mod spacing;
mod symbol;
mod write;

pub use directive::{Directive, Part, ReadParts};
pub(crate) use read::read;
pub use symbol::{Piece, parse_symbol_format};
pub(crate) use write::write;

use crate::{AttrKind, Constraint, OpDef};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    /// A keyword, punctuation, a space, `\n`, or nothing, which keeps out a space.
    Literal(String),
    Operand(usize),
    Attr(usize),
    Region(usize),
    Successor(usize),
    Operands,
    Regions,
    Successors,
    AttrDict {
        has_keyword: bool,
    },
    Types(Typed),
    Functional(Typed, Typed),
    /// An attribute or a type of a dialect, without its name.
    Stripped(Box<Element>),
    /// It is there if the element at `anchor` is, and `otherwise` if not.
    Optional {
        elements: Vec<Element>,
        anchor: usize,
        otherwise: Vec<Element>,
    },
    /// `oilist`: each clause starts with a keyword, and may come in any order or not at all.
    Clauses(Vec<Vec<Element>>),
    /// A hand-written directive, with what it reads and writes.
    Custom(String, Vec<Element>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typed {
    Operand(usize),
    Result(usize),
    Operands,
    Results,
}

#[derive(Debug)]
pub struct FormatFault {
    /// In the format's text.
    pub range: Range<usize>,
    pub message: String,
    /// A name that is unknown, and those that are known.
    pub unknown: Option<(String, Vec<String>)>,
}

type Parsed<T> = Result<T, FormatFault>;

const PUNCTUATION: [&str; 15] =
    ["->", ":", ",", "=", "<", ">", "(", ")", "{", "}", "[", "]", "?", "+", "*"];
const DIRECTIVES: [&str; 11] = [
    "attr-dict",
    "attr-dict-with-keyword",
    "operands",
    "regions",
    "successors",
    "type",
    "functional-type",
    "qualified",
    "stripped",
    "oilist",
    "custom",
];
pub(crate) const NEW_LINE: &str = "\\n";

/// Whether a literal is only about spacing.
fn is_blank(literal: &str) -> bool {
    matches!(literal, "" | " " | NEW_LINE)
}

fn fault<T>(range: Range<usize>, message: impl Into<String>) -> Parsed<T> {
    Err(FormatFault { range, message: message.into(), unknown: None })
}

/// `infers` says whether the op infers its results.
pub fn parse_format(text: &str, op: &OpDef, infers: bool) -> Parsed<Vec<Element>> {
    let mut parser = Parser { text, offset: 0, op };
    let mut elements = Vec::new();
    while !parser.rest().is_empty() {
        let start = parser.offset;
        let element = match () {
            () if parser.eat("(") => parser.group(start)?,
            () if parser.eat("oilist") => parser.clauses()?,
            () => parser.element()?,
        };
        elements.push((element, start..parser.offset));
    }
    check::check(&elements, op, infers, 0..text.len())?;
    Ok(elements.into_iter().map(|(element, _)| element).collect())
}

struct Parser<'a> {
    text: &'a str,
    offset: usize,
    op: &'a OpDef,
}

impl<'a> Parser<'a> {
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.offset..].trim_start();
        self.offset = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token);
        self.offset += if is_next { token.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            Ok(())
        } else {
            fault(self.offset..self.offset, format!("expected `{token}`"))
        }
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest();
        let end = rest.find(|it: char| !it.is_ascii_alphanumeric() && !"_-$".contains(it));
        let word = &rest[..end.unwrap_or(rest.len())];
        self.offset += word.len();
        word
    }

    fn unknown<T>(&self, what: &str, word: &str, known: Vec<String>) -> Parsed<T> {
        let (range, message) =
            (self.offset - word.len()..self.offset, format!("unknown {what} `{word}`"));
        Err(FormatFault { range, message, unknown: Some((word.to_owned(), known)) })
    }

    fn group(&mut self, start: usize) -> Parsed<Element> {
        let (mut elements, mut anchors) = (Vec::new(), Vec::new());
        while !self.eat(")") {
            elements.push(self.element()?);
            anchors.extend(self.eat("^").then_some(elements.len() - 1));
        }
        let mut otherwise = Vec::new();
        if self.eat(":") {
            self.expect("(")?;
            while !self.eat(")") {
                otherwise.push(self.element()?);
            }
        }
        self.expect("?")?;
        match anchors[..] {
            [anchor] => Ok(Element::Optional { elements, anchor, otherwise }),
            _ => fault(start..self.offset, "an optional group needs one anchor, marked with `^`"),
        }
    }

    fn clauses(&mut self) -> Parsed<Element> {
        self.expect("(")?;
        let (mut clauses, mut clause) = (Vec::new(), Vec::new());
        while !self.eat(")") {
            match self.eat("|") {
                true => clauses.push(std::mem::take(&mut clause)),
                false => clause.push(self.element()?),
            }
        }
        clauses.push(clause);
        Ok(Element::Clauses(clauses))
    }

    fn custom(&mut self) -> Parsed<Element> {
        self.expect("<")?;
        let name = self.word();
        if !name.starts_with(|it: char| it.is_ascii_uppercase())
            || !name.chars().all(|it| it.is_ascii_alphanumeric())
        {
            return fault(
                self.offset - name.len()..self.offset,
                "expected a name in camel case, like `MyDirective`",
            );
        }
        self.expect(">")?;
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            self.expect(if arguments.is_empty() { "" } else { "," })?;
            arguments.push(
                self.single(
                    "a hand-written directive takes operands, attributes and `type($name)`",
                )?,
            );
        }
        Ok(Element::Custom(name.to_owned(), arguments))
    }

    /// An operand, an attribute, or the type of one operand or result.
    fn single(&mut self, otherwise: &str) -> Parsed<Element> {
        let (start, word) = (self.offset, self.word());
        let element = match word {
            "type" => Element::Types(self.typed("(", ")")?),
            _ if word.starts_with('$') => self.variable(word)?,
            _ => Element::Operands,
        };
        match element {
            Element::Operand(_)
            | Element::Attr(_)
            | Element::Types(Typed::Operand(_) | Typed::Result(_)) => Ok(element),
            _ => fault(start..self.offset, otherwise),
        }
    }

    fn stripped(&mut self) -> Parsed<Element> {
        let refusal = "only an attribute or a type that is one kind of a dialect's can be stripped";
        self.expect("(")?;
        let (start, element) = (self.offset, self.single(refusal)?);
        match element.symbol(self.op) {
            Some(_) => self.expect(")").map(|()| Element::Stripped(element.into())),
            None => fault(start..self.offset, refusal),
        }
    }

    fn literal(&mut self) -> Parsed<String> {
        let start = self.offset - 1;
        let Some((text, _)) = self.text[self.offset..].split_once('`') else {
            return fault(start..self.offset, "this literal is never closed");
        };
        self.offset += text.len() + 1;
        let is_keyword = text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it));
        if is_keyword || PUNCTUATION.contains(&text) || is_blank(text) {
            return Ok(text.to_owned());
        }
        fault(
            start..self.offset,
            format!("a literal is a keyword, or one of {}", PUNCTUATION.join(" ")),
        )
    }

    fn element(&mut self) -> Parsed<Element> {
        if self.eat("`") {
            return self.literal().map(Element::Literal);
        }
        // Everything is written in full unless it is `stripped`, so `qualified` changes nothing.
        if self.eat("qualified(") {
            let element = self.directive()?;
            return self.expect(")").map(|()| element);
        }
        self.directive()
    }

    fn directive(&mut self) -> Parsed<Element> {
        Ok(match self.word() {
            "attr-dict" => Element::AttrDict { has_keyword: false },
            "attr-dict-with-keyword" => Element::AttrDict { has_keyword: true },
            "operands" => Element::Operands,
            "regions" => Element::Regions,
            "successors" => Element::Successors,
            "stripped" => self.stripped()?,
            "custom" => self.custom()?,
            "oilist" => return fault(self.offset..self.offset, "an `oilist` cannot be nested"),
            "type" => Element::Types(self.typed("(", ")")?),
            "functional-type" => Element::Functional(self.typed("(", ",")?, self.typed("", ")")?),
            "" => {
                return fault(
                    self.offset..self.offset,
                    "expected a literal, `$name` or a directive",
                );
            }
            word if word.starts_with('$') => self.variable(word)?,
            word => return self.unknown("directive", word, DIRECTIVES.map(Into::into).into()),
        })
    }

    fn variable(&self, word: &str) -> Parsed<Element> {
        let op = self.op;
        let operands =
            op.operands.iter().enumerate().map(|(i, it)| (&it.name, Element::Operand(i)));
        let attrs = op.attrs.iter().enumerate().map(|(i, it)| (&it.name, Element::Attr(i)));
        let regions = op.regions.iter().enumerate().map(|(i, it)| (&it.name, Element::Region(i)));
        let successors =
            op.successors.iter().enumerate().map(|(i, it)| (&it.name, Element::Successor(i)));
        self.named(
            "operand, attribute or region",
            word,
            operands.chain(attrs).chain(regions).chain(successors).collect(),
        )
    }

    fn named<T: Clone>(&self, what: &str, word: &str, known: Vec<(&String, T)>) -> Parsed<T> {
        match known.iter().find(|(name, _)| word.strip_prefix('$') == Some(name)) {
            Some((_, found)) => Ok(found.clone()),
            None => {
                self.unknown(what, word, known.iter().map(|(it, _)| format!("${it}")).collect())
            }
        }
    }

    fn typed(&mut self, before: &str, after: &str) -> Parsed<Typed> {
        self.expect(before)?;
        let op = self.op;
        let operands = op.operands.iter().enumerate().map(|(i, it)| (&it.name, Typed::Operand(i)));
        let results = op.results.iter().enumerate().map(|(i, it)| (&it.name, Typed::Result(i)));
        let typed = match self.word() {
            "operands" => Typed::Operands,
            "results" => Typed::Results,
            word => self.named("operand or result", word, operands.chain(results).collect())?,
        };
        self.expect(after).map(|()| typed)
    }
}

impl Element {
    /// The element, and all that are inside it.
    pub fn flattened(&self) -> Vec<&Self> {
        let inside: Vec<_> = match self {
            Self::Optional { elements, otherwise, .. } => {
                elements.iter().chain(otherwise).collect()
            }
            Self::Clauses(clauses) => clauses.iter().flatten().collect(),
            Self::Custom(_, arguments) => arguments.iter().collect(),
            Self::Stripped(inner) => vec![inner],
            _ => Vec::new(),
        };
        [self].into_iter().chain(inside.into_iter().flat_map(Self::flattened)).collect()
    }

    /// The name of the dialect's attribute or type that this element always is.
    pub fn symbol<'o>(&self, op: &'o OpDef) -> Option<&'o str> {
        let constraint = match self {
            Self::Attr(index) if let AttrKind::Other(it) = &op.attrs[*index].kind => it,
            Self::Types(typed) => &op.ports().nth(typed.ports(op).start)?.constraint,
            _ => return None,
        };
        if let Constraint::Symbol(name, _) = constraint { Some(name) } else { None }
    }

    fn unstripped(&self) -> &Self {
        if let Self::Stripped(inner) = self { inner } else { self }
    }
}

impl Typed {
    /// Positions among the op's operands and then its results.
    pub fn ports(self, op: &OpDef) -> Range<usize> {
        let operands = op.operands.len();
        match self {
            Self::Operand(index) => index..index + 1,
            Self::Result(index) => operands + index..operands + index + 1,
            Self::Operands => 0..operands,
            Self::Results => operands..operands + op.results.len(),
        }
    }
}
