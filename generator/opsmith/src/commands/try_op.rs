//! `opsmith try`: a spec's cases, or a file, straight from the model.

use super::{try_dialect, watch};
use crate::workspace::Workspace;
use anstream::{eprintln, print, println};
use anyhow::{Context, Result, anyhow, ensure};
use backend::passes::{self, Options};
use backend::stablehlo;
use backend::view::View;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ir::Module;
use judge::live::trial::{self, Trial};
use judge::live::{self, Live};
use judge::{Docket, Panel, Word};
use model::Shelf;
use rayon::prelude::*;
use std::borrow::Cow;

const EXAMPLES: &str = "\
Examples:
  opsmith try NAME                       Run the cases through every layer, and past every judge
  opsmith try NAME --quick               Stop before the judges
  opsmith try NAME --watch               Do so again whenever a spec is saved
  opsmith try NAME --emit python,cpp     Print the emitted code
  opsmith try model.mlir --emit ttnn     Lower a file with the specs as they are now
  opsmith try input.mlir --my-pass       Run passes, as `opc opt` would";

const SEPARATOR: &str = "// -----";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The op; or a .mlir file, whose modules `// -----` may part; or - for stdin
    #[arg(value_name = "NAME|FILE", allow_hyphen_values = true)]
    subject: String,
    /// Print these instead of the layers' verdicts
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = view_parser())]
    emit: Vec<View>,
    /// Run again whenever a file under specs/ changes
    #[arg(long)]
    watch: bool,
    /// Stop after our own layers, and ask no judge
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    options: judge::Options,
    /// For a file, passes and the other flags of `opc opt`
    #[arg(value_name = "PASS", allow_hyphen_values = true)]
    flags: Vec<std::ffi::OsString>,
}

fn view_parser() -> impl TypedValueParser<Value = View> {
    let named = |name: String| View::ALL.into_iter().find(|view| view.name() == name);
    PossibleValuesParser::new(View::ALL.map(View::name))
        .try_map(move |name| named(name).ok_or("there is no such output"))
}

pub fn run(workspace: &Workspace, arguments: &Arguments) -> Result<()> {
    let Arguments { subject, emit, watch, quick, options, flags } = arguments;
    // As in a RUN line, flags may come before the file.
    if subject.starts_with('-') && subject != "-" {
        return try_dialect::file(workspace, subject, flags);
    }
    let is_file = subject == "-" || subject.ends_with(".mlir");
    if *watch {
        ensure!(subject != "-", "--watch cannot read stdin twice; name a file");
        let file = is_file.then(|| subject.into());
        let paths = Vec::from_iter(file.into_iter().chain([workspace.root.join("specs")]));
        let is_judged = !quick
            && !is_file
            && emit.is_empty()
            && !try_dialect::is_for(workspace, subject, false);
        return watch::rerun(
            &paths,
            options.library.python(&workspace.root).filter(|_| is_judged).as_deref(),
        );
    }
    let has_passes = is_file && !flags.is_empty();
    if emit.is_empty() && (has_passes || try_dialect::is_for(workspace, subject, is_file)) {
        ensure!(is_file || flags.is_empty(), "passes run on a .mlir file, and `{subject}` is none");
        return match is_file {
            true => try_dialect::file(workspace, subject, flags),
            false => try_dialect::spec(workspace, subject),
        };
    }
    ensure!(flags.is_empty(), "unexpected `{}`: passes go with a .mlir file", flags[0].display());
    match (is_file, &emit[..]) {
        (true, _) => try_file(&mut Shelf::open(&workspace.root)?, subject, emit),
        (false, []) => try_spec(workspace, subject, (!quick).then_some(options)),
        (false, _) => show_spec(&mut Shelf::open(&workspace.root)?, subject, emit),
    }
}

