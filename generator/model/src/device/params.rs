//! `params`: the one list from which the device op's signature and its library call both come.

use crate::Port;
use crate::keys;
use crate::names::{field_name, op_name_fault, qualified_name};
use crate::type_table::Types;
use crate::{Attr, Dialect, Field, Signature, attr_type, signature};
use formula::Ty;
use ir::Arity;
use text::{Data, Node, Span, Table, Text};

pub struct Plan {
    pub signature: Signature,
    /// The Python function, under `ttnn.`.
    pub function: String,
    pub params: Vec<Param>,
    pub span: Span,
}

pub struct Param {
    pub name: String,
    /// With any shared parameter's keys filled in.
    pub entry: Node,
    /// The field of the spec's own op that it passes on.
    pub from: Option<Field>,
    /// Its field in the device op, unless only the library sees it.
    pub field: Option<Field>,
}

/// The Python function, and the op's name in the TTNN dialect.
pub fn device_names(spec_name: &str, ttnn: Table) -> (String, String) {
    let function = ttnn.text("function").and_then(|it| qualified_name(it, ".", ttnn.diagnostics));
    let function = function.unwrap_or_else(|| spec_name.to_owned());
    let last = function.rsplit('.').next().unwrap_or_default().to_owned();
    let name = ttnn.string("op").unwrap_or(last);
    if let (Some(fault), Some(node)) =
        (op_name_fault(&name), ttnn.get("op").or(ttnn.get("function")))
    {
        ttnn.diagnostics.error(node.span, fault);
    }
    (function, name)
}

impl Plan {
    /// `own` is the signature of the spec's op, which for a TTNN-only spec is the device op.
    pub fn read(spec_name: &str, own: &Signature, ttnn: Table, types: &Types) -> Self {
        let (function, name) = device_names(spec_name, ttnn);
        let span = ttnn.get("function").or(ttnn.get("header")).map_or(ttnn.span(), |it| it.span);
        let signature = match own.dialect {
            Dialect::Ttir => Signature::new(Dialect::Ttnn, &name),
            _ => Signature { name, ..own.clone() },
        };
        let mut plan = Self { signature, function, params: Vec::new(), span };
        let entries = if ttnn.has("params") {
            ttnn.array("params").to_vec()
        } else {
            default_entries(own, ttnn, span)
        };
        for entry in entries.iter().map(|entry| spelled_out(entry, own, types)) {
            let added = entry
                .table(keys::op::PARAM, ttnn.diagnostics)
                .and_then(|table| plan.add(table, own, types));
            if added.is_none() {
                let name = entry.get("name").or(entry.get("from")).and_then(Node::as_text);
                plan.signature.broken.push(name.map(|it| it.value.clone()).unwrap_or_default());
            }
        }
        if own.dialect == Dialect::Ttir {
            plan.add_results(own, ttnn);
            plan.carry_axes(own);
        }
        let passed_on = ttnn.get("params").map_or(&[][..], Node::one_or_many).iter();
        let values =
            passed_on.filter(|it| it.get("type").is_none()).filter_map(|it| it.get("value"));
        for node in values
            .chain(["formula", "workarounds", "faults"].iter().filter_map(|key| ttnn.get(key)))
        {
            node.each_text(&mut |text| plan.signature.note_facts(&text.value));
        }
        plan
    }

    fn add(&mut self, table: Table, own: &Signature, types: &Types) -> Option<()> {
        let diagnostics = table.diagnostics;
        let from = match table.text("from") {
            Some(from) if own.broken.contains(&from.value) => return None,
            Some(from) => Some(own.find(&from.value).or_else(|| {
                let names = own.fields().into_iter().map(|field| own.field_name(field));
                diagnostics.unknown(from.span, "operand or attribute", &from.value, names)
            })?),
            None => None,
        };
        let text =
            table.text("name").or(table.text("from")).or_else(|| table.required_text("name"))?;
        let name = field_name(text, diagnostics)?;
        if from.is_some() {
            table.forbid(&["value"], "beside `from`");
        }
        if !table.has("type") {
            table.forbid(&["default"], "without `type`");
        }
        let field = match own.dialect {
            Dialect::Ttnn if from.is_some() || table.has("value") || !is_setting(table, types) => {
                table.forbid(
                    &["type", "in_place"],
                    "in a TTNN-only spec: use `operands` and `attrs`",
                );
                from
            }
            _ if from.is_some() || table.has("type") => {
                Some(self.add_field(Text::derived(&name, text.span), from, table, own, types)?)
            }
            _ => None,
        };
        self.params.push(Param { name, entry: table.node.clone(), from, field });
        Some(())
    }

