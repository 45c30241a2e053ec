//! From untrusted bytes to a module.

use super::kinds::Kinds;
use super::schema::{LOCKED_VERSION, VERSION, cpu_operation};
use super::schema::{call, function, location, location_alias, open_device, operation, program};
use super::table::File;
use super::types::read_type;
use super::{TableReader, is_flatbuffer};
use crate::Catalogue;
use crate::pass_ops::{GET_DEVICE, LOAD_CACHED, is_device};
use ir::{Attribute, Attributes, CALL, Location, Module, Operation, Position, Region};
use ir::{Result, Type, Value, Values, bail, ensure, error};
use std::sync::Arc;

/// The module in a flatbuffer. Its structure is checked: offsets, types, the definition of each
/// value before its use, and calls. The ops' own rules are left to the verifier, as after parsing.
pub fn read(bytes: &[u8], catalogue: &Catalogue) -> Result<Module> {
    ensure!(is_flatbuffer(bytes), "not an Opsmith flatbuffer: the file identifier is missing");
    let invalid = |cause: ir::Error| error!("not a valid flatbuffer: {}", cause.message);
    let file = File::new(bytes);
    let root = file.root().map_err(invalid)?;
    let version: u32 = root.required(program::VERSION, "version").map_err(invalid)?;
    let kinds = match version {
        VERSION => Kinds::named_in(&root, catalogue).map_err(invalid)?,
        LOCKED_VERSION => Kinds::locked(catalogue)?,
        _ => bail!(
            "the flatbuffer has format version {version}, but this build reads versions \
             {LOCKED_VERSION} and {VERSION}"
        ),
    };
    read_program(&root, kinds).map_err(invalid)
}

fn read_program(root: &TableReader, kinds: Kinds) -> Result<Module> {
    let mut reader = Reader {
        kinds,
        types: each(root, program::TYPES, "type", read_type)?,
        locations: each(root, program::LOCATIONS, "location", read_location)?,
        values: Values::default(),
        defined: Vec::new(),
    };
    let functions = each(root, program::FUNCTIONS, "function", |table| reader.function(table))?;
    let mut module = Module::new(functions, reader.values);
    module.root.properties = attributes(root, program::PROPERTIES)?;
    module.root.attributes = attributes(root, program::ATTRIBUTES)?;
    module.location_aliases = each(root, program::LOCATION_ALIASES, "location alias", |table| {
        let name: String = table.required(location_alias::NAME, "name")?;
        let text: String = table.required(location_alias::TEXT, "text")?;
        Ok((name.into(), text.into()))
    })?;
    module.verify_functions()?;
    Ok(module)
}

struct Reader {
    kinds: Kinds,
    types: Vec<Type>,
    locations: Vec<Location>,
    values: Values,
    /// The values of the function being read, by their number in the file.
    defined: Vec<Value>,
}

impl Reader {
    fn function(&mut self, table: &TableReader) -> Result<Operation> {
        self.defined.clear();
        let name: String = table.required(function::NAME, "name")?;
        let arguments = self.new_values(table, function::ARGUMENTS, "arguments")?;
        self.defined.extend(&arguments);
        let mut operations =
            each(table, function::OPERATIONS, "op", |table| self.operation(table))?;
        operations.extend(each(table, function::CPU_OPERATIONS, "op", |table| {
            self.cpu_operation(table)
        })?);
        let returned = self.uses(table.required(function::RETURNED, "returned")?)?;
        let body = Region::new(arguments, operations);
        let mut op = Operation::function(&name, body, returned, &self.values);
        let mut properties = attributes(table, function::PROPERTIES)?;
        for (name, value) in op.properties.iter() {
            properties.set(name.clone(), value.clone());
        }
        op.properties = properties;
        op.attributes = attributes(table, function::ATTRIBUTES)?;
        op.location = self.location(table, function::LOCATION)?;
        if let Some(last) = op.regions[0].operations.last_mut() {
            last.location = self.location(table, function::RETURN_LOCATION)?;
        }
        Ok(op)
    }

