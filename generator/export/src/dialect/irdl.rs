//! The dialect as one file for `mlir-opt --irdl-file`, with a list of what that leaves unsaid.

use super::{Bundle, one_line};
use crate::Patch;
use anyhow::Result;
use dialect::{AttrDef, AttrKind, Constraint, Port, Trait};
use formula::{Part, Routine, Step};
use heck::ToSnakeCase;
use ir::{Arity, Attribute, join};
use model::dialect::{DialectSpec, OpSpec, SymbolSpec};
use std::collections::{BTreeMap, BTreeSet};

const FLOATS: [&str; 4] = ["f16", "bf16", "f32", "f64"];

const UNCHECKED: &str = "not checked";
const REFUSED: &str = "refused though valid";
const LEFT_OUT: &str = "left out";

const PREAMBLE: &str = "\
// Load it with `mlir-opt --irdl-file=FILE`.
//
// Its ops have only the generic syntax, with attributes in `{...}` and not in `<{...}>`.
// Where a spec allows any float type, it allows f16, bf16, f32 and f64.
// A number that is a parameter is an i64 or an f64, and an enum there is its value.
// Each comment that starts with one of these names something that IRDL cannot say:
//   not checked: IR that breaks it is accepted.
//   refused though valid: such IR is rejected.
//   left out: it has no bearing on what is accepted.
";

pub fn patch(bundle: &Bundle) -> Result<Patch> {
    bundle.check_dynamic_names()?;
    let mut totals = BTreeMap::new();
    let dialects = bundle.own.iter().map(|dialect| definition(bundle, dialect, &mut totals));
    let text = format!("{PREAMBLE}\n{}", join(dialects, "\n"));
    let (mut patch, path) = (Patch::new(bundle.name()), format!("{}.irdl.mlir", bundle.name()));
    patch.create(&path, text);
    for ((effect, what), owners) in totals {
        let shown = join(owners.iter().take(4), ", ");
        let more = owners.len().checked_sub(4).filter(|&it| it > 0);
        let more = more.map(|count| format!(" and {count} more")).unwrap_or_default();
        patch.note(format!("{effect}: {what}, in {shown}{more}"));
    }
    patch.note(format!("{path} lists each thing that IRDL cannot say, where it belongs"));
    Ok(patch)
}

/// As IRDL wants it.
pub fn name(name: &str) -> String {
    let is_fine = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '_';
    let is_valid = name.chars().all(is_fine) && !name.starts_with('_') && !name.contains("__");
    if is_valid { name.to_owned() } else { name.to_snake_case() }
}

/// Who lacks what, by its effect and its kind.
type Totals = BTreeMap<(&'static str, &'static str), BTreeSet<String>>;

fn definition(bundle: &Bundle, dialect: &DialectSpec, totals: &mut Totals) -> String {
    let mut entries = BTreeMap::<_, Vec<_>>::new();
    let mut entry = |owner: &str, summary: &str, head: Option<String>, fill: &dyn Fn(&mut Body)| {
        let mut body =
            Body { bundle, lines: Vec::new(), values: 0, is_apart: false, gaps: Vec::new() };
        fill(&mut body);
        let mut text = String::new();
        if !summary.is_empty() {
            text += &format!("  // {}\n", one_line(summary));
        }
        body.gaps.dedup();
        for (effect, kind, what) in body.gaps {
            text += &format!("  // {effect}: {}\n", one_line(&what));
            totals.entry((effect, kind)).or_default().insert(owner.to_owned());
        }
        let lines = join(body.lines.iter().map(|line| format!("\n    {line}")), "");
        let end = if lines.is_empty() { "" } else { "\n  " };
        text + &head.map(|head| format!("  {head} {{{lines}{end}}}\n")).unwrap_or_default()
    };
    for symbol in bundle.all.symbols_of(&dialect.name) {
        let keyword = if symbol.def.is_type() { "type" } else { "attribute" };
        let head = format!("irdl.{keyword} {}", symbol_text(symbol.def.mnemonic()));
        let text =
            entry(&symbol.def.name, &symbol.summary, Some(head), &|body| body.symbol(symbol));
        entries.entry(module_of(bundle, symbol)).or_default().push(text);
    }
    let main = entries.entry(None).or_default();
    for op in bundle.all.ops_of(&dialect.name) {
        let head = format!("irdl.operation {}", symbol_text(op.def.mnemonic()));
        main.push(entry(&op.def.name, &op.summary, Some(head), &|body| body.op(op)));
    }
    for pass in bundle.all.passes_of(&dialect.name) {
        let flag = format!("--{}", pass.name);
        main.push(entry(&flag, "", None, &|it| {
            it.gap(LEFT_OUT, "passes", format!("the pass {flag}"))
        }));
    }
    let (summary, name) = (one_line(&dialect.summary), symbol_text(&dialect.name));
    let part = |(module, entries): (Option<String>, Vec<String>)| {
        let text = format!("irdl.dialect {name} {{\n{}}}\n", entries.join("\n"));
        module.map(|module| format!("module {module} {{\n{text}}}\n")).unwrap_or(text)
    };
    format!("// {summary}\n{}", join(entries.into_iter().map(part), "\n"))
}

