//! A dialect's enums, types and attributes, and the attribute types that refer to them.

use super::constraints::Reader;
use super::records::{Record, instances};
use super::sheet::{Entry, Sheet};
use heck::ToSnakeCase;
use std::collections::BTreeMap;
use toml_edit::Value;

pub struct Definitions<'a> {
    all: &'a serde_json::Value,
    pub dialect: &'a str,
    /// The C++ class of each type that a constraint can name, and that name.
    known: Vec<(&'a str, String)>,
    /// Those that have been referred to, by their names in the spec.
    enums: BTreeMap<String, Record<'a>>,
}

impl<'a> Definitions<'a> {
    pub fn new(all: &'a serde_json::Value, dialect: &'a str) -> Self {
        // Without a declaration, only a type with no parameters can be named.
        let is_named = |it: &Record| {
            !it.text("mnemonic").is_empty()
                && it.dialect("dialect") != "builtin"
                && (it.dialect("dialect") == dialect || it.arguments("parameters").next().is_none())
        };
        let types = instances(all, "TypeDef").filter(is_named);
        let known = types.map(|it| (it.text("cppType"), full_name('!', it))).collect();
        Self { all, dialect, known, enums: BTreeMap::new() }
    }

    /// The constraint, and whether it allows just what ODS's does.
    pub fn constraint(&self, record: Record) -> (String, bool) {
        let mut reader = Reader { known: &self.known, is_exact: true };
        (reader.constraint(record), reader.is_exact)
    }

    /// Its name, if its cases count from 0.
    fn enumeration(&mut self, record: Record<'a>) -> Option<String> {
        let mut cases = record.records("enumerants").zip(0..);
        let counts = cases.all(|(case, at)| case.number("value") == Some(at));
        let are_names = cases_of(record).all(text::is_identifier);
        let is_bits = record.is("BitEnumBase") || record.is("BitEnumAttr");
        let name = record.text("className").to_snake_case();
        (counts && are_names && !is_bits)
            .then(|| self.enums.insert(name.clone(), record))
            .map(|_| name)
    }

    /// The entry for an attribute of an op. What it cannot say goes to `sheet`.
    pub fn attr(&mut self, name: &str, record: Record<'a>, sheet: &mut Sheet) -> Entry {
        let is_wrapper = |it: &Record| {
            ["OptionalAttr", "DefaultValuedAttr", "DefaultValuedOptionalAttr", "ConfinedAttr"]
                .iter()
                .any(|class| it.is(class))
        };
        let inner = |it: &Record<'a>| it.record("baseAttr").filter(|_| is_wrapper(it));
        let layers: Vec<_> = std::iter::successors(Some(record), inner).collect();
        let base = layers[layers.len() - 1];
        let ty = self.attr_type(base);
        if layers.iter().any(|it| it.is("ConfinedAttr")) || ty.is_none() && !base.is("AnyAttr") {
            sheet.lost(format!("`{name}` must be: {}", summary_of(record)));
        }
        let ty = ty.unwrap_or("any".into());
        let stated = record.text("defaultValue");
        let default = self.default(&ty, base, stated);
        if default.is_none() && !stated.is_empty() && ty != "unit" {
            sheet.lost(format!("`{name}` defaults to {stated}"));
        }
        let is_optional = (record.flag("isOptional") || !stated.is_empty()) && ty != "unit";
        let optional = (is_optional && default.is_none()).then(|| true.into());
        Entry::named(name)
            .with("type", Some(ty.into()))
            .with("optional", optional)
            .with("default", default)
    }

    fn attr_type(&mut self, base: Record<'a>) -> Option<String> {
        if base.is("EnumInfo") || base.is("EnumAttrInfo") {
            return self.enumeration(base);
        }
        if base.is("AttrDef") {
            return (base.dialect("dialect") == self.dialect && !base.text("mnemonic").is_empty())
                .then(|| full_name('#', base));
        }
        let named = ["I32ArrayAttr", "I64ArrayAttr"].into_iter().zip(["i32s", "i64s"]);
        let storage = base.text("storageType").rsplit("::").next().unwrap_or_default();
        let ty = match storage {
            "BoolAttr" => "bool",
            "UnitAttr" => "unit",
            "StringAttr" => "string",
            "FlatSymbolRefAttr" => "symbol",
            "TypeAttr" => "type",
            "DenseI32ArrayAttr" => "dense_i32s",
            "DenseI64ArrayAttr" => "dense_i64s",
            "IntegerAttr" | "FloatAttr" => {
                let (ty, _) = self.constraint(base.record("valueType")?);
                return ir::DType::ALL
                    .iter()
                    .any(|it| it.name() == ty && !it.is_bool())
                    .then_some(ty);
            }
            _ => named.into_iter().find(|it| base.is(it.0))?.1,
        };
        Some(ty.to_owned())
    }

