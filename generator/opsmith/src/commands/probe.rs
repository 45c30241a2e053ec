//! `opsmith probe`: what the library accepts, and the workarounds that follow from it.

use crate::workspace::Workspace;
use anstream::{eprintln, println};
use anyhow::{Context, Result, bail, ensure};
use backend::chip::{self, Chip};
use emit::writer;
use formula::Step;
use ir::Arity;
use judge::library::repair::{Repair, repair};
use judge::library::samples;
use judge::library::values::{self, Scrutiny};
use judge::library::{
    Cell, Change, Need, Options, Session, Trials, defaults::Defaults, edit, signature,
};
use model::{Body, Dialect, Loaded, Spec};
use std::collections::BTreeSet;
use text::{Diagnostics, suggestion};

const EXAMPLES: &str = "\
Examples:
  opsmith probe NAME            Show what ttnn accepts
  opsmith probe NAME --write    Put the workarounds in the spec";

/// Try dtypes, layouts and memory on ttnn's mock chip, and propose the smallest workarounds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Probe {
    /// The op
    name: String,
    /// Put the workarounds in the spec, keeping its comments and layout
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    library: Options,
}

impl Probe {
    pub fn run(&self, workspace: &Workspace) -> Result<()> {
        let _lock = self.write.then(|| workspace.lock()).transpose()?;
        let (loaded, name) = (workspace.load()?, &self.name);
        // Other unfinished specs do not stand in its way.
        let own = loaded.paths.get(name).filter(|_| loaded.model.spec(name).is_some());
        loaded.report(|path| own.is_none_or(|own| own == path))?;
        let spec = loaded.model.spec(name).with_context(|| {
            let hint = suggestion(name, loaded.paths.keys()).map(|hint| format!("; {hint}"));
            format!("`{name}` has no spec{}", hint.unwrap_or_default())
        })?;
        let device_op = spec.device.as_ref().with_context(|| {
            format!(
                "`{name}` calls no ttnn function of its own: {} has no `ttnn.header`",
                spec.path
            )
        })?;
        if let Some(reason) = loaded.model.lacks_python(spec) {
            anyhow::bail!("`{name}` cannot be probed. {reason}");
        }
        let session = Session::start(&self.library, &workspace.root)?;
        let faults =
            signature::check(&session, &loaded.model, device_op, &Defaults::default())?.python;
        let differences = Diagnostics::default();
        faults.into_iter().for_each(|fault| _ = differences.report::<()>(fault));
        let shown = differences.render(&loaded.sources, |_| true);
        shown.iter().for_each(|fault| eprintln!("{fault}\n"));
        ensure!(shown.is_empty(), "`{name}` cannot be called until its `params` agree with ttnn");

        let mut trials = Trials::new(&session, &loaded.model, device_op);
        ensure!(!trials.samples.is_empty(), "no case of `{name}` reaches {device_op}: add one");
        trials.scrutiny = self.scrutiny(workspace, &trials, spec)?;
        let (repair, when) = repair_or_narrow(&mut trials, spec)?;
        print_table(&trials, &repair.needs, name)?;
        let entries =
            edit::entries(&repair.needs, &trials.op.signature, trials.device, &loaded.sources)?;
        print_changes(&trials, &repair, &loaded);
        match entries.is_empty() {
            true => println!("\nNo workarounds are proposed."),
            false => println!("\nworkarounds = {}", edit::list(entries.clone())),
        }
        when.iter().for_each(|when| {
            println!("when = {when:?} # integers are lowered through the formula")
        });
        let is_changed = when.is_some() || !repair.added.is_empty() || !repair.dropped.is_empty();
        if self.write {
            write(workspace, &loaded, spec, (&entries, when.as_deref()), is_changed)?;
        } else if is_changed {
            eprintln!("`opsmith probe {name} --write` puts this in {}", spec.path);
        }
        if !repair.left.is_empty() {
            repair.left.iter().for_each(|fault| eprintln!("{fault}"));
            bail!("no workaround mends that: mend the spec, or keep it from ttnn with `when`");
        }
        Ok(())
    }

    /// `None` if there are no kernels here, but they are on record as agreeing with the op.
    fn scrutiny(
        &self,
        workspace: &Workspace,
        trials: &Trials,
        spec: &Spec,
    ) -> Result<Option<Scrutiny>> {
        let python = self.library.python(&workspace.root).filter(|_| chip::is_present());
        let seconds = self.library.timeout(judge::KERNEL_SECONDS);
        let chip = python
            .map(|python| Chip::open_with(values::SERVICE, &python, None, seconds))
            .transpose()?;
        match &chip {
            Some(chip) => {
                eprintln!("Values are judged by real kernels: {}, {}\n", chip.title, chip.arch)
            }
            None if judge::kernels_agree(&workspace.root, trials.model, spec) => return Ok(None),
            None => eprintln!(
                "No kernels judge values here, so this keeps to the dtypes that ttnn documents\n"
            ),
        }
        Scrutiny::new(trials, chip).map(Some)
    }
}

