//! How a TTIR op reaches the device.

use super::params::{Param, Plan};
use crate::draft::Draft;
use crate::{Body, Field};
use formula::{Expr, RoutineBuilder, Step, Ty};
use text::{Table, Text};

/// `None` for a mistake. Otherwise the lowering, or nothing if it is just the golden formula.
pub fn lowering(draft: &Draft, plan: Option<&Plan>, ttnn: Table) -> Option<Option<Body>> {
    let when = ttnn.text("when").map(|text| draft.checker(text).check(&Ty::Bool));
    // Its arguments need not fit the op of that name, which another spec may own.
    if plan.is_some_and(|plan| !plan.signature.broken.is_empty()) {
        return None;
    }
    let arguments = plan.map(|plan| implied_arguments(draft, plan)).unwrap_or(Some(Vec::new()))?;
    let own_op = plan.map(|plan| plan.signature.full_name()).unwrap_or_default();
    let direct =
        plan.map(|plan| Text::derived(format!("ttnn::{}()", plan.signature.name), plan.span));
    let Some(text) = ttnn.text("lower").or(direct.as_ref()) else {
        ttnn.forbid(&["when"], "without `header` or `lower`");
        return Some(None);
    };
    let outputs = draft.scope.signature.output_type();
    let value = draft.checker(text).with_own_call(&own_op, &arguments).check(&outputs);
    let mut routine = RoutineBuilder::new(&draft.scope);
    if let Some(when) = when {
        routine.push(Step::OnlyWhen(when?));
    }
    Some(Some(Body::Formula(routine.giving(value?))))
}

/// What `params` gives each field of the device op, if anything.
fn implied_arguments(draft: &Draft, plan: &Plan) -> Option<Vec<Option<Expr>>> {
    let fields = plan.signature.fields().into_iter();
    let arguments =
        fields.map(|field| match plan.params.iter().find(|it| it.field == Some(field)) {
            Some(param) if param.from.is_some() || param.entry.get("value").is_some() => {
                argument(draft, plan, param, field).map(Some)
            }
            _ => Some(match field {
                Field::Fact(result, fact) if draft.scope.signature.facts.contains(&field) => {
                    Some(draft.scope.fact(result, fact))
                }
                _ => None,
            }),
        });
    arguments.collect::<Vec<_>>().into_iter().collect()
}

fn argument(draft: &Draft, plan: &Plan, param: &Param, field: Field) -> Option<Expr> {
    let own = &draft.scope.signature;
    let nothing = Text::derived("", param.entry.span);
    let (value, text) = match (param.from, field) {
        (Some(from @ Field::Attr(index)), Field::Attr(to))
            if own.attrs[index].ty.ty() != Ty::OneOrMany
                && own.attrs[index].axis_of.is_some()
                    == plan.signature.attrs[to].axis_of.is_some() =>
        {
            (own.field(from), &nothing)
        }
        (Some(from), _) => (draft.scope.get(&own.field_name(from))?, &nothing),
        (None, _) => {
            let text = param.entry.get("value")?.text(draft.context.diagnostics)?;
            (draft.checker(text).check(&plan.signature.field(field).ty)?, text)
        }
    };
    draft.checker(text).for_field(&plan.signature, field, value, text.span)
}
