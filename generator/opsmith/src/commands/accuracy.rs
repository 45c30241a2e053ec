//! `opsmith accuracy`

mod bits;
mod plot;
mod summary;
mod triage;

pub use summary::summary;

use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Context, Result, anyhow, bail, ensure};
use formula::{Arguments, Interpreter};
use judge::library::Options;
use model::tile::{Kernel, TilePath};
use model::{Fact, Field, Model, Op, Value, Verdict};
use sfpu::Source;
use sfpu::accuracy::{Domain, EVERYWHERE, Format, Sweep};
use sim::Dynamic;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use text::suggestion;

const SPECIAL_VALUES: [f32; 5] = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];

/// A kernel, with what it should give.
struct Subject<'a> {
    op: &'a Op,
    path: &'a TilePath,
    kernel: &'a Kernel,
    params: Vec<u32>,
    chip: sfpu::Chip,
    references: BTreeMap<Format, Vec<f64>>,
}

pub fn run(
    workspace: &Workspace,
    name: &str,
    plot: Option<&Path>,
    (arch, library): (sim::Arch, &Options),
) -> Result<()> {
    let model = workspace.load()?.into_model()?;
    let subject = Subject::new(&model, name, backend::vector_unit(arch))?;
    let path = subject.path;
    println!("{name}, against its golden formula in f64");
    let (mut curves, mut failed) = (Vec::new(), Vec::new());
    for (title, format, approx) in subject.modes() {
        let sweep = subject.sweep(format, approx, &subject.params);
        println!("\n{title}: {} inputs", sweep.points.len());
        print_worst("all finite inputs", &sweep, EVERYWHERE)?;
        if path.domain != EVERYWHERE {
            print_worst(&format!("within {:?}", path.domain), &sweep, path.domain)?;
        }
        if subject.kernel.is_of_chip {
            let ulps = sweep.worst_as_published(path.domain, format);
            println!("  in the last place of the rounded reference: {ulps:.3} ULP");
        }
        if subject.kernel.api.inputs.len() == 1 {
            print_special_values(&sweep, format);
        }
        if let Some(bound) = subject.bound(format).filter(|_| !approx) {
            let holds = subject.holds(&sweep, format);
            println!("  max_ulp = {bound}: {}", if holds { "ok" } else { "FAILED" });
            failed.extend((!holds).then_some(format));
        }
        curves.push((title, sweep.by_binade()));
    }
    let has_same_bits = !subject.kernel.is_of_chip || bits::compare(&subject, workspace, library)?;
    let default = workspace.root.join(format!("target/accuracy/{name}.svg"));
    let plot = plot.unwrap_or(&default);
    workspace.ensure_is_no_input(plot)?;
    save(plot, &plot::svg(name, &curves)?)
        .with_context(|| format!("cannot write {}", plot.display()))?;
    println!("\nPlot: {}", plot.display());
    if !failed.is_empty() {
        triage::print(&subject, &failed);
        bail!("`{name}` is over its `max_ulp`");
    }
    ensure!(has_same_bits, "`{name}` does not give the real kernel's bits");
    Ok(())
}

impl<'a> Subject<'a> {
    fn new(model: &'a Model, name: &str, chip: sfpu::Chip) -> Result<Self> {
        let spec = model.spec(name).with_context(|| {
            let hint = suggestion(name, model.tiles.keys()).map(|hint| format!("; {hint}"));
            format!("there is no spec `{name}`{}", hint.unwrap_or_default())
        })?;
        let path = model.tiles.get(name).with_context(|| format!("`{name}` has no [llk] table"))?;
        let kernel = path.float.as_ref().filter(|kernel| kernel.api.inputs.len() <= 2);
        let kernel = kernel.with_context(|| {
            format!("`{name}` has no float kernel of one input or two to sweep")
        })?;
        let op = &model.ops[&spec.op];
        // An attribute without a default takes its value from the first case.
        let case = spec.runs.iter().find(|run| matches!(run.verdict, Verdict::Accepted(_)));
        let attrs = op.signature.attrs.iter().enumerate();
        let values: Vec<_> = attrs
            .map(|(at, attr)| attr.default.as_ref().or_else(|| case?.attrs[at].as_ref()))
            .collect();
        let params = kernel.api.params.iter().map(|param| {
            let at = op.signature.attrs.iter().position(|attr| attr.name == param.name);
            let value = at.and_then(|at| model::tile::bits(values[at]?, param.lane));
            value.with_context(|| format!("no attribute gives a value for `{}`", param.name))
        });
        let params = params.collect::<Result<_>>()?;
        let references =
            Format::ALL.into_iter().map(|it| Ok((it, reference(model, op, &values, it)?)));
        Ok(Self { op, path, kernel, params, chip, references: references.collect::<Result<_>>()? })
    }

