//! Prints a module as MLIR text.

mod attributes;
mod floats;
mod names;
mod regions;
mod structured;
mod writer;

pub use writer::Writer;

use crate::Syntax;
use crate::{Attribute, CALL, FUNCTION, MODULE, Module, Operation, RETURN, Region, Type, Value};
use crate::{Attributes, Name};
use attributes::Symbol;
use names::{Names, Stem};
use regions::Shown;
use rustc_hash::FxHashMap;
use std::fmt::{Display, Write};
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// Use the generic syntax for `module` and `func` ops too.
    pub generic: bool,
    pub locations: bool,
    /// Write layouts where they are used, with no aliases.
    pub local_scope: bool,
}

pub fn print(module: &Module, options: PrintOptions) -> String {
    print_with(module, options, None)
}

pub fn print_with(module: &Module, options: PrintOptions, syntax: Option<&dyn Syntax>) -> String {
    let mut printer = Printer {
        syntax,
        module,
        options,
        out: String::new(),
        names: Names::of(module, syntax, options.generic),
        implied_dialect: module.root.dialect().to_owned(),
        layouts: FxHashMap::default(),
        tensor_texts: FxHashMap::default(),
        dictionary_texts: FxHashMap::default(),
    };
    printer.operation(&module.root, 0);
    let mut header = printer.layout_aliases();
    for (name, location) in module.location_aliases.iter().filter(|_| options.locations) {
        header += &format!("{name} = loc({location})\n");
    }
    if !header.is_empty() {
        printer.out.insert_str(0, &header);
    }
    printer.out
}

struct Printer<'a> {
    module: &'a Module,
    syntax: Option<&'a dyn Syntax>,
    options: PrintOptions,
    out: String,
    names: Names,
    /// The dialect whose ops go without its name in the region that is being printed.
    implied_dialect: String,
    /// The number of each layout's alias.
    layouts: FxHashMap<&'a str, usize>,
    tensor_texts: FxHashMap<*const crate::TensorType, String>,
    /// Where in `out` each shared dictionary was first printed.
    dictionary_texts: FxHashMap<*const (Name, Attribute), Range<usize>>,
}

fn layout_alias(number: usize) -> String {
    if number == 0 { "#ttnn_layout".into() } else { format!("#ttnn_layout{number}") }
}

impl<'a> Printer<'a> {
    fn put(&mut self, text: impl Display) {
        // Writing to a String cannot fail.
        let _ = write!(self.out, "{text}");
    }

    fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut put: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.out += if index > 0 { ", " } else { "" };
            put(self, item);
        }
    }

    fn layout_aliases(&self) -> String {
        let mut layouts: Vec<_> =
            self.layouts.iter().map(|(text, number)| (number, text)).collect();
        layouts.sort();
        let line = |(&number, text)| format!("{} = {text}\n", layout_alias(number));
        let mut layouts: String = layouts.into_iter().map(line).collect();
        let mut buffers = String::new();
        for buffer in ["dram", "l1", "system_memory"] {
            let attribute = format!("#ttnn.buffer_type<{buffer}>");
            // To a reader without the dialect a layout is text, which must match `function_type`'s.
            if !self.options.generic && layouts.contains(&attribute) {
                layouts = layouts.replace(&attribute, &format!("#{buffer}"));
                buffers += &format!("#{buffer} = {attribute}\n");
            }
        }
        buffers + &layouts
    }

    fn ty(&mut self, ty: &'a Type) {
        let Type::Tensor(tensor) = ty else { return self.put(ty) };
        let (layouts, has_aliases) = (&mut self.layouts, !self.options.local_scope);
        self.out +=
            self.tensor_texts.entry(std::sync::Arc::as_ptr(tensor)).or_insert_with(
                || match &tensor.encoding {
                    Some(encoding)
                        if has_aliases && encoding.text.starts_with("#ttnn.ttnn_layout<") =>
                    {
                        let count = layouts.len();
                        let alias = layout_alias(*layouts.entry(&encoding.text).or_insert(count));
                        format!("tensor<{}, {alias}>", tensor.shape_and_element())
                    }
                    _ => tensor.to_string(),
                },
            );
    }

    fn stem(&mut self, stem: Stem) {
        match stem {
            Stem::Argument(number) => self.numbered("%arg", number),
            Stem::Number(number) => self.numbered("%", number),
            Stem::Word(at) => self.out.extend(["%", &self.names.words[at as usize]]),
        }
    }

    fn value(&mut self, value: Value) {
        let (stem, position) = self.names.of_values[value.0 as usize];
        self.stem(stem);
        position.into_iter().for_each(|position| self.numbered("#", position));
    }

    fn op_name(&mut self, op: &Operation) {
        let short = op
            .name
            .split_once('.')
            .filter(|it| it.0 == self.implied_dialect && !it.1.contains('.'));
        self.out += short.map_or(&op.name, |it| it.1);
    }

    fn numbered(&mut self, prefix: &str, number: u32) {
        self.out += prefix;
        self.digits(number);
    }

    fn digits(&mut self, number: u32) {
        if number >= 10 {
            self.digits(number / 10);
        }
        self.out.push(char::from(b'0' + (number % 10) as u8));
    }

    fn dictionary(&mut self, attributes: &'a Attributes) {
        let key = attributes.entries().as_ptr();
        if let Some(range) = self.dictionary_texts.get(&key) {
            return self.out.extend_from_within(range.clone());
        }
        let start = self.out.len();
        self.put(attributes);
        self.dictionary_texts.insert(key, start..self.out.len());
    }

    fn values(&mut self, values: &[Value]) {
        self.separated(values.iter().copied(), Self::value);
    }

    fn value_types(&mut self, values: &[Value]) {
        let types = &self.module.values;
        self.separated(values, |printer, &value| printer.ty(&types[value]));
    }

    fn operation(&mut self, op: &'a Operation, depth: usize) {
        self.indent(depth);
        self.result_names(op);
        if let Some(pieces) = &op.foreign_syntax {
            self.put(&op.name);
            for (index, piece) in pieces.iter().enumerate() {
                self.out += &piece.replace('\n', &format!("\n{}", "  ".repeat(depth)));
                op.operands.get(index).into_iter().for_each(|&operand| self.value(operand));
            }
        } else if self.options.generic || !self.custom(op, depth) {
            self.generic(op, depth);
        }
        if let Some(location) = op.location.text.as_ref().filter(|_| self.options.locations) {
            self.put(format_args!(" loc({location})"));
        }
        self.out.push('\n');
    }

    fn indent(&mut self, depth: usize) {
        self.out.extend(std::iter::repeat_n("  ", depth));
    }

    fn result_names(&mut self, op: &Operation) {
        let mut rest = &op.results[..];
        while let [first, others @ ..] = rest {
            let name = |value: &Value| self.names.of_values[value.0 as usize];
            let count = others.iter().take_while(|it| name(it).1 > Some(0)).count();
            self.stem(name(first).0);
            if count > 0 {
                self.numbered(":", count as u32 + 1);
            }
            rest = &others[count..];
            self.out += if rest.is_empty() { " = " } else { ", " };
        }
    }

    fn argument(&mut self, argument: Value) {
        self.value(argument);
        self.out += ": ";
        self.ty(&self.module.values[argument]);
    }

    fn generic(&mut self, op: &'a Operation, depth: usize) {
        self.put(attributes::Quoted(&op.name));
        self.out.push('(');
        self.values(&op.operands);
        self.out.push(')');
        self.successors(op);
        if !op.properties.is_empty() {
            self.out += " <";
            self.dictionary(&op.properties);
            self.out.push('>');
        }
        if !op.regions.is_empty() {
            self.out += " (";
            self.separated(&op.regions, |printer, region| {
                let needs_label = !region.arguments.is_empty() || region.operations.is_empty();
                let omitted =
                    op.is(FUNCTION) || printer.syntax.is_some_and(|it| it.omits_empty_block(op));
                let entry_label = needs_label && !(omitted && region.operations.is_empty());
                printer.region(op, region, Shown { entry_label, ..Shown::BODY }, depth);
            });
            self.out.push(')');
        }
        self.discardable_attributes(op);
        self.signature(op);
    }

    fn discardable_attributes(&mut self, op: &'a Operation) {
        if !op.attributes.is_empty() {
            self.out.push(' ');
            self.dictionary(&op.attributes);
        }
    }

    fn signature(&mut self, op: &Operation) {
        self.out += " : (";
        self.value_types(&op.operands);
        let is_bare = matches!(op.results[..], [only] if !matches!(self.module.values[only], Type::Function { .. }));
        let (open, close) = if is_bare { (") -> ", "") } else { (") -> (", ")") };
        self.out += open;
        self.value_types(&op.results);
        self.out += close;
    }

    /// Prints `op` in its custom syntax, if it has one that can say all of it.
    fn custom(&mut self, op: &'a Operation, depth: usize) -> bool {
        if self.syntax.is_some_and(|it| it.write_op(op, &mut Writer { printer: self, depth })) {
            return true;
        }
        let is_module = op.is(MODULE) || op.dialect() == "ttcore" && op.name.ends_with("_module");
        match (&*op.name, &op.regions[..]) {
            (_, [body]) if is_module && body.arguments.is_empty() && op.operands.is_empty() => {
                self.op_name(op);
                if let Some(name) = op.properties.get("sym_name").and_then(Attribute::as_str) {
                    self.put(format_args!(" {}", Symbol(name)));
                }
                self.keyword_attributes(op);
                self.out.push(' ');
                self.region(op, body, Shown::BODY, depth);
            }
            (FUNCTION, [body]) if op.properties.get("function_type").is_some() => {
                self.function(op, body, depth);
            }
            (RETURN, []) if op.attributes.is_empty() => {
                self.op_name(op);
                if !op.operands.is_empty() {
                    self.out.push(' ');
                    self.values(&op.operands);
                    self.out += " : ";
                    self.value_types(&op.operands);
                }
            }
            (CALL, []) if op.properties.get("callee").is_some() => {
                self.op_name(op);
                self.put(format_args!(" {}(", Symbol(op.callee())));
                self.values(&op.operands);
                self.out.push(')');
                self.discardable_attributes(op);
                self.signature(op);
            }
            _ => return self.structured(op, depth),
        }
        true
    }

    fn keyword_attributes(&mut self, op: &Operation) {
        if !op.attributes.is_empty() {
            self.put(format_args!(" attributes {}", op.attributes));
        }
    }

    fn function(&mut self, op: &'a Operation, body: &'a Region, depth: usize) {
        let (inputs, results) = op.signature().unwrap_or_default();
        self.put(format_args!("{} ", op.name));
        if let Some(visibility) = op.properties.get("sym_visibility").and_then(Attribute::as_str) {
            self.put(format_args!("{visibility} "));
        }
        self.put(format_args!("{}(", Symbol(op.symbol())));
        let put_attributes = |printer: &mut Self, list, index| {
            if let Some(attributes) = op.entry_attributes(list, index) {
                printer.out.push(' ');
                printer.dictionary(attributes);
            }
        };
        self.separated(inputs.iter().enumerate(), |printer, (index, ty)| {
            match body.arguments.get(index) {
                Some(&argument) => printer.argument(argument),
                None => printer.ty(ty),
            }
            put_attributes(printer, "arg_attrs", index);
        });
        self.out.push(')');
        if !results.is_empty() {
            let bare = results.len() == 1 && op.entry_attributes("res_attrs", 0).is_none();
            self.out += if bare { " -> " } else { " -> (" };
            self.separated(results.iter().enumerate(), |printer, (index, ty)| {
                printer.ty(ty);
                put_attributes(printer, "res_attrs", index);
            });
            self.out += if bare { "" } else { ")" };
        }
        self.keyword_attributes(op);
        if !body.operations.is_empty() {
            self.out.push(' ');
            self.region(op, body, Shown::BODY, depth);
        }
    }
}
