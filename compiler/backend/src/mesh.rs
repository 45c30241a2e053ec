//! The mesh of chips that a function runs on.

use crate::pass_ops::GET_DEVICE;
use ir::{Attribute, DType, Module, Operation, Result, bail};

/// The rows and the columns of a mesh.
pub type Mesh = [usize; 2];

const MESH: &str = "opsmith.mesh";
pub(crate) const MAX_SIDE: usize = 64;

/// The largest mesh that any function of the module runs on.
pub fn mesh_of(module: &Module) -> Mesh {
    let meshes = Meshes::of(module);
    let used = module.functions().into_iter().map(|function| meshes.get(function));
    used.max_by_key(|[rows, columns]| rows * columns).or(meshes.declared).unwrap_or([1, 1])
}

/// Makes every function of the module run on `mesh`.
pub fn set_mesh(module: &mut Module, mesh: Mesh) -> Result<()> {
    module.edit_functions(&mut |function, _| {
        declare_mesh(function, mesh);
        check_mesh(function)
    })
}

pub(crate) fn declare_mesh(function: &mut Operation, mesh: Mesh) {
    let sizes = mesh.map(|size| size as i128);
    function.attributes.set(MESH, Attribute::dense_array(sizes, DType::I64));
}

pub(crate) fn check_mesh(function: &Operation) -> Result<()> {
    if function.attribute(MESH).is_some() && own_mesh(function).is_none() {
        bail!("needs two sizes from 1 to {MAX_SIDE} in '{MESH}', as in array<i64: 1, 2>");
    }
    Ok(())
}

/// Tells the mesh of each function in one module.
#[derive(Clone, Copy)]
pub(crate) struct Meshes {
    declared: Option<Mesh>,
}

impl Meshes {
    pub fn of(module: &Module) -> Self {
        let mut declared = None;
        module.root.walk(&mut |op| {
            if !op.regions.is_empty() {
                declared = declared.or_else(|| shape_after(op.attribute("ttcore.meshes")?, "="));
            }
        });
        Self { declared }
    }

    /// The function's own mesh, or else its module's, or else the one it opens, or else one chip.
    pub fn get(self, function: &Operation) -> Mesh {
        self.stated(function).unwrap_or([1, 1])
    }

    pub fn stated(self, function: &Operation) -> Option<Mesh> {
        let opened = || {
            let op = *function.children_named(GET_DEVICE).first()?;
            shape_after(op.attribute("mesh_shape")?, "mesh_shape")
        };
        own_mesh(function).or(self.declared).or_else(opened)
    }
}

pub(crate) fn own_mesh(function: &Operation) -> Option<Mesh> {
    let sizes = function.attribute(MESH)?.as_numbers()?;
    mesh_from(sizes.into_iter().map(|size| usize::try_from(size.to_int()).ok()))
}

/// The `2x4` that follows `marker` in the attribute's text.
fn shape_after(attribute: &Attribute, marker: &str) -> Option<Mesh> {
    let Attribute::Other(text) = attribute else { return None };
    let sizes = text.split_once(marker)?.1.split(['>', ',']).next()?.split('x');
    mesh_from(sizes.map(|size| size.trim().parse().ok()))
}

/// A mesh of one axis is one row.
fn mesh_from(sizes: impl Iterator<Item = Option<usize>>) -> Option<Mesh> {
    let sizes = sizes.map(|size| size.filter(|size| (1..=MAX_SIDE).contains(size)));
    match sizes.collect::<Option<Vec<_>>>()?[..] {
        [columns] => Some([1, columns]),
        [rows, columns] => Some([rows, columns]),
        _ => None,
    }
}
