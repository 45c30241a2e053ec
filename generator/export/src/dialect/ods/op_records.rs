//! The `.td` file of a dialect's ops.

use super::names::Sort;
use super::{Part, Project, include_lines, ttir};
use crate::tablegen::op::{OpRecord, Style, Vocabulary};
use crate::tablegen::{field, inert, listed, quoted, summary};
use anyhow::{Result, anyhow, bail};
use dialect::{AttrDef, AttrKind, Constraint, Element, OpDef, Port, RegionDef, Trait, Typed};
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
            ("arg_attrs" | "res_attrs", _) if op.has(&Trait::FunctionLike) => {
                "DictArrayAttr".into()
            }
            _ if op.is_symbol_name(attr) => "SymbolNameAttr".into(),
            (_, kind) => self.kind_record(kind),
        })
    }

    fn enumerator(&self, kind: &AttrKind, case: &str) -> Option<String> {
        let (namespace, name) =
            (self.names.namespace(self.bundle.name()), case.to_upper_camel_case());
        match kind {
            AttrKind::Enum(def) => Some(self.case(def, case)),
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
                self.has_trait(dialect, &[Trait::Symbol, Trait::SymbolTable])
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
        ["Interfaces/InferTypeOpInterface", "Interfaces/SideEffectInterfaces"]
            .into_iter()
            .chain(functions.then_some("Interfaces/FunctionInterfaces"))
    }

    fn op_td(&self, op: &OpSpec) -> Result<String> {
        let (def, mut fields) = (&op.def, Vec::new());
        let mut record = OpRecord::of(def, self)?;
        record.traits = self.traits(op, record.traits);
        if !def.regions.is_empty() {
            let region = |it: &RegionDef| {
                format!("{}:${}", self.region_record(it), self.names.member(&def.name, &it.name))
            };
            fields.push(listed("  let regions = (region ", def.regions.iter().map(region), ");"));
        }
        match &def.format {
            Some(format) => fields.push(field("assemblyFormat", quoted(&self.format(op, format)?))),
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
        fields.extend((!op.folds.is_empty()).then(|| field("hasCanonicalizer", 1)));
        fields.extend(
            def.has(&Trait::FunctionLike).then(|| field("extraClassDeclaration", FUNCTION_METHODS)),
        );
        let (name, prefix) =
            (self.names.record(Sort::Kind, &def.name), self.names.prefix(def.dialect()));
        Ok(record.text(Style::Mlir, &format!("{name} : {prefix}_Op"), summary(&op.summary), fields))
    }

    fn region_record(&self, region: &RegionDef) -> String {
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

    fn traits(&self, op: &OpSpec, of_signature: Vec<String>) -> Vec<String> {
        let def = &op.def;
        let builtin = def.traits.iter().filter_map(|it| match it {
            Trait::Symbol if def.has(&Trait::FunctionLike) => None,
            Trait::FunctionLike => Some("FunctionOpInterface".into()),
            Trait::ParentOneOf(parents) => Some(self.parent_trait(def, parents)),
            _ => Some(format!("{it:?}")),
        });
        let mut traits: Vec<_> = builtin.chain(of_signature).collect();
        // Without it, ODS would print several results under their names and not as `%0:2`.
        traits.extend((def.results.len() > 1).then(|| "OpAsmOpInterface".into()));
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
        traits
    }

    fn format(&self, op: &OpSpec, text: &str) -> Result<String> {
        let elements = dialect::parse_format(text, &op.def, op.infer.is_some());
        let elements = elements.map_err(|fault| anyhow!("{}: {}", op.path, fault.message))?;
        Ok(join(elements.iter().map(|it| self.element(&op.def, it)), " "))
    }

    /// ODS would leave out the dialect of a type or an attribute that it can tell.
    fn element(&self, def: &OpDef, element: &Element) -> String {
        let variable = |name: &str| format!("${}", self.names.member(&def.name, name));
        let typed = |typed: &Typed| match typed {
            Typed::Operand(index) => {
                (variable(&def.operands[*index].name), Some(&def.operands[*index]))
            }
            Typed::Result(index) => {
                (variable(&def.results[*index].name), Some(&def.results[*index]))
            }
            Typed::Operands => ("operands".into(), None),
            Typed::Results => ("results".into(), None),
        };
        let qualified = |text: String, constraint: Option<&Constraint>| {
            if constraint.and_then(|it| self.sole_symbol(it)).is_some() {
                format!("qualified({text})")
            } else {
                text
            }
        };
        match element {
            Element::Literal(text) => format!("`{text}`"),
            Element::Operand(index) => variable(&def.operands[*index].name),
            Element::Region(index) => variable(&def.regions[*index].name),
            Element::Attr(index) => match &def.attrs[*index].kind {
                AttrKind::Other(it) => qualified(variable(&def.attrs[*index].name), Some(it)),
                _ => variable(&def.attrs[*index].name),
            },
            Element::Operands => "operands".into(),
            Element::Regions => "regions".into(),
            Element::AttrDict { has_keyword: true } => "attr-dict-with-keyword".into(),
            Element::AttrDict { has_keyword: false } => "attr-dict".into(),
            Element::Types(of) => {
                let (name, port) = typed(of);
                qualified(format!("type({name})"), port.map(|it| &it.constraint))
            }
            Element::Functional(inputs, outputs) => {
                format!("functional-type({}, {})", typed(inputs).0, typed(outputs).0)
            }
            Element::Optional { elements, anchor } => {
                let marked =
                    |(at, it)| self.element(def, it) + if at == *anchor { "^" } else { "" };
                format!("({})?", join(elements.iter().enumerate().map(marked), " "))
            }
        }
    }
}
