//! The generated crate's test program: a test `op::layer` for each layer of each op.

use super::{Outcome, Suite};
use crate::Catalogue;
use libtest_mimic::{Arguments, Trial};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, io};

/// With this flag and an op, the program runs that op's tests and prints a [`Report`] as JSON.
pub const REPORT: &str = "--report";

/// By layer.
pub type Report = BTreeMap<String, Outcome>;

/// What to test of one op. It is part of the op's description under `tests/torch`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Manifest {
    /// `ttir.x` or `ttnn.x`.
    pub op: String,
    pub layers: Vec<String>,
    /// For each rejected module, part of its message.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// The tile kernel's bound in each format.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub max_ulp: BTreeMap<String, f64>,
    /// The inputs for which the bounds hold. An end that is open is absent.
    #[serde(skip_serializing_if = "is_open")]
    pub domain: [Option<f64>; 2],
}

fn is_open(domain: &[Option<f64>; 2]) -> bool {
    *domain == [None; 2]
}

/// The files of one op.
struct Files {
    manifest: Manifest,
    cases: String,
    rejected: String,
    composites: String,
}

impl Files {
    fn read(tests: &Path, spec: &str) -> io::Result<Self> {
        let read = |path: String| {
            let named = |cause| {
                io::Error::other(format!("cannot read {}: {cause}", tests.join(&path).display()))
            };
            fs::read_to_string(tests.join(&path)).map_err(named)
        };
        let manifest: Manifest = serde_json::from_str(&read(format!("torch/{spec}.json"))?)?;
        let read_if = |is_there: bool, path| if is_there { read(path) } else { Ok(String::new()) };
        Ok(Self {
            cases: read(format!("lit/{spec}.mlir"))?,
            rejected: read_if(!manifest.reasons.is_empty(), format!("lit/{spec}.invalid.mlir"))?,
            composites: read_if(
                manifest.layers.iter().any(|it| it == "composites"),
                format!("composites/{spec}.mlir"),
            )?,
            manifest,
        })
    }

    fn test(&self, catalogue: &Catalogue, layer: &str) -> Outcome {
        let Self { manifest, cases, rejected, composites } = self;
        Suite { catalogue, manifest, cases, rejected, composites }.test(layer)
    }
}

fn report(catalogue: &Catalogue, files: &Files) -> io::Result<ExitCode> {
    let layers = files.manifest.layers.iter();
    let report: Report =
        layers.map(|layer| (layer.clone(), files.test(catalogue, layer))).collect();
    serde_json::to_writer(io::stdout(), &report)?;
    Ok(ExitCode::SUCCESS)
}

/// Runs the tests of the ops that are described under `tests` in the `package` folder.
pub fn harness(catalogue: &'static Catalogue, package: &str) -> io::Result<ExitCode> {
    let tests = Path::new(package).join("tests");
    if let [_, flag, spec] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == REPORT
    {
        return report(catalogue, &Files::read(&tests, spec)?);
    }
    let (mut trials, mut untested) =
        (Vec::new(), BTreeSet::from_iter(catalogue.ttir.iter().map(|op| op.def.name())));
    for entry in tests.join("torch").read_dir()? {
        let name = entry?.file_name();
        let Some(spec) = name.to_str().and_then(|name| name.strip_suffix(".json")) else {
            continue;
        };
        // A file that is not ours may lie here too. One of ours that is lost fails the last test.
        let Ok(files) = Files::read(&tests, spec).map(Arc::new) else { continue };
        untested.remove(files.manifest.op.as_str());
        for layer in files.manifest.layers.clone() {
            let files = files.clone();
            trials.push(Trial::test(format!("{spec}::{layer}"), move || {
                Ok(files.test(catalogue, &layer)?)
            }));
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    trials.push(Trial::test("every_op_has_its_files", move || match untested.first() {
        Some(op) => Err(format!("the files of {op} cannot be read: run `opsmith generate`").into()),
        None => Ok(()),
    }));
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
