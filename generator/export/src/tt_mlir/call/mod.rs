//! A device op's call into the ttnn library, split in two: the values that the compiler reads from
//! the op, and the C++ that makes arguments of them. The runtime and OpModel share it.

mod arguments;
mod computed;
mod stored;

pub use arguments::{Call, Side};
pub use stored::{Held, Stored, int_type};

use super::Export;
use super::structs::Struct;
use super::target::{Source, Stage};
use anyhow::{Context, Result, bail};
use emit::cpp::{KEYWORDS, string_literal};
use formula::{Const, Expr, Kind, Ty};
use heck::{ToLowerCamelCase, ToSnakeCase};
use ir::DType;
use model::{Attr, CppType, Device, Field, Language, LibraryArg, Model, Op, Signature, Value};
use std::collections::BTreeMap;

/// The names that the functions round a call use.
const RESERVED: &str = "cache context device op out outputs invoke memory_config tensor_pool op_config live_records \
    initial_state output output_layout output_dtype next_input";

/// The name of the flatbuffer field for an operand or a parameter. flatc insists on snake case.
pub fn field(name: &str) -> String {
    let name = name.to_snake_case();
    let is_reserved =
        KEYWORDS.split_whitespace().chain(RESERVED.split_whitespace()).any(|word| word == name);
    if is_reserved { format!("{name}_arg") } else { name }
}

pub fn variable(name: &str) -> String {
    field(name).to_lower_camel_case()
}

/// With `::` before each name in a namespace, since the callers have a `ttnn` of their own.
pub fn from_root(code: &str) -> String {
    let is_part = |char: char| char.is_alphanumeric() || "_:".contains(char);
    let words = code.split_inclusive(|char| !is_part(char));
    let is_nested =
        |word: &str| word.contains("::") && !word.starts_with("std::") && !word.starts_with(':');
    words.map(|word| if is_nested(word) { format!("::{word}") } else { word.to_owned() }).collect()
}

/// The attribute that a parameter of a struct's type is.
pub fn struct_attr<'s>(signature: &'s Signature, value: &Expr) -> Result<&'s Attr> {
    let Kind::Field(Field::Attr(index)) = value.kind else { bail!("a struct is an attribute") };
    Ok(&signature.attrs[index])
}

/// What an exported op passes for a struct that it is not given: its default, if it has one.
pub fn fixed_struct(attr: &Attr, language: backend::emit::Language) -> Result<Option<String>> {
    match (&attr.default, attr.ty.structure()) {
        (Some(Value::Mlir(default)), Some(ty)) => {
            Ok(Some(backend::emit::structure(ty, default, language).map(|it| it.flat())?))
        }
        _ => Ok(None),
    }
}

/// `T{.a = 1}` as assignments, since tt-mlir's `-Wextra -Werror` refuses a list that skips a member.
fn assigned(initializer: &str, captures: &str) -> String {
    let Some((ty, members)) = initializer.strip_suffix('}').and_then(|it| it.split_once("{."))
    else {
        return initializer.to_owned();
    };
    let members = ir::join(members.split(", .").map(|it| format!("fixed.{it};\n")), "");
    format!("[{captures}] {{\n{ty} fixed{{}};\n{members}return fixed;\n}}()")
}

pub enum Argument {
    Operand(usize),
    Literal(String),
    /// An index into `stored`.
    Stored(usize, CppType),
    /// An index into `stored`, the C++ of the default, and whether the library takes an optional.
    Config(usize, Option<String>, bool),
    /// By a stored flag.
    Choice(usize, Box<[Argument; 2]>),
    /// By the stored position of a `match`'s arm.
    Arms(usize, Vec<Argument>),
    MemoryConfig {
        is_required: bool,
    },
    DType,
    Layout,
    Device {
        by_reference: bool,
    },
}

pub struct LibraryCall<'a> {
    pub class: String,
    pub signature: &'a Signature,
    pub device: &'a Device,
    pub stored: Vec<Stored<'a>>,
    /// With the names of their parameters.
    pub arguments: Vec<(&'a str, Argument)>,
    /// The fields of operands that a table of the tree's own has under other names.
    pub renamed: BTreeMap<String, String>,
    /// Whether the runtime takes the memory config from the result, and not from a field.
    pub places_as_result: bool,
    model: &'a Model,
    pub source: Source<'a>,
}

