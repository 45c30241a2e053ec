//! The judges themselves: how each is started, and how it rules on one case.

use super::cases::Case;
use super::edges::Special;
use super::not_numbers::{IsOpen, is_nan, is_nan_for_infinity, settled};
use super::record::{Judge, Ruling};
use super::{Docket, Options, fingerprint};
use crate::library::{self, Session, signature};
use anstream::adapter::strip_str;
use anyhow::Result;
use backend::chip::{self, Chip, Halt, Python, Service};
use backend::verdict::{Outcome, Verdict};
use emit::torch;
use ir::DType;
use serde_json::json;
use sim::Arch;
use std::path::Path;
use std::rc::Rc;

/// ttnn's references do not round between calls, as the device does. A misplaced argument is far
/// beyond this.
const REFERENCE_TOLERANCE: f64 = 0.05;
/// A call on real kernels builds them first.
pub const KERNEL_SECONDS: u32 = 600;

const TORCH: Service = Service { name: "reference", scripts: library::SCRIPTS };
pub const SERVICES: [Service; 3] = [TORCH, library::SERVICE, chip::KERNELS];

pub trait Court {
    /// Its name and its version, and after ` on `, what it runs on.
    fn by(&self) -> String;
    fn chip(&self) -> Option<Arch> {
        None
    }
    /// Without a `case`, `name` is that of a part of the function's declaration.
    fn rule(&mut self, docket: &Docket, name: &str, case: Option<&Case>) -> Result<Ruling>;
}

/// Starts judges, which then take no time until they are asked something.
pub struct Opener<'a> {
    pub options: &'a Options,
    pub root: &'a Path,
    /// Two judges live in the one Python that has ttnn.
    pub library: Option<Rc<Session>>,
}

impl Opener<'_> {
    /// Or why the judge is absent, and how to get it.
    pub fn open(&mut self, judge: Judge) -> Result<Box<dyn Court>, String> {
        let Options { arch, library: options, .. } = self.options;
        if judge == Judge::Kernels && !chip::is_present() {
            return Err(format!(
                "{}; {}, which says where ttsim comes from",
                chip::NO_CHIP,
                chip::HOW_TO_GET
            ));
        }
        let absent = |what: &dyn std::fmt::Display| format!("{what}; {}", chip::HOW_TO_GET);
        let python = options.python(self.root).ok_or_else(|| absent(&"no Python is set up"))?;
        Ok(match judge {
            Judge::Torch => {
                let mut python = TORCH.connect(&python).map_err(|it| absent(&it.message))?;
                let version: Option<String> =
                    python.ask(&json!(["version", "torch"])).map_err(|it| absent(&it.message))?;
                let version = version.ok_or_else(|| absent(&"the Python has no torch"))?;
                Box::new(Torch { python, version, seconds: options.timeout(30) })
            }
            Judge::Mock | Judge::Reference => {
                let session = match &self.library {
                    Some(session) => session.clone(),
                    None => Rc::new(
                        Session::with(&python, options).map_err(|it| absent(&format!("{it:#}")))?,
                    ),
                };
                self.library = Some(session.clone());
                match judge {
                    Judge::Mock => Box::new(Mock { session, arch: arch.unwrap_or_default() }),
                    _ => Box::new(Reference(session)),
                }
            }
            Judge::Kernels => Box::new(
                Chip::open(&python, *arch, options.timeout(KERNEL_SECONDS))
                    .map_err(|it| it.message)?,
            ),
        })
    }
}

/// The first result that does not agree. `giver` is whose results they are.
fn ruling(verdicts: &[Verdict], giver: &str) -> Ruling {
    let mut numbered = verdicts.iter().enumerate();
    if let Some((index, verdict)) = numbered.find(|(_, it)| it.disagrees()) {
        return Ruling::Failed(format!("result {index} from {giver}: {verdict}"));
    }
    let unjudged = verdicts.iter().find_map(|it| match it.outcome {
        Outcome::Unjudged(reason) => Some(Ruling::NotJudged(reason.to_owned())),
        _ => None,
    });
    unjudged.unwrap_or(Ruling::Agreed)
}

