//! The operands and attributes of one op, by its definition.

use crate::{AttrDef, FromPlain, OpDef, Plain};
use ir::{Arity, Attribute, OpState, Result, error};

impl AttrDef {
    /// The value of what is `stored`, or else the default.
    pub fn value<T: FromPlain>(&self, stored: Option<&Attribute>) -> Result<T> {
        let Self { name, kind, .. } = self;
        let stored = stored.or(self.default.as_ref());
        let value = kind.decode(stored).filter(|_| stored.is_some() || self.optional);
        value.and_then(T::from_plain).ok_or_else(|| match stored {
            Some(it) => error!("attribute '{name}' must be {kind}, not {:.80}", it.to_string()),
            None => error!("requires attribute '{name}'"),
        })
    }
}

impl OpDef {
    pub fn arities(&self) -> Vec<Arity> {
        self.operands.iter().map(|operand| operand.arity).collect()
    }

    /// The op that has these values for each operand and each attribute.
    pub fn state<T: Copy>(
        &self,
        name: &'static str,
        operands: &[&[T]],
        attrs: Vec<Plain>,
    ) -> Result<OpState<T>> {
        let mut state = OpState::new(name, &self.arities(), operands);
        for (attr, value) in self.attrs.iter().zip(attrs) {
            let stored = attr.kind.encode(value).map_err(|error| error.context(&attr.name))?;
            if let Some(stored) = stored.or_else(|| attr.default.clone()) {
                state.attributes.set(&*attr.name, stored);
            }
        }
        Ok(state)
    }
}
