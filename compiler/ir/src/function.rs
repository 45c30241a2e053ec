//! The `func` dialect.

use crate::{Attribute, Attributes, Module, Operation, Region, Result, Type, Value, Values};
use crate::{bail, ensure, error, join};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub const FUNCTION: &str = "func.func";
pub const RETURN: &str = "func.return";
pub const CALL: &str = "func.call";

impl Operation {
    /// A public `func.func` whose body is `operations` and a return of `results`.
    pub fn function(name: &str, mut body: Region, results: Vec<Value>, values: &Values) -> Self {
        body.operations.push(Self::new(RETURN, results, Vec::new()));
        let mut function = Self::new(FUNCTION, Vec::new(), Vec::new());
        function.properties.set("sym_name", Attribute::String(name.into()));
        function.regions.push(body);
        function.update_signature(values);
        function
    }

    pub fn symbol(&self) -> &str {
        self.attribute("sym_name").and_then(Attribute::as_str).unwrap_or_default()
    }

    pub fn callee(&self) -> &str {
        self.attribute("callee").and_then(Attribute::as_str).unwrap_or_default()
    }

    pub fn is_public(&self) -> bool {
        self.attribute("sym_visibility").and_then(Attribute::as_str).is_none_or(|v| v == "public")
    }

    pub fn arguments(&self) -> &[Value] {
        self.regions.first().map_or(&[], |body| &body.arguments)
    }

    pub fn returned(&self) -> &[Value] {
        self.children().next_back().map_or(&[], |last| &last.operands)
    }

    pub fn argument_attributes(&self, index: usize) -> Option<&Attributes> {
        self.entry_attributes("arg_attrs", index)
    }

    pub(crate) fn entry_attributes(&self, list: &str, index: usize) -> Option<&Attributes> {
        let Attribute::Array(entries) = self.attribute(list)? else { return None };
        entries.get(index)?.as_dictionary().filter(|attributes| !attributes.is_empty())
    }

    /// Sets `arg_attrs` or `res_attrs`, unless every entry is empty.
    pub fn set_entry_attributes(&mut self, list: &str, entries: Vec<Attributes>) {
        if entries.iter().any(|entry| !entry.is_empty()) {
            let entries = entries.into_iter().map(|entry| Attribute::Dictionary(Arc::new(entry)));
            self.properties.set(list, Attribute::Array(entries.collect()));
        }
    }

    pub(crate) fn signature(&self) -> Option<(&[Type], &[Type])> {
        match self.attribute("function_type")? {
            Attribute::Type(Type::Function { inputs, results }) => Some((inputs, results)),
            _ => None,
        }
    }

    /// Makes a function's declared type follow its arguments and returned values.
    pub fn update_signature(&mut self, values: &Values) {
        let (inputs, results) = (values.types(self.arguments()), values.types(self.returned()));
        self.attributes.remove("function_type");
        self.properties.set("function_type", Attribute::Type(Type::Function { inputs, results }));
    }

    fn is_defined_function(&self) -> bool {
        self.is(FUNCTION) && self.children().next().is_some()
    }
}

impl Module {
    /// Every function that has a body, however deep in nested modules.
    pub fn functions(&self) -> Vec<&Operation> {
        let mut functions = Vec::new();
        self.root.walk(&mut |op| functions.extend(op.is_defined_function().then_some(op)));
        functions
    }

    /// The function called `name`, or else the first public one.
    pub fn function(&self, name: Option<&str>) -> Result<&Operation> {
        let functions = self.functions();
        let wanted = |f: &&&Operation| name.map_or(f.is_public(), |name| f.symbol() == name);
        match (functions.iter().find(wanted), name) {
            (Some(function), _) => Ok(function),
            (None, None) => bail!("the module has no public function"),
            (None, Some(name)) => {
                let names = join(functions.iter().map(|function| function.symbol()), ", ");
                bail!("the module has no function `{name}`; it has: {names}")
            }
        }
    }

    /// Lets `change` edit each function that has a body, then updates its signature.
    pub fn edit_functions(
        &mut self,
        change: &mut dyn FnMut(&mut Operation, &mut Values) -> Result<()>,
    ) -> Result<()> {
        let mut pending = vec![&mut self.root];
        while let Some(op) = pending.pop() {
            if op.is_defined_function() {
                change(op, &mut self.values)?;
                op.update_signature(&self.values);
            } else {
                pending.extend(op.regions.iter_mut().flat_map(|r| &mut r.operations).rev());
            }
        }
        Ok(())
    }

    /// Checks functions, returns and calls against the signatures that they declare.
    pub fn verify_functions(&self) -> Result<()> {
        verify_scope(&self.root, &self.values)
    }
}

fn verify_scope(scope: &Operation, values: &Values) -> Result<()> {
    let mut functions = FxHashMap::default();
    for op in scope.children().filter(|op| op.is(FUNCTION)) {
        if functions.insert(op.symbol(), op).is_some() {
            return Err(op.blame(error!("redefines the symbol @{}", op.symbol())));
        }
    }
    for op in scope.children().filter(|op| op.is(FUNCTION) || !op.regions.is_empty()) {
        if !op.is(FUNCTION) {
            verify_scope(op, values)?;
            continue;
        }
        verify_function(op, values)?;
        for call in op.children().filter(|op| op.is(CALL)) {
            let callee = functions.get(call.callee()).and_then(|callee| callee.signature());
            verify_call(call, callee, values).map_err(|error| call.blame(error))?;
        }
    }
    Ok(())
}

fn verify_function(function: &Operation, values: &Values) -> Result<()> {
    let fail = |message| Err(function.blame(error!("{message}")));
    let (Some((inputs, results)), [_]) = (function.signature(), &function.regions[..]) else {
        return fail("requires a 'function_type' attribute and one region");
    };
    if function.symbol().is_empty() {
        return fail("requires a 'sym_name' attribute");
    }
    if function.children().next().is_none() {
        return Ok(());
    }
    if *values.types(function.arguments()) != *inputs {
        return fail("has arguments that differ from its type");
    }
    for (_, operations) in function.regions[0].blocks() {
        let ends = |(last, _): &(&Operation, _)| last.is(RETURN) || !last.successors.is_empty();
        let Some((last, others)) = operations.split_last().filter(ends) else {
            return fail("must end with a return");
        };
        if let Some(early) = others.iter().rfind(|op| op.is(RETURN)) {
            return Err(early.blame(error!("must be the last op of its function")));
        }
        let returned = values.types(&last.operands);
        if last.is(RETURN) && *returned != *results {
            let (returned, results) = (join(&*returned, ", "), join(results, ", "));
            return Err(
                last.blame(error!("returns ({returned}), but the function declares ({results})"))
            );
        }
    }
    Ok(())
}

fn verify_call(
    call: &Operation,
    callee: Option<(&[Type], &[Type])>,
    values: &Values,
) -> Result<()> {
    let Some((inputs, results)) = callee else {
        bail!("calls @{}, which is not a function of this module", call.callee());
    };
    ensure!(
        *values.types(&call.operands) == *inputs && *values.types(&call.results) == *results,
        "does not match the type of @{}",
        call.callee()
    );
    Ok(())
}
