//! The EmitC and EmitPy patterns, which turn a device op into a call of the library.

use super::call::{fixed_struct, from_root, int_type, struct_attr};
use super::definitions::Definitions;
use super::family::Member;
use super::names::{attr_getter, getter};
use super::structs::Struct;
use super::target::{Source, Stage};
use super::workarounds::data_type;
use super::{Era, Export, Patch};
use anyhow::{Context, Result, bail, ensure};
use dialect::AttrKind;
use emit::cpp::{Accessors, Code, Printer, Value, string_literal};
use formula::{Expr, Kind, Ty};
use ir::Arity;
use model::{CppType, Device, Field, Language, LibraryArg, LibraryParam, Signature};

const TENSOR: &str = "rewriter.getType<emitc::OpaqueType>(\"::ttnn::Tensor\")";

/// Emitted C++ calls it on an entry of a list, which may be an optional tensor.
const UNWRAPPER: &str = "util_get_optional_value";
const UNWRAPPER_PLACES: [&str; 3] =
    ["precompiled_helper", "alchemist_local_helper", "alchemist_standalone_helper"];

pub fn add_cpp(export: &Export, patch: &mut Patch) -> Result<()> {
    add(export, patch, Stage::EmitC)
}

pub fn add_python(export: &Export, patch: &mut Patch) -> Result<()> {
    add(export, patch, Stage::EmitPy)
}

fn add(export: &Export, patch: &mut Patch, stage: Stage) -> Result<()> {
    let Some((op, device)) = export.ttnn else { return Ok(()) };
    let (signature, library, is_python) =
        (&op.signature, &device.library.value, stage == Stage::EmitPy);
    let (kind, function, usual) =
        if is_python { ("EmitPy", &library.python, ".") } else { ("EmitC", &library.cpp, "::") };
    let (name, place) =
        (format!("{}ConversionPattern", export.definitions.class(signature)), kind.to_lowercase());
    if let Some(member) = Member::of(export) {
        member.add_emitter(&place, patch);
        return Ok(());
    }
    let (source, call) = (
        Source::new(export, stage),
        Call { signature, device, is_python, definitions: export.definitions, era: export.era },
    );
    let body = call.body(&source).with_context(|| format!("in its {kind} pattern"))?;
    let text = render!("tt_mlir/emitter_pattern.cpp", {
        "name": name, "class": export.definitions.class(signature), "kind": kind, "body": body,
        "op_name": signature.full_name(), "function": function,
        "is_renamed": *function != format!("ttnn{usual}{}", signature.name),
    })?;
    patch.claim(&place, format!("class {name}"));
    export.definitions.structs(signature)?.iter().for_each(|it| it.add_printers(patch, is_python));
    if !is_python && library.returns == "List" && !signature.results.is_empty() {
        for place in UNWRAPPER_PLACES.into_iter().filter(|it| export.tree.has_place(it)) {
            patch.ensure(
                place,
                UNWRAPPER,
                format!("{}\n", support::embed!("support/cpp/optional_value.cpp")),
            );
        }
    }
    source.insert(patch, &place, &name, text + "\n");
    let registration = format!("  patterns.add<{name}>(typeConverter, ctx);");
    patch.insert(&format!("{place}_registration"), &name, registration);
    Ok(())
}

pub struct Call<'a> {
    pub signature: &'a Signature,
    pub device: &'a Device,
    pub is_python: bool,
    pub definitions: &'a Definitions,
    pub era: Era,
}

/// The parameters that an emitter passes, in its order.
pub fn passed(device: &Device, is_python: bool) -> Vec<&LibraryParam> {
    let is_passed = |param: &&LibraryParam| {
        let is_left_out = is_python && param.is_keyword && matches!(param.arg, LibraryArg::Absent);
        !is_left_out && param.only.is_none_or(|only| matches!(only, Language::Python) == is_python)
    };
    let mut params: Vec<_> = device.library.value.params.iter().filter(is_passed).collect();
    params.sort_by_key(|param| is_python && param.is_keyword);
    params
}

