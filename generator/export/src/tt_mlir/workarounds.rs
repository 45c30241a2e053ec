//! What a device op demands of its tensors: the factory method, and the op's hook to it.

use super::names::getter;
use super::target::{Source, Stage};
use super::{Export, Patch};
use crate::contains_words;
use anyhow::{Result, bail};
use emit::cpp::{Accessors, Code, Printer, Value};
use formula::{Expr, Kind, Ty};
use heck::ToLowerCamelCase;
use ir::{Arity, DType};
use model::{Demand, Device, Field, LibraryArg, Op, Target};

const EMPTY: &str = "TTNNOperandsWorkarounds::createEmptyTTNNOperandsWorkarounds";

fn has_any(device: &Device) -> bool {
    device
        .workarounds
        .value
        .iter()
        .flat_map(|it| &it.demands)
        .any(|it| !matches!(it, Demand::Anywhere))
}

fn operand_index(op: &Op, operand: &Expr) -> Option<usize> {
    match &operand.kind {
        Kind::Field(Field::Operand(index)) => Some(*index),
        Kind::Local(binding) => op.signature.operands.iter().position(|it| it.name == binding.name),
        _ => None,
    }
}

/// tt-mlir meets a demand with a converted tensor, and copies nothing back.
pub fn reach_written_operand(op: &Op, device: &Device) -> bool {
    device.workarounds.value.iter().any(|workaround| {
        let Target::Operand(operand) = &workaround.target else { return false };
        operand_index(op, operand).is_some_and(|at| op.signature.operands[at].in_place)
            && workaround.demands.iter().any(|it| !matches!(it, Demand::Anywhere))
    })
}

pub fn factory(class: &str) -> String {
    format!("create{class}OperandsWorkarounds")
}

/// The op's method, which calls the factory.
pub fn method(class: &str, device: &Device) -> Option<String> {
    has_any(device).then(|| {
        format!(
            "wa::TTNNOperandsWorkarounds getOperandsWorkarounds() {{
      return wa::TTNNOperandsWorkaroundsFactory::{}(
          getOperation());
    }}",
            factory(class)
        )
    })
}

/// The part of the op's definition.
pub fn hook(class: &str, device: &Device) -> Option<String> {
    method(class, device).map(|it| format!("  let extraClassDeclaration = [{{\n    {it}\n  }}];"))
}

fn note_faults(export: &Export, patch: &mut Patch) {
    let Some(name) = &export.spec.device else { return };
    for workaround in &export.model.devices[name].workarounds.value {
        if let Target::Fault(effect) = &workaround.target {
            patch.note(format!("the tree will not refuse this fault of {name}: {effect}"));
        }
    }
}

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    note_faults(export, patch);
    let Some((op, device)) = export.ttnn.filter(|(_, device)| has_any(device)) else {
        return Ok(());
    };
    let (source, signature) = (Source::new(export, Stage::Ttir), &op.signature);
    let class = export.definitions.class(signature);
    let (factory, name) = (factory(&class), &signature.name);
    let mut printer = source.printer("op->getContext()", &format!("return {EMPTY}(op);"));
    // The interface asks for the workarounds before the op has been verified.
    printer.checks = true;
    let typed = printer.declare(
        "auto",
        &class,
        &Code::atom(format!("mlir::cast<ttnn::{class}>(op)"), Ty::Opaque),
    );
    let owner = format!("{typed}.");
    printer.read_fields(signature, Accessors { op: &owner, values: &owner });
    printer.steps(&device.workarounds.steps);

    let variable = |name: &str| format!("{name}_workaround").to_lower_camel_case();
    let ports = || signature.operands.iter().chain(&signature.results);
    printer.does(ir::join(
        ports().map(|it| format!("TTNNOperandWorkarounds {};\n", variable(&it.name))),
        "",
    ));
    let mut retyped = Vec::new();
    for workaround in &device.workarounds.value {
        let (port, tensor) = match &workaround.target {
            Target::Fault(_) => continue,
            Target::EachResult => (&signature.results[0], printer.results[0].clone()),
            Target::Result(index) => (&signature.results[*index], printer.results[*index].clone()),
            Target::Operand(operand) => {
                let Some(index) = operand_index(op, operand) else {
                    bail!("a workaround's operand is not one of the op's")
                };
                (&signature.operands[index], printer.fields[&Field::Operand(index)].clone())
            }
        };
        let applies =
            workaround.when.as_ref().map_or(Code::bool(true), |when| printer.expression(when));
        let (mut is_there, mut tensor) = (tensor.presence().0, tensor.presence().1.clone());
        if let Value::Code(_) = tensor {
            (is_there, tensor) =
                (printer.length(&tensor).at_least(1), printer.entry(&tensor, &Code::int(0)));
        }
        let (dtype, variable) = (printer.tensor(&tensor).dtype, variable(&port.name));
        printer.when(&applies.and(&is_there), |printer| {
            workaround.demands.iter().for_each(|it| demand(printer, &variable, &dtype, it));
        });
        if workaround.demands.iter().any(|it| matches!(it, Demand::DTypes(_))) {
            retyped.push((variable, dtype, port.arity));
        }
        if workaround.demands.iter().any(|it| matches!(it, Demand::HeightSharded(_))) {
            patch.note(format!("tt-mlir's workarounds cannot say over how many cores `{}` of ttnn.{name} is sharded", port.name));
        }
    }
    for (index, dtype) in natural_dtypes(&mut printer, op, device).iter().enumerate() {
        let own = variable(&signature.results[index].name);
        let origin = retyped
            .iter()
            .find(|(_, from, arity)| *arity == Arity::One && dtype.derives_from(from));
        if let Some((origin, ..)) = origin.filter(|_| retyped.iter().all(|(it, ..)| *it != own)) {
            printer.does(format!(
                "{own}.tensorDataTypeWorkaround = {origin}.tensorDataTypeWorkaround;"
            ));
        }
    }

    let additions = ports().enumerate().map(|(at, port)| {
        let side = if at < signature.operands.len() { "Input" } else { "Output" };
        (port, format!(".add{side}OperandWorkaround({})", variable(&port.name)))
    });
    if ports().all(|it| it.arity == Arity::One) {
        printer
            .does(format!("\nreturn {EMPTY}(){};", ir::join(additions.map(|(_, call)| call), "")));
    } else {
        printer.does(format!("\nauto operandsWorkarounds = {EMPTY}();"));
        for (port, call) in additions {
            let (got, call) =
                (format!("{owner}{}()", getter(&port.name)), format!("operandsWorkarounds{call};"));
            printer.does(match port.arity {
                Arity::One => call,
                Arity::Optional => format!("if ({got}) {{\n{call}\n}}"),
                Arity::Variadic => {
                    format!("for (size_t i = 0; i < {got}.size(); ++i) {{\n{call}\n}}")
                }
            });
        }
        printer.does("return operandsWorkarounds;");
    }

    let body = printer.finish()?.text;
    let comment =
        format!("// Factory method to create a set of workarounds for {name} op operands.");
    let text = format!(
        "{comment}\nTTNNOperandsWorkarounds TTNNOperandsWorkaroundsFactory::{factory}(mlir::Operation *op) {{\n{body}}}\n\n"
    );
    source.insert(patch, "workaround", &factory, text);
    patch.claim("workaround_declaration", &factory);
    let declaration = format!(
        "\n  // Create workarounds for {name} op operands.\n  static TTNNOperandsWorkarounds {factory}(mlir::Operation *op);"
    );
    patch.insert("workaround_declaration", &factory, declaration);
    let registration = format!(
        "        // {class}'s kernel rejects what its workarounds convert.\n        ttnn::{class}::getOperationName(),"
    );
    let listed = format!("{class}::getOperationName()");
    if !export.is_adopted
        || !contains_words(&export.tree.original("workaround_registration")?, &listed)
    {
        patch.insert("workaround_registration", &class, registration);
    }
    Ok(())
}

