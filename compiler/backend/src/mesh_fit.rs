//! Holds the ops that depend on the mesh against it, and finds a mesh where none is stated.

use crate::Catalogue;
use crate::mesh::{MAX_SIDE, Mesh, Meshes, declare_mesh};
use ir::{Kinds, Module, Operation, Result, Values};
use sim::Graph;

/// Checks that each op of the verified `module` fits its function's mesh. Functions that state
/// none get the smallest that fits them all, or failing that, each the smallest that fits it.
pub fn settle_mesh(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    let meshes = Meshes::of(module);
    let open = module.functions().into_iter().filter(|function| meshes.stated(function).is_none());
    let shared = Dependents::of(open, &module.values, catalogue).smallest_mesh();
    module.edit_functions(&mut |function, values| {
        let stated = meshes.stated(function);
        if stated.is_none() && shared == Some([1, 1]) {
            return Ok(());
        }
        let dependents = Dependents::of([&*function].into_iter(), values, catalogue);
        let mesh = stated.or(shared).or_else(|| dependents.smallest_mesh()).unwrap_or([1, 1]);
        dependents.fit(mesh)?;
        if stated.is_none() && mesh != [1, 1] {
            declare_mesh(function, mesh);
        }
        Ok(())
    })
}

/// The ops whose rules or formulas read the mesh.
struct Dependents<'a> {
    ops: Vec<&'a Operation>,
    values: &'a Values,
    catalogue: &'a Catalogue,
}

impl<'a> Dependents<'a> {
    fn of(
        functions: impl Iterator<Item = &'a Operation>,
        values: &'a Values,
        catalogue: &'a Catalogue,
    ) -> Self {
        let reads_mesh = |op: &&Operation| {
            if catalogue.def(&op.name).is_none() {
                return false;
            }
            let g = Graph::default();
            // Only what the formula asks for matters here, not whether one chip satisfies it.
            drop(catalogue.formula(&g, op, values));
            g.has_read_mesh()
        };
        let mut kinds = Kinds::default();
        let ops =
            functions.flat_map(|function| kinds.new_children(function, values)).filter(reads_mesh);
        Self { ops: ops.collect(), values, catalogue }
    }

    fn fit(&self, mesh @ [rows, columns]: Mesh) -> Result<()> {
        self.ops.iter().try_for_each(|op| {
            let verdict = self.catalogue.formula(&Graph::on_mesh(mesh), op, self.values).map(drop);
            let place = format_args!("on a {rows}x{columns} mesh");
            verdict.map_err(|error| op.blame(error.context(place)))
        })
    }

    /// Real meshes have sides that are powers of two, so those come first.
    fn smallest_mesh(&self) -> Option<Mesh> {
        if self.fit([1, 1]).is_ok() {
            return Some([1, 1]);
        }
        let sides = || 1..=MAX_SIDE;
        let mut meshes: Vec<_> = sides().flat_map(|a| sides().map(move |b| [a, b])).collect();
        meshes.sort_by_key(|[rows, columns]| (!(rows * columns).is_power_of_two(), rows * columns));
        meshes.into_iter().find(|&mesh| self.fit(mesh).is_ok())
    }
}
