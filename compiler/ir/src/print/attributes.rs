//! The text of types and attributes.

use crate::{Attribute, Attributes, DType, Element, Elements, Number, TensorType, Type, join};
use std::fmt::{Display, Formatter, Result, Write};

/// MLIR switches to hexadecimal past this many elements.
const MAX_DECIMAL_ELEMENTS: usize = 100;

pub(super) struct Quoted<'a>(pub &'a str);
pub(super) struct Symbol<'a>(pub &'a str);
struct BareOrQuoted<'a>(&'a str);
/// A scalar's bit pattern, printed without its type.
struct Literal(u64, DType);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_char('"')?;
        let is_plain = |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        let (plain, rest) = self.0.split_at(self.0.bytes().take_while(|&b| is_plain(b)).count());
        f.write_str(plain)?;
        for byte in rest.bytes() {
            match byte {
                b'\\' => f.write_str("\\\\")?,
                _ if is_plain(byte) => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}

impl Display for BareOrQuoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let bare = self.0.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && self.0.chars().all(|c| c.is_ascii_alphanumeric() || "_$.".contains(c));
        if bare { f.write_str(self.0) } else { Quoted(self.0).fmt(f) }
    }
}

impl Display for Symbol<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "@{}", BareOrQuoted(self.0))
    }
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self(bits, dtype) = *self;
        match dtype.decode(bits) {
            Number::Int(value) if dtype == DType::I1 => write!(f, "{}", value != 0),
            Number::Int(value) => write!(f, "{value}"),
            Number::Float(value) => match super::floats::decimal(value, dtype) {
                Some(text) => f.write_str(&text),
                None => write!(f, "0x{bits:X}"),
            },
        }
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let quantization = match self {
            Self::Plain(dtype) => return dtype.fmt(f),
            Self::Complex(dtype) => return write!(f, "complex<{dtype}>"),
            Self::Blocks(format) => return write!(f, "!ttcore.tile<32x32, {}>", format.name()),
            Self::Quantized(quantization) => quantization,
        };
        write!(f, "!quant.uniform<{}", quantization.storage.name().replace("ui", "u"))?;
        if let Some((low, high)) = quantization.storage_range {
            write!(f, "<{low}:{high}>")?;
        }
        let pairs =
            quantization.scales.iter().zip(&quantization.zero_points).map(|(scale, zero)| {
                let scale = Literal(scale.to_bits(), DType::F64);
                if *zero == 0 { scale.to_string() } else { format!("{scale}:{zero}") }
            });
        let (expressed, pairs) = (quantization.expressed, join(pairs, ","));
        match quantization.axis {
            Some(axis) => write!(f, ":{expressed}:{axis}, {{{pairs}}}>"),
            None => write!(f, ":{expressed}, {pairs}>"),
        }
    }
}

impl TensorType {
    /// `4x64xbf16`
    pub fn shape_and_element(&self) -> String {
        let sizes: String = self.shape.iter().map(|size| format!("{size}x")).collect();
        format!("{sizes}{}", self.element)
    }
}

impl Display for TensorType {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match &self.encoding {
            Some(encoding) => write!(f, "tensor<{}, {}>", self.shape_and_element(), encoding.text),
            None => write!(f, "tensor<{}>", self.shape_and_element()),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::Scalar(dtype) => dtype.fmt(f),
            Self::Other(text) => f.write_str(text),
            Self::Function { inputs, results } => match &results[..] {
                [only] if !matches!(only, Self::Function { .. }) => {
                    write!(f, "({}) -> {only}", join(&**inputs, ", "))
                }
                _ => write!(f, "({}) -> ({})", join(&**inputs, ", "), join(&**results, ", ")),
            },
        }
    }
}

impl Display for Elements {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let dtype = self.dtype();
        if let Some(name) = self.missing_resource() {
            return write!(
                f,
                "dense_resource<{name}> : {}",
                TensorType::new(self.shape().to_vec(), dtype)
            );
        }
        let mut literals = self.stored().map(|value| Literal(dtype.encode(value), dtype));
        f.write_str("dense<")?;
        match literals.len() {
            0 => {}
            1 => nested(f, &[], &mut literals)?,
            count if count > MAX_DECIMAL_ELEMENTS && !dtype.is_bool() => {
                f.write_str("\"0x")?;
                self.bytes().iter().try_for_each(|byte| write!(f, "{byte:02X}"))?;
                f.write_char('"')?;
            }
            _ => nested(f, self.shape(), &mut literals)?,
        }
        write!(f, "> : {}", TensorType::new(self.shape().to_vec(), dtype))
    }
}

fn nested(
    f: &mut Formatter<'_>,
    shape: &[usize],
    values: &mut dyn Iterator<Item = Literal>,
) -> Result {
    let Some((&size, inner)) = shape.split_first() else {
        return values.next().map_or(Ok(()), |literal| literal.fmt(f));
    };
    f.write_char('[')?;
    for index in 0..size {
        f.write_str(if index > 0 { ", " } else { "" })?;
        nested(f, inner, values)?;
    }
    f.write_char(']')
}

impl Display for Attribute {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Unit => f.write_str("unit"),
            Self::Scalar { bits, dtype: DType::I1 } => Literal(*bits, DType::I1).fmt(f),
            Self::Scalar { bits, dtype } => write!(f, "{} : {dtype}", Literal(*bits, *dtype)),
            Self::String(text) => Quoted(text).fmt(f),
            Self::Symbol(name) => Symbol(name).fmt(f),
            Self::Type(ty) => ty.fmt(f),
            Self::Array(items) => {
                let items = items.iter().map(|item| match item {
                    Self::Scalar { bits, dtype: DType::I64 } => {
                        Literal(*bits, DType::I64).to_string()
                    }
                    _ => item.to_string(),
                });
                write!(f, "[{}]", join(items, ", "))
            }
            Self::DenseArray { bits, dtype } if bits.is_empty() => write!(f, "array<{dtype}>"),
            Self::DenseArray { bits, dtype } => {
                let literals = bits.iter().map(|&bits| Literal(bits, *dtype));
                write!(f, "array<{dtype}: {}>", join(literals, ", "))
            }
            Self::Dictionary(entries) => entries.fmt(f),
            Self::Elements(elements) => elements.fmt(f),
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl Display for Attributes {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_char('{')?;
        for (index, (name, value)) in self.iter().enumerate() {
            write!(f, "{}{}", if index > 0 { ", " } else { "" }, BareOrQuoted(name))?;
            if *value != Attribute::Unit {
                write!(f, " = {value}")?;
            }
        }
        f.write_char('}')
    }
}
