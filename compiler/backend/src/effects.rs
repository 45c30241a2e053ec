//! What changes in place, and when. Every pass that moves, merges, caches or frees a tensor asks here.
//!
//! Each value is a tensor of its own: a write changes its operand and no other value. The caller
//! sees a write to an argument, and may later hand that argument, or a result, to any function.

use crate::Catalogue;
use crate::hoisted::{Kind, is_weight};
use crate::pass_ops::{DEALLOCATE, LOAD_CACHED, frees_views};
use ir::{DType, Module, Operation, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// A position past that of every op.
const AFTER_THE_CALL: usize = usize::MAX;

/// What the functions of a module do to their callers' tensors. Only its type tells which
/// arguments a tensor can be passed for.
pub(crate) struct ModuleEffects<'a> {
    catalogue: &'a Catalogue,
    changed: FxHashSet<(Vec<usize>, DType)>,
    freed: FxHashSet<(Vec<usize>, DType)>,
}

impl<'a> ModuleEffects<'a> {
    /// The calls in `module` have been inlined.
    pub fn of(module: &Module, catalogue: &'a Catalogue) -> Self {
        let (changed, freed) = Default::default();
        let mut effects = Self { catalogue, changed, freed };
        for function in module.functions().into_iter().filter(|it| Kind::of(it).is_none()) {
            let changed = catalogue.changed_arguments(function);
            for (at, &argument) in function.arguments().iter().enumerate() {
                let ty = effects.device_type(argument, &module.values);
                if changed.binary_search(&at).is_ok() {
                    effects.changed.extend(ty);
                } else if !is_weight(function, at) {
                    effects.freed.extend(ty);
                }
            }
        }
        effects
    }

    fn device_type(&self, value: Value, values: &Values) -> Option<(Vec<usize>, DType)> {
        let ty = values[value].as_tensor()?;
        Some((ty.shape.clone(), (self.catalogue.device_dtype)(ty.dtype())))
    }

    pub fn within(&self, function: &Operation, values: &Values) -> Effects {
        let mut effects = Effects::default();
        for (position, op) in function.children().enumerate() {
            let freed = if op.is(DEALLOCATE) { &op.operands[..] } else { &[] };
            effects.freed.extend(freed);
            let lost = freed.iter().copied().filter(|_| frees_views(op));
            for value in self.catalogue.changed_values(op).into_iter().chain(lost) {
                effects.writes.entry(value).or_default().insert(position);
            }
        }
        if Kind::of(function).is_none() {
            let is_among = |types: &FxHashSet<_>, value| {
                self.device_type(value, values).is_some_and(|ty| types.contains(&ty))
            };
            let callers = function.arguments().iter().chain(function.returned());
            for &value in callers.filter(|&&value| is_among(&self.changed, value)) {
                effects.writes.entry(value).or_default().insert(AFTER_THE_CALL);
            }
            let returned = function.returned().iter().copied();
            effects.freed_later.extend(returned.filter(|&value| is_among(&self.freed, value)));
        }
        if effects.has_writes() {
            effects.last_uses = last_uses(function);
        }
        effects
    }
}

fn last_uses(function: &Operation) -> FxHashMap<Value, usize> {
    let mut last_uses = FxHashMap::default();
    for (position, op) in function.children().enumerate().filter(|(_, op)| !op.is(DEALLOCATE)) {
        op.walk(&mut |op| last_uses.extend(op.operands.iter().map(|&value| (value, position))));
    }
    let cached = function.children().filter(|op| op.is(LOAD_CACHED)).flat_map(|op| &op.results);
    let lasting = function.arguments().iter().chain(function.returned()).chain(cached);
    last_uses.extend(lasting.map(|&value| (value, AFTER_THE_CALL)));
    last_uses
}

/// What happens to the tensors of one function, by the positions of its ops.
#[derive(Default)]
pub(crate) struct Effects {
    writes: FxHashMap<Value, BTreeSet<usize>>,
    last_uses: FxHashMap<Value, usize>,
    freed: FxHashSet<Value>,
    freed_later: FxHashSet<Value>,
}

/// When a tensor is written, and until when it is needed.
pub(crate) struct Life {
    pub writes: BTreeSet<usize>,
    pub last_use: usize,
}

impl Effects {
    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Whether this call or a later one may write to the tensor.
    pub fn may_change(&self, value: Value) -> bool {
        self.writes.contains_key(&value)
    }

