//! An op's types and attributes, and seeded changes to them.

use crate::{Attr, Fact, Field, Signature, declare};
use dialect::AttrKind;
use formula::{Arguments, Const, Ty};
use ir::{Arity, DType, Result, TensorType};
use sim::{Dynamic, Graph, Traced};
use std::sync::Arc;

const SMALL: [i128; 12] = [0, 1, 1, 2, 2, 3, 4, 5, 32, -1, -2, -3];
const DTYPES: [DType; 7] =
    [DType::F32, DType::Bf16, DType::F16, DType::I32, DType::Ui32, DType::I8, DType::I1];
const MAX_SIZE: i128 = 1 << 14;

#[derive(Clone)]
pub struct Sample {
    /// The tensors of each operand, and then the results.
    tensors: Vec<Vec<TensorType>>,
    attrs: Vec<Dynamic<'static>>,
    pub mesh: [usize; 2],
}

impl Sample {
    pub fn of(
        signature: &Signature,
        fields: &Arguments,
        results: &[Arc<TensorType>],
        mesh: [usize; 2],
    ) -> Option<Self> {
        let types = |index| match &fields[&Field::Operand(index)] {
            Dynamic::Tensor(one) => vec![one.ty()],
            many => many.get().unwrap_or(Vec::new()).into_iter().map(Traced::ty).collect(),
        };
        let results = results.iter().map(|it| (**it).clone()).collect();
        let tensors = (0..signature.operands.len()).map(types).chain([results]).collect();
        let attrs = (0..signature.attrs.len()).map(|at| detached(&fields[&Field::Attr(at)]));
        Some(Self { tensors, attrs: attrs.collect::<Option<_>>()?, mesh })
    }

    pub fn fields<'g>(&self, signature: &Signature, g: &'g Graph) -> Result<Arguments<'g>> {
        let mut fields = Arguments::new();
        for (index, (types, port)) in self.tensors.iter().zip(&signature.operands).enumerate() {
            let mut given = Vec::from_iter(types.iter().map(|it| g.input(it)));
            let value =
                if port.arity == Arity::Variadic { given.into() } else { given.pop().into() };
            fields.insert(Field::Operand(index), value);
        }
        for (index, (value, attr)) in self.attrs.iter().zip(&signature.attrs).enumerate() {
            fields.insert(Field::Attr(index), attr.store(value.clone())?);
        }
        let results = &self.tensors[signature.operands.len()];
        for (index, ty) in results.iter().enumerate() {
            fields.insert(Field::Fact(index, Fact::Count), results.len().into());
            declare(&mut fields, index, ty);
        }
        g.checked(Ok(fields))
    }

    /// Its operands and attributes.
    pub fn text(&self, signature: &Signature) -> String {
        let operands = signature.operands.iter().zip(&self.tensors).filter(|it| !it.1.is_empty());
        let operands =
            operands.map(|(port, types)| format!("{} = {}", port.name, ir::join(types, " ")));
        let attrs =
            signature.attrs.iter().zip(&self.attrs).filter(|it| !matches!(it.1, Dynamic::Absent));
        ir::join(
            operands.chain(attrs.map(|(attr, value)| format!("{} = {value}", attr.name))),
            ", ",
        )
    }

    fn numbers(&self) -> Vec<i128> {
        let sizes = self.tensors.iter().flatten().flat_map(|it| sim::meta::sizes(&it.shape));
        let ints = |it: &Dynamic| -> Vec<i128> {
            it.get().or(it.get().map(|one| vec![one])).unwrap_or_default()
        };
        sizes.chain(self.attrs.iter().flat_map(ints)).collect()
    }
}

fn detached(value: &Dynamic) -> Option<Dynamic<'static>> {
    Some(match value.clone() {
        Dynamic::Absent => Dynamic::Absent,
        Dynamic::Bool(it) => it.into(),
        Dynamic::Int(it) => it.into(),
        Dynamic::Float(it) => it.into(),
        Dynamic::Text(it) => it.into(),
        Dynamic::Elements(it) => it.into(),
        Dynamic::List(items) => Dynamic::List(items.iter().map(detached).collect::<Option<_>>()?),
        _ => return None,
    })
}

pub struct Changes {
    draws: u64,
    ints: Vec<i128>,
    texts: Vec<String>,
}

