//! Tokens, read straight from the text.

use super::Parser;
use crate::{Error, Position, Result};
use std::borrow::Cow;

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

impl<'a> Parser<'a> {
    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub(super) fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    /// Skips space and comments, and returns the byte after them.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte()? {
                b' ' | b'\n' | b'\t' | b'\r' => self.offset += 1,
                b'/' if self.rest().starts_with("//") => self.skip_line(),
                byte => return Some(byte),
            }
        }
    }

    /// The offset of the next token.
    pub(super) fn next_offset(&mut self) -> usize {
        self.peek();
        self.offset
    }

    #[cold]
    fn skip_line(&mut self) {
        self.offset += self.rest().find('\n').unwrap_or(self.rest().len());
    }

    /// The rest of the text up to and including the first `byte`, or else nothing.
    pub(super) fn up_to(&self, byte: u8) -> &'a str {
        let rest = self.rest();
        rest.bytes().position(|next| next == byte).map_or("", |end| &rest[..=end])
    }

    /// Inlined, so that a token of one byte costs one comparison.
    #[inline(always)]
    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.peek();
        let found = self.text.as_bytes()[self.offset..].starts_with(token.as_bytes());
        self.offset += if found { token.len() } else { 0 };
        found
    }

    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        let start = self.next_offset();
        let found = self.word() == keyword;
        self.offset = if found { self.offset } else { start };
        found
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected_token(token) }
    }

    #[cold]
    fn expected_token(&self, token: &str) -> Result<()> {
        self.expected(&format!("`{token}`"))
    }

    pub(super) fn expect_end(&mut self) -> Result<()> {
        if self.peek().is_none() { Ok(()) } else { self.expected("nothing more") }
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    /// A bare identifier, or nothing.
    pub(super) fn word(&mut self) -> &'a str {
        self.peek();
        self.take_while(is_name_byte)
    }

    /// `%0`, `#alias`, `!dialect.type` or `^bb0`, with its first character.
    pub(super) fn prefixed_name(&mut self) -> Result<&'a str> {
        let start = self.offset;
        self.offset += 1;
        if self.take_while(|byte| is_name_byte(byte) || byte == b'-').is_empty() {
            return self.expected("a name");
        }
        Ok(&self.text[start..self.offset])
    }

    /// `@name` or `@"name"`, without the `@`.
    pub(super) fn symbol(&mut self) -> Result<Cow<'a, str>> {
        self.expect("@")?;
        if self.byte() == Some(b'"') {
            return self.string();
        }
        match self.take_while(is_name_byte) {
            "" => self.expected("a symbol name"),
            name => Ok(name.into()),
        }
    }

    pub(super) fn unsigned<T: std::str::FromStr>(&mut self) -> Result<T> {
        let start = self.next_offset();
        match self.take_while(|byte| byte.is_ascii_digit()) {
            "" => self.expected("a number"),
            digits => digits.parse().or_else(|_| self.fail_at(start, "this number is too large")),
        }
    }

    /// A string with its escapes undone.
    pub(super) fn string(&mut self) -> Result<Cow<'a, str>> {
        let start = self.next_offset();
        let raw = self.raw_string()?;
        if !raw.contains('\\') {
            return Ok(raw.into());
        }
        let (mut bytes, mut rest) = (Vec::new(), raw);
        while let Some((plain, escape)) = rest.split_once('\\') {
            bytes.extend(plain.bytes());
            let (byte, length) = match escape.as_bytes() {
                [b'n', ..] => (Some(b'\n'), 1),
                [b't', ..] => (Some(b'\t'), 1),
                [byte @ (b'"' | b'\\'), ..] => (Some(*byte), 1),
                _ => (escape.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()), 2),
            };
            let Some(byte) = byte else { return self.fail_at(start, "unknown escape in a string") };
            bytes.push(byte);
            rest = &escape[length..];
        }
        bytes.extend(rest.bytes());
        String::from_utf8(bytes)
            .map(Cow::Owned)
            .or_else(|_| self.fail_at(start, "a string is not UTF-8"))
    }

    fn raw_string(&mut self) -> Result<&'a str> {
        self.expect("\"")?;
        let (start, bytes) = (self.offset, self.text.as_bytes());
        let mut end = start;
        loop {
            match bytes.get(end) {
                Some(b'"') => break,
                Some(b'\\') => end += 2,
                Some(b'\n') | None => {
                    return self.fail_at(start - 1, "this string is never closed");
                }
                Some(_) => end += 1,
            }
        }
        self.offset = end + 1;
        Ok(&self.text[start..end])
    }

    /// Skips from an opening bracket to just past the one that closes it.
    pub(super) fn balanced(&mut self) -> Result<&'a str> {
        let start = self.offset;
        let mut open: Vec<(u8, usize)> = Vec::new();
        loop {
            let next = self.text.as_bytes().get(self.offset + 1);
            match (self.byte(), open.last()) {
                (Some(b'"'), _) => {
                    self.raw_string()?;
                    continue;
                }
                (Some(b'-'), _) if next == Some(&b'>') => self.offset += 1,
                (Some(b'>'), Some((b')', _))) if next == Some(&b'=') => {}
                (Some(b'<'), _) => open.push((b'>', self.offset)),
                (Some(b'('), _) => open.push((b')', self.offset)),
                (Some(b'['), _) => open.push((b']', self.offset)),
                (Some(b'{'), _) => open.push((b'}', self.offset)),
                (Some(byte), Some(&(closer, _))) if byte == closer => drop(open.pop()),
                (Some(b'>' | b')' | b']' | b'}') | None, last) => {
                    let at = last.map_or(start, |&(_, at)| at);
                    let bracket = self.text[at..].chars().next().unwrap_or(' ');
                    return self.fail_at(at, format!("unbalanced `{bracket}`: it is never closed"));
                }
                _ => {}
            }
            self.offset += 1;
            if open.is_empty() {
                return Ok(&self.text[start..self.offset]);
            }
        }
    }

    /// Items with commas between them, up to and including `close`.
    #[inline]
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// One or more items with commas between them.
    pub(super) fn separated<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Counts on from the last position asked for, so that a whole file costs one pass.
    pub(super) fn position(&self, offset: usize) -> Position {
        let (known, mut line, mut column) = self.known_position.get();
        let between = &self.text[known.min(offset)..known.max(offset)];
        let lines = between.bytes().map(|byte| u32::from(byte == b'\n')).fold(0, u32::wrapping_add);
        if offset >= known && lines == 0 {
            column += between.chars().count() as u32;
        } else {
            line = if offset < known { line - lines } else { line + lines };
            let before = &self.text[..offset];
            column = before[before.rfind('\n').map_or(0, |at| at + 1)..].chars().count() as u32 + 1;
        }
        self.known_position.set((offset, line, column));
        Position { line, column }
    }

    pub(super) fn fail_at<T>(&self, offset: usize, message: impl Into<String>) -> Result<T> {
        Err(Error::new(message).at(Some(self.position(offset))))
    }

    pub(super) fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        self.fail_at(self.offset, message)
    }

    pub(super) fn expected<T>(&self, what: &str) -> Result<T> {
        match self.rest().split_whitespace().next() {
            Some(found) => self.fail(format!("expected {what}, but found `{found:.24}`")),
            None => self.fail(format!("expected {what}, but the text ends here")),
        }
    }
}
