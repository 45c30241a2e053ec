//! `implements`: how each primitive is written with ops.

use super::Signature;
use formula::{Checker, Context, Expr, Implementable, Kind, Pattern, Scope, Ty};
use text::{Data, Span, Table, Text};

pub struct Implementation {
    pub primitive: String,
    pub span: Span,
    /// The primitive's arguments, in order.
    pub parameters: Vec<(Pattern, Ty)>,
    pub body: Expr,
}

pub fn read(context: Context, own: &Signature, spec: Table) -> Vec<Implementation> {
    let entries: Vec<_> = match spec.get("implements").map(|node| &node.data) {
        Some(Data::Table(entries)) => {
            let entries = entries.iter();
            entries
                .filter_map(|(name, body)| Some((name, Some(body.text(spec.diagnostics)?))))
                .collect()
        }
        _ => spec.texts("implements").into_iter().map(|name| (name, None)).collect(),
    };
    entries
        .into_iter()
        .filter_map(|(name, body)| implementation(context, own, name, body))
        .collect()
}

fn implementation(
    context: Context,
    own: &Signature,
    name: &Text,
    body: Option<&Text>,
) -> Option<Implementation> {
    let unknown =
        || context.diagnostics.unknown(name.span, "primitive", &name.value, Implementable::names());
    let arguments = Implementable::named(&name.value).or_else(unknown)?.parameters.clone();
    let names = ir::join(arguments.iter().map(|(name, _)| name), ", ");
    let direct = Text::derived(format!("{}::{}({names})", own.dialect, own.name), name.span);
    let scope = Scope::empty(Signature::new(own.dialect, &own.name));
    let (mut checker, mut parameters) =
        (Checker::new(context, &scope, body.unwrap_or(&direct)), Vec::new());
    for (name, ty) in arguments {
        let binding = scope.binding(name);
        checker = checker.with_local(name, Expr::new(Kind::Local(binding.clone()), ty.clone()));
        parameters.push((Pattern::Bind(binding), ty));
    }
    let body = checker.check(&Ty::Tensor)?;
    Some(Implementation { primitive: name.value.clone(), span: name.span, parameters, body })
}
