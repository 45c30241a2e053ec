//! Safe access to one table.

use flatbuffers::{
    FLATBUFFERS_MAX_BUFFER_SIZE, FlatBufferBuilder, InvalidFlatbuffer, Push, UnionWIPOffset,
    Verifier, VerifierOptions, WIPOffset, field_index_to_field_offset,
};
use ir::{Error, Result, error};
use std::cell::Cell;

/// A Rust type that a table can hold.
pub trait Field: Sized {
    fn write(&self, writer: &mut TableWriter) -> Stored;

    /// The value whose slot is at `position` in the file.
    fn read(reader: &TableReader, position: usize) -> Result<Self>;
}

/// What a slot holds: a scalar's bits, or the offset of something written before its table.
#[derive(Clone, Copy)]
pub enum Stored {
    Byte(u8),
    Short(u16),
    Word(u32),
    Long(u64),
    Offset(Offset),
}

pub(super) type Offset = WIPOffset<UnionWIPOffset>;

/// Collects a table's fields, since the builder wants their contents before the table begins.
pub struct TableWriter {
    builder: FlatBufferBuilder<'static>,
    slots: Vec<(u16, Stored)>,
    failure: Option<Error>,
}

/// Room for any one table, so that the builder, which panics at its limit, never reaches it.
const HEADROOM: usize = 1 << 20;

impl TableWriter {
    pub fn set<F: Field>(&mut self, slot: u16, value: &F) {
        let stored = value.write(self);
        self.slots.push((slot, stored));
    }

    pub fn set_optional<F: Field>(&mut self, slot: u16, value: Option<&F>) {
        if let Some(value) = value {
            self.set(slot, value);
        }
    }

    /// A whole file, whose root table `fill` sets.
    pub(super) fn file(
        identifier: &str,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut writer =
            Self { builder: FlatBufferBuilder::new(), slots: Vec::new(), failure: None };
        let root = writer.table(fill);
        if let Some(failure) = writer.failure {
            return Err(failure);
        }
        writer.builder.finish(root, Some(identifier));
        let (mut bytes, start) = writer.builder.collapse();
        bytes.drain(..start);
        Ok(bytes)
    }

    /// Writes another table. Its failure is kept for the end, so that `set` need not return one.
    pub(super) fn table(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Offset {
        let outer = self.slots.len();
        if let Err(failure) = fill(self) {
            self.failure.get_or_insert(failure);
        }
        if !self.has_room(0) {
            self.slots.truncate(outer);
            return Offset::new(0);
        }
        let start = self.builder.start_table();
        for (slot, stored) in self.slots.drain(outer..) {
            let slot = field_index_to_field_offset(slot);
            match stored {
                Stored::Byte(bits) => self.builder.push_slot_always(slot, bits),
                Stored::Short(bits) => self.builder.push_slot_always(slot, bits),
                Stored::Word(bits) => self.builder.push_slot_always(slot, bits),
                Stored::Long(bits) => self.builder.push_slot_always(slot, bits),
                Stored::Offset(offset) => self.builder.push_slot_always(slot, offset),
            }
        }
        self.builder.end_table(start).as_union_value()
    }

    pub(super) fn set_offset(&mut self, slot: u16, offset: Offset) {
        self.slots.push((slot, Stored::Offset(offset)));
    }

    pub(super) fn set_table(&mut self, slot: u16, fill: impl FnOnce(&mut Self) -> Result<()>) {
        let offset = self.table(fill);
        self.set_offset(slot, offset);
    }

    pub(super) fn set_tables<T>(
        &mut self,
        slot: u16,
        items: impl IntoIterator<Item = T>,
        mut fill: impl FnMut(&mut Self, T) -> Result<()>,
    ) {
        let tables = items.into_iter().map(|item| self.table(|table| fill(table, item)));
        let tables: Vec<_> = tables.collect();
        let offset = self.vector(&tables);
        self.set_offset(slot, offset);
    }

    pub(super) fn set_strings(&mut self, slot: u16, texts: &[&str]) {
        let strings: Vec<_> = texts.iter().map(|text| self.string(text)).collect();
        let offset = self.vector(&strings);
        self.set_offset(slot, offset);
    }

    pub(super) fn vector<T: Push + 'static>(&mut self, items: &[T]) -> Offset {
        match self.has_room(size_of_val(items)) {
            true => self.builder.create_vector(items).as_union_value(),
            false => Offset::new(0),
        }
    }

    pub(super) fn string(&mut self, text: &str) -> Offset {
        match self.has_room(text.len()) {
            true => self.builder.create_string(text).as_union_value(),
            false => Offset::new(0),
        }
    }

    fn has_room(&mut self, bytes: usize) -> bool {
        if self.builder.unfinished_data().len() + bytes + HEADROOM > FLATBUFFERS_MAX_BUFFER_SIZE {
            self.failure.get_or_insert(error!("the program is past a flatbuffer's limit of 2 GiB"));
        }
        self.failure.is_none()
    }
}

