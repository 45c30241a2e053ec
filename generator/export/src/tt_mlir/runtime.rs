//! The device op in tt-mlir's runtime, and its header wherever the library is included.

use super::call::{LibraryCall, Side, field, variable};
use super::names::class;
use super::{Export, Patch, folders};
use crate::license;
use anyhow::Result;
use ir::Arity;

const TARGET: &str = "::tt::target::ttnn";
const TENSOR: &str = "::ttnn::Tensor";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some(op) = export.ttnn else { return Ok(()) };
    let call = LibraryCall::new(export, op)?;
    let (name, class) = (&call.signature.name, class(call.signature));
    let stem = format!("{}/{name}", folders::runtime(export.spec));
    let (path, scope) =
        (format!("runtime/lib/ttnn/operations/{stem}"), format!("operations::{}", field(name)));
    let namespace = format!("tt::runtime::ttnn::{scope}");
    let head = format!("void run(const {TARGET}::{class} *op, ProgramContext &context)");
    patch.create(&format!("{path}.h"), header(&path, &namespace, &head));
    patch.create(&format!("{path}.cpp"), source(&call, &stem, &namespace, &head)?);
    patch.insert("runtime_sources", name, format!("  ${{CMAKE_CURRENT_SOURCE_DIR}}/{stem}.cpp"));
    patch.insert("executor_include", name, format!("#include \"operations/{stem}.h\""));

    let case = |body: String| format!("  case {TARGET}::OpType::{class}: {{\n{body}\n}}");
    let run = format!("return {scope}::run(op->type_as_{class}(), getContext());");
    patch.insert("executor_case", &class, case(run));
    patch.insert("output_refs", &class, case(output_refs(&call, &class) + "break;"));
    patch.insert("input_refs", &class, case(input_refs(&call, &class) + "break;"));

    let header = &call.device.library.value.header;
    let from_operations = header.strip_prefix("ttnn/").filter(|it| it.starts_with("operations/"));
    let lists = [
        ("runtime_library_header", header.as_str()),
        ("op_model_library_header", header),
        ("precompiled_header", from_operations.unwrap_or(header)),
    ];
    for (place, header) in lists {
        patch.ensure(place, &format!("{header}\""), format!("#include \"{header}\""));
    }
    Ok(())
}

fn header(path: &str, namespace: &str, head: &str) -> String {
    let guard = path.replace('/', "_").to_uppercase() + "_H";
    format!(
        "{}
#ifndef {guard}
#define {guard}

#include \"tt/runtime/detail/ttnn/types/types.h\"
#include \"ttmlir/Target/TTNN/program_generated.h\"

namespace {namespace} {{
{head};
}} // namespace {namespace}

#endif
",
        license("//")
    )
}

fn operands(call: &LibraryCall) -> String {
    let fetched = |reference: &str| format!("tensorPool.getTTNNTensorAndValidate({reference})");
    let definitions = call.signature.operands.iter().map(|operand| {
        let (name, reference) = (variable(&operand.name), format!("op->{}()", field(&operand.name)));
        let constant = if operand.in_place { "" } else { "const " };
        match operand.arity {
            Arity::One => format!("{constant}{TENSOR} &{name} = {};", fetched(&reference)),
            Arity::Optional => format!(
                "\nstd::optional<{TENSOR}> {name} = std::nullopt;\nif ({reference}) {{\n{name} = {};\n}}\n",
                fetched(&reference)
            ),
            Arity::Variadic => format!(
                "\nstd::vector<{TENSOR}> {name};\nfor (const auto *tensorRef : *{reference}) {{\n{name}.push_back({});\n}}\n",
                fetched("tensorRef")
            ),
        }
    });
    ir::join(definitions, "\n")
}

