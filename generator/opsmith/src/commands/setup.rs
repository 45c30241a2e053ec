//! `opsmith setup`: makes the Python that the judges run in.

use anstream::println;
use anyhow::{Context, Result, bail, ensure};
use backend::chip;
use std::path::Path;
use std::process::{Command, Stdio};

/// The release that the specs were audited against. Its wheel needs Python 3.12.
const TTNN: &str = "ttnn==0.81.1";
/// Each program that can make such a Python, with its arguments up to the folder.
const MAKERS: [(&str, &[&str]); 3] = [
    (
        "micromamba",
        &[
            "create",
            "--yes",
            "--channel=conda-forge",
            "python=3.12",
            "pip",
            "pytorch-cpu",
            "--prefix",
        ],
    ),
    ("uv", &["venv", "--no-project", "--seed", "--python=3.12"]),
    ("python3.12", &["-m", "venv"]),
];
const KERNELS: &str = "\
Real kernels need a card, or else Tenstorrent's simulator and kernel compiler:
  ttsim   Take libttsim.so for your chip from the releases of tenstorrent/ttsim, and
          name it in TT_METAL_SIMULATOR.
  SFPI    Tenstorrent's installer puts it in /opt/tenstorrent/sfpi. So does a release
          of tenstorrent/sfpi, unpacked there.
docs/judges.md has the details.";

pub fn run() -> Result<()> {
    let folder = chip::environment_folder();
    let python = folder.join("bin/python");
    if !python.exists() {
        make(&folder)?;
    }
    execute(Command::new(&python).args(["-m", "pip", "install", "--quiet", TTNN, "torch"]))?;
    println!("PyTorch and the mock chip will judge, in {}.\n", python.display());
    match chip::is_present() {
        true => {
            println!("Real kernels will judge too: there is a card, or TT_METAL_SIMULATOR is set.")
        }
        false => println!("{KERNELS}"),
    }
    Ok(())
}

fn make(folder: &Path) -> Result<()> {
    let is_installed =
        |program| Command::new(program).arg("--version").stdout(Stdio::null()).status().is_ok();
    let Some((program, arguments)) = MAKERS.into_iter().find(|(program, _)| is_installed(*program))
    else {
        bail!("ttnn needs Python 3.12: install one of {}", ir::join(MAKERS.map(|it| it.0), ", "));
    };
    // What an interrupted run has left would pass for a whole environment.
    let made = execute(Command::new(program).args(arguments).arg(folder));
    made.inspect_err(|_| _ = std::fs::remove_dir_all(folder))
}

fn execute(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command
        .stdout(std::io::stderr())
        .status()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed, for the reason above");
    Ok(())
}
