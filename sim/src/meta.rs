//! The compile-time half of the formula language: integers, lists, dtypes and text.

use ir::{DType, Elements, Number, OneOrMany, Quantization, Result, bail, ensure, error};
use std::sync::Arc;

/// A compile-time integer. Attributes and sizes fit in 64 bits, so their products fit here.
pub type Int = i128;

/// The longest list that a formula may build.
const MAX_LIST: Int = 1 << 20;

pub fn sizes(sizes: &[usize]) -> Vec<Int> {
    sizes.iter().map(|&size| size as Int).collect()
}

pub fn ints<T: Copy + Into<Int>>(values: &[T]) -> Vec<Int> {
    values.iter().map(|&value| value.into()).collect()
}

/// `value` in a narrower type. One that does not fit is an error, never a wrap.
pub fn fit<T: TryFrom<Int>>(value: Int, name: &str) -> Result<T> {
    let ty = std::any::type_name::<T>();
    value.try_into().map_err(|_| error!("{name} = {value} does not fit in {ty}"))
}

/// [`fit`] for an attribute as it is stored.
pub fn refit<T: TryFrom<Int>>(value: impl Into<Int>, name: &str) -> Result<T> {
    fit(value.into(), name)
}

pub fn fit_all<T: TryFrom<Int>>(values: &[Int], name: &str) -> Result<Vec<T>> {
    values.iter().map(|&value| fit(value, name)).collect()
}

/// `value` as it is in an attribute that holds an f32 or an i32.
pub fn fit_number(value: Number, name: &str) -> Result<Number> {
    match value {
        Number::Int(value) => fit::<i32>(value, name).map(|_| value.into()),
        Number::Float(_) => Ok(DType::F32.round(value)),
    }
}

/// Checks an axis, and makes a negative one count from the end.
pub fn axis(value: impl Into<Int>, rank: Int, name: &str) -> Result<Int> {
    let value = value.into();
    ensure!((-rank..rank).contains(&value), "{name} = {value} is out of range for rank {rank}");
    Ok(if value < 0 { value + rank } else { value })
}

pub fn axes(values: &[Int], rank: Int, name: &str) -> Result<Vec<Int>> {
    let axes = map(values, |value| axis(value, rank, name))?;
    ensure!(is_unique(&axes), "{name} = {values:?} names an axis twice");
    Ok(axes)
}

/// The entries of a one-or-many attribute, repeated up to the last of the allowed `lengths`.
pub fn spread(value: &OneOrMany, lengths: &[usize], name: &str) -> Result<Vec<Int>> {
    let values = match value {
        OneOrMany::One(value) => std::slice::from_ref(value),
        OneOrMany::Many(values) if lengths.contains(&values.len()) => values,
        OneOrMany::Many(values) => {
            let lengths = ir::join(lengths, " or ");
            bail!("{name} must be one integer or {lengths} of them, not {}", values.len())
        }
    };
    let length = lengths.last().copied().unwrap_or(1);
    Ok(values.iter().cycle().take(length).map(|&value| value.into()).collect())
}

/// Rounds towards zero, as Rust does.
pub fn div(a: Int, b: Int) -> Result<Int> {
    a.checked_div(b).ok_or_else(|| error!("cannot divide {a} by {b}"))
}

pub fn rem(a: Int, b: Int) -> Result<Int> {
    Ok(a - div(a, b)? * b)
}

pub fn floor_div(a: Int, b: Int) -> Result<Int> {
    Ok(div(a, b)? - Int::from(rem(a, b)? != 0 && (a < 0) != (b < 0)))
}

pub fn ceil_div(a: Int, b: Int) -> Result<Int> {
    Ok(-floor_div(-a, b)?)
}

pub fn power(base: Int, exponent: Int) -> Result<Int> {
    let power = u32::try_from(exponent).ok().and_then(|exponent| base.checked_pow(exponent));
    power.ok_or_else(|| error!("{base} to the power of {exponent} is not an integer that fits"))
}

pub fn shl(a: Int, bits: Int) -> Result<Int> {
    a.checked_mul(power(2, bits)?).ok_or_else(|| error!("{a} << {bits} is too large"))
}

pub fn shr(a: Int, bits: Int) -> Result<Int> {
    floor_div(a, power(2, bits)?)
}

pub fn float(value: Int) -> f64 {
    value as f64
}

pub fn range(start: Int, end: Int) -> Result<Vec<Int>> {
    ensure!(
        end.saturating_sub(start) <= MAX_LIST,
        "{start}..{end} is past the limit of {MAX_LIST} entries"
    );
    Ok((start..end).collect())
}

pub fn repeat<T: Clone>(value: T, count: Int) -> Result<Vec<T>> {
    Ok(vec![value; range(0, count)?.len()])
}

pub fn len<T>(list: &[T]) -> Int {
    list.len() as Int
}

fn index_in<T>(list: &[T], index: Int) -> Result<usize> {
    let length = len(list);
    ensure!((-length..length).contains(&index), "a list of {length} has no entry {index}");
    Ok(index.rem_euclid(length) as usize)
}

