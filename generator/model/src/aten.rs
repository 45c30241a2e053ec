//! `aten`: what PyTorch's ATen ops are as formulas. `add-op` writes new specs with these.

use super::Signature;
use super::names::is_field_name;
use formula::{Checker, Context, Expr, Kind, Scope, Ty};
use text::{Span, Table, Text, is_identifier};

pub struct AtenEntry {
    pub op: String,
    pub parameters: Vec<AtenParameter>,
    /// A formula over the named parameters.
    pub text: String,
    pub span: Span,
}

pub enum AtenParameter {
    Named {
        name: String,
        ty: &'static str,
    },
    /// The entry is only for this value.
    Number(f64),
    Bool(bool),
    Text(String),
    Absent,
}

impl AtenEntry {
    /// The calls that it takes, whatever it names their arguments.
    pub fn pattern(&self) -> String {
        let parameters = self.parameters.iter().map(|parameter| match parameter {
            AtenParameter::Named { ty, .. } => (*ty).to_owned(),
            AtenParameter::Number(value) => value.to_string(),
            AtenParameter::Bool(value) => value.to_string(),
            AtenParameter::Text(value) => format!("{value:?}"),
            AtenParameter::Absent => "None".to_owned(),
        });
        format!("{}({})", self.op, ir::join(parameters, ", "))
    }
}

fn types() -> [(&'static str, Ty); 6] {
    [
        ("tensor", Ty::Tensor),
        ("tensors", Ty::Tensor.list()),
        ("float", Ty::Float),
        ("int", Ty::Int),
        ("ints", Ty::ints()),
        ("bool", Ty::Bool),
    ]
}

pub fn read(context: Context, own: &Signature, spec: Table) -> Vec<AtenEntry> {
    let entries = spec.entries("aten").iter();
    entries
        .filter_map(|(call, body)| entry(context, own, call, body.text(spec.diagnostics)?))
        .collect()
}

fn entry(context: Context, own: &Signature, call: &Text, body: &Text) -> Option<AtenEntry> {
    let diagnostics = context.diagnostics;
    let parts = call.value.trim().strip_suffix(')').and_then(|it| it.split_once('('));
    let Some((op, written)) =
        parts.filter(|(op, _)| is_identifier(op.trim().trim_start_matches('_')))
    else {
        return diagnostics.fail(call.span, "expected a call, such as `add(a, b, alpha: float)`");
    };
    let scope = Scope::empty(Signature::new(own.dialect, &own.name));
    let (mut checker, mut parameters) = (Checker::new(context, &scope, body), Vec::new());
    for written in written.split(',').map(str::trim) {
        let (name, ty) = written
            .split_once(':')
            .map_or((written, "tensor"), |(name, ty)| (name.trim(), ty.trim()));
        parameters.push(match written {
            "None" => AtenParameter::Absent,
            _ if let Ok(value) = written.parse() => AtenParameter::Bool(value),
            _ if let Some(text) = written.strip_prefix('"').and_then(|it| it.strip_suffix('"')) => {
                AtenParameter::Text(text.to_owned())
            }
            _ if is_field_name(name) => {
                let unknown = || diagnostics.unknown(call.span, "type", ty, types().map(|it| it.0));
                let (ty, held) = types().into_iter().find(|it| it.0 == ty).or_else(unknown)?;
                checker =
                    checker.with_local(name, Expr::new(Kind::Local(scope.binding(name)), held));
                AtenParameter::Named { name: name.to_owned(), ty }
            }
            _ if let Ok(value) = written.parse() => AtenParameter::Number(value),
            _ => {
                return diagnostics
                    .fail(call.span, format!("`{written}` is neither a name nor a value"));
            }
        });
    }
    checker.check(&Ty::Tensor)?;
    Some(AtenEntry {
        op: op.trim().to_owned(),
        parameters,
        text: body.value.clone(),
        span: call.span,
    })
}
