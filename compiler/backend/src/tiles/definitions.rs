//! The ops of D2M and TTKernel, for the registry.

use super::body::{BROADCAST, FILL, TYPECAST, YIELD, attribute_names};
use super::kernel::{GET_ARGUMENT, GET_BUFFER};
use crate::Catalogue;
use dialect::{AttrDef, AttrKind, Constraint, Effect, OpDef, Port, Trait};
use ir::DType;

/// The calls of the compute API that belong to no op's kernel.
const OWN_CALLS: &str = "cb_pop_front cb_push_back cb_reserve_back cb_wait_front compute_kernel_hw_startup \
    copy_dest_values copy_dest_values_init copy_tile copy_tile_init fill_tile fill_tile_init pack_tile reconfig_data_format_srca \
    tile_regs_acquire tile_regs_commit tile_regs_release tile_regs_wait typecast_tile typecast_tile_init \
    unary_bcast unary_bcast_init";

fn any(name: &str) -> Port {
    Port::one(name, Constraint::Any)
}

/// An op on tiles, whose operands have the names that tt-mlir gives them.
pub fn d2m_op<'a>(name: &str, inputs: usize, params: impl IntoIterator<Item = &'a str>) -> OpDef {
    let operands: &[_] = match inputs {
        1 => &["input"],
        2 => &["lhs", "rhs"],
        _ => &["condition", "true_value", "false_value"],
    };
    let def = operands.iter().map(|name| any(name)).fold(OpDef::upstream(name), OpDef::operand);
    let params = params.into_iter().map(|name| AttrDef::new(name, AttrKind::ANY).optional());
    params.fold(def, OpDef::attr).result(any("result")).pure()
}

/// A call of the compute API.
pub fn ttkernel_op(function: &str) -> OpDef {
    OpDef::upstream(&format!("ttkernel.{function}"))
        .operand(Port::variadic("arguments", Constraint::Any))
        .effects(&[Effect::Read, Effect::Write])
}

/// The ops that no spec defines.
pub fn own_ops() -> impl Iterator<Item = OpDef> {
    let index = AttrDef::new("arg_index", AttrKind::Int(DType::I32));
    let values = Port::variadic("values", Constraint::Any);
    let ops = [
        d2m_op(BROADCAST, 1, ["bcast_type"]),
        d2m_op(TYPECAST, 1, []),
        OpDef::upstream(FILL).operand(any("value")).result(any("result")).pure(),
        OpDef::upstream(YIELD).operand(values).traits(&[Trait::Pure, Trait::Terminator]),
        OpDef::upstream(GET_BUFFER).attr(index).result(any("arg_val")).pure(),
        OpDef::upstream(GET_ARGUMENT).operand(any("arg_index")).result(any("arg_val")).pure(),
    ];
    ops.into_iter().chain(OWN_CALLS.split(' ').map(ttkernel_op))
}

pub fn definitions(catalogue: &Catalogue) -> impl Iterator<Item = OpDef> {
    let kernels = catalogue.tiles.iter().flat_map(|op| op.functions());
    let of_kernels = kernels.flat_map(|(name, kernel)| {
        let on_tiles = d2m_op(name, kernel.inputs, attribute_names(kernel));
        [on_tiles, ttkernel_op(kernel.symbol), ttkernel_op(kernel.init)]
    });
    of_kernels.chain(own_ops())
}