fn halted(halt: Halt) -> Ruling {
    match halt {
        Halt::NotJudged(cause) => Ruling::NotJudged(cause.message),
        Halt::Failed(cause) => Ruling::Failed(cause.message),
    }
}

struct Torch {
    python: Python,
    version: String,
    seconds: u32,
}

impl Court for Torch {
    fn by(&self) -> String {
        // A build's label, such as `+cpu`, changes no value.
        format!("PyTorch {}", self.version.split('+').next().unwrap_or_default())
    }

    fn rule(&mut self, docket: &Docket, _: &str, case: Option<&Case>) -> Result<Ruling> {
        let (Some(case), catalogue) = (case, docket.live.catalogue) else {
            unreachable!("PyTorch gets only cases")
        };
        let module = ir::print(
            case.program.module(),
            ir::PrintOptions { generic: true, locations: false, local_scope: false },
        );
        let (description, inputs) =
            (torch::description(docket.live.model, docket.spec), self.python.put(&case.inputs)?);
        let question =
            json!(["evaluate", description, module, case.program.mesh(), inputs, self.seconds]);
        let results =
            match chip::ask_for_run(&mut self.python, &question, &case.program, &mut |_, _| {})? {
                Ok(results) => results,
                // The text need only take the spec's own cases: torch lacks many functions for integers.
                Err(Halt::NotJudged(cause)) if case.is_own => {
                    return Ok(Ruling::Failed(cause.message));
                }
                Err(halt) => return Ok(halted(halt)),
            };
        let golden = case.golden(catalogue);
        // Where a NaN arises depends on the order of the arithmetic: on whether `inf - inf` or, in a
        // product of matrices, `0 * inf` comes up. Only ours must not lose a limit that torch keeps.
        let is_open: Option<IsOpen> = match case.edge.special {
            None => None,
            Some(_) if case.traits.contracts => {
                Some(|g, ours, theirs| g.or(is_nan(g, ours), is_nan(g, theirs)))
            }
            Some(Special::Infinities) => Some(|g, ours, theirs| {
                g.or(is_nan(g, theirs), is_nan_for_infinity(g, ours, theirs))
            }),
            Some(Special::NotNumbers) => Some(|g, ours, theirs| {
                g.or(is_nan_for_infinity(g, theirs, ours), is_nan_for_infinity(g, ours, theirs))
            }),
        };
        let results = settled(results, &golden.results, is_open)?;
        Ok(ruling(&golden.judge_reference(&results)?, "`golden.torch`"))
    }
}

struct Mock {
    session: Rc<Session>,
    arch: Arch,
}

impl Court for Mock {
    fn by(&self) -> String {
        format!("ttnn {}", self.session.version)
    }

    fn chip(&self) -> Option<Arch> {
        Some(self.arch)
    }

    fn rule(&mut self, docket: &Docket, name: &str, case: Option<&Case>) -> Result<Ruling> {
        let (model, catalogue) = (docket.live.model, docket.live.catalogue);
        if let Some(Ok(lowered)) = case.map(|it| &it.lowered) {
            return Ok(self
                .session
                .dry_run(lowered, catalogue, self.arch)?
                .map_or_else(halted, |()| Ruling::Agreed));
        }
        let device = docket.spec.device.as_deref().unwrap_or_default();
        let faults = match name {
            fingerprint::HEADER => {
                match signature::check_header(&self.session, &model.devices[device].library.value)?
                {
                    Some(faults) => faults,
                    None => {
                        return Ok(Ruling::NotJudged(
                            "the wheel lacks it; TT_METAL_HOME may name a checkout that has it"
                                .into(),
                        ));
                    }
                }
            }
            _ => {
                let found = signature::check(&self.session, model, device, &Default::default())?;
                found.python.into_iter().chain(found.cpp).collect()
            }
        };
        let shown = docket.shelf.render(faults.into_iter()).join("\n\n");
        Ok(if shown.is_empty() {
            Ruling::Agreed
        } else {
            Ruling::Failed(strip_str(&shown).to_string())
        })
    }
}

