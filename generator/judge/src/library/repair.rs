//! The smallest workarounds with which the library accepts every call that the compiler makes.

use super::call::{Output, dtype_named};
use super::needs::{Need, Port, Wanted};
use super::samples::Sample;
use super::trials::{Cell, Change, Trials, Verdict, layout_of};
use super::values;
use anyhow::Result;
use ir::{DType, Memory, TensorType};
use model::Demand;
use std::collections::{BTreeSet, VecDeque};

/// Calls that one search for acceptable operands may make.
const MAX_ATTEMPTS: usize = 600;

pub struct Repair {
    pub needs: Vec<Need>,
    /// Each new need, with the fault that it mends.
    pub added: Vec<(Need, String)>,
    /// The spec's needs that the library does not have.
    pub dropped: Vec<Need>,
    /// Faults that no plain workaround mends.
    pub left: Vec<String>,
}

pub fn repair(trials: &Trials) -> Result<Repair> {
    let needs = Need::written(&trials.op.signature, trials.device);
    let mut repair = Repair { needs, added: Vec::new(), dropped: Vec::new(), left: Vec::new() };
    let mut hopeless = BTreeSet::new();
    for sample in &trials.samples {
        let verdict = trials.verdict(sample, &repair.needs)?;
        let Some(fault) = verdict.fault() else { continue };
        let place = if let Verdict::Refused { place, .. } = &verdict { place } else { &fault };
        if hopeless.contains(place) {
            continue;
        }
        let fault = format!("{}: {fault}", sample.origin);
        match mended(trials, sample, &repair.needs)? {
            Some(needs) => {
                let new = needs.iter().filter(|need| !repair.needs.contains(need));
                repair.added.extend(new.map(|need| (need.clone(), fault.clone())));
                repair.needs = needs;
            }
            None => {
                hopeless.insert(place.clone());
                repair.left.push(fault);
            }
        }
    }
    for need in repair.needs.clone().into_iter().rev() {
        let rest: Vec<_> = repair.needs.iter().filter(|it| **it != need).cloned().collect();
        // A call that fails anyway may be the very one that a written need is for.
        if (!need.is_written()
            || repair.left.is_empty() && is_baseless(trials, &need, &repair.needs)?)
            && loses_nothing(trials, &repair.needs, &rest)?
        {
            repair.needs = rest;
            repair.dropped.extend(need.is_written().then_some(need));
        }
    }
    // New ones go after the spec's own, in the order of the signature.
    repair.needs.sort_by_key(|need| need.entry.is_none().then_some(need.port));
    repair.added.retain(|(need, _)| repair.needs.contains(need));
    Ok(repair)
}

