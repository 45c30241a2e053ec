//! The device op's queries of constraints and runtime, and the interface that leads to them.

use super::call::{Argument, Held, LibraryCall, Side, Stored, int_type, variable};
use super::names::{class, getter};
use super::ods::banner;
use super::{Export, Patch};
use anyhow::Result;
use emit::layers::MESH_BUILTINS;
use ir::Arity;

const SHAPE: &str = "llvm::ArrayRef<int64_t>";
const SPEC: &str = "::tt::tt_metal::TensorSpec";
const INTERFACE_PARAMETERS: &str =
    "const std::vector<TTNNLayoutAttr> &inputs, const OpConfig &opConfig";
const RECORDS: &str = "std::optional<llvm::ArrayRef<op_model::OpModelAllocationRecord>>";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some((op, device)) = export.ttnn.filter(|(_, device)| device.no_model.is_none()) else {
        return Ok(());
    };
    let call = LibraryCall::new(export, (op, device))?;
    let class = class(call.signature);
    let titled = |title: &str, code: String| banner(&format!("{class}{title}")) + &code + "\n";
    let obstacle = match anchor(&call) {
        _ if export.model.uses_builtin(op, MESH_BUILTINS) => Some("NeedsMultiDevice"),
        None => Some("NeedsMemoryIO"),
        Some(_) => None,
    };
    let methods = match obstacle {
        Some(reason) => refusals(&class, reason),
        None => {
            patch.insert("op_model_declaration", &class, titled("", declaration(&call)) + "\n");
            patch.insert("op_model_definition", &class, titled("", definition(&call)?) + "\n");
            interface(&call)?
        }
    };

    let methods = titled(" - TTNN Op Model Interface", methods);
    call.source.insert(patch, "op_model_interface", &class, format!("\n{methods}"));
    Ok(())
}

/// The layout of an operand that is always there.
fn anchor(call: &LibraryCall) -> Option<String> {
    call.signature.operands.iter().find_map(|operand| match operand.arity {
        Arity::One => Some(format!("{}Layout", variable(&operand.name))),
        Arity::Variadic => Some(format!("{}Layouts[0]", variable(&operand.name))),
        Arity::Optional => None,
    })
}

fn takes_dtype(call: &LibraryCall) -> bool {
    call.takes(|it| matches!(it, Argument::DType))
}

fn parameter_type(stored: &Stored) -> String {
    stored.optional(match stored.held {
        Held::Ints(dtype) => format!("llvm::ArrayRef<{}>", int_type(dtype)),
        _ => stored.cpp_type(true),
    })
}

fn parameters(call: &LibraryCall) -> String {
    let operands = call.signature.operands.iter().map(|operand| {
        let name = variable(&operand.name);
        match operand.arity {
            Arity::One => format!("{SHAPE} {name}Shape, TTNNLayoutAttr {name}Layout"),
            Arity::Optional => {
                format!(
                    "std::optional<{SHAPE}> {name}Shape, std::optional<TTNNLayoutAttr> {name}Layout"
                )
            }
            Arity::Variadic => {
                format!(
                    "std::vector<{SHAPE}> {name}Shapes, std::vector<TTNNLayoutAttr> {name}Layouts"
                )
            }
        }
    });
    let stored = call.stored.iter().map(|it| format!("{} {}", parameter_type(it), it.variable()));
    let dtype = takes_dtype(call).then(|| "ttcore::DataType outputDtype".to_owned());
    ir::join(
        operands.chain(stored).chain(dtype).chain(["TTNNLayoutAttr outputLayout".into()]),
        ", ",
    )
}

fn declaration(call: &LibraryCall) -> String {
    let (class, parameters) = (class(call.signature), parameters(call));
    format!(
        "template <>
struct OpModel<{class}> {{
static llvm::Expected<OpConstraints> getOpConstraints({parameters}, const MockAllocatorState *initialState = nullptr);

static llvm::Expected<size_t> getOpRuntime({parameters});
}};"
    )
}

fn tensor_specs(call: &LibraryCall) -> impl Iterator<Item = String> {
    call.signature.operands.iter().map(|operand| {
        let name = variable(&operand.name);
        match operand.arity {
            Arity::One => format!(
                "ASSIGN_OR_RETURN({SPEC} {name}Spec, detail::convertToTensorSpec(device, {name}Shape, {name}Layout));"
            ),
            Arity::Optional => format!(
                "std::optional<{SPEC}> {name}Spec = detail::convertToOptionalTensorSpec(device, {name}Shape, {name}Layout);"
            ),
            Arity::Variadic => format!(
                "std::vector<{SPEC}> {name}Specs;
for (auto [shape, layout] : llvm::zip_equal({name}Shapes, {name}Layouts)) {{
ASSIGN_OR_RETURN({SPEC} spec, detail::convertToTensorSpec(device, shape, layout));
{name}Specs.push_back(std::move(spec));
}}"
            ),
        }
    })
}

