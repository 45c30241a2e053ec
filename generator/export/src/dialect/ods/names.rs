//! What TableGen and C++ call each part of a dialect.

use crate::dialect::{Bundle, bare};
use anyhow::{Context, Result, ensure};
use dialect::{EnumDef, OpDef, SymbolDef};
use emit::cpp::{KEYWORDS, getter};
use heck::ToUpperCamelCase;
use model::dialect::{DialectSpec, dialect_of};
use std::collections::{BTreeMap, BTreeSet};

/// MLIR's names that the exported code uses bare, and the members of the classes that it derives.
const CLASSES: &str = "APFloat APInt Adaptor ArrayAttr ArrayRef Attribute Base BFloat16Type Block \
    BoolAttr Builder Concept ConcreteOp ConcreteType ConversionPattern ConversionTarget \
    DenseI32ArrayAttr DenseI64ArrayAttr Diagnostic Dialect DictionaryAttr FlatSymbolRefAttr \
    Float16Type Float32Type Float64Type FloatAttr FloatType FunctionType IndexType IntegerAttr \
    IntegerType Interface Location LogicalResult MemRefType Model ModuleOp Op OpAdaptor OpBuilder \
    OpTrait Operation OperationName Pass Pattern PatternRewriter Properties RankedTensorType Region \
    RewritePattern ShapedType SmallVector StringAttr StringRef SymbolTable Trait Type TypeAttr \
    TypeConverter TypeRange TypedAttr UnitAttr UnknownLoc Value ValueRange";

/// What the classes from `mlir-tblgen` need for themselves, and macros of the C library.
const MEMBERS: &str = "assert attribute_names attributes builder context errno inferredReturnTypes linux \
    odsAttrs odsBuilder odsOperands odsRegions odsState operandSegmentSizes operation \
    operation_name properties resultSegmentSizes resultTypes stderr stdin stdout unix";

/// What would hide an inherited accessor, which is better avoided where the name is free.
const INHERITED: &str =
    "allocator dialect impl loc location mnemonic operands regions results successor successors";

fn has(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    /// An op, a trait or an interface.
    Kind,
    /// A type or an attribute.
    Symbol,
    Enum,
    Pass,
}

pub struct Names<'a> {
    bundle: &'a Bundle<'a>,
    classes: BTreeMap<(Sort, String), String>,
    /// The enums of MLIR's own dialects that the specs use, which the first dialect defines again.
    adopted: BTreeSet<String>,
    /// By owner and name in the spec.
    members: BTreeMap<(String, String), String>,
    /// By interface and name in the spec.
    methods: BTreeMap<(String, String), String>,
}

pub fn camel(name: &str) -> String {
    let name = name.to_upper_camel_case().replace(|it: char| !it.is_ascii_alphanumeric(), "");
    if name.starts_with(|it: char| it.is_ascii_alphabetic()) { name } else { format!("X{name}") }
}

impl<'a> Names<'a> {
    pub fn of(bundle: &'a Bundle<'a>) -> Result<Self> {
        let (classes, members, methods) = Default::default();
        let is_adopted = |name: &String| {
            bundle.all.declared.enums.contains_key(name) && !bundle.has(dialect_of(name))
        };
        let adopted = bundle.mentions().into_iter().filter(is_adopted).collect();
        let mut names = Self { bundle, classes, adopted, members, methods };
        names.name_classes();
        for op in bundle.ops() {
            names.name_fields(&op.def).with_context(|| format!("cannot export {}", op.path))?;
        }
        bundle.symbols().for_each(|symbol| names.name_params(&symbol.def));
        let mut taken: BTreeSet<_> = names.members.values().map(|name| getter(name)).collect();
        for def in bundle.interfaces().map(|interface| &interface.def) {
            for (method, _) in &def.methods {
                let mut name = format!("get{}{}", camel(bare(&def.name)), camel(method));
                while !taken.insert(name.clone()) {
                    name += "Value";
                }
                names.methods.insert((def.name.clone(), method.clone()), name);
            }
        }
        Ok(names)
    }

