//! The generated tests of a spec's `max_ulp` and `digest`.

use crate::testing::{Outcome, Suite};
use ir::{DType, OpState, Result, TensorType, ensure, error};
use sfpu::accuracy::{EVERYWHERE, Format, Sweep, Trial};
use sfpu::{Chip, Pattern};
use sim::{Graph, Tensor, Traced};
use xxhash_rust::xxh64::xxh64;

/// What `formula` gives in f64 on the format's normal operands, which it gets as rows of a tile.
pub fn f64_reference(
    (format, count): (Format, usize),
    formula: impl for<'g> Fn(&'g Graph, Vec<Traced<'g>>) -> Result<Vec<Traced<'g>>>,
) -> Result<Vec<f64>> {
    let operands = format.normal_operands(count);
    let ty = TensorType::new(vec![operands[0].len() / sfpu::SIDE, sfpu::SIDE], DType::F64);
    let tensors = operands.iter().map(|inputs| {
        let values = Vec::from_iter(inputs.iter().map(|&it| ir::Number::Float(it.into())));
        Tensor::from_values(&ty.shape, DType::F64, &values)
    });
    let tensors = tensors.collect::<Result<Vec<_>>>()?;
    let g = Graph::on_mesh([1, 1]);
    let outputs = formula(&g, operands.iter().map(|_| g.input(&ty)).collect())?;
    let output = outputs.first().ok_or_else(|| error!("the op has no values"))?;
    let values = sim::evaluate(&g, &[tensors], &[output.id()])?[0][0].values()?;
    ensure!(values.len() == operands[0].len(), "the op does not give one value for each input");
    Ok(values.into_iter().map(|value| value.to_f64()).collect())
}

/// Of a kernel's results, in which all NaNs are alike.
pub fn digest(results: &[f32]) -> String {
    let words = results.iter().map(|&it| if it.is_nan() { f32::NAN } else { it });
    format!("{:016x}", xxh64(&Vec::from_iter(words.flat_map(f32::to_le_bytes)), 0))
}

impl Suite<'_> {
    /// The tile kernel gives what the real one gave.
    pub(super) fn bits(&self) -> Outcome {
        let found = self.catalogue.tile_op(self.op()).and_then(|op| Some((op.float?, op.parts)));
        let kernels = match found {
            Some((own, parts)) if own.pattern == Pattern::Composed => {
                parts.iter().map(|it| it.1).collect()
            }
            Some((own, _)) => vec![own],
            None => return self.fail("a digest needs a float kernel"),
        };
        for trial @ Trial { chip, format, approx } in Trial::all() {
            let name = trial.name();
            let Some(recorded) = self.manifest.digests.get(&name) else { continue };
            let results = kernels.iter().flat_map(|kernel| {
                let params = Vec::from_iter(kernel.params.iter().filter_map(|param| param.default));
                format.results(kernel.run, (chip, approx), &params, &format.operands(kernel.inputs))
            });
            if digest(&Vec::from_iter(results)) != *recorded {
                let how = "with ttsim, `opsmith accuracy` tells where";
                return self.fail(format!("{name} differs from the real kernel's `digest`; {how}"));
            }
        }
        Ok(())
    }

    /// In the exact mode, the tile kernel of Wormhole is within each bound of the golden formula.
    pub(super) fn max_ulp(&self) -> Outcome {
        let kernel = self.catalogue.tile_op(self.op()).and_then(|op| op.float);
        let Some(kernel) = kernel else { return self.fail("a bound needs a float kernel") };
        let params: Vec<_> = kernel.params.iter().filter_map(|param| param.default).collect();
        let domain = [0, 1].map(|end| self.manifest.domain[end].unwrap_or(EVERYWHERE[end]));
        for (name, &bound) in &self.manifest.max_ulp {
            let Some(format) = Format::ALL.into_iter().find(|it| it.name() == name) else {
                return self.fail(format_args!("there is no format `{name}`"));
            };
            let expected = f64_reference((format, kernel.inputs), |g, operands| {
                let results = vec![operands[0].ty().into()];
                let def = self.catalogue.known_def(self.op())?;
                (def.trace)(
                    g,
                    &OpState { name: def.name(), operands, attributes: <_>::default(), results },
                )
            });
            let expected = expected.or_else(|error| self.fail(error))?;
            let sweep = Sweep::new(
                kernel.run,
                kernel.inputs,
                (format, Chip::Wormhole, false),
                &params,
                &expected,
            );
            let Some(worst) = sweep.worst(domain) else {
                return self.fail("the domain holds no input");
            };
            if worst.ulps > bound || worst.ulps.is_nan() {
                let over = format!("{} is over its bound of {bound} ULP", format.name());
                return self.fail(format!("{over} at {worst:?}; `opsmith accuracy` tells why"));
            }
        }
        Ok(())
    }
}
