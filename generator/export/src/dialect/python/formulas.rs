//! Formulas about the IR, as Python functions.

use super::names::{LOCALS, Names, member};
use super::tensors;
use crate::dialect::Bundle;
use emit::python::{Code, Host, Level, Line, Printer, string, write_line};
use formula::{Expr, Intrinsic, Kind, Operator, Part, Pattern, Query, Routine, Rule, Step, Ty};
use ir::join;
use model::{Dialect, Op, Signature};

pub struct Function<'a> {
    pub bundle: &'a Bundle<'a>,
    pub names: &'a Names,
    /// What the formula is about.
    pub this: &'static str,
    pub tensor_op: Option<&'a Op>,
}

impl Function<'_> {
    /// `head` has the lines up to the body.
    pub fn write(&self, head: &str, body: impl FnOnce(&mut Printer)) -> String {
        let mut printer = Printer {
            model: self.bundle.model,
            signature: &Signature::new(Dialect::Ttir, ""),
            host: Some(self),
            lines: Vec::new(),
            locals: [].into(),
            taken: LOCALS.split_whitespace().map(str::to_owned).collect(),
        };
        body(&mut printer);
        let mut text = format!("{head}\n");
        tidied(printer.lines)
            .iter()
            .for_each(|(depth, line)| write_line(&mut text, 4 + 4 * depth, line));
        text
    }

    /// Empty if there are none.
    pub fn rules(&self, steps: &[Step]) -> String {
        match steps {
            [] => String::new(),
            _ => self.write("def verify_rules(self):", |printer| run(printer, steps)),
        }
    }

    pub fn giving(&self, head: &str, routine: &Routine<Expr>) -> String {
        self.write(head, |printer| {
            run(printer, &routine.steps);
            printer.finish("return ", &routine.value);
        })
    }

    /// One without arguments is a property.
    pub fn method(
        &self,
        name: &str,
        arguments: &[(String, Ty)],
        routine: &Routine<Expr>,
    ) -> String {
        let (decorator, parameters) = (
            if arguments.is_empty() { "@property\n" } else { "" },
            arguments.iter().map(|it| format!(", given_{}", it.0)),
        );
        self.giving(
            &format!("{decorator}def {}(self{}):", member(name), join(parameters, "")),
            routine,
        )
    }

    fn intrinsic(
        &self,
        printer: &mut Printer,
        intrinsic: &Intrinsic,
        arguments: &[Expr],
        ty: &Ty,
    ) -> Code {
        let mut first = || printer.expr(&arguments[0]).at_least(Level::Atom);
        Code::atom(match intrinsic {
            Intrinsic::This => self.this.into(),
            Intrinsic::Argument(name, _) => format!("given_{name}"),
            Intrinsic::Member(_, name) if arguments.len() > 1 => {
                format!("{}.{}({})", first(), member(name), printer.listed(&arguments[1..]))
            }
            Intrinsic::Member(_, name) => format!("{}.{}", first(), member(name)),
            Intrinsic::Cast(kind) => format!("cast({}, {})", first(), self.names.kind(kind)),
            Intrinsic::Query(query) => {
                let (template, mut text) = (query_syntax(*query), String::new());
                let mut arguments = arguments.iter();
                for part in template.split_inclusive('@') {
                    text += part.trim_end_matches('@');
                    text.extend(arguments.next().map(|it| printer.expr(it).at_least(Level::Atom)));
                }
                text
            }
            Intrinsic::Literal(text) if self.bundle.symbols().any(|it| it.def.name == *text) => {
                format!("{}.get()", self.names.symbol(text))
            }
            Intrinsic::Literal(text) if *ty == Ty::TYPE => {
                match (text.as_str(), text.strip_prefix('i')) {
                    ("index", _) => "ir.IndexType.get()".into(),
                    ("f16" | "bf16" | "f32" | "f64", _) => {
                        format!("ir.{}Type.get()", text.to_uppercase())
                    }
                    (_, Some(bits)) => format!("ir.IntegerType.get_signless({bits})"),
                    _ => format!("parse_type({})", string(text)),
                }
            }
            Intrinsic::Literal(text) => format!("parse_attribute({})", string(text)),
            Intrinsic::Make(name) | Intrinsic::Is(name)
                if self.bundle.symbol_in(name).is_none() =>
            {
                let function = if name.starts_with('!') { "parse_type" } else { "parse_attribute" };
                let value = format!("{function}({})", string(name));
                if arguments.is_empty() { value } else { format!("({} == {value})", first()) }
            }
            Intrinsic::Make(name) => {
                format!("{}.get({})", self.names.symbol(name), printer.listed(arguments))
            }
            Intrinsic::Is(name) => format!("isinstance({}, {})", first(), self.names.symbol(name)),
            Intrinsic::Parameter(name, index) => {
                let param = member(&self.bundle.all.symbols[name].def.params[*index].name);
                match first() {
                    value if value == "self" => format!("self.{param}"),
                    value => format!("_expect({}, {value}).{param}", self.names.symbol(name)),
                }
            }
            Intrinsic::Option(name) => format!("rewriter.options.{}", member(name)),
            Intrinsic::Build(name) => self.build(printer, name, arguments),
            Intrinsic::NewRegion(_) => unreachable!("the checker allows a region only in `Build`"),
            Intrinsic::Copy(attrs) => {
                let mut given = vec![printer.listed(&arguments[..2])];
                let changes = attrs.iter().zip(&arguments[2..]);
                let changes = join(
                    changes.map(|(name, it)| format!("{}: {}", string(name), printer.expr(it).0)),
                    ", ",
                );
                given.extend((!changes.is_empty()).then(|| format!("{{{changes}}}")));
                statement(printer, "copied", format!("rewriter.copy({})", given.join(", ")))
            }
            Intrinsic::Inline => {
                let call = format!("rewriter.inline({})", printer.listed(arguments));
                statement(printer, "yielded", call)
            }
        })
    }

    fn build(&self, printer: &mut Printer, name: &str, arguments: &[Expr]) -> String {
        let def = &self.bundle.all.ops[name].def;
        let (operands, rest) = arguments.split_at(def.operands.len());
        let (attrs, rest) = rest.split_at(def.attrs.len());
        let (regions, results) = rest.split_at(def.regions.len());
        let mut given = vec![self.names.kind(name).to_owned()];
        given.extend(operands.iter().map(|it| printer.expr(it).0));
        let keywords = def.attrs.iter().map(|it| &it.name).zip(attrs);
        for (name, value) in keywords.chain(def.results.iter().map(|it| &it.name).zip(results)) {
            if !value.is_absent()
                && !matches!(&value.kind, Kind::List(items) if items.is_empty() && def.results.iter().any(|it| it.name == *name))
            {
                given.push(format!("{}={}", member(name), printer.expr(value).0));
            }
        }
        let wanted = format!("{}_op", def.mnemonic().rsplit('.').next().unwrap_or_default());
        let op = statement(printer, &wanted, format!("rewriter.create({})", given.join(", ")));
        for (region, body) in def.regions.iter().zip(regions).filter(|(_, it)| !it.is_absent()) {
            let region = format!("{op}.{}", member(&region.name));
            let mut body = body;
            while let Kind::Convert(inner) = &body.kind {
                body = inner;
            }
            let Kind::Ir(Intrinsic::NewRegion(binding), parts) = &body.kind else {
                let source = printer.expr(body).0;
                printer.line(format!("rewriter.move({source}, {region})"));
                continue;
            };
            let (types, name) = (printer.expr(&parts[0]).0, printer.fresh("arguments"));
            printer.locals.insert(binding.id, name.clone());
            let mut is_read = false;
            parts[1].walk(&mut |it| {
                is_read |= matches!(&it.kind, Kind::Local(local) if local.id == binding.id)
            });
            let target =
                if is_read && types != "[]" { format!(" as {name}") } else { String::new() };
            printer.locals.extend((types == "[]").then(|| (binding.id, "[]".into())));
            printer
                .compound(format!("with rewriter.new_block({region}, {types}){target}:"), |it| {
                    format!("_ = {}", it.expr(&parts[1]).0)
                });
        }
        let results: Vec<_> =
            def.results.iter().map(|it| format!("{op}.{}", member(&it.name))).collect();
        match &results[..] {
            [only] => only.clone(),
            _ => format!("({})", results.join(", ")),
        }
    }

    /// What `ttir_cpu.py` leaves to torch.
    fn arithmetic(printer: &mut Printer, expr: &Expr) -> Option<String> {
        let (function, arguments): (_, Vec<&Expr>) = match (&expr.kind, &expr.ty) {
            (Kind::Binary(Operator::Div, a, b), Ty::Float) => ("divide", vec![a, b]),
            (Kind::Binary(Operator::Rem, a, b), Ty::Float) => ("fmod", vec![a, b]),
            (Kind::Builtin(builtin, arguments), Ty::Int) if builtin.name == "pow" => {
                return Some(format!("_power({})", printer.listed(arguments)));
            }
            (Kind::Builtin(builtin, arguments), Ty::Float) => match builtin.name {
                "min" => ("fmin", arguments.iter().collect()),
                "max" => ("fmax", arguments.iter().collect()),
                "pow" => ("power", arguments.iter().collect()),
                "sqrt" | "exp" | "log" | "floor" | "ceil" => {
                    (builtin.name, arguments.iter().collect())
                }
                _ => return None,
            },
            _ => return None,
        };
        let arguments = arguments.into_iter().map(|it: &Expr| printer.expr(it).0);
        Some(format!("_ieee(numpy.{function}, {})", join(arguments, ", ")))
    }
}

