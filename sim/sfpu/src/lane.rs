//! The instructions of a tile formula. One row gives the functions that generated kernels call,
//! its entry for the checker and the interpreter, and its C++.

use crate::{Chip, Instruction, Type, Wide, chip};

/// A value that a lane holds as 32 bits.
pub trait Word {
    const TYPE: Type;

    fn load(bits: u32) -> Self;
    fn store(self) -> u32;
}

macro_rules! word {
    ($ty:ty, $name:ident, $load:expr, $store:expr) => {
        impl Word for $ty {
            const TYPE: Type = Type::$name;

            #[inline(always)]
            fn load(bits: u32) -> Self {
                $load(bits)
            }

            #[inline(always)]
            fn store(self) -> u32 {
                $store(self)
            }
        }
    };
}

word!(f32, Float, f32::from_bits, f32::to_bits);
word!(i32, Int, u32::cast_signed, i32::cast_unsigned);
word!(bool, Bool, |bits| bits != 0, u32::from);

/// `value as i32`, which LLVM does not vectorise.
#[inline(always)]
fn saturate(value: f32) -> i32 {
    const LIMIT: f32 = 2_147_483_648.0;
    let is_inside = value.abs() < LIMIT;
    // SAFETY: the value is finite and within the range of an i32.
    let inside = unsafe { (if is_inside { value } else { 0.0 }).to_int_unchecked::<i32>() };
    let above = if value >= LIMIT { i32::MAX } else { inside };
    if value <= -LIMIT { i32::MIN } else { above }
}

/// Ties go away from zero. The chip stops at 16 bits, and takes a NaN for a large number.
#[inline(always)]
fn round_away(value: f32) -> i32 {
    let size = (saturate(value.abs().min(32767.0) * 2.0) + 1) >> 1;
    if value.is_sign_negative() { -size } else { size }
}

/// `c0 + c1 * x + ...`, by fused steps.
#[inline(always)]
pub fn horner<const TERMS: usize>(x: f32, coefficients: [f32; TERMS]) -> f32 {
    let mut sum = coefficients[TERMS - 1];
    for at in (0..TERMS - 1).rev() {
        sum = sum.mul_add(x, coefficients[at]);
    }
    sum
}

/// Fills `results` from the words at the same place in each of `arguments`.
macro_rules! in_each_lane {
    ($arguments:ident, $results:ident, |$($arg:ident: $ty:ty),*| $body:expr) => {{
        crate::walk::vectorised(
            #[inline(always)]
            move || {
                let results = $results;
                let mut columns = $arguments.iter().map(|it| &it[..results.len()]);
                $(let $arg = columns.next().expect("a column for each parameter");)*
                for at in 0..results.len() {
                    $(let $arg = <$ty>::load($arg[at]);)*
                    results[at] = $body.store();
                }
            },
        );
    }};
}
pub(crate) use in_each_lane;

macro_rules! instructions {
    ($($name:literal: $function:ident($($arg:ident: $ty:ty),*) -> $result:ty { $body:expr }
        $cpp:literal;)*) => {
        $(
            #[inline(always)]
            pub fn $function($($arg: $ty),*) -> $result {
                $body
            }
        )*

        mod columns {
            use super::*;

            $(pub fn $function(_: Chip, arguments: &[&[u32]], results: &mut [u32]) {
                in_each_lane!(arguments, results, |$($arg: $ty),*| super::$function($($arg),*));
            })*
        }

        /// The same instructions, on many lanes at once.
        pub mod wide {
            use super::{Chip, Wide, columns};

            $(#[inline]
            pub fn $function($($arg: impl Into<Wide<$ty>>),*) -> Wide<$result> {
                Wide::filled_by(|words| columns::$function(Chip::default(), &[$(&$arg.into().words),*], words))
            })*
        }

        /// Of those that share a name, the narrowest types come first.
        pub static INSTRUCTIONS: &[Instruction] = &[$(Instruction {
            function: stringify!($function),
            name: $name,
            parameters: &[$(<$ty>::TYPE),*],
            result: <$result>::TYPE,
            cpp: $cpp,
            apply: columns::$function,
        }),*];
    };
}

