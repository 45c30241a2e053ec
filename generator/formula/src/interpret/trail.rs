//! Which expressions a run got past, and at which it failed.

use crate::Site;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Trail {
    pub passed: RefCell<Vec<Site>>,
    /// The first, and the innermost.
    pub failed: Cell<Option<Site>>,
}

impl Trail {
    pub(super) fn note(&self, site: Site, has_passed: bool) {
        match self.failed.get() {
            Some(_) => {}
            None if has_passed => self.passed.borrow_mut().push(site),
            None => self.failed.set(Some(site)),
        }
    }
}
