//! `specs/types.toml`.

use super::cpp::CppTable;
use super::names::is_identifier;
use super::structure::Constants;
use super::{AttrType, attr_type};
use crate::keys;
use dialect::AttrKind;
use formula::Enum;
use ir::DType;
use std::collections::BTreeMap;
use std::sync::Arc;
use text::{Diagnostics, Key, Node, Table, Text};

#[derive(Default)]
pub struct TypeTable {
    pub device_dtypes: Vec<(DType, DeviceSpelling)>,
    pub stand_ins: Vec<(DType, DType)>,
    pub attributes: BTreeMap<String, Arc<AttrType>>,
    pub cpp: CppTable,
    pub params: BTreeMap<String, SharedParam>,
    pub constants: Constants,
    /// The name of each entry, and all that it says, however it is spaced. `[device]` has no name.
    pub meanings: Vec<(String, String)>,
}

/// An entry of `[params]`.
pub struct SharedParam {
    pub cpp: Option<String>,
    pub is_attribute: bool,
    pub is_keyword: bool,
}

pub struct DeviceSpelling {
    pub python: String,
    pub cpp: String,
    pub element: String,
}

/// Each entry of the table at `key`, itself a table of the `known` keys.
fn section<'a>(parent: Table<'a>, key: &str, known: &[Key]) -> Vec<(&'a Text, Table<'a>)> {
    let entries = parent.entries(key).iter();
    entries
        .filter_map(|(name, node)| Some((name, node.table(known, parent.diagnostics)?)))
        .collect()
}

/// The type table while specs are read: with its text, over which a spec's own entries are laid.
#[derive(Default)]
pub struct Types {
    pub table: TypeTable,
    text: Option<Node>,
}

impl Types {
    /// `None` for a table of another version.
    pub fn read(node: &Node, diagnostics: &Diagnostics) -> Option<Self> {
        super::spec::check_version(node, diagnostics)?;
        Some(Self { table: TypeTable::read(node, diagnostics), text: Some(node.clone()) })
    }

    /// An entry of `[params]`.
    pub fn param(&self, name: &str) -> Option<&Node> {
        self.text.as_ref()?.get("params")?.get(name)
    }

    /// What a parameter of this type has unless its spec says otherwise.
    pub fn default_of(&self, ty: &AttrType) -> Option<&Node> {
        self.text.as_ref()?.get("attributes")?.get(&ty.name)?.get("default")
    }
}

impl TypeTable {
    fn read(node: &Node, diagnostics: &Diagnostics) -> Self {
        let mut types = Self::default();
        let Some(root) = node.table(keys::types::TABLE, diagnostics) else { return types };
        types.meanings.extend(root.get("device").map(|it| (String::new(), it.fingerprint())));
        for (name, node) in
            ["params", "attributes", "cpp", "constants"].iter().flat_map(|it| root.entries(it))
        {
            types.meanings.push((name.value.clone(), node.fingerprint()));
        }
        let string = |table: Table, key| {
            table.required_text(key).map(|it| it.value.clone()).unwrap_or_default()
        };
        if let Some(device) = root.required("device").and(root.table("device", keys::types::DEVICE))
        {
            for (name, table) in section(device, "dtypes", keys::types::DEVICE_DTYPE) {
                let [python, cpp, element] =
                    ["python", "cpp", "element"].map(|key| string(table, key));
                let spelling = DeviceSpelling { python, cpp, element };
                types.device_dtypes.extend(name.dtype(diagnostics).map(|dtype| (dtype, spelling)));
            }
            types.read_stand_ins(device);
        }
        for (name, table) in section(root, "cpp", keys::types::CPP) {
            types.cpp.add(name, table);
        }
        for (name, node) in root.entries("params") {
            let cpp = node.get("cpp").and_then(Node::as_text).map(|it| it.value.clone());
            let [is_attribute, is_keyword] = ["type", "keyword"].map(|key| node.get(key).is_some());
            types.params.insert(name.value.clone(), SharedParam { cpp, is_attribute, is_keyword });
        }
        for (name, table) in section(root, "constants", keys::types::CONSTANT) {
            if !is_identifier(&name.value) || name.value.contains(char::is_lowercase) {
                diagnostics
                    .error(name.span, "a constant's name is in upper case, like `TILE_LAYOUT`");
            }
            let cpp = string(table, "cpp");
            let is_of_ttml =
                cpp.trim_start_matches(':').starts_with("ttml::") && !table.has("python");
            let python = if is_of_ttml { String::new() } else { string(table, "python") };
            types.constants.insert(name.value.clone(), (python, cpp));
        }
        for (name, table) in section(root, "attributes", keys::types::ATTRIBUTE) {
            let ty = attr_type::read(name, table, &types.constants);
            types.attributes.extend(ty.map(|ty| (name.value.clone(), ty.into())));
        }
        types
    }

    fn read_stand_ins(&mut self, device: Table) {
        let diagnostics = device.diagnostics;
        let on_device = |dtype| self.device_dtypes.iter().any(|(known, _)| *known == dtype);
        for (name, node) in device.entries("stand_ins") {
            match (name.dtype(diagnostics), node.dtype(diagnostics)) {
                (Some(from), Some(to)) if on_device(to) => self.stand_ins.push((from, to)),
                (Some(_), Some(to)) => {
                    diagnostics.error(node.span, format!("the device has no {to}"))
                }
                _ => return,
            }
        }
        let is_covered = |dtype| on_device(dtype) || self.stand_ins.iter().any(|it| it.0 == dtype);
        if let Some(dtype) = DType::ALL.iter().find(|&&dtype| !is_covered(dtype)) {
            diagnostics.error(device.span(), format!("nothing stands in for {dtype}"));
        }
    }

    pub fn attribute(&self, name: &Text, diagnostics: &Diagnostics) -> Option<Arc<AttrType>> {
        let unknown =
            || diagnostics.unknown(name.span, "type", &name.value, self.attributes.keys());
        self.attributes.get(&name.value).cloned().or_else(unknown)
    }

    /// The dtype that stands for `dtype` on the device.
    pub fn on_device(&self, dtype: DType) -> DType {
        self.stand_ins.iter().find(|(from, _)| *from == dtype).map_or(dtype, |(_, to)| *to)
    }

    pub fn enums(&self) -> impl Iterator<Item = &Arc<Enum>> {
        self.attributes.values().filter_map(|ty| match &ty.form {
            AttrKind::Case(definition) => Some(definition),
            _ => None,
        })
    }
}
