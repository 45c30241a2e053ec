//! Which steps of an op's formula its rules guard, so that a verifier need not check them.
//!
//! Few of them can be proved safe, so this searches for ops that fail there. It changes the cases at
//! random, and goes on from each changed one that is still valid.

mod sample;

use crate::{Body, Model, Op, Run, Verdict};
use formula::{Arguments, Const, Expr, Interpreter, Kind, Site, Step, Trail};
use sample::{Changes, Sample};
use sim::Graph;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError};

const TRIALS: usize = 2500;
/// A step that fewer trials get past is not known well enough.
const MIN_PASSES: usize = 40;
/// For all trials together. A long formula gets fewer of them, down to a tenth.
const MAX_STEPS: usize = 8_000_000;

#[derive(Default)]
pub struct Search {
    /// The steps that many ops get past, and that none fails.
    pub guarded: BTreeSet<Site>,
    /// For each step that fails although the rules hold, such an op and its error.
    pub gaps: Vec<String>,
}

impl Model {
    /// All the steps of the op and of those that it calls, but for what the op itself states.
    pub fn searched_steps(&self, op: &Op) -> BTreeSet<Site> {
        let mut sites = BTreeSet::new();
        self.walk(op, &mut |it| _ = sites.insert(it.site));
        &sites - &stated(op)
    }

    pub fn search(&self, op: &Op) -> Arc<Search> {
        let done = || self.searches.lock().unwrap_or_else(PoisonError::into_inner);
        let found = done().get(&op.def.name).cloned();
        found.unwrap_or_else(|| {
            let search = Arc::new(self.search_anew(op));
            done().insert(op.def.name.clone(), search.clone());
            search
        })
    }

    /// The step at which a case of the op fails, if one does.
    pub fn failing_step(&self, op: &Op, case: &Run) -> Option<Site> {
        let (g, trail) = (Graph::on_mesh(case.mesh.unwrap_or([1, 1])), Trail::default());
        let mut fields = case.fields(&op.signature, &g).ok()?;
        case.results.iter().enumerate().for_each(|(at, ty)| crate::declare(&mut fields, at, ty));
        run(&Interpreter::new(&self.ops, &g).leaving(&trail), op, &fields).err()?;
        trail.failed.get()
    }

    fn search_anew(&self, op: &Op) -> Search {
        let mut gaps = Vec::new();
        let (mut starts, mut changes) = (self.samples(op), Changes::new(self.constants(op)));
        let (mut passes, mut exposed, mut steps) = (BTreeMap::new(), stated(op), 0);
        let (cases, mut valid) = (starts.len(), starts.clone());
        for trial in (0..TRIALS).filter(|_| cases > 0) {
            let among = [&starts[..cases], &starts, &valid][trial % 3];
            let start = among[changes.below(among.len())].clone();
            let (sample, trail) = (changes.applied(&op.signature, start), Trail::default());
            let g = Graph::on_mesh(sample.mesh);
            let Ok(fields) = sample.fields(&op.signature, &g) else { continue };
            let interpreter = Interpreter::new(&self.ops, &g).leaving(&trail);
            let outcome = run(&interpreter, op, &fields);
            if let (Some(site), Err(error)) = (trail.failed.get(), &outcome)
                && exposed.insert(site)
            {
                gaps.push(format!("{}: {}", sample.text(&op.signature), error.message));
            }
            let is_valid = outcome.is_ok();
            let (mut passed, mut is_rare) = (trail.passed.take(), false);
            passed.sort();
            passed.dedup();
            for site in passed {
                let count = passes.entry(site).or_insert(0);
                *count += 1;
                is_rare |= *count < MIN_PASSES && *count * 8 < valid.len();
            }
            // One that takes a rare branch is changed further more often.
            starts.extend((is_valid && is_rare).then(|| sample.clone()));
            valid.extend(is_valid.then_some(sample));
            steps += interpreter.spent().unwrap_or(MAX_STEPS);
            match trial < TRIALS / 10 {
                true if steps > 4 * MAX_STEPS => return Search::default(),
                false if steps > MAX_STEPS => break,
                _ => {}
            }
        }
        passes.retain(|site, count| *count >= MIN_PASSES && !exposed.contains(site));
        Search { guarded: passes.into_keys().collect(), gaps }
    }