/// Makes the call, and puts what it gives in the pool.
fn results(call: &LibraryCall, invocation: String) -> String {
    let (results, returns) = (&call.signature.results, call.device.library.value.returns);
    let insert = |reference: &str, tensor: &str| {
        format!("tensorPool.insertTTNNTensorAndValidate({reference}, {tensor});")
    };
    if results.is_empty() {
        return format!("{invocation};");
    }
    if call.has_one_result() {
        let output = match returns {
            "Tensor" => format!("{TENSOR} output = {invocation};"),
            "Variant" => format!("{TENSOR} output = std::get<{TENSOR}>({invocation});"),
            _ => {
                let first =
                    if returns == "List" { "outputs.at(0)" } else { "std::get<0>(outputs)" };
                let reference = "op->out()";
                let insertion = insert(reference, "output.value()");
                return format!(
                    "auto outputs = {invocation};\n\nstd::optional<{TENSOR}> output = {first};\n{insertion}"
                );
            }
        };
        return format!("{output}\n\n{}", insert("op->out()", "output"));
    }
    // Either kind of list may hold optional tensors.
    let entry = match returns {
        "List" => format!("auto outputs = {invocation};"),
        _ => format!(
            "auto outputs = std::apply([](auto &&...tensors) {{ \
             return std::vector<std::optional<{TENSOR}>>{{tensors...}}; }}, {invocation});"
        ),
    };
    format!(
        "{entry}

LOG_ASSERT(outputs.size() >= op->outputs()->size(), \"Too few outputs from {}\");
for (size_t i = 0; i < op->outputs()->size(); ++i) {{
std::optional<{TENSOR}> output = outputs[i];
{}
}}",
        call.device.library.value.cpp,
        insert("op->outputs()->Get(i)", "output.value()")
    )
}

fn source(call: &LibraryCall, stem: &str, namespace: &str, head: &str) -> Result<String> {
    let passed = call.call(Side::Runtime)?;
    let mut paragraphs = vec![format!(
        "ProgramTensorPool &tensorPool = context.getTensorPool();\n{}",
        operands(call)
    )];
    paragraphs.extend(passed.setup.iter().cloned());
    if call.takes_memory_config() {
        paragraphs.push(
            "std::optional<::ttnn::MemoryConfig> memoryConfig = \
             ::tt::runtime::ttnn::utils::createMemoryConfigIfNeeded(op->memory_config());"
                .into(),
        );
    }
    let invocation = format!("{}({})", call.function(), passed.arguments.join(", "));
    let (lambda, invocation) = passed.dispatched(Side::Runtime, invocation);
    paragraphs.push(lambda + &results(call, invocation));
    let body = paragraphs.join("\n\n");
    let logger = if body.contains("LOG_ASSERT") {
        "#include \"tt/runtime/detail/common/logger.h\"\n"
    } else {
        ""
    };
    Ok(format!(
        "{}
#include \"operations/{stem}.h\"

{logger}#include \"tt/runtime/detail/ttnn/operations/utils.h\"
#include \"tt/runtime/detail/ttnn/ttnn.h\"
#include \"tt/runtime/detail/ttnn/utils.h\"

namespace {namespace} {{
{head} {{
{body}
}}
}} // namespace {namespace}
",
        license("//")
    ))
}

fn output_refs(call: &LibraryCall, class: &str) -> String {
    let table = format!("opContext.type_as_{class}()");
    if call.has_one_result() {
        format!("tensorRefs = {{{table}->out()}};\n")
    } else if call.signature.results.is_empty() {
        String::new()
    } else {
        format!("tensorRefs = utils::convertFbTensorRefsToVector({table}->outputs());\n")
    }
}

fn input_refs(call: &LibraryCall, class: &str) -> String {
    let (operands, table) = (&call.signature.operands, format!("opContext.type_as_{class}()"));
    let (mut text, table) = match operands.len() {
        ..=1 => (String::new(), table),
        _ => (format!("auto *op = {table};\n"), "op".to_owned()),
    };
    let reference = |name: &str| format!("{table}->{}()", field(name));
    let leading = operands.iter().take_while(|it| it.arity == Arity::One).count();
    if leading > 0 {
        let references = operands[..leading].iter().map(|it| reference(&it.name));
        text += &format!("tensorRefs = {{{}}};\n", ir::join(references, ", "));
    }
    for operand in &operands[leading..] {
        let reference = reference(&operand.name);
        text += &match operand.arity {
            Arity::One => format!("tensorRefs.push_back({reference});\n"),
            Arity::Optional => {
                format!("if ({reference}) {{\ntensorRefs.push_back({reference});\n}}\n")
            }
            Arity::Variadic => {
                format!("for (const auto *ref : *{reference}) {{\ntensorRefs.push_back(ref);\n}}\n")
            }
        };
    }
    text
}
