//! Reads and checks passes.

use super::attrs::check_distinct;
use super::constraints::Site;
use super::rules::{Desk, description, dialects_made, pattern_name, summary, this};
use super::{ConversionSpec, PassSpec, Rewrite, dialect_of, formula_type};
use crate::files::SpecFile;
use crate::keys::dialect as keys;
use dialect::{AttrDef, AttrKind, Trait};
use formula::{Checker, Condition, Expr, Intrinsic, Kind, Reach, Routine, Scope, Ty};
use ir::DType;
use std::rc::Rc;
use text::{Diagnostic, Table};

fn is_taken(flag: &str) -> bool {
    backend::is_pass(flag)
        || ["root", "watch", "emit"].contains(&flag)
        || dialect::cli::is_taken(flag)
}

struct Reading<'a> {
    desk: Desk<'a>,
    site: Site<'a>,
    table: Table<'a>,
    options: Vec<(AttrDef, String)>,
    broken_options: Vec<String>,
    conditions: Rc<[Condition]>,
}

pub fn read(desk: Desk, site: Site, file: &SpecFile, table: Table) -> PassSpec {
    let name = file.name.replace('_', "-");
    if is_taken(&name) {
        site.diagnostics.error(table.span(), format!("`--{name}` is already a flag of opc"));
    }
    let conditions = table.entries("conditions").iter().filter_map(|(name, node)| {
        Some(Condition {
            name: name.clone(),
            text: node.text(site.diagnostics)?.clone(),
            is_used: false.into(),
        })
    });
    let (conditions, (options, broken_options)) = (conditions.collect(), Default::default());
    let mut reading = Reading { desk, site, table, options, broken_options, conditions };
    reading.options();
    let anchor = reading.anchor();
    let conversion = reading.conversion();
    let prelude = table.text("prelude").and_then(|text| {
        let scope = desk.with_op(reading.scope(false), anchor.as_deref().unwrap_or(ir::MODULE));
        let checker = || Checker::new(desk.context, &scope, text).building();
        Some(Routine::of(&scope, checker().discarded(checker().infer()?)))
    });
    let patterns = reading.patterns(conversion.as_ref());
    let checks = reading.checks();
    let is_custom = table.choice("custom", &[("run", ())]).is_some();
    if is_custom {
        table.forbid(
            &["patterns", "prelude", "fold", "hoist_constants", "conversion"],
            "beside `custom`",
        );
    } else if !["patterns", "prelude", "fold", "conversion", "checks"]
        .iter()
        .any(|key| table.has(key))
    {
        site.diagnostics.error(
            table.span(),
            "a pass needs `patterns`, `fold`, `conversion`, `checks` or `custom`",
        );
    }
    let fold = table.bool("fold").unwrap_or(conversion.is_none() && table.has("patterns"));
    let hoists_constants = table
        .bool("hoist_constants")
        .unwrap_or(conversion.is_none() && (fold || table.has("patterns")));
    let types = conversion.iter().flat_map(|it| &it.types).map(|(_, to)| to);
    let exprs = types
        .chain(&prelude)
        .flat_map(Routine::exprs)
        .chain(patterns.iter().flat_map(Rewrite::exprs));
    let mut depends = dialects_made(exprs, site.declared);
    depends
        .extend(site.depends(table).chain([site.dialect.to_owned()]).filter(|it| it != "builtin"));
    table.required("summary");
    PassSpec {
        name,
        dialect: site.dialect.to_owned(),
        path: file.path.clone(),
        summary: summary(table),
        anchor,
        depends,
        options: reading.options,
        prelude,
        patterns,
        description: description(table),
        checks,
        fold,
        hoists_constants,
        is_custom,
        conversion,
        cases: Vec::new(),
    }
}

impl Site<'_> {
    pub fn depends(self, table: Table) -> impl Iterator<Item = String> {
        let known = table.texts("depends").into_iter().filter_map(move |text| {
            let dialects = &self.declared.dialects;
            dialects
                .get(&text.value)
                .or_else(|| self.diagnostics.unknown(text.span, "dialect", &text.value, dialects))
        });
        known.cloned().collect::<Vec<_>>().into_iter()
    }
}

