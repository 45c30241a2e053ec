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

    /// Its name, if a spec can have its cases.
    fn enumeration(&mut self, record: Record<'a>) -> Option<String> {
        let are_sound =
            cases_of(record).all(text::is_identifier) && values_of(record).all(|it| it >= 0);
        let mut name = record.text("className").to_snake_case();
        // Here an enum shares its names with the types and the attributes.
        let mut symbols =
            instances(self.all, "AttrOrTypeDef").filter(|it| it.dialect("dialect") == self.dialect);
        name.extend(symbols.any(|it| it.text("mnemonic") == name).then_some("_case"));
        are_sound.then(|| self.enums.insert(name.clone(), record)).map(|_| name)
    }

    /// The entry for an attribute of an op. What it cannot say goes to `sheet`.
    pub fn attr(&mut self, name: &str, record: Record<'a>, sheet: &mut Sheet) -> Entry {
        let is_wrapper = |it: &Record| {
            ["OptionalAttr", "DefaultValuedAttr", "DefaultValuedOptionalAttr", "ConfinedAttr"]
                .iter()
                .any(|class| it.is(class))
        };
        let inner = |it: &Record<'a>| {
            it.record("baseAttr").filter(|_| is_wrapper(it)).or(it.record("spelledBase"))
        };
        let layers: Vec<_> = std::iter::successors(Some(record), inner).collect();
        let base = layers[layers.len() - 1];
        let ty = self.attr_type(base);
        if layers.iter().any(|it| it.is("ConfinedAttr")) || ty.is_none() && !base.is("AnyAttr") {
            sheet.lost(format!("`{name}` must be: {}", summary_of(record)));
        }
        let ty = ty.unwrap_or(
            if base.text("storageType").ends_with("::ArrayAttr") { "array" } else { "any" }.into(),
        );
        let stated = record.text("defaultValue");
        let spelled = record.is("SpelledDefaultAttr").then(|| unescaped(stated)).flatten();
        let default = spelled
            .map(|it| it.parse().ok().filter(|_| ty == "strings").unwrap_or(it.into()))
            .or_else(|| self.default(&ty, base, stated));
        let of = base.is("TypeAttrOf").then(|| self.constraint(base).0);
        if default.is_none() && !stated.is_empty() && ty != "unit" {
            sheet.lost(format!("`{name}` defaults to {stated}"));
        }
        let is_optional = (record.flag("isOptional") || !stated.is_empty()) && ty != "unit";
        let optional = (is_optional && default.is_none()).then(|| true.into());
        Entry::named(name)
            .with("type", Some(ty.into()))
            .with("of", of.filter(|it| it != "any").map(Value::from))
            .with("optional", optional)
            .with("default", default)
    }

    fn attr_type(&mut self, base: Record<'a>) -> Option<String> {
        if base.is("EnumInfo") || base.is("EnumAttrInfo") {
            return self.enumeration(base);
        }
        if base.is("AttrDef") {
            return ([self.dialect, "arith"].contains(&base.dialect("dialect"))
                && !base.text("mnemonic").is_empty())
            .then(|| full_name('#', base));
        }
        let named = ["I32ArrayAttr", "I64ArrayAttr", "StrArrayAttr", "ArrayAttr"]
            .into_iter()
            .zip(["i32s", "i64s", "strings", "array"]);
        let storage = base.text("storageType").rsplit("::").next().unwrap_or_default();
        let ty = match storage {
            "BoolAttr" => "bool",
            "UnitAttr" => "unit",
            "StringAttr" => "string",
            "FlatSymbolRefAttr" => "symbol",
            "TypeAttr" => "type",
            "DictionaryAttr" => "dictionary",
            "AffineMapAttr" => "affine_map",
            "DenseI32ArrayAttr" => "dense_i32s",
            "DenseI64ArrayAttr" => "dense_i64s",
            "IntegerAttr" | "FloatAttr" => {
                let (ty, _) = self.constraint(base.record("valueType")?);
                return ir::parse_type(&ty)
                    .is_ok_and(|it| it.int_bits() != Some(1))
                    .then_some(ty)
                    .filter(|it| !it.starts_with("f8"));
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
            "string" | "symbol" => unescaped(stated).map(Value::from),
            "array" | "dictionary" | "strings" | "affine_map" => None,
            "i32s" | "i64s" | "dense_i32s" | "dense_i64s" => {
                let items = stated.strip_prefix('{')?.strip_suffix('}')?.split_terminator(',');
                let items = items.map(|it| it.trim().parse::<i64>().ok());
                items.collect::<Option<Vec<_>>>().map(Value::from_iter)
            }
            _ if self.enums.contains_key(ty) => case(base).map(Value::from),
            _ if let Some(enumeration) = base.record("enum") => {
                match base.text("assemblyFormat").starts_with("`<`") {
                    true => case(enumeration).map(|it| format!("{ty}<{it}>").into()),
                    false => case(enumeration)
                        .map(|it| format!("{} {it}>", ty.replacen('.', "<", 1)).into()),
                }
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
            "DenseI32ArrayAttr" => "dense_i32s",
            "DenseI64ArrayAttr" => "dense_i64s",
            "ArrayAttr" => "array",
            "DictionaryAttr" => "dictionary",
            "AffineMapAttr" => "affine_map",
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
            let float = parameter.record.map(|it| it.text("floatType")).filter(|it| !it.is_empty());
            let float = float.map(|it| {
                it.replace("::mlir::", "").replace("Float", "f").replace("Type", "").to_lowercase()
            });
            let ty = float.or_else(|| self.parameter_type(cpp)).unwrap_or_else(|| {
                sheet.lost(format!("`{name}` is a {cpp}"));
                "any".to_owned()
            });
            params.push(Entry::named(name).with("type", Some(ty.into())));
            usual.push(format!("${name}"));
        }
        let format: String = record.text("assemblyFormat").split_whitespace().collect();
        let is_usual =
            [format!("`<`{}`>`", usual.join("`,`")), "`<`params`>`".to_owned()].contains(&format);
        let has_own_syntax = !params.is_empty() && !is_usual;
        if has_own_syntax && format.is_empty() {
            sheet.lost("its syntax, which here is its parameters between `<` and `>`");
        }
        if record.flag("genVerifyDecl") {
            sheet.lost("its verifier, which is C++");
        }
        sheet.list("params", params);
        if has_own_syntax && !format.is_empty() {
            sheet.set(
                "format",
                super::format::unqualified(&super::format::renamed(
                    record.text("assemblyFormat"),
                    &[],
                )),
            );
        }
        sheet
    }

    pub fn enums(&self) -> impl Iterator<Item = Sheet> {
        self.enums.iter().map(|(name, &record)| {
            let mut sheet = Sheet::table("enums", name);
            sheet.summarize(record, None);
            sheet.set("cases", Value::from_iter(cases_of(record)));
            let are_bits = record.is("BitEnumBase");
            let usual = (0..).map(|at| if are_bits { 1i64.wrapping_shl(at) } else { at.into() });
            if values_of(record).zip(usual).any(|(own, usual)| own != usual) {
                sheet.set("values", Value::from_iter(values_of(record)));
            }
            if are_bits {
                sheet.set("bits", true);
                sheet.set("separator", record.spaced_text("separator"));
            }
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

fn values_of(enumeration: Record) -> impl Iterator<Item = i64> {
    enumeration.records("enumerants").map(|it| it.number("value").unwrap_or(-1))
}

/// What a C++ string literal holds.
fn unescaped(literal: &str) -> Option<String> {
    let text = literal
        .replace("\\044", "$")
        .replace("\\173", "{")
        .replace("\\175", "}")
        .replace("\\040", " ");
    serde_json::from_str(&text).ok()
}

fn full_name(sigil: char, record: Record) -> String {
    format!("{sigil}{}.{}", record.dialect("dialect"), record.text("mnemonic"))
}

pub fn summary_of(constraint: Record<'_>) -> &str {
    Some(constraint.text("summary")).filter(|it| !it.is_empty()).unwrap_or(constraint.label())
}
