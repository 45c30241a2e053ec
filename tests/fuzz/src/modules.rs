//! The targets that `opc` reads.

use backend::{Program, emit, passes, round_trip, stablehlo, tiles};
use generated::CATALOGUE;
use ir::{Module, PrintOptions};
use opc::tensor_files;
use std::sync::LazyLock;

static REGISTRY: LazyLock<dialect::Registry> = LazyLock::new(generated::dialects::registry);

pub fn text(text: &str) {
    let parts = text.split("// -----").filter_map(|it| ir::parse_with(it, REGISTRY.syntax()).ok());
    for module in parts {
        if let Ok(valid) = REGISTRY.verified(module.clone()) {
            let printed = REGISTRY.print(&valid, Default::default());
            REGISTRY.read(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
            for name in ["canonicalize", "cse"] {
                let pass = REGISTRY.pass(name).unwrap().with_options("").unwrap();
                let _ = REGISTRY.run(valid.clone(), &pass);
            }
        }
        let _ = compile(module);
    }
}

pub fn flatbuffer(bytes: &[u8]) {
    let _ = backend::flatbuffer::read(bytes, &CATALOGUE).and_then(compile);
}

pub fn tensors(bytes: &[u8]) {
    let _ = tensor_files::read_npy(bytes).and_then(|it| tensor_files::write_npy(&it));
    let _ = tensor_files::read_safetensors(bytes).and_then(|it| tensor_files::write_safetensors(&it));
}

/// Takes a module as far through the compiler as it goes. Only an error may stop it.
fn compile(mut module: Module) -> ir::Result<()> {
    ir::print(&module, PrintOptions { generic: false, locations: true, local_scope: false });
    backend::verify(&module, &CATALOGUE)?;
    if stablehlo::is_in(&module, &CATALOGUE) {
        stablehlo::convert(&mut module, &CATALOGUE)?;
        backend::verify(&module, &CATALOGUE)?;
    }
    for program in Program::all(&module).flatten().take(2) {
        let _ = backend::op_model(&program, &CATALOGUE);
        let _ = backend::linalg::from_programs(&[program], &CATALOGUE);
    }
    let mut tiled = module.clone();
    let _ = tiles::lower(&mut tiled, &CATALOGUE).and_then(|()| tiles::kernel_cpp(&tiled, &CATALOGUE));
    passes::lower_to_ttnn(&mut module, &CATALOGUE)?;
    let _ = emit::python(&module, &CATALOGUE);
    let _ = emit::cpp(&module, &CATALOGUE);
    round_trip::through_flatbuffer(&module, &CATALOGUE).map(drop)
}
