//! Refuses a format that cannot say all of an op, or that `mlir-tblgen` would refuse.

use super::{Element, Parsed, Typed, fault, is_blank};
use crate::{AttrKind, Constraint, DYNAMIC_INDEX_LIST, OpDef, Port};
use ir::Arity;
use std::collections::BTreeSet;
use std::ops::Range;

const ATTR_DICT: &str = "`attr-dict`";

fn type_of(port: &Port) -> String {
    format!("the type of `{}`", port.name)
}

/// What an element writes, as messages name it.
fn covered(element: &Element, op: &OpDef) -> Vec<String> {
    let named = |name: &String| format!("`{name}`");
    let types = |typed: &Typed| {
        let range = typed.ports(op);
        op.ports().skip(range.start).take(range.len()).map(type_of)
    };
    match element {
        Element::Literal(_)
        | Element::Optional { .. }
        | Element::Stripped(_)
        | Element::Clauses(_)
        | Element::Custom(..) => Vec::new(),
        Element::Successor(index) => vec![named(&op.successors[*index].name)],
        Element::Successors => op.successors.iter().map(|it| named(&it.name)).collect(),
        Element::Operand(index) => vec![named(&op.operands[*index].name)],
        Element::Attr(index) => vec![named(&op.attrs[*index].name)],
        Element::Region(index) => vec![named(&op.regions[*index].name)],
        Element::Operands => op.operands.iter().map(|it| named(&it.name)).collect(),
        Element::Regions => op.regions.iter().map(|it| named(&it.name)).collect(),
        Element::AttrDict { .. } => vec![ATTR_DICT.to_owned()],
        Element::Types(typed) => types(typed).collect(),
        Element::Functional(inputs, outputs) => types(inputs).chain(types(outputs)).collect(),
    }
}

fn may_be_absent(element: &Element, op: &OpDef) -> bool {
    match element {
        Element::Operand(index) | Element::Types(Typed::Operand(index)) => {
            op.operands[*index].arity != Arity::One
        }
        Element::Types(Typed::Result(index)) => op.results[*index].arity != Arity::One,
        Element::Attr(index) => op.attrs[*index].optional || op.attrs[*index].default.is_some(),
        Element::Region(_) => true,
        Element::Stripped(inner) => may_be_absent(inner, op),
        Element::Custom(_, arguments) => arguments.iter().all(|it| may_be_absent(it, op)),
        _ => false,
    }
}

/// Whether a `:` may be the first that these write.
fn may_start_with_colon<'e>(elements: impl IntoIterator<Item = &'e Element>) -> bool {
    for element in elements {
        match element {
            Element::Literal(text) if is_blank(text) => {}
            Element::Literal(text) => return text == ":",
            Element::Optional { elements, .. } if may_start_with_colon(elements) => return true,
            Element::Optional { .. } | Element::Clauses(_) | Element::AttrDict { .. } => {}
            _ => return false,
        }
    }
    false
}

/// Whether `element` has an attribute that may have a type of its own, and that a `:` may follow.
fn is_ambiguous(element: &Element, after: &[Element], op: &OpDef) -> bool {
    match element {
        Element::Optional { elements, .. } => (0..elements.len())
            .any(|at| is_ambiguous(&elements[at], &[&elements[at + 1..], after].concat(), op)),
        Element::Attr(index) => {
            matches!(op.attrs[*index].kind, AttrKind::Other(_)) && may_start_with_colon(after)
        }
        _ => false,
    }
}

