//! From the folders of dialects to their model: first all that they declare, then their formulas.

use super::attrs::{check_distinct, member_name};
use super::constraints::Site;
use super::files::{self, Folder};
use super::rules::{Desk, description, dialects_made, summary};
use super::tensors::TensorSpecs;
use super::{
    Declarations, DialectSpec, Dialects, InterfaceDef, Origin, Rewrite, cases, custom_file,
    dialect_of, enums, op, passes,
};
use crate::files::SpecFile;
use crate::keys::dialect as keys;
use crate::names::{is_identifier, qualified_name};
use crate::spec::check_version;
use crate::{Model, is_lower_case_name, live};
use anyhow::Result;
use backend::emit::CPP_KEYWORDS;
use dialect::{AttrKind, EnumDef, Registry, SymbolDef};
use formula::{Context, Routine, Ty};
use heck::ToUpperCamelCase;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use text::{Diagnostic, Diagnostics, Key, Node, Sources, Table, Text};

/// Names of Rust's that an enum would hide.
const TAKEN: &[&str] = &["From", "Into", "None", "Option", "Self", "Some"];

/// Macros, and the namespaces that exported C++ must still find from inside the dialect's.
const NOT_NAMESPACES: &str = "errno linux unix stdin stdout stderr \
    LLVM arith detail func impl llvm math memref mlir scf std";

struct Head<'a> {
    folder: &'a Folder,
    table: Table<'a>,
    is_upstream: bool,
}

/// Also gives the path of each dialect, op and pass, by its full name.
pub fn load(
    root: &Path,
    (model, files): (&Model, &[SpecFile]),
    sources: &mut Sources,
    diagnostics: &Diagnostics,
) -> Result<(Arc<Dialects>, BTreeMap<String, String>)> {
    let mut folders = files::read(root, !files.is_empty(), sources, diagnostics)?;
    files::drop_redeclared(&mut folders, |op| model.ops.contains_key(op));
    let heads: Vec<_> =
        folders.iter().filter_map(|it| Head::read(it, &folders, diagnostics)).collect();
    let declared_otherwise =
        folders.iter().filter(|it| !it.is_built_in).map(|it| it.name.as_str()).collect();
    let tensors = TensorSpecs { model, files, declared_otherwise, diagnostics };
    let declared = Arc::new(declare(&heads, &tensors, diagnostics));
    let mut dialects = Dialects { declared: declared.clone(), ..Dialects::default() };
    let context = Context {
        constants: &[],
        enums: &[],
        ttir_ops: &[],
        signatures: &BTreeMap::new(),
        diagnostics,
    };
    heads.iter().for_each(|head| head.check(context, &declared, &mut dialects));
    tensors.check(context, &declared, &mut dialects);
    for Head { folder, table, .. } in heads.iter().filter(|it| !it.folder.is_built_in) {
        let (path, parts) = (custom_file(&folder.name), dialects.hand_written(&folder.name));
        if !parts.is_empty() && !root.join(&path).is_file() {
            diagnostics.error(
                table.span(),
                format!("the file {path} is missing, for {}", ir::join(parts, " and ")),
            );
        }
    }
    for (name, op) in dialects.ops.iter().filter(|(_, op)| op.def.is_tensor_op) {
        for Rewrite { name: rewrite, span, .. } in &op.folds {
            let source = sources.get(span.file);
            let line = source.text[..span.start].matches('\n').count() + 1;
            dialects.places.insert((name.clone(), rewrite.clone()), (source.path.clone(), line));
        }
    }

    let mut dialects = Arc::new(dialects);
    // With a mistake anywhere, a case would fail for no fault of its own.
    let registry = (diagnostics.reports() == 0 && dialects.own().next().is_some()).then(|| {
        dialects.registry(
            (!files.is_empty()).then(|| live::for_patterns(live::leak(model.ops.clone()).as_ref())),
        )
    });
    let (mut of_ops, mut of_passes, mut paths) = (Vec::new(), Vec::new(), BTreeMap::new());
    for folder in folders.iter().filter(|it| !it.is_built_in) {
        paths.insert(folder.name.clone(), folder.path.clone());
        let ops =
            folder.ops.iter().map(|file| (format!("{}.{}", folder.name, file.name), file, false));
        for (name, file, is_pass) in
            ops.chain(folder.passes.iter().map(|it| (it.name.replace('_', "-"), it, true)))
        {
            paths.insert(name.clone(), file.path.clone());
            let Some(node) = &file.node else { continue };
            let run = cases::read(
                Table { node, diagnostics },
                is_pass.then_some(&*name),
                registry.as_ref(),
            );
            if is_pass { &mut of_passes } else { &mut of_ops }.push((name, run));
        }
    }
    drop(registry);
    if let Some(Dialects { ops, passes, .. }) = Arc::get_mut(&mut dialects) {
        of_ops
            .into_iter()
            .for_each(|(name, cases)| _ = ops.get_mut(&name).map(|it| it.cases = cases));
        of_passes
            .into_iter()
            .for_each(|(name, cases)| _ = passes.get_mut(&name).map(|it| it.cases = cases));
    }
    Ok((dialects, paths))
}

