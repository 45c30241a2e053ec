//! A case of a starter: what each parameter gets, and the plain guesses at that.

use super::params::{Attr, Entry, Plan, Role};
use crate::library::api::Kind;
use crate::library::call::{self, Call};
use crate::library::trials::Change;
use ir::{Arity, DType, Layout, TensorType};
use model::TypeTable;
use serde_json::{Value, json};

/// The first fills no tile, and so shows mistakes in padding.
const SHAPES: [&[usize]; 4] = [&[33, 70], &[1, 1, 32, 64], &[2, 32, 64], &[1, 1, 32, 32]];
/// The dtype, whether it is in tiles, and whether optional attributes are given.
const KINDS: [(DType, bool, bool); 5] = [
    (DType::Bf16, true, false),
    (DType::Bf16, true, true),
    (DType::F32, true, false),
    (DType::I32, true, false),
    (DType::Bf16, false, false),
];
const DTYPES: [DType; 5] = [DType::Bf16, DType::F32, DType::I32, DType::Ui32, DType::Ui16];
const COUNTS: [i64; 5] = [2, 1, 0, 32, 64];
pub const ONE_CHIP: [usize; 2] = [1, 1];

#[derive(Clone, PartialEq)]
pub enum Argument {
    Tensor(TensorType),
    Attr(Value),
    Absent,
}

#[derive(Clone, PartialEq)]
pub struct Case {
    /// One for each entry of the plan.
    pub arguments: Vec<Argument>,
    pub mesh: [usize; 2],
}

/// A default or a guess, as TOML.
pub fn toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Bool(flag) => Some((*flag).into()),
        Value::String(text) => Some(text.into()),
        Value::Array(items) => items.iter().map(toml).collect(),
        Value::Null => None,
        // The shortest digits of a number, or the name of one that JSON lacks.
        _ => crate::library::signature::shown(value).parse().ok(),
    }
}

fn reshaped(ty: &TensorType, shape: &[usize]) -> TensorType {
    TensorType::with_layout(shape.to_vec(), ty.dtype(), ty.layout())
}

/// Values for an attribute beside a tensor of this shape, the likeliest first.
fn guesses(plan: &Plan, entry: &Entry, attr: &Attr, shape: &[usize]) -> Vec<Value> {
    let has = |words: &[&str]| words.iter().any(|word| entry.name.contains(word));
    let axes = (0..shape.len().max(1)).rev();
    let filled = |length| COUNTS.map(|count| json!(vec![count; length]));
    match (&entry.kind, attr.length) {
        _ if !attr.cases.is_empty() => attr.cases.iter().map(|it| json!(it.name)).collect(),
        (Kind::Bool, _) => vec![json!(false), json!(true)],
        (Kind::Text, _) => plan.words.iter().map(|it| json!(it)).chain([json!("none")]).collect(),
        (Kind::Int(_), _) if entry.is_axis() => axes.map(|axis| json!(axis)).collect(),
        (Kind::Int(_), _) => {
            COUNTS.iter().map(|it| json!(it)).chain(shape.last().map(|it| json!(it))).collect()
        }
        (_, Some(length)) => filled(length).into(),
        (Kind::List(item), _) if **item == Kind::Float => vec![json!([0.5, 0.25])],
        (Kind::List(_), _) if entry.is_axis() => axes.map(|axis| json!([axis])).collect(),
        (Kind::List(_), _) => {
            let whole = has(&["shape", "size"]).then(|| json!(shape));
            whole
                .into_iter()
                .chain(filled(1))
                .chain(filled(2))
                .chain(filled(shape.len()))
                .chain([json!(shape)])
                .collect()
        }
        _ if has(&["max", "high"]) => vec![json!(0.75)],
        _ => vec![json!(0.5)],
    }
}

