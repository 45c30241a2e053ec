//! The call itself, from a flatbuffer table or from OpModel's parameters.

use super::super::configs::Config;
use super::{
    Argument, Held, LibraryCall, Stored, assigned, field, filled, from_root, int_type, variable,
};
use anyhow::{Context, Result};
use ir::Arity;
use model::CppType;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Runtime,
    OpModel,
}

#[derive(Default)]
pub struct Call {
    /// Statements that come first.
    pub setup: Vec<String>,
    pub arguments: Vec<String>,
    /// The variables that stand for a float or an integer, whichever the op has.
    pub numbers: Vec<String>,
}

const UTILS: &str = "::tt::runtime::ttnn::utils";

impl Side {
    /// What is false if the value is absent.
    fn source(self, stored: &Stored) -> String {
        match self {
            Self::Runtime => format!("op->{}()", field(&stored.name)),
            Self::OpModel => stored.variable(),
        }
    }

    fn member(self, stored: &Stored, member: &str) -> String {
        let access = if self == Self::Runtime || stored.is_optional { "->" } else { "." };
        format!("{}{access}{member}", self.source(stored))
    }
}

impl LibraryCall<'_> {
    pub fn call(&self, side: Side) -> Result<Call> {
        let mut call = Call::default();
        for index in 0..self.arguments.len() {
            let code = self.passed(side, index, &mut call)?;
            call.arguments.push(code);
        }
        Ok(call)
    }

    /// One argument. The statements that it needs go into `call`.
    pub fn passed(&self, side: Side, index: usize, call: &mut Call) -> Result<String> {
        let (name, argument) = &self.arguments[index];
        let code = self.argument(side, argument, call);
        let code = code.with_context(|| format!("parameter `{name}`"))?;
        let is_bare = matches!(argument, Argument::Literal(_));
        Ok(if is_bare { format!("/*{name}=*/{code}") } else { code })
    }

    fn argument(&self, side: Side, argument: &Argument, call: &mut Call) -> Result<String> {
        let first_result =
            if self.has_one_result() { "op->out()" } else { "op->outputs()->Get(0)" };
        Ok(match (argument, side) {
            (Argument::Literal(code), _) => code.clone(),
            (&Argument::Operand(index), _) => {
                let operand = &self.signature.operands[index];
                let suffix = match (side, operand.arity) {
                    (Side::Runtime, _) => "",
                    (_, Arity::Variadic) => "Specs",
                    _ => "Spec",
                };
                variable(&operand.name) + suffix
            }
            (Argument::Stored(index, ty), _) => value(side, &self.stored[*index], ty, call)?,
            (Argument::Config(index, default, is_optional), _) => {
                let name = config(side, &self.stored[*index], default.as_deref(), call);
                if *is_optional { name } else { format!("*{name}") }
            }
            (Argument::Choice(flag, choices), _) => format!(
                "({} ? {} : {})",
                side.source(&self.stored[*flag]),
                self.argument(side, &choices[0], call)?,
                self.argument(side, &choices[1], call)?
            ),
            (Argument::Arms(arm, choices), _) => {
                let (arm, mut text) = (side.source(&self.stored[*arm]), String::new());
                for (at, choice) in choices.iter().enumerate() {
                    let code = self.argument(side, choice, call)?;
                    let is_last = at + 1 == choices.len();
                    text += &if is_last { code } else { format!("{arm} == {at} ? {code} : ") };
                }
                format!("({text})")
            }
            (&Argument::MemoryConfig { is_required }, _) => {
                let config = match side {
                    Side::Runtime => "memoryConfig",
                    Side::OpModel => "detail::getNullableMemoryConfig(outputLayout)",
                };
                let default = is_required.then_some(".value_or(::ttnn::DRAM_MEMORY_CONFIG)");
                format!("{config}{}", default.unwrap_or_default())
            }
            (Argument::DType, Side::Runtime) => format!("utils::getDataType({first_result})"),
            (Argument::DType, _) => "conversion::getDataType(outputDtype)".into(),
            (Argument::Layout, Side::Runtime) => {
                format!("{UTILS}::inferLayoutFromTileShape({first_result})")
            }
            (Argument::Layout, _) => {
                "(outputLayout ? conversion::getPageLayout(outputLayout) : ::ttnn::Layout::TILE)"
                    .into()
            }
            (&Argument::Device { by_reference }, Side::Runtime) => {
                format!("{}context.getMeshDevice()", if by_reference { "" } else { "&" })
            }
            (Argument::Device { by_reference: true }, _) => "std::ref(*device)".into(),
            (Argument::Device { .. }, _) => "device".into(),
        })
    }
}

