//! Attributes between Python values and MLIR's Python bindings.

use dialect::AttrKind;
use emit::python::{constant, string};
use formula::{Const, Ty};
use ir::DType;
use model::{Attr, Value};

/// The Python type that the builder's method takes.
pub fn annotation(attr: &Attr) -> String {
    let ty = match attr.ty.form {
        AttrKind::Bool => "bool",
        AttrKind::Int(_) => "int",
        AttrKind::Float(_) => "float",
        AttrKind::Number => "Union[int, float]",
        AttrKind::OneOrMany(_) => "Union[int, List[int]]",
        AttrKind::Array(_)
        | AttrKind::DenseArray(_)
        | AttrKind::Shape(_)
        | AttrKind::Record(..) => "List[int]",
        AttrKind::String
        | AttrKind::Case(_)
        | AttrKind::Elements
        | AttrKind::Other(_)
        | AttrKind::Struct(_)
        | AttrKind::Unit
        | AttrKind::Symbol
        | AttrKind::Type(_)
        | AttrKind::Bits(_)
        | AttrKind::OddInt(_)
        | AttrKind::Strings
        | AttrKind::Builtin(_)
        | AttrKind::Enum(_) => "str",
    };
    if attr.optional { format!("Optional[{ty}]") } else { ty.to_owned() }
}

pub fn class(attr: &Attr) -> String {
    let class = match attr.ty.form {
        AttrKind::Bool => "BoolAttr".into(),
        AttrKind::Int(_) => "IntegerAttr".into(),
        AttrKind::Float(_) => "FloatAttr".into(),
        AttrKind::String => "StringAttr".into(),
        AttrKind::Array(_) => "ArrayAttr".into(),
        AttrKind::DenseArray(dtype) => dense_array(dtype),
        AttrKind::Elements => "DenseElementsAttr".into(),
        _ => "Attribute".into(),
    };
    if attr.optional { format!("Optional[{class}]") } else { class }
}

pub fn literal(attr: &Attr, value: &Value) -> String {
    match value {
        Value::Scalar(Const::Float(value)) if !value.is_finite() => {
            format!("float(\"{}\")", value.to_string().to_lowercase())
        }
        // The shortest digits that give the same `f32`.
        Value::Scalar(Const::Float(value)) if attr.ty.form != AttrKind::Float(DType::F64) => {
            format!("{:?}", *value as f32)
        }
        Value::Scalar(value) => constant(value, &attr.ty.ty()),
        Value::Ints(values) => format!("{values:?}"),
        Value::Mlir(attribute) => string(&attribute.to_string()),
    }
}

pub fn default(attr: &Attr) -> Option<String> {
    let stated = attr.default.as_ref().map(|value| literal(attr, value));
    stated.or(attr.optional.then(|| "None".to_owned()))
}

fn dense_array(dtype: DType) -> String {
    format!("DenseI{}ArrayAttr", dtype.bits())
}

fn integer(dtype: DType, value: &str) -> String {
    let sign = match dtype {
        _ if dtype.is_signless() => "signless",
        _ if dtype.is_unsigned() => "unsigned",
        _ => "signed",
    };
    format!("IntegerAttr.get(IntegerType.get_{sign}({}), {value})", dtype.bits())
}

pub fn if_present(is_optional: bool, name: &str, code: String) -> String {
    if is_optional { format!("{code} if {name} is not None else None") } else { code }
}

/// The attribute that holds the Python value `name`.
pub fn packed(attr: &Attr, name: &str) -> String {
    let either = |if_int: String, otherwise: String| {
        let choice = format!("{if_int} if isinstance({name}, int) else {otherwise}");
        if attr.optional { format!("({choice})") } else { choice }
    };
    let code = match &attr.ty.form {
        AttrKind::Bool => format!("BoolAttr.get({name})"),
        AttrKind::Int(dtype) => integer(*dtype, name),
        AttrKind::Float(DType::F32) => format!("FloatAttr.get_f32({name})"),
        AttrKind::Float(_) => format!("FloatAttr.get_f64({name})"),
        AttrKind::Number => either(integer(DType::I32, name), format!("FloatAttr.get_f32({name})")),
        AttrKind::String => format!("StringAttr.get({name})"),
        AttrKind::Array(dtype) => {
            format!("ArrayAttr.get([{} for i in {name}])", integer(*dtype, "i"))
        }
        AttrKind::DenseArray(dtype) => format!("{}.get({name})", dense_array(*dtype)),
        AttrKind::OneOrMany(dtype) => {
            either(integer(*dtype, name), format!("DenseI32ArrayAttr.get({name})"))
        }
        AttrKind::Shape(mnemonic) => {
            format!("Attribute.parse(f\"#{mnemonic}<{{'x'.join(map(str, {name}))}}>\")")
        }
        AttrKind::Record(mnemonic, fields) => {
            let fields = ir::join(fields.iter().map(|field| format!("{field} = {{}}")), ", ");
            format!("Attribute.parse(\"#{mnemonic}<{fields}>\".format(*{name}))")
        }
        AttrKind::Case(definition) => {
            format!("Attribute.parse(f\"#{}<{{{name}}}>\")", definition.mnemonic)
        }
        AttrKind::Elements
        | AttrKind::Other(_)
        | AttrKind::Struct(_)
        | AttrKind::Unit
        | AttrKind::Symbol
        | AttrKind::Type(_)
        | AttrKind::Bits(_)
        | AttrKind::OddInt(_)
        | AttrKind::Strings
        | AttrKind::Builtin(_)
        | AttrKind::Enum(_) => format!("Attribute.parse({name})"),
    };
    if_present(attr.optional, name, code)
}

/// Statements that set `name` to what the torch text expects of the attribute `held`.
pub fn unpacked(attr: &Attr, name: &str, held: &str) -> Vec<String> {
    let code = match attr.ty.form {
        AttrKind::Shape(_) => format!("[int(size) for size in re.findall(r\"\\d+\", str({held}))]"),
        AttrKind::Record(..) => {
            format!("[int(n) for n in re.findall(r\"= (-?\\d+)\", str({held}))]")
        }
        AttrKind::Case(_) => format!("re.findall(r\"\\w+\", str({held}))[-1]"),
        AttrKind::Elements => format!("torch.tensor(list({held})).reshape({held}.type.shape)"),
        AttrKind::Other(_)
        | AttrKind::Struct(_)
        | AttrKind::Unit
        | AttrKind::Symbol
        | AttrKind::Type(_)
        | AttrKind::Bits(_)
        | AttrKind::OddInt(_)
        | AttrKind::Strings
        | AttrKind::Builtin(_)
        | AttrKind::Enum(_) => format!("str({held})"),
        _ => format!("unpack_mlir_attr({held})"),
    };
    let first = format!("{name} = {}", if_present(attr.optional, held, code));
    [first].into_iter().chain(spread(attr, name)).collect()
}

/// A statement that repeats a one-or-many value up to its full length.
pub fn spread(attr: &Attr, name: &str) -> Option<String> {
    let length = attr.lengths().last().filter(|_| attr.ty.ty() == Ty::OneOrMany)?;
    let repeated = format!(
        "[{name}] * {length} if isinstance({name}, int) else ({name} * {length})[:{length}]"
    );
    let code = if attr.optional { format!("({repeated})") } else { repeated };
    Some(format!("{name} = {}", if_present(attr.optional, name, code)))
}
