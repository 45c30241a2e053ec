//! Compute kernels as C++ for tt-metal's compute API.

use super::kernel::{Argument, Call, Runtime, Statement, THREAD, Template, TileKernel};
use super::machine::{Api, Function};
use super::names::spellings;
use crate::Catalogue;
use ir::{Attribute, Module, Result, bail, ensure};
use sfpu::Format;
use std::collections::BTreeSet;

/// For `get_arg_val`.
const ARGUMENTS_HEADER: &str = "api/compute/common.h";

/// One source for each kernel of the module, with `// -----` between them.
pub fn kernel_cpp(module: &Module, catalogue: &Catalogue) -> Result<String> {
    let mut sources = Vec::new();
    for function in module.functions().into_iter().filter(|it| it.attribute(THREAD).is_some()) {
        let kernel = TileKernel::read(function, &module.values)?;
        let (name, dst32) = (Attribute::String(function.symbol().into()), kernel.dst32);
        let source = source(&kernel, catalogue)?;
        sources.push(format!("// Kernel {name}, for fp32_dest_acc_en = {dst32}.\n{source}"));
    }
    ensure!(
        !sources.is_empty(),
        "there is no kernel to write: no op of the module has a tile path"
    );
    Ok(sources.join("\n// -----\n"))
}

pub(super) fn source(kernel: &TileKernel, catalogue: &Catalogue) -> Result<String> {
    let (api, headers) = (&Api::new(catalogue), BTreeSet::from([ARGUMENTS_HEADER]));
    let mut source = Source { api, headers, runtime: BTreeSet::new(), body: String::new() };
    source.statements(&kernel.statements, 1)?;
    Ok(source.finish(kernel))
}

struct Source<'a> {
    api: &'a Api,
    headers: BTreeSet<&'static str>,
    runtime: BTreeSet<Runtime>,
    body: String,
}

impl Source<'_> {
    fn finish(self, kernel: &TileKernel) -> String {
        let mut text = "#include <cstdint>\n\n".to_owned();
        if kernel.dst32 {
            text += "// Without it, some functions are only as precise as bf16.\n#define INP_FLOAT32 1\n\n";
        }
        text.extend(self.headers.iter().map(|header| format!("#include \"{header}\"\n")));
        text += "\nvoid kernel_main() {\n";
        for (index, &(tiles, format)) in kernel.buffers.iter().enumerate() {
            text +=
                &format!("    constexpr uint32_t cb{index} = get_compile_time_arg_val({index});");
            let is_unpacked = format == Format::F32 && index + 1 < kernel.buffers.len();
            let mode = if is_unpacked { ", with UnpackToDestFp32" } else { "" };
            text += &format!("  // {tiles} tiles of {}{mode}\n", spellings(format).1);
        }
        for &which in &self.runtime {
            let (name, index) = (which.name(), which as usize);
            text += &format!("    const uint32_t {name} = get_arg_val<uint32_t>({index});\n");
        }
        text + &self.body + "}\n"
    }

    fn statements(&mut self, statements: &[Statement], depth: usize) -> Result<()> {
        let indent = "    ".repeat(depth);
        for statement in statements {
            match statement {
                Statement::Call(call) => {
                    let text = self.call(call).map_err(|error| call.blame(error))?;
                    self.body += &format!("{indent}{text};\n");
                }
                Statement::Loop { count, body } => {
                    let count = self.argument(count);
                    let i = if depth == 1 { "i".to_owned() } else { format!("i{depth}") };
                    self.body +=
                        &format!("{indent}for (uint32_t {i} = 0; {i} < {count}; ++{i}) {{\n");
                    self.statements(body, depth + 1)?;
                    self.body += &format!("{indent}}}\n");
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Result<String> {
        let (mut name, mut arguments) = (call.name.clone(), &call.arguments[..]);
        let (header, exact) = match self.api.get(&name) {
            Some(Function::Sfpu(kernel)) => (kernel.header, kernel.exact_arguments),
            Some(Function::SfpuInit(kernel)) => (kernel.header, kernel.exact_init_arguments),
            Some(Function::Fpu(_) | Function::FpuInit) => ("api/compute/eltwise_binary.h", ""),
            None => (fixed_header(&name)?, ""),
        };
        self.headers.insert(header);
        // Where the compute API has moved on from the dialect.
        match self.api.get(&name) {
            Some(Function::FpuInit) => name = name.replace("_tiles_init", "_init"),
            _ if name == "copy_tile_init" => name = "copy_init".into(),
            _ if name == "unary_bcast_init" => arguments = &arguments[..arguments.len().min(1)],
            _ => {}
        }
        let data_format = |format| format!("DataFormat::{}", spellings(format).1);
        let template = match call.template {
            Template::None if exact.is_empty() => String::new(),
            Template::None => format!("<{exact}>"),
            Template::Format(format) => format!("<{}>", data_format(format)),
            Template::Cast(from, to) => {
                format!("<uint32_t({}), uint32_t({})>", data_format(from), data_format(to))
            }
            Template::Broadcast(kind) => format!("<BroadcastType::{}>", kind.name().to_uppercase()),
        };
        let arguments = Vec::from_iter(arguments.iter().map(|it| self.argument(it)));
        Ok(format!("{name}{template}({})", arguments.join(", ")))
    }

    fn argument(&mut self, argument: &Argument) -> String {
        match *argument {
            Argument::Buffer(index) => format!("cb{index}"),
            Argument::Index(number) | Argument::Word(number @ ..0x10000) => number.to_string(),
            Argument::Word(bits) => format!("{bits:#010x}u"),
            Argument::Float(bits) => format!("{:?}f", f32::from_bits(bits)),
            Argument::Runtime(which) => {
                self.runtime.insert(which);
                which.name().into()
            }
            Argument::Seed(seed) => {
                let terms = [Argument::Runtime(Runtime::Stream), Argument::Word(seed)];
                terms.map(|it| self.argument(&it)).join(" + ")
            }
        }
    }
}

/// The header of a function that no spec defines.
fn fixed_header(name: &str) -> Result<&'static str> {
    Ok(match name {
        "compute_kernel_hw_startup" => "api/compute/compute_kernel_hw_startup.h",
        "reconfig_data_format_srca" => "api/compute/reconfig_data_format.h",
        "cb_wait_front" | "cb_pop_front" | "cb_reserve_back" | "cb_push_back" => {
            "api/compute/cb_api.h"
        }
        "tile_regs_acquire" | "tile_regs_commit" | "tile_regs_wait" | "tile_regs_release" => {
            "api/compute/reg_api.h"
        }
        "fill_tile" | "fill_tile_init" => "api/compute/eltwise_unary/fill.h",
        "pack_tile" => "api/compute/pack.h",
        "copy_tile" | "copy_tile_init" => "api/compute/tile_move_copy.h",
        "unary_bcast" | "unary_bcast_init" => "api/compute/bcast.h",
        "copy_dest_values" | "copy_dest_values_init" => "api/compute/copy_dest_values.h",
        "typecast_tile" | "typecast_tile_init" => "api/compute/eltwise_unary/typecast.h",
        _ => bail!("is unknown: no spec defines it"),
    })
}
