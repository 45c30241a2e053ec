use super::Parser;
use crate::types::{float_bits, int_bits};
use crate::{
    Attribute, BlockFloat, DType, Element, Encoding, Layout, Quantization, Result, TensorType, Type,
};
use crate::{checked_volume, join};
use std::sync::Arc;

const OTHER_SCALARS: &[&str] = &["index", "none"];
const OTHER_CONTAINERS: &[&str] = &["memref", "vector", "tuple", "complex"];

fn is_other_scalar(word: &str) -> bool {
    OTHER_SCALARS.contains(&word) || int_bits(word).or(float_bits(word)).is_some()
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.next_offset();
        match self.byte() {
            Some(b't') if self.rest().starts_with("tensor<") => {
                self.offset += "tensor".len();
                return self.cached_tensor_type();
            }
            Some(b'(') => return self.nested(Self::function_type),
            Some(b'!') => {
                return match self.dialect_symbol()? {
                    Attribute::Type(ty) => Ok(ty),
                    Attribute::Other(text) => Ok(Type::Other(text)),
                    _ => self.fail_at(start, "this alias is not a type"),
                };
            }
            _ => {}
        }
        match self.word() {
            "tensor" if self.peek() == Some(b'<') => self.cached_tensor_type(),
            word if let Some(dtype) = DType::from_name(word) => Ok(Type::Scalar(dtype)),
            word if is_other_scalar(word) => Ok(Type::Other(word.into())),
            word if OTHER_CONTAINERS.contains(&word) && self.peek() == Some(b'<') => {
                self.nested(|parser| parser.container(word))
            }
            _ => {
                self.offset = start;
                self.expected("a type")
            }
        }
    }

    /// A type that is kept as text, with its sizes and the types inside it as MLIR prints them.
    fn container(&mut self, keyword: &str) -> Result<Type> {
        let start = self.next_offset();
        let end = start + self.balanced()?.len();
        self.offset = start + 1;
        if keyword == "tuple" {
            return Ok(Type::Other(
                format!("tuple<{}>", join(self.list(">", Self::ty)?, ", ")).into(),
            ));
        }
        let mut text = format!("{keyword}<");
        while self.peek().is_some_and(|byte| byte.is_ascii_digit() || b"?*[".contains(&byte)) {
            text += self.take_while(|byte| byte.is_ascii_digit() || b"?*[]".contains(&byte));
            self.expect("x")?;
            text.push('x');
        }
        text += &self.ty()?.to_string();
        if self.eat(",") {
            let rest = self.text.get(self.offset..end - 1).unwrap_or_default().trim();
            text += &format!(", {}", self.expanded(rest)?);
            self.offset = end - 1;
        }
        self.expect(">")?;
        Ok(Type::Other((text + ">").into()))
    }

    fn function_type(&mut self) -> Result<Type> {
        self.expect("(")?;
        let inputs = self.list(")", Self::ty)?.into();
        self.expect("->")?;
        Ok(Type::Function { inputs, results: self.result_types()?.into() })
    }

    pub(super) fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("(") { self.list(")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    fn cached_tensor_type(&mut self) -> Result<Type> {
        let start = self.offset;
        let up_to_bracket = self.up_to(b'>');
        if let Some(ty) = self.known_types.get(up_to_bracket) {
            self.offset += up_to_bracket.len();
            return Ok(ty.clone());
        }
        let ty = self.nested(Self::tensor_type)?;
        self.known_types.insert(&self.text[start..self.offset], ty.clone());
        Ok(ty)
    }

    fn tensor_type(&mut self) -> Result<Type> {
        let start = self.offset;
        self.expect("<")?;
        let mut shape = Vec::new();
        while self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            shape.push(self.unsigned()?);
            self.expect("x")?;
        }
        checked_volume(&shape).or_else(|error| self.fail_at(start, error.message))?;
        let Some(element) = self.element()? else {
            self.offset = start;
            return self.container("tensor");
        };
        let encoding = if self.eat(",") {
            let text = self.attribute()?.to_string();
            Some(Encoding { layout: Layout::from_text(&text), text: text.into() })
        } else {
            None
        };
        self.expect(">")?;
        Ok(TensorType { shape, element, encoding }.into())
    }

    /// `None` for a dynamic size, and for an element type that no op computes with.
    fn element(&mut self) -> Result<Option<Element>> {
        if self.eat("!quant.uniform<") {
            // A bracket that is never closed is the cause of whatever else would look wrong in it.
            let inside = self.offset;
            self.offset -= 1;
            self.balanced()?;
            self.offset = inside;
            return Ok(Some(Element::Quantized(Arc::new(self.quantization()?))));
        }
        if self.eat("complex<") {
            let part = self.dtype()?;
            return self.expect(">").map(|()| Some(Element::Complex(part)));
        }
        match self.peek() {
            Some(b'?' | b'*') => Ok(None),
            Some(b'!') => match self.ty()? {
                Type::Scalar(dtype) => Ok(Some(Element::Plain(dtype))),
                Type::Other(text) if text.starts_with("!quant.uniform<") => {
                    Parser::new(&text).element()
                }
                Type::Other(text) => {
                    let text: String = text.split_whitespace().collect();
                    let name = text
                        .strip_prefix("!ttcore.tile<32x32,")
                        .and_then(|it| it.strip_suffix('>'));
                    Ok(BlockFloat::ALL
                        .into_iter()
                        .find(|it| Some(it.name()) == name)
                        .map(Element::Blocks))
                }
                _ => Ok(None),
            },
            _ => {
                let (start, word) = (self.offset, self.word());
                self.offset = start;
                let is_other = || is_other_scalar(word) || OTHER_CONTAINERS.contains(&word);
                if DType::from_name(word).is_none() && is_other() {
                    return Ok(None);
                }
                Ok(Some(Element::Plain(self.dtype()?)))
            }
        }
    }

    pub(super) fn dtype(&mut self) -> Result<DType> {
        let start = self.next_offset();
        DType::from_name(self.word()).map(Ok).unwrap_or_else(|| {
            self.offset = start;
            self.expected("an element type such as f32, bf16 or i32")
        })
    }

    fn quantization(&mut self) -> Result<Quantization> {
        let start = self.next_offset();
        let storage = self.word();
        let storage = DType::from_name(storage)
            .or_else(|| DType::from_name(&storage.replacen('u', "ui", 1)))
            .filter(|dtype| dtype.is_int());
        let Some(storage) = storage else {
            return self.fail_at(start, "expected an integer storage type");
        };
        let mut storage_range = None;
        if self.eat("<") {
            let low = self.number()?.to_int();
            self.expect(":")?;
            storage_range = Some((low, self.number()?.to_int()));
            self.expect(">")?;
        }
        self.expect(":")?;
        let expressed = self.dtype()?;
        let axis = if self.eat(":") { Some(self.unsigned()?) } else { None };
        self.expect(",")?;
        let pair = |parser: &mut Self| {
            let scale = parser.number()?.to_f64();
            Ok((scale, if parser.eat(":") { parser.number()?.to_int() } else { 0 }))
        };
        let pairs = if self.eat("{") { self.list("}", pair)? } else { vec![pair(self)?] };
        if pairs.is_empty() || axis.is_none() && pairs.len() > 1 {
            return self
                .fail_at(start, "expected one scale, or an axis and a scale for each entry");
        }
        self.expect(">")?;
        let (scales, zero_points) = pairs.into_iter().unzip();
        Ok(Quantization { storage, storage_range, expressed, axis, scales, zero_points })
    }
}
