use half::{bf16, f16};
use std::fmt;

macro_rules! dtypes {
    ($($variant:ident $name:literal $bits:literal),+) => {
        /// The type of one element. Signless integers behave as signed, except `i1`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum DType { $($variant),+ }

        impl DType {
            /// Flatbuffers store a dtype as its position here, so this list only grows at its end.
            pub const ALL: &[DType] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)+ _ => None }
            }

            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits),+ }
            }
        }
    };
}

dtypes! {
    F32 "f32" 32, Bf16 "bf16" 16, F16 "f16" 16, F64 "f64" 64,
    I1 "i1" 1, I8 "i8" 8, I16 "i16" 16, I32 "i32" 32, I64 "i64" 64,
    Si8 "si8" 8, Si16 "si16" 16, Si32 "si32" 32, Si64 "si64" 64,
    Ui1 "ui1" 1, Ui8 "ui8" 8, Ui16 "ui16" 16, Ui32 "ui32" 32, Ui64 "ui64" 64
}

/// One element's value, wide enough for every dtype.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl DType {
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::Bf16 | Self::F16 | Self::F64)
    }

    pub fn is_bool(self) -> bool {
        self.bits() == 1
    }

    /// Whether this is an integer type other than a bool.
    pub fn is_int(self) -> bool {
        !self.is_float() && !self.is_bool()
    }

    pub fn is_unsigned(self) -> bool {
        self.is_bool() || matches!(self, Self::Ui8 | Self::Ui16 | Self::Ui32 | Self::Ui64)
    }

    pub fn is_signless(self) -> bool {
        matches!(self, Self::I1 | Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether both hold the same values in the same bits, as `i32` and `si32` do.
    pub fn same_values(self, other: Self) -> bool {
        let both_integers = !self.is_float() && !other.is_float();
        self == other
            || both_integers
                && self.bits() == other.bits()
                && self.is_unsigned() == other.is_unsigned()
    }

    /// The least and the greatest value of an integer type.
    pub fn int_range(self) -> (i128, i128) {
        if self.is_unsigned() {
            (0, (1 << self.bits()) - 1)
        } else {
            (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1)
        }
    }

    /// The bit pattern of `number`: floats round to nearest, and integers wrap.
    pub fn encode(self, number: Number) -> u64 {
        match self {
            Self::F64 => number.to_f64().to_bits(),
            Self::F32 => (number.to_f64() as f32).to_bits().into(),
            Self::Bf16 => bf16::from_f64(number.to_f64()).to_bits().into(),
            Self::F16 => f16::from_f64(number.to_f64()).to_bits().into(),
            Self::I1 | Self::Ui1 => (number.to_f64() != 0.0).into(),
            _ => number.to_int() as u64 & (u64::MAX >> (64 - self.bits())),
        }
    }

    pub fn decode(self, bits: u64) -> Number {
        let unused = 64 - self.bits();
        match self {
            Self::F64 => Number::Float(f64::from_bits(bits)),
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::Bf16 => Number::Float(bf16::from_bits(bits as u16).into()),
            Self::F16 => Number::Float(f16::from_bits(bits as u16).into()),
            _ if self.is_unsigned() => Number::Int((bits << unused >> unused).into()),
            _ => Number::Int(((bits << unused) as i64 >> unused).into()),
        }
    }

    /// The value that `number` becomes when it is stored in this type.
    pub fn round(self, number: Number) -> Number {
        self.decode(self.encode(number))
    }

    /// The nearest integer of this type, so that an infinity is the end of its range. A float type
    /// leaves the number as it is.
    pub fn nearest(self, number: Number) -> Number {
        match self.is_float() {
            true => number,
            false => number.to_int().clamp(self.int_range().0, self.int_range().1).into(),
        }
    }
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// A float is truncated towards zero.
    pub fn to_int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }
}

impl From<i128> for Number {
    fn from(value: i128) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
