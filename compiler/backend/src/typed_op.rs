//! Between an untyped op and its generated struct.

use dialect::{FromPlain, OpDef};
use ir::{OpState, Result};

/// An op's struct. `T` is what stands for an operand: an SSA value, or a traced tensor.
pub trait Op<T>: Sized {
    fn definition() -> &'static OpDef;
    fn read(state: &OpState<T>) -> Result<Self>;
    fn write(&self) -> Result<OpState<T>>;
}

/// The field of an operand: one tensor, an optional one, or a list.
pub trait Operand<T> {
    fn of(group: &[T]) -> Self;
    fn group(&self) -> &[T];
}

impl<T: Copy> Operand<T> for T {
    fn of(group: &[T]) -> Self {
        group[0]
    }

    fn group(&self) -> &[T] {
        std::slice::from_ref(self)
    }
}

impl<T: Copy> Operand<T> for Option<T> {
    fn of(group: &[T]) -> Self {
        group.first().copied()
    }

    fn group(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T: Copy> Operand<T> for Vec<T> {
    fn of(group: &[T]) -> Self {
        group.to_vec()
    }

    fn group(&self) -> &[T] {
        self
    }
}

/// Hands out an op's operands and attributes, each in the order of its definition.
pub struct Fields<'a, T> {
    state: &'a OpState<T>,
    groups: std::vec::IntoIter<&'a [T]>,
    attrs: std::slice::Iter<'a, dialect::AttrDef>,
}

impl<'a, T: Copy> Fields<'a, T> {
    pub fn new(def: &'a OpDef, state: &'a OpState<T>) -> Result<Self> {
        Ok(Self {
            state,
            groups: state.groups(&def.arities())?.into_iter(),
            attrs: def.attrs.iter(),
        })
    }

    pub fn operand<F: Operand<T>>(&mut self) -> F {
        F::of(self.groups.next().unwrap_or_default())
    }

    pub fn attr<F: FromPlain>(&mut self) -> Result<F> {
        let attr =
            self.attrs.next().ok_or_else(|| ir::error!("has fewer attributes than its struct"))?;
        attr.value(self.state.attributes.get(&attr.name))
    }
}

/// What a struct holds of a result's declared type.
pub mod fact {
    use ir::{DType, Quantization, TensorType};
    use std::sync::Arc;

    pub fn shape(ty: &TensorType) -> Vec<sim::Int> {
        sim::meta::sizes(&ty.shape)
    }

    pub fn dtype(ty: &TensorType) -> DType {
        ty.dtype()
    }

    pub fn quantization(ty: &TensorType) -> Option<Arc<Quantization>> {
        ty.quantization().cloned()
    }

    pub fn complex(ty: &TensorType) -> bool {
        ty.is_complex()
    }

    pub fn encoding(ty: &TensorType) -> String {
        ty.encoding_text()
    }
}

/// Implements [`Op`] for a struct, from the names of its fields and its module's `definition`, and
/// gives the module its `ENTRY` in the catalogue.
///
/// `tensor_op!(ttir, PadOp, operands(input), attrs(padding), facts(result_shape = shape(0)))`
#[macro_export]
macro_rules! tensor_op {
    ($dialect:ident, $op:ident, operands $operands:tt $(, $part:ident $fields:tt)* $(,)?) => {
        $crate::tensor_op!(@op $op<T>, $operands $(, $part $fields)*);
        $crate::tensor_op!(@$dialect $op<Traced>);
    };
    ($dialect:ident, $op:ident $(, $part:ident $fields:tt)* $(,)?) => {
        $crate::tensor_op!(@op $op, () $(, $part $fields)*);
        $crate::tensor_op!(@$dialect $op);
    };
    (@op $op:ty, ($($operand:ident),* $(,)?)
        $(, attrs($($attr:ident),* $(,)?))?
        $(, facts($($field:ident = $fact:ident($result:literal)),* $(,)?))?
    ) => {
        static DEFINITION: std::sync::LazyLock<OpDef> = std::sync::LazyLock::new(definition);

        impl<T: Copy> Op<T> for $op {
            fn definition() -> &'static OpDef {
                &DEFINITION
            }

            fn read(state: &OpState<T>) -> Result<Self> {
                let _fields = &mut $crate::Fields::new(&DEFINITION, state)?;
                Ok(Self {
                    $($operand: _fields.operand(),)*
                    $($($attr: _fields.attr()?,)*)?
                    $($($field: fact::$fact(state.result($result)?),)*)?
                })
            }

            fn write(&self) -> Result<OpState<T>> {
                let attrs = vec![$($(Clone::clone(&self.$attr).into()),*)?];
                DEFINITION.state(&DEFINITION.name, &[$($crate::Operand::group(&self.$operand)),*], attrs)
            }
        }
    };
    (@tensor $op:ty) => {
        $crate::TensorOp {
            definition: &DEFINITION,
            trace: &|g, state| $crate::trace::<$op>(g, state),
            values: <$op>::VALUES,
            reads_result_dtype: <$op>::READS_RESULT_DTYPE,
            precision: <$op>::PRECISION,
        }
    };
    (@ttir $op:ty) => {
        pub(crate) static ENTRY: TtirOp = TtirOp {
            def: $crate::tensor_op!(@tensor $op),
            lower: match <$op>::LOWERS {
                Ok(()) => Ok(&|g, state| $crate::lower::<$op>(g, state)),
                Err(reason) => Err(reason),
            },
            cpu: <$op>::CPU,
        };
    };
    (@ttnn $op:ty) => {
        pub(crate) static ENTRY: TtnnOp = TtnnOp {
            def: $crate::tensor_op!(@tensor $op),
            takes_device: <$op>::TAKES_DEVICE,
            workarounds: &|g, state| <$op>::read(state)?.workarounds(g),
            library_call: &|g, state| <$op>::read(state)?.library_call(g),
            op_model: <$op>::OP_MODEL,
        };
    };
}