impl<'a> LibraryCall<'a> {
    pub fn new(export: &'a Export<'a>, (op, device): (&'a Op, &'a Device)) -> Result<Self> {
        let signature = &op.signature;
        let mut call = Self {
            class: export.definitions.class(signature),
            signature,
            device,
            stored: Vec::new(),
            arguments: Vec::new(),
            renamed: BTreeMap::new(),
            places_as_result: false,
            model: export.model,
            source: Source::new(export, Stage::Ttnn),
        };
        let params = device.library.value.params.iter();
        for param in params.filter(|param| !matches!(param.only, Some(Language::Python))) {
            let argument = match &param.arg {
                LibraryArg::Value(value, ty) => call.valued(&param.name, value, ty),
                LibraryArg::Constant(value) => call.valued(&param.name, value, &CppType::Plain),
                LibraryArg::Struct(value, _) => call.structured(export, value, param.is_optional),
                LibraryArg::Absent => Ok(Argument::Literal("std::nullopt".into())),
                LibraryArg::ResultMemoryConfig => Ok(Argument::MemoryConfig {
                    // A creation op has no input to take its place from.
                    is_required: !param.is_optional || signature.operands.is_empty(),
                }),
                LibraryArg::ResultDType => Ok(Argument::DType),
                LibraryArg::ResultLayout => Ok(Argument::Layout),
                &LibraryArg::Device { by_reference } => Ok(Argument::Device { by_reference }),
            };
            let argument = argument.with_context(|| format!("parameter `{}`", param.name))?;
            call.arguments.push((&param.name, argument));
        }
        Ok(call)
    }

    pub fn field_of(&self, operand: &str) -> String {
        self.renamed.get(operand).cloned().unwrap_or_else(|| field(operand))
    }

    pub fn function(&self) -> String {
        from_root(&self.device.library.value.cpp)
    }

    pub fn structs(&self) -> impl Iterator<Item = &Struct> {
        self.arguments.iter().filter_map(|(_, argument)| match *argument {
            Argument::Config(index, ..) if let Held::Struct(it) = &self.stored[index].held => {
                Some(&**it)
            }
            _ => None,
        })
    }

    pub fn takes(&self, is_sought: fn(&Argument) -> bool) -> bool {
        self.arguments.iter().any(|(_, argument)| is_sought(argument))
    }

    pub fn takes_memory_config(&self) -> bool {
        self.takes(|it| matches!(it, Argument::MemoryConfig { .. }))
    }

    /// Whether the table holds one `out`, rather than a list of `outputs`.
    pub fn has_one_result(&self) -> bool {
        matches!(&self.signature.results[..], [only] if only.arity == ir::Arity::One)
    }

    fn valued(&mut self, name: &str, value: &'a Expr, ty: &CppType) -> Result<Argument> {
        if let Some(literal) = self.literal(value, ty) {
            return Ok(Argument::Literal(literal));
        }
        let has_no_field = matches!(value.ty.present(), Ty::Constant | Ty::DType | Ty::Tensor);
        match &value.kind {
            &Kind::Field(Field::Operand(index)) => return Ok(Argument::Operand(index)),
            Kind::Convert(inner) if has_no_field && inner.ty.present() == value.ty.present() => {
                return self.valued(name, inner, ty);
            }
            Kind::Match(subject, arms) if has_no_field => {
                let position = |at| Expr::new(Kind::Const(Const::Int(at)), Ty::Int);
                let positions = arms.iter().zip(0..).map(|(arm, at)| (arm.0.clone(), position(at)));
                let arm = Expr::new(Kind::Match(subject.clone(), positions.collect()), Ty::Int);
                let arm = self.store(&format!("{name}_case"), &arm, &CppType::Plain)?;
                let choices = arms.iter().map(|arm| self.chosen(name, &arm.1, ty));
                return Ok(Argument::Arms(arm, choices.collect::<Result<_>>()?));
            }
            Kind::If(parts) if has_no_field => {
                let [condition, if_true, if_false] = &**parts;
                let flag = self.store(&format!("{name}_condition"), condition, &CppType::Plain)?;
                let choices = [self.chosen(name, if_true, ty)?, self.chosen(name, if_false, ty)?];
                return Ok(Argument::Choice(flag, choices.into()));
            }
            Kind::Block(lets, last) if lets.is_empty() => return self.valued(name, last, ty),
            _ => {}
        }
        let index = self.store(name, value, ty)?;
        // The size of an inner list is all that tells where it ends.
        if let CppType::List { element, .. } = ty
            && matches!(**element, CppType::List { length: None, .. })
        {
            bail!("tt-mlir's flatbuffers have no list of lists");
        }
        Ok(Argument::Stored(index, ty.clone()))
    }

    /// One side of a choice. `?:` finds no common type for a value and `std::nullopt`.
    fn chosen(&mut self, name: &str, value: &'a Expr, ty: &CppType) -> Result<Argument> {
        Ok(match self.valued(name, value, ty)? {
            Argument::Literal(it)
                if matches!(value.ty, Ty::Optional(_)) && it != "std::nullopt" =>
            {
                Argument::Literal(format!("std::make_optional({it})"))
            }
            other => other,
        })
    }

