//! A struct as EmitC and EmitPy print it.

use super::super::call::from_root;
use super::{Field, Patch, Struct, Variant};
use dialect::MemberForm;

impl Struct {
    /// An expression for the text of `attr`, which is not null.
    pub fn printed(&self, attr: &str) -> String {
        format!("print{}({attr})", self.only().map_or(&self.name, |it| &it.name))
    }

    pub fn add_printers(&self, patch: &mut Patch, is_python: bool) {
        let place = if is_python { "emitpy" } else { "emitc" };
        let header = "llvm/ADT/StringSwitch.h";
        let mut fields = self.variants.iter().flat_map(|it| &it.fields);
        if fields.any(|it| matches!(it.member.form, MemberForm::Enum(_))) {
            patch.include(&format!("{place}_include"), header);
        }
        let mut add = |name: &str, class: String, body: String| {
            let head = format!("print{name}({class} attr)");
            let text = format!("static std::string {head} {{\n{body}\n}}\n\n");
            patch.ensure(&format!("{place}_helper"), &head, text);
        };
        self.variants.iter().for_each(|it| add(&it.name, it.class(), it.printer(is_python)));
        if self.only().is_none() {
            let branches =
                self.by_variant("attr", |it, attr| format!("return print{}({attr});", it.name));
            let body = format!("{branches}\nllvm_unreachable(\"the op has been verified\");");
            add(&self.name, self.class(), body);
        }
    }
}

impl Variant {
    fn printer(&self, is_python: bool) -> String {
        if self.is_bare() {
            return format!("return {};", self.fields[0].printed(is_python));
        }
        let members = self.fields.iter().map(|it| {
            let name = it.member.in_library;
            let label = if is_python { format!("{name}=") } else { format!(".{name} = ") };
            let pushed = format!("members.push_back(\"{label}\" + {});", it.printed(is_python));
            it.if_given(&it.accessor(), pushed)
        });
        let (open, close) = match is_python {
            true => (format!("{}(", self.structure.python), ')'),
            false => (format!("{}{{", from_root(self.structure.cpp)), '}'),
        };
        format!(
            "llvm::SmallVector<std::string> members;\n{}\n\
             return \"{open}\" + llvm::join(members, \", \") + \"{close}\";",
            ir::join(members, "\n")
        )
    }
}

impl Field {
    /// A `std::string`.
    fn printed(&self, is_python: bool) -> String {
        let value = self.value();
        let converter = if is_python { "emitpy::EmitPy" } else { "emitc::EmitC" };
        let by_tree =
            |ty: &str| format!("ttnn_to_{converter}TypeConverter<{ty}>::convert({value})");
        match self.member.form {
            MemberForm::Bool => by_tree("bool"),
            MemberForm::Integer => format!("std::to_string({value})"),
            MemberForm::Enum(cases) => {
                let case = |[case, python, cpp]: &[&str; 3]| {
                    let spelled = if is_python { python.to_string() } else { from_root(cpp) };
                    format!(".Case(\"{case}\", \"{spelled}\")")
                };
                let cases = ir::join(cases.iter().map(case), "");
                format!("std::string(llvm::StringSwitch<const char *>({value}){cases})")
            }
            MemberForm::List(_) => by_tree("::ttnn::CoreCoord"),
            MemberForm::Cores => by_tree("::ttnn::CoreRangeSet"),
            MemberForm::Activation(_) => by_tree("::ttnn::operations::unary::UnaryWithParam"),
        }
    }
}