fn declare(heads: &[Head], tensors: &TensorSpecs, diagnostics: &Diagnostics) -> Declarations {
    let dialects = heads.iter().map(|it| it.folder.name.clone());
    let dialects = dialects.chain(tensors.dialects().map(|(name, _)| name.into())).collect();
    let mut declared = Declarations { dialects, ..Declarations::default() };
    for head in heads {
        head.check_names();
        declared.enums.extend(head.enums().map(|it| (it.name.clone(), it.into())));
    }
    // A parameter's constraint may name any type, so they are read once just for their kinds.
    for diagnostics in [&Diagnostics::default(), diagnostics] {
        let mut symbols = Registry::default();
        for head in heads {
            if !head.is_upstream {
                symbols.add_dialect(&head.folder.name);
            } else if head.table.flag("complete") {
                symbols.add_upstream_dialect(&head.folder.name);
            }
            let site = Site { declared: &declared, dialect: &head.folder.name, diagnostics };
            head.symbols(diagnostics)
                .for_each(|(name, table)| symbols.add_symbol(symbol(site, &name, table)));
        }
        declared.symbols = symbols;
    }
    for head in heads {
        for (name, table, is_trait) in head.interfaces() {
            match interface(head.site(&declared), &name, table, is_trait) {
                Some(interface) => _ = declared.interfaces.insert(name, interface),
                None => _ = declared.broken.insert(name),
            }
        }
    }
    let files = || {
        heads
            .iter()
            .flat_map(|head| head.folder.ops.iter().map(move |it| (head, head.full(&it.name), it)))
    };
    let names: Vec<_> = files().map(|(_, name, _)| name).chain(tensors.names()).collect();
    tensors.declare(&mut declared, &names);
    for (head, name, file) in files() {
        let table = head.spec(file.node.as_ref(), keys::OP);
        let op =
            table.map(|it| op::declare(head.site(&declared), &name, it, &names, head.is_upstream));
        match op {
            Some(Ok((op, infers))) => {
                declared.inferring.extend(infers.then(|| name.clone()));
                declared.ops.insert(name, op);
            }
            unsound => {
                declared
                    .partial
                    .extend(unsound.and_then(Result::err).map(|it| (name.clone(), *it)));
                declared.broken.insert(name);
            }
        }
    }
    declared
}

