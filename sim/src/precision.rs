//! How far the result of an op may be from its formula's.

use crate::casts::digits;
use ir::DType;

/// What a spec states of its op's arithmetic, where that is coarser than the declared type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Precision {
    /// It holds only where this is the op's narrowest float.
    pub dtype: Option<DType>,
    pub relative: f64,
    pub absolute: f64,
}

impl Precision {
    /// Of an op with tensors of these `dtypes`: a last bit of its narrowest float, or a few of an
    /// f32, unless one that is `stated` is coarser.
    pub fn of_op(stated: &[Self], dtypes: impl Iterator<Item = DType>) -> Self {
        let narrowest =
            dtypes.filter(|it| it.is_float()).min_by_key(|&it| digits(it)).unwrap_or(DType::F32);
        let own =
            Self { relative: 0.5f64.powi(digits(narrowest).min(18) as i32 - 1), ..Self::default() };
        let applies = stated.iter().filter(|it| it.dtype.is_none_or(|dtype| dtype == narrowest));
        applies.fold(own, |all, one| all.or_coarser(*one))
    }

    pub fn or_coarser(self, other: Self) -> Self {
        let (relative, absolute) =
            (self.relative.max(other.relative), self.absolute.max(other.absolute));
        Self { dtype: None, relative, absolute }
    }

    /// The relative error that is allowed in the norm of a result.
    pub fn tolerance(self) -> f64 {
        (2.5 * self.relative).max(1e-4)
    }
}