fn symbol_text(name: &str) -> String {
    Attribute::Symbol(name.into()).to_string()
}

/// Ops, types and attributes share one symbol table, so a namesake needs a module of its own.
fn module_of(bundle: &Bundle, symbol: &SymbolSpec) -> Option<String> {
    let (def, full) = (&symbol.def, &symbol.def.name[1..]);
    let namesakes = bundle.symbols().filter(|it| it.def.name[1..] == *full).count();
    let module =
        format!("{}.{}", def.dialect(), if def.is_type() { "types" } else { "attributes" });
    (namesakes > 1 || bundle.all.ops.contains_key(full)).then(|| symbol_text(&module))
}

/// The inside of one definition. Each value that it names is a variable, which stands for the
/// same type wherever it is used, so that only `same_as` may share one.
struct Body<'a> {
    bundle: &'a Bundle<'a>,
    lines: Vec<String>,
    values: usize,
    /// It is in a module of its own, from which nothing else can be named.
    is_apart: bool,
    /// The effect, the kind of thing, and the thing.
    gaps: Vec<(&'static str, &'static str, String)>,
}

impl Body<'_> {
    fn gap(&mut self, effect: &'static str, kind: &'static str, what: String) {
        self.gaps.push((effect, kind, what));
    }

    fn value(&mut self, definition: impl AsRef<str>) -> String {
        let name = format!("%{}", self.values);
        self.values += 1;
        self.lines.push(format!("{name} = irdl.{}", definition.as_ref()));
        name
    }

    fn base(&mut self, name: &str) -> String {
        self.value(format!("base \"{name}\""))
    }

    fn any_of(&mut self, choices: Vec<String>) -> String {
        // IRDL refuses a choice that allows everything.
        match choices.iter().find(|it| self.lines.contains(&format!("{it} = irdl.any"))) {
            Some(any) => any.clone(),
            None => self.value(format!("any_of({})", choices.join(", "))),
        }
    }

    fn one_of(&mut self, texts: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
        let choices = texts.into_iter().map(|text| self.value(format!("is {text}"))).collect();
        self.any_of(choices)
    }

    fn list(&mut self, keyword: &str, entries: Vec<String>) {
        if !entries.is_empty() {
            self.lines.push(format!("irdl.{keyword}({})", entries.join(", ")));
        }
    }

    fn rules(&mut self, routine: &Routine<()>) {
        for step in &routine.steps {
            let Step::Require(rule) = step else { continue };
            let part =
                |part: &Part| if let Part::Text(it) = part { it.clone() } else { "..".into() };
            let message = join(rule.message.iter().map(part), "");
            self.gap(UNCHECKED, "rules", format!("the rule behind \"{message}\""));
        }
    }

    fn path(&self, symbol: &SymbolSpec) -> String {
        let inside = [symbol.def.dialect(), symbol.def.mnemonic()].map(symbol_text);
        join(module_of(self.bundle, symbol).into_iter().chain(inside), "::")
    }

    fn parametric(&mut self, symbol: &SymbolSpec, params: &[Constraint]) -> String {
        if self.is_apart {
            self.gap(UNCHECKED, "constraints", format!("that a parameter is {}", symbol.def.name));
            return self.value("any");
        }
        if params.is_empty() {
            return self.value(format!("base {}", self.path(symbol)));
        }
        let params = symbol.def.params.iter().zip(params).map(|(def, it)| self.parameter(def, it));
        let params = join(params, ", ");
        self.value(format!("parametric {}<{params}>", self.path(symbol)))
    }

    fn parameter(&mut self, def: &AttrDef, wanted: &Constraint) -> String {
        let text = match wanted {
            Constraint::Exact(text) if def.kind.constraint().is_none() => text,
            Constraint::OneOf(choices) => {
                let choices = choices.iter().map(|it| self.parameter(def, it)).collect();
                return self.any_of(choices);
            }
            _ => return self.constraint(wanted),
        };
        let number = text.split(" : ").next().unwrap_or_default();
        let text = match &def.kind {
            AttrKind::Enum(it) => it.value_of(text).map_or(number.to_owned(), |it| it.to_string()),
            AttrKind::Int(_) | AttrKind::Bits(_) | AttrKind::Float(_) => number.to_owned(),
            AttrKind::DenseArray(_) if text.starts_with("array") => {
                format!("[{}]", text.split_once(": ").map_or("", |it| it.1).trim_end_matches('>'))
            }
            _ => text.clone(),
        };
        self.value(format!("is {text}"))
    }

    fn constraint(&mut self, constraint: &Constraint) -> String {
        let unchecked = |body: &mut Self| {
            body.gap(UNCHECKED, "constraints", format!("that a type is {constraint}"));
        };
        match constraint {
            Constraint::Any => self.value("any"),
            Constraint::Int => self.base("!builtin.integer"),
            Constraint::Float => self.one_of(FLOATS),
            Constraint::Signless => {
                unchecked(self);
                self.base("!builtin.integer")
            }
            Constraint::Container(container, element) => {
                if **element != Constraint::Any {
                    unchecked(self);
                }
                self.base(&format!("!builtin.{}", container.name()))
            }
            Constraint::Function => self.base("!builtin.function"),
            Constraint::Exact(text) => match self.bundle.symbol_in(text) {
                Some((symbol, params)) => self.parametric(
                    symbol,
                    &params.into_iter().map(Constraint::exact).collect::<Vec<_>>(),
                ),
                // The file is parsed before its own types exist.
                None if !text.starts_with('"')
                    && self.bundle.symbols().any(|it| text.contains(&it.def.name)) =>
                {
                    unchecked(self);
                    self.value("any")
                }
                None => self.value(format!("is {text}")),
            },
            Constraint::Symbol(name, params) => match self.bundle.symbol_in(name) {
                Some((symbol, _)) => self.parametric(symbol, params),
                None => self.base(name),
            },
            Constraint::OneOf(choices) => {
                let choices = self.distinct(choices, unchecked);
                let choices = choices.iter().map(|it| self.constraint(it)).collect();
                self.any_of(choices)
            }
        }
    }

    /// IRDL picks a choice by its base type, so two with one base become just that base.
    fn distinct(
        &mut self,
        choices: &[Constraint],
        unchecked: impl Fn(&mut Self),
    ) -> Vec<Constraint> {
        let bundle = self.bundle;
        let base = |choice: &Constraint| match choice {
            Constraint::Exact(text) | Constraint::Symbol(text, _) => {
                bundle.symbol_in(text).map(|(symbol, _)| Constraint::symbol(&symbol.def.name, &[]))
            }
            _ => None,
        };
        let mut kept = Vec::new();
        for choice in choices {
            let is_shared = |it: &Constraint| {
                choices.iter().filter(|c| base(c).as_ref() == Some(it)).count() > 1
            };
            match base(choice).filter(is_shared) {
                Some(base) if kept.contains(&base) => unchecked(self),
                Some(base) => kept.push(base),
                None => kept.push(choice.clone()),
            }
        }
        kept
    }

    fn attribute(&mut self, AttrDef { name, kind, .. }: &AttrDef, is_parameter: bool) -> String {
        let base = match kind {
            AttrKind::Bool => return self.one_of([true, false]),
            AttrKind::Enum(it) => {
                let dtype = if is_parameter { ir::DType::I64 } else { it.dtype };
                return self.one_of(it.values.iter().map(|value| format!("{value} : {dtype}")));
            }
            AttrKind::Type(Constraint::Any) => return self.base("#builtin.type"),
            AttrKind::Type(it) | AttrKind::Other(it) => return self.constraint(it),
            AttrKind::Unit => return self.base("#builtin.unit"),
            AttrKind::String => return self.base("#builtin.string"),
            AttrKind::Symbol => return self.base("#builtin.symbol_ref"),
            AttrKind::Number
            | AttrKind::OneOrMany(_)
            | AttrKind::Elements
            | AttrKind::Shape(_)
            | AttrKind::Record(..)
            | AttrKind::Case(_)
            | AttrKind::Struct(_) => {
                self.gap(UNCHECKED, "constraints", format!("that `{name}` is {kind}"));
                return self.constraint(&Constraint::Any);
            }
            AttrKind::Builtin(class) => return self.base(&format!("#builtin.{}", class.name())),
            AttrKind::Int(_) | AttrKind::OddInt(_) | AttrKind::Bits(_) => "integer",
            AttrKind::Float(_) => "float",
            AttrKind::DenseArray(_) if !is_parameter => "dense_array",
            AttrKind::Array(_) | AttrKind::DenseArray(_) | AttrKind::Strings => "array",
        };
        self.gap(UNCHECKED, "the types of numbers", format!("that `{name}` is {kind}"));
        self.base(&format!("#builtin.{base}"))
    }

    fn symbol(&mut self, symbol: &SymbolSpec) {
        self.is_apart = module_of(self.bundle, symbol).is_some();
        let mut names = BTreeSet::new();
        let params = symbol.def.params.iter();
        let params = params
            .map(|it| format!("{}: {}", label(&it.name, &mut names), self.attribute(it, true)));
        let params = params.collect();
        self.list("parameters", params);
        self.rules(&symbol.verify);
        let is_keyword = |it: &AttrDef| matches!(it.kind, AttrKind::Enum(_) | AttrKind::Bits(_));
        if !symbol.def.format.is_empty() {
            self.gap(REFUSED, "assembly formats", "its own syntax".into());
        }
        if self.bundle.is_ttir || symbol.def.params.iter().any(is_keyword) {
            self.gap(REFUSED, "keywords among parameters", "a keyword among its parameters".into());
        }
    }

    fn ports(&mut self, op: &OpSpec, names: &mut BTreeSet<String>) {
        let mut variables = BTreeMap::new();
        for port in op.def.ports().filter(|port| port.same_as.is_none()) {
            let mut parts = vec![self.constraint(&port.constraint)];
            let followers = op.def.ports().filter(|it| it.same_as.as_ref() == Some(&port.name));
            for Port { name, arity, constraint, .. } in followers {
                match arity {
                    _ if [&Constraint::Any, &port.constraint].contains(&constraint) => {}
                    Arity::One => parts.push(self.constraint(constraint)),
                    _ => {
                        self.gap(UNCHECKED, "constraints", format!("that `{name}` is {constraint}"))
                    }
                }
            }
            if parts.len() > 1 {
                parts = vec![self.value(format!("all_of({})", parts.join(", ")))];
            }
            variables.insert(&port.name, parts.remove(0));
            if port.arity == Arity::Variadic && !matches!(port.constraint, Constraint::Exact(_)) {
                let what = format!("values of different types in `{}`", port.name);
                self.gap(REFUSED, "variadic values of different types", what);
            }
        }
        for (keyword, ports) in [("operands", &op.def.operands), ("results", &op.def.results)] {
            let entry = |port: &Port| {
                let arity = match port.arity {
                    Arity::One => "",
                    Arity::Optional => "optional ",
                    Arity::Variadic => "variadic ",
                };
                let variable = &variables[port.same_as.as_ref().unwrap_or(&port.name)];
                format!("{}: {arity}{variable}", label(&port.name, names))
            };
            self.list(keyword, ports.iter().map(entry).collect());
        }
    }

    fn attributes(&mut self, op: &OpSpec) {
        let mut entries = Vec::new();
        for attr in &op.def.attrs {
            let name = &attr.name;
            if attr.optional || attr.default.is_some() {
                self.gap(
                    UNCHECKED,
                    "optional attributes",
                    format!("`{name}`, which may be absent"),
                );
                continue;
            }
            entries.push(format!("\"{name}\" = {}", self.attribute(attr, false)));
        }
        if !entries.is_empty() {
            self.lines.push(format!("irdl.attributes {{{}}}", entries.join(", ")));
        }
    }

    fn regions(&mut self, op: &OpSpec, names: &mut BTreeSet<String>) {
        let mut entries = Vec::new();
        for region in &op.def.regions {
            let name = &region.name;
            let arguments = region.arguments.as_ref().map(|arguments| {
                format!("({})", join(arguments.iter().map(|it| self.constraint(it)), ", "))
            });
            let has_block = arguments.is_some() || region.ends_with.is_some();
            let size = if has_block { " with size 1" } else { "" };
            let value = self.value(format!("region{}{size}", arguments.unwrap_or_default()));
            entries.push(format!("{}: {value}", label(name, names)));
            if !has_block && !region.has_many_blocks {
                self.gap(UNCHECKED, "regions", format!("that `{name}` has at most one block"));
            }
            if let Some(end) = &region.ends_with {
                self.gap(UNCHECKED, "regions", format!("that `{name}` ends with {end}"));
            }
        }
        self.list("regions", entries);
    }

    fn traits(&mut self, op: &OpSpec) {
        for it in &op.def.traits {
            match it {
                Trait::Terminator => {
                    self.gap(UNCHECKED, "traits", "that it is last in its block".into());
                    self.gap(REFUSED, "terminators", "a block that ends with it".into());
                }
                Trait::NoTerminator => {
                    self.gap(REFUSED, "terminators", "a block of it with no terminator".into());
                }
                Trait::SymbolTable => {
                    self.gap(UNCHECKED, "traits", "that its symbols are unique".into());
                    self.gap(REFUSED, "symbol tables", "a symbol of MLIR's own inside it".into());
                }
                Trait::ParentOneOf(ops) => {
                    self.gap(
                        UNCHECKED,
                        "traits",
                        format!("that its parent is {}", ops.join(" or ")),
                    );
                }
                Trait::SingleBlock => {}
                Trait::Pure | Trait::RecursiveMemoryEffects => {
                    self.gap(LEFT_OUT, "effects", format!("the trait {it:?}"));
                }
                _ => self.gap(UNCHECKED, "traits", format!("the trait {it:?}")),
            }
        }
        if !op.def.effects.is_empty() || op.def.ports().any(|port| !port.effects.is_empty()) {
            self.gap(LEFT_OUT, "effects", "its effects on memory".into());
        }
        for name in &op.def.interfaces {
            self.gap(LEFT_OUT, "interfaces", format!("that it is a {name}"));
            self.rules(&self.bundle.all.interfaces[name].verify);
        }
    }

    fn op(&mut self, op: &OpSpec) {
        let mut names = BTreeSet::new();
        self.ports(op, &mut names);
        self.attributes(op);
        self.regions(op, &mut names);
        self.traits(op);
        self.rules(&op.verify);
        let tensor_op = self.bundle.tensor_op(op);
        for op in tensor_op.iter() {
            self.rules(&op.verify);
            self.rules(&op.verify_results);
        }
        let is_open =
            |it: &Port| it.same_as.is_none() && !matches!(it.constraint, Constraint::Exact(_));
        if (op.infer.is_some() || tensor_op.is_some()) && op.def.results.iter().any(is_open) {
            self.gap(UNCHECKED, "inferred results", "that its results are as inferred".into());
        }
        if op.has_custom_verifier {
            self.gap(UNCHECKED, "rules", "its hand-written verifier".into());
        }
        if !op.def.flow.is_empty() {
            self.gap(UNCHECKED, "regions", "the types that pass between its regions".into());
        }
        if !op.def.successors.is_empty() {
            self.gap(REFUSED, "successors", "its successors".into());
        }
        if op.def.format.is_some() {
            self.gap(REFUSED, "assembly formats", "its own syntax".into());
        }
        if !op.folds.is_empty() {
            self.gap(LEFT_OUT, "folds", "its folds".into());
        }
    }
}

/// A name for IRDL that none of `taken` has.
fn label(wanted: &str, taken: &mut BTreeSet<String>) -> String {
    let mut label = name(wanted);
    while !taken.insert(label.clone()) {
        label.push('0');
    }
    label
}
