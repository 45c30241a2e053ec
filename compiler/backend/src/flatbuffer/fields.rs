//! How each type of operand and attribute is stored in a table.

use super::schema::{elements, number};
use super::table::{Field, Stored, TableReader, TableWriter};
use ir::{
    Attribute, DType, Elements, Number, OneOrMany, Result, Value, bail, error, parse_attribute,
};
use std::sync::Arc;

/// A value of fixed width, which a vector can hold too.
trait Scalar: Copy {
    type Bits: flatbuffers::Push + 'static;

    fn bits(self) -> Self::Bits;
    fn from_bytes(bytes: &[u8]) -> Self;
}

macro_rules! scalars {
    ($($ty:ty: $stored:ident($bits:ty), $encode:expr, $decode:expr;)+) => {$(
        impl Scalar for $ty {
            type Bits = $bits;

            fn bits(self) -> $bits {
                $encode(self)
            }

            fn from_bytes(bytes: &[u8]) -> Self {
                $decode(<$bits>::from_le_bytes(std::array::from_fn(|index| bytes[index])))
            }
        }

        impl Field for $ty {
            fn write(&self, _: &mut TableWriter) -> Stored {
                Stored::$stored(self.bits())
            }

            fn read(reader: &TableReader, position: usize) -> Result<Self> {
                reader.scalar_at(position, size_of::<$bits>()).map(Self::from_bytes)
            }
        }

        impl Field for Vec<$ty> {
            fn write(&self, writer: &mut TableWriter) -> Stored {
                let bits: Vec<_> = self.iter().map(|item| item.bits()).collect();
                Stored::Offset(writer.vector(&bits))
            }

            fn read(reader: &TableReader, position: usize) -> Result<Self> {
                let width = size_of::<$bits>();
                Ok(reader.vector_at(position, width)?.chunks(width).map(<$ty>::from_bytes).collect())
            }
        }
    )+};
}

scalars! {
    bool: Byte(u8), u8::from, |bits| bits != 0;
    u8: Byte(u8), u8::from, u8::from;
    u16: Short(u16), u16::from, u16::from;
    u32: Word(u32), u32::from, u32::from;
    u64: Long(u64), u64::from, u64::from;
    i8: Byte(u8), i8::cast_unsigned, u8::cast_signed;
    i16: Short(u16), i16::cast_unsigned, u16::cast_signed;
    i32: Word(u32), i32::cast_unsigned, u32::cast_signed;
    i64: Long(u64), i64::cast_unsigned, u64::cast_signed;
    f32: Word(u32), f32::to_bits, f32::from_bits;
    f64: Long(u64), f64::to_bits, f64::from_bits;
    usize: Long(u64), |size| size as u64, |bits| usize::try_from(bits).unwrap_or(usize::MAX);
    Value: Word(u32), |value: Value| value.0, Value;
}

impl Field for String {
    fn write(&self, writer: &mut TableWriter) -> Stored {
        Stored::Offset(writer.string(self))
    }

    fn read(reader: &TableReader, position: usize) -> Result<Self> {
        let text = str::from_utf8(reader.vector_at(position, 1)?);
        Ok(text.map_err(|cause| error!("{cause}"))?.to_owned())
    }
}

impl Field for Attribute {
    fn write(&self, writer: &mut TableWriter) -> Stored {
        self.to_string().write(writer)
    }

    fn read(reader: &TableReader, position: usize) -> Result<Self> {
        parse_attribute(&String::read(reader, position)?)
            .map_err(|cause| error!("{}", cause.message))
    }
}

impl Field for DType {
    fn write(&self, _: &mut TableWriter) -> Stored {
        Stored::Byte(*self as u8)
    }

    fn read(reader: &TableReader, position: usize) -> Result<Self> {
        let index = u8::read(reader, position)?;
        Self::ALL.get(usize::from(index)).copied().ok_or_else(|| error!("{index} is not a dtype"))
    }
}

impl Field for Number {
    fn write(&self, writer: &mut TableWriter) -> Stored {
        Stored::Offset(writer.table(|table| {
            match *self {
                Self::Float(value) => table.set(number::REAL, &value),
                Self::Int(value) => match i64::try_from(value) {
                    Ok(value) => table.set(number::INTEGER, &value),
                    Err(_) => bail!("{value} does not fit in 64 bits"),
                },
            }
            Ok(())
        }))
    }

    fn read(reader: &TableReader, position: usize) -> Result<Self> {
        let table = reader.table_at(position)?;
        match table.optional::<i64>(number::INTEGER, "integer")? {
            Some(value) => Ok(Self::Int(value.into())),
            None => table.required(number::REAL, "real").map(Self::Float),
        }
    }
}

impl Field for OneOrMany {
    fn write(&self, writer: &mut TableWriter) -> Stored {
        match self {
            Self::One(value) => vec![*value].write(writer),
            Self::Many(values) => values.write(writer),
        }
    }

    fn read(reader: &TableReader, position: usize) -> Result<Self> {
        Vec::read(reader, position).map(Self::from)
    }
}

impl Field for Arc<Elements> {
    fn write(&self, writer: &mut TableWriter) -> Stored {
        Stored::Offset(writer.table(|table| {
            table.set(elements::SHAPE, &self.shape().to_vec());
            table.set(elements::DTYPE, &self.dtype());
            let bytes = table.vector(self.bytes());
            table.set_offset(elements::BYTES, bytes);
            Ok(())
        }))
    }

    fn read(reader: &TableReader, position: usize) -> Result<Self> {
        let table = reader.table_at(position)?;
        let Some(bytes) = table.slot(elements::BYTES)? else { bail!("bytes is missing") };
        let shape = table.required(elements::SHAPE, "shape")?;
        let dtype = table.required(elements::DTYPE, "dtype")?;
        Elements::from_bytes(shape, dtype, table.vector_at(bytes, 1)?).map(Arc::new)
    }
}