fn symbol(site: Site, name: &str, table: Table) -> SymbolDef {
    let params = table.tables("params", keys::PARAM);
    let params: Vec<_> = params.into_iter().filter_map(|it| site.attr(it)).collect();
    check_distinct(
        name,
        params.iter().map(|(it, span)| (it.name.clone(), *span)),
        site.diagnostics,
    );
    for (param, span) in &params {
        if matches!(
            param.kind,
            AttrKind::Unit
                | AttrKind::Symbol
                | AttrKind::Array(_)
                | AttrKind::Strings
                | AttrKind::OddInt(_)
        ) {
            site.diagnostics.error(*span, format!("a parameter cannot be {}", param.kind));
        }
    }
    let is_whole = params.len() == table.array("params").len();
    let params: Vec<_> = params.into_iter().map(|(it, _)| it).collect();
    let format = table.text("format").filter(|_| is_whole).and_then(|text| {
        let parsed = dialect::parse_symbol_format(&text.value, &params);
        parsed.map_or_else(|fault| site.diagnostics.report(op::in_format(text, fault)), Some)
    });
    SymbolDef { params, format: format.unwrap_or_default(), ..SymbolDef::new(name) }
}

fn interface(site: Site, name: &str, table: Table, is_trait: bool) -> Option<InterfaceDef> {
    let attrs = table.tables("attrs", keys::SHARED_ATTR);
    let attrs: Vec<_> = attrs.into_iter().map(|it| site.attr(it)).collect();
    let methods = table.tables("methods", keys::METHOD).into_iter().map(|it| {
        let ty = it.required_text("type").and_then(|ty| site.method_type(ty));
        let arguments = method_arguments(site, it);
        Some((member_name(it)?, ty?, it.has("default"), arguments?))
    });
    let methods: Vec<_> = methods.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
    let attrs: Vec<_> = attrs.into_iter().collect::<Option<_>>()?;
    let names = attrs.iter().map(|(it, span)| (it.name.clone(), *span));
    check_distinct(name, names.chain(methods.iter().map(|it| it.0.clone())), site.diagnostics);
    Some(InterfaceDef {
        name: name.to_owned(),
        is_trait,
        attrs: attrs.into_iter().map(|(it, _)| it).collect(),
        defaulted: methods.iter().filter(|it| it.2).map(|it| it.0.0.clone()).collect(),
        arguments: methods
            .iter()
            .filter(|it| !it.3.is_empty())
            .map(|it| (it.0.0.clone(), it.3.clone()))
            .collect(),
        methods: methods.into_iter().map(|((name, _), ty, ..)| (name, ty)).collect(),
    })
}

fn method_arguments(site: Site, method: Table) -> Option<Vec<(String, Ty)>> {
    let argument = |table: Table| {
        let (name, text) = (member_name(table), table.required_text("type")?);
        match site.method_type(text)? {
            Ty::List(_) | Ty::Optional(_) => {
                site.diagnostics.fail(text.span, "an argument is neither a list nor an optional")
            }
            ty => Some((name?, ty)),
        }
    };
    let arguments: Vec<_> =
        method.tables("arguments", keys::ARGUMENT).into_iter().map(argument).collect();
    let arguments: Vec<_> = arguments.into_iter().collect::<Option<_>>()?;
    check_distinct("the method", arguments.iter().map(|it| it.0.clone()), site.diagnostics);
    Some(arguments.into_iter().map(|((name, _), ty)| (name, ty)).collect())
}

impl<'a> Head<'a> {
    fn read(folder: &'a Folder, all: &[Folder], diagnostics: &'a Diagnostics) -> Option<Self> {
        let table = folder
            .node
            .table(keys::DIALECT, diagnostics)
            .filter(|_| check_version(&folder.node, diagnostics).is_some())?;
        let is_upstream = table.flag("upstream");
        if !is_upstream && all.iter().any(|it| it.is_built_in && it.name == folder.name) {
            let fault = Diagnostic::new(
                table.span(),
                format!("`{}` is one of MLIR's dialects", folder.name),
            );
            return diagnostics
                .report(fault.help("to declare more of it, say `upstream = true`".to_owned()));
        }
        if is_upstream {
            table.forbid(&["traits", "interfaces", "passes"], "in an upstream dialect");
        } else {
            table.forbid(&["complete"], "without `upstream`");
        }
        Some(Self { folder, table, is_upstream })
    }

