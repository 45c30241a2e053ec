//! Reads an op's traits, adds what they bring, and checks what they need.

use super::constraints::Site;
use super::op::Draft;
use dialect::{AttrDef, AttrKind, Builtin, Constraint, OpDef, RegionDef, Trait};
use ir::Arity;
use text::{Table, Text};

/// Each with those that it implies.
const TRAITS: [(&str, &[Trait]); 9] = [
    ("Pure", &[Trait::Pure]),
    ("RecursiveMemoryEffects", &[Trait::RecursiveMemoryEffects]),
    ("Terminator", &[Trait::Terminator]),
    ("NoTerminator", &[Trait::NoTerminator, Trait::SingleBlock]),
    ("SingleBlock", &[Trait::SingleBlock]),
    ("IsolatedFromAbove", &[Trait::IsolatedFromAbove]),
    ("Symbol", &[Trait::Symbol]),
    ("SymbolTable", &[Trait::SymbolTable]),
    ("FunctionLike", &[Trait::FunctionLike, Trait::Symbol, Trait::IsolatedFromAbove]),
];

/// MLIR's further traits. A dialect's own trait of one of these names takes its place.
const FURTHER: [(&str, &[Trait]); 9] = [
    ("Commutative", &[Trait::Commutative]),
    ("ConstantLike", &[Trait::ConstantLike]),
    ("ReturnLike", &[Trait::ReturnLike, Trait::Terminator]),
    ("SameOperandsAndResultType", &[Trait::SameOperandsAndResultType]),
    ("AffineScope", &[Trait::AffineScope]),
    ("AutomaticAllocationScope", &[Trait::AutomaticAllocationScope]),
    ("BranchOpInterface", &[Trait::BranchOpInterface]),
    ("CallOpInterface", &[Trait::CallOpInterface]),
    ("SymbolUserOpInterface", &[Trait::SymbolUserOpInterface]),
];

const IMPLICIT_TERMINATOR: &str = "SingleBlockImplicitTerminator";

pub fn is_reserved(name: &str) -> bool {
    TRAITS.iter().any(|it| it.0 == name) || ["HasParent", "ParentOneOf"].contains(&name)
}

impl Site<'_> {
    fn built_in_trait(self, name: &str) -> Option<&'static [Trait]> {
        let is_own = self.declared.interfaces.contains_key(&format!("{}.{name}", self.dialect));
        TRAITS
            .iter()
            .chain(FURTHER.iter().filter(|_| !is_own))
            .find(|it| it.0 == name)
            .map(|it| it.1)
    }
}

/// A tensor op's definition, with the traits that its spec lists.
pub fn with_traits(site: Site, def: &OpDef, table: Table, ops: &[String]) -> Option<OpDef> {
    let mut draft = Draft::new(site, table, ops, def.clone());
    for text in table.texts("traits") {
        match !["Pure", "Commutative"].contains(&&*text.value)
            && site.built_in_trait(&text.value).is_some()
        {
            true => site
                .diagnostics
                .error(text.span, format!("an op on tensors cannot be `{}`", text.value)),
            false => draft.add_trait(text),
        }
    }
    draft.complete_traits();
    draft.is_whole.then_some(draft.def)
}