fn loses_nothing(trials: &Trials, old: &[Need], new: &[Need]) -> Result<bool> {
    for sample in &trials.samples {
        if trials.verdict(sample, old)?.is_accepted() && !trials.verdict(sample, new)?.is_accepted()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the library takes all that a written need keeps from it.
///
/// The mock chip computes nothing, so it also takes dtypes that a kernel would misread. The
/// function's documentation, or the workaround's `reason`, speaks for those.
fn is_baseless(trials: &Trials, need: &Need, needs: &[Need]) -> Result<bool> {
    let (Some(entry), Wanted::Written(at)) = (need.entry, &need.wanted) else { return Ok(false) };
    let is_permission =
        matches!(trials.device.workarounds.value[entry].demands[*at], Demand::Anywhere);
    if is_permission || need.wording(trials.device).is_some_and(|it| it.reason.is_some()) {
        return Ok(false);
    }
    let documented = values::documented(trials)?;
    let is_documented = |dtype| documented.is_empty() || documented.contains(&dtype);
    let changes: Vec<_> = match need.key {
        "dtypes"
            if matches!(need.port, Port::Operand(_)) && !trials.dtypes().all(is_documented) =>
        {
            return Ok(false);
        }
        // Here it limits what a result may be declared as, which the samples do not vary.
        "dtypes" if matches!(need.port, Port::Result(_)) && trials.op.reads_result_dtype => {
            return Ok(false);
        }
        "dtypes" => trials.dtypes().map(Change::DType).collect(),
        "layout" => vec![Change::Tiled(true), Change::Tiled(false)],
        _ => vec![Change::Memory(Memory::Dram)],
    };
    let mut is_tried = false;
    for sample in trials.samples.iter().filter(|sample| sample.is_case) {
        let operands = trials.fit(sample, needs)?;
        let operand = match need.port {
            Port::Result(index) => {
                is_tried |= index < sample.results.len();
                continue;
            }
            Port::Operand(index) if sample.operands.iter().any(|(of, _)| *of == index) => index,
            Port::Operand(_) => continue,
        };
        for &change in &changes {
            if let Cell::Refused(_) = trials.cell(sample, needs, &operands, (operand, change))? {
                return Ok(false);
            }
        }
        is_tried = true;
    }
    Ok(is_tried)
}

/// `needs`, changed so that the sample passes and all that passed still do.
fn mended(trials: &Trials, sample: &Sample, needs: &[Need]) -> Result<Option<Vec<Need>>> {
    let start = trials.fit(sample, needs)?;
    // The operands as they are come first: if only a result is off, they need no change.
    for exactly in [None, Some(true), Some(false)] {
        let found = match exactly {
            None => Some(start.clone()),
            Some(exactly) => search(trials, sample, needs, &start, exactly)?,
        };
        let Some(found) = found else { continue };
        let more = with_operands(trials, sample, needs, &start, &found)?;
        for leader in 0..sample.operands.len().max(1) {
            if let Some(more) = with_results(trials, sample, more.clone(), leader)?
                && loses_nothing(trials, needs, &more)?
            {
                return Ok(Some(more));
            }
        }
    }
    Ok(None)
}

/// Puts `new` in the place of an unconditional need for the same thing, or else at the end.
fn set(trials: &Trials, needs: &mut Vec<Need>, new: Need) {
    let is_same = |need: &&mut Need| {
        (need.port, need.key) == (new.port, new.key)
            && need.wording(trials.device).is_none_or(|it| it.when.is_none())
    };
    match needs.iter_mut().find(is_same) {
        Some(old) => old.wanted = new.wanted,
        None => needs.push(new),
    }
}

/// `needs` with what the library makes of each result. `None` if the sample still fails.
/// A result that has the dtype of the tensor at `leader` is taken to follow it.
fn with_results(
    trials: &Trials,
    sample: &Sample,
    mut needs: Vec<Need>,
    leader: usize,
) -> Result<Option<Vec<Need>>> {
    for _ in 0..=sample.results.len() {
        let (port, expected, found) = match trials.verdict(sample, &needs)? {
            Verdict::Accepted => return Ok(Some(needs)),
            Verdict::Differs { result, expected, found: Some(found) } => {
                (Port::of_result(&trials.op.signature, result), expected, found)
            }
            _ => break,
        };
        let (Some(dtype), Some(layout)) =
            (dtype_named(&trials.model.types, &found.dtype), found.layout())
        else {
            break;
        };
        let own = trials.fit(sample, &needs)?.get(leader).map(TensorType::dtype);
        let leader = sample
            .operands
            .get(leader)
            .zip(own)
            .filter(|((index, _), own)| *own == dtype && is_one(trials, *index));
        let dtypes =
            leader.map_or(Wanted::DTypes(vec![dtype]), |((index, _), _)| Wanted::DTypeOf(*index));
        let differences = [
            (dtype != expected.dtype(), dtypes),
            (layout.tiled != layout_of(&expected).tiled, Wanted::Tiled(layout.tiled)),
            (
                layout.memory != layout_of(&expected).memory,
                memory(trials, sample, &needs, layout.memory)?,
            ),
        ];
        for (_, wanted) in differences.into_iter().filter(|(differs, _)| *differs) {
            set(trials, &mut needs, Need::found(port, wanted));
        }
    }
    Ok(None)
}

/// The number of cores is mostly a size of an operand. Of those that it could be, the right one is
/// that with which it changes.
fn memory(trials: &Trials, sample: &Sample, needs: &[Need], found: Memory) -> Result<Wanted> {
    let Memory::HeightSharded { cores: cores @ 2.. } = found else {
        return Ok(Wanted::Memory(found));
    };
    let operands =
        sample.operands.iter().enumerate().filter(|(_, (index, _))| is_one(trials, *index));
    let axes = operands.flat_map(|(at, (_, ty))| (0..ty.shape.len()).map(move |axis| (at, axis)));
    let axes: Vec<_> =
        axes.filter(|&(at, axis)| sample.operands[at].1.shape[axis] == cores as usize).collect();
    let wanted =
        |(at, axis): (usize, usize)| Wanted::CoreForEach { operand: sample.operands[at].0, axis };
    let mut is_constant = false;
    for changed in axes.chunks(1).chain([&axes[..]]).filter(|it| !it.is_empty()) {
        let mut operands = trials.fit(sample, needs)?;
        changed.iter().for_each(|&(at, axis)| operands[at].shape[axis] /= 2);
        let Some(outputs) = trials.outputs(sample, &operands)? else { continue };
        let has = |cores| {
            outputs
                .iter()
                .filter_map(Output::layout)
                .any(|it| it.memory == Memory::HeightSharded { cores })
        };
        if has(cores / 2) {
            return Ok(wanted(changed[0]));
        }
        is_constant |= changed.len() == axes.len() && has(cores);
    }
    Ok(axes.first().copied().filter(|_| !is_constant).map_or(Wanted::Memory(found), wanted))
}

/// `needs` with what takes the operands from `start` to `found`.
fn with_operands(
    trials: &Trials,
    sample: &Sample,
    needs: &[Need],
    start: &[TensorType],
    found: &[TensorType],
) -> Result<Vec<Need>> {
    let mut more = needs.to_vec();
    let tensors = || sample.operands.iter().map(|(index, _)| *index).zip(found);
    for ((operand, new), old) in tensors().zip(start) {
        let mut add = |wanted| set(trials, &mut more, Need::found(Port::Operand(operand), wanted));
        if layout_of(new).tiled != layout_of(old).tiled {
            add(Wanted::Tiled(layout_of(new).tiled));
        }
        if layout_of(new).memory != layout_of(old).memory {
            add(Wanted::Memory(layout_of(new).memory));
        }
        // One that follows another changes when that one does.
        let follows = |need: &Need| {
            let Wanted::DTypeOf(leader) = need.wanted else { return false };
            need.port == Port::Operand(operand)
                && tensors().any(|(index, ty)| index == leader && ty.dtype() == new.dtype())
        };
        if new.dtype() == old.dtype() || needs.iter().any(follows) {
            continue;
        }
        let taken = taken_dtypes(trials, sample, needs, found, operand)?;
        // A dtype that the library takes was refused, so it must be the same as another's.
        let leader = tensors().find(|(index, ty)| {
            *index != operand && is_one(trials, *index) && ty.dtype() == new.dtype()
        });
        add(match leader.filter(|_| taken.contains(&old.dtype())) {
            Some((leader, _)) => Wanted::DTypeOf(leader),
            None => Wanted::DTypes(taken),
        });
    }
    Ok(more)
}

/// Those that the library takes for the operand, and that the spec has not ruled out already.
fn taken_dtypes(
    trials: &Trials,
    sample: &Sample,
    needs: &[Need],
    operands: &[TensorType],
    operand: usize,
) -> Result<Vec<DType>> {
    let own: Vec<_> = needs
        .iter()
        .filter(|it| it.port == Port::Operand(operand) && it.key == "dtypes")
        .cloned()
        .collect();
    let as_found = trials.judge(sample, needs, operands)?.is_accepted();
    let mut taken = Vec::new();
    for dtype in trials.dtypes() {
        let choices = Trials::changed(sample, operands, operand, Change::DType(dtype))?;
        let mut given = sample.clone();
        given.operands.iter_mut().zip(&choices[1]).for_each(|((_, ty), new)| *ty = new.clone());
        if trials.fit(&given, &own)?.iter().zip(&choices[1]).any(|(a, b)| a.dtype() != b.dtype()) {
            continue;
        }
        for choice in &choices {
            if passes(&trials.judge(sample, needs, choice)?, as_found) {
                taken.push(dtype);
                break;
            }
        }
    }
    Ok(taken)
}

fn is_one(trials: &Trials, operand: usize) -> bool {
    trials.op.signature.operands[operand].arity == ir::Arity::One
}

fn passes(verdict: &Verdict, exactly: bool) -> bool {
    verdict.is_accepted() || !exactly && matches!(verdict, Verdict::Differs { .. })
}

/// Operands near `start` that the library takes, and if `exactly`, with the expected results.
///
/// The library makes its checks in turn, so a change that gets a new refusal is a step forward.
fn search(
    trials: &Trials,
    sample: &Sample,
    needs: &[Need],
    start: &[TensorType],
    exactly: bool,
) -> Result<Option<Vec<TensorType>>> {
    let operands: BTreeSet<_> = sample.operands.iter().map(|(index, _)| *index).collect();
    let (mut queue, mut places) = (VecDeque::from([start.to_vec()]), BTreeSet::new());
    let limit = trials.session.attempts() + MAX_ATTEMPTS;
    while let Some(current) = queue.pop_front().filter(|_| trials.session.attempts() < limit) {
        let mut neighbours = Vec::new();
        // The last operand first, since the first sets the dtype of the result.
        for &operand in operands.iter().rev() {
            for change in trials.changes() {
                let choices = Trials::changed(sample, &current, operand, change)?;
                neighbours.extend(choices.into_iter().map(|it| (distance(start, &it), it)));
            }
        }
        neighbours.retain(|(_, it)| !trials.loses_values(sample, it));
        neighbours.sort_by_key(|(distance, _)| *distance);
        for (_, next) in neighbours {
            let verdict = trials.judge(sample, needs, &next)?;
            if passes(&verdict, exactly) {
                return Ok(Some(next));
            }
            let place = match verdict {
                Verdict::Refused { place, .. } => place,
                _ => String::new(),
            };
            if places.insert(place) {
                queue.push_back(next);
            }
        }
    }
    Ok(None)
}

/// What the conversions cost: little for a layout, most for one that changes values.
fn distance(from: &[TensorType], to: &[TensorType]) -> usize {
    let each = from.iter().zip(to).map(|(from, to)| {
        let (old, new) = (from.dtype(), to.dtype());
        let dtype = match () {
            _ if old == new => 0,
            _ if old.is_float() != new.is_float() => 16,
            _ if sim::meta::promote(old, new) == new => 2,
            _ => 3,
        };
        let memory = if layout_of(from).memory == layout_of(to).memory { 0 } else { 20 };
        dtype + memory + usize::from(layout_of(from).tiled != layout_of(to).tiled)
    });
    // The others should follow the first operand, which sets the dtype of the result.
    let first = from.first().zip(to.first()).filter(|(from, to)| from.dtype() != to.dtype());
    each.sum::<usize>() + first.map_or(0, |_| 16 * (from.len() - 1))
}
