//! A [`Catalogue`] that the interpreter stands behind, so that the backend's passes, emitters and
//! runtime take an op straight from its spec, with no Rust build.

mod catalogue;
mod composite;
mod device;
mod tiles;
pub mod trial;

pub use device::{opaque, with_demand};

use anyhow::Result;
use backend::{Catalogue, pass_ops};
use catalogue::Gaps;
use ir::Module;
use model::live::{leak, leak_all};
use model::{Model, Need, Shelf};

/// What is made of the specs lives until the program ends, as the backend's types need.
#[derive(Clone, Copy)]
pub struct Live {
    pub model: &'static Model,
    pub catalogue: &'static Catalogue,
    gaps: &'static Gaps,
}

impl Live {
    /// Whether the work so far has missed a spec, so that [`with`] will discard it.
    pub fn has_gaps(&self) -> bool {
        !self.gaps.to_fill().is_empty()
    }

    /// As [`with`], starting from the specs that are here already.
    pub fn again<T>(self, shelf: &mut Shelf, subject: &str, work: impl Fn(Live) -> T) -> Result<T> {
        let outcome = work(self);
        match shelf.take(self.gaps.to_fill().into_iter().map(Need::Primitive))? {
            true => with(shelf, Some(subject), Vec::new(), work),
            false => Ok(outcome),
        }
    }
}

const PASS_OPS: [&str; 9] = [
    pass_ops::TO_LAYOUT,
    pass_ops::TYPECAST,
    pass_ops::CPU_TYPECAST,
    pass_ops::TO_MEMORY_CONFIG,
    pass_ops::TO_DEVICE,
    pass_ops::FROM_DEVICE,
    pass_ops::DEALLOCATE,
    pass_ops::CLONE,
    pass_ops::COPY,
];

impl Live {
    /// An op that the passes insert, if the workspace has none of that name.
    pub fn lacking_op(self) -> Option<&'static str> {
        PASS_OPS.into_iter().find(|op| !self.model.ops.contains_key(*op))
    }
}

/// Runs `work` on the specs that `needs` lead to, with the cases of `subject`.
///
/// Which primitives a lowering takes depends on the types in it. So if `work` comes upon one whose
/// spec has not been read, it runs again with that spec, and must have no effect but its result.
pub fn with<T>(
    shelf: &mut Shelf,
    subject: Option<&str>,
    needs: Vec<Need>,
    work: impl Fn(Live) -> T,
) -> Result<T> {
    shelf.take(needs.into_iter().chain(PASS_OPS.map(|op| Need::Op(op.to_owned()))))?;
    loop {
        let (model, gaps) = (leak(shelf.model(subject)?), leak(Gaps::default()));
        let outcome = work(Live { model, catalogue: catalogue::of(model, gaps), gaps });
        if !shelf.take(gaps.to_fill().into_iter().map(Need::Primitive))? {
            return Ok(outcome);
        }
    }
}

/// The catalogue of a model that has every spec.
pub fn whole(model: &'static Model) -> &'static Catalogue {
    catalogue::of(model, leak(Gaps::default()))
}

/// The ops in `module`, with their tile kernels if `on_tiles`.
pub fn needs_of(module: &Module, on_tiles: bool) -> Vec<Need> {
    let mut needs = Vec::new();
    module.root.walk(&mut |op| match op.name.split_once('.') {
        _ if op.is(pass_ops::GET_DEVICE) => {}
        Some(("ttir", name)) if on_tiles => needs.push(Need::Tiles(name.to_owned())),
        Some(("ttir" | "ttnn", _)) => needs.push(Need::Op(op.name.to_string())),
        _ => {}
    });
    needs
}
