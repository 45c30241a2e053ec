//! What an op of either dialect means: its rules and its formula.

use super::signature::Port;
use super::{Attr, Fact, Field, Signature};
use crate::formula::{
    Checker, Context, Expr, Kind, Routine, RoutineBuilder, Rule, Scope, Step, Ty,
};
use crate::model::keys;
use crate::text::{Data, Node, Span, Table, Text};
use backend::verdict::Precision;
use ir::Arity;
use std::collections::BTreeSet;

pub struct Op {
    pub signature: Signature,
    /// The spec that defines it.
    pub spec: String,
    pub verify: Routine<()>,
    /// The rules that look at declared result types.
    pub verify_results: Routine<()>,
    /// How many outputs it has, if the last may be absent.
    pub output_count: Option<Routine<Expr>>,
    pub formula: Body,
    pub reads_result_dtype: bool,
    pub precision: Vec<Precision>,
}

#[derive(Clone)]
pub enum Body {
    Formula(Routine<Expr>),
    /// In `custom/<spec>.rs`.
    Custom,
    /// With the reason.
    None(String),
}

impl Body {
    /// Why there is none.
    pub fn missing(&self) -> Option<&String> {
        if let Self::None(reason) = self { Some(reason) } else { None }
    }

    pub fn routine(&self) -> Option<&Routine<Expr>> {
        if let Self::Formula(routine) = self { Some(routine) } else { None }
    }
}

/// An op whose names are defined, and whose rules are being gathered.
pub struct Draft<'a> {
    pub context: Context<'a>,
    pub scope: Scope,
    pub rules: Vec<Rule>,
    /// The attributes whose very definition can refuse the op.
    checked: Vec<Expr>,
}

impl<'a> Draft<'a> {
    pub fn in_scope(context: Context<'a>, scope: Scope) -> Self {
        Self { context, scope, rules: Vec::new(), checked: Vec::new() }
    }

    pub fn new(context: Context<'a>, signature: &Signature) -> Self {
        let mut draft = Self::in_scope(context, Scope::new(signature));
        // Axes come last, so that the rank that they count in may depend on other attributes.
        let mut attrs: Vec<_> = signature.attrs.iter().enumerate().collect();
        attrs.sort_by_key(|(_, attr)| attr.axis_of.is_some());
        for (index, attr) in attrs {
            let mut value = draft.spread(attr, signature.field(Field::Attr(index)));
            draft.scope.define(&attr.name, value.clone());
            // These rules are about an axis as it is written, with its sign.
            draft.attr_rules(attr);
            if let Some(axis_of) = &attr.axis_of {
                value = value.and_then(|value| draft.axis(attr, axis_of, value));
                draft.scope.define(&attr.name, value.clone());
            }
            let is_checked = value.as_ref().is_some_and(|it| !matches!(it.kind, Kind::Field(_)));
            draft.checked.extend(draft.scope.get(&attr.name).filter(|_| is_checked));
        }
        let of_attrs = std::mem::take(&mut draft.rules);
        signature.operands.iter().chain(&signature.results).for_each(|port| draft.port_rules(port));
        draft.rules.extend(of_attrs);
        draft
    }

    pub fn checker<'c>(&'c self, text: &'c Text) -> Checker<'c> {
        Checker::new(self.context, &self.scope, text)
    }

    /// A one-or-many attribute as a list, and any other as it is.
    fn spread(&self, attr: &Attr, value: Expr) -> Option<Expr> {
        if *value.ty.present() != Ty::OneOrMany {
            return Some(value);
        }
        let lengths = Kind::List(attr.lengths.iter().copied().map(Expr::int).collect());
        self.checker(&Text::default()).normalised(
            &attr.name,
            "@spread",
            value,
            vec![Expr::new(lengths, Ty::ints())],
        )
    }

    /// The attribute, counted from the front.
    fn axis(&self, attr: &Attr, axis_of: &Text, value: Expr) -> Option<Expr> {
        let rank = match self.scope.type_of(axis_of.value.trim()) {
            Some(Ty::Tensor) => Text::derived(format!("rank({})", axis_of.value), axis_of.span),
            Some(Ty::List(_)) => Text::derived(format!("rank({}[0])", axis_of.value), axis_of.span),
            _ => axis_of.clone(),
        };
        let rank = self.checker(&rank).check(&Ty::Int)?;
        self.checker(axis_of).normalised(&attr.name, "axis", value, vec![rank]).or_else(|| {
            self.context
                .diagnostics
                .fail(axis_of.span, "only an integer or a list of them can be an axis")
        })
    }