fn definition(call: &LibraryCall) -> Result<String> {
    let (class, parameters, passed) =
        (class(call.signature), parameters(call), call.call(Side::OpModel)?);
    let device = "::tt::tt_metal::distributed::MeshDevice *device = SingletonDeviceContext::getInstance().getDevice();";
    let setup =
        [device.to_owned()].into_iter().chain(tensor_specs(call)).chain(passed.setup.clone());
    let setup = ir::join(setup, "\n\n");
    let name = variable(&format!("{}_op_query", call.signature.name));
    let query = |query: &str, state: &str| {
        let query =
            format!("{query}({}, device, {state}{})", call.function(), passed.arguments.join(", "));
        let (lambda, query) = passed.dispatched(Side::OpModel, query);
        format!("auto {name} = [=]() {{\n{lambda}return {query};\n}};")
    };
    Ok(format!(
        "llvm::Expected<OpConstraints> OpModel<{class}>::getOpConstraints({parameters}, const MockAllocatorState *initialState) {{
#ifdef TTMLIR_ENABLE_OPMODEL
{setup}

std::optional<MockAllocatorState> initialStateOpt = initialState ? std::optional<MockAllocatorState>(*initialState) : std::nullopt;

{}

return operation::getOpConstraintsWithState({}.getContext(), {name});
#else
return OpConstraints{{}};
#endif // TTMLIR_ENABLE_OPMODEL
}}

llvm::Expected<size_t> OpModel<{class}>::getOpRuntime({parameters}) {{
#ifdef TTMLIR_ENABLE_OPMODEL
{setup}

{}

return operation::getOpRuntime({name});
#else
return llvm::createStringError(\"Not Implemented\");
#endif // TTMLIR_ENABLE_OPMODEL
}}",
        query("QUERY_OP_CONSTRAINTS_WITH_STATE", "initialStateOpt, "),
        anchor(call).unwrap_or_default(),
        query("QUERY_OP_RUNTIME", ""),
    ))
}

/// Statements that pair each operand with its entry of `inputs`, and the arguments that they give.
fn shapes_and_layouts(call: &LibraryCall) -> (Vec<String>, Vec<String>) {
    let operands = &call.signature.operands;
    let leading = operands.iter().take_while(|it| it.arity == Arity::One).count();
    let (mut lines, mut arguments) = (Vec::new(), Vec::new());
    let comparison = if leading == operands.len() { "==" } else { ">=" };
    lines.extend((leading > 0).then(|| format!("assert(inputs.size() {comparison} {leading});\n")));
    for (index, operand) in operands.iter().enumerate() {
        let (name, value) = (variable(&operand.name), format!("{}()", getter(&operand.name)));
        let shape = format!("{value}.getType().getShape()");
        if index == leading {
            lines.push(format!("\nsize_t nextInput = {leading};"));
        }
        let (code, argument) = match operand.arity {
            Arity::One if index < leading => {
                (format!("const auto {name}Shape = {shape};"), format!("{name}Shape, inputs[{index}]"))
            }
            Arity::One => (
                format!("const auto {name}Shape = {shape};\nTTNNLayoutAttr {name}Layout = inputs[nextInput++];"),
                format!("{name}Shape, {name}Layout"),
            ),
            Arity::Optional => (
                format!(
                    "std::optional<{SHAPE}> {name}Shape;\nstd::optional<TTNNLayoutAttr> {name}Layout;
if ({value}) {{\n{name}Shape = {shape};\n{name}Layout = inputs[nextInput++];\n}}"
                ),
                format!("{name}Shape, {name}Layout"),
            ),
            Arity::Variadic => (
                format!(
                    "std::vector<{SHAPE}> {name}Shapes;\nstd::vector<TTNNLayoutAttr> {name}Layouts;
for (Value operand : {value}) {{
{name}Shapes.push_back(mlir::cast<RankedTensorType>(operand.getType()).getShape());
{name}Layouts.push_back(inputs[nextInput++]);\n}}"
                ),
                format!("{name}Shapes, {name}Layouts"),
            ),
        };
        lines.push(code);
        arguments.push(argument);
    }
    (lines, arguments)
}

fn interface(call: &LibraryCall) -> Result<String> {
    let class = class(call.signature);
    let (mut lines, mut arguments) = shapes_and_layouts(call);
    for stored in &call.stored {
        if let Some(list) = stored.as_array_ref() {
            arguments.push(list);
            continue;
        }
        lines.push(call.definition(stored, "", true)?);
        arguments.push(match stored.held {
            Held::Ints(_) => format!("{}({})", parameter_type(stored), stored.variable()),
            _ => stored.variable(),
        });
    }
    if takes_dtype(call) {
        let dtype = "detail::resolveOutputDtype(getOperation(), opConfig.outputLayout).getValue()";
        lines.push(format!("ttcore::DataType outputDtype = {dtype};"));
        arguments.push("outputDtype".into());
    }
    let (setup, arguments) = (lines.join("\n"), arguments.join(", ") + ", opConfig.outputLayout");
    Ok(format!(
        "llvm::Expected<op_model::OpConstraints> {class}::getOpConstraints({INTERFACE_PARAMETERS}, {RECORDS} liveRecords) {{
{setup}

return detail::constraintsDispatch(*this, liveRecords, {arguments});
}}

llvm::Expected<size_t> {class}::getOpRuntime({INTERFACE_PARAMETERS}) {{
{setup}

return opRuntimeCache().getOrCompute(op_model::OpModel<{class}>::getOpRuntime, *this, {arguments});
}}"
    ))
}

fn refusals(class: &str, reason: &str) -> String {
    let arguments = format!("getOperation(), detail::ReasonForLackOfSupport::{reason}");
    format!(
        "llvm::Expected<op_model::OpConstraints> {class}::getOpConstraints({INTERFACE_PARAMETERS}, {RECORDS} /*liveRecords*/) {{
return issueErrorForGetOpConstraints({arguments});
}}

llvm::Expected<size_t> {class}::getOpRuntime({INTERFACE_PARAMETERS}) {{
return issueErrorForGetOpRuntime({arguments});
}}"
    )
}