fn value(side: Side, stored: &Stored, ty: &CppType, call: &mut Call) -> Result<String> {
    let (source, member) = (side.source(stored), |name: &str| side.member(stored, name));
    // OpModel's parameter already has the plain name.
    let name = stored.variable() + if side == Side::OpModel { "Value" } else { "" };
    let (ty, code) = match (&stored.held, side) {
        (Held::Number, _) => {
            call.numbers.push(stored.name.clone());
            return Ok(name);
        }
        (Held::Text, _) => ("std::string".to_owned(), member("str()")),
        (Held::Float, Side::OpModel) => ("float".to_owned(), member("convertToFloat()")),
        (Held::Double, Side::OpModel) => ("double".to_owned(), member("convertToDouble()")),
        (Held::Ints(_), _) => {
            call.setup.push(list(side, stored, ty, &name)?);
            return Ok(name);
        }
        _ => return Ok(source),
    };
    if !stored.is_optional {
        return Ok(code);
    }
    call.setup.push(format!("std::optional<{ty}> {name};\nif ({source}) {{\n{name} = {code};\n}}"));
    Ok(name)
}

/// The variable that holds the library's form of a struct, if there is one.
fn config(side: Side, stored: &Stored, default: Option<&str>, call: &mut Call) -> String {
    let (source, name) =
        (side.source(stored), stored.variable() + if side == Side::OpModel { "Value" } else { "" });
    let otherwise = default.map(|it| format!("{{\n{name} = {it};\n}}"));
    let or_else = otherwise.as_ref().map(|it| format!(" else {it}")).unwrap_or_default();
    call.setup.push(match (&stored.held, side) {
        (Held::Struct(it), _) => it.converted(side, &source, &name) + &or_else,
        (Held::Config(Config { name: kind, .. }), Side::Runtime) => {
            let made = format!("utils::create{kind}({source})");
            format!(
                "std::optional<{}> {name};\nif ({source}) {{\n{name} = {made};\n}}{or_else}",
                stored.library_class()
            )
        }
        (Held::Config(Config { name: kind, .. }), Side::OpModel) => {
            let otherwise =
                otherwise.map(|it| format!("\nif (!{source}) {it}")).unwrap_or_default();
            format!("auto {name} = conversion::get{kind}({source});{otherwise}")
        }
        _ => return source,
    });
    name
}

