//! Regions, their blocks, and the branches between those.

use super::operations::Argument;
use super::scope::EarlyUse;
use super::{Parser, Scope};
use crate::{Block, Region, Result, Type, Value};
use rustc_hash::FxHashMap;

/// The type of a value that is not defined yet, until an op says what it takes it for.
const UNKNOWN: &str = "<not defined yet>";

impl<'a> Parser<'a> {
    pub(super) fn region(
        &mut self,
        arguments: Vec<Argument<'a>>,
        isolated: bool,
    ) -> Result<Region> {
        self.scopes.push(Scope::new(isolated));
        let region = self.nested(|parser| parser.blocks(arguments));
        self.scopes.pop();
        region
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the top of a file is a scope too")
    }

    fn blocks(&mut self, arguments: Vec<Argument<'a>>) -> Result<Region> {
        let start = self.next_offset();
        self.expect("{")?;
        let mut labels = FxHashMap::default();
        let entry = self.block(arguments, start, 0, &mut labels)?;
        let mut region = Region::new(entry.arguments, entry.operations);
        while !self.eat("}") {
            self.scope().is_past_entry = true;
            let position = region.later_blocks.len() as u32 + 1;
            region.later_blocks.push(self.block(Vec::new(), start, position, &mut labels)?);
        }
        self.resolve_successors(&mut region, &labels)?;
        self.resolve_early_uses(&mut region).map(|()| region)
    }

    /// `start` is the offset of the region.
    fn block(
        &mut self,
        mut arguments: Vec<Argument<'a>>,
        start: usize,
        position: u32,
        labels: &mut FxHashMap<&'a str, u32>,
    ) -> Result<Block> {
        if self.peek() == Some(b'^') {
            let (offset, label) = (self.offset, self.prefixed_name()?);
            if labels.insert(label, position).is_some() {
                return self.fail_at(offset, format!("{label} is defined twice"));
            }
            if self.eat("(") {
                arguments.extend(self.list(")", |parser| {
                    let argument = parser.argument()?;
                    parser.location().map(|_| argument)
                })?);
            }
            self.expect(":")?;
        }
        let mut block = Block::default();
        for (name, offset, ty) in arguments {
            let value = self.values.push(ty);
            self.define(name, offset, value, 1)?;
            block.arguments.push(value);
        }
        loop {
            match self.peek() {
                None => return self.fail_at(start, "this `{` is never closed"),
                Some(b'^' | b'}') => return Ok(block),
                _ => block.operations.push(self.operation()?),
            }
        }
    }

    pub(super) fn successor(&mut self) -> Result<u32> {
        if self.peek() != Some(b'^') || self.depth == 0 {
            return self.expected("a block of the region around the op, such as ^bb1");
        }
        let (offset, label) = (self.offset, self.prefixed_name()?);
        self.scope().targets.push((label, offset));
        Ok(self.scope().targets.len() as u32 - 1)
    }

    fn resolve_successors(
        &mut self,
        region: &mut Region,
        labels: &FxHashMap<&str, u32>,
    ) -> Result<()> {
        let targets = std::mem::take(&mut self.scope().targets);
        let position = |&(label, offset): &(&str, usize)| match labels.get(label) {
            None => self.fail_at(offset, format!("{label} is not a block of this region")),
            Some(0) => self.fail_at(offset, "no op may branch to the entry block"),
            Some(&position) => Ok(position),
        };
        let positions = targets.iter().map(position).collect::<Result<Vec<_>>>()?;
        if !positions.is_empty() {
            let successors = region.children_mut().flat_map(|op| &mut op.successors);
            successors.for_each(|it| *it = positions[*it as usize]);
        }
        Ok(())
    }

    /// A stand-in for a value that a later block may define.
    pub(super) fn early_use(
        &mut self,
        name: &'a str,
        index: u32,
        offset: usize,
    ) -> Result<(Value, usize)> {
        let innermost = self.scopes.iter_mut().rfind(|it| it.is_past_entry || it.isolated);
        let Some(scope) = innermost.filter(|it| it.is_past_entry) else {
            return self.fail_at(offset, format!("{name} is not defined before this use"));
        };
        let stand_in = self.values.push(Type::Other(UNKNOWN.into()));
        scope.early_uses.push(EarlyUse { name, index, offset, stand_in });
        Ok((stand_in, offset))
    }

    pub(super) fn settle_early_use(&mut self, value: Value, ty: &Type) {
        if is_unknown(&self.values[value]) {
            self.values[value] = ty.clone();
        }
    }

    fn resolve_early_uses(&mut self, region: &mut Region) -> Result<()> {
        let mut defined = FxHashMap::default();
        for EarlyUse { name, index, offset, stand_in } in
            std::mem::take(&mut self.scope().early_uses)
        {
            let Some(&(first, _)) = self.scope().get(name).filter(|(_, count)| index < *count)
            else {
                return self.fail_at(offset, format!("{name} is not defined"));
            };
            let (value, used_as) = (Value(first.0 + index), self.values[stand_in].clone());
            if !is_unknown(&used_as) {
                self.typed_operands(&[(value, offset)], &[used_as])?;
            }
            defined.insert(stand_in, value);
        }
        if !defined.is_empty() {
            replace_uses(region, &defined);
        }
        Ok(())
    }
}

fn is_unknown(ty: &Type) -> bool {
    matches!(ty, Type::Other(text) if **text == *UNKNOWN)
}

fn replace_uses(region: &mut Region, with: &FxHashMap<Value, Value>) {
    for op in region.children_mut() {
        op.operands.iter_mut().for_each(|it| *it = *with.get(it).unwrap_or(it));
        op.regions.iter_mut().for_each(|inner| replace_uses(inner, with));
    }
}
