//! Small random functions that are made of a few given ops, whatever their attributes are.

use crate::{Catalogue, TensorOp};
use dialect::{AttrDef, AttrKind, Plain};
use ir::{
    Arity, Attribute, DType, Elements, Module, Number, OpState, Operation, Region, TensorType,
    Value, Values,
};
use sim::Graph;

const DTYPES: [DType; 8] = [
    DType::F32,
    DType::F32,
    DType::F32,
    DType::Bf16,
    DType::Bf16,
    DType::I32,
    DType::I32,
    DType::I1,
];
const RARE_DTYPES: [DType; 4] = [DType::F16, DType::Ui8, DType::I8, DType::Ui32];
const NUMBERS: [f64; 7] = [0.0, 1.0, 1.0, 2.0, -1.0, 0.5, 3.0];
/// How often an op is drawn anew until its verifier accepts it.
const DRAWS: usize = 24;

pub(super) struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 += 1;
        (sim::random_stream(self.0) >> 16) as usize % count.max(1)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        (1..items.len()).for_each(|at| items.swap(at, self.below(at + 1)));
        items
    }

    fn dtype(&mut self) -> DType {
        if self.below(6) == 0 { self.pick(&RARE_DTYPES) } else { self.pick(&DTYPES) }
    }

    fn shape(&mut self) -> Vec<usize> {
        (0..self.pick(&[1, 2, 2, 2, 3, 3, 4])).map(|_| self.pick(&[1, 2, 3, 3, 4])).collect()
    }

    /// The type of another operand beside one that is a `ty`.
    fn beside(&mut self, ty: &TensorType) -> TensorType {
        let shape = match self.below(5) {
            0 => self.shape(),
            1 => self.shuffled(ty.shape.clone()),
            2 => ty.shape[self.below(ty.shape.len())..].to_vec(),
            _ => ty.shape.clone(),
        };
        TensorType::new(shape, if self.below(6) == 0 { self.dtype() } else { ty.dtype() })
    }

    /// Axes, sizes, bounds or counts, for a tensor of this shape.
    fn list(&mut self, shape: &[usize]) -> Vec<i128> {
        let (rank, sizes) = (shape.len(), sim::meta::sizes(shape));
        match self.below(9) {
            0 => self.shuffled((0..rank as i128).collect()),
            1 => self.shuffled((0..rank as i128).collect())[..self.below(rank + 1)].to_vec(),
            2 => self.shuffled([&sizes[..], &[1]].concat()),
            3 => {
                let (front, back) = sizes.split_at(self.below(rank + 1));
                vec![front.iter().product(), back.iter().product()]
            }
            4 => sizes,
            5 => vec![self.pick(&[0, 1]); rank],
            6 => sizes.iter().map(|&size| self.below(size as usize) as i128).collect(),
            7 => sizes.iter().map(|&size| self.pick(&[size, size, -1, 1])).collect(),
            _ => (0..self.pick(&[rank, rank, 2 * rank]))
                .map(|_| self.pick(&[0, 1, 1, 1, 2]))
                .collect(),
        }
    }

    fn attribute(&mut self, attr: &AttrDef, ty: &TensorType) -> Option<Attribute> {
        let number = self.pick(&NUMBERS);
        let value = match &attr.kind {
            _ if (attr.optional || attr.default.is_some()) && self.below(3) == 0 => return None,
            AttrKind::Bool | AttrKind::Unit => Plain::Bool(self.below(2) == 0),
            AttrKind::Int(_) | AttrKind::OneOrMany(_) => {
                Plain::Int(self.pick(&[-1, 0, 0, 1, 1, 2, 3]))
            }
            AttrKind::Float(_) | AttrKind::Number => Plain::Float(number),
            AttrKind::Array(_) | AttrKind::DenseArray(_) => Plain::Ints(self.list(&ty.shape)),
            AttrKind::Case(definition) => Plain::Text(self.pick(&definition.cases)),
            AttrKind::Elements => {
                let elements = Elements::new(
                    ty.shape.clone(),
                    ty.dtype(),
                    &[ty.dtype().round(Number::Float(number))],
                );
                return elements.ok().map(|it| Attribute::Elements(it.into()));
            }
            _ => return None,
        };
        attr.kind.encode(value).ok()?
    }
}

struct Draft<'a> {
    catalogue: &'a Catalogue,
    dice: &'a mut Dice,
    values: Values,
    body: Region,
    /// The results so far, and the arguments that they use.
    known: Vec<Value>,
}

/// A function that ends in `last`, after up to three of `others`.
pub(super) fn function(
    catalogue: &Catalogue,
    dice: &mut Dice,
    last: &'static TensorOp,
    others: &[&'static TensorOp],
) -> Option<Module> {
    let (mut values, ty) = (Values::default(), TensorType::new(dice.shape(), dice.dtype()));
    let mut latest = vec![values.add(ty)];
    let mut draft = Draft {
        catalogue,
        dice,
        values,
        body: Region::new(latest.clone(), Vec::new()),
        known: latest.clone(),
    };
    let count = if others.is_empty() { 0 } else { draft.dice.pick(&[0, 1, 1, 1, 2, 2, 3]) };
    for step in 0..=count {
        let def = if step == count { last } else { draft.dice.pick(others) };
        latest = (0..DRAWS).find_map(|_| draft.op(def, *latest.first()?))?;
    }
    let function = Operation::function("example", draft.body, latest, &draft.values);
    Some(Module::new(vec![function], draft.values))
}

impl Draft<'_> {
    /// Appends an op that takes `latest`, if it takes any operand, and gives its results.
    fn op(&mut self, def: &'static TensorOp, latest: Value) -> Option<Vec<Value>> {
        let (definition, ty) = (def.definition(), self.values[latest].as_tensor()?.clone());
        let (taken, mut fresh) = (self.dice.below(definition.operands.len()), Vec::new());
        let mut groups = Vec::new();
        for (at, port) in definition.operands.iter().enumerate() {
            let count = match port.arity {
                Arity::One => 1,
                Arity::Optional => self.dice.below(2),
                Arity::Variadic => 1 + self.dice.below(3),
            };
            let operand = |index| match self.dice.below(3) {
                _ if (at, index) == (taken, 0) => latest,
                0 => self.dice.pick(&self.known),
                _ => *fresh.push_mut(self.values.add(self.dice.beside(&ty))),
            };
            groups.push(Vec::from_iter((0..count).map(operand)));
        }
        let state = OpState::new(
            def.name(),
            &definition.arities(),
            &Vec::from_iter(groups.iter().map(Vec::as_slice)),
        );
        let mut op = Operation {
            properties: state.attributes,
            ..Operation::new(def.name(), state.operands, Vec::new())
        };
        for attr in &definition.attrs {
            self.dice
                .attribute(attr, &ty)
                .into_iter()
                .for_each(|value| op.properties.set(attr.name.as_str(), value));
        }
        // Any op may declare another dtype than its formula gives, which a rewrite can forget.
        let inferred = self.catalogue.inferred(&Graph::default(), &op, &self.values);
        let converts = inferred.is_err() || self.dice.below(8) == 0;
        for inferred in inferred.unwrap_or_else(|_| vec![(*ty).clone()]) {
            let dtype = if converts { self.dice.dtype() } else { inferred.dtype() };
            op.results.push(self.values.add(TensorType::new(inferred.shape, dtype)));
        }
        self.catalogue.formula(&Graph::default(), &op, &self.values).ok()?;
        let results = op.results.clone();
        self.known.extend(fresh.iter().chain(&results));
        self.body.arguments.extend(fresh);
        self.body.operations.push(op);
        Some(results)
    }
}
