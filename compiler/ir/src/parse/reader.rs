//! The part of the parser that a dialect's own syntax is read with.

use super::Parser;
use crate::{Attribute, Attributes, DType, Operation, Region, Result, Syntax, Type, Value};

pub struct Reader<'p, 'a>(pub(super) &'p mut Parser<'a>);

impl<'a> Reader<'_, 'a> {
    /// Lets `read` take `text` apart, all of it.
    pub fn whole<T>(
        text: &str,
        syntax: Option<&dyn Syntax>,
        read: impl FnOnce(&mut Reader) -> Result<T>,
    ) -> Result<T> {
        let mut parser = Parser::new(text);
        parser.syntax = syntax;
        let value = read(&mut Reader(&mut parser))?;
        parser.expect_end().map(|()| value)
    }

    /// Lets `read` take the start of `text` apart.
    pub fn start<T>(text: &str, read: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        read(&mut Reader(&mut Parser::new(text)))
    }

    /// The text from the next token on.
    pub fn ahead(&mut self) -> &'a str {
        self.0.peek();
        self.0.rest()
    }

    /// Whether `token` comes next with no space before it.
    pub fn touches(&self, token: char) -> bool {
        self.0.rest().starts_with(token)
    }

    pub fn offset(&mut self) -> usize {
        self.0.next_offset()
    }

    /// Where `name`, which has just been read, starts.
    pub fn offset_behind(&self, name: &str) -> usize {
        self.0.text.floor_char_boundary(self.0.offset.saturating_sub(name.len()))
    }

    /// Takes a keyword or punctuation, if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        match token.starts_with(|char: char| char.is_alphabetic() || char == '_') {
            true => self.0.eat_keyword(token),
            false => self.0.eat(token),
        }
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn expected<T>(&mut self, what: &str) -> Result<T> {
        self.0.expected(what)
    }

    pub fn fail_at<T>(&self, offset: usize, message: impl Into<String>) -> Result<T> {
        self.0.fail_at(offset, message)
    }

    pub fn word(&mut self) -> &'a str {
        self.0.word()
    }

    pub fn ty(&mut self) -> Result<Type> {
        self.0.ty()
    }

    pub fn attribute(&mut self) -> Result<Attribute> {
        self.0.attribute()
    }

    /// A number that is written without its type.
    pub fn scalar(&mut self, dtype: DType) -> Result<Attribute> {
        self.0.scalar(dtype)
    }

    pub fn optional_dictionary(&mut self) -> Result<Attributes> {
        self.0.optional_dictionary()
    }

    /// A use of a value, and its offset.
    pub fn value(&mut self) -> Result<(Value, usize)> {
        self.0.value()
    }

    pub fn type_of(&self, value: Value) -> &Type {
        &self.0.values[value]
    }

    /// Checks `uses` against the types that are written for them.
    pub fn typed(&mut self, uses: &[(Value, usize)], types: &[Type]) -> Result<Vec<Value>> {
        self.0.typed_operands(uses, types)
    }

    pub fn region(&mut self) -> Result<Region> {
        self.0.region(Vec::new(), false)
    }

    /// The text from an opening bracket to the one that closes it.
    pub fn bracketed(&mut self) -> Result<&'a str> {
        if self.ahead().starts_with(['<', '(', '[', '{']) {
            self.0.balanced()
        } else {
            self.expected("`<`")
        }
    }

    /// A label such as `^bb1`, as [`Operation::successors`] holds it while its region is read.
    pub fn successor(&mut self) -> Result<u32> {
        self.0.successor()
    }

    /// An integer that is written without its type.
    pub fn integer(&mut self) -> Result<i128> {
        let start = self.offset();
        match self.0.number()? {
            crate::Number::Int(value) => Ok(value),
            crate::Number::Float(_) => self.fail_at(start, "expected an integer"),
        }
    }

    /// What follows the name of an op that is written as `func.func` is.
    pub fn function(&mut self, op: &mut Operation) -> Result<()> {
        self.0.function(op)
    }
}