impl Changes {
    /// New values are drawn from round `constants`, among others.
    pub fn new(constants: Vec<Const>) -> Self {
        let mut changes = Self { draws: 0, ints: vec![0], texts: vec![String::new()] };
        for constant in constants {
            match constant {
                Const::Int(it) if it.abs() <= MAX_SIZE => changes.ints.push(it),
                Const::Text(it) => changes.texts.push(it),
                _ => {}
            }
        }
        changes
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.draws += 1;
        (sim::random_stream(self.draws) >> 16) as usize % count.max(1)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// A number to stand in place of `old`, in an op that has these `others`.
    fn number(&mut self, old: i128, others: &[i128]) -> i128 {
        let new = match self.below(8) {
            0 => old + self.pick(&[-1, 1]),
            1 => old.saturating_mul(self.pick(&[2, 2, 3, 32, -1])),
            2 => old / 2,
            3 => self.pick(&self.ints.clone()) + self.pick(&[-1, 0, 0, 1]),
            4 | 5 if !others.is_empty() => self.pick(others),
            _ => self.pick(&SMALL),
        };
        new.clamp(-MAX_SIZE, MAX_SIZE)
    }

    /// Changes, adds or removes an entry, or swaps two.
    fn list(&mut self, list: &mut Vec<i128>, others: &[i128]) {
        let at = self.below(list.len());
        match self.below(7) {
            _ if list.is_empty() => list.push(self.number(1, others)),
            0 => list.insert(self.below(list.len() + 1), self.number(1, others)),
            1 => _ = list.remove(at),
            2 => {
                let other = self.below(list.len());
                list.swap(at, other);
            }
            _ => list[at] = self.number(list[at], others),
        }
    }

    pub fn applied(&mut self, signature: &Signature, mut sample: Sample) -> Sample {
        for _ in 0..self.pick(&[1, 1, 1, 2, 2, 3]) {
            let (numbers, at) = (sample.numbers(), self.below(signature.attrs.len()));
            match self.below(10) {
                0..4 if let Some(attr) = signature.attrs.get(at) => {
                    sample.attrs[at] = self.attribute(attr, sample.attrs[at].clone(), &numbers);
                }
                4 if !numbers.is_empty() => {
                    let old = self.pick(&numbers);
                    let new = self.number(old, &numbers);
                    replace_everywhere(&mut sample, old, new, self.below(2) == 0);
                }
                5 => self.operands(signature, &mut sample),
                _ => self.tensor(&mut sample, &numbers),
            }
        }
        sample
    }

    /// Changes one tensor, or all that have its shape, or all.
    fn tensor(&mut self, sample: &mut Sample, numbers: &[i128]) {
        let mut all = Vec::from_iter(sample.tensors.iter_mut().flatten());
        let chosen = self.below(all.len());
        let Some(old) = all.get(chosen).map(|it| it.shape.clone()) else { return };
        let (reach, retypes, dtype) = (self.below(5), self.below(5) == 0, self.pick(&DTYPES));
        let start = self.draws;
        for (at, ty) in all.iter_mut().enumerate() {
            if at != chosen && reach != 0 && (reach != 1 || ty.shape != old) {
                continue;
            }
            if retypes {
                ty.element = TensorType::new(Vec::new(), dtype).element;
                continue;
            }
            // Each gets the same change.
            self.draws = start;
            let mut sizes = sim::meta::sizes(&ty.shape);
            self.list(&mut sizes, numbers);
            ty.shape =
                sizes.iter().take(ir::MAX_RANK).map(|it| it.unsigned_abs() as usize).collect();
        }
    }

    /// Gives an optional or a variadic operand one tensor more, or one less.
    fn operands(&mut self, signature: &Signature, sample: &mut Sample) {
        let (at, all) = (self.below(signature.operands.len()), sample.tensors.concat());
        let (arity, given) =
            (signature.operands.get(at).map(|it| it.arity), &mut sample.tensors[at]);
        match arity {
            None | Some(Arity::One) => {}
            Some(Arity::Variadic) if self.below(2) == 0 => given.extend(given.last().cloned()),
            _ if given.is_empty() && !all.is_empty() => given.push(self.pick(&all)),
            _ => _ = given.pop(),
        }
    }

    fn attribute(
        &mut self,
        attr: &Attr,
        old: Dynamic<'static>,
        numbers: &[i128],
    ) -> Dynamic<'static> {
        let is_there = !matches!(old, Dynamic::Absent);
        match (&attr.ty.form, attr.ty.ty()) {
            _ if attr.optional && is_there && self.below(3) == 0 => Dynamic::Absent,
            (AttrKind::Case(definition), _) => self.pick(&definition.cases).into(),
            (AttrKind::Record(_, fields), _) => {
                let mut values = old.get().unwrap_or(vec![1; fields.len()]);
                let at = self.below(values.len());
                values[at] = self.number(values[at], numbers);
                values.into()
            }
            (_, Ty::Bool) => (!old.get().unwrap_or(true)).into(),
            (_, Ty::Text) => self.pick(&self.texts.clone()).into(),
            (_, Ty::Float) => (self.number(1, numbers) as f64 / 2.0).into(),
            (_, Ty::Number) if self.below(2) == 0 => (self.number(1, numbers) as f64 / 2.0).into(),
            (_, Ty::Int | Ty::Number) => self.number(old.get().unwrap_or(1), numbers).into(),
            (_, Ty::OneOrMany) if self.below(3) == 0 => self.number(1, numbers).into(),
            (_, Ty::OneOrMany | Ty::List(_)) => {
                let mut values =
                    old.get().or(old.get().map(|one| vec![one; 2])).unwrap_or_default();
                self.list(&mut values, numbers);
                values.into()
            }
            _ => old,
        }
    }
}

/// Sizes that are equal often have to be, so they change together.
fn replace_everywhere(sample: &mut Sample, old: i128, new: i128, in_attrs: bool) {
    let sizes = sample.tensors.iter_mut().flatten().flat_map(|it| &mut it.shape);
    sizes.filter(|it| **it as i128 == old).for_each(|it| *it = new.unsigned_abs() as usize);
    for attr in sample.attrs.iter_mut().filter(|_| in_attrs) {
        let values =
            if let Dynamic::List(items) = attr { items } else { std::slice::from_mut(attr) };
        values.iter_mut().filter(|it| **it == Dynamic::Int(old)).for_each(|it| *it = new.into());
    }
}
