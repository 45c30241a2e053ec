//! Formulas as C++ against MLIR's API, for code that stands in the `mlir` namespace.
//!
//! A compile-time value becomes an expression. A tensor is a shape and an element type, and also a
//! `Value` once the printer is building. Calls are inlined, constants folded, and whatever the
//! function turns out not to need is dropped, so a verifier keeps nothing of a formula's arithmetic.
//! All of that is done on trees of [`Term`]s, which become text last.

mod bounds;
mod branch;
mod build;
mod builtins;
mod code;
mod dtypes;
mod elementwise;
mod expr;
mod fields;
mod folder;
mod helpers;
mod in_place;
mod lists;
mod messages;
mod polynomial;
mod printer;
mod shapes;
mod simplify;
mod statements;
mod structure;
mod term;
mod value;
mod verifier;

pub use backend::emit::CPP_KEYWORDS as KEYWORDS;
pub use code::{Code, string_literal};
pub use dtypes::scalar_type;
pub use fields::{Accessors, getter};
pub use folder::element_function;
pub use helpers::{Helpers, Names, headers, headers_for};
pub use messages::{Failure, Said};
pub use printer::{Body, Printer};
pub use term::Term;
pub use value::{Tensor, Value};
pub use verifier::{some_rules, verifier};

use formula::{Builtin, Enum, Expr, Intrinsic, Routine, Ty};
use ir::DType;
use model::Op;

/// What the project that takes the code calls things. A verifier needs only the enums.
pub trait Target {
    fn enumeration(&self, definition: &Enum) -> Option<String>;

    /// The symbol of a case, if it is not the case in camel case.
    fn case(&self, _definition: &Enum, _case: &str) -> Option<String> {
        None
    }

    /// The text that an entry of the type table's constants stands for.
    fn constant(&self, name: &str) -> String {
        name.to_owned()
    }

    /// The rows and columns of the mesh on which this builder makes ops.
    fn mesh(&self, _builder: &str) -> Option<String> {
        None
    }

    fn stand_in(&self, dtype: DType) -> DType {
        dtype
    }

    /// Whether new ops may be hoisted to the CPU. There tt-mlir evens out no ranks, takes no
    /// condition of integers, and has signless integers.
    fn may_reach_linalg(&self) -> bool {
        false
    }

    fn links_quant_dialect(&self) -> bool {
        false
    }

    /// The function from a shape and an element type to the type of a new op's result.
    fn type_maker(&self) -> &'static str {
        "RankedTensorType::get"
    }

    /// The class of the op or the interface that is called `kind`, if it has one.
    fn op_class(&self, _kind: &str) -> Option<String> {
        None
    }

    /// What only the formulas of a dialect have.
    fn intrinsic(&self, printer: &mut Printer, _: &Intrinsic, _: &[Expr], ty: &Ty) -> Value {
        printer.unsupported("it reads the IR", ty)
    }

    /// Is shown each call of a builtin, at the place in the code where that call is made.
    fn observe(&self, _: &mut Printer, _: &Builtin, _written: &[Expr], _values: &[Value]) {}

    /// Whether the op can be created. Otherwise its formula stands in for a call.
    fn has(&self, _op: &Op) -> bool {
        false
    }

    /// What to write in place of an op that could be created, but that nothing would lower.
    fn lowering(&self, _op: &Op) -> Option<&Routine<Expr>> {
        None
    }

    /// Whether a new op may change this `Value` in place. Otherwise it gets a copy.
    fn may_overwrite(&self, _value: &Term) -> bool {
        true
    }

    /// Whether a later pass may give a new `op` a converted operand in place of one that it changes.
    fn may_lose_write(&self, _op: &Op) -> bool {
        false
    }

    /// The expression that creates an op, from a value for each field and each result's type.
    fn create(&self, printer: &mut Printer, op: &Op, _fields: &[Value], _types: &[Code]) -> Code {
        printer.obstacle(&format!("nothing creates {}", op.signature.full_name()), &Ty::Tensor)
    }
}
