//! The calls to a device op that the compiler makes: for the cases, and for the cases with other
//! dtypes, as far as the specs' rules and `when` let those through.

use formula::{Arguments, Interpreter};
use ir::{DType, Result, TensorType};
use model::{Body, Fact, Field, Model, Op, Run, Spec, Verdict, declare};
use sim::{Dynamic, Graph, Traced};
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone)]
pub struct Sample {
    /// The case that it comes from, and what was changed in it.
    pub origin: String,
    pub is_case: bool,
    /// Whether the op was given integers in one of its [`float_operands`].
    pub has_integer_data: bool,
    pub mesh: [usize; 2],
    /// Each tensor, before any workaround, with the index of its operand.
    pub operands: Vec<(usize, TensorType)>,
    pub results: Vec<TensorType>,
    others: Arguments<'static>,
}

impl Sample {
    /// The op's fields on the empty graph `g`, with tensors of these types.
    pub fn fields<'g>(&self, op: &Op, g: &'g Graph, operands: &[TensorType]) -> Arguments<'g> {
        let copies = self.others.iter().filter_map(|(field, it)| Some((*field, detached(it)?)));
        let mut fields: Arguments = copies.collect();
        for (index, port) in op.signature.operands.iter().enumerate() {
            let own = self.operands.iter().zip(operands).filter(|((of, _), _)| *of == index);
            let mut tensors: Vec<_> = own.map(|(_, ty)| g.input(ty)).collect();
            let is_list = port.arity == ir::Arity::Variadic;
            fields.insert(
                Field::Operand(index),
                if is_list { tensors.into() } else { tensors.pop().into() },
            );
        }
        fields
    }

    pub fn operand_types(&self) -> Vec<TensorType> {
        self.operands.iter().map(|(_, ty)| ty.clone()).collect()
    }
}

/// A value that holds no tensor, apart from its graph.
fn detached<'h>(value: &Dynamic) -> Option<Dynamic<'h>> {
    Some(match value {
        Dynamic::List(items) => Dynamic::List(items.iter().map(detached).collect::<Option<_>>()?),
        Dynamic::Int(it) => (*it).into(),
        Dynamic::Float(it) => (*it).into(),
        Dynamic::Bool(it) => (*it).into(),
        Dynamic::DType(it) => (*it).into(),
        Dynamic::Text(it) => it.clone().into(),
        Dynamic::Elements(it) => it.clone().into(),
        Dynamic::Quantization(it) => it.clone().into(),
        Dynamic::Absent => Dynamic::Absent,
        _ => return None,
    })
}

/// The cases come first, and no two are the same call.
pub fn of(model: &Model, device_op: &str) -> Vec<Sample> {
    let calls_it =
        |run: &Run| matches!(&run.verdict, Verdict::Accepted(ops) if ops.contains(device_op));
    let mut callers: Vec<_> = (model.specs.iter())
        .filter(|it| it.device.as_deref() == Some(device_op) || it.runs.iter().any(calls_it))
        .collect();
    callers.sort_by_key(|spec| spec.name != model.ops[device_op].spec);
    let mut samples = Vec::new();
    for spec in callers {
        for run in spec.runs.iter().filter(|run| matches!(run.verdict, Verdict::Accepted(_))) {
            for (change, varied) in
                [(String::new(), run.clone())].into_iter().chain(variations(model, spec, run))
            {
                let origin = format!("{} of `{}`{change}", run.name, spec.name);
                // A variation that the op rejects never reaches the device.
                let made = calls(model, spec, &varied, device_op).unwrap_or_default();
                let is_case = change.is_empty();
                let is_int =
                    |&at: &usize| varied.operands[at].iter().any(|it| !it.ty.dtype().is_float());
                let has_integer_data = float_operands(spec).iter().any(is_int);
                samples.extend(made.into_iter().map(|it| Sample {
                    origin: origin.clone(),
                    is_case,
                    has_integer_data,
                    ..it
                }));
            }
        }
    }
    samples.sort_by_key(|sample| !sample.is_case);
    let mut seen = BTreeSet::new();
    samples.retain(|it| {
        seen.insert(format!("{:?}", (it.mesh, &it.operands, &it.results, &it.others)))
    });
    samples
}

/// The op's operands that hold floats in the first case that has them.
pub fn float_operands(spec: &Spec) -> Vec<usize> {
    let runs = || spec.runs.iter().filter(|run| matches!(run.verdict, Verdict::Accepted(_)));
    let is_float = |&at: &usize| {
        runs().find_map(|run| run.operands[at].first()).is_some_and(|it| it.ty.dtype().is_float())
    };
    (0..runs().next().map_or(0, |run| run.operands.len())).filter(is_float).collect()
}

