//! The kinds of attribute, for the ops of every dialect, and how each is stored.

use crate::def::strings;
use crate::{Constraint, EnumDef, Plain, Registry, Structure};
use ir::{Attribute, DType, Number, Reader, Result, bail, ensure, error, join};
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum AttrKind {
    Bool,
    Unit,
    Int(DType),
    Float(DType),
    String,
    /// `@name`
    Symbol,
    /// `[1, 2]`
    Array(DType),
    /// `array<i64: 1, 2>`
    DenseArray(DType),
    Type(Constraint),
    Enum(Arc<EnumDef>),
    /// Any of an enum's bits, which formulas see as an integer.
    Bits(Arc<EnumDef>),
    /// An integer whose type has no dtype: `index`, `i4`.
    OddInt(String),
    /// `["a", "b"]`
    Strings,
    Builtin(Builtin),
    /// Any attribute, or one of a dialect.
    Other(Constraint),
    /// An f32 or an i32.
    Number,
    /// One integer of this dtype, or an `array<i32>`.
    OneOrMany(DType),
    /// `dense<1.0> : tensor<2xf32>`
    Elements,
    /// `#ttnn.shape<2x3>`, by its mnemonic.
    Shape(String),
    /// `#ttir<flattened_compat a = 1, b = 2>`, by its mnemonic and its fields.
    Record(String, Vec<String>),
    /// `#ttcore.reduce_type<sum>`
    Case(Arc<Enum>),
    Struct(&'static Structure),
}

/// An enum as formulas know it.
#[derive(Debug, PartialEq)]
pub struct Enum {
    /// Of its type in a formula.
    pub name: String,
    pub mnemonic: String,
    /// As MLIR text has them.
    pub cases: Vec<String>,
}

/// A class of MLIR's attributes that formulas see only as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    Array,
    Dictionary,
    AffineMap,
}

impl Builtin {
    pub const ALL: [Self; 3] = [Self::Array, Self::Dictionary, Self::AffineMap];

    /// In a spec, and in MLIR after `#builtin.`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Array => "array",
            Self::Dictionary => "dictionary",
            Self::AffineMap => "affine_map",
        }
    }

    fn has(self, attribute: &Attribute) -> bool {
        match self {
            Self::Array => matches!(attribute, Attribute::Array(_)),
            Self::Dictionary => matches!(attribute, Attribute::Dictionary(_)),
            Self::AffineMap => {
                matches!(attribute, Attribute::Other(text) if text.starts_with("affine_map<"))
            }
        }
    }
}

/// As in MLIR, a signless integer may be given as a signed or an unsigned one.
pub(crate) fn integer(value: i128, dtype: DType) -> Result<Attribute> {
    let (low, high) = match dtype.is_signless() {
        true => (-(1 << (dtype.bits() - 1)), (1 << dtype.bits()) - 1),
        false => dtype.int_range(),
    };
    ensure!((low..=high).contains(&value), "{value} does not fit in {dtype}");
    Ok(Attribute::number(value, dtype))
}

/// An integer of the type `index`, or of a width that has no dtype.
pub(crate) fn odd_integer(value: i128, ty: &str) -> Result<Attribute> {
    match ty {
        "index" => {
            integer(value, DType::Si64).map(|_| Attribute::Other(format!("{value} : index").into()))
        }
        _ => Attribute::of_width(value, ty),
    }
}

/// The value and the type of such an integer.
pub(crate) fn odd_value(attribute: &Attribute) -> Option<(i128, &str)> {
    let Attribute::Other(text) = attribute else { return None };
    let (value, ty) = text.split_once(" : ")?;
    Some((value.parse().ok()?, ty))
}

/// A number without its type.
fn literal(number: &Attribute) -> String {
    number.to_string().split(" : ").next().unwrap_or_default().to_owned()
}

/// What stands between the brackets of `#dialect.name<..>` or `#dialect<name ..>`.
fn body<'a>(attribute: &'a Attribute, mnemonic: &str) -> Option<&'a str> {
    let Attribute::Other(text) = attribute else { return None };
    let (dialect, name) = mnemonic.split_once('.')?;
    let rest = text.strip_prefix('#')?.strip_prefix(dialect)?.strip_suffix('>')?;
    let rest = rest.get(1..)?.trim_start().strip_prefix(name)?.trim();
    Some(rest.strip_prefix('<').map_or(rest, |rest| rest.trim_end_matches('>')).trim())
}

