//! The memory behind tensors. It is counted, so that a huge module gets an error instead of being
//! killed by the system.

use ir::{Result, ensure, error};
use memmap2::MmapMut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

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

/// From this size on, storage is mapped from the system, in multiples of it.
const MAPPED: usize = 64 << 10;
/// The most that spare mappings may add to the peak of the tensors.
const MAX_SLACK: usize = 96 << 20;

/// Fresh pages cost more than most ops spend on them, so mappings outlive their tensors.
static MAPPINGS: Mutex<Mappings> = Mutex::new(Mappings { spare: Vec::new(), bytes: 0 });

struct Mappings {
    /// The oldest first.
    spare: Vec<MmapMut>,
    /// Of all mappings, spare or not.
    bytes: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Storage {
    /// Words, so that the bytes are aligned for every dtype.
    small: Vec<u64>,
    mapped: Option<MmapMut>,
    bytes: usize,
}

impl Storage {
    /// At least `bytes` bytes, which may hold those of an earlier tensor.
    pub fn new(bytes: usize) -> Result<Self> {
        let limit = LIMIT.load(Relaxed);
        ensure!(
            IN_USE.load(Relaxed) + bytes <= limit,
            "tensors would take more than the memory limit of {} MiB",
            limit >> 20
        );
        let (small, mapped) = match bytes {
            ..MAPPED => (vec![0; bytes.div_ceil(8)], None),
            _ => (Vec::new(), Some(mappings().take(bytes.next_multiple_of(MAPPED))?)),
        };
        PEAK.fetch_max(IN_USE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        Ok(Self { small, mapped, bytes })
    }

    pub fn words(&self) -> &[u64] {
        self.mapped.as_deref().map_or(&self.small, bytemuck::cast_slice)
    }

    pub fn words_mut(&mut self) -> &mut [u64] {
        self.mapped.as_deref_mut().map_or(&mut self.small, bytemuck::cast_slice_mut)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        IN_USE.fetch_sub(self.bytes, Relaxed);
        if let Some(mapping) = self.mapped.take() {
            let mut mappings = mappings();
            mappings.spare.push(mapping);
            mappings.release_while(|mappings| mappings.spare.len() > 64);
        }
    }
}

fn mappings() -> MutexGuard<'static, Mappings> {
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mappings {
    fn take(&mut self, bytes: usize) -> Result<MmapMut> {
        // The best fit, and of those the latest, which may still be in the cache.
        let fits = (0..self.spare.len())
            .rev()
            .filter(|&at| (bytes..=2 * bytes).contains(&self.spare[at].len()));
        if let Some(at) = fits.min_by_key(|&at| self.spare[at].len()) {
            return Ok(self.spare.remove(at));
        }
        let needed = PEAK.load(Relaxed).max(IN_USE.load(Relaxed) + bytes);
        let budget = (needed + (needed / 3).min(MAX_SLACK)).min(LIMIT.load(Relaxed));
        self.release_while(|mappings| mappings.bytes + bytes > budget);
        let mapping = MmapMut::map_anon(bytes).map_err(|_| error!("the system has none left"))?;
        // Only a hint, which a kernel without huge pages refuses.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        self.bytes += bytes;
        Ok(mapping)
    }

    fn release_while(&mut self, too_much: impl Fn(&Self) -> bool) {
        while too_much(self) && !self.spare.is_empty() {
            self.bytes -= self.spare.remove(0).len();
        }
    }
}