    fn name_classes(&mut self) {
        let (bundle, all) = (self.bundle, self.bundle.all);
        // Two dialects may share a namespace.
        let mut taken = BTreeSet::new();
        for dialect in &bundle.own {
            let (name, prefix) = (&dialect.name, self.prefix(&dialect.name));
            taken.insert((&dialect.cpp_namespace, format!("{prefix}Dialect")));
            taken.insert((&dialect.cpp_namespace, "Dialect".into()));
            let ops = all.ops_of(name).map(|op| (Sort::Kind, &op.def.name, "Op"));
            let symbols = all.symbols_of(name).map(|it| {
                (Sort::Symbol, &it.def.name, if it.def.is_type() { "Type" } else { "Attr" })
            });
            let rest = (all.interfaces_of(name).map(|it| (Sort::Kind, &it.def.name, "")))
                .chain(
                    self.enums_of(name).map(|def| (Sort::Enum, &def.name, "")).collect::<Vec<_>>(),
                )
                .chain(all.passes_of(name).map(|pass| (Sort::Pass, &pass.name, "")));
            for (sort, name, suffix) in ops.chain(symbols).chain(rest) {
                let is_adopted = sort == Sort::Enum && self.adopted.contains(name);
                let mut class = camel(if is_adopted { name } else { bare(name) }) + suffix;
                let claims = |class: &str| {
                    let attr = (sort == Sort::Enum).then(|| format!("{class}Attr"));
                    attr.into_iter()
                        .chain([class.to_owned()])
                        .map(|it| (&dialect.cpp_namespace, it))
                };
                while claims(&class).any(|it| has(CLASSES, &it.1) || taken.contains(&it)) {
                    class.insert_str(0, &prefix);
                }
                taken.extend(claims(&class));
                self.classes.insert((sort, name.clone()), class);
            }
        }
    }

    /// An attribute's name is in the IR, and must stay. Any other can give way.
    fn name_fields(&mut self, op: &OpDef) -> Result<()> {
        let mut taken = BTreeSet::new();
        let mut claim = |name: &str, is_fixed: bool| {
            let claims = ["", "Attr", "AttrName", "Mutable"].map(|end| getter(name) + end);
            let is_free = !has(KEYWORDS, name)
                && !has(MEMBERS, name)
                && (is_fixed || !has(INHERITED, name))
                && !claims.iter().any(|it| taken.contains(it));
            taken.extend(claims.into_iter().filter(|_| is_free));
            is_free
        };
        let ports = op
            .ports()
            .map(|it| &it.name)
            .chain(op.regions.iter().map(|it| &it.name))
            .chain(op.successors.iter().map(|it| &it.name));
        for (index, name) in op.attrs.iter().map(|it| &it.name).chain(ports).enumerate() {
            let mut given = name.clone();
            // The rules of tensor ops read their ports by the names in the specs.
            let is_fixed = index < op.attrs.len() || self.bundle.is_ttir;
            while !claim(&given, is_fixed) {
                ensure!(
                    !is_fixed,
                    "the C++ that mlir-tblgen writes for {} cannot have a field called \
                     `{name}`. Rename it",
                    op.name
                );
                given += "_value";
            }
            self.members.insert((op.name.clone(), name.clone()), given);
        }
        Ok(())
    }

    fn name_params(&mut self, symbol: &SymbolDef) {
        for name in symbol.params.iter().map(|param| &param.name) {
            let mut given = name.clone();
            let is_taken = |it: &str| {
                let is_another = it != name && symbol.params.iter().any(|param| param.name == it);
                has(KEYWORDS, it)
                    || has(MEMBERS, it)
                    || has(INHERITED, it)
                    || has("key name storage success failure failed llvm mlir", it)
                    || is_another
            };
            while is_taken(&given) {
                given += "_value";
            }
            self.members.insert((symbol.name.clone(), name.clone()), given);
        }
    }

