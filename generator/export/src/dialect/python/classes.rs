//! The classes of dialects, types, attributes, interfaces and ops.

use super::formulas::{Function, run};
use super::names::{Names, member};
use super::{docstring, hatches, tensors};
use crate::dialect::{Bundle, default_of};
use dialect::{AttrDef, AttrKind, Builtin, Constraint, Container, Effect, Plain, Port, Trait};
use emit::python::{constant, string, write_line};
use formula::{Const, Ty};
use ir::{Arity, join};
use model::dialect::Origin;
use model::dialect::{DialectSpec, Interface, OpSpec, SymbolSpec};

/// The parts of a class's body, which blank lines keep apart.
pub struct Class {
    head: String,
    parts: Vec<String>,
}

impl Class {
    pub fn new(head: String, summary: &str) -> Self {
        let summary = (!summary.trim().is_empty()).then(|| docstring(summary) + "\n");
        Self { head, parts: summary.into_iter().collect() }
    }

    pub fn part(&mut self, text: String) {
        self.parts.extend((!text.is_empty()).then_some(text));
    }

    pub fn statements(&mut self, statements: impl IntoIterator<Item = String>) {
        let mut text = String::new();
        statements.into_iter().for_each(|it| write_line(&mut text, 4, &it));
        self.part(join(text.lines().map(|line| format!("{}\n", &line[4..])), ""));
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        write_line(&mut text, 0, &format!("class {}:", self.head));
        let body = if self.parts.is_empty() { "pass".into() } else { self.parts.join("\n") };
        let line = |line: &str| if line.is_empty() { "\n".into() } else { format!("    {line}\n") };
        text + &join(body.lines().map(line), "")
    }
}

struct Writer<'a> {
    bundle: &'a Bundle<'a>,
    names: &'a Names,
}

pub fn own(bundle: &Bundle, names: &Names) -> String {
    let writer = Writer { bundle, names };
    let dialects = bundle.own.iter().map(|it| {
        let head = format!("{}(Dialect, name={})", names.dialect(&it.name), string(&it.name));
        Class::new(head, &it.summary).text()
    });
    let parts = dialects
        .chain(bundle.own.iter().flat_map(|dialect| writer.enums(dialect)))
        .chain(bundle.symbols().map(|it| writer.symbol(it)))
        .chain(bundle.interfaces().map(|it| writer.interface(it)))
        .chain(bundle.ops().map(|it| writer.op(it)));
    join(parts.map(|part| format!("\n\n{part}")), "")
}

/// All that are declared, since any may stand in a module, where its effects and traits count.
pub fn upstream(bundle: &Bundle, names: &Names) -> String {
    let writer = Writer { bundle, names };
    let dialects = || bundle.all.dialects.values().filter(|it| it.origin == Origin::Upstream);
    let ops = dialects().flat_map(|it| bundle.all.ops_of(&it.name)).map(|op| writer.op(op));
    let interfaces = dialects().flat_map(|it| bundle.all.interfaces_of(&it.name));
    let parts =
        dialects().flat_map(|it| writer.enums(it)).chain(interfaces.map(|it| writer.interface(it)));
    join(parts.chain(ops).map(|part| format!("\n\n{part}")), "")
}

