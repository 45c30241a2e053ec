//! The lock file, which keeps each op's union tag and field slots where they first were.

use crate::formula::Ty;
use crate::model::{Dialect, Field, Form, Model, Signature};
use anyhow::{Context, Result, bail, ensure};
use ir::Arity;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

pub const PATH: &str = "specs/flatbuffer.lock";
const VERSION: u32 = 1;
const MAX_TAG: usize = 1 << 14;
const NOTICE: &str = "\
# Each op's flatbuffer tag, and its fields in slot order. opsmith adds to this file and never
# takes from it. Keep it in version control: stored programs depend on these numbers.
";

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    #[serde(default)]
    pub ops: BTreeMap<String, LockedOp>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedOp {
    pub tag: usize,
    /// Each is `name: type`. A field that changes its type gets a new slot.
    pub slots: Vec<String>,
}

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

impl LockedOp {
    pub fn slot(&self, signature: &Signature, field: Field) -> Option<usize> {
        let key = slot_key(signature, field)?;
        self.slots.iter().position(|slot| *slot == key)
    }

    /// The slots that held the field while it had another type.
    pub fn former_slots(&self, signature: &Signature, field: Field) -> Vec<usize> {
        let (name, own) =
            (format!("{}: ", signature.field_name(field)), self.slot(signature, field));
        let named = (0..self.slots.len()).filter(|&slot| self.slots[slot].starts_with(&name));
        named.filter(|&slot| Some(slot) != own).collect()
    }
}

impl Lock {
    /// The stored lock, with whatever `model` adds to it.
    pub fn updated(root: &Path, model: &Model) -> Result<Self> {
        let mut lock =
            Self::read(&root.join(PATH)).with_context(|| format!("cannot use {PATH}"))?;
        let mut last_tag = lock.ops.values().map(|op| op.tag).max().unwrap_or(0);
        for signature in
            model.ops.values().map(|op| &op.signature).filter(|it| it.dialect == Dialect::Ttnn)
        {
            let locked = lock.ops.entry(signature.name.clone()).or_insert_with(|| {
                last_tag += 1;
                LockedOp { tag: last_tag, slots: Vec::new() }
            });
            for key in signature.fields().into_iter().filter_map(|field| slot_key(signature, field))
            {
                if !locked.slots.contains(&key) {
                    locked.slots.push(key);
                }
            }
        }
        Ok(lock)
    }

    fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self { version: VERSION, ops: BTreeMap::new() });
        }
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

    pub fn text(&self) -> Result<String> {
        Ok(format!("{NOTICE}{}", toml::to_string_pretty(self)?))
    }
}
