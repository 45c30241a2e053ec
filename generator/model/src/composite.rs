//! `composites`: the StableHLO composites that become this op.

use super::cases::{self, Case};
use super::draft::Draft;
use super::names::qualified_name;
use super::{Body, Dialect, Field, Op, Run, Signature};
use crate::{TypeTable, keys, signature};
use formula::{Context, Routine};
use ir::Arity;
use text::{Table, Text};

pub struct Composite {
    pub name: Text,
    /// Its form, with the calls that it becomes as the formula.
    pub op: Op,
    /// `None` if it has the form of the spec's op, and so that op's cases.
    pub cases: Option<Vec<Case>>,
    pub runs: Vec<Run>,
}

pub fn read(context: (Context, &TypeTable), own: &Signature, spec: Table) -> Vec<Composite> {
    let mut composites = Vec::new();
    for entry in spec.array("composites").iter().map(|node| node.spelled_out("name")) {
        let Some(table) = entry
            .table(keys::op::COMPOSITE, spec.diagnostics)
            .filter(|it| it.required("name").is_some())
        else {
            continue;
        };
        composites.extend(
            table.texts("name").into_iter().filter_map(|name| composite(context, own, name, table)),
        );
    }
    composites
}

fn composite(
    (context, types): (Context, &TypeTable),
    own: &Signature,
    name: &Text,
    table: Table,
) -> Option<Composite> {
    let diagnostics = table.diagnostics;
    qualified_name(name, ".", diagnostics)?;
    if own.dialect != Dialect::Ttir || !own.in_place().is_empty() {
        return diagnostics
            .fail(name.span, "only a TTIR op with results can stand for a composite");
    }
    let mut signature = signature::read(Dialect::Composite, &name.value, table, types);
    let inherited = unchecked(own);
    if !table.has("operands") {
        signature.operands = inherited.operands;
    }
    if !table.has("attrs") {
        (signature.attrs, signature.broken) = (inherited.attrs, inherited.broken);
    }
    if !table.has("results") {
        signature.results = inherited.results;
    }
    let arguments = own.fields().into_iter().filter_map(|field| {
        let name = own.field_name(field);
        match field {
            Field::Fact(result, fact) => Some(format!(
                "{name} = {}({})",
                format!("{fact:?}").to_lowercase(),
                own.results[result].name
            )),
            _ => signature.find(&name).map(|_| format!("{name} = {name}")),
        }
    });
    let direct =
        Text::derived(format!("ttir::{}({})", own.name, ir::join(arguments, ", ")), name.span);
    let becomes = table.text("becomes").unwrap_or(&direct);
    signature.note_facts(&becomes.value);
    signature::check(&signature, diagnostics);
    // Operands come by position alone, so only the last can be left out.
    let mut flexible = signature.operands.iter().skip_while(|it| it.arity == Arity::One);
    if let Some(operand) =
        flexible.clone().nth(1).and(flexible.find(|it| it.arity != Arity::Optional))
    {
        diagnostics.error(
            name.span,
            format!(
                "`{}` cannot be told by its position: give the composite `operands`",
                operand.name
            ),
        );
    }
    let has_own_form = ["operands", "attrs", "results", "cases"].iter().any(|key| table.has(key));
    let cases = has_own_form.then(|| {
        table.required("cases").map(|_| cases::read(&signature, table)).unwrap_or_default()
    });
    let draft = Draft::new(context, &signature);
    let formula = Body::Formula(Routine::of(&draft.scope, draft.formula(becomes)?));
    Some(Composite {
        name: name.clone(),
        op: draft.finish(&own.name, formula),
        cases,
        runs: Vec::new(),
    })
}

/// The signature without the keys that become rules: the call to the op checks those.
fn unchecked(own: &Signature) -> Signature {
    let mut signature = own.clone();
    signature.attrs.iter_mut().for_each(|attr| {
        // A one-or-many attribute is spread to its length.
        let lengths = attr.limits.lengths.take().filter(|_| attr.ty.ty() == formula::Ty::OneOrMany);
        (attr.axis_of, attr.limits) = (None, formula::Limits { lengths, ..Default::default() });
    });
    for port in signature.operands.iter_mut().chain(&mut signature.results) {
        *port = crate::Port { when: None, ..port.unlimited() };
    }
    signature.results.iter_mut().for_each(|result| result.arity = Arity::One);
    signature
}

impl Composite {
    /// The runs that a composite can express: no operand follows an absent one.
    pub fn examples<'a>(&'a self, of_the_op: &'a [Run]) -> impl Iterator<Item = &'a Run> {
        let runs = if self.cases.is_some() { &self.runs } else { of_the_op };
        runs.iter().filter(|run| {
            let mut after_a_gap = run.operands.iter().skip_while(|it| !it.is_empty());
            matches!(run.verdict, super::Verdict::Accepted(_)) && after_a_gap.all(Vec::is_empty)
        })
    }
}