/// A constraint as the type hint that `allows` reads.
pub fn hint(bundle: &Bundle, names: &Names, constraint: &Constraint) -> String {
    let all = |items: &[Constraint], between| {
        join(items.iter().map(|it| hint(bundle, names, it)), between)
    };
    match constraint {
        Constraint::Any => "Any".into(),
        Constraint::Int => "ir.IntegerType".into(),
        Constraint::Float => "ir.FloatType".into(),
        Constraint::Signless => "Signless".into(),
        Constraint::Container(it, element) if **element == Constraint::Any => {
            format!("ir.{}", it.class())
        }
        Constraint::Container(Container::Tensor, element) => {
            format!("TensorOf[{}]", hint(bundle, names, element))
        }
        Constraint::Container(it, element) => {
            format!("Holding[ir.{}, {}]", it.class(), hint(bundle, names, element))
        }
        Constraint::Function => "ir.FunctionType".into(),
        Constraint::Exact(text) | Constraint::Symbol(text, _) => match (constraint, &**text) {
            (Constraint::Symbol(_, params), _) if !params.is_empty() => {
                format!("{}[{}]", names.symbol(text), all(params, ", "))
            }
            _ if bundle.symbols().any(|it| it.def.name == *text) => names.symbol(text).into(),
            (_, "index") => "ir.IndexType".into(),
            (_, "f16" | "bf16" | "f32" | "f64") => format!("ir.{}Type", text.to_uppercase()),
            (_, "i1" | "i8" | "i16" | "i32" | "i64") => format!("ir.IntegerType[{}]", &text[1..]),
            _ => format!("Literal[{}]", string(text)),
        },
        Constraint::OneOf(choices) => all(choices, " | "),
    }
}

pub fn literal(value: &Plain) -> String {
    match value {
        Plain::Absent => "None".into(),
        Plain::Bool(value) => constant(&Const::Bool(*value), &Ty::Bool),
        Plain::Int(value) => value.to_string(),
        Plain::Float(value) => constant(&Const::Float(*value), &Ty::Float),
        Plain::Text(text) => string(text),
        Plain::Ints(values) => format!("{values:?}"),
        Plain::Texts(texts) => strings(texts),
        Plain::Type(ty) => format!("lambda: parse_type({})", string(&ty.to_string())),
        Plain::Attribute(it) => format!("lambda: parse_attribute({})", string(&it.to_string())),
    }
}

pub fn strings(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("[{}]", join(items.into_iter().map(|it| string(it.as_ref())), ", "))
}

fn effects(effects: &[Effect]) -> Option<String> {
    let names = effects.iter().map(|effect| format!("{effect:?}").to_lowercase());
    (!effects.is_empty()).then(|| format!("effects={}", strings(names)))
}

/// `= function(details)`, if there are any.
fn specifier(function: &str, details: impl IntoIterator<Item = Option<String>>) -> String {
    let details = join(details.into_iter().flatten(), ", ");
    if details.is_empty() { details } else { format!(" = {function}({details})") }
}

