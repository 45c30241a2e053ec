//! The device op's table, and its serialisation.

use super::call::{Held, LibraryCall, Stored, field, int_type, variable};
use super::names::{class, getter};
use super::{Export, Patch};
use anyhow::Result;
use ir::Arity;

const TARGET: &str = "::tt::target::ttnn";
const TENSOR: &str = "tt.target.ttnn.TensorRef";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some(op) = export.ttnn else { return Ok(()) };
    let call = LibraryCall::new(export, op)?;
    let (class, file) = (class(call.signature), format!("operations/{}.fbs", call.signature.name));
    patch.claim("flatbuffer_union", &class);
    patch.create(&format!("include/ttmlir/Target/TTNN/{file}"), schema(&call));
    patch.insert("flatbuffer_sources", &file, format!("  {file}"));
    patch.insert("flatbuffer_include", &file, format!("include \"ttmlir/Target/TTNN/{file}\";"));
    // Last, so that the tags of existing binaries keep their meaning.
    patch.insert("flatbuffer_union", &class, format!("  {class},"));
    call.source.insert(patch, "flatbuffer_writer", &class, writer(&call)?);
    let name = variable(&format!("{}_op", call.signature.name));
    let dispatch = format!(
        "  if (auto {name} = dyn_cast<{class}>(op); {name}) {{\n\
         return createOperation(cache, createOp(cache, {name}), debugString, locInfo);\n}}\n\n"
    );
    patch.insert("flatbuffer_dispatch", &class, dispatch);
    Ok(())
}

fn schema_type(stored: &Stored) -> String {
    let int = |dtype| int_type(dtype).replace("_t", "");
    let scalar = match stored.held {
        Held::Text => return "string".into(),
        Held::Number => return "tt.target.ttnn.NumberType".into(),
        Held::Ints(dtype) => return format!("[{}]", int(dtype)),
        Held::Int(dtype) => int(dtype),
        _ => stored.cpp_type(false),
    };
    if stored.is_optional { scalar + " = null" } else { scalar }
}

fn schema(call: &LibraryCall) -> String {
    let operands = call.signature.operands.iter().map(|operand| match operand.arity {
        Arity::Variadic => format!("{}: [{TENSOR}]", field(&operand.name)),
        _ => format!("{}: {TENSOR}", field(&operand.name)),
    });
    let mut fields: Vec<_> = operands.collect();
    fields.extend(call.stored.iter().map(|it| format!("{}: {}", field(&it.name), schema_type(it))));
    fields.extend(
        call.takes_memory_config().then(|| "memory_config: tt.target.ttnn.MemoryConfig".into()),
    );
    if call.has_one_result() {
        fields.push(format!("out: {TENSOR}"));
    } else if !call.signature.results.is_empty() {
        fields.push(format!("outputs: [{TENSOR}]"));
    }
    format!(
        "include \"ttmlir/Target/Common/types.fbs\";\ninclude \"ttmlir/Target/TTNN/types.fbs\";\n\n\
         namespace tt.target.ttnn;\n\ntable {} {{\n{}}}\n",
        class(call.signature),
        ir::join(fields.iter().map(|field| format!("  {field};\n")), "")
    )
}

/// Any further statements, and the arguments of the table's `Create` function.
fn serialised(stored: &Stored) -> (String, String) {
    let name = stored.variable();
    let offset = |make: &str| match stored.is_optional {
        true => format!("{name} ? {} : 0", make.replace("{}", &format!("*{name}"))),
        false => make.replace("{}", &name),
    };
    match stored.held {
        Held::Text => (String::new(), offset("toFlatbuffer(cache, {})")),
        Held::Ints(_) => (String::new(), offset("cache.fbb->CreateVector({})")),
        Held::Number => {
            let union = format!(
                "\n{TARGET}::NumberType {name}Type;\n::flatbuffers::Offset<void> {name}Value;
if (auto floatAttr = mlir::dyn_cast<mlir::FloatAttr>({name})) {{
{name}Type = {TARGET}::NumberType::FP;
{name}Value = {TARGET}::CreateFloatingPointType(*cache.fbb, floatAttr.getValue().convertToFloat()).Union();
}} else {{
{name}Type = {TARGET}::NumberType::I32;
{name}Value = {TARGET}::CreateIntegralType(*cache.fbb, mlir::cast<mlir::IntegerAttr>({name}).getInt()).Union();
}}\n"
            );
            (union, format!("{name}Type, {name}Value"))
        }
        _ => (String::new(), name),
    }
}

fn writer(call: &LibraryCall) -> Result<String> {
    let (signature, class) = (call.signature, class(call.signature));
    let reference = format!("::flatbuffers::Offset<{TARGET}::TensorRef>");
    let cached =
        |value: &str| format!("cache.at<{TARGET}::TensorRef>(getOperandThroughDPSOps({value}))");
    let (mut paragraphs, mut arguments) = (Vec::new(), vec!["*cache.fbb".to_owned()]);
    let operands = signature.operands.iter().map(|operand| {
        let (name, value) = (variable(&operand.name), format!("op.{}()", getter(&operand.name)));
        let is_list = operand.arity == Arity::Variadic;
        arguments.push(if is_list { format!("cache.fbb->CreateVector({name})") } else { name.clone() });
        match operand.arity {
            Arity::One => format!("auto {name} = {};", cached(&value)),
            Arity::Optional => format!("{reference} {name} = 0;\nif ({value}) {{\n{name} = {};\n}}", cached(&value)),
            Arity::Variadic => format!(
                "std::vector<{reference}> {name};\nfor (Value operand : {value}) {{\n{name}.push_back({});\n}}",
                cached("operand")
            ),
        }
    });
    paragraphs.push(ir::join(operands, "\n"));
    let mut values = Vec::new();
    for stored in &call.stored {
        let (more, argument) = serialised(stored);
        values.push(call.definition(stored, "op.", false)? + &more);
        arguments.push(argument);
    }
    if call.takes_memory_config() {
        values.push("auto memoryConfig = toFlatbuffer(cache, op.getMemoryConfigAttr());".into());
        arguments.push("memoryConfig".into());
    }
    paragraphs.push(values.join("\n"));
    let created = |value: &str| {
        format!(
            "cache.getOrCreateNoSharding({value}, tensorValueToFlatbuffer, /*local_shape*/ std::nullopt)"
        )
    };
    if call.has_one_result() {
        let result = format!("op.{}()", getter(&signature.results[0].name));
        paragraphs.push(format!("auto output = {};", created(&result)));
        arguments.push("output".into());
    } else if !signature.results.is_empty() {
        paragraphs.push(format!(
            "std::vector<{reference}> outputs;\nfor (Value result : op->getResults()) {{\noutputs.push_back({});\n}}",
            created("result")
        ));
        arguments.push("cache.fbb->CreateVector(outputs)".into());
    }
    paragraphs.push(format!("return {TARGET}::Create{class}({});", arguments.join(", ")));
    paragraphs.retain(|it| !it.is_empty());
    Ok(format!(
        "::flatbuffers::Offset<{TARGET}::{class}>\ncreateOp(FlatbufferObjectCache &cache, {class} op) {{\n{}\n}}\n\n",
        paragraphs.join("\n\n")
    ))
}
