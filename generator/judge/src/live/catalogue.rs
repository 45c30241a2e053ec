//! The entries that `emit::rust` prints, as closures over the model.

use super::{composite, device, tiles};
use backend::{Catalogue, CpuFunction, DeviceDType, Fusion, Implementation, Support, TtirOp};
use emit::{layers, lit, python};
use formula::{Implementable, Interpreter};
use ir::{DType, Result, bail};
use model::live::{leak, leak_all, tensor_op, tracer};
use model::{Body, Dialect, Model, Op, Role, Spec, Verdict};
use sim::{Graph, Primitive, Traced};
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// The primitives that lowerings have come upon.
#[derive(Default)]
pub struct Gaps(Mutex<Primitives>);

#[derive(Default)]
struct Primitives {
    /// Asked for, with no spec in the model to implement them.
    missed: BTreeSet<String>,
    /// Recorded by a lowering, and so likely to be asked for next.
    ahead: BTreeSet<String>,
}

impl Gaps {
    fn primitives(&self) -> MutexGuard<'_, Primitives> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn to_fill(&self) -> BTreeSet<String> {
        let Primitives { missed, ahead } = &*self.primitives();
        if missed.is_empty() { BTreeSet::new() } else { missed | ahead }
    }

    /// Notes the primitives that lead to `outputs` outside any call.
    fn look_ahead(&self, g: &Graph, outputs: &[Traced]) {
        let (nodes, calls) = (g.nodes().to_vec(), g.calls());
        let mut pending: Vec<_> = outputs.iter().map(|output| output.id()).collect();
        let mut seen = BTreeSet::new();
        while let Some(id) = pending.pop() {
            match &nodes[id] {
                _ if !seen.insert(id) => {}
                sim::Node { primitive: Primitive::Output { call, .. }, .. } => {
                    pending.extend(&calls[*call].op.operands);
                }
                node => {
                    let operands: Vec<_> = node.operands.iter().map(|&id| g.get(id)).collect();
                    let name = node.arguments(&operands).map(|(name, _)| name.to_string());
                    self.primitives().ahead.extend(name);
                    pending.extend(&node.operands);
                }
            }
        }
    }
}

pub fn of(model: &'static Model, gaps: &'static Gaps) -> &'static Catalogue {
    let specs = model.specs.iter().map(|spec| (spec, &model.ops[&spec.op]));
    let ttir = specs.filter(|(_, op)| op.signature.dialect == Dialect::Ttir);
    let ttnn = model.devices.iter();
    let types = &model.types;
    let device_dtypes = types.device_dtypes.iter().map(|(dtype, spelling)| DeviceDType {
        dtype: *dtype,
        python: &spelling.python,
        cpp: &spelling.cpp,
        cpp_element: &spelling.element,
    });
    let forms =
        |role| leak_all(model.forms(role).into_iter().map(|(_, it)| composite::entry(model, it)));
    let fusions = model.specs.iter().filter(|spec| spec.fuses).map(|spec| {
        let accepted = spec.runs.iter().filter(|run| matches!(run.verdict, Verdict::Accepted(_)));
        let cases = accepted.map(|run| lit::function(model, &model.ops[&spec.op].signature, run));
        let spellings = leak_all(spec.forms(Role::Spelling).map(|it| composite::entry(model, it)));
        Fusion {
            op: &spec.op,
            cases: ir::join(cases, "\n").leak(),
            always: spec.always_fuses(),
            spellings,
        }
    });
    let (itself, registry) = (leak(OnceLock::new()), leak(OnceLock::new()));
    // Only the tests of a spec's cases read the Python.
    let with_cases = model.specs.iter().filter(|spec| !spec.runs.is_empty());
    let catalogue = leak(Catalogue {
        ttir: leak_all(ttir.map(|(spec, op)| leak(ttir_op(model, spec, op, gaps)))),
        ttnn: leak_all(ttnn.map(|(name, it)| leak(device::entry(model, name, it)))),
        locked: &[],
        tiles: leak_all(model.tiles.iter().map(|(name, it)| leak(tiles::entry(model, name, it)))),
        implementations: leak_all(Implementable::names().map(|it| implementation(model, it, gaps))),
        composites: forms(Role::Composite),
        stablehlo: forms(Role::StableHlo),
        fusions: leak_all(fusions),
        registry: leak(move || {
            registry.get_or_init(|| model.dialects.registry(itself.get().copied()))
        }),
        device_dtype: leak(|dtype: DType| {
            types.stand_ins.iter().find(|(from, _)| *from == dtype).map_or(dtype, |(_, to)| *to)
        }),
        device_dtypes: leak_all(device_dtypes),
        ttir_cpu: python::definitions(model, with_cases).leak(),
        index: backend::Index::unfilled(),
    });
    itself.get_or_init(|| catalogue)
}

pub fn support<T>(missing: Option<&'static str>, present: T) -> Support<T> {
    missing.map_or(Ok(present), Err)
}

fn ttir_op(
    model: &'static Model,
    spec: &'static Spec,
    op: &'static Op,
    gaps: &'static Gaps,
) -> TtirOp {
    let lower = tracer(move |g, state| {
        let (fields, body) = (op.read_state(state)?, spec.lowering.as_ref());
        let interpreter = Interpreter::new(&model.ops, g);
        let outputs = interpreter.present_outputs(op, body.unwrap_or(&op.formula), &fields)?;
        gaps.look_ahead(g, &outputs);
        Ok(outputs)
    });
    let missing = spec.lowering.as_ref().and_then(Body::missing);
    let (reads_result_shapes, reads_encodings) = python::types_read(model, op);
    TtirOp {
        def: tensor_op(&model.ops, op),
        lower: support(missing.map(String::as_str), lower),
        cpu: support(
            layers::not_in_python(model, spec),
            CpuFunction { reads_result_shapes, reads_encodings },
        ),
    }
}

fn implementation(
    model: &'static Model,
    primitive: &'static str,
    gaps: &'static Gaps,
) -> Implementation {
    fn applying<F>(apply: F) -> F
    where
        F: for<'g> Fn(&'g Graph, &sim::Dynamic<'g>) -> Result<Traced<'g>>,
    {
        apply
    }
    let apply = applying(move |g, arguments| {
        let mut known = model.specs.iter().flat_map(|spec| &spec.implementations);
        let Some(model::Implementation { parameters, body, .. }) =
            known.find(|it| it.primitive == primitive)
        else {
            gaps.primitives().missed.insert(primitive.to_owned());
            bail!("no spec implements that primitive");
        };
        let output = Interpreter::new(&model.ops, g).apply(parameters, arguments, body)?.get()?;
        gaps.look_ahead(g, &[output]);
        Ok(output)
    });
    Implementation { primitive, apply: leak(apply) }
}
