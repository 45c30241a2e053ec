//! Reads what an op declares: its ports, attributes, regions and traits.

use super::attrs::{check_distinct, member_name};
use super::constraints::Site;
use crate::keys::dialect as keys;
use dialect::{Constraint, Effect, FormatFault, OpDef, Port, RegionDef, Trait};
use ir::Arity;
use text::{Diagnostic, Node, Span, Table, Text, suggestion};

const EFFECTS: [(&str, Effect); 4] = [
    ("read", Effect::Read),
    ("write", Effect::Write),
    ("allocate", Effect::Allocate),
    ("free", Effect::Free),
];

fn effects(table: Table) -> Vec<Effect> {
    let effect = |text: &Text| {
        let found = EFFECTS.iter().find(|(name, _)| *name == text.value).map(|it| it.1);
        found.or_else(|| {
            table.diagnostics.unknown(text.span, "effect", &text.value, EFFECTS.map(|it| it.0))
        })
    };
    table.texts("effects").into_iter().filter_map(effect).collect()
}

/// The entries at `key`, each as a table.
pub fn entries(table: Table, key: &str) -> Vec<Node> {
    table.array(key).iter().map(|node| node.spelled_out("name")).collect()
}

/// An op whose definition is being put together.
pub struct Draft<'a> {
    pub site: Site<'a>,
    pub table: Table<'a>,
    /// Every op, by full name.
    pub ops: &'a [String],
    pub def: OpDef,
    pub names: Vec<(String, Span)>,
    /// Whether it has all the names that its spec meant it to.
    pub is_whole: bool,
    /// With a type that could not be read, the op would seem unable to tell its types.
    has_unread_type: bool,
}

/// The definition and whether it infers its results; or if a part has a mistake, all the others.
pub fn declare(
    site: Site,
    name: &str,
    table: Table,
    ops: &[String],
    is_upstream: bool,
) -> Result<(OpDef, bool), Box<OpDef>> {
    let def = OpDef { is_upstream, effects: effects(table), ..OpDef::new(name) };
    let mut draft = Draft::new(site, table, ops, def);
    draft.def.operands = draft.ports("operands");
    for node in table.array("attrs") {
        let attr = node.table(keys::ATTR, site.diagnostics).and_then(|it| site.attr(it));
        let attr = draft.note(attr, |it| &it.name);
        draft.def.attrs.extend(attr);
    }
    draft.def.results = draft.ports("results");
    for node in entries(table, "regions") {
        let region = draft.region(&node);
        let region = draft.note(region, |it| &it.name);
        draft.def.regions.extend(region);
    }
    table.texts("traits").into_iter().for_each(|text| draft.add_trait(text));
    draft.add_successors();
    draft.add_flow();
    draft.complete_traits();
    let reports = site.diagnostics.reports();
    check_distinct(name, draft.names.clone(), site.diagnostics);
    draft.link_same_types();
    if draft.def.has(&Trait::SameOperandsAndResultType) {
        draft.tie_all_types();
    }
    draft.is_whole &= reports == site.diagnostics.reports();
    let infers = draft.is_whole && draft.infers();
    draft.format(infers);
    if draft.is_whole { Ok((draft.def, infers)) } else { Err(draft.def.into()) }
}

/// Every name that the spec gives the op or may have meant to, sound or not.
pub fn names_meant(table: Table) -> Vec<String> {
    let lists = ["operands", "attrs", "results", "regions", "successors"]
        .map(|key| entries(table, key))
        .concat();
    let names = lists.iter().filter_map(|it| it.get("name")?.as_text());
    let names = names.chain(table.entries("methods").iter().map(|(name, _)| name));
    let of_traits = ["sym_name", "sym_visibility", "function_type", "body"].map(String::from);
    names.map(|name| name.value.clone()).chain(of_traits).collect()
}

impl<'a> Draft<'a> {
    pub fn new(site: Site<'a>, table: Table<'a>, ops: &'a [String], def: OpDef) -> Self {
        Self { site, table, ops, def, names: Vec::new(), is_whole: true, has_unread_type: false }
    }

    pub fn note<T>(&mut self, entry: Option<(T, Span)>, name: fn(&T) -> &String) -> Option<T> {
        self.is_whole &= entry.is_some();
        let (entry, span) = entry?;
        self.names.push((name(&entry).clone(), span));
        Some(entry)
    }

    fn ports(&mut self, key: &str) -> Vec<Port> {
        let (keys, site) =
            (if key == "operands" { keys::OPERAND } else { keys::RESULT }, self.site);
        let port = |node: &Node| {
            let table = node.table(keys, site.diagnostics)?;
            let arity = crate::signature::arity(table)?;
            let constraint = table.get("type").map_or(Constraint::Any, |it| site.constraint(it));
            let ((name, span), same_as) = (member_name(table)?, table.string("same_as"));
            let printed_as = table.text("printed_as").and_then(|it| match text::is_identifier(&it.value) && !it.value.starts_with("arg") {
                true => Some(it.value.clone()),
                false => site.diagnostics.fail(it.span, "expected a name of letters, digits and `_`, which does not start with `arg`"),
            });
            Some((
                Port { name, arity, constraint, same_as, printed_as, effects: effects(table) },
                span,
            ))
        };
        let reports = site.diagnostics.reports();
        let ports = entries(self.table, key)
            .iter()
            .filter_map(|node| self.note(port(node), |it| &it.name))
            .collect();
        self.has_unread_type |= reports != site.diagnostics.reports();
        ports
    }