    fn home<'n>(&'n self, name: &'n str) -> &'n str {
        if self.bundle.has(dialect_of(name)) { dialect_of(name) } else { self.bundle.name() }
    }

    pub fn enums_of(&self, dialect: &str) -> impl Iterator<Item = &'a EnumDef> {
        let is_here = move |def: &&EnumDef| match self.adopted.contains(&def.name) {
            true => dialect == self.bundle.name(),
            false => dialect_of(&def.name) == dialect,
        };
        self.bundle.all.declared.enums.values().map(|def| &**def).filter(is_here)
    }

    /// Of the dialect's files and records.
    pub fn prefix(&self, dialect: &str) -> String {
        let spelled = self.bundle.all.dialects.get(dialect).and_then(|it| it.cpp_name.clone());
        if self.bundle.is_ttir { dialect.to_uppercase() } else { spelled.unwrap_or(camel(dialect)) }
    }

    pub fn namespace(&self, dialect: &str) -> &'a str {
        &self.bundle.all.dialects[dialect].cpp_namespace
    }

    /// What a source file can leave out of names, in the dialect's namespace and with `mlir`'s.
    pub fn short_forms(&self, dialect: &DialectSpec) -> Vec<(String, String)> {
        let parent =
            |it: &'_ DialectSpec| it.cpp_namespace.rsplit_once("::").map(|it| it.0.to_owned());
        let mut namespaces: Vec<_> = self
            .bundle
            .own
            .iter()
            .map(|other| {
                let long = format!("::{}::", other.cpp_namespace);
                let short = match parent(other).filter(|it| parent(dialect).as_ref() == Some(it)) {
                    _ if other.cpp_namespace == dialect.cpp_namespace => String::new(),
                    Some(parent) => long[parent.len() + 4..].to_owned(),
                    None => long.clone(),
                };
                (long, short)
            })
            .collect();
        namespaces.sort_by_key(|(long, _)| usize::MAX - long.len());
        let of_mlir =
            ["Attribute", "ModuleOp", "Operation", "Type", "Value"].map(|it| ("::mlir::", it));
        let of_llvm =
            ["::llvm::", "llvm::"].map(|from| [(from, "SmallVector"), (from, "StringRef")]);
        let classes = of_mlir.into_iter().chain(of_llvm.concat());
        let classes = classes.map(|(from, class)| (format!("{from}{class}"), class.to_owned()));
        let casts = ["isa<", "cast<"].map(|it| (format!("::llvm::{it}"), format!("mlir::{it}")));
        namespaces.into_iter().chain(classes).chain(casts).collect()
    }

    /// `None` for what is MLIR's own.
    pub fn find(&self, sort: Sort, name: &str) -> Option<&str> {
        self.classes.get(&(sort, name.to_owned())).map(String::as_str)
    }

    pub fn class(&self, sort: Sort, name: &str) -> &str {
        &self.classes[&(sort, name.to_owned())]
    }

    pub fn record(&self, sort: Sort, name: &str) -> String {
        format!("{}_{}", self.prefix(self.home(name)), self.class(sort, name))
    }

    /// As code in the namespace of the dialect `from` spells it. `""` stands for TableGen.
    pub fn path(&self, sort: Sort, name: &str, from: &str) -> Option<String> {
        let (class, dialect) = (self.find(sort, name)?, self.home(name));
        Some(if dialect == from {
            class.into()
        } else {
            format!("::{}::{class}", self.namespace(dialect))
        })
    }

    /// A field of an op, or a parameter.
    pub fn member<'n>(&'n self, owner: &str, name: &'n str) -> &'n str {
        self.members.get(&(owner.to_owned(), name.to_owned())).map_or(name, String::as_str)
    }

    pub fn method(&self, interface: &str, name: &str) -> &str {
        &self.methods[&(interface.to_owned(), name.to_owned())]
    }
}
