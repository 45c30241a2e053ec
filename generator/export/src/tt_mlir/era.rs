//! What differs between the checkouts that take an export. Each fact is read off the tree's code.

use super::Tree;
use super::definitions::Definitions;
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub struct Era {
    /// Whether some TTNN ops have an attribute for their result's dtype, and the others no accessor
    /// for it, as until June 2026.
    pub states_dtypes: bool,
    /// The same for the memory config, until May 2026.
    pub states_memory: bool,
    /// Whether the runtime's callbacks know of only one result, as until May 2026.
    pub has_one_output_ref: bool,
    /// Whether every TTNN op implements OpModel, as until May 2026. Those trees have neither
    /// `OpModelExempt` nor `ASSIGN_OR_RETURN`.
    pub models_every_op: bool,
    /// Whether a query of constraints takes the device's grid, as until June 2026.
    pub takes_grid: bool,
    /// Whether it takes the allocator's state, as since August 2026.
    pub has_state: bool,
    /// Whether `TTNNLayoutAttr` has no `Builder`, as until May 2026.
    pub lacks_layout_builder: bool,
    /// Whether TTIR's passes can tell the decomposition of a composite, as since June 2026.
    pub marks_decompositions: bool,
    /// Whether OpModel is linked with TTML, as since August 2026.
    pub models_ttml: bool,
    tensor_spec: &'static str,
}

impl Era {
    pub fn of(tree: &Tree, definitions: &Definitions) -> Self {
        let has = |place, text| tree.original(place).is_ok_and(|it| it.contains(text));
        let states = |name| {
            let add = definitions.ops.get("ttnn.add");
            add.is_some_and(|op| op.arguments.iter().any(|it| it.name == name))
        };
        let takes_grid = has("op_model_interface", "checkDeviceWorkerGrid");
        Self {
            states_dtypes: states("dtype"),
            states_memory: states("memory_config"),
            has_one_output_ref: !tree.has_place("output_refs") && tree.has_place("output_ref"),
            models_every_op: takes_grid && !has("ttnn_op", "OpModelExempt"),
            takes_grid,
            has_state: has("op_model_interface", "liveRecords"),
            lacks_layout_builder: takes_grid && !has("ttnn_attrs", "class Builder {"),
            marks_decompositions: has("ttir_utilities", "kCompositeDecompositionAttr"),
            models_ttml: has("op_model_build", "ttml_metal_ops"),
            tensor_spec: match has("op_model_definition", "::ttnn::TensorSpec") {
                true => "::ttnn::TensorSpec",
                false => "::tt::tt_metal::TensorSpec",
            },
        }
    }
}
