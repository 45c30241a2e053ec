//! An op that joins the tree's templates for its kind, with a line or so in each layer.

use super::names::class;
use super::{Export, Patch, Tree, lowering, ods};
use crate::contains_words;
use crate::cpp_edit::Editor;
use anyhow::Result;
use formula::{Kind, Step};
use heck::ToLowerCamelCase;
use model::{Body, Field, LibraryArg, LibraryParam, Op, Signature};

const TARGET: &str = "::tt::target::ttnn";

const GENERIC_REDUCTIONS: &str = "ttnn/operations/reduction/generic/generic_reductions.hpp";

pub struct Family {
    /// As the templates and the places have it.
    kind: &'static str,
    /// What the templates' names start with.
    stem: &'static str,
    /// The template's call: the op's own operands and attributes by name, and the rest by role.
    params: &'static [&'static str],
    /// The template for reductions would drop the spec's compute config.
    conversion: Option<&'static str>,
    /// Whether its ops share a table, and a function in the runtime.
    shares_table: bool,
}

const FAMILIES: [Family; 4] = [
    Family {
        kind: "Unary",
        stem: "EltwiseUnary",
        params: &["input", "memory_config"],
        conversion: Some("Elementwise"),
        shares_table: true,
    },
    Family {
        kind: "Binary",
        stem: "EltwiseBinary",
        params: &["lhs", "rhs", "dtype", "memory_config"],
        conversion: Some("ElementwiseBinary"),
        shares_table: true,
    },
    Family {
        kind: "Ternary",
        stem: "EltwiseTernary",
        params: &["first", "second", "third", "memory_config"],
        conversion: Some("Elementwise"),
        shares_table: false,
    },
    Family {
        kind: "Reduction",
        stem: "Reduction",
        params: &["input", "dim_arg", "keep_dim", "memory_config", "compute_config"],
        conversion: None,
        shares_table: true,
    },
];

pub struct Member<'a> {
    family: &'static Family,
    class: String,
    function: &'a str,
}

/// As `Family::params` has it.
fn passed(signature: &Signature, param: &LibraryParam) -> Option<String> {
    Some(match &param.arg {
        _ if param.only.is_some() => return None,
        LibraryArg::ResultMemoryConfig if param.name == "memory_config" => param.name.clone(),
        LibraryArg::ResultDType if param.name == "dtype" => param.name.clone(),
        LibraryArg::Value(value, _) | LibraryArg::Struct(value, _) => match value.kind {
            Kind::Field(Field::Operand(_)) if param.is_keyword => return None,
            Kind::Field(field) => signature.field_name(field),
            _ => return None,
        },
        _ => return None,
    })
}

/// Whether the op has the arguments of the tree's reductions.
fn is_reduction(export: &Export, op: &Op) -> bool {
    let arguments = ods::definition(export, op).map(|it| it.arguments).unwrap_or_default();
    let wanted = ["BoolAttr:$keep_dim", "OptionalAttr<I32ArrayAttr>:$dim_arg"];
    arguments.len() == 4 && wanted.iter().all(|text| arguments.iter().any(|it| it.text == *text))
}

impl<'a> Member<'a> {
    /// The device op, if the templates would make the very call that its spec has.
    pub fn of(export: &Export<'a>) -> Option<Self> {
        if export.is_adopted { None } else { Self::if_new(export) }
    }

    /// The same, also for an op that the tree has.
    pub fn if_new(export: &Export<'a>) -> Option<Self> {
        // Older templates need attributes that no exported op has.
        let (op, device) = export.ttnn.filter(|_| !export.era.states_dtypes)?;
        let (signature, library) = (&op.signature, &device.library.value);
        let kind = match ods::elementwise_base(export.model, op) {
            Some(kind) if signature.attrs.is_empty() => kind,
            // OpModel's template passes the further parameters that only these functions have.
            None if library.header == GENERIC_REDUCTIONS && is_reduction(export, op) => "Reduction",
            _ => return None,
        };
        let params: Vec<_> =
            library.params.iter().map(|it| passed(signature, it)).collect::<Option<_>>()?;
        let family = FAMILIES.iter().find(|it| it.kind == kind && it.params == params)?;
        let is_plain = library.returns == "Tensor"
            && library.python == signature.full_name()
            && library.cpp == format!("ttnn::{}", signature.name);
        let member =
            Self { family, class: export.definitions.class(signature), function: &library.cpp };
        let has =
            |places: &[&str]| places.iter().all(|it| export.tree.has_place(&member.place(it)));
        let has_places = has(&["emitc", "emitpy", "op_model_instance"])
            && (family.conversion.is_none() || has(&["conversion"]))
            && (!family.shares_table || has(&["case", "writer", "runtime"]));
        // Stored programs know an op that was exported with a table of its own by that table.
        let has_table =
            family.shares_table && export.tree.has_piece("flatbuffer_union", &member.class);
        (is_plain && has_places && !has_table).then_some(member)
    }

