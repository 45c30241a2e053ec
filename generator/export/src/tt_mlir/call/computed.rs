//! A stored value that a formula works out from the op.

use super::{Held, LibraryCall, Stored};
use anyhow::{Context, Result};
use emit::cpp::{Accessors, Body, Printer, Term, Value};
use emit::terms;
use formula::Ty;

impl LibraryCall<'_> {
    /// Statements that define the value's variable. `op` is what goes before an accessor.
    pub fn definition(&self, stored: &Stored, op: &str, is_hashed: bool) -> Result<String> {
        if let Some(definition) = stored.read(op, is_hashed) {
            return Ok(definition);
        }
        let (name, ty) = (stored.variable(), stored.optional(stored.cpp_type(is_hashed)));
        let body = self.body(stored, op, is_hashed);
        let body = body.with_context(|| format!("parameter `{}`", stored.name))?;
        Ok(match body.value {
            Some(value) => format!("{ty} {name} = {value};"),
            None => format!("auto {name} = [&]() -> {ty} {{\n{}\n}}();", body.text.trim()),
        })
    }

    fn body(&self, stored: &Stored, op: &str, is_hashed: bool) -> Result<Body> {
        let failure = "llvm_unreachable(\"the op has been verified\");";
        let mut printer = self.source.printer(&format!("{op}getContext()"), failure);
        printer.read_fields(self.signature, Accessors { op, values: op });
        printer.steps(&self.device.library.steps);
        let value = printer.value(&stored.value);
        let (is_there, value) = value.presence();
        printer.when(&is_there.not(), |printer| printer.returns("std::nullopt"));
        printer.assume(&is_there);
        if let Held::Ints(_) = stored.held {
            printer.does(format!("{} flattened;", stored.cpp_type(is_hashed)));
            append(&mut printer, value, stored.value.ty.present());
            printer.returns("flattened");
        } else {
            let code = printer.code(value).to_string();
            let is_enum = matches!(stored.value.ty.present(), Ty::Enum(_));
            let code = if is_enum { format!("stringifyEnum({code})") } else { code };
            printer.returns(stored.hashable(code, is_hashed));
        }
        printer.finish()
    }
}

fn append(printer: &mut Printer, value: &Value, ty: &Ty) {
    match ty {
        Ty::List(item) => {
            printer.for_each(value, "entry", &mut |printer, entry| append(printer, &entry, item));
        }
        _ => {
            let code = printer.code(value);
            printer.runs(Term::from("flattened").method("push_back", terms![&code]));
        }
    }
}
