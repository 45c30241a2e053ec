//! The spec of one op.

use super::definitions::{Definitions, summary_of};
use super::format;
use super::records::{Argument, Record};
use super::sheet::{Entry, Sheet};
use heck::ToSnakeCase;
use toml_edit::Value;

/// As ODS or C++ names them, and as a spec does.
const TRAITS: [(&str, &str); 17] = [
    ("AffineScope", "AffineScope"),
    ("AutomaticAllocationScope", "AutomaticAllocationScope"),
    ("CallOpInterface", "CallOpInterface"),
    ("Commutative", "Commutative"),
    ("ConstantLike", "ConstantLike"),
    ("ReturnLike", "ReturnLike"),
    ("RegionBranchTerminatorOpInterface", "Terminator"),
    ("SymbolUserOpInterface", "SymbolUserOpInterface"),
    ("NoMemoryEffect", "Pure"),
    ("RecursiveMemoryEffects", "RecursiveMemoryEffects"),
    ("Terminator", "Terminator"),
    ("NoTerminator", "NoTerminator"),
    ("SingleBlock", "SingleBlock"),
    ("IsolatedFromAbove", "IsolatedFromAbove"),
    ("SymbolOpInterface", "Symbol"),
    ("SymbolTable", "SymbolTable"),
    ("FunctionOpInterface", "FunctionLike"),
];
/// A spec has these without saying so.
const IMPLIED: [&str; 5] = [
    "AlwaysSpeculatableImplTrait",
    "AttrSizedOperandSegments",
    "AttrSizedResultSegments",
    "ConditionallySpeculatable",
    "RecursivelySpeculatableImplTrait",
];
const OF_SYMBOLS: [&str; 2] = ["sym_name", "sym_visibility"];
const OF_FUNCTIONS: [&str; 4] = ["function_type", "arg_attrs", "res_attrs", "body"];
const OF_CALLS: [&str; 2] = ["arg_attrs", "res_attrs"];
const IN_CPP: [(&str, &str); 6] = [
    ("hasVerifier", "verifier"),
    ("hasRegionVerifier", "verifier of regions"),
    ("hasFolder", "folder"),
    ("hasCanonicalizer", "canonicalization patterns"),
    ("hasCanonicalizeMethod", "canonicalization method"),
    ("hasCustomAssemblyFormat", "syntax"),
];

