//! How printed formulas create the tree's ops, and how printed code gets into a file.

use super::definitions::{Argument, Definition};
use super::{Export, Patch, lowering, ods, promotion, workarounds};
use anyhow::{Result, bail};
use backend::pass_ops::TTIR_TYPECAST;
use emit::cpp::{self, Code, Failure, Helpers, Printer, Term, Value};
use emit::terms;
use formula::{Enum, Expr, Routine, Ty};
use ir::{Arity, DType};
use model::{Attr, AttrType, Body, Dialect, Field, Op};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The tree's headers that each name needs.
const OWN_HEADERS: [(&str, &str); 5] = [
    ("utils::outlineComposite", promotion::HEADER),
    ("ttir::utils::wrapInComposite", promotion::HEADER),
    ("ttir::utils::isInsideCompositeDecomposition", "ttmlir/Dialect/TTIR/Utils/Utils.h"),
    ("ttcore::lookupDevice", "ttmlir/Dialect/TTCore/IR/Utils.h"),
    ("ttcore::CPUModuleOp", "ttmlir/Dialect/TTCore/IR/TTCoreOps.h"),
];

/// Where in the compiler the printed code runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Before element types are normalised.
    Frontend,
    Ttir,
    /// Every tensor has a layout.
    Ttnn,
    EmitC,
    EmitPy,
}

/// One C++ file's share of an op.
pub struct Source<'a> {
    pub export: &'a Export<'a>,
    stage: Stage,
    pub helpers: Helpers,
    /// Whether the spec's own TTIR op is made as a composite.
    pub wraps_own_op: bool,
    /// If the code stands for one op, the operands that this op changes. Nothing else may change.
    pub writable: OnceCell<Vec<Term>>,
    /// The other exported specs whose ops the printed code builds.
    needs: RefCell<BTreeSet<String>>,
}

impl<'a> Source<'a> {
    pub fn new(export: &'a Export<'a>, stage: Stage) -> Self {
        let helpers = Helpers::default();
        helpers.add(support::embed!("support/cpp/tt_mlir_helpers.cpp"));
        if export.era.lacks_layout_builder {
            helpers.add(support::embed!("support/cpp/layout_without_builder.cpp"));
        }
        Self {
            export,
            stage,
            helpers,
            wraps_own_op: false,
            writable: OnceCell::new(),
            needs: RefCell::default(),
        }
    }