/// Shapes that go with `main`: its own, a row, a column, its transpose and one element.
fn companions(entry: &Entry, main: &[usize]) -> Vec<Vec<usize>> {
    let (first, last) = (*main.first().unwrap_or(&1), *main.last().unwrap_or(&1));
    let ones = vec![1; main.len().saturating_sub(1)];
    let mut transposed = main.to_vec();
    transposed[main.len().saturating_sub(2)..].reverse();
    let column = [&main[..ones.len()], &[1]].concat();
    let rows = [vec![last], [&ones[..], &[last]].concat()];
    let mut shapes =
        [&[main.to_vec()][..], &rows, &[vec![first], column, transposed, vec![1]]].concat();
    if entry.has_word(&["weight", "bias", "gamma", "beta"]) {
        shapes[..3].rotate_left(1);
    }
    shapes
}

impl Case {
    /// Those in which all the tensors are alike, the plainest first.
    pub fn plain(plan: &Plan) -> impl Iterator<Item = Self> {
        let sizes = || SHAPES.into_iter().flat_map(|shape| [(shape, 0), (shape, 1)]);
        let all = KINDS.into_iter().flat_map(move |kind| sizes().map(move |size| (kind, size)));
        all.map(|((dtype, tiled, is_full), (shape, choice))| {
            let arguments = plan.entries.iter().map(|entry| match &entry.role {
                Role::Operand(Arity::One | Arity::Variadic) => {
                    let dtype = if entry.is_index() { DType::Ui32 } else { dtype };
                    let layout = Layout { tiled, ..Layout::default() };
                    let last = entry.last_size.unwrap_or(shape[shape.len() - 1]);
                    let shape = [&shape[..shape.len() - 1], &[last]].concat();
                    Argument::Tensor(TensorType::with_layout(shape, dtype, Some(layout)))
                }
                Role::Attr(attr) if attr.default.is_none() && (is_full || !attr.is_optional) => {
                    let mut all = guesses(plan, entry, attr, shape);
                    Argument::Attr(all.swap_remove(choice.min(all.len() - 1)))
                }
                _ => Argument::Absent,
            });
            Self { arguments: arguments.collect(), mesh: ONE_CHIP }
        })
    }

    pub fn tensor(&self, at: usize) -> Option<&TensorType> {
        if let Argument::Tensor(ty) = &self.arguments[at] { Some(ty) } else { None }
    }

    /// The first tensor, which the others and the result are taken to be like.
    pub fn main(&self) -> TensorType {
        let plain =
            || TensorType::with_layout(SHAPES[0].to_vec(), DType::Bf16, Some(Layout::default()));
        (0..self.arguments.len()).find_map(|at| self.tensor(at).cloned()).unwrap_or_else(plain)
    }

    pub fn with(&self, at: usize, argument: Argument) -> Self {
        let mut changed = self.clone();
        changed.arguments[at] = argument;
        changed
    }

    pub fn with_tensors(&self, change: impl Fn(&TensorType) -> TensorType) -> Self {
        let each = self.arguments.iter().map(|argument| match argument {
            Argument::Tensor(ty) => Argument::Tensor(change(ty)),
            other => other.clone(),
        });
        Self { arguments: each.collect(), ..*self }
    }

    /// What else the parameter at `at` could get.
    pub fn alternatives(&self, plan: &Plan, at: usize) -> Vec<Self> {
        let (entry, main) = (&plan.entries[at], self.main());
        let arguments = match &entry.role {
            Role::Attr(attr) => {
                guesses(plan, entry, attr, &main.shape).into_iter().map(Argument::Attr).collect()
            }
            Role::Operand(_) => {
                let own = self.tensor(at).unwrap_or(&main);
                let shapes = companions(entry, &main.shape);
                let shapes = shapes.iter().map(|shape| reshaped(own, shape));
                shapes.chain(changes().map(|change| change.of(own))).map(Argument::Tensor).collect()
            }
            _ => Vec::new(),
        };
        arguments.into_iter().map(|argument| self.with(at, argument)).collect()
    }

