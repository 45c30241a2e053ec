//! One op's cases through each layer, for `opsmith try` and for the generated crate's tests.

pub(crate) mod accuracy;
mod harness;
mod random_ops;
mod rewrites;
mod samples;

pub use harness::{Manifest, REPORT, Report, Rewrite, harness};
pub use rewrites::Example;
pub use samples::{DeviceCall, Samples, Spelled};

use crate::inputs::seeded_inputs;
use crate::run::{Engine, MeshTensor, TileProgram, agreements, run};
use crate::verdict::Golden;
use crate::{Catalogue, Program, emit, op_model, passes, round_trip, tiles, verify};
use ir::{Module, PrintOptions, Result, bail, ensure, error};
use std::fmt;

/// An error holds the case, the cause and the module.
pub type Outcome = Result<(), String>;

pub struct Suite<'a> {
    pub catalogue: &'a Catalogue,
    pub manifest: &'a Manifest,
    /// One module, with a function for each case.
    pub cases: &'a str,
    /// Modules that must not verify, with `// -----` between them.
    pub rejected: &'a str,
    /// A module with the composites that become the op.
    pub composites: &'a str,
    /// The same for StableHLO ops, each written as a composite of its name.
    pub stablehlo: &'a str,
}

impl Suite<'_> {
    pub fn test(&self, layer: &str) -> Outcome {
        match layer {
            "verifier" => self.verifier(),
            "text_round_trip" => self.text_round_trip(),
            "golden" => self.golden(),
            "conversion" => self.conversion(),
            "emit_python" => self.emit_python(),
            "emit_cpp" => self.emit_cpp(),
            "flatbuffer" => self.flatbuffer(),
            "simulator" => self.simulator(),
            "op_model" => self.op_model(),
            "linalg" => self.linalg(),
            "ttir_cpu" => self.ttir_cpu(),
            "composites" => self.composites(),
            "stablehlo" => self.stablehlo(),
            "rewrites" => self.rewrites(),
            "fusions" => self.fusions(),
            "tiles" => self.tiles(),
            "max_ulp" => self.max_ulp(),
            "bits" => self.bits(),
            other => self.fail(format_args!("there is no layer `{other}`")),
        }
    }

    fn op(&self) -> &str {
        &self.manifest.op
    }

    /// Every case holds the op and verifies; every rejected module fails for its reason.
    fn verifier(&self) -> Outcome {
        self.each_case(|case| {
            ensure!(
                case.operations().iter().any(|op| op.is(self.op())),
                "the op is not in the case"
            );
            Ok(())
        })?;
        let rejected = match self.rejected.trim() {
            "" => Vec::new(),
            _ => ir::split_input(self.rejected),
        };
        if rejected.len() != self.manifest.reasons.len() {
            return self.fail("each rejection needs a reason");
        }
        for (module, reason) in rejected.into_iter().zip(&self.manifest.reasons) {
            let verified = module.and_then(|it| verify(&it, self.catalogue).map(|()| it));
            let wanted = format!("should be rejected with `{reason}`");
            match verified {
                Ok(module) => return self.fail(format!("{wanted}:\n{}", text(&module))),
                Err(error) if error.message.contains(reason) => {}
                Err(error) => return self.fail(format!("{wanted}, not with `{}`", error.message)),
            }
        }
        Ok(())
    }

    fn text_round_trip(&self) -> Outcome {
        self.each_case(|case| round_trip::through_text(case.module()))
    }

    /// Each case lowers to TTNN that verifies and survives printing.
    fn conversion(&self) -> Outcome {
        self.each_lowered(|_, lowered| {
            if let Some(op) =
                lowered.inlined()?.operations().iter().find(|op| op.dialect() != "ttnn")
            {
                bail!("'{}' is left after lowering", op.name);
            }
            round_trip::through_text(lowered.module())
        })
    }

    /// Each case becomes a call of a function that `ttir_cpu.py` defines.
    fn ttir_cpu(&self) -> Outcome {
        self.each_case(|case| {
            let name =
                emit::cpu_identifier(self.catalogue.known_def(self.op())?.definition().mnemonic());
            let script = emit::torch(case.module(), self.catalogue)?;
            ensure!(script.contains(&format!("ttir_cpu.{name}(")), "it is not called:\n{script}");
            let is_defined = self.catalogue.ttir_cpu.contains(&format!("\ndef {name}("));
            ensure!(is_defined, "ttir_cpu.py does not define {name}");
            Ok(())
        })
    }

    fn emit_python(&self) -> Outcome {
        self.each_lowered(|_, lowered| {
            self.calls_every_op(lowered, &emit::python(lowered.module(), self.catalogue)?, |c| {
                c.python
            })
        })
    }

    fn emit_cpp(&self) -> Outcome {
        self.each_lowered(|_, lowered| {
            self.calls_every_op(lowered, &emit::cpp(lowered.module(), self.catalogue)?, |c| c.cpp)
        })
    }

    /// What a flatbuffer reads back as computes exactly what was written.
    fn flatbuffer(&self) -> Outcome {
        self.each_lowered(|case, lowered| {
            let read = round_trip::through_flatbuffer(lowered.module(), self.catalogue)?;
            if self.catalogue.known_def(self.op())?.values.is_err() {
                return Ok(());
            }
            let read = Program::new(&read, read.function(None)?)?;
            let expected = self.results(case, lowered, Engine::Simulator)?;
            let actual = self.results(case, &read, Engine::Simulator)?;
            let is_same = agreements(&actual, &expected)?.iter().all(|it| it.is_within(0.0));
            ensure!(is_same && actual.len() == expected.len(), "it gives other results");
            Ok(())
        })
    }

    /// The golden gives the declared types, and numbers that the other tests can compare.
    fn golden(&self) -> Outcome {
        self.each_case(|case| {
            let results = self.results(case, case, Engine::Golden)?;
            for (index, (result, ty)) in results.iter().zip(case.result_types()?).enumerate() {
                let result = result.on_chip(0);
                ensure!(
                    result.shape() == ty.shape && result.dtype() == ty.dtype(),
                    "result {index} is not a {ty}"
                );
                let values = result.values()?;
                ensure!(
                    values.len() < 2 || values.iter().any(|value| !value.to_f64().is_nan()),
                    "result {index} is all NaN; give the operands a range"
                );
            }
            Ok(())
        })
    }

    /// The lowered case runs on the simulated device, and agrees with its golden.
    fn simulator(&self) -> Outcome {
        self.each_lowered(|case, lowered| {
            self.agrees(case, &self.results(case, lowered, Engine::Simulator)?)
        })
    }

    /// Each case agrees with its golden on tiles, from the text of its kernels. The op itself
    /// becomes a kernel in at least one case.
    fn tiles(&self) -> Outcome {
        let ran_on_tiles = std::cell::Cell::new(false);
        self.each_case(|case| {
            let mut module = case.module().clone();
            tiles::lower(&mut module, self.catalogue)?;
            let module = ir::parse(&text(&module))?;
            let host = Program::new(&module, module.function(None)?)?;
            let tiled = TileProgram::new(&host, &module, self.catalogue)?;
            if tiled.kernel_count() == 0 {
                return Ok(());
            }
            ran_on_tiles.set(true);
            tiles::kernel_cpp(&module, self.catalogue)?;
            let inputs = seeded_inputs(case, self.catalogue, 0)?;
            let actual = tiled.run(self.catalogue, inputs, &mut |_| Ok(()))?;
            self.agrees(case, &actual)
        })?;
        // A kernel that is not elementwise takes only some of its op's attributes.
        let mut functions =
            self.catalogue.tile_op(self.op()).into_iter().flat_map(|it| it.functions());
        if ran_on_tiles.get() || functions.any(|it| it.1.pattern != sfpu::Pattern::Elementwise) {
            Ok(())
        } else {
            self.fail("no case has dtypes that its kernels take")
        }
    }

    /// Each device op has an estimate that covers its results, or a reason for having none.
    fn op_model(&self) -> Outcome {
        self.each_lowered(|_, lowered| {
            for (op, estimate) in op_model(&lowered.inlined()?, self.catalogue)? {
                let is_sound = match &estimate {
                    Ok(estimate) => {
                        estimate.nanoseconds.is_finite()
                            && estimate.outputs.len() == op.results.len()
                            && estimate.outputs.iter().all(|ty| ty.layout().is_some())
                    }
                    Err(reason) => !reason.is_empty(),
                };
                ensure!(is_sound, "the model of '{}' gives {estimate:?}", op.name);
            }
            Ok(())
        })
    }

    fn calls_every_op(
        &self,
        lowered: &Program,
        source: &str,
        function: fn(&emit::LibraryCall) -> &'static str,
    ) -> Result<()> {
        let lowered = lowered.inlined()?;
        for op in lowered.operations() {
            let Some(device_op) = self.catalogue.ttnn_op(&op.name) else { continue };
            let g = sim::Graph::on_mesh(lowered.mesh());
            let state = self.catalogue.traced_state(&g, op, lowered.values())?;
            let function = function(&(device_op.library_call)(&g, &state)?);
            ensure!(source.contains(function), "{function} is not called in:\n{source}");
        }
        Ok(())
    }

    fn agrees(&self, case: &Program, actual: &[MeshTensor]) -> Result<()> {
        let inputs = seeded_inputs(case, self.catalogue, 0)?;
        let golden = Golden::new(case, self.catalogue, inputs, &mut |_| Ok(()))?;
        for (index, verdict) in golden.judge(actual)?.iter().enumerate() {
            ensure!(verdict.agrees(), "result {index} disagrees: {verdict}");
        }
        Ok(())
    }

    /// The results of `program` on the inputs of `case`.
    fn results(
        &self,
        case: &Program,
        program: &Program,
        engine: Engine,
    ) -> Result<Vec<MeshTensor>> {
        let inputs = seeded_inputs(case, self.catalogue, 0)?;
        run(program, self.catalogue, engine, inputs, &mut |_| Ok(()))
    }

    fn each_lowered(&self, check: impl Fn(&Program, &Program) -> Result<()>) -> Outcome {
        self.each_case(|case| {
            let lowered = case.lowered(self.catalogue)?;
            check(case, &lowered).map_err(|cause| {
                error!("{}\n\nlowered:\n{}", cause.message, text(lowered.module()))
            })
        })
    }

    /// Each case becomes upstream ops alone, with results of the same shapes.
    fn linalg(&self) -> Outcome {
        self.each_case(|case| {
            let module = crate::linalg::from_programs(std::slice::from_ref(case), self.catalogue)?;
            let function = module.function(None)?;
            let upstream = ["linalg", "tensor", "arith", "scf", "func"];
            ensure!(
                function.children().all(|op| upstream.contains(&op.dialect())),
                "an op is left"
            );
            for (&result, ty) in function.returned().iter().zip(case.result_types()?) {
                ensure!(module.values.tensor(result)?.shape == ty.shape, "a result is not a {ty}");
            }
            Ok(())
        })
    }

    /// Every composite becomes ops that verify, this one among them.
    fn composites(&self) -> Outcome {
        let text = self.composites;
        let legalized = ir::parse(text).and_then(|mut module| {
            passes::run(
                &mut module,
                &[passes::LEGALIZE_COMPOSITES],
                self.catalogue,
                &mut |_, _| {},
            )?;
            Ok(module)
        });
        let module = legalized.or_else(|error| self.fail(format!("{error}\n{text}")))?;
        if module.functions().is_empty() {
            return self.fail("no case fits a composite");
        }
        for function in module.functions() {
            let holds = |name| function.children().any(|op| op.is(name));
            if !holds(self.op()) || holds(passes::COMPOSITE) {
                return self.fail(format!("@{} is not legalized", function.symbol()));
            }
        }
        Ok(())
    }

    /// Every StableHLO op becomes TTIR that lowers, and then agrees with its golden.
    fn stablehlo(&self) -> Outcome {
        let converted = ir::parse(self.stablehlo).and_then(|mut module| {
            crate::stablehlo::convert(&mut module, self.catalogue).map(|()| text(&module))
        });
        let cases =
            &converted.or_else(|error| self.fail(format!("{error}\n{}", self.stablehlo)))?;
        let suite = Suite { cases, ..*self };
        match self.manifest.layers.iter().any(|it| it == "simulator") {
            true => suite.simulator(),
            false => suite.each_case(|_| Ok(())),
        }
    }

    fn each_case(&self, check: impl Fn(&Program) -> Result<()>) -> Outcome {
        let cases = ir::parse(self.cases).and_then(|module| {
            verify(&module, self.catalogue)?;
            Program::all(&module).collect::<Result<Vec<_>>>()
        });
        let cases = cases.or_else(|error| self.fail(format!("{error}\n{}", self.cases)))?;
        if cases.is_empty() {
            return self.fail("there are no cases");
        }
        cases.iter().try_for_each(|case| {
            check(case).or_else(|error| {
                let (name, module) = (case.function().symbol(), text(case.module()));
                self.fail(format!("@{name}: {}\ncase:\n{module}", error.message))
            })
        })
    }

    fn fail<T>(&self, cause: impl fmt::Display) -> Result<T, String> {
        Err(format!("{}: {cause}", self.op()))
    }
}

fn text(module: &Module) -> String {
    ir::print(module, PrintOptions::default())
}
