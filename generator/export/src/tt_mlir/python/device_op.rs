//! The device op in `ttnn_builder.py`, with its golden and its test.

use super::super::lowering::field_in;
use super::super::{Export, Layer, Patch, folders, ods};
use super::{Reference, builder, golden, identifier, pytest};
use anyhow::{Result, anyhow, ensure};
use formula::Kind;
use model::{Body, Field, Op};

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some((op, device)) = export.ttnn else { return Ok(()) };
    if export.ttir.is_some() && !export.has(Layer::Builder) {
        return Ok(());
    }
    let reference = match reference(export, op) {
        Ok(reference) => reference,
        Err(reason) => {
            patch.note(format!("{} gets no builder method. {reason}", op.signature.full_name()));
            return Ok(());
        }
    };
    let (built, golden) = (&op.signature, golden::name(reference.signature));
    let class = format!("ttnn.{}", export.definitions.class(built));
    if export.ttir.is_none() {
        patch.claim("ttnn_golden_function", format!("def {golden}("));
        patch.insert("ttnn_golden_function", &golden, golden::function(&reference) + "\n\n");
    }
    patch.insert("ttnn_golden_mapping", &class, format!("    {class}: {golden},"));
    patch.claim("ttnn_builder_methods", format!("def {}(self", identifier(&built.name)));
    let methods = builder::Methods { op: &reference, class: &class, built }.text()?;
    patch.insert("ttnn_builder_methods", &class, methods + "\n");
    // This builder gives the op tiles in DRAM, and no pass applies workarounds to them.
    if device.workarounds.value.is_empty()
        && let Some(tests) = pytest::of_device_op(&reference, built)
    {
        let folder = folders::golden_tests(export.spec);
        let path = format!("test/python/golden/ttnn_ops/{folder}/test_ttnn_{}.py", built.name);
        patch.create(&path, tests?);
    }
    Ok(())
}

/// That of the spec's own op, if it is the device op's too.
fn reference<'a>(export: &Export<'a>, op: &Op) -> Result<Reference<'a>> {
    let reference = Reference::new(export.model, export.spec).map_err(|it| anyhow!(it))?;
    let arguments = ods::definition(export, op)?.arguments;
    ensure!(!arguments.iter().any(|it| it.is_device()), "It takes the device.");
    let is_same = export.ttir.is_none_or(|own| is_passed_on(export, own, op));
    ensure!(is_same, "The spec's golden takes other operands or attributes.");
    Ok(reference)
}

/// Whether the lowering is one call of `op` on the operands and attributes of `own`, by their names.
fn is_passed_on(export: &Export, own: &Op, op: &Op) -> bool {
    let Some(lowering) = export.lowering.and_then(Body::routine) else { return false };
    let Kind::Call(name, given) = &lowering.value.kind else { return false };
    let (own, other) = (&own.signature, &op.signature);
    let is_kept = |field: &Field| match *field {
        Field::Attr(at) => other.attrs[at].ty.structure().is_none(),
        Field::Operand(_) => true,
        Field::Fact(..) => false,
    };
    let passed = other.fields().into_iter().zip(given).filter(|it| is_kept(&it.0));
    let is_same = |(field, given): (Field, _)| {
        let source = own.find(&other.field_name(field));
        source.is_some()
            && source == field_in(lowering, given)
            && match (source, field) {
                (Some(Field::Attr(a)), Field::Attr(b)) => {
                    own.attrs[a].ty.name == other.attrs[b].ty.name
                }
                _ => source == Some(field),
            }
    };
    let passed: Vec<_> = passed.map(is_same).collect();
    *name == other.full_name()
        && passed == vec![true; own.operands.len() + own.attrs.len()]
        && own.results.iter().map(|it| &it.name).eq(other.results.iter().map(|it| &it.name))
}
