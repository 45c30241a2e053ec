//! The tensors of a running program, each kept only until its last use.

use super::MeshTensor;
use super::held::Held;
use crate::Program;
use ir::{Error, Operation, Result, Value, Values, ensure, error};
use rustc_hash::FxHashMap;
use sim::Arch;
use sim::device::footprint;

pub(super) struct Pool<'a> {
    values: &'a Values,
    arch: Arch,
    tensors: FxHashMap<Value, Held>,
    last_uses: FxHashMap<Value, usize>,
    /// The bytes in use in one chip's DRAM and in its L1, if they are limited.
    device_bytes: Option<[usize; 2]>,
}

impl<'a> Pool<'a> {
    pub fn new(program: &'a Program, on_device: bool) -> Self {
        let uses = program.module().functions().into_iter().flat_map(|f| f.children().enumerate());
        let uses =
            uses.flat_map(|(index, op)| op.operands.iter().map(move |&value| (value, index)));
        Self {
            values: program.values(),
            arch: program.arch(),
            tensors: FxHashMap::default(),
            last_uses: uses.collect(),
            device_bytes: on_device.then_some([0; 2]),
        }
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.last_uses.contains_key(&value)
    }

    pub fn get(&self, value: Value) -> Result<MeshTensor> {
        self.tensors.get(&value).ok_or_else(deallocated)?.read()
    }

    pub fn held(&mut self, value: Value) -> Result<&mut Held> {
        self.tensors.get_mut(&value).ok_or_else(deallocated)
    }

    pub fn set(&mut self, value: Value, tensor: impl Into<Held>) -> Result<()> {
        self.free(value);
        self.tensors.insert(value, tensor.into());
        let needed = self.footprint(value);
        let Some(used) = &mut self.device_bytes else { return Ok(()) };
        let chip = self.arch.chip();
        for (at, (memory, capacity)) in
            [("DRAM", chip.dram_bytes), ("L1", chip.cores * chip.l1_bytes_per_core)]
                .into_iter()
                .enumerate()
        {
            used[at] += needed[at];
            ensure!(
                used[at] <= capacity,
                "is refused by the device: it needs {} MiB of {memory}, and a chip has {} MiB",
                used[at] >> 20,
                capacity >> 20
            );
        }
        Ok(())
    }

    pub fn free(&mut self, value: Value) {
        let [dram, l1] = self.footprint(value);
        if let (Some(_), Some(used)) = (self.tensors.remove(&value), &mut self.device_bytes) {
            *used = [used[0] - dram, used[1] - l1];
        }
    }

    /// Frees the tensors of `op`, op number `index` of its function, that no later op uses.
    pub fn free_after(&mut self, index: usize, op: &Operation) {
        for &value in op.operands.iter().chain(&op.results) {
            if self.last_uses.get(&value).is_none_or(|&last| last <= index) {
                self.free(value);
            }
        }
    }

    fn footprint(&self, value: Value) -> [usize; 2] {
        self.values[value].as_tensor().map_or([0, 0], |ty| footprint(ty, self.arch))
    }
}

fn deallocated() -> Error {
    error!("uses a tensor that was deallocated")
}
