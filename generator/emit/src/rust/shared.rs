//! Makes a method of each long `let` that several of an op's functions need.

use super::locals::width;
use formula::{Binding, Expr, Kind, Pattern, Routine, Step, Ty};
use std::collections::{BTreeMap, BTreeSet};

/// A call of a method is a call of an op whose name starts so.
pub const OWN: &str = "self.";
/// In columns: a shorter definition is repeated.
const LONG: usize = 100;
/// A method works out again the compile-time values that it needs, if that takes no more steps.
const MOST_STEPS: usize = 32;
/// The methods of the traits that the op's struct has.
const TAKEN: &str = "clone clone_from definition fmt formula library_call lower output_count read \
    result_quantization verify verify_results workarounds write";

pub struct Method {
    pub name: String,
    pub parameters: Vec<(Binding, Ty)>,
    pub routine: Routine<Expr>,
}

struct Definition {
    pattern: Pattern,
    /// Or the call that stands for it.
    value: Expr,
    users: usize,
    /// `None` if it records primitives or depends on any, and so must be worked out just once.
    steps: Option<usize>,
}

fn locals<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> BTreeMap<usize, (Binding, Ty)> {
    let mut found = BTreeMap::new();
    for expr in exprs {
        expr.walk(&mut |expr| {
            if let Kind::Local(binding) = &expr.kind {
                found.insert(binding.id, (binding.clone(), expr.ty.clone()));
            }
        });
    }
    found
}

fn key(pattern: &Pattern) -> Option<usize> {
    pattern.bindings().first().map(|binding| binding.id)
}

#[derive(Default)]
struct Definitions {
    /// By the first id that each binds, which is after those that it needs.
    all: BTreeMap<usize, Definition>,
    /// The key of the definition that binds each id.
    owners: BTreeMap<usize, usize>,
}

impl Definitions {
    /// The definitions that a method for `value` repeats, and its parameters.
    fn around(&self, value: &Expr) -> (BTreeSet<usize>, BTreeMap<usize, (Binding, Ty)>) {
        let (mut repeated, mut parameters, mut pending) =
            (BTreeSet::new(), BTreeMap::new(), vec![value]);
        while let Some(expr) = pending.pop() {
            for (id, local) in locals([expr]) {
                match self.owners.get(&id).map(|key| (*key, &self.all[key])) {
                    Some((key, it)) if it.steps.is_some() => {
                        pending.extend(repeated.insert(key).then_some(&it.value))
                    }
                    Some(_) => _ = parameters.insert(id, local),
                    None => {}
                }
            }
        }
        (repeated, parameters)
    }

    fn steps(&self, value: &Expr) -> Option<usize> {
        let needed: BTreeSet<_> =
            locals([value]).keys().filter_map(|id| self.owners.get(id)).collect();
        let steps = needed.into_iter().map(|key| self.all[key].steps).sum::<Option<usize>>()? + 1;
        Some(steps).filter(|_| steps <= MOST_STEPS && !value.records())
    }

    fn method(&self, key: usize, methods: &[Method]) -> Option<Method> {
        let Definition { pattern, value, users, .. } = &self.all[&key];
        let (repeated, parameters) = self.around(value);
        let repeated = || repeated.iter().map(|key| &self.all[key]);
        let is_copy = |it: &&Definition| matches!(it.value.kind, Kind::Field(_) | Kind::Call(..));
        let length = width(value)
            + repeated().filter(|it| !is_copy(it)).map(|it| width(&it.value)).sum::<usize>();
        if *users < 2
            || length < LONG
            || width(value) < LONG / 3
            || parameters.values().any(|(_, ty)| !ty.is_copy())
        {
            return None;
        }
        let mut name = ir::join(
            pattern.bindings().iter().map(|it| super::names::variable_name(&it.name)),
            "_",
        );
        while TAKEN.split_whitespace().any(|it| it == name)
            || methods.iter().any(|it| it.name == name)
        {
            name += "_";
        }
        let steps = repeated().map(|it| Step::Let(it.pattern.clone(), it.value.clone())).collect();
        Some(Method {
            name,
            parameters: parameters.into_values().collect(),
            routine: Routine { steps, value: value.clone() },
        })
    }
}

/// Gives the methods, and makes `routines`, which share one scope, call them.
pub fn share(routines: &mut [&mut Routine<Expr>]) -> Vec<Method> {
    let (mut definitions, mut methods) = (Definitions::default(), Vec::new());
    for step in routines.iter().flat_map(|routine| &routine.steps) {
        let Step::Let(pattern, value) = step else { continue };
        let Some(key) = key(pattern) else { continue };
        let new =
            || Definition { pattern: pattern.clone(), value: value.clone(), users: 0, steps: None };
        definitions.all.entry(key).or_insert_with(new).users += 1;
        definitions.owners.extend(pattern.bindings().iter().map(|binding| (binding.id, key)));
    }
    for key in Vec::from_iter(definitions.all.keys().copied()) {
        let (steps, method) =
            (definitions.steps(&definitions.all[&key].value), definitions.method(key, &methods));
        definitions.all.entry(key).and_modify(|definition| {
            definition.steps = steps;
            if let Some(Method { name, parameters, .. }) = &method {
                let arguments = parameters
                    .iter()
                    .map(|(it, ty)| Expr::new(Kind::Local(it.clone()), ty.clone()));
                definition.value.kind = Kind::Call(format!("{OWN}{name}"), arguments.collect());
            }
        });
        methods.extend(method);
    }
    routines.iter_mut().for_each(|routine| call_methods(routine, &definitions));
    methods
}

/// A `let` that only a method needed goes. One that nothing needed is there to refuse the op.
fn call_methods(routine: &mut Routine<Expr>, definitions: &Definitions) {
    let (needed_before, mut needed, mut kept) =
        (locals(routine.exprs()), locals([&routine.value]), Vec::new());
    for mut step in std::mem::take(&mut routine.steps).into_iter().rev() {
        if let Step::Let(pattern, value) = &mut step
            && let Some(key) = key(pattern)
        {
            let is_among = |locals: &BTreeMap<_, _>| {
                pattern.bindings().iter().any(|it| locals.contains_key(&it.id))
            };
            if is_among(&needed_before) && !is_among(&needed) {
                continue;
            }
            value.clone_from(&definitions.all[&key].value);
        }
        needed.extend(locals(step.exprs()));
        kept.push(step);
    }
    routine.steps.extend(kept.into_iter().rev());
}
