//! From StableHLO to TTIR. The specs say what each op, composite and custom call becomes.

mod attributes;
mod regions;

use crate::expansion::Expansion;
use crate::passes::remove_dead_code;
use crate::{Catalogue, Composite, Legalization, inline};
use ir::{
    Attribute, Elements, Module, Operation, Result, Rewriter, Value, Values, bail, ensure, error,
};
use rustc_hash::FxHashMap;
use sim::{Graph, Traced};
use std::sync::Arc;

pub const COMPOSITE: &str = "stablehlo.composite";
const CUSTOM_CALL: &str = "stablehlo.custom_call";
const DIALECTS: [&str; 2] = ["stablehlo", "chlo"];

/// A spec sees the value of a constant operand that has at most this many elements, or repeats one.
const MAX_KNOWN_ELEMENTS: usize = 64;

/// The name under which specs know the op.
pub fn name_of(op: &Operation) -> &str {
    let named = |key| op.attribute(key).and_then(Attribute::as_str);
    let name = match &*op.name {
        COMPOSITE => named("name"),
        CUSTOM_CALL => named("call_target_name"),
        _ => None,
    };
    name.unwrap_or(&op.name)
}

pub fn is_stablehlo(op: &Operation) -> bool {
    DIALECTS.contains(&op.dialect())
}

/// Specs also name a few ops of other dialects, which count where they give tensors.
fn needs_conversion(op: &Operation, values: &Values, catalogue: &Catalogue) -> bool {
    let gives_tensors = || op.results.iter().all(|&it| values[it].as_tensor().is_some());
    is_stablehlo(op) || catalogue.stablehlo.iter().any(|it| op.is(it.name)) && gives_tensors()
}

/// Whether the module has an op that only [`convert`] takes.
pub fn is_in(module: &Module, catalogue: &Catalogue) -> bool {
    let is_foreign = |op: &Operation| {
        !matches!(op.dialect(), "ttir" | "ttnn") && needs_conversion(op, &module.values, catalogue)
    };
    module.functions().iter().flat_map(|function| function.children()).any(is_foreign)
}

/// Turns each composite that a spec names into TTIR. One that lacks an operand or an attribute
/// that the spec expects stays, since its decomposition still stands for it.
pub fn legalize_composites(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    let forms = Vec::from_iter(catalogue.composites);
    each_op(module, catalogue, &|converter, op, rewriter| {
        Ok(op.is(COMPOSITE) && converter.convert(op, &forms, rewriter)?.is_ok())
    })
}

/// Leaves no StableHLO. A composite that no spec takes, or takes only approximately, is inlined.
pub fn convert(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    let forms =
        catalogue.stablehlo.iter().chain(catalogue.composites).filter(|it| !it.is_approximate);
    let forms: Vec<_> = forms.collect();
    each_op(module, catalogue, &|converter, op, rewriter| {
        Ok(op.is(COMPOSITE) && converter.convert(op, &forms, rewriter)?.is_ok())
    })?;
    inline::inline_calls(module)?;
    each_op(module, catalogue, &|converter, op, rewriter| {
        if !needs_conversion(op, rewriter.values, catalogue) {
            return Ok(false);
        }
        converter
            .convert(op, &forms, rewriter)?
            .map(|()| true)
            .map_err(|cause| error!("cannot be converted to TTIR: {cause}"))
    })?;
    module.edit_functions(&mut |function, _| {
        remove_dead_code(function, catalogue);
        Ok(())
    })
}

/// Gives whether it has replaced the op.
type Replace<'a> = dyn Fn(&mut Converter, &Operation, &mut Rewriter) -> Result<bool> + 'a;

fn each_op(module: &mut Module, catalogue: &Catalogue, replace: &Replace) -> Result<()> {
    module.edit_functions(&mut |function, values| {
        let mut converter = Converter { catalogue, constants: FxHashMap::default() };
        Rewriter::run(function, values, &mut |rewriter, op| {
            if !replace(&mut converter, &op, rewriter).map_err(|error| op.blame(error))? {
                converter.note_constant(&op, rewriter.values);
                rewriter.operations.push(op);
            }
            Ok(())
        })
    })
}

/// The reason why no spec takes an op.
type Misfit = String;

struct Converter<'a> {
    catalogue: &'a Catalogue,
    constants: FxHashMap<Value, Arc<Elements>>,
}

