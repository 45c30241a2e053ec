//! Random functions keep their values through the passes that fuse, fold and move ops.

use backend::run::{Engine, MeshTensor, run};
use backend::verdict::Golden;
use backend::{Builder, Program};
use dialect::PassDef;
use generated::{BuildOps, CATALOGUE};
use ir::{DType, Module, Number, Result, TensorType, Value};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tests::compile::mlir;

fn program(module: &Module) -> Program {
    Program::new(module, module.function(None).unwrap()).unwrap()
}

fn assert_same_values(before: &Module, after: &Module, inputs: &[MeshTensor]) {
    backend::verify(after, &CATALOGUE).unwrap();
    let (written, rewritten) = (program(before), program(after));
    let golden = Golden::new(&written, &CATALOGUE, inputs.to_vec(), &mut |_| Ok(())).unwrap();
    let actual =
        run(&rewritten, &CATALOGUE, Engine::Golden, inputs.to_vec(), &mut |_| Ok(())).unwrap();
    for verdict in golden.judge_reference(&actual).unwrap() {
        assert!(!verdict.disagrees(), "{verdict}\n{}\n{}", mlir(before), mlir(after));
    }
}

fn seeded(builder: &mut Builder, shapes: &[&[usize]]) -> (Vec<MeshTensor>, Vec<Value>) {
    let input = |(shape, seed): (&&[usize], u64)| {
        MeshTensor::from(sim::seeded(shape, DType::F32, (-2.0, 2.0), seed).unwrap())
    };
    let inputs: Vec<_> = shapes.iter().zip(0..).map(input).collect();
    let values = inputs.iter().map(|it| builder.input(it.clone()).unwrap()).collect();
    (inputs, values)
}

fn number(builder: &mut Builder, value: f64, shape: &[usize]) -> Result<Value> {
    let sizes = shape.iter().map(|&size| size as i32).collect();
    builder.full(sizes, Number::Float(value), TensorType::new(shape.to_vec(), DType::F32))
}

/// A view or an elementwise op, among tensors that have few shapes and so often fit.
fn view_or_arithmetic(
    builder: &mut Builder,
    values: &[Value],
    (op, picks): &(u8, [Index; 3]),
) -> Result<Value> {
    let (a, b) = (*picks[0].get(&values[values.len().saturating_sub(3)..]), *picks[1].get(values));
    let ty = TensorType::clone(builder.ty(a)?);
    let (rank, axis) = (ty.shape.len(), picks[2].index(ty.shape.len().max(1)) as i32);
    let shapes: [&[i32]; 7] =
        [&[2, 3, -1], &[-1, 3, 2], &[6, -1], &[-1, 2], &[1, -1, 1, 2], &[-1], &[3, 2, -1]];
    ir::ensure!(ty.volume() < 500, "the tensors have grown large");
    match op {
        0..=3 => builder.reshape(a, picks[2].get(&shapes).to_vec()),
        4 | 5 => builder.transpose(a, axis, -1),
        6 => builder.permute(a, (0..rank as i64).map(|it| (it + 1) % rank as i64).collect()),
        7 => builder
            .broadcast(a, ty.shape.iter().map(|&size| if size == 1 { 2 } else { 1 }).collect()),
        8 => builder.unsqueeze(a, axis),
        9 | 10 => builder.subtract(a, b),
        11 => builder.multiply(b, a),
        12 => builder.tanh(a),
        13 => number(builder, *picks[2].get(&[0.0, 1.0, 3.0]), &ty.shape)
            .and_then(|it| builder.subtract(it, a)),
        14 => number(builder, *picks[2].get(&[0.0, 1.0, 3.0]), &ty.shape)
            .and_then(|it| builder.multiply(a, it)),
        15 => builder.gt(a, b).and_then(|mask| builder.r#where(mask, b, a)),
        16 => builder.sum(a, true, Some(vec![axis])),
        17 => builder.matmul(a, b, false, axis == 0),
        _ => builder.typecast(
            a,
            false,
            TensorType::new(ty.shape, *picks[2].get(&[DType::F32, DType::Bf16, DType::I32])),
        ),
    }
}

/// Writes out a fused op on a cube, where a slip in an axis or an operand still has the right types.
struct Writer<'a> {
    builder: &'a mut Builder,
    /// The choice that goes wrong, counting down.
    slip: i32,
}

