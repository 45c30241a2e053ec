//! The `[ttnn]` table: the device op that a spec defines, and the way to it.

mod accuracy;
mod kernel;
mod library;
mod lowering;
mod params;
mod workarounds;

pub use accuracy::{Unchecked, precision};
pub use library::{Home, Language, Library, LibraryArg, LibraryParam};
pub use lowering::lowering;
pub use params::{Plan, beyond_owner};
pub use workarounds::{Demand, Target, Wording, Workaround};

use super::draft::Draft;
use super::{Body, Op, TypeTable};
use formula::Routine;
use formula::{Field, Port};
use text::Table;

pub struct Device {
    pub library: Routine<Library>,
    pub workarounds: Routine<Vec<Workaround>>,
    /// Why OpModel has no answer.
    pub no_model: Option<String>,
}

impl Device {
    /// `draft` is the device op's.
    pub fn read(plan: &Plan, draft: &Draft, ttnn: Table, types: &TypeTable) -> Option<Self> {
        let workarounds = workarounds::read(draft, ttnn);
        Some(Self {
            library: library::read(plan, draft, ttnn, &types.cpp)?,
            workarounds,
            no_model: ttnn.string("no_model"),
        })
    }
}

/// The device op of a spec that has a TTIR op too, which `ttir` is the draft of.
pub fn device_op(
    plan: &Plan,
    ttir: (&Draft, &Op),
    spec: Table,
    ttnn: Table,
    types: &TypeTable,
) -> Option<(Op, Device)> {
    let mut draft = Draft::new(ttir.0.context, &plan.signature);
    let own = ttnn.text("formula");
    // The device op's own rules may count on the ranks of the op that it computes.
    if own.is_none() && ttnn.get("verify").is_some() {
        for (index, port) in ttir.1.signature.operands.iter().enumerate() {
            if let Some(to) = plan.receiver(Field::Operand(index)) {
                let name = plan.signature.field_name(to);
                draft.port_rules(&Port { name, dtypes: None, ..port.clone() });
            }
        }
    }
    draft.add_rules(ttnn);
    let device = Device::read(plan, &draft, ttnn, types);
    let formula = match (own, &ttir.1.formula) {
        (Some(text), _) => Body::Formula(Routine::of(&draft.scope, draft.formula(text)?)),
        (None, Body::None(reason)) => Body::None(reason.clone()),
        (None, _) => {
            Body::Formula(Routine::of(&draft.scope, kernel::from_golden(plan, &draft, ttir, spec)?))
        }
    };
    let mut op = draft.finish(&ttir.1.spec, formula);
    op.precision = ttir.1.precision.clone();
    if own.is_none() {
        op.reads_result_dtype = ttir.1.reads_result_dtype;
    }
    Some((op, device?))
}
