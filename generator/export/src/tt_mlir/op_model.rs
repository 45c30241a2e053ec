//! The device op's queries of constraints and runtime, and the interface that leads to them.

use super::call::{Argument, Held, LibraryCall, Side, Stored, int_type, variable};
use super::family::Member;
use super::ods::banner;
use super::{Era, Export, Patch, context};
use anyhow::Result;
use emit::layers::MESH_BUILTINS;
use ir::Arity;
use model::Op;

const SHAPE: &str = "llvm::ArrayRef<int64_t>";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some((op, device)) = export.ttnn.filter(|(_, device)| device.no_model.is_none()) else {
        return Ok(());
    };
    let call = LibraryCall::new(export, (op, device))?;
    let (class, era) = (call.class.clone(), export.era);
    let titled = |title: &str, code: String| banner(&format!("{class}{title}")) + &code;
    let methods = match obstacle(export, op) {
        Some(reason) => {
            render!("tt_mlir/op_model_refusal.cpp", { "class": class, "reason": reason, "era": era })?
        }
        None if let Some(member) = Member::of(export) => member.add_op_model(era, patch)?,
        None => {
            call.structs().for_each(|it| it.add_to_op_model(patch));
            if export.calls_ttml() {
                super::runtime::include(
                    "op_model_library_header",
                    &device.library.value.header,
                    patch,
                );
            }
            let declaration = render!("tt_mlir/op_model.h", { "class": class, "parameters": parameters(&call), "era": era })?;
            patch.insert("op_model_declaration", &class, titled("", declaration) + "\n");
            patch.insert("op_model_definition", &class, titled("", definition(&call, era)?) + "\n");
            interface(&call, era)?
        }
    };

    let methods = titled(" - TTNN Op Model Interface", methods);
    call.source.insert(patch, "op_model_interface", &class, format!("\n{methods}"));
    Ok(())
}

/// For an op that gets no OpModel, in a tree that cannot exempt it.
pub fn decline(export: &Export, class: &str, patch: &mut Patch) -> Result<()> {
    let methods = render!("tt_mlir/op_model_refusal.cpp", { "class": class, "reason": "MissingMetalDefinition", "era": export.era })?;
    let title = banner(&format!("{class} - TTNN Op Model Interface"));
    patch.insert("op_model_interface", &format!("{class} refusal"), format!("\n{title}{methods}"));
    Ok(())
}

/// Why tt-mlir's OpModel cannot ask about the op.
fn obstacle(export: &Export, op: &Op) -> Option<&'static str> {
    if export.model.uses_builtin(op, MESH_BUILTINS) {
        return Some("NeedsMultiDevice");
    }
    // ttnn's query of constraints does not compile for a function that returns nothing.
    if op.signature.results.is_empty() && op.signature.in_place().is_empty() {
        return Some("NoNeedForConstraintAPI");
    }
    op.signature.operands.iter().all(|it| it.arity == Arity::Optional).then_some("NeedsMemoryIO")
}

pub fn answers(export: &Export) -> bool {
    export
        .ttnn
        .is_some_and(|(op, device)| device.no_model.is_none() && obstacle(export, op).is_none())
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

pub fn parameter_type(stored: &Stored) -> String {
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

fn definition(call: &LibraryCall, era: Era) -> Result<String> {
    let passed = call.call(Side::OpModel)?;
    let query = |query: &str, state: &str| {
        let query =
            format!("{query}({}, device, {state}{})", call.function(), passed.arguments.join(", "));
        let (lambda, query) = passed.dispatched(Side::OpModel, query);
        format!("{lambda}return {query};")
    };
    let constraints = match era.has_state {
        true => query("QUERY_OP_CONSTRAINTS_WITH_STATE", "initialStateOpt, "),
        false => query("QUERY_OP_CONSTRAINTS", ""),
    };
    render!("tt_mlir/op_model.cpp", {
        "op": context::of(call), "parameters": parameters(call), "setup": passed.setup,
        "anchor": anchor(call), "query": variable(&format!("{}_op_query", call.signature.name)),
        "constraints": constraints, "era": era,
        "runtime": query("QUERY_OP_RUNTIME", ""),
    })
}

/// What the interface passes to OpModel for a value, whose definition may go into `definitions`.
pub fn handed_over(
    call: &LibraryCall,
    stored: &Stored,
    definitions: &mut Vec<String>,
) -> Result<String> {
    if let Some(list) = stored.as_array_ref() {
        return Ok(list);
    }
    definitions.push(call.definition(stored, "", true)?);
    Ok(match stored.held {
        Held::Ints(_) => format!("{}({})", parameter_type(stored), stored.variable()),
        _ => stored.variable(),
    })
}

fn interface(call: &LibraryCall, era: Era) -> Result<String> {
    let mut definitions = Vec::new();
    let values = call.stored.iter().map(|it| handed_over(call, it, &mut definitions));
    let values = values.collect::<Result<Vec<_>>>()?;
    render!("tt_mlir/op_model_interface.cpp", {
        "op": context::of(call), "definitions": definitions, "values": values,
        "takes_dtype": takes_dtype(call), "era": era,
    })
}
