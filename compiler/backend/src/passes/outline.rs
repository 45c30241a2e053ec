//! Moves ops into a function of their own.

use crate::hoisted::Kind;
use crate::mesh::{Mesh, Meshes, declare_mesh};
use crate::pass_ops::{self, LOAD_CACHED, is_device};
use ir::{Attribute, CALL, FUNCTION, Module, Operation, Region, Result, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

/// Makes the hoisted functions of one function.
pub(super) struct Outliner<'a> {
    pub mesh: Mesh,
    taken: &'a mut FxHashSet<String>,
    next_numbers: FxHashMap<String, usize>,
    made: Vec<Operation>,
}

/// Lets `hoist` edit each function that has a body, and puts what it outlines after that function.
pub(super) fn from_each_function(
    module: &mut Module,
    hoist: &mut dyn FnMut(&mut Operation, &mut Values, &mut Outliner) -> Result<()>,
) -> Result<()> {
    let (meshes, mut taken) = (Meshes::of(module), FxHashSet::default());
    module.root.walk(&mut |op| taken.extend(op.is(FUNCTION).then(|| op.symbol().to_owned())));
    let mut scopes = vec![&mut module.root];
    while let Some(scope) = scopes.pop() {
        for region in &mut scope.regions {
            for mut op in std::mem::take(&mut region.operations) {
                let mut made = Vec::new();
                if op.is(FUNCTION) && op.children().next().is_some() {
                    let (mesh, next_numbers) = (meshes.get(&op), FxHashMap::default());
                    let mut outliner = Outliner { mesh, taken: &mut taken, next_numbers, made };
                    hoist(&mut op, &mut module.values, &mut outliner)?;
                    made = outliner.made;
                }
                region.operations.push(op);
                region.operations.append(&mut made);
            }
            scopes.extend(region.operations.iter_mut().filter(|op| !op.is(FUNCTION)));
        }
    }
    Ok(())
}

impl Outliner<'_> {
    /// Makes a function of `ops` that returns `outputs`, and gives the call to it.
    ///
    /// The call has a new result for each output, and one operand for each value that `ops` take
    /// from outside, however often they use it.
    pub fn outline(
        &mut self,
        (kind, stem): (Kind, String),
        ops: Vec<Operation>,
        outputs: &[Value],
        values: &mut Values,
    ) -> Operation {
        let location = ops.last().map(|op| op.location.clone()).unwrap_or_default();
        let (mut body, mut inputs) = (Region::default(), Vec::new());
        let mut inner: FxHashMap<Value, Value> = FxHashMap::default();
        for mut op in ops {
            for operand in &mut op.operands {
                *operand = *inner.entry(*operand).or_insert_with(|| {
                    if is_device(&values[*operand]) {
                        let open = pass_ops::get_device(values, self.mesh);
                        body.operations.insert(0, Operation { location: location.clone(), ..open });
                        return body.operations[0].results[0];
                    }
                    inputs.push(*operand);
                    body.arguments.push(values.add(values[*operand].clone()));
                    body.arguments[body.arguments.len() - 1]
                });
            }
            inner.extend(op.results.iter().map(|&result| (result, result)));
            body.operations.push(op);
        }
        let name = self.unused_name(stem);
        let returned = outputs.iter().map(|output| inner[output]).collect();
        let mut function = Operation::function(&name, body, returned, values);
        kind.mark(&mut function);
        if self.mesh != [1, 1] {
            declare_mesh(&mut function, self.mesh);
        }
        self.made.push(Operation { location: location.clone(), ..function });

        let results = outputs.iter().map(|&output| values.add(values[output].clone())).collect();
        let mut call =
            Operation::new(if kind == Kind::Cpu { CALL } else { LOAD_CACHED }, inputs, results);
        call.properties.set("callee", Attribute::Symbol(name.into()));
        Operation { location, ..call }
    }

    fn unused_name(&mut self, stem: String) -> String {
        let number = self.next_numbers.entry(stem.clone()).or_default();
        loop {
            let name = format!("{stem}_{number}");
            *number += 1;
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}