fn show_spec(shelf: &mut Shelf, name: &str, views: &[View]) -> Result<()> {
    shelf.path_of(name)?;
    let shown = live::with(shelf, Some(name), trial::needs(name), |live| {
        let modules = Trial::new(live, name).modules()?;
        modules
            .iter()
            .map(|it| show(it, views, live, Options::AS_WRITTEN))
            .collect::<ir::Result<Vec<_>>>()
    })?;
    print!(
        "{}",
        shown.map_err(|error| anyhow!("{}", error.message))?.join(&format!("{SEPARATOR}\n"))
    );
    Ok(())
}

/// Gives the number that failed.
pub fn print_layers(docket: &Docket) -> usize {
    let (spec, count) = (docket.spec, docket.spec.runs.len());
    println!("{}: {}", spec.path, spec.summary);
    println!("\nLayers, on {count} {}", if count == 1 { "case" } else { "cases" });
    judge::print(&docket.layers)
}

fn try_spec(workspace: &Workspace, name: &str, options: Option<&judge::Options>) -> Result<()> {
    // Our own rows do not wait for the edge cases to be made.
    let docket = Docket::of_layers(&workspace.root, name)?;
    let failures = print_layers(&docket);
    ensure!(failures == 0, "`{name}` fails in {failures} of its layers");
    let has_run =
        docket.layers.iter().any(|row| matches!(row.word, Word::SelfChecked | Word::Emitted));
    ensure!(has_run, "no layer runs without a build; use `opsmith add-op {name}`");
    if let Some(options) = options {
        let (_, failures) = Panel::new(options, &workspace.root).report(&docket.with_cases()?)?;
        ensure!(failures == 0, "`{name}` fails in {failures} of its rows");
    }
    Ok(())
}

/// A module that fails leaves its place in the output empty, and the others go on.
fn try_file(shelf: &mut Shelf, file: &str, views: &[View]) -> Result<()> {
    let text = match file {
        "-" => std::io::read_to_string(std::io::stdin()),
        _ => std::fs::read_to_string(file),
    };
    let modules = ir::split_input(&text.with_context(|| format!("cannot read {file}"))?);
    let views = if views.is_empty() { &[View::Ttir] } else { views };
    let on_tiles = views.contains(&View::Ttkernel);
    let mut needs: Vec<_> =
        modules.iter().flatten().flat_map(|it| live::needs_of(it, on_tiles)).collect();
    if views.iter().any(|view| view.is_on_device()) {
        needs.extend(shelf.with_keys(&["fuses", "folds", "patterns"]));
    }
    let functions = modules.iter().flatten().flat_map(Module::functions);
    if functions.flat_map(|it| it.children()).any(stablehlo::is_stablehlo) {
        needs.extend(shelf.with_keys(&["stablehlo", "composites"]));
    }
    let shown: Vec<_> = live::with(shelf, None, needs, |live| {
        modules
            .par_iter()
            .map(|it| show(it.as_ref().map_err(Clone::clone)?, views, live, Options::default()))
            .collect()
    })?;
    for (index, outcome) in shown.iter().enumerate() {
        if index > 0 {
            println!("{SEPARATOR}");
        }
        match outcome {
            Ok(text) => print!("{text}"),
            Err(error) => eprintln!("{}", error.in_file(file)),
        }
    }
    let failed = shown.iter().filter(|outcome| outcome.is_err()).count();
    ensure!(failed == 0, "{failed} of the {} modules in {file} failed", shown.len());
    Ok(())
}

fn show(module: &Module, views: &[View], live: Live, options: Options) -> ir::Result<String> {
    backend::verify(module, live.catalogue)?;
    let mut module = Cow::Borrowed(module);
    if stablehlo::is_in(&module, live.catalogue) {
        passes::run(module.to_mut(), &[passes::FROM_STABLEHLO], live.catalogue, &mut |_, _| {})?;
    }
    let texts = views.iter().map(|view| view.of(&module, live.catalogue, options));
    Ok(texts.collect::<ir::Result<Vec<_>>>()?.join("\n"))
}
