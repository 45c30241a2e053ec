//! `opsmith export`

use crate::workspace::Workspace;
use anstream::eprintln;
use anyhow::{Result, anyhow, ensure};
use clap::{Args, Subcommand};
use export::dialect::{Bundle, irdl, ods, python, with_bundle};
use export::{Options, Patch, Tree};
use judge::{Docket, Panel, Word};
use model::{Model, Spec};
use std::collections::BTreeSet;

const EXAMPLES: &str = "\
Examples:
  opsmith export tt-mlir NAME --into ../tt-mlir              Add the op, or bring it up to date
  opsmith export tt-mlir NAME --into ../tt-mlir --dry-run    Print the patch instead
  opsmith export tt-mlir NAME --into ../tt-mlir --remove     Take the op out again
  opsmith export tt-mlir NAME --into ../tt-mlir --adopt      Take over an op that the tree has";

const DIALECT_EXAMPLES: &str = "\
Examples:
  opsmith export TARGET --dialect NAME --into out              Write it, or bring it up to date
  opsmith export TARGET --dialect NAME --into out --dry-run    Print the patch instead";

#[derive(Subcommand)]
pub enum Target {
    /// Add ops to a checkout of tt-mlir
    #[command(after_help = EXAMPLES)]
    TtMlir {
        #[command(flatten)]
        ops: Ops,
        #[command(flatten)]
        layers: export::tt_mlir::Selection,
    },
    /// Add the shims of ops' tile kernels to a checkout of tt-emule
    #[command(after_help = ir::join(EXAMPLES.lines().filter(|it| !it.contains("--adopt")), "\n").replace("tt-mlir", "tt-emule"))]
    TtEmule(Ops),
    /// Write a dialect as a CMake project for MLIR: TableGen, C++, an -opt tool and lit tests
    #[command(after_help = DIALECT_EXAMPLES.replace("TARGET", "ods"))]
    Ods(Dialect),
    /// Write a dialect as one file for `mlir-opt --irdl-file`
    #[command(after_help = DIALECT_EXAMPLES.replace("TARGET", "irdl"))]
    Irdl(Dialect),
    /// Write a dialect as a Python package on `mlir.dialects.ext`
    #[command(after_help = DIALECT_EXAMPLES.replace("TARGET", "python"))]
    Python {
        #[command(flatten)]
        dialect: Dialect,
        /// The package that holds MLIR's Python bindings, such as torch_mlir
        #[arg(long, value_name = "NAME", default_value = "mlir")]
        package: String,
    },
}

#[derive(Args)]
pub struct Dialect {
    /// A dialect of the workspace, or ttir. The others that it needs come with it
    #[arg(long, value_name = "NAME")]
    dialect: String,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct Ops {
    /// The ops
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Take out what an earlier export wrote for these ops
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    judges: judge::Options,
}

pub fn run(workspace: &Workspace, target: &Target) -> Result<()> {
    match target {
        Target::TtMlir { ops, layers } => {
            let tree = Tree::open(&ops.options, "tt-mlir")?.composing(export::tt_mlir::compose);
            ops.export(workspace, tree, |model, specs, tree| {
                let sampler = |spec: &Spec| Docket::samples(&workspace.root, &spec.name);
                export::tt_mlir::patches(model, specs, tree, layers, &sampler)
            })
        }
        Target::TtEmule(ops) => {
            ops.export(workspace, Tree::open(&ops.options, "tt-emule")?, export::tt_emule::patches)
        }
        Target::Ods(dialect) => dialect.export(workspace, "ods", ods::patch),
        Target::Irdl(dialect) => dialect.export(workspace, "irdl", irdl::patch),
        Target::Python { dialect, package } => {
            dialect.export(workspace, "python", |bundle| python::patch(bundle, package))
        }
    }
}

impl Dialect {
    fn export(
        &self,
        workspace: &Workspace,
        target: &str,
        patch: impl FnOnce(&Bundle) -> Result<Patch>,
    ) -> Result<()> {
        let patch = with_bundle(&workspace.load()?.into_model()?, &self.dialect, patch)?;
        Tree::open_or_start(&self.options, target)?.apply(&[patch])
    }
}

impl Ops {
    fn export(
        &self,
        workspace: &Workspace,
        tree: Tree,
        patches: impl FnOnce(&Model, &[&Spec], &Tree) -> Result<Vec<Patch>>,
    ) -> Result<()> {
        let mut seen = BTreeSet::new();
        let names = self.names.iter().filter(|name| seen.insert(*name));
        if self.remove {
            let removal = |name: &String| match tree.has_exported(name) {
                true => Ok(Patch::new(name)),
                false => Err(anyhow!("{name} was not exported into this tree")),
            };
            let removals = names.map(removal).collect::<Result<Vec<_>>>()?;
            return tree.apply(&removals);
        }
        let model = workspace.load()?.into_model()?;
        let specs = names.map(|name| spec(&model, name)).collect::<Result<Vec<_>>>()?;
        let patches = patches(&model, &specs, &tree)?;
        let mut panel = Panel::new(&self.judges, &workspace.root);
        for Spec { name, .. } in specs {
            let docket = Docket::of_layers(&workspace.root, name)?.with_cases()?;
            let [mut own, judged] = panel.all_rows(&docket)?;
            if let Some(lacking) = docket.live.lacking_op() {
                eprintln!(
                    "note: {name}: our own layers are not checked, since no spec here defines {lacking}"
                );
                own.clear();
            }
            let failures = judge::print_failures(&own) + judge::print_failures(&judged);
            ensure!(
                failures == 0,
                "`{name}` fails in {failures} of its rows, so nothing was exported"
            );
            let unchecked = judged.iter().filter(|row| row.word == Word::NotChecked);
            unchecked.for_each(|row| {
                eprintln!("note: {name}: {} not checked, by {}", row.title, row.detail)
            });
        }
        tree.apply(&patches)
    }
}

fn spec<'a>(model: &'a Model, name: &str) -> Result<&'a Spec> {
    model.spec(name).ok_or_else(|| {
        let distance = |spec: &&Spec| strsim::damerau_levenshtein(&spec.name, name);
        let close = model.specs.iter().min_by_key(distance).filter(|spec| distance(spec) <= 2);
        let hint = close.map(|spec| format!(": did you mean {}?", spec.name));
        anyhow!("there is no spec for {name}{}", hint.unwrap_or_default())
    })
}
