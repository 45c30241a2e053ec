//! The C++ of a dialect, its types, its interfaces and its ops.

use super::formulas::{Formulas, given};
use super::headers::in_namespace;
use super::layout::{laid_out, respelled};
use super::names::Sort;
use super::op_records::infers_in_cpp;
use super::patterns::Patterns;
use super::{Part, Project, include_lines, mentions, ttir, upstream};
use crate::dialect::words;
use anyhow::{Context, Result};
use dialect::{DYNAMIC_INDEX_LIST, Port, Trait};
use emit::cpp::{self, Failure, Printer, Target, string_literal};
use formula::{Expr, Routine, Ty};
use ir::join;
use model::dialect::{DialectSpec, Interface, OpSpec, SymbolSpec, dialect_of};
use std::collections::BTreeSet;

/// The header that each word needs.
const HEADERS: [(&str, &str); 3] = [
    ("mlir::parse", "mlir/AsmParser/AsmParser.h"),
    ("function_interface_impl", "mlir/Interfaces/FunctionImplementation.h"),
    ("PatternRewriter", "mlir/IR/PatternMatch.h"),
];

fn diagnose(diagnostic: &str) -> Failure {
    Failure::Diagnose(diagnostic.to_owned())
}

impl Project<'_> {
    /// A whole file. `generated` comes before `code`, which stands in the dialect's namespace.
    pub fn source(
        &self,
        dialect: &DialectSpec,
        main: String,
        mut includes: Vec<String>,
        generated: &str,
        code: &str,
    ) -> String {
        let helpers =
            join(self.helpers.needed_by(code).iter().map(|it| format!("\n{}", it.text)), "");
        let all = format!("{helpers}{code}");
        includes.extend(
            HEADERS.iter().filter(|(word, _)| all.contains(word)).map(|it| it.1.to_owned()),
        );
        let called = words(code);
        let heads = support::embed!("support/cpp/ods/Helpers.h")
            .lines()
            .filter(|line| line.starts_with("inline "));
        let mut names = heads.filter_map(|line| line.split('(').next()?.rsplit([' ', '*']).next());
        includes.extend(names.any(|it| called.contains(it)).then(|| "Support/Helpers.h".into()));
        includes.extend(upstream::headers_for(code));
        includes.extend(cpp::headers(&all).map(str::to_owned));
        includes.extend(self.includes(dialect, &[Part::Ops], "h", code));
        includes.retain(|it| *it != main);
        let includes = include_lines("#include", includes);
        let code = respelled(code, &self.names.short_forms(dialect));
        let code = laid_out(&in_namespace(&dialect.cpp_namespace, &code));
        format!(
            "#include \"{main}\"\n\n{includes}\nusing namespace mlir;\n{generated}{helpers}{code}"
        )
    }

    pub fn dialect_source(&self, dialect: &DialectSpec) -> Result<String> {
        let (name, prefix) = (&dialect.name, self.names.prefix(&dialect.name));
        let mut generated = self.generated(dialect, "", "Dialect.cpp");
        if self.has(name, Part::Enums) {
            generated += &self.generated(dialect, "", "Enums.cpp");
        }
        let mut lists = Vec::new();
        for (sort, file) in self.symbol_sorts(dialect) {
            generated +=
                &self.generated(dialect, &format!("GET_{sort}_CLASSES"), &format!("{file}.cpp"));
            lists.push((if file == "Types" { file } else { "Attributes" }, sort, file));
        }
        lists.push(("Operations", "OP", "Ops"));
        let additions = lists.iter().map(|(what, sort, file)| {
            format!(
                "add{what}<{}>();\n",
                self.generated(dialect, &format!("GET_{sort}_LIST"), &format!("{file}.cpp"))
            )
        });
        let opaque = ttir::neighbours(self.bundle).into_iter();
        let opaque = opaque
            .map(|it| format!("getContext()->loadDialect<{}Dialect>();\n", self.names.prefix(it)));
        let mut code = format!(
            "void {prefix}Dialect::initialize() {{\n{}}}\n",
            join(opaque.chain(additions), "")
        );
        for symbol in self.bundle.all.symbols_of(name).filter(|it| self.is_verified(it)) {
            code += &self
                .symbol_verifier(symbol)
                .with_context(|| format!("cannot export {}", symbol.def.name))?;
        }
        let mut includes = self.headers_of(&dialect.depends)?;
        includes.extend(["mlir/IR/DialectImplementation.h".into(), "llvm/ADT/TypeSwitch.h".into()]);
        Ok(self.source(dialect, self.file(name, Part::Dialect, "h"), includes, &generated, &code))
    }

    fn symbol_verifier(&self, SymbolSpec { def, verify, .. }: &SymbolSpec) -> Result<String> {
        let name = |param: &dialect::AttrDef| given(self.names.member(&def.name, &param.name));
        let checks = def.params.iter().filter_map(|param| {
            let message = string_literal(&format!(
                "{}: {} must be {}, not ",
                def.name, param.name, param.kind
            ));
            let (test, name) = (self.param_check(&param.kind, &name(param))?, name(param));
            Some(format!("if (!{test}) {{\nreturn emitError() << {message} << {name};\n}}\n\n"))
        });
        // Only a parameter that is a type or an attribute knows the context.
        let holder = def.params.iter().find(|it| {
            self.param_type(&it.kind).starts_with("::mlir::")
                && !matches!(it.kind, dialect::AttrKind::Enum(_) | dialect::AttrKind::Bits(_))
        });
        let context = holder
            .map_or("getContextOf(emitError)".into(), |it| format!("{}.getContext()", name(it)));
        let formulas = Formulas::new(self, def.dialect(), "self");
        let rules =
            formulas.write(&context, diagnose("emitError()"), |it| it.steps(&verify.steps))?;
        let params = join(
            def.params.iter().map(|it| format!("{} {}", self.param_type(&it.kind), name(it))),
            ", ",
        );
        Ok(format!(
            "\nLogicalResult {}::verify(function_ref<InFlightDiagnostic()> emitError, {params}) {{\n{}{rules}\nreturn success();\n}}\n",
            self.names.class(Sort::Symbol, &def.name),
            join(checks, "")
        ))
    }

    pub fn ops_source(&self, dialect: &DialectSpec) -> Result<String> {
        let (all, name) = (self.bundle.all, &dialect.name);
        let mut generated = String::new();
        if self.has(name, Part::Interfaces) {
            generated += &self.generated(dialect, "", "Interfaces.cpp");
        }
        generated += &self.generated(dialect, "GET_OP_CLASSES", "Ops.cpp");
        let mut parts = Vec::new();
        for interface in all.interfaces_of(name) {
            self.interface(interface, &mut parts)
                .with_context(|| format!("cannot export {}", interface.def.name))?;
        }
        let mut folds = Patterns::new(self, name, None);
        for op in all.ops_of(name) {
            self.op(op, &mut folds, &mut parts)
                .with_context(|| format!("cannot export {}", op.path))?;
        }
        let has_folds = all.ops_of(name).any(|op| !op.folds.is_empty());
        let mut includes = if has_folds { self.headers_of(&dialect.depends)? } else { Vec::new() };
        // The constraints that are spelled out in the `.td` file need it.
        includes.push("mlir/AsmParser/AsmParser.h".into());
        let lists_indices = all
            .ops_of(name)
            .any(|op| op.def.format.iter().any(|it| it.contains(DYNAMIC_INDEX_LIST)));
        includes.extend(lists_indices.then(|| "mlir/Interfaces/ViewLikeInterface.h".into()));
        Ok(self.source(
            dialect,
            self.file(name, Part::Ops, "h"),
            includes,
            &generated,
            &parts.join("\n"),
        ))
    }

    /// A method that cannot be exported counts as sound here, and is reported where it is written.
    pub fn find_fallible(&self) -> BTreeSet<(String, String)> {
        let mut fallible = BTreeSet::new();
        for Interface { def, defaults, .. } in self.bundle.interfaces() {
            for (name, ty) in &def.methods {
                let key = (def.name.clone(), name.clone());
                let own = self
                    .bundle
                    .ops()
                    .filter_map(|op| Some((op.def.dialect(), "*this", op.methods.get(&key)?)));
                let mut all =
                    own.chain(defaults.get(name).map(|it| (dialect_of(&def.name), "op", it)));
                let fails = all.any(|(dialect, this, it)| {
                    self.method(dialect, this, it, ty).is_ok_and(|it| it.contains("emitOpError()"))
                });
                drop(all);
                fallible.extend(fails.then_some(key));
            }
        }
        fallible
    }

    /// Its statements.
    fn method(
        &self,
        dialect: &str,
        this: &str,
        routine: &Routine<Expr>,
        ty: &Ty,
    ) -> Result<String> {
        let op = if this == "op" { "op->" } else { "" };
        let failure = diagnose(&format!("{op}emitOpError()"));
        Formulas::new(self, dialect, this)
            .write(&format!("{op}getContext()"), failure, |printer| {
                printer.steps(&routine.steps);
                let value = printer.value(&routine.value);
                let value = printer.pack(&value, ty);
                printer.returns(&value);
            })
            .map(|text| text.replace("op->getOperation()->", "op->"))
    }

    fn interface(
        &self,
        Interface { def, verify, defaults, .. }: &Interface,
        parts: &mut Vec<String>,
    ) -> Result<()> {
        let (dialect, class) = (dialect_of(&def.name), self.names.class(Sort::Kind, &def.name));
        let formulas = Formulas::new(self, dialect, "op");
        let function = |head: String, more: String, body: String| match formulas
            .op_class(&def.name)
            .filter(|_| mentions(&body, "op"))
        {
            Some(_) => format!(
                "{head}(Operation *srcOp{more}) {{\nauto op = mlir::cast<{class}>(srcOp);\n{body}}}\n"
            ),
            None => format!("{head}(Operation *op{more}) {{\n{body}}}\n"),
        };
        if !verify.steps.is_empty() {
            let rules =
                formulas.write("op->getContext()", diagnose("op->emitOpError()"), |it| {
                    it.steps(&verify.steps)
                })?;
            parts.push(function(
                format!("LogicalResult detail::verify{class}"),
                String::new(),
                rules + "\nreturn success();\n",
            ));
        }
        for (name, ty) in &def.methods {
            let Some(routine) = defaults.get(name) else { continue };
            let (class, method) =
                (self.returned(&def.name, name, ty), self.names.method(&def.name, name));
            let head = format!("{class} detail::{method}ByDefault");
            let more = self
                .parameters(&def.name, name)
                .into_iter()
                .map(|(ty, name)| format!(", {ty} {name}"));
            parts.push(function(head, join(more, ""), self.method(dialect, "op", routine, ty)?));
        }
        Ok(())
    }

    /// The statements of the op's verifier, and why some checks are left out.
    pub fn verifier(&self, op: &OpSpec) -> Result<(String, Vec<String>)> {
        if let Some(op) = self.bundle.tensor_op(op) {
            return ttir::verifier(self, op)
                .map(|(text, omissions)| (text, omissions.into_iter().collect()));
        }
        let formulas = Formulas::new(self, op.def.dialect(), "*this");
        let mut text = formulas
            .write("getContext()", diagnose("emitOpError()"), |it| it.steps(&op.verify.steps))?;
        if op.has_custom_verifier {
            let class = self.names.class(Sort::Kind, &op.def.name);
            text += &format!("if (failed(verify{class}(*this))) {{\nreturn failure();\n}}\n");
        }
        Ok((text, Vec::new()))
    }

    fn op(&self, op: &OpSpec, folds: &mut Patterns, parts: &mut Vec<String>) -> Result<()> {
        let (def, class) = (&op.def, self.names.class(Sort::Kind, &op.def.name));
        if def.has(&Trait::FunctionLike) && def.format.is_none() {
            parts.push(render!("ods/function_syntax.cpp", { "class": class })?);
        }
        if let Some(rules) = self.verifiers.get(&def.name) {
            let hook = if def.regions.is_empty() { "verify" } else { "verifyRegions" };
            parts.push(format!(
                "LogicalResult {class}::{hook}() {{\n{rules}\nreturn success();\n}}\n"
            ));
        }
        parts.extend(self.implemented(def).into_iter().map(|it| it.1));
        if def.has(&Trait::ConstantLike) {
            parts.push(format!(
                "OpFoldResult {class}::fold(FoldAdaptor) {{\nreturn getValueAttr();\n}}\n"
            ));
        }
        if let Some(routine) = op.infer.as_ref().filter(|_| infers_in_cpp(op)) {
            parts.push(self.inference(op, class, routine)?);
        }
        if !op.folds.is_empty() {
            let (classes, additions) = folds.write(&op.folds)?;
            parts.push(format!(
                "namespace {{\n\n{classes}}} // namespace\n\n\
                 void {class}::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *context) {{\n{additions}}}\n"
            ));
        }
        for ((interface, name), routine) in &op.methods {
            let Some((_, ty)) =
                self.bundle.all.interfaces[interface].def.methods.iter().find(|it| it.0 == *name)
            else {
                continue;
            };
            let (method, body) = (
                self.names.method(interface, name),
                self.method(def.dialect(), "*this", routine, ty)?,
            );
            let parameters = self
                .parameters(interface, name)
                .into_iter()
                .map(|(ty, name)| format!("{ty} {name}"));
            parts.push(format!(
                "{} {class}::{method}({}) {{\n{body}}}\n",
                self.returned(interface, name, ty),
                join(parameters, ", ")
            ));
        }
        Ok(())
    }

    fn inference(&self, op: &OpSpec, class: &str, routine: &Routine<Expr>) -> Result<String> {
        let write = |printer: &mut Printer| {
            printer.steps(&routine.steps);
            let types = printer.expression(&routine.value);
            printer.does(format!("llvm::append_range(inferredTypes, {types});"));
        };
        let body = Formulas::new(self, op.def.dialect(), "adaptor").write(
            "",
            diagnose("mlir::emitError(loc)"),
            write,
        )?;
        let has_properties = !op.def.attrs.is_empty()
            || Port::need_segments(&op.def.operands)
            || Port::need_segments(&op.def.results);
        render!("ods/inference.cpp", { "class": class, "has_properties": has_properties, "body": body })
    }
}
