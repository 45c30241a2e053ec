//! The rules of tensor ops, which stand on `ttir_cpu.py` and so on torch.

use super::Module;
use super::formulas::{Function, run};
use super::names::member;
use crate::dialect::Bundle;
use dialect::AttrKind;
use emit::layers::{MESH_BUILTINS, not_in_python};
use emit::python;
use formula::{Expr, Kind, Step, Ty};
use ir::join;
use model::{Fact, Field, Op, Signature};
use std::collections::BTreeSet;

pub fn modules(bundle: &Bundle) -> Vec<Module> {
    if !bundle.is_ttir {
        return Vec::new();
    }
    let tensors = support::embed!("support/dialect_python/support/tensors.py");
    vec![
        Module { name: "support.ttir_cpu".into(), text: python::file(bundle.model).text },
        Module { name: "support.tensors".into(), text: tensors.into() },
    ]
}

pub fn field(signature: &Signature, field: Field) -> String {
    match field {
        Field::Operand(index) => {
            format!("_tensor(self.{})", member(&signature.operands[index].name))
        }
        Field::Attr(index) => {
            match (&signature.attrs[index].ty.form, member(&signature.attrs[index].name)) {
                (AttrKind::Elements, name) => format!("_elements(self.{name})"),
                (AttrKind::Record(..), name) => format!("_entries_of(self.{name})"),
                (_, name) => format!("self.{name}"),
            }
        }
        Field::Fact(_, Fact::Count) => "len(self.results)".into(),
        Field::Fact(index, Fact::Complex) => {
            format!("_tensor(self.results[{index}]).dtype.is_complex")
        }
        Field::Fact(index, fact) => {
            format!("_tensor(self.results[{index}]).{}", format!("{fact:?}").to_lowercase())
        }
    }
}

fn infers(bundle: &Bundle, op: &Op) -> bool {
    let spec = bundle.model.spec(&op.spec);
    op.formula.routine().is_some()
        && spec.is_some_and(|it| not_in_python(bundle.model, it).is_none())
}

/// The steps of its rules, but for those that need to know the mesh.
fn without_the_mesh(op: &Op) -> Vec<Step> {
    let mut unknown = BTreeSet::new();
    let is_known = |step: &&Step| {
        let mut is_known = true;
        let mut visit = |expr: &Expr| match &expr.kind {
            Kind::Builtin(builtin, _) => is_known &= !MESH_BUILTINS.contains(&builtin.name),
            Kind::Local(binding) => is_known &= !unknown.contains(&binding.id),
            _ => {}
        };
        step.exprs().into_iter().for_each(|expr| expr.walk(&mut visit));
        if let (Step::Let(pattern, _), false) = (step, is_known) {
            unknown.extend(pattern.bindings().iter().map(|binding| binding.id));
        }
        is_known
    };
    op.verify.steps.iter().chain(&op.verify_results.steps).filter(is_known).cloned().collect()
}

/// The op's rules, and then its declared shapes against those that its formula gives.
pub fn verifier(function: &Function, op: &Op) -> String {
    let (signature, infers) = (&op.signature, infers(function.bundle, op));
    let steps = without_the_mesh(op);
    if !infers && steps.is_empty() {
        return String::new();
    }
    function.write("@on_types\ndef verify_rules(self):", |printer| {
        run(printer, &steps);
        if infers {
            let fields = signature.fields().into_iter().map(|it| signature.field(it)).collect();
            let outputs =
                printer.expr(&Expr::new(Kind::Call(signature.full_name(), fields), Ty::Tensor)).0;
            let changed = signature.in_place().into_iter();
            let changed =
                changed.map(|at| format!(", self.{}", member(&signature.operands[at].name)));
            printer.line(format!("_compare_shapes({outputs}, *self.results{})", join(changed, "")));
        }
    })
}

pub fn notes(bundle: &Bundle) -> Vec<String> {
    let ops = bundle.ops().filter_map(|op| bundle.tensor_op(op));
    let unchecked = ops.filter(|op| {
        let lacks_rules =
            without_the_mesh(op).len() < op.verify.steps.len() + op.verify_results.steps.len();
        let needs_data = bundle.model.uses_builtin(op, &["zero_points"]);
        lacks_rules || needs_data || op.formula.routine().is_some() && !infers(bundle, op)
    });
    let unchecked = join(unchecked.map(|op| op.signature.full_name()), ", ");
    let notes = [
        bundle.is_ttir.then(|| "its verifiers need torch".to_owned()),
        (!unchecked.is_empty()).then(|| format!("some checks are left out of {unchecked}: they need the mesh, the values of zero points, or a formula that ttir_cpu.py lacks")),
    ];
    notes.into_iter().flatten().collect()
}
