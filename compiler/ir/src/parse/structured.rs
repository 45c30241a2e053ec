//! The custom syntax of `scf`, which no declarative format can say.

use super::Parser;
use super::operations::{Argument, Use};
use crate::{Attribute, Operation, Region, Result, Type};

/// A block argument's name and offset, and the value that it starts as.
type Assignment<'a> = ((&'a str, usize), Use);

pub(super) fn with_types<'a>(assignments: &[Assignment<'a>], types: &[Type]) -> Vec<Argument<'a>> {
    let typed = assignments.iter().zip(types);
    typed.map(|(&((name, offset), _), ty)| (name, offset, ty.clone())).collect()
}

impl<'a> Parser<'a> {
    /// `(%a = %x, %b = %y)`
    pub(super) fn assignments(&mut self) -> Result<Vec<Assignment<'a>>> {
        self.expect("(")?;
        self.list(")", |parser| {
            let name = parser.value_name()?;
            parser.expect("=")?;
            Ok((name, parser.value()?))
        })
    }

    fn after_keyword(&mut self, keyword: &str) -> Result<Use> {
        if self.eat_keyword(keyword) {
            self.value()
        } else {
            self.expected(&format!("`{keyword}`"))
        }
    }

    /// A region whose `scf.yield` may be left out if it yields nothing.
    fn yielding_region(&mut self, arguments: Vec<Argument<'a>>) -> Result<Region> {
        let mut region = self.region(arguments, false)?;
        if !region.operations.last().is_some_and(|last| last.is("scf.yield")) {
            let mut end = Operation::new("scf.yield", Vec::new(), Vec::new());
            end.location.position = Some(self.position(self.offset - 1));
            region.operations.push(end);
        }
        Ok(region)
    }

    pub(super) fn for_loop(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        if self.eat_keyword("unsigned") {
            op.properties.set("unsignedCmp", Attribute::Unit);
        }
        let counter = self.value_name()?;
        self.expect("=")?;
        let mut uses = vec![self.value()?, self.after_keyword("to")?, self.after_keyword("step")?];
        let (mut carried, mut results) = (Vec::new(), Vec::new());
        if self.eat_keyword("iter_args") {
            carried = self.assignments()?;
            self.expect("->")?;
            results = self.result_types()?;
        }
        let index = if self.eat(":") { self.ty()? } else { Type::Other("index".into()) };
        uses.extend(carried.iter().map(|&(_, start)| start));
        op.operands =
            self.typed_operands(&uses, &[&vec![index.clone(); 3], &results[..]].concat())?;
        let arguments = [vec![(counter.0, counter.1, index)], with_types(&carried, &results)];
        op.regions.push(self.yielding_region(arguments.concat())?);
        op.attributes = self.optional_dictionary()?;
        Ok(results)
    }

    pub(super) fn conditional(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        op.operands.push(self.value()?.0);
        let results = if self.eat("->") { self.result_types()? } else { Vec::new() };
        op.regions.push(self.yielding_region(Vec::new())?);
        let has_else = self.eat_keyword("else");
        op.regions.push(if has_else {
            self.yielding_region(Vec::new())?
        } else {
            Region::default()
        });
        op.attributes = self.optional_dictionary()?;
        Ok(results)
    }

    pub(super) fn while_loop(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        let carried = if self.peek() == Some(b'(') { self.assignments()? } else { Vec::new() };
        let uses: Vec<_> = carried.iter().map(|&(_, start)| start).collect();
        let results = self.signature(op, &uses)?;
        let arguments = with_types(&carried, &self.values.types(&op.operands));
        op.regions.push(self.region(arguments, false)?);
        if !self.eat_keyword("do") {
            return self.expected("`do`");
        }
        op.regions.push(self.region(Vec::new(), false)?);
        if self.eat_keyword("attributes") {
            op.attributes = self.dictionary()?;
        }
        Ok(results)
    }
}
