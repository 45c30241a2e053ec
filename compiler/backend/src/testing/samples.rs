//! Programs that an export makes its tests of.

use super::Suite;
use crate::{Program, passes};
use ir::{OpState, PrintOptions, Result, Value, Values};

#[derive(Default)]
pub struct Samples {
    pub rewrites: Vec<super::Example>,
    pub spellings: Vec<Spelled>,
    pub device_calls: Vec<DeviceCall>,
}

/// A case with its op written out, in a form that is fused again.
pub struct Spelled {
    pub case: String,
    /// 0 for the op's own formula, and from 1 for those of `fuses`.
    pub spelling: usize,
    /// From its parameters on.
    pub function: String,
}

/// A device op as the lowering of a case has it, after its workarounds.
pub struct DeviceCall {
    pub state: OpState<Value>,
    pub values: Values,
}

/// The text of a program's function, from its parameters on.
pub(super) fn nameless(program: &Program) -> String {
    let options = PrintOptions { local_scope: true, ..PrintOptions::default() };
    let module = ir::print(program.module(), options);
    let body = Vec::from_iter(module.lines().skip_while(|it| !it.contains("func.func")));
    let lines = body[..body.len() - 1].iter().map(|it| it.strip_prefix("  ").unwrap_or(it));
    let function = ir::join(lines, "\n");
    function[function.find('(').unwrap_or_default()..].to_owned()
}

impl Suite<'_> {
    pub fn samples(&self) -> Result<Samples> {
        let mut samples = Samples { rewrites: self.examples()?, ..Samples::default() };
        for case in Program::all(&ir::parse(self.cases)?) {
            let case = case?;
            samples.spellings.extend(self.spellings(&case)?);
            // A catalogue may lack the ops that the passes create.
            if let Ok(lowered) = case.lowered(self.catalogue).and_then(|it| it.inlined()) {
                samples.device_calls.extend(self.device_calls(&lowered));
            }
        }
        Ok(samples)
    }

    fn spellings(&self, case: &Program) -> Result<Vec<Spelled>> {
        let mut all = Vec::new();
        for fusion in self.catalogue.fusions.iter().filter(|it| it.op == self.op()) {
            for (number, spelling) in (usize::from(!fusion.always)..).zip(fusion.all_spellings()) {
                let Some(written) = self.written_out(case, spelling)? else { continue };
                let mut fused = written.clone();
                passes::run(fused.module_mut(), &[passes::FUSING], self.catalogue, &mut |_, _| {})?;
                if fused.operations().last().is_some_and(|op| op.is(self.op())) {
                    let case = case.function().symbol().to_owned();
                    all.push(Spelled { case, spelling: number, function: nameless(&written) });
                }
            }
        }
        Ok(all)
    }

    fn device_calls(&self, lowered: &Program) -> Vec<DeviceCall> {
        let values = lowered.values();
        let states = lowered.operations().iter().map(|op| self.catalogue.op_state(op, values));
        states.flatten().map(|state| DeviceCall { state, values: values.clone() }).collect()
    }
}
