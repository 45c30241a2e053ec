//! The TTKernel ops of a tile op's kernels, and their way to C++.

use super::super::{Export, Patch};
use super::{TileOp, defined};
use crate::tablegen::prose;
use anyhow::Result;
use heck::ToUpperCamelCase;
use model::tile::{Function, Kernel};

/// The classes of one kernel's two ops.
pub struct KernelOps<'a> {
    pub kernel: &'a Kernel,
    pub init: String,
    pub tile: String,
}

/// Defines those that the tree lacks.
pub fn add<'a>(export: &Export, op: &TileOp<'a>, patch: &mut Patch) -> Result<Vec<KernelOps<'a>>> {
    let tablegen = export.tree.original("ttkernel_op")?;
    let mut class_of =
        |kernel: &Kernel, function: &Function, text: &dyn Fn(&str) -> Result<String>| {
            let name = &function.name.value;
            if let Some(class) = defined(&tablegen, name) {
                return anyhow::Ok(class);
            }
            let class = name.to_upper_camel_case() + "Op";
            patch.claim("ttkernel_op", format!("def TTKernel_{class}"));
            patch.insert("ttkernel_op", &class, text(&class)? + "\n");
            to_cpp(function, &class, &kernel.api.header, patch);
            Ok(class)
        };
    let ops = op.kernels.iter().map(|&kernel| {
        let init = class_of(kernel, &kernel.api.init, &|class| init_op(&kernel.api.init, class))?;
        let tile = class_of(kernel, &kernel.api.function, &|class| tile_op(op, kernel, class))?;
        Ok(KernelOps { kernel, init, tile })
    });
    ops.collect()
}

fn to_cpp(function: &Function, class: &str, header: &str, patch: &mut Patch) {
    let (name, op) = (format!("\"{}\"", function.name.value), format!("ttkernel::{class}"));
    // A call of its own, since the tree's lists are near clang's limit of template arguments.
    let pattern = format!("TTKernelToEmitCOpaqueRewriter<{op}>");
    let registration =
        format!("    patterns.add<{pattern}>(typeConverter, patterns.getContext());");
    patch.insert("ttkernel_registration", class, registration);
    let key = format!("{{{name},");
    patch.ensure("kernel_header", &name, format!("        {key:50} {{\"{header}\", \"\"}}}},"));

    let format = function
        .takes_format()
        .then(|| "datatypeToDataformatEnumNameOpaqueAttr(builder, op.getDtype())".to_owned());
    let exact = function.exact_arguments();
    let exact = (!exact.is_empty())
        .then(|| format!("emitc::OpaqueAttr::get(op.getContext(), \"{exact}\")"));
    let arguments = ir::join(format.into_iter().chain(exact), ", ");
    if !arguments.is_empty() {
        let branch = format!(
            "    }} else if constexpr (std::is_same_v<SourceOp, {op}>) {{\n\
             return ArrayAttr::get(op.getContext(), {{{arguments}}});"
        );
        patch.insert("kernel_template_arguments", class, branch);
    }
}

fn record(
    head: &str,
    summary: &str,
    description: &str,
    function: &Function,
    mut arguments: Vec<(&str, String)>,
) -> Result<String> {
    arguments.extend(function.takes_format().then(|| ("TTCore_DataTypeAttr", "dtype".to_owned())));
    render!("tt_mlir/ttkernel_op.td", {
        "head": head, "summary": summary, "description": prose(description, 6),
        "arguments": arguments,
    })
}

fn init_op(init: &Function, class: &str) -> Result<String> {
    let name = &init.name.value;
    let kernel = name.strip_suffix("_init").unwrap_or("its kernel");
    let summary =
        format!("Short init function which configures compute unit for execution of {kernel}.");
    let head = format!("{class} : TTKernel_InitOp<\"{name}\">");
    record(&head, &summary, &format!("Must be run before {kernel}."), init, Vec::new())
}

fn tile_op(op: &TileOp, kernel: &Kernel, class: &str) -> Result<String> {
    let (api, name) = (&kernel.api, &kernel.api.function.name.value);
    let (slots, effect): (Vec<_>, _) = match op.operands.len() {
        1 => (
            vec!["tile_index".to_owned()],
            "It works in place on the tile in DST register at index tile_index.",
        ),
        count => (
            (0..count)
                .map(|index| format!("dst{index}_index"))
                .chain(["odst_index".into()])
                .collect(),
            "It reads its inputs from DST register, and writes the tile at odst_index.",
        ),
    };
    let mut description = format!("{} {effect}", op.summary);
    let floats = api.params.iter().filter(|it| it.lane == sfpu::Lane::Float).map(|it| &it.name);
    let floats = ir::join(floats, ", ");
    if !floats.is_empty() {
        description += &format!(" Passed as the bits of an f32: {floats}.");
    }
    description +=
        " The DST register buffer must be in acquired state via *tile_regs_acquire* call.";
    let params = api.params.iter().map(|param| ("I32", param.name.clone()));
    let arguments = slots.into_iter().map(|slot| ("IndexLike", slot)).chain(params).collect();
    let head = format!("{class} : TTKernel_SFPUOp<\"{name}\", [TTKernel_{}OpTrait]>", op.kind);
    let summary = format!("{} operation", api.tile.value.to_upper_camel_case());
    record(&head, &summary, &description, &api.function, arguments)
}
