//! One call to the library, and its outcome, as data.

use ir::{DType, Layout, Memory, Number, Result, TensorType, bail, error};
use model::{CppType, TypeTable};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sim::Dynamic;

#[derive(Serialize)]
pub struct Call {
    /// With its `ttnn.`.
    pub function: String,
    pub mesh: [usize; 2],
    pub arguments: Vec<Value>,
    pub keywords: Map<String, Value>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Accepted(Vec<Output>),
    /// A crash and a hang are refusals too. `place` is the check that failed.
    Refused {
        reason: String,
        place: String,
    },
}

#[derive(Clone, Deserialize)]
pub struct Output {
    pub shape: Vec<usize>,
    pub dtype: String,
    tiled: bool,
    memory: String,
    cores: u32,
}

/// The dtype that the library calls `name`, such as `BFLOAT16`.
pub fn dtype_named(types: &TypeTable, name: &str) -> Option<DType> {
    let is_named = |cpp: &str| cpp.rsplit("::").next() == Some(name);
    types.device_dtypes.iter().find(|(_, spelling)| is_named(&spelling.cpp)).map(|it| it.0)
}

impl Output {
    /// `None` for one that our layouts cannot state.
    pub fn layout(&self) -> Option<Layout> {
        let memory = match self.memory.as_str() {
            "host" => Memory::Host,
            "dram" => Memory::Dram,
            "l1" => Memory::L1,
            "height_sharded" => Memory::HeightSharded { cores: self.cores },
            _ => return None,
        };
        Some(Layout { tiled: self.tiled, memory })
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let layout = if self.tiled { "tile" } else { "row_major" };
        write!(f, "{:?} {} {layout} {}", self.shape, self.dtype, self.memory)
    }
}

fn placement(ty: &TensorType) -> Value {
    let layout = ty.layout().unwrap_or_default();
    json!({
        "shape": ty.shape,
        "tiled": layout.tiled,
        "memory": layout.memory.name(),
        "core_ranges": layout.core_ranges(),
        "shard_shape": layout.shard_shape(&ty.shape),
    })
}

fn dtype_spelling(types: &TypeTable, dtype: DType) -> Result<&str> {
    let found = types.device_dtypes.iter().find(|(own, _)| *own == types.on_device(dtype));
    found.map(|(_, it)| it.python.as_str()).ok_or_else(|| error!("the device has no {dtype}"))
}

pub fn constant(spelling: &str) -> Value {
    json!({ "library": spelling })
}

pub fn device() -> Value {
    json!({ "device": null })
}

pub fn tensor(types: &TypeTable, ty: &TensorType) -> Result<Value> {
    let mut form = placement(ty);
    form["dtype"] = dtype_spelling(types, ty.dtype())?.into();
    Ok(json!({ "tensor": form }))
}

pub fn dtype(types: &TypeTable, dtype: DType) -> Result<Value> {
    dtype_spelling(types, dtype).map(constant)
}

pub fn layout(ty: &TensorType) -> Value {
    let is_tiled = ty.layout().unwrap_or_default().tiled;
    constant(if is_tiled { "ttnn.TILE_LAYOUT" } else { "ttnn.ROW_MAJOR_LAYOUT" })
}

pub fn memory_config(ty: &TensorType) -> Value {
    match ty.layout().unwrap_or_default().memory {
        Memory::Host => Value::Null,
        _ => json!({ "memory_config": placement(ty) }),
    }
}

fn number(value: Number) -> Value {
    match value {
        Number::Int(value) => json!(value),
        Number::Float(value) if value.is_finite() => json!(value),
        Number::Float(value) => json!({ "float": value.to_string() }),
    }
}

/// A parameter's value. A tensor in it is the one of `operands` that its id counts to.
pub fn value(
    types: &TypeTable,
    given: &Dynamic,
    cpp: &CppType,
    operands: &[TensorType],
) -> Result<Value> {
    Ok(match (given, cpp) {
        (Dynamic::Absent, _) => Value::Null,
        (Dynamic::Bool(flag), CppType::Plain) => json!(flag),
        (Dynamic::Bool(flag), _) => value(types, &Dynamic::Int((*flag).into()), cpp, operands)?,
        (Dynamic::Int(int), CppType::Float | CppType::Double) => json!(*int as f64),
        (Dynamic::Int(int), _) => number((*int).into()),
        (Dynamic::Float(float), _) => number((*float).into()),
        (Dynamic::Text(text), _) => json!(text),
        (Dynamic::DType(own), _) => dtype(types, *own)?,
        (Dynamic::Tensor(traced), _) if traced.id() < operands.len() => {
            let mut made = tensor(types, &operands[traced.id()])?;
            made["tensor"]["position"] = traced.id().into();
            made
        }
        (Dynamic::List(items), CppType::List { templates: Some([python, _]), .. }) => {
            let filled = items.iter().enumerate().rev().fold(python.clone(), |text, (at, item)| {
                text.replace(&format!("${at}"), &item.to_string())
            });
            // Each inner line of a template is an argument.
            constant(&ir::join(filled.lines().map(str::trim), ",").replacen("(,", "(", 1))
        }
        (Dynamic::List(items), _) => {
            let element = if let CppType::List { element, .. } = cpp { element } else { cpp };
            items.iter().map(|item| value(types, item, element, operands)).collect::<Result<_>>()?
        }
        (Dynamic::Elements(elements), _) => elements.values().map(number).collect(),
        _ => bail!("{given} cannot be passed to ttnn"),
    })
}
