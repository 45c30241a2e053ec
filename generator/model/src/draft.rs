//! Gathers an op's names and rules.

use crate::keys;
use formula::{
    Attr, Body, Checker, Const, Context, DTypes, Expr, Fact, Field, Kind, Limits, Op, Port,
    Routine, RoutineBuilder, Rule, Scope, Signature, Step, Ty,
};
use ir::Arity;
use std::collections::BTreeSet;
use text::{Span, Stated, Table, Text};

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
            draft.value_rules(&attr.name, &attr.limits, attr.ty.ty() != Ty::OneOrMany);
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
        let lengths = Kind::List(attr.lengths().iter().copied().map(Expr::int).collect());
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

    pub fn port_rules(&mut self, port: &Port) {
        let name = &port.name;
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
        if let Some(Stated { value: dtypes, span }) = &port.dtypes {
            let test = |it: &str| match dtypes {
                DTypes::Int => format!("is_int({it})"),
                DTypes::Float => format!("is_float({it})"),
                DTypes::OneOf(all) => {
                    ir::join(all.iter().map(|dtype| format!("same_values({it}, {dtype})")), " || ")
                }
            };
            let wanted = match dtypes {
                DTypes::Int => "have an integer dtype".to_owned(),
                DTypes::Float => "have a float dtype".to_owned(),
                DTypes::OneOf(all) => format!("have dtype {}", ir::join(all, " or ")),
            };
            require("dtype", &test, wanted, *span);
        }
        if let Some(Stated { value: ranks, span }) = &port.ranks {
            let wanted = format!("have rank {}", ir::join(ranks, " or "));
            require("rank", &|it| is_one_of(it, ranks), wanted, *span);
        }
    }

    pub fn value_rules(&mut self, name: &str, limits: &Limits, checks_length: bool) {
        if let Some(Stated { value: lengths, span }) =
            limits.lengths.as_ref().filter(|_| checks_length)
        {
            let counts = ir::join(lengths, " or ");
            let error = format!("{name} must have {counts} entries, not {{len({name})}}");
            self.derived_rule(is_one_of(&format!("len({name})"), lengths), error, *span);
        }
        let is_list = matches!(self.scope.type_of(name).map(Ty::present), Some(Ty::List(_)));
        let each = |test: &dyn Fn(&str) -> String| {
            if is_list { format!("{name}.all(|each| {})", test("each")) } else { test(name) }
        };
        if let Some(Stated { value: min, span }) = &limits.min {
            let min = min.to_f64();
            let error = format!("{name} must be at least {min}, not {{{name}}}");
            self.derived_rule(each(&|it| format!("{it} >= {min}")), error, *span);
        }
        if let Some(Stated { value: allowed, span }) = &limits.one_of {
            let spelled = |value: &Const| match value {
                Const::Text(text) => format!("{text:?}"),
                other => other.dynamic().to_string(),
            };
            let allowed: Vec<_> = allowed.iter().map(spelled).collect();
            let shown = allowed.join(" or ").replace('{', "{{").replace('}', "}}");
            let that = each(&|it| {
                ir::join(allowed.iter().map(|value| format!("{it} == {value}")), " || ")
            });
            self.derived_rule(that, format!("{name} must be {shown}, not {{{name}}}"), *span);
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
        let when = last.when.as_ref().unwrap_or(&is_present);
        let count = signature.output_count() as i128;
        let parts = [self.checker(when).check(&Ty::Bool)?, Expr::int(count), Expr::int(count - 1)];
        Some(Routine::of(&self.scope, Expr::new(Kind::If(parts.into()), Ty::Int)))
    }

    fn shapes(&self) -> Vec<(usize, Routine<Expr>)> {
        let stated = self.scope.signature.results.iter().enumerate().filter_map(|(index, port)| {
            let text = port.shape.as_ref()?;
            if port.arity == Arity::Variadic {
                return self
                    .context
                    .diagnostics
                    .fail(text.span, "a list of results has no one shape");
            }
            let shape = self.checker(text).check(&Ty::ints())?;
            let read = self.scope.fields_read(&[&shape]);
            if read
                .iter()
                .any(|it| matches!(it, Field::Fact(..)) && !self.scope.signature.facts.contains(it))
            {
                let message = "this reads a result's type, which the formula does not";
                return self.context.diagnostics.fail(text.span, message);
            }
            Some((index, Routine::of(&self.scope, shape)))
        });
        stated.collect()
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
            def: self.scope.signature.definition(),
            spec: spec.to_owned(),
            verify: verify.finish(()),
            verify_results: verify_results.finish(()),
            output_count: self.output_count(),
            shapes: self.shapes(),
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
