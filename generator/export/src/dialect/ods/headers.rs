//! The headers of a dialect.

use super::layout::laid_out;
use super::names::Sort;
use super::{Part, Project, include_lines, ttir};
use crate::dialect::one_line;
use ir::join;
use model::dialect::{DialectSpec, Interface};

pub fn in_namespace(namespace: &str, code: &str) -> String {
    match code.trim() {
        "" => String::new(),
        code => format!("\nnamespace {namespace} {{\n\n{code}\n\n}} // namespace {namespace}\n"),
    }
}

impl Project<'_> {
    /// Includes what `mlir-tblgen` writes for a part, such as `Ops.h.inc`.
    pub fn generated(&self, dialect: &DialectSpec, section: &str, file: &str) -> String {
        let prefix = self.names.prefix(&dialect.name);
        let section =
            if section.is_empty() { String::new() } else { format!("#define {section}\n") };
        let file =
            if file.starts_with("Passes") { file.to_owned() } else { format!("{prefix}{file}") };
        format!("\n{section}#include \"Dialect/{prefix}/{file}.inc\"\n")
    }

    /// `TYPEDEF` and `Types`, and likewise for attributes, as far as the dialect has them.
    pub fn symbol_sorts(&self, dialect: &DialectSpec) -> Vec<(&'static str, &'static str)> {
        let has = |is_type| {
            self.bundle.all.symbols_of(&dialect.name).any(|it| it.def.is_type() == is_type)
        };
        [has(true).then_some(("TYPEDEF", "Types")), has(false).then_some(("ATTRDEF", "Attrs"))]
            .into_iter()
            .flatten()
            .collect()
    }

    /// `records` is the text of its `.td` file.
    pub fn header(&self, dialect: &DialectSpec, part: Part, records: &str) -> String {
        let generated = |section: &str, file: &str| self.generated(dialect, section, file);
        let mlir = |headers: &'static str| headers.split(' ').map(|it| format!("mlir/{it}.h"));
        let own = |parts: &'static [Part]| self.includes(dialect, parts, "h", records);
        let (includes, body): (Vec<_>, _) = match part {
            Part::Dialect => {
                let opaque = ttir::neighbours(self.bundle).into_iter().map(|name| {
                    let class = format!("{}Dialect", self.names.prefix(name));
                    format!(
                        "struct {class} : OpaqueDialect<{class}> {{\nMLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID({class})\n\
                         using OpaqueDialect::OpaqueDialect;\n\
                         static constexpr StringLiteral getDialectNamespace() {{\nreturn \"{name}\";\n}}\n}};\n"
                    )
                });
                let opaque = in_namespace(&dialect.cpp_namespace, &join(opaque, "\n"));
                let support = (!opaque.is_empty()).then(|| "Support/OpaqueDialect.h".into());
                (mlir("IR/Dialect").chain(support).collect(), generated("", "Dialect.h") + &opaque)
            }
            Part::Enums => (
                mlir("IR/BuiltinAttributes IR/OpImplementation")
                    .chain(["llvm/ADT/StringExtras.h".into()])
                    .collect(),
                generated("", "Enums.h"),
            ),
            Part::Types => {
                let sorts = self.symbol_sorts(dialect).into_iter();
                let body = sorts.map(|(sort, file)| {
                    generated(&format!("GET_{sort}_CLASSES"), &format!("{file}.h"))
                });
                (
                    own(&[Part::Enums])
                        .chain(mlir("IR/BuiltinAttributes IR/BuiltinTypes"))
                        .collect(),
                    join(body, ""),
                )
            }
            Part::Interfaces => {
                let interfaces = || self.bundle.all.interfaces_of(&dialect.name);
                let namespace = &dialect.cpp_namespace;
                let details = join(interfaces().map(|it| self.declarations(it)), "");
                let traits = join(
                    interfaces().filter(|it| it.def.is_trait).map(|it| self.trait_class(it)),
                    "\n",
                );
                let body = in_namespace(&format!("{namespace}::detail"), &details)
                    + &in_namespace(namespace, &traits);
                (
                    own(&[Part::Enums]).chain(mlir("IR/OpDefinition")).collect(),
                    body + &generated("", "Interfaces.h"),
                )
            }
            Part::Ops => {
                let includes = own(&[Part::Enums, Part::Types, Part::Interfaces])
                    .chain([self.file(&dialect.name, Part::Dialect, "h")])
                    .chain(mlir("Bytecode/BytecodeOpInterface IR/Builders IR/BuiltinOps IR/OpImplementation"))
                    .chain(self.op_interfaces(dialect).map(|it| format!("mlir/{it}.h")));
                let hatches = self.hatch_declarations(dialect, &self.op_hatches(&dialect.name));
                (includes.collect(), generated("GET_OP_CLASSES", "Ops.h") + &hatches)
            }
            Part::Passes => {
                let body = generated("GEN_PASS_DECL", "Passes.h")
                    + &generated("GEN_PASS_REGISTRATION", "Passes.h");
                let hatches = self.hatch_declarations(dialect, &self.pass_hatches(&dialect.name));
                let anchors =
                    (!hatches.is_empty()).then(|| own(&[Part::Ops])).into_iter().flatten();
                (
                    anchors.chain(mlir("Pass/Pass")).collect(),
                    in_namespace(&dialect.cpp_namespace, &body) + &hatches,
                )
            }
        };
        laid_out(&(include_lines("#include", includes) + &body))
    }

    /// Of the functions that hold an interface's rules and defaults.
    fn declarations(&self, Interface { def, verify, defaults, .. }: &Interface) -> String {
        let class = self.names.class(Sort::Kind, &def.name);
        let verifier = (!verify.steps.is_empty())
            .then(|| format!("::llvm::LogicalResult verify{class}(::mlir::Operation *op);\n"));
        let defaults =
            def.methods.iter().filter(|(name, _)| defaults.contains_key(name)).map(|(name, ty)| {
                let parameters = self
                    .parameters(&def.name, name)
                    .into_iter()
                    .map(|(ty, name)| format!(", {ty} {name}"));
                let (returned, method) =
                    (self.returned(&def.name, name, ty), self.names.method(&def.name, name));
                format!(
                    "{returned} {method}ByDefault(::mlir::Operation *op{});\n",
                    join(parameters, "")
                )
            });
        join(verifier.into_iter().chain(defaults), "")
    }

    fn trait_class(&self, interface: &Interface) -> String {
        let class = self.names.class(Sort::Kind, &interface.def.name);
        let hook = if self.sees_regions(interface) { "verifyRegionTrait" } else { "verifyTrait" };
        let verifier = match interface.verify.steps.is_empty() {
            true => String::new(),
            false => format!(
                "static ::llvm::LogicalResult {hook}(::mlir::Operation *op) {{\nreturn detail::verify{class}(op);\n}}\n"
            ),
        };
        format!(
            "{}template <typename ConcreteType>\nstruct {class} : ::mlir::OpTrait::TraitBase<ConcreteType, {class}> {{\n{verifier}}};\n",
            comment(&interface.summary)
        )
    }
}

pub fn comment(summary: &str) -> String {
    Some(one_line(summary))
        .filter(|it| !it.is_empty())
        .map(|it| format!("/// {it}\n"))
        .unwrap_or_default()
}
