use crate::{Catalogue, Mesh, TtnnOp};
use ir::{DType, OpState, Result, TensorType};
use sim::{Graph, Traced};

/// `op` on the inputs of the empty graph `g`. Its operands are positions in `types`.
pub(super) fn on_types<'g, T: Copy>(
    g: &'g Graph,
    op: &OpState<T>,
    types: &[TensorType],
) -> OpState<Traced<'g>> {
    OpState {
        name: op.name,
        operands: types.iter().map(|ty| g.input(ty)).collect(),
        attributes: op.attributes.clone(),
        results: op.results.clone(),
    }
}

/// The dtypes that the device gives the results of `op`, on operands of these `types`.
pub(super) fn result_dtypes<T: Copy>(
    catalogue: &Catalogue,
    mesh: Mesh,
    device_op: &TtnnOp,
    op: &OpState<T>,
    types: &[TensorType],
) -> Result<Vec<DType>> {
    let g = Graph::on_mesh(mesh);
    let outputs = (device_op.def.trace)(&g, &on_types(&g, op, types))?;
    let dtype = |(index, declared): (usize, &std::sync::Arc<TensorType>)| {
        match (outputs.get(index).map(|output| output.dtype()), types.first()) {
            // The device has no bools: a comparison answers in the dtype that it compares.
            (Some(dtype), Some(first)) if dtype.is_bool() && !device_op.def.reads_result_dtype => {
                first.dtype()
            }
            (Some(dtype), _) if !dtype.is_bool() => (catalogue.device_dtype)(dtype),
            _ => declared.dtype(),
        }
    };
    Ok(op.results.iter().enumerate().map(dtype).collect())
}
