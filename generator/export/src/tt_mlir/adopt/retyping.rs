//! An integer attribute whose sign the spec has changed. Its stored form and its values stay.

use super::super::creation::integer_maker;
use super::super::definitions::Argument;
use super::super::{Export, ods};
use super::Fact;
use crate::cpp_edit::Editor;
use anyhow::{Result, ensure};
use model::Op;
use std::ops::Range;

pub struct Retyping {
    pub old: Argument,
    pub new: Argument,
}

/// The attributes whose types have changed since adoption, and are not the tree's.
pub fn retyped(export: &Export, op: &Op) -> Vec<Retyping> {
    let Some(theirs) = export.definitions.ops.get(&op.def.name) else { return Vec::new() };
    let pair = |new: Argument| {
        let old =
            theirs.arguments.iter().find(|it| it.name == new.name && !it.is_tensor())?.clone();
        let is_changed = export.baseline.has(Fact::Attribute(op, &new.name))
            && !export.baseline.has(Fact::Type(op, &new.name, &new.constraint))
            && old.constraint != new.constraint.replace(' ', "");
        is_changed.then_some(Retyping { old, new })
    };
    ods::definition(export, op).into_iter().flat_map(|it| it.arguments).filter_map(pair).collect()
}

fn width(constraint: &str) -> Option<u32> {
    constraint.trim_start_matches(['S', 'U']).strip_prefix('I')?.strip_suffix("Attr")?.parse().ok()
}

fn maker(constraint: &str) -> Option<String> {
    integer_maker(constraint.strip_suffix("Attr")?)
}

impl Retyping {
    pub fn ensure_possible(&self) -> Result<()> {
        let Self { old, new } = self;
        ensure!(
            width(&old.constraint).is_some_and(|it| width(&new.constraint) == Some(it)),
            "`{}` cannot change from {} to {}: stored programs hold it, so only an integer's sign can change",
            old.name,
            old.constraint,
            new.constraint
        );
        Ok(())
    }

    /// Makes `argument`, which a builder gets for the attribute, fit its new type. Tells whether
    /// that is known to have worked: an attribute of the old type would still compile.
    pub fn amend(&self, editor: &mut Editor, argument: &Range<usize>) -> bool {
        let tokens = editor.tokens[argument.clone()].to_vec();
        let (old, new) = (maker(&self.old.constraint), &self.new.constraint);
        match &tokens[..] {
            [builder, ".", method, "(", ..] if old.as_deref() == Some(method) => {
                let bits = width(new).unwrap_or_default();
                let sign = if new.starts_with('I') {
                    String::new()
                } else {
                    format!(", /*isSigned=*/{}", new.starts_with('S'))
                };
                let general = format!("getIntegerAttr({builder}.getIntegerType({bits}{sign}), ");
                editor.replace(
                    &(argument.start + 2..argument.start + 4),
                    maker(new).map_or(general, |it| it + "("),
                );
                true
            }
            [.., getter, "(", ")"] => getter.starts_with("get") && !getter.ends_with("Attr"),
            ["static_cast", ..] | ["nullptr"] => true,
            [number] | ["-", number] => number.starts_with(|it: char| it.is_ascii_digit()),
            _ => false,
        }
    }
}
