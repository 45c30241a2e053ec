//! A StableHLO op or composite, as the generated code that turns it into TTIR ops reads it.

use dialect::{AttrKind, FromPlain};
use ir::{Attribute, Attributes, Elements, Number, OneOrMany, Result, TensorType, error};
use sim::{Graph, Int, Traced, meta};
use std::cell::Cell;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// What one StableHLO op or composite becomes, or one way to spell a fused op.
pub struct Legalization {
    pub name: &'static str,
    /// How many operands the composite may have.
    pub operands: RangeInclusive<usize>,
    /// Whether its values differ from those of the composite's decomposition.
    pub is_approximate: bool,
    pub apply: &'static Legalize,
}

impl Legalization {
    /// The inner error says how `composite` differs from the form that the spec expects.
    pub(crate) fn outputs<'g>(
        &self,
        g: &'g Graph,
        composite: &Composite<'g>,
    ) -> Result<Result<Vec<Traced<'g>>, String>> {
        if !self.operands.contains(&composite.operands.len()) {
            return Ok(Err(format!("has {} operands", composite.operands.len())));
        }
        composite.differs.set(false);
        Ok(match g.checked((self.apply)(g, composite)) {
            Err(error) if composite.differs.get() => Err(error.message),
            Ok(outputs) if outputs.len() < composite.results.len() => {
                Err(format!("has {} results", composite.results.len()))
            }
            outputs => Ok(outputs?),
        })
    }
}

type Legalize = dyn for<'g> Fn(&'g Graph, &Composite<'g>) -> Result<Vec<Traced<'g>>> + Sync;

pub struct Composite<'g> {
    pub operands: Vec<Traced<'g>>,
    attributes: Attributes,
    pub(crate) results: Vec<Arc<TensorType>>,
    /// Set once it turns out not to have the form that the spec expects.
    differs: Cell<bool>,
}

/// The attribute through which a spec learns how many results the composite has.
const RESULT_COUNT: &str = "result_count";

impl<'g> Composite<'g> {
    pub(crate) fn new(
        operands: Vec<Traced<'g>>,
        mut attributes: Attributes,
        results: Vec<Arc<TensorType>>,
    ) -> Self {
        attributes.set(RESULT_COUNT, Attribute::number(results.len() as Int, ir::DType::I64));
        Self { operands, attributes, results, differs: false.into() }
    }

    /// For a spec's `when` that does not hold.
    pub fn unmet(&self) -> ir::Error {
        self.differs.set(true);
        error!("does not meet the spec's `when`")
    }

    /// Leaves the composite as it is, since it lacks `what`.
    pub fn differs(&self, what: &str) -> ir::Error {
        self.differs.set(true);
        error!("has no fitting {what}")
    }

    pub fn required<T: Lenient>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| self.differs(name))
    }

    pub fn optional<T: Lenient>(&self, name: &str) -> Result<Option<T>> {
        self.optional_with(name, T::read)
    }

    pub fn optional_with<T>(
        &self,
        name: &str,
        read: impl Fn(&Attribute) -> Option<T>,
    ) -> Result<Option<T>> {
        let read = |attribute| read(attribute).ok_or_else(|| self.differs(name));
        self.attributes.get(name).map(read).transpose()
    }

    /// Operand `index` of the spec, where each of `flags` names the attribute that says whether its
    /// operand is there.
    pub fn flagged(&self, flags: &[Option<&str>], index: usize) -> Result<Option<Traced<'g>>> {
        let (mut given, mut found) = (self.operands.iter().copied(), None);
        for (at, flag) in flags.iter().enumerate() {
            if flag.map_or(Ok(Some(true)), |flag| self.optional(flag))? == Some(true) {
                let operand = given.next().ok_or_else(|| self.differs("number of operands"))?;
                found = found.or((at == index).then_some(operand));
            }
        }
        given.next().map_or(Ok(found), |_| Err(self.differs("number of operands")))
    }

    /// The same for one that is always there.
    pub fn among_flagged(&self, flags: &[Option<&str>], index: usize) -> Result<Traced<'g>> {
        self.flagged(flags, index)?.ok_or_else(|| self.differs("operand"))
    }

    pub fn result(&self, index: usize) -> Result<&TensorType> {
        self.results.get(index).map(|ty| &**ty).ok_or_else(|| self.differs("result"))
    }
}

/// A value that a frontend may write in any attribute form that can hold it.
pub trait Lenient: Sized {
    fn read(attribute: &Attribute) -> Option<Self>;
}

fn numbers(attribute: &Attribute) -> Option<Vec<Number>> {
    match attribute {
        Attribute::Elements(elements) => {
            meta::range(0, elements.shape().iter().product::<usize>() as Int).ok()?;
            Some(elements.values().collect())
        }
        Attribute::Array(items) => items.iter().map(Attribute::as_number).collect(),
        other => other.as_numbers().or_else(|| Some(vec![other.as_number()?])),
    }
}

fn whole(number: Number) -> Option<Int> {
    if let Number::Int(value) = number { Some(value) } else { None }
}

macro_rules! lenient {
    ($($ty:ty: |$attribute:ident| $read:expr;)+) => {$(
        impl Lenient for $ty {
            fn read($attribute: &Attribute) -> Option<Self> {
                $read
            }
        }
    )+};
}

lenient! {
    Number: |it| numbers(it).filter(|numbers| numbers.len() == 1)?.pop();
    Int: |it| whole(Number::read(it)?);
    f64: |it| Number::read(it).map(Number::to_f64);
    bool: |it| Int::read(it).map(|value| value != 0);
    String: |it| it.as_str().map(String::from);
    Vec<Int>: |it| numbers(it)?.into_iter().map(whole).collect();
    Arc<Elements>: |it| Arc::from_plain(it.clone().into());
    Attribute: |it| Some(it.clone());
    OneOrMany: |it| meta::fit_all(&Vec::<Int>::read(it)?, "").ok().map(OneOrMany::from);
}

/// An enum's case, from its own attribute, its name or its position.
pub fn lenient_case<T: FromPlain>(attribute: &Attribute, kind: &AttrKind) -> Option<T> {
    let AttrKind::Case(definition) = kind else { return None };
    let by_name = || definition.cases.iter().find(|name| attribute.as_str() == Some(name));
    let by_position = || definition.cases.get(usize::try_from(Int::read(attribute)?).ok()?);
    let loose = || Some(by_name().or_else(by_position)?.as_str().into());
    T::from_plain(kind.decode(Some(attribute)).or_else(loose)?)
}