impl Writer<'_> {
    fn unless_slip<T>(&mut self, right: T, wrong: T) -> T {
        self.slip -= 1;
        if self.slip == -1 { wrong } else { right }
    }

    fn used(&mut self, x: Value) -> Result<Value> {
        if self.unless_slip(false, true) { self.builder.transpose(x, 0, -1) } else { Ok(x) }
    }

    fn total(&mut self, x: Value, factor: f64) -> Result<Value> {
        let (axis, shape) =
            (self.unless_slip(2, 1), self.unless_slip(vec![3, 3, 1], vec![3, 1, 3]));
        let sum = self.builder.sum(x, false, Some(vec![axis]))?;
        let factor = self.unless_slip(factor, factor * 1.01);
        let (sum, factor) = (self.builder.reshape(sum, shape)?, number(self.builder, factor, &[])?);
        self.builder.multiply(factor, sum)
    }

    fn softmax(&mut self, x: Value) -> Result<Value> {
        let [above, below] = [self.used(x)?, self.used(x)?].map(|it| self.builder.exp(it));
        let total = self.total(below?, 1.0)?;
        self.builder.div(above?, total)
    }

    fn normalised(&mut self, x: Value, weight: Value) -> Result<Value> {
        let (other, small) = (self.used(x)?, number(self.builder, 0.25, &[])?);
        let square = self.builder.multiply(x, other)?;
        let mean = self.total(square, 1.0 / 3.0)?;
        let root = self.builder.add(small, mean).and_then(|it| self.builder.sqrt(it))?;
        let shape = self.unless_slip(vec![1, 1, 3], vec![1, 3, 1]);
        let (x, weight) = (self.used(x)?, self.builder.reshape(weight, shape)?);
        self.builder.multiply(weight, x).and_then(|it| self.builder.div(it, root))
    }

    fn op(&mut self, name: &str, [x, y, row]: [Value; 3]) -> Result<Value> {
        match name {
            "softmax" => self.softmax(x),
            "rms_norm" => self.normalised(x, row),
            "layer_norm" => {
                let mean = self.total(x, 1.0 / 3.0)?;
                let centred = self.builder.subtract(x, mean)?;
                self.normalised(centred, row)
            }
            "silu" => {
                let gate = self.used(x).and_then(|it| self.builder.sigmoid(it))?;
                let x = self.unless_slip(x, y);
                self.builder.multiply(gate, x)
            }
            _ => {
                let [x, y] = [self.used(x)?, self.used(y)?];
                let (product, shape) = (
                    self.builder.matmul(x, y, false, false)?,
                    self.unless_slip(vec![1, 3], vec![3, 1]),
                );
                self.builder.reshape(row, shape).and_then(|bias| self.builder.add(bias, product))
            }
        }
    }
}

#[test]
fn a_formula_is_fused_and_one_with_a_slip_keeps_its_values() {
    for name in ["softmax", "rms_norm", "layer_norm", "silu", "linear"] {
        for slip in -1..12 {
            let mut builder = Builder::new(&CATALOGUE);
            let (inputs, values) = seeded(&mut builder, &[&[3, 3, 3], &[3, 3, 3], &[3]]);
            let result = Writer { builder: &mut builder, slip }
                .op(name, values.try_into().unwrap())
                .unwrap();
            let before = builder.module("main", &[result]).unwrap();
            let mut after = before.clone();
            (backend::passes::FUSING.run)(&mut after, &CATALOGUE).unwrap();
            assert_same_values(&before, &after, &inputs);
            let ops =
                Vec::from_iter(program(&after).operations().iter().map(|op| op.name.to_string()));
            assert!(slip >= 0 || ops == [format!("ttir.{name}")], "{}", mlir(&after));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn views_move_and_merge_without_changing_values(
        steps in prop::collection::vec((0..20u8, any::<[Index; 3]>()), 1..40),
        also_returned in any::<Index>(),
    ) {
        let mut builder = Builder::new(&CATALOGUE);
        let (inputs, mut values) = seeded(&mut builder, &[&[2], &[3, 1], &[6, 2], &[2, 3, 2]]);
        for step in &steps {
            values.extend(view_or_arithmetic(&mut builder, &values, step));
        }
        let before = builder.module("main", &[values[values.len() - 1], *also_returned.get(&values)]).unwrap();
        let (registry, mut after) = ((CATALOGUE.registry)(), before.clone());
        for name in ["ttir-to-ttir-decomposition", "canonicalize", "ttir-erase-inverse-ops", "cse"] {
            let must_settle = PassDef { may_stop_early: false, ..registry.known_pass(name).unwrap().clone() };
            registry.apply(&mut after, &must_settle).unwrap_or_else(|error| panic!("{error}\n{}", mlir(&before)));
            assert_same_values(&before, &after, &inputs);
        }
    }
}
