//! A JSON Schema for each kind of spec file, and the settings that point Taplo at them.

use super::{File, notice};
use anyhow::Result;
use formula::Implementable;
use model::dialect::DIALECT_FILE;
use model::{Model, keys};
use serde_json::{Map, Value, json};
use std::path::Path;
use text::{Key, Names, Shape};

const SETTINGS: &str = ".taplo.toml";
const TYPE_TABLE: &str = "specs/types.toml";

/// A kind of file, with the patterns that tell which files are of it.
struct Kind {
    name: &'static str,
    title: &'static str,
    keys: &'static [Key],
    include: Vec<String>,
    exclude: Vec<String>,
}

pub fn files(root: &Path, model: &Model) -> Result<Vec<File>> {
    let folders = model
        .dialects
        .dialects
        .keys()
        .filter(|it| root.join("specs").join(it).join(DIALECT_FILE).is_file());
    let in_dialects =
        |pattern: &str| Vec::from_iter(folders.clone().map(|it| format!("specs/{it}/{pattern}")));
    let of_ttir = [
        Kind {
            name: "op",
            title: "An Opsmith op spec",
            keys: keys::op::SPEC,
            include: vec!["specs/**/*.toml".into()],
            exclude: [vec![TYPE_TABLE.into()], in_dialects("**")].concat(),
        },
        Kind {
            name: "types",
            title: "Opsmith's type table",
            keys: keys::types::TABLE,
            include: vec![TYPE_TABLE.into()],
            exclude: Vec::new(),
        },
    ];
    let (heads, passes) = (in_dialects(DIALECT_FILE), in_dialects("passes/**/*.toml"));
    let kind = |name, title, keys, include, exclude| Kind { name, title, keys, include, exclude };
    let not_ops = [heads.clone(), passes.clone()].concat();
    let of_dialects = [
        kind("dialect", "An Opsmith dialect", keys::dialect::DIALECT, heads, Vec::new()),
        kind(
            "dialect_op",
            "An op of an Opsmith dialect",
            keys::dialect::OP,
            in_dialects("**/*.toml"),
            not_ops,
        ),
        kind("pass", "A pass of an Opsmith dialect", keys::dialect::PASS, passes, Vec::new()),
    ];
    let kinds = of_ttir.into_iter().filter(|_| model.has_ttir());
    let kinds = kinds.chain(of_dialects.into_iter().filter(|kind| !kind.include.is_empty()));
    let (mut files, mut settings) = (Vec::new(), format!("# {}\n", notice("specs/")));
    for Kind { name, title, keys, include, exclude } in kinds {
        let mut schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "$comment": notice("specs/"),
            "title": title,
        });
        let mut definitions = Definitions { model, used: Map::new() };
        merge(&mut schema, definitions.schema(&Shape::Table(keys)));
        schema["definitions"] = definitions.used.into();
        let text = serde_json::to_string_pretty(&schema)? + "\n";
        let file = File::generated(&format!("editor/{name}.schema.json"), text);
        let (include, exclude) = (toml::Value::from(include), toml::Value::from(exclude));
        settings += &format!("\n[[rule]]\ninclude = {include}\nexclude = {exclude}\n");
        settings += &format!("schema.path = \"./{}\"\n", file.path);
        files.push(file);
    }
    // Settings that someone wrote are theirs to keep.
    let stored = std::fs::read_to_string(root.join(SETTINGS));
    if stored.map_or(true, |text| text.contains(&notice("specs/"))) {
        files.push(File { path: SETTINGS.into(), text: settings });
    }
    Ok(files)
}

/// The long lists of names, which a schema states once.
struct Definitions<'a> {
    model: &'a Model,
    used: Map<String, Value>,
}

impl Definitions<'_> {
    fn schema(&mut self, shape: &Shape) -> Value {
        match *shape {
            Shape::Any => json!({}),
            Shape::Bool => json!({ "type": "boolean" }),
            Shape::Int => json!({ "type": "integer" }),
            // JSON has no `inf` or `nan`, so Taplo hands them over as null.
            Shape::Number => json!({ "type": ["number", "null"] }),
            Shape::Text | Shape::Expression => json!({ "type": "string" }),
            Shape::Choice(names) => json!({ "enum": names }),
            Shape::Named(names) => self.reference(names),
            Shape::List(item) => json!({ "type": "array", "items": self.schema(item) }),
            Shape::OneOrMany(item) => self.any_of(&[*item, Shape::List(item)]),
            Shape::Either(shapes) => self.any_of(shapes),
            Shape::Table(keys) => self.table(keys, None),
            Shape::Joined(lists) => self.table(&lists.concat(), None),
            Shape::Open(keys, others) => self.table(keys, Some(others)),
            Shape::Map(values) => self.table(&[], Some(values)),
        }
    }

    fn any_of(&mut self, shapes: &[Shape]) -> Value {
        json!({ "anyOf": Value::from_iter(shapes.iter().map(|shape| self.schema(shape))) })
    }

    /// No key is required, since a base may hold it.
    fn table(&mut self, keys: &[Key], others: Option<&Shape>) -> Value {
        let others = others.map_or(json!(false), |shape| self.schema(shape));
        let properties = keys.iter().map(|key| {
            let is_expression = matches!(key.shape, Shape::Expression);
            let kind = if is_expression { "Expression. " } else { "" };
            let mut property = json!({ "description": format!("{kind}{}", key.description) });
            merge(&mut property, self.schema(&key.shape));
            (key.name.to_owned(), property)
        });
        let properties: Map<_, _> = properties.collect();
        json!({ "type": "object", "properties": properties, "additionalProperties": others })
    }

    fn reference(&mut self, names: Names) -> Value {
        let (name, allowed) = match names {
            Names::DTypes => ("dtype", Value::from_iter(ir::DType::ALL.iter().map(|it| it.name()))),
            Names::AttributeTypes => {
                ("attribute_type", Value::from_iter(self.model.types.attributes.keys().cloned()))
            }
            Names::Primitives => ("primitive", Implementable::names().collect()),
        };
        self.used.insert(name.into(), json!({ "enum": allowed }));
        // Beside a bare `$ref`, this draft ignores the description.
        json!({ "allOf": [{ "$ref": format!("#/definitions/{name}") }] })
    }
}

fn merge(into: &mut Value, from: Value) {
    if let (Value::Object(into), Value::Object(from)) = (into, from) {
        into.extend(from);
    }
}
