//! A tensor in a buffer that its views share, as in ttnn.

use super::MeshTensor;
use ir::{Result, ensure};
use sim::Tensor;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone)]
pub(super) struct Held {
    tensor: MeshTensor,
    /// How many writes to the buffer `tensor` shows.
    writes: usize,
    buffer: Arc<Mutex<Buffer>>,
}

#[derive(Default)]
struct Buffer {
    writes: usize,
    last_written: Option<MeshTensor>,
    is_freed: bool,
}

impl From<MeshTensor> for Held {
    fn from(tensor: MeshTensor) -> Self {
        Self { tensor, writes: 0, buffer: Arc::default() }
    }
}

impl Held {
    /// `tensor`, which has the same bytes, in the same buffer.
    pub fn view(&self, tensor: MeshTensor) -> Self {
        Self { tensor, writes: self.buffer().writes, buffer: self.buffer.clone() }
    }

    pub fn read(&self) -> Result<MeshTensor> {
        let buffer = self.buffer();
        ensure!(!buffer.is_freed, "uses a view of a tensor that was deallocated");
        let Some(written) = buffer.last_written.as_ref().filter(|_| buffer.writes > self.writes)
        else {
            return Ok(self.tensor.clone());
        };
        let reshaped = |shard: &Tensor| {
            Tensor::from_bytes(self.tensor.shape(), shard.dtype(), &shard.to_bytes()?)
        };
        written.shards().iter().map(reshaped).collect::<Result<_>>().map(MeshTensor::per_chip)
    }

    pub fn write(&mut self, tensor: MeshTensor) {
        let mut buffer = self.buffer();
        buffer.writes += 1;
        buffer.last_written = Some(tensor.clone());
        let writes = buffer.writes;
        drop(buffer);
        (self.tensor, self.writes) = (tensor, writes);
    }

    pub fn free_buffer(&self) {
        self.buffer().is_freed = true;
    }

    fn buffer(&self) -> MutexGuard<'_, Buffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
