//! A spec's cases and its edge cases, each with its inputs, its golden and its lowered form.

use super::edges::{self, Edge, Special};
use super::fingerprint;
use crate::live::Live;
use backend::inputs::seeded_inputs;
use backend::run::{Engine, MeshTensor, run};
use backend::verdict::{Golden, Outcome};
use backend::{Catalogue, Program};
use emit::lit;
use ir::{DType, Elements, Number, Result};
use model::{Model, Run, Spec, Verdict};
use rayon::prelude::*;
use sim::{Graph, Primitive, Tensor};

pub struct Case {
    pub edge: Edge,
    /// Whether the spec has it as it is.
    pub is_own: bool,
    pub program: Program,
    pub inputs: Vec<MeshTensor>,
    /// `None` for an op without values.
    pub expected: Option<Vec<MeshTensor>>,
    /// Or why the compiler refuses it.
    pub lowered: Result<Program>,
    pub prints: fingerprint::Prints,
    pub traits: Traits,
    /// What a kernel that it calls is known to do with its infinities or its NaN.
    pub excuse: Option<String>,
}

/// What the formula does on one case's types.
#[derive(Default)]
pub struct Traits {
    pub contracts: bool,
    /// It turns a float into an integer, or draws at random: neither means anything for a NaN.
    needs_numbers: bool,
}

impl Traits {
    fn of(program: &Program, catalogue: &Catalogue) -> Result<Self> {
        let mut traits = Self::default();
        for (op, def) in
            program.operations().iter().filter_map(|op| Some((op, catalogue.def(&op.name)?)))
        {
            let g = Graph::on_mesh(program.mesh());
            let state = catalogue.traced_state(&g, op, program.values())?;
            let outputs: Vec<_> = (def.trace)(&g, &state)?.iter().map(|it| it.id()).collect();
            let (uses, nodes) = (g.use_counts(&outputs), g.nodes());
            let truncates = |from: usize, to: DType| nodes[from].dtype.is_float() && to.is_int();
            traits.needs_numbers |=
                outputs.iter().zip(&state.results).any(|(&id, ty)| truncates(id, ty.dtype()));
            for (node, _) in nodes.iter().zip(uses).filter(|(_, uses)| *uses > 0) {
                match node.primitive {
                    Primitive::Contract { .. } => traits.contracts = true,
                    Primitive::Random { .. } => traits.needs_numbers = true,
                    Primitive::Cast => {
                        traits.needs_numbers |= truncates(node.operands[0], node.dtype)
                    }
                    _ => {}
                }
            }
            traits.needs_numbers |=
                traits.contracts && state.results.iter().any(|ty| !ty.dtype().is_float());
        }
        Ok(traits)
    }
}

/// The first statement on `special` by `spec`, or by the spec of a device op in `lowered`.
fn excuse(model: &Model, spec: &Spec, lowered: &Program, special: Special) -> Option<String> {
    let stated = |spec: &Spec| match special {
        Special::Infinities => spec.unchecked.infinities.clone(),
        Special::NotNumbers => spec.unchecked.nan.clone(),
    };
    let called = || {
        lowered.inlined().ok()?.operations().iter().find_map(|op| {
            let reason = stated(model.spec(&model.ops.get(&*op.name)?.spec)?)?;
            Some(format!("it calls {}. {reason}", op.name))
        })
    };
    stated(spec).or_else(called)
}

/// An edge case is left out if the golden cannot run it, or gives nothing that a device could: all
/// NaN, a NaN made an integer, or 64-bit integers beyond 32 bits.
pub fn of(live: Live, spec: &Spec) -> Vec<Case> {
    let own = spec.runs.iter().filter(|run| matches!(run.verdict, Verdict::Accepted(_)));
    let own = own.map(|run| (Edge::from(run.clone()), true));
    let all: Vec<_> =
        own.chain(edges::of(live.model, spec).into_iter().map(|it| (it, false))).collect();
    let each = all.into_par_iter().filter_map(|(edge, is_own)| {
        let plain = (!edge.sprinkled.is_empty() && edge.special.is_none())
            .then(|| Edge { sprinkled: Vec::new(), ..edge.clone() });
        // A large integer may be no valid index, and the dtype is still to be tried.
        let case = Case::new(live, spec, edge, is_own).ok();
        case.or_else(|| Case::new(live, spec, plain?, false).ok())
            .filter(|it| is_own || it.is_meaningful(live.catalogue))
    });
    each.collect()
}

