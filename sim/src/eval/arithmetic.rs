//! What each elementwise primitive means for floats and for integers.

use super::special;
use crate::lane::Lane;
use crate::{Binary, Unary, simd};

pub(super) trait Arithmetic: Lane {
    fn to<L: Lane>(self) -> L;
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// NaN wins, here and in `least`.
    fn greatest(self, other: Self) -> Self;
    fn least(self, other: Self) -> Self;
    fn unary(op: Unary, values: &mut [Self]);
    /// Leaves the results in `a`. A bool is 0 or 1.
    fn binary(op: Binary, a: &mut [Self], b: &[Self]);
}

fn each<L: Copy>(values: &mut [L], f: impl Fn(L) -> L) {
    simd::vectorised::<L, _>(
        #[inline(always)]
        move || {
            for value in values {
                *value = f(*value);
            }
        },
    );
}

fn pairs<L: Copy>(a: &mut [L], b: &[L], f: impl Fn(L, L) -> L) {
    simd::zip::<L, _, _>(a, b, f);
}

fn truth<L: Lane>(holds: bool) -> L {
    if holds { L::from_i64(1) } else { L::default() }
}

/// The binary primitives that mean the same for floats and integers.
fn shared_binary<L: Arithmetic>(op: Binary, a: &mut [L], b: &[L]) {
    let zero = L::default();
    match op {
        Binary::Add => pairs(a, b, L::add),
        Binary::Mul => pairs(a, b, L::mul),
        Binary::Min => pairs(a, b, L::least),
        Binary::Max => pairs(a, b, L::greatest),
        Binary::Eq => pairs(a, b, |a, b| truth(a == b)),
        Binary::Ne => pairs(a, b, |a, b| truth(a != b)),
        Binary::Lt => pairs(a, b, |a, b| truth(a < b)),
        Binary::Le => pairs(a, b, |a, b| truth(a <= b)),
        Binary::Gt => pairs(a, b, |a, b| truth(a > b)),
        Binary::Ge => pairs(a, b, |a, b| truth(a >= b)),
        Binary::And => pairs(a, b, |a, b| truth(a != zero && b != zero)),
        Binary::Or => pairs(a, b, |a, b| truth(a != zero || b != zero)),
        Binary::Xor => pairs(a, b, |a, b| truth((a != zero) != (b != zero))),
        _ => unreachable!("the graph records {op:?} only for the other kind of dtype"),
    }
}

macro_rules! floats {
    ($($ty:ident $from:ident $exp:path, $erfc:path);+) => {$(
        impl Arithmetic for $ty {
            fn to<L: Lane>(self) -> L { L::$from(self) }
            fn add(self, other: Self) -> Self { self + other }
            fn mul(self, other: Self) -> Self { self * other }

            fn greatest(self, other: Self) -> Self {
                // Written so that it does not become a masked store, which is slow on AMD.
                if other.is_nan() { Self::NAN } else if self < other { other } else { self }
            }

            fn least(self, other: Self) -> Self {
                if other.is_nan() { Self::NAN } else if self > other { other } else { self }
            }

            fn unary(op: Unary, values: &mut [Self]) {
                match op {
                    Unary::Neg => each(values, |x| -x),
                    Unary::Abs => each(values, Self::abs),
                    Unary::Sign => each(values, |x| if x == 0.0 { 0.0 } else { x.signum() }),
                    Unary::Floor => each(values, Self::floor),
                    Unary::Ceil => each(values, Self::ceil),
                    Unary::Not | Unary::BitNot => each(values, |x| truth(x == 0.0)),
                    Unary::Exp => each(values, $exp),
                    Unary::Expm1 => each(values, Self::exp_m1),
                    Unary::Log => each(values, Self::ln),
                    Unary::Log1p => each(values, Self::ln_1p),
                    Unary::Sqrt => each(values, Self::sqrt),
                    Unary::Rsqrt => each(values, |x| 1.0 / x.sqrt()),
                    Unary::Cbrt => each(values, Self::cbrt),
                    Unary::Sin => each(values, Self::sin),
                    Unary::Cos => each(values, Self::cos),
                    Unary::Tan => each(values, Self::tan),
                    Unary::Asin => each(values, Self::asin),
                    Unary::Acos => each(values, Self::acos),
                    Unary::Atan => each(values, Self::atan),
                    Unary::Asinh => each(values, libm::Libm::<Self>::asinh),
                    Unary::Tanh => each(values, Self::tanh),
                    Unary::Erf => each(values, libm::Libm::<Self>::erf),
                    Unary::Erfc => each(values, $erfc),
                }
            }

            fn binary(op: Binary, a: &mut [Self], b: &[Self]) {
                match op {
                    Binary::Sub => pairs(a, b, |a, b| a - b),
                    Binary::Div => pairs(a, b, |a, b| a / b),
                    Binary::Rem => pairs(a, b, |a, b| a % b),
                    Binary::Pow if b.iter().fold(true, |all, &b| all & (b == 2.0)) => each(a, |a| a * a),
                    Binary::Pow => pairs(a, b, |a, b| if b == 2.0 { a * a } else { a.powf(b) }),
                    Binary::Atan2 => pairs(a, b, Self::atan2),
                    _ => shared_binary(op, a, b),
                }
            }
        }
    )+};
}
floats!(f32 from_f32 special::exp, special::erfc; f64 from_f64 f64::exp, libm::erfc);

