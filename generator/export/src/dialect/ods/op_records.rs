//! The `.td` file of a dialect's ops.

use super::names::Sort;
use super::{Part, Project, control, include_lines, ttir};
use crate::tablegen::op::{OpRecord, Style, Vocabulary};
use crate::tablegen::{description, field, inert, listed, quoted, summary};
use anyhow::{Context, Result, bail};
use dialect::{AttrDef, AttrKind, OpDef, Port, RegionDef, Trait};
use heck::ToUpperCamelCase;
use ir::{Arity, join};
use model::dialect::{DialectSpec, OpSpec, dialect_of, implied_type};

const FUNCTION_METHODS: &str = "[{
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() {
      return getFunctionType().getInputs();
    }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() {
      return getFunctionType().getResults();
    }
    ::mlir::Region *getCallableRegion() {
      return isExternal() ? nullptr : &getBody();
    }
    bool isDeclaration() { return isExternal(); }
  }]";

/// Whether its results need C++ to be inferred. ODS sees to those that are fixed, or an operand's.
pub fn infers_in_cpp(op: &OpSpec) -> bool {
    let is_plain = |port: &Port| implied_type(&op.def, port).is_some();
    op.infer.is_some() && !op.def.results.iter().all(is_plain)
}

impl Vocabulary for Project<'_> {
    fn port(&self, op: &OpDef, port: &Port) -> (String, String) {
        (self.type_record(&port.constraint), self.names.member(&op.name, &port.name).to_owned())
    }

    fn attr(&self, op: &OpDef, attr: &AttrDef) -> Result<String> {
        Ok(match (&*attr.name, &attr.kind) {
            (attr, AttrKind::Shape(name) | AttrKind::Record(name, _)) => {
                bail!("the attribute `{attr}` is a #{name}, which only that dialect can read")
            }
            ("arg_attrs" | "res_attrs", _)
                if op.has(&Trait::FunctionLike) || op.has(&Trait::CallOpInterface) =>
            {
                "DictArrayAttr".into()
            }
            (_, AttrKind::OddInt(ty)) if ty == "index" && attr.default.is_none() => {
                "IndexAttr".into()
            }
            _ if op.is_symbol_name(attr) => "SymbolNameAttr".into(),
            (_, kind) => self.kind_record(kind),
        })
    }

    fn enumerator(&self, kind: &AttrKind, case: &str) -> Option<String> {
        let (namespace, name) =
            (self.names.namespace(self.bundle.name()), case.to_upper_camel_case());
        match kind {
            AttrKind::Enum(def) | AttrKind::Bits(def) => Some(self.case(def, case)),
            AttrKind::Case(def) => Some(format!("::{namespace}::{}::{name}", def.name)),
            _ => None,
        }
    }

    fn defaulted(&self, attr: &AttrDef, record: &str) -> Result<String> {
        Ok(format!("SpelledDefaultAttr<{record}, {}>", quoted(&inert(&join(&attr.default, "")))))
    }
}

