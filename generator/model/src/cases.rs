//! `[[cases]]`, as they are written.

use super::{Field, Signature, Value};
use crate::keys;
use ir::{Arity, Elements, Number, TensorType};
use std::sync::Arc;
use text::{Data, Diagnostics, Node, Span, Table, Text};

const MAX_OPTIONAL_OPERANDS: usize = 8;
const MAX_MESH_SIDE: i128 = 64;

pub struct Case {
    pub span: Span,
    /// The tensors of each operand.
    pub operands: Vec<Vec<Input>>,
    pub attrs: Vec<Option<Value>>,
    pub results: Vec<Vec<Arc<TensorType>>>,
    pub rejects: Option<Text>,
    pub tolerance: Option<f64>,
    pub mesh: Option<[usize; 2]>,
}

#[derive(Clone)]
pub struct Input {
    pub ty: Arc<TensorType>,
    pub range: Option<[f64; 2]>,
    pub values: Option<Arc<Elements>>,
}

impl Input {
    /// Without a stated range, integers are 0 or 1, which most operands of indices allow.
    pub(crate) fn range_or_usual(&self) -> [f64; 2] {
        self.range.unwrap_or(if self.ty.dtype().is_float() { [-2.0, 2.0] } else { [0.0, 2.0] })
    }
}

pub fn read(signature: &Signature, spec: Table) -> Vec<Case> {
    let ports = signature.operands.iter().chain(&signature.results).map(|it| &it.name);
    let names = ports.chain(signature.attrs.iter().map(|it| &it.name)).chain(&signature.broken);
    let own = keys::op::CASE.iter().map(|key| key.name);
    let known: Vec<_> = names.map(String::as_str).chain(own).collect();
    let cases = spec.array("cases").iter().filter_map(|node| {
        let before = spec.diagnostics.reports();
        let case = case(signature, node.table(&known, spec.diagnostics)?);
        (spec.diagnostics.reports() == before).then_some(case)
    });
    cases.collect()
}

fn case(signature: &Signature, table: Table) -> Case {
    let diagnostics = table.diagnostics;
    let given = |name: &str, arity| match arity {
        Arity::One => table.required(name).map(std::slice::from_ref).unwrap_or_default(),
        Arity::Optional => table.get(name).map(std::slice::from_ref).unwrap_or_default(),
        Arity::Variadic => table.array(name),
    };
    let operands = signature.operands.iter().map(|operand| {
        given(&operand.name, operand.arity)
            .iter()
            .filter_map(|node| input(node, diagnostics))
            .collect()
    });
    let attrs = signature.attrs.iter().enumerate().map(|(index, attr)| {
        let is_required = signature.default_of(Field::Attr(index)).is_none();
        let node = if is_required { table.required(&attr.name) } else { table.get(&attr.name) };
        crate::attr_type::value(&attr.ty, node?, diagnostics)
    });
    let results = signature.results.iter().map(|result| {
        let arity = if result.arity == Arity::Variadic { Arity::Variadic } else { Arity::Optional };
        given(&result.name, arity)
            .iter()
            .filter_map(|node| tensor_type(node, diagnostics))
            .collect()
    });
    let optional =
        signature.operands.iter().filter(|it| it.arity == Arity::Optional && table.has(&it.name));
    if optional.count() > MAX_OPTIONAL_OPERANDS {
        diagnostics.error(
            table.span(),
            format!("a case has at most {MAX_OPTIONAL_OPERANDS} optional operands"),
        );
    }
    let own = |key| table.get(key).filter(|_| signature.find(key).is_none());
    let rejects = own("rejects").and_then(|node| node.text(diagnostics)).cloned();
    if let Some(text) = rejects
        .as_ref()
        .filter(|it| it.value.trim().is_empty() || it.value.contains(char::is_control))
    {
        diagnostics.error(text.span, "expected part of the error, on one line");
    }
    Case {
        span: table.span(),
        operands: operands.collect(),
        attrs: attrs.collect(),
        results: results.collect(),
        rejects,
        tolerance: own("tolerance").and_then(|node| node.float(diagnostics)),
        mesh: own("mesh").and_then(|node| match table.ints("mesh")[..] {
            [rows @ 1..=MAX_MESH_SIDE, columns @ 1..=MAX_MESH_SIDE] => {
                Some([rows as usize, columns as usize])
            }
            _ => diagnostics.fail(
                node.span,
                format!("expected [rows, columns], each from 1 to {MAX_MESH_SIDE}"),
            ),
        }),
    }
}

fn tensor_type(node: &Node, diagnostics: &Diagnostics) -> Option<Arc<TensorType>> {
    let text = &node.text(diagnostics)?.value;
    match ir::parse_type(&format!("tensor<{text}>")).and_then(|ty| ty.tensor().cloned()) {
        Ok(ty) => Some(ty),
        Err(error) => diagnostics
            .fail(node.span, format!("expected a type such as `4x64xbf16`: {}", error.message)),
    }
}

fn input(node: &Node, diagnostics: &Diagnostics) -> Option<Input> {
    let node = node.spelled_out("type");
    let table = node.table(keys::op::INPUT, diagnostics)?;
    let ty = tensor_type(table.required("type")?, diagnostics)?;
    let range = table.get("range").and_then(|node| {
        match table
            .array("range")
            .iter()
            .map(|it| it.float(diagnostics))
            .collect::<Option<Vec<_>>>()?[..]
        {
            [low, high] if low < high && (high - low).is_finite() => Some([low, high]),
            _ => diagnostics.fail(node.span, "expected [low, high], with low below high"),
        }
    });
    let values = table.get("values").and_then(|node| {
        let mut numbers = Vec::new();
        flatten(node, &mut numbers, diagnostics)?;
        let elements = Elements::new(ty.shape.clone(), ty.dtype(), &numbers);
        elements
            .map_or_else(|error| diagnostics.fail(node.span, error.message), |it| Some(it.into()))
    });
    Some(Input { ty, range, values })
}

fn flatten(node: &Node, numbers: &mut Vec<Number>, diagnostics: &Diagnostics) -> Option<()> {
    match &node.data {
        Data::Array(items) => {
            return items.iter().try_for_each(|it| flatten(it, numbers, diagnostics));
        }
        Data::Int(value) => numbers.push(Number::Int(*value)),
        Data::Bool(value) => numbers.push(Number::Int((*value).into())),
        _ => numbers.push(node.float(diagnostics)?.into()),
    }
    Some(())
}