impl Call<'_> {
    pub fn printer<'s>(&self, source: &'s Source) -> Printer<'s> {
        let mut printer = source
            .printer("rewriter.getContext()", "return rewriter.notifyMatchFailure(srcOp, {});");
        printer.read_fields(self.signature, Accessors { op: "srcOp.", values: "srcOp." });
        printer.steps(&self.device.library.steps);
        printer
    }

    fn body(&self, source: &Source) -> Result<String> {
        let (mut printer, params) = (self.printer(source), passed(self.device, self.is_python));
        let argument = |printer: &mut Printer, param: &LibraryParam| {
            self.argument(printer, param).with_context(|| format!("parameter `{}`", param.name))
        };
        let mut arguments = String::new();
        for param in params.iter().filter(|it| self.omittable(it).is_none()) {
            arguments += &format!("{},\n", argument(&mut printer, param)?);
        }
        printer.does(format!("llvm::SmallVector<mlir::Attribute> args{{\n{arguments}}};\n"));
        for (param, value) in params.iter().filter_map(|it| Some((it, self.omittable(it)?))) {
            let (is_there, mut outcome) = (printer.value(value).presence().0, Ok(()));
            printer.when(&is_there, |printer| {
                let pushed = argument(printer, param).map(|it| format!("args.push_back({it});"));
                outcome = pushed.map(|it| printer.does(it));
            });
            outcome?;
        }
        printer.does(if self.is_python { self.python_call() } else { self.cpp_call(&params)? });
        Ok(printer.finish()?.text)
    }

    /// The value of a keyword that is left out when it is absent, since its default may not be `None`.
    pub fn omittable<'p>(&self, param: &'p LibraryParam) -> Option<&'p Expr> {
        let LibraryArg::Value(value, _) = &param.arg else { return None };
        let is_optional = value.ty.is_optional() && *value.ty.present() != Ty::Tensor;
        (self.is_python && param.is_keyword && is_optional).then_some(value)
    }

    fn python_call(&self) -> String {
        if self.device.library.value.returns != "List" || self.signature.results.len() != 1 {
            return "emitter.replaceOp(*this, args);".to_owned();
        }
        let several = "if (srcOp->getNumResults() > 1) {\nemitter.replaceOp(*this, args);\nreturn success();\n}\n\n";
        let before = if self.signature.gives_list() { several } else { "" };
        before.to_owned() + "// The function returns a list that holds the one result.
mlir::Operation *call = emitter.replaceOp(*this, args).getDefiningOp();
mlir::Value list = rewriter.clone(*call)->getResult(0);
mlir::Value index = rewriter.create<emitpy::LiteralOp>(list.getLoc(), rewriter.getIndexType(), \"0\");
rewriter.replaceOpWithNewOp<emitpy::SubscriptOp>(call, list.getType(), list, index);"
    }

    fn cpp_call(&self, params: &[&LibraryParam]) -> Result<String> {
        let (operands, library) = (&self.signature.operands, &self.device.library.value);
        let position = |param: &&LibraryParam| match &param.arg {
            LibraryArg::Value(Expr { kind: Kind::Field(Field::Operand(index)), .. }, _) => {
                Some(*index)
            }
            LibraryArg::Device { .. } => Some(operands.len()),
            _ => None,
        };
        // The emitter numbers its arguments as the op's operands, but lists them as it meets them.
        let passed: Vec<_> = params.iter().filter_map(position).collect();
        let is_in_order = passed.iter().copied().eq(0..passed.len());
        let variadic = operands.iter().position(|it| it.arity == Arity::Variadic);
        let results = self.signature.results.len();
        let is_plain = library.returns == "Tensor" || results == 0;
        if is_plain && is_in_order && variadic.is_none_or(|at| at + 1 == passed.len()) {
            return Ok("emitter.replaceOp(*this, args);".to_owned());
        }
        ensure!(
            variadic.is_none(),
            "tt-mlir's emitter passes a list of tensors only as the last operand of a function that returns one"
        );
        let mut text =
            "llvm::SmallVector<mlir::Value> operands(adaptor.getOperands());\n".to_owned();
        if params.iter().any(|it| matches!(it.arg, LibraryArg::Device { by_reference: true })) {
            text += "operands.back() = emitter.dereferenceToRef(operands.back(), \"::ttnn::distributed::MeshDevice&\");\n";
        }
        let call = "this->convertOpName(srcOp), rewriter.getArrayAttr(args), /*template_args=*/nullptr, operands";
        if is_plain {
            let types = if results == 0 { "TypeRange()" } else { TENSOR };
            return Ok(format!(
                "{text}rewriter.replaceOpWithNewOp<emitc::CallOpaqueOp>(srcOp, {types}, {call});"
            ));
        }
        let get = "results.push_back(rewriter.create<emitc::CallOpaqueOp>(loc, tensorType, \"::std::get\", /*args=*/nullptr, \
                   rewriter.getArrayAttr({rewriter.getI32IntegerAttr(i)}), call.getResult(0)).getResult(0));";
        let subscript = format!("auto entryType = rewriter.getType<emitc::OpaqueType>(\"::std::optional<::ttnn::Tensor>\");
mlir::Value index = rewriter.create<emitc::LiteralOp>(loc, rewriter.getIndexType(), std::to_string(i));
mlir::Value element = rewriter.create<emitc::SubscriptOp>(loc, emitc::LValueType::get(entryType), call.getResult(0), index);
mlir::Value entry = rewriter.create<emitc::LoadOp>(loc, entryType, element);
results.push_back(rewriter.create<emitc::CallOpaqueOp>(loc, tensorType, \"{UNWRAPPER}\", entry).getResult(0));");
        let take = if library.returns == "List" { &subscript } else { get };
        Ok(format!(
            "{text}mlir::Location loc = srcOp.getLoc();
auto call = rewriter.create<emitc::CallOpaqueOp>(loc, rewriter.getType<emitc::OpaqueType>(\"auto\"), {call});

auto tensorType = {TENSOR};
llvm::SmallVector<mlir::Value> results;
for (unsigned i = 0; i < srcOp->getNumResults(); ++i) {{
{take}
}}
rewriter.replaceOp(srcOp, results);"
        ))
    }

    pub fn argument(&self, printer: &mut Printer, param: &LibraryParam) -> Result<String> {
        let keyword = if self.is_python && param.is_keyword {
            format!(", {}", string_literal(&param.name))
        } else {
            String::new()
        };
        let emit = |value: &str| format!("emitter.emit({value}{keyword})");
        let verbatim = |text: &dyn std::fmt::Display| match self.is_python {
            true => format!("emitter.emitExpression({text}{keyword})"),
            false => format!("rewriter.getAttr<emitc::OpaqueAttr>({text})"),
        };
        let output = match self.signature.results.is_empty() {
            true => "srcOp->getOperand(0)",
            false => "srcOp->getResult(0)",
        };
        let (value, ty) = match &param.arg {
            LibraryArg::Absent if self.is_python => return Ok(emit("std::nullopt")),
            LibraryArg::Absent => return Ok(emit(&format!("/*{}=*/std::nullopt", param.name))),
            LibraryArg::ResultMemoryConfig if self.era.states_memory => {
                let config = format!("emitter.getMemoryConfig({output})");
                return Ok(if self.is_python { emit(&config) } else { config });
            }
            LibraryArg::ResultDType if self.era.states_dtypes => {
                return Ok(emit(&format!("emitter.getOutputDtype({output})")));
            }
            LibraryArg::ResultMemoryConfig => return Ok(emit("srcOp.getMemoryConfigAttr()")),
            LibraryArg::ResultDType => return Ok(emit("srcOp.getDtypeAttr()")),
            LibraryArg::ResultLayout => {
                let ty = "mlir::cast<RankedTensorType>(srcOp->getResult(0).getType())";
                return Ok(emit(&format!(
                    "mlir::cast<mlir::tt::ttnn::TTNNLayoutAttr>({ty}.getEncoding()).getLayout()"
                )));
            }
            LibraryArg::Device { by_reference: true } if !self.is_python => {
                return Ok(
                    "emitter.emit<::ttnn::distributed::MeshDevice>(srcOp.getDevice())".to_owned()
                );
            }
            LibraryArg::Device { .. } => return Ok(emit("srcOp.getDevice()")),
            LibraryArg::Constant(value) => return Ok(verbatim(&printer.expression(value))),
            LibraryArg::Struct(value, _) => {
                let language = if self.is_python {
                    backend::emit::Language::Python
                } else {
                    backend::emit::Language::Cpp
                };
                let attr = struct_attr(self.signature, value)?;
                let default =
                    fixed_struct(attr, language)?.map(|it| verbatim(&string_literal(&it)));
                let given = format!("srcOp.{}()", attr_getter(&attr.name));
                let text = match self.definitions.config(&attr.ty) {
                    Some(_) if default.is_none() => {
                        return Ok(emit(&format!("srcOp.{}()", getter(&attr.name))));
                    }
                    Some(_) => emit(&given),
                    None => verbatim(&Struct::of(self.definitions, &attr.ty)?.printed(&given)),
                };
                return Ok(format!(
                    "{given} ? {text} : {}",
                    default.unwrap_or(emit("std::nullopt"))
                ));
            }
            LibraryArg::Value(value, ty) => (value, ty),
        };
        match value.kind {
            Kind::Field(Field::Operand(index)) => {
                return Ok(emit(&format!(
                    "srcOp.{}()",
                    getter(&self.signature.operands[index].name)
                )));
            }
            Kind::Field(Field::Attr(index))
                if let (AttrKind::Shape(_), CppType::List { name, .. }) =
                    (&self.signature.attrs[index].ty.form, ty)
                    && from_root(name) == "::ttnn::Shape" =>
            {
                return Ok(emit(&format!("srcOp.{}()", getter(&self.signature.attrs[index].name))));
            }
            Kind::Field(Field::Attr(index))
                if let Some(target) =
                    converter(&self.signature.attrs[index].ty.form, ty, self.is_python) =>
            {
                return Ok(format!(
                    "emitter.emit<{target}>(srcOp.{}(){keyword})",
                    attr_getter(&self.signature.attrs[index].name)
                ));
            }
            _ => {}
        }
        let computed = printer.value(value);
        let (is_there, held) = computed.presence();
        let code = printer.code(held);
        let typed = |target: &str, attr: &str| {
            format!("emitter.emit<{target}>(rewriter.get{attr}Attr({code}){keyword})")
        };
        let given = match (value.ty.present(), ty, held) {
            (Ty::Int | Ty::Float | Ty::Number, CppType::Double, _) => typed("double", "F64Float"),
            (Ty::Int | Ty::Number, CppType::Float, _) | (Ty::Float, ..) => {
                typed("float", "F32Float")
            }
            (Ty::Number, _, Value::Number(is_float, _)) => is_float
                .choose(
                    &Code::atom(typed("float", "F32Float"), Ty::Opaque),
                    &Code::atom(typed("int32_t", "I32Integer"), Ty::Opaque),
                )
                .to_string(),
            (Ty::Bool, ..) => emit(&code.to_string()),
            (Ty::Int, ..)
                if code.constant().is_some()
                    && code.as_int().is_some_and(|it| i32::try_from(it).is_ok()) =>
            {
                emit(&code.to_string())
            }
            (Ty::Int, CppType::Int { dtype, .. }, _) => {
                emit(&format!("static_cast<{}>({code})", int_type(*dtype)))
            }
            (Ty::Int, ..) => emit(&format!("static_cast<int64_t>({code})")),
            (Ty::Text, ..) => typed("std::string", "String"),
            (Ty::Enum(_), ..) => emit(&format!("stringifyEnum({code})")),
            (Ty::DType, ..) => emit(&data_type(&code)),
            (Ty::Constant, ..) => verbatim(&code),
            (Ty::List(_), CppType::List { .. }, _) => verbatim(&self.list(printer, held, ty)?),
            (other, ..) => bail!("a computed {other} has no form here"),
        };
        Ok(printer
            .settled(&is_there)
            .choose(&Code::atom(given, Ty::Opaque), &Code::atom(emit("std::nullopt"), Ty::Opaque))
            .to_string())
    }

    /// An expression for the text of a list.
    fn list(&self, printer: &mut Printer, list: &Value, ty: &CppType) -> Result<String> {
        let (format, arguments) = self.format(printer, list, ty, &mut 0)?;
        Ok(match arguments.is_empty() {
            true => string_literal(&format.replace("{{", "{")),
            false => format!(
                "llvm::formatv({}, {}).str()",
                string_literal(&format),
                arguments.join(", ")
            ),
        })
    }

    /// A format of `llvm::formatv`, and its arguments, of which `count` have come before.
    fn format(
        &self,
        printer: &mut Printer,
        value: &Value,
        ty: &CppType,
        count: &mut usize,
    ) -> Result<(String, Vec<String>)> {
        let mut hole = |argument: String| {
            (format!("{{{}}}", std::mem::replace(count, *count + 1)), vec![argument])
        };
        let CppType::List { name, element, wrapped, templates, .. } = ty else {
            let code = printer.code(value);
            return Ok(match (&code.ty, code.as_bool()) {
                (Ty::Bool, Some(value)) if self.is_python => {
                    ((if value { "True" } else { "False" }).to_owned(), Vec::new())
                }
                (Ty::Bool, None) if self.is_python => {
                    hole(format!("{} ? \"True\" : \"False\"", code.receiver()))
                }
                (Ty::Int | Ty::Float | Ty::Bool, _) if code.constant().is_some() => {
                    (code.to_string(), Vec::new())
                }
                (Ty::Int | Ty::Bool, _) => hole(code.to_string()),
                (other, _) => bail!("a list of {other} that is computed has no form here"),
            });
        };
        let (mut parts, mut arguments) = (Vec::new(), Vec::new());
        if let Some(templates) = templates {
            let template = &templates[usize::from(!self.is_python)];
            let mut text = match &template.lines().map(str::trim).collect::<Vec<_>>()[..] {
                [open, items @ .., close] => format!("{open}{}{close}", items.join(", ")),
                _ => template.clone(),
            };
            text = if self.is_python { text } else { from_root(&text) }.replace('{', "{{");
            for at in (0..10).filter(|at| template.contains(&format!("${at}"))) {
                let item = printer.entry(value, &Code::int(at));
                let (part, more) = self.format(printer, &item, element, count)?;
                text = text.replace(&format!("${at}"), &part);
                arguments.extend(more);
            }
            return Ok((text, arguments));
        }
        if let Value::Items(items, _) = value {
            for item in items {
                let (part, more) = self.format(printer, item, element, count)?;
                parts.push(part);
                arguments.extend(more);
            }
        } else {
            let list = match **element {
                CppType::Int { .. } => printer.stored(value, "values"),
                _ => {
                    let mut fault = None;
                    let texts = printer.map(value, "entry", &Ty::Constant, &mut |printer, item| {
                        let text =
                            self.list(printer, &item, element).map_err(|error| fault = Some(error));
                        Code::atom(text.unwrap_or_default(), Ty::Text).into()
                    });
                    if let Some(error) = fault {
                        return Err(error);
                    }
                    printer.code(&texts)
                }
            };
            let (part, more) = hole(format!(
                "llvm::make_range({}, {})",
                list.method("begin()", Ty::Opaque),
                list.method("end()", Ty::Opaque)
            ));
            (parts, arguments) = (vec![part], more);
        }
        let (items, name) = (parts.join(", "), from_root(name));
        let text = match (self.is_python, wrapped) {
            (true, false) => format!("[{items}]"),
            (true, true) => {
                format!("{}([{items}])", name.trim_start_matches(':').replace("::", "."))
            }
            // A blank keeps the brace from the one that opens a hole.
            (false, false) => format!("{name}{{{{ {items} }}"),
            (false, true) => format!("{name}({{{{ {items} }})"),
        };
        Ok((text, arguments))
    }
}

/// The type under which the tree's own converters turn such an attribute into text.
fn converter(form: &AttrKind, ty: &CppType, is_python: bool) -> Option<String> {
    Some(match (form, ty) {
        (AttrKind::Bool, CppType::Plain) => "bool".into(),
        (AttrKind::Int(_), CppType::Int { dtype, .. }) | (AttrKind::Int(dtype), CppType::Plain) => {
            int_type(*dtype).to_string()
        }
        (AttrKind::Float(_), CppType::Double) => "double".into(),
        (AttrKind::Float(_), _) => "float".into(),
        (AttrKind::String, _) => "std::string".into(),
        (
            AttrKind::Array(_) | AttrKind::DenseArray(_),
            CppType::List { name, element, length, templates: None, wrapped: false },
        ) => {
            let CppType::Int { dtype, .. } = **element else { return None };
            let int = Some(int_type(dtype)).filter(|_| dtype.bits() >= 32)?;
            match (name.split('<').next()?, length) {
                (list @ ("std::vector" | "ttsl::SmallVector"), _) => {
                    format!("{}<{int}>", from_root(list))
                }
                _ if is_python => format!("std::vector<{int}>"),
                ("std::array", Some(length)) => format!("std::array<{int}, {length}>"),
                _ => return None,
            }
        }
        _ => return None,
    })
}
