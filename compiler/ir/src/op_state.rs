//! The bridge between a generic [`Operation`](crate::Operation) and an op's typed struct.

use crate::{Attribute, Attributes, DType, Result, TensorType, bail, ensure};
use std::sync::Arc;

pub const SEGMENTS: &str = "operandSegmentSizes";

/// How many values an operand stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    One,
    Optional,
    Variadic,
}

/// One op, untyped.
#[derive(Clone, Debug)]
pub struct OpState<T> {
    pub name: &'static str,
    pub operands: Vec<T>,
    pub attributes: Attributes,
    /// The declared result types. Empty when they are to be inferred.
    pub results: Vec<Arc<TensorType>>,
}

impl<T: Copy> OpState<T> {
    /// Starts an op from each operand's values. Their counts are recorded if they are ambiguous.
    pub fn new(name: &'static str, arities: &[Arity], groups: &[&[T]]) -> Self {
        let mut attributes = Attributes::default();
        if needs_segments(arities) {
            let sizes = groups.iter().map(|group| group.len() as i128);
            attributes.set(SEGMENTS, Attribute::dense_array(sizes, DType::I32));
        }
        Self { name, operands: groups.concat(), attributes, results: Vec::new() }
    }

    /// The values of each operand, in the numbers that `arities` allow.
    pub fn groups(&self, arities: &[Arity]) -> Result<Vec<&[T]>> {
        let mut sizes = vec![0; arities.len()];
        group_sizes(self.operands.len(), &self.attributes, arities, &mut sizes)?;
        let mut rest = &self.operands[..];
        Ok(sizes.into_iter().filter_map(|size| rest.split_off(..size)).collect())
    }

    pub fn result(&self, index: usize) -> Result<&TensorType> {
        match self.results.get(index) {
            Some(ty) => Ok(ty),
            None => bail!("expects at least {} results, but has {}", index + 1, self.results.len()),
        }
    }

    /// The same op on other operands.
    pub fn map<U>(&self, convert: impl FnMut(T) -> U) -> OpState<U> {
        OpState {
            name: self.name,
            operands: self.operands.iter().copied().map(convert).collect(),
            attributes: self.attributes.clone(),
            results: self.results.clone(),
        }
    }
}

fn needs_segments(arities: &[Arity]) -> bool {
    arities.iter().filter(|&&arity| arity != Arity::One).count() > 1
}

fn group_sizes(
    count: usize,
    attributes: &Attributes,
    arities: &[Arity],
    sizes: &mut [usize],
) -> Result<()> {
    let required = arities.iter().filter(|&&arity| arity == Arity::One).count();
    let most = if arities.contains(&Arity::Variadic) { usize::MAX } else { arities.len() };
    if !(required..=most).contains(&count) {
        let expected = match most {
            usize::MAX => format!("at least {required} operands"),
            _ if most > required => format!("{required} to {most} operands"),
            1 => "1 operand".to_owned(),
            _ => format!("{required} operands"),
        };
        bail!("expects {expected}, but has {count}");
    }
    if !needs_segments(arities) {
        for (size, &arity) in sizes.iter_mut().zip(arities) {
            *size = if arity == Arity::One { 1 } else { count - required };
        }
        return Ok(());
    }
    let Some(given) = attributes.get(SEGMENTS).and_then(Attribute::as_numbers) else {
        bail!("requires attribute '{SEGMENTS}', to tell which optional operands are present");
    };
    ensure!(given.len() == sizes.len(), "'{SEGMENTS}' must have {} entries", sizes.len());
    for (index, (given, arity)) in given.iter().zip(arities).enumerate() {
        let allowed = match arity {
            Arity::One => 1..=1,
            Arity::Optional => 0..=1,
            Arity::Variadic => 0..=count as i128,
        };
        ensure!(
            allowed.contains(&given.to_int()),
            "entry {index} of '{SEGMENTS}' cannot be {given}"
        );
        sizes[index] = given.to_int() as usize;
    }
    let total: usize = sizes.iter().sum();
    ensure!(total == count, "'{SEGMENTS}' adds up to {total}, but there are {count} operands");
    Ok(())
}
