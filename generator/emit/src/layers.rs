//! The layers that an op goes through, and which of them a spec has.

use model::{Body, Dialect, Model, Role, Spec};
use std::collections::BTreeSet;

pub struct Layer {
    pub title: &'static str,
    /// The name of its generated test.
    pub test: &'static str,
    /// What of our own its test holds it against. `None` if the test only has it written out.
    pub judge: Option<&'static str>,
    needs: Need,
}

#[derive(PartialEq)]
enum Need {
    Nothing,
    Values,
    Device,
    DeviceInPython,
    ValuesAndDevice,
    Model,
    Cpu,
    Python,
}

pub const MESH_BUILTINS: &[&str] = &["collective", "mesh_position", "mesh"];

pub const LAYERS: &[Layer] = &[
    Layer { title: "verifier", test: "verifier", judge: Some("verifier"), needs: Need::Nothing },
    Layer {
        title: "MLIR text",
        test: "text_round_trip",
        judge: Some("parser"),
        needs: Need::Nothing,
    },
    Layer { title: "golden", test: "golden", judge: Some("interpreter"), needs: Need::Values },
    Layer { title: "conversion", test: "conversion", judge: Some("verifier"), needs: Need::Device },
    Layer { title: "EmitPy", test: "emit_python", judge: None, needs: Need::DeviceInPython },
    Layer { title: "EmitC", test: "emit_cpp", judge: None, needs: Need::Device },
    Layer { title: "flatbuffer", test: "flatbuffer", judge: Some("reader"), needs: Need::Device },
    Layer {
        title: "runtime and simulator",
        test: "simulator",
        judge: Some("golden"),
        needs: Need::ValuesAndDevice,
    },
    Layer { title: "OpModel", test: "op_model", judge: Some("cost model"), needs: Need::Model },
    Layer { title: "Linalg", test: "linalg", judge: None, needs: Need::Cpu },
    Layer { title: "ttir_cpu.py", test: "ttir_cpu", judge: None, needs: Need::Python },
];

/// Only for a spec that names a composite.
pub const COMPOSITES: Layer = Layer {
    title: "StableHLO composites",
    test: "composites",
    judge: Some("verifier"),
    needs: Need::Nothing,
};

/// Only for a spec that names a StableHLO op.
pub const STABLEHLO: Layer =
    Layer { title: "StableHLO", test: "stablehlo", judge: Some("golden"), needs: Need::Nothing };

/// Only for a spec that has folds or patterns.
const REWRITES: Layer = Layer {
    title: "folds and patterns",
    test: "rewrites",
    judge: Some("golden"),
    needs: Need::Values,
};

/// Only for a spec that fuses.
const FUSIONS: Layer =
    Layer { title: "fusion", test: "fusions", judge: Some("golden"), needs: Need::Values };

/// Only for a spec whose tile path the compiler takes.
pub const TILES: Layer =
    Layer { title: "D2M and TTKernel", test: "tiles", judge: Some("golden"), needs: Need::Values };

pub fn has_tiles(model: &Model, spec: &Spec) -> bool {
    model.tiles.get(&spec.name).is_some_and(|path| path.is_compiled())
}

/// Only for a spec whose tile kernel has a bound.
pub const MAX_ULP: Layer =
    Layer { title: "tile accuracy", test: "max_ulp", judge: Some("golden"), needs: Need::Values };

/// Only for a spec that records the real kernel's results.
const BITS: Layer =
    Layer { title: "tile bits", test: "bits", judge: Some("recorded digest"), needs: Need::Values };

/// The layers that there is something to say of.
pub fn of(model: &Model, spec: &Spec) -> impl Iterator<Item = &'static Layer> {
    let has_bound = model.tiles.get(&spec.name).is_some_and(|path| !path.max_ulp.is_empty());
    let optional = [
        (spec.forms(Role::Composite).next().is_some(), &COMPOSITES),
        (spec.forms(Role::StableHlo).next().is_some(), &STABLEHLO),
        (model.rewrites(spec).next().is_some(), &REWRITES),
        (spec.fuses, &FUSIONS),
        (has_tiles(model, spec), &TILES),
        (has_bound, &MAX_ULP),
        (model.tiles.get(&spec.name).is_some_and(|path| !path.digests.is_empty()), &BITS),
    ];
    LAYERS.iter().chain(optional.into_iter().filter_map(|(has, layer)| has.then_some(layer)))
}

pub fn tested(model: &Model, spec: &Spec) -> impl Iterator<Item = &'static Layer> {
    of(model, spec).filter(|layer| missing(model, spec, layer).is_none())
}

/// The spec's reason for not having `layer`.
pub fn missing<'a>(model: &'a Model, spec: &'a Spec, layer: &Layer) -> Option<&'a str> {
    let values = model.ops[&spec.op].formula.missing();
    let device = spec.lowering.as_ref().and_then(Body::missing);
    let answer = spec.device.as_ref().and_then(|op| model.devices[op].no_model.as_ref());
    let reason = match layer.needs {
        Need::Cpu => return not_on_the_cpu(model, spec),
        Need::Python => return not_in_python(model, spec),
        Need::DeviceInPython => return device.map(String::as_str).or(model.lacks_python(spec)),
        Need::Nothing => None,
        Need::Values => values,
        Need::Device => device,
        Need::ValuesAndDevice => values.or(device),
        Need::Model => values.or(device).or(answer),
    };
    reason.map(String::as_str)
}

/// Why the op cannot be computed on the host.
pub fn not_on_the_cpu<'a>(model: &'a Model, spec: &Spec) -> Option<&'a str> {
    let op = &model.ops[&spec.op];
    let needs_mesh = model.uses_builtin(op, MESH_BUILTINS);
    (op.formula.missing().map(String::as_str))
        .or((op.signature.dialect == Dialect::Ttnn).then_some("It exists only on the device."))
        .or(needs_mesh.then_some("It needs a mesh of devices."))
}

/// Why `ttir_cpu.py` has no function for the op.
pub fn not_in_python<'a>(model: &'a Model, spec: &Spec) -> Option<&'a str> {
    not_on_the_cpu(model, spec)
        .or(has_golden_in_rust(model, spec).then_some("Its golden is written in Rust."))
}

pub fn is_custom(model: &Model, spec: &Spec, layer: &Layer) -> bool {
    let body = match layer.test {
        "golden" => Some(&model.ops[&spec.op].formula),
        "conversion" => spec.lowering.as_ref(),
        _ => None,
    };
    matches!(body, Some(Body::Custom))
}

/// Whether the layer's test may come upon hand-written Rust. `model` has only the specs that it needs.
pub fn may_run_rust(model: &Model, spec: &Spec, layer: &Layer) -> bool {
    let lowers = matches!(
        layer.needs,
        Need::Device | Need::DeviceInPython | Need::ValuesAndDevice | Need::Model
    );
    has_golden_in_rust(model, spec) || lowers && model.has_rust()
}

fn has_golden_in_rust(model: &Model, spec: &Spec) -> bool {
    let mut reached = BTreeSet::new();
    super::python::reach(model, &spec.op, &mut reached);
    reached.iter().any(|&name| matches!(model.ops[name].formula, Body::Custom))
}

impl Layer {
    /// What it shows when its generated test passes.
    pub fn word(&self) -> &'static str {
        if self.judge.is_some() { "self-checked" } else { "emitted" }
    }
}