fn misplaced(element: &Element, after: &[Element], op: &OpDef) -> Option<&'static str> {
    let is_unit =
        |it: &Element| matches!(it, Element::Attr(i) if op.attrs[*i].kind == AttrKind::Unit);
    let is_segmented = |typed: &Typed| match typed {
        Typed::Results => Port::need_segments(&op.results),
        _ => false,
    };
    Some(
        match (
            element,
            after.first().map(|next| {
                if let Element::Optional { elements, .. } = next { &elements[0] } else { next }
            }),
        ) {
            _ if is_ambiguous(element, after, op) => {
                "a `:` after this attribute would be read as a part of it"
            }
            (Element::Clauses(clauses), _) => {
                let is_free =
                    |it: &Element| matches!(it, Element::Literal(_)) || may_be_absent(it, op);
                let has_keyword = |it: &Vec<_>| matches!(it.first(), Some(Element::Literal(text)) if text.starts_with(char::is_alphabetic));
                match () {
                    () if !clauses.iter().all(has_keyword) => "each clause starts with a keyword",
                    () if !clauses.iter().flatten().all(is_free) => {
                        "a clause holds only what may be absent"
                    }
                    () if clauses.iter().any(|clause| {
                        clause.iter().all(|it| matches!(it, Element::Literal(_)))
                    }) =>
                    {
                        "each clause holds an operand or an attribute"
                    }
                    () => return None,
                }
            }
            (Element::Optional { elements, anchor, otherwise }, _) => {
                let is_free =
                    |it: &Element| matches!(it, Element::Literal(_)) || may_be_absent(it, op);
                let first = elements
                    .iter()
                    .position(|it| !matches!(it, Element::Literal(text) if is_blank(text)))?;
                match &elements[first] {
                    _ if !may_be_absent(&elements[*anchor], op) => "this anchor is always there",
                    _ if !elements.iter().chain(otherwise).all(is_free) => {
                        "a group holds only what may be absent"
                    }
                    Element::Custom(..) => "a group cannot start with a hand-written directive",
                    Element::Literal(_) => {
                        let mut others = elements.iter().enumerate().filter(|(at, _)| at != anchor);
                        others
                            .any(|(_, it)| is_unit(it))
                            .then_some("a unit attribute must be the anchor")?
                    }
                    start
                        if *anchor != first
                            || is_unit(start)
                            || matches!(start.unstripped(), Element::Types(_)) =>
                    {
                        "a group starts with a literal, or with an anchor that has a value"
                    }
                    _ => return None,
                }
            }
            _ if matches!(element.unstripped(), Element::Attr(index) if op.attrs[*index].optional) => {
                "an optional attribute belongs in an optional group, `( .. ^)?`"
            }
            (
                Element::AttrDict { has_keyword: false },
                Some(Element::Region(_) | Element::Regions),
            ) => "the region after this would be read as attributes: use `attr-dict-with-keyword`",
            (Element::Successors, _) if op.successors.is_empty() => "the op has no successors",
            (Element::Operands, _) if Port::need_segments(&op.operands) => {
                "this cannot tell several optional or variadic operands apart: name each"
            }
            (Element::Types(typed) | Element::Functional(_, typed), _) if is_segmented(typed) => {
                "this cannot tell several optional or variadic results apart: name each"
            }
            _ => return None,
        },
    )
}

fn lists_indices(arguments: &[Element], op: &OpDef) -> bool {
    matches!(arguments, [Element::Operand(values), Element::Attr(numbers)]
        if op.operands[*values].arity == Arity::Variadic && op.attrs[*numbers].kind == AttrKind::DenseArray(ir::DType::I64))
}

pub(super) fn check(
    elements: &[(Element, Range<usize>)],
    op: &OpDef,
    infers: bool,
    whole: Range<usize>,
) -> Parsed<()> {
    let mut seen = BTreeSet::new();
    for (element, range) in elements {
        let is_misused = |it: &Element| matches!(it, Element::Custom(name, arguments) if name == DYNAMIC_INDEX_LIST && !lists_indices(arguments, op));
        if element.flattened().into_iter().any(is_misused) {
            return fault(
                range.clone(),
                format!(
                    "`{DYNAMIC_INDEX_LIST}` takes a variadic operand and a `dense_i64s` attribute"
                ),
            );
        }
    }
    let all: Vec<_> = elements.iter().map(|it| it.0.clone()).collect();
    for (index, (element, range)) in elements.iter().enumerate() {
        if let Some(message) = misplaced(element, &all[index + 1..], op) {
            return fault(range.clone(), message);
        }
        for part in element.flattened().into_iter().flat_map(|it| covered(it, op)) {
            if !seen.insert(part.clone()) {
                return fault(range.clone(), format!("the format has {part} twice"));
            }
        }
    }
    let is_given = |port: &Port| {
        seen.contains(&type_of(port)) || matches!(port.constraint, Constraint::Exact(_))
    };
    let is_known =
        |port: &Port| is_given(port) || op.ports().any(|it| port.follows(it) && is_given(it));
    // Without its types, nothing would tell how many values such a result has.
    let is_counted = |port: &Port| port.arity == Arity::One || seen.contains(&type_of(port));
    let needed = [
        Element::Operands,
        Element::Regions,
        Element::Successors,
        Element::AttrDict { has_keyword: false },
    ];
    let missing = needed.iter().flat_map(|it| covered(it, op)).filter(|it| !seen.contains(it));
    // MLIR's own formats have other ways to tell an operand's type.
    let operands = op.operands.iter().filter(|port| !is_known(port) && !op.is_upstream);
    let is_inferred = infers && op.results.iter().all(|port| !seen.contains(&type_of(port)));
    let results = op.results.iter().filter(|it| !(is_inferred || is_known(it) && is_counted(it)));
    let missing: Vec<_> = missing.chain(operands.chain(results).map(type_of)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    fault(whole, format!("the format lacks {}", missing.join(" and ")))
}