    /// The cases that differ in one parameter, in one property of all tensors, or in their mesh.
    pub fn neighbours(&self, plan: &Plan, refusal: &str) -> Vec<Self> {
        let wants_mesh = ["fabric", "mesh"].iter().any(|word| refusal.contains(word));
        let mesh = wants_mesh.then(|| Self { mesh: [1, 2], ..self.clone() });
        let single = (0..plan.entries.len()).rev().flat_map(|at| self.alternatives(plan, at));
        let changed = changes().map(|change| self.with_tensors(|ty| change.of(ty)));
        let shapes = SHAPES.map(|shape| self.with_tensors(|ty| reshaped(ty, shape)));
        let is_as_documented = |case: &Self| {
            let mut sizes = plan
                .entries
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((it.last_size?, case.tensor(at)?)));
            sizes.all(|(size, ty)| ty.shape.last() == Some(&size))
        };
        mesh.into_iter()
            .chain(single)
            .chain(changed)
            .chain(shapes)
            .filter(is_as_documented)
            .collect()
    }

    pub fn call(&self, types: &TypeTable, path: &str, plan: &Plan) -> ir::Result<Call> {
        let ((arguments, keywords), main) = (Default::default(), self.main());
        let result = Change::Tiled(true).of(&main);
        let mut made =
            Call { function: format!("ttnn.{path}"), mesh: self.mesh, arguments, keywords };
        for (entry, given) in
            plan.entries.iter().zip(&self.arguments).filter(|it| it.0.python.is_some())
        {
            let value = match (&entry.role, given, &entry.kind) {
                (Role::Operand(Arity::Variadic), Argument::Tensor(ty), _) => {
                    vec![call::tensor(types, ty)?; 2].into()
                }
                (_, Argument::Tensor(ty), _) => call::tensor(types, ty)?,
                (Role::Attr(attr), Argument::Attr(value), _) => {
                    let case = attr.cases.iter().find(|case| *value == case.name);
                    case.map_or_else(|| value.clone(), |case| call::constant(&case.python))
                }
                (_, _, Kind::Device) => call::device(),
                (_, _, Kind::MemoryConfig) => call::memory_config(&result),
                (_, _, Kind::DType) if entry.is_required => call::dtype(types, result.dtype())?,
                (_, _, Kind::Layout) => call::layout(&result),
                _ => Value::Null,
            };
            match &entry.keyword {
                Some(_) if value.is_null() && !entry.is_required => {}
                Some(keyword) => _ = made.keywords.insert(keyword.clone(), value),
                None => made.arguments.push(value),
            }
        }
        Ok(made)
    }

    pub fn lines(&self, plan: &Plan) -> Vec<String> {
        let each = plan.entries.iter().zip(&self.arguments).filter_map(|(entry, given)| {
            let written = |ty: &TensorType| json!(ty.shape_and_element().to_string());
            let value = match (&entry.role, given) {
                (Role::Operand(Arity::Variadic), Argument::Tensor(ty)) => {
                    json!([written(ty), written(ty)])
                }
                (_, Argument::Tensor(ty)) => written(ty),
                (Role::Attr(attr), Argument::Attr(Value::Array(items)))
                    if attr.ty == "elements" =>
                {
                    json!(format!(
                        "dense<[{}]> : tensor<{}xf32>",
                        ir::join(items, ", "),
                        items.len()
                    ))
                }
                (_, Argument::Attr(value)) => value.clone(),
                (_, Argument::Absent) => return None,
            };
            Some(format!("{} = {}", entry.name, toml(&value)?))
        });
        let mesh = (self.mesh != ONE_CHIP).then(|| format!("mesh = {:?}", self.mesh));
        each.chain(mesh).collect()
    }
}

fn changes() -> impl Iterator<Item = Change> {
    [true, false].map(Change::Tiled).into_iter().chain(DTYPES.map(Change::DType))
}
