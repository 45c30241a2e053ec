//! The Python that a dialect's author writes, and a file to start each part from.

use crate::Patch;
use crate::dialect::Bundle;
use emit::python::{Printer, string};
use model::dialect::{OpSpec, PassSpec};

pub fn verifier_name(op: &OpSpec) -> String {
    format!("verify_{}", op.def.name.replace('.', "_"))
}

pub fn pass_name(pass: &PassSpec) -> String {
    format!("run_{}", pass.name.replace('-', "_"))
}

/// It is imported only now, so that it can import the dialect.
pub fn call(printer: &mut Printer, name: &str, arguments: &str) {
    printer.line(format!("from .custom.{name} import {name}"));
    printer.line(format!("{name}({arguments})"));
}

pub fn seed(bundle: &Bundle, folder: &str, patch: &mut Patch) {
    let verifiers =
        bundle.ops().filter(|it| it.has_custom_verifier).map(|it| (verifier_name(it), "op"));
    let passes = bundle.passes().filter(|it| it.is_custom).map(|it| (pass_name(it), "op, options"));
    for (name, parameters) in verifiers.chain(passes) {
        let refusal = string(&format!("{name} is not written yet"));
        patch.seed(
            &format!("{folder}/custom/{name}.py"),
            format!(
                "\"\"\"Written by hand. Exporting again leaves this file as it is.\"\"\"\n\n\n\
                 def {name}({parameters}):\n    raise ValueError({refusal})\n"
            ),
        );
    }
}
