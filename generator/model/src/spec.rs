//! One spec, read in two steps: first what other specs need to know of it, and then the rest.

use super::cases::{self, Case};
use super::composite::{self, Composite, Role};
use super::device::{self, Device, Plan, Unchecked};
use super::draft::Draft;
use super::files::SpecFile;
use super::signature;
use super::type_table::Types;
use super::{
    AtenEntry, Body, Dialect, Field, Implementation, Op, Run, Signature, TypeTable, aten,
    implements, tile,
};
use crate::keys;
use formula::{Checker, Context, Routine, names_in};
use std::collections::BTreeSet;
use text::{Diagnostic, Diagnostics, Node, Table, Text};

const VERSION: i128 = 1;
const MEANING: [&str; 9] =
    ["operands", "attrs", "results", "let", "verify", "golden", "ttnn", "implements", "custom"];

/// Comes before any other check, since a later format may have other keys.
pub(super) fn check_version(file: &Node, diagnostics: &Diagnostics) -> Option<()> {
    let Some(node) = file.get("version") else { return Some(()) };
    match node.int(diagnostics)? {
        VERSION => Some(()),
        other => diagnostics.fail(
            node.span,
            format!(
                "the file has version {other}, and this opsmith reads specs of version {VERSION}"
            ),
        ),
    }
}

/// The traits, methods, folds and patterns of a spec's ops.
pub(super) fn rewriting(spec: &Node) -> impl Iterator<Item = &Node> {
    let tables = [spec].into_iter().chain(spec.get("ttnn"));
    tables.flat_map(|table| keys::dialect::OF_ANY_OP.iter().filter_map(|key| table.get(key)))
}

pub struct Spec {
    pub name: String,
    pub path: String,
    /// On one line.
    pub summary: String,
    /// The full name of its op, which is in TTIR unless the spec is TTNN-only.
    pub op: String,
    /// The full name of the device op that it defines, alone or with other specs.
    pub device: Option<String>,
    /// `None` if it is the golden formula, op by op, or if the spec is TTNN-only.
    pub lowering: Option<Body>,
    pub implementations: Vec<Implementation>,
    pub aten: Vec<AtenEntry>,
    /// As they are written, for the reference page.
    pub rules: Vec<String>,
    pub when: Option<String>,
    pub formula: Option<String>,
    pub torch: Option<String>,
    /// Whether the formula was derived from the reference that `torch` also comes from.
    pub is_traced: bool,
    /// Of every [`Role`].
    pub foreign_forms: Vec<Composite>,
    pub fuses: bool,
    /// Whether the exported op evaluates itself on constants.
    pub has_folder: bool,
    /// Whether tt-mlir's patterns make a `ttcore.composite` in its place.
    pub is_composite: bool,
    pub runs: Vec<Run>,
    pub unchecked: Unchecked,
    /// Whether it has traits, folds or patterns, which only the whole model checks.
    pub rewrites: bool,
    /// All that it says which bears on values, with its bases, and however it is spaced.
    pub meaning: String,
    /// The same for its cases, its `when` and `lower`, and its workarounds.
    pub cases_text: String,
    pub lowering_text: String,
    pub workarounds_text: String,
}

impl Spec {
    /// Whether its own formula is fused whatever its operands are.
    pub fn always_fuses(&self) -> bool {
        self.fuses && self.forms(Role::Spelling).all(|it| !it.is_direct)
    }

    pub fn forms(&self, role: Role) -> impl Iterator<Item = &Composite> {
        self.foreign_forms.iter().filter(move |it| it.role == role)
    }
}

pub struct Header<'a> {
    pub file: &'a SpecFile,
    pub table: Table<'a>,
    pub ttnn: Option<Table<'a>>,
    pub llk: Option<Table<'a>>,
    pub signature: Signature,
    pub plan: Option<Plan>,
}

/// A spec before its cases have been run.
pub struct Checked {
    pub spec: Spec,
    pub ops: Vec<Op>,
    pub device: Option<Device>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Copy, PartialEq)]