impl Host for Function<'_> {
    fn expr(&self, printer: &mut Printer, expr: &Expr) -> Option<Code> {
        match (&expr.kind, self.tensor_op) {
            (Kind::Ir(intrinsic, arguments), _) => {
                Some(self.intrinsic(printer, intrinsic, arguments, &expr.ty))
            }
            (Kind::Field(field), Some(op)) => {
                Some(Code::atom(tensors::field(&op.signature, *field)))
            }
            (Kind::Fail(message), _) => {
                let parts = message.iter().map(|part| match part {
                    Part::Text(text) => string(text),
                    Part::Value(value) if matches!(value.ty, Ty::Int | Ty::Text) => {
                        printer.expr(value).0
                    }
                    Part::Value(value) => format!("_show({})", printer.expr(value).0),
                });
                Some(Code::atom(format!("_fail({})", join(parts, ", "))))
            }
            (_, None) => Self::arithmetic(printer, expr).map(Code::atom),
            _ => None,
        }
    }
}

/// What changes the IR is a statement of its own, so that it happens in its turn.
fn statement(printer: &mut Printer, wanted: &str, call: String) -> String {
    let name = printer.fresh(wanted);
    printer.line(format!("{name} = {call}"));
    name
}

/// `@` is an argument.
fn query_syntax(query: Query) -> &'static str {
    match query {
        Query::Name => "@.operation.name",
        Query::Parent => "@.operation.parent",
        Query::Previous => "_neighbour(@, -1)",
        Query::Next => "_neighbour(@, 1)",
        Query::Lookup => "lookup(@, @)",
        Query::Operands => "list(@.operands)",
        Query::Results => "list(@.results)",
        Query::Arguments => "_arguments(@)",
        Query::Ops => "_ops(@)",
        Query::Terminator => "_terminator(@)",
        Query::Producer => "_producer(@)",
        Query::User => "_user(@)",
        Query::Uses => "len(list(@.uses))",
        Query::Splat => "_splat(@)",
        Query::TypeOf => "@.type",
        Query::TypesOf => "_types(@)",
        Query::AttrType => "_attribute_type(@)",
        Query::IsInt => "isinstance(@, ir.IntegerType)",
        Query::IsFloat => "isinstance(@, ir.FloatType)",
        Query::IsMemRef => "isinstance(@, ir.MemRefType)",
        Query::IsTensor => "isinstance(@, ir.RankedTensorType)",
        Query::Bits => "_width(@)",
        Query::Shape => "_sizes(@)",
        Query::Element => "_element(@)",
        Query::WithElement => "_with_element(@, @)",
        Query::Inputs => "list(_expect(ir.FunctionType, @).inputs)",
        Query::Outputs => "list(_expect(ir.FunctionType, @).results)",
        Query::TensorType => "_shaped_type(ir.RankedTensorType, @, @)",
        Query::MemRefType => "_shaped_type(ir.MemRefType, @, @)",
        Query::FunctionType => "ir.FunctionType.get(@, @)",
        Query::IntAttr => "_int_attribute(@, @)",
        Query::FloatAttr => "_float_attribute(@, @)",
        Query::IntOf => "_int_of(@)",
        Query::FloatOf => "_expect(ir.FloatAttr, @).value",
        Query::ConvertedValue => "rewriter.converted(@)",
        Query::ConvertedType => "rewriter.converted_type(@)",
    }
}