    /// The spec's valid cases, or for its device op the calls that they are lowered to.
    fn samples(&self, op: &Op) -> Vec<Sample> {
        let Some(spec) = self.spec(&op.spec) else { return Vec::new() };
        let (own, mut samples) = (&self.ops[&spec.op], Vec::new());
        for run in spec.runs.iter().filter(|it| matches!(it.verdict, Verdict::Accepted(_))) {
            let mesh = run.mesh.unwrap_or([1, 1]);
            let g = Graph::on_mesh(mesh);
            let Ok(mut fields) = run.fields(&own.signature, &g) else { continue };
            if spec.op == op.def.name {
                samples.extend(Sample::of(&op.signature, &fields, &run.results, mesh));
            } else if let Some(lowering) = spec.lowering.as_ref().and_then(Body::routine) {
                let declared = run.results.iter().enumerate();
                declared.for_each(|(index, ty)| crate::declare(&mut fields, index, ty));
                let interpreter = Interpreter::new(&self.ops, &g);
                let outputs = interpreter.run(lowering, &fields).ok().flatten();
                let outputs = outputs.and_then(|it| Interpreter::outputs(&it).ok());
                for call in interpreter.calls_made(&outputs.unwrap_or_default()) {
                    let results = Vec::from_iter(call.outputs.iter().map(|it| it.ty().into()));
                    let sample = || Sample::of(&op.signature, &call.fields, &results, mesh);
                    samples.extend((call.op == op.def.name).then(sample).flatten());
                }
            }
        }
        samples
    }

    /// What the op's rules and formulas compare with, or compute with.
    fn constants(&self, op: &Op) -> Vec<Const> {
        let mut constants = Vec::new();
        self.walk(op, &mut |it| {
            if let Kind::Const(constant) = &it.kind
                && !constants.contains(constant)
            {
                constants.push(constant.clone());
            }
        });
        constants
    }

    fn walk(&self, op: &Op, visit: &mut impl FnMut(&Expr)) {
        for op in self.reached(op) {
            let rules = op.verify.steps.iter().flat_map(Step::exprs);
            let formula = op.formula.routine().into_iter().flat_map(|it| it.exprs());
            let shapes = op.shapes.iter().flat_map(|it| it.1.exprs());
            rules.chain(formula).chain(shapes).for_each(|it| it.walk(visit));
        }
    }
}

fn run<'g>(interpreter: &Interpreter<'_, 'g>, op: &Op, fields: &Arguments<'g>) -> ir::Result<()> {
    interpreter.verify(&op.verify, fields)?;
    // Otherwise the results have nothing to do with the changed operands.
    if !op.signature.facts.is_empty() {
        interpreter.verify(&op.verify_results, fields)?;
    }
    interpreter.check_shapes(op, fields, &interpreter.all_outputs(op, &op.formula, fields)?)
}

/// The op's rules and the limits of its attributes.
fn stated(op: &Op) -> BTreeSet<Site> {
    let mut sites = BTreeSet::new();
    for step in op.verify.steps.iter().chain(&op.verify_results.steps) {
        if let Step::Require(rule) = step {
            sites.insert(rule.that.site);
        }
        for expr in step.exprs() {
            expr.walk(&mut |it| {
                let is_limit = matches!(&it.kind, Kind::Builtin(it, _) if ["axis", "@spread"].contains(&it.name));
                sites.extend((is_limit || matches!(it.kind, Kind::Fail(_))).then_some(it.site));
            });
        }
    }
    sites
}
