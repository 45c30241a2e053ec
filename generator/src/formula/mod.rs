//! The formula language: text is parsed, checked into a typed tree, and then interpreted here or
//! printed by an emitter.

mod builtins;
mod check;
mod interpret;
mod intrinsic;
mod primitives;
mod routine;
mod scope;
mod syntax;
pub mod tile;
mod tree;
mod ty;

pub use builtins::{Builtin, Style};
pub use check::{Checker, Context};
pub use interpret::{Arguments, Interpreter, MAX_STEPS, NEEDS_A_BUILD, Subject};
pub use intrinsic::{Intrinsic, IrTy, Member, Query};
pub use primitives::{primitive_names, primitive_parameters};
pub use routine::{Routine, RoutineBuilder, Rule, Step};
pub use scope::{IrScope, Reach, Scope};
pub use syntax::{
    conjuncts, facts_read, is_keyword, let_statements, names_in, parse as parse_statements,
    plain_names_in, qualified_calls,
};
pub use tree::{Binding, Const, Expr, Kind, Loop, Message, Operator, Part, Pattern};
pub use ty::{Enum, Ty};
