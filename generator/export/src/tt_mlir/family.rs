//! An elementwise op that joins the tree's templates for its kind, with a line or so in each layer.

use super::names::class;
use super::{Export, Patch, ods};
use crate::contains_words;
use anyhow::Result;
use formula::{Expr, Kind, Routine, Step};
use heck::ToLowerCamelCase;
use model::{Field, LibraryArg};

const PLACES: [&str; 7] =
    ["conversion", "emitc", "emitpy", "case", "writer", "runtime", "op_model_instance"];
const TARGET: &str = "::tt::target::ttnn";

pub struct Member<'a> {
    /// `Unary` or `Binary`.
    kind: &'static str,
    class: String,
    function: &'a str,
}

impl<'a> Member<'a> {
    /// The device op, if the templates would make the very call that its spec has.
    pub fn of(export: &Export<'a>) -> Option<Self> {
        let (op, device) = export.ttnn?;
        let (signature, library) = (&op.signature, &device.library.value);
        let kind =
            ods::elementwise_base(export.model, op).filter(|_| signature.attrs.is_empty())?;
        let (operands, rest) = library.params.split_at_checked(signature.operands.len())?;
        let passes_operands = operands.iter().enumerate().all(|(at, param)| {
            let LibraryArg::Value(value, _) = &param.arg else { return false };
            matches!(value.kind, Kind::Field(Field::Operand(it)) if it == at) && !param.is_keyword
        });
        let rest = Vec::from_iter(rest.iter().map(|it| (it.name.as_str(), &it.arg)));
        let passes_rest = matches!(
            (kind, &rest[..]),
            ("Unary", [("memory_config", LibraryArg::ResultMemoryConfig)])
                | (
                    "Binary",
                    [
                        ("dtype", LibraryArg::ResultDType),
                        ("memory_config", LibraryArg::ResultMemoryConfig)
                    ]
                )
        );
        let is_plain = library.params.iter().all(|it| it.only.is_none())
            && library.returns == "Tensor"
            && library.python == signature.full_name()
            && library.cpp == format!("ttnn::{}", signature.name);
        let member = Self { kind, class: class(signature), function: &library.cpp };
        let has_places = PLACES.iter().all(|it| export.tree.has_place(&member.place(it)));
        // Stored programs know an op that was exported with a table of its own by that table.
        let has_table = export.tree.has_piece("flatbuffer_union", &member.class);
        (passes_operands && passes_rest && is_plain && has_places && !has_table).then_some(member)
    }

    fn place(&self, name: &str) -> String {
        format!("{}_{name}", self.kind.to_lowercase())
    }

    fn case(&self) -> &str {
        self.class.strip_suffix("Op").unwrap_or(&self.class)
    }

    fn enumerator(&self) -> String {
        format!("{TARGET}::Eltwise{}OpType::{}", self.kind, self.case())
    }

    /// Tells whether the lowering is no more than the template does.
    pub fn add_conversion(
        &self,
        export: &Export,
        lowering: &Routine<Expr>,
        patch: &mut Patch,
    ) -> bool {
        let Some(source) =
            export.ttir.filter(|it| ods::elementwise_base(export.model, it).is_some())
        else {
            return false;
        };
        let Kind::Call(callee, arguments) = &lowering.value.kind else { return false };
        let is_operand = |(at, argument): &(usize, &Expr)| {
            super::lowering::field_in(lowering, argument) == Some(Field::Operand(*at))
        };
        let operands = arguments.iter().enumerate().filter(is_operand);
        // What fails `when` has been decomposed by then.
        let is_settled = |step: &Step| match step {
            Step::OnlyWhen(_) => super::lowering::decomposes(export),
            other => matches!(other, Step::Let(..)),
        };
        let is_direct = export.spec.device.as_ref() == Some(callee)
            && operands.count() == arguments.len()
            && source.signature.attrs.is_empty()
            && lowering.steps.iter().all(is_settled);
        if is_direct {
            let (from, to) = (class(&source.signature), &self.class);
            let kind = if self.kind == "Unary" { "" } else { self.kind };
            let entry = format!("Elementwise{kind}OpConversionPattern<ttir::{from}, ttnn::{to}>,");
            patch.insert(&self.place("conversion"), to, entry);
        }
        is_direct
    }

    /// `place` is `emitc` or `emitpy`.
    pub fn add_emitter(&self, place: &str, patch: &mut Patch) {
        let Self { kind, class, .. } = self;
        let entry = format!("Eltwise{kind}OpConversionPattern<mlir::tt::ttnn::{class}>,");
        patch.insert(&self.place(place), class, entry);
    }

    pub fn add_flatbuffer(&self, export: &Export, patch: &mut Patch) -> Result<()> {
        let (Self { kind, class, .. }, enumerator) = (self, self.enumerator());
        let schema = export.tree.original(&self.place("case"))?;
        let cases = schema.split(&format!("enum Eltwise{kind}OpType")).nth(1).unwrap_or_default();
        // A colleague's export has left it there.
        if !contains_words(cases.split('}').next().unwrap_or_default(), self.case()) {
            patch.link(&self.place("case"), self.case());
        }
        let branch = format!(
            "  }} else if constexpr (std::is_same_v<Eltwise{kind}Op, {class}>) {{\n    type = {enumerator};"
        );
        patch.insert(&self.place("writer"), class, branch);
        let name = class.to_lower_camel_case();
        let dispatch = format!(
            "  if (auto {name} = dyn_cast<{class}>(op); {name}) {{\n\
             return createOperation(cache, createEltwise{kind}Op(cache, {name}), debugString, locInfo);\n}}\n\n"
        );
        patch.insert("flatbuffer_dispatch", class, dispatch);
        Ok(())
    }

    pub fn add_runtime(&self, patch: &mut Patch) {
        let (Self { kind, function, .. }, enumerator) = (self, self.enumerator());
        // The unary template passes more than the spec knows the function to take.
        let (parameters, arguments) = match *kind {
            "Unary" => ("const auto &in, const auto &memoryConfig, auto &&...", "in, memoryConfig"),
            _ => ("auto &&...args", "std::forward<decltype(args)>(args)..."),
        };
        let case = format!(
            "  case {enumerator}: {{\nrunEltwise{kind}Op(op, tensorPool, []({parameters}) {{\n\
             return ::{function}({arguments});\n}});\nbreak;\n}}"
        );
        patch.insert(&self.place("runtime"), self.case(), case);
    }

    /// Gives the methods of the interface.
    pub fn add_op_model(&self, patch: &mut Patch) -> Result<String> {
        let Self { kind, class, function } = self;
        let model = format!("{kind}EltwiseOpModel<{class}>");
        let declaration = format!("template <>\nstruct OpModel<{class}> : {model} {{}};\n\n");
        patch.insert("op_model_declaration", class, declaration);
        let branch = format!(
            "  }} else if constexpr (std::is_same_v<OpTy, {class}>) {{\n    return WRAP_OP(::{function});"
        );
        patch.insert("op_model_symbol", class, branch);
        patch.insert(&self.place("op_model_instance"), class, format!("template struct {model};"));
        render!("tt_mlir/op_model_family.cpp", { "class": class, "kind": kind })
    }
}

/// The last case of an enum in a schema, and the `cases` after it.
pub fn compose(last: &str, cases: &[&str]) -> String {
    let (last, end) =
        last.trim_end().strip_suffix(',').map_or((last.trim_end(), ""), |it| (it, ","));
    format!("{last},\n  {}{end}\n", cases.join(",\n  "))
}