instructions! {
    "+": add_int(a: i32, b: i32) -> i32 { a.wrapping_add(b) }
        "int32_t(uint32_t($a) + uint32_t($b))";
    "+": add(a: f32, b: f32) -> f32 { a + b } "$a + $b";
    "-": sub_int(a: i32, b: i32) -> i32 { a.wrapping_sub(b) }
        "int32_t(uint32_t($a) - uint32_t($b))";
    "-": sub(a: f32, b: f32) -> f32 { a - b } "$a - $b";
    "*": mul_int(a: i32, b: i32) -> i32 { a.wrapping_mul(b) }
        "int32_t(uint32_t($a) * uint32_t($b))";
    "*": mul(a: f32, b: f32) -> f32 { a * b } "$a * $b";
    "/": div_int(a: i32, b: i32) -> i32 { a.checked_div(b).unwrap_or(0) }
        "$b == 0 || ($b == -1 && $a == INT32_MIN) ? 0 : $a / $b";
    "/": div(a: f32, b: f32) -> f32 { a / b } "$a / $b";
    "%": rem_int(a: i32, b: i32) -> i32 { a.checked_rem(b).unwrap_or(0) }
        "$b == 0 || $b == -1 ? 0 : $a % $b";
    "%": rem(a: f32, b: f32) -> f32 { a % b } "std::fmod($a, $b)";
    "-": neg_int(a: i32) -> i32 { a.wrapping_neg() } "int32_t(0u - uint32_t($a))";
    "-": neg(a: f32) -> f32 { -a } "-$a";
    "==": eq_int(a: i32, b: i32) -> bool { a == b } "$a == $b";
    "==": eq(a: f32, b: f32) -> bool { a == b } "$a == $b";
    "!=": ne_int(a: i32, b: i32) -> bool { a != b } "$a != $b";
    "!=": ne(a: f32, b: f32) -> bool { a != b } "$a != $b";
    "<": lt_int(a: i32, b: i32) -> bool { a < b } "$a < $b";
    "<": lt(a: f32, b: f32) -> bool { a < b } "$a < $b";
    "<=": le_int(a: i32, b: i32) -> bool { a <= b } "$a <= $b";
    "<=": le(a: f32, b: f32) -> bool { a <= b } "$a <= $b";
    ">": gt_int(a: i32, b: i32) -> bool { a > b } "$a > $b";
    ">": gt(a: f32, b: f32) -> bool { a > b } "$a > $b";
    ">=": ge_int(a: i32, b: i32) -> bool { a >= b } "$a >= $b";
    ">=": ge(a: f32, b: f32) -> bool { a >= b } "$a >= $b";
    "&": and(a: bool, b: bool) -> bool { a & b } "$a && $b";
    "&": bit_and(a: i32, b: i32) -> i32 { a & b } "$a & $b";
    "|": or(a: bool, b: bool) -> bool { a | b } "$a || $b";
    "|": bit_or(a: i32, b: i32) -> i32 { a | b } "$a | $b";
    "^": xor(a: bool, b: bool) -> bool { a ^ b } "$a != $b";
    "^": bit_xor(a: i32, b: i32) -> i32 { a ^ b } "$a ^ $b";
    "!": not(a: bool) -> bool { !a } "!$a";
    "!": bit_not(a: i32) -> i32 { !a } "~$a";
    "<<": shl(a: i32, b: i32) -> i32 { a.unbounded_shl(b as u32) }
        "uint32_t($b) < 32 ? int32_t(uint32_t($a) << $b) : 0";
    ">>": shr(a: i32, b: i32) -> i32 { a.unbounded_shr(b as u32) }
        "$a >> (uint32_t($b) < 32 ? $b : 31)";
    "shr_logical": shr_logical(a: i32, b: i32) -> i32 { (a as u32).unbounded_shr(b as u32) as i32 }
        "uint32_t($b) < 32 ? int32_t(uint32_t($a) >> $b) : 0";
    "select": select_bool(a: bool, b: bool, c: bool) -> bool { if a { b } else { c } }
        "$a ? $b : $c";
    "select": select_int(a: bool, b: i32, c: i32) -> i32 { if a { b } else { c } } "$a ? $b : $c";
    "select": select(a: bool, b: f32, c: f32) -> f32 { if a { b } else { c } } "$a ? $b : $c";
    "min": min_int(a: i32, b: i32) -> i32 { a.min(b) } "$b < $a ? $b : $a";
    "min": min(a: f32, b: f32) -> f32 { if (b < a) | b.is_nan() { b } else { a } }
        "$b < $a || std::isnan($b) ? $b : $a";
    "max": max_int(a: i32, b: i32) -> i32 { a.max(b) } "$b > $a ? $b : $a";
    "max": max(a: f32, b: f32) -> f32 { if (b > a) | b.is_nan() { b } else { a } }
        "$b > $a || std::isnan($b) ? $b : $a";
    "abs": abs_int(a: i32) -> i32 { a.wrapping_abs() } "$a < 0 ? int32_t(0u - uint32_t($a)) : $a";
    "abs": abs(a: f32) -> f32 { a.abs() } "std::fabs($a)";
    "sign": sign_int(a: i32) -> i32 { a.signum() } "($a > 0) - ($a < 0)";
    "sign": sign(a: f32) -> f32 { f32::from(a > 0.0) - f32::from(a < 0.0) }
        "float($a > 0) - float($a < 0)";
    "floor": floor(a: f32) -> f32 { a.floor() } "std::floor($a)";
    "ceil": ceil(a: f32) -> f32 { a.ceil() } "std::ceil($a)";
    "trunc": trunc(a: f32) -> f32 { a.trunc() } "std::trunc($a)";
    "sqrt": sqrt(a: f32) -> f32 { a.sqrt() } "std::sqrt($a)";
    "round": round(a: f32) -> f32 { a.round_ties_even() } "std::nearbyint($a)";
    "fma": fma(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) } "std::fma($a, $b, $c)";
    "copysign": copysign(a: f32, b: f32) -> f32 { a.copysign(b) } "std::copysign($a, $b)";
    "flush": flush(a: f32) -> f32 { if a.abs() < f32::MIN_POSITIVE { 0f32.copysign(a) } else { a } }
        "std::fabs($a) < 0x1p-126f ? std::copysign(0.0f, $a) : $a";
    "is_nan": is_nan(a: f32) -> bool { a.is_nan() } "std::isnan($a)";
    "is_inf": is_inf(a: f32) -> bool { a.is_infinite() } "std::isinf($a)";
    "is_finite": is_finite(a: f32) -> bool { a.is_finite() } "std::isfinite($a)";
    "int": bool_to_int(a: bool) -> i32 { a.into() } "int32_t($a)";
    "int": to_int(a: f32) -> i32 { saturate(a) }
        "std::isnan($a) ? 0 : $a >= 0x1p31f ? INT32_MAX : $a <= -0x1p31f ? INT32_MIN : int32_t($a)";
    "float": to_float(a: i32) -> f32 { a as f32 } "float($a)";
    "bits": bits(a: f32) -> i32 { a.to_bits() as i32 } "__builtin_bit_cast(int32_t, $a)";
    "from_bits": from_bits(a: i32) -> f32 { f32::from_bits(a as u32) }
        "__builtin_bit_cast(float, $a)";
    "exponent": exponent(a: f32) -> i32 { bits(a) >> 23 & 255 }
        "(__builtin_bit_cast(int32_t, $a) >> 23) & 255";
    "with_exponent": with_exponent(a: f32, b: i32) -> f32
        { from_bits(bits(a) & !0x7f80_0000 | (b & 255) << 23) }
        "__builtin_bit_cast(float, (__builtin_bit_cast(int32_t, $a) & ~0x7f800000) | (($b & 255) << 23))";
    "nearest_int": nearest_int(a: f32) -> i32 { round_away(a) }
        "int32_t(std::copysign(std::round(std::fmin(std::fabs($a), 32767.0f)), $a))";
    "to_bf16": to_bf16(a: f32) -> f32 { chip::to_bf16(a) } "vector_unit::to_bf16($a)";
    "rough_inverse": rough_inverse(a: f32) -> f32 { chip::rough_inverse(a) }
        "vector_unit::rough_inverse($a)";
    // Plain formulas. Two libms agree once their f64 results are rounded to f32.
    "exp": exp(a: f32) -> f32 { libm::exp(a.into()) as f32 } "float(std::exp(double($a)))";
    "exp2": exp2(a: f32) -> f32 { libm::exp2(a.into()) as f32 } "float(std::exp2(double($a)))";
    "expm1": expm1(a: f32) -> f32 { libm::expm1(a.into()) as f32 } "float(std::expm1(double($a)))";
    "log": log(a: f32) -> f32 { libm::log(a.into()) as f32 } "float(std::log(double($a)))";
    "log1p": log1p(a: f32) -> f32 { libm::log1p(a.into()) as f32 } "float(std::log1p(double($a)))";
    "log2": log2(a: f32) -> f32 { libm::log2(a.into()) as f32 } "float(std::log2(double($a)))";
    "log10": log10(a: f32) -> f32 { libm::log10(a.into()) as f32 } "float(std::log10(double($a)))";
    "cbrt": cbrt(a: f32) -> f32 { libm::cbrt(a.into()) as f32 } "float(std::cbrt(double($a)))";
    "sin": sin(a: f32) -> f32 { libm::sin(a.into()) as f32 } "float(std::sin(double($a)))";
    "cos": cos(a: f32) -> f32 { libm::cos(a.into()) as f32 } "float(std::cos(double($a)))";
    "tan": tan(a: f32) -> f32 { libm::tan(a.into()) as f32 } "float(std::tan(double($a)))";
    "asin": asin(a: f32) -> f32 { libm::asin(a.into()) as f32 } "float(std::asin(double($a)))";
    "acos": acos(a: f32) -> f32 { libm::acos(a.into()) as f32 } "float(std::acos(double($a)))";
    "atan": atan(a: f32) -> f32 { libm::atan(a.into()) as f32 } "float(std::atan(double($a)))";
    "sinh": sinh(a: f32) -> f32 { libm::sinh(a.into()) as f32 } "float(std::sinh(double($a)))";
    "cosh": cosh(a: f32) -> f32 { libm::cosh(a.into()) as f32 } "float(std::cosh(double($a)))";
    "tanh": tanh(a: f32) -> f32 { libm::tanh(a.into()) as f32 } "float(std::tanh(double($a)))";
    "asinh": asinh(a: f32) -> f32 { libm::asinh(a.into()) as f32 } "float(std::asinh(double($a)))";
    "acosh": acosh(a: f32) -> f32 { libm::acosh(a.into()) as f32 } "float(std::acosh(double($a)))";
    "atanh": atanh(a: f32) -> f32 { libm::atanh(a.into()) as f32 } "float(std::atanh(double($a)))";
    "erf": erf(a: f32) -> f32 { libm::erf(a.into()) as f32 } "float(std::erf(double($a)))";
    "erfc": erfc(a: f32) -> f32 { libm::erfc(a.into()) as f32 } "float(std::erfc(double($a)))";
    "pow": pow(a: f32, b: f32) -> f32 { libm::pow(a.into(), b.into()) as f32 }
        "float(std::pow(double($a), double($b)))";
    "atan2": atan2(a: f32, b: f32) -> f32 { libm::atan2(a.into(), b.into()) as f32 }
        "float(std::atan2(double($a), double($b)))";
}
