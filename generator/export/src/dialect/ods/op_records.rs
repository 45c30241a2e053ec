//! The `.td` file of a dialect's ops.

use super::constraints::quoted;
use super::names::Sort;
use super::tablegen::{field, listed, record, summary};
use super::{Part, Project, include_lines, ttir};
use anyhow::{Result, anyhow, bail};
use dialect::{AttrKind, Constraint, Effect, Element, OpDef, Port, RegionDef, Trait, Typed};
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

fn effects(effects: &[Effect]) -> String {
    let record = |effect: &Effect| match effect {
        Effect::Allocate => "MemAlloc".into(),
        _ => format!("Mem{effect:?}"),
    };
    format!("[{}]", join(effects.iter().map(record), ", "))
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
        let def = &op.def;
        let name = |name: &str| self.names.member(&def.name, name).to_owned();
        let port = |port: &Port, wrapper: &str| {
            let record = match (port.arity, self.type_record(&port.constraint)) {
                (Arity::One, one) => one,
                (arity, one) => format!("{arity:?}<{one}>"),
            };
            match &port.effects[..] {
                [] => format!("{record}:${}", name(&port.name)),
                some => {
                    format!("{wrapper}<{record}, \"\", {}>:${}", effects(some), name(&port.name))
                }
            }
        };
        let mut arguments: Vec<_> = def.operands.iter().map(|it| port(it, "Arg")).collect();
        for attr in &def.attrs {
            let of_trait = match &*attr.name {
                "arg_attrs" | "res_attrs" if def.has(&Trait::FunctionLike) => Some("DictArrayAttr"),
                _ => def.is_symbol_name(attr).then_some("SymbolNameAttr"),
            };
            if let AttrKind::Shape(name) | AttrKind::Record(name, _) = &attr.kind {
                bail!(
                    "the attribute `{}` is a #{name}, which only that dialect can read",
                    attr.name
                );
            }
            let record = self.attr_record(attr, of_trait.map(str::to_owned));
            arguments.push(format!("{record}:${}", attr.name));
        }
        let results: Vec<_> = def.results.iter().map(|it| port(it, "Res")).collect();
        let regions =
            def.regions.iter().map(|it| format!("{}:${}", self.region_record(it), name(&it.name)));
        let lists = [
            ("arguments", "ins", arguments),
            ("results", "outs", results),
            ("regions", "region", regions.collect()),
        ];
        let lists = lists.into_iter().filter(|(.., items)| !items.is_empty());
        let mut fields = vec![summary(&op.summary)];
        fields.extend(
            lists.map(|(key, word, items)| listed(&format!("  let {key} = ({word} "), items, ");")),
        );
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
        let (prefix, traits) = (self.names.prefix(def.dialect()), self.traits(op));
        let start = format!(
            "def {} : {prefix}_Op<{}",
            self.names.record(Sort::Kind, &def.name),
            quoted(def.mnemonic())
        );
        let head =
            if traits.is_empty() { start + ">" } else { listed(&(start + ", ["), traits, "]>") };
        Ok(record(&head, fields))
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

    fn traits(&self, op: &OpSpec) -> Vec<String> {
        let def = &op.def;
        let builtin = def.traits.iter().filter_map(|it| match it {
            Trait::Symbol if def.has(&Trait::FunctionLike) => None,
            Trait::FunctionLike => Some("FunctionOpInterface".into()),
            Trait::ParentOneOf(parents) => Some(self.parent_trait(def, parents)),
            _ => Some(format!("{it:?}")),
        });
        let mut traits: Vec<_> = builtin.collect();
        traits.extend(
            (!def.effects.is_empty()).then(|| format!("MemoryEffects<{}>", effects(&def.effects))),
        );
        traits
            .extend(Port::need_segments(&def.operands).then(|| "AttrSizedOperandSegments".into()));
        traits.extend(Port::need_segments(&def.results).then(|| "AttrSizedResultSegments".into()));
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