    fn operation(&mut self, table: &TableReader) -> Result<Operation> {
        let results = self.new_values(table, operation::RESULTS, "results")?;
        let mut op = if let Some(table) = table.table(operation::CALL)? {
            let callee: String = table.required(call::CALLEE, "callee")?;
            let operands = self.uses(table.required(call::OPERANDS, "operands")?)?;
            let is_cached = table.optional(call::CACHED, "cached")?.unwrap_or(false);
            let mut op =
                Operation::new(if is_cached { LOAD_CACHED } else { CALL }, operands, results);
            op.properties.set("callee", Attribute::Symbol(callee.into()));
            op
        } else if let Some(table) = table.table(operation::OPEN_DEVICE)? {
            let gives_device = matches!(results[..], [only] if is_device(&self.values[only]));
            ensure!(gives_device, "{GET_DEVICE} must give one device");
            let properties = attributes(&table, open_device::PROPERTIES)?;
            Operation { properties, ..Operation::new(GET_DEVICE, Vec::new(), results) }
        } else {
            self.library_op(table, results)?
        };
        self.defined.extend(&op.results);
        op.attributes = attributes(table, operation::ATTRIBUTES)?;
        for (name, _) in op.properties.iter() {
            op.attributes.remove(name);
        }
        op.location = self.location(table, operation::LOCATION)?;
        Ok(op)
    }

    fn cpu_operation(&mut self, table: &TableReader) -> Result<Operation> {
        let name: String = table.required(cpu_operation::NAME, "name")?;
        ensure!(name.starts_with("ttir."), "'{name:.80}' is not a TTIR op");
        let operands = self.uses(table.required(cpu_operation::OPERANDS, "operands")?)?;
        let results = self.new_values(table, cpu_operation::RESULTS, "results")?;
        self.defined.extend(&results);
        Ok(Operation {
            properties: attributes(table, cpu_operation::PROPERTIES)?,
            attributes: attributes(table, cpu_operation::ATTRIBUTES)?,
            location: self.location(table, cpu_operation::LOCATION)?,
            ..Operation::new(name, operands, results)
        })
    }

    fn library_op(&self, table: &TableReader, results: Vec<Value>) -> Result<Operation> {
        let (kind, fields) = self.kinds.of(table)?;
        let name = kind.laid.op.def.name();
        let mut state = kind.decode(fields).map_err(|error| error.context(name))?;
        state.operands.extend(table.optional::<Value>(operation::DEVICE, "device")?);
        let op = Operation::new(name, self.uses(state.operands)?, results);
        Ok(Operation { properties: state.attributes, ..op })
    }

    fn new_values(&mut self, table: &TableReader, slot: u16, name: &str) -> Result<Vec<Value>> {
        let indices: Vec<u32> = table.required(slot, name)?;
        let value = |index| Ok(self.values.add(entry(&self.types, index, "type")?));
        indices.into_iter().map(value).collect()
    }

    fn uses(&self, numbers: Vec<Value>) -> Result<Vec<Value>> {
        numbers.into_iter().map(|number| entry(&self.defined, number.0, "value")).collect()
    }

    fn location(&self, table: &TableReader, slot: u16) -> Result<Location> {
        match table.optional(slot, "location")? {
            Some(index) => entry(&self.locations, index, "location"),
            None => Ok(Location::default()),
        }
    }
}

fn entry<T: Clone>(items: &[T], index: u32, what: &str) -> Result<T> {
    items.get(index as usize).cloned().ok_or_else(|| error!("{what} {index} is not defined"))
}

/// Reads a vector of tables. An error says which one is at fault.
fn each<T>(
    table: &TableReader,
    slot: u16,
    what: &str,
    mut read: impl FnMut(&TableReader) -> Result<T>,
) -> Result<Vec<T>> {
    let item = |(index, table)| read(table).map_err(|e| e.context(format_args!("{what} {index}")));
    table.tables(slot)?.iter().enumerate().map(item).collect()
}

fn read_location(table: &TableReader) -> Result<Location> {
    let line = table.optional(location::LINE, "line")?;
    let column = table.optional(location::COLUMN, "column")?;
    Ok(Location {
        position: line.zip(column).map(|(line, column)| Position { line, column }),
        text: table.optional::<String>(location::TEXT, "text")?.map(Arc::from),
    })
}

fn attributes(table: &TableReader, slot: u16) -> Result<Attributes> {
    match table.optional(slot, "attributes")? {
        None => Ok(Attributes::default()),
        Some(Attribute::Dictionary(entries)) => Ok(Arc::unwrap_or_clone(entries)),
        Some(other) => bail!("attributes must be a dictionary, not {:.80}", other.to_string()),
    }
}
