//! The dtype and layout that a tensor is held in, and the ops that change them.

use crate::pass_ops::{FROM_DEVICE, TO_DEVICE, TO_LAYOUT, TO_MEMORY_CONFIG, TYPECAST};
use ir::{DType, Element, Layout, Memory, TensorType};

/// How a tensor is held.
pub(super) type Form = (DType, Layout);

pub(super) fn form_of(ty: &TensorType) -> Form {
    (ty.dtype(), ty.layout().unwrap_or_default())
}

pub(super) fn in_form(ty: &TensorType, form: Form) -> TensorType {
    if form_of(ty) == form {
        return ty.clone();
    }
    // Block floats exist only in tiles. In rows they become bf16.
    let blocks = ty.block_float().filter(|_| form.0 == ty.dtype() && form.1.tiled);
    TensorType::laid_out(
        ty.shape.clone(),
        blocks.map_or(Element::Plain(form.0), Element::Blocks),
        form.1,
    )
}

/// The first op on the way from one form to another, and the form that it gives.
///
/// Dtypes change in tiles on the device, and neither dtypes nor tiling change while sharded.
/// Only the host can pad bytes to tiles.
pub(super) fn next_step((dtype, layout): Form, wanted: Form) -> Option<(&'static str, Form)> {
    let moved = |name, memory| Some((name, (dtype, Layout { memory, ..layout })));
    let tiled = wanted.1.tiled || dtype != wanted.0;
    let must_compute = dtype != wanted.0 || layout.tiled != tiled;
    let retiled = Some((TO_LAYOUT, (dtype, Layout { tiled, ..layout })));
    let retiles_bytes = dtype == DType::Ui8 && layout.tiled != tiled;
    match (layout.memory, wanted.1.memory) {
        (Memory::Host, _) if retiles_bytes => retiled,
        _ if retiles_bytes => moved(FROM_DEVICE, Memory::Host),
        (Memory::Host, to) if to != Memory::Host || dtype != wanted.0 => {
            moved(TO_DEVICE, Memory::Dram)
        }
        (from, _) if from.is_sharded() && must_compute => moved(TO_MEMORY_CONFIG, Memory::Dram),
        _ if layout.tiled != tiled => retiled,
        _ if dtype != wanted.0 => Some((TYPECAST, (wanted.0, layout))),
        (from, to) if from == to => None,
        (_, Memory::Host) => moved(FROM_DEVICE, Memory::Host),
        (_, to) => moved(TO_MEMORY_CONFIG, to),
    }
}
