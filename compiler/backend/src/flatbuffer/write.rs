//! From a lowered module to a flatbuffer.

use super::TableWriter;
use super::kinds::Tags;
use super::schema::{IDENTIFIER, VERSION, cpu_operation};
use super::schema::{call, function, location, location_alias, open_device, operation, program};
use super::types::write_type;
use crate::Catalogue;
use crate::hoisted::{self, Kind};
use crate::pass_ops::{GET_DEVICE, LOAD_CACHED, is_device};
use ir::{Attribute, Attributes, FUNCTION, Location, MODULE, Module, Operation, RETURN};
use ir::{Result, Type, Value, ensure, error};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

/// Serialises a module of TTNN ops and CPU functions. Nested modules become one.
pub fn write(module: &Module, catalogue: &Catalogue) -> Result<Vec<u8>> {
    let functions = module.functions();
    let mut names = FxHashSet::default();
    if let Some(twin) = functions.iter().find(|function| !names.insert(function.symbol())) {
        return Err(twin.blame(error!("redefines @{}, which another module has", twin.symbol())));
    }
    let mut writer = Writer {
        module,
        catalogue,
        tags: Tags::new(catalogue),
        types: Pool::default(),
        locations: Pool::default(),
        numbers: FxHashMap::default(),
    };
    TableWriter::file(IDENTIFIER, |table| {
        table.set(program::VERSION, &VERSION);
        set_attributes(table, program::PROPERTIES, &module.root.properties);
        set_attributes(table, program::ATTRIBUTES, &module_attributes(module));
        table.set_tables(program::FUNCTIONS, functions, |table, op| writer.function(table, op));
        writer.tags.write(table);
        table.set_tables(program::TYPES, writer.types.items, |table, ty| {
            write_type(table, ty);
            Ok(())
        });
        table.set_tables(program::LOCATIONS, writer.locations.items, write_location);
        table.set_tables(program::LOCATION_ALIASES, &module.location_aliases, |table, alias| {
            table.set(location_alias::NAME, &alias.0.to_string());
            table.set(location_alias::TEXT, &alias.1.to_string());
            Ok(())
        });
        Ok(())
    })
}

struct Writer<'a> {
    module: &'a Module,
    catalogue: &'a Catalogue,
    tags: Tags,
    types: Pool<String, &'a Type>,
    locations: Pool<LocationKey<'a>, &'a Location>,
    /// Each value's number within the function being written.
    numbers: FxHashMap<Value, Value>,
}

type LocationKey<'a> = (Option<(u32, u32)>, Option<&'a str>);

/// Items that are stored once and referred to by index.
struct Pool<K, T> {
    indices: FxHashMap<K, u32>,
    items: Vec<T>,
}

impl<K, T> Default for Pool<K, T> {
    fn default() -> Self {
        Self { indices: FxHashMap::default(), items: Vec::new() }
    }
}

impl<K: Hash + Eq, T> Pool<K, T> {
    fn index(&mut self, key: K, item: T) -> u32 {
        match self.indices.entry(key) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.items.push(item);
                *new.insert(self.items.len() as u32 - 1)
            }
        }
    }
}

impl<'a> Writer<'a> {
    fn function(&mut self, table: &mut TableWriter, op: &'a Operation) -> Result<()> {
        self.numbers.clear();
        table.set(function::NAME, &op.symbol().to_owned());
        table.set(function::ARGUMENTS, &self.define(op.arguments()));
        let body = op.children().filter(|op| !op.is(RETURN));
        let on_cpu = Kind::of(op) == Some(Kind::Cpu);
        let slot = if on_cpu { function::CPU_OPERATIONS } else { function::OPERATIONS };
        table.set_tables(slot, body, |table, op| {
            let written =
                if on_cpu { self.cpu_operation(table, op) } else { self.operation(table, op) };
            written.map_err(|error| op.blame(error))
        });
        table.set(function::RETURNED, &self.uses(op.returned())?);
        for (slot, attributes) in
            [(function::PROPERTIES, &op.properties), (function::ATTRIBUTES, &op.attributes)]
        {
            let mut attributes = attributes.clone();
            attributes.remove("sym_name");
            attributes.remove("function_type");
            set_attributes(table, slot, &attributes);
        }
        self.set_location(table, function::LOCATION, op);
        if let Some(last) = op.children().next_back() {
            self.set_location(table, function::RETURN_LOCATION, last);
        }
        Ok(())
    }

