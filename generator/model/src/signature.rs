//! Reads an op's operands, attributes and results.

use crate::names::field_name;
use crate::{TypeTable, attr_type, keys};
use formula::{Attr, Const, DTypes, Dialect, Limits, Port, Signature, Ty};
use heck::ToSnakeCase;
use ir::{Arity, DType, Number};
use std::collections::BTreeMap;
use text::{Data, Diagnostic, Diagnostics, Key, Node, Stated, Table, Text};

const MAX_FIELDS: usize = 200;

pub fn read(dialect: Dialect, name: &str, spec: Table, types: &TypeTable) -> Signature {
    let (mut signature, diagnostics) = (Signature::new(dialect, name), spec.diagnostics);
    let operands = spec.array("operands").iter();
    signature.operands =
        operands.filter_map(|node| port(node, keys::op::OPERAND, diagnostics)).collect();
    for table in spec.tables("attrs", keys::op::ATTR) {
        let Some(name) = table.required_text("name").and_then(|it| field_name(it, diagnostics))
        else {
            continue;
        };
        match attr(&name, table, types) {
            Some(attr) => signature.attrs.push(attr),
            None => signature.broken.push(name),
        }
    }
    signature.results =
        results(spec).unwrap_or_else(|| Port::default_results(&signature.operands, spec.span()));
    signature
}

/// The `results` of `table`, if it has that key.
pub fn results(table: Table) -> Option<Vec<Port>> {
    let read = |node| port(node, keys::op::RESULT, table.diagnostics);
    table.has("results").then(|| table.array("results").iter().filter_map(read).collect())
}

pub fn arity(table: Table) -> Option<Arity> {
    match (table.flag("optional") || table.has("when") || table.has("flag"), table.flag("variadic"))
    {
        (false, false) => Some(Arity::One),
        (true, false) => Some(Arity::Optional),
        (false, true) => Some(Arity::Variadic),
        (true, true) => {
            table.diagnostics.fail(table.span(), "this cannot be both optional and variadic")
        }
    }
}

fn port(node: &Node, keys: &[Key], diagnostics: &Diagnostics) -> Option<Port> {
    let entry = node.spelled_out("name");
    let table = entry.table(keys, diagnostics)?;
    let (arity, text) = (arity(table)?, table.required_text("name")?);
    Some(Port {
        in_place: table.flag("in_place"),
        dtypes: stated(table, "dtype", |node| dtypes(node, table)),
        ranks: stated(table, "rank", |_| some(table.ints("rank"))),
        when: table.text("when").cloned(),
        shape: table.text("shape").cloned(),
        flag: table.text("flag").filter(|it| field_name(it, diagnostics).is_some()).cloned(),
        ..Port::new(&field_name(text, diagnostics)?, text.span, arity)
    })
}

fn stated<T>(table: Table, key: &str, read: impl FnOnce(&Node) -> Option<T>) -> Option<Stated<T>> {
    let node = table.get(key)?;
    Some(Stated { value: read(node)?, span: node.span })
}

fn some<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

fn dtypes(node: &Node, table: Table) -> Option<DTypes> {
    let known = ["int", "float"].into_iter().chain(DType::ALL.iter().map(|it| it.name()));
    let dtype = |text: &Text| {
        let unknown = || table.diagnostics.unknown(text.span, "dtype", &text.value, known.clone());
        DType::from_name(&text.value).or_else(unknown)
    };
    match node.as_text().map(|it| it.value.as_str()) {
        Some("int") => Some(DTypes::Int),
        Some("float") => Some(DTypes::Float),
        _ => some(table.texts("dtype").into_iter().filter_map(dtype).collect()).map(DTypes::OneOf),
    }
}

/// The `len`, `min` and `one_of` of `table`.
pub fn limits(table: Table) -> Limits {
    let min = |node: &Node| match node.data {
        Data::Int(value) => Some(Number::Int(value)),
        _ => node.float(table.diagnostics).map(Number::Float),
    };
    let allowed = table.array("one_of").iter().filter_map(|node| match &node.data {
        Data::Text(text) => Some(Const::Text(text.value.clone())),
        _ => node.int(table.diagnostics).map(Const::Int),
    });
    Limits {
        lengths: stated(table, "len", |_| Some(table.ints("len"))),
        min: stated(table, "min", min),
        one_of: stated(table, "one_of", |_| some(allowed.collect())),
    }
}

fn attr(name: &str, table: Table, types: &TypeTable) -> Option<Attr> {
    let diagnostics = table.diagnostics;
    let ty = types.attribute(table.required_text("type")?, diagnostics)?;
    let default = match table.get("default") {
        Some(node) if matches!(ty.ty(), Ty::Elements | Ty::Opaque) && ty.structure().is_none() => {
            return diagnostics.fail(node.span, format!("{} takes no default", ty.name));
        }
        Some(node) => Some(attr_type::value(&ty, node, diagnostics)?),
        None => None,
    };
    let span = table.required("name")?.span;
    let attr = Attr {
        optional: table.flag("optional") && default.is_none(),
        default,
        default_span: table.get("default").map_or(span, |it| it.span),
        axis_of: table.text("axis_of").cloned(),
        limits: limits(table),
        unused: table.string("unused"),
        is_declared: true,
        ..Attr::new(name, span, ty)
    };
    let fits = |length: &i128| (1..=ir::MAX_RANK as i128).contains(length);
    if attr.ty.ty() == Ty::OneOrMany
        && (attr.lengths().is_empty() || !attr.lengths().iter().all(fits))
    {
        let message = format!("{} needs `len`, from 1 to {}", attr.ty.name, ir::MAX_RANK);
        return diagnostics.fail(table.span(), message);
    }
    Some(attr)
}

/// Reports what is wrong with the entries taken together.
pub fn check(signature: &Signature, diagnostics: &Diagnostics) {
    let ports =
        signature.results.iter().chain(&signature.operands).map(|it| (it.name.clone(), it.span));
    let facts =
        signature.facts.iter().map(|&fact| (signature.field_name(fact), signature.span_of(fact)));
    let flags = signature.operands.iter().filter_map(|it| it.flag.as_ref());
    for flag in flags.clone().filter(|_| signature.dialect != Dialect::Composite) {
        diagnostics
            .error(flag.span, "only an operand of a composite or a custom call has a `flag`");
    }
    let attrs = signature.attrs.iter().map(|it| (it.name.clone(), it.span));
    let attrs = attrs.chain(flags.map(|it| (it.value.clone(), it.span)));
    let mut seen = BTreeMap::new();
    for (name, span) in ports.chain(facts).chain(attrs) {
        if let Some(first) = seen.insert(name.to_snake_case(), span) {
            let clash = Diagnostic::new(
                span,
                format!("{} has two things named `{name}`", signature.full_name()),
            );
            diagnostics.report::<()>(clash.related(first, "the other"));
        } else if seen.len() == MAX_FIELDS + 1 {
            diagnostics.error(span, format!("an op has at most {MAX_FIELDS} names"));
        }
    }
    for (index, operand) in signature.operands.iter().enumerate().filter(|(_, it)| it.in_place) {
        if operand.arity == Arity::Variadic
            || signature.operands[..index].iter().any(|it| it.arity != Arity::One)
        {
            diagnostics.error(
                operand.span,
                "an in-place operand is one tensor, after required operands only",
            );
        } else if !signature.results.is_empty() {
            diagnostics.error(operand.span, "an op has results or in-place operands, not both");
        }
    }
    for result in signature.results.iter().rev().skip(1).filter(|it| it.arity != Arity::One) {
        diagnostics.error(result.span, "only the last result may be optional or variadic");
    }
}