struct Op<'a, 'b> {
    definitions: &'b mut Definitions<'a>,
    sheet: Sheet,
    /// The operands, and then the results.
    ports: Vec<Entry>,
    operand_count: usize,
    traits: Vec<String>,
    /// ODS's name for each thing that has another here.
    renamed: Vec<(&'a str, String)>,
}

/// `siblings` are all the ops of the file.
pub fn sheet<'a>(
    record: Record<'a>,
    siblings: &[Record],
    definitions: &mut Definitions<'a>,
) -> Sheet {
    let (sheet, ports, traits, renamed) = Default::default();
    let mut op = Op { definitions, sheet, ports, operand_count: 0, traits, renamed };
    op.sheet.summarize(record, Some(format!("The op `{}`", record.text("opName"))));
    let traits: Vec<_> = record.records("traits").flat_map(flattened).collect();
    let has = |name| traits.iter().any(|it| trait_name(*it) == name);
    let (is_function, is_symbol) = (has("FunctionOpInterface"), has("SymbolOpInterface"));
    let is_own = |it: &Argument| {
        let name = it.name.unwrap_or_default();
        !(OF_SYMBOLS.contains(&name) && (is_symbol || is_function)
            || OF_FUNCTIONS.contains(&name) && is_function
            || OF_CALLS.contains(&name) && has("CallOpInterface"))
    };

    let mut attrs = Vec::new();
    for (at, argument) in record.arguments("arguments").filter(is_own).enumerate() {
        match argument.record.map(|it| it.record("constraint").unwrap_or(it)) {
            Some(it) if it.is("TypeConstraint") => op.add_port(&argument, format!("operand{at}")),
            Some(it) if it.is("Attr") => {
                let name = argument.name.unwrap_or_default();
                attrs.push(op.definitions.attr(name, it, &mut op.sheet));
            }
            _ => op.sheet.lost(format!("the property `{}`", argument.name.unwrap_or_default())),
        }
    }
    op.operand_count = op.ports.len();
    for (at, result) in record.arguments("results").enumerate() {
        op.add_port(&result, if at == 0 { "result".to_owned() } else { format!("result{at}") });
    }
    let regions = record.arguments("regions").filter(is_own);
    let regions: Vec<_> =
        regions.map(|it| op.region(&it, has("SingleBlock") || has("NoTerminator"))).collect();
    let successors = record.arguments("successors").map(|it| {
        let is_variadic = it.record.is_some_and(|it| it.is("VariadicSuccessor"));
        Entry::named(&op.name(it.name, "dest".to_owned()))
            .with("variadic", is_variadic.then(|| true.into()))
    });
    let successors: Vec<_> = successors.collect();
    let mut effects = Vec::new();
    let mut others = Vec::new();
    for &it in &traits {
        effects.extend(it.records("effects").filter_map(effect));
        if !op.take_trait(it, siblings) && !others.contains(&trait_name(it)) {
            others.push(trait_name(it));
        }
    }
    if is_function {
        op.traits.retain(|it| it != "Symbol" && it != "IsolatedFromAbove");
    }

    if op.ports.iter().any(|it| it.0.contains_key("effects")) || !effects.is_empty() {
        op.traits.retain(|it| it != "Pure");
    }
    let Op { mut sheet, mut ports, operand_count, traits, renamed, .. } = op;
    let results = ports.split_off(operand_count);
    let stripped = record
        .arguments("arguments")
        .chain(record.arguments("results"))
        .filter(|it| it.record.is_some_and(is_stripped));
    let stripped =
        Vec::from_iter(stripped.filter_map(|it| {
            Some(format::renamed(&format!("${}", it.name?), &renamed).split_off(1))
        }));
    let optional =
        attrs.iter().filter(|it| it.0.contains_key("optional")).map(|it| format!("${}", it.name()));
    let optional: Vec<_> = optional.collect();
    let is_symbol = |it: &&Entry| {
        it.0.get("type")
            .and_then(Value::as_str)
            .is_some_and(|ty| ty.starts_with(['#', '!']) && !ty.contains('|'))
    };
    let has_parameters = |it: &&Entry| stripped.iter().any(|name| name == it.name());
    let of_attrs =
        attrs.iter().filter(is_symbol).filter(has_parameters).map(|it| format!("${}", it.name()));
    let of_ports = ports
        .iter()
        .chain(&results)
        .filter(is_symbol)
        .filter(has_parameters)
        .map(|it| format!("type(${})", it.name()));
    let stripped: Vec<_> = of_attrs.chain(of_ports).collect();
    sheet.list("operands", ports);
    sheet.list("attrs", attrs);
    sheet.list("results", results);
    sheet.list("regions", regions);
    sheet.list("successors", successors);
    for (key, words) in [("traits", traits), ("effects", effects)] {
        if !words.is_empty() {
            sheet.set(key, Value::from_iter(words));
        }
    }
    match format::spelled_out(
        &format::renamed(record.text("assemblyFormat"), &renamed),
        &stripped,
        &optional,
    ) {
        none if none.is_empty() => {}
        text if format::is_declarative(&text) => sheet.set("format", text),
        text => sheet.lost(format!(
            "format = {}: write its directives in custom/{}.rs",
            Value::from(text),
            record.dialect("opDialect")
        )),
    }
    let in_cpp = IN_CPP.iter().filter(|it| record.flag(it.0) && !(is_function && it.1 == "syntax"));
    in_cpp.for_each(|(_, what)| sheet.lost(format!("its {what}, in C++")));
    if !record.text("extraClassDeclaration").is_empty() {
        sheet.lost("its extra methods, in C++");
    }
    if !others.is_empty() {
        sheet.lost(format!("the traits and interfaces {}", others.join(", ")));
    }
    sheet
}

fn flattened(record: Record) -> Vec<Record> {
    match record.is("TraitList") {
        true => record.records("traits").flat_map(flattened).collect(),
        false => vec![record],
    }
}

fn trait_name<'a>(record: Record<'a>) -> &'a str {
    if record.text("trait") == "ReturnLike" {
        return "ReturnLike";
    }
    let interface = Some(record.text("cppInterfaceName")).filter(|_| !record.is("MemoryEffects"));
    interface.filter(|it| !it.is_empty()).unwrap_or(record.label())
}

fn is_element_of_self(transformer: &str) -> bool {
    transformer.trim_start_matches("::llvm::").starts_with("cast<")
        && transformer.ends_with(">($_self).getElementType()")
}

/// Whether ODS leaves out the name of this attribute or type, and prints only its parameters.
fn is_stripped(record: Record) -> bool {
    let layers =
        std::iter::successors(Some(record), |it| it.record("baseAttr").or(it.record("constraint")));
    layers.into_iter().any(|it| it.arguments("parameters").next().is_some())
}

fn effect(record: Record) -> Option<String> {
    let name = record.text("effect").rsplit("::").next()?.to_lowercase();
    ["read", "write", "allocate", "free"].contains(&&*name).then_some(name)
}