macro_rules! integers {
    ($($ty:ident $from:ident),+) => {$(
        impl Arithmetic for $ty {
            fn to<L: Lane>(self) -> L { L::$from(self) }
            fn add(self, other: Self) -> Self { self.wrapping_add(other) }
            fn mul(self, other: Self) -> Self { self.wrapping_mul(other) }
            fn greatest(self, other: Self) -> Self { self.max(other) }
            fn least(self, other: Self) -> Self { self.min(other) }

            fn unary(op: Unary, values: &mut [Self]) {
                match op {
                    Unary::Neg => each(values, Self::wrapping_neg),
                    Unary::Abs => each(values, |x| i128::from(x).unsigned_abs() as Self),
                    Unary::Sign => each(values, |x| i128::from(x).signum() as Self),
                    Unary::Not => each(values, |x| truth(x == 0)),
                    Unary::BitNot => each(values, |x| !x),
                    _ => unreachable!("the graph records {op:?} only for floats"),
                }
            }

            fn binary(op: Binary, a: &mut [Self], b: &[Self]) {
                let count = |bits: Self| u32::try_from(bits).unwrap_or(u32::MAX);
                match op {
                    Binary::Sub => pairs(a, b, Self::wrapping_sub),
                    // Both sides of a select are computed, so a zero divisor cannot be an error.
                    Binary::Div => pairs(a, b, |a, b| if b == 0 { 0 } else { a.wrapping_div(b) }),
                    Binary::Rem => pairs(a, b, |a, b| if b == 0 { a } else { a.wrapping_rem(b) }),
                    Binary::Pow => pairs(a, b, |a, b| match (i128::from(a), u32::try_from(b)) {
                        (_, Ok(exponent)) => a.wrapping_pow(exponent),
                        (1 | -1, _) => a.wrapping_pow((b & 1) as u32),
                        _ => 0,
                    }),
                    Binary::BitAnd => pairs(a, b, |a, b| a & b),
                    Binary::BitOr => pairs(a, b, |a, b| a | b),
                    Binary::BitXor => pairs(a, b, |a, b| a ^ b),
                    Binary::Shl => pairs(a, b, |a, b| a.unbounded_shl(count(b))),
                    Binary::Shr => pairs(a, b, |a, b| a.unbounded_shr(count(b))),
                    _ => shared_binary(op, a, b),
                }
            }
        }
    )+};
}
integers!(i64 from_i64, u64 from_u64);
