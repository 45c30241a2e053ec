//! The `.td` files of a dialect, but for its ops.

use super::constraints::storage;
use super::formulas::given;
use super::names::Sort;
use super::{Part, Project, ttir};
use crate::dialect::default_of;
use crate::tablegen::{description, field, harmless, inert, listed, quoted, record, summary};
use anyhow::Result;
use dialect::{EnumDef, Piece, Plain};
use emit::cpp::{Code, getter};
use formula::{IrTy, Ty};
use heck::{ToLowerCamelCase, ToUpperCamelCase};
use ir::join;
use model::dialect::{DialectSpec, Interface, PassSpec, SymbolSpec, dialect_of};
use std::collections::BTreeSet;

/// An option's variable in its pass.
pub fn option_name(name: &str) -> String {
    let name = name.to_lower_camel_case();
    let is_taken = emit::cpp::KEYWORDS
        .split_whitespace()
        .chain(["options", "errno", "linux", "unix", "clone", "initialize", "statistics"])
        .any(|it| it == name);
    if is_taken { name + "Value" } else { name }
}

fn case_record(def: &EnumDef, base: &str, (case, value): (&str, i128)) -> String {
    let (kind, given) = match value.count_ones() {
        _ if def.separator.is_none() => ("", format!("{value}, ")),
        0 => ("None", String::new()),
        1 => ("Bit", format!("{}, ", value.trailing_zeros())),
        _ => {
            let members = def.entries().filter(|it| it.1.count_ones() == 1 && it.1 & value != 0);
            ("Group", format!("[{}], ", join(members.map(|it| case_record(def, base, it)), ", ")))
        }
    };
    format!("{base}Case{kind}<\"{}\", {given}\"{case}\">", case.to_upper_camel_case())
}

