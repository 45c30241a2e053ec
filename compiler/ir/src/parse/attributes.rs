use super::{Parser, cursor::is_name_byte};
use crate::{Attribute, Attributes, DType, Element, Elements, Number, Result, Type};
use std::sync::Arc;

const OTHER_BUILTINS: &[&str] = &["affine_map", "affine_set", "sparse", "strided", "loc"];

/// A number before its type is known.
#[derive(Clone, Copy)]
struct Literal {
    value: Number,
    /// For a float type, hexadecimal gives the bit pattern.
    hexadecimal: bool,
    offset: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn attribute(&mut self) -> Result<Attribute> {
        self.nested(Self::unnested_attribute)
    }

    fn unnested_attribute(&mut self) -> Result<Attribute> {
        let start = self.next_offset();
        match self.byte() {
            Some(b'"') => return Ok(Attribute::String(self.string()?.into())),
            Some(b'#') => return self.dialect_symbol(),
            Some(b'@') => return self.symbol_reference(),
            Some(b'{') => return Ok(Attribute::Dictionary(Arc::new(self.entries()?))),
            Some(b'[') => {
                self.offset += 1;
                return Ok(Attribute::Array(self.list("]", Self::attribute)?.into()));
            }
            Some(b'-' | b'0'..=b'9') => return self.typed_number(),
            _ => {}
        }
        match self.word() {
            "true" => Ok(Attribute::bool(true)),
            "false" => Ok(Attribute::bool(false)),
            "unit" => Ok(Attribute::Unit),
            "array" => self.dense_array(),
            keyword @ ("dense" | "dense_resource") => self.dense(keyword),
            keyword if OTHER_BUILTINS.contains(&keyword) => self.other_builtin(keyword),
            "" if !matches!(self.byte(), Some(b'(' | b'!')) => self.expected("an attribute"),
            _ => {
                self.offset = start;
                self.ty().map(Attribute::Type)
            }
        }
    }

    /// The dictionary of an op or an argument. Ops that write the same one share it.
    pub(super) fn dictionary(&mut self) -> Result<Attributes> {
        let (start, expansion) = (self.next_offset(), self.expansion);
        let text = self.up_to(b'}');
        if let Some(known) = self.known_dictionaries.get(text) {
            self.offset += text.len();
            return Ok(known.clone());
        }
        let entries = self.entries()?;
        // Each use of an alias must count against the limit on expansion.
        if self.offset == start + text.len() && self.expansion == expansion {
            self.known_dictionaries.insert(text, entries.clone());
        }
        Ok(entries)
    }

    fn entries(&mut self) -> Result<Attributes> {
        let start = self.next_offset();
        self.expect("{")?;
        let entries = self.list("}", |parser| {
            let name = match parser.word() {
                "" if parser.byte() == Some(b'"') => parser.string()?.into(),
                "" => return parser.expected("an attribute name"),
                word => parser.intern(word),
            };
            Ok((name, if parser.eat("=") { parser.attribute()? } else { Attribute::Unit }))
        })?;
        Attributes::from_entries(entries)
            .or_else(|name| self.fail_at(start, format!("the attribute '{name}' is given twice")))
    }

    pub(super) fn optional_dictionary(&mut self) -> Result<Attributes> {
        if self.peek() == Some(b'{') { self.dictionary() } else { Ok(Attributes::default()) }
    }

    /// The text inside a `loc(..)`, if one comes next.
    pub(super) fn location(&mut self) -> Result<Option<Arc<str>>> {
        if self.peek() != Some(b'l') || !self.eat_keyword("loc") {
            return Ok(None);
        }
        if self.peek() != Some(b'(') {
            return self.expected("`(`");
        }
        let text = self.balanced()?;
        Ok(Some(text[1..text.len() - 1].into()))
    }

    fn symbol_reference(&mut self) -> Result<Attribute> {
        let start = self.offset;
        let root = self.symbol()?;
        if !self.rest().starts_with("::") {
            return Ok(Attribute::Symbol(root.into()));
        }
        while self.eat("::") {
            self.symbol()?;
        }
        Ok(Attribute::Other(self.text[start..self.offset].trim_end().into()))
    }

    /// An alias, or a dialect's attribute or type.
    pub(super) fn dialect_symbol(&mut self) -> Result<Attribute> {
        let start = self.offset;
        let name = self.prefixed_name()?;
        if let Some(syntax) = self.syntax
            && let Some(text) =
                self.nested(|it| syntax.read_symbol(name, &mut super::Reader(it)))?
        {
            return Ok(Attribute::Other(text.into()));
        }
        if self.byte() == Some(b'<') {
            return Ok(Attribute::Other(format!("{name}{}", self.expanded_brackets()?).into()));
        }
        match self.alias(name)? {
            Some(value) => Ok(value),
            None if name.contains('.') => Ok(Attribute::Other(name.into())),
            None => self.fail_at(start, format!("the alias {name} is not defined")),
        }
    }

