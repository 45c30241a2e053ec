//! Elementwise primitives, the operators, and the functions that are written in terms of them.

use super::{Binary, Graph, Operand, Primitive, Traced, Unary};
use crate::Int;
use crate::meta::{broadcast_sizes, promote};
use ir::{DType, Number, ensure};
use std::f64::consts::{LN_2, LN_10};
use std::ops;

/// The dtype that two operands are brought to.
pub(super) fn common_dtype(a: Traced, b: Traced) -> DType {
    let holds = |tensor: Traced, scalar: Traced| {
        let dtype = tensor.dtype();
        !tensor.is_scalar()
            && match scalar.node().primitive {
                Primitive::Scalar(Number::Int(value)) if dtype.is_int() => {
                    (dtype.int_range().0..=dtype.int_range().1).contains(&value)
                }
                Primitive::Scalar(_) => dtype.is_float(),
                _ => false,
            }
    };
    match (holds(a, b), holds(b, a)) {
        (true, _) => a.dtype(),
        (_, true) => b.dtype(),
        _ => promote(a.dtype(), b.dtype()),
    }
}

/// Bools count as integers in arithmetic.
pub(super) fn numeric(dtype: DType) -> DType {
    if dtype.is_bool() { DType::I32 } else { dtype }
}

fn floating(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F32 }
}

/// `-x` as a float: an unsigned integer would wrap.
fn negated(x: Traced) -> Traced {
    if x.dtype().is_float() { -x } else { -x.graph.cast(x, DType::F32) }
}

