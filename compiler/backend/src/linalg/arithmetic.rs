//! The elementwise primitives on scalars. Each operand already has the dtype that is given.

use super::block::{Block, Scalar, sign};
use ir::{DType, Number};
use sim::{Binary, Combine, Unary, meta};

impl Block {
    /// `float` for floats, and `int` for the rest, with any `?` in it as the dtype's sign.
    fn by_kind(&mut self, [float, int]: [&str; 2], operands: &[&str], dtype: DType) -> Scalar {
        let name = if dtype.is_float() {
            float.to_owned()
        } else {
            int.replace('?', &sign(dtype).to_string())
        };
        self.apply(&name, operands, dtype)
    }

    pub fn unary(&mut self, op: Unary, x: &str, dtype: DType) -> Scalar {
        match op {
            Unary::Neg if dtype.is_float() => self.apply("arith.negf", &[x], dtype),
            Unary::Neg => {
                let zero = self.constant(0, dtype);
                self.apply("arith.subi", &[&zero, x], dtype)
            }
            Unary::Abs if dtype.is_unsigned() => x.to_owned(),
            Unary::Abs if !dtype.is_float() => {
                let negated = self.unary(Unary::Neg, x, dtype);
                self.binary(Binary::Max, x, &negated, dtype)
            }
            Unary::Abs => self.apply("math.absf", &[x], dtype),
            Unary::Sign => {
                [("gt", 1), ("lt", -1)].into_iter().fold(x.to_owned(), |rest, (relation, value)| {
                    let (holds, value) =
                        (self.compare_to(relation, x, 0, dtype), self.constant(value, dtype));
                    self.select(&holds, &value, &rest, dtype)
                })
            }
            // Upstream's libm lowering of `math.rsqrt` calls a function that few libraries have.
            Unary::Rsqrt => {
                let (one, root) = (self.constant(1, dtype), self.unary(Unary::Sqrt, x, dtype));
                self.binary(Binary::Div, &one, &root, dtype)
            }
            Unary::Not | Unary::BitNot => {
                let ones = self.constant(-1, dtype);
                self.apply("arith.xori", &[x, &ones], dtype)
            }
            _ => self.apply(&format!("math.{}", op.name()), &[x], dtype),
        }
    }

    pub fn binary(&mut self, op: Binary, a: &str, b: &str, dtype: DType) -> Scalar {
        let is_square = self.value_of(b).is_some_and(|exponent| exponent.to_f64() == 2.0);
        let names = match op {
            Binary::Add => ["arith.addf", "arith.addi"],
            Binary::Sub => ["arith.subf", "arith.subi"],
            Binary::Mul => ["arith.mulf", "arith.muli"],
            Binary::Min => ["arith.minimumf", "arith.min?i"],
            Binary::Max => ["arith.maximumf", "arith.max?i"],
            Binary::And | Binary::BitAnd => ["arith.andi"; 2],
            Binary::Or | Binary::BitOr => ["arith.ori"; 2],
            Binary::Xor | Binary::BitXor => ["arith.xori"; 2],
            Binary::Atan2 => ["math.atan2"; 2],
            Binary::Div | Binary::Rem if !dtype.is_float() => return self.divide(op, a, b, dtype),
            Binary::Div => ["arith.divf"; 2],
            Binary::Rem => ["arith.remf"; 2],
            Binary::Pow if is_square => return self.binary(Binary::Mul, a, a, dtype),
            Binary::Pow if !dtype.is_float() => return self.power(a, b, dtype),
            Binary::Pow => ["math.powf"; 2],
            Binary::Shl | Binary::Shr => return self.shift(op, a, b, dtype),
            Binary::Eq | Binary::Ne | Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge => {
                return self.compare(op.name(), a, b, dtype);
            }
        };
        self.by_kind(names, &[a, b], dtype)
    }

