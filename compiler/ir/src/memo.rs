//! A model repeats a few kinds of op many times, so what follows from an op's name, attributes and
//! types is worked out once for each kind.

use crate::{Attribute, Attributes, Name, Operation, Result, TensorType, Type, Values};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

/// Numbers the kinds of op in the order that they are first seen.
#[derive(Default)]
pub struct Kinds {
    by_hash: FxHashMap<u64, usize>,
    kinds: Vec<Kind>,
}

struct Kind {
    name: Name,
    properties: Attributes,
    attributes: Attributes,
    operand_count: usize,
    types: Box<[Type]>,
}

impl Kinds {
    /// The ops directly inside `parent` that are the first of their kind.
    pub fn new_children<'a>(
        &mut self,
        parent: &'a Operation,
        values: &Values,
    ) -> Vec<&'a Operation> {
        parent.children().filter(|op| self.kinds.len() == self.number(op, values)).collect()
    }

    /// An op that has regions is like no other.
    pub fn number(&mut self, op: &Operation, values: &Values) -> usize {
        let types = || op.operands.iter().chain(&op.results).map(|&value| &values[value]);
        let mut hasher = FxHasher::default();
        op.name.hash(&mut hasher);
        hash_attributes(&op.properties, &mut hasher);
        hash_attributes(&op.attributes, &mut hasher);
        types().filter_map(Type::as_tensor).for_each(|ty| hash_tensor(ty, &mut hasher));
        let hash = op.regions.is_empty().then(|| hasher.finish());
        if let Some(&number) = hash.and_then(|hash| self.by_hash.get(&hash))
            && let kind = &self.kinds[number]
            && (&kind.name, kind.operand_count) == (&op.name, op.operands.len())
            && (&kind.properties, &kind.attributes) == (&op.properties, &op.attributes)
            && kind.types.iter().eq(types())
        {
            return number;
        }
        self.by_hash.extend(hash.map(|hash| (hash, self.kinds.len())));
        self.kinds.push(Kind {
            name: op.name.clone(),
            properties: op.properties.clone(),
            attributes: op.attributes.clone(),
            operand_count: op.operands.len(),
            types: types().cloned().collect(),
        });
        self.kinds.len() - 1
    }
}

/// One answer for each kind of op.
pub struct Memo<T> {
    kinds: Kinds,
    answers: Vec<Option<T>>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { kinds: Kinds::default(), answers: Vec::new() }
    }
}

impl<T> Memo<T> {
    /// `answer` must depend only on the op's name, attributes and types.
    pub fn get(
        &mut self,
        op: &Operation,
        values: &Values,
        answer: impl FnOnce() -> Result<T>,
    ) -> Result<&T> {
        let number = self.kinds.number(op, values);
        if number == self.answers.len() {
            self.answers.push(None);
        }
        match &mut self.answers[number] {
            Some(known) => Ok(known),
            unknown => Ok(unknown.insert(answer()?)),
        }
    }
}

pub(crate) fn hash_tensor(ty: &TensorType, hasher: &mut FxHasher) {
    ty.shape.iter().for_each(|size| size.hash(hasher));
    (ty.dtype(), ty.layout()).hash(hasher);
}

fn hash_attributes(attributes: &Attributes, hasher: &mut FxHasher) {
    attributes.iter().for_each(|(_, value)| hash_attribute(value, hasher));
}

/// Leaves out what is long or seldom tells two ops apart.
fn hash_attribute(attribute: &Attribute, hasher: &mut FxHasher) {
    match attribute {
        Attribute::Scalar { bits, .. } => bits.hash(hasher),
        Attribute::String(text) | Attribute::Symbol(text) | Attribute::Other(text) => {
            text.hash(hasher);
        }
        Attribute::Array(items) => items.iter().for_each(|item| hash_attribute(item, hasher)),
        Attribute::DenseArray { bits, .. } => bits.hash(hasher),
        Attribute::Elements(elements) => {
            elements.bytes()[..elements.bytes().len().min(64)].hash(hasher);
        }
        Attribute::Unit | Attribute::Type(_) | Attribute::Dictionary(_) => {}
    }
}
