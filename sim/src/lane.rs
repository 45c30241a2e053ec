//! The three types that arithmetic happens in, and the way to and from every dtype.

use crate::{Tensor, simd};
use bytemuck::cast_slice_mut;
use half::f16;
use ir::DType;
use std::ops::Range;

pub(crate) trait Lane: bytemuck::Pod + Default + PartialOrd + Send + Sync {
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn to_f32(self) -> f32;
    fn to_f64(self) -> f64;
    fn to_i64(self) -> i64;
}

macro_rules! lanes {
    ($($ty:ty),+) => {$(
        impl Lane for $ty {
            fn from_f32(value: f32) -> Self { value as Self }
            fn from_f64(value: f64) -> Self { value as Self }
            fn from_i64(value: i64) -> Self { value as Self }
            fn from_u64(value: u64) -> Self { value as Self }
            fn to_f32(self) -> f32 { self as f32 }
            fn to_f64(self) -> f64 { self as f64 }
            fn to_i64(self) -> i64 {
                // The way through i128, which wraps, is a library call.
                if (self as f64).abs() < 9e18 { self as i64 } else { self as i128 as i64 }
            }
        }
    )+};
}
lanes!(f32, f64, i64, u64);

/// Runs `$body` with `$lane` as the type that `$dtype` is computed in.
macro_rules! by_lane {
    ($dtype:expr, $lane:ident => $body:expr) => {
        match $crate::lane::wide($dtype) {
            ir::DType::F32 => by_lane!(f32 as $lane => $body),
            ir::DType::F64 => by_lane!(f64 as $lane => $body),
            ir::DType::Ui64 => by_lane!(u64 as $lane => $body),
            _ => by_lane!(i64 as $lane => $body),
        }
    };
    ($ty:ty as $lane:ident => $body:expr) => {{
        type $lane = $ty;
        $body
    }};
}
pub(crate) use by_lane;

/// The dtype that holds an intermediate value without rounding or wrapping it.
pub(crate) fn wide(dtype: DType) -> DType {
    match dtype {
        DType::F64 | DType::Ui64 | DType::I1 | DType::Ui1 => dtype,
        _ if dtype.is_float() => DType::F32,
        _ => DType::I64,
    }
}

/// Runs `$body` with `$decode` as the function from one stored element of `$dtype` to `L`.
macro_rules! with_decoder {
    ($dtype:expr, $decode:ident => $body:expr) => {{
        macro_rules! using {
            ($function:expr) => {{
                let $decode = $function;
                $body
            }};
        }
        use DType::*;
        match $dtype {
            F32 => using!(L::from_f32),
            F64 => using!(L::from_f64),
            Bf16 => using!(|x: u16| L::from_f32(f32::from_bits(u32::from(x) << 16))),
            F16 => using!(|x: u16| L::from_f32(f16::from_bits(x).to_f32())),
            I1 | Ui1 => using!(|x: u8| L::from_i64((x != 0).into())),
            I8 | Si8 => using!(|x: i8| L::from_i64(x.into())),
            I16 | Si16 => using!(|x: i16| L::from_i64(x.into())),
            I32 | Si32 => using!(|x: i32| L::from_i64(x.into())),
            I64 | Si64 => using!(L::from_i64),
            Ui8 => using!(|x: u8| L::from_i64(x.into())),
            Ui16 => using!(|x: u16| L::from_i64(x.into())),
            Ui32 => using!(|x: u32| L::from_i64(x.into())),
            Ui64 => using!(L::from_u64),
        }
    }};
}

pub(crate) fn load<L: Lane>(tensor: &Tensor, range: Range<usize>, out: &mut [L]) {
    // A short row that repeats, such as a value for each channel, is decoded once.
    let period = match (tensor.shape(), tensor.strides()) {
        (&[_, row], [0, _]) => row.min(range.len()),
        _ => range.len(),
    };
    with_decoder!(tensor.dtype(), decode => tensor.gather(range.start..range.start + period, out, decode));
    let mut filled = period;
    while filled < range.len() {
        out.copy_within(..filled.min(range.len() - filled), filled);
        filled *= 2;
    }
}

pub(crate) fn load_bytes<L: Lane>(bytes: &[u8], dtype: DType, out: &mut [L]) {
    with_decoder!(dtype, decode => {
        simd::zip::<L, _, _>(out, bytemuck::cast_slice(bytes), |_, from| decode(from));
    });
}

/// Rounds to nearest even. Unlike `half`'s, it has no branch, so that a loop of it vectorises.
#[inline(always)]
pub(crate) fn to_bf16(value: f32) -> u16 {
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7FFF + (bits >> 16 & 1)) >> 16;
    (if value.is_nan() { bits >> 16 | 0x40 } else { rounded }) as u16
}

pub(crate) fn store<L: Lane>(values: &[L], dtype: DType, bytes: &mut [u8]) {
    fn write<L: Lane, T: bytemuck::Pod>(values: &[L], bytes: &mut [u8], convert: impl Fn(L) -> T) {
        simd::zip::<L, _, _>(cast_slice_mut(bytes), values, |_, from| convert(from));
    }
    match (dtype, dtype.bits()) {
        (DType::F32, _) => write(values, bytes, L::to_f32),
        (DType::F64, _) => write(values, bytes, L::to_f64),
        (DType::Bf16, _) => write(values, bytes, |x| to_bf16(x.to_f32())),
        (DType::F16, _) => write(values, bytes, |x| f16::from_f32(x.to_f32()).to_bits()),
        (_, 1) => write(values, bytes, |x| u8::from(x != L::default())),
        (_, 8) => write(values, bytes, |x| x.to_i64() as u8),
        (_, 16) => write(values, bytes, |x| x.to_i64() as u16),
        (_, 32) => write(values, bytes, |x| x.to_i64() as u32),
        _ => write(values, bytes, L::to_i64),
    }
}
