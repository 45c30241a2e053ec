//! `--convert-ttir-to-ttnn`

use super::copies::{cloned, write_back};
use super::dead_code;
use super::integers::saturated_elements;
use super::lowering::{Lowered, Lowering};
use crate::aliasing::Buffers;
use crate::effects::{Effects, ModuleEffects};
use crate::hoisted::{self, Kind};
use crate::mesh::{Mesh, Meshes};
use crate::pass_ops::{self, CPU_TYPECAST, GET_DEVICE, TO_TENSOR_SPEC, is_device};
use crate::{Catalogue, inline};
use ir::{
    Attribute, Element, Module, Operation, RETURN, Result, Rewriter, TensorType, Value, Values,
};
use ir::{bail, ensure};
use rustc_hash::FxHashMap;

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    inline::inline_calls(module)?;
    crate::settle_mesh(module, catalogue)?;
    let (meshes, effects) = (Meshes::of(module), ModuleEffects::of(module, catalogue));
    module.edit_functions(&mut |function, values| match Kind::of(function) {
        Some(Kind::Cpu) => {
            convert_signature(function, values, catalogue).map_err(|error| function.blame(error))
        }
        _ => {
            dead_code::remove(function, catalogue);
            let (mesh, effects) = (meshes.get(function), effects.within(function, values));
            super::wide_constants::check(function, values, catalogue, mesh)?;
            super::requirements::check(function, values, catalogue, (mesh, &effects))?;
            convert_function(function, values, catalogue, mesh, &effects)
        }
    })
}

/// Makes a CPU function take and return the device's dtypes, and convert them itself.
fn convert_signature(
    function: &mut Operation,
    values: &mut Values,
    catalogue: &Catalogue,
) -> Result<()> {
    let location = function.location.clone();
    let cast = |from, to| Operation {
        location: location.clone(),
        ..Operation::new(CPU_TYPECAST, vec![from], vec![to])
    };
    let (body, mut converted) = (&mut function.regions[0], Vec::new());
    for argument in &mut body.arguments {
        let inner = std::mem::replace(argument, in_device_dtype(*argument, values, catalogue)?);
        converted.extend((*argument != inner).then(|| cast(*argument, inner)));
    }
    let mut end = body.operations.split_off(body.operations.len() - 1);
    converted.append(&mut body.operations);
    for returned in &mut end[0].operands {
        let inner = std::mem::replace(returned, in_device_dtype(*returned, values, catalogue)?);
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
    effects: &Effects,
) -> Result<()> {
    let mut bindings = Bindings::new(catalogue, effects);
    let arguments = function.arguments().iter().map(|&argument| bindings.define(argument, values));
    let arguments = arguments.collect::<Result<_>>().map_err(|error| function.blame(error))?;
    function.regions[0].arguments = arguments;

    let open = pass_ops::get_device(values, mesh);
    let device = open.results[0];
    let mut conversions = FxHashMap::default();
    Rewriter::run(function, values, &mut |rewriter, op| {
        let mut lowering = Lowering::new(rewriter, catalogue, mesh, device, &mut conversions);
        bindings.convert(&mut lowering, &op).map_err(|error| op.blame(error))?;
        bindings.position += 1;
        Ok(())
    })?;
    dead_code::remove(function, catalogue);
    if mesh != [1, 1] || function.children().any(|op| op.operands.contains(&device)) {
        let location = function.location.clone();
        function.regions[0].operations.insert(0, Operation { location, ..open });
    }
    Ok(())
}

/// A value like `value`, in the device's dtype.
fn in_device_dtype(value: Value, values: &mut Values, catalogue: &Catalogue) -> Result<Value> {
    let ty = real_tensor(values, value)?;
    let dtype = (catalogue.device_dtype)(ty.dtype());
    let is_ready = (ty.element == Element::Plain(dtype) || ty.block_float().is_some())
        && ty.encoding.as_ref().is_none_or(|e| e.text.starts_with("#ttnn.ttnn_layout"));
    Ok(match is_ready {
        true => value,
        false => values.add(TensorType::with_layout(ty.shape.clone(), dtype, ty.layout())),
    })
}

/// The device value that stands for each value of the function. One that may change is in its
/// device dtype, and every write to it ends in that same device value.
struct Bindings<'a> {
    catalogue: &'a Catalogue,
    effects: &'a Effects,
    lowered: FxHashMap<Value, Lowered>,
    /// For a device value, the first value that it stood for.
    owners: FxHashMap<Value, Value>,
    buffers: Buffers<'a>,
    /// That of the op being converted.
    position: usize,
}