impl Project<'_> {
    pub fn ops_td(&self, dialect: &DialectSpec) -> Result<String> {
        let prefix = self.names.prefix(&dialect.name);
        let ops = self.bundle.all.ops_of(&dialect.name).map(|op| self.op_td(op));
        let ops = ops.collect::<Result<Vec<_>>>()?.join("\n");
        let includes =
            self.includes(dialect, &[Part::Enums, Part::Types, Part::Interfaces], "td", &ops);
        let includes = includes
            .chain([self.file(&dialect.name, Part::Dialect, "td"), "Support/Constraints.td".into()])
            .chain(ops.contains("OpAsmOpInterface").then(|| "mlir/IR/OpAsmInterface.td".into()))
            .chain(self.op_interfaces(dialect).map(|name| format!("mlir/{name}.td")))
            .chain(
                self.has_trait(
                    dialect,
                    &[
                        Trait::Symbol,
                        Trait::SymbolTable,
                        Trait::SymbolUserOpInterface,
                        Trait::CallOpInterface,
                    ],
                )
                .then(|| "mlir/IR/SymbolInterfaces.td".into()),
            );
        Ok(format!(
            "{}\nclass {prefix}_Op<string mnemonic, list<Trait> traits = []>\n    \
             : Op<{prefix}_Dialect, mnemonic, traits>;\n\n{ops}",
            include_lines("include", includes)
        ))
    }

    fn has_trait(&self, dialect: &DialectSpec, traits: &[Trait]) -> bool {
        self.bundle.all.ops_of(&dialect.name).any(|op| traits.iter().any(|it| op.def.has(it)))
    }

    /// The files of MLIR that define the interfaces of the dialect's ops, without their endings.
    pub fn op_interfaces(&self, dialect: &DialectSpec) -> impl Iterator<Item = &'static str> {
        let functions = self.has_trait(dialect, &[Trait::FunctionLike]);
        let has_flow = self.bundle.all.ops_of(&dialect.name).any(|op| !op.def.flow.is_empty());
        let branches =
            has_flow || self.has_trait(dialect, &[Trait::ReturnLike, Trait::BranchOpInterface]);
        ["Interfaces/InferTypeOpInterface", "Interfaces/SideEffectInterfaces"]
            .into_iter()
            .chain(functions.then_some("Interfaces/FunctionInterfaces"))
            .chain(branches.then_some("Interfaces/ControlFlowInterfaces"))
            .chain(
                self.has_trait(dialect, &[Trait::CallOpInterface])
                    .then_some("Interfaces/CallInterfaces"),
            )
    }

    fn op_td(&self, op: &OpSpec) -> Result<String> {
        let (def, mut fields) = (&op.def, Vec::new());
        let mut record = OpRecord::of(def, self)?;
        record.traits =
            self.traits(op, record.traits).with_context(|| format!("cannot export {}", op.path))?;
        if !def.regions.is_empty() {
            let region = |it: &RegionDef| {
                format!(
                    "{}:${}",
                    self.region_record(def, it),
                    self.names.member(&def.name, &it.name)
                )
            };
            fields.push(listed("  let regions = (region ", def.regions.iter().map(region), ");"));
        }
        if !def.successors.is_empty() {
            let successors = def.successors.iter().map(|it| {
                let record =
                    if it.is_variadic { "VariadicSuccessor<AnySuccessor>" } else { "AnySuccessor" };
                format!("{record}:${}", self.names.member(&def.name, &it.name))
            });
            fields.push(listed("  let successors = (successor ", successors, ");"));
        }
        let is_implied =
            self.bundle.ops().any(|it| it.def.implicit_terminator() == Some(&def.name));
        fields.extend(
            (is_implied && !def.operands.is_empty())
                .then(|| field("builders", "[OpBuilder<(ins), [{ /* no operands */ }]>]")),
        );
        match &def.format {
            Some(_) => fields.push(field("assemblyFormat", quoted(&self.format(op)))),
            None if def.has(&Trait::FunctionLike) => {
                fields.push(field("hasCustomAssemblyFormat", 1))
            }
            None if self.bundle.is_ttir => {
                fields.extend(ttir::format(def).map(|it| field("assemblyFormat", it)))
            }
            None => {}
        }
        if self.verifiers.contains_key(&def.name) {
            fields.push(field(
                if def.regions.is_empty() { "hasVerifier" } else { "hasRegionVerifier" },
                1,
            ));
        }
        fields.extend(def.has(&Trait::ConstantLike).then(|| field("hasFolder", 1)));
        fields.extend(
            def.has(&Trait::CallOpInterface)
                .then(|| field("extraClassDeclaration", control::CALL_METHODS)),
        );
        fields.extend((!op.folds.is_empty()).then(|| field("hasCanonicalizer", 1)));
        fields.extend(
            def.has(&Trait::FunctionLike).then(|| field("extraClassDeclaration", FUNCTION_METHODS)),
        );
        let (name, prefix) =
            (self.names.record(Sort::Kind, &def.name), self.names.prefix(def.dialect()));
        let prose =
            join([summary(&op.summary)].into_iter().chain(description(&op.description)), "\n");
        Ok(record.text(Style::Mlir, &format!("{name} : {prefix}_Op"), prose, fields))
    }

    fn region_record(&self, def: &OpDef, region: &RegionDef) -> String {
        if region.has_many_blocks || def.has(&Trait::FunctionLike) {
            return "AnyRegion".into();
        }
        let ending =
            region.ends_with.as_ref().map(|op| format!("RegionEndingWith<{}>", quoted(op)));
        let Some(arguments) = &region.arguments else {
            return ending.unwrap_or("MaxSizedRegion<1>".into());
        };
        let types = format!("[{}]", join(arguments.iter().map(|it| self.type_record(it)), ", "));
        format!("RegionTaking<{}>", join([types].into_iter().chain(ending), ", "))
    }

    fn parent_trait(&self, def: &OpDef, parents: &[String]) -> String {
        let class = |op: &String| match op == ir::MODULE {
            true => Some("\"::mlir::ModuleOp\"".to_owned()),
            false => self
                .names
                .find(Sort::Kind, op)
                .filter(|_| dialect_of(op) == def.dialect())
                .map(quoted),
        };
        match parents.iter().map(class).collect::<Option<Vec<_>>>().as_deref() {
            Some([only]) => format!("HasParent<{only}>"),
            Some(classes) => format!("ParentOneOf<[{}]>", classes.join(", ")),
            None => format!("ParentNamed<[{}]>", join(parents.iter().map(|op| quoted(op)), ", ")),
        }
    }

    /// `None` for one that another brings.
    fn builtin_trait(&self, def: &OpDef, wanted: &Trait) -> Result<Option<String>> {
        Ok(Some(match wanted {
            Trait::Symbol if def.has(&Trait::FunctionLike) => return Ok(None),
            Trait::SingleBlock if def.implicit_terminator().is_some() => return Ok(None),
            Trait::SymbolUserOpInterface | Trait::BranchOpInterface => return Ok(None),
            Trait::FunctionLike => "FunctionOpInterface".into(),
            Trait::ParentOneOf(parents) => self.parent_trait(def, parents),
            Trait::SingleBlockImplicitTerminator(end) => match self.names.find(Sort::Kind, end) {
                Some(class) if dialect_of(end) == def.dialect() => {
                    format!("SingleBlockImplicitTerminator<\"{class}\">")
                }
                _ => bail!("ODS needs the implicit terminator {end} to be of the op's own dialect"),
            },
            _ => format!("{wanted:?}"),
        }))
    }

    fn traits(&self, op: &OpSpec, of_signature: Vec<String>) -> Result<Vec<String>> {
        let def = &op.def;
        let builtin = def.traits.iter().filter_map(|it| self.builtin_trait(def, it).transpose());
        let mut traits = builtin.collect::<Result<Vec<_>>>()?;
        traits.extend(of_signature);
        traits.extend(
            self.implemented(def)
                .into_iter()
                .map(|it| format!("DeclareOpInterfaceMethods<{}>", it.0)),
        );
        let name = |port: &Port| quoted(self.names.member(&def.name, &port.name));
        for leader in def.ports() {
            let followers = def.ports().filter(|it| it.same_as.as_ref() == Some(&leader.name));
            let (single, others): (Vec<_>, Vec<_>) =
                followers.partition(|it| it.arity == Arity::One);
            if !single.is_empty() {
                traits.push(format!(
                    "AllTypesMatch<[{}]>",
                    join([leader].into_iter().chain(single).map(name), ", ")
                ));
            }
            traits.extend(others.into_iter().map(|it| match it.arity {
                Arity::Optional => format!("OptionalTypeMatches<{}, {}>", name(leader), name(it)),
                _ => format!("EachTypeMatches<{}, {}>", name(leader), name(it)),
            }));
        }
        traits.extend(
            infers_in_cpp(op).then(|| "DeclareOpInterfaceMethods<InferTypeOpInterface>".into()),
        );
        for name in def.interfaces.iter().filter(|it| self.names.find(Sort::Kind, it).is_some()) {
            let (interface, record) =
                (&self.bundle.all.interfaces[name], self.names.record(Sort::Kind, name));
            let given: Vec<_> =
                op.methods.keys().filter(|(of, _)| of == name).map(|(_, it)| it).collect();
            // Its attributes' accessors are the op's own, which must not be declared twice.
            let overrides = given.iter().filter(|it| interface.defaults.contains_key(**it));
            let overrides = join(overrides.map(|it| quoted(self.names.method(name, it))), ", ");
            traits.push(match () {
                () if given.is_empty() => record,
                () if overrides.is_empty() => format!("DeclareOpInterfaceMethods<{record}>"),
                () => format!("DeclareOpInterfaceMethods<{record}, [{overrides}]>"),
            });
        }
        Ok(traits)
    }
}
