//! Turns each composite that a spec names into TTIR ops. One that lacks an operand or an
//! attribute that the spec expects stays, since its decomposition still stands for it.

use crate::{Catalogue, Composite};
use ir::{
    Attribute, DType, Elements, Module, Operation, Result, Rewriter, Type, Value, bail, ensure,
};
use rustc_hash::FxHashMap;
use sim::{Graph, NodeId, Primitive};
use std::sync::Arc;

pub const COMPOSITE: &str = "stablehlo.composite";

/// The attribute through which a spec learns how many results the composite has.
const RESULT_COUNT: &str = "result_count";

type Constants = FxHashMap<Value, Arc<Elements>>;

pub fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    module.edit_functions(&mut |function, values| {
        let mut constants = Constants::default();
        Rewriter::run(function, values, &mut |rewriter, op| {
            constants.extend(op.results.first().copied().zip(constant_of(&op)));
            let replaced = op.is(COMPOSITE)
                && legalize(&op, &constants, catalogue, rewriter).map_err(|it| op.blame(it))?;
            rewriter.operations.extend((!replaced).then_some(op));
            Ok(())
        })
    })
}

fn constant_of(op: &Operation) -> Option<Arc<Elements>> {
    let attribute = match &op.foreign_syntax {
        _ if !op.is("stablehlo.constant") => return None,
        Some(pieces) => ir::parse_attribute(pieces.first()?.trim()).ok()?,
        None => op.attribute("value")?.clone(),
    };
    if let Attribute::Elements(elements) = attribute { Some(elements) } else { None }
}

/// Whether it replaced `op`.
fn legalize(
    op: &Operation,
    constants: &Constants,
    catalogue: &Catalogue,
    rewriter: &mut Rewriter,
) -> Result<bool> {
    let name = op.attribute("name").and_then(Attribute::as_str);
    let found = catalogue
        .composites
        .iter()
        .find(|it| Some(it.name) == name && it.operands.contains(&op.operands.len()));
    let Some(legalization) = found else { return Ok(false) };

    let g = Graph::default();
    let operands = op.operands.iter().map(|operand| match constants.get(operand) {
        Some(elements) => Ok(g.constant(elements)),
        None => Ok(g.input(rewriter.values.tensor(*operand)?)),
    });
    let results = op.results.iter().map(|&result| rewriter.values.tensor(result).cloned());
    let mut attributes = op
        .attribute("composite_attributes")
        .and_then(Attribute::as_dictionary)
        .cloned()
        .unwrap_or_default();
    attributes.set(RESULT_COUNT, Attribute::number(op.results.len() as i128, DType::I64));
    let (operands, results) = (operands.collect::<Result<_>>()?, results.collect::<Result<_>>()?);
    let composite = Composite { operands, attributes, results, differs: false.into() };
    let outputs = g.checked((legalization.apply)(&g, &composite));
    if composite.differs.get() || outputs.as_ref().is_ok_and(|it| it.len() < op.results.len()) {
        return Ok(false);
    }

    let outputs: Vec<_> = outputs?.iter().take(op.results.len()).map(|it| it.id()).collect();
    for (&output, ty) in outputs.iter().zip(&composite.results) {
        let (declared, inferred) = (&ty.shape, g.get(output).sizes());
        ensure!(
            *declared == inferred,
            "has a result of shape {declared:?}, but its op gives {inferred:?}"
        );
    }
    let mut builder = CallBuilder {
        g: &g,
        built: composite
            .operands
            .iter()
            .map(|it| it.id())
            .zip(op.operands.iter().copied())
            .collect(),
        declared: outputs
            .iter()
            .copied()
            .zip(op.results.iter().map(|&it| rewriter.values[it].clone()))
            .collect(),
    };
    for (&output, &result) in outputs.iter().zip(&op.results) {
        let value = builder.value(output, rewriter)?;
        rewriter.replace(result, value);
    }
    Ok(true)
}

/// Creates an op for each recorded call that a value needs.
struct CallBuilder<'g> {
    g: &'g Graph,
    built: FxHashMap<NodeId, Value>,
    declared: FxHashMap<NodeId, Type>,
}

impl CallBuilder<'_> {
    fn value(&mut self, node: NodeId, rewriter: &mut Rewriter) -> Result<Value> {
        if let Some(&value) = self.built.get(&node) {
            return Ok(value);
        }
        let Primitive::Output { call, .. } = self.g.get(node).node().primitive else {
            bail!("cannot become TTIR: its spec computes something without calling an op");
        };
        let call = self.g.calls()[call].clone();
        let operands =
            call.op.operands.iter().map(|&it| self.value(it, rewriter)).collect::<Result<_>>()?;
        let ty = |output: &NodeId| {
            self.declared.get(output).cloned().unwrap_or_else(|| self.g.get(*output).ty().into())
        };
        let results = rewriter.create(
            call.op.name,
            operands,
            call.op.attributes,
            call.outputs.iter().map(ty).collect(),
        );
        self.built.extend(call.outputs.into_iter().zip(results));
        Ok(self.built[&node])
    }
}
