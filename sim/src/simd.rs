//! Loops over 32-bit lanes are compiled for AVX2 and AVX-512 too, and chosen at run time.

/// Runs `work`, a loop over elements of `T`. Every instruction set gives the same bits.
///
/// The closure must be `#[inline(always)]`, or it is compiled without the wider instructions.
#[inline(always)]
pub(crate) fn vectorised<T, R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if const { size_of::<T>() == 4 } && is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx512bw")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the CPU has the feature that each function enables.
        return unsafe {
            if is_x86_feature_detected!("avx512bw") { avx512(work) } else { avx2(work) }
        };
    }
    work()
}

/// Starts to bring `bytes` into the cache, while the work that is already there goes on.
pub(crate) fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for line in bytes.chunks(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it only hints.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
    let _ = bytes;
}

/// Sets each of `to` from itself and the same element of `from`. `L` is the lane between them.
#[inline(always)]
pub(crate) fn zip<L, T: Copy, S: Copy>(to: &mut [T], from: &[S], f: impl Fn(T, S) -> T) {
    vectorised::<L, _>(
        #[inline(always)]
        move || {
            for (to, &from) in to.iter_mut().zip(from) {
                *to = f(*to, from);
            }
        },
    );
}
