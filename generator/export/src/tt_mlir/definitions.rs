//! What the tree's TableGen says: its ops, with their arguments in order, and its attributes.

use super::enums::NewEnum;
use super::{Patch, Tree};
use crate::tablegen::op::builtin_attr;
use anyhow::{Result, bail, ensure};
use dialect::AttrKind;
use formula::Enum;
use ir::Arity;
use model::{AttrType, Dialect, Signature};
use std::collections::{BTreeMap, BTreeSet};

pub struct Definitions {
    /// By full name.
    pub ops: BTreeMap<String, Definition>,
    records: Vec<Record>,
    /// The text of the decomposition pass.
    legality: String,
    /// The TTIR classes that the conversions to TTNN name, and those to Linalg.
    to_ttnn: BTreeSet<String>,
    to_linalg: BTreeSet<String>,
    /// Those of the exported ops that the tree lacks. They are among the records already.
    new_enums: Vec<NewEnum>,
}

#[derive(Clone)]
pub struct Definition {
    pub class: String,
    pub arguments: Vec<Argument>,
    /// Their names.
    pub results: Vec<String>,
}

#[derive(Clone)]
pub struct Argument {
    pub name: String,
    /// Without `Optional`, `DefaultValuedAttr` and the like.
    pub constraint: String,
    /// `Optional` also for one with a default.
    pub arity: Arity,
    pub default: Option<String>,
    /// All of it.
    pub text: String,
}

/// A `def` or a `class`, without comments, code or white space.
struct Record {
    name: String,
    is_class: bool,
    /// What follows the name and its template parameters, up to the body.
    parent: String,
    body: String,
}

impl Argument {
    /// Older trees repeat the result's layout in an attribute.
    pub fn is_page_layout(&self) -> bool {
        self.constraint == "TTNN_LayoutAttr"
    }

    pub fn is_device(&self) -> bool {
        self.constraint == "TTNN_Device"
    }

    pub fn is_tensor(&self) -> bool {
        self.constraint.starts_with("AnyRankedTensor")
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (mut constraint, name) = text.rsplit_once(":$")?;
        let (mut arity, mut default) = (Arity::One, None);
        while let Some((wrapper, inner)) = constraint.split_once('<') {
            arity = match wrapper {
                "Variadic" => Arity::Variadic,
                "Arg" | "ConfinedAttr" => arity,
                _ if wrapper.starts_with("Optional") || wrapper.starts_with("DefaultValued") => {
                    Arity::Optional
                }
                _ => break,
            };
            if wrapper.starts_with("DefaultValued") {
                default = items(inner).nth(1).map(|it| it.trim().to_owned());
            }
            constraint = items(inner).next()?;
        }
        let [name, constraint, text] = [name, constraint, text].map(str::to_owned);
        Some(Self { name, constraint, arity, default, text })
    }
}

/// The items between commas, up to the bracket that closes the list.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let (mut items, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (at, char) in text.char_indices() {
        match char {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '<' | '[' | '(' => depth += 1,
            '>' | ']' | ')' if depth > 0 => depth -= 1,
            ',' | '>' | ']' | ')' if depth == 0 => {
                items.push(&text[std::mem::replace(&mut start, at + 1)..at]);
                if char != ',' {
                    break;
                }
            }
            _ => {}
        }
    }
    items.into_iter().filter(|item| !item.is_empty())
}

fn records(text: &str) -> Vec<Record> {
    let mut parts = text.split("[{");
    let code_free =
        parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once("}]")?.1)));
    let mut texts: Vec<(bool, String)> = Vec::new();
    for line in code_free.collect::<String>().lines() {
        let line = line.split("//").next().unwrap_or_default();
        let opening = line.strip_prefix("def ").or(line.strip_prefix("class "));
        if opening.is_some() {
            texts.push((line.starts_with("class"), String::new()));
        }
        texts
            .last_mut()
            .into_iter()
            .for_each(|(_, text)| text.extend(opening.unwrap_or(line).split_whitespace()));
    }
    let record = |(is_class, text): (bool, String)| {
        let (head, body) = text.split_once(['{', ';'])?;
        let (name, parent) = if is_class {
            head.split_once(">:").or(head.split_once(':'))?
        } else {
            head.split_once(':')?
        };
        let name = name.split('<').next()?.to_owned();
        Some(Record { name, is_class, parent: parent.to_owned(), body: body.to_owned() })
    };
    texts.into_iter().filter_map(record).collect()
}

impl Record {
    /// The strings among its parent's arguments.
    fn strings(&self) -> impl Iterator<Item = &str> {
        self.parent.split('"').skip(1).step_by(2)
    }
}

