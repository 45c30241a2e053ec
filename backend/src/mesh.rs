//! The mesh of chips that a module runs on.

use crate::pass_ops::GET_DEVICE;
use ir::{Attribute, Module};

/// The rows and columns that the module declares, or else that it opens, or else one chip.
pub fn mesh_of(module: &Module) -> [usize; 2] {
    let (mut declared, mut opened) = (None, None);
    module.root.walk(&mut |op| {
        declared = declared.or_else(|| shape_after(op.attribute("ttcore.meshes")?, "="));
        if op.is(GET_DEVICE) {
            opened = opened.or_else(|| shape_after(op.attribute("mesh_shape")?, "mesh_shape"));
        }
    });
    declared.or(opened).unwrap_or([1, 1])
}

/// The `2x4` that follows `marker` in the attribute's text. A mesh of one axis is one row.
fn shape_after(attribute: &Attribute, marker: &str) -> Option<[usize; 2]> {
    let Attribute::Other(text) = attribute else { return None };
    let sizes = text.split_once(marker)?.1.split(['>', ',']).next()?.split('x');
    let sizes = sizes.map(|size| size.trim().parse::<u16>().ok().filter(|&size| size > 0));
    match sizes.collect::<Option<Vec<_>>>()?[..] {
        [columns] => Some([1, columns.into()]),
        [rows, columns] => Some([rows.into(), columns.into()]),
        _ => None,
    }
}