    /// Bracketed text with its aliases written out and its spacing made regular.
    pub(super) fn expanded_brackets(&mut self) -> Result<String> {
        let text = self.balanced()?;
        self.expanded(text)
    }

    pub(super) fn expanded(&mut self, mut rest: &str) -> Result<String> {
        let mut text = String::with_capacity(rest.len());
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '"' => Parser::new(rest).string_length()?,
                '#' | '!' => 1 + rest[1..].bytes().take_while(|&byte| is_name_byte(byte)).count(),
                _ => first.len_utf8(),
            };
            let token;
            (token, rest) = rest.split_at(length);
            if first.is_whitespace() {
                text.extend((!text.ends_with(' ')).then_some(' '));
            } else if matches!(first, '#' | '!')
                && !rest.starts_with('<')
                && let Some(value) = self.alias(token)?
            {
                text += &value.to_string();
            } else {
                text += token;
            }
        }
        Ok(text)
    }

    fn string_length(&mut self) -> Result<usize> {
        self.string().map(|_| self.offset)
    }

    fn other_builtin(&mut self, keyword: &str) -> Result<Attribute> {
        if !matches!(self.peek(), Some(b'<' | b'(')) {
            return self.expected("`<`");
        }
        let mut text = format!("{keyword}{}", self.expanded_brackets()?);
        if self.eat(":") {
            text += &format!(" : {}", self.ty()?);
        }
        Ok(Attribute::Other(text.into()))
    }

    pub(super) fn number(&mut self) -> Result<Number> {
        Ok(self.literal()?.value)
    }

    fn literal(&mut self) -> Result<Literal> {
        let offset = self.next_offset();
        let literal = |value, hexadecimal| Ok(Literal { value, hexadecimal, offset });
        if matches!(self.byte(), Some(b't' | b'f')) {
            let value = self.eat_keyword("true");
            if value || self.eat_keyword("false") {
                return literal(Number::Int(value.into()), false);
            }
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        if self.eat("0x") {
            return match u64::from_str_radix(self.take_while(|b| b.is_ascii_hexdigit()), 16) {
                Ok(bits) => literal(Number::Int(i128::from(sign) * i128::from(bits)), true),
                Err(_) => self.fail_at(offset, "expected up to 16 hexadecimal digits"),
            };
        }
        let start = self.offset;
        let whole: Result<i128> = self.unsigned();
        if self.offset == start || self.byte() != Some(b'.') {
            return literal(Number::Int(i128::from(sign) * whole?), false);
        }
        self.offset += 1;
        self.take_while(|byte| byte.is_ascii_digit());
        if matches!(self.byte(), Some(b'e' | b'E')) {
            self.offset += 1;
            self.take_while(|byte| byte.is_ascii_digit() || matches!(byte, b'+' | b'-'));
        }
        match self.text[start..self.offset].parse::<f64>() {
            Ok(value) => literal(Number::Float(f64::from(sign) * value), false),
            Err(_) => self.fail_at(offset, "this is not a valid float"),
        }
    }

    fn literal_bits(&self, literal: Literal, dtype: DType) -> Result<u64> {
        let Literal { value, hexadecimal, offset } = literal;
        let all_ones = (1i128 << dtype.bits()) - 1;
        let (low, high) = match value {
            Number::Float(_) if dtype.is_float() => return Ok(dtype.encode(value)),
            Number::Int(_) if dtype.is_float() && !hexadecimal => return Ok(dtype.encode(value)),
            Number::Float(_) => return self.fail_at(offset, format!("{value} is not an {dtype}")),
            _ if dtype.is_float() => (0, all_ones),
            _ if dtype.is_signless() => (-(all_ones + 1) / 2, all_ones),
            _ => dtype.int_range(),
        };
        if !(low..=high).contains(&value.to_int()) {
            return self.fail_at(offset, format!("{value} does not fit in {dtype}"));
        }
        Ok((value.to_int() & all_ones) as u64)
    }

    pub(super) fn scalar(&mut self, dtype: DType) -> Result<Attribute> {
        let literal = self.literal()?;
        if dtype.is_float() && !literal.hexadecimal && matches!(literal.value, Number::Int(_)) {
            return self.fail_at(literal.offset, "a float needs a decimal point");
        }
        Ok(Attribute::Scalar { bits: self.literal_bits(literal, dtype)?, dtype })
    }

    fn typed_number(&mut self) -> Result<Attribute> {
        let literal = self.literal()?;
        let dtype = match (self.eat(":"), literal.value) {
            (true, value) if self.eat_keyword("index") => {
                return Ok(Attribute::Other(format!("{value} : index").into()));
            }
            (true, Number::Int(value)) if let Some(ty) = self.other_integer_type() => {
                return Attribute::of_width(value, ty)
                    .or_else(|it| self.fail_at(literal.offset, it.message));
            }
            (true, _) => self.dtype()?,
            (false, Number::Int(_)) => DType::I64,
            (false, Number::Float(_)) => DType::F64,
        };
        Ok(Attribute::Scalar { bits: self.literal_bits(literal, dtype)?, dtype })
    }

    /// Reads one such as `i4`, which has no dtype.
    fn other_integer_type(&mut self) -> Option<&'a str> {
        let (start, word) = (self.offset, self.word());
        let is_one = DType::from_name(word).is_none() && crate::types::int_bits(word).is_some();
        self.offset = if is_one { self.offset } else { start };
        is_one.then_some(word)
    }

    fn dense_array(&mut self) -> Result<Attribute> {
        self.expect("<")?;
        let dtype = self.dtype()?;
        self.eat(":");
        let bits = self.list(">", |parser| {
            parser.literal().and_then(|literal| parser.literal_bits(literal, dtype))
        })?;
        Ok(Attribute::DenseArray { bits: bits.into(), dtype })
    }

    /// The type comes after the values, so they are skipped first and read afterwards.
    fn dense(&mut self, keyword: &str) -> Result<Attribute> {
        if self.peek() != Some(b'<') {
            return self.expected("`<`");
        }
        let start = self.offset;
        let body = self.balanced()?;
        self.expect(":")?;
        let ty = self.ty()?;
        let end = self.offset;
        let (shape, dtype) = match &ty {
            Type::Tensor(tensor) if !matches!(tensor.element, Element::Complex(_)) => {
                (tensor.shape.clone(), tensor.dtype())
            }
            _ => return Ok(Attribute::Other(format!("{keyword}{body} : {ty}").into())),
        };
        if keyword == "dense_resource" {
            return self.resource(body[1..body.len() - 1].trim(), shape, dtype);
        }
        self.offset = start + 1;
        let mut bytes = Vec::new();
        match self.peek() {
            Some(b'"') => {
                bytes = self.string().and_then(|text| self.hex(&text))?;
                let count: usize = shape.iter().product();
                if dtype.is_bool() && bytes.len() == count.div_ceil(8) {
                    bytes = (0..count).map(|i| bytes[i / 8] >> (i % 8) & 1).collect();
                }
            }
            Some(b'>') => {}
            Some(b'[') => self.dense_values(&shape, dtype, &mut bytes)?,
            _ => self.dense_values(&[], dtype, &mut bytes)?,
        }
        self.expect(">")?;
        self.offset = end;
        match Elements::from_bytes(shape, dtype, &bytes) {
            Ok(elements) => Ok(Attribute::Elements(Arc::new(elements))),
            Err(error) => self.fail_at(start, error.message),
        }
    }

    fn resource(&self, name: &str, shape: Vec<usize>, dtype: DType) -> Result<Attribute> {
        let blob =
            self.resources.get(name.trim_matches('"')).map(|blob| self.hex(blob)).transpose()?;
        let size = shape.iter().product::<usize>() * dtype.bytes();
        // A blob starts with four bytes that give its alignment.
        let elements = match blob.as_ref().and_then(|blob| blob.get(4..)) {
            Some(bytes) if bytes.len() == size => Elements::from_bytes(shape, dtype, bytes)?,
            _ => Elements::without_values(shape, dtype, name),
        };
        Ok(Attribute::Elements(Arc::new(elements)))
    }

    fn dense_values(&mut self, shape: &[usize], dtype: DType, bytes: &mut Vec<u8>) -> Result<()> {
        let Some((&size, inner)) = shape.split_first() else {
            let literal = self.literal()?;
            bytes.extend(&self.literal_bits(literal, dtype)?.to_le_bytes()[..dtype.bytes()]);
            return Ok(());
        };
        let start = self.next_offset();
        self.expect("[")?;
        match self.list("]", |parser| parser.dense_values(inner, dtype, bytes))?.len() {
            found if found == size => Ok(()),
            found => self.fail_at(start, format!("expected {size} entries, but found {found}")),
        }
    }

    fn hex(&self, text: &str) -> Result<Vec<u8>> {
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(&pair[0])? * 16 + digit(pair.get(1)?)?) as u8);
        let bytes =
            text.strip_prefix("0x").and_then(|d| d.as_bytes().chunks(2).map(byte).collect());
        bytes.map_or_else(|| self.fail("expected `0x` and pairs of hexadecimal digits"), Ok)
    }
}