enum Layer {
    Golden,
    Lower,
}

impl<'a> Header<'a> {
    pub fn read(file: &'a SpecFile, types: &Types, diagnostics: &'a Diagnostics) -> Option<Self> {
        let node = file.node.as_ref()?;
        check_version(node, diagnostics)?;
        let table = node.table(keys::op::SPEC, diagnostics)?;
        let (ttnn, llk) =
            (table.table("ttnn", keys::op::TTNN), table.table("llk", &keys::tile::LLK.concat()));
        let dialect = if table.bool("ttir") == Some(false) { Dialect::Ttnn } else { Dialect::Ttir };
        let mut signature = signature::read(dialect, &file.name, table, &types.table);
        live_texts(table).iter().for_each(|text| signature.note_facts(text));
        let defines_device = |ttnn: &Table| {
            dialect == Dialect::Ttnn
                || ["header", "function", "params"].iter().any(|key| ttnn.has(key))
        };
        let mut plan =
            ttnn.filter(defines_device).map(|ttnn| Plan::read(&file.name, &signature, ttnn, types));
        match (&mut plan, ttnn) {
            (Some(plan), _) if dialect == Dialect::Ttnn => signature = plan.signature.clone(),
            (Some(plan), Some(ttnn)) => {
                share_facts(&mut signature, &mut plan.signature, !ttnn.has("formula"));
                signature::check(&plan.signature, diagnostics);
            }
            (_, Some(ttnn)) => {
                let keys = [
                    "op",
                    "library",
                    "sources",
                    "cpp_function",
                    "returns",
                    "results",
                    "formula",
                    "verify",
                    "workarounds",
                    "faults",
                    "no_model",
                    "composite",
                    "folds",
                    "patterns",
                ];
                ttnn.forbid(&keys, "without `header`");
            }
            _ if dialect == Dialect::Ttnn => _ = table.required("ttnn"),
            _ => {}
        }
        signature::check(&signature, diagnostics);
        Some(Self { file, table, ttnn, llk, signature, plan })
    }