/// The integers of `a = 1, b = 2`, in the order of `fields`.
fn record(body: &str, fields: &[String]) -> Option<Vec<i64>> {
    let entries: Vec<_> = body.split_terminator(',').collect();
    let values = fields.iter().map(|field| {
        let mut pairs = entries.iter().filter_map(|entry| entry.split_once('='));
        pairs.find(|(name, _)| name.trim() == field)?.1.trim().parse().ok()
    });
    (entries.len() == fields.len()).then(|| values.collect())?
}

impl AttrKind {
    pub const ANY: Self = Self::Other(Constraint::Any);

    pub fn shape(mnemonic: &str) -> Self {
        Self::Shape(mnemonic.to_owned())
    }

    pub fn record(mnemonic: &str, fields: &[&str]) -> Self {
        Self::Record(mnemonic.to_owned(), strings(fields))
    }

    pub fn case(name: &str, mnemonic: &str, cases: &[&str]) -> Self {
        Self::Case(Arc::new(Enum {
            name: name.into(),
            mnemonic: mnemonic.into(),
            cases: strings(cases),
        }))
    }

    pub fn enumeration(definition: impl Into<Arc<EnumDef>>) -> Self {
        let definition = definition.into();
        if definition.separator.is_some() { Self::Bits(definition) } else { Self::Enum(definition) }
    }

    pub fn odd_int(ty: &str) -> Self {
        Self::OddInt(ty.to_owned())
    }

    /// `None` if the attribute is not of this kind. Constraints are for [`Self::allows`].
    pub fn decode(&self, attribute: Option<&Attribute>) -> Option<Plain> {
        let Some(attribute) = attribute else {
            return Some(if *self == Self::Unit { false.into() } else { Plain::Absent });
        };
        let number = |item: &Attribute, wanted: DType| match item {
            Attribute::Scalar { dtype, .. } if *dtype == wanted => item.as_number(),
            _ => None,
        };
        Some(match (self, attribute) {
            (Self::Unit, Attribute::Unit) => true.into(),
            (Self::Bool, _) => (number(attribute, DType::I1)?.to_int() != 0).into(),
            (Self::Int(dtype), _) => number(attribute, *dtype)?.to_int().into(),
            (Self::Float(dtype), _) => number(attribute, *dtype)?.to_f64().into(),
            (Self::String, Attribute::String(text)) | (Self::Symbol, Attribute::Symbol(text)) => {
                (**text).into()
            }
            (Self::Array(dtype), Attribute::Array(items)) => {
                let items = items.iter().map(|item| Some(number(item, *dtype)?.to_int()));
                Plain::Ints(items.collect::<Option<_>>()?)
            }
            (Self::DenseArray(wanted), Attribute::DenseArray { dtype, .. }) if wanted == dtype => {
                Plain::Ints(attribute.as_numbers()?.into_iter().map(Number::to_int).collect())
            }
            (Self::Type(_), Attribute::Type(ty)) => ty.clone().into(),
            (Self::Enum(it), _) => it.case_of(number(attribute, it.dtype)?.to_int())?.into(),
            (Self::Bits(it), _) => {
                let bits = it.dtype.encode(number(attribute, it.dtype)?);
                Some(i128::from(bits)).filter(|bits| bits & !it.all_bits() == 0)?.into()
            }
            (Self::OddInt(ty), _) => odd_value(attribute).filter(|it| it.1 == ty)?.0.into(),
            (Self::Strings, Attribute::Array(items)) => {
                let text = |it: &Attribute| {
                    if let Attribute::String(it) = it { Some(it.to_string()) } else { None }
                };
                Plain::Texts(items.iter().map(text).collect::<Option<_>>()?)
            }
            (Self::Builtin(class), _) if class.has(attribute) => attribute.clone().into(),
            (Self::Other(_), _) | (Self::Elements, Attribute::Elements(_)) => {
                attribute.clone().into()
            }
            (Self::Number, _) => {
                number(attribute, DType::F32).or(number(attribute, DType::I32))?.into()
            }
            (Self::OneOrMany(dtype), _) => match number(attribute, *dtype) {
                Some(one) => one.into(),
                None => Self::DenseArray(DType::I32).decode(Some(attribute))?,
            },
            (Self::Shape(mnemonic), _) => {
                let sizes = body(attribute, mnemonic)?.split_terminator('x');
                sizes.map(|size| size.trim().parse().ok()).collect::<Option<Vec<i64>>>()?.into()
            }
            (Self::Record(mnemonic, fields), _) => {
                record(body(attribute, mnemonic)?, fields)?.into()
            }
            (Self::Case(it), _) => {
                let given = body(attribute, &it.mnemonic)?;
                it.cases.iter().find(|case| *case == given)?.clone().into()
            }
            (Self::Struct(it), _) => it.members_of(attribute).map(|_| attribute.clone())?.into(),
            _ => return None,
        })
    }

