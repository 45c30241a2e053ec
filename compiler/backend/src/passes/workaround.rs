//! `--ttnn-workaround`

use super::copies::{separate_views, write_back};
use super::dead_code;
use super::form::{Form, form_of, in_form, next_step};
use super::result_dtypes::{on_types, result_dtypes};
use crate::effects::ModuleEffects;
use crate::mesh::{Mesh, Meshes};
use crate::pass_ops::{CLONE, COPY, DEALLOCATE, TO_TENSOR_SPEC, TYPECAST};
use crate::{Catalogue, TtnnOp};
use ir::{Attributes, DType, Layout, Memo, Memory, Module, Operation, Result, Rewriter};
use ir::{TensorType, Value, Values, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use sim::Graph;
use sim::device::fitted;
use std::sync::Arc;

/// One workaround can bring another into play, but not for ever.
const MAX_ROUNDS: usize = 8;

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    let (meshes, effects) = (Meshes::of(module), ModuleEffects::of(module, catalogue));
    module.edit_functions(&mut |function, values| {
        let mut pass = Workarounds {
            catalogue,
            mesh: meshes.get(function),
            changing: effects.within(function, values).unstable().collect(),
            copies: FxHashMap::default(),
            fits: Memo::default(),
        };
        Rewriter::run(function, values, &mut |rewriter, op| {
            match catalogue.ttnn_op(&op.name).filter(|_| !op.is(DEALLOCATE)) {
                Some(device_op) => {
                    pass.rewrite(rewriter, device_op, &op).map_err(|e| op.blame(e))?
                }
                None if op.is(TO_TENSOR_SPEC) => {
                    pass.expand(rewriter, &op).map_err(|e| op.blame(e))?
                }
                None => rewriter.operations.push(op),
            }
            Ok(())
        })?;
        dead_code::remove(function, catalogue);
        separate_views(function, values, catalogue, pass.mesh, &effects.within(function, values))?;
        super::transfers::supply_device(function, values, catalogue, pass.mesh);
        Ok(())
    })
}

struct Workarounds<'a> {
    catalogue: &'a Catalogue,
    mesh: Mesh,
    /// Values that are changed in place or freed, so that no copy can stand for them.
    changing: FxHashSet<Value>,
    /// For a value, those that hold what converting it to their form would give.
    copies: FxHashMap<Value, Vec<Value>>,
    fits: Memo<Fit>,
}

/// The forms of an op's tensor operands, and its result types, once it demands no more.
type Fit = (Vec<Form>, Vec<Arc<TensorType>>);

/// Whether a conversion from `dtype` to `through` and back changes nothing.
fn survives(dtype: DType, through: DType) -> bool {
    match (dtype.is_float(), through.is_float()) {
        (true, true) => sim::meta::promote(dtype, through) == through,
        (false, false) => dtype.bits() <= through.bits(),
        _ => false,
    }
}

