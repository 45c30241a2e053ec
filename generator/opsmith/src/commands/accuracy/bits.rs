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
use sfpu::accuracy::Format;
use sim::{Arch, Tensor};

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
    let mut chip = open(workspace, library)?;
    match &chip {
        Ok(chip) => println!("\nBits, against real kernels: {}, {}", chip.title, chip.arch),
        Err(why) => println!("\nBits, against `digest` alone: {why}"),
    }
    let (Kernel { api, program, pattern, .. }, mut is_same) = (subject.kernel, true);
    for format in Format::ALL {
        let (name, operands) = (format.name(), format.operands(api.inputs.len()));
        let run = |call: sfpu::Call, output: &mut sfpu::Tile| program.run(*pattern, call, output);
        let ours = format.results(&run, false, &subject.params, &operands);
        let recorded = subject.path.digests.iter().find(|it| it.0 == format).map(|it| &it.1);
        let holds = recorded.is_none_or(|recorded| *recorded == digest(&ours));
        is_same &= holds;
        if recorded.is_some() {
            println!("  {name}: `digest` {}", if holds { "holds" } else { "FAILED" });
        }
        let Ok(chip) = &mut chip else { continue };
        match on_chip(chip, subject, format, &operands)? {
            Ok(theirs) => {
                is_same &= print_differences(name, &operands, &ours, &theirs);
                if recorded != Some(&digest(&theirs)) {
                    println!("  To record the chip's: digest.{name} = \"{}\"", digest(&theirs));
                }
            }
            Err(Halt::NotJudged(why)) => println!("  {name}: not judged: {}", why.message),
            Err(Halt::Failed(why)) => return Err(why.into()),
        }
    }
    Ok(is_same)
}

/// A Wormhole, or why there is none.
fn open(workspace: &Workspace, library: &Options) -> Result<Result<Chip, String>> {
    if !chip::is_present() {
        return Ok(Err(NO_CHIP.to_owned()));
    }
    let python = library.python(&workspace.root);
    let python = python.with_context(|| format!("no Python with ttnn is named: {HOW_TO_GET}"))?;
    let chip = Chip::open_with(SERVICE, &python, None, library.timeout(judge::KERNEL_SECONDS))?;
    Ok(match chip.arch {
        Arch::Wormhole => Ok(chip),
        other => Err(format!("the formula is Wormhole's, and the chip is {other}")),
    })
}

fn on_chip(
    chip: &mut Chip,
    Subject { kernel: Kernel { api, .. }, params, .. }: &Subject,
    format: Format,
    operands: &[Vec<f32>],
) -> Result<Result<Vec<f32>, Halt>> {
    let exact = |function: &Function| match function.exact_arguments() {
        arguments if arguments.is_empty() => function.name.value.clone(),
        arguments => format!("{}<{arguments}>", function.name.value),
    };
    let call = json!({
        "header": api.header, "init": exact(&api.init), "function": exact(&api.function),
        "params": params, "dst32": format == Format::F32,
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