    fn structured(
        &mut self,
        export: &Export,
        value: &'a Expr,
        is_optional: bool,
    ) -> Result<Argument> {
        let attr = struct_attr(self.signature, value)?;
        let default = fixed_struct(attr, backend::emit::Language::Cpp)?
            .map(|it| assigned(&from_root(&it), ""));
        let held = match export.definitions.config(&attr.ty) {
            Some(config) => Held::Config(config),
            None => Held::Struct(Struct::of(export.definitions, &attr.ty)?.into()),
        };
        self.stored.push(Stored::structure(held, attr, value));
        let is_optional = is_optional || attr.optional && default.is_none();
        Ok(Argument::Config(self.stored.len() - 1, default, is_optional))
    }

    fn store(&mut self, name: &str, value: &Expr, ty: &CppType) -> Result<usize> {
        let mut stored = Stored::new(self.signature, name, value, ty)?;
        let is_taken = |name: &String| {
            let operands = self.signature.operands.iter().map(|it| &it.name);
            operands.chain(self.stored.iter().map(|it| &it.name)).any(|it| field(it) == field(name))
        };
        while is_taken(&stored.name) {
            stored.name += "_value";
        }
        self.stored.push(stored);
        Ok(self.stored.len() - 1)
    }

    /// The C++ for a value that is the same for every op.
    fn literal(&self, value: &Expr, ty: &CppType) -> Option<String> {
        let types = &self.model.types;
        Some(match (&value.kind, ty) {
            (Kind::Convert(inner), CppType::Plain) if value.ty == Ty::Float => {
                self.literal(inner, &CppType::Float)?
            }
            (Kind::Convert(inner), _) => self.literal(inner, ty)?,
            (Kind::Negate(inner), _) => format!("-{}", self.literal(inner, ty)?),
            (Kind::Const(Const::Absent), _) => "std::nullopt".into(),
            (Kind::Const(Const::Bool(value)), _) => value.to_string(),
            (&Kind::Const(Const::Int(int)), CppType::Float | CppType::Double) => {
                float(int as f64, ty)
            }
            (&Kind::Const(Const::Int(int)), _) if value.ty == Ty::Float => float(int as f64, ty),
            (Kind::Const(Const::Int(int)), CppType::Int { dtype: DType::Ui32, .. }) => {
                format!("{int}u")
            }
            (Kind::Const(Const::Int(int)), CppType::Int { name, dtype }) if dtype.bits() != 32 => {
                format!("{name}{{{int}}}")
            }
            (Kind::Const(Const::Int(int)), _) => int.to_string(),
            (&Kind::Const(Const::Float(value)), _) => float(value, ty),
            (Kind::Const(Const::Text(name)), _) if value.ty == Ty::Constant => {
                from_root(&types.constants.get(name)?.1)
            }
            (Kind::Const(Const::Text(text)), _) => format!("std::string({})", string_literal(text)),
            (Kind::Const(Const::DType(dtype)), _) => {
                let stand_in = types.stand_ins.iter().find(|it| it.0 == *dtype);
                let dtype = stand_in.map_or(*dtype, |it| it.1);
                from_root(&types.device_dtypes.iter().find(|it| it.0 == dtype)?.1.cpp)
            }
            (Kind::List(items), CppType::List { name, element, wrapped, templates, .. }) => {
                // The list's own type says what its integers are.
                let is_int = matches!(**element, CppType::Int { .. });
                let element = if is_int { &CppType::Plain } else { &**element };
                let items: Vec<_> =
                    items.iter().map(|it| self.literal(it, element)).collect::<Option<_>>()?;
                match templates {
                    Some([_, template]) => {
                        assigned(&filled(template, |index| items.get(index).cloned())?, "")
                    }
                    None if *wrapped => format!("{}({{{}}})", from_root(name), items.join(", ")),
                    None => format!("{}{{{}}}", from_root(name), items.join(", ")),
                }
            }
            _ => return None,
        })
    }
}

fn float(value: f64, ty: &CppType) -> String {
    let (name, suffix) = if *ty == CppType::Double { ("double", "") } else { ("float", "f") };
    let sign = if value < 0.0 { "-" } else { "" };
    match value {
        _ if value.is_nan() => format!("std::numeric_limits<{name}>::quiet_NaN()"),
        _ if value.is_infinite() => format!("{sign}std::numeric_limits<{name}>::infinity()"),
        _ => format!("{value:?}{suffix}"),
    }
}

/// A list type's template from `types.toml`, on one line, with its integers put in.
fn filled(template: &str, item: impl Fn(usize) -> Option<String>) -> Option<String> {
    let template = match template.lines().map(str::trim).collect::<Vec<_>>()[..] {
        [open, ref items @ .., close] => format!("{open}{}{close}", items.join(", ")),
        _ => template.to_owned(),
    };
    let template = from_root(&template);
    let mut parts = template.split('$');
    let first = parts.next()?.to_owned();
    parts.try_fold(first, |text, part| {
        let rest = part.trim_start_matches(|char: char| char.is_ascii_digit());
        Some(text + &item(part[..part.len() - rest.len()].parse().ok()?)? + rest)
    })
}
