//! The forms that an attribute takes in MLIR text. The type table picks one for each type.

use crate::{Attribute, DType, Elements, Number, join};
use std::marker::PhantomData;
use std::sync::Arc;

/// Converts between an attribute and the Rust value in an op's struct.
pub trait Codec {
    type Value;

    fn decode(&self, attribute: &Attribute) -> Option<Self::Value>;
    fn encode(&self, value: &Self::Value) -> Attribute;
    /// What is expected, to complete "must be ...".
    fn describe(&self) -> String;
}

pub trait RustInt: Copy + Into<i128> + TryFrom<i128> {}
impl<T: Copy + Into<i128> + TryFrom<i128>> RustInt for T {}

fn narrow<T: RustInt>(numbers: Vec<Number>) -> Option<Vec<T>> {
    numbers.into_iter().map(|number| number.to_int().try_into().ok()).collect()
}

macro_rules! integer_codecs {
    ($($(#[$doc:meta])* $name:ident),+) => {$(
        $(#[$doc])*
        pub struct $name<T>(DType, PhantomData<T>);

        impl<T> $name<T> {
            pub const fn of(dtype: DType) -> Self {
                Self(dtype, PhantomData)
            }
        }
    )+};
}

integer_codecs! {
    /// `1 : i32`
    Integer,
    /// `[1 : i32, 2 : i32]`
    Array,
    /// `array<i32: 1, 2>`
    DenseArray
}

impl<T: RustInt> Codec for Integer<T> {
    type Value = T;

    fn decode(&self, attribute: &Attribute) -> Option<T> {
        let Attribute::Scalar { bits, dtype } = *attribute else { return None };
        (dtype == self.0).then(|| dtype.decode(bits).to_int().try_into().ok())?
    }

    fn encode(&self, value: &T) -> Attribute {
        Attribute::number((*value).into(), self.0)
    }

    fn describe(&self) -> String {
        format!("an integer of type {}", self.0)
    }
}

impl<T: RustInt> Codec for Array<T> {
    type Value = Vec<T>;

    fn decode(&self, attribute: &Attribute) -> Option<Vec<T>> {
        let Attribute::Array(items) = attribute else { return None };
        items.iter().map(|item| Integer::of(self.0).decode(item)).collect()
    }

    fn encode(&self, values: &Vec<T>) -> Attribute {
        Attribute::Array(values.iter().map(|value| Integer::of(self.0).encode(value)).collect())
    }

    fn describe(&self) -> String {
        format!("an array such as [1 : {0}, 2 : {0}]", self.0)
    }
}

impl<T: RustInt> Codec for DenseArray<T> {
    type Value = Vec<T>;

    fn decode(&self, attribute: &Attribute) -> Option<Vec<T>> {
        let Attribute::DenseArray { dtype, .. } = attribute else { return None };
        (*dtype == self.0).then(|| narrow(attribute.as_numbers()?))?
    }

    fn encode(&self, values: &Vec<T>) -> Attribute {
        Attribute::dense_array(values.iter().map(|&value| value.into()), self.0)
    }

    fn describe(&self) -> String {
        format!("an array<{}>", self.0)
    }
}

/// A size per spatial axis, or one for all of them.
#[derive(Clone, Debug, PartialEq)]
pub enum OneOrMany {
    One(i32),
    Many(Vec<i32>),
}

/// `2 : i32` or `array<i32: 2, 2>`. The dtype is that of the single integer.
pub struct IntegerOrArray(pub DType);

impl Codec for IntegerOrArray {
    type Value = OneOrMany;

    fn decode(&self, attribute: &Attribute) -> Option<OneOrMany> {
        let one = Integer::of(self.0).decode(attribute).map(OneOrMany::One);
        one.or_else(|| DenseArray::of(DType::I32).decode(attribute).map(OneOrMany::Many))
    }

    fn encode(&self, value: &OneOrMany) -> Attribute {
        match value {
            OneOrMany::One(value) => Integer::of(self.0).encode(value),
            OneOrMany::Many(values) => DenseArray::of(DType::I32).encode(values),
        }
    }

    fn describe(&self) -> String {
        format!("an integer of type {} or an array<i32>", self.0)
    }
}

/// Defines a codec that has no parameters.
macro_rules! codec {
    ($(#[$doc:meta])* $name:ident: $value:ty, $what:literal, $pattern:pat => $decoded:expr, $encode:expr) => {
        $(#[$doc])*
        pub struct $name;

        impl Codec for $name {
            type Value = $value;

            fn decode(&self, attribute: &Attribute) -> Option<$value> {
                match attribute {
                    $pattern => Some($decoded),
                    _ => None,
                }
            }

            fn encode(&self, value: &$value) -> Attribute {
                $encode(value)
            }

            fn describe(&self) -> String {
                $what.into()
            }
        }
    };
}

codec! {
    /// `1.0 : f32`
    Float: f32, "a float of type f32",
    Attribute::Scalar { bits, dtype: DType::F32 } => f32::from_bits(*bits as u32),
    |value: &f32| Attribute::Scalar { bits: value.to_bits().into(), dtype: DType::F32 }
}

codec! {
    /// `1.0 : f64`
    Double: f64, "a float of type f64",
    Attribute::Scalar { bits, dtype: DType::F64 } => f64::from_bits(*bits),
    |value: &f64| Attribute::number(*value, DType::F64)
}

codec! {
    /// `1.0 : f32` or `1 : i32`
    FloatOrInteger: Number, "a number of type f32 or i32",
    Attribute::Scalar { bits, dtype: dtype @ (DType::F32 | DType::I32) } => dtype.decode(*bits),
    |value: &Number| match value {
        Number::Float(_) => Attribute::number(*value, DType::F32),
        Number::Int(_) => Attribute::number(*value, DType::I32),
    }
}

codec! {
    /// `true`
    Bool: bool, "true or false",
    Attribute::Scalar { bits, dtype: DType::I1 } => *bits != 0,
    |value: &bool| Attribute::bool(*value)
}

codec! {
    /// `"text"`
    Text: String, "a string",
    Attribute::String(text) => text.to_string(),
    |value: &String| Attribute::String(value.as_str().into())
}

codec! {
    /// `dense<1.0> : tensor<2xf32>`
    Dense: Arc<Elements>, "a dense constant of integers or floats",
    Attribute::Elements(elements) => elements.clone(),
    |value: &Arc<Elements>| Attribute::Elements(value.clone())
}

/// An attribute that formulas never read, so that any will do.
pub struct Opaque;

impl Codec for Opaque {
    type Value = Attribute;

    fn decode(&self, attribute: &Attribute) -> Option<Attribute> {
        Some(attribute.clone())
    }

    fn encode(&self, value: &Attribute) -> Attribute {
        value.clone()
    }

    fn describe(&self) -> String {
        "an attribute".into()
    }
}

/// What stands between the brackets of `#dialect.name<..>` or `#dialect<name ..>`.
fn body<'a>(attribute: &'a Attribute, mnemonic: &str) -> Option<&'a str> {
    let Attribute::Other(text) = attribute else { return None };
    let (dialect, name) = mnemonic.split_once('.')?;
    let rest = text.strip_prefix('#')?.strip_prefix(dialect)?.strip_suffix('>')?;
    let rest = rest.get(1..)?.trim_start().strip_prefix(name)?.trim();
    Some(rest.strip_prefix('<').map_or(rest, |rest| rest.trim_end_matches('>')).trim())
}

/// `#ttnn.shape<2x3>`, by its mnemonic.
pub struct Shape<'a>(pub &'a str);

impl Codec for Shape<'_> {
    type Value = Vec<i64>;

    fn decode(&self, attribute: &Attribute) -> Option<Vec<i64>> {
        body(attribute, self.0)?
            .split_terminator('x')
            .map(|size| size.trim().parse().ok())
            .collect()
    }

    fn encode(&self, sizes: &Vec<i64>) -> Attribute {
        Attribute::Other(format!("#{}<{}>", self.0, join(sizes, "x")).into())
    }

    fn describe(&self) -> String {
        format!("a #{}", self.0)
    }
}