    fn derived_rule(&mut self, that: String, error: String, span: Span) {
        let rule = self.checker(&Text::derived(that, span)).rule(&Text::derived(error, span));
        self.rules.extend(rule);
    }

    fn port_rules(&mut self, port: &Port) {
        let (Some(node), diagnostics) = (&port.entry, self.context.diagnostics) else { return };
        let (table, name) = (Table { node, diagnostics }, &port.name);
        let mut require = |property: &str, test: &dyn Fn(&str) -> String, wanted: String, span| {
            let (that, found) = match port.arity {
                Arity::Variadic => {
                    let each = format!("{property}(each)");
                    (
                        format!("{name}.all(|each| {})", test(&each)),
                        format!("{name}.map(|each| {each})"),
                    )
                }
                _ => (test(&format!("{property}({name})")), format!("{property}({name})")),
            };
            self.derived_rule(that, format!("{name} must {wanted}, not {{{found}}}"), span);
        };
        match table.get("dtype") {
            Some(Node { data: Data::Text(class), span })
                if ["int", "float"].contains(&&*class.value) =>
            {
                let kind = if class.value == "int" { "an integer" } else { "a float" };
                require(
                    "dtype",
                    &|it| format!("is_{}({it})", class.value),
                    format!("have {kind} dtype"),
                    *span,
                );
            }
            Some(node) => {
                let known =
                    ["int", "float"].into_iter().chain(ir::DType::ALL.iter().map(|it| it.name()));
                let dtype = |text: &Text| {
                    let unknown =
                        || diagnostics.unknown(text.span, "dtype", &text.value, known.clone());
                    ir::DType::from_name(&text.value).or_else(unknown)
                };
                let dtypes: Vec<_> = table.texts("dtype").into_iter().filter_map(dtype).collect();
                let test = |it: &str| {
                    ir::join(
                        dtypes.iter().map(|dtype| format!("same_values({it}, {dtype})")),
                        " || ",
                    )
                };
                if !dtypes.is_empty() {
                    require(
                        "dtype",
                        &test,
                        format!("have dtype {}", ir::join(&dtypes, " or ")),
                        node.span,
                    );
                }
            }
            None => {}
        }
        let ranks = table.ints("rank");
        if let Some(node) = table.get("rank").filter(|_| !ranks.is_empty()) {
            let wanted = format!("have rank {}", ir::join(&ranks, " or "));
            require("rank", &|it| is_one_of(it, &ranks), wanted, node.span);
        }
    }

    fn attr_rules(&mut self, attr: &Attr) {
        let (Some(node), diagnostics) = (&attr.entry, self.context.diagnostics) else { return };
        self.value_rules(&attr.name, Table { node, diagnostics }, attr.ty.ty() != Ty::OneOrMany);
    }

    /// The rules that `min`, `one_of` and perhaps `len` in `table` ask of `name`.
    pub fn value_rules(&mut self, name: &str, table: Table, checks_length: bool) {
        let diagnostics = table.diagnostics;
        if let Some(node) = table.get("len").filter(|_| checks_length) {
            let lengths = table.ints("len");
            let error = format!(
                "{name} must have {} entries, not {{len({name})}}",
                ir::join(&lengths, " or ")
            );
            self.derived_rule(is_one_of(&format!("len({name})"), &lengths), error, node.span);
        }
        let is_list = matches!(self.scope.type_of(name).map(Ty::present), Some(Ty::List(_)));
        let each = |test: &dyn Fn(&str) -> String| {
            if is_list { format!("{name}.all(|each| {})", test("each")) } else { test(name) }
        };
        if let Some(node) = table.get("min")
            && let Some(min) = node.float(diagnostics)
        {
            let error = format!("{name} must be at least {min}, not {{{name}}}");
            self.derived_rule(each(&|it| format!("{it} >= {min}")), error, node.span);
        }
        let allowed = table.array("one_of").iter().filter_map(|node| match &node.data {
            Data::Text(text) => Some(format!("{:?}", text.value)),
            _ => node.int(diagnostics).map(|value| value.to_string()),
        });
        let allowed: Vec<_> = allowed.collect();
        if let Some(node) = table.get("one_of").filter(|_| !allowed.is_empty()) {
            let shown = allowed.join(" or ").replace('{', "{{").replace('}', "}}");
            let that = each(&|it| {
                ir::join(allowed.iter().map(|value| format!("{it} == {value}")), " || ")
            });
            self.derived_rule(that, format!("{name} must be {shown}, not {{{name}}}"), node.span);
        }
    }