pub fn run(printer: &mut Printer, steps: &[Step]) {
    for step in steps {
        match step {
            Step::Let(pattern, value) => define(printer, pattern, value),
            Step::Require(rule) => require(printer, rule, &rule.assumes),
            Step::NeedResult(index) => {
                printer.compound(format!("if len(self.results) <= {index}:"), |_| "return".into());
            }
            Step::OnlyWhen(_) => {}
        }
    }
}

/// A name for a member of the op is that member.
pub fn define(printer: &mut Printer, pattern: &Pattern, value: &Expr) {
    if let (Pattern::Bind(binding), Kind::Ir(Intrinsic::This | Intrinsic::Option(_), _)) =
        (pattern, &value.kind)
    {
        let code = printer.expr(value).0;
        printer.locals.insert(binding.id, code);
    } else {
        printer.define(pattern, value);
    }
}

/// The opposite of a condition.
pub fn negated(printer: &mut Printer, condition: &Expr) -> String {
    let opposite = match &condition.kind {
        Kind::Not(inner) => return printer.expr(inner).0,
        Kind::Binary(Operator::Eq, a, b) => Kind::Binary(Operator::Ne, a.clone(), b.clone()),
        Kind::Binary(Operator::Ne, a, b) => Kind::Binary(Operator::Eq, a.clone(), b.clone()),
        _ => Kind::Not(condition.clone().into()),
    };
    printer.expr(&Expr::new(opposite, Ty::Bool)).0
}