    /// The tensors that may change or are freed, so that no copy can stand for them.
    pub fn unstable(&self) -> impl Iterator<Item = Value> {
        self.writes.keys().chain(&self.freed).copied()
    }

    /// The results that a function of the module would free if it were given them.
    pub fn freed_later(&self) -> impl Iterator<Item = Value> {
        self.freed_later.iter().copied()
    }

    pub fn life(&self, value: Value) -> Life {
        Life {
            writes: self.writes.get(&value).cloned().unwrap_or_default(),
            last_use: self.last_uses.get(&value).copied().unwrap_or(0),
        }
    }
}

impl Catalogue {
    /// The results of the ops that no rewrite may touch. Such an op gives a tensor that may change, or
    /// reads one before its last change. Or it is tagged for the CPU, or has an attribute that
    /// lowering must still refuse.
    pub(crate) fn pinned_values(&self, module: &Module) -> FxHashSet<Value> {
        let (changing, mut settled, mut pinned) =
            (self.changing_values(module), FxHashSet::default(), FxHashSet::default());
        for function in module
            .functions()
            .into_iter()
            .filter(|it| !changing.is_empty() && it.regions[0].later_blocks.is_empty())
        {
            let mut written_later = FxHashSet::default();
            for op in function.children().rev().filter(|op| !op.is(ir::RETURN)) {
                if self.ttir_op(&op.name).is_none_or(|it| it.def.is_in_place()) {
                    op.walk(&mut |op| {
                        written_later
                            .extend(op.operands.iter().copied().filter(|it| changing.contains(it)))
                    });
                } else if op.operands.iter().all(|it| !written_later.contains(it)) {
                    settled.extend(op.results.iter().copied());
                }
            }
        }
        module.root.walk(&mut |op| {
            let (Some(def), Some(first)) = (self.def(&op.name), op.results.first()) else { return };
            let any_changes = |values: &[Value]| values.iter().any(|it| changing.contains(it));
            let is_odd = || {
                op.attribute(crate::passes::HOIST_TAG).is_some()
                    || def.check_attributes(op).is_err()
            };
            if any_changes(&op.results)
                || any_changes(&op.operands) && !settled.contains(first)
                || is_odd()
            {
                pinned.extend(&op.results);
            }
        });
        pinned
    }

    /// The tensors that may be written to or freed, in a module whose calls and branches are still there.
    fn changing_values(&self, module: &Module) -> FxHashSet<Value> {
        let (mut changing, mut written, mut is_on_device) =
            (FxHashSet::default(), FxHashSet::default(), false);
        let type_of = |&value: &Value| {
            module.values[value].as_tensor().map(|ty| (&ty.shape, (self.device_dtype)(ty.dtype())))
        };
        module.root.walk(&mut |op| {
            let changed =
                if op.is(DEALLOCATE) { op.operands.clone() } else { self.changed_values(op) };
            written.extend(changed.iter().filter_map(type_of));
            is_on_device |= op.dialect() == "ttnn" && !changed.is_empty();
            changing.extend(changed);
        });
        module.root.walk(&mut |op| {
            let own = op.operands.iter().chain(&op.results);
            if is_on_device && op.dialect() == "ttnn" {
                // There a tensor may be a view of any other.
                changing.extend(own);
            } else if self.def(&op.name).is_none() {
                let later =
                    op.regions.iter().flat_map(|it| &it.later_blocks).flat_map(|it| &it.arguments);
                let passed = own.chain(op.regions.iter().flat_map(|it| &it.arguments)).chain(later);
                changing.extend(
                    passed.filter(|it| type_of(it).is_some_and(|ty| written.contains(&ty))),
                );
            }
        });
        changing
    }

    /// The operands that `op` changes in place.
    pub(crate) fn changed_values(&self, op: &Operation) -> Vec<Value> {
        let positions = self.def(&op.name).map(|def| def.changed_operands(op.operands.len()));
        positions.into_iter().flatten().map(|position| op.operands[position]).collect()
    }

    /// The positions, in order, of the arguments that the function's own ops change in place.
    pub(crate) fn changed_arguments(&self, function: &Operation) -> Vec<usize> {
        let changed = function.children().flat_map(|op| self.changed_values(op));
        let (changed, arguments) = (changed.collect::<FxHashSet<_>>(), function.arguments());
        (0..arguments.len()).filter(|&at| changed.contains(&arguments[at])).collect()
    }
}