    /// `None` for a value that is stored by leaving the attribute out.
    pub fn encode(&self, value: Plain) -> Result<Option<Attribute>> {
        let integers = |values: &[i128], dtype| -> Result<Vec<_>> {
            values.iter().map(|&value| integer(value, dtype)).collect()
        };
        let spelled = |text: String| Attribute::Other(text.into());
        Ok(Some(match (self, value) {
            (_, Plain::Absent) | (Self::Unit, Plain::Bool(false)) => return Ok(None),
            (Self::Unit, Plain::Bool(true)) => Attribute::Unit,
            (Self::Bool, Plain::Bool(value)) => Attribute::bool(value),
            (Self::Int(dtype), Plain::Int(value)) => integer(value, *dtype)?,
            (Self::Float(dtype), Plain::Float(value)) => Attribute::number(value, *dtype),
            (Self::String, Plain::Text(text)) => Attribute::String(text.into()),
            (Self::Symbol, Plain::Text(text)) => Attribute::Symbol(text.into()),
            (Self::Array(dtype), Plain::Ints(values)) => {
                Attribute::Array(integers(&values, *dtype)?.into())
            }
            (Self::DenseArray(dtype), Plain::Ints(values)) => {
                integers(&values, *dtype)?;
                Attribute::dense_array(values, *dtype)
            }
            (Self::Type(_), Plain::Type(ty)) => Attribute::Type(ty),
            (Self::Enum(it), Plain::Text(case)) => integer(
                it.value_of(&case).ok_or_else(|| error!("`{case}` is not {self}"))?,
                it.dtype,
            )?,
            (Self::Bits(it), Plain::Int(bits)) if bits & !it.all_bits() == 0 => {
                integer(bits, it.dtype)?
            }
            (Self::OddInt(ty), Plain::Int(value)) => odd_integer(value, ty)?,
            (Self::Strings, Plain::Texts(texts)) => {
                Attribute::Array(texts.into_iter().map(|it| Attribute::String(it.into())).collect())
            }
            // An empty list does not tell what it is a list of.
            (Self::Strings, Plain::Ints(none)) if none.is_empty() => Attribute::Array([].into()),
            (Self::Builtin(class), Plain::Attribute(it)) if class.has(&it) => it,
            (Self::Other(_) | Self::Elements | Self::Struct(_), Plain::Attribute(it)) => it,
            (Self::Number, Plain::Float(value)) => Attribute::number(value, DType::F32),
            (Self::Number, Plain::Int(value)) => integer(value, DType::I32)?,
            (Self::OneOrMany(dtype), Plain::Int(value)) => integer(value, *dtype)?,
            (Self::OneOrMany(_), many) => return Self::DenseArray(DType::I32).encode(many),
            (Self::Shape(mnemonic), Plain::Ints(sizes)) => {
                spelled(format!("#{mnemonic}<{}>", join(sizes, "x")))
            }
            (Self::Record(mnemonic, fields), Plain::Ints(values))
                if values.len() == fields.len() =>
            {
                let entries =
                    fields.iter().zip(values).map(|(field, value)| format!("{field} = {value}"));
                spelled(format!("#{} {}>", mnemonic.replacen('.', "<", 1), join(entries, ", ")))
            }
            (Self::Case(it), Plain::Text(case)) => {
                ensure!(it.cases.contains(&case), "`{case}` is not a case of #{}", it.mnemonic);
                spelled(format!("#{}<{case}>", it.mnemonic))
            }
            (_, value) => bail!("{value:?} is not {self}"),
        }))
    }

    pub fn constraint(&self) -> Option<&Constraint> {
        if let Self::Type(it) | Self::Other(it) = self { Some(it) } else { None }
    }