    fn site(&'a self, declared: &'a Declarations) -> Site<'a> {
        Site { declared, dialect: &self.folder.name, diagnostics: self.table.diagnostics }
    }

    fn full(&self, name: &str) -> String {
        format!("{}.{name}", self.folder.name)
    }

    fn spec(&self, node: Option<&'a Node>, keys: &[Key]) -> Option<Table<'a>> {
        let diagnostics = self.table.diagnostics;
        node.filter(|it| check_version(it, diagnostics).is_some())?.table(keys, diagnostics)
    }

    fn section<'d>(
        &self,
        key: &str,
        keys: &'d [Key],
        diagnostics: &'d Diagnostics,
    ) -> impl Iterator<Item = (&'d Text, Table<'d>)>
    where
        'a: 'd,
    {
        let entries = self.table.entries(key).iter().filter(|(name, _)| is_identifier(&name.value));
        entries.filter_map(move |(name, node)| Some((name, node.table(keys, diagnostics)?)))
    }

    fn check_names(&self) {
        let (mut names, diagnostics) = (Vec::new(), self.table.diagnostics);
        for key in ["enums", "types", "attributes", "traits", "interfaces"] {
            for (Text { value: name, span, .. }, _) in self.table.entries(key) {
                let camel = name.to_upper_camel_case();
                let is_camel = is_identifier(name)
                    && name.starts_with(char::is_uppercase)
                    && !name.contains('_');
                match key {
                    "traits" | "interfaces" if !is_camel => {
                        diagnostics.error(*span, "this name is in camel case, like `MyName`")
                    }
                    "enums" | "types" | "attributes" if !is_lower_case_name(name) => {
                        diagnostics.error(*span, "this name is in lower case, like `my_name`");
                    }
                    _ if TAKEN.contains(&&*camel)
                        || super::traits::is_reserved(name)
                        || (key == "enums"
                            && (camel.ends_with("Op") || camel.ends_with("Interface"))) =>
                    {
                        diagnostics
                            .error(*span, format!("`{name}` is not a name: the word is reserved"));
                    }
                    _ => names.push((camel, *span)),
                }
            }
        }
        check_distinct(&self.folder.name, names, diagnostics);
    }

    fn enums(&self) -> impl Iterator<Item = EnumDef> {
        self.section("enums", keys::ENUM, self.table.diagnostics)
            .map(|(name, table)| enums::read(self.full(&name.value), table))
    }

    fn symbols<'d>(
        &'d self,
        diagnostics: &'d Diagnostics,
    ) -> impl Iterator<Item = (String, Table<'d>)> {
        [("types", '!'), ("attributes", '#')].into_iter().flat_map(move |(key, sigil)| {
            let section = self.section(key, keys::SYMBOL, diagnostics);
            section.map(move |(name, table)| (format!("{sigil}{}", self.full(&name.value)), table))
        })
    }

    fn interfaces(&self) -> impl Iterator<Item = (String, Table<'a>, bool)> {
        [("traits", keys::TRAIT), ("interfaces", keys::INTERFACE)].into_iter().flat_map(
            move |(key, keys)| {
                let section = self.section(key, keys, self.table.diagnostics);
                section.map(move |(name, table)| (self.full(&name.value), table, key == "traits"))
            },
        )
    }

    fn cpp_name(&self) -> Option<String> {
        let Text { value, span, .. } = self.table.text("cpp_name")?;
        match value.starts_with(char::is_uppercase) && value.to_lowercase() == self.folder.name.replace('_', "") {
            true => Some(value.clone()),
            false => self.table.diagnostics.fail(*span, "expected the dialect's name without `_`, with a capital first and others where you like"),
        }
    }

    fn cpp_namespace(&self) -> String {
        let is_reserved = |word: &str| {
            [CPP_KEYWORDS, NOT_NAMESPACES].iter().any(|words| words.split(' ').any(|it| it == word))
        };
        let (name, diagnostics) = (&self.folder.name, self.table.diagnostics);
        let given = self.table.text("cpp_namespace").and_then(|text| {
            let text = Text::derived(text.value.trim_start_matches("::"), text.span);
            let path = qualified_name(&text, "::", diagnostics)?;
            let mut parts =
                path.split("::").skip(usize::from(path.split("::").next() == Some("mlir")));
            match parts.find(|it| is_reserved(it) && !self.is_upstream) {
                Some(part) => diagnostics.fail(
                    text.span,
                    format!("`{part}` cannot name this namespace: the word is reserved"),
                ),
                None => Some(path),
            }
        });
        given.unwrap_or_else(|| format!("mlir::{name}{}", if is_reserved(name) { "_" } else { "" }))
    }

    fn check(&self, context: Context, declared: &Arc<Declarations>, model: &mut Dialects) {
        let (folder, diagnostics, site) = (self.folder, context.diagnostics, self.site(declared));
        let desk = Desk { context, declared, dialect: &folder.name };
        let mut depends: BTreeSet<_> = site.depends(self.table).collect();
        for (name, table) in self.symbols(diagnostics) {
            let Some(def) = declared.symbols.symbol(&name) else { continue };
            depends.extend(def.params.iter().flat_map(|it| declared.dialects_of(&it.kind)));
            model.symbols.insert(name, desk.symbol(def, table));
        }
        for (name, table, _) in self.interfaces() {
            model.interfaces.extend(
                declared.interfaces.get(&name).map(|def| (name, desk.interface(def, table))),
            );
        }
        for file in &folder.ops {
            let (name, table) = (self.full(&file.name), self.spec(file.node.as_ref(), keys::OP));
            let (Some(def), Some(table)) = (declared.op(&name), table) else { continue };
            let op = desk.op(def, &file.path, table);
            if declared.broken.contains(&name) {
                continue;
            }
            depends.extend(
                def.ports().flat_map(|it| declared.dialects_in(&it.constraint.to_string())),
            );
            depends.extend(def.attrs.iter().flat_map(|it| declared.dialects_of(&it.kind)));
            depends.extend(def.interfaces.iter().map(|it| dialect_of(it).to_owned()));
            let routines = op.infer.iter().chain(op.methods.values()).flat_map(Routine::exprs);
            depends.extend(dialects_made(
                routines.chain(op.folds.iter().flat_map(Rewrite::exprs)),
                declared,
            ));
            model.ops.insert(name, op);
        }
        for file in &folder.passes {
            let Some(table) = self.spec(file.node.as_ref(), keys::PASS) else { continue };
            let pass = passes::read(desk, site, file, table);
            if let Some(other) = model.passes.insert(pass.name.clone(), pass) {
                diagnostics
                    .error(table.span(), format!("{} defines --{} too", other.path, other.name));
            }
        }
        depends.retain(|it| *it != folder.name && it != "builtin");
        let enums = self.section("enums", keys::ENUM, diagnostics);
        let spec = DialectSpec {
            name: folder.name.clone(),
            path: folder.path.clone(),
            summary: summary(self.table),
            description: description(self.table),
            cpp_name: self.cpp_name(),
            is_complete: !self.is_upstream || self.table.flag("complete"),
            cpp_namespace: self.cpp_namespace(),
            origin: if self.is_upstream { Origin::Upstream } else { Origin::Workspace },
            depends,
            enums: enums.map(|(name, table)| (self.full(&name.value), summary(table))).collect(),
        };
        match model.dialects.get_mut(&folder.name) {
            Some(built_in) => built_in.enums.extend(spec.enums),
            None => _ = model.dialects.insert(folder.name.clone(), spec),
        }
    }
}