/// A negative index counts from the end.
pub fn at<T: Clone>(list: &[T], index: Int) -> Result<T> {
    Ok(list[index_in(list, index)?].clone())
}

/// `list[start..end]`, with Python's rules for negative bounds and bounds past an end.
pub fn part<T: Clone>(list: &[T], start: Int, end: Option<Int>) -> Vec<T> {
    let length = len(list);
    let bound = |at: Int| if at < 0 { at + length } else { at }.clamp(0, length) as usize;
    list.get(bound(start)..bound(end.unwrap_or(length))).unwrap_or_default().to_vec()
}

/// A list that a pattern takes apart.
pub fn unpack<T: Clone, const N: usize>(list: &[T]) -> Result<[T; N]> {
    list.to_vec().try_into().map_err(|_| error!("expected {N} entries, but found {}", list.len()))
}

pub fn chain<T: Clone>(first: &[T], second: &[T]) -> Result<Vec<T>> {
    ensure!(len(first) + len(second) <= MAX_LIST, "a list is past the limit of {MAX_LIST} entries");
    Ok([first, second].concat())
}

pub fn flatten<T: Clone>(lists: &[Vec<T>]) -> Result<Vec<T>> {
    range(0, lists.iter().map(|list| len(list)).sum())?;
    Ok(lists.concat())
}

/// A formula's `list[index]`.
pub trait At<T> {
    fn at(&self, index: Int) -> Result<T>;
}

impl<T: Clone> At<T> for [T] {
    fn at(&self, index: Int) -> Result<T> {
        at(self, index)
    }
}

pub fn unwrap<T>(option: Option<T>) -> Result<T> {
    option.ok_or_else(|| error!("needs a value that is absent"))
}

/// The closure is erased, so that the loop is compiled once for each pair of types, and not for each use.
fn map_each<T: Clone, U>(list: &[T], f: &mut dyn FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    list.iter().cloned().map(f).collect()
}

pub fn map<T: Clone, U>(list: &[T], mut f: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    map_each(list, &mut f)
}

pub fn filter<T: Clone>(list: &[T], f: impl FnMut(T) -> Result<bool>) -> Result<Vec<T>> {
    kept(list, map(list, f))
}

fn kept<T: Clone>(list: &[T], keeps: Result<Vec<bool>>) -> Result<Vec<T>> {
    let kept = list.iter().zip(keeps?).filter(|&(_, keep)| keep);
    Ok(kept.map(|(item, _)| item.clone()).collect())
}

fn has(answers: Result<Vec<bool>>, answer: bool) -> Result<bool> {
    Ok(answers?.contains(&answer))
}

pub fn all<T: Clone>(list: &[T], f: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    has(map(list, f), false).map(std::ops::Not::not)
}

pub fn any<T: Clone>(list: &[T], f: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    has(map(list, f), true)
}

pub fn fold<T: Clone, A>(list: &[T], start: A, mut f: impl FnMut(A, T) -> Result<A>) -> Result<A> {
    list.iter().cloned().try_fold(start, &mut f as &mut dyn FnMut(A, T) -> Result<A>)
}

pub fn map_some<T, U>(option: Option<T>, f: impl FnOnce(T) -> Result<U>) -> Result<Option<U>> {
    option.map(f).transpose()
}

pub fn product(list: &[Int]) -> Result<Int> {
    let product = list.iter().try_fold(1, |total: Int, &value| total.checked_mul(value));
    product
        .filter(|&value| i64::try_from(value).is_ok())
        .ok_or_else(|| error!("the product of {list:?} is too large"))
}

pub fn sum(list: &[Int]) -> Int {
    list.iter().fold(0, |total, &value| total.saturating_add(value))
}

pub fn without(list: &[Int], index: Int) -> Result<Vec<Int>> {
    without_all(list, &[index])
}

pub fn without_all(list: &[Int], indices: &[Int]) -> Result<Vec<Int>> {
    let dropped = map(indices, |index| index_in(list, index))?;
    Ok((0..list.len()).filter(|index| !dropped.contains(index)).map(|index| list[index]).collect())
}

pub fn with(list: &[Int], index: Int, value: Int) -> Result<Vec<Int>> {
    let mut changed = list.to_vec();
    changed[index_in(list, index)?] = value;
    Ok(changed)
}

/// `value` ends up at `index` of the longer list.
pub fn insert(list: &[Int], index: Int, value: Int) -> Result<Vec<Int>> {
    let mut longer = [list, &[value]].concat();
    let index = index_in(&longer, index)?;
    longer[index..].rotate_right(1);
    Ok(longer)
}

pub fn starts_with(list: &[Int], start: &[Int]) -> bool {
    list.starts_with(start)
}

pub fn ends_with(list: &[Int], end: &[Int]) -> bool {
    list.ends_with(end)
}

pub fn contains(list: &[Int], value: Int) -> bool {
    list.contains(&value)
}