impl Reading<'_> {
    fn options(&mut self) {
        let mut names = Vec::new();
        for table in self.table.tables("options", keys::OPTION) {
            table.required("default");
            let option = self.site.attr(table).filter(|(option, span)| {
                use AttrKind::{Bool, Float, Int, String};
                let fits =
                    matches!(option.kind, Bool | String | Int(DType::I64) | Float(DType::F64));
                fits || self
                    .site
                    .diagnostics
                    .fail(*span, "an option is a bool, an i64, an f64 or a string")
                    .unwrap_or(false)
            });
            match option {
                Some((option, span)) => {
                    names.push((option.name.clone(), span));
                    self.options.push((option, summary(table)));
                }
                None => self.broken_options.extend(table.string("name")),
            }
        }
        check_distinct("the pass", names, self.site.diagnostics);
    }

    fn scope(&self, converts: bool) -> Scope {
        let mut scope = self.desk.scope(Reach::All, converts);
        scope.ir.iter_mut().for_each(|ir| ir.conditions = self.conditions.clone());
        for (option, _) in &self.options {
            let read = Kind::Ir(Intrinsic::Option(option.name.clone()), Vec::new());
            scope.alias(&option.name, Expr::new(read, formula_type(option)));
        }
        self.broken_options.iter().for_each(|name| scope.define(name, None));
        scope
    }

    fn anchor(&self) -> Option<String> {
        let (text, ops) = (self.table.text("anchor")?, &self.site.declared.ops);
        let anchor = self.site.resolve(text, "op", ops.keys()).filter(|it| it != ir::MODULE)?;
        if !ops[&anchor].has(&Trait::IsolatedFromAbove) || ops[&anchor].regions.is_empty() {
            self.site.diagnostics.error(
                text.span,
                format!("an anchor must be `IsolatedFromAbove` and have a region, unlike {anchor}"),
            );
        }
        Some(anchor)
    }

    fn conversion(&self) -> Option<ConversionSpec> {
        let (table, declared) = (self.table, self.site.declared);
        if !table.has("conversion") {
            table.forbid(&["types", "legal", "illegal", "retyped"], "without `conversion`");
            return None;
        }
        table.forbid(&["fold", "hoist_constants"], "in a conversion");
        let is_full =
            table.choice("conversion", &[("partial", false), ("full", true)]).unwrap_or_default();
        let mut seen = Vec::new();
        let [legal, illegal, retyped] = ["legal", "illegal", "retyped"].map(|key| {
            let entries = table.texts(key).into_iter().filter_map(|text| {
                let known = declared.dialects.iter().chain(declared.ops.keys());
                let name = declared.dialects.get(&text.value).cloned();
                let name = name.or_else(|| self.site.resolve(text, "dialect or op", known))?;
                if let Some(&(_, first)) = seen.iter().find(|(other, _)| *other == name) {
                    let clash = Diagnostic::new(text.span, format!("`{name}` is listed twice"));
                    return table.diagnostics.report(clash.related(first, "the other"));
                }
                seen.push((name.clone(), text.span));
                Some(name)
            });
            entries.collect()
        });
        let types = table.tables("types", keys::TYPE_RULE).into_iter().filter_map(|rule| {
            let from = rule.required("from").map(|it| self.site.constraint(it));
            let mut scope = self.scope(true);
            scope.ir.iter_mut().for_each(|ir| ir.converted_from = from.clone());
            scope.alias("from", this(Ty::TYPE));
            let to = self.desk.value(&scope, rule.required_text("to")?, &Ty::TYPE);
            Some((from?, to?))
        });
        Some(ConversionSpec { is_full, legal, illegal, retyped, types: types.collect() })
    }

    /// What the table is `on`.
    fn kind(&self, table: Table) -> Option<String> {
        let kinds = self.site.declared.ops.keys().chain(self.site.declared.interfaces.keys());
        self.site.resolve(table.required_text("on")?, "op or interface", kinds)
    }

    fn checks(&self) -> Vec<(String, Routine<()>)> {
        let check = |table: Table| {
            let on = self.kind(table).filter(|_| table.required("verify").is_some())?;
            let rules = self.desk.verify(self.desk.with_op(self.scope(false), &on), table, "attrs");
            Some((on, rules))
        };
        self.table.tables("checks", keys::CHECK).into_iter().filter_map(check).collect()
    }

    fn patterns(&self, conversion: Option<&ConversionSpec>) -> Vec<Rewrite> {
        let (declared, diagnostics) = (self.site.declared, self.site.diagnostics);
        let reports = diagnostics.reports();
        let (mut names, mut patterns) = (Vec::new(), Vec::new());
        for table in self.table.tables("patterns", keys::PATTERN) {
            let name = pattern_name(table);
            names.extend(name.clone());
            let Some(on) = self.kind(table) else { continue };
            let scope = self.desk.with_op(self.scope(conversion.is_some()), &on);
            let pattern = self.desk.rewrite(&name.unwrap_or_default().0, &on, &scope, table);
            patterns.extend(pattern.map(|pattern| (pattern, table)));
        }
        check_distinct("the pass", names, diagnostics);
        let are_sound = reports == diagnostics.reports();
        for Condition { name, .. } in
            self.conditions.iter().filter(|it| are_sound && !it.is_used.get())
        {
            diagnostics
                .error(name.span, format!("no pattern lists `{}` in its `when`", name.value));
        }
        for (pattern, table) in patterns.iter().filter(|_| reports == diagnostics.reports()) {
            let Some(conversion) = conversion else { break };
            pattern.becomes.walk(&mut |expr| {
                let Kind::Ir(Intrinsic::Build(op), _) = &expr.kind else { return };
                let has_pattern = patterns
                    .iter()
                    .any(|(it, _)| declared.ops_of_kind(&it.on).any(|it| it.name == *op));
                if !conversion.may_stay(op) && !has_pattern {
                    let span = table.get("becomes").map_or(table.span(), |it| it.span);
                    let fault = Diagnostic::new(
                        span,
                        format!("this builds {op}, which is not legal and has no pattern"),
                    );
                    diagnostics
                        .report::<()>(fault.help(format!("add `{}` to `legal`", dialect_of(op))));
                }
            });
        }
        patterns.into_iter().map(|(pattern, _)| pattern).collect()
    }
}

impl ConversionSpec {
    fn may_stay(&self, op: &str) -> bool {
        let has = |name: &str| self.legal.iter().chain(&self.retyped).any(|it| it == name);
        has(op) || (has(dialect_of(op)) && self.illegal.iter().all(|it| it != op))
    }
}