impl Project<'_> {
    /// The `dependentDialects` field, if there are any.
    fn dependents(&self, names: &BTreeSet<String>) -> Result<Option<String>> {
        let classes = self.dialect_classes(names)?.into_iter().map(|it| quoted(&it.class));
        Ok((classes.len() > 0).then(|| listed("  let dependentDialects = [", classes, "];")))
    }

    pub fn dialect_td(&self, dialect: &DialectSpec) -> Result<String> {
        let (name, prefix) = (&dialect.name, self.names.prefix(&dialect.name));
        let mut fields = vec![
            field("name", quoted(name)),
            summary(&dialect.summary),
            field("cppNamespace", format!("\"::{}\"", dialect.cpp_namespace)),
        ];
        fields.extend(description(&dialect.description));
        fields.extend(self.dependents(&dialect.depends)?);
        for (is_type, what) in [(true, "Type"), (false, "Attribute")] {
            let has_any = self.bundle.all.symbols_of(name).any(|it| it.def.is_type() == is_type);
            fields.extend(has_any.then(|| field(&format!("useDefault{what}PrinterParser"), 1)));
        }
        let text = record(&format!("def {prefix}_Dialect : Dialect"), fields);
        Ok(format!("include \"mlir/IR/DialectBase.td\"\n\n{text}"))
    }

    pub fn enums_td(&self, dialect: &DialectSpec) -> String {
        let definition = |class: &str, summary: &str, def: &EnumDef, is_attr: bool| {
            let (prefix, summary) =
                (self.names.prefix(&dialect.name), harmless(summary.trim_end_matches('.')));
            let base = format!(
                "I{}{}EnumAttr",
                def.dtype.bits(),
                if def.separator.is_some() { "Bit" } else { "" }
            );
            let mut fields =
                vec![field("cppNamespace", format!("\"::{}\"", dialect.cpp_namespace))];
            fields.extend((!is_attr).then(|| field("genSpecializedAttr", 0)));
            if let Some(separator) = &def.separator {
                fields.extend([
                    field("separator", format!("{separator:?}")),
                    field("printBitEnumPrimaryGroups", 1),
                ]);
            }
            let start = format!("def {prefix}_{class} : {base}<\"{class}\", {summary}, [");
            record(
                &listed(&start, def.entries().map(|it| case_record(def, &base, it)), "]>"),
                fields,
            )
        };
        let own = self.names.enums_of(&dialect.name).map(|def| {
            let summary = dialect.enums.get(&def.name).unwrap_or(&def.name);
            definition(self.names.class(Sort::Enum, &def.name), summary, def, true)
        });
        let foreign = ttir::enums(self.bundle).map(|it| {
            let cases = Vec::from_iter(it.cases.iter().map(String::as_str));
            definition(
                &it.name,
                &it.mnemonic,
                &EnumDef::new(&it.name, ir::DType::I32, &cases),
                false,
            )
        });
        format!("include \"mlir/IR/EnumAttr.td\"\n\n{}", join(own.chain(foreign), "\n"))
    }

    pub fn types_td(&self, dialect: &DialectSpec) -> String {
        let symbols = self.bundle.all.symbols_of(&dialect.name).map(|it| self.symbol_td(it));
        let symbols = join(symbols, "\n");
        let includes = self.includes(dialect, &[Part::Enums], "td", &symbols).chain([
            self.file(&dialect.name, Part::Dialect, "td"),
            "Support/Constraints.td".into(),
        ]);
        format!("{}\n{symbols}", super::include_lines("include", includes))
    }

    /// Whether its parameters can be wrong.
    pub fn is_verified(&self, SymbolSpec { def, verify, .. }: &SymbolSpec) -> bool {
        let has_checks = def.params.iter().any(|it| self.param_check(&it.kind, "").is_some());
        !def.params.is_empty() && (has_checks || !verify.steps.is_empty())
    }

    fn symbol_td(&self, symbol: &SymbolSpec) -> String {
        let (def, prefix) = (&symbol.def, self.names.prefix(symbol.def.dialect()));
        let class = self.names.class(Sort::Symbol, &def.name);
        let base = if def.is_type() { "Type" } else { "Attr" };
        let mut fields =
            vec![field("mnemonic", quoted(def.mnemonic())), field("summary", quoted(&def.name))];
        fields.extend(description(&format!("{}\n\n{}", symbol.summary, symbol.description)));
        if !def.params.is_empty() {
            let name = |param: &dialect::AttrDef| {
                format!("${}", self.names.member(&def.name, &param.name))
            };
            let params =
                def.params.iter().map(|it| format!("{}:{}", self.param_record(&it.kind), name(it)));
            fields.push(listed("  let parameters = (ins ", params, ");"));
            let keyed = |it: &dialect::AttrDef| format!("`{}` `=` {}", it.name, name(it));
            let piece = |piece: &Piece| match piece {
                Piece::Literal(text) => format!("`{text}`"),
                Piece::Param(at) => name(&def.params[*at]),
                Piece::Params => "params".into(),
                Piece::Struct => "struct(params)".into(),
            };
            let format = match self.bundle.is_ttir {
                _ if !def.format.is_empty() => join(def.format.iter().map(piece), " "),
                true => join(def.params.iter().map(keyed), " `,` "),
                false => format!("`<` {} `>`", join(def.params.iter().map(name), " `,` ")),
            };
            fields.push(field("assemblyFormat", quoted(&format)));
        }
        fields.extend(self.is_verified(symbol).then(|| field("genVerifyDecl", 1)));
        let stem = class.strip_suffix(base).unwrap_or(class);
        record(&format!("def {prefix}_{class} : {base}Def<{prefix}_Dialect, \"{stem}\">"), fields)
    }

    /// What an interface's method returns.
    pub fn returned(&self, interface: &str, method: &str, ty: &Ty) -> String {
        match self.fallible.contains(&(interface.to_owned(), method.to_owned())) {
            true => format!("::llvm::FailureOr<{}>", self.cpp_type(ty)),
            false => self.cpp_type(ty),
        }
    }

    /// The type and the name of each argument of a method.
    pub fn parameters(&self, interface: &str, method: &str) -> Vec<(String, String)> {
        let arguments = self.bundle.all.interfaces[interface].def.arguments_of(method).iter();
        arguments.map(|(name, ty)| (self.cpp_type(ty), given(name))).collect()
    }

    fn cpp_type(&self, ty: &Ty) -> String {
        match ty {
            Ty::Float => "double".into(),
            Ty::Bool => "bool".into(),
            Ty::Text => "::llvm::StringRef".into(),
            Ty::Enum(it) if let Some(class) = self.names.path(Sort::Enum, &it.mnemonic, "") => {
                class
            }
            Ty::Ir(IrTy::Op(_)) => "::mlir::Operation *".into(),
            Ty::Ir(IrTy::Region) => "::mlir::Region *".into(),
            Ty::Ir(it) => format!("::mlir::{it:?}"),
            Ty::List(item) => format!("::llvm::SmallVector<{}>", self.cpp_type(item)),
            Ty::Optional(inner) => format!("std::optional<{}>", self.cpp_type(inner)),
            _ => "int64_t".into(),
        }
    }

    /// Whether its rules must wait for the ops inside.
    pub fn sees_regions(&self, interface: &Interface) -> bool {
        self.bundle.all.declared.ops_of_kind(&interface.def.name).any(|op| !op.regions.is_empty())
    }

    pub fn interfaces_td(&self, dialect: &DialectSpec) -> String {
        let interfaces =
            self.bundle.all.interfaces_of(&dialect.name).map(|it| self.interface_td(it));
        format!("include \"mlir/IR/OpBase.td\"\n\n{}", join(interfaces, "\n"))
    }

    fn interface_td(&self, interface: &Interface) -> String {
        let def = &interface.def;
        let (class, name) =
            (self.names.class(Sort::Kind, &def.name), self.names.record(Sort::Kind, &def.name));
        let namespace = format!("::{}", self.names.namespace(dialect_of(&def.name)));
        let mut fields = vec![field("cppNamespace", quoted(&namespace))];
        if def.is_trait {
            let comment = crate::dialect::one_line(&interface.summary);
            return record(
                &format!("// {comment}\ndef {name} : NativeOpTrait<\"{class}\">"),
                fields,
            );
        }
        fields.push(field("description", harmless(&interface.summary)));
        let attrs = def.attrs.iter().map(|attr| {
            let (name, class) = (&attr.name, storage(&attr.kind));
            format!("InterfaceMethod<\"The attribute `{name}`.\", \"::mlir::{class}\",\n      \"{}Attr\">", getter(name))
        });
        let methods = def.methods.iter().map(|(name, ty)| {
            let (method, ty) = (self.names.method(&def.name, name), self.returned(&def.name, name, ty));
            let parameters = self.parameters(&def.name, name);
            let ins = join(parameters.iter().map(|(ty, name)| format!(" \"{ty}\":${name}")), ",");
            let passed = join(parameters.iter().map(|(_, name)| format!(", {name}")), "");
            let rest = match interface.defaults.contains_key(name) {
                true => format!(", (ins{ins}), [{{}}], [{{\n      return {namespace}::detail::{method}ByDefault($_op{passed});\n    }}]"),
                false if ins.is_empty() => ins,
                false => format!(", (ins{ins})"),
            };
            format!("InterfaceMethod<\"The op's `{name}`.\", \"{ty}\",\n      \"{method}\"{rest}>")
        });
        fields.push(listed("  let methods = [", attrs.chain(methods), "];"));
        if !interface.verify.steps.is_empty() {
            fields.push(field(
                "verify",
                format!("[{{ return {namespace}::detail::verify{class}($_op); }}]"),
            ));
            fields.extend(self.sees_regions(interface).then(|| field("verifyWithRegions", 1)));
        }
        record(&format!("def {name} : OpInterface<\"{class}\">"), fields)
    }

    pub fn passes_td(&self, dialect: &DialectSpec) -> Result<String> {
        let passes = self.bundle.all.passes_of(&dialect.name).map(|pass| self.pass_td(pass));
        Ok(format!(
            "include \"mlir/Pass/PassBase.td\"\n\n{}",
            passes.collect::<Result<Vec<_>>>()?.join("\n")
        ))
    }

    /// `None` for a pass that must look at the name of each op that it is given.
    pub fn anchor_class(&self, pass: &PassSpec) -> Option<String> {
        match pass.anchor.as_deref() {
            None | Some(ir::MODULE) => Some("::mlir::ModuleOp".into()),
            Some(op) => self.names.path(Sort::Kind, op, ""),
        }
    }

    fn pass_td(&self, pass: &PassSpec) -> Result<String> {
        let options = pass.options.iter().map(|(option, summary)| {
            let (ty, value) = match default_of(option) {
                Some(Plain::Bool(value)) => ("bool", value.to_string()),
                Some(Plain::Int(value)) => ("int64_t", Code::int(value).to_string()),
                Some(Plain::Float(value)) => ("double", Code::float(value).to_string()),
                Some(Plain::Text(text)) => ("std::string", inert(&text)),
                _ => ("std::string", String::new()),
            };
            let (name, flag, value, summary) =
                (option_name(&option.name), option.flag(), quoted(&value), harmless(summary));
            format!("Option<\"{name}\", \"{flag}\", \"{ty}\", {value},\n           {summary}>")
        });
        let mut fields = vec![field("summary", harmless(pass.summary.trim_end_matches('.')))];
        fields.extend(description(&pass.description));
        fields.extend(self.dependents(&pass.depends)?);
        fields
            .extend((!pass.options.is_empty()).then(|| listed("  let options = [", options, "];")));
        let anchor = self.anchor_class(pass).unwrap_or("::mlir::ModuleOp".into());
        let class = self.names.class(Sort::Pass, &pass.name);
        Ok(record(&format!("def {class} : Pass<{}, \"{anchor}\">", quoted(&pass.name)), fields))
    }
}
