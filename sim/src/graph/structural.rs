//! The one table of the primitives that are not elementwise.
//!
//! A line here gives formulas the function and `implements` its arguments. The build then fails in
//! each target that has no code for it: [`Graph`](super::Graph), the evaluator, the cost model,
//! Linalg and the C++ shape rules.

/// Hands the macro `$then` each primitive's variant, what it gives, and its signature in formulas.
#[macro_export]
macro_rules! structural_primitives {
    ($then:ident) => {
        $then! {
            Select "selected": select(condition: Operand, a: Operand, b: Operand);
            Cast "converted": cast(x: Operand, dtype: DType);
            Bitcast "bits": bitcast(x: Operand, dtype: DType);
            Full "filled": full(shape: Ints, value: Number);
            Constant "constant": constant(value: Elements);
            Iota "positions": iota(shape: Ints, axis: Int);
            Random "noise": random(shape: Ints, seed: Int);
            Reshape "reshaped": reshape(x: Operand, shape: Ints);
            Permute "permuted": permute(x: Operand, order: Ints);
            Expand "expanded": expand(x: Operand, shape: Ints);
            Flip "flipped": flip(x: Operand, axes: Axes);
            Slice "sliced": slice(x: Operand, axis: Int, start: Int, end: Int, step: Int);
            Windows "windows": windows(x: Operand, axis: Int, size: Int, stride: Int, dilation: Int);
            Pad "padded": pad(x: Operand, axis: Int, low: Int, high: Int, value: Number);
            Concat "joined": concat(parts: Tensors, axis: Int);
            Take "gathered": take(x: Operand, index: Operand, axis: Int);
            Put "scattered": put(x: Operand, index: Operand, source: Operand, axis: Int, combine: Combine);
            Argsort "order": argsort(x: Operand, axis: Int, descending: Bool);
            Reduce "reduced": reduce(x: Operand, axes: Axes, combine: Combine);
            Scan "scanned": scan(x: Operand, axis: Int, combine: Combine);
            Contract "product": contract(a: Tensor, b: Tensor, batch_a: Axes, contracted_a: Axes,
                batch_b: Axes, contracted_b: Axes);
            Collective "stacked": collective(x: Operand, mesh_axis: Int);
            MeshPosition "position": mesh_position(mesh_axis: Int);
        }
    };
}

macro_rules! enumerate {
    ($($variant:ident $noun:literal: $name:ident $parameters:tt;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Structural { $($variant),+ }

        impl Structural {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($name)),+ }
            }

            /// A name for a variable that holds its result.
            pub fn noun(self) -> &'static str {
                match self { $(Self::$variant => $noun),+ }
            }
        }
    };
}

structural_primitives!(enumerate);

impl Structural {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name() == name)
    }

    /// Its name in `implements`, where each way of combining is a primitive of its own.
    pub fn key(self, combine: Option<super::Combine>) -> String {
        combine.map_or(self.name().to_owned(), |it| format!("{}_{}", self.name(), it.name()))
    }
}
