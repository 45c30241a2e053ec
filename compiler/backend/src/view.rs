//! What a module becomes, as text for a person to read or a test to compare.

use crate::inputs::seeded_inputs;
use crate::passes::{self, Options};
use crate::run::{Engine, MeshTensor, run};
use crate::{Catalogue, Program, emit, tiles};
use ir::{DType, Module, Number, PrintOptions, Result, TensorType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Ttir,
    /// The module after each pass to TTNN that changes it.
    Passes,
    Ttnn,
    /// Each function's seeded inputs, its goldens, and its results on the simulator.
    Values,
    Python,
    Cpp,
    Linalg,
    Ttkernel,
}

impl View {
    pub const ALL: [Self; 8] = [
        Self::Ttir,
        Self::Passes,
        Self::Ttnn,
        Self::Values,
        Self::Python,
        Self::Cpp,
        Self::Linalg,
        Self::Ttkernel,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ttir => "ttir",
            Self::Passes => "passes",
            Self::Ttnn => "ttnn",
            Self::Values => "values",
            Self::Python => "python",
            Self::Cpp => "cpp",
            Self::Linalg => "linalg",
            Self::Ttkernel => "ttkernel",
        }
    }

    /// Whether it goes through the pipeline to TTNN.
    pub fn is_on_device(self) -> bool {
        !matches!(self, Self::Ttir | Self::Linalg | Self::Ttkernel)
    }

    /// `module` has been verified.
    pub fn of(self, module: &Module, catalogue: &Catalogue, options: Options) -> Result<String> {
        let to_ttnn = |module: &mut Module, catalogue: &Catalogue| {
            passes::lower_with(module, catalogue, options)
        };
        let after = |lower: &dyn Fn(&mut Module, &Catalogue) -> Result<()>| {
            let mut module = module.clone();
            lower(&mut module, catalogue).map(|()| module)
        };
        Ok(match self {
            Self::Ttir => text(module),
            Self::Passes => {
                let mut dump = String::new();
                after_each_pass(module, catalogue, options, &mut |pass, changed| {
                    dump.extend(changed.map(|it| format!("// -----// IR Dump After {pass}\n{it}")));
                })?;
                dump
            }
            Self::Ttnn => text(&after(&to_ttnn)?),
            Self::Values => Program::all(module)
                .map(|program| values(&program?, catalogue, options))
                .collect::<Result<_>>()?,
            Self::Python => emit::python(&after(&to_ttnn)?, catalogue)?,
            Self::Cpp => emit::cpp(&after(&to_ttnn)?, catalogue)?,
            Self::Linalg => text(&after(&passes::TO_LINALG.run)?),
            Self::Ttkernel => text(&after(&tiles::lower)?),
        })
    }
}

/// Gives `visit` each pass to TTNN, with the module's text if the pass changed it.
pub fn after_each_pass(
    module: &Module,
    catalogue: &Catalogue,
    options: Options,
    visit: &mut dyn FnMut(&'static str, Option<&str>),
) -> Result<()> {
    let (pipeline, mut last) = (passes::pipeline(options), text(module));
    passes::run(&mut module.clone(), &pipeline, catalogue, &mut |pass, module| {
        let before = std::mem::replace(&mut last, text(module));
        visit(pass.name, (before != last).then_some(&last));
    })
}

fn values(program: &Program, catalogue: &Catalogue, options: Options) -> Result<String> {
    let inputs = seeded_inputs(program, catalogue, 0)?;
    let on = |program, engine| run(program, catalogue, engine, inputs.clone(), &mut |_| Ok(()));
    let lowered = program.lowered_with(catalogue, options)?;
    let (golden, simulated) = (on(program, Engine::Golden)?, on(&lowered, Engine::Simulator)?);
    let mut text = format!("@{}\n", program.function().symbol());
    for (title, tensors) in [("input", &inputs), ("golden", &golden), ("simulator", &simulated)] {
        for (index, tensor) in tensors.iter().enumerate() {
            text += &format!("  {title} {index}: {}\n", rows(tensor)?);
        }
    }
    Ok(text)
}

/// The type, and a line for each row on each chip.
fn rows(tensor: &MeshTensor) -> Result<String> {
    let first = tensor.on_chip(0);
    let mut text = TensorType::new(first.shape().to_vec(), first.dtype()).to_string();
    let number = |value: &Number| match *value {
        Number::Int(value) => value.to_string(),
        Number::Float(value) if first.dtype() == DType::F64 => format!("{value:?}"),
        Number::Float(value) => format!("{:?}", value as f32),
    };
    for shard in tensor.shards() {
        for row in shard.values()?.chunks(shard.shape().last().map_or(1, |&size| size.max(1))) {
            text += &format!("\n    {}", ir::join(row.iter().map(number), " "));
        }
    }
    Ok(text)
}

fn text(module: &Module) -> String {
    ir::print(module, PrintOptions::default())
}
