//! An op that fusions and StableHLO patterns make as a `ttcore.composite`, and the entry by which
//! tt-mlir promotes that to the device op.

use super::lowering::{field_in, steps_of_pattern};
use super::target::{Source, Stage};
use super::{Export, Patch};
use anyhow::{Context, Result, bail, ensure};
use emit::cpp::{Accessors, Code, Term, string_literal};
use formula::{Expr, Kind, Routine, Ty};
use ir::Arity;
use model::{Body, Op};

pub const HEADER: &str = "ttmlir/Dialect/TTIR/Utils/CompositeOutlining.h";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some(own) = export.ttir.filter(|_| export.gains_composite()) else { return Ok(()) };
    let source = Source::new(export, Stage::Ttnn);
    let entry = entry(export, &source, own).context("it cannot be a `composite`")?;
    export.share_header(HEADER, support::embed!("support/cpp/CompositeOutlining.h"), patch)?;
    patch.include("promotion_own_include", HEADER);
    let helper = support::embed!("support/cpp/composite_entry.cpp");
    patch.ensure(
        "promotion_entry",
        "static CompositeEntry getCompositeEntry(",
        format!("{helper}\n"),
    );
    patch.claim("promotion", format!("registry[{}]", string_literal(&export.spec.name)));
    source.insert(patch, "promotion", &export.spec.name, entry);
    Ok(())
}

fn entry(export: &Export, source: &Source, own: &Op) -> Result<String> {
    let (lowering, device, given) = direct_call(export, own)?;
    let mut printer = source.printer("op.getContext()", "return std::nullopt;");
    printer.site = ("builder", Code::atom("op.getLoc()", Ty::Opaque));
    printer.read_fields(&own.signature, Accessors { op: "op.", values: "op." });
    printer.taking_for_granted(|printer| printer.steps(&own.verify.steps));
    steps_of_pattern(&mut printer, lowering, "");
    let given = Vec::from_iter(given.iter().map(|it| printer.value(it)));
    let arguments = source.arguments(&mut printer, device, &given, &[]);
    printer.returns(&Code::atom(Term::call("std::tuple", arguments), Ty::Opaque));
    render!("tt_mlir/composite_entry.cpp", {
        "name": string_literal(&export.spec.name), "body": printer.finish_whole()?,
        "source": export.definitions.class(&own.signature),
        "device": export.definitions.class(&device.signature),
        "types": source.argument_types(device)?,
    })
}

/// The lowering, the device op that it calls, and the arguments of that call.
fn direct_call<'a>(
    export: &Export<'a>,
    own: &Op,
) -> Result<(&'a Routine<Expr>, &'a Op, &'a [Expr])> {
    let signature = &own.signature;
    ensure!(signature.in_place().is_empty(), "it changes an operand in place");
    let has_fixed_results = signature.results.iter().all(|it| it.arity == Arity::One);
    ensure!(has_fixed_results, "the number of its results varies");
    let lowering = export.lowering.and_then(Body::routine).context("it has no lowering")?;
    // Tensors have their layouts by then, and TTIR ops are no longer converted.
    let (device, given) = match &lowering.value.kind {
        Kind::Call(callee, given) if export.spec.device.as_ref() == Some(callee) => {
            (&export.model.ops[callee], given)
        }
        _ => bail!("its `lower` does more than call the device op"),
    };
    for (port, given) in device.signature.operands.iter().zip(given) {
        let is_passed_on = given.is_absent() || field_in(lowering, given).is_some();
        ensure!(is_passed_on, "its lowering computes the operand `{}`", port.name);
    }
    let library = &export.model.devices[&device.def.name].library.value;
    ensure!(!library.takes_device(), "its device op takes the device");
    Ok((lowering, device, given))
}
