//! `--convert-ttir-to-ttnn`

use super::dead_code;
use super::lowering::{Lowered, Lowering, saturated_elements};
use crate::hoisted::{self, Kind};
use crate::mesh::{Mesh, Meshes};
use crate::pass_ops::{self, CPU_TYPECAST, GET_DEVICE, is_device};
use crate::{Catalogue, inline};
use ir::{
    Attribute, Element, Module, Operation, RETURN, Result, Rewriter, TensorType, Value, Values,
};
use ir::{bail, ensure};
use rustc_hash::FxHashMap;

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    inline::inline_calls(module)?;
    crate::settle_mesh(module, catalogue)?;
    let meshes = Meshes::of(module);
    module.edit_functions(&mut |function, values| match Kind::of(function) {
        Some(Kind::Cpu) => {
            convert_signature(function, values, catalogue).map_err(|error| function.blame(error))
        }
        _ => convert_function(function, values, catalogue, meshes.get(function)),
    })
}

/// Makes a CPU function take and return the device's dtypes, and convert them itself.
fn convert_signature(
    function: &mut Operation,
    values: &mut Values,
    catalogue: &Catalogue,
) -> Result<()> {
    let mut bindings = Bindings { catalogue, lowered: FxHashMap::default() };
    let location = function.location.clone();
    let cast = |from, to| Operation {
        location: location.clone(),
        ..Operation::new(CPU_TYPECAST, vec![from], vec![to])
    };
    let (body, mut converted) = (&mut function.regions[0], Vec::new());
    for argument in &mut body.arguments {
        let inner = std::mem::replace(argument, bindings.define(*argument, values)?);
        converted.extend((*argument != inner).then(|| cast(*argument, inner)));
    }
    let mut end = body.operations.split_off(body.operations.len() - 1);
    converted.append(&mut body.operations);
    for returned in &mut end[0].operands {
        let inner = std::mem::replace(returned, bindings.define(*returned, values)?);
        converted.extend((*returned != inner).then(|| cast(inner, *returned)));
    }
    body.operations = [converted, end].concat();
    Ok(())
}

fn convert_function(
    function: &mut Operation,
    values: &mut Values,
    catalogue: &Catalogue,
    mesh: Mesh,
) -> Result<()> {
    dead_code::remove(function, catalogue);
    let mut bindings = Bindings { catalogue, lowered: FxHashMap::default() };
    let arguments = function.arguments().iter().map(|&argument| bindings.define(argument, values));
    let arguments = arguments.collect::<Result<_>>().map_err(|error| function.blame(error))?;
    function.regions[0].arguments = arguments;

    let open = pass_ops::get_device(values, mesh);
    let device = open.results[0];
    let mut conversions = FxHashMap::default();
    Rewriter::run(function, values, &mut |rewriter, op| {
        let mut lowering = Lowering::new(rewriter, catalogue, mesh, device, &mut conversions);
        bindings.convert(&mut lowering, &op).map_err(|error| op.blame(error))
    })?;
    dead_code::remove(function, catalogue);
    if mesh != [1, 1] || function.children().any(|op| op.operands.contains(&device)) {
        let location = function.location.clone();
        function.regions[0].operations.insert(0, Operation { location, ..open });
    }
    Ok(())
}

/// The device value that stands for each value of the function, at this point in it.
struct Bindings<'a> {
    catalogue: &'a Catalogue,
    lowered: FxHashMap<Value, Lowered>,
}

impl Bindings<'_> {
    /// A new value like `value`, in the device's dtype.
    fn define(&mut self, value: Value, values: &mut Values) -> Result<Value> {
        let ty = real_tensor(values, value)?;
        let (dtype, device_dtype) = (ty.dtype(), (self.catalogue.device_dtype)(ty.dtype()));
        let is_ready = ty.element == Element::Plain(device_dtype)
            && ty.encoding.as_ref().is_none_or(|e| e.text.starts_with("#ttnn.ttnn_layout"));
        let defined = match is_ready {
            true => value,
            false => {
                values.add(TensorType::with_layout(ty.shape.clone(), device_dtype, ty.layout()))
            }
        };
        self.lowered.insert(value, Lowered { value: defined, dtype });
        Ok(defined)
    }

    fn convert(&mut self, lowering: &mut Lowering, op: &Operation) -> Result<()> {
        match op.dialect() {
            "ttir" => self.convert_ttir(lowering, op),
            // The function opens the device once, at its start.
            _ if op.is(GET_DEVICE) => Ok(()),
            dialect if dialect == "ttnn" || op.is(RETURN) || hoisted::is_call(op) => {
                self.keep(lowering, op)
            }
            dialect => bail!("cannot be lowered: only TTIR ops can, and this one is of {dialect}"),
        }
    }

    fn convert_ttir(&mut self, lowering: &mut Lowering, op: &Operation) -> Result<()> {
        let values = &*lowering.rewriter.values;
        let mut state = self.catalogue.op_state(op, values)?;
        for (name, attribute) in state.attributes.clone().iter() {
            if let Attribute::Elements(elements) = attribute {
                state.attributes.set(
                    name.clone(),
                    Attribute::Elements(saturated_elements(self.catalogue, elements)?),
                );
            }
        }
        op.results.iter().try_for_each(|&result| real_tensor(values, result).map(drop))?;
        let types = op.operands.iter().map(|&operand| real_tensor(values, operand).cloned());
        let types = types.collect::<Result<Vec<_>>>()?;
        let outputs = lowering.ttir(&state.map(|operand| self.lowered[&operand]), &types)?;
        let targets = op.results.iter().copied().chain(self.catalogue.changed_values(op));
        self.lowered.extend(targets.zip(outputs));
        Ok(())
    }

    fn keep(&mut self, lowering: &mut Lowering, op: &Operation) -> Result<()> {
        let mut kept = op.clone();
        kept.operands.retain(|&operand| !is_device(&lowering.rewriter.values[operand]));
        for operand in &mut kept.operands {
            let lowered = self.lowered[operand];
            let value = lowering.settled(lowered)?;
            self.lowered.insert(std::mem::replace(operand, value), Lowered { value, ..lowered });
        }
        if self.catalogue.ttnn_op(&op.name).is_some_and(|op| op.takes_device) {
            kept.operands.push(lowering.device);
        }
        if !self.catalogue.changed_values(op).is_empty() {
            lowering.forget_conversions();
        }
        for result in &mut kept.results {
            *result = self.define(*result, lowering.rewriter.values)?;
        }
        lowering.rewriter.operations.push(kept);
        Ok(())
    }
}

fn real_tensor(values: &Values, value: Value) -> Result<&TensorType> {
    let ty = values.tensor(value)?;
    ensure!(
        !matches!(ty.element, Element::Complex(_)),
        "has a {ty}: complex numbers cannot be lowered"
    );
    Ok(ty)
}
