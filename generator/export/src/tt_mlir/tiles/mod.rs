//! The op's tile path: TTIR to D2M to TTKernel, and from there to a call of the compute API.

mod chain;
mod kernel_ops;
mod to_ttkernel;

pub use chain::compose;

use super::names::attr_getter;
use super::{Export, Patch};
use crate::tablegen::op::builtin_attr;
use crate::tablegen::prose;
use anyhow::Result;
use dialect::AttrKind;
use heck::ToUpperCamelCase;
use ir::Arity;
use model::tile::{Kernel, TilePath};
use model::{Attr, Signature};
use sfpu::{Lane, Pattern};

/// The operands of a D2M op by their count, as the conversion to TTKernel expects them.
const OPERANDS: [(&str, &[&str]); 3] = [
    ("Unary", &["input"]),
    ("Binary", &["lhs", "rhs"]),
    ("Ternary", &["first", "second", "third"]),
];

pub struct TileOp<'a> {
    summary: &'a str,
    /// Of the D2M op.
    mnemonic: String,
    class: String,
    kind: &'static str,
    operands: &'static [&'static str],
    attrs: Vec<&'a Attr>,
    /// The float one first.
    kernels: Vec<&'a Kernel>,
}

enum Path<'a> {
    Own(TileOp<'a>),
    /// The classes of other D2M ops, each with its inputs among the operands and earlier steps.
    Steps(Vec<(String, &'a [usize])>),
}

/// The class of the op that this TableGen defines under the mnemonic.
fn defined(tablegen: &str, mnemonic: &str) -> Option<String> {
    let before = &tablegen[..tablegen.find(&format!("<\"{mnemonic}\""))?];
    let record = before.rsplit_once("\ndef ")?.1.split([' ', ':', '\n']).next()?;
    Some(record.split_once('_')?.1.to_owned())
}

fn d2m_names(path: &TilePath) -> (String, String) {
    let mnemonic = format!("tile_{}", path.d2m.value);
    (mnemonic.to_upper_camel_case() + "Op", mnemonic)
}

/// The op's path, or why tt-mlir cannot have it. `None` if it has no `[llk]`.
fn path<'a>(export: &Export<'a>) -> Result<Option<Result<Path<'a>, String>>> {
    let (Some(op), Some(path)) = (export.ttir, export.model.tiles.get(&export.spec.name)) else {
        return Ok(None);
    };
    let kernels = path.float.iter().chain(&path.int);
    let kernels: Vec<_> = kernels.filter(|it| it.pattern == Pattern::Elementwise).collect();
    if !kernels.is_empty() {
        return Ok(Some(own_op(&export.spec.summary, &op.signature, path, kernels).map(Path::Own)));
    }
    if path.steps.is_empty() {
        return Ok(Some(
            Err("D2M's elementwise lowering cannot run a kernel of this kind.".into()),
        ));
    }
    let tablegen = export.tree.original("d2m_op")?;
    let steps = path.steps.iter().map(|step| {
        let (spec, inputs) =
            step.as_op().ok_or("Only `steps` that call other ops are exported.")?;
        let (name, (class, mnemonic)) = (&spec.value, d2m_names(&export.model.tiles[&spec.value]));
        let is_exported =
            export.tree.has_exported(name) || export.together.iter().any(|it| it.name == *name);
        let class = defined(&tablegen, &mnemonic).or(is_exported.then_some(class));
        let class = class.ok_or(format!("The tree has no d2m.{mnemonic}, which `steps` calls."))?;
        Ok((class, inputs))
    });
    Ok(Some(steps.collect::<Result<_, String>>().map(Path::Steps)))
}

fn own_op<'a>(
    summary: &'a str,
    signature: &'a Signature,
    path: &TilePath,
    kernels: Vec<&'a Kernel>,
) -> Result<TileOp<'a>, String> {
    let is_plain = signature.operands.iter().all(|it| it.arity == Arity::One);
    let shape = OPERANDS.get(signature.operands.len().wrapping_sub(1)).filter(|_| is_plain);
    let &(kind, operands) = shape.ok_or("A D2M tile op takes one, two or three tiles.")?;
    let mut attrs: Vec<&Attr> = Vec::new();
    for param in kernels.iter().flat_map(|kernel| &kernel.api.params) {
        let attr = signature.attrs.iter().find(|attr| attr.name == param.name && !attr.optional);
        let attr =
            attr.ok_or(format!("No attribute always holds the parameter `{}`.", param.name))?;
        if attrs.iter().all(|it| it.name != attr.name) {
            attrs.push(attr);
        }
    }
    for function in kernels.iter().flat_map(|it| [&it.api.function, &it.api.init]) {
        let after_format = function.template.iter().skip(usize::from(function.takes_format()));
        if let Some(parameter) = after_format.into_iter().find(|it| it.default.is_none()) {
            let name = &function.name.value;
            return Err(format!(
                "Nothing gives {name} its template parameter `{}`.",
                parameter.name
            ));
        }
    }
    if operands.len() == 2 && kernels[0].api.init.takes_format() {
        return Err("D2M passes no format to the only init of a binary op.".into());
    }
    let (class, mnemonic) = d2m_names(path);
    Ok(TileOp { summary, mnemonic, class, kind, operands, attrs, kernels })
}

