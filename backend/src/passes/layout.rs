//! `--ttnn-layout`

use crate::{Catalogue, inline};
use ir::{Layout, Module, Result, TensorType, Type};
use rustc_hash::FxHashMap;

pub(super) fn run(module: &mut Module, _: &Catalogue) -> Result<()> {
    // A declaration has no values to give layouts to, so a call to one could not keep its type.
    inline::inline_calls(module)?;
    let mut laid_out: FxHashMap<_, Type> = FxHashMap::default();
    module.edit_functions(&mut |function, values| {
        let results = function.children().flat_map(|op| &op.results);
        for &value in function.arguments().iter().chain(results) {
            let Some(ty) = values[value].as_tensor().filter(|ty| ty.encoding.is_none()) else {
                continue;
            };
            let make =
                || TensorType::with_layout(ty.shape.clone(), ty.dtype(), Some(Layout::default()));
            values[value] = match ty.element {
                ir::Element::Plain(dtype) => laid_out
                    .entry((ty.shape.clone(), dtype))
                    .or_insert_with(|| make().into())
                    .clone(),
                _ => TensorType { element: ty.element.clone(), ..make() }.into(),
            };
        }
        Ok(())
    })
}
