//! A case on a few constants, for the test of an exported folder.

use crate::{Fact, Field, Input, Op, Run, Subject, declare};
use formula::Interpreter;
use ir::{Elements, TensorType};
use sim::{Dynamic, Graph, Tensor};
use std::collections::BTreeMap;
use std::sync::Arc;

const LENGTH: usize = 4;
const TRIES: u64 = 32;

pub struct Evaluated {
    /// With operands of rank 1.
    pub run: Run,
    pub operands: Vec<Elements>,
    /// Finite, and not all the same.
    pub result: Elements,
}

impl Run {
    /// `None` unless every operand has the dtype of the one result.
    pub fn on_constants(&self, ops: &BTreeMap<String, Op>, op: &Op) -> Option<Evaluated> {
        let [result] = &self.results[..] else { return None };
        let ty = Arc::new(TensorType::new(vec![LENGTH], result.dtype()));
        let shrunk = |input: &Input| {
            let input = (input.ty.dtype() == ty.dtype()).then_some(input)?;
            Some(Input { ty: ty.clone(), values: None, ..input.clone() })
        };
        let operands = self.operands.iter().map(|it| it.iter().map(shrunk).collect());
        let operands = operands.collect::<Option<_>>()?;
        let run = Run { operands, declared: vec![vec![ty.clone()]], ..self.clone() };
        let subject = Subject { ops, op, has_values: true, lowering: None };
        let run = subject.accepted(&run, self.name.clone())?;

        let g = Graph::default();
        let mut fields = run.fields(&op.signature, &g).ok()?;
        fields.insert(Field::Fact(0, Fact::Count), Dynamic::Int(1));
        declare(&mut fields, 0, &ty);
        let output = Interpreter::new(ops, &g).run(op.formula.routine()?, &fields).ok()??;
        let output = g.cast(*Interpreter::outputs(&output).ok()?.first()?, ty.dtype()).id();
        (0..TRIES).find_map(|attempt| {
            let inputs = run.operands.iter().flatten().zip(attempt * TRIES..);
            let inputs: Vec<_> =
                inputs.map(|(it, seed)| seeded(it, seed)).collect::<Option<_>>()?;
            let outputs = sim::evaluate(&g, std::slice::from_ref(&inputs), &[output]).ok()?;
            let result = elements(&outputs[0][0])?;
            let is_finite = result.values().all(|it| it.to_f64().is_finite());
            let operands = inputs.iter().map(elements).collect::<Option<_>>()?;
            let is_fit = is_finite && result.splat().is_none();
            is_fit.then(|| Evaluated { run: run.clone(), operands, result })
        })
    }
}

fn seeded(input: &Input, seed: u64) -> Option<Tensor> {
    sim::seeded(&input.ty.shape, input.ty.dtype(), input.range_or_usual().into(), seed).ok()
}

fn elements(tensor: &Tensor) -> Option<Elements> {
    Elements::new(tensor.shape().to_vec(), tensor.dtype(), &tensor.values().ok()?).ok()
}