fn require(printer: &mut Printer, rule: &Rule, assumes: &[(Pattern, Expr)]) {
    let Some(((pattern, optional), rest)) = assumes.split_first() else {
        let (test, failure) = (negated(printer, &rule.that), Kind::Fail(rule.message.clone()));
        return printer
            .compound(format!("if {test}:"), |it| it.expr(&Expr::new(failure, Ty::Never)).0);
    };
    let subject = printer.named(optional, "given");
    let tests = printer.case(&pattern.as_case(), &subject).unwrap_or("True".into());
    printer.compound(format!("if {tests}:"), |printer| {
        require(printer, rule, rest);
        "()".into()
    });
}

/// Drops the values that statements give, and the names that nothing reads.
fn tidied(lines: Vec<Line>) -> Vec<Line> {
    let (mut kept, mut read): (Vec<Line>, _) = (Vec::new(), std::collections::BTreeSet::new());
    for (index, (depth, line)) in lines.iter().enumerate().rev() {
        let line = match line.split_once(" = ") {
            Some(("_", value)) => value,
            Some((name, value))
                if value.starts_with("rewriter.")
                    && !read.contains(name)
                    && !name.contains(['[', ' ']) =>
            {
                value
            }
            _ => line,
        };
        let is_idle = line == "()"
            || (lines[index].1.starts_with("_ = ") && !line.trim_start_matches('(').contains('('));
        let is_alone = index.checked_sub(1).is_none_or(|before| lines[before].0 < *depth)
            && kept.last().is_none_or(|next| next.0 < *depth);
        match (is_idle, is_alone) {
            (true, false) => {}
            (true, true) => kept.push((*depth, "pass".into())),
            (false, _) => {
                read.extend(line.split(|it: char| !it.is_alphanumeric() && it != '_'));
                kept.push((*depth, line.to_owned()));
            }
        }
    }
    kept.reverse();
    kept
}