impl<'a> Bindings<'a> {
    fn new(catalogue: &'a Catalogue, effects: &'a Effects) -> Self {
        let (lowered, owners) = Default::default();
        Self { catalogue, effects, lowered, owners, buffers: Buffers::new(effects), position: 0 }
    }

    /// Gives `value` a device value of its own.
    fn define(&mut self, value: Value, values: &mut Values) -> Result<Value> {
        let defined = in_device_dtype(value, values, self.catalogue)?;
        let dtype = values.tensor(value)?.dtype();
        self.lowered.insert(value, Lowered { value: defined, dtype });
        self.owners.insert(defined, value);
        Ok(defined)
    }

    /// An op that lowers to nothing gives a device value that already stands for another.
    fn bind(&mut self, lowering: &mut Lowering, result: Value, mut output: Lowered) -> Result<()> {
        if self.effects.may_change(result) {
            output.value = lowering.settled(output)?;
        }
        if let Some(&owner) = self.owners.get(&output.value)
            && !self.buffers.try_share(result, owner, self.position)
        {
            output.value = cloned(lowering.rewriter, self.catalogue, output.value)?;
        }
        self.owners.entry(output.value).or_insert(result);
        self.lowered.insert(result, output);
        Ok(())
    }

    fn convert(&mut self, lowering: &mut Lowering, op: &Operation) -> Result<()> {
        match op.dialect() {
            "ttir" => self.convert_ttir(lowering, op),
            // The function opens the device once, at its start.
            _ if op.is(GET_DEVICE) => Ok(()),
            _ if self.catalogue.only_declares(&op.name) && !op.is(TO_TENSOR_SPEC) => {
                Err(self.catalogue.unknown_op(&op.name))
            }
            _ if crate::tiles::launched(op).is_some() => self.keep(lowering, op),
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
        let start = lowering.rewriter.operations.len();
        let mut outputs = lowering.ttir(&state.map(|operand| self.lowered[&operand]), &types)?;
        let changed = self.catalogue.changed_values(op);
        let targets: Vec<_> = changed.iter().map(|value| self.lowered[value].value).collect();
        self.spare_operands(lowering.rewriter, start, &targets, &mut outputs)?;
        let (results, written) = outputs.split_at(op.results.len());
        for (&result, &output) in op.results.iter().zip(results) {
            self.bind(lowering, result, output)?;
        }
        self.write_targets(lowering, start, written, &targets)
    }

    /// A device op may change an operand that its TTIR op only reads. The ops from `start` on then
    /// work on a clone.
    fn spare_operands(
        &self,
        rewriter: &mut Rewriter,
        start: usize,
        targets: &[Value],
        outputs: &mut [Lowered],
    ) -> Result<()> {
        let mut added = rewriter.operations.split_off(start);
        let mut clones = FxHashMap::default();
        for value in added.iter().flat_map(|op| self.catalogue.changed_values(op)) {
            let is_spared = self.owners.contains_key(&value) && !targets.contains(&value);
            if is_spared && !clones.contains_key(&value) {
                clones.insert(value, cloned(rewriter, self.catalogue, value)?);
            }
        }
        let operands = added.iter_mut().flat_map(|op| &mut op.operands);
        for value in operands.chain(outputs.iter_mut().map(|output| &mut output.value)) {
            *value = clones.get(value).copied().unwrap_or(*value);
        }
        rewriter.operations.append(&mut added);
        Ok(())
    }

    /// A write that is lowered through its formula leaves the new values in another tensor. One
    /// that lowers to nothing is copied too, which tells later passes that the caller keeps it.
    fn write_targets(
        &self,
        lowering: &mut Lowering,
        start: usize,
        written: &[Lowered],
        targets: &[Value],
    ) -> Result<()> {
        let added = lowering.rewriter.operations[start..].iter();
        let changed: Vec<_> = added.flat_map(|op| self.catalogue.changed_values(op)).collect();
        let mut sources = Vec::new();
        for (index, &output) in written.iter().enumerate() {
            let source = lowering.settled(output)?;
            sources.push(match targets[..index].contains(&source) {
                true => cloned(lowering.rewriter, self.catalogue, source)?,
                false => source,
            });
        }
        for (source, &target) in sources.into_iter().zip(targets) {
            if source != target || !changed.contains(&target) {
                write_back(lowering.rewriter, self.catalogue, source, target)?;
            }
            lowering.forget_conversions();
        }
        Ok(())
    }

    fn keep(&mut self, lowering: &mut Lowering, op: &Operation) -> Result<()> {
        let mut kept = op.clone();
        kept.operands.retain(|&operand| !is_device(&lowering.rewriter.values[operand]));
        for operand in &mut kept.operands {
            *operand = lowering.settled(self.lowered[operand])?;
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
