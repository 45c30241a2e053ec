//! What a lowered program asks of the library, without the names and the layout of a script.

use super::arguments::Arguments;
use super::python::Python;
use crate::pass_ops::{DEALLOCATE, is_device};
use crate::{Catalogue, Program};
use ir::{Result, Value, join};
use rustc_hash::FxHashMap;
use sim::Graph;

/// One line for each call, with values by number. Freeing a tensor changes none, and is left out.
pub fn calls(lowered: &Program, catalogue: &Catalogue) -> Result<String> {
    let program = lowered.inlined()?;
    let (function, values) = (program.function(), program.values());
    let defined = function.arguments().iter().chain(function.children().flat_map(|op| &op.results));
    let numbers: FxHashMap<_, _> = defined.zip(0..).collect();
    let named = |list: &[Value]| -> Vec<_> {
        list.iter()
            .filter(|&&it| !is_device(&values[it]))
            .map(|it| format!("%{}", numbers[it]))
            .collect()
    };
    let typed = |list: &[Value]| {
        let tensors = list.iter().filter_map(|&it| values[it].as_tensor());
        join(
            tensors.map(|ty| {
                format!("{} {}", ty.shape_and_element(), ty.layout().unwrap_or_default())
            }),
            ", ",
        )
    };
    let mut lines = vec![format!("{:?} {}", program.mesh(), typed(function.arguments()))];
    for op in program.operations().iter().filter(|op| !op.is(DEALLOCATE)) {
        let Some(device_op) = catalogue.ttnn_op(&op.name) else { continue };
        let g = Graph::on_mesh(program.mesh());
        let state = catalogue.traced_state(&g, op, values)?;
        let call = g.checked((device_op.library_call)(&g, &state))?;
        let (operands, result) = (&named(&op.operands), state.results.first().map(|it| &**it));
        let arguments = Arguments { spelling: &Python, catalogue, operands, result }.of(&call)?;
        let arguments = join(arguments.iter().map(|it| it.flat()), ", ");
        lines.push(format!(
            "{}({arguments}) {:?} {}",
            call.python,
            call.returns,
            typed(&op.results)
        ));
    }
    lines.push(named(function.returned()).join(", "));
    Ok(lines.join("\n"))
}
