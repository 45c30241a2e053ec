//! What a device op computes when the spec does not say: the TTIR op, on the device op's fields.
//! An argument that `params` drops must be known from elsewhere, or the two would drift apart.

use super::params::Plan;
use crate::draft::Draft;
use crate::{Body, Field, Op};
use formula::{Expr, conjuncts, names_in};
use text::{Diagnostic, Node, Table, Text};

pub fn from_golden(
    plan: &Plan,
    device: &Draft,
    (draft, op): (&Draft, &Op),
    spec: Table,
) -> Option<Expr> {
    let (own, diagnostics) = (&op.signature, spec.diagnostics);
    if !own.broken.is_empty() || !plan.signature.broken.is_empty() {
        return None;
    }
    let passed = own.fields().into_iter().filter_map(|field| {
        let value = match (field, plan.receiver(field)) {
            (_, Some(to @ Field::Attr(_))) => plan.signature.field(to),
            (_, Some(to)) => device.scope.get(&plan.signature.field_name(to))?,
            (Field::Fact(result, fact), _) if plan.signature.facts.contains(&field) => {
                device.scope.fact(result, fact)
            }
            _ => return None,
        };
        Some((own.field_name(field), value))
    });
    let passed: Vec<_> = passed.collect();
    let is_known = |name: &str| {
        let is_required =
            |(known, value): &(String, Expr)| known == name && !value.ty.is_optional();
        draft.scope.type_of(name).is_none() || passed.iter().any(is_required)
    };
    let (read, facts) = (draft.fields_read(&op.formula), known_facts(spec));
    let arguments = own.fields().into_iter().filter_map(|field| {
        let name = own.field_name(field);
        let is_passed = passed.iter().any(|(known, _)| *known == name);
        let is_read = read.contains(&field) || matches!(op.formula, Body::Custom);
        match if is_passed { Some(name.clone()) } else { solve(&name, &facts, is_known) } {
            Some(value) => Some(Some(format!("{name} = {value}"))),
            None if !is_read && own.default_of(field).is_some() => None,
            None => {
                let help = "add it to `params`, fix its value in `when`, or write `ttnn.formula`";
                let dropped =
                    Diagnostic::new(own.span_of(field), format!("`params` drops `{name}`"));
                Some(diagnostics.report(dropped.help(help.to_owned())))
            }
        }
    });
    let arguments: Option<Vec<_>> = arguments.collect::<Vec<_>>().into_iter().collect();
    let call = Text::derived(format!("ttir::{}({})", own.name, arguments?.join(", ")), plan.span);
    let checker = passed
        .into_iter()
        .fold(device.checker(&call), |it, (name, value)| it.with_local(&name, value));
    checker.check(&plan.signature.output_type())
}

/// What holds whenever the device op is used: `when`, and then the rules.
fn known_facts(spec: Table) -> Vec<String> {
    let when = spec.get("ttnn").and_then(|ttnn| ttnn.get("when"));
    let rules = spec
        .get("verify")
        .map_or(&[][..], Node::one_or_many)
        .iter()
        .filter_map(|it| it.get("that"));
    when.into_iter()
        .chain(rules)
        .filter_map(Node::as_text)
        .flat_map(|it| conjuncts(&it.value))
        .collect()
}

/// An expression for `name`, in names that are known.
fn solve(name: &str, facts: &[String], is_known: impl Fn(&str) -> bool) -> Option<String> {
    let equal_to = |side: &str| {
        let equations = facts.iter().filter_map(|fact| fact.split_once("=="));
        let others = equations.flat_map(|(a, b)| [(a, b), (b, a)]).filter(|(it, _)| *it == side);
        others.map(|(_, other)| other).find(|other| names_in(other).into_iter().all(&is_known))
    };
    let stated = [
        (name.to_owned(), "true"),
        (format!("!{name}"), "false"),
        (format!("{name}.is_none()"), "None"),
    ];
    let stated = stated.into_iter().find(|(fact, _)| facts.contains(fact)).map(|(_, value)| value);
    stated.or_else(|| equal_to(name)).map(str::to_owned).or_else(|| {
        let length = equal_to(&format!("len({name})"))?;
        let whole = facts
            .iter()
            .find_map(|it| it.strip_prefix("ends_with(")?.strip_suffix(&format!(",{name})")))?;
        Some(format!("({whole})[-({length})..]"))
    })
}
