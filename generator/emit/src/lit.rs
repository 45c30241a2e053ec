//! Each spec's cases as MLIR files that `FileCheck` judges. The generated tests read them too.

use super::{File, notice, render};
use anyhow::Result;
use ir::{Attribute, Attributes, DType, Module, OpState, Operation, PrintOptions, Region, Values};
use model::{Body, Input, Model, Run, Signature, Spec, Verdict};
use serde_json::{Value, json};

pub fn files(model: &Model, spec: &Spec) -> Result<Vec<File>> {
    let signature = &model.ops[&spec.op].signature;
    let (mut accepted, mut rejected) = (Vec::new(), Vec::new());
    for run in &spec.runs {
        let function = function(model, signature, run);
        match &run.verdict {
            Verdict::Accepted(device_ops) => {
                // The passes convert dtypes in their own way.
                let device_ops = Vec::from_iter(
                    device_ops.iter().filter(|it| *it != backend::pass_ops::TYPECAST),
                );
                accepted.push(
                    json!({ "name": run.name, "function": function, "device_ops": device_ops }),
                );
            }
            Verdict::Rejected(reason) => {
                let reason = reason.split("RUN:").next().unwrap_or_default();
                rejected.push(json!({ "function": function, "reason": reason }));
            }
        }
    }
    let lowers = spec.lowering.as_ref().and_then(Body::missing).is_none();
    let linalg = super::layers::not_on_the_cpu(model, spec).is_none();
    let tile_op = model.tiles.get(&spec.name).and_then(|path| path.last_op(&model.tiles));
    let tile_op = tile_op.map(|name| format!("d2m.tile_{name}"));
    let file = |suffix: &str, template, cases: Vec<Value>| {
        let context = json!({ "notice": notice(&spec.path), "op": spec.op, "lowers": lowers, "linalg": linalg, "tile_op": tile_op, "cases": cases });
        Ok(File::generated(
            &format!("tests/lit/{}{suffix}.mlir", spec.name),
            render(template, &context)?,
        ))
    };
    let valid = file("", support::embed!("templates/cases.mlir.tera"), accepted);
    let invalid = (!rejected.is_empty())
        .then(|| file(".invalid", support::embed!("templates/rejected.mlir.tera"), rejected));
    [valid].into_iter().chain(invalid).collect()
}

/// The text of a function that applies the op once, and returns its outputs.
pub fn function(model: &Model, signature: &Signature, run: &Run) -> String {
    let (function, values) = application(model, signature, run);
    function_text(function, values)
}

/// That function, before it is printed.
pub fn application(model: &Model, signature: &Signature, run: &Run) -> (Operation, Values) {
    let mut values = Values::default();
    let mut add = |ty: &std::sync::Arc<ir::TensorType>| values.add(ir::Type::Tensor(ty.clone()));
    let groups: Vec<Vec<_>> =
        run.operands.iter().map(|inputs| inputs.iter().map(|it| add(&it.ty)).collect()).collect();
    let results: Vec<_> = run.results.iter().map(add).collect();
    let arities: Vec<_> = signature.operands.iter().map(|operand| operand.arity).collect();
    let state = OpState::new("", &arities, &groups.iter().map(Vec::as_slice).collect::<Vec<_>>());

    let mut op = Operation::new(signature.full_name(), state.operands.clone(), results.clone());
    op.properties = state.attributes;
    for (attr, value) in signature.attrs.iter().zip(&run.attrs) {
        value
            .iter()
            .for_each(|value| op.properties.set(attr.name.as_str(), attr.ty.attribute(value)));
    }
    let mut operations = Vec::new();
    if model
        .devices
        .get(&signature.full_name())
        .is_some_and(|device| device.library.value.takes_device())
    {
        operations.push(backend::pass_ops::get_device(&mut values, run.mesh.unwrap_or([1, 1])));
        op.operands.extend(&operations[0].results);
    }
    operations.push(op);

    let changed = signature.in_place().into_iter().flat_map(|index| groups[index].clone());
    let returned = results.into_iter().chain(changed).collect();
    let mut function =
        Operation::function(&run.name, Region::new(state.operands, operations), returned, &values);
    function.set_entry_attributes(
        "arg_attrs",
        run.operands.iter().flatten().map(input_attributes).collect(),
    );
    if let Some(tolerance) = run.tolerance {
        function.attributes.set("opsmith.tolerance", Attribute::number(tolerance, DType::F64));
    }
    if let Some(mesh) = run.mesh {
        function
            .attributes
            .set("opsmith.mesh", Attribute::dense_array(mesh.map(|it| it as i128), DType::I64));
    }
    (function, values)
}

pub fn function_text(function: Operation, values: Values) -> String {
    let module = ir::print(
        &Module::new(vec![function], values),
        PrintOptions { generic: false, locations: false, local_scope: false },
    );
    let inside = module.lines().filter_map(|line| line.strip_prefix("  "));
    // The function stands alone, so its layouts are written out.
    let aliases = module.lines().filter(|line| line.starts_with('#'));
    let text = aliases
        .filter_map(|line| line.split_once(" = "))
        .fold(ir::join(inside, "\n"), |text, (alias, layout)| {
            text.replace(&format!(", {alias}>"), &format!(", {layout}>"))
        });
    // In a string, this is the same text to MLIR, and no longer a command to a test runner.
    text.replace("RUN:", "RUN\\3A")
}

pub(crate) fn input_attributes(input: &Input) -> Attributes {
    let mut attributes = Attributes::default();
    let range = input.range.and_then(|[low, high]| {
        let [low, high] = [low, high]
            .map(|bound| Attribute::number(bound, DType::F64).to_string().replace(" : f64", ""));
        ir::parse_attribute(&format!("array<f64: {low}, {high}>")).ok()
    });
    range.into_iter().for_each(|range| attributes.set("opsmith.range", range));
    input
        .values
        .iter()
        .for_each(|values| attributes.set("opsmith.values", Attribute::Elements(values.clone())));
    attributes
}