impl<'a> Op<'a, '_> {
    /// The generic syntax shows no name of an operand, a result or a region, so any will do.
    fn name(&mut self, given: Option<&'a str>, otherwise: String) -> String {
        let Some(given) = given else { return otherwise };
        let is_free = |name: &str| model::dialect::is_member_name(name);
        let choices =
            [given.to_owned(), given.to_snake_case(), format!("{}_value", given.to_snake_case())];
        let name = choices.into_iter().find(|it| is_free(it)).unwrap_or(otherwise);
        self.renamed.push((given, name.clone()));
        name
    }

    fn add_port(&mut self, argument: &Argument<'a>, otherwise: String) {
        let (Some(outer), name) = (argument.record, self.name(argument.name, otherwise)) else {
            return;
        };
        let whole = outer.record("constraint").unwrap_or(outer);
        let arity = [
            ("VariadicOfVariadic", "variadic"),
            ("Variadic", "variadic"),
            ("Optional", "optional"),
        ];
        let arity = arity.into_iter().find(|it| whole.is(it.0));
        let (ty, is_exact) = self.definitions.constraint(whole);
        if !is_exact || whole.is("VariadicOfVariadic") {
            self.sheet.lost(format!("`{name}` must be: {}", summary_of(whole)));
        }
        let effects: Vec<_> = outer.records("decorators").filter_map(effect).collect();
        let effects = match &effects[..] {
            [] => None,
            [only] => Some(only.into()),
            _ => Some(Value::from_iter(effects)),
        };
        let mut entry = Entry::named(&name).with("type", (ty != "any").then(|| ty.into()));
        if let Some((_, key)) = arity {
            entry = entry.with(key, Some(true.into()));
        }
        self.ports.push(entry.with("effects", effects));
    }

    fn region(&mut self, argument: &Argument<'a>, has_one_block: bool) -> Entry {
        let name = self.name(argument.name, "body".to_owned());
        let Some(region) = argument.record else { return Entry::named(&name) };
        if region.is("VariadicRegion") {
            self.sheet.lost(format!("`{name}` is any number of regions"));
        } else if !["AnyRegion", "MaxSizedRegion", "RegionTaking", "RegionEndingWith"]
            .iter()
            .any(|it| region.is(it))
        {
            self.sheet.lost(format!("`{name}` must be: {}", summary_of(region)));
        }
        let arguments = region.is("RegionTaking").then(|| {
            Value::from_iter(
                region.records("argumentTypes").map(|it| self.definitions.constraint(it).0),
            )
        });
        let ending = Some(region.record("block").unwrap_or(region).text("ending"))
            .filter(|it| !it.is_empty());
        let may_branch = !has_one_block && (region.is("AnyRegion") || region.is("MinSizedRegion"));
        Entry::named(&name)
            .with("arguments", arguments)
            .with("ends_with", ending.map(Value::from))
            .with("many_blocks", may_branch.then(|| true.into()))
    }

    /// Tells whether the spec now says all that the trait does.
    fn take_trait(&mut self, record: Record, siblings: &[Record]) -> bool {
        let (name, count) = (trait_name(record), self.operand_count);
        let all = Vec::from_iter(self.ports.iter().map(|it| it.name().to_owned()));
        let own = |names: &[&str]| {
            let renamed =
                |name: &&str| self.renamed.iter().find(|it| it.0 == *name).map(|it| it.1.clone());
            names.iter().map(renamed).collect::<Option<Vec<_>>>()
        };
        match name {
            _ if IMPLIED.contains(&name) => true,
            _ if let Some((_, known)) = TRAITS.iter().find(|it| it.0 == name) => {
                self.add_trait(known)
            }
            _ if record.is("MemoryEffects") => {
                record.records("effects").next().is_some() || self.add_trait("Pure")
            }
            "SameOperandsAndResultType" => self.tie(&all),
            "SameTypeOperands" => self.tie(&all[..count]),
            _ if record.is("AllTypesMatch")
                && record.texts("values").next() == Some("value")
                && count == 0 =>
            {
                self.ports.len() == 1
                    && self.ports[0].0.insert("infer", "type(value)".into()).is_none()
            }
            _ if record.is("AllTypesMatch") => {
                own(&Vec::from_iter(record.texts("values"))).is_some_and(|it| self.tie(&it))
            }
            _ if record.is("TypesMatchWith") && record.text("transformer") == "$_self" => {
                own(&[record.text("lhs"), record.text("rhs")]).is_some_and(|it| self.tie(&it))
            }
            _ if record.is("TypesMatchWith") && is_element_of_self(record.text("transformer")) => {
                own(&[record.text("lhs"), record.text("rhs")])
                    .is_some_and(|it| self.infer(&it[0], &it[1], "element(@)"))
            }
            _ if record.is("TypesMatchWith")
                && record.text("transformer").ends_with("getI1SameShape($_self)") =>
            {
                own(&[record.text("lhs"), record.text("rhs")])
                    .is_some_and(|it| self.infer(&it[0], &it[1], "with_element(@, i1)"))
            }
            _ if record.is("TypesMatchWith")
                && record.text("transformer").ends_with("FunctionType>($_self).getResults()") =>
            {
                own(&[record.text("lhs"), record.text("rhs")])
                    .is_some_and(|it| self.infer(&it[0], &it[1], "outputs(@)"))
            }
            _ if record.is("ParentNamed") => {
                self.add_trait(&format!("ParentOneOf<{}>", ir::join(record.texts("parents"), ", ")))
            }
            "HasParent" | "ParentOneOf" => {
                let listed = record.text("trait").split(['<', '>']).nth(1).unwrap_or_default();
                let parents = listed.split(',').map(|it| self.op_of_class(it.trim(), siblings));
                let Some(parents) = parents.collect::<Option<Vec<_>>>() else { return false };
                let kind = if parents.len() == 1 { "HasParent" } else { "ParentOneOf" };
                self.add_trait(&format!("{kind}<{}>", parents.join(", ")))
            }
            "SingleBlockImplicitTerminatorImpl" => {
                let class = record.text("trait").split(['<', '>']).nth(1).unwrap_or_default();
                let end = self.op_of_class(class, siblings);
                self.traits.retain(|it| it != "SingleBlock" || end.is_none());
                end.is_some_and(|it| {
                    self.add_trait(&format!("SingleBlockImplicitTerminator<{it}>"))
                })
            }
            _ => false,
        }
    }

    fn add_trait(&mut self, name: &str) -> bool {
        if !self.traits.iter().any(|it| it == name) {
            self.traits.push(name.to_owned());
        }
        true
    }

    fn op_of_class(&self, class: &str, siblings: &[Record]) -> Option<String> {
        let (scope, bare) = class.rsplit_once("::").unwrap_or(("", class));
        let is_it = |it: &&Record| {
            it.name().split_once('_').map_or(it.name(), |it| it.1) == bare
                && it.dialect("opDialect") == self.definitions.dialect
                && it.text("cppNamespace").ends_with(scope.trim_start_matches("::"))
        };
        match siblings.iter().find(is_it) {
            Some(op) => Some(op.text("opName").to_owned()),
            None if bare == "ModuleOp" => Some("builtin.module".to_owned()),
            None => (bare == "FuncOp" && scope.ends_with("func")).then(|| "func.func".to_owned()),
        }
    }

    /// `@` in the formula stands for the type of the operand.
    fn infer(&mut self, operand: &str, result: &str, formula: &str) -> bool {
        let (operands, results) = self.ports.split_at_mut(self.operand_count);
        let is_single =
            |it: &Entry| !it.0.contains_key("optional") && !it.0.contains_key("variadic");
        let [only] = results else { return false };
        let fits = only.name() == result
            && is_single(only) != formula.starts_with("outputs")
            && operands.iter().any(|it| it.name() == operand && is_single(it));
        let operand = format!("type({}{operand})", if operand == "in" { "r#" } else { "" });
        fits.then(|| only.0.insert("infer", formula.replace('@', &operand).into())).is_some()
    }

    /// Gives them all one type, which the first that is always there has.
    fn tie(&mut self, names: &[String]) -> bool {
        let is_named = |it: &Entry| names.iter().any(|name| name == it.name());
        let is_single =
            |it: &Entry| !it.0.contains_key("optional") && !it.0.contains_key("variadic");
        let Some(first) = self.ports.iter().find(|it| is_named(it) && is_single(it)) else {
            return false;
        };
        let leader =
            first.0.get("same_as").and_then(Value::as_str).unwrap_or(first.name()).to_owned();
        let ty = first.0.get("type").and_then(Value::as_str).map(str::to_owned);
        let mut is_whole = self.ports.iter().filter(|it| is_named(it)).count() == names.len();
        for port in self.ports.iter_mut().filter(|it| is_named(it) && it.name() != leader) {
            is_whole &= port.0.get("same_as").is_none_or(|it| it.as_str() == Some(&leader));
            if port.0.get("type").and_then(Value::as_str) == ty.as_deref() {
                port.0.remove("type");
            }
            port.0.get_or_insert("same_as", leader.as_str());
        }
        is_whole
    }
}