/// `#dialect<name a = 1, b = 2>`: a mnemonic and named integers.
pub struct Record<'a>(pub &'a str, pub &'a [&'a str]);

impl Codec for Record<'_> {
    type Value = Vec<i64>;

    fn decode(&self, attribute: &Attribute) -> Option<Vec<i64>> {
        let entries: Vec<_> = body(attribute, self.0)?.trim_end().split_terminator(',').collect();
        let values = self.1.iter().map(|field| {
            let mut pairs = entries.iter().filter_map(|entry| entry.split_once('='));
            pairs.find(|(name, _)| name.trim() == *field)?.1.trim().parse().ok()
        });
        (entries.len() == self.1.len()).then(|| values.collect())?
    }

    fn encode(&self, values: &Vec<i64>) -> Attribute {
        let entries = self.1.iter().zip(values).map(|(field, value)| format!("{field} = {value}"));
        Attribute::Other(
            format!("#{} {}>", self.0.replacen('.', "<", 1), join(entries, ", ")).into(),
        )
    }

    fn describe(&self) -> String {
        format!("a #{} with {}", self.0, self.1.join(", "))
    }
}

/// `#ttcore.reduce_type<sum>`: a mnemonic and the name of each case.
pub struct Enum<'a, T>(pub &'a str, pub &'a [(T, &'a str)]);

impl<T: Copy + PartialEq> Codec for Enum<'_, T> {
    type Value = T;

    fn decode(&self, attribute: &Attribute) -> Option<T> {
        let given = body(attribute, self.0)?;
        self.1.iter().find(|(_, name)| *name == given).map(|(case, _)| *case)
    }

    fn encode(&self, value: &T) -> Attribute {
        let name = self.1.iter().find(|(case, _)| case == value).map_or("", |(_, name)| name);
        Attribute::Other(format!("#{}<{name}>", self.0).into())
    }

    fn describe(&self) -> String {
        format!("a #{} of {}", self.0, join(self.1.iter().map(|(_, name)| name), ", "))
    }
}