impl Definitions {
    pub fn read<'a>(tree: &Tree, exported: impl Iterator<Item = &'a Signature>) -> Result<Self> {
        let mut definitions = Self {
            ops: BTreeMap::new(),
            records: Vec::new(),
            legality: tree.original("legality")?,
            to_ttnn: ttir_classes(&tree.original("conversion")?),
            to_linalg: ttir_classes(&tree.originals_beside("linalg")?),
            new_enums: Vec::new(),
        };
        for dialect in [Dialect::Ttir, Dialect::Ttnn] {
            let records = records(&tree.original(&format!("{dialect}_op"))?);
            for record in records.iter().filter(|it| !it.is_class) {
                let (Some(mnemonic), Some((_, class))) =
                    (record.strings().next(), record.name.split_once('_'))
                else {
                    continue;
                };
                let list = |key| inherited(&records, record, key).unwrap_or_default();
                let definition = Definition {
                    class: class.to_owned(),
                    arguments: list("letarguments="),
                    results: list("letresults=").into_iter().map(|it| it.name).collect(),
                };
                definitions.ops.insert(format!("{dialect}.{mnemonic}"), definition);
            }
        }
        for place in
            ["ttcore_attrs", "ttcore_enums", "ttir_attrs", "ttir_enums", "ttnn_attrs", "ttnn_enums"]
        {
            definitions.records.extend(records(&tree.original(place)?));
        }
        for attr in exported.flat_map(|it| &it.attrs) {
            if let AttrKind::Case(definition) = &attr.ty.form
                && definitions.attribute(&definition.mnemonic).is_none()
                && let Some(new) = NewEnum::of(definition)
            {
                definitions.records.extend(new.records.iter().flat_map(|it| records(&it.1)));
                definitions.new_enums.push(new);
            }
        }
        Ok(definitions)
    }

    pub fn declare_enums(&self, signature: &Signature, patch: &mut Patch) -> Result<()> {
        for attr in &signature.attrs {
            let AttrKind::Case(definition) = &attr.ty.form else { continue };
            let (own, mnemonic) = (signature.dialect, &definition.mnemonic);
            ensure!(
                mnemonic.starts_with("ttcore.") || mnemonic.starts_with(&format!("{own}.")),
                "an op of {own} cannot have the attribute #{mnemonic}"
            );
            for new in self.new_enums.iter().filter(|it| it.mnemonic == *mnemonic) {
                new.records.iter().for_each(|(place, text)| patch.insert(place, &new.name, text));
            }
        }
        Ok(())
    }

    /// As the tree calls it, if it has the op.
    pub fn class(&self, signature: &Signature) -> String {
        let own = self.ops.get(&signature.full_name()).map(|it| it.class.clone());
        own.unwrap_or_else(|| super::names::class(signature))
    }

    /// Whether the tree decomposes the op, in some of its forms at least.
    pub fn is_decomposed(&self, op: &str) -> bool {
        let class = self.ops.get(op).filter(|_| op.starts_with("ttir.")).map(|it| &it.class);
        let is_marked = |class: &String, mark: &str| {
            self.legality.contains(&format!("add{mark}Op<ttir::{class}>"))
        };
        class.is_some_and(|it| is_marked(it, "Illegal") || is_marked(it, "DynamicallyLegal"))
    }

    /// Whether it is a TTIR op of the tree's that only other backends take.
    pub fn never_reaches_ttnn(&self, op: &str) -> bool {
        let class = self.ops.get(op).filter(|_| op.starts_with("ttir.")).map(|it| &it.class);
        class.is_some_and(|it| !self.to_ttnn.contains(it)) && !self.is_decomposed(op)
    }

    /// Whether it is the class of a TTIR op that the tree neither converts to Linalg nor decomposes
    /// on the way there.
    pub fn never_reaches_linalg(&self, class: &str) -> bool {
        let on_the_cpu = || self.legality.split("DecompMode::TTNN").next().unwrap_or_default();
        !self.to_linalg.contains(class)
            && self.ops.iter().any(|(op, it)| op.starts_with("ttir.") && it.class == class)
            && !on_the_cpu().contains(&format!("addIllegalOp<ttir::{class}>"))
    }

    fn attribute(&self, mnemonic: &str) -> Option<&Record> {
        let (dialect, name) = mnemonic.split_once('.')?;
        let is_it = |it: &&Record| {
            it.name.to_lowercase().starts_with(&format!("{dialect}_"))
                && (it.name.ends_with("Attr") || it.parent.starts_with("TTNN_Attr<"))
                && (it.strings().any(|it| it == name)
                    || it.body.contains(&format!("letmnemonic=\"{name}\"")))
        };
        self.records.iter().find(is_it)
    }

    /// The C++ class of a dialect's attribute.
    pub fn attribute_class(&self, mnemonic: &str) -> Option<String> {
        let (dialect, class) = self.attribute(mnemonic)?.name.split_once('_')?;
        Some(format!("{}::{class}", dialect.to_lowercase()))
    }

    /// An attribute's name without `Attr`, and its parameters, whose constraints are C++ types.
    pub fn parameters(&self, mnemonic: &str) -> Option<(String, Vec<Argument>)> {
        let record = self.attribute(mnemonic)?;
        let name = record.name.split_once('_')?.1.trim_end_matches("Attr").to_owned();
        let list = match record.body.split_once("letparameters=(ins") {
            Some((_, list)) => list,
            None => "\"enum\":$value)",
        };
        let mut parameters: Vec<_> = items(list).filter_map(Argument::parse).collect();
        parameters.iter_mut().for_each(|it| it.constraint.retain(|char| char != '"'));
        Some((name, parameters))
    }

    fn enum_record(&self, definition: &Enum) -> Option<&Record> {
        let name = items(self.attribute(&definition.mnemonic)?.parent.split_once('<')?.1).nth(1)?;
        self.records.iter().find(|it| it.name == name)
    }

    pub fn enumeration(&self, definition: &Enum) -> Option<String> {
        let dialect = definition.mnemonic.split('.').next()?;
        Some(format!("{dialect}::{}", self.enum_record(definition)?.strings().next()?))
    }

    pub fn case(&self, definition: &Enum, case: &str) -> Option<String> {
        let members: Vec<_> =
            items(self.enum_record(definition)?.parent.split_once('[')?.1).collect();
        let is_it =
            |it: &&Record| members.contains(&it.name.as_str()) && it.strings().last() == Some(case);
        Some(self.records.iter().find(is_it)?.strings().next()?.to_owned())
    }

    /// The ODS constraint of an attribute.
    pub fn constraint(&self, ty: &AttrType) -> Result<String> {
        let defined = |mnemonic: &str| match self.attribute(mnemonic) {
            Some(record) => Ok(record.name.clone()),
            None => bail!(
                "the tree has no attribute #{mnemonic}, which the type {} stands for",
                ty.name
            ),
        };
        Ok(match &ty.form {
            AttrKind::Array(dtype) | AttrKind::DenseArray(dtype)
                if !["i32", "i64"].contains(&dtype.name()) =>
            {
                bail!("ODS has no list of {dtype}, which the type {} stands for", ty.name)
            }
            AttrKind::Shape(mnemonic) | AttrKind::Record(mnemonic, _) => defined(mnemonic)?,
            AttrKind::Struct(it) if self.config(ty).is_some() => defined(it.mnemonic)?,
            AttrKind::Struct(_) => super::structs::Struct::of(self, ty)?.constraint(),
            AttrKind::Case(definition) => {
                if let Some(case) =
                    definition.cases.iter().find(|case| self.case(definition, case).is_none())
                {
                    defined(&definition.mnemonic)?;
                    bail!("the tree's #{} has no case {case}", definition.mnemonic);
                }
                defined(&definition.mnemonic)?
            }
            kind => builtin_attr(kind),
        })
    }
}