impl Draft<'_> {
    pub fn add_trait(&mut self, text: &Text) {
        let (site, def) = (self.site, &mut self.def);
        let (name, parents) = text.value.split_once('<').unwrap_or((&text.value, ""));
        if let Some(traits) = site.built_in_trait(&text.value) {
            let new: Vec<_> = traits.iter().filter(|it| !def.has(it)).cloned().collect();
            def.traits.extend(new);
        } else if name == IMPLICIT_TERMINATOR
            && let Some(end) = parents.strip_suffix('>')
        {
            let end = site.resolve(&Text::derived(end.trim(), text.span), "op", self.ops.iter());
            def.traits.extend((!def.has(&Trait::SingleBlock)).then_some(Trait::SingleBlock));
            def.traits.extend(end.map(Trait::SingleBlockImplicitTerminator));
        } else if ["HasParent", "ParentOneOf"].contains(&name) {
            let parents =
                parents.strip_suffix('>').filter(|it| name == "ParentOneOf" || !it.contains(','));
            let Some(parents) = parents else {
                return site
                    .diagnostics
                    .error(text.span, "expected `HasParent<op>` or `ParentOneOf<op, op>`");
            };
            let parents = parents.split(',').map(|it| Text::derived(it.trim(), text.span));
            let parents = parents.map(|it| site.resolve(&it, "op", self.ops.iter()));
            def.traits.extend(parents.collect::<Option<_>>().map(Trait::ParentOneOf));
        } else {
            let built_in = TRAITS
                .iter()
                .chain(&FURTHER)
                .map(|it| it.0)
                .chain(["HasParent", "ParentOneOf", IMPLICIT_TERMINATOR])
                .map(String::from);
            let known: Vec<_> = site.declared.interfaces.keys().cloned().chain(built_in).collect();
            let found = site.resolve(&Text::derived(name, text.span), "trait", known.iter());
            match found.map(|it| site.declared.interfaces.get(&it)) {
                Some(Some(interface)) if parents.is_empty() => {
                    if !def.interfaces.contains(&interface.name) {
                        def.interfaces.push(interface.name.clone());
                    }
                }
                Some(_) => site.diagnostics.error(text.span, format!("`{name}` takes no ops")),
                None => self.is_whole = false,
            }
        }
    }

    /// Adds what the traits bring, and checks what they need.
    pub fn complete_traits(&mut self) {
        let (span, diagnostics) =
            (self.table.get("traits").map(|it| it.span).unwrap_or_default(), self.site.diagnostics);
        let is_function = self.def.has(&Trait::FunctionLike);
        let any = || AttrKind::Other(Constraint::Any);
        let brought = [
            (Trait::Symbol, AttrDef::new("sym_name", AttrKind::String)),
            (
                Trait::FunctionLike,
                AttrDef::new("function_type", AttrKind::Type(Constraint::Function)),
            ),
            (Trait::Symbol, AttrDef::new("sym_visibility", AttrKind::String).optional()),
            (Trait::FunctionLike, AttrDef::new("arg_attrs", any()).optional()),
            (Trait::FunctionLike, AttrDef::new("res_attrs", any()).optional()),
            (
                Trait::CallOpInterface,
                AttrDef::new("arg_attrs", AttrKind::Builtin(Builtin::Array)).optional(),
            ),
            (
                Trait::CallOpInterface,
                AttrDef::new("res_attrs", AttrKind::Builtin(Builtin::Array)).optional(),
            ),
        ];
        for (by, attr) in brought {
            match self.names.iter().find(|(name, _)| *name == attr.name) {
                _ if !self.def.has(&by) => {}
                Some((name, span)) => diagnostics
                    .error(*span, format!("`{by:?}` gives the op its `{name}`: leave it out")),
                None => self.def.attrs.push(attr),
            }
        }
        if is_function {
            self.table
                .forbid(&["operands", "results", "regions", "format"], "for a `FunctionLike` op");
            self.def.regions = vec![RegionDef::new("body")];
            self.names.extend((!self.table.has("regions")).then(|| ("body".to_owned(), span)));
        }
        let def = &self.def;
        let has_effects = !def.effects.is_empty() || def.ports().any(|it| !it.effects.is_empty());
        let is_required = |name: &str, kind: Option<&AttrKind>| {
            def.attrs.iter().any(|it| {
                it.name == name && !it.optional && kind.is_none_or(|kind| it.kind == *kind)
            })
        };
        let has_one_result = matches!(&def.results[..], [only] if only.arity == Arity::One);
        let faults = [
            (
                def.has(&Trait::ConstantLike)
                    && !(def.operands.is_empty()
                        && has_one_result
                        && is_required("value", None)
                        && def.regions.is_empty()),
                "a `ConstantLike` op has no operands or regions, one result, and an attribute `value`",
            ),
            (
                def.has(&Trait::CallOpInterface)
                    && (!is_required("callee", Some(&AttrKind::Symbol)) || is_function),
                "a call has a `symbol` attribute `callee`, and is no function",
            ),
            (
                def.has(&Trait::SameOperandsAndResultType)
                    && (def.ports().all(|it| it.arity != Arity::One)
                        || def.operands.is_empty()
                        || def.results.is_empty()),
                "`SameOperandsAndResultType` needs operands and results, one of which is always there",
            ),
            (
                def.has(&Trait::Commutative) && dialect::Port::need_segments(&def.operands),
                "a `Commutative` op has at most one optional or variadic operand",
            ),
            (
                def.has(&Trait::ReturnLike)
                    && !(def.results.is_empty() && def.successors.is_empty()),
                "a `ReturnLike` op has no results or successors",
            ),
            (
                def.has(&Trait::BranchOpInterface) && def.successors.is_empty(),
                "a branch has successors",
            ),
            (
                def.implicit_terminator().is_some() && def.has(&Trait::NoTerminator),
                "an op cannot have both `NoTerminator` and an implicit one",
            ),
            (def.has(&Trait::Pure) && has_effects, "a `Pure` op has no effects"),
            (
                def.has(&Trait::SymbolTable) && def.regions.len() != 1,
                "a `SymbolTable` has one region",
            ),
            (
                def.has(&Trait::Symbol) && !def.results.is_empty() && !is_function,
                "a `Symbol` has no results",
            ),
        ];
        faults
            .iter()
            .filter(|it| it.0 && self.is_whole)
            .for_each(|it| diagnostics.error(span, it.1));
        for interface in def
            .interfaces
            .iter()
            .map(|it| &self.site.declared.interfaces[it])
            .filter(|_| self.is_whole)
        {
            for wanted in &interface.attrs {
                let is_same = |it: &AttrDef| {
                    it.name == wanted.name
                        && it.kind == wanted.kind
                        && it.optional == wanted.optional
                };
                if !def.attrs.iter().any(is_same) {
                    let AttrDef { name, kind, .. } = wanted;
                    diagnostics.error(
                        span,
                        format!(
                            "{} needs {} to have an attribute `{name}`, {kind}",
                            interface.name, def.name
                        ),
                    );
                }
            }
        }
    }

    /// Gives every operand and result the type of the first that is always there.
    pub fn tie_all_types(&mut self) {
        let Some(leader) =
            self.def.ports().find(|it| it.arity == Arity::One).map(|it| it.name.clone())
        else {
            return;
        };
        for port in self.def.operands.iter_mut().chain(&mut self.def.results) {
            port.same_as = (port.name != leader).then(|| leader.clone());
        }
    }
}
