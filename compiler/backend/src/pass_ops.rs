//! The ops that the passes themselves create. No other hand-written code names an op.

use ir::{Attribute, Operation, Type, Values};

/// The only op without a spec: it has no tensors, and so no formula.
pub const GET_DEVICE: &str = "ttnn.get_device";
pub const TO_LAYOUT: &str = "ttnn.to_layout";
/// On tiles it is no kernel of its own, but a change of format.
pub const TTIR_TYPECAST: &str = "ttir.typecast";
/// Brings a tensor to the rank that its tiles need.
pub const TTIR_RESHAPE: &str = "ttir.reshape";
pub const TYPECAST: &str = "ttnn.typecast";
pub const TO_MEMORY_CONFIG: &str = "ttnn.to_memory_config";
pub const TO_DEVICE: &str = "ttnn.to_device";
pub const FROM_DEVICE: &str = "ttnn.from_device";
/// Asks for any layout and dtype at once. The passes replace it by the four above and a typecast.
pub const TO_TENSOR_SPEC: &str = "ttnn.to_tensor_spec";
pub const DEALLOCATE: &str = "ttnn.deallocate";
pub const CLONE: &str = "ttnn.clone";
/// Writes its first operand over its second.
pub const COPY: &str = "ttnn.copy";
/// Calls a const-eval function, unless its results are already known.
pub const LOAD_CACHED: &str = "ttcore.load_cached";
/// Converts between the device's dtypes and those of a CPU function.
pub const CPU_TYPECAST: &str = "ttir.typecast";

pub const DEVICE_TYPE: &str = "!ttnn.device";

/// Opens a mesh of that many rows and columns.
pub fn get_device(values: &mut Values, mesh: [usize; 2]) -> Operation {
    let device = values.add(Type::Other(DEVICE_TYPE.into()));
    let mut op = Operation::new(GET_DEVICE, Vec::new(), vec![device]);
    let shape = format!("#ttnn<mesh_shape {}x{}>", mesh[0], mesh[1]);
    op.properties.set("mesh_offset", Attribute::Other("#ttnn<mesh_offset 0x0>".into()));
    op.properties.set("mesh_shape", Attribute::Other(shape.into()));
    op
}

pub fn is_device(ty: &Type) -> bool {
    matches!(ty, Type::Other(text) if **text == *DEVICE_TYPE)
}

/// Whether the op changes where or how its operand is stored, and keeps every value.
pub fn is_layout_conversion(op: &Operation) -> bool {
    [TO_LAYOUT, TO_MEMORY_CONFIG, TO_DEVICE, FROM_DEVICE].contains(&&*op.name)
}

/// Whether the op frees a buffer even though views of it are still held.
pub fn frees_views(op: &Operation) -> bool {
    op.is(DEALLOCATE) && op.attribute("force") == Some(&Attribute::bool(true))
}

pub fn is_conversion(op: &Operation) -> bool {
    is_layout_conversion(op) || op.is(TYPECAST)
}
