use ir::{DType, Elements, Number};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Primitive {
    Input,
    /// An output of [`Call`](super::Call) number `call`. Its operand is the value.
    Output {
        call: usize,
        index: usize,
    },
    Scalar(Number),
    Full(Number),
    Constant(Arc<Elements>),
    Iota {
        axis: usize,
    },
    Random {
        seed: u32,
    },
    Unary(Unary),
    /// With the dtype that both sides are brought to.
    Binary(Binary, DType),
    Select,
    Cast,
    Bitcast,
    Reshape,
    Permute {
        order: Vec<usize>,
    },
    Expand,
    Flip {
        axes: Vec<usize>,
    },
    Slice {
        axis: usize,
        start: usize,
        step: usize,
    },
    Windows {
        axis: usize,
        stride: usize,
        dilation: usize,
    },
    Pad {
        axis: usize,
        low: usize,
        high: usize,
        value: Number,
    },
    Concat {
        axis: usize,
    },
    Take {
        axis: usize,
    },
    Put {
        axis: usize,
        combine: Combine,
    },
    Argsort {
        axis: usize,
        descending: bool,
    },
    Reduce {
        axes: Vec<usize>,
        combine: Combine,
    },
    Scan {
        axis: usize,
        combine: Combine,
    },
    /// The axes of the left and the right side that pair up, and that are summed over.
    Contract {
        batch: [Vec<usize>; 2],
        contracted: [Vec<usize>; 2],
    },
    /// The operand from every chip along one axis of the mesh, stacked.
    Collective {
        mesh_axis: usize,
    },
    /// Where the chip stands along one axis of the mesh.
    MeshPosition {
        mesh_axis: usize,
    },
}

macro_rules! named {
    ($(#[$doc:meta])* $enum:ident { $($variant:ident $name:literal),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enum { $($variant),+ }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }
        }
    };
}

named! {
    Unary {
        Neg "neg", Abs "abs", Sign "sign", Floor "floor", Ceil "ceil", Not "not", BitNot "bit_not",
        Exp "exp", Expm1 "expm1", Log "log", Log1p "log1p", Sqrt "sqrt", Rsqrt "rsqrt", Cbrt "cbrt",
        Sin "sin", Cos "cos", Tan "tan", Asin "asin", Acos "acos", Atan "atan",
        Asinh "asinh", Tanh "tanh", Erf "erf", Erfc "erfc"
    }
}

named! {
    Binary {
        Add "add", Sub "sub", Mul "mul", Div "div", Rem "rem", Pow "pow", Atan2 "atan2",
        Min "min", Max "max", Eq "eq", Ne "ne", Lt "lt", Le "le", Gt "gt", Ge "ge",
        And "and", Or "or", Xor "xor",
        BitAnd "bit_and", BitOr "bit_or", BitXor "bit_xor", Shl "shl", Shr "shr"
    }
}

named! {
    /// How values that meet are merged. Only `put` can `Replace`.
    Combine { Sum "sum", Prod "prod", Max "max", Min "min", Replace "replace" }
}

impl Combine {
    /// What no values at all combine to.
    pub fn identity(self, dtype: DType) -> Number {
        match self {
            Self::Max => crate::meta::lowest(dtype),
            Self::Min => crate::meta::highest(dtype),
            _ => i128::from(self == Self::Prod).into(),
        }
    }
}

impl Unary {
    /// Whether an integer operand gives an integer.
    pub fn keeps_integers(self) -> bool {
        matches!(self, Self::Neg | Self::Abs | Self::Sign | Self::Floor | Self::Ceil | Self::BitNot)
    }
}

impl Binary {
    pub fn gives_bool(self) -> bool {
        use Binary::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge | And | Or | Xor)
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor | Self::Shl | Self::Shr)
    }
}

impl Primitive {
    pub fn is_elementwise(&self) -> bool {
        matches!(self, Self::Unary(_) | Self::Binary(..) | Self::Select | Self::Cast)
    }

    /// Whether chips that hold the same operands may still need each other, or differ.
    pub fn depends_on_mesh(&self) -> bool {
        matches!(self, Self::Collective { .. } | Self::MeshPosition { .. })
    }

    /// Whether each element that it gives is an element of an operand, or a fixed value.
    pub fn only_moves(&self) -> bool {
        use Primitive::*;
        self.is_view()
            || matches!(self, Select | Pad { .. } | Concat { .. } | Take { .. } | Collective { .. })
            || matches!(self, Put { combine: Combine::Replace, .. })
    }

    /// Whether the exact result may need more digits than the operands have.
    pub fn needs_digits(&self) -> bool {
        match self {
            Self::Unary(op) => !op.keeps_integers() && *op != Unary::Not,
            Self::Binary(op, _) => !op.gives_bool() && !matches!(op, Binary::Min | Binary::Max),
            Self::Reduce { combine, .. }
            | Self::Scan { combine, .. }
            | Self::Put { combine, .. } => {
                matches!(combine, Combine::Sum | Combine::Prod)
            }
            _ => matches!(self, Self::Contract { .. }),
        }
    }

    /// Whether it only moves its first operand's elements about.
    pub fn is_view(&self) -> bool {
        use Primitive::*;
        matches!(
            self,
            Output { .. }
                | Reshape
                | Permute { .. }
                | Expand
                | Flip { .. }
                | Slice { .. }
                | Windows { .. }
        )
    }
}
