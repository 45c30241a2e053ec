//! What a tensor op means: its rules and its formula.

use crate::{Expr, Routine, Signature};
use dialect::OpDef;
use sim::Precision;

pub struct Op {
    pub signature: Signature,
    /// The signature as the registry has it, for the ops of every dialect.
    pub def: OpDef,
    /// The spec that defines it.
    pub spec: String,
    pub verify: Routine<()>,
    /// The rules that look at declared result types.
    pub verify_results: Routine<()>,
    /// How many outputs it has, if the last may be absent.
    pub output_count: Option<Routine<Expr>>,
    pub formula: Body,
    /// The results whose shapes the spec states.
    pub shapes: Vec<(usize, Routine<Expr>)>,
    pub reads_result_dtype: bool,
    pub precision: Vec<Precision>,
}

#[derive(Clone)]
pub enum Body {
    Formula(Routine<Expr>),
    /// In `custom/<spec>.rs`.
    Custom,
    /// With the reason.
    None(String),
}

impl Body {
    /// Why there is none.
    pub fn missing(&self) -> Option<&String> {
        if let Self::None(reason) = self { Some(reason) } else { None }
    }

    pub fn routine(&self) -> Option<&Routine<Expr>> {
        if let Self::Formula(routine) = self { Some(routine) } else { None }
    }
}
