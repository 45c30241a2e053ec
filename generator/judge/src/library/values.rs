//! The mock chip also takes dtypes that a kernel misreads. This tells them apart: by the values
//! of real kernels where there are any, and otherwise by what ttnn documents.

use super::call::{Call, dtype_named};
use super::samples::Sample;
use super::session::SCRIPTS;
use super::trials::Trials;
use anyhow::Result;
use backend::chip::{Chip, Halt, Service};
use backend::run::MeshTensor;
use formula::Interpreter;
use ir::{DType, Number, TensorType};
use sim::{Graph, Tensor};
use std::cell::RefCell;
use std::collections::HashMap;

pub const SERVICE: Service = Service { name: "kernel_trials", scripts: SCRIPTS };
/// A misread dtype gives nonsense. `add-op` then holds the op to its precision.
const TOLERANCE: f64 = 0.05;

pub struct Scrutiny {
    /// Empty if the function's documentation names none.
    documented: Vec<DType>,
    chip: Option<RefCell<Chip>>,
    /// For each call that the kernels have judged, its fault.
    judged: RefCell<HashMap<String, Option<Option<String>>>>,
}

impl Scrutiny {
    pub fn new(trials: &Trials, chip: Option<Chip>) -> Result<Self> {
        let documented = documented(trials)?;
        Ok(Self { documented, chip: chip.map(RefCell::new), judged: RefCell::default() })
    }

    /// Why a call that the mock chip takes must not be made.
    pub fn fault(
        &self,
        trials: &Trials,
        sample: &Sample,
        operands: &[TensorType],
        call: &Call,
    ) -> Result<Option<String>> {
        let key = serde_json::to_string(call)?;
        if !self.judged.borrow().contains_key(&key) {
            let found = self.by_values(trials, sample, operands, call)?;
            self.judged.borrow_mut().insert(key.clone(), found);
        }
        Ok(self.judged.borrow()[&key]
            .clone()
            .unwrap_or_else(|| self.by_documents(trials, sample, operands)))
    }

    /// What the spec's own cases pass is its author's to answer for.
    fn by_documents(
        &self,
        trials: &Trials,
        sample: &Sample,
        operands: &[TensorType],
    ) -> Option<String> {
        let given = || {
            sample
                .operands
                .iter()
                .map(|(index, _)| *index)
                .zip(operands.iter().map(TensorType::dtype))
        };
        let data: Vec<_> = given()
            .filter(|(index, _)| trials.holds_floats(*index))
            .map(|(_, dtype)| dtype)
            .collect();
        let is_unknown =
            |dtype: &&DType| !self.documented.is_empty() && !self.documented.contains(dtype);
        match data.iter().find(is_unknown) {
            Some(_) => Some("ttnn does not document that dtype for this function".to_owned()),
            None if data.iter().any(|it| it.is_float() != data[0].is_float()) => {
                Some("nothing shows that the kernel can mix integers with floats".to_owned())
            }
            None => None,
        }
    }

    /// `None` if the kernels cannot tell.
    fn by_values(
        &self,
        trials: &Trials,
        sample: &Sample,
        operands: &[TensorType],
        call: &Call,
    ) -> Result<Option<Option<String>>> {
        let (Some(chip), Some((inputs, expected))) = (&self.chip, golden(trials, sample, operands))
        else {
            return Ok(None);
        };
        let inputs: Vec<_> = inputs.into_iter().map(|it| MeshTensor::per_chip(vec![it])).collect();
        Ok(match chip.borrow_mut().call(&serde_json::to_value(call)?, &inputs)? {
            Err(Halt::NotJudged(_)) => None,
            Err(Halt::Failed(cause)) => Some(Some(cause.message)),
            Ok(results) => {
                let agrees = |(actual, expected): (&MeshTensor, &Tensor)| {
                    let tolerance = if expected.dtype().is_float() { TOLERANCE } else { 0.0 };
                    let compared = sim::compare(actual.on_chip(0), expected);
                    compared.is_ok_and(|it| it.relative_error <= tolerance)
                };
                Some(
                    (!results.iter().zip(&expected).all(agrees))
                        .then(|| "the kernel gives wrong values".to_owned()),
                )
            }
        })
    }
}

pub fn documented(trials: &Trials) -> Result<Vec<DType>> {
    let path = trials.device.library.value.python.trim_start_matches("ttnn.");
    let names = trials.session.function(path)?.map(|it| it.dtypes).unwrap_or_default();
    Ok(names.iter().filter_map(|name| dtype_named(&trials.model.types, name)).collect())
}

/// Inputs and the formula's results, unless there are none to compare.
fn golden(
    trials: &Trials,
    sample: &Sample,
    operands: &[TensorType],
) -> Option<(Vec<Tensor>, Vec<Tensor>)> {
    let (op, g) = (trials.op, Graph::default());
    let is_comparable = sample.mesh == [1, 1]
        && !sample.results.is_empty()
        && !trials.model.uses_builtin(op, &["random"]);
    let formula = op.formula.routine().filter(|_| is_comparable)?;
    let fields = sample.fields(op, &g, operands);
    let outputs = Interpreter::new(&trials.model.ops, &g)
        .value(&formula.steps, &formula.value, &fields)
        .ok()?;
    let outputs: Vec<_> = Interpreter::outputs(&outputs).ok()?.iter().map(|it| it.id()).collect();
    let each = sample.operands.iter().zip(operands).enumerate();
    let inputs =
        each.map(|(position, ((index, _), ty))| input(ty, position, trials.holds_floats(*index)));
    let inputs = inputs.collect::<ir::Result<Vec<_>>>().ok()?;
    let expected = sim::evaluate(&g, std::slice::from_ref(&inputs), &outputs).ok()?.concat();
    let has_nan = expected.iter().any(|it| sim::Differences::between(it, it).not_numbers > 0);
    (!has_nan).then_some((inputs, expected))
}

/// Floats lie where most functions are defined. Integers that are not data may be indices.
fn input(ty: &TensorType, position: usize, is_data: bool) -> ir::Result<Tensor> {
    let values = (0..ty.volume()).map(|at| {
        let step = ((at + 1) * (2 * position + 37)) % 97;
        match ty.dtype() {
            dtype if dtype.is_float() => Number::Float(0.1 + step as f64 / 128.0),
            _ if is_data => Number::Int(1 + step as i128 % 11),
            _ => Number::Int(step as i128 % 2),
        }
    });
    Tensor::from_values(&ty.shape, ty.dtype(), &values.collect::<Vec<_>>())
}