impl Converter<'_> {
    fn traced<'g>(&self, g: &'g Graph, value: Value, values: &Values) -> Result<Traced<'g>> {
        match self.constants.get(&value) {
            Some(elements) => Ok(g.constant(elements)),
            None => Ok(g.input(values.tensor(value)?)),
        }
    }

    fn convert(
        &mut self,
        op: &Operation,
        forms: &[&Legalization],
        rewriter: &mut Rewriter,
    ) -> Result<Result<(), Misfit>> {
        let mut misfit = format!("no spec names `{}`", name_of(op));
        let mut composite_attributes = None;
        for form in forms.iter().filter(|it| it.name == name_of(op)) {
            let attributes = match &composite_attributes {
                Some(attributes) => attributes,
                None => composite_attributes.insert(self.attributes(op, forms, rewriter.values)?),
            };
            let g = Graph::default();
            let operands = op.operands.iter().map(|&it| self.traced(&g, it, rewriter.values));
            let composite = Composite::new(
                operands.collect::<Result<_>>()?,
                attributes.clone(),
                result_types(op, rewriter.values)?,
            );
            let outputs = match form.outputs(&g, &composite)? {
                Ok(outputs) => outputs,
                Err(cause) => {
                    misfit = format!("no spec takes this form of `{}`: it {cause}", form.name);
                    continue;
                }
            };
            let inputs =
                composite.operands.iter().map(|it| it.id()).zip(op.operands.iter().copied());
            let built = Expansion::new(self.catalogue, rewriter).of(
                &g,
                inputs,
                (&outputs, &composite.results),
                true,
            )?;
            for ((&result, value), output) in op.results.iter().zip(built).zip(outputs) {
                rewriter.replace(result, value);
                self.constants
                    .extend(known(&g, output, &rewriter.values[value]).map(|it| (value, it)));
            }
            return Ok(Ok(()));
        }
        Ok(Err(misfit))
    }

    /// The op's attributes in one flat list, with those that describe its regions.
    fn attributes(
        &self,
        op: &Operation,
        forms: &[&Legalization],
        values: &Values,
    ) -> Result<ir::Attributes> {
        ensure!(
            op.foreign_syntax.is_none() || !is_stablehlo(op),
            "is in a custom syntax that opc cannot read; write it in the generic syntax"
        );
        let mut attributes = attributes::flattened(op)?;
        for region in &op.regions {
            regions::describe(self, forms, region, values, &mut attributes)?;
        }
        Ok(attributes)
    }

    /// A constant that stays as it is may still be the operand of a composite.
    fn note_constant(&mut self, op: &Operation, values: &Values) {
        if let (Some(Attribute::Elements(elements)), [], &[result]) =
            (op.attribute("value"), &op.operands[..], &op.results[..])
            && values[result].as_tensor().is_some_and(|ty| ty.quantization().is_none())
            && elements.check_has_values().is_ok()
        {
            self.constants.insert(result, elements.clone());
        }
    }
}

fn result_types(op: &Operation, values: &Values) -> Result<Vec<Arc<ir::TensorType>>> {
    let ty = |&value| match values.tensor(value)? {
        ty if ty.is_complex() => bail!("has a {ty}, and complex numbers are not supported"),
        ty => Ok(ty.clone()),
    };
    op.operands.iter().try_for_each(|it| ty(it).map(drop))?;
    op.results.iter().map(ty).collect()
}

/// The value of `output`, if it is small or repeats one number, and follows from constants alone.
fn known(g: &Graph, output: Traced, ty: &ir::Type) -> Option<Arc<Elements>> {
    let ty = ty.as_tensor().filter(|ty| ty.quantization().is_none())?;
    let mut source = output;
    while let Some(&operand) =
        source.node().operands.first().filter(|_| source.node().primitive.is_view())
    {
        source = g.get(operand);
    }
    if let Some(number) = source.splat() {
        return Elements::new(ty.shape.clone(), ty.dtype(), &[ty.dtype().round(number)])
            .ok()
            .map(Arc::new);
    }
    let is_known = |node: &sim::Node| match &node.primitive {
        sim::Primitive::Input | sim::Primitive::Random { .. } => false,
        sim::Primitive::Constant(elements) if elements.check_has_values().is_err() => false,
        _ => node.shape.iter().product::<usize>() <= MAX_KNOWN_ELEMENTS,
    };
    let value = g
        .nodes()
        .iter()
        .all(is_known)
        .then(|| sim::evaluate(g, &[Vec::new()], &[output.id()]))?
        .ok()?;
    let bytes = value[0][0].cast(ty.dtype()).ok()?.to_bytes().ok()?;
    Elements::from_bytes(ty.shape.clone(), ty.dtype(), &bytes).ok().map(Arc::new)
}
