//! Runs both sides of an op's folds, patterns and fusions, on seeded and edge inputs.

use super::random_ops::{self, Dice};
use super::{Outcome, Rewrite, Suite, text};
use crate::expansion::Expansion;
use crate::inputs::seeded_inputs;
use crate::run::{Engine, MeshTensor, run};
use crate::simplify::fusing::shapes::{Spelling, spelled};
use crate::verdict::Golden;
use crate::{Program, passes, verify};
use dialect::{PassDef, Pattern};
use ir::{DType, Module, Number, Result, Rewriter, TensorType, bail, ensure, error};
use sim::{Graph, Tensor, meta};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The search for functions that a rewrite applies to ends at either count.
const MATCHES: usize = 48;
const ATTEMPTS: u64 = 4000;

/// A function that a fold or a pattern applies to.
pub struct Example {
    pub rewrite: String,
    pub on: String,
    pub function: String,
    /// Those that are left afterwards, in order.
    pub ops: Vec<String>,
    /// How many of the first of them the function had in that place before.
    pub kept: usize,
}

fn edge_values(dice: &mut Dice, ty: &TensorType) -> Result<MeshTensor> {
    let dtype = ty.dtype();
    let edges =
        [0.0, -0.0, 1.0, -1.0, 2.5, -3.0, 1e-3, 300.0, -70001.0, f64::NAN].map(Number::Float);
    let edges =
        [&edges[..], &[meta::lowest(dtype), meta::highest(dtype), Number::Int((1 << 24) + 1)]]
            .concat();
    let values = Vec::from_iter((0..ty.volume()).map(|_| dtype.round(dice.pick(&edges))));
    Ok(Tensor::from_values(&ty.shape, dtype, &values)?.into())
}

