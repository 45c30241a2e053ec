//! The CPU functions of a module as a shared library, by way of Linalg and LLVM's tools.

use crate::catalogue;
use backend::hoisted::Kind;
use backend::run::MeshTensor;
use backend::{Program, linalg};
use ir::{Attribute, Module, Operation, PrintOptions, Result, bail, ensure, error, join};
use rustc_hash::FxHasher;
use sim::Tensor;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs;
use std::hash::Hasher;
use std::path::Path;
use std::process::Command;

const TO_LLVM: &[&str] = &[
    "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map",
    "--buffer-results-to-out-params=modify-public-functions",
    "--buffer-deallocation-pipeline",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-math-to-funcs",
    "--convert-math-to-libm",
    "--arith-expand=include-bf16",
    "--convert-scf-to-cf",
    "--convert-func-to-llvm=use-bare-ptr-memref-call-conv",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

/// A failed `cf.assert` calls `puts` and then `abort`. The linker sends both here, so that the
/// message can go back to the caller.
const RUNTIME: &str = r#"#include <setjmp.h>
#include <stdio.h>

static _Thread_local jmp_buf escape;
static _Thread_local const char *failure;

void __real_abort(void);
__attribute__((visibility("hidden"))) int __wrap_puts(const char *text) { failure = text; return 0; }
__attribute__((visibility("hidden"))) void __wrap_abort(void) { longjmp(escape, 1); }

static const char *attempt(void (*call)(void **), void **buffers) {
    if (setjmp(escape)) return failure;
    call(buffers);
    return NULL;
}

static void insist(const char *name, const char *error) {
    if (!error) return;
    fprintf(stderr, "%s: %s\n", name, error);
    __real_abort();
}
"#;

/// Stands for a function's name in its Linalg.
const UNNAMED: &str = "@unnamed(";

/// The function's Linalg, and a symbol that comes from it. Since a library is searched by that
/// symbol, it can never be called with tensors that it was not built for.
fn linalg_of(module: &Module, function: &Operation) -> Result<(String, String)> {
    let mut lowered = linalg::from_programs(&[Program::new(module, function)?], catalogue())?;
    lowered.edit_functions(&mut |function, _| {
        function.properties.set("sym_name", Attribute::String("unnamed".into()));
        Ok(())
    })?;
    let text = ir::print(&lowered, PrintOptions::default());
    let mut hasher = FxHasher::default();
    hasher.write(text.as_bytes());
    Ok((format!("opsmith_{:016x}", hasher.finish()), text))
}

/// The bytes of the library. `llvm` is the folder of LLVM's tools.
pub fn build(module: &Module, llvm: &Path) -> Result<Vec<u8>> {
    let (mut bodies, mut entries) = (BTreeMap::new(), RUNTIME.to_owned());
    for function in module.functions().into_iter().filter(|it| Kind::of(it) == Some(Kind::Cpu)) {
        let (symbol, text) = linalg_of(module, function)?;
        let count = function.arguments().len() + function.returned().len();
        let inside = text.lines().filter(|line| line.starts_with(' '));
        let body = join(inside, "\n").replace(UNNAMED, &format!("@{symbol}_body("));
        let attempt = format!("attempt({symbol}_call, buffers)");
        if bodies.insert(symbol.clone(), body).is_none() {
            let parameters = join((0..count).map(|_| "void *"), ", ");
            let arguments = join((0..count).map(|index| format!("buffers[{index}]")), ", ");
            entries += &format!("void {symbol}_body({parameters});\n");
            entries += &format!(
                "static void {symbol}_call(void **buffers) {{ {symbol}_body({arguments}); }}\n"
            );
            entries += &format!(
                "void {symbol}(void **buffers) {{ buffers[{count}] = (void *){attempt}; }}\n"
            );
        }
        let name = backend::hoisted::library_symbol(function);
        entries += &format!("void {name}(void **buffers) {{ insist(\"{name}\", {attempt}); }}\n");
    }
    ensure!(
        !bodies.is_empty(),
        "has no CPU function: tag an op with ttir.should_hoist, or use --const-eval cpu"
    );

    let io = |cause| error!("cannot build the library in a temporary folder: {cause}");
    let folder = tempfile::tempdir().map_err(io)?;
    fs::write(folder.path().join("linalg.mlir"), join(bodies.values(), "\n")).map_err(io)?;
    fs::write(folder.path().join("entries.c"), entries).map_err(io)?;
    let run = |tool: &str, arguments: &[&str]| {
        let path = std::path::absolute(llvm.join(tool)).map_err(io)?;
        let output = Command::new(&path).args(arguments).current_dir(folder.path()).output();
        let output = output.map_err(|cause| {
            error!("cannot run {}: {cause}; name LLVM's folder with --llvm", path.display())
        })?;
        ensure!(
            output.status.success(),
            "{tool} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    };
    run("mlir-opt", &[TO_LLVM, &["linalg.mlir", "-o", "llvm.mlir"]].concat())?;
    run("mlir-translate", &["--mlir-to-llvmir", "llvm.mlir", "-o", "bodies.ll"])?;
    run(
        "clang",
        &[
            "-O2",
            "-shared",
            "-fPIC",
            "-Wl,-z,defs,--wrap=puts,--wrap=abort",
            "bodies.ll",
            "entries.c",
            "-lm",
            "-o",
            "library.so",
        ],
    )?;
    fs::read(folder.path().join("library.so")).map_err(io)
}

pub struct Library(libloading::Library);

impl Library {
    pub fn load(path: &Path) -> Result<Self> {
        // The loader would look for a bare name in the system's folders.
        let path = std::path::absolute(path)
            .map_err(|cause| error!("cannot load the library: {cause}"))?;
        // SAFETY: loading runs the library's code, which is what the user's flag asks for.
        let library = unsafe { libloading::Library::new(&path) };
        library.map(Self).map_err(|cause| error!("cannot load the library: {cause}"))
    }

    pub fn call(
        &self,
        program: &Program,
        function: &Operation,
        inputs: &[MeshTensor],
    ) -> Result<Vec<MeshTensor>> {
        let (symbol, _) = linalg_of(program.module(), function)?;
        // SAFETY: `build` gives every symbol of this form this type.
        let entry = unsafe { self.0.get::<unsafe extern "C" fn(*mut *mut u64)>(symbol.as_bytes()) };
        let entry = entry.map_err(|_| {
            error!("calls @{}, which the library was not built with", function.symbol())
        })?;
        let types = |values: &[ir::Value]| {
            values.iter().map(|&it| program.values().tensor(it)).collect::<Result<Vec<_>>>()
        };
        let (takes, gives) = (types(function.arguments())?, types(function.returned())?);
        let mut results = vec![Vec::new(); gives.len()];
        for chip in 0..inputs.iter().map(|input| input.shards().len()).max().unwrap_or(1) {
            let inputs =
                inputs.iter().zip(&takes).map(|(input, ty)| input.on_chip(chip).cast(ty.dtype()));
            let blanks = gives.iter().map(|ty| Tensor::full(&ty.shape, ty.dtype(), 0.into()));
            let buffers = inputs
                .chain(blanks)
                .map(|tensor| Ok(bytemuck::pod_collect_to_vec(&tensor?.to_bytes()?)));
            let mut buffers: Vec<Vec<u64>> = buffers.collect::<Result<_>>()?;
            // One more pointer takes the message of a failure.
            let pointers = buffers.iter_mut().map(|buffer| buffer.as_mut_ptr());
            let mut pointers: Vec<_> = pointers.chain([std::ptr::null_mut()]).collect();
            // SAFETY: the module verifies, so each buffer has the type that the symbol stands for.
            unsafe { entry(pointers.as_mut_ptr()) };
            if let Some(failure) = pointers.pop().filter(|pointer| !pointer.is_null()) {
                // SAFETY: it is one of the library's constant strings.
                let message = unsafe { CStr::from_ptr(failure.cast()) }.to_string_lossy();
                bail!("fails in @{}: {}", function.symbol(), message.trim_end());
            }
            for ((shards, ty), buffer) in
                results.iter_mut().zip(&gives).zip(&buffers[takes.len()..])
            {
                let bytes = &bytemuck::cast_slice(buffer)[..ty.volume() * ty.dtype().bytes()];
                shards.push(Tensor::from_bytes(&ty.shape, ty.dtype(), bytes)?);
            }
        }
        Ok(results.into_iter().map(MeshTensor::per_chip).collect())
    }
}