impl Workarounds<'_> {
    fn rewrite(
        &mut self,
        rewriter: &mut Rewriter,
        device_op: &TtnnOp,
        op: &Operation,
    ) -> Result<()> {
        if let (TYPECAST, &[x], &[result]) = (&*op.name, &op.operands[..], &op.results[..])
            && !self.changing.contains(&result)
            && rewriter.values.tensor(result)?.block_float().is_none()
            && let Some(copy) = self.copy(rewriter, x, form_of(rewriter.values.tensor(result)?))
        {
            rewriter.replace(result, copy);
            return Ok(());
        }
        let fit = || fit(self.catalogue, self.mesh, device_op, op, rewriter.values);
        let (mut forms, results) = self.fits.get(op, rewriter.values, fit)?.clone();
        // A copy moves pages as they are.
        match &*op.name {
            COPY => forms[0] = forms[1],
            CLONE => forms[0] = form_of(&results[0]),
            _ => {}
        }

        let mut fitted = op.clone();
        for (operand, form) in fitted.operands.iter_mut().zip(forms) {
            *operand = self.convert(rewriter, *operand, form)?;
        }
        for (result, ty) in fitted.results.iter_mut().zip(results) {
            if form_of(&ty) != form_of(rewriter.values.tensor(*result)?) {
                *result = rewriter.values.add(ir::Type::Tensor(ty));
            }
        }
        let outputs =
            |op: &Operation| [op.results.clone(), self.catalogue.changed_values(op)].concat();
        let pairs: Vec<_> = outputs(op).into_iter().zip(outputs(&fitted)).collect();
        rewriter.operations.push(fitted);
        if let (TYPECAST, &[x], &[result]) = (&*op.name, &op.operands[..], &op.results[..])
            && pairs[0].0 == pairs[0].1
        {
            self.record(rewriter, x, result)?;
        }
        for (old, new) in pairs.into_iter().filter(|(old, new)| old != new) {
            let back = self.convert_back(rewriter, old, new)?;
            if op.results.contains(&old) {
                rewriter.replace(old, back);
                continue;
            }
            ensure!(
                form_of(rewriter.values.tensor(old)?).1.memory != Memory::Host,
                "changes a tensor on the host, but only one on the device can be written in place"
            );
            write_back(rewriter, self.catalogue, back, old)?;
        }
        Ok(())
    }

    /// Replaces `to_tensor_spec` by the conversions that it stands for.
    fn expand(&mut self, rewriter: &mut Rewriter, op: &Operation) -> Result<()> {
        let (&[input], &[result]) = (&op.operands[..], &op.results[..]) else {
            ir::bail!("takes one tensor, and gives one");
        };
        let (from, to) =
            (rewriter.values.tensor(input)?.clone(), rewriter.values.tensor(result)?.clone());
        ensure!(
            from.shape == to.shape,
            "cannot change the shape {:?} to {:?}",
            from.shape,
            to.shape
        );
        for ty in [&from, &to] {
            ensure!(ty.layout().is_some(), "cannot convert to or from the layout of {ty}");
        }
        let (dtype, layout) = form_of(&to);
        let mut value = input;
        if from.block_float() != to.block_float() && layout.tiled {
            value = self.convert(rewriter, value, (from.dtype(), Layout::default()))?;
            let cast = in_form(&to, (dtype, Layout::default())).into();
            value = rewriter.create(TYPECAST, vec![value], Attributes::default(), vec![cast])[0];
        }
        value = self.convert(rewriter, value, (dtype, layout))?;
        if value == input && self.changing.contains(&input) | self.changing.contains(&result) {
            value = super::copies::cloned(rewriter, self.catalogue, value)?;
        }
        rewriter.replace(result, value);
        Ok(())
    }

    /// `new`, which stands for `old`, in the form that `old` has.
    fn convert_back(&mut self, rewriter: &mut Rewriter, old: Value, new: Value) -> Result<Value> {
        let is_changing = self.changing.contains(&old);
        self.changing.extend(is_changing.then_some(new));
        let form = form_of(rewriter.values.tensor(old)?);
        let back = self.convert(rewriter, new, form)?;
        self.changing.extend(is_changing.then_some(back));
        Ok(back)
    }

    fn copy(&self, rewriter: &Rewriter, value: Value, form: Form) -> Option<Value> {
        let has_form =
            |copy: &Value| rewriter.values.tensor(*copy).is_ok_and(|ty| form_of(ty) == form);
        self.copies.get(&value)?.iter().copied().find(has_form)
    }

    /// Notes that `converted` was made from `source`.
    fn record(&mut self, rewriter: &Rewriter, source: Value, converted: Value) -> Result<()> {
        if self.changing.contains(&source) || self.changing.contains(&converted) {
            return Ok(());
        }
        let (from, to) = (rewriter.values.tensor(source)?, rewriter.values.tensor(converted)?);
        // L1 is too small to keep a tensor in it for a later use.
        let lasts = |ty: &TensorType| matches!(form_of(ty).1.memory, Memory::Dram | Memory::Host);
        if from.block_float() != to.block_float() {
            return Ok(());
        }
        if lasts(to) {
            self.copies.entry(source).or_default().push(converted);
        }
        if lasts(from) && survives(from.dtype(), to.dtype()) {
            self.copies.entry(converted).or_default().push(source);
        }
        Ok(())
    }

    fn convert(
        &mut self,
        rewriter: &mut Rewriter,
        mut value: Value,
        wanted: Form,
    ) -> Result<Value> {
        let is_changing = self.changing.contains(&value);
        loop {
            let ty = rewriter.values.tensor(value)?.clone();
            let Some((name, form)) = next_step(form_of(&ty), wanted) else { return Ok(value) };
            if let Some(copy) =
                self.copy(rewriter, value, wanted).or(self.copy(rewriter, value, form))
            {
                value = copy;
                continue;
            }
            let converted = vec![in_form(&ty, form).into()];
            let converted = rewriter.create(name, vec![value], Attributes::default(), converted)[0];
            self.changing.extend(is_changing.then_some(converted));
            self.record(rewriter, value, converted)?;
            value = converted;
        }
    }
}

fn fit(
    catalogue: &Catalogue,
    mesh: Mesh,
    device_op: &TtnnOp,
    op: &Operation,
    values: &Values,
) -> Result<Fit> {
    let mut state = catalogue.op_state(op, values)?;
    let types = state.operands.iter().map(|&x| values.tensor(x).map(|ty| (**ty).clone()));
    let mut types = types.collect::<Result<Vec<_>>>()?;
    let original: Vec<_> = types.iter().map(TensorType::dtype).collect();
    for _ in 0..MAX_ROUNDS {
        let g = Graph::on_mesh(mesh);
        let demands = catalogue.demands(device_op, op, &g, &on_types(&g, &state, &types))?;
        let mut changed = false;
        for (position, ty) in types.iter_mut().enumerate() {
            let form = fitted(ty, demands.iter().filter(|d| d.covers_operand(position)));
            changed |= form != form_of(ty);
            *ty = in_form(ty, form);
        }
        let dtypes = match types.iter().map(TensorType::dtype).eq(original.iter().copied()) {
            true => state.results.iter().map(|ty| ty.dtype()).collect(),
            false => result_dtypes(catalogue, mesh, device_op, &state, &types)?,
        };
        for (index, (ty, dtype)) in state.results.iter_mut().zip(dtypes).enumerate() {
            let natural = in_form(ty, (dtype, form_of(ty).1));
            let form = fitted(&natural, demands.iter().filter(|d| d.covers_result(index)));
            if form != form_of(ty) {
                (*ty, changed) = (Arc::new(in_form(ty, form)), true);
            }
        }
        if !changed {
            crate::device::check_fault(&demands)?;
            let dtypes: Vec<_> = types.iter().map(TensorType::dtype).collect();
            if dtypes != original {
                catalogue.check_casts(&Graph::on_mesh(mesh), op, values, &dtypes)?;
            }
            return Ok((types.iter().map(form_of).collect(), state.results));
        }
    }
    bail!("has workarounds that undo each other")
}
