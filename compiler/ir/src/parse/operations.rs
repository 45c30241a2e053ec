//! Operations in generic syntax, and SSA names.

use super::Parser;
use crate::{FUNCTION, MODULE, Operation, Result, Type, Value};

/// A use of a value, and its offset in the text.
pub(super) type Use = (Value, usize);

/// A name for a block argument, its offset in the text, and its type.
pub(super) type Argument<'a> = (&'a str, usize, Type);

impl<'a> Parser<'a> {
    pub(super) fn operation(&mut self) -> Result<Operation> {
        let start = self.next_offset();
        let mut names = Vec::new();
        if self.byte() == Some(b'%') {
            names = self.separated(Self::result_name)?;
            self.expect("=")?;
        }
        let name_offset = self.next_offset();
        let position = Some(self.position(name_offset));
        let (mut op, types) = match self.byte() {
            Some(b'"') => self.generic_operation()?,
            _ => self.custom_operation(!names.is_empty())?,
        };
        op.location.position = position;
        op.location.text = self.location()?;

        let named: usize = names.iter().map(|&(_, _, count)| count as usize).sum();
        if !names.is_empty() && named != types.len() {
            let found = types.len();
            return self.fail_at(start, format!("{named} names are given to {found} results"));
        }
        op.results = types.iter().map(|ty| self.values.push(ty.clone())).collect();
        let mut next = 0;
        for (name, offset, count) in names {
            self.define(name, offset, op.results[next], count)?;
            next += count as usize;
        }
        Ok(op)
    }

    fn result_name(&mut self) -> Result<(&'a str, usize, u32)> {
        let (name, offset) = self.value_name()?;
        match if self.eat(":") { self.unsigned()? } else { 1 } {
            0 => self.fail_at(offset, "a name must stand for at least one result"),
            count => Ok((name, offset, count)),
        }
    }

    pub(super) fn value_name(&mut self) -> Result<(&'a str, usize)> {
        if self.peek() != Some(b'%') {
            return self.expected("a value such as %0");
        }
        let offset = self.offset;
        Ok((self.prefixed_name()?, offset))
    }

    pub(super) fn define(
        &mut self,
        name: &'a str,
        offset: usize,
        first: Value,
        count: u32,
    ) -> Result<()> {
        match self.scopes.last_mut().is_none_or(|scope| scope.define(name, (first, count))) {
            true => Ok(()),
            false => self.fail_at(offset, format!("{name} is defined twice")),
        }
    }

    pub(super) fn value(&mut self) -> Result<Use> {
        let (name, offset) = self.value_name()?;
        let index = if self.byte() == Some(b'#') && self.eat("#") { self.unsigned()? } else { 0 };
        for scope in self.scopes.iter().rev() {
            match scope.get(name) {
                Some(&(first, count)) if index < count => {
                    return Ok((Value(first.0 + index), offset));
                }
                Some(_) => return self.fail_at(offset, format!("{name} has no result #{index}")),
                None if scope.isolated => break,
                None => {}
            }
        }
        self.early_use(name, index, offset)
    }

    /// Checks `uses` against the types that the op writes for them.
    pub(super) fn typed_operands(&mut self, uses: &[Use], types: &[Type]) -> Result<Vec<Value>> {
        if uses.len() != types.len() {
            let (operands, types) = (uses.len(), types.len());
            return self.fail(format!("there are {operands} operands, but {types} operand types"));
        }
        uses.iter().zip(types).for_each(|(&(value, _), ty)| self.settle_early_use(value, ty));
        let check = |(&(value, offset), ty): (&Use, &Type)| match &self.values[value] {
            actual if actual == ty => Ok(value),
            actual => {
                self.fail_at(offset, format!("this value is a {actual}, but is used as a {ty}"))
            }
        };
        uses.iter().zip(types).map(check).collect()
    }

    fn generic_operation(&mut self) -> Result<(Operation, Vec<Type>)> {
        let name = match self.string()? {
            std::borrow::Cow::Borrowed(name) => self.intern(name),
            name => name.into(),
        };
        let mut op = Operation::new(name, Vec::new(), Vec::new());
        self.expect("(")?;
        let uses = self.list(")", Self::value)?;
        if self.eat("[") {
            op.successors = self.list("]", Self::successor)?;
        }
        if self.eat("<") {
            op.properties = self.dictionary()?;
            self.expect(">")?;
        }
        if self.eat("(") {
            let isolated = op.is(MODULE) || op.is(FUNCTION);
            op.regions = self.list(")", |parser| parser.region(Vec::new(), isolated))?;
        }
        op.attributes = self.optional_dictionary()?;
        let results = self.signature(&mut op, &uses)?;
        Ok((op, results))
    }

    /// Reads `: (operand types) -> result types`, and sets the op's operands.
    pub(super) fn signature(&mut self, op: &mut Operation, uses: &[Use]) -> Result<Vec<Type>> {
        self.expect(":")?;
        self.expect("(")?;
        let types = self.list(")", Self::ty)?;
        op.operands = self.typed_operands(uses, &types)?;
        self.expect("->")?;
        self.result_types()
    }

    pub(super) fn argument(&mut self) -> Result<Argument<'a>> {
        let (name, offset) = self.value_name()?;
        self.expect(":")?;
        Ok((name, offset, self.ty()?))
    }
}
