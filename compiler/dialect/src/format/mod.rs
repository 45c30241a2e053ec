//! Assembly formats: the part of ODS's language that every target can be given.

mod check;
mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::write;

use crate::OpDef;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    /// A keyword, punctuation, one space, or nothing, which keeps out a space.
    Literal(String),
    Operand(usize),
    Attr(usize),
    Region(usize),
    Operands,
    Regions,
    AttrDict {
        has_keyword: bool,
    },
    Types(Typed),
    Functional(Typed, Typed),
    /// It is there if the element at `anchor` is.
    Optional {
        elements: Vec<Element>,
        anchor: usize,
    },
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
const DIRECTIVES: [&str; 7] = [
    "attr-dict",
    "attr-dict-with-keyword",
    "operands",
    "regions",
    "type",
    "functional-type",
    "qualified",
];

fn fault<T>(range: Range<usize>, message: impl Into<String>) -> Parsed<T> {
    Err(FormatFault { range, message: message.into(), unknown: None })
}

/// `infers` says whether the op infers its results.
pub fn parse_format(text: &str, op: &OpDef, infers: bool) -> Parsed<Vec<Element>> {
    let mut parser = Parser { text, offset: 0, op };
    let mut elements = Vec::new();
    while !parser.rest().is_empty() {
        let start = parser.offset;
        let element = if parser.eat("(") { parser.group(start)? } else { parser.element()? };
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
        self.expect("?")?;
        match anchors[..] {
            [anchor] => Ok(Element::Optional { elements, anchor }),
            _ => fault(start..self.offset, "an optional group needs one anchor, marked with `^`"),
        }
    }

    fn literal(&mut self) -> Parsed<Element> {
        let start = self.offset - 1;
        let Some((text, _)) = self.text[self.offset..].split_once('`') else {
            return fault(start..self.offset, "this literal is never closed");
        };
        self.offset += text.len() + 1;
        let is_keyword = text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it));
        if is_keyword || PUNCTUATION.contains(&text) || matches!(text, "" | " ") {
            return Ok(Element::Literal(text.to_owned()));
        }
        fault(
            start..self.offset,
            format!("a literal is a keyword, or one of {}", PUNCTUATION.join(" ")),
        )
    }

    fn element(&mut self) -> Parsed<Element> {
        if self.eat("`") {
            return self.literal();
        }
        // Everything is written in full here, so `qualified` changes nothing.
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
        self.named(
            "operand, attribute or region",
            word,
            operands.chain(attrs).chain(regions).collect(),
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
    /// The element itself, or those of its group.
    pub fn leaves(&self) -> &[Self] {
        match self {
            Self::Optional { elements, .. } => elements,
            _ => std::slice::from_ref(self),
        }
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
