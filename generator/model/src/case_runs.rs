//! Each case with each combination of its optional operands, put through the op's rules and
//! formulas. That gives the result types of its tests, and shows a wrong case at its line.

use super::cases::{Case, Input};
use super::{Body, Dialect, Fact, Field, Op, Signature, Value, declare};
use formula::{Arguments, Interpreter, MAX_STEPS};
use ir::{Arity, Result, TensorType, bail, ensure};
use sim::{Dynamic, Graph, Traced, meta};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use text::Diagnostics;

#[derive(Clone)]
pub struct Run {
    /// The name of its test function.
    pub name: String,
    pub operands: Vec<Vec<Input>>,
    pub attrs: Vec<Option<Value>>,
    /// The types that its case gives each result, if any.
    pub declared: Vec<Vec<Arc<TensorType>>>,
    pub results: Vec<Arc<TensorType>>,
    pub tolerance: Option<f64>,
    pub mesh: Option<[usize; 2]>,
    pub verdict: Verdict,
}

#[derive(Clone)]
pub enum Verdict {
    /// With the device ops that its lowering calls directly.
    Accepted(BTreeSet<String>),
    /// With part of the message.
    Rejected(String),
}

pub struct Subject<'a> {
    pub ops: &'a BTreeMap<String, Op>,
    pub op: &'a Op,
    /// Whether the formula, and every formula that it calls, can be interpreted.
    pub has_values: bool,
    pub lowering: Option<&'a Body>,
}

impl Run {
    /// Whether both have the same types and attributes.
    pub fn is_like(&self, other: &Self) -> bool {
        let types =
            |run: &Self| Vec::from_iter(run.operands.iter().flatten().map(|it| it.ty.clone()));
        let attrs = |run: &Self| format!("{:?}", run.attrs);
        types(self) == types(other) && self.results == other.results && attrs(self) == attrs(other)
    }

    /// Its operands, as inputs of `g`, and its attributes.
    pub fn fields<'g>(&self, signature: &Signature, g: &'g Graph) -> Result<Arguments<'g>> {
        let mut fields = Arguments::new();
        // A composite can see the value of an operand that is a constant.
        let trace = |input: &Input| match &input.values {
            Some(values) if signature.dialect == Dialect::Composite => g.constant(values),
            _ => g.input(&input.ty),
        };
        for (index, (inputs, port)) in self.operands.iter().zip(&signature.operands).enumerate() {
            let mut tensors: Vec<_> = inputs.iter().map(trace).collect();
            let value =
                if port.arity == Arity::Variadic { tensors.into() } else { tensors.pop().into() };
            fields.insert(Field::Operand(index), value);
        }
        for (index, (value, attr)) in self.attrs.iter().zip(&signature.attrs).enumerate() {
            let value =
                value.as_ref().or(attr.default.as_ref()).map_or(Dynamic::Absent, Value::dynamic);
            fields.insert(Field::Attr(index), attr.store(value)?);
        }
        Ok(fields)
    }
}

