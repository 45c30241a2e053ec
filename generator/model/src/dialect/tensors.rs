//! TTIR, TTNN, D2M and TTKernel among the dialects. The specs of tensor ops define their ops.

use super::constraints::Site;
use super::rules::Desk;
use super::{Declarations, DialectSpec, Dialects, OpSpec, Origin, SymbolSpec, dialect_of, traits};
use crate::Model;
use crate::files::SpecFile;
use backend::tiles;
use dialect::{AttrKind, OpDef, SymbolDef};
use formula::{Context, Routine};
use ir::DType;
use std::sync::Arc;
use text::{Diagnostics, Table};

const DIALECTS: [(&str, &str); 4] = [
    ("ttir", "Tensor ops, as tt-mlir's frontends give them."),
    ("ttnn", "Calls into the ttnn library."),
    ("d2m", "Ops on tiles."),
    ("ttkernel", "Calls into the compute API."),
];

pub struct TensorSpecs<'a> {
    pub model: &'a Model,
    pub files: &'a [SpecFile],
    /// The dialects that have folders. A workspace may declare D2M or TTKernel for itself.
    pub declared_otherwise: Vec<&'a str>,
    pub diagnostics: &'a Diagnostics,
}

impl TensorSpecs<'_> {
    fn defines(&self, dialect: &str) -> bool {
        !self.files.is_empty() && !self.declared_otherwise.contains(&dialect)
    }

    /// A workspace of dialects alone has none.
    pub fn dialects(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        DIALECTS.into_iter().filter(|(name, _)| self.defines(name))
    }

    fn tile_ops(&self) -> impl Iterator<Item = OpDef> {
        let kernels = self
            .model
            .tiles
            .values()
            .flat_map(|path| path.float.iter().chain(&path.int).map(move |it| (path, &it.api)));
        let of_kernels = kernels.flat_map(|(path, api)| {
            let params = api.params.iter().map(|param| param.name.as_str());
            let on_tiles =
                tiles::d2m_op(&format!("d2m.tile_{}", path.d2m.value), api.inputs.len(), params);
            [
                on_tiles,
                tiles::ttkernel_op(&api.function.name.value),
                tiles::ttkernel_op(&api.init.name.value),
            ]
        });
        of_kernels.chain(tiles::own_ops()).filter(|op| self.defines(op.dialect()))
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.model.ops.keys().cloned()
    }

    /// Where the op's rewrites are: its spec, or `[ttnn]` for the device op of a TTIR op.
    fn table(&self, op: &str) -> Option<Table<'_>> {
        let spec = self.model.spec(&self.model.ops.get(op)?.spec).filter(|it| it.rewrites)?;
        let node = self.files.iter().find(|file| file.name == spec.name)?.node.as_ref()?;
        let node = if spec.op == op { node } else { node.get("ttnn")? };
        Some(Table { node, diagnostics: self.diagnostics })
    }

    /// `ops` are the names of the ops of all dialects.
    pub fn declare(&self, declared: &mut Declarations, ops: &[String]) {
        for (name, op) in self.model.ops.iter() {
            let site = Site { declared, dialect: dialect_of(name), diagnostics: self.diagnostics };
            match self
                .table(name)
                .map_or(Some(op.def.clone()), |it| traits::with_traits(site, &op.def, it, ops))
            {
                Some(def) => _ = declared.ops.insert(name.clone(), def),
                None => _ = declared.broken.insert(name.clone()),
            }
        }
        declared.ops.extend(self.tile_ops().map(|op| (op.name.clone(), op)));
        let unsound = self.files.iter().filter(|file| self.model.spec(&file.name).is_none());
        declared.broken.extend(
            unsound.flat_map(|file| ["ttir", "ttnn"].map(|it| format!("{it}.{}", file.name))),
        );
    }

    pub fn check(&self, context: Context, declared: &Arc<Declarations>, all: &mut Dialects) {
        for (dialect, summary) in self.dialects() {
            let desk = Desk { context, declared, dialect };
            for def in declared.ops.values().filter(|def| def.dialect() == dialect) {
                if all.ops.contains_key(&def.name) {
                    continue;
                }
                let spec = self.model.ops.get(&def.name).and_then(|op| self.model.spec(&op.spec));
                let (path, summary) = spec.map_or(("specs/", ""), |it| (&it.path, &it.summary));
                let bare = OpSpec::bare(def.clone(), path, summary);
                let op = match self.table(&def.name) {
                    Some(table) => desk.with_rewrites(bare, table),
                    None => bare,
                };
                all.ops.insert(def.name.clone(), op);
            }
            let spec = DialectSpec {
                name: dialect.into(),
                path: "specs/".into(),
                summary: summary.into(),
                description: String::new(),
                cpp_name: None,
                is_complete: false,
                cpp_namespace: format!("mlir::tt::{dialect}"),
                origin: Origin::TensorSpecs,
                depends: [].into(),
                enums: [].into(),
            };
            all.dialects.insert(dialect.into(), spec);
        }
        all.symbols.extend(self.records().map(|symbol| (symbol.def.name.clone(), symbol)));
    }

    /// The type table's records that belong to TTIR, for an export to define.
    fn records(&self) -> impl Iterator<Item = SymbolSpec> {
        self.model.types.attributes.values().filter_map(|ty| {
            let AttrKind::Record(mnemonic, fields) = &ty.form else { return None };
            let param = |def: SymbolDef, name: &String| def.param(name, AttrKind::Int(DType::I64));
            let def = fields.iter().fold(SymbolDef::new(&format!("#{mnemonic}")), param);
            let verify = Routine { steps: Vec::new(), value: () };
            (def.dialect() == "ttir" && !self.files.is_empty()).then(|| SymbolSpec {
                def,
                summary: String::new(),
                description: String::new(),
                format: None,
                verify,
            })
        })
    }
}