    /// `None` if a part that others stand on has a mistake.
    pub fn check(&self, context: Context, types: &TypeTable) -> Option<Checked> {
        let (table, diagnostics) = (self.table, context.diagnostics);
        let before = diagnostics.reports();
        let custom = table.choice("custom", &[("golden", Layer::Golden), ("lower", Layer::Lower)]);
        let mut draft = Draft::new(context, &self.signature);
        table
            .texts("let")
            .into_iter()
            .for_each(|text| Checker::define_all(context, &mut draft.scope, text));
        draft.add_rules(table);
        let golden = table.required("golden").and(table.table("golden", keys::op::GOLDEN));
        let formula = golden.and_then(|golden| read_golden(&draft, golden, custom));
        let lowering = self.lowering(&draft, custom, formula.as_ref());
        let tile_params =
            self.llk.map(|llk| tile::attributes(&self.signature, llk)).unwrap_or_default();
        let mut op = draft.finish(&self.file.name, formula.unwrap_or(Body::None(String::new())));
        op.precision = self.ttnn.map(device::precision).unwrap_or_default();
        let (device_op, device) = match (&self.plan, self.ttnn) {
            (Some(plan), Some(ttnn)) if self.signature.dialect == Dialect::Ttnn => {
                (None, Device::read(plan, &draft, ttnn, types))
            }
            (Some(plan), Some(ttnn)) => {
                device::device_op(plan, (&draft, &op), table, ttnn, types).unzip()
            }
            _ => (None, None),
        };
        let of_ttnn = |keys: &[&str]| {
            ir::join(keys.iter().filter_map(|key| self.ttnn?.get(key)).map(Node::fingerprint), ";")
        };
        let spec = Spec {
            name: self.file.name.clone(),
            path: self.file.path.clone(),
            summary: table
                .required_text("summary")
                .map(|it| one_line(it, diagnostics))
                .unwrap_or_default(),
            op: self.signature.full_name(),
            device: self.plan.as_ref().map(|plan| plan.signature.full_name()),
            implementations: implements::read(context, &self.signature, table),
            aten: aten::read(context, &self.signature, table),
            rules: table
                .array("verify")
                .iter()
                .filter_map(|it| Some(it.get("that")?.as_text()?.value.clone()))
                .collect(),
            when: self.ttnn.and_then(|ttnn| Some(ttnn.get("when")?.as_text()?.value.clone())),
            formula: golden.and_then(|golden| golden.string("formula")).map(|formula| {
                ir::join(
                    table.texts("let").iter().map(|it| it.value.trim()).chain([formula.trim()]),
                    "\n",
                )
            }),
            torch: golden.and_then(|golden| golden.string("torch")),
            is_traced: golden.is_some_and(|golden| golden.flag("traced")),
            fuses: composite::fuses(&self.signature, table),
            has_folder: table.flag("folder"),
            is_composite: self.ttnn.is_some_and(|ttnn| ttnn.flag("composite")),
            foreign_forms: composite::read((context, types), &self.signature, table),
            runs: Vec::new(),
            rewrites: rewriting(table.node).next().is_some(),
            lowering_text: of_ttnn(&["when", "lower"]),
            workarounds_text: of_ttnn(&["workarounds"]),
            unchecked: self.ttnn.map(Unchecked::read).unwrap_or_default(),
            meaning: ir::join(
                MEANING.iter().filter_map(|key| table.get(key)).map(Node::fingerprint),
                "\n",
            ),
            cases_text: table.get("cases").map(Node::fingerprint).unwrap_or_default(),
            lowering: lowering.clone().flatten(),
        };
        let is_whole = lowering.is_some() && device.is_some() == self.plan.is_some();
        let is_sound =
            is_whole && diagnostics.reports() == before && self.signature.broken.is_empty();
        if is_sound && custom.is_none() && op.formula.routine().is_some() {
            self.check_consumed(&draft, &op, &spec, tile_params);
        }
        let cases = cases::read(&self.signature, table);
        if table.array("cases").iter().all(|case| case.get("rejects").is_some()) {
            diagnostics.error(table.span(), "a spec needs a `[[cases]]` entry that the op accepts");
        }
        is_sound.then(|| Checked {
            spec,
            ops: [op].into_iter().chain(device_op).collect(),
            device,
            cases,
        })
    }

    fn lowering(
        &self,
        draft: &Draft,
        custom: Option<Layer>,
        formula: Option<&Body>,
    ) -> Option<Option<Body>> {
        let ttnn = self.ttnn;
        if self.signature.dialect == Dialect::Ttnn {
            let keys =
                ["when", "lower", "none", "results", "formula", "verify", "folds", "patterns"];
            ttnn?.forbid(&keys, "in a TTNN-only spec");
            return Some(None);
        }
        if let Some((ttnn, reason)) = ttnn.and_then(|ttnn| Some((ttnn, ttnn.text("none")?))) {
            ttnn.forbid(&["when", "lower", "header"], "beside `none`");
            return Some(Some(Body::None(one_line(reason, draft.context.diagnostics))));
        }
        if custom == Some(Layer::Lower) {
            ttnn.inspect(|ttnn| ttnn.forbid(&["when", "lower"], "beside `custom = \"lower\"`"));
            return Some(Some(Body::Custom));
        }
        if let Some(Body::None(reason)) = formula {
            ttnn.inspect(|ttnn| {
                ttnn.forbid(&["when", "lower", "header"], "for an op without values")
            });
            return Some(Some(Body::None(reason.clone())));
        }
        ttnn.map_or(Some(None), |ttnn| device::lowering(draft, self.plan.as_ref(), ttnn))
    }

