//! The memory behind tensors. It is counted, so that a huge module gets an error instead of being
//! killed by the system.

use ir::{Result, ensure, error};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LIMIT: AtomicUsize = AtomicUsize::new(32 << 30);
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// Limits the bytes that all the tensors of this process take together. At first it is 32 GiB.
pub fn set_memory_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

/// The most bytes that tensors have taken at one time.
pub fn peak_memory() -> usize {
    PEAK.load(Relaxed)
}

/// Words, so that the bytes are aligned for every dtype.
#[derive(Debug, Default)]
pub(crate) struct Storage(Vec<u64>);

impl Storage {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let (words, limit) = (bytes.div_ceil(8), LIMIT.load(Relaxed));
        ensure!(
            IN_USE.load(Relaxed) + bytes <= limit,
            "tensors would take more than the memory limit of {} MiB",
            limit >> 20
        );
        let storage = bytemuck::allocation::try_zeroed_vec(words);
        let storage = storage.map_err(|()| error!("the system has none left"))?;
        PEAK.fetch_max(IN_USE.fetch_add(words * 8, Relaxed) + words * 8, Relaxed);
        Ok(Self(storage))
    }

    pub fn words(&self) -> &[u64] {
        &self.0
    }

    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.0
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        IN_USE.fetch_sub(self.0.len() * 8, Relaxed);
    }
}