    /// Each format with its title: exact, and then approximate if the kernel has that mode.
    fn modes(&self) -> Vec<(String, Format, bool)> {
        let count = if self.kernel.program.reads(Source::Approx) { 2 } else { 1 };
        let modes = [(false, "exact"), (true, "approximate")].into_iter().take(count);
        let each =
            |(approx, mode)| Format::ALL.map(|it| (format!("{}, {mode}", it.name()), it, approx));
        modes.flat_map(each).collect()
    }

    fn sweep(&self, format: Format, approx: bool, params: &[u32]) -> Sweep {
        let Kernel { api, program, pattern, .. } = self.kernel;
        let expected = &self.references[&format];
        Sweep::new(
            &|call, output| program.run(*pattern, call, output),
            api.inputs.len(),
            (format, self.chip, approx),
            params,
            expected,
        )
    }

    fn bound(&self, format: Format) -> Option<f64> {
        let bounds = self.path.max_ulp.iter().filter(|_| self.chip == sfpu::Chip::Wormhole);
        bounds.filter(|it| it.0 == format).map(|it| it.1).next()
    }

    fn holds(&self, sweep: &Sweep, format: Format) -> bool {
        let worst = sweep.worst(self.path.domain);
        worst.zip(self.bound(format)).is_some_and(|(worst, bound)| worst.ulps <= bound)
    }
}

fn reference(
    model: &Model,
    op: &Op,
    values: &[Option<&Value>],
    format: Format,
) -> Result<Vec<f64>> {
    let formula = op.formula.routine().context("the op has no golden formula to compare with")?;
    let expected = backend::f64_reference((format, op.signature.operands.len()), |g, operands| {
        let mut fields = Arguments::new();
        for (at, operand) in operands.into_iter().enumerate() {
            fields.insert(Field::Operand(at), operand.into());
            fields.insert(Field::Fact(at, Fact::Shape), operand.ty().shape.into());
            fields.insert(Field::Fact(at, Fact::DType), ir::DType::F64.into());
        }
        for (at, (attr, value)) in op.signature.attrs.iter().zip(values).enumerate() {
            fields.insert(
                Field::Attr(at),
                attr.store(value.map_or(Dynamic::Absent, Value::dynamic))?,
            );
        }
        let outputs = Interpreter::new(&model.ops, g).run(formula, &fields)?;
        Interpreter::outputs(&outputs.unwrap_or(Dynamic::Absent))
    });
    expected.map_err(|error| anyhow!("the golden formula does not run in f64: {}", error.message))
}

fn print_worst(inputs: &str, sweep: &Sweep, domain: Domain) -> Result<()> {
    let worst = sweep.worst(domain).context("`domain` holds none of the inputs")?;
    println!(
        "  {inputs}: {:.2} ULP at {:?}{} (gives {:?}, wants {:?}); PCC {:.7}",
        worst.ulps,
        worst.input,
        worst.other.map(|other| format!(" and {other:?}")).unwrap_or_default(),
        worst.actual,
        worst.expected as f32,
        sweep.pcc(domain)
    );
    Ok(())
}

fn print_special_values(sweep: &Sweep, format: Format) {
    let shown = SPECIAL_VALUES.into_iter().filter_map(|input| sweep.at(input)).map(|point| {
        let is_right = format.ulps(point.actual, point.expected) <= 1.0
            && point.actual.is_nan() == point.expected.is_nan();
        let wanted =
            if is_right { String::new() } else { format!(" (wants {:?})", point.expected as f32) };
        format!("{:?} -> {:?}{wanted}", point.input, point.actual)
    });
    println!("  special values: {}", ir::join(shown, ", "));
}

/// Leaves the file either as it was or complete.
pub fn save(path: &Path, text: &str) -> Result<()> {
    ensure!(!path.is_dir(), "it is a folder");
    let path = dialect::files::behind_links(path)?;
    let folder = path.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;
    let mut staged =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    staged.write_all(text.as_bytes())?;
    staged.persist(&path)?;
    Ok(())
}