impl Case {
    fn new(
        live @ Live { model, catalogue, .. }: Live,
        spec: &Spec,
        edge: Edge,
        is_own: bool,
    ) -> Result<Self> {
        let op = &model.ops[&spec.op];
        let module = ir::parse(&lit::function(model, &op.signature, &edge.run))?;
        backend::verify(&module, catalogue)?;
        let program = Program::new(&module, module.function(None)?)?;
        let lowered = program.lowered(catalogue);
        ir::ensure!(
            !live.has_gaps(),
            "it is made again once the specs that it needs have been read"
        );
        let mut inputs = seeded_inputs(&program, catalogue, 0)?;
        let owners =
            edge.run.operands.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |_| at));
        for (position, (input, owner)) in inputs.iter_mut().zip(owners).enumerate() {
            if let Some((_, values)) = edge.sprinkled.iter().find(|(at, _)| *at == owner) {
                let shards = input.shards().iter().map(|it| sprinkled(it, values, position));
                *input = MeshTensor::per_chip(shards.collect::<Result<_>>()?);
            }
        }
        let golden = || run(&program, catalogue, Engine::Golden, inputs.clone(), &mut |_| Ok(()));
        let expected = op.formula.missing().is_none().then(golden).transpose()?;
        let prints = fingerprint::of_case(catalogue, &program, &inputs, lowered.as_ref().ok())?;
        let traits = Traits::of(&program, catalogue)?;
        let excuse = lowered
            .as_ref()
            .ok()
            .zip(edge.special)
            .and_then(|(it, special)| excuse(model, spec, it, special));
        Ok(Self { edge, is_own, program, inputs, expected, lowered, prints, traits, excuse })
    }

    pub fn name(&self) -> &str {
        &self.edge.run.name
    }

    fn is_meaningful(&self, catalogue: &Catalogue) -> bool {
        let is_all_nan = |it: &Tensor| {
            it.volume() > 0 && sim::Differences::between(it, it).not_numbers == it.volume()
        };
        let leaves_the_device = |it: &Tensor| {
            let held = (catalogue.device_dtype)(it.dtype());
            let fits = |value: &Number| {
                (held.int_range().0..=held.int_range().1).contains(&value.to_int())
            };
            held.is_int()
                && held.bits() < it.dtype().bits()
                && !it.values().is_ok_and(|it| it.iter().all(fits))
        };
        // Zeros make one by division.
        let mut sprinkled = self.edge.sprinkled.iter().flat_map(|(_, values)| values);
        let may_have_nan =
            self.edge.special.is_some() || sprinkled.any(|it| matches!(it, Number::Float(_)));
        let mut results = self.expected.iter().flatten().flat_map(MeshTensor::shards);
        !(may_have_nan && self.traits.needs_numbers
            || results.any(|it| is_all_nan(it) || leaves_the_device(it)))
    }

    pub fn golden<'a>(&'a self, catalogue: &'a Catalogue) -> Golden<'a> {
        let (inputs, results) = (self.inputs.clone(), self.expected.clone().unwrap_or_default());
        Golden {
            program: &self.program,
            catalogue,
            inputs,
            results,
            tolerance: self.edge.run.tolerance,
        }
    }

    /// What our simulator gets wrong, if the compiler takes the case.
    pub fn simulator_fault(&self, catalogue: &Catalogue) -> Option<String> {
        let lowered = self.lowered.as_ref().ok().filter(|_| self.expected.is_some())?;
        let results =
            run(lowered, catalogue, Engine::Simulator, self.inputs.clone(), &mut |_| Ok(()));
        match results.and_then(|it| self.golden(catalogue).judge(&it)) {
            Ok(verdicts) => {
                let mut numbered = verdicts.iter().enumerate();
                let (index, verdict) =
                    numbered.find(|(_, it)| matches!(it.outcome, Outcome::Disagrees(_)))?;
                Some(format!("result {index}: {verdict}"))
            }
            Err(error) => Some(error.message),
        }
    }

    /// The op's line, which has its attributes and its types.
    pub fn op_text(&self) -> String {
        let text = ir::print(self.program.module(), ir::PrintOptions::default());
        let line = text.lines().rfind(|line| line.contains("\"tt")).unwrap_or_default();
        line.trim().chars().take(400).collect()
    }

    /// The case as a function that holds its inputs, for `opc run`. `None` on a mesh.
    pub fn with_inputs(&self) -> Option<Run> {
        let mut run = self.edge.run.clone();
        for (input, given) in run.operands.iter_mut().flatten().zip(&self.inputs) {
            let [tensor] = given.shards() else { return None };
            let values = Elements::from_bytes(
                tensor.shape().to_vec(),
                tensor.dtype(),
                &tensor.to_bytes().ok()?,
            );
            (input.range, input.values) = (None, Some(values.ok()?.into()));
        }
        Some(run)
    }
}

/// Operand number `position` gets its values one place later than the operand before it, so that
/// they meet both each other and ordinary ones.
fn sprinkled(tensor: &Tensor, values: &[Number], position: usize) -> Result<Tensor> {
    let mut all = tensor.values()?;
    let (count, step) = (all.len(), (all.len() / 12) | 1);
    for (slot, &value) in values.iter().enumerate().take(count / 2) {
        all[(slot + position) * step % count] = value;
    }
    Tensor::from_values(tensor.shape(), tensor.dtype(), &all)
}
