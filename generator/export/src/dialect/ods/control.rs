//! The C++ of MLIR's own interfaces: branches, regions, calls and the names of results.

use super::Project;
use super::names::Sort;
use dialect::{AttrKind, Flow, OpDef, Trait};
use emit::cpp::{getter, string_literal};
use ir::{Arity, join};

pub const CALL_METHODS: &str = "[{
    ::mlir::CallInterfaceCallable getCallableForCallee() {
      return getCalleeAttr();
    }
    void setCalleeFromCallable(::mlir::CallInterfaceCallable callee) {
      (*this)->setAttr(\"callee\", ::llvm::cast<::mlir::SymbolRefAttr>(callee));
    }
    ::mlir::OperandRange getArgOperands() { return (*this)->getOperands(); }
    ::mlir::MutableOperandRange getArgOperandsMutable() {
      return ::mlir::MutableOperandRange(getOperation());
    }
  }]";

impl Project<'_> {
    /// The arguments of each `DeclareOpInterfaceMethods`, with the methods' definitions.
    pub fn implemented(&self, def: &OpDef) -> Vec<(&'static str, String)> {
        let class = self.names.class(Sort::Kind, &def.name);
        let all = [
            ("BranchOpInterface", self.branch(def, class)),
            (
                "RegionBranchOpInterface, [\"getEntrySuccessorOperands\"]",
                self.region_branch(def, class),
            ),
            ("SymbolUserOpInterface", symbol_uses(def, class)),
            ("OpAsmOpInterface, [\"getAsmResultNames\"]", self.result_names(def, class)),
        ];
        all.into_iter().filter_map(|(interface, methods)| Some((interface, methods?))).collect()
    }

    fn accessor(&self, def: &OpDef, name: &str) -> String {
        getter(self.names.member(&def.name, name))
    }

    fn branch(&self, def: &OpDef, class: &str) -> Option<String> {
        let (last, others) =
            def.successors.split_last().filter(|_| def.has(&Trait::BranchOpInterface))?;
        let returned = |operands: &Option<String>| match operands {
            Some(name) => {
                format!("return SuccessorOperands({}Mutable());\n", self.accessor(def, name))
            }
            None => "return SuccessorOperands(MutableOperandRange(getOperation(), 0, 0));\n".into(),
        };
        let others = others
            .iter()
            .enumerate()
            .map(|(at, it)| format!("if (index == {at}) {{\n{}}}\n", returned(&it.operands)));
        Some(format!(
            "SuccessorOperands {class}::getSuccessorOperands(unsigned index) {{\n{}{}}}\n",
            join(others, ""),
            returned(&last.operands)
        ))
    }

    fn region_branch(&self, def: &OpDef, class: &str) -> Option<String> {
        let entry = def.flow.iter().find(|it| it.from.is_none())?;
        let region = |at: usize| format!("{}()", self.accessor(def, &def.regions[at].name));
        let target = |to: &Option<usize>| match to.map(region) {
            Some(it) => format!("regions.emplace_back(&{it}, {it}.getArguments());\n"),
            None => "regions.emplace_back(getOperation(), getOperation()->getResults());\n".into(),
        };
        let case = |Flow { from, to, .. }: &Flow| {
            let from = from.map_or("!source".into(), |it| format!("source == &{}", region(it)));
            format!("if ({from}) {{\n{}}}\n", join(to.iter().map(target), ""))
        };
        let operands = match &entry.operands {
            Some(name) => format!("{}()", self.accessor(def, name)),
            None => "getOperation()->getOperands().take_front(0)".into(),
        };
        Some(format!(
            "OperandRange {class}::getEntrySuccessorOperands(RegionSuccessor) {{\nreturn {operands};\n}}\n\n\
             void {class}::getSuccessorRegions(RegionBranchPoint point, SmallVectorImpl<RegionSuccessor> &regions) {{\n\
             Region *source = point.isParent() ? nullptr : point.getTerminatorPredecessorOrNull()->getParentRegion();\n{}}}\n",
            join(def.flow.iter().map(case), "")
        ))
    }

    /// `None` where ODS prints the same by itself.
    fn result_names(&self, def: &OpDef, class: &str) -> Option<String> {
        let are_named = def.results.len() > 1;
        let is_usual = |it: &dialect::Port| {
            it.printed_as.is_none()
                && (!are_named || self.names.member(&def.name, &it.name) == it.name)
        };
        let statements = def.results.iter().map(|port| {
            let (values, name) = (
                self.accessor(def, &port.name),
                string_literal(port.printed_as.as_ref().unwrap_or(&port.name)),
            );
            match port.arity {
                Arity::One => format!("setName({values}(), {name});\n"),
                Arity::Optional => {
                    format!("if ({values}()) {{\nsetName({values}(), {name});\n}}\n")
                }
                Arity::Variadic => format!(
                    "if (!{values}().empty()) {{\nsetName({values}().front(), {name});\n}}\n"
                ),
            }
        });
        (!def.results.iter().all(is_usual)).then(|| {
            format!(
                "void {class}::getAsmResultNames(OpAsmSetValueNameFn setName) {{\n{}}}\n",
                join(statements, "")
            )
        })
    }
}

fn symbol_uses(def: &OpDef, class: &str) -> Option<String> {
    let (uses_all, calls) =
        (def.has(&Trait::SymbolUserOpInterface), def.has(&Trait::CallOpInterface));
    let used = def
        .attrs
        .iter()
        .filter(|it| it.kind == AttrKind::Symbol && uses_all && !(calls && it.name == "callee"));
    let checks = used.map(|it| {
        format!(
            "if (failed(verifySymbolUse(*this, symbols, {}Attr()))) {{\nreturn failure();\n}}\n",
            getter(&it.name)
        )
    });
    let last = if calls { "verifyCall(*this, symbols, getCalleeAttr())" } else { "success()" };
    (uses_all || calls).then(|| format!("LogicalResult {class}::verifySymbolUses(SymbolTableCollection &symbols) {{\n{}return {last};\n}}\n", join(checks, "")))
}
