//! One runnable module for each op of a program.

use crate::inputs::{VALUES, range_attributes, value_ranges};
use crate::pass_ops::{DEALLOCATE, GET_DEVICE};
use crate::{Catalogue, Program};
use ir::{Attribute, Attributes, Operation, Result};
use rustc_hash::FxHashMap;

/// Each op that computes something, and a program that holds it alone.
///
/// An operand that was an argument or a constant keeps what is known of its values.
pub fn split(program: &Program, catalogue: &Catalogue) -> Result<Vec<(Operation, Program)>> {
    let program = &program.inlined()?;
    let function = program.function();
    let mut known: FxHashMap<_, Attributes> = FxHashMap::default();
    for (value, range) in value_ranges(program, catalogue)? {
        known.insert(value, range_attributes(range));
    }
    for (index, &argument) in function.arguments().iter().enumerate() {
        let given = function.argument_attributes(index).and_then(|given| given.get(VALUES));
        if let Some(values @ Attribute::Elements(_)) = given {
            known.entry(argument).or_default().set(VALUES, values.clone());
        }
    }
    let computes = |op: &&Operation| !op.is(GET_DEVICE) && !op.is(DEALLOCATE);
    let part = |op: &Operation| {
        let (mut part, sources) = program.single_op(op, catalogue);
        let attributes =
            sources.iter().map(|source| known.get(source).cloned().unwrap_or_default());
        part.function_mut().set_entry_attributes("arg_attrs", attributes.collect());
        (op.clone(), part)
    };
    Ok(program.operations().iter().filter(computes).map(part).collect())
}
