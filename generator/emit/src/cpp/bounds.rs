//! Which comparisons of integers follow from those that a function has made, so that it need not
//! check them. What cannot be shown is checked.

use super::polynomial::{Atom, Monomial, Polynomial};
use super::term::WIDEN;
use super::{Code, Printer, Term};
use formula::Operator;
use std::rc::Rc;

/// How many known inequalities one proof may add up.
const MAX_PREMISES: usize = 3;
const NOT_NEGATIVE: &str = "@not_negative";
const ZERO: &str = "@zero";
/// What MLIR and the helpers give for static shapes.
const SIZES: [&str; 6] =
    ["getRank()", "getNumElements()", "size()", "getDimSize", "getSliceLength", "std::abs"];

/// What a comparison of integers says, as terms that are never printed.
pub fn claim(a: &Term, op: Operator, b: &Term) -> Term {
    let exceeds = |a: &Term, b: &Term, by: i128| {
        Term::call(
            NOT_NEGATIVE,
            vec![a.binary(Operator::Sub, b).binary(Operator::Sub, &Term::Int(by))],
        )
    };
    match op {
        Operator::Ge => exceeds(a, b, 0),
        Operator::Gt => exceeds(a, b, 1),
        Operator::Le => exceeds(b, a, 0),
        Operator::Lt => exceeds(b, a, 1),
        Operator::Eq => Term::call(ZERO, vec![a.binary(Operator::Sub, b)]),
        _ => exceeds(a, b, 1).binary(Operator::Or, &exceeds(b, a, 1)),
    }
}

/// The claims that hold at some point, solved.
#[derive(Default)]
pub struct Premises {
    claims: Vec<Term>,
    /// Each is to be put in after those before it.
    solutions: Vec<(Atom, Polynomial)>,
    not_negative: Vec<Polynomial>,
}

impl Premises {
    fn reduced(&self, polynomial: Polynomial) -> Option<Polynomial> {
        self.solutions.iter().try_fold(polynomial, |it, (atom, value)| it.substituted(atom, value))
    }

    fn shows(&self, goal: &Polynomial, premises: usize) -> bool {
        let doubtful = goal.0.iter().find(|(monomial, factor)| {
            !monomial.is_empty()
                && (**factor < 0 || !monomial.iter().all(|it| self.is_at_least(it, 0)))
        });
        if doubtful.is_none() {
            let least = |(monomial, factor): (&Monomial, &i128)| {
                if monomial.iter().all(|it| self.is_at_least(it, 1)) { *factor } else { 0 }
            };
            if goal.0.iter().map(least).fold(0, i128::saturating_add) >= 0 {
                return true;
            }
        }
        // The goal less a multiple of a premise, which cancels one of its monomials.
        let monomials =
            goal.0.iter().filter(|it| !it.0.is_empty() && doubtful.is_none_or(|own| own == *it));
        let mut rests = monomials.filter(|_| premises > 0).flat_map(|(monomial, &factor)| {
            self.not_negative.iter().filter_map(move |premise| {
                let own =
                    *premise.0.get(monomial).filter(|&&it| factor % it == 0 && factor / it > 0)?;
                goal.clone().plus(-factor / own, premise)
            })
        });
        rests.any(|rest| self.shows(&rest, premises - 1))
    }

    fn is_at_least(&self, atom: &Atom, least: i128) -> bool {
        let bounds = |premise: &Polynomial| {
            let constant = premise.0.get(&[][..]).copied().unwrap_or(0);
            premise.0.len() == 1 + usize::from(constant != 0)
                && -constant >= least
                && premise.0.get(std::slice::from_ref(atom)) == Some(&1)
        };
        least == 0 && self.is_size(atom) || self.not_negative.iter().any(bounds)
    }

    fn is_size(&self, atom: &Atom) -> bool {
        match atom {
            Atom::Quotient(a, b) => [a, b].iter().all(|it| self.shows_as_written(it)),
            Atom::Term(term) => {
                let function = if let Term::Call(function, _) = term { function } else { term };
                matches!(function, Term::Member(_, name) | Term::Text(name) if SIZES.contains(&&**name))
            }
        }
    }

    /// The operands of a quotient are not reduced, so they may mention it after a solution is put in.
    fn shows_as_written(&self, operand: &Polynomial) -> bool {
        let is_plain = |monomial: &Monomial| monomial.iter().all(|it| self.is_at_least(it, 0));
        operand.0.iter().all(|(monomial, factor)| *factor > 0 && is_plain(monomial))
            || self.not_negative.contains(operand)
    }
}

