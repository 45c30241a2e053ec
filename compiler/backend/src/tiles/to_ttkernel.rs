//! `--convert-d2m-to-ttkernel`

use super::body::Body;
use super::names::{GENERIC, KERNEL};
use super::schedule::schedule;
use crate::Catalogue;
use ir::{Attribute, FUNCTION, Module, Operation, Result, Values};
use rustc_hash::FxHashSet;

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    super::on_grid::gather(module)?;
    let mut taken = FxHashSet::default();
    module.root.walk(&mut |op| {
        let names = [op.attribute("sym_name"), op.attribute(KERNEL)];
        taken.extend(names.into_iter().flatten().filter_map(Attribute::as_str).map(String::from));
    });
    let mut names = (0..).map(|n| format!("compute_kernel{n}")).filter(|it| !taken.contains(it));
    convert_scope(&mut module.root, &mut module.values, catalogue, &mut names)
}

/// Puts each kernel beside the function that launches it.
fn convert_scope(
    scope: &mut Operation,
    values: &mut Values,
    catalogue: &Catalogue,
    names: &mut dyn Iterator<Item = String>,
) -> Result<()> {
    for region in &mut scope.regions {
        let mut kernels = Vec::new();
        for function in &mut region.operations {
            if !function.is(FUNCTION) {
                convert_scope(function, values, catalogue, names)?;
                continue;
            }
            let operations = function.regions.iter_mut().flat_map(|body| &mut body.operations);
            let generics = operations.filter(|op| op.is(GENERIC) && op.attribute(KERNEL).is_none());
            for (generic, name) in generics.zip(&mut *names) {
                let body = Body::of(generic, values, catalogue)?;
                let kernel = schedule(&body).map_err(|error| generic.blame(error))?;
                kernels.push(kernel.to_function(&name, values));
                generic.regions.clear();
                generic.properties.set(KERNEL, Attribute::Symbol(name.into()));
            }
        }
        region.operations.extend(kernels);
    }
    Ok(())
}