pub fn position(list: &[Int], value: Int) -> Result<Int> {
    let found = (0..).zip(list).find(|&(_, &entry)| entry == value);
    found.map(|(index, _)| index).ok_or_else(|| error!("{list:?} does not contain {value}"))
}

pub fn reversed<T: Clone>(list: &[T]) -> Vec<T> {
    list.iter().rev().cloned().collect()
}

pub fn sorted(list: &[Int]) -> Vec<Int> {
    let mut sorted = list.to_vec();
    sorted.sort_unstable();
    sorted
}

pub fn is_unique(list: &[Int]) -> bool {
    sorted(list).windows(2).all(|pair| pair[0] != pair[1])
}

pub fn broadcast_sizes<T>(a: &[T], b: &[T]) -> Result<Vec<T>>
where
    T: Copy + PartialEq + From<u8> + std::fmt::Debug,
{
    let (longer, shorter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = longer.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *size == T::from(1) {
            *size = other;
        }
        ensure!(
            other == *size || other == T::from(1),
            "shapes {a:?} and {b:?} do not broadcast together"
        );
    }
    Ok(shape)
}

pub fn broadcast(a: &[Int], b: &[Int]) -> Result<Vec<Int>> {
    broadcast_sizes(a, b)
}

pub fn can_broadcast(a: &[Int], b: &[Int]) -> bool {
    broadcast_sizes(a, b).is_ok()
}

/// The dtype that holds values of both. An integer beside a float becomes that float.
pub fn promote(a: DType, b: DType) -> DType {
    let class = |dtype: DType| (dtype.is_float(), dtype.bits());
    let (wider, other) = if class(a) >= class(b) { (a, b) } else { (b, a) };
    match (wider, other) {
        (DType::Bf16, DType::F16) | (DType::F16, DType::Bf16) => DType::F32,
        _ if !wider.is_unsigned() || other.is_unsigned() => wider,
        (DType::Ui8, _) => DType::I16,
        (DType::Ui16, _) => DType::I32,
        _ => DType::I64,
    }
}

pub fn bits(dtype: DType) -> Int {
    dtype.bits().into()
}

/// The unsigned integer as wide as `dtype`.
pub fn unsigned(dtype: DType) -> DType {
    DType::from_name(&format!("ui{}", dtype.bits())).unwrap_or(dtype)
}

/// The signless integer as wide as `dtype`.
pub fn signed(dtype: DType) -> DType {
    DType::from_name(&format!("i{}", dtype.bits())).unwrap_or(dtype)
}

/// The least value of `dtype`: minus infinity for a float.
pub fn lowest(dtype: DType) -> Number {
    if dtype.is_float() { f64::NEG_INFINITY.into() } else { dtype.int_range().0.into() }
}

pub fn highest(dtype: DType) -> Number {
    if dtype.is_float() { f64::INFINITY.into() } else { dtype.int_range().1.into() }
}

pub fn split(text: &str, separator: &str) -> Vec<String> {
    text.split(separator).map(|part| part.trim().to_owned()).collect()
}

pub fn elements_shape(value: &Arc<Elements>) -> Vec<Int> {
    sizes(value.shape())
}

pub fn elements_dtype(value: &Arc<Elements>) -> DType {
    value.dtype()
}

pub fn splat(value: &Arc<Elements>) -> Option<Number> {
    value.splat()
}

pub fn listed(value: &OneOrMany) -> Vec<Int> {
    match value {
        OneOrMany::One(value) => vec![(*value).into()],
        OneOrMany::Many(values) => values.iter().map(|&it| it.into()).collect(),
    }
}

pub fn entries(value: &Arc<Elements>) -> Result<Vec<Int>> {
    range(0, value.shape().iter().product::<usize>() as Int)?;
    Ok(value.values().map(Number::to_int).collect())
}

pub fn cast_elements(value: &Arc<Elements>, dtype: DType) -> Result<Arc<Elements>> {
    value.cast(dtype).map(Arc::new)
}

/// Integers that `dtype` cannot hold become its least or greatest value. The dtype stays.
pub fn saturate(value: &Arc<Elements>, dtype: DType) -> Result<Arc<Elements>> {
    value.saturated(dtype).map(Arc::new)
}

pub fn scales(quantization: &Arc<Quantization>) -> Vec<Number> {
    quantization.scales.iter().map(|&scale| scale.into()).collect()
}

pub fn zero_points(quantization: &Arc<Quantization>) -> Vec<Number> {
    quantization.zero_points.iter().map(|&zero| zero.into()).collect()
}

pub fn quantized_axis(quantization: &Arc<Quantization>) -> Option<Int> {
    quantization.axis.map(|axis| axis as Int)
}

/// The least and the greatest value that the storage type may hold.
pub fn storage_range(quantization: &Arc<Quantization>) -> Vec<Int> {
    let (low, high) = quantization.storage_range.unwrap_or(quantization.storage.int_range());
    vec![low, high]
}
