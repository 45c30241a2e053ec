//! Holds a kernel to the real one's bits: on a chip if there is one, and by its digest.

use super::Subject;
use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Context, Result};
use backend::chip::{self, Chip, HOW_TO_GET, Halt, NO_CHIP, Service};
use backend::digest;
use backend::run::MeshTensor;
use ir::DType;
use judge::library::Options;
use model::tile::{Function, Kernel};
use serde_json::json;
use sfpu::accuracy::{Format, Trial};
use sim::Tensor;

const SERVICE: Service = Service {
    name: "tile_sweep",
    scripts: &[
        ("tile_launcher.py", support::embed!("support/chip/tile_launcher.py")),
        ("tile_sweep.py", support::embed!("support/chip/tile_sweep.py")),
    ],
};
const SHOWN_REGIONS: usize = 8;

/// Whether nothing that could be compared differs.
pub fn compare(subject: &Subject, workspace: &Workspace, library: &Options) -> Result<bool> {
    let mut chip = open(subject.chip, workspace, library)?;
    match &chip {
        Ok(chip) => println!("\nBits, against real kernels: {}, {}", chip.title, chip.arch),
        Err(why) => println!("\nBits, against `digest` alone: {why}"),
    }
    let (has_approx, mut is_same) = (subject.kernel.program.reads(sfpu::Source::Approx), true);
    for trial in Trial::all().filter(|it| it.chip == subject.chip && (has_approx || !it.approx)) {
        is_same &= compare_in(trial, subject, chip.as_mut().ok())?;
    }
    Ok(is_same)
}

fn compare_in(trial: Trial, subject: &Subject, mut chip: Option<&mut Chip>) -> Result<bool> {
    let (kernels, key, mut is_same) = (subject.path.float_functions(), trial.key(), true);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for kernel @ Kernel { api, program, pattern, .. } in kernels {
        let operands = trial.format.operands(api.inputs.len());
        let params =
            subject.params.get(..api.params.len()).context("a part has its own `params`")?;
        let run = |call: sfpu::Call, output: &mut sfpu::Tile| program.run(*pattern, call, output);
        let own = trial.format.results(&run, (trial.chip, trial.approx), params, &operands);
        ours.extend(&own);
        let Some(chip) = &mut chip else { continue };
        let title =
            if kernels.len() > 1 { format!("{key}, {}", api.tile.value) } else { key.clone() };
        match on_chip(chip, (kernel, params), trial, &operands)? {
            Ok(real) => {
                is_same &= print_differences(&title, &operands, &own, &real);
                theirs.extend(real);
            }
            Err(Halt::NotJudged(why)) => println!("  {title}: not judged: {}", why.message),
            Err(Halt::Failed(why)) => return Err(why.into()),
        }
    }
    let recorded = subject.path.digests.iter().find(|it| it.0 == trial).map(|it| &it.1);
    if let Some(holds) = recorded.map(|it| *it == digest(&ours)) {
        println!("  {key}: `digest` {}", if holds { "holds" } else { "FAILED" });
        is_same &= holds;
    }
    if !theirs.is_empty() && theirs.len() == ours.len() && recorded != Some(&digest(&theirs)) {
        println!("  To record the chip's: digest.{} = \"{}\"", trial.name(), digest(&theirs));
    }
    Ok(is_same)
}

/// Such a chip, or why there is none.
fn open(
    wanted: sfpu::Chip,
    workspace: &Workspace,
    library: &Options,
) -> Result<Result<Chip, String>> {
    if !chip::is_present() {
        return Ok(Err(NO_CHIP.to_owned()));
    }
    let python = library.python(&workspace.root);
    let python = python.with_context(|| format!("no Python with ttnn is named: {HOW_TO_GET}"))?;
    let chip = Chip::open_with(SERVICE, &python, None, library.timeout(judge::KERNEL_SECONDS))?;
    Ok(match chip.arch {
        arch if wanted == backend::vector_unit(arch) => Ok(chip),
        other => Err(format!("the chip is {other}, which `--arch {}` compares with", other.name())),
    })
}

fn on_chip(
    chip: &mut Chip,
    (Kernel { api, .. }, params): (&Kernel, &[u32]),
    Trial { format, approx, .. }: Trial,
    operands: &[Vec<f32>],
) -> Result<Result<Vec<f32>, Halt>> {
    let named = |function: &Function| match function.arguments(approx) {
        arguments if arguments.is_empty() => function.name.value.clone(),
        arguments => format!("{}<{arguments}>", function.name.value),
    };
    let call = json!({
        "header": api.header, "init": named(&api.init), "function": named(&api.function),
        "params": params, "dst32": format == Format::F32, "approx": approx,
    });
    let tensors = operands.iter().map(|values| {
        let bytes = Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes()));
        Ok(MeshTensor::per_chip(vec![Tensor::from_bytes(&[values.len()], DType::I32, &bytes)?]))
    });
    Ok(match chip.call(&call, &tensors.collect::<Result<Vec<_>>>()?)? {
        Ok(results) => {
            let bytes =
                results.first().context("the chip gave no result")?.on_chip(0).to_bytes()?;
            Ok(bytes.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)).collect())
        }
        Err(halt) => Err(halt),
    })
}

/// Whether there are none. A region is a run of binades of the first operand that each have some.
fn print_differences(name: &str, operands: &[Vec<f32>], ours: &[f32], theirs: &[f32]) -> bool {
    let is_same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    let differing = Vec::from_iter((0..ours.len()).filter(|&at| !is_same(ours[at], theirs[at])));
    match differing.len() {
        0 => println!("  {name}: ok, on all {} inputs", ours.len()),
        count => println!("  {name}: FAILED, on {count} of {} inputs", ours.len()),
    }
    let binade = |at: usize| operands[0][at].to_bits() >> 23;
    let is_near =
        |&a: &usize, &b: &usize| binade(b) - binade(a) <= 1 && binade(a) >> 8 == binade(b) >> 8;
    let regions = Vec::from_iter(differing.chunk_by(is_near));
    for region in regions.iter().take(SHOWN_REGIONS) {
        let [first, last] = [region[0], region[region.len() - 1]];
        let inputs = ir::join(operands.iter().map(|it| format!("{:?}", it[first])), " and ");
        println!(
            "    {} from {:?} to {:?}: {inputs} gives {:?}, and {:?} on the chip",
            region.len(),
            operands[0][first],
            operands[0][last],
            ours[first],
            theirs[first]
        );
    }
    if regions.len() > SHOWN_REGIONS {
        println!("    and {} more regions", regions.len() - SHOWN_REGIONS);
    }
    differing.is_empty()
}
