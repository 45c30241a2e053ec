//! What is known of a list of sizes from the way in which it was made.

use super::bounds::claim;
use super::{Code, Printer, Term, Value};
use formula::{Operator, Ty};

/// The product of a list, as a dividend and a divisor that is a factor of it.
pub type Volume = (Term, Term);

pub fn times(a: &Volume, b: &Volume) -> Volume {
    (a.0.binary(Operator::Mul, &b.0), a.1.binary(Operator::Mul, &b.1))
}

/// Of the entries that are not at these positions.
pub fn volume_without(list: &Value, positions: &Value) -> Volume {
    (Term::call("@volume_without", vec![list.key(), positions.key()]), Term::Int(1))
}

impl Printer<'_> {
    /// Whether the integer, or each of the list, is at least zero.
    pub(super) fn is_size(&self, value: &Value) -> bool {
        match value {
            Value::Items(items, _) => items.iter().all(|it| self.is_size(it)),
            Value::Code(code) if code.ty == Ty::Int => self.holds(&code.at_least(0)),
            Value::Code(code) => code.known.least >= Some(0) || code.known.below.is_some(),
            _ => false,
        }
    }

    /// The value of an integer, which in a verifier the rules may have fixed.
    pub(super) fn known_int(&self, code: &Code) -> Option<i128> {
        code.as_int().or_else(|| self.value_of(&code.term).filter(|_| self.itemises))
    }

    pub(super) fn volume(&mut self, list: &Value) -> Volume {
        match self.itemised(list) {
            Value::Code(ref code) if let Some(volume) = &code.known.volume => volume.clone(),
            list => (self.product(&list).term, Term::Int(1)),
        }
    }

    pub(super) fn have_one_volume(&mut self, a: &Value, b: &Value) -> bool {
        let (a, b) = (self.volume(a), self.volume(b));
        let (left, right) = times(&a, &(b.1, b.0));
        // A divisor that is always zero would make any two look alike.
        self.value_of(&left) != Some(0) && self.proves(&claim(&left, Operator::Eq, &right))
    }

    /// `list`, whose entries all come from `sources`.
    pub(super) fn made_from(
        &self,
        mut list: Value,
        sources: &[&Value],
        volume: Option<Volume>,
    ) -> Value {
        if let Value::Code(code) = &mut list {
            code.known.least = sources.iter().all(|it| self.is_size(it)).then_some(0);
            code.known.volume = volume;
        }
        list
    }

    /// In a verifier, a list whose length the rules have fixed as its entries, of which more is known.
    pub(super) fn itemised(&mut self, list: &Value) -> Value {
        let length = self.length(list);
        match (list, self.fixed(&length).filter(|_| self.itemises)) {
            (Value::Code(Code { ty: Ty::List(item), .. }), Some(count)) if **item == Ty::Int => {
                Value::Items(
                    (0..count).map(|at| self.entry(list, &Code::int(at))).collect(),
                    Ty::Int,
                )
            }
            _ => list.clone(),
        }
    }

    /// Whether broadcasting `part` and `whole` together is sure to give `whole`.
    pub(super) fn fits_into(&mut self, part: &Value, whole: &Value) -> bool {
        if let (Value::Items(part, _), Value::Items(whole, _)) =
            (self.itemised(part), self.itemised(whole))
        {
            let mut pairs = part.iter().rev().zip(whole.iter().rev());
            return part.len() <= whole.len()
                && pairs.all(|(part, whole)| self.yields_to(part, whole));
        }
        let outline = if let Value::Code(code) = whole { code.known.outline.clone() } else { None };
        let (own, whole) = (part.key(), whole.key());
        let wholes =
            if let Value::Code(code) = part { code.known.fits.clone() } else { Vec::new() };
        let is_end = |fact: &Term| match fact {
            Term::Call(_, lists) if fact.argument_of("endsWith").is_some() => {
                self.are_equal(&lists[0], &whole) && self.are_equal(&lists[1], &own)
            }
            _ => false,
        };
        own.is_empty_list()
            || outline.is_some_and(|it| wholes.contains(&it))
            || wholes.iter().chain([&own]).any(|it| self.are_equal(it, &whole))
            || self.scopes.iter().flat_map(|scope| &scope.facts).any(is_end)
    }

    /// Whether broadcasting these two sizes is sure to give the second.
    pub(super) fn yields_to(&self, size: &Value, other: &Value) -> bool {
        let (Value::Code(size), Value::Code(other)) = (size, other) else { return false };
        let (is_one, is_same) = (size.equals(&Code::int(1)), size.equals(other));
        let settles =
            |it: &Code| [&is_one, &is_same].iter().any(|goal| self.are_one_equation(it, goal));
        let mut pairs = self.scopes.iter().flat_map(|scope| &scope.alternatives);
        self.holds(&is_one) || self.holds(&is_same) || pairs.any(|pair| pair.iter().all(settles))
    }

    /// The two shapes broadcast together, if it is known for each axis which gives its size.
    pub(super) fn merged(&mut self, a: &Value, b: &Value) -> Option<Value> {
        let (Value::Items(a, _), Value::Items(b, _)) = (self.itemised(a), self.itemised(b)) else {
            return None;
        };
        let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        let (own, shared) = long.split_at(long.len() - short.len());
        let sizes = shared.iter().zip(&short).map(|(a, b)| {
            if self.yields_to(b, a) {
                Some(a.clone())
            } else {
                self.yields_to(a, b).then(|| b.clone())
            }
        });
        Some(Value::Items(
            own.iter().cloned().map(Some).chain(sizes).collect::<Option<_>>()?,
            Ty::Int,
        ))
    }

    /// A shape with one -1 among sizes of 1 or more, with that replaced by what gives `source`'s volume.
    pub(super) fn closed(&mut self, sizes: &[Value], source: &Value) -> Option<Value> {
        let open =
            sizes.iter().position(|it| it.key() == Term::Int(-1)).filter(|_| self.itemises)?;
        let others = Value::Items([&sizes[..open], &sizes[open + 1..]].concat(), Ty::Int);
        let known = self.product(&others);
        if !self.is_size(&others) || !self.holds(&known.at_least(1)) {
            return None;
        }
        let source = self.itemised(source);
        let size = self.product(&source).apply(Operator::Div, &known);
        Some(self.with(&Value::Items(sizes.to_vec(), Ty::Int), &Code::int(open as i128), &size))
    }

    /// `list`, which is `source` with some of its entries set to 1.
    pub(super) fn shrunk_from(&self, mut list: Value, source: &Value) -> Value {
        if let (Value::Code(code), Value::Code(source)) = (&mut list, source) {
            code.known.fits = source.known.fits.iter().chain([&source.term]).cloned().collect();
        }
        list
    }

    /// `list`, which is `outline` with `entry` in it.
    pub(super) fn outlined(&self, mut list: Value, outline: Term, entry: &Code) -> Value {
        if let Value::Code(code) = &mut list {
            code.known.fits.extend((entry.as_int() == Some(1)).then(|| outline.clone()));
            code.known.outline = Some(outline);
        }
        list
    }

    /// In a verifier, a size that was worked out gets a variable, since many checks may name it.
    pub(super) fn sized(&mut self, size: &Code) -> Code {
        let is_long = matches!(size.term, Term::Binary(..) | Term::Choice(_)) && size.ty == Ty::Int;
        if self.itemises && is_long { self.hold("size", size) } else { size.clone() }
    }

    /// `same` compares the two lists. Adds what that says of their parts.
    pub(super) fn implying_parts(&mut self, mut same: Code, a: &Value, b: &Value) -> Code {
        let lengths = [a, b].map(|it| self.length(it));
        let is_held = |it: &Value| !matches!(it, Value::Code(code) if code.term.is_new_list() || code.ty != Ty::ints());
        let count =
            lengths.iter().find_map(|it| self.fixed(it)).filter(|_| is_held(a) && is_held(b));
        let mut parts = vec![lengths[0].equals(&lengths[1]), self.code(a).equals(&self.code(b))];
        for at in (0..count.unwrap_or(0)).map(Code::int) {
            if let [Value::Code(a), Value::Code(b)] = [a, b].map(|it| self.entry(it, &at)) {
                parts.push(a.equals(&b));
            }
        }
        same.known
            .implies
            .extend(parts.iter().filter(|it| it.constant().is_none()).flat_map(Code::facts));
        same
    }
}
