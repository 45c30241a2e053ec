//! `composites`, `stablehlo` and `fuses`: what else becomes this op.

use super::cases::{self, Case};
use super::draft::Draft;
use super::names::qualified_name;
use super::shard::Shard;
use super::{Body, Dialect, Field, Op, Run, Signature};
use crate::{TypeTable, keys, signature};
use formula::{Checker, Context, RoutineBuilder, Step};
use ir::Arity;
use text::{Table, Text};

pub struct Composite {
    pub name: Text,
    /// Its form, with the calls that it becomes as the formula.
    pub op: Op,
    /// `None` if it has the form of the spec's op, and so that op's cases.
    pub cases: Option<Vec<Case>>,
    pub runs: Vec<Run>,
    pub role: Role,
    /// Among those of its spec that have its name, from 1.
    pub number: usize,
    pub has_condition: bool,
    pub is_approximate: bool,
    /// Whether its formula is just a call to the spec's op.
    pub is_direct: bool,
    pub shards: Vec<Shard>,
    /// What its pattern is written from, however that is spaced.
    pub meaning: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Composite,
    /// An op or a custom call.
    StableHlo,
    /// Another formula for the op itself, which is the formula of `op`.
    Spelling,
}

pub fn read(context: (Context, &TypeTable), own: &Signature, spec: Table) -> Vec<Composite> {
    let mut all: Vec<Composite> = Vec::new();
    let lists = [
        (Role::Composite, "composites", "name", keys::op::COMPOSITE),
        (Role::StableHlo, "stablehlo", "name", keys::op::STABLEHLO),
        (Role::Spelling, "fuses", "from", keys::op::SPELLING),
    ];
    let is_flag = |list| {
        list == "fuses" && spec.get(list).is_some_and(|it| it.bool(&Default::default()).is_some())
    };
    for (role, list, key, keys) in lists.into_iter().filter(|it| !is_flag(it.1)) {
        for entry in spec.array(list).iter().map(|node| node.spelled_out(key)) {
            let Some(table) = entry.table(keys, spec.diagnostics) else { continue };
            let own_name = Text::derived(own.full_name(), table.span());
            let forms: Vec<_> = match role {
                Role::Spelling if table.has("from") => {
                    table.texts("from").into_iter().map(|it| (&own_name, Some(it))).collect()
                }
                Role::Spelling => vec![(&own_name, None)],
                _ if table.required("name").is_none() => continue,
                _ => table
                    .texts("name")
                    .into_iter()
                    .map(|name| (name, table.text("becomes")))
                    .collect(),
            };
            for (name, becomes) in forms {
                let number = 1 + all.iter().filter(|it| it.name.value == name.value).count();
                all.extend(composite(context, own, (role, name, number), becomes, table));
            }
        }
    }
    all
}

/// Whether the spec says that its op fuses.
pub fn fuses(own: &Signature, spec: Table) -> bool {
    let Some(node) = spec.get("fuses").filter(|it| it.bool(&Default::default()) != Some(false))
    else {
        return false;
    };
    let has_one_result = matches!(&own.results[..], [only] if only.arity == Arity::One);
    if own.dialect != Dialect::Ttir || !has_one_result || own.operands.is_empty() {
        spec.diagnostics
            .error(node.span, "only a TTIR op that has operands and one result can fuse");
    }
    true
}

fn composite(
    (context, types): (Context, &TypeTable),
    own: &Signature,
    (role, name, number): (Role, &Text, usize),
    stated: Option<&Text>,
    table: Table,
) -> Option<Composite> {
    let diagnostics = table.diagnostics;
    qualified_name(name, ".", diagnostics)?;
    let says_how = role == Role::StableHlo && table.has("becomes") && table.has("results");
    if own.dialect != Dialect::Ttir || !own.in_place().is_empty() && !says_how {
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
    let (becomes, when) = (stated.unwrap_or(&direct), table.text("when"));
    table
        .texts("let")
        .into_iter()
        .chain(when)
        .chain([becomes])
        .for_each(|text| signature.note_facts(&text.value));
    signature::check(&signature, diagnostics);
    // Without flags, operands come by position alone, so only the last can be left out.
    let mut flexible = signature.operands.iter().skip_while(|it| it.arity == Arity::One);
    if signature.flags().is_some() {
        for operand in flexible.filter(|it| it.arity != Arity::One && it.flag.is_none()) {
            diagnostics
                .error(operand.span, "beside a `flag`, an operand is required or has one too");
        }
    } else if let Some(operand) =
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
    let has_own_form = ["operands", "attrs", "results", "cases"].iter().any(|key| table.has(key))
        || role == Role::StableHlo && when.is_some();
    let cases = has_own_form.then(|| {
        table.required("cases").map(|_| cases::read(&signature, table)).unwrap_or_default()
    });
    let shards = table
        .array("shards")
        .iter()
        .filter_map(|it| Shard::read(it, &signature, diagnostics))
        .collect();
    let mut draft = Draft::new(context, &signature);
    table
        .texts("let")
        .into_iter()
        .for_each(|text| Checker::define_all(context, &mut draft.scope, text));
    let (condition, value) =
        (when.map(|it| draft.checker(it).check(&formula::Ty::Bool)), draft.formula(becomes));
    let mut routine = RoutineBuilder::new(&draft.scope);
    if let Some(condition) = condition {
        routine.push(Step::OnlyWhen(condition?));
    }
    let formula = Body::Formula(routine.giving(value?));
    let keys = ["operands", "attrs", "results", "let", "when", "becomes"].map(|key| table.get(key));
    Some(Composite {
        meaning: ir::join(keys.into_iter().flatten().map(text::Node::fingerprint), ";"),
        name: name.clone(),
        op: draft.finish(&own.name, formula),
        cases,
        runs: Vec::new(),
        role,
        number,
        is_direct: stated.is_none(),
        shards,
        has_condition: when.is_some(),
        is_approximate: table.flag("approximate"),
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
        *port = crate::Port { when: None, in_place: false, ..port.unlimited() };
    }
    signature.results.iter_mut().for_each(|result| result.arity = Arity::One);
    signature
}

impl Composite {
    /// Whether an entry of `stablehlo` names the target of a custom call, and not an op.
    pub fn is_custom_call(&self) -> bool {
        let dialects = ["stablehlo.", "chlo.", "arith.", "tensor."];
        !dialects.iter().any(|it| self.name.value.starts_with(it))
    }

    /// The runs that a composite can express: no operand follows an absent one, unless flags tell.
    pub fn examples<'a>(&'a self, of_the_op: &'a [Run]) -> impl Iterator<Item = &'a Run> {
        // An op that has the very form of a StableHLO op has nothing to show after its first case.
        let inherited = if self.role == Role::StableHlo {
            &of_the_op[..of_the_op.len().min(1)]
        } else {
            of_the_op
        };
        let runs = if self.cases.is_some() { &self.runs } else { inherited };
        let has_flags = self.op.signature.flags().is_some();
        runs.iter().filter(move |run| {
            let mut after_a_gap = run.operands.iter().skip_while(|it| !it.is_empty());
            matches!(run.verdict, super::Verdict::Accepted(_))
                && (has_flags || after_a_gap.all(Vec::is_empty))
        })
    }
}
