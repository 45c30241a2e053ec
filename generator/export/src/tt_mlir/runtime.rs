//! The device op in tt-mlir's runtime, and its header wherever the library is included.

use super::call::{LibraryCall, Side, field};
use super::family::Member;
use super::{Export, Patch, context, folders};
use crate::license;
use anyhow::Result;
use ir::Arity;
use model::{Home, Library};
use std::collections::BTreeMap;

const TARGET: &str = "::tt::target::ttnn";
const LOGGER: &str = "tt/runtime/detail/common/logger.h";
pub const CONVERSIONS: &str = "tt/runtime/detail/ttnn/operations/utils.h";
const HEADERS: [&str; 3] =
    [CONVERSIONS, "tt/runtime/detail/ttnn/ttnn.h", "tt/runtime/detail/ttnn/utils.h"];
const NAMESPACES: &str = "common debug detail flatbuffers llvm logger mlir operations runtime std target tt tt_metal ttml ttnn ttsl utils workaround";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some(op) = export.ttnn else { return Ok(()) };
    let call = LibraryCall::new(export, op)?;
    match Member::sharing_a_table(export) {
        Some(member) => member.add_runtime(patch),
        None => operation(export, &call, patch)?,
    }
    add_library(export, &call, patch);
    Ok(())
}

/// Has the tree compile the function, or include its header wherever it includes the library.
pub fn add_library(export: &Export, call: &LibraryCall, patch: &mut Patch) {
    let Library { home, header, .. } = &call.device.library.value;
    if let Home::Ttml { sources } = home {
        for source in sources {
            patch.ensure("ttml_sources", source, format!("  ${{TTML_SOURCE_DIR}}/{source}"));
        }
        return;
    }
    let from_operations = header.strip_prefix("ttnn/").filter(|it| it.starts_with("operations/"));
    let lists = [
        ("runtime_library_header", header.as_str()),
        ("op_model_library_header", header),
        ("precompiled_header", from_operations.unwrap_or(header)),
    ];
    let of_alchemist = ["alchemist_local_header", "alchemist_standalone_header"];
    let of_alchemist = of_alchemist.into_iter().filter(|it| export.tree.has_place(it));
    for (place, header) in lists.into_iter().chain(of_alchemist.map(|it| (it, header.as_str()))) {
        include(place, header, patch);
    }
}

pub fn include(place: &str, header: &str, patch: &mut Patch) {
    patch.ensure(place, &format!("{header}\""), format!("#include \"{header}\""));
}

fn operation(export: &Export, call: &LibraryCall, patch: &mut Patch) -> Result<()> {
    let (name, class) = (&call.signature.name, call.class.clone());
    let is_ttml = export.calls_ttml();
    let stem = format!("{}/{name}", if is_ttml { "ttml" } else { folders::runtime(export.spec) });
    let (path, scope) =
        (format!("runtime/lib/ttnn/operations/{stem}"), format!("operations::{}", namespace(name)));
    let guard = path.replace('/', "_").to_uppercase() + "_H";
    let header = render!("tt_mlir/runtime.h", { "license": license("//"), "guard": guard, "scope": scope, "class": class });
    patch.create(&format!("{path}.h"), header?);
    patch.create(&format!("{path}.cpp"), source(call, &stem, &scope)?);
    match is_ttml {
        true => patch.insert("ttml_runtime_sources", name, format!("  {name}.cpp")),
        false => patch.insert(
            "runtime_sources",
            name,
            format!("  ${{CMAKE_CURRENT_SOURCE_DIR}}/{stem}.cpp"),
        ),
    }
    patch.insert("executor_include", name, format!("#include \"operations/{stem}.h\""));

    let case = |body: String| format!("  case {TARGET}::OpType::{class}: {{\n{body}\n}}");
    let run = format!("return {scope}::run(op->type_as_{class}(), getContext());");
    patch.insert("executor_case", &class, case(run));
    if export.era.has_one_output_ref {
        let one = format!("tensorRef = opContext.type_as_{class}()->out();\n");
        let body = if call.has_one_result() { one } else { String::new() };
        patch.insert("output_ref", &class, case(body + "break;"));
    } else {
        patch.insert("output_refs", &class, case(output_refs(call, &class) + "break;"));
    }
    patch.insert("input_refs", &class, case(input_refs(call, &class) + "break;"));
    Ok(())
}

/// One that is called like a namespace in use there would hide it from every operation.
fn namespace(name: &str) -> String {
    let is_taken = NAMESPACES.split(' ').any(|it| it == name);
    if is_taken { format!("{name}_op") } else { field(name) }
}

fn source(call: &LibraryCall, stem: &str, scope: &str) -> Result<String> {
    render!("tt_mlir/runtime.cpp", {
        "license": license("//"), "stem": stem, "scope": scope, "headers": headers(call)?, "function": function(call)?,
    })
}

/// Those that `function` needs.
pub fn headers<'a>(call: &'a LibraryCall) -> Result<Vec<&'a str>> {
    let (passed, library) = (call.call(Side::Runtime)?, &call.device.library.value);
    let counts_outputs = !call.signature.results.is_empty() && !call.has_one_result();
    let logs = counts_outputs
        || passed.setup.iter().chain(&passed.arguments).any(|it| it.contains("LOG_ASSERT"));
    let own = library.is_ttml().then_some(&*library.header);
    Ok(own.into_iter().chain(logs.then_some(LOGGER)).chain(HEADERS).collect())
}

/// `run`, after the functions that it calls.
pub fn function(call: &LibraryCall) -> Result<String> {
    let (passed, library) = (call.call(Side::Runtime)?, &call.device.library.value);
    let invocation = format!("{}({})", call.function(), passed.arguments.join(", "));
    let (lambda, invocation) = passed.dispatched(Side::Runtime, invocation);
    let converters: BTreeMap<_, _> =
        call.structs().flat_map(|it| it.converters(Side::Runtime)).collect();
    render!("tt_mlir/runtime_function.cpp", {
        "converters": Vec::from_iter(converters.into_values()), "op": context::of(call),
        "setup": passed.setup, "lambda": lambda, "call": invocation,
        "function": library.cpp, "returns": library.returns, "places_as_result": call.places_as_result,
    })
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
