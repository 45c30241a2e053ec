//! From an op in a module to the untyped state that the catalogue's entry points take.

use crate::pass_ops::is_device;
use crate::{Catalogue, TensorOp, TtnnOp};
use ir::{Error, OpState, Operation, Result, Value, Values, error};
use sim::{Graph, Traced};

impl Catalogue {
    /// The op's definition, or an error for [`Operation::blame`].
    pub fn known_def(&self, name: &str) -> Result<&'static TensorOp> {
        self.def(name).ok_or_else(|| self.unknown_op(name))
    }

    pub fn known_ttnn_op(&self, name: &str) -> Result<&'static TtnnOp> {
        self.ttnn_op(name).ok_or_else(|| self.unknown_op(name))
    }

    /// Whether the op is one of TTNN's that has a declaration, and no spec.
    pub(crate) fn only_declares(&self, name: &str) -> bool {
        self.def(name).is_none()
            && name.starts_with("ttnn.")
            && (self.registry)().op(name).is_some()
    }

    pub(crate) fn unknown_op(&self, name: &str) -> Error {
        if self.only_declares(name) {
            return error!("has no spec, so it can only be verified; CHECKLIST.md says why");
        }
        match nearest(name, self.tensor_ops().map(TensorOp::name)).filter(|&known| known != name) {
            Some(known) => error!("is unknown: no spec defines it; did you mean '{known}'?"),
            None => error!("is unknown: no spec defines it"),
        }
    }

    /// The op with its two kinds of attributes merged, and without its device operand.
    pub fn op_state(&self, op: &Operation, values: &Values) -> Result<OpState<Value>> {
        let def = self.known_def(&op.name)?;
        def.check_attributes(op)?;
        let mut operands = op.operands.clone();
        if op.dialect() == "ttnn" {
            operands.pop_if(|last| is_device(&values[*last]));
        }
        let mut attributes = op.properties.clone();
        for (name, value) in
            op.attributes.iter().filter(|(name, _)| op.properties.get(name).is_none())
        {
            attributes.set(name.clone(), value.clone());
        }
        let results = op.results.iter().map(|&result| values.tensor(result).cloned());
        let results = results.collect::<Result<_>>()?;
        Ok(OpState { name: def.name(), operands, attributes, results })
    }

    /// [`Self::op_state`] on the inputs of an empty graph: one for each operand, even where two
    /// operands are the same value, so that an input's id is its operand's position.
    pub fn traced_state<'g>(
        &self,
        g: &'g Graph,
        op: &Operation,
        values: &Values,
    ) -> Result<OpState<Traced<'g>>> {
        let OpState { name, operands, attributes, results } = self.op_state(op, values)?;
        let inputs = operands.iter().map(|&operand| Ok(g.input(values.tensor(operand)?)));
        Ok(OpState { name, operands: inputs.collect::<Result<_>>()?, attributes, results })
    }
}

/// The one of `known` that `name` is likely a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace('_', "");
    let typed = plain(name);
    let nearest = known.map(|it| (strsim::damerau_levenshtein(&typed, &plain(it)), it)).min();
    nearest.filter(|&(distance, _)| distance <= name.len() / 4).map(|(_, known)| known)
}
