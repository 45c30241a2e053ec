//! The specs' cases as lit tests. lit reads no further than `END.`, so a case stays text.

use super::Project;
use crate::dialect::one_line;
use emit::lit::function;
use formula::{Part, Routine, Step};
use ir::join;
use model::Verdict;
use model::dialect::{IrCase, OpSpec};

fn shell_word(text: &str) -> String {
    format!("'{}'", one_line(text).replace('\'', "'\\''").replace('%', "%%"))
}

#[derive(Default)]
struct Test {
    commands: Vec<String>,
    parts: String,
}

impl Test {
    /// Gives its path.
    fn part(&mut self, name: String, text: &str) -> String {
        self.parts +=
            &format!("\n//--- {name}.mlir\n{}\n", text.trim().replace("\n//---", "\n// ---"));
        format!("%t/{name}.mlir")
    }

    fn text(&self) -> Option<String> {
        let commands = join(self.commands.iter().map(|it| format!("// RUN: {it}\n")), "");
        (!commands.is_empty())
            .then(|| format!("// RUN: split-file %s %t\n{commands}// END.\n{}", self.parts))
    }
}

impl Project<'_> {
    /// Whether a rule says this. Any other error is in MLIR's own words.
    fn is_message(&self, cause: &str) -> bool {
        let says = |routine: &Routine<()>| {
            let rules = routine
                .steps
                .iter()
                .filter_map(|it| if let Step::Require(rule) = it { Some(rule) } else { None });
            rules
                .flat_map(|rule| &rule.message)
                .any(|it| matches!(it, Part::Text(text) if text.contains(cause)))
        };
        let bundle = self.bundle;
        let mut routines = (bundle.ops().map(|it| &it.verify))
            .chain(bundle.symbols().map(|it| &it.verify))
            .chain(bundle.interfaces().map(|it| &it.verify));
        !cause.trim().is_empty() && cause == one_line(cause) && routines.any(says)
    }

    fn cases(&self, cases: &[IrCase], pass: Option<&str>) -> Option<String> {
        let (mut test, tool) = (Test::default(), self.tool());
        for (number, case) in (1..).zip(cases) {
            // Ops that nothing declares pass through, as they do in `opc`.
            let tool = format!("{tool} --allow-unregistered-dialect");
            let flag = match (pass, case.options.trim()) {
                (None, _) => String::new(),
                (Some(pass), "") => format!(" --{pass}"),
                (Some(pass), options) => format!(" --{pass}={}", shell_word(options)),
            };
            match &case.outcome {
                Ok(printed) => {
                    let input = test.part(format!("case{number}"), &case.ir);
                    let (output, again) =
                        (format!("%t/case{number}.out"), format!("| diff - %t/case{number}.out"));
                    test.commands.push(format!("{tool} {input}{flag} -o {output}"));
                    let expected = if pass.is_some() {
                        test.part(format!("expected{number}"), printed)
                    } else {
                        output
                    };
                    test.commands.push(format!("{tool} {expected} {again}"));
                }
                Err(cause) => {
                    let cause = self
                        .is_message(cause)
                        .then(|| format!("// CHECK{number}-SAME{{LITERAL}}: {cause}\n"));
                    let text = format!(
                        "// CHECK{number}: error:\n{}{}",
                        cause.unwrap_or_default(),
                        case.ir.trim_start()
                    );
                    let input = test.part(format!("case{number}"), &text);
                    test.commands.push(format!("not {tool} {input}{flag} 2>&1 | FileCheck {input} --check-prefix=CHECK{number}"));
                }
            }
        }
        test.text()
    }

    /// Those that are rejected for a cause that C++ does not check are left out.
    fn tensor_cases(&self, op: &OpSpec) -> Option<String> {
        let (model, tool, mut test) = (self.bundle.model, self.tool(), Test::default());
        let tensor_op = self.bundle.tensor_op(op)?;
        let runs = &model.spec(&tensor_op.spec)?.runs;
        let text = |run| function(model, &tensor_op.signature, run);
        let (valid, invalid): (Vec<_>, Vec<_>) =
            runs.iter().partition(|run| matches!(run.verdict, Verdict::Accepted(_)));
        let input = test.part("valid".into(), &join(valid.into_iter().map(text), "\n"));
        test.commands.push(format!("{tool} {input} -o %t/valid.out"));
        test.commands.push(format!("{tool} %t/valid.out | diff - %t/valid.out"));
        for run in invalid.into_iter().filter(|_| !self.omissions.contains_key(&op.def.name)) {
            let input = test.part(run.name.clone(), &format!("// CHECK: error:\n{}", text(run)));
            test.commands.push(format!("not {tool} {input} 2>&1 | FileCheck {input}"));
        }
        test.text()
    }

    /// Each with its path.
    pub fn tests(&self) -> Vec<(String, String)> {
        let folder = |dialect: &str| format!("test/Dialect/{}", self.names.prefix(dialect));
        let ops = self.bundle.ops().filter_map(|op| {
            let text = self.tensor_cases(op).or_else(|| self.cases(&op.cases, None))?;
            Some((format!("{}/{}.mlir", folder(op.def.dialect()), op.def.mnemonic()), text))
        });
        let passes = self.bundle.passes().filter_map(|pass| {
            let text = self.cases(&pass.cases, Some(&pass.name))?;
            Some((format!("{}/Transforms/{}.mlir", folder(&pass.dialect), pass.name), text))
        });
        ops.chain(passes).collect()
    }
}
