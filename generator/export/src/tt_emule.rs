//! An op's tile kernels as shims in tt-emule.

use super::{Patch, Tree, contains_words};
use crate::cpp_scan::Scan;
use anyhow::{Context, Result, ensure};
use emit::shims::{self, Definition, FOLDER, Header};
use model::tile::ARITHMETIC;
use model::{Model, Spec};
use sfpu::Pattern;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use walkdir::WalkDir;

const LICENSE: &str = "// SPDX-FileCopyrightText: © 2026 Tenstorrent USA, Inc.\n//\n\
    // SPDX-License-Identifier: Apache-2.0\n";
/// The tree has had one script, and later one for each chip.
const SCRIPTS: [&str; 3] = ["regression", "wormhole_regression", "blackhole_regression"];
/// How the shims reach DST, and how older trees do.
const DST: [&str; 2] = ["__emule_compute_ctx().dst", "__emule_dst"];

/// Standard headers that a shared header may lack, and what calls for each.
const LIBRARIES: [(&str, &[&str]); 2] =
    [("<algorithm>", &["std::min", "std::max", "std::clamp"]), ("<cmath>", &["std::"])];

/// What tt-emule's own headers hold.
struct Survey {
    /// The header of each function and enum.
    defined: BTreeMap<String, String>,
    has_context: bool,
}

impl Survey {
    fn of(tree: &Tree) -> Result<Self> {
        tree.original("guards")?;
        let (root, mut survey) =
            (&tree.options.into, Self { defined: [].into(), has_context: false });
        for entry in WalkDir::new(root.join(FOLDER)).sort_by_file_name() {
            let entry = entry?;
            let is_header = entry.path().extension().is_some_and(|it| it == "h" || it == "hpp");
            let path = entry.path().strip_prefix(root)?.to_string_lossy();
            let text = if is_header && entry.path().is_file() { tree.read(&path)? } else { None };
            let Some(text) = text else { continue };
            let scan = Scan::of(&text);
            survey.has_context |= scan.words.contains("__emule_compute_ctx");
            for name in scan.defined.into_iter().chain(scan.enums) {
                survey.defined.entry(name).or_insert_with(|| path.to_string());
            }
        }
        Ok(survey)
    }

    /// What the op needs and the tree lacks. With every kernel shimmed, that is nothing.
    fn missing(&self, model: &Model, spec: &Spec) -> Result<Vec<Definition>> {
        let mut definitions = shims::definitions(model, spec)?;
        definitions.retain(|it| !self.defined.contains_key(&it.name));
        if !definitions.iter().any(|it| it.is_kernel) {
            definitions.clear();
        }
        for definition in definitions.iter_mut().filter(|_| !self.has_context) {
            definition.text = definition.text.replace(DST[0], DST[1]);
        }
        Ok(definitions)
    }
}

pub fn patches(model: &Model, specs: &[&Spec], tree: &Tree) -> Result<Vec<Patch>> {
    let survey = Survey::of(tree)?;
    let is_in_tree =
        |spec: &&Spec| tree.has_exported(&spec.name) || specs.iter().any(|it| it.name == spec.name);
    let everyone = model.specs.iter().filter(is_in_tree);
    let exporter = Exporter { model, tree, survey, everyone: everyone.collect() };
    let patch =
        |spec: &&Spec| exporter.patch(spec).with_context(|| format!("cannot export {}", spec.path));
    specs.iter().map(patch).collect()
}

struct Exporter<'a> {
    model: &'a Model,
    tree: &'a Tree<'a>,
    survey: Survey,
    /// The ops of this export and of earlier ones, which may share a new header.
    everyone: Vec<&'a Spec>,
}