    /// A value in C++ as one in a spec.
    fn default(&mut self, ty: &str, base: Record<'a>, stated: &str) -> Option<Value> {
        let case = |enumeration: Record<'a>| {
            let symbol = stated.rsplit("::").next()?;
            let found = enumeration.records("enumerants").find(|it| it.text("symbol") == symbol);
            found.map(|it| it.text("str"))
        };
        match ty {
            _ if stated.is_empty() => None,
            "bool" => stated.parse::<bool>().ok().map(Value::from),
            "string" => stated.strip_prefix('"')?.strip_suffix('"').map(Value::from),
            "i32s" | "i64s" | "dense_i32s" | "dense_i64s" => {
                let items = stated.strip_prefix('{')?.strip_suffix('}')?.split_terminator(',');
                let items = items.map(|it| it.trim().parse::<i64>().ok());
                items.collect::<Option<Vec<_>>>().map(Value::from_iter)
            }
            _ if self.enums.contains_key(ty) => case(base).map(Value::from),
            _ if let Some(enumeration) = base.record("enum") => {
                self.enumeration(enumeration)?;
                case(enumeration).map(|it| format!("{ty}<{it}>").into())
            }
            _ if ty.starts_with(['f', 'b']) => {
                stated.trim_end_matches('f').parse::<f64>().ok().map(Value::from)
            }
            _ if ty.starts_with(['i', 's', 'u']) => stated.parse::<i64>().ok().map(Value::from),
            _ => None,
        }
    }

    fn parameter_type(&mut self, cpp: &str) -> Option<String> {
        let is_it = |it: &Record| cpp.rsplit("::").next() == Some(it.text("className"));
        if let Some(enumeration) = instances(self.all, "EnumInfo").find(is_it) {
            return self.enumeration(enumeration);
        }
        let bare = cpp.replace("llvm::", "").replace("mlir::", "").replace("std::", "");
        let ty = match bare.trim_start_matches("::") {
            "bool" => "bool",
            "int" | "int32_t" => "i32",
            "int64_t" => "i64",
            "unsigned" | "unsigned int" | "uint32_t" => "ui32",
            "uint64_t" | "size_t" => "ui64",
            "float" => "f32",
            "double" => "f64",
            "StringRef" | "string" | "StringAttr" => "string",
            "Type" => "type",
            "Attribute" => "any",
            _ => return None,
        };
        Some(ty.to_owned())
    }

    /// The dialect's types or attributes, as tables of `dialect.toml`.
    pub fn symbols(&mut self, class: &str, key: &str) -> Vec<Sheet> {
        let own = instances(self.all, class).filter(|it| it.dialect("dialect") == self.dialect);
        let own: Vec<_> = own.filter(|it| !it.text("mnemonic").is_empty()).collect();
        own.into_iter().map(|it| self.symbol(it, key)).collect()
    }

    fn symbol(&mut self, record: Record<'a>, key: &str) -> Sheet {
        let mut sheet = Sheet::table(key, record.text("mnemonic"));
        sheet.summarize(record, None);
        let (mut params, mut usual) = (Vec::new(), Vec::new());
        for parameter in record.arguments("parameters") {
            let name = parameter.name.unwrap_or("value");
            let cpp = parameter.record.map_or(parameter.text, |it| it.text("cppType"));
            let ty = self.parameter_type(cpp).unwrap_or_else(|| {
                sheet.lost(format!("`{name}` is a {cpp}"));
                "any".to_owned()
            });
            params.push(Entry::named(name).with("type", Some(ty.into())));
            usual.push(format!("${name}"));
        }
        let format: String = record.text("assemblyFormat").split_whitespace().collect();
        let is_usual =
            [format!("`<`{}`>`", usual.join("`,`")), "`<`params`>`".to_owned()].contains(&format);
        if !params.is_empty() && !is_usual {
            sheet.lost("its syntax, which here is its parameters between `<` and `>`");
        }
        if record.flag("genVerifyDecl") {
            sheet.lost("its verifier, which is C++");
        }
        sheet.list("params", params);
        sheet
    }

    pub fn enums(&self) -> impl Iterator<Item = Sheet> {
        self.enums.iter().map(|(name, &record)| {
            let mut sheet = Sheet::table("enums", name);
            sheet.summarize(record, None);
            sheet.set("cases", Value::from_iter(cases_of(record)));
            if record.number("bitwidth") == Some(64) {
                sheet.set("dtype", "i64");
            }
            sheet
        })
    }
}

fn cases_of<'a>(enumeration: Record<'a>) -> impl Iterator<Item = &'a str> {
    enumeration.records("enumerants").map(|it| it.text("str"))
}

fn full_name(sigil: char, record: Record) -> String {
    format!("{sigil}{}.{}", record.dialect("dialect"), record.text("mnemonic"))
}

pub fn summary_of(constraint: Record<'_>) -> &str {
    Some(constraint.text("summary")).filter(|it| !it.is_empty()).unwrap_or(constraint.label())
}