/// The run with each of the device's dtypes on one operand, and on all that share a dtype.
fn variations(model: &Model, spec: &Spec, run: &Run) -> Vec<(String, Run)> {
    let ports = &model.ops[&spec.op].signature.operands;
    let dtype_of = |index: usize| run.operands[index].first().map(|input| input.ty.dtype());
    let given = || (0..ports.len()).filter(|&index| dtype_of(index).is_some());
    let alike = |index| given().filter(|&other| dtype_of(other) == dtype_of(index)).collect();
    let groups: BTreeSet<Vec<_>> = given().flat_map(|index| [vec![index], alike(index)]).collect();
    let retyped = |ty: &mut Arc<TensorType>, dtype: DType| {
        *ty = TensorType::with_layout(ty.shape.clone(), dtype, ty.layout()).into();
    };
    let mut varied = Vec::new();
    for group in &groups {
        let old = dtype_of(group[0]);
        for &(dtype, _) in model.types.device_dtypes.iter().filter(|it| Some(it.0) != old) {
            let mut run = run.clone();
            for &index in group {
                run.operands[index].iter_mut().for_each(|input| retyped(&mut input.ty, dtype));
            }
            // A result that had the dtype of the first operand goes on having it.
            let follows = |ty: &&mut Arc<TensorType>| group[0] == 0 && Some(ty.dtype()) == old;
            run.results.iter_mut().filter(follows).for_each(|ty| retyped(ty, dtype));
            let names = ir::join(group.iter().map(|&index| &ports[index].name), " and ");
            varied.push((format!(" with {dtype} for {names}"), run));
        }
    }
    varied
}

fn calls(model: &Model, spec: &Spec, run: &Run, device_op: &str) -> Result<Vec<Sample>> {
    let (op, mesh) = (&model.ops[&spec.op], run.mesh.unwrap_or([1, 1]));
    let g = Graph::on_mesh(mesh);
    let interpreter = Interpreter::new(&model.ops, &g);
    let mut fields = run.fields(&op.signature, &g)?;
    for (index, ty) in run.results.iter().enumerate() {
        declare(&mut fields, index, ty);
        fields.insert(Field::Fact(index, Fact::Count), Dynamic::Int(1));
    }
    interpreter.verify(&op.verify, &fields)?;
    interpreter.verify(&op.verify_results, &fields)?;
    let on_device = |ty: &TensorType| {
        TensorType::with_layout(
            ty.shape.clone(),
            model.types.on_device(ty.dtype()),
            Some(ty.layout().unwrap_or_default()),
        )
    };
    let sample = |fields: &Arguments, results: Vec<TensorType>| -> Result<Sample> {
        let (mut operands, mut others) = (Vec::new(), Arguments::new());
        for (field, value) in fields {
            match (field, value) {
                (Field::Operand(_), Dynamic::Absent) => {}
                (Field::Operand(index), _) => operands.extend(
                    Interpreter::outputs(value)?.iter().map(|it| (*index, on_device(&it.ty()))),
                ),
                _ => others.extend(detached(value).map(|value| (*field, value))),
            }
        }
        let results = results.iter().map(on_device).collect();
        Ok(Sample {
            origin: String::new(),
            is_case: true,
            has_integer_data: false,
            mesh,
            operands,
            results,
            others,
        })
    };
    if spec.op == device_op {
        let mut own = sample(&fields, run.results.iter().map(|ty| (**ty).clone()).collect())?;
        // The graph does not keep the layouts that the case gives.
        let written = run.operands.iter().flatten().map(|input| on_device(&input.ty));
        own.operands.iter_mut().zip(written).for_each(|((_, ty), written)| *ty = written);
        return Ok(vec![own]);
    }
    let Some(lowering) = spec.lowering.as_ref().and_then(Body::routine) else { return Ok(vec![]) };
    let Some(outputs) = interpreter.run(lowering, &fields)? else { return Ok(vec![]) };
    let outputs = Interpreter::outputs(&outputs)?;
    // The compiler makes an empty tensor without calling anything.
    let is_empty = |traced: &Traced| traced.sizes().contains(&0);
    if outputs.iter().any(is_empty) || run.operands.iter().flatten().any(|it| it.ty.volume() == 0) {
        return Ok(vec![]);
    }
    let callee = &model.ops[device_op];
    let made = interpreter.calls_made(&outputs).into_iter().filter(|call| call.op == device_op);
    let samples = made.map(|call| {
        let count = match &callee.output_count {
            Some(count) => interpreter.value(&count.steps, &count.value, &call.fields)?.get()?,
            None => callee.signature.results.len() as i128,
        };
        let count = match callee.signature.gives_list() {
            true => call.outputs.len(),
            false => callee.signature.results.len().min(count as usize),
        };
        sample(&call.fields, call.outputs.iter().take(count).map(|it| it.ty()).collect())
    });
    samples.collect()
}