    /// Adds the `verify` entries of `table`.
    pub fn add_rules(&mut self, table: Table) {
        for rule in table.tables("verify", keys::op::RULE) {
            if let (Some(that), Some(error)) =
                (rule.required_text("that"), rule.required_text("error"))
            {
                let rule = self.checker(that).rule(error);
                self.rules.extend(rule);
            }
        }
    }

    pub fn formula(&self, text: &Text) -> Option<Expr> {
        let signature = &self.scope.signature;
        let is_variadic = signature.results.iter().any(|it| it.arity == Arity::Variadic);
        if signature.output_count() == 0 || is_variadic && !signature.gives_list() {
            let message = "a formula needs in-place operands, a fixed number of results, or one \
                variadic result: use `none`";
            return self.context.diagnostics.fail(text.span, message);
        }
        self.checker(text).check(&signature.output_type())
    }

    fn output_count(&self) -> Option<Routine<Expr>> {
        let signature = &self.scope.signature;
        let last = signature.results.last().or(signature.operands.iter().rfind(|it| it.in_place));
        let last = last.filter(|it| it.arity == Arity::Optional)?;
        let is_present = Text::derived(format!("{}.is_some()", last.name), last.span);
        let when = match last.entry.as_ref().and_then(|entry| entry.get("when")) {
            Some(node) => node.text(self.context.diagnostics)?,
            None => &is_present,
        };
        let count = signature.output_count() as i128;
        let parts = [self.checker(when).check(&Ty::Bool)?, Expr::int(count), Expr::int(count - 1)];
        Some(Routine::of(&self.scope, Expr::new(Kind::If(parts.into()), Ty::Int)))
    }

    /// The last result whose declared type `rule` needs beyond what the op's struct holds.
    fn result_needed(&self, rule: &Rule) -> Option<usize> {
        let read = self.scope.fields_read(&rule.exprs());
        let beyond = read.difference(&self.scope.signature.facts);
        beyond
            .filter_map(
                |field| if let Field::Fact(result, _) = field { Some(*result) } else { None },
            )
            .max()
    }

    pub fn fields_read(&self, body: &Body) -> BTreeSet<Field> {
        let exprs = body.routine().map(Routine::exprs);
        self.scope.fields_read(&exprs.into_iter().flatten().collect::<Vec<_>>())
    }

    pub fn finish(&self, spec: &str, formula: Body) -> Op {
        let mut rules: Vec<_> =
            self.rules.iter().map(|rule| (self.result_needed(rule), rule)).collect();
        rules.sort_by_key(|(result, _)| *result);
        let (mut verify, mut verify_results) =
            (RoutineBuilder::new(&self.scope), RoutineBuilder::new(&self.scope));
        let mut declared = None;
        for (result, rule) in rules {
            // Results can be counted even if there are none.
            let reads_type = self
                .scope
                .fields_read(&rule.exprs())
                .iter()
                .any(|field| matches!(field, Field::Fact(_, fact) if *fact != Fact::Count));
            if let Some(result) =
                result.filter(|&result| reads_type && declared.replace(result) != Some(result))
            {
                verify_results.push(Step::NeedResult(result));
            }
            let routine = if result.is_some() { &mut verify_results } else { &mut verify };
            routine.push(Step::Require(rule.clone()));
        }
        verify.need(&self.checked);
        Op {
            signature: self.scope.signature.clone(),
            spec: spec.to_owned(),
            verify: verify.finish(()),
            verify_results: verify_results.finish(()),
            output_count: self.output_count(),
            reads_result_dtype: self.fields_read(&formula).contains(&Field::Fact(0, Fact::DType)),
            precision: Vec::new(),
            formula,
        }
    }
}

fn is_one_of(value: &str, allowed: &[i128]) -> String {
    match allowed {
        [only] => format!("{value} == {only}"),
        _ => format!("contains({allowed:?}, {value})"),
    }
}
