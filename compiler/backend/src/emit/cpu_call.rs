//! One TTIR op as a call of its function in `ttir_cpu.py`.

use super::arguments::Spelling;
use super::python::{KEYWORDS, Python};
use super::text::Text;
use crate::Catalogue;
use dialect::{AttrKind, Plain};
use ir::{Arity, Attribute, DType, Elements, Number, Operation, Quantization, Result};
use ir::{TensorType, Value, Values, bail, ensure};

/// The globals that `ttir_cpu.py` needs and that an op or a local would hide.
/// The builtins that are likely names of ops, such as `max`, are reached through `builtins`.
const RESERVED: &str = "builtins dataclasses functools inspect math torch types typing \
    bool dict enumerate float getattr int isinstance len list object property range setattr \
    sorted str tuple zip Quantization ValueError";

/// The name that an op, an attribute or a local has in `ttir_cpu.py`.
pub fn cpu_identifier(name: &str) -> String {
    let stem = name.trim_end_matches('_');
    let is_reserved =
        [KEYWORDS, RESERVED].iter().any(|words| words.split(' ').any(|word| word == stem));
    let name = format!("{name}{}", if is_reserved { "_" } else { "" });
    // Names that start with `_` are the runtime's.
    if name.starts_with('_') { format!("v{name}") } else { name }
}

/// The expression gives a tensor, or a tuple of several. An in-place op changes its operands.
pub(super) fn cpu_call(
    op: &Operation,
    values: &Values,
    catalogue: &Catalogue,
    name: &dyn Fn(Value) -> String,
) -> Result<Text> {
    let state = catalogue.op_state(op, values)?;
    let function = match catalogue.ttir_op(state.name).map(|op| &op.cpu) {
        Some(Ok(function)) => function,
        Some(Err(reason)) => bail!("has no function in ttir_cpu.py: {reason}"),
        None => bail!("has no function in ttir_cpu.py: it is not a TTIR op"),
    };
    for &value in op.operands.iter().chain(&op.results) {
        ensure!(
            !values.tensor(value)?.is_complex(),
            "has complex numbers, and ttir_cpu.py has none"
        );
    }
    let (mut arguments, mut keywords) = (Vec::new(), Vec::new());
    let def = catalogue.known_def(state.name)?.definition();
    for (operand, group) in def.operands.iter().zip(state.groups(&def.arities())?) {
        arguments.push(match (operand.arity, group) {
            (Arity::Variadic, _) => {
                Text::list("[", group.iter().map(|&it| name(it).into()).collect(), "]")
            }
            (_, &[value]) => {
                keywords.extend(beyond_torch(
                    &operand.name,
                    values.tensor(value)?,
                    function.reads_encodings,
                ));
                name(value).into()
            }
            _ => "None".into(),
        });
    }
    for attr in def
        .attrs
        .iter()
        .filter(|attr| !matches!(attr.kind, AttrKind::Other(_) | AttrKind::Struct(_)))
    {
        let Some(given) = state.attributes.get(&attr.name) else { continue };
        arguments.push(
            literal(attr.value(Some(given))?)?
                .prefixed(&format!("{}=", cpu_identifier(&attr.name))),
        );
    }
    for (result, ty) in def.results.iter().map(|result| &result.name).zip(&state.results) {
        keywords.push(format!("{result}_dtype={}", torch_dtype(ty.dtype())).into());
        keywords.extend(
            function
                .reads_result_shapes
                .then(|| list(&ty.shape).prefixed(&format!("{result}_shape="))),
        );
        keywords.extend(beyond_torch(result, ty, function.reads_encodings));
    }
    arguments.extend(keywords);
    Ok(Text::call(&format!("ttir_cpu.{}", cpu_identifier(def.mnemonic())), arguments))
}

pub fn torch_dtype(dtype: DType) -> String {
    let kind = match dtype {
        _ if dtype.is_bool() => return "torch.bool".into(),
        DType::Bf16 => "bfloat",
        _ if dtype.is_float() => "float",
        _ if dtype.is_unsigned() => "uint",
        _ => "int",
    };
    format!("torch.{kind}{}", dtype.bits())
}

/// Keywords for what a type says and a torch tensor cannot.
fn beyond_torch(name: &str, ty: &TensorType, with_encoding: bool) -> impl Iterator<Item = Text> {
    let quantization =
        ty.quantization().map(|it| quantization(it).prefixed(&format!("{name}_quantization=")));
    let encoding =
        with_encoding.then(|| format!("{name}_encoding={}", Python.string(&ty.encoding_text())));
    quantization.into_iter().chain(encoding.map(Text::from))
}

fn quantization(given: &Quantization) -> Text {
    let (low, high) = given.storage_range.unwrap_or(given.storage.int_range());
    let fields = vec![
        list(given.scales.iter().map(|&scale| Python.double(scale))).prefixed("scales="),
        list(&given.zero_points).prefixed("zero_points="),
        given.axis.map_or("axis=None".into(), |axis| format!("axis={axis}")).into(),
        list([low, high]).prefixed("storage_range="),
    ];
    Text::call("ttir_cpu.Quantization", fields)
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> Text {
    Text::list("[", items.into_iter().map(|item| item.to_string().into()).collect(), "]")
}

fn number(value: Number) -> String {
    match value {
        Number::Int(value) => value.to_string(),
        Number::Float(value) => Python.double(value),
    }
}

fn literal(value: Plain) -> Result<Text> {
    Ok(match value {
        Plain::Bool(value) => Python.bool(value).into(),
        Plain::Int(value) => value.to_string().into(),
        Plain::Float(value) => Python.double(value).into(),
        Plain::Text(text) => Python.string(&text).into(),
        Plain::Ints(values) => list(values),
        Plain::Texts(texts) => list(texts.iter().map(|it| Python.string(it))),
        Plain::Attribute(Attribute::Elements(elements)) => tensor(&elements)?,
        Plain::Absent | Plain::Type(_) | Plain::Attribute(_) => "None".into(),
    })
}

fn tensor(elements: &Elements) -> Result<Text> {
    elements.check_has_values()?;
    let dtype = format!("dtype={}", torch_dtype(elements.dtype())).into();
    let (stored, method) = match elements.splat() {
        Some(value) => (number(value).into(), "expand"),
        None => (list(elements.values().map(number)), "reshape"),
    };
    let shaping = format!(".{method}({:?})", elements.shape());
    Ok(Text::call("torch.tensor", vec![stored, dtype]).suffixed(&shaping))
}
