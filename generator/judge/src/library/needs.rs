//! Workarounds taken apart into single demands, so that each can be tried, dropped or added.

use ir::{DType, Memory};
use model::{Demand, Device, Signature, Target, Wording};
use text::{Sources, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    Operand(usize),
    Result(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// By its place among the demands of the entry.
    Written(usize),
    DTypes(Vec<DType>),
    /// The dtype of this operand.
    DTypeOf(usize),
    Tiled(bool),
    Memory(Memory),
    /// Height-sharded, on as many cores as this axis of this operand is long.
    CoreForEach {
        operand: usize,
        axis: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub port: Port,
    /// `dtypes`, `layout` or `memory`.
    pub key: &'static str,
    pub wanted: Wanted,
    /// The spec's workaround that it belongs to, if any.
    pub entry: Option<usize>,
}

impl Port {
    /// The one that the result tensor at `index` belongs to.
    pub fn of_result(signature: &Signature, index: usize) -> Self {
        Self::Result(index.min(signature.results.len().saturating_sub(1)))
    }

    /// The key and the value that name it in a workaround.
    pub fn named(self, signature: &Signature) -> (&'static str, &str) {
        match self {
            Self::Operand(index) => ("operand", &signature.operands[index].name),
            Self::Result(index) => ("result", &signature.results[index].name),
        }
    }
}

impl Need {
    pub fn found(port: Port, wanted: Wanted) -> Self {
        let key = match wanted {
            Wanted::Tiled(_) => "layout",
            Wanted::Memory(_) | Wanted::CoreForEach { .. } => "memory",
            _ => "dtypes",
        };
        Self { port, key, wanted, entry: None }
    }

    /// Those that the spec has.
    pub fn written(signature: &Signature, device: &Device) -> Vec<Self> {
        let mut needs = Vec::new();
        for (entry, workaround) in device.workarounds.value.iter().enumerate() {
            let name = workaround.wording.operand.as_ref();
            let position = |name: &str| signature.operands.iter().position(|it| it.name == name);
            let port = match workaround.target {
                Target::Result(index) => Some(Port::Result(index)),
                Target::Fault(_) => None,
                Target::EachResult => Some(Port::Result(0)),
                Target::Operand(_) => name.and_then(|it| position(&it.value)).map(Port::Operand),
            };
            needs.extend(workaround.demands.iter().enumerate().filter_map(|(at, demand)| {
                let key = match demand {
                    Demand::DTypes(_) => "dtypes",
                    Demand::Tile | Demand::RowMajor => "layout",
                    _ => "memory",
                };
                Some(Self { port: port?, key, wanted: Wanted::Written(at), entry: Some(entry) })
            }));
        }
        needs
    }

    pub fn is_written(&self) -> bool {
        matches!(self.wanted, Wanted::Written(_))
    }

    /// The words of its workaround.
    pub fn wording<'a>(&self, device: &'a Device) -> Option<&'a Wording> {
        Some(&device.workarounds.value[self.entry?].wording)
    }

    /// Its own value among them.
    pub fn written_as<'a>(&self, device: &'a Device) -> Option<&'a Text> {
        let Wording { dtypes, layout, memory, .. } = self.wording(device)?;
        match self.key {
            "dtypes" => dtypes.as_ref(),
            "layout" => layout.as_ref(),
            _ => memory.as_ref(),
        }
    }

    /// Its keys, with their values as TOML.
    pub fn values(
        &self,
        signature: &Signature,
        device: &Device,
        sources: &Sources,
    ) -> Vec<(&'static str, String)> {
        let written = |key, text: Option<&Text>| {
            let span = text?.span;
            Some((key, sources.get(span.file).text[span.start..span.end].to_owned()))
        };
        let quoted = |text: &str| format!("\"{text}\"");
        let (value, cores) = match &self.wanted {
            Wanted::Written(_) => {
                let cores = written("cores", self.wording(device).and_then(|it| it.cores.as_ref()))
                    .filter(|_| self.key == "memory");
                return written(self.key, self.written_as(device))
                    .into_iter()
                    .chain(cores)
                    .collect();
            }
            Wanted::DTypes(dtypes) => {
                (format!("[{}]", ir::join(dtypes.iter().map(|it| quoted(it.name())), ", ")), None)
            }
            Wanted::DTypeOf(index) => {
                (quoted(&format!("[dtype({})]", signature.operands[*index].name)), None)
            }
            Wanted::Tiled(tiled) => (quoted(if *tiled { "tile" } else { "row_major" }), None),
            Wanted::Memory(memory @ Memory::HeightSharded { cores }) => {
                (quoted(memory.name()), Some(("cores", quoted(&cores.to_string()))))
            }
            Wanted::CoreForEach { operand, axis } => {
                let cores = format!("shape({})[{axis}]", signature.operands[*operand].name);
                (quoted(Memory::HeightSharded { cores: 1 }.name()), Some(("cores", quoted(&cores))))
            }
            Wanted::Memory(memory) => (quoted(memory.name()), None),
        };
        [(self.key, value)].into_iter().chain(cores).collect()
    }
}
