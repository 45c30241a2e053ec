use super::MeshTensor;
use ir::Result;
use sim::Agreement;

/// For each result, its agreement on the chip where that is worst.
pub fn agreements(actual: &[MeshTensor], expected: &[MeshTensor]) -> Result<Vec<Agreement>> {
    let worst = |(actual, expected): (&MeshTensor, &MeshTensor)| {
        let on_chip = |chip| sim::compare(actual.on_chip(chip), expected.on_chip(chip));
        let mut others = 1..actual.shards().len().max(expected.shards().len());
        others.try_fold(on_chip(0)?, |worst, chip| Ok(worst.worse(on_chip(chip)?)))
    };
    actual.iter().zip(expected).map(worst).collect()
}
