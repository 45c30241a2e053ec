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
    /// The digest of the real kernel's results for each chip and format, such as `wormhole.f32`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
    /// The inputs for which the bounds hold. An end that is open is absent.
    #[serde(skip_serializing_if = "is_open")]
    pub domain: [Option<f64>; 2],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<Rewrite>,
}

/// One of the op's folds or patterns.
#[derive(Deserialize, Serialize)]
pub struct Rewrite {
    pub name: String,
    /// The spec's own op, or its device op.
    pub on: String,
    pub path: String,
    /// Not stored, since a comment in the spec would then change the generated files.
    #[serde(skip)]
    pub line: Option<usize>,
    /// The ops that it looks for.
    pub ops: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<String>,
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
    stablehlo: String,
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
        let of_layer = |layer: &str| {
            read_if(manifest.layers.iter().any(|it| it == layer), format!("{layer}/{spec}.mlir"))
        };
        Ok(Self {
            cases: read(format!("lit/{spec}.mlir"))?,
            rejected: read_if(!manifest.reasons.is_empty(), format!("lit/{spec}.invalid.mlir"))?,
            composites: of_layer("composites")?,
            stablehlo: of_layer("stablehlo")?,
            manifest,
        })
    }

    fn test(&self, catalogue: &Catalogue, layer: &str) -> Outcome {
        let Self { manifest, cases, rejected, composites, stablehlo } = self;
        Suite { catalogue, manifest, cases, rejected, composites, stablehlo }.test(layer)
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
    let (arguments, filters) = arguments();
    if filters.len() > 1 {
        let fits = |name: &str, filter: &String| {
            if arguments.exact { name == filter } else { name.contains(filter) }
        };
        trials.retain(|trial| filters.iter().any(|filter| fits(trial.name(), filter)));
    }
    Ok(libtest_mimic::run(&arguments, trials).exit_code())
}

/// `cargo test` takes any number of filters, where `libtest_mimic` takes one.
fn arguments() -> (Arguments, Vec<String>) {
    const WITH_VALUES: [&str; 6] =
        ["--skip", "--test-threads", "--color", "--format", "--logfile", "-Z"];
    let (mut options, mut filters) = (Vec::<String>::new(), Vec::new());
    for word in std::env::args() {
        let is_option =
            word.starts_with('-') || options.last().is_none_or(|it| WITH_VALUES.contains(&&**it));
        if is_option { &mut options } else { &mut filters }.push(word);
    }
    let filter = filters.first().filter(|_| filters.len() == 1).cloned();
    (Arguments { filter, ..Arguments::from_iter(options) }, filters)
}
