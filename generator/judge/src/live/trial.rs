//! One spec's cases through every layer: the checks of its generated tests, on a live catalogue.

use super::Live;
use backend::testing::{Manifest, Outcome, Samples, Suite};
use backend::{Mesh, Program};
use emit::layers::{self, Layer};
use emit::{composite_cases, lit, torch};
use ir::Module;
use model::{Need, Role, Spec, Verdict};
use rayon::prelude::*;
use std::collections::BTreeMap;

pub enum Finding<'a> {
    Passed,
    /// With the case and the cause.
    Failed(String),
    /// With the spec's reason for not having the layer.
    Missing(&'a str),
    /// The layer runs hand-written Rust.
    NeedsBuild,
}

pub struct Trial {
    live: Live,
    pub spec: &'static Spec,
    /// A module with a function for each case that the op accepts.
    cases: String,
    by_mesh: BTreeMap<Mesh, Vec<String>>,
    rejected: String,
    manifest: Manifest,
}

pub fn needs(name: &str) -> Vec<Need> {
    vec![Need::Tiles(name.to_owned())]
}

impl Trial {
    /// `live` has the cases of `name`.
    pub fn new(live: Live, name: &str) -> Self {
        let spec = live.model.spec(name).expect("a model without mistakes has its subject");
        let (mut accepted, mut rejected) = (Vec::new(), Vec::new());
        let mut by_mesh: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for run in &spec.runs {
            let function = lit::function(live.model, &live.model.ops[&spec.op].signature, run);
            match &run.verdict {
                Verdict::Accepted(_) => {
                    by_mesh.entry(run.mesh.unwrap_or([1, 1])).or_default().push(function.clone());
                    accepted.push(function);
                }
                Verdict::Rejected(_) => rejected.push(function),
            }
        }
        let (cases, rejected) = (accepted.join("\n"), rejected.join("\n// -----\n"));
        Self { live, spec, cases, by_mesh, rejected, manifest: torch::manifest(live.model, spec) }
    }

    pub fn findings(&self) -> Vec<(&'static Layer, Finding<'static>)> {
        let finding = |layer| match layers::missing(self.live.model, self.spec, layer) {
            Some(reason) => Finding::Missing(reason),
            None => match self.test(layer) {
                Ok(()) => Finding::Passed,
                Err(_) if layers::may_run_rust(self.live.model, self.spec, layer) => {
                    Finding::NeedsBuild
                }
                Err(cause) => Finding::Failed(cause),
            },
        };
        let layers: Vec<_> = layers::of(self.live.model, self.spec).collect();
        // The conversion goes first: if it misses a spec, the others would run for nothing.
        let at = layers.iter().position(|layer| layer.test == "conversion").unwrap_or_default();
        let first = (layers[at], finding(layers[at]));
        if self.live.has_gaps() {
            // A test stops at its first failing case, and the later ones may miss other specs.
            self.programs().par_iter().for_each(|case| drop(case.lowered(self.live.catalogue)));
            return Vec::new();
        }
        let others = layers.par_iter().filter(|layer| layer.test != first.0.test);
        let mut findings: Vec<_> = others.map(|&layer| (layer, finding(layer))).collect();
        findings.insert(at, first);
        findings
    }

    /// Each case that the op accepts.
    pub fn programs(&self) -> Vec<Program> {
        ir::parse(&self.cases).iter().flat_map(|module| Program::all(module).flatten()).collect()
    }

    /// The same in one module for each mesh, since a script opens only one.
    pub fn modules(&self) -> ir::Result<Vec<Module>> {
        self.by_mesh.values().map(|functions| ir::parse(&functions.join("\n"))).collect()
    }

    pub fn samples(&self) -> ir::Result<Samples> {
        let Self { manifest, cases, rejected, .. } = self;
        let catalogue = self.live.catalogue;
        Suite { catalogue, manifest, cases, rejected, composites: "", stablehlo: "" }.samples()
    }

    fn test(&self, layer: &Layer) -> Outcome {
        let Self { manifest, cases, rejected, .. } = self;
        let of = |own: &Layer, role| match layer.test == own.test {
            true => composite_cases::file(self.spec, role)
                .map(|file| file.map(|it| it.text).unwrap_or_default())
                .map_err(|it| it.to_string()),
            false => Ok(String::new()),
        };
        let (composites, stablehlo) =
            (&of(&layers::COMPOSITES, Role::Composite)?, &of(&layers::STABLEHLO, Role::StableHlo)?);
        Suite { catalogue: self.live.catalogue, manifest, cases, rejected, composites, stablehlo }
            .test(layer.test)
    }
}