fn ttir_classes(code: &str) -> BTreeSet<String> {
    let name = |rest: &str| rest.chars().take_while(char::is_ascii_alphanumeric).collect();
    code.split("ttir::").skip(1).map(name).collect()
}

/// The list after `key` in the record, or else in the nearest class above it that has one.
fn inherited(records: &[Record], record: &Record, key: &str) -> Option<Vec<Argument>> {
    let parent = |record: &&Record| {
        records.iter().find(|it| it.is_class && record.parent.split('<').next() == Some(&it.name))
    };
    let mut ancestry = std::iter::successors(Some(record), parent).take(records.len());
    let value = ancestry.find_map(|it| Some(it.body.split_once(key)?.1))?;
    let value = value.split(';').next()?;
    let is_named = |it: &&str| it.starts_with(|it: char| it.is_alphabetic());
    let parts: Vec<_> =
        value.strip_prefix("!con(").map_or(vec![value], |parts| items(parts).collect());
    let list = |part: &str| match part.strip_prefix("(ins").or(part.strip_prefix("(outs")) {
        Some(list) => Some(items(list).filter_map(Argument::parse).collect()),
        None => Some(part)
            .filter(is_named)
            .filter(|_| !key.starts_with("dag"))
            .and_then(|name| inherited(records, record, &format!("dag{name}="))),
    };
    Some(parts.into_iter().filter_map(list).collect::<Vec<Vec<_>>>().concat())
}
