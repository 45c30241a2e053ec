//! One TTIR op as a call of its function in `ttir_cpu.py`.

use super::arguments::Spelling;
use super::python::Python;
use super::text::Text;
use crate::{Catalogue, CpuForm};
use ir::codec::{self, Codec};
use ir::{Arity, Attribute, DType, Elements, Number, Operation, Quantization, Result};
use ir::{TensorType, Value, Values, bail, ensure, error};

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
    for (&(operand, arity), group) in function.operands.iter().zip((function.groups)(&state)?) {
        arguments.push(match (arity, group) {
            (Arity::Variadic, _) => {
                Text::list("[", group.iter().map(|&it| name(it).into()).collect(), "]")
            }
            (_, &[value]) => {
                keywords.extend(beyond_torch(
                    operand,
                    values.tensor(value)?,
                    function.reads_encodings,
                ));
                name(value).into()
            }
            _ => "None".into(),
        });
    }
    for (attribute, keyword, form) in function.attributes {
        let Some(given) = state.attributes.get(attribute) else { continue };
        let value = literal(given, form)?.ok_or_else(|| error!("has a malformed '{attribute}'"))?;
        arguments.push(value.prefixed(&format!("{keyword}=")));
    }
    for (result, ty) in function.results.iter().zip(&state.results) {
        keywords.push(format!("{result}_dtype={}", torch_dtype(ty.dtype())).into());
        keywords.extend(
            function
                .reads_result_shapes
                .then(|| list(&ty.shape).prefixed(&format!("{result}_shape="))),
        );
        keywords.extend(beyond_torch(result, ty, function.reads_encodings));
    }
    arguments.extend(keywords);
    Ok(Text::call(&format!("ttir_cpu.{}", function.name), arguments))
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

fn literal(attribute: &Attribute, form: &CpuForm) -> Result<Option<Text>> {
    Ok(match (form, attribute) {
        (CpuForm::Tensor, Attribute::Elements(elements)) => Some(tensor(elements)?),
        (CpuForm::Shape(mnemonic), _) => codec::Shape(mnemonic).decode(attribute).map(list),
        (CpuForm::Record(mnemonic, fields), _) => {
            codec::Record(mnemonic, fields).decode(attribute).map(list)
        }
        (CpuForm::Enum(mnemonic, cases), _) => {
            codec::Enum(mnemonic, cases).decode(attribute).map(|case| Python.string(case).into())
        }
        (_, Attribute::String(text)) => Some(Python.string(text).into()),
        (_, Attribute::Scalar { bits, dtype: DType::I1 }) => Some(Python.bool(*bits != 0).into()),
        (_, Attribute::Scalar { .. }) => attribute.as_number().map(|it| number(it).into()),
        _ => attribute.as_numbers().map(|numbers| list(numbers.into_iter().map(number))),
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