impl Suite<'_> {
    pub(super) fn rewrites(&self) -> Outcome {
        self.manifest.rewrites.iter().try_for_each(|rewrite| {
            let place = rewrite
                .line
                .map_or(rewrite.path.clone(), |line| format!("{}:{line}", rewrite.path));
            self.rewrite(rewrite)
                .map_err(|error| format!("{place}: `{}` {}", rewrite.name, error.message))
        })
    }

    fn rewrite(&self, rewrite: &Rewrite) -> Result<()> {
        let matches = self.each_match(rewrite, &mut |before, after| {
            verify(after.module(), self.catalogue)
                .map_err(|it| it.context("gives invalid IR"))
                .and_then(|()| self.keeps_values(before, after, true))
        })?;
        ensure!(
            matches > 0,
            "applies to none of {ATTEMPTS} random functions of its ops; give it an `example`"
        );
        Ok(())
    }

    /// For each rewrite, the simplest function in which no other changes which ops are left.
    pub(super) fn examples(&self) -> Result<Vec<Example>> {
        let ops =
            |it: &Program| Vec::from_iter(it.operations().iter().map(|op| op.name.to_string()));
        let (registry, mut examples) = ((self.catalogue.registry)(), Vec::new());
        for rewrite in &self.manifest.rewrites {
            let mut found = Vec::new();
            self.each_match(rewrite, &mut |before, after| {
                if rewrite.on.starts_with("ttnn.") != before.is_lowered() {
                    return Ok(());
                }
                let mut simplified = before.clone();
                registry
                    .pass("canonicalize")
                    .map(|it| registry.apply(simplified.module_mut(), it))
                    .transpose()?;
                if ops(&simplified) == ops(after) && ops(before) != ops(after) {
                    let mut shown = before.clone();
                    // tt-mlir's verifiers count on a layout for each tensor of a device op.
                    if before.is_lowered() {
                        passes::run(
                            shown.module_mut(),
                            &[passes::LAYOUT],
                            self.catalogue,
                            &mut |_, _| {},
                        )?;
                    }
                    let function = super::samples::nameless(&shown);
                    // Another compiler may fold an op that keeps its type before the rewrite sees it.
                    let keeps_type = |op: &&ir::Operation| {
                        let ty = |list: &[ir::Value]| list.first().map(|&it| &before.values()[it]);
                        ty(&op.operands) == ty(&op.results)
                    };
                    let oddities =
                        function.matches("tensor<").count() - function.matches("xf32>").count();
                    let oddities =
                        (before.operations().iter().filter(keeps_type).count(), oddities);
                    let kept =
                        ops(before).into_iter().zip(ops(after)).take_while(|it| it.0 == it.1);
                    found.push(((oddities, function.len()), function, ops(after), kept.count()));
                }
                Ok(())
            })?;
            examples.extend(found.into_iter().min().map(|(_, function, ops, kept)| Example {
                rewrite: rewrite.name.clone(),
                on: rewrite.on.clone(),
                function: format!("func.func @{}{function}", rewrite.name),
                ops,
                kept,
            }));
        }
        Ok(examples)
    }

    /// Shows `visit` functions before and after the rewrite has applied to them, and counts them.
    fn each_match(
        &self,
        rewrite: &Rewrite,
        visit: &mut dyn FnMut(&Program, &Program) -> Result<()>,
    ) -> Result<usize> {
        let (catalogue, registry) = (self.catalogue, (self.catalogue.registry)());
        let pattern = registry
            .op(&rewrite.on)
            .and_then(|def| def.folds.iter().find(|it| it.name == rewrite.name));
        let pattern = pattern.ok_or_else(|| error!("is not in this build"))?.clone();
        let has_applied = Arc::new(AtomicBool::new(false));
        let noted = has_applied.clone();
        let noting = Pattern::new(&rewrite.name, &rewrite.on, move |ir, op| {
            (pattern.rewrite)(ir, op)
                .inspect(|&applies| _ = noted.fetch_or(applies, Ordering::Relaxed))
        });
        let pass = PassDef { patterns: vec![noting], ..PassDef::new("canonicalize", "") };

        let given =
            [self.cases].into_iter().chain(rewrite.example.as_deref()).map(|it| registry.read(it));
        let given = given
            .collect::<Result<Vec<_>>>()
            .map_err(|error| error!("has an example that is not valid: {error}"))?;
        let (own, others) = (
            catalogue.known_def(&rewrite.on)?,
            Vec::from_iter(rewrite.ops.iter().filter_map(|it| catalogue.def(it))),
        );
        let drawn = (0..ATTEMPTS).filter_map(|seed| {
            random_ops::function(catalogue, &mut Dice(seed << 32), own, &others)
        });
        let mut matches = 0;
        for module in given.into_iter().chain(drawn) {
            for before in Program::all(&module) {
                let (before, mut after) = before.map(|it| (it.clone(), it))?;
                let shown = |error: ir::Error| {
                    error!("{}\nbefore:\n{}", error.message, text(before.module()))
                };
                registry
                    .apply(after.module_mut(), &pass)
                    .map_err(|it| shown(it.context("fails")))?;
                if has_applied.swap(false, Ordering::Relaxed) {
                    visit(&before, &after).map_err(|it| {
                        error!("{}after:\n{}", shown(it).message, text(after.module()))
                    })?;
                    matches += 1;
                }
            }
            if matches >= MATCHES {
                break;
            }
        }
        Ok(matches)
    }

    fn keeps_values(&self, before: &Program, after: &Program, on_edges: bool) -> Result<()> {
        let mut all = vec![seeded_inputs(before, self.catalogue, 0)?];
        for seed in (0..4).filter(|_| on_edges) {
            let mut dice = Dice(seed << 32);
            all.push(
                before
                    .argument_types()?
                    .into_iter()
                    .map(|ty| edge_values(&mut dice, ty))
                    .collect::<Result<_>>()?,
            );
        }
        for inputs in all {
            // An index out of range, say, leaves nothing to keep.
            let Ok(golden) = Golden::new(before, self.catalogue, inputs.clone(), &mut |_| Ok(()))
            else {
                continue;
            };
            let actual = run(after, self.catalogue, Engine::Golden, inputs, &mut |_| Ok(()))
                .map_err(|it| it.context("gives ops that fail"))?;
            if let Some(verdict) = golden.judge_reference(&actual)?.iter().find(|it| it.disagrees())
            {
                bail!("changes values: {verdict}");
            }
        }
        Ok(())
    }

    /// Each spelling has the op's values, and is fused back into the op in at least one case.
    pub(super) fn fusions(&self) -> Outcome {
        let Some(fusion) = self.catalogue.fusions.iter().find(|it| it.op == self.op()) else {
            return self.fail("the op does not fuse");
        };
        for (number, spelling) in (usize::from(!fusion.always)..).zip(fusion.all_spellings()) {
            let what = if number == 0 {
                "its own formula".to_owned()
            } else {
                format!("formula {number} of `fuses`")
            };
            let is_found = std::cell::Cell::new(false);
            self.each_case(|case| {
                let whole = in_f32(case)?;
                let Some(written) = self.written_out(&whole, spelling)? else { return Ok(()) };
                let shown = |error: ir::Error| {
                    error!("{what} {}\nwritten out:\n{}", error.message, text(written.module()))
                };
                self.keeps_values(&written, &whole, false).map_err(shown)?;
                let mut fused = written.clone();
                passes::run(fused.module_mut(), &[passes::FUSING], self.catalogue, &mut |_, _| {})?;
                is_found
                    .set(is_found.get() || fused.operations().iter().any(|op| op.is(self.op())));
                self.keeps_values(&written, &fused, false).map_err(shown)
            })?;
            if !is_found.get() {
                return self.fail(format_args!("{what} is fused in none of the cases"));
            }
        }
        Ok(())
    }

    /// The case with its op written out, if it is valid and the spelling applies.
    pub(super) fn written_out(
        &self,
        case: &Program,
        spelling: Spelling,
    ) -> Result<Option<Program>> {
        let mut written = without_hints(case)?;
        let mut applies = verify(&written, self.catalogue).is_ok();
        written.edit_functions(&mut |function, values| {
            Rewriter::run(function, values, &mut |rewriter, op| {
                let g = Graph::default();
                if applies && op.is(self.op()) {
                    let state = self.catalogue.traced_state(&g, &op, rewriter.values)?;
                    if let Some(mut output) =
                        spelled(&g, self.catalogue.known_def(self.op())?, spelling, &state)?
                    {
                        let is_own =
                            |it: &sim::Call| it.op.name == self.op() && it.outputs == [output.id()];
                        if g.calls().iter().any(is_own) {
                            output = g.get(output.node().operands[0]);
                        }
                        let inputs = op.operands.iter().copied().enumerate();
                        let built = Expansion::new(self.catalogue, rewriter).of(
                            &g,
                            inputs,
                            (&[output], &state.results),
                            false,
                        )?;
                        rewriter.replace(op.results[0], built[0]);
                        return Ok(());
                    }
                    applies = false;
                }
                rewriter.operations.push(op);
                Ok(())
            })
        })?;
        applies.then(|| Program::new(&written, written.function(None)?)).transpose()
    }
}

fn without_hints(case: &Program) -> Result<Module> {
    let mut module = case.module().clone();
    module.edit_functions(&mut |function, _| Ok(_ = function.properties.remove("arg_attrs")))?;
    Ok(module)
}

fn in_f32(case: &Program) -> Result<Program> {
    let mut module = without_hints(case)?;
    for value in (0..module.values.count() as u32).map(ir::Value) {
        if let Some(ty) = module.values[value].as_tensor().filter(|ty| ty.dtype().is_float()) {
            module.values.set(value, TensorType::new(ty.shape.clone(), DType::F32));
        }
    }
    Program::new(&module, module.function(None)?)
}