macro_rules! methods {
    (unary: $($name:ident $variant:ident),+) => {$(
        pub fn $name<'g>(&'g self, x: impl Operand<'g>) -> Traced<'g> {
            self.unary(Unary::$variant, x.traced(self))
        }
    )+};
    (binary: $($name:ident $variant:ident),+) => {$(
        pub fn $name<'g>(&'g self, a: impl Operand<'g>, b: impl Operand<'g>) -> Traced<'g> {
            self.binary(Binary::$variant, a.traced(self), b.traced(self))
        }
    )+};
    (derived on $g:ident: $($(#[$doc:meta])* $name:ident($($x:ident),+) = $body:expr;)+) => {$(
        $(#[$doc])*
        pub fn $name<'g>(&'g self, $($x: impl Operand<'g>),+) -> Traced<'g> {
            let $g = self;
            $(let $x = $x.traced($g);)+
            $body
        }
    )+};
}

impl Graph {
    pub fn unary<'g>(&'g self, op: Unary, x: Traced<'g>) -> Traced<'g> {
        let dtype = x.dtype();
        if matches!(op, Unary::Floor | Unary::Ceil) && !dtype.is_float() {
            return x;
        }
        let op = if op == Unary::BitNot && dtype.is_bool() { Unary::Not } else { op };
        let result = self.record(&[x], || {
            ensure!(
                op != Unary::BitNot || dtype.is_int(),
                "`!` needs integers or bools, not {dtype}"
            );
            let dtype = match op {
                Unary::Not => DType::I1,
                _ if op.keeps_integers() => numeric(dtype),
                _ => floating(dtype),
            };
            Ok((Primitive::Unary(op), x.sizes(), dtype))
        });
        // Arithmetic happens in a wider type, whose further bits must not be flipped.
        if op == Unary::BitNot && dtype.is_unsigned() { self.cast(result, dtype) } else { result }
    }

    pub fn binary<'g>(&'g self, op: Binary, a: Traced<'g>, b: Traced<'g>) -> Traced<'g> {
        let common = common_dtype(a, b);
        let op = match op {
            Binary::BitAnd if common.is_bool() => Binary::And,
            Binary::BitOr if common.is_bool() => Binary::Or,
            Binary::BitXor if common.is_bool() => Binary::Xor,
            _ => op,
        };
        self.record(&[a, b], || {
            ensure!(
                !op.is_bitwise() || !common.is_float(),
                "bit operations need integers, not {common}"
            );
            let common = match op {
                Binary::Atan2 => floating(common),
                Binary::Min | Binary::Max => common,
                _ if op.gives_bool() => common,
                _ => numeric(common),
            };
            let shape = broadcast_sizes(&a.sizes(), &b.sizes())?;
            Ok((
                Primitive::Binary(op, common),
                shape,
                if op.gives_bool() { DType::I1 } else { common },
            ))
        })
    }

    /// `a` where `condition` is not zero, and `b` elsewhere.
    pub fn select<'g>(
        &'g self,
        condition: impl Operand<'g>,
        a: impl Operand<'g>,
        b: impl Operand<'g>,
    ) -> Traced<'g> {
        self.select_traced([condition.traced(self), a.traced(self), b.traced(self)])
    }

    fn select_traced<'g>(&'g self, [condition, a, b]: [Traced<'g>; 3]) -> Traced<'g> {
        self.record(&[condition, a, b], || {
            let shape =
                broadcast_sizes(&broadcast_sizes(&condition.sizes(), &a.sizes())?, &b.sizes())?;
            Ok((Primitive::Select, shape, common_dtype(a, b)))
        })
    }

    /// Rounds or wraps `x` to `dtype`.
    pub fn cast<'g>(&'g self, x: impl Operand<'g>, dtype: DType) -> Traced<'g> {
        let x = x.traced(self);
        self.push(Primitive::Cast, &[x], x.sizes(), dtype)
    }

    pub fn bitcast<'g>(&'g self, x: impl Operand<'g>, dtype: DType) -> Traced<'g> {
        let x = x.traced(self);
        self.record(&[x], || {
            let from = x.dtype();
            ensure!(
                from.bits() == dtype.bits(),
                "cannot bitcast {from} to {dtype}: their widths differ"
            );
            Ok((Primitive::Bitcast, x.sizes(), dtype))
        })
    }

    methods!(unary: abs Abs, sign Sign, floor Floor, ceil Ceil, not Not, exp Exp, expm1 Expm1,
        log Log, log1p Log1p, sqrt Sqrt, rsqrt Rsqrt, cbrt Cbrt, sin Sin, cos Cos, tan Tan,
        asin Asin, acos Acos, atan Atan, asinh Asinh, tanh Tanh, erf Erf, erfc Erfc);

    methods!(binary: pow Pow, atan2 Atan2, min Min, max Max, eq Eq, ne Ne, lt Lt, le Le, gt Gt,
        ge Ge, and And, or Or, xor Xor);

    methods! { derived on g:
        trunc(x) = g.select(g.lt(x, 0), g.ceil(x), g.floor(x));
        /// To the nearest integer, and ties to the even one.
        round(x) = if x.dtype().is_float() {
            let below = g.floor(x);
            let odd = g.ne(g.floor(below * 0.5) * 2.0, below);
            let up = g.or(g.gt(x - below, 0.5), g.and(g.eq(x - below, 0.5), odd));
            g.select(up, below + 1.0, below)
        } else {
            x
        };
        exp2(x) = g.pow(2.0, x);
        log2(x) = g.log(x) / LN_2;
        log10(x) = g.log(x) / LN_10;
        sinh(x) = (g.expm1(x) - g.expm1(negated(x))) * 0.5;
        cosh(x) = (g.exp(x) + g.exp(negated(x))) * 0.5;
        acosh(x) = g.log(x + g.sqrt(x - 1.0) * g.sqrt(x + 1.0));
        atanh(x) = (g.log1p(x) - g.log1p(negated(x))) * 0.5;
        sigmoid(x) = 1.0 / (1.0 + g.exp(negated(x)));
        is_nan(x) = g.ne(x, x);
        is_inf(x) = g.eq(g.abs(x), f64::INFINITY);
        is_finite(x) = g.lt(g.abs(x), f64::INFINITY);
        clamp(x, low, high) = g.min(g.max(x, low), high);
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),+) => {$(
        impl<'g, T: Operand<'g>> ops::$trait<T> for Traced<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.graph.binary(Binary::$trait, self, other.traced(self.graph))
            }
        }
        operators!($trait $method after Int, f64, Number);
    )+};
    ($trait:ident $method:ident after $($scalar:ty),+) => {$(
        impl<'g> ops::$trait<Traced<'g>> for $scalar {
            type Output = Traced<'g>;

            fn $method(self, other: Traced<'g>) -> Traced<'g> {
                other.graph.binary(Binary::$trait, other.graph.scalar(self), other)
            }
        }
    )+};
}
operators!(Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr);

impl ops::Neg for Traced<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.graph.unary(Unary::Neg, self)
    }
}

impl ops::Not for Traced<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.graph.unary(Unary::BitNot, self)
    }
}