    fn add_field(
        &mut self,
        Text { value: name, span, .. }: Text,
        from: Option<Field>,
        table: Table,
        own: &Signature,
        types: &Types,
    ) -> Option<Field> {
        let given = table.text("type");
        let optional = given.is_some_and(|it| it.value.ends_with('?'));
        let given = given.map(|it| Text::derived(it.value.trim_end_matches('?'), it.span));
        let operand = match (from, given.as_ref().map(|it| it.value.as_str())) {
            (Some(Field::Operand(index)), _) => {
                table.forbid(&["type"], "for an operand");
                Some((own.operands[index].arity, own.operands[index].in_place))
            }
            (None, Some("tensor")) => {
                Some((if optional { Arity::Optional } else { Arity::One }, false))
            }
            (None, Some("tensors")) => Some((Arity::Variadic, false)),
            _ => None,
        };
        if let Some((arity, in_place)) = operand {
            let in_place = table.bool("in_place").unwrap_or(in_place);
            self.signature.operands.push(Port { in_place, ..Port::new(&name, span, arity) });
            return Some(Field::Operand(self.signature.operands.len() - 1));
        }
        let source =
            if let Some(Field::Attr(index)) = from { Some(&own.attrs[index]) } else { None };
        let ty = match given.as_ref().or_else(|| source?.ty.device.as_ref()) {
            Some(name) => types.table.attribute(name, table.diagnostics)?,
            None => source?.ty.clone(),
        };
        let limits = match source.filter(|it| it.ty.ty() == Ty::OneOrMany) {
            _ if ty.ty() != Ty::OneOrMany => Default::default(),
            Some(source) => source.limits.clone(),
            None => {
                let message = "a one-or-many parameter needs `from`, an attribute of such a type";
                return table.diagnostics.fail(span, message);
            }
        };
        let stated = match (table.get("default"), types.default_of(&ty)) {
            (Some(own), Some(usual)) => Some(own.clone().over(usual, &[])),
            (own, usual) => own.or(usual).cloned(),
        };
        let default = match stated {
            Some(node) => Some(attr_type::value(&ty, &node, table.diagnostics)?),
            None => source.filter(|it| it.ty.name == ty.name).and_then(|it| it.default.clone()),
        };
        let optional = optional || source.is_some_and(|it| it.optional);
        self.signature.attrs.push(Attr { optional, default, limits, ..Attr::new(&name, span, ty) });
        Some(Field::Attr(self.signature.attrs.len() - 1))
    }

    fn add_results(&mut self, own: &Signature, ttnn: Table) {
        let inherited = own.results.iter().map(Port::unlimited);
        self.signature.results = match signature::results(ttnn) {
            Some(results) => results,
            None if own.results.is_empty() || !self.signature.in_place().is_empty() => {
                let has_outputs = own.output_count() > 0;
                if has_outputs {
                    Port::default_results(&self.signature.operands, self.span)
                } else {
                    Vec::new()
                }
            }
            None => inherited.collect(),
        };
    }

    /// An axis of an operand that is passed on stays one, and so keeps its sign.
    fn carry_axes(&mut self, own: &Signature) {
        for param in &self.params {
            if let (Some(Field::Attr(from)), Some(Field::Attr(to))) = (param.from, param.field)
                && let Some(axis_of) = &own.attrs[from].axis_of
                && let Some(operand @ Field::Operand(_)) = own.find(&axis_of.value)
                && let Some(passed) = self.params.iter().find(|it| it.from == Some(operand))
            {
                self.signature.attrs[to].axis_of = Some(Text::derived(&passed.name, axis_of.span));
            }
        }
    }

    /// The device op's field that receives `field` of the spec's own op.
    pub fn receiver(&self, field: Field) -> Option<Field> {
        self.params.iter().find(|param| param.from == Some(field))?.field
    }

