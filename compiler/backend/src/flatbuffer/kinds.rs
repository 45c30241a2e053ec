//! Which op a tag stands for, and which field a slot. A file says so itself, by name.

use super::schema::{MAX_SLOTS, MAX_TAG, UnionMember, op_kind, program};
use super::slots::{Slot, decode, encode, slots};
use super::{TableReader, TableWriter};
use crate::{Catalogue, TtnnOp};
use ir::{OpState, Result, Value, bail, ensure, error};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// An entry of `specs/flatbuffer.lock`. Files of format 1 hold its numbers, and no names.
pub struct LockedOp {
    pub name: &'static str,
    pub tag: u32,
    /// The field in each slot of its table, as `name: type`.
    pub slots: &'static [&'static str],
}

/// An op of this build, with the slots of its table.
pub(super) struct Laid {
    pub(super) op: &'static TtnnOp,
    slots: Vec<Slot>,
}

impl Laid {
    fn new(op: &'static TtnnOp, catalogue: &Catalogue) -> Self {
        let locked = catalogue.locked.iter().find(|it| it.name == op.def.name());
        Self { op, slots: slots(op.def.definition(), locked.map_or(&[], |it| it.slots)) }
    }

    /// That of a retired slot is empty.
    fn keys(&self) -> Vec<&str> {
        self.slots.iter().map(|slot| if slot.is_retired() { "" } else { &slot.key }).collect()
    }

    pub(super) fn encode(&self, state: &OpState<Value>, table: &mut TableWriter) -> Result<()> {
        encode(self.op.def.definition(), &self.slots, state, table)
    }
}

/// The tags of a file being written, which are those of the generated schema.
pub(super) struct Tags {
    by_name: FxHashMap<&'static str, u32>,
    used: BTreeMap<u32, Laid>,
}

impl Tags {
    /// Ops that the lock does not have follow its last, in order of name.
    pub(super) fn new(catalogue: &Catalogue) -> Self {
        let mut by_name: FxHashMap<_, _> =
            catalogue.locked.iter().map(|op| (op.name, op.tag)).collect();
        let mut last = by_name.values().copied().max().unwrap_or(0);
        for op in catalogue.ttnn {
            by_name.entry(op.def.name()).or_insert_with(|| {
                last += 1;
                last
            });
        }
        Self { by_name, used: BTreeMap::new() }
    }

    pub(super) fn member(
        &mut self,
        op: &'static TtnnOp,
        catalogue: &Catalogue,
    ) -> (UnionMember, &Laid) {
        let tag = self.by_name[op.def.name()];
        (UnionMember::of_tag(tag), self.used.entry(tag).or_insert_with(|| Laid::new(op, catalogue)))
    }

    pub(super) fn write(self, program: &mut TableWriter) {
        program.set_tables(program::OP_KINDS, self.used, |table, (tag, laid)| {
            table.set(op_kind::NAME, &laid.op.def.name().to_owned());
            table.set(op_kind::TAG, &tag);
            table.set_strings(op_kind::SLOTS, &laid.keys());
            Ok(())
        });
    }
}

/// The ops that a file being read can hold.
#[derive(Default)]
pub(super) struct Kinds {
    /// An op that this build lacks is an error only where it is used.
    members: FxHashMap<UnionMember, Result<Kind>>,
    union_slots: BTreeSet<u16>,
    unknown_tag: &'static str,
}

/// An op of this build, as a file lays it out.
pub(super) struct Kind {
    pub(super) laid: Laid,
    /// For each of the op's slots, the file's.
    slots: Vec<Option<u16>>,
    /// The slots of the file whose values the op would lose, each with the reason.
    refused: Vec<(u16, String)>,
}

impl Kinds {
    pub(super) fn named_in(program: &TableReader, catalogue: &Catalogue) -> Result<Self> {
        let mut kinds = Self { unknown_tag: "the file names no op for its tag", ..Self::default() };
        for table in program.tables(program::OP_KINDS)? {
            let name: String = table.required(op_kind::NAME, "an op's name")?;
            let slots = table.strings(op_kind::SLOTS)?;
            ensure!(slots.len() <= MAX_SLOTS, "'{name:.80}' has over {MAX_SLOTS} fields");
            let kind = Kind::new(catalogue, &name, &slots, false);
            kinds.add(table.required(op_kind::TAG, "an op's tag")?, kind)?;
        }
        Ok(kinds)
    }

    pub(super) fn locked(catalogue: &Catalogue) -> Result<Self> {
        let unknown_tag = "format 1 gives only its tag, which this build's specs/flatbuffer.lock \
            lacks: restore the lock that the file was written with, or compile the program again";
        let mut kinds = Self { unknown_tag, ..Self::default() };
        for op in catalogue.locked {
            kinds.add(op.tag, Kind::new(catalogue, op.name, op.slots, true))?;
        }
        Ok(kinds)
    }

    fn add(&mut self, tag: u32, kind: Result<Kind>) -> Result<()> {
        ensure!((1..=MAX_TAG).contains(&tag), "tag {tag} is not from 1 to {MAX_TAG}");
        let member = UnionMember::of_tag(tag);
        self.union_slots.insert(member.slot);
        ensure!(self.members.insert(member, kind).is_none(), "two ops have tag {tag}");
        Ok(())
    }

    /// The op that an `Operation` holds, and its table.
    pub(super) fn of<'a>(&self, operation: &TableReader<'a>) -> Result<(&Kind, TableReader<'a>)> {
        for &slot in &self.union_slots {
            let discriminant = operation.optional(slot, "op type")?.unwrap_or_default();
            if let Some(kind) = self.members.get(&UnionMember { slot, discriminant }) {
                let kind = kind.as_ref().map_err(Clone::clone)?;
                let table = operation.table(slot + 1)?;
                return Ok((kind, table.ok_or_else(|| error!("its table is missing"))?));
            }
        }
        bail!("{}", self.unknown_tag)
    }
}

impl Kind {
    fn new(
        catalogue: &Catalogue,
        name: &str,
        stored: &[impl AsRef<str>],
        is_locked: bool,
    ) -> Result<Self> {
        let op = catalogue.ttnn_op(name);
        let op = op.ok_or_else(|| error!("no spec of this build defines '{name:.80}'"))?;
        let laid = Laid::new(op, catalogue);
        let keys = laid.keys();
        let stored = (0..).zip(stored.iter().map(AsRef::as_ref)).filter(|(_, it)| !it.is_empty());
        let slot_of = |field: &&str| stored.clone().find(|(_, it)| it == field).map(|it| it.0);
        let slots: Vec<_> = keys.iter().map(slot_of).collect();
        let unread = stored.clone().filter(|&(slot, _)| !slots.contains(&Some(slot)));
        let refused = unread.filter_map(|(slot, field)| {
            let name = field_name(field);
            if keys.iter().any(|it| field_name(it) == name) {
                return Some((
                    slot,
                    format!("{name} has changed its type since the file was written"),
                ));
            }
            // What the lock has and the spec has not was removed on purpose. Any other may be newer.
            (!is_locked).then(|| (slot, format!("this build has no field '{name:.80}'")))
        });
        let refused = refused.collect();
        Ok(Self { laid, refused, slots })
    }

    pub(super) fn decode(&self, table: TableReader) -> Result<OpState<Value>> {
        for (slot, reason) in &self.refused {
            ensure!(table.slot(*slot)?.is_none(), "{reason}");
        }
        decode(self.laid.op.def.definition(), &self.laid.slots, &table.of_op(&self.slots))
    }
}

fn field_name(field: &str) -> &str {
    field.split_once(": ").map_or(field, |(name, _)| name)
}