impl Printer<'_> {
    fn polynomial(&self, term: &Term) -> Polynomial {
        let parts = || match term {
            Term::Int(value) => Some((*value).into()),
            Term::Variable(it) => Some(self.polynomial(self.variables[*it].value.as_ref()?)),
            Term::Prefix('-', it) => Polynomial::default().plus(-1, &self.polynomial(it)),
            Term::Binary(a, op, b) => {
                let (a, b) = (self.polynomial(a), self.polynomial(b));
                let quotient = || Polynomial::from(Atom::Quotient(a.clone(), b.clone()));
                match op {
                    Operator::Add => a.plus(1, &b),
                    Operator::Sub => a.plus(-1, &b),
                    Operator::Mul => a.times(&b),
                    Operator::Div => Some(quotient()),
                    Operator::Rem => a.clone().plus(-1, &b.times(&quotient())?),
                    _ => None,
                }
            }
            _ => Some(
                self.polynomial(term.argument_of(WIDEN).filter(|it| it.owner("size()").is_some())?),
            ),
        };
        parts().unwrap_or_else(|| Atom::Term(term.clone()).into())
    }

    fn premises(&self) -> Rc<Premises> {
        let claims = || self.scopes.iter().flat_map(|scope| &scope.facts).filter(|it| is_claim(it));
        if !self.premises.borrow().claims.iter().eq(claims()) {
            let mut new = Premises { claims: claims().cloned().collect(), ..Premises::default() };
            let mut not_negative = Vec::from_iter(
                claims()
                    .filter_map(|it| it.argument_of(NOT_NEGATIVE))
                    .map(|it| self.polynomial(it)),
            );
            for zero in claims().filter_map(|it| it.argument_of(ZERO)) {
                if let Some((atom, value)) =
                    new.reduced(self.polynomial(zero)).and_then(|it| it.solved())
                {
                    not_negative.extend(new.is_size(&atom).then(|| value.clone()));
                    new.solutions.push((atom, value));
                }
            }
            let reduced = not_negative.iter().filter_map(|it| new.reduced(it.clone()));
            new.not_negative = reduced.chain(not_negative.iter().cloned()).collect();
            new.not_negative.sort();
            new.not_negative.dedup();
            self.premises.replace(new.into());
        }
        self.premises.borrow().clone()
    }

    /// Whether this claim, or this tree of claims and other conditions, is sure to hold.
    pub(super) fn proves(&self, claim: &Term) -> bool {
        if self.scopes.iter().any(|scope| scope.facts.contains(claim)) {
            return true;
        }
        match claim {
            Term::Binary(a, Operator::And, b) => self.proves(a) && self.proves(b),
            Term::Binary(a, Operator::Or, b) => self.proves(a) || self.proves(b),
            Term::Call(_, subject) if is_claim(claim) => {
                let premises = self.premises();
                premises.reduced(self.polynomial(&subject[0])).is_some_and(|goal| {
                    goal.0.is_empty()
                        || claim.argument_of(ZERO).is_none() && premises.shows(&goal, MAX_PREMISES)
                })
            }
            _ => false,
        }
    }

    pub(super) fn are_one_equation(&self, a: &Code, b: &Code) -> bool {
        let [Some(a), Some(b)] = [a, b].map(|it| it.meaning().argument_of(ZERO)) else {
            return false;
        };
        [Operator::Add, Operator::Sub].iter().any(|op| self.value_of(&a.binary(*op, b)) == Some(0))
    }

    /// If the claims leave it only one.
    pub(super) fn value_of(&self, term: &Term) -> Option<i128> {
        let reduced = self.premises().reduced(self.polynomial(term))?;
        let constant = reduced.0.get(&[][..]).copied().unwrap_or(0);
        (reduced == constant.into()).then_some(constant)
    }

    /// Takes as a fact what is known of this integer's range.
    pub(super) fn bounded(&mut self, code: &Code) {
        let least = code.known.least.or(code.known.below.as_ref().map(|_| 0));
        let above = least.map(|it| claim(&code.term, Operator::Ge, &Term::Int(it)));
        let below = code.known.below.as_ref().map(|it| claim(&code.term, Operator::Lt, it));
        let is_new = code.ty == formula::Ty::Int && code.constant().is_none();
        let claims: Vec<_> =
            above.into_iter().chain(below).filter(|it| is_new && !self.proves(it)).collect();
        self.scope().facts.extend(claims);
    }
}

fn is_claim(term: &Term) -> bool {
    matches!(term, Term::Call(name, _) if matches!(&**name, Term::Text(it) if it == NOT_NEGATIVE || it == ZERO))
}
