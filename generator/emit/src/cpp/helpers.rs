//! The small functions that printed code calls. A file gets only those that it needs.

use std::cell::RefCell;
use std::collections::BTreeMap;

const WRITTEN: &str = support::embed!("support/cpp/helpers.cpp");

/// The upstream headers that each word needs.
const HEADERS: &[(&str, &str)] = &[
    ("OpTrait::util::", "mlir/Dialect/Traits.h"),
    ("m_Constant(", "mlir/IR/Matchers.h"),
    ("llvm::seq<", "llvm/ADT/Sequence.h"),
    ("llvm::map_to_vector(", "llvm/ADT/SmallVectorExtras.h"),
    ("llvm::formatv(", "llvm/Support/FormatVariadic.h"),
    ("Signed<int64_t, int64_t>(", "llvm/Support/MathExtras.h"),
];

pub struct Helpers {
    /// By name. An error says why the function cannot be written.
    functions: RefCell<BTreeMap<String, Result<String, String>>>,
}

pub struct Helper {
    pub name: String,
    pub text: String,
}

impl Default for Helpers {
    fn default() -> Self {
        let helpers = Self { functions: RefCell::default() };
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
                self.functions
                    .borrow_mut()
                    .insert(name.to_owned(), Ok(function.trim_start().to_owned()));
            }
        }
    }

    pub(super) fn define(
        &self,
        name: &str,
        if_circular: String,
        write: impl FnOnce() -> Result<String, String>,
    ) -> Result<(), String> {
        if !self.functions.borrow().contains_key(name) {
            self.functions.borrow_mut().insert(name.to_owned(), Err(if_circular));
            let written = write();
            self.functions.borrow_mut().insert(name.to_owned(), written);
        }
        self.functions.borrow()[name].clone().map(drop)
    }

    /// Those that `code` calls, each after those that it calls itself.
    pub fn needed_by(&self, code: &str) -> Vec<Helper> {
        let mut needed = Vec::new();
        self.collect(code, "", &mut needed);
        needed
    }

    fn collect(&self, code: &str, caller: &str, needed: &mut Vec<Helper>) {
        // What is between quotes calls nothing.
        let code = code.replace("\\\\", "").replace("\\\"", "");
        let code: String = code.split('"').step_by(2).collect();
        for (name, text) in self.functions.borrow().iter() {
            let is_call = |(at, _): (usize, &str)| {
                code[at + name.len()..].starts_with(['(', '<'])
                    && !code[..at].ends_with(|it: char| it.is_alphanumeric() || ".:>_".contains(it))
            };
            let is_new = name != caller && needed.iter().all(|it| it.name != *name);
            if let Some(text) = text
                .as_ref()
                .ok()
                .filter(|_| is_new && code.match_indices(name.as_str()).any(is_call))
            {
                self.collect(text, name, needed);
                needed.push(Helper { name: name.clone(), text: text.clone() });
            }
        }
    }
}

/// The headers of MLIR and LLVM that `code` needs, beyond those of any file that defines ops.
pub fn headers(code: &str) -> impl Iterator<Item = &'static str> {
    HEADERS.iter().filter(|(word, _)| code.contains(word)).map(|(_, header)| *header)
}