    fn check_consumed(&self, draft: &Draft, op: &Op, spec: &Spec, mut read: BTreeSet<Field>) {
        read.extend(
            [&op.formula]
                .into_iter()
                .chain(&spec.lowering)
                .flat_map(|body| draft.fields_read(body)),
        );
        read.extend(draft.rules.iter().flat_map(|rule| draft.scope.fields_read(&rule.exprs())));
        read.extend(
            op.output_count
                .iter()
                .flat_map(|count| draft.fields_read(&Body::Formula(count.clone()))),
        );
        let is_device_op = self.signature.dialect == Dialect::Ttnn;
        let params = self.plan.iter().flat_map(|plan| &plan.params);
        read.extend(params.filter_map(|param| if is_device_op { param.field } else { param.from }));
        for (index, attr) in self.signature.attrs.iter().enumerate() {
            if !read.contains(&Field::Attr(index)) && attr.unused.is_none() {
                let unused =
                    Diagnostic::new(attr.span, format!("no layer reads attribute `{}`", attr.name));
                let help = "use it, or give the reason with `unused = \"..\"`".to_owned();
                self.table.diagnostics.report::<()>(unused.help(help));
            }
        }
    }
}

fn read_golden(draft: &Draft, golden: Table, custom: Option<Layer>) -> Option<Body> {
    if let Some(reason) = golden.text("none") {
        golden.forbid(&["formula", "torch"], "beside `none`");
        return Some(Body::None(one_line(reason, draft.context.diagnostics)));
    }
    golden.required_text("torch");
    if custom == Some(Layer::Golden) {
        golden.forbid(&["formula"], "beside `custom = \"golden\"`");
        return Some(Body::Custom);
    }
    let formula = draft.formula(golden.required_text("formula")?)?;
    Some(Body::Formula(Routine::of(&draft.scope, formula)))
}

pub fn one_line(text: &Text, diagnostics: &Diagnostics) -> String {
    if text.value.trim().is_empty() {
        diagnostics.error(text.span, "expected a sentence");
    }
    let words = text.value.split(|char: char| char.is_whitespace() || char.is_control());
    ir::join(words.filter(|word| !word.is_empty()), " ")
}

/// The expressions that run without declared result types at hand, so that any fact that they
/// read must be a field. A `let` counts if one of them names it.
fn live_texts(spec: Table) -> Vec<String> {
    let within = |table: &str, key: &str| spec.get(table).and_then(|table| table.get(key));
    let entries = |list: Option<&'_ Node>, key: &str, needs: &str| -> Vec<Node> {
        let entries =
            list.map_or(&[][..], Node::one_or_many).iter().filter(|it| it.get(needs).is_some());
        entries.filter_map(|entry| entry.get(key)).cloned().collect()
    };
    let direct = [within("golden", "formula"), within("ttnn", "lower"), within("ttnn", "when")];
    let mut nodes: Vec<Node> = direct.into_iter().flatten().cloned().collect();
    nodes.extend(entries(within("ttnn", "params"), "value", "type"));
    nodes.extend(entries(spec.get("attrs"), "axis_of", "axis_of"));
    nodes.extend(entries(spec.get("results"), "when", "when"));
    let mut texts: Vec<_> =
        nodes.iter().filter_map(Node::as_text).map(|it| it.value.clone()).collect();
    let lets = spec.get("let").map_or(&[][..], Node::one_or_many).iter().filter_map(Node::as_text);
    for (names, statement) in lets.flat_map(|it| formula::let_statements(&it.value)).rev() {
        if texts.iter().any(|text| names.iter().any(|name| names_in(text).contains(name.as_str())))
        {
            texts.push(statement);
        }
    }
    texts
}

/// The lowering passes on each fact that the device op reads. If the device op's formula is the
/// TTIR op, it passes each of that op's facts back.
fn share_facts(ttir: &mut Signature, ttnn: &mut Signature, calls_back: bool) {
    let common = ttir.results.len().min(ttnn.results.len());
    let is_common = |field: &Field| matches!(field, Field::Fact(result, _) if *result < common);
    ttir.facts.extend(ttnn.facts.iter().copied().filter(is_common));
    ttnn.facts.extend(ttir.facts.iter().copied().filter(is_common).filter(|_| calls_back));
}
