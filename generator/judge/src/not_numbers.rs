//! Takes out of a comparison the elements on which NaN leaves the two sides free to differ.

use backend::run::MeshTensor;
use ir::{Result, TensorType};
use sim::{Graph, Traced};

/// Which elements those are, given the golden's values and then the judge's.
pub type IsOpen = for<'g> fn(&'g Graph, Traced<'g>, Traced<'g>) -> Traced<'g>;

pub fn is_nan<'g>(g: &'g Graph, x: Traced<'g>) -> Traced<'g> {
    g.ne(x, x)
}

pub fn is_nan_for_infinity<'g>(g: &'g Graph, x: Traced<'g>, other: Traced<'g>) -> Traced<'g> {
    g.and(is_nan(g, x), g.eq(g.abs(other), f64::INFINITY))
}

/// `actual`, with the value of `expected` in each element that is open.
pub fn settled(
    actual: Vec<MeshTensor>,
    expected: &[MeshTensor],
    is_open: Option<IsOpen>,
) -> Result<Vec<MeshTensor>> {
    let Some(is_open) = is_open.filter(|_| actual.len() == expected.len()) else {
        return Ok(actual);
    };
    let each = actual.iter().zip(expected).map(|(actual, expected)| {
        let shards = actual.shards().iter().enumerate().map(|(chip, actual)| {
            let (g, expected) = (Graph::default(), expected.on_chip(chip));
            if !expected.dtype().is_float() || expected.shape() != actual.shape() {
                return Ok(actual.clone());
            }
            let [ours, theirs] = [expected, actual]
                .map(|it| g.input(&TensorType::new(it.shape().to_vec(), it.dtype())));
            let output =
                g.cast(g.select(is_open(&g, ours, theirs), ours, theirs), actual.dtype()).id();
            Ok(sim::evaluate(&g, &[vec![expected.clone(), actual.clone()]], &[output])?
                .concat()
                .remove(0))
        });
        shards.collect::<Result<_>>().map(MeshTensor::per_chip)
    });
    each.collect()
}
