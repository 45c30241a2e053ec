//! Dialect conversion. As in MLIR, old ops and values stay in place until every pattern has run.

use crate::graph::Graph;
use crate::verify::MAX_DEPTH;
use crate::{Conversion, Ir, OpId, PassDef, RegionId};
use ir::{Attribute, MODULE, Operation, Result, Type, Value, ensure, error};

#[derive(Clone, Copy, PartialEq)]
enum Legality {
    Legal,
    Illegal,
    /// Illegal for its types alone.
    Retyped,
    Unknown,
}

impl Graph<'_> {
    pub fn resolved(&self, mut value: Value) -> Value {
        while let Some(&next) = self.mapping.get(&value) {
            value = next;
        }
        value
    }

    fn is_replaced(&self, op: OpId) -> bool {
        self.outwards(op).any(|op| self[op].is_gone)
    }
}

fn function_type(op: &Operation) -> Option<(&[Type], &[Type])> {
    match op.attribute("function_type")? {
        Attribute::Type(Type::Function { inputs, results }) => Some((inputs, results)),
        _ => None,
    }
}

impl<'r> Ir<'r> {
    fn conversion(&self) -> Option<&'r Conversion> {
        self.pass.as_ref()?.0.conversion.as_ref()
    }

    pub(crate) fn is_converting(&self) -> bool {
        self.conversion().is_some()
    }

    pub fn converted_type(&self, ty: &Type) -> Result<Type> {
        let mut rules = self.conversion().into_iter().flat_map(|conversion| &conversion.types);
        let rule = rules.find(|(from, _)| from.allows_type(ty, self.registry));
        let Some((_, convert)) = rule else { return Ok(ty.clone()) };
        let depth = self.converting.replace(self.converting.get() + 1);
        ensure!(depth < MAX_DEPTH, "the conversion of {ty} never ends");
        convert(self, ty.clone()).inspect(|_| self.converting.set(depth))
    }

    fn converted_types(&self, types: &[Type]) -> Result<Vec<Type>> {
        types.iter().map(|ty| self.converted_type(ty)).collect()
    }

    pub fn converted(&self, value: Value) -> Result<Value> {
        let wanted = self.converted_type(&self.type_of(value))?;
        let mut graph = self.graph.borrow_mut();
        let latest = graph.resolved(value);
        if graph.values[latest] == wanted {
            return Ok(latest);
        }
        // Its producer may be converted later. In the end the types must agree.
        let placeholder = graph.new_value(wanted);
        graph.mapping.insert(placeholder, latest);
        Ok(placeholder)
    }

    pub(crate) fn convert_arguments(&self, region: RegionId) -> Result<()> {
        for (index, old) in self.arguments(region).into_iter().enumerate() {
            let ty = self.converted_type(&self.type_of(old))?;
            let mut graph = self.graph.borrow_mut();
            if graph.values[old] != ty {
                let new = graph.new_value(ty);
                graph[region].arguments[index] = new;
                graph.mapping.insert(old, new);
            }
        }
        Ok(())
    }

    fn legality(&self, conversion: &Conversion, op: OpId) -> Result<Legality> {
        let graph = self.graph.borrow();
        let node = &graph[op];
        let lists = [
            (&conversion.retyped, Legality::Retyped),
            (&conversion.illegal, Legality::Illegal),
            (&conversion.legal, Legality::Legal),
        ];
        let listed = |name: &str| lists.iter().find(|(list, _)| list.iter().any(|it| it == name));
        match listed(&node.op.name).or_else(|| listed(node.op.dialect())) {
            Some((_, Legality::Retyped)) => {}
            Some((_, legality)) => return Ok(*legality),
            None if node.op.is(MODULE) => return Ok(Legality::Legal),
            None => return Ok(Legality::Unknown),
        }
        let arguments = graph.blocks_of(op).flat_map(|block| &graph[block].arguments);
        let values = node.op.operands.iter().chain(&node.op.results).chain(arguments);
        let (inputs, results) = function_type(&node.op).unwrap_or_default();
        let types = values.map(|&value| &graph.values[value]).chain(inputs).chain(results);
        let types: Vec<_> = types.cloned().collect();
        drop(graph);
        Ok(if self.converted_types(&types)? == types { Legality::Legal } else { Legality::Retyped })
    }

    fn retype(&self, op: OpId) -> Result<()> {
        let operands = self.operands(op).into_iter().map(|operand| self.converted(operand));
        let operands = operands.collect::<Result<_>>()?;
        let old = self.results(op);
        let types = self.converted_types(&self.types_of(&old))?;
        self.graph.borrow_mut().set_operands(op, operands);
        self.graph.borrow_mut().set_results(op, types);
        self.substitute(&old, &self.results(op));
        let (copy, regions) = {
            let node = &self.graph.borrow()[op];
            (node.op.clone(), self.graph.borrow().blocks_of(op).collect::<Vec<_>>())
        };
        if let Some((inputs, results)) = function_type(&copy) {
            let ty =
                self.function_type(&self.converted_types(inputs)?, &self.converted_types(results)?);
            self.graph.borrow_mut()[op].op.properties.set("function_type", Attribute::Type(ty));
        }
        regions.into_iter().try_for_each(|region| self.convert_arguments(region))
    }

    /// Gives what `op` still is. `active` are the patterns that led to it, which cannot apply again.
    fn legalize(&self, pass: &PassDef, op: OpId, active: &mut Vec<usize>) -> Result<Legality> {
        let Some(conversion) = &pass.conversion else { return Ok(Legality::Legal) };
        if self.graph.borrow().is_replaced(op) {
            return Ok(Legality::Legal);
        }
        let legality = self.legality(conversion, op)?;
        if legality == Legality::Legal {
            return Ok(legality);
        }
        for (index, pattern) in pass.patterns.iter().enumerate() {
            let first_new = self.graph.borrow().op_count() as u32;
            if active.contains(&index) || !self.attempt(pattern, op)? {
                continue;
            }
            active.push(index);
            let end = self.graph.borrow().op_count() as u32;
            for new in (first_new..end).map(OpId) {
                if self.legalize(pass, new, active)? != Legality::Legal {
                    let (name, built) = (&pattern.name, self.name(new));
                    let cause = error!("becomes '{built}' in pattern `{name}`, which is not legal");
                    return Err(self.blame(op, cause));
                }
            }
            active.pop();
            return Ok(Legality::Legal);
        }
        if legality == Legality::Retyped {
            return self.retype(op).map(|()| Legality::Legal);
        }
        Ok(legality)
    }

    pub(crate) fn convert(&self, pass: &PassDef, anchor: OpId) -> Result<()> {
        let is_full = pass.conversion.as_ref().is_some_and(|it| it.is_full);
        let ops = self.graph.borrow().inside(anchor);
        for op in ops {
            let left = self.legalize(pass, op, &mut Vec::new())?;
            if left == Legality::Illegal || (left == Legality::Unknown && is_full) {
                let position = self.graph.borrow()[op].op.location.position;
                return Err(error!("failed to legalize operation '{}'", self.name(op)).at(position));
            }
        }
        let mut graph = self.graph.borrow_mut();
        for op in graph.inside(anchor) {
            if graph[op].is_gone && graph[op].parent.is_some() {
                graph.erase(op);
            }
        }
        for op in graph.inside(anchor) {
            let operands = graph[op].op.operands.iter().map(|&old| {
                let new = graph.resolved(old);
                let (wanted, found) = (&graph.values[old], &graph.values[new]);
                ensure!(
                    wanted == found,
                    "needs a {wanted} where the conversion leaves a {found}: failed to legalize"
                );
                Ok(new)
            });
            let operands = operands.collect::<Result<_>>().map_err(|it| graph[op].op.blame(it))?;
            graph.set_operands(op, operands);
        }
        graph.mapping.clear();
        Ok(())
    }
}
