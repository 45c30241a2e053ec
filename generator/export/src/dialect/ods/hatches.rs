//! The C++ that a dialect's author writes: its declarations, and a file to start each part from.

use super::headers::in_namespace;
use super::layout::laid_out;
use super::names::Sort;
use super::{Part, Project};
use crate::Patch;
use dialect::{Element, OpDef};
use ir::{Arity, join};
use model::dialect::{DialectSpec, PassSpec};
use std::collections::{BTreeMap, BTreeSet};

const OPERAND: &str = "OpAsmParser::UnresolvedOperand";

/// The head and the first body of each function, by the name of its file.
pub type Hatches = BTreeMap<String, BTreeSet<(String, String)>>;

fn unwritten(emit: &str, what: &str) -> String {
    format!("return {emit} << \"{what} is not written yet\";\n")
}

impl Project<'_> {
    /// The parameters by which ODS gives an argument to a directive's parser and to its printer.
    fn directive_parameters(&self, def: &OpDef, argument: &Element, at: usize) -> [String; 2] {
        let (read, written, name) = match argument {
            Element::Attr(index) => {
                let class = self.attr_class(&def.attrs[*index].kind, def.dialect());
                (class.clone(), class, "attr")
            }
            Element::Operand(index) => match def.operands[*index].arity {
                Arity::One => (OPERAND.into(), "Value".into(), "value"),
                Arity::Optional => (format!("std::optional<{OPERAND}>"), "Value".into(), "value"),
                Arity::Variadic => {
                    (format!("SmallVectorImpl<{OPERAND}>"), "OperandRange".into(), "values")
                }
            },
            Element::Types(of)
                if def
                    .ports()
                    .nth(of.ports(def).start)
                    .is_some_and(|it| it.arity == Arity::Variadic) =>
            {
                ("SmallVectorImpl<Type>".into(), "TypeRange".into(), "types")
            }
            _ => ("Type".into(), "Type".into(), "type"),
        };
        [format!(", {read} &{name}{at}"), format!(", {written} {name}{at}")]
    }

    pub fn op_hatches(&self, dialect: &str) -> Hatches {
        let mut hatches = Hatches::new();
        for op in self.bundle.all.ops_of(dialect) {
            let class = self.names.class(Sort::Kind, &op.def.name);
            if op.has_custom_verifier {
                let function = (
                    format!("LogicalResult verify{class}({class} op)"),
                    unwritten("op.emitOpError()", "has a verifier that"),
                );
                hatches.entry(format!("Verify{class}")).or_default().insert(function);
            }
            for (name, arguments) in op.directives() {
                let parameters = arguments
                    .iter()
                    .enumerate()
                    .map(|(at, it)| self.directive_parameters(&op.def, it, at));
                let (read, written): (String, String) =
                    parameters.map(Into::<(String, String)>::into).unzip();
                let refusal = unwritten(
                    "parser.emitError(parser.getCurrentLocation())",
                    &format!("custom<{name}>"),
                );
                hatches.entry(format!("{name}Directive")).or_default().extend([
                    (format!("ParseResult parse{name}(OpAsmParser &parser{read})"), refusal),
                    (
                        format!("void print{name}(OpAsmPrinter &printer, Operation *op{written})"),
                        String::new(),
                    ),
                ]);
            }
        }
        hatches
    }

    /// The name and the head of the function that is a hand-written pass.
    pub fn pass_hatch(&self, pass: &PassSpec) -> (String, String) {
        let class = self.names.class(Sort::Pass, &pass.name);
        let options =
            (!pass.options.is_empty()).then(|| format!(", const {class}Options &options"));
        let anchor = self.anchor_class(pass).map_or("Operation *".into(), |it| it + " ");
        (
            format!("Run{class}"),
            format!("LogicalResult run{class}({anchor}op{})", options.unwrap_or_default()),
        )
    }

    pub fn pass_hatches(&self, dialect: &str) -> Hatches {
        let custom = self.bundle.all.passes_of(dialect).filter(|it| it.is_custom).map(|pass| {
            let (file, head) = self.pass_hatch(pass);
            (file, [(head, unwritten("op->emitError()", &format!("--{}", pass.name)))].into())
        });
        custom.collect()
    }

    /// For a header, where the names of `mlir` need not be in reach.
    pub fn hatch_declarations(&self, dialect: &DialectSpec, hatches: &Hatches) -> String {
        let heads = join(hatches.values().flatten().map(|(head, _)| format!("{head};\n")), "");
        let is_inside = dialect.cpp_namespace.starts_with("mlir::");
        let using = if is_inside || heads.is_empty() { "" } else { "using namespace ::mlir;\n\n" };
        in_namespace(&dialect.cpp_namespace, &format!("{using}{heads}"))
    }

    pub fn seed_hatches(&self, dialect: &DialectSpec, folder: &str, patch: &mut Patch) {
        let name = &dialect.name;
        for (layer, parts, hatches) in [
            ("IR", &[Part::Ops][..], self.op_hatches(name)),
            ("Transforms", &[Part::Ops, Part::Passes], self.pass_hatches(name)),
        ] {
            let includes =
                super::include_lines("#include", parts.iter().map(|it| self.file(name, *it, "h")));
            for (file, functions) in hatches {
                let code = join(
                    functions.iter().map(|(head, body)| format!("{head} {{\n{body}}}\n")),
                    "\n",
                );
                let code = laid_out(&in_namespace(&dialect.cpp_namespace, &code));
                patch.seed(&format!("{folder}/{layer}/{}", source_of(&file)), format!("// Written by hand. Exporting again leaves this file as it is.\n\n{includes}{code}"));
            }
        }
    }
}

pub fn source_of(file: &str) -> String {
    format!("Custom/{file}.cpp")
}
