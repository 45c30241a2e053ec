use crate::{DType, Elements, Number, Type};
use std::sync::Arc;

pub type Name = Arc<str>;

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Unit,
    /// A bool, an integer or a float, as its bit pattern, so that NaN equals itself.
    Scalar {
        bits: u64,
        dtype: DType,
    },
    String(Arc<str>),
    Symbol(Arc<str>),
    Type(Type),
    Array(Arc<[Attribute]>),
    /// `array<i32: 1, 2>`, as bit patterns.
    DenseArray {
        bits: Arc<[u64]>,
        dtype: DType,
    },
    Dictionary(Arc<Attributes>),
    Elements(Arc<Elements>),
    /// Any other attribute, kept as its text with aliases written out.
    Other(Arc<str>),
}

/// A size for each spatial axis, or one for all of them.
#[derive(Clone, Debug, PartialEq)]
pub enum OneOrMany {
    One(i32),
    Many(Vec<i32>),
}

impl From<Vec<i32>> for OneOrMany {
    fn from(values: Vec<i32>) -> Self {
        if let [one] = values[..] { Self::One(one) } else { Self::Many(values) }
    }
}

impl From<Type> for Attribute {
    fn from(ty: Type) -> Self {
        Self::Type(ty)
    }
}

impl Attribute {
    pub fn number(value: impl Into<Number>, dtype: DType) -> Self {
        Self::Scalar { bits: dtype.encode(value.into()), dtype }
    }

    /// An integer of a type that has no dtype, such as `i4`. A signless one may be given unsigned.
    pub fn of_width(value: i128, ty: &str) -> crate::Result<Self> {
        let spare = 128 - crate::types::int_bits(ty).unwrap_or_default().clamp(1, 128);
        let (signed, unsigned) =
            (value << spare >> spare, ((value as u128) << spare >> spare) as i128);
        let (is_signed, is_unsigned) = (value == signed, value >= 0 && value == unsigned);
        let held = match ty.as_bytes().first() {
            Some(b's') => is_signed.then_some(value),
            Some(b'u') => is_unsigned.then_some(value),
            _ => (is_signed || is_unsigned).then_some(signed),
        };
        let held = held.ok_or_else(|| crate::error!("{value} does not fit in {ty}"))?;
        Ok(Self::Other(format!("{held} : {ty}").into()))
    }

    pub fn bool(value: bool) -> Self {
        Self::Scalar { bits: value.into(), dtype: DType::I1 }
    }

    pub fn dense_array(values: impl IntoIterator<Item = i128>, dtype: DType) -> Self {
        let bits = values.into_iter().map(|value| dtype.encode(value.into())).collect();
        Self::DenseArray { bits, dtype }
    }

    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Scalar { bits, dtype } => Some(dtype.decode(*bits)),
            _ => None,
        }
    }

    /// The numbers of an array of either kind, or of a dense constant of rank 1.
    pub fn as_numbers(&self) -> Option<Vec<Number>> {
        match self {
            Self::Array(items) => items.iter().map(Self::as_number).collect(),
            Self::DenseArray { bits, dtype } => {
                Some(bits.iter().map(|&bits| dtype.decode(bits)).collect())
            }
            Self::Elements(elements) if matches!(elements.shape(), [0..=1024]) => {
                Some(elements.values().collect())
            }
            _ => None,
        }
    }

    /// The text of a string or the name of a symbol.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) | Self::Symbol(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_dictionary(&self) -> Option<&Attributes> {
        match self {
            Self::Dictionary(entries) => Some(entries),
            _ => None,
        }
    }
}

/// Named attributes, sorted by name as MLIR keeps them. Clones share them until one changes.
#[derive(Clone, Debug, Default)]
pub struct Attributes(Option<Arc<Vec<(Name, Attribute)>>>);

impl PartialEq for Attributes {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.entries(), other.entries()) || self.entries() == other.entries()
    }
}

impl Attributes {
    pub(crate) fn entries(&self) -> &[(Name, Attribute)] {
        self.0.as_ref().map_or(&[], |entries| entries)
    }

    fn entries_mut(&mut self) -> &mut Vec<(Name, Attribute)> {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    fn search(&self, name: &str) -> Result<usize, usize> {
        self.entries().binary_search_by(|(key, _)| (**key).cmp(name))
    }

    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.search(name).ok().map(|index| &self.entries()[index].1)
    }

    pub fn set(&mut self, name: impl Into<Name>, value: Attribute) {
        self.set_named(name.into(), value);
    }

    fn set_named(&mut self, name: Name, value: Attribute) {
        match self.search(&name) {
            Ok(index) => self.entries_mut()[index].1 = value,
            Err(index) => {
                // Most ops have one or two, and a model has many ops.
                if self.entries().len() < 4 {
                    self.entries_mut().reserve_exact(1);
                }
                self.entries_mut().insert(index, (name, value));
            }
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Attribute> {
        self.search(name).ok().map(|index| self.entries_mut().remove(index).1)
    }

    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Name, Attribute)> {
        self.entries().iter()
    }

    /// Sorts `entries`, or returns a name that is there twice.
    pub(crate) fn from_entries(mut entries: Vec<(Name, Attribute)>) -> Result<Self, Name> {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(pair[0].0.clone()),
            None => Ok(Self(Some(Arc::new(entries)))),
        }
    }
}