struct Reference(Rc<Session>);

impl Court for Reference {
    fn by(&self) -> String {
        format!("ttnn {}", self.0.version)
    }

    fn rule(&mut self, docket: &Docket, _: &str, case: Option<&Case>) -> Result<Ruling> {
        let (model, catalogue) = (docket.live.model, docket.live.catalogue);
        let Some((case, Ok(lowered))) = case.map(|it| (it, &it.lowered)) else {
            unreachable!("it gets only lowered cases")
        };
        let is_random = model.uses_builtin(&model.ops[&docket.spec.op], &["random"]);
        let unchecked = &docket.spec.unchecked;
        let excuse = unchecked.reference.as_deref().or(unchecked.values.as_deref());
        if let Some(reason) = excuse.or(is_random.then_some("its values are random")) {
            return Ok(Ruling::NotJudged(reason.to_owned()));
        }
        let results = match self.0.references(lowered, catalogue, &case.inputs)? {
            Ok(results) => results,
            Err(halt) => return Ok(halted(halt)),
        };
        let golden = backend::verdict::Golden {
            tolerance: Some(REFERENCE_TOLERANCE),
            ..case.golden(catalogue)
        };
        let results =
            results.iter().zip(&golden.results).map(|(it, ours)| it.cast(ours.on_chip(0).dtype()));
        Ok(
            match ruling(
                &golden.judge(&results.collect::<ir::Result<Vec<_>>>()?)?,
                "ttnn's own reference for the emitted calls",
            ) {
                Ruling::Failed(cause) => {
                    Ruling::Failed(format!("{cause}\n  Is each entry of `params` in its place?"))
                }
                other => other,
            },
        )
    }
}

impl Court for Chip {
    fn by(&self) -> String {
        self.title.clone()
    }

    fn chip(&self) -> Option<Arch> {
        Some(self.arch)
    }

    fn rule(&mut self, docket: &Docket, _: &str, case: Option<&Case>) -> Result<Ruling> {
        let catalogue = docket.live.catalogue;
        let Some((case, Ok(lowered))) = case.map(|it| (it, &it.lowered)) else {
            unreachable!("it gets only lowered cases")
        };
        if let Some(reason) = &docket.spec.unchecked.values {
            return Ok(Ruling::NotJudged(reason.clone()));
        }
        let results = match self.run(
            lowered,
            catalogue,
            (&case.inputs, case.edge.padding),
            &mut |_, _| {},
        )? {
            Ok(results) => results,
            Err(halt) => return Ok(halted(halt)),
        };
        let golden = case.golden(catalogue);
        // The chip's bf16 has no NaN to give.
        let is_open: Option<IsOpen> =
            match case.inputs.iter().any(|it| it.on_chip(0).dtype() == DType::Bf16) {
                true if case.edge.special.is_some() => Some(|g, ours, _| is_nan(g, ours)),
                _ => None,
            };
        let results = settled(results, &golden.results, is_open)?;
        Ok(match (ruling(&golden.judge(&results)?, "the kernels"), case.edge.special) {
            (Ruling::Failed(_), _) if let Some(reason) = &case.excuse => {
                Ruling::NotJudged(reason.clone())
            }
            (Ruling::Failed(cause), Some(special)) => {
                let key = if special == Special::Infinities { "infinities" } else { "nan" };
                Ruling::Failed(format!(
                    "{cause}\n  If no lowering can mend that, say what the kernel does in `ttnn.unchecked.{key}`."
                ))
            }
            (Ruling::Failed(cause), None)
                if case.traits.contracts
                    && docket.live.model.ops[&docket.spec.op].precision.is_empty() =>
            {
                Ruling::Failed(format!(
                    "{cause}\n  The matrix unit keeps 11 bits of an f32. If that is all, state `ttnn.precision`."
                ))
            }
            (ruling, _) => ruling,
        })
    }
}