/// Where it is only integers that no workaround mends, also a `when` that keeps them from ttnn.
fn repair_or_narrow(trials: &mut Trials, spec: &Spec) -> Result<(Repair, Option<String>)> {
    let whole = repair(trials)?;
    let op = &trials.model.ops[&spec.op];
    let mut steps = spec.lowering.iter().filter_map(Body::routine).flat_map(|it| &it.steps);
    let has_when = steps.any(|step| matches!(step, Step::OnlyWhen(_)));
    if whole.left.is_empty() || has_when || op.signature.dialect == Dialect::Ttnn {
        return Ok((whole, None));
    }
    let all = trials.samples.clone();
    trials.samples.retain(|it| !it.has_integer_data);
    let narrowed = repair(trials)?;
    if !narrowed.left.is_empty() {
        trials.samples = all;
        return Ok((whole, None));
    }
    let each =
        samples::float_operands(spec).into_iter().map(|at| match &op.signature.operands[at] {
            port if port.arity == Arity::One => format!("is_float(dtype({}))", port.name),
            port if port.arity == Arity::Variadic => {
                format!("{}.all(|x| is_float(dtype(x)))", port.name)
            }
            port => format!("{}.map(|x| is_float(dtype(x))).unwrap_or(true)", port.name),
        });
    Ok((narrowed, Some(ir::join(each, " && "))))
}

fn print_table(trials: &Trials, needs: &[Need], name: &str) -> Result<()> {
    // The fullest case that the library takes, and of those the spec's own first.
    let mut ranked = Vec::new();
    for sample in trials.samples.iter().filter(|sample| sample.is_case) {
        let is_own = sample.origin.ends_with(&format!("`{name}`"));
        ranked.push((
            (
                !trials.verdict(sample, needs)?.is_accepted(),
                usize::MAX - sample.operands.len(),
                !is_own,
            ),
            sample,
        ));
    }
    let sample = ranked.iter().min_by_key(|(rank, _)| *rank).map_or(&trials.samples[0], |it| it.1);
    let operands = trials.fit(sample, needs)?;
    let (ports, changes) = (&trials.op.signature.operands, trials.changes());
    println!(
        "{} of ttnn {}, on {}",
        trials.device.library.value.python, trials.session.version, sample.origin
    );
    for ((index, _), ty) in sample.operands.iter().zip(&operands) {
        println!(
            "  {}: {} {}",
            ports[*index].name,
            ty.shape_and_element(),
            ty.layout().unwrap_or_default()
        );
    }
    let width = ports.iter().map(|port| port.name.len()).max().unwrap_or_default();
    let print_row = |label: &str, cells: Vec<String>| {
        let padded = cells
            .iter()
            .zip(&changes)
            .map(|(cell, change)| format!("{cell:0$}", change.name().len().max(4)));
        println!("{}", format!("  {label:width$}  {}", ir::join(padded, "  ")).trim_end());
    };
    println!();
    print_row("", changes.iter().map(|change| Change::name(*change).to_owned()).collect());
    let (mut reasons, mut is_tied) = (Vec::new(), false);
    for operand in sample.operands.iter().map(|(index, _)| *index).collect::<BTreeSet<_>>() {
        let mut cells = Vec::new();
        for &change in &changes {
            cells.push(match trials.cell(sample, needs, &operands, (operand, change))? {
                Cell::Accepted => "ok".to_owned(),
                Cell::Together => {
                    is_tied = true;
                    "ok*".to_owned()
                }
                Cell::Refused(reason) => {
                    let reason = trials.without_dtype(reason, change);
                    let known = reasons.iter().position(|it| *it == reason);
                    reasons.extend(known.is_none().then_some(reason));
                    format!("[{}]", known.map_or(reasons.len(), |at| at + 1))
                }
            });
        }
        print_row(&ports[operand].name, cells);
    }
    println!();
    if is_tied {
        println!("  *   only if the operands that are like it change too");
    }
    reasons.iter().zip(1..).for_each(|(reason, number)| println!("  [{number}] {reason}"));
    Ok(())
}

fn print_changes(trials: &Trials, repair: &Repair, loaded: &Loaded) {
    let shown = |need| super::audit::shown(need, trials, &loaded.sources);
    for (need, fault) in &repair.added {
        println!("\nNeeded: {}\n  {fault}", shown(need));
    }
    for need in &repair.dropped {
        println!("\nNot needed: {}", shown(need));
    }
}

/// Also changes the specs that share the device op, since they must agree.
fn write(
    workspace: &Workspace,
    loaded: &Loaded,
    spec: &Spec,
    (entries, when): (&[toml_edit::InlineTable], Option<&str>),
    is_changed: bool,
) -> Result<()> {
    let owner = spec.device.as_ref().map(|op| &loaded.model.ops[op].spec);
    let mut edits = Vec::new();
    for other in loaded.model.specs.iter().filter(|other| other.device == spec.device) {
        let old = std::fs::read_to_string(workspace.root.join(&other.path))
            .with_context(|| format!("cannot read {}", other.path))?;
        let has_base =
            old.trim_start_matches('\u{feff}').parse::<toml::Table>()?.contains_key("extends");
        let is_concerned = match is_changed {
            true => {
                other.name == spec.name
                    || Some(&other.name) == owner
                    || has_base
                    || edit::has_workarounds(&old)?
            }
            false => other.name == spec.name && !has_base,
        };
        let mut new = edit::with_workarounds(&old, entries.to_vec(), has_base)?;
        if let Some(when) = when.filter(|_| other.name == spec.name) {
            new = edit::with_keys(&new, &[("when", when)])?;
        }
        edits.extend(
            (is_concerned && new != old).then(|| writer::Change::replacing(&other.path, new)),
        );
    }
    if edits.is_empty() {
        eprintln!("{} needs no change", spec.path);
    }
    writer::apply(&workspace.root, &edits)?;
    edits.iter().for_each(|edit| eprintln!("Wrote {}", edit.path));
    Ok(())
}
