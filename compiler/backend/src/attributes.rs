//! Refuses an attribute that no spec defines, since every layer would drop it.

use crate::TensorOp;
use crate::state::nearest;
use ir::{Operation, Result, SEGMENTS, bail};
use std::borrow::Cow;

impl TensorOp {
    pub(crate) fn check_attributes(&self, op: &Operation) -> Result<()> {
        let Some(name) = self.unknown_attributes(op).next() else { return Ok(()) };
        let unknown = format!("has the unknown attribute '{name}'");
        match (self.meant_by(name), &self.attribute_names().collect::<Vec<_>>()[..]) {
            (Some(meant), _) => bail!("{unknown}; did you mean '{meant}'?"),
            (None, []) => bail!("{unknown}: its spec has none"),
            (None, known) => bail!("{unknown}: its spec has only {}", known.join(", ")),
        }
    }

    /// The op as the verifier takes it, which leaves what it does not know alone.
    pub(crate) fn without_unknown_attributes<'a>(&self, op: &'a Operation) -> Cow<'a, Operation> {
        let mut known = Cow::Borrowed(op);
        for name in self.unknown_attributes(op) {
            known.to_mut().properties.remove(name);
            known.to_mut().attributes.remove(name);
        }
        known
    }

    /// An op's own attribute may also stand in `{..}`, beside those of dialects. Front ends leave
    /// bare hints there too, but only on TTIR ops.
    fn unknown_attributes<'a>(&self, op: &'a Operation) -> impl Iterator<Item = &'a str> {
        let is_unknown =
            move |name: &&str| *name != SEGMENTS && self.attribute_names().all(|it| it != *name);
        let is_own = move |name: &&str| {
            !name.contains('.') && (op.dialect() == "ttnn" || self.meant_by(name).is_some())
        };
        let [properties, others] = [&op.properties, &op.attributes]
            .map(|attributes| attributes.iter().map(|(name, _)| &**name).filter(is_unknown));
        properties.chain(others.filter(is_own))
    }

    fn meant_by(&self, name: &str) -> Option<&'static str> {
        nearest(name, self.attribute_names())
    }

    fn attribute_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.definition().attrs.iter().map(|attr| attr.name.as_str())
    }
}