/// Statements that define `name` as the library's kind of list.
fn list(side: Side, stored: &Stored, ty: &CppType, name: &str) -> Result<String> {
    let (CppType::List { name: spelling, element, length, wrapped, templates }, &Held::Ints(dtype)) =
        (ty, &stored.held)
    else {
        anyhow::bail!("its C++ type is not a list");
    };
    let (begin, end) = (side.member(stored, "begin()"), side.member(stored, "end()"));
    let at = |index: &str| match (side, stored.is_optional) {
        (Side::Runtime, _) if stored.is_of_other_integers => {
            format!(
                "static_cast<{}>({})",
                int_type(dtype),
                side.member(stored, &format!("Get({index})"))
            )
        }
        (Side::Runtime, _) => side.member(stored, &format!("Get({index})")),
        (_, true) => format!("(*{})[{index}]", side.source(stored)),
        (_, false) => format!("{}[{index}]", side.source(stored)),
    };
    let (spelling, size) = (from_root(spelling), side.member(stored, "size()"));
    let mut after = String::new();
    let (spelling, code) = match (templates, length, &**element) {
        (Some([_, template]), ..) => {
            let code = filled(template, |index| Some(at(&index.to_string())));
            let code = code.context("its C++ type has a `$` without a number")?;
            (code.split(['(', '{']).next().unwrap_or_default().to_owned(), assigned(&code, "&"))
        }
        (_, Some(length), CppType::List { length: Some(inner), .. }) => {
            let row = |row: usize| {
                ir::join((0..*inner).map(|it| at(&(row * inner + it).to_string())), ", ")
            };
            let rows = ir::join((0..*length).map(|index| format!("{{{}}}", row(index))), ", ");
            (spelling.clone(), format!("{spelling}{{{{{rows}}}}}"))
        }
        (_, None, CppType::List { length: Some(inner), .. }) => {
            let offsets =
                (0..*inner).map(|it| if it == 0 { "i".to_owned() } else { format!("i + {it}") });
            let (row, access) = (
                ir::join(offsets.map(|it| at(&it)), ", "),
                if stored.is_optional { "->" } else { "." },
            );
            after = format!(
                "\nfor (size_t i = 0; i < {size}; i += {inner}) {{\n{name}{access}push_back({{{row}}});\n}}"
            );
            (spelling.clone(), format!("{spelling}()"))
        }
        (_, Some(length), _) => {
            let items = ir::join((0..*length).map(|index| at(&index.to_string())), ", ");
            (spelling.clone(), format!("{spelling}{{{items}}}"))
        }
        _ if *wrapped => {
            let sizes = format!("::ttsl::SmallVector<{}>({begin}, {end})", int_type(dtype));
            (spelling.clone(), format!("{spelling}({sizes})"))
        }
        _ => (spelling.clone(), format!("{spelling}({begin}, {end})")),
    };
    if stored.is_optional {
        let source = side.source(stored);
        return Ok(format!(
            "std::optional<{spelling}> {name};\nif ({source}) {{\n{name} = {code};{after}\n}}"
        ));
    }
    Ok(match code.strip_prefix(&spelling) {
        Some("()") => format!("{spelling} {name};{after}"),
        Some(initializer) => format!("{spelling} {name}{initializer};{after}"),
        None => format!("{spelling} {name} = {code};{after}"),
    })
}

impl Call {
    /// Statements, and then an expression for `call`. If it has numbers, it is made with integers
    /// when all of them are, and otherwise with floats.
    pub fn dispatched(&self, side: Side, call: String) -> (String, String) {
        if self.numbers.is_empty() {
            return (String::new(), call);
        }
        let each = |code: &dyn Fn(&str, &str) -> String, separator| {
            ir::join(self.numbers.iter().map(|name| code(&field(name), &variable(name))), separator)
        };
        let (parameters, is_int, ints, floats) = match side {
            Side::Runtime => (
                each(&|_, name| format!("auto {name}"), ", "),
                each(&|field, _| format!("op->{field}_as_I32()"), " && "),
                each(&|field, _| format!("op->{field}_as_I32()->value()"), ", "),
                each(
                    &|field, _| {
                        format!(
                            "op->{field}_as_FP() ? op->{field}_as_FP()->value() : static_cast<float>(op->{field}_as_I32()->value())"
                        )
                    },
                    ", ",
                ),
            ),
            Side::OpModel => (
                each(&|_, name| format!("auto {name}Value"), ", "),
                each(&|_, name| format!("mlir::isa<IntegerAttr>({name})"), " && "),
                each(
                    &|_, name| {
                        format!("static_cast<int32_t>(mlir::cast<IntegerAttr>({name}).getInt())")
                    },
                    ", ",
                ),
                each(
                    &|_, name| {
                        format!(
                            "static_cast<float>(mlir::isa<FloatAttr>({name}) ? mlir::cast<FloatAttr>({name}).getValueAsDouble() : mlir::cast<IntegerAttr>({name}).getInt())"
                        )
                    },
                    ", ",
                ),
            ),
        };
        (
            format!("auto invoke = [&]({parameters}) {{ return {call}; }};\n"),
            format!("{is_int} ? invoke({ints}) : invoke({floats})"),
        )
    }
}