impl Subject<'_> {
    pub fn runs(&self, cases: &[Case], diagnostics: &Diagnostics) -> Vec<Run> {
        let (numbered, mut steps) = (cases.iter().zip(1..), 0);
        numbered
            .flat_map(|(case, number)| self.case_runs(case, number, &mut steps, diagnostics))
            .collect()
    }

    /// A variation of a case under `name`, with its result types, if the op accepts it.
    pub fn accepted(&self, varied: &Run, name: String) -> Option<Run> {
        let mut run = Run { name, results: Vec::new(), ..varied.clone() };
        let g = Graph::on_mesh(run.mesh.unwrap_or([1, 1]));
        self.accept(&g, &Interpreter::new(self.ops, &g), false, &mut run).ok()?;
        Some(run)
    }

    fn case_runs(
        &self,
        case: &Case,
        number: usize,
        steps: &mut usize,
        diagnostics: &Diagnostics,
    ) -> Vec<Run> {
        let ports = &self.op.signature.operands;
        let is_optional = |&index: &usize| {
            ports[index].arity == Arity::Optional && !case.operands[index].is_empty()
        };
        let optional: Vec<_> =
            (0..ports.len()).filter(is_optional).filter(|_| case.rejects.is_none()).collect();
        let runs = (0..1usize << optional.len())
            .take_while(|_| !diagnostics.has_given_up())
            .filter_map(|mask| {
                let mut run = Run {
                    name: format!("case_{number}"),
                    operands: case.operands.clone(),
                    attrs: case.attrs.clone(),
                    declared: case.results.clone(),
                    results: Vec::new(),
                    tolerance: case.tolerance,
                    mesh: case.mesh,
                    verdict: Verdict::Accepted(BTreeSet::new()),
                };
                for (_, &index) in
                    optional.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1)
                {
                    run.operands[index].clear();
                    run.name += &format!("_no_{}", ports[index].name);
                }
                let g = Graph::on_mesh(case.mesh.unwrap_or([1, 1]));
                let interpreter = Interpreter::new(self.ops, &g).having_spent(*steps);
                let accepted = self.accept(&g, &interpreter, case.rejects.is_some(), &mut run);
                let lowered = match (&accepted, &case.rejects) {
                    (Ok(fields), None) => self.lower(&interpreter, fields, &mut run),
                    _ => Ok(()),
                };
                let Some(spent) = interpreter.spent() else {
                    let message = format!(
                        "the cases up to this one take over {MAX_STEPS} compile-time steps"
                    );
                    return diagnostics.give_up(case.span, message);
                };
                *steps = spent;
                match (accepted, &case.rejects) {
                    (Ok(_), None) => match lowered {
                        Ok(()) => Some(run),
                        Err(error) => diagnostics.fail(
                            case.span,
                            format!("this case does not lower: {}", error.message),
                        ),
                    },
                    (Err(_), None) if mask != 0 => None,
                    (Err(error), None) => {
                        diagnostics.fail(case.span, format!("this case fails: {}", error.message))
                    }
                    (Err(error), Some(reason)) if !error.message.contains(&reason.value) => {
                        diagnostics.fail(
                            reason.span,
                            format!("the case is rejected for another reason: {}", error.message),
                        )
                    }
                    (Ok(_), Some(reason)) if self.has_values => {
                        diagnostics.fail(reason.span, "the case is not rejected")
                    }
                    (_, Some(reason)) => Some(self.rejected(case, run, &reason.value)),
                }
            });
        runs.collect()
    }

    fn rejected(&self, case: &Case, mut run: Run, reason: &str) -> Run {
        let first = case.operands.iter().flatten().next().map(|input| input.ty.clone());
        let any_type = first.unwrap_or_else(|| TensorType::new(vec![1], ir::DType::F32).into());
        let inferred = std::mem::take(&mut run.results);
        for (index, (declared, port)) in
            case.results.iter().zip(&self.op.signature.results).enumerate()
        {
            let stand_in = inferred.get(index).or((port.arity == Arity::One).then_some(&any_type));
            run.results.extend(if declared.is_empty() {
                stand_in.cloned().into_iter().collect()
            } else {
                declared.clone()
            });
        }
        Run { verdict: Verdict::Rejected(reason.to_owned()), ..run }
    }

    /// Verifies the run as the compiler will, and fills in its result types.
    fn accept<'g>(
        &self,
        g: &'g Graph,
        interpreter: &Interpreter<'_, 'g>,
        is_rejection: bool,
        run: &mut Run,
    ) -> Result<Arguments<'g>> {
        let (op, stated) = (self.op, run.declared.clone());
        let mut fields = run.fields(&op.signature, g)?;
        for (index, declared) in stated.iter().enumerate() {
            let port = &op.signature.results[index];
            let is_read = op
                .signature
                .facts
                .iter()
                .any(|it| matches!(it, Field::Fact(result, _) if *result == index));
            let is_needed =
                is_read || !self.has_values && port.arity == Arity::One && !is_rejection;
            ensure!(!is_needed || !declared.is_empty(), "it must give the type of `{}`", port.name);
            let count = if port.arity == Arity::Variadic { declared.len() } else { 1 };
            fields.insert(Field::Fact(index, Fact::Count), Dynamic::Int(count as i128));
            declared.first().into_iter().for_each(|ty| declare(&mut fields, index, ty));
        }
        interpreter.verify(&op.verify, &fields)?;
        let (Body::Formula(formula), true) = (&op.formula, self.has_values) else {
            run.results = stated.concat();
            return interpreter.verify(&op.verify_results, &fields).map(|()| fields);
        };
        interpreter.verify(&op.verify_results, &fields)?;
        let Some(outputs) = interpreter.run(formula, &fields)? else {
            bail!("`when` does not hold")
        };
        let mut outputs = Interpreter::outputs(&outputs)?;
        interpreter.check_shapes(op, &fields, &outputs)?;
        if let Some(count) = &op.output_count {
            let count = interpreter.run(count, &fields)?.unwrap_or(Dynamic::Absent).get()?;
            outputs.truncate(meta::fit(count, "the number of results")?);
        }
        if op.signature.gives_list() {
            let (declared, count) = (&stated[0], outputs.len());
            ensure!(count > 0, "its formula gives no results");
            let inferred = outputs.iter().map(|output| output.ty().into());
            run.results = if declared.is_empty() { inferred.collect() } else { declared.clone() };
            fields.insert(Field::Fact(0, Fact::Count), run.results.len().into());
            declare(&mut fields, 0, &run.results[0]);
        } else {
            for (index, (output, declared)) in outputs.iter().zip(&stated).enumerate() {
                run.results.push(declared.first().cloned().unwrap_or_else(|| output.ty().into()));
                declare(&mut fields, index, &run.results[index]);
            }
        }
        interpreter.verify(&op.verify_results, &fields)?;
        self.check_shapes(&outputs, run, "the operands and attributes give")?;
        Ok(fields)
    }

    fn lower<'g>(
        &self,
        interpreter: &Interpreter<'_, 'g>,
        fields: &Arguments<'g>,
        run: &mut Run,
    ) -> Result<()> {
        let (Some(Body::Formula(lowering)), true) = (self.lowering, self.has_values) else {
            return Ok(());
        };
        let Some(outputs) = interpreter.run(lowering, fields)? else { return Ok(()) };
        let outputs = Interpreter::outputs(&outputs)?;
        self.check_shapes(&outputs, run, "the lowering gives")?;
        let has_work = outputs.iter().all(|output| !output.sizes().contains(&0))
            && run.operands.iter().flatten().all(|input| input.ty.volume() > 0);
        let called = interpreter
            .ops_called(&outputs)
            .into_iter()
            .filter(|op| has_work && op.starts_with("ttnn."));
        run.verdict = Verdict::Accepted(called.map(str::to_owned).collect());
        Ok(())
    }

    fn check_shapes(&self, outputs: &[Traced], run: &Run, source: &str) -> Result<()> {
        let signature = &self.op.signature;
        let (declared, given) = (run.results.len(), outputs.len());
        ensure!(
            !signature.gives_list() || declared == given,
            "it has {declared} results, but {source} {given}"
        );
        let results = signature.results.iter().cycle().zip(&run.results);
        let changed =
            signature.operands.iter().zip(&run.operands).filter(|(port, _)| port.in_place);
        let changed = changed.filter_map(|(port, inputs)| Some((port, &inputs.first()?.ty)));
        for ((port, ty), output) in results.chain(changed).zip(outputs) {
            if ty.shape != output.sizes() {
                bail!("{} has shape {:?}, but {source} {:?}", port.name, ty.shape, output.sizes());
            }
        }
        Ok(())
    }
}