    fn operation(&mut self, table: &mut TableWriter, op: &'a Operation) -> Result<()> {
        if hoisted::is_call(op) {
            let operands = self.uses(&op.operands)?;
            table.set_table(operation::CALL, |table| {
                table.set(call::CALLEE, &op.callee().to_owned());
                table.set(call::OPERANDS, &operands);
                table.set_optional(call::CACHED, op.is(LOAD_CACHED).then_some(&true));
                Ok(())
            });
        } else if op.is(GET_DEVICE) {
            table.set_table(operation::OPEN_DEVICE, |table| {
                set_attributes(table, open_device::PROPERTIES, &op.properties);
                Ok(())
            });
        } else {
            self.library_op(table, op)?;
        }
        table.set(operation::RESULTS, &self.define(&op.results));
        set_attributes(table, operation::ATTRIBUTES, &op.attributes);
        self.set_location(table, operation::LOCATION, op);
        Ok(())
    }

    fn cpu_operation(&mut self, table: &mut TableWriter, op: &'a Operation) -> Result<()> {
        ensure!(op.dialect() == "ttir", "cannot go in a CPU function, which holds TTIR ops only");
        table.set(cpu_operation::NAME, &op.name.to_string());
        table.set(cpu_operation::OPERANDS, &self.uses(&op.operands)?);
        table.set(cpu_operation::RESULTS, &self.define(&op.results));
        set_attributes(table, cpu_operation::PROPERTIES, &op.properties);
        set_attributes(table, cpu_operation::ATTRIBUTES, &op.attributes);
        self.set_location(table, cpu_operation::LOCATION, op);
        Ok(())
    }

    fn library_op(&mut self, table: &mut TableWriter, op: &Operation) -> Result<()> {
        ensure!(op.dialect() == "ttnn", "cannot go in a flatbuffer, which holds TTNN ops only");
        let definition = self.catalogue.known_ttnn_op(&op.name)?;
        let mut state = self.catalogue.op_state(op, &self.module.values)?;
        state.operands = self.uses(&state.operands)?;
        if let Some(&device) = op.operands.last().filter(|&&v| is_device(&self.module.values[v])) {
            table.set(operation::DEVICE, &self.number(device)?);
        }
        let (member, laid) = self.tags.member(definition, self.catalogue);
        table.set(member.slot, &member.discriminant);
        table.set_table(member.slot + 1, |table| {
            laid.encode(&state, table).map_err(|error| op.blame(error))
        });
        Ok(())
    }

    /// Numbers new values, and gives the index of each one's type.
    fn define(&mut self, values: &[Value]) -> Vec<u32> {
        let type_index = |&value| {
            self.numbers.insert(value, Value(self.numbers.len() as u32));
            let ty = &self.module.values[value];
            self.types.index(ty.to_string(), ty)
        };
        values.iter().map(type_index).collect()
    }

    fn number(&self, value: Value) -> Result<Value> {
        self.numbers.get(&value).copied().ok_or_else(|| error!("uses a value that is not defined"))
    }

    fn uses(&self, values: &[Value]) -> Result<Vec<Value>> {
        values.iter().map(|&value| self.number(value)).collect()
    }

    fn set_location(&mut self, table: &mut TableWriter, slot: u16, op: &'a Operation) {
        let position = op.location.position.map(|position| (position.line, position.column));
        let key = (position, op.location.text.as_deref());
        if key != (None, None) {
            table.set(slot, &self.locations.index(key, &op.location));
        }
    }
}

fn write_location(table: &mut TableWriter, Location { position, text }: &Location) -> Result<()> {
    if let Some(position) = position {
        table.set(location::LINE, &position.line);
        table.set(location::COLUMN, &position.column);
    }
    table.set_optional(location::TEXT, text.as_deref().map(str::to_owned).as_ref());
    Ok(())
}

fn set_attributes(table: &mut TableWriter, slot: u16, attributes: &Attributes) {
    if !attributes.is_empty() {
        table.set(slot, &Attribute::Dictionary(Arc::new(attributes.clone())));
    }
}

/// The attributes of every module. Where two have the same one, the outer module's stands.
fn module_attributes(module: &Module) -> Attributes {
    let (mut merged, mut pending) = (Attributes::default(), vec![&module.root]);
    while let Some(op) = pending.pop() {
        for (name, value) in op.attributes.iter().filter(|_| op.is(MODULE)) {
            if merged.get(name).is_none() {
                merged.set(name.clone(), value.clone());
            }
        }
        pending.extend(op.children().filter(|child| !child.is(FUNCTION)).rev());
    }
    merged
}