    pub fn printer(&self, context: &str, on_failure: &str) -> Printer<'_> {
        self.printer_for(self, context, on_failure)
    }

    pub fn printer_for<'p>(
        &'p self,
        target: &'p dyn cpp::Target,
        context: &str,
        on_failure: &str,
    ) -> Printer<'p> {
        let failure = Failure::Run(on_failure.to_owned());
        Printer::new(self.export.model, target, &self.helpers, context, failure)
    }

    /// Inserts `text`, with the helpers and the includes that this source's printers have used.
    pub fn insert(&self, patch: &mut Patch, place: &str, name: &str, text: String) {
        self.ensure_helpers(patch, place);
        patch.insert(place, name, text);
    }

    pub fn ensure_helpers(&self, patch: &mut Patch, place: &str) {
        patch.needs.extend(self.needs.borrow().iter().cloned());
        let (helpers, names) = self.helpers.needed();
        for helper in helpers {
            let signature =
                helper.text.split_once("static ").and_then(|(_, it)| it.split_once(')'));
            let sought = signature.map_or(helper.name.as_str(), |(it, _)| it);
            patch.ensure(&format!("{place}_helper"), sought, format!("{}\n", helper.text));
        }
        for (_, header) in OWN_HEADERS.into_iter().filter(|(name, _)| names.contains(*name)) {
            patch.include(&format!("{place}_own_include"), header);
        }
        for header in cpp::headers_for(&names) {
            patch.include(&format!("{place}_include"), header);
        }
    }

    /// Of a TTIR op that the tree has in the form of its spec.
    pub fn class_of(&self, op: &str) -> Option<String> {
        let op = self.export.model.ops.get(op).filter(|it| cpp::Target::has(self, it))?;
        Some(self.export.definitions.class(&op.signature))
    }

    pub fn is_own(&self, op: &Op) -> bool {
        // The op's decomposition must not come back to it.
        let own_ttir = self.export.ttir.filter(|_| self.stage == Stage::Frontend);
        own_ttir
            .into_iter()
            .chain(self.export.ttnn.map(|(op, _)| op))
            .any(|it| std::ptr::eq(it, op))
    }

    fn definition(&self, op: &Op) -> Option<Definition> {
        match self.is_own(op) {
            true if self.export.is_adopted => super::adopt::definition(self.export, op).ok(),
            true => ods::definition(self.export, op).ok(),
            false if self.export.gets_by_export(op) => ods::definition(self.export, op).ok(),
            false => self.export.definitions.ops.get(&op.signature.full_name()).cloned(),
        }
    }

    /// For each argument of the tree's op, the spec's field that it gets.
    pub fn pair(&self, op: &Op) -> Result<Vec<(Argument, Option<Field>)>> {
        let (signature, name) = (&op.signature, op.signature.full_name());
        let Some(definition) = self.definition(op) else { bail!("the tree has no {name}") };
        let (theirs, ours) = (definition.results.len(), signature.results.len());
        if theirs != ours {
            bail!("the tree's {name} has {theirs} results, and the spec's has {ours}");
        }
        let is_argument = |field: &Field| match *field {
            Field::Operand(_) => true,
            // A new op leaves its structs out, and so gets their defaults.
            Field::Attr(index) => signature.attrs[index].ty.structure().is_none(),
            Field::Fact(..) => false,
        };
        let mut free: Vec<_> = signature.fields().into_iter().filter(is_argument).collect();
        let mut pairs: Vec<_> =
            definition.arguments.into_iter().map(|argument| (argument, None)).collect();
        // Operands that differ only in name pair up in order.
        for by_name in [true, false] {
            for (argument, field) in pairs.iter_mut().filter(|(_, field)| field.is_none()) {
                let fits = |&it: &Field| {
                    let is_operand = matches!(it, Field::Operand(_));
                    is_operand == argument.is_tensor()
                        && if by_name {
                            signature.field_name(it) == argument.name
                        } else {
                            is_operand && argument.arity != Arity::Optional
                        }
                };
                *field = free.iter().position(fits).map(|at| free.remove(at));
            }
        }
        if let Some(&field) = free.first() {
            bail!("the tree's {name} has no `{}`", signature.field_name(field));
        }
        for (argument, field) in &pairs {
            let fits = match *field {
                None => argument.arity == Arity::Optional || argument.is_device(),
                Some(Field::Attr(index)) => {
                    self.attr_type(argument, &signature.attrs[index].ty).is_some()
                }
                Some(field) => {
                    matches!(signature.field(field).ty, Ty::List(_))
                        == (argument.arity == Arity::Variadic)
                }
            };
            if !fits {
                bail!("the spec has nothing that fits `{}` of the tree's {name}", argument.name);
            }
        }
        Ok(pairs)
    }

    /// The entry of the type table that the tree's attribute has, if it holds what `own` holds.
    pub fn attr_type(
        &self,
        argument: &Argument,
        own: &'a Arc<AttrType>,
    ) -> Option<&'a Arc<AttrType>> {
        let squeezed = |text: &str| text.replace(' ', "");
        let holds = |it: &AttrType| {
            it.ty() == own.ty()
                || own.ty().fits(&it.ty())
                || own.ty() == Ty::ints() && it.ty() == Ty::OneOrMany
        };
        let is_it = |it: &&Arc<AttrType>| {
            holds(it)
                && self
                    .export
                    .definitions
                    .constraint(it)
                    .is_ok_and(|it| squeezed(&it) == squeezed(&argument.constraint))
        };
        let types = self.export.model.types.attributes.values();
        [own].into_iter().chain(types).find(is_it).or(Some(own).filter(|it| it.ty() == Ty::Opaque))
    }

    /// An attribute of `owner`, which is an `op` of the tree, read in the type that the tree gives it.
    pub fn attr_of(&self, printer: &mut Printer, owner: &Code, op: &Op, index: usize) -> Value {
        let (own, pairs) = (&op.signature.attrs[index], self.pair(op).unwrap_or_default());
        let argument = pairs.iter().find(|it| it.1 == Some(Field::Attr(index)));
        let ty = argument.and_then(|it| self.attr_type(&it.0, &own.ty)).unwrap_or(&own.ty);
        printer.attr_of(&Attr { ty: ty.clone(), ..own.clone() }, &format!("{owner}."))
    }
}