/// A file being read. Many offsets may point at one vector, so reading has an allowance.
pub(super) struct File<'a> {
    bytes: &'a [u8],
    allowance: Cell<usize>,
    options: VerifierOptions,
}

const MAX_EXPANSION: usize = 4;

/// One table of a file. Every access is verified first.
#[derive(Clone, Copy)]
pub struct TableReader<'a> {
    file: &'a File<'a>,
    position: usize,
    /// For an op's table: the file's slot for each of this build's.
    slots: Option<&'a [Option<u16>]>,
}

fn malformed(cause: InvalidFlatbuffer) -> Error {
    error!("{}", cause.to_string().trim_end().trim_end_matches('.'))
}

impl<'a> File<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let allowance = Cell::new(bytes.len().saturating_mul(MAX_EXPANSION));
        Self { bytes, allowance, options: VerifierOptions::default() }
    }

    pub(super) fn root(&'a self) -> Result<TableReader<'a>> {
        self.root_at(0)
    }

    pub(super) fn root_at(&'a self, position: usize) -> Result<TableReader<'a>> {
        Ok(TableReader { file: self, position: self.follow(position)?, slots: None })
    }

    fn verifier(&self) -> Verifier<'_, 'a> {
        Verifier::new(&self.options, self.bytes)
    }

    fn follow(&self, position: usize) -> Result<usize> {
        let offset = self.verifier().get_uoffset(position).map_err(malformed)?;
        Ok(position.saturating_add(offset as usize))
    }

    /// The position and the bytes of the elements of the vector whose offset is at `position`.
    fn vector(&self, position: usize, width: usize) -> Result<(usize, &'a [u8])> {
        let header = self.follow(position)?;
        let length = self.verifier().get_uoffset(header).map_err(malformed)?;
        let (start, size) = (header + size_of::<u32>(), (length as usize).saturating_mul(width));
        self.verifier().range_in_buffer(start, size).map_err(malformed)?;
        let left = self.allowance.get().checked_sub(size).ok_or_else(|| {
            error!("shared data expands to over {MAX_EXPANSION} times the size of the file")
        })?;
        self.allowance.set(left);
        Ok((start, &self.bytes[start..start + size]))
    }
}

impl<'a> TableReader<'a> {
    pub fn required<F: Field>(&self, slot: u16, name: &str) -> Result<F> {
        self.optional(slot, name)?.ok_or_else(|| error!("{name} is missing"))
    }

    pub fn optional<F: Field>(&self, slot: u16, name: &str) -> Result<Option<F>> {
        let value = self.slot(slot)?.map(|position| F::read(self, position));
        value.transpose().map_err(|error| error.context(name))
    }

    pub(super) fn of_op(self, slots: &'a [Option<u16>]) -> Self {
        Self { slots: Some(slots), ..self }
    }

    pub(super) fn table(&self, slot: u16) -> Result<Option<Self>> {
        self.slot(slot)?.map(|position| self.table_at(position)).transpose()
    }

    pub(super) fn tables(&self, slot: u16) -> Result<Vec<Self>> {
        self.offsets(slot)?.map(|position| self.table_at(position)).collect()
    }

    pub(super) fn strings(&self, slot: u16) -> Result<Vec<String>> {
        self.offsets(slot)?.map(|position| String::read(self, position)).collect()
    }

    /// The position of each offset in a vector. An absent vector is an empty one.
    fn offsets(&self, slot: u16) -> Result<impl Iterator<Item = usize>> {
        let vector = self.slot(slot)?.map(|position| self.file.vector(position, size_of::<u32>()));
        let (start, offsets) = vector.transpose()?.unwrap_or_default();
        Ok((start..start + offsets.len()).step_by(size_of::<u32>()))
    }

    pub(super) fn table_at(&self, position: usize) -> Result<Self> {
        Ok(Self { position: self.file.follow(position)?, slots: None, ..*self })
    }

    pub(super) fn scalar_at(&self, position: usize, width: usize) -> Result<&'a [u8]> {
        self.file.verifier().range_in_buffer(position, width).map_err(malformed)?;
        Ok(&self.file.bytes[position..position + width])
    }

    pub(super) fn vector_at(&self, position: usize, width: usize) -> Result<&'a [u8]> {
        Ok(self.file.vector(position, width)?.1)
    }

    /// Where the field is in the file, if the table has it.
    pub(super) fn slot(&self, slot: u16) -> Result<Option<usize>> {
        let stored = self.slots.map_or(Some(slot), |slots| *slots.get(usize::from(slot))?);
        let Some(slot) = stored else { return Ok(None) };
        let mut verifier = self.file.verifier();
        let table = verifier.visit_table(self.position);
        table
            .and_then(|mut table| table.deref(field_index_to_field_offset(slot)))
            .map_err(malformed)
    }
}
