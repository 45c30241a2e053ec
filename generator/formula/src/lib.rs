//! The formula language: text is parsed, checked into a typed tree, and then interpreted here or
//! printed by an emitter.

mod attr_type;
mod builtins;
mod check;
mod declarations;
mod desugar;
mod interpret;
mod intrinsic;
mod op;
mod op_state;
mod precedence;
mod primitives;
mod rewrite;
mod routine;
mod scope;
mod signature;
mod syntax;
pub mod tile;
mod tree;
mod ty;

pub use attr_type::{AttrType, Value};
pub use builtins::{Builtin, Style};
pub use check::{Checker, Context};
pub use declarations::{Declarations, InterfaceDef, dialect_of, enum_type, formula_type};
pub use desugar::{Case, SUBJECT};
pub use dialect::Enum;
pub use interpret::{Arguments, Dialects, Interpreter, MAX_STEPS, Subject, Trail, binary};
pub use intrinsic::{Intrinsic, IrTy, Member, Query};
pub use op::{Body, Op};
pub use op_state::{declare, interned, stored_value};
pub use precedence::Level;
pub use primitives::Implementable;
pub use rewrite::{Guard, Rewrite};
pub use routine::{Routine, RoutineBuilder, Rule, Step};
pub use scope::{Condition, IrScope, Reach, Scope, needed_lets};
pub use signature::{Attr, DTypes, Dialect, Fact, Field, Limits, Port, Signature};
pub use syntax::{
    conjuncts, facts_read, is_keyword, let_statements, names_in, parse as parse_statements,
    paths_in, plain_names_in,
};
pub use tree::{Binding, Const, Expr, Kind, Loop, Message, Operator, Part, Pattern, Site};
pub use ty::{Ty, case_named};