    pub fn allows(&self, attribute: &Attribute, registry: &Registry) -> bool {
        self.decode(Some(attribute)).is_some()
            && self.constraint().is_none_or(|wanted| wanted.allows(attribute, registry))
    }

    /// Reads the value as an op's format has it, or as a parameter of a type or an attribute.
    pub fn read(&self, reader: &mut Reader, is_parameter: bool) -> Result<Attribute> {
        let start = reader.offset();
        match self {
            Self::Int(dtype) | Self::Float(dtype) => reader.scalar(*dtype),
            Self::OddInt(ty) => {
                odd_integer(reader.integer()?, ty).or_else(|it| reader.fail_at(start, it.message))
            }
            Self::Enum(it) | Self::Bits(it) => integer(it.read(reader, is_parameter)?, it.dtype),
            Self::DenseArray(dtype) => {
                let mut values = Vec::new();
                reader.expect("[")?;
                while !reader.eat("]") {
                    if !values.is_empty() {
                        reader.expect(",")?;
                    }
                    values.extend(reader.scalar(*dtype)?.as_number().map(Number::to_int));
                }
                Ok(Attribute::dense_array(values, *dtype))
            }
            _ => reader.attribute(),
        }
    }

    /// The value as [`Self::read`] takes it.
    pub fn text(&self, attribute: &Attribute, is_parameter: bool) -> String {
        match (self, self.decode(Some(attribute))) {
            (Self::Int(_) | Self::OddInt(_) | Self::Float(_), _) => literal(attribute),
            (Self::Enum(_), Some(Plain::Text(case))) => case,
            (Self::Bits(it), Some(Plain::Int(bits))) => match it.spelled(bits) {
                text if !text.is_empty() && (is_parameter || bits.count_ones() <= 1) => text,
                text => format!("{text:?}"),
            },
            (Self::DenseArray(_), Some(Plain::Ints(values))) => format!("[{}]", join(values, ", ")),
            _ => attribute.to_string(),
        }
    }
}

impl fmt::Display for AttrKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("a bool"),
            Self::Unit => f.write_str("a unit attribute"),
            Self::Int(dtype) => write!(f, "an integer of type {dtype}"),
            Self::Float(dtype) => write!(f, "a float of type {dtype}"),
            Self::String => f.write_str("a string"),
            Self::Symbol => f.write_str("a symbol"),
            Self::Array(dtype) => write!(f, "an array of {dtype}"),
            Self::DenseArray(dtype) => write!(f, "a dense array of {dtype}"),
            Self::Type(Constraint::Any) => f.write_str("a type"),
            Self::Type(constraint) => write!(f, "a type that is {constraint}"),
            Self::Enum(it) if it.counts_from_zero() => {
                write!(f, "an {} that counts into {}", it.dtype, it.cases.join(", "))
            }
            Self::Enum(it) | Self::Bits(it) => {
                let entries =
                    join(it.entries().map(|(case, value)| format!("{case} = {value}")), ", ");
                write!(
                    f,
                    "an {} with {} of {entries}",
                    it.dtype,
                    if it.separator.is_some() { "any" } else { "one" }
                )
            }
            Self::OddInt(ty) => write!(f, "an integer of type {ty}"),
            Self::Strings => f.write_str("an array of strings"),
            Self::Builtin(class) => write!(f, "a builtin {}", class.name()),
            Self::Other(constraint) => constraint.fmt(f),
            Self::Number => f.write_str("a number of type f32 or i32"),
            Self::OneOrMany(dtype) => write!(f, "an integer of type {dtype} or an array<i32>"),
            Self::Elements => f.write_str("a dense constant of integers or floats"),
            Self::Shape(mnemonic) => write!(f, "a #{mnemonic}"),
            Self::Record(mnemonic, fields) => write!(f, "a #{mnemonic} with {}", fields.join(", ")),
            Self::Case(it) => write!(f, "a #{} of {}", it.mnemonic, it.cases.join(", ")),
            Self::Struct(it) => {
                let names = join(it.members.iter().map(|member| member.name), ", ");
                write!(f, "a #{} with some of {names}", it.mnemonic)?;
                it.alternatives
                    .iter()
                    .try_for_each(|other| write!(f, ", or {}", Self::Struct(other)))
            }
        }
    }
}
