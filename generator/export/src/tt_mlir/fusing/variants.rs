//! The forms that a fused op's formulas take, by its optional operands and its attributes.

use super::super::Export;
use super::super::lowering::field_in;
use anyhow::{Context, Result, ensure};
use formula::{Const, Expr, Kind, Routine, Ty};
use heck::ToLowerCamelCase;
use ir::Arity;
use model::{Body, Field, Op, Role, Run, Value};

const MAX_VARIANTS: usize = 32;

#[derive(Clone)]
pub struct Variant<'a> {
    /// 0 for the op's own formula, and from 1 for those of `fuses`.
    pub spelling: usize,
    pub formula: &'a Routine<Expr>,
    /// The entry of `fuses`, for its `when`.
    pub entry: Option<&'a Routine<Expr>>,
    /// Those that choose between ops.
    pub attrs: Vec<(usize, Const)>,
    pub absent: Vec<usize>,
}

/// Those that differ only in their operands are neighbours, and the first of them has all.
pub fn all<'a>(export: &Export<'a>, own: &'a Op) -> Result<Vec<Variant<'a>>> {
    // The pass runs again after the decompositions.
    let lowers = export.is_adopted || matches!(export.lowering, Some(Body::Formula(_)));
    ensure!(lowers, "it has no device op, so it would only be written out again");
    let operands = &own.signature.operands;
    ensure!(operands.iter().all(|it| it.arity != Arity::Variadic), "it has a list of operands");
    let formula = own.formula.routine().context("its formula is written by hand, in Rust")?;
    let entries = export.spec.forms(Role::Spelling).zip(1..).filter_map(|(entry, spelling)| {
        let stated = entry.op.formula.routine()?;
        Some((spelling, if entry.is_direct { formula } else { stated }, Some(stated)))
    });
    let (usual, mut all) = (export.spec.always_fuses().then_some((0, formula, None)), Vec::new());
    for (spelling, formula, entry) in usual.into_iter().chain(entries) {
        let mut some = vec![Variant { spelling, formula, entry, attrs: vec![], absent: vec![] }];
        for (at, attr) in own.signature.attrs.iter().enumerate().filter(|it| chooses(formula, it.0))
        {
            let values = match (&attr.limits.one_of, attr.ty.ty()) {
                (Some(values), _) => values.value.clone(),
                (_, Ty::Bool) => vec![Const::Bool(false), Const::Bool(true)],
                _ => continue,
            };
            some = forked(&some, &values, |it, value| it.attrs.push((at, value.clone())))?;
        }
        for at in (0..operands.len()).filter(|it| operands[*it].arity == Arity::Optional) {
            some = forked(&some, &[None, Some(at)], |it, absent| it.absent.extend(absent))?;
        }
        all.extend(some);
    }
    Ok(all)
}

fn forked<'a, T>(
    variants: &[Variant<'a>],
    ways: &[T],
    change: impl Fn(&mut Variant, &T),
) -> Result<Vec<Variant<'a>>> {
    ensure!(variants.len() * ways.len() <= MAX_VARIANTS, "a formula has over {MAX_VARIANTS} forms");
    let mut all = Vec::from_iter(variants.iter().flat_map(|it| vec![it.clone(); ways.len()]));
    all.iter_mut().zip(ways.iter().cycle()).for_each(|(it, way)| change(it, way));
    Ok(all)
}

/// Whether an `if` or a `match` of the formula tests the attribute.
fn chooses(formula: &Routine<Expr>, attr: usize) -> bool {
    let is_it = |it: &Expr| field_in(formula, it) == Some(Field::Attr(attr));
    let mut chooses = false;
    for expr in formula.exprs() {
        expr.walk(&mut |it| match &it.kind {
            Kind::If(parts) => parts[0].walk(&mut |it| chooses |= is_it(it)),
            Kind::Match(subject, _) => subject.walk(&mut |it| chooses |= is_it(it)),
            _ => {}
        });
    }
    chooses
}

impl Variant<'_> {
    pub fn is_that_of(&self, own: &Op, run: &Run) -> bool {
        let has = |(at, value): &(usize, Const)| {
            let given = run.attrs[*at].as_ref().or(own.signature.attrs[*at].default.as_ref());
            matches!(given, Some(Value::Scalar(given)) if given == value)
        };
        let absent = (0..run.operands.len()).filter(|it| run.operands[*it].is_empty());
        absent.eq(self.absent.iter().copied()) && self.attrs.iter().all(has)
    }

    /// Such as `fuseFormulaWithoutBias`.
    pub fn name(&self, own: &Op) -> String {
        let signature = &own.signature;
        let spelling = if self.spelling == 0 { String::new() } else { self.spelling.to_string() };
        let attrs = self.attrs.iter().map(|(at, value)| {
            let value = value.dynamic().to_string().replace('-', "minus ");
            format!(" with {} {value}", signature.attrs[*at].name)
        });
        let absent =
            self.absent.iter().map(|&at| format!(" without {}", signature.operands[at].name));
        let name = format!("fuse formula{spelling}{}", String::from_iter(attrs.chain(absent)));
        name.replace(|it: char| !it.is_ascii_alphanumeric(), " ").to_lower_camel_case()
    }
}
