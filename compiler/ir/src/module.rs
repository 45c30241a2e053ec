use crate::{Attribute, Attributes, Error, Name, Position, Result, TensorType, Type};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::Hasher;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

pub const MODULE: &str = "builtin.module";

/// An SSA value: an index into its module's [`Values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

/// The type of every value in a module.
#[derive(Clone, Debug, Default)]
pub struct Values {
    types: Vec<Type>,
    /// Tensor types by their hash, so that the values that passes add share them.
    shared: FxHashMap<u64, Arc<TensorType>>,
}

#[derive(Clone, Debug)]
pub struct Module {
    pub root: Operation,
    pub values: Values,
    /// `#loc1 = loc(..)`, which locations refer to by name.
    pub location_aliases: Vec<(Name, Arc<str>)>,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub name: Name,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    /// The attributes that the op defines: `<{..}>`.
    pub properties: Attributes,
    /// The attributes that anyone may attach: `{..}`.
    pub attributes: Attributes,
    pub regions: Vec<Region>,
    /// The blocks that it may branch to, by their positions in the region around it.
    pub successors: Vec<u32>,
    pub location: Location,
    /// For another dialect's custom syntax, the text around the operands, which passes through.
    pub foreign_syntax: Option<Arc<[String]>>,
}

/// Its own arguments and operations are those of its entry block.
#[derive(Clone, Debug, Default)]
pub struct Region {
    pub arguments: Vec<Value>,
    pub operations: Vec<Operation>,
    pub later_blocks: Vec<Block>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub arguments: Vec<Value>,
    pub operations: Vec<Operation>,
}

impl Region {
    /// A region of one block.
    pub fn new(arguments: Vec<Value>, operations: Vec<Operation>) -> Self {
        Self { arguments, operations, later_blocks: Vec::new() }
    }

    /// The arguments and the operations of each block.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = (&[Value], &[Operation])> {
        let later = self.later_blocks.iter().map(|it| (&it.arguments[..], &it.operations[..]));
        [(&self.arguments[..], &self.operations[..])].into_iter().chain(later)
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Operation> {
        self.operations
            .iter_mut()
            .chain(self.later_blocks.iter_mut().flat_map(|it| &mut it.operations))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Location {
    /// Where the op, or the op that it was lowered from, stands in the input.
    pub position: Option<Position>,
    /// The text inside its `loc(..)`.
    pub text: Option<Arc<str>>,
}

impl Location {
    /// `loc("name")`
    pub fn named(name: &str) -> Self {
        Self { position: None, text: Some(Attribute::String(name.into()).to_string().into()) }
    }
}

impl Values {
    pub fn add(&mut self, ty: impl Into<Type>) -> Value {
        let ty = self.share(ty.into());
        self.push(ty)
    }

    /// [`Self::add`], for a type that is already shared.
    pub(crate) fn push(&mut self, ty: Type) -> Value {
        self.types.push(ty);
        Value(self.types.len() as u32 - 1)
    }

    pub fn set(&mut self, value: Value, ty: impl Into<Type>) {
        self[value] = self.share(ty.into());
    }

    fn share(&mut self, ty: Type) -> Type {
        let Type::Tensor(tensor) = ty else { return ty };
        let mut hasher = FxHasher::default();
        crate::memo::hash_tensor(&tensor, &mut hasher);
        let known = self.shared.entry(hasher.finish()).or_insert_with(|| tensor.clone());
        Type::Tensor(if *known == tensor { known.clone() } else { tensor })
    }

    pub fn tensor(&self, value: Value) -> Result<&Arc<TensorType>> {
        self[value].tensor()
    }

    pub fn count(&self) -> usize {
        self.types.len()
    }

    pub fn types(&self, values: &[Value]) -> Arc<[Type]> {
        values.iter().map(|&value| self[value].clone()).collect()
    }
}

impl Index<Value> for Values {
    type Output = Type;

    fn index(&self, value: Value) -> &Type {
        &self.types[value.0 as usize]
    }
}

impl IndexMut<Value> for Values {
    fn index_mut(&mut self, value: Value) -> &mut Type {
        &mut self.types[value.0 as usize]
    }
}

impl Module {
    pub fn new(operations: Vec<Operation>, values: Values) -> Self {
        let mut root = Operation::new(MODULE, Vec::new(), Vec::new());
        root.regions.push(Region::new(Vec::new(), operations));
        Self { root, values, location_aliases: Vec::new() }
    }

    /// The first op that has a region of several blocks.
    pub fn branching_op(&self) -> Option<&Operation> {
        fn search(op: &Operation) -> Option<&Operation> {
            let branches = op.regions.iter().any(|it| !it.later_blocks.is_empty());
            branches
                .then_some(op)
                .or_else(|| op.children().filter(|it| !it.regions.is_empty()).find_map(search))
        }
        search(&self.root)
    }
}

impl Operation {
    pub fn new(name: impl Into<Name>, operands: Vec<Value>, results: Vec<Value>) -> Self {
        Self {
            name: name.into(),
            operands,
            results,
            properties: Attributes::default(),
            attributes: Attributes::default(),
            regions: Vec::new(),
            successors: Vec::new(),
            location: Location::default(),
            foreign_syntax: None,
        }
    }

    pub fn is(&self, name: &str) -> bool {
        *self.name == *name
    }

    pub fn dialect(&self) -> &str {
        self.name.split_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// As in MLIR, an op's own attribute may also be written among the discardable ones.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.properties.get(name).or_else(|| self.attributes.get(name))
    }

    /// The ops directly inside this one.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Operation> {
        self.regions.iter().flat_map(Region::blocks).flat_map(|(_, operations)| operations)
    }

    /// The ops directly inside this one that are called `name`.
    pub fn children_named(&self, name: &str) -> Vec<&Operation> {
        self.children().filter(|op| op.is(name)).collect()
    }

    /// Visits this op and then every op inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Operation)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }

    /// Names this op in `error`, and points at it.
    pub fn blame(&self, error: Error) -> Error {
        Error { message: format!("'{}' op {}", self.name, error.message), ..error }
            .at(self.location.position)
    }
}
