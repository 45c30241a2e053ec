//! The small functions that printed code calls. A file gets only those that it needs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

const WRITTEN: &str = support::embed!("support/cpp/helpers.cpp");

/// The upstream header that each function needs.
const HEADERS: &[(&str, &str)] = &[
    ("OpTrait::util::getBroadcastedShape", "mlir/Dialect/Traits.h"),
    ("OpTrait::util::staticallyKnownBroadcastable", "mlir/Dialect/Traits.h"),
    ("quant::QuantizedType", "mlir/Dialect/Quant/IR/QuantTypes.h"),
    ("m_Constant", "mlir/IR/Matchers.h"),
    ("llvm::seq", "llvm/ADT/Sequence.h"),
    ("llvm::map_to_vector", "llvm/ADT/SmallVectorExtras.h"),
    ("llvm::formatv", "llvm/Support/FormatVariadic.h"),
    ("llvm::divideFloorSigned", "llvm/Support/MathExtras.h"),
    ("llvm::divideCeilSigned", "llvm/Support/MathExtras.h"),
];

/// The functions, types and outer variables that some code uses.
pub type Names = BTreeSet<String>;

pub struct Helpers {
    /// By name. An error says why the function cannot be written.
    functions: RefCell<BTreeMap<String, Result<Helper, String>>>,
    /// By the functions that have been finished with these helpers.
    pub(super) used: RefCell<Names>,
}

#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub text: String,
    /// `None` for one that is written by hand. Few of those are needed, so they are read only then.
    pub(super) uses: Option<Names>,
}

impl Helper {
    fn uses(&self) -> Names {
        self.uses.clone().unwrap_or_else(|| names_in(&self.text))
    }
}

impl Default for Helpers {
    fn default() -> Self {
        let helpers = Self { functions: RefCell::default(), used: RefCell::default() };
        helpers.add(WRITTEN);
        helpers
    }
}

impl Helpers {
    /// Functions that each end in a `}` on a line of its own.
    pub fn add(&self, source: &str) {
        for function in source.replace('\r', "").split_inclusive("\n}\n") {
            let head = function.split_once("static ").and_then(|(_, rest)| rest.split_once('('));
            if let Some(name) = head.and_then(|(head, _)| head.rsplit([' ', '\n', '*']).next()) {
                let text = function.trim_start().to_owned();
                let helper = Helper { name: name.to_owned(), text, uses: None };
                self.functions.borrow_mut().insert(name.to_owned(), Ok(helper));
            }
        }
    }

    pub(super) fn define(
        &self,
        name: &str,
        if_circular: String,
        write: impl FnOnce() -> Result<Helper, String>,
    ) -> Result<(), String> {
        if !self.functions.borrow().contains_key(name) {
            self.functions.borrow_mut().insert(name.to_owned(), Err(if_circular));
            let written = write();
            self.functions.borrow_mut().insert(name.to_owned(), written);
        }
        self.functions.borrow()[name].as_ref().map(drop).map_err(String::clone)
    }

    /// Those that the finished functions call, each after those that it calls itself, and all that
    /// both use.
    pub fn needed(&self) -> (Vec<Helper>, Names) {
        let mut names = self.used.borrow().clone();
        let needed = self.collect(&names, "", Vec::new());
        names.extend(needed.iter().flat_map(Helper::uses));
        (needed, names)
    }

    /// Those that a whole file calls.
    pub fn needed_by(&self, code: &str) -> Vec<Helper> {
        self.collect(&names_in(code), "", Vec::new())
    }

    fn collect(&self, names: &Names, caller: &str, mut needed: Vec<Helper>) -> Vec<Helper> {
        for name in names.iter().filter(|name| *name != caller) {
            if let Some(Ok(helper)) = self.functions.borrow().get(name)
                && needed.iter().all(|it| it.name != *name)
            {
                needed = self.collect(&helper.uses(), name, needed);
                needed.push(helper.clone());
            }
        }
        needed
    }
}

/// What a piece of C++ names outside its strings, members aside.
pub(super) fn names_in(code: &str) -> Names {
    let code = code.replace("\\\\", "").replace("\\\"", "").replace("->", ".");
    let is_break = |it: char| !it.is_alphanumeric() && !"_:.".contains(it);
    let paths = code.split('"').step_by(2).flat_map(|it| it.split(is_break));
    paths.filter_map(|it| it.split('.').next()).map(str::to_owned).collect()
}

/// The headers of MLIR and LLVM for these names, beyond those of any file that defines ops.
pub fn headers_for(names: &Names) -> Vec<&'static str> {
    let mut headers: Vec<_> =
        HEADERS.iter().filter(|it| names.contains(it.0)).map(|it| it.1).collect();
    headers.dedup();
    headers
}

/// The same for a whole file.
pub fn headers(code: &str) -> impl Iterator<Item = &'static str> {
    headers_for(&names_in(code)).into_iter()
}
