//! `specs/types.toml`.

use super::attr_type::{AttrType, Form};
use super::cpp::CppTable;
use super::names::is_identifier;
use super::structure::Constants;
use crate::formula::Enum;
use crate::model::keys;
use crate::text::{Diagnostics, Key, Node, Table, Text};
use ir::DType;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub struct TypeTable {
    pub device_dtypes: Vec<(DType, DeviceSpelling)>,
    pub stand_ins: Vec<(DType, DType)>,
    pub attributes: BTreeMap<String, Arc<AttrType>>,
    pub cpp: CppTable,
    pub params: BTreeMap<String, Node>,
    pub constants: Constants,
    /// All that it says but the constants, however it is spaced.
    pub meaning: String,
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

impl TypeTable {
    /// `None` for a table of another version.
    pub fn read(node: &Node, diagnostics: &Diagnostics) -> Option<Self> {
        super::spec::check_version(node, diagnostics).map(|()| Self::sections(node, diagnostics))
    }

    fn sections(node: &Node, diagnostics: &Diagnostics) -> Self {
        let mut types = Self::default();
        let Some(root) = node.table(keys::types::TABLE, diagnostics) else { return types };
        let sections = ["device", "attributes", "cpp", "params"].map(|key| root.get(key));
        types.meaning = ir::join(sections.into_iter().flatten().map(Node::fingerprint), "\n");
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
        let params = root.entries("params").iter();
        types.params = params.map(|(name, node)| (name.value.clone(), node.clone())).collect();
        for (name, table) in section(root, "constants", keys::types::CONSTANT) {
            if !is_identifier(&name.value) || name.value.contains(char::is_lowercase) {
                diagnostics
                    .error(name.span, "a constant's name is in upper case, like `TILE_LAYOUT`");
            }
            types
                .constants
                .insert(name.value.clone(), (string(table, "python"), string(table, "cpp")));
        }
        for (name, table) in section(root, "attributes", keys::types::ATTRIBUTE) {
            let ty = AttrType::read(name, table, &types.constants);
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
            Form::Enum(definition) => Some(definition),
            _ => None,
        })
    }
}