    fn region(&self, node: &Node) -> Option<(RegionDef, Span)> {
        let table = node.table(keys::REGION, self.site.diagnostics)?;
        let constraints =
            || table.array("arguments").iter().map(|it| self.site.constraint(it)).collect();
        let arguments = table.has("arguments").then(constraints);
        let ends_with =
            table.text("ends_with").and_then(|it| self.site.resolve(it, "op", self.ops.iter()));
        let (name, span) = member_name(table)?;
        let has_many_blocks = table.flag("many_blocks");
        if has_many_blocks {
            table.forbid(&["arguments", "ends_with"], "beside `many_blocks`");
        }
        Some((RegionDef { name, arguments, ends_with, has_many_blocks }, span))
    }

    /// Checks each `same_as`, and makes it name the port at the end of its chain.
    fn link_same_types(&mut self) {
        let ports: Vec<_> = self.def.ports().cloned().collect();
        let nodes = [entries(self.table, "operands"), entries(self.table, "results")].concat();
        let linked = self.def.operands.iter_mut().chain(&mut self.def.results).zip(&nodes);
        for (port, node) in linked.filter(|_| self.is_whole) {
            let Some(text) = node.get("same_as").and_then(Node::as_text) else { continue };
            let named = |name: &String| ports.iter().find(|it| it.name == *name);
            let chain = std::iter::successors(named(&text.value), |it| named(it.same_as.as_ref()?));
            match chain.take(ports.len()).last() {
                Some(end) if end.same_as.is_none() && end.arity == Arity::One => {
                    port.same_as = Some(end.name.clone())
                }
                Some(end) if end.same_as.is_none() => {
                    self.site.diagnostics.error(
                        text.span,
                        "`same_as` names a port that is neither optional nor variadic",
                    );
                }
                Some(_) => self
                    .site
                    .diagnostics
                    .error(text.span, "`same_as` does not lead to a port with a type of its own"),
                None => {
                    _ = self.site.diagnostics.unknown::<()>(
                        text.span,
                        "operand or result",
                        &text.value,
                        ports.iter().map(|it| &it.name),
                    )
                }
            }
        }
    }

    fn infers(&self) -> bool {
        let (def, nodes) = (&self.def, entries(self.table, "results"));
        let is_inferred = |(port, node): (&Port, &Node)| {
            node.get("infer").is_some() || implied_type(def, port).is_some()
        };
        let infers = !def.results.is_empty()
            && !Port::need_segments(&def.results)
            && def.results.iter().zip(&nodes).all(is_inferred);
        if let Some(node) = nodes
            .iter()
            .find_map(|node| node.get("infer"))
            .filter(|_| !infers && !self.has_unread_type)
        {
            self.site.diagnostics.error(node.span, "an op infers all its results or none, and at most one of them is optional or variadic");
        }
        infers
    }

    fn format(&mut self, infers: bool) {
        let Some(text) = self.table.text("format") else { return };
        // What follows from a mistake in the op's parts is not one of its own.
        let follows = |fault: &FormatFault| match &fault.unknown {
            Some((name, _)) => {
                !self.is_whole
                    && names_meant(self.table).iter().any(|it| name.strip_prefix('$') == Some(it))
            }
            None => {
                (!self.is_whole || self.has_unread_type) && fault.range == (0..text.value.len())
            }
        };
        match dialect::parse_format(&text.value, &self.def, infers) {
            Ok(_) => self.def.format = Some(ir::join(text.value.split_whitespace(), " ")),
            Err(fault) if follows(&fault) => {}
            Err(fault) => _ = self.site.diagnostics.report::<()>(in_format(text, fault)),
        }
    }
}

pub fn in_format(text: &Text, fault: FormatFault) -> Diagnostic {
    let help = fault.unknown.and_then(|(name, known)| suggestion(&name, known));
    Diagnostic::new(text.locate(fault.range), fault.message).help(help)
}

/// A formula for the type of a result that is exact, or tied to an operand.
pub fn implied_type(op: &OpDef, result: &Port) -> Option<String> {
    let head = op.ports().find(|it| Some(&it.name) == result.same_as.as_ref()).unwrap_or(result);
    let exact = [result, head].into_iter().find_map(|port| match &port.constraint {
        Constraint::Exact(text) => Some(format!("type({text:?})")),
        _ => None,
    });
    let tied = || {
        op.operands.iter().find(|it| result.follows(it)).map(|it| format!("type(r#{})", it.name))
    };
    exact.or_else(tied).filter(|_| result.arity == Arity::One)
}