    /// Upstream leaves `a / 0` and `MIN / -1` undefined. Here `a / 0` is 0, and `a % 0` is `a`.
    fn divide(&mut self, op: Binary, a: &str, b: &str, dtype: DType) -> Scalar {
        let name = format!("arith.{}{}i", op.name(), sign(dtype));
        if matches!(self.value_of(b), Some(Number::Int(1..))) {
            return self.apply(&name, &[a, b], dtype);
        }
        let (zero, one) = (self.constant(0, dtype), self.constant(1, dtype));
        let is_zero = self.compare("eq", b, &zero, dtype);
        let (mut dividend, mut divisor) = (a.to_owned(), self.select(&is_zero, &one, b, dtype));
        if !dtype.is_unsigned() {
            let (negates, negated) =
                (self.compare_to("eq", b, -1, dtype), self.unary(Unary::Neg, a, dtype));
            dividend = self.select(&negates, &negated, a, dtype);
            divisor = self.select(&negates, &one, &divisor, dtype);
        }
        let result = self.apply(&name, &[&dividend, &divisor], dtype);
        self.select(&is_zero, if op == Binary::Div { &zero } else { a }, &result, dtype)
    }

    /// `ipowi` divides by zero for a negative power of 0. Such a power of 2 is the 0 that we want.
    fn power(&mut self, base: &str, exponent: &str, dtype: DType) -> Scalar {
        let (is_zero, is_negative) =
            (self.compare_to("eq", base, 0, dtype), self.compare_to("lt", exponent, 0, DType::I64));
        let (divides, two) = (
            self.apply("arith.andi", &[&is_zero, &is_negative], DType::I1),
            self.constant(2, dtype),
        );
        let base = self.select(&divides, &two, base, dtype);
        self.apply("math.ipowi", &[&base, exponent], dtype)
    }

    /// Upstream leaves a shift by the whole width or more undefined. Here every bit moves out.
    fn shift(&mut self, op: Binary, a: &str, bits: &str, dtype: DType) -> Scalar {
        let name = if op == Binary::Shl {
            "arith.shli".to_owned()
        } else {
            format!("arith.shr{}i", sign(dtype))
        };
        if matches!(self.value_of(bits), Some(Number::Int(0..64))) {
            return self.apply(&name, &[a, bits], dtype);
        }
        let most = self.constant(63, dtype);
        let bounded = self.apply("arith.minui", &[bits, &most], dtype);
        let shifted = self.apply(&name, &[a, &bounded], dtype);
        if op == Binary::Shr && !dtype.is_unsigned() {
            return shifted;
        }
        let (fits, zero) = (self.compare("eq", bits, &bounded, dtype), self.constant(0, dtype));
        self.select(&fits, &shifted, &zero, dtype)
    }

    pub fn combine(&mut self, combine: Combine, total: &str, next: &str, dtype: DType) -> Scalar {
        let op = match combine {
            Combine::Sum => Binary::Add,
            Combine::Prod => Binary::Mul,
            Combine::Max => Binary::Max,
            Combine::Min => Binary::Min,
            Combine::Replace => return next.to_owned(),
        };
        self.binary(op, total, next, dtype)
    }

    /// The simulator's SplitMix64, so that a seed gives the same values here.
    pub fn random(&mut self, position: &str, seed: u32) -> Scalar {
        const WORD: DType = DType::Ui64;
        let with = |block: &mut Self, op, x: &str, value: i128| {
            let value = block.constant(value, WORD);
            block.binary(op, x, &value, WORD)
        };
        let step = with(self, Binary::Mul, position, 0x9E37_79B9_7F4A_7C15);
        let mut x =
            with(self, Binary::Add, &step, sim::random_stream(sim::formula_seed(seed)).into());
        for (bits, factor) in
            [(30, Some(0xBF58_476D_1CE4_E5B9)), (27, Some(0x94D0_49BB_1331_11EB)), (31, None)]
        {
            let shifted = with(self, Binary::Shr, &x, bits);
            x = self.binary(Binary::BitXor, &x, &shifted, WORD);
            x = factor.map_or(x.clone(), |factor| with(self, Binary::Mul, &x, factor));
        }
        let top = with(self, Binary::Shr, &x, 40);
        let (top, scale) =
            (self.convert(&top, WORD, DType::F32), self.constant(0.5f64.powi(24), DType::F32));
        self.binary(Binary::Mul, &top, &scale, DType::F32)
    }
}

/// What a reduction over elements of `dtype` starts from.
pub fn identity(combine: Combine, dtype: DType) -> Number {
    match combine {
        Combine::Sum | Combine::Replace => Number::Int(0),
        Combine::Prod => Number::Int(1),
        Combine::Max => meta::lowest(dtype),
        Combine::Min => meta::highest(dtype),
    }
}
