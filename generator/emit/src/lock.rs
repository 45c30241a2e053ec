//! The lock file, which says what the tags and slots mean in a flatbuffer of format 1.
//!
//! Later formats name their ops and fields, so nothing is ever added to it.

use anyhow::{Context, Result, bail, ensure};
use formula::Ty;
use ir::Arity;
use model::{Field, Form, Signature};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

pub const PATH: &str = "specs/flatbuffer.lock";
const VERSION: u32 = 1;
const MAX_TAG: usize = backend::flatbuffer::MAX_TAG as usize;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    pub ops: BTreeMap<String, LockedOp>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedOp {
    pub tag: usize,
    /// Each is `name: type`. A field that changes its type gets a new slot.
    pub slots: Vec<String>,
}

/// An op's table: each slot's `name: type`, and the field that it holds unless it is retired.
pub struct Slots(pub Vec<(String, Option<Field>)>);

/// `None` for a field that the table does not hold.
fn slot_key(signature: &Signature, field: Field) -> Option<String> {
    let ty = match field {
        Field::Fact(..) => return None,
        Field::Operand(index) if signature.operands[index].arity == Arity::Variadic => {
            "[tensor]".to_owned()
        }
        Field::Operand(_) => "tensor".to_owned(),
        Field::Attr(index) => {
            let ty = &signature.attrs[index].ty;
            let integer = ty
                .integers()
                .map(|it| format!("{}int{}", if it.is_unsigned() { "u" } else { "" }, it.bits()));
            match (ty.ty(), integer) {
                (Ty::Int, Some(integer)) => integer,
                (Ty::List(_), Some(integer)) => format!("[{integer}]"),
                (Ty::Float, _) => {
                    if ty.form == Form::Float { "float32" } else { "float64" }.to_owned()
                }
                (Ty::Bool, _) => "bool".to_owned(),
                (Ty::Number, _) => "Number".to_owned(),
                (Ty::OneOrMany, _) => "OneOrMany".to_owned(),
                (Ty::Elements, _) => "Elements".to_owned(),
                _ => "string".to_owned(),
            }
        }
    };
    Some(format!("{}: {ty}", signature.field_name(field)))
}

impl Slots {
    pub fn of(&self, field: Field) -> Option<usize> {
        self.0.iter().position(|(_, held)| *held == Some(field))
    }

    /// That of a retired slot is empty.
    pub fn live_keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, held)| if held.is_some() { key.as_str() } else { "" })
    }
}

impl Lock {
    /// The op's locked slots, all retired.
    pub fn retired_slots(&self, name: &str) -> Slots {
        let locked = self.ops.get(name).into_iter().flat_map(|op| &op.slots);
        Slots(locked.map(|key| (key.clone(), None)).collect())
    }

    /// Locked slots keep their places, so that one schema describes every format. Others follow.
    pub fn slots(&self, signature: &Signature) -> Slots {
        let Slots(mut slots) = self.retired_slots(&signature.name);
        for field in signature.fields() {
            let Some(key) = slot_key(signature, field) else { continue };
            match slots.iter_mut().find(|(it, _)| *it == key) {
                Some((_, held)) => *held = Some(field),
                None => slots.push((key, Some(field))),
            }
        }
        Slots(slots)
    }

    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(PATH);
        let lock = path.exists().then(|| Self::parse(&path)).transpose();
        Ok(lock.with_context(|| format!("cannot use {PATH}"))?.unwrap_or_default())
    }

    fn parse(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        ensure!(
            !text.lines().any(|line| line.starts_with("<<<<<<<")),
            "it has a merge conflict: keep the side that stored programs were written with"
        );
        // The version comes first, since a later one may have other keys.
        let Versioned { version } = toml::from_str(&text)?;
        ensure!(version == VERSION, "it has version {version}, and this opsmith reads {VERSION}");
        let lock: Self = toml::from_str(&text)?;
        let mut tags = BTreeMap::new();
        for (name, op) in &lock.ops {
            ensure!(
                (1..=MAX_TAG).contains(&op.tag),
                "the tag of {name} is not from 1 to {MAX_TAG}"
            );
            if let Some(other) = tags.insert(op.tag, name) {
                bail!(
                    "two ops have tag {}, {other} and {name}: remove the entry of the newer one",
                    op.tag
                );
            }
            ensure!(
                op.slots.iter().all(|slot| slot.contains(": ")),
                "a slot of {name} is not `name: type`"
            );
        }
        Ok(lock)
    }
}