/// The dtypes that the kernel gives its results, unless it is told which to give.
fn natural_dtypes(printer: &mut Printer, op: &Op, device: &Device) -> Vec<Code> {
    let is_told =
        device.library.value.params.iter().any(|it| matches!(it.arg, LibraryArg::ResultDType));
    let mut dtypes = Vec::new();
    if let Some(formula) = op.formula.routine().filter(|_| !is_told) {
        printer.taking_for_granted(|printer| {
            printer.steps(&formula.steps);
            let mut outputs = printer.value(&formula.value);
            if op.signature.gives_list() {
                outputs = printer.entry(&outputs, &Code::int(0));
            }
            dtypes.extend(
                outputs
                    .outputs()
                    .iter()
                    .take(op.signature.results.len())
                    .map(|it| printer.tensor(it).dtype),
            );
        });
    }
    dtypes
}

/// A `ttcore::DataType`.
pub fn data_type(dtype: &Code) -> String {
    let (kind, known) = match dtype.as_dtype() {
        Some(it @ DType::Bf16) => ("BFloat", it),
        Some(it @ (DType::F16 | DType::F32)) => ("Float", it),
        Some(it @ (DType::I32 | DType::Si32)) => ("Int", it),
        Some(it @ (DType::Ui8 | DType::Ui16 | DType::Ui32)) => ("UInt", it),
        _ => return format!("ttcore::elementTypeToDataType({dtype})"),
    };
    format!("ttcore::DataType::{kind}{}", known.bits())
}

fn demand(printer: &mut Printer, variable: &str, dtype: &Code, demand: &Demand) {
    let memory_layout = |name: &str| {
        format!("TensorMemoryLayoutAttr::get(op->getContext(), TensorMemoryLayout::{name})")
    };
    let settings = match demand {
        Demand::DTypes(allowed) => {
            let value = match printer.value(allowed) {
                Value::Items(types, _) => {
                    let types: Vec<_> =
                        types.iter().map(|it| data_type(&printer.code(it))).collect();
                    match &types[..] {
                        [only] => only.clone(),
                        _ => format!("getDataTypeWorkaround({dtype}, {{{}}})", types.join(", ")),
                    }
                }
                types => {
                    let convert = "[](Type type) { return ttcore::elementTypeToDataType(type); }";
                    format!(
                        "getDataTypeWorkaround({dtype}, llvm::map_to_vector({}, {convert}))",
                        printer.code(&types)
                    )
                }
            };
            vec![("DataType", value)]
        }
        Demand::Tile => vec![("Layout", "Layout::Tile".to_owned())],
        Demand::RowMajor => vec![("Layout", "Layout::RowMajor".to_owned())],
        Demand::Memory("Host") => vec![
            ("BufferType", "BufferType::SystemMemory".to_owned()),
            ("MemoryLayout", "TensorMemoryLayoutAttr()".to_owned()),
        ],
        Demand::Memory(memory) => vec![
            ("BufferType", format!("BufferType::{}", memory.to_uppercase())),
            ("MemoryLayout", memory_layout("Interleaved")),
        ],
        Demand::HeightSharded(_) => vec![
            ("BufferType", "BufferType::L1".to_owned()),
            ("MemoryLayout", memory_layout("HeightSharded")),
        ],
        Demand::Anywhere => Vec::new(),
    };
    for (property, value) in settings {
        printer.does(format!("{variable}.tensor{property}Workaround = {value};"));
    }
}
