//! Random programs, through text, through lowering and through a flatbuffer.

use backend::passes::ConstEval;
use backend::run::{Engine, MeshTensor, agreements, run};
use backend::{Builder, Program, round_trip};
use generated::{BuildOps, CATALOGUE};
use ir::{Attributes, DType, Module, Number, Result, TensorType, Value};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tests::calls::Caller;
use tests::compile::{mlir, verified};

#[derive(Debug)]
struct Step {
    op: u8,
    /// Among the values so far, so that some have many users and some have none.
    operands: [Index; 2],
    axis: Index,
    flag: bool,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = (0..20u8, any::<([Index; 2], Index, bool)>());
    let step = step.prop_map(|(op, (operands, axis, flag))| Step { op, operands, axis, flag });
    prop::collection::vec(step, 1..24)
}

fn add(builder: &mut Builder, values: &[Value], step: &Step) -> Result<Value> {
    let [a, b] = step.operands.each_ref().map(|index| *index.get(values));
    let ty = builder.ty(a)?.clone();
    let shape: Vec<_> = ty.shape.iter().map(|&size| size as i32).collect();
    let (rank, flag) = (shape.len(), step.flag);
    let axis = step.axis.index(rank.max(1)) as i32 - if flag { rank as i32 } else { 0 };
    ir::ensure!(ty.volume() < 5000, "the tensors have grown large");
    match step.op {
        0 | 1 => builder.add(a, b),
        2 => builder.multiply(a, b),
        3 => builder.located("a \"name\"\n").maximum(a, b),
        4 => builder.neg(a),
        5 => builder.tagged("ttir.should_hoist").abs(a),
        6 => builder.gt(a, b).and_then(|mask| builder.r#where(mask, b, a)),
        7 => builder.sum(a, flag, Some(vec![axis])),
        8 => builder.max(a, flag, Some(vec![axis])),
        9 => builder.cumsum(a, axis.into()),
        10 => builder.transpose(a, axis, -1),
        11 => builder.reshape(a, shape.into_iter().rev().collect()),
        12 => builder.unsqueeze(a, axis),
        13 => builder.concat(vec![a, b], axis),
        14 => builder.matmul(a, b, false, flag),
        15 => builder.pad(a, [flag.into(), 1].repeat(rank), 2.0),
        16 => builder.slice_static(a, vec![flag.into(); rank], shape, vec![2; rank]),
        17 => builder.clamp_scalar(a, Number::Int(-2), Number::Int(3)),
        18 => builder.full(shape, Number::Int(3), TensorType::clone(&ty)),
        _ => {
            let dtype = if flag { DType::F32 } else { DType::I32 };
            builder.typecast(a, false, TensorType::new(ty.shape.clone(), dtype))
        }
    }
}

/// Writes in place among views, ops that lower to nothing, and constants. All have rank 4.
fn add_among_writes(builder: &mut Builder, values: &[Value], step: &Step) -> Result<Option<Value>> {
    let [a, b] = step.operands.each_ref().map(|index| *index.get(values));
    let ty = TensorType::clone(builder.ty(a)?);
    let shape: Vec<_> = ty.shape.iter().map(|&size| size as i32).collect();
    let head = |builder: &mut Builder, axis: usize| {
        let mut ends = builder.ty(b)?.shape.iter().map(|&size| size as i32).collect::<Vec<_>>();
        ends[axis] = 1;
        builder.slice_static(b, vec![0; 4], ends, vec![1; 4])
    };
    if step.op < 2 {
        builder.tagged("ttir.should_hoist");
    }
    Ok(Some(match step.op {
        0 | 2..=4 => return builder.fill_cache(a, b, 0).map(|()| None),
        1 => builder.neg(a)?,
        5 | 6 => {
            let part = head(builder, if step.flag { 0 } else { 2 })?;
            return builder.fill_cache(a, part, 0).map(|()| None);
        }
        7 | 8 => {
            let token = head(builder, 2)?;
            let token = builder.permute(token, vec![2, 1, 0, 3])?;
            let position = Number::Int(step.axis.index(ty.shape[2]) as i128);
            let at = builder.full(vec![1], position, TensorType::new(vec![1], DType::I32))?;
            return builder.update_cache(a, token, at, 0).map(|()| None);
        }
        9 | 10 => {
            let rows = builder.reshape(a, vec![-1, shape[3]])?;
            builder.reshape(rows, shape)?
        }
        11 => builder.repeat(a, vec![1; 4])?,
        12 => builder.concat(vec![a], 0)?,
        13 => builder.transpose(a, 0, 1)?,
        14 => builder.slice_static(a, vec![0; 4], shape, vec![1; 4])?,
        15 => builder.full(shape, Number::Int(3), ty)?,
        16 => builder.neg(a)?,
        17 => builder.add(a, b)?,
        _ => {
            let dtype = if step.flag { DType::F32 } else { DType::I32 };
            builder.typecast(a, false, TensorType::new(ty.shape, dtype))?
        }
    }))
}

fn mark_parameters(module: &mut Module, marks: &[bool]) {
    let mut marked = Attributes::default();
    let parameter = ir::parse_attribute("#ttcore.argument_type<parameter>").unwrap();
    marked.set("ttcore.argument_type", parameter);
    let entries = marks.iter().map(|&is| if is { marked.clone() } else { Attributes::default() });
    module.root.regions[0].operations[0].set_entry_attributes("arg_attrs", entries.collect());
}

/// Small whole numbers, so that nothing is rounded and every result must be exact.
fn is_exact(builder: &Builder, value: Value) -> bool {
    let values = builder.golden(value).unwrap().values().unwrap();
    values.iter().all(|value| value.to_f64().abs() <= 1024.0)
}

fn results(module: &Module, engine: Engine, inputs: &[MeshTensor]) -> Vec<MeshTensor> {
    let program = Program::new(module, module.function(Some("main")).unwrap()).unwrap();
    let results = run(&program, &CATALOGUE, engine, inputs.to_vec(), &mut |_| Ok(()));
    results.unwrap_or_else(|error| panic!("{error}\n{}", mlir(module)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_form_of_a_program_computes_the_same(
        shape in prop::collection::vec(prop_oneof![6 => 1..5usize, 1 => Just(33)], 0..4),
        dtypes in prop::array::uniform2(prop::sample::select(&[DType::F32, DType::I32, DType::I64][..])),
        steps in steps(),
        const_eval in prop::sample::select(&ConstEval::ALL[..]),
    ) {
        let mut builder = Builder::new(&CATALOGUE);
        let input = |(dtype, seed)| {
            let whole = MeshTensor::from(sim::seeded(&shape, DType::I32, (-4.0, 5.0), seed).unwrap());
            whole.cast(dtype).unwrap()
        };
        let inputs: Vec<_> = dtypes.into_iter().zip(0..).map(input).collect();
        let mut values: Vec<_> = inputs.iter().map(|it| builder.input(it.clone()).unwrap()).collect();
        for step in &steps {
            let added = add(&mut builder, &values, step).ok();
            values.extend(added.filter(|&value| is_exact(&builder, value)));
        }
        let returned = &values[values.len().saturating_sub(3)..];
        let expected: Vec<_> =
            returned.iter().map(|&it| builder.goldens_on_mesh(it).unwrap().clone()).collect();

        let built = builder.module("main", returned).unwrap();
        round_trip::through_text(&built).unwrap();
        let source = verified(&mlir(&built));
        let mut lowered = source.clone();
        let outcome = backend::passes::lower_with(&mut lowered, &CATALOGUE, const_eval);
        prop_assert!(outcome.is_ok(), "{outcome:?}\n{}", mlir(&source));
        round_trip::through_text(&lowered).unwrap();
        let stored = round_trip::through_flatbuffer(&lowered, &CATALOGUE).unwrap();
        let reparsed = verified(&mlir(&lowered));

        let forms = [(&source, Engine::Golden), (&reparsed, Engine::Simulator), (&stored, Engine::Simulator)];
        for (module, engine) in forms {
            for agreement in agreements(&results(module, engine, &inputs), &expected).unwrap() {
                prop_assert!(agreement.is_within(0.0), "{agreement}\n{}\n{}", mlir(&source), mlir(module));
            }
        }
    }

    #[test]
    fn writes_and_views_hold_over_repeated_calls(
        shape in prop::sample::select(&[[1, 1, 32, 32], [2, 1, 32, 4], [2, 2, 3, 4]][..]),
        dtype in prop::sample::select(&[DType::F32, DType::I32, DType::I64][..]),
        is_parameter in any::<[bool; 3]>(),
        steps in steps(),
        const_eval in prop::sample::select(&ConstEval::ALL[..]),
    ) {
        let input = |seed| {
            let whole = sim::seeded(&shape, DType::I32, (-4.0, 5.0), seed as u64).unwrap();
            MeshTensor::from(whole).cast(dtype).unwrap()
        };
        let mut builder = Builder::new(&CATALOGUE);
        let mut values: Vec<_> = (0..3).map(|seed| builder.input(input(seed)).unwrap()).collect();
        for step in &steps {
            values.extend(add_among_writes(&mut builder, &values, step).ok().flatten());
        }
        let mut source = builder.module("main", &values[values.len() - 3..]).unwrap();
        mark_parameters(&mut source, &is_parameter);
        let mut lowered = source.clone();
        let outcome = backend::passes::lower_with(&mut lowered, &CATALOGUE, const_eval);
        prop_assert!(outcome.is_ok(), "{outcome:?}\n{}", mlir(&source));
        let stored = round_trip::through_flatbuffer(&lowered, &CATALOGUE).unwrap();

        // The caller keeps its parameters and what is written, and makes its other tensors anew.
        let program = Program::new(&source, source.function(None).unwrap()).unwrap();
        let changed = program.changed_arguments(&CATALOGUE);
        let kept: Vec<_> = (0..3).filter(|at| is_parameter[*at] || changed.contains(at)).collect();
        let given = [0, 3, 6].map(|new| [0, 1, 2].map(|at| if kept.contains(&at) { at } else { new + at }));
        let caller = Caller { calls: &given.each_ref().map(|it| ("main", &it[..])), kept: &kept };
        let inputs: Vec<_> = (0..9 - 2 * kept.len()).map(input).collect();
        let expected = caller.sees(&source, Engine::Golden, &inputs);
        for module in [&lowered, &stored] {
            let actual = caller.sees(module, Engine::Simulator, &inputs);
            prop_assert!(actual == expected, "{}\n{}", mlir(&source), mlir(module));
        }
    }
}
