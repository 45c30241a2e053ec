//! tt-mlir's pipelines and their options, so that its RUN lines can be pasted.

use crate::passes::{self, ConstEval, Options};
use crate::{Catalogue, Mesh, cli, emit, flatbuffer};
use dialect::{AttrDef, AttrKind, PassDef, Work};
use ir::{Attribute, Attributes, Error, Pass, Result, ensure, error};
use sim::Arch;
use std::sync::Arc;

const MESH_SHAPE: &str = "mesh_shape";
const SYSTEM_DESC: &str = "system_desc_path";
const MOCK_ARCH: &str = "mock_system_desc_arch";
const OPTIMIZATION_LEVEL: &str = "optimization_level";
const CONST_EVAL: &str = "enable_const_eval";
const CONST_EVAL_ON_CPU: &str = "enable_cpu_hoisted_const_eval";
const SIMPLIFICATION: &str = "enable_simplification";

/// There are no EmitC and EmitPy dialects here: `opc compile` prints code straight from TTNN.
pub const TO_EMITC: &Pass<Catalogue> = &Pass {
    name: "ttnn-common-to-emitc-pipeline",
    summary: "Check that `opc compile --emit cpp` takes the module, and leave it as it is",
    run: |module, catalogue| emit::cpp(module, catalogue).map(drop),
};

pub const TO_EMITPY: &Pass<Catalogue> = &Pass {
    name: "ttnn-common-to-emitpy-pipeline",
    summary: "Check that `opc compile --emit python` takes the module, and leave it as it is",
    run: |module, catalogue| emit::python(module, catalogue).map(drop),
};

pub const TO_RUNTIME: &Pass<Catalogue> = &Pass {
    name: "ttnn-common-to-runtime-pipeline",
    summary: "Check that `opc compile --emit flatbuffer` takes the module, and leave it as it is",
    run: |module, catalogue| flatbuffer::write(module, catalogue).map(drop),
};

fn with_device_options(pass: PassDef) -> PassDef {
    [MESH_SHAPE, SYSTEM_DESC, MOCK_ARCH]
        .into_iter()
        .fold(pass, |pass, name| pass.option(AttrDef::new(name, AttrKind::String).optional()))
}

pub fn all() -> Vec<PassDef> {
    let lowering = |name, summary, passes| {
        with_device_options(PassDef::new(name, summary))
            .option(AttrDef::new(OPTIMIZATION_LEVEL, AttrKind::Int(ir::DType::I64)).optional())
            .option(AttrDef::new(CONST_EVAL, AttrKind::Bool).or(true))
            .option(AttrDef::new(CONST_EVAL_ON_CPU, AttrKind::Bool).or(false))
            .option(AttrDef::new(SIMPLIFICATION, AttrKind::Bool).or(true))
            .doing(Work::Pipeline(passes))
    };
    let nothing = || Work::Native(Arc::new(|_| Ok(())));
    let to_ttnn = "Lower TTIR all the way to TTNN";
    vec![
        lowering("ttir-to-ttnn-runtime-pipeline", to_ttnn, |options| lowering_then(options, None)),
        lowering("ttir-to-ttnn-backend-pipeline", to_ttnn, |options| lowering_then(options, None)),
        lowering("ttir-to-ttnn-common-pipeline", to_ttnn, |options| lowering_then(options, None)),
        lowering(
            "ttir-to-emitc-pipeline",
            "Lower TTIR to TTNN that `opc compile --emit cpp` takes",
            |options| lowering_then(options, Some(TO_EMITC)),
        ),
        lowering(
            "ttir-to-emitpy-pipeline",
            "Lower TTIR to TTNN that `opc compile --emit python` takes",
            |options| lowering_then(options, Some(TO_EMITPY)),
        ),
        PassDef::new("stablehlo-to-ttir-pipeline", "Turn StableHLO into TTIR")
            .doing(Work::Pipeline(|_| Ok(vec![passes::FROM_STABLEHLO.name]))),
        with_device_options(PassDef::new("ttcore-register-device", "Set the chip and the mesh"))
            .doing(nothing()),
        PassDef::new(
            "ttcore-mark-functions-as-forward",
            "Do nothing: every public function is an entry point",
        )
        .doing(nothing()),
    ]
}

fn text<'a>(options: &'a Attributes, name: &str) -> Option<&'a str> {
    options.get(name).and_then(Attribute::as_str).filter(|it| !it.is_empty())
}

/// The mesh and the chip that a pass's options name.
pub fn device(options: &Attributes) -> Result<(Option<Mesh>, Option<Arch>)> {
    let mesh = text(options, MESH_SHAPE).map(cli::parse_mesh).transpose().map_err(Error::new)?;
    // lit puts nothing in the place of this word unless it is given a system.
    let arch = match text(options, SYSTEM_DESC).filter(|path| *path != "%system_desc_path%") {
        Some(path) => {
            let bytes = dialect::files::read(path.as_ref(), 1 << 24);
            Some(
                bytes
                    .and_then(|it| flatbuffer::system_arch(&it))
                    .map_err(|it| error!("{path}: {}", it.message))?,
            )
        }
        None => text(options, MOCK_ARCH)
            .map(|it| it.trim_end_matches("_b0").parse())
            .transpose()
            .map_err(Error::new)?,
    };
    Ok((mesh, arch))
}

fn lowering_then(
    options: &Attributes,
    last: Option<&'static Pass<Catalogue>>,
) -> Result<Vec<&'static str>> {
    device(options)?;
    let level = options.get(OPTIMIZATION_LEVEL).and_then(Attribute::as_number);
    ensure!(
        level.is_none_or(|it| it.to_int() == 0),
        "`optimization-level` must be 0: opc has no optimizer of layouts"
    );
    let is_set = |name| options.get(name) == Some(&Attribute::bool(true));
    let const_eval = match (is_set(CONST_EVAL), is_set(CONST_EVAL_ON_CPU)) {
        (false, _) => ConstEval::Off,
        (true, false) => ConstEval::Device,
        (true, true) => ConstEval::Cpu,
    };
    let passes =
        passes::pipeline(Options { const_eval, simplifies: is_set(SIMPLIFICATION), tiles: false });
    Ok(passes.into_iter().chain(last).map(|pass| pass.name).collect())
}