pub fn is_exported(export: &Export) -> Result<bool> {
    Ok(export.has(super::Layer::Tiles) && matches!(path(export)?, Some(Ok(_))))
}

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let (Some(op), Some(path)) = (export.ttir, path(export)?) else { return Ok(()) };
    let source = format!("ttir::{}", export.definitions.class(&op.signature));
    let branch = |body: String| {
        format!("    }} else if constexpr (std::is_same_v<ConcreteOp, {source}>) {{\n{body}")
    };
    let (target, mnemonic) = match path {
        Err(reason) => {
            patch.note(format!("{} gets no tile path. {reason}", export.spec.name));
            return Ok(());
        }
        Ok(Path::Own(mut tile_op)) => {
            match defined(&export.tree.original("d2m_op")?, &tile_op.mnemonic) {
                Some(class) => tile_op.class = class,
                None => {
                    patch.claim("d2m_op", format!("def D2M_{}", tile_op.class));
                    patch.insert("d2m_op", &tile_op.class, definition(&tile_op)? + "\n");
                    let kernel_ops = kernel_ops::add(export, &tile_op, patch)?;
                    to_ttkernel::add(&tile_op, &kernel_ops, patch);
                }
            }
            if !tile_op.attrs.is_empty() {
                let creation =
                    "yield = bbBuilder.create<TileOp>(loc, resultTypes, operands, opAttrs);";
                patch.insert("d2m_compute", &source, branch(creation.into()));
                patch.insert("d2m_attributes", &source, forwarding(&source, &tile_op));
            }
            (tile_op.class, tile_op.mnemonic)
        }
        Ok(Path::Steps(steps)) => {
            patch.insert(
                "d2m_compute",
                &source,
                branch(composition(&steps, op.signature.operands.len())),
            );
            let last = export.model.tiles[&export.spec.name].last_op(&export.model.tiles);
            let last = last.map(|name| format!("tile_{name}"));
            (steps[steps.len() - 1].0.clone(), last.unwrap_or_default())
        }
    };
    let (first, second) = (format!("{source},"), format!("d2m::{target}"));
    patch.insert(
        "d2m_registration",
        &source,
        format!("    D2MNamedElementwiseRewriter<{first:24} {second}>,"),
    );
    super::family::Member::of(export).inspect(|it| it.add_raising(export, patch));
    chain::add(export, &op.signature, &mnemonic, patch);
    Ok(())
}

fn definition(op: &TileOp) -> Result<String> {
    let tiles = op.operands.iter().map(|name| format!("TTCore_Tile:${name}"));
    let attrs = op.attrs.iter().map(|it| format!("{}:${}", builtin_attr(&it.ty.form), it.name));
    let TileOp { class, kind, mnemonic, .. } = op;
    let title = mnemonic.split('_').map(|word| word.to_upper_camel_case());
    let about =
        format!("The `{mnemonic}` operation works on each element of a tile. {}", op.summary);
    render!("tt_mlir/d2m_op.td", {
        "class": class, "kind": kind, "mnemonic": mnemonic, "title": ir::join(title, " "),
        "description": prose(&about, 8), "arguments": Vec::from_iter(tiles.chain(attrs)),
    })
}

fn forwarding(source: &str, op: &TileOp) -> String {
    let forwarded = op.attrs.iter().map(|Attr { name, .. }| {
        format!(
            "opAttrs.push_back(rewriter.getNamedAttr(\"{name}\", op.{}()));\n",
            attr_getter(name)
        )
    });
    format!(
        "        if constexpr (std::is_same_v<ConcreteOp, {source}>) {{\n{}}}",
        ir::join(forwarded, "")
    )
}

fn composition(steps: &[(String, &[usize])], operand_count: usize) -> String {
    let mut values: Vec<_> = (0..operand_count).map(|index| format!("operands[{index}]")).collect();
    let mut lines = Vec::new();
    for (index, (class, inputs)) in steps.iter().enumerate() {
        let stem = class.trim_start_matches("Tile").trim_end_matches("Op");
        let name = format!("{}Tile{index}", heck::AsLowerCamelCase(stem));
        let target =
            if index + 1 == steps.len() { "yield".to_owned() } else { format!("Value {name}") };
        let inputs = ir::join(inputs.iter().map(|&at| &values[at]), ", ");
        lines.push(format!(
            "{target} = bbBuilder.create<d2m::{class}>(loc, resultTypes, ValueRange{{{inputs}}});"
        ));
        values.push(name);
    }
    lines.join("\n")
}

/// The C++ that gives a kernel's parameter as an `i32`.
fn parameter_bits(attr: &Attr, lane: Lane) -> String {
    let got = format!("op.{}()", attr_getter(&attr.name));
    let (float, int) =
        (format!("mlir::cast<FloatAttr>({got})"), format!("mlir::cast<IntegerAttr>({got})"));
    let (helper, value) = match (&attr.ty.form, lane) {
        (AttrKind::Number, Lane::Float) => (
            "floatAttrToI32Bits",
            format!(
                "mlir::isa<FloatAttr>({got}) ? {float} : rewriter.getF32FloatAttr({int}.getInt())"
            ),
        ),
        (AttrKind::Number, _) => (
            "intAttrToI32",
            format!(
                "mlir::isa<IntegerAttr>({got}) ? {int} : rewriter.getI32IntegerAttr({float}.getValueAsDouble())"
            ),
        ),
        (AttrKind::Bool, _) => {
            ("intAttrToI32", format!("rewriter.getI32IntegerAttr({got}.getValue())"))
        }
        (_, Lane::Float) => ("floatAttrToI32Bits", got),
        _ => ("intAttrToI32", got),
    };
    format!("{helper}(rewriter, loc, {value})")
}