impl cpp::Target for Source<'_> {
    fn enumeration(&self, definition: &Enum) -> Option<String> {
        self.export.definitions.enumeration(definition)
    }

    fn case(&self, definition: &Enum, case: &str) -> Option<String> {
        self.export.definitions.case(definition, case)
    }

    fn constant(&self, name: &str) -> String {
        match self.export.model.types.constants.get(name) {
            Some((python, _)) if self.stage == Stage::EmitPy => python.clone(),
            Some((_, cpp)) => super::call::from_root(cpp),
            None => name.to_owned(),
        }
    }

    fn mesh(&self, builder: &str) -> Option<String> {
        (self.stage != Stage::Frontend)
            .then(|| format!("getMeshSizes({builder}.getInsertionBlock()->getParentOp())"))
    }

    fn stand_in(&self, dtype: DType) -> DType {
        let mut stand_ins =
            self.export.model.types.stand_ins.iter().filter(|_| self.stage != Stage::Frontend);
        stand_ins.find(|(it, _)| *it == dtype).map_or(dtype, |(_, stand_in)| *stand_in)
    }

    fn may_reach_linalg(&self) -> bool {
        self.stage == Stage::Ttir
    }

    fn links_quant_dialect(&self) -> bool {
        true
    }

    fn type_maker(&self) -> &'static str {
        if self.stage == Stage::Ttnn { "getDeviceTensorType" } else { "RankedTensorType::get" }
    }

    fn has(&self, op: &Op) -> bool {
        // TTIR has no op that copies, so there the formula stands in for a write.
        let lowers = self.writable.get().is_some();
        let may_need_copy = lowers && !op.signature.in_place().is_empty();
        let is_primitive = || {
            op.def.name == TTIR_TYPECAST
                || self.export.model.spec(&op.spec).is_some_and(|it| !it.implementations.is_empty())
        };
        let is_dead_end = || {
            lowers
                && !self.is_own(op)
                && !is_primitive()
                && self.export.definitions.never_reaches_ttnn(&op.def.name)
        };
        (self.stage == Stage::Ttnn || op.signature.dialect == Dialect::Ttir && !may_need_copy)
            && !is_dead_end()
            && self.pair(op).is_ok()
    }

    fn may_overwrite(&self, value: &Term) -> bool {
        self.writable.get().is_none_or(|it| it.contains(value))
    }

    fn may_lose_write(&self, op: &Op) -> bool {
        let device = self.export.model.devices.get(&op.def.name);
        device.is_some_and(|it| workarounds::reach_written_operand(op, it))
    }

    /// The conversion to TTNN runs after the tree's decompositions, and cannot count on them.
    fn lowering(&self, op: &Op) -> Option<&Routine<Expr>> {
        let name = op.signature.full_name();
        let is_too_late = self.stage == Stage::Ttnn && self.export.definitions.is_decomposed(&name);
        let spec = self.export.model.specs.iter().find(|it| is_too_late && it.op == name)?;
        match &spec.lowering {
            Some(Body::Formula(it)) if lowering::condition(it).is_none() => Some(it),
            _ => None,
        }
    }

    fn create(&self, printer: &mut Printer, op: &Op, fields: &[Value], types: &[Code]) -> Code {
        let (builder, location) = printer.site.clone();
        let mut arguments: Vec<_> = [&location].into_iter().chain(types).map(Term::from).collect();
        arguments.extend(self.arguments(printer, op, fields, types));
        let class = self.definition(op).map(|it| it.class).unwrap_or_default();
        let class = format!("{}::{class}", op.signature.dialect);
        if !self.is_own(op) && self.export.gets_by_export(op) {
            self.needs.borrow_mut().insert(op.spec.clone());
        }
        let created = Term::Create(Box::new(builder.into()), class, arguments);
        if !self.wraps_own_op || !self.is_own(op) {
            return Code::atom(created, Ty::Tensor);
        }
        let name = cpp::string_literal(&self.export.spec.name);
        let composite = Term::call("ttir::utils::wrapInComposite", terms![builder, name, created]);
        Code::atom(
            if types.len() == 1 { composite.member("getResult(0)") } else { composite },
            Ty::Tensor,
        )
    }
}
