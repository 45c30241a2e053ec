//! What Python calls each part of a dialect.

use super::{IMPORTS, Module, SUPPORT};
use crate::dialect::{Bundle, bare};
use emit::python::identifier;
use heck::ToUpperCamelCase;
use model::dialect::Origin;
use model::dialect::dialect_of;
use std::collections::{BTreeMap, BTreeSet};

/// What the generated functions have in scope.
pub const LOCALS: &str = "self op ty rewriter ir numpy cast allows parse_type parse_attribute \
    pattern view lookup";

/// What the base classes have, and what the body of a class calls.
const MEMBERS: &str = "attached attr_name attribute attributes build_generic clone context \
    declared_effects declared_traits detach_from_parent dump erase fields get get_asm has_trait \
    infer_types ip ir is_before_in_block kinds knows_effects loc location move_after move_before \
    name op_operands operands operation opview params parent parse port print region regions \
    results self static_typeid staticmethod successors text type type_name typeid verify \
    verify_invariants verify_region_invariants verify_rules walk write_bytecode";

/// An operand, an attribute, a result, a region, a method, a parameter or an option.
pub fn member(name: &str) -> String {
    let is_taken = MEMBERS.split_whitespace().any(|it| it == name.trim_end_matches('_'));
    if is_taken { format!("{name}_") } else { identifier(name) }
}

/// The classes, by the sort of thing and its full name.
pub struct Names(BTreeMap<(&'static str, String), String>);

impl Names {
    pub fn of(bundle: &Bundle) -> Self {
        let support = SUPPORT.map(|(name, text)| Module { name: name.into(), text: text.into() });
        let reserved = support.iter().flat_map(Module::defines).chain(IMPORTS.map(|it| it.0));
        let mut taken: BTreeSet<_> = reserved.map(str::to_owned).collect();
        let mut names = BTreeMap::new();
        let mut add = |sort, name: &str, stem: &str, suffix: &str| {
            let stem = stem.to_upper_camel_case();
            let stem = if stem.starts_with(|it: char| it.is_ascii_alphabetic()) {
                stem
            } else {
                format!("X{stem}")
            };
            let mut class = identifier(&(stem + suffix));
            while !taken.insert(class.clone()) {
                class.push('_');
            }
            names.insert((sort, name.to_owned()), class);
        };
        let stem = |name: &str| match dialect_of(name) == bundle.name() {
            true => bare(name).to_owned(),
            false => name.to_owned(),
        };
        let all = bundle.all;
        for dialect in bundle
            .own
            .iter()
            .copied()
            .chain(all.dialects.values().filter(|it| it.origin == Origin::Upstream))
        {
            add("dialect", &dialect.name, &dialect.name, "Dialect");
            for name in all.ops_of(&dialect.name).map(|op| &op.def.name) {
                add("kind", name, &stem(name), "Op");
            }
            for def in all.symbols_of(&dialect.name).map(|it| &it.def) {
                add(
                    "symbol",
                    &def.name,
                    &stem(&def.name),
                    if def.is_type() { "Type" } else { "Attr" },
                );
            }
            for name in all.interfaces_of(&dialect.name).map(|it| &it.def.name) {
                add("kind", name, &stem(name), "");
            }
            dialect.enums.keys().for_each(|name| add("enum", name, &stem(name), ""));
        }
        bundle.passes().for_each(|pass| add("pass", &pass.name, &pass.name, "Pass"));
        Self(names)
    }

    fn get(&self, sort: &'static str, name: &str) -> &str {
        &self.0[&(sort, name.to_owned())]
    }

    pub fn dialect(&self, name: &str) -> &str {
        self.get("dialect", name)
    }

    /// An op or an interface.
    pub fn kind(&self, name: &str) -> &str {
        self.get("kind", name)
    }

    pub fn symbol(&self, name: &str) -> &str {
        self.get("symbol", name)
    }

    pub fn enumeration(&self, name: &str) -> &str {
        self.get("enum", name)
    }

    pub fn pass(&self, name: &str) -> &str {
        self.get("pass", name)
    }
}