    pub fn sharing_a_table(export: &Export<'a>) -> Option<Self> {
        Self::of(export).filter(|it| it.family.shares_table)
    }

    fn place(&self, name: &str) -> String {
        format!("{}_{name}", self.family.kind.to_lowercase())
    }

    fn case(&self) -> &str {
        self.class.strip_suffix("Op").unwrap_or(&self.class)
    }

    fn enumerator(&self) -> String {
        format!("{TARGET}::{}OpType::{}", self.family.stem, self.case())
    }

    /// The TTIR op, if it is of the family too, and its lowering only passes on its operands.
    fn twin<'e>(&self, export: &Export<'e>) -> Option<&'e Op> {
        let (Some(source), Some(Body::Formula(lowering))) = (export.ttir, export.lowering) else {
            return None;
        };
        let Kind::Call(callee, arguments) = &lowering.value.kind else { return None };
        let is_operand =
            |(at, argument)| lowering::field_in(lowering, argument) == Some(Field::Operand(at));
        // What fails `when` has been decomposed by then.
        let is_settled = |step: &Step| match step {
            Step::OnlyWhen(_) => lowering::decomposes(export),
            other => matches!(other, Step::Let(..)),
        };
        let is_direct = ods::elementwise_base(export.model, source) == Some(self.family.kind)
            && export.spec.device.as_ref() == Some(callee)
            && arguments.iter().enumerate().all(is_operand)
            && source.signature.attrs.is_empty()
            && lowering.steps.iter().all(is_settled);
        is_direct.then_some(source)
    }

    /// Tells whether the lowering is no more than the template does.
    pub fn add_conversion(&self, export: &Export, patch: &mut Patch) -> bool {
        let Some((source, template)) = self.twin(export).zip(self.family.conversion) else {
            return false;
        };
        let (from, to) = (class(&source.signature), &self.class);
        let entry = format!("{template}OpConversionPattern<ttir::{from}, ttnn::{to}>,");
        patch.insert(&self.place("conversion"), to, entry);
        true
    }

    /// The way back to TTIR, by which a device op reaches the tile path.
    pub fn add_raising(&self, export: &Export, patch: &mut Patch) {
        let Some(source) = self.twin(export).filter(|_| export.tree.has_place("raising")) else {
            return;
        };
        let (from, to) = (&self.class, class(&source.signature));
        let entry = format!(
            "  patterns.add<TTNNToTTIRElementwiseConversionPattern<ttnn::{from}, ttir::{to}>>(typeConverter, ctx);"
        );
        patch.insert("raising", from, entry);
    }

    /// `place` is `emitc` or `emitpy`.
    pub fn add_emitter(&self, place: &str, patch: &mut Patch) {
        let (stem, class) = (self.family.stem, &self.class);
        let entry = format!("{stem}OpConversionPattern<mlir::tt::ttnn::{class}>,");
        patch.insert(&self.place(place), class, entry);
    }

    pub fn add_flatbuffer(&self, export: &Export, patch: &mut Patch) -> Result<()> {
        let (stem, class, enumerator) = (self.family.stem, &self.class, self.enumerator());
        let schema = export.tree.original(&self.place("case"))?;
        let cases = schema.split(&format!("enum {stem}OpType")).nth(1).unwrap_or_default();
        // A colleague's export has left it there.
        if !contains_words(cases.split('}').next().unwrap_or_default(), self.case()) {
            patch.link(&self.place("case"), self.case());
        }
        let branch = format!(
            "  }} else if constexpr (std::is_same_v<{stem}Op, {class}>) {{\n    type = {enumerator};"
        );
        patch.insert(&self.place("writer"), class, branch);
        let name = class.to_lower_camel_case();
        let dispatch = format!(
            "  if (auto {name} = dyn_cast<{class}>(op); {name}) {{\n\
             return createOperation(cache, create{stem}Op(cache, {name}), debugString, locInfo);\n}}\n\n"
        );
        patch.insert("flatbuffer_dispatch", class, dispatch);
        Ok(())
    }

    fn runtime_statement(&self) -> String {
        let (Family { kind, stem, .. }, function) = (self.family, self.function);
        let run = |parameters: &str, arguments: &str| {
            format!(
                "run{stem}Op(op, tensorPool, []({parameters}) {{\nreturn ::{function}({arguments});\n}});"
            )
        };
        match *kind {
            // The template passes more than the spec knows the function to take.
            "Unary" => {
                run("const auto &in, const auto &memoryConfig, auto &&...", "in, memoryConfig")
            }
            "Binary" => run("auto &&...args", "std::forward<decltype(args)>(args)..."),
            _ => format!(
                "out = ::{function}(in, dimArg, op->keep_dim(), outputMemoryConfig, computeConfig);"
            ),
        }
    }

    pub fn add_runtime(&self, patch: &mut Patch) {
        let case =
            format!("  case {}: {{\n{}\nbreak;\n}}", self.enumerator(), self.runtime_statement());
        patch.insert(&self.place("runtime"), self.case(), case);
    }

    /// Whether the tree's own case for the op hands the spec's function to the family's code.
    pub fn has_runtime_in(&self, tree: &Tree) -> Result<bool> {
        if !self.family.shares_table {
            return Ok(false);
        }
        let runtime = tree.original(&self.place("runtime"))?;
        let start = format!("case {}: {{", self.enumerator());
        let case = runtime.split_once(&start).and_then(|it| it.1.split_once("break;"));
        let (case, function) = (Editor::new(case.unwrap_or_default().0), self.function);
        let forms = [
            format!("run{}Op(op, tensorPool, ::{function});", self.family.stem),
            self.runtime_statement(),
        ];
        Ok(forms.iter().any(|it| Editor::new(it).tokens == case.tokens))
    }

    fn op_model(&self) -> String {
        let kind = self.family.kind;
        format!("{kind}{}OpModel<{}>", if kind == "Reduction" { "" } else { "Eltwise" }, self.class)
    }

    /// Whether the tree's own OpModel is the family's, for the spec's function.
    pub fn has_op_model_in(&self, tree: &Tree) -> Result<bool> {
        let has = |place, code: String| anyhow::Ok(Editor::new(&tree.original(place)?).has(&code));
        let Self { class, function, .. } = self;
        let symbol = format!("<OpTy, {class}>) {{ return WRAP_OP(::{function});");
        Ok(has("op_model_declaration", format!(": {} {{}}", self.op_model()))?
            && has("op_model_symbol", symbol)?)
    }

    /// Gives the methods of the interface.
    pub fn add_op_model(&self, era: super::Era, patch: &mut Patch) -> Result<String> {
        let (kind, Self { class, function, .. }) = (self.family.kind, self);
        let model = self.op_model();
        let declaration = format!("template <>\nstruct OpModel<{class}> : {model} {{}};\n\n");
        patch.insert("op_model_declaration", class, declaration);
        let branch = format!(
            "  }} else if constexpr (std::is_same_v<OpTy, {class}>) {{\n    return WRAP_OP(::{function});"
        );
        patch.insert("op_model_symbol", class, branch);
        patch.insert(&self.place("op_model_instance"), class, format!("template struct {model};"));
        render!("tt_mlir/op_model_family.cpp", { "class": class, "kind": kind, "era": era })
    }
}

/// The last case of an enum in a schema, and the `cases` after it.
pub fn compose(last: &str, cases: &[&str]) -> String {
    let (last, end) =
        last.trim_end().strip_suffix(',').map_or((last.trim_end(), ""), |it| (it, ","));
    format!("{last},\n  {}{end}\n", cases.join(",\n  "))
}
