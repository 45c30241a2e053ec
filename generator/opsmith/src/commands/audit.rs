//! `opsmith audit`: every spec against the installed library.

use crate::workspace::Workspace;
use anstream::{eprintln, println};
use anyhow::{Context, Result, ensure};
use emit::writer;
use judge::library::defaults::{self, Defaults};
use judge::library::repair::repair;
use judge::library::{Need, Options, Session, Trials, signature};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use text::{Diagnostic, Sources, Span, suggestion};

/// Each job imports ttnn, which takes as long as trying several ops.
const OPS_PER_JOB: usize = 20;

const EXAMPLES: &str = "\
Examples:
  opsmith audit                               Every spec
  opsmith audit --python new/bin/python       What an upgrade of ttnn would break
  opsmith audit NAME --accept                 Record the defaults of one op's function";

/// Hold the specs against the installed ttnn: functions, parameters, defaults and workarounds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Audit {
    /// The ops [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Record ttnn's defaults in specs/ttnn.lock, instead of reporting those that differ
    #[arg(long)]
    accept: bool,
    /// Compare signatures only, and call nothing
    #[arg(long)]
    signatures: bool,
    #[command(flatten)]
    library: Options,
}

impl Audit {
    pub fn run(&self, workspace: &Workspace) -> Result<()> {
        let _lock = self.accept.then(|| workspace.lock()).transpose()?;
        let loaded = workspace.load()?;
        loaded.report(|_| true)?;
        let model = &loaded.model;
        let named = self.names.iter().map(|name| {
            let spec = model.spec(name).with_context(|| {
                let hint = suggestion(name, loaded.paths.keys()).map(|hint| format!("; {hint}"));
                format!("`{name}` has no spec{}", hint.unwrap_or_default())
            })?;
            spec.device
                .as_ref()
                .with_context(|| format!("`{name}` calls no ttnn function of its own"))
        });
        let named: BTreeSet<_> = named.collect::<Result<_>>()?;
        let is_in_ttnn = |op: &&String| model.devices[*op].library.value.has_python();
        if let Some(op) = named.iter().find(|op| !is_in_ttnn(op)) {
            anyhow::bail!("{op} calls TTML, and only ttnn's functions can be audited");
        }
        let ops = model.devices.keys().filter(is_in_ttnn);
        let ops: Vec<_> = ops.filter(|op| named.is_empty() || named.contains(op)).collect();

        let accepted = Defaults::read(&workspace.root)?;
        let mut recorded =
            if named.is_empty() { accepted.emptied() } else { Defaults::read(&workspace.root)? };
        let (sources, jobs) = (
            &loaded.sources,
            ops.len().div_ceil(OPS_PER_JOB).clamp(1, rayon::current_num_threads()),
        );
        let shares = (0..jobs).into_par_iter().map(|job| {
            let session = Session::start(&self.library, &workspace.root)?;
            let each = ops.iter().skip(job).step_by(jobs).map(|op| {
                let mut found = signature::check(&session, model, op, &accepted)?;
                let header = signature::check_header(&session, &model.devices[*op].library.value)?;
                found.cpp.extend(header.into_iter().flatten());
                let is_callable = found.python.is_empty() && !self.signatures;
                let tried =
                    is_callable.then(|| workarounds(&Trials::new(&session, model, op), sources));
                Ok((*op, found, tried.transpose()?.unwrap_or_default()))
            });
            Ok((each.collect::<Result<Vec<_>>>()?, session.version.clone(), session.attempts()))
        });
        let (mut findings, mut needless) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let (mut version, mut calls) = (String::new(), 0);
        for (share, its_version, its_calls) in shares.collect::<Result<Vec<_>>>()? {
            (version, calls) = (its_version, calls + its_calls);
            for (op, found, tried) in share {
                let library = &model.devices[op].library.value;
                recorded.replace(library.python.trim_start_matches("ttnn."), found.seen);
                findings.extend(found.python.into_iter().chain(found.cpp).chain(tried.missing));
                findings.extend(found.defaults.into_iter().filter(|_| !self.accept));
                for (span, finding) in tried.needless {
                    needless.entry(span).or_default().push(finding);
                }
            }
        }
        // A base's workaround stays if any op that inherits it has a use for it.
        let heirs = |span| {
            let needs = model.devices.iter().flat_map(|(op, device)| {
                let written = Need::written(&model.ops[op].signature, device);
                written.into_iter().filter_map(|need| Some(need.written_as(device)?.span))
            });
            needs.filter(|it| *it == span).count()
        };
        let unused = needless.into_iter().filter(|(span, all)| all.len() == heirs(*span));
        findings.extend(unused.filter_map(|(_, mut all)| all.pop()));

        if self.accept {
            writer::apply(
                &workspace.root,
                &[writer::Change::replacing(defaults::PATH, recorded.text()?)],
            )?;
            eprintln!("Wrote {}", defaults::PATH);
        }
        findings.into_iter().for_each(|finding| _ = loaded.diagnostics.report::<()>(finding));
        let shown = loaded.diagnostics.render(&loaded.sources, |_| true);
        shown.iter().for_each(|finding| eprintln!("{finding}\n"));
        let count = shown.len();
        ensure!(
            count == 0,
            "the specs differ from ttnn {version} in {count} {}",
            if count == 1 { "place" } else { "places" }
        );
        let subject = if ops.len() == 1 { "device op agrees" } else { "device ops agree" };
        let scope =
            if self.signatures { "in signature".into() } else { format!("on {calls} calls") };
        println!("{} {subject} with ttnn {version}, {scope}", ops.len());
        Ok(())
    }
}

#[derive(Default)]
struct Tried {
    missing: Vec<Diagnostic>,
    /// With the place of the workaround, which may be in a base.
    needless: Vec<(Span, Diagnostic)>,
}

/// A need as a workaround of its own.
pub fn shown(need: &Need, trials: &Trials, sources: &Sources) -> String {
    let (key, name) = need.port.named(&trials.op.signature);
    let values = need.values(&trials.op.signature, trials.device, sources);
    let values = values.iter().map(|(key, value)| format!("{key} = {value}"));
    format!("{{ {key} = \"{name}\", {} }}", ir::join(values, ", "))
}

fn workarounds(trials: &Trials, sources: &Sources) -> Result<Tried> {
    let (device, spec, repair) = (trials.device, &trials.op.spec, repair(trials)?);
    let (function, at_function) = (&device.library.value.python, device.library.value.spans[0]);
    let place = |need: &Need| need.written_as(device).map(|node| node.span);
    let needless = repair.dropped.iter().map(|need| {
        let message = format!("{function} no longer needs {}", shown(need, trials, sources));
        let help = format!(
            "`opsmith probe {spec} --write` drops it; if it guards values, give it a `reason`"
        );
        let span = place(need).unwrap_or(at_function);
        (span, Diagnostic::new(span, message).help(help))
    });
    let added = repair.added.iter().map(|(need, fault)| {
        let message = format!("{function} needs the workaround {}", shown(need, trials, sources));
        Diagnostic::new(place(need).unwrap_or(at_function), message)
            .help(format!("{fault}\n`opsmith probe {spec} --write` adds it"))
    });
    let left = repair.left.iter().map(|fault| {
        Diagnostic::new(at_function, format!("{function} fails on {fault}")).help(
            "no workaround mends that: mend the spec, or keep it from ttnn with `when`".to_owned(),
        )
    });
    Ok(Tried { missing: added.chain(left).collect(), needless: needless.collect() })
}