    /// What two specs that share this op must agree on, each with its place in this spec.
    pub fn aspects(&self, ttnn: Table) -> Vec<(String, String, Span)> {
        let keys = [
            "library",
            "sources",
            "header",
            "cpp_function",
            "returns",
            "results",
            "formula",
            "no_model",
        ];
        let mut aspects = vec![("`function`".to_owned(), self.function.clone(), self.span)];
        for (index, param) in self.params.iter().enumerate() {
            let held = param.field.map(|field| match field {
                Field::Attr(index) => self.signature.attrs[index].ty.name.clone(),
                _ => String::new(),
            } + &self.signature.field(field).ty.to_string());
            let key = |key| param.entry.get(key).map(Node::fingerprint);
            let value = key("value").filter(|_| param.field.is_none());
            let all = (&param.name, held, value, ["cpp", "keyword", "only", "default"].map(key));
            aspects.push((
                format!("parameter {}", index + 1),
                format!("{all:?}"),
                param.entry.span,
            ));
        }
        let span_of = |key| ttnn.get(key).map_or(self.span, |node| node.span);
        let outputs =
            (self.signature.in_place(), self.signature.results.len(), &self.signature.facts);
        aspects.push((
            "the number of parameters".into(),
            self.params.len().to_string(),
            span_of("params"),
        ));
        aspects.push(("its outputs".into(), format!("{outputs:?}"), self.span));
        aspects.extend(keys.map(|key| {
            (
                format!("`{key}`"),
                ttnn.get(key).map(Node::fingerprint).unwrap_or_default(),
                span_of(key),
            )
        }));
        aspects
    }
}

/// The first rule or workaround of `sharer` that `owner` lacks. The device op has the owner's.
pub fn beyond_owner<'a>(sharer: Table<'a>, owner: Table) -> Option<(&'static str, &'a Node)> {
    ["verify", "workarounds", "faults"].into_iter().find_map(|key| {
        let theirs: Vec<_> = owner.array(key).iter().map(Node::fingerprint).collect();
        let extra = sharer.array(key).iter().find(|it| !theirs.contains(&it.fingerprint()));
        Some((key, extra?))
    })
}

/// Whether it needs no value: it is an optional attribute, or a struct with a default.
fn is_setting(table: Table, types: &Types) -> bool {
    table.text("type").is_some_and(|it| it.value.ends_with('?') && it.value != "tensor?")
        || is_struct(table, types)
}

fn is_struct(param: Table, types: &Types) -> bool {
    let ty = param
        .get("type")
        .and_then(Node::as_text)
        .and_then(|it| types.table.attributes.get(&it.value));
    ty.is_some_and(|ty| ty.structure().is_some())
}

fn default_entries(own: &Signature, ttnn: Table, span: Span) -> Vec<Node> {
    let attrs =
        own.attrs.iter().filter(|it| it.unused.is_none()).map(|it| (it.name.as_str(), it.span));
    let names = own.operands.iter().map(|it| (it.name.as_str(), it.span)).chain(attrs);
    let is_placed = !own.results.is_empty() && !super::library::is_in_ttml(ttnn);
    let placement = is_placed.then_some(("memory_config", span));
    names
        .chain(placement)
        .map(|(name, span)| Node { span, data: Data::Text(Text::derived(name, span)) })
        .collect()
}

/// The table that a bare name stands for, or one that names a shared parameter and adds to it.
fn spelled_out(entry: &Node, own: &Signature, types: &Types) -> Node {
    let is_own = entry.as_text().is_some_and(|name| own.find(&name.value).is_some());
    let named = entry.spelled_out("name");
    let is_bare = ["from", "type", "value", "cpp"].iter().all(|key| named.get(key).is_none());
    match named.get("name").and_then(Node::as_text).and_then(|name| types.param(&name.value)) {
        Some(shared) if is_bare && !is_own => {
            // A shared parameter that states a `name` has that one in the dialect.
            let merged = shared.only("name").over(&named.clone().over(shared, &[]), &[]);
            Node { span: entry.span, ..merged }
        }
        _ => entry.spelled_out("from"),
    }
}