impl<'a> Writer<'a> {
    fn function(&self, this: &'static str) -> Function<'a> {
        Function { bundle: self.bundle, names: self.names, this, tensor_op: None }
    }

    fn hint(&self, constraint: &Constraint) -> String {
        hint(self.bundle, self.names, constraint)
    }

    fn enums(&self, dialect: &'a DialectSpec) -> impl Iterator<Item = String> {
        self.bundle.enums_of(dialect).map(|(def, _)| {
            let (mut text, name) = (String::new(), self.names.enumeration(&def.name));
            let (cases, dtype, values) = (strings(&def.cases), def.dtype, &def.values);
            let kind = match &def.separator {
                Some(separator) => format!("Bits({cases}, \"{dtype}\", {values:?}, {separator:?})"),
                None if def.counts_from_zero() => format!("Enum({cases}, \"{dtype}\")"),
                None => format!("Enum({cases}, \"{dtype}\", {values:?})"),
            };
            write_line(&mut text, 0, &format!("{name} = {kind}"));
            text
        })
    }

    /// The Python type of its values, and its kind. A parameter may name a class that comes later.
    fn kind(&self, kind: &AttrKind, is_parameter: bool) -> (&'static str, String) {
        let mut hint =
            kind.constraint().map(|it| self.hint(it)).filter(|it| it != "Any").unwrap_or_default();
        if is_parameter && super::words(&hint).iter().any(|word| *word != "ir") {
            hint.insert_str(0, "lambda: ");
        }
        match kind {
            AttrKind::Bool => ("bool", "Bool".into()),
            AttrKind::Unit => ("bool", "Unit".into()),
            AttrKind::Int(dtype) => ("int", format!("Int(\"{dtype}\")")),
            AttrKind::Float(dtype) => ("float", format!("Float(\"{dtype}\")")),
            AttrKind::String => ("str", "String".into()),
            AttrKind::Symbol => ("str", "SymbolName".into()),
            AttrKind::Array(dtype) => ("list[int]", format!("Ints(\"{dtype}\")")),
            AttrKind::DenseArray(dtype) => ("list[int]", format!("DenseInts(\"{dtype}\")")),
            AttrKind::Type(_) => ("ir.Type", format!("TypeOf({hint})")),
            AttrKind::Enum(it) => ("str", self.names.enumeration(&it.name).into()),
            AttrKind::Bits(it) => ("int", self.names.enumeration(&it.name).into()),
            AttrKind::OddInt(ty) if ty == "index" => ("int", "Int(\"i64\", \"index\")".into()),
            AttrKind::OddInt(ty) => ("int", format!("Int(\"{ty}\")")),
            AttrKind::Strings => ("list[str]", "Strings()".into()),
            AttrKind::Builtin(Builtin::Dictionary) => ("ir.Attribute", "Kind(ir.DictAttr)".into()),
            AttrKind::Builtin(class) => ("ir.Attribute", format!("Kind(ir.{class:?}Attr)")),
            AttrKind::Number => ("float", "Either(Float(\"f32\"), Int(\"i32\"))".into()),
            AttrKind::OneOrMany(dtype) => {
                ("int | list[int]", format!("Either(Int(\"{dtype}\"), DenseInts(\"i32\"))"))
            }
            AttrKind::Elements => ("ir.Attribute", "Elements()".into()),
            AttrKind::Case(it) => {
                ("str", format!("Keyword({}, {})", string(&it.mnemonic), strings(&it.cases)))
            }
            AttrKind::Other(_)
            | AttrKind::Shape(_)
            | AttrKind::Record(..)
            | AttrKind::Struct(_) => ("ir.Attribute", format!("Kind({hint})")),
        }
    }

    fn attribute(&self, attr: &AttrDef, (ty, kind): (&str, String)) -> String {
        let (name, is_optional) =
            (member(&attr.name), attr.optional && attr.kind != AttrKind::Unit);
        let details = [
            Some(kind),
            default_of(attr).map(|value| format!("default={}", literal(&value))),
            is_optional.then(|| "optional=True".into()),
            (name != attr.name).then(|| format!("name={}", string(&attr.name))),
        ];
        let none = if is_optional { " | None" } else { "" };
        format!("{name}: {ty}{none}{}", specifier("attribute", details))
    }

    fn port(&self, port: &Port, base: &str) -> String {
        let one = format!("{base}[{}]", self.hint(&port.constraint));
        let hint = match port.arity {
            Arity::One => one,
            Arity::Optional => format!("{one} | None"),
            Arity::Variadic => format!("Sequence[{one}]"),
        };
        let same_as = port.same_as.as_ref().map(|it| format!("same_as=\"{}\"", member(it)));
        format!(
            "{}: {hint}{}",
            member(&port.name),
            specifier("port", [same_as, effects(&port.effects)])
        )
    }

    fn symbol(&self, SymbolSpec { def, summary, verify, .. }: &SymbolSpec) -> String {
        let (name, dialect) = (self.names.symbol(&def.name), self.names.dialect(def.dialect()));
        let base = if def.is_type() { "Type" } else { "Attribute" };
        let keyed = if self.bundle.is_ttir { ", is_keyed=True" } else { "" };
        let head =
            format!("{name}({base}, dialect={dialect}, name={}{keyed})", string(def.mnemonic()));
        let mut class = Class::new(head, summary);
        class.statements(def.params.iter().map(|it| self.attribute(it, self.kind(&it.kind, true))));
        class.part(self.function("self").rules(&verify.steps));
        class.text()
    }

    fn interface(&self, Interface { def, summary, verify, defaults }: &Interface) -> String {
        let mut class = Class::new(format!("{}(Interface)", self.names.kind(&def.name)), summary);
        class.statements(def.attrs.iter().map(|it| self.attribute(it, self.kind(&it.kind, false))));
        for (name, routine) in defaults {
            class.part(self.function("self").method(name, def.arguments_of(name), routine));
        }
        class.part(self.function("self").rules(&verify.steps));
        class.text()
    }

    fn op_head(&self, OpSpec { def, .. }: &OpSpec) -> String {
        let builtin = def.traits.iter().filter_map(|it| match it {
            Trait::SingleBlock
            | Trait::SameOperandsAndResultType
            | Trait::AffineScope
            | Trait::AutomaticAllocationScope
            | Trait::BranchOpInterface
            | Trait::Commutative
            | Trait::ConstantLike
            | Trait::ReturnLike => None,
            Trait::SingleBlockImplicitTerminator(op) => Some(format!("EndsWith({})", string(op))),
            Trait::ParentOneOf(ops) => {
                Some(format!("ParentOneOf({})", join(ops.iter().map(|it| string(it)), ", ")))
            }
            _ => Some(format!("{it:?}")),
        });
        let traits =
            join(builtin.chain(def.interfaces.iter().map(|it| self.names.kind(it).into())), ", ");
        let base = match def.is_upstream {
            true => format!("UpstreamOp, name={}", string(&def.name)),
            false => format!(
                "Op, dialect={}, name={}",
                self.names.dialect(def.dialect()),
                string(def.mnemonic())
            ),
        };
        let details = [
            Some(base),
            (!traits.is_empty()).then(|| format!("traits=[{traits}]")),
            effects(&def.effects),
        ];
        format!("{}({})", self.names.kind(&def.name), join(details.into_iter().flatten(), ", "))
    }

    fn op(&self, op: &'a OpSpec) -> String {
        let (def, tensor_op) = (&op.def, self.bundle.tensor_op(op));
        let attrs = def.attrs.iter().map(|attr| self.attribute(attr, self.kind(&attr.kind, false)));
        let regions = def.regions.iter().map(|region| {
            let arguments = region.arguments.as_ref();
            let details = [
                arguments.map(|it| {
                    format!("arguments=[{}]", join(it.iter().map(|it| self.hint(it)), ", "))
                }),
                region.ends_with.as_ref().map(|op| format!("ends_with={}", string(op))),
                (region.has_many_blocks || def.has(&Trait::FunctionLike))
                    .then(|| "many_blocks=True".into()),
            ];
            format!("{}: Region{}", member(&region.name), specifier("region", details))
        });
        let mut class = Class::new(self.op_head(op), &op.summary);
        class.statements(
            (def.operands.iter().map(|it| self.port(it, "Operand")).chain(attrs))
                .chain(def.results.iter().map(|it| self.port(it, "Result")))
                .chain(regions),
        );
        for interface in &def.interfaces {
            let base = self.names.kind(interface);
            let mut model = Class::new(format!("As{base}({base})"), "");
            for ((_, name), routine) in op.methods.iter().filter(|((of, _), _)| of == interface) {
                let arguments = self.bundle.all.interfaces[interface].def.arguments_of(name);
                model.part(self.function("self.operation.opview").method(name, arguments, routine));
            }
            class.part(if model.parts.is_empty() { String::new() } else { model.text() });
        }
        if let Some(infer) = &op.infer {
            class.part(self.function("self").giving("def infer_types(self):", infer));
        }
        match tensor_op {
            Some(op) => {
                class.part(tensors::verifier(&Function { tensor_op, ..self.function("self") }, op))
            }
            None if op.has_custom_verifier => {
                class.part(self.function("self").write("def verify_rules(self):", |printer| {
                    run(printer, &op.verify.steps);
                    hatches::call(printer, &hatches::verifier_name(op), "self");
                }))
            }
            None if !def.is_upstream => class.part(self.function("self").rules(&op.verify.steps)),
            None => {}
        }
        class.text()
    }
}
