//! How the parser and the printer hand over to dialects that have syntax of their own.

use crate::{Operation, Reader, Result, Type, Values, Writer};

pub trait Syntax {
    /// Reads what follows the name of `op`, and gives its result types. `None` leaves the op to
    /// the parser.
    fn read_op(&self, op: &mut Operation, reader: &mut Reader) -> Result<Option<Vec<Type>>>;

    /// Reads what follows `!dialect.type` or `#dialect.attribute`, and gives the whole in its one
    /// spelling, so that equal values have equal text.
    fn read_symbol(&self, name: &str, reader: &mut Reader) -> Result<Option<String>>;

    /// Writes `op` from its name on, or else writes nothing and gives `false`.
    fn write_op<'a>(&self, op: &'a Operation, writer: &mut Writer<'_, 'a>) -> bool;

    /// The results of `op` that are printed under a name, each with its position. One that has none
    /// belongs to the group of the result before it.
    fn result_names(&self, op: &Operation, values: &Values) -> Vec<(usize, String)>;

    /// Whether a region of `op` that holds nothing has no block either.
    fn omits_empty_block(&self, op: &Operation) -> bool;
}
