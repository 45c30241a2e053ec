//! The parts of an export, and which of them a tree gets.

use super::adopt::{self, Part};
use super::{Export, Patch};
use super::{claims, composites, emitters, flatbuffer, fusing, hoisting, lit, lowering};
use super::{ods, op_model, op_model_test, python, runtime, sharding, tiles, workarounds};
use anyhow::Result;
use clap::ValueEnum;
use std::fmt;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Layer {
    /// The ops' definitions, verifiers and workarounds, the conversion and the decomposition
    Dialect,
    Emitc,
    Emitpy,
    /// The entry that promotes a `ttcore.composite` to the device op
    Promotion,
    /// The patterns for StableHLO composites
    Composites,
    /// The patterns for StableHLO ops and custom calls
    Stablehlo,
    /// Shardy's rules for custom calls
    Sharding,
    /// The pattern that replaces the op's formula by the op
    Fusing,
    Lit,
    Flatbuffer,
    Runtime,
    OpModel,
    /// The unit test of OpModel's interface
    OpModelTest,
    /// The golden, the builder's methods and their tests
    Builder,
    /// The same for the device op
    TtnnBuilder,
    /// The function in ttir_cpu.py, and its pattern
    Hoisting,
    /// The D2M and TTKernel ops
    Tiles,
}

#[derive(clap::Args)]
pub struct Selection {
    /// Write only these layers. What the others have in the tree stays as it is
    #[arg(long, value_name = "LAYER", value_delimiter = ',', conflicts_with_all = ["skip", "remove"])]
    only: Vec<Layer>,
    /// Write all layers but these
    #[arg(long, value_name = "LAYER", value_delimiter = ',', conflicts_with = "remove")]
    skip: Vec<Layer>,
    /// Take over ops that the tree has: replace each part that the spec gives to the same effect, and amend the others from now on
    #[arg(long, conflicts_with = "remove")]
    pub(super) adopt: bool,
    /// From now on, write these parts of an adopted op from its spec, even if that changes what they do
    #[arg(long, value_name = "PART", value_delimiter = ',', conflicts_with = "remove")]
    pub(super) replace: Vec<Part>,
    /// Leave these parts of an adopted op to the tree's own code, or give them back to it
    #[arg(long, value_name = "PART", value_delimiter = ',', conflicts_with = "remove")]
    pub(super) keep: Vec<Part>,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().iter().try_for_each(|it| f.write_str(it.get_name()))
    }
}

impl Layer {
    fn patch(self, export: &Export) -> Result<Patch> {
        if export.is_adopted {
            return adopt::layer(self, export);
        }
        let steps: &[fn(&Export, &mut Patch) -> Result<()>] = match self {
            Self::Dialect => &[claims, ods::add, workarounds::add, lowering::add],
            Self::Emitc => &[emitters::add_cpp],
            Self::Emitpy => &[emitters::add_python],
            Self::Promotion => &[super::promotion::add],
            Self::Composites => &[composites::add],
            Self::Stablehlo => &[composites::add_stablehlo],
            Self::Sharding => &[sharding::add],
            Self::Fusing => &[fusing::add],
            Self::Lit => &[lit::add, lit::add_rewrites],
            Self::Flatbuffer => &[flatbuffer::add],
            Self::Runtime => &[runtime::add],
            Self::OpModel => &[op_model::add],
            Self::OpModelTest => &[op_model_test::add],
            Self::Builder => &[python::add],
            Self::TtnnBuilder => &[python::add_device_op],
            Self::Hoisting => &[hoisting::add],
            Self::Tiles => &[tiles::add, super::raising::add],
        };
        let mut patch = Patch::new(&export.spec.name);
        steps.iter().try_for_each(|step| step(export, &mut patch)).map(|()| patch)
    }

    /// Why the tree cannot take `patch`, if the op is of use without it.
    fn lack(self, export: &Export, patch: &Patch) -> Result<Option<String>> {
        let tree = export.tree;
        Ok(match self {
            _ if patch.edits.is_empty() => None,
            Self::Dialect | Self::Lit => None,
            Self::OpModel | Self::OpModelTest if export.calls_ttml() && !export.era.models_ttml => {
                Some("its OpModel is not linked with TTML".to_owned())
            }
            Self::Emitpy if export.calls_ttml() => Some("TTML has no Python binding".to_owned()),
            Self::OpModelTest if export.era.takes_grid => {
                Some("its fixture builds layouts in an older way".to_owned())
            }
            Self::Promotion if !export.era.marks_decompositions => {
                Some("its TTIR passes know no composites".to_owned())
            }
            Self::Flatbuffer | Self::Runtime | Self::Emitc | Self::Emitpy => {
                tree.missing_file(patch)?
            }
            Self::OpModel
            | Self::Promotion
            | Self::Composites
            | Self::Stablehlo
            | Self::Sharding
            | Self::Fusing
            | Self::OpModelTest
            | Self::TtnnBuilder
            | Self::Builder
            | Self::Hoisting
            | Self::Tiles => tree.missing_place(patch)?,
        })
    }
}

impl Selection {
    pub(super) fn has(&self, layer: Layer) -> bool {
        !self.skip.contains(&layer) && (self.only.is_empty() || self.only.contains(&layer))
    }

    pub fn patch(&self, mut export: Export) -> Result<Patch> {
        let (name, mut whole) = (&export.spec.name, Patch::new(&export.spec.name));
        if export.is_adopted {
            whole.notes = adopt::decide(&mut export, self);
        }
        // Some layers refer to others, so they must know first which of those will be there.
        for &layer in Layer::value_variants() {
            let is_absent = match layer.patch(&export) {
                Ok(patch) if !self.has(layer) => !export.tree.holds_some_of(&patch),
                Err(_) => !self.has(layer),
                Ok(patch) => {
                    let lack = match layer {
                        Layer::Runtime
                            if export.ttnn.is_some() && !export.has(Layer::Flatbuffer) =>
                        {
                            Some("it needs the layer `flatbuffer`".to_owned())
                        }
                        _ => layer.lack(&export, &patch)?,
                    };
                    let note = |it| format!("{name}: the layer `{layer}` is left out: {it}");
                    whole.notes.extend(lack.as_ref().map(note));
                    lack.is_some()
                }
            };
            export.absent.extend(is_absent.then_some(layer));
        }
        anyhow::ensure!(export.has(Layer::Dialect), "the other layers need the layer `dialect`");
        for &layer in Layer::value_variants().iter().filter(|it| export.has(**it)) {
            match self.has(layer) {
                true => whole.append(layer.patch(&export)?),
                false => whole.keep(layer.patch(&export)?),
            }
        }
        Ok(whole)
    }
}
