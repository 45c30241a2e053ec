//! What a verdict is about: the formula, the inputs and the calls, and not their spelling.

use super::Docket;
use super::cases::Case;
use super::record::Judge;
use backend::emit;
use backend::run::MeshTensor;
use backend::{Catalogue, Program};
use ir::Result;
use memchr::memmem;
use model::{Model, Spec};
use sim::Graph;
use xxhash_rust::xxh64::xxh64;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The name of the ruling on an op's function as a whole, and of that on its header.
pub const SIGNATURE: &str = "signature";
pub const HEADER: &str = "header";

/// Of one case.
pub struct Prints {
    /// Its types and attributes, its formula's primitives, and its inputs.
    values: String,
    calls: String,
}

pub fn digest(text: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxh64(text.as_ref(), 0))
}

pub fn of_case(
    catalogue: &Catalogue,
    program: &Program,
    inputs: &[MeshTensor],
    lowered: Option<&Program>,
) -> Result<Prints> {
    let mut text = format!("{:?}", program.mesh());
    for op in program.operations() {
        let Some(def) = catalogue.def(&op.name) else { continue };
        let g = Graph::on_mesh(program.mesh());
        let state = catalogue.traced_state(&g, op, program.values())?;
        let outputs: Vec<_> = (def.trace)(&g, &state)?.iter().map(|it| it.id()).collect();
        let attributes = state.attributes.iter().map(|(name, value)| format!("{name} = {value}"));
        text += &format!(
            "{} {} {outputs:?} {:?}",
            ir::join(attributes, ", "),
            ir::join(&state.results, ", "),
            &*g.nodes()
        );
    }
    for shard in inputs.iter().flat_map(MeshTensor::shards) {
        text += &digest(shard.to_bytes()?);
    }
    let calls = lowered.map(|it| emit::calls(it, catalogue)).transpose()?;
    Ok(Prints { values: digest(text), calls: digest(calls.unwrap_or_default()) })
}

/// What `judge` has to rule on: a name, a fingerprint and, unless it is the function, a case.
pub fn matters(docket: &Docket, judge: Judge) -> Vec<(String, String, Option<&Case>)> {
    let (model, spec) = (docket.live.model, docket.spec);
    let (op, unchecked) = (&model.ops[&spec.op], &spec.unchecked);
    let torch =
        spec.torch.iter().flat_map(|it| it.lines()).map(str::trim_end).filter(|it| !it.is_empty());
    let torch = ir::join(torch, "\n");
    let each = docket.cases().iter().filter_map(|case| {
        let (Prints { values, calls }, edge) = (&case.prints, &case.edge);
        let (has_values, is_lowered) = (case.expected.is_some(), case.lowered.is_ok());
        let about = match judge {
            Judge::Torch if has_values && edge.padding.is_none() => {
                format!("{values} {torch} {}", case.is_own)
            }
            Judge::Mock if is_lowered && edge.padding.is_none() => calls.clone(),
            Judge::Reference if has_values && is_lowered && case.is_own => {
                format!("{values} {calls} {:?}", unchecked.reference)
            }
            Judge::Kernels if has_values && is_lowered => {
                let allowed = (
                    &op.precision,
                    edge.run.tolerance,
                    unchecked.values.as_ref().or(case.excuse.as_ref()),
                );
                format!("{values} {calls} {:?} {allowed:?}", edge.padding)
            }
            _ => return None,
        };
        Some((case.name().to_owned(), digest(about), Some(case)))
    });
    let device = spec.device.as_ref().filter(|_| judge == Judge::Mock && docket.cases.is_some());
    let of_function = device.into_iter().flat_map(|device| {
        let library = &model.devices[device].library.value;
        let params = ir::join(library.params.iter().map(|it| &it.meaning), " ");
        let (python, cpp, header) = (&library.python, &library.cpp, &library.header);
        [(SIGNATURE, format!("{python} {cpp} {params}")), (HEADER, format!("{cpp} {header}"))]
    });
    of_function.map(|(name, about)| (name.to_owned(), digest(about), None)).chain(each).collect()
}

/// Of all that `judge` has to rule on.
pub fn of_matters(docket: &Docket, judge: Judge) -> String {
    let each = matters(docket, judge).into_iter().map(|(name, print, _)| name + &print);
    digest(ir::join(each, " "))
}

/// Of the text that an op's verdicts rest on. It is much quicker to work out than the cases'.
pub fn of_specs<'m>(model: &'m Model, spec: &Spec, uses: &str) -> String {
    let used = uses.split_whitespace().map(|name| model.spec(name).map_or("", |it| &it.meaning));
    // A spec without `params` has `memory_config` unsaid.
    let mut text = format!("{VERSION} memory_config {} {}", spec.cases_text, ir::join(used, " "));
    // An entry of the type table counts if the specs name it, or an entry that counts does.
    let entry = |(name, meaning): &'m (String, String)| {
        let name = memmem::Finder::new(name);
        (name.find(text.as_bytes()).is_some(), name, meaning)
    };
    let mut entries: Vec<_> = model.types.meanings.iter().map(entry).collect();
    while let Some(at) = entries.iter().position(|(is_named, ..)| *is_named) {
        let (.., meaning) = entries.remove(at);
        for (is_named, name, _) in entries.iter_mut().filter(|(is_named, ..)| !is_named) {
            *is_named = name.find(meaning.as_bytes()).is_some();
        }
        text += meaning;
    }
    digest(text)
}
