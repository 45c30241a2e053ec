//! Integer expressions in a normal form, in which equal ones look alike.

use super::Term;
use std::collections::BTreeMap;

/// Past this a polynomial stands for itself, so that a formula cannot make it grow without bound.
const MAX_MONOMIALS: usize = 32;
const MAX_DEGREE: usize = 16;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    /// Rounded towards zero.
    Quotient(Polynomial, Polynomial),
    Term(Term),
}

/// Sorted.
pub type Monomial = Vec<Atom>;

/// No coefficient is zero.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Polynomial(pub BTreeMap<Monomial, i128>);

impl From<i128> for Polynomial {
    fn from(constant: i128) -> Self {
        Self((constant != 0).then_some((Vec::new(), constant)).into_iter().collect())
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self([(vec![atom], 1)].into())
    }
}

impl Polynomial {
    /// `self + factor * other`. Like the others, `None` if that is too large.
    pub fn plus(mut self, factor: i128, other: &Self) -> Option<Self> {
        for (monomial, coefficient) in &other.0 {
            let sum = self.0.entry(monomial.clone()).or_default();
            *sum = sum.checked_add(coefficient.checked_mul(factor)?)?;
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        (self.0.len() <= MAX_MONOMIALS).then_some(self)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        self.0.iter().try_fold(Self::default(), |sum, (monomial, &coefficient)| {
            let raised = other.0.iter().map(|(others, &factor)| {
                let mut all = [&monomial[..], others].concat();
                all.sort();
                (all.len() <= MAX_DEGREE).then_some((all, factor))
            });
            sum.plus(coefficient, &Self(raised.collect::<Option<_>>()?))
        })
    }

    pub fn substituted(&self, atom: &Atom, value: &Self) -> Option<Self> {
        if !self.0.keys().any(|it| it.contains(atom)) {
            return Some(self.clone());
        }
        self.0.iter().try_fold(Self::default(), |sum, (monomial, &coefficient)| {
            let (found, rest): (Vec<_>, Vec<_>) =
                monomial.iter().cloned().partition(|it| it == atom);
            let product =
                found.iter().try_fold(Self([(rest, 1)].into()), |all, _| all.times(value))?;
            sum.plus(coefficient, &product)
        })
    }

    /// An atom and its value, if this is zero.
    pub fn solved(&self) -> Option<(Atom, Self)> {
        self.0.iter().rev().find_map(|(monomial, &coefficient)| {
            let [atom] = &monomial[..] else { return None };
            let is_alone = self.0.keys().filter(|it| it.contains(atom)).count() == 1;
            let value = Self::from(atom.clone()).plus(-coefficient, self);
            Some((atom.clone(), value.filter(|_| is_alone && coefficient.abs() == 1)?))
        })
    }
}
