//! The instructions that take the place of some others in a kernel with the chip's arithmetic.

use crate::lane::{Word, in_each_lane};
use crate::{Chip, Instruction, Wide, chip, ordinary};

macro_rules! instructions {
    ($($name:literal: $function:ident($chip:pat, $($arg:ident),*) -> $result:ty { $body:expr }
        $(, first $quick:path)?;)+) => {
        $(fn $function(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) {
            $(if $quick(chip, arguments, results) {
                return;
            })?
            let $chip = chip;
            in_each_lane!(arguments, results, |$($arg: f32),*| $body);
        })*

        impl Chip {
            $(#[inline]
            pub fn $function(self, $($arg: impl Into<Wide<f32>>),*) -> Wide<$result> {
                Wide::filled_by(|words| $function(self, &[$(&$arg.into().words),*], words))
            })*
        }

        pub static ON_CHIP: &[Instruction] = &[$(Instruction {
            function: stringify!($function),
            name: concat!("chip ", $name),
            parameters: &[$(instructions!(@float $arg)),*],
            result: <$result>::TYPE,
            cpp: concat!("vector_unit::", stringify!($function), instructions!(@holes $($arg)*)),
            apply: $function,
        }),*];
    };
    (@float $arg:ident) => { f32::TYPE };
    (@holes $a:ident) => { "($a)" };
    (@holes $a:ident $b:ident) => { "($a, $b)" };
    (@holes $a:ident $b:ident $c:ident) => { "($a, $b, $c)" };
}

instructions! {
    "fma": mad(on, a, b, c) -> f32 { chip::mad(on, a, b, c) }, first ordinary::mad;
    "+": plus(on, a, b) -> f32 { chip::mad(on, a, 1.0, b) }, first ordinary::add;
    "-": minus(on, a, b) -> f32 { chip::mad(on, b, -1.0, a) }, first ordinary::sub;
    "*": times(on, a, b) -> f32 { chip::mad(on, a, b, 0.0) }, first ordinary::mul;
    "compare": compare(on, a, b) -> i32 { chip::compare(on, a, b) }, first ordinary::compare;
    "min": least(_, a, b) -> f32 { if chip::is_below(b, a) { b } else { a } };
    "max": greatest(_, a, b) -> f32 { if chip::is_below(a, b) { b } else { a } };
    "abs": magnitude(_, a) -> f32 { chip::abs(a) };
}

impl Chip {
    /// `c0 + c1 * x + ...`
    pub fn horner<const TERMS: usize>(self, x: Wide<f32>, coefficients: [f32; TERMS]) -> Wide<f32> {
        let lower = coefficients[..TERMS - 1].iter().rev();
        lower.fold(coefficients[TERMS - 1].into(), |sum, &next| self.mad(sum, x, next))
    }
}
