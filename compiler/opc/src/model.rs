use crate::catalogue;
use crate::failure::{InFile, Outcome};
use crate::files;
use crate::source::{self, Source};
use backend::passes::ConstEval;
use backend::{Estimate, Program, op_model};
use ir::{Result, join};

/// Print OpModel's answer for each device op: its output, its memory and its cost
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  opc model model.mlir
  opc model model.opsm --func decode")]
pub struct Model {
    #[command(flatten)]
    source: Source,
    /// The function [default: every public one]
    #[arg(long, value_name = "NAME")]
    func: Option<String>,
}

impl Model {
    pub fn run(self) -> Outcome {
        let module = self.source.load()?;
        let programs = match self.func.as_deref() {
            Some(name) => vec![source::program(&module, Some(name))],
            None => Program::all(&module).collect(),
        };
        let tables = programs
            .into_iter()
            .map(|program| table(&source::on_device(&program?, ConstEval::Off.into())?));
        files::print(tables.collect::<Result<Vec<_>>>().in_file(&self.source.file)?.join("\n"))
    }
}

fn table(program: &Program) -> Result<String> {
    let answers = op_model(program, catalogue())?;
    let width = answers.iter().map(|(op, _)| op.name.len()).fold("total".len(), usize::max);
    let row = |line: &str, op: &str, [dram, l1, operations, time]: [String; 4], output: &str| {
        let row = format!(
            "{line:>6}  {op:width$}  {dram:>12}  {l1:>9}  {operations:>10}  {time:>12}  {output}"
        );
        format!("{}\n", row.trim_end())
    };
    let mut text = format!("@{}\n", program.function().symbol());
    text += &row(
        "line",
        "op",
        ["DRAM bytes", "L1 bytes", "operations", "estimated us"].map(Into::into),
        "output",
    );
    let (mut nanoseconds, mut unknown) = (0.0, 0);
    for (op, answer) in &answers {
        let line = op.location.position.map_or("-".into(), |position| position.line.to_string());
        text += &match answer {
            Ok(estimate) => {
                nanoseconds += estimate.nanoseconds;
                row(&line, &op.name, figures(estimate), &outputs(estimate))
            }
            Err(reason) => {
                unknown += 1;
                row(&line, &op.name, ["-"; 4].map(Into::into), &format!("no model: {reason}"))
            }
        };
    }
    let remark =
        if unknown > 0 { format!("without {unknown} that have no model") } else { String::new() };
    let total = [String::new(), String::new(), String::new(), format!("{:.2}", nanoseconds / 1e3)];
    Ok(text + &row("", "total", total, &remark))
}

fn figures(estimate: &Estimate) -> [String; 4] {
    [
        estimate.dram_bytes.to_string(),
        estimate.l1_bytes.to_string(),
        format!("{:.2e}", estimate.cost.matrix_ops + estimate.cost.vector_ops),
        format!("{:.2}", estimate.nanoseconds / 1e3),
    ]
}

fn outputs(estimate: &Estimate) -> String {
    let outputs = estimate.outputs.iter();
    join(
        outputs.map(|ty| format!("{} {}", ty.shape_and_element(), ty.layout().unwrap_or_default())),
        ", ",
    )
}