impl Exporter<'_> {
    fn patch(&self, spec: &Spec) -> Result<Patch> {
        let (name, mut patch) = (&spec.name, Patch::new(&spec.name));
        let path = self.model.tiles.get(name).context("it has no `[llk]` table")?;
        if path.kernels().next().is_none() {
            let steps = BTreeSet::from_iter(
                path.steps.iter().filter_map(|step| Some(&step.as_op()?.0.value)),
            );
            patch.note(format!("{name} needs no shim: it is made of {}", ir::join(steps, ", ")));
            return Ok(patch);
        }
        let (missing, mut headers) = (self.survey.missing(self.model, spec)?, BTreeSet::new());
        for kernel in path.kernels() {
            let (api, symbol) = (&kernel.api, &kernel.api.function.name.value);
            let header = format!("{FOLDER}/{}", api.header);
            let is_new = self.tree.read(&header)?.is_none();
            match self.survey.defined.get(symbol) {
                Some(home) => patch.note(format!("{symbol} is already shimmed, in {home}")),
                None if kernel.pattern == Pattern::Composed && !is_new && missing.is_empty() => {
                    patch.note(format!("{name} is already shimmed, in {header}"));
                }
                None => {
                    if let Some(guard) = &api.guard {
                        let branch = format!("\n#if {guard}\n#include \"{}\"\n#endif", api.header);
                        patch.ensure("guards", guard, branch);
                    }
                    headers.insert((api.header.as_str(), is_new));
                }
            }
        }
        if missing.iter().any(|it| it.uses_chip) {
            patch.create(&format!("{FOLDER}/{ARITHMETIC}"), shims::arithmetic(LICENSE));
        }
        for &(header, is_new) in &headers {
            let file = format!("{FOLDER}/{header}");
            if is_new {
                patch.create(&file, self.new_header(header)?);
                continue;
            }
            for definition in missing.iter().filter(|it| it.header == header) {
                patch.insert_into(
                    &file,
                    "shim",
                    &definition.name,
                    format!("{}\n", definition.text),
                );
            }
            let text = self.tree.read(&file)?.unwrap_or_default();
            let is_used = |words: &[&str]| {
                let mut own = missing.iter().filter(|it| it.header == header);
                own.any(|it| words.iter().any(|word| it.text.contains(word)))
            };
            let arithmetic = format!("\"jit_hw/{ARITHMETIC}\"");
            for (library, words) in
                LIBRARIES.into_iter().chain([(&*arithmetic, &["vector_unit::"][..])])
            {
                if is_used(words) && !contains_words(&text, library) {
                    patch.insert_into(
                        &file,
                        "shim_include",
                        library,
                        format!("#include {library}"),
                    );
                }
            }
        }
        if !headers.is_empty() {
            self.regression(spec, &mut patch)?;
            let summary = headers
                .iter()
                .any(|it| it.1)
                .then_some(", and give each new file its summary there");
            patch.note(format!(
                "refresh the symbol index with `python3 scripts/gen_structure.py --write`{}",
                summary.unwrap_or_default()
            ));
        }
        Ok(patch)
    }

    fn new_header(&self, path: &str) -> Result<String> {
        let mut header = Header::default();
        for spec in &self.everyone {
            let missing = self.survey.missing(self.model, spec)?;
            header.add(self.model, spec, path, missing);
        }
        let summaries = header.specs.iter().map(|spec| spec.summary.trim_end_matches('\\'));
        header.text(path, LICENSE, &Vec::from_iter(summaries))
    }

    fn regression(&self, spec: &Spec, patch: &mut Patch) -> Result<()> {
        let library = spec.device.as_ref().map(|op| &self.model.devices[op].library.value.python);
        let function = library.and_then(|it| it.rsplit('.').next()).unwrap_or(&spec.name);
        let mut kernels = self.model.tiles[&spec.name].kernels();
        let is_running = kernels.any(|kernel| kernel.pattern == Pattern::Running);
        let (prefix, variable, folder) =
            if is_running { ("reduce", "REDUCE", "reduce") } else { ("elt", "ELT", "eltwise") };
        let entry = format!("\"{prefix}_test_{}\"", spec.name);
        let scripts = SCRIPTS.into_iter().filter_map(|it| Some((it, self.tree.original(it).ok()?)));
        let mut scripts: Vec<_> = scripts.collect();
        ensure!(
            !scripts.is_empty(),
            "the tree has no scripts/run_ttnn_pytests.sh, and none for a chip"
        );
        let runs_it = |line: &str| {
            let mut tests = line.split("::").skip(1).filter_map(|it| it.split('"').next());
            !line.starts_with('#')
                && (line.contains(&entry) || tests.any(|it| is_test_of(it, function)))
        };
        scripts.retain(|(_, text)| !text.lines().any(runs_it));
        let found = tests_of(function, folder)?;
        let guess = [format!("test_unary.py::test_{function}")];
        let tests = if found.is_empty() { &guess } else { &found[..] };
        let tests = ir::join(tests.iter().map(|it| format!("\"${variable}_TEST_DIR/{it}\"")), " ");
        for (script, _) in &scripts {
            patch.ensure(script, &entry, format!("run_pytest {entry} {tests}\n\n"));
        }
        if found.is_empty() && !scripts.is_empty() {
            patch.note(format!(
                "the test of the regression entry {entry} is a guess; with TT_METAL_DIR set, it is looked up in that checkout"
            ));
        }
        Ok(())
    }
}

/// As `test_elu`, `test_unary_elu` and `test_elu_allclose` are, for `elu`.
fn is_test_of(test: &str, function: &str) -> bool {
    let named = format!("{test}_");
    named.contains(&format!("_{function}_")) && !named.contains(&format!("_{function}_bw_"))
}

/// The function's tests in the checkout of tt-metal that tt-emule's scripts use, as `file::test`.
fn tests_of(function: &str, folder: &str) -> Result<Vec<String>> {
    let Some(root) = std::env::var_os("TT_METAL_DIR") else { return Ok(Vec::new()) };
    let folder = Path::new(&root).join("tests/ttnn/unit_tests/operations").join(folder);
    let mut tests = Vec::new();
    for entry in WalkDir::new(folder).max_depth(1).sort_by_file_name() {
        let entry = entry.context("cannot read the tests under TT_METAL_DIR")?;
        let file = entry.file_name().to_string_lossy();
        if file.strip_suffix(".py").is_some_and(is_word) {
            let text = std::fs::read_to_string(entry.path())?;
            let names = text.lines().filter_map(|it| it.strip_prefix("def ")?.split('(').next());
            let own = names
                .filter(|it| it.starts_with("test_") && is_word(it) && is_test_of(it, function));
            tests.extend(own.map(|name| format!("{file}::{name}")));
        }
    }
    Ok(tests)
}

fn is_word(text: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}
