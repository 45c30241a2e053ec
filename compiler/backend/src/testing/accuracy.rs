//! The generated test of a spec's `max_ulp`.

use crate::testing::{Outcome, Suite};
use ir::{DType, OpState, Result, TensorType, ensure, error};
use sfpu::accuracy::{EVERYWHERE, Format, Sweep};
use sim::{Graph, Tensor, Traced};

/// What `formula` gives in f64 on each of the format's inputs, which it gets as rows of a tile.
pub fn f64_reference(
    format: Format,
    formula: &dyn for<'g> Fn(&'g Graph, Traced<'g>) -> Result<Vec<Traced<'g>>>,
) -> Result<Vec<f64>> {
    let inputs = format.inputs();
    let shape = vec![inputs.len() / sfpu::SIDE, sfpu::SIDE];
    let values: Vec<_> = inputs.iter().map(|&input| ir::Number::Float(input.into())).collect();
    let tensor = Tensor::from_values(&shape, DType::F64, &values)?;
    let g = Graph::on_mesh([1, 1]);
    let outputs = formula(&g, g.input(&TensorType::new(shape, DType::F64)))?;
    let output = outputs.first().ok_or_else(|| error!("the op has no values"))?;
    let values = sim::evaluate(&g, &[vec![tensor]], &[output.id()])?[0][0].values()?;
    ensure!(values.len() == inputs.len(), "the op does not give one value for each input");
    Ok(values.into_iter().map(|value| value.to_f64()).collect())
}

impl Suite<'_> {
    /// In the exact mode, the tile kernel is within each bound of the golden formula.
    pub(super) fn max_ulp(&self) -> Outcome {
        let kernel = self.catalogue.tile_op(self.op()).and_then(|op| op.float);
        let Some(kernel) = kernel else { return self.fail("a bound needs a float kernel") };
        let params: Vec<_> = kernel.params.iter().filter_map(|param| param.default).collect();
        let domain = [0, 1].map(|end| self.manifest.domain[end].unwrap_or(EVERYWHERE[end]));
        for (name, &bound) in &self.manifest.max_ulp {
            let Some(format) = Format::ALL.into_iter().find(|it| it.name() == name) else {
                return self.fail(format_args!("there is no format `{name}`"));
            };
            let expected = f64_reference(format, &|g, input| {
                let (operands, results) = (vec![input], vec![input.ty().into()]);
                let def = self.catalogue.known_def(self.op())?;
                (def.trace)(
                    g,
                    &OpState { name: def.name(), operands, attributes: <_>::default(), results },
                )
            });
            let expected = expected.or_else(|error| self.fail(error))?;
            let sweep = Sweep::new(kernel.run, (format, false), &params, &expected);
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
