//! What the generated tests of each op call: one method for each layer.
//!
//! Each panics with the case, the cause and the module if its layer is wrong.

use crate::inputs::seeded_inputs;
use crate::run::{Engine, MeshTensor, TileProgram, agreements, run, tolerance};
use crate::{Catalogue, Program, emit, op_model, passes, round_trip, tiles, verify};
use ir::{Module, PrintOptions, Result, bail, ensure, error};

pub struct Suite {
    pub catalogue: &'static Catalogue,
    /// `ttir.x` or `ttnn.x`.
    pub op: &'static str,
    /// One module, with a function for each case.
    pub cases: &'static str,
    /// Modules that must not verify, with `// -----` between them.
    pub rejected: &'static str,
    /// For each rejected module, part of its message.
    pub reasons: &'static [&'static str],
}

impl Suite {
    /// Every case holds the op and verifies; every rejected module fails for its reason.
    pub fn verifier(&self) {
        self.each_case(|case| {
            ensure!(case.operations().iter().any(|op| op.is(self.op)), "the op is not in the case");
            Ok(())
        });
        let rejected = match self.rejected.trim() {
            "" => Vec::new(),
            _ => ir::split_input(self.rejected),
        };
        assert_eq!(
            rejected.len(),
            self.reasons.len(),
            "{}: each rejection needs a reason",
            self.op
        );
        for (module, reason) in rejected.into_iter().zip(self.reasons) {
            match module.and_then(|module| verify(&module, self.catalogue).map(|()| module)) {
                Ok(module) => {
                    panic!("{}: should be rejected with `{reason}`:\n{}", self.op, text(&module))
                }
                Err(error) => assert!(
                    error.message.contains(reason),
                    "{}: should be rejected with `{reason}`, not with `{}`",
                    self.op,
                    error.message
                ),
            }
        }
    }

    pub fn text_round_trip(&self) {
        self.each_case(|case| round_trip::through_text(case.module()));
    }

    /// Each case lowers to TTNN that verifies and survives printing.
    pub fn conversion(&self) {
        self.each_lowered(|_, lowered| {
            if let Some(op) =
                lowered.inlined()?.operations().iter().find(|op| op.dialect() != "ttnn")
            {
                bail!("'{}' is left after lowering", op.name);
            }
            round_trip::through_text(lowered.module())
        });
    }

    /// Each case becomes a call of a function that `ttir_cpu.py` defines.
    pub fn ttir_cpu(&self) {
        self.each_case(|case| {
            let op = self.catalogue.ttir_op(self.op).and_then(|op| op.cpu.as_ref().ok());
            let name = op.ok_or_else(|| error!("the catalogue names no function"))?.name;
            let script = emit::torch(case.module(), self.catalogue)?;
            ensure!(script.contains(&format!("ttir_cpu.{name}(")), "it is not called:\n{script}");
            let is_defined = self.catalogue.ttir_cpu.contains(&format!("\ndef {name}("));
            ensure!(is_defined, "ttir_cpu.py does not define {name}");
            Ok(())
        });
    }

    pub fn emit_python(&self) {
        self.each_lowered(|_, lowered| {
            self.calls_every_op(lowered, &emit::python(lowered.module(), self.catalogue)?, |c| {
                c.python
            })
        });
    }

    pub fn emit_cpp(&self) {
        self.each_lowered(|_, lowered| {
            self.calls_every_op(lowered, &emit::cpp(lowered.module(), self.catalogue)?, |c| c.cpp)
        });
    }

    /// What a flatbuffer reads back as computes exactly what was written.
    pub fn flatbuffer(&self) {
        self.each_lowered(|case, lowered| {
            let read = round_trip::through_flatbuffer(lowered.module(), self.catalogue)?;
            if self.catalogue.known_def(self.op)?.values.is_err() {
                return Ok(());
            }
            let read = Program::new(&read, read.function(None)?)?;
            let expected = self.results(case, lowered, Engine::Simulator)?;
            within(0.0, &self.results(case, &read, Engine::Simulator)?, &expected)
        });
    }

    /// The golden gives the declared types, and numbers that the other tests can compare.
    pub fn golden(&self) {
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
        });
    }

    /// The lowered case runs on the simulated device, and agrees with its golden.
    pub fn simulator(&self) {
        self.each_lowered(|case, lowered| {
            let expected = self.results(case, case, Engine::Golden)?;
            let actual = self.results(case, lowered, Engine::Simulator)?;
            within(tolerance(case, lowered), &actual, &expected)
        });
    }

    /// Each case agrees with its golden on tiles, from the text of its kernels. The op itself
    /// becomes a kernel in at least one case.
    pub fn tiles(&self) {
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
            within(tolerance(case, case), &actual, &self.results(case, case, Engine::Golden)?)
        });
        assert!(ran_on_tiles.get(), "no case of {} has dtypes that its kernels take", self.op);
    }

    /// Each device op has an estimate that covers its results, or a reason for having none.
    pub fn op_model(&self) {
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
        });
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

    fn each_lowered(&self, check: impl Fn(&Program, &Program) -> Result<()>) {
        self.each_case(|case| {
            let lowered = case.lowered(self.catalogue)?;
            check(case, &lowered).map_err(|cause| {
                error!("{}\n\nlowered:\n{}", cause.message, text(lowered.module()))
            })
        });
    }

    /// Each case becomes upstream ops alone, with results of the same shapes.
    pub fn linalg(&self) {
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
        });
    }

    /// Every composite in the module `text` becomes ops that verify, this one among them.
    pub fn composites(&self, text: &str) {
        let legalized = ir::parse(text).and_then(|mut module| {
            passes::run(
                &mut module,
                &[passes::LEGALIZE_COMPOSITES],
                self.catalogue,
                &mut |_, _| {},
            )?;
            Ok(module)
        });
        let module = legalized.unwrap_or_else(|error| panic!("{}: {error}\n{text}", self.op));
        assert!(!module.functions().is_empty(), "no case of {} fits a composite", self.op);
        for function in module.functions() {
            let holds = |name| function.children().any(|op| op.is(name));
            assert!(
                holds(self.op) && !holds(passes::COMPOSITE),
                "@{} is not legalized",
                function.symbol()
            );
        }
    }

    fn each_case(&self, check: impl Fn(&Program) -> Result<()>) {
        let cases = ir::parse(self.cases).and_then(|module| {
            verify(&module, self.catalogue)?;
            Program::all(&module).collect::<Result<Vec<_>>>()
        });
        let cases = cases.unwrap_or_else(|error| panic!("{}: {error}\n{}", self.op, self.cases));
        assert!(!cases.is_empty(), "{} has no cases", self.op);
        for case in cases {
            if let Err(error) = check(&case) {
                let (name, module) = (case.function().symbol(), text(case.module()));
                panic!("{}, @{name}: {}\ncase:\n{module}", self.op, error.message);
            }
        }
    }
}

fn within(tolerance: f64, actual: &[MeshTensor], expected: &[MeshTensor]) -> Result<()> {
    ensure!(actual.len() == expected.len(), "there are {} results", actual.len());
    for (index, agreement) in agreements(actual, expected)?.into_iter().enumerate() {
        ensure!(
            agreement.is_within(tolerance),
            "result {index} disagrees: {agreement}, with a tolerance of {tolerance}"
        );
    }
    Ok(())
}

fn text(module: &Module) -> String {
    ir::print(module, PrintOptions::default())
}
