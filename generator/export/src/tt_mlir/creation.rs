//! The arguments with which printed code creates one of the tree's ops.

use super::configs;
use super::definitions::Argument;
use super::target::Source;
use anyhow::Result;
use dialect::AttrKind;
use emit::cpp::{Code, Printer, Term, Value};
use emit::terms;
use formula::Ty;
use ir::{Arity, DType};
use model::{AttrType, Field, Op};

/// The method of MLIR's builder for an attribute of this integer type, if it has one.
pub fn integer_maker(ty: &str) -> Option<String> {
    let ty = ty.to_uppercase();
    ["I32", "I64", "SI32", "UI32"].contains(&&*ty).then(|| format!("get{ty}IntegerAttr"))
}

impl Source<'_> {
    /// The attribute that holds `value`, or a null one.
    pub fn attribute(&self, printer: &mut Printer, value: &Value, ty: &AttrType) -> Code {
        if let Some(stored) = printer.stored_attr(value, ty) {
            return stored;
        }
        let ((is_there, held), class) = (value.presence(), self.attribute_class(ty));
        let null = Code::atom(format!("{class}()"), Ty::Opaque);
        if is_there.as_bool() == Some(false) {
            return null;
        }
        let builder = Term::from(printer.site.0);
        let get = |kind: &str, value: &Code| {
            Code::atom(builder.method(&format!("get{kind}Attr"), terms![value]), Ty::Opaque)
        };
        let any = |attr: Code| Code::call("Attribute", &[&attr], Ty::Opaque);
        let integer = |dtype: &DType, value: &Code| match integer_maker(dtype.name()) {
            Some(maker) => Code::atom(builder.method(&maker, terms![value]), Ty::Opaque),
            None => {
                let mut ty = terms![dtype.bits().to_string()];
                let sign = format!("/*isSigned=*/{}", !dtype.is_unsigned());
                ty.extend((!dtype.is_signless()).then(|| sign.into()));
                let arguments = terms![builder.method("getIntegerType", ty), value];
                Code::atom(builder.method("getIntegerAttr", arguments), Ty::Opaque)
            }
        };
        let code = printer.code(held);
        let narrowed = Code::call("llvm::to_vector_of<int32_t>", &[&code], Ty::Opaque);
        let list = |bits| if bits == 64 { &code } else { &narrowed };
        let made = |given: Vec<Term>| {
            let given = [builder.member("getContext()")].into_iter().chain(given);
            Code::call(&format!("{class}::get"), given, Ty::Opaque)
        };
        let attr = match &ty.form {
            AttrKind::Bool => get("Bool", &code),
            AttrKind::Int(dtype) => integer(dtype, &code),
            AttrKind::Float(dtype) => get(&format!("F{}Float", dtype.bits()), &code),
            AttrKind::Number => {
                let is_float = printer.is_float_number(held);
                let both = [get("F32Float", &code), get("I32Integer", &code)];
                let [float, int] = if is_float.constant().is_some() { both } else { both.map(any) };
                is_float.choose(&float, &int)
            }
            AttrKind::String => get("String", &code),
            AttrKind::Array(it) => get(&format!("I{}Array", it.bits()), list(it.bits())),
            AttrKind::DenseArray(it) => get(&format!("DenseI{}Array", it.bits()), list(it.bits())),
            AttrKind::OneOrMany(dtype) => {
                let one = any(integer(dtype, &printer.item(held, 0)));
                let is_one = printer.length(held).equals(&Code::int(1));
                is_one.choose(&one, &any(get("DenseI32Array", list(32))))
            }
            AttrKind::Record(_, fields) => {
                made((0..fields.len()).map(|at| printer.item(held, at).term).collect())
            }
            AttrKind::Shape(_) | AttrKind::Case(_) => made(vec![code.term]),
            _ => code,
        };
        is_there.choose(&attr, &null)
    }

    /// What the op's builder takes after the location and the result `types`.
    pub fn arguments(
        &self,
        printer: &mut Printer,
        op: &Op,
        fields: &[Value],
        types: &[Code],
    ) -> Vec<Term> {
        let (signature, builder, mut arguments) = (&op.signature, printer.site.0, Vec::new());
        for (argument, field) in self.pair(op).unwrap_or_default() {
            let value =
                signature.fields().iter().position(|it| Some(*it) == field).map(|at| &fields[at]);
            arguments.push(match (field, value) {
                // Only the tree knows the class of an opaque attribute.
                (Some(Field::Attr(index)), Some(value))
                    if signature.attrs[index].ty.ty() == Ty::Opaque
                        && value.presence().0.as_bool() == Some(false) =>
                {
                    format!("/*{}=*/nullptr", argument.name).into()
                }
                (Some(Field::Attr(index)), Some(value)) => {
                    let own = &signature.attrs[index].ty;
                    self.attribute(printer, value, self.attr_type(&argument, own).unwrap_or(own))
                        .term
                }
                (_, Some(value)) => {
                    let (is_there, held) = value.presence();
                    let given = |printer: &mut Printer| match held {
                        Value::Number(..) => printer.tensor(held).into(),
                        _ => printer.code(held).into(),
                    };
                    let operand = printer
                        .branch(&is_there, given, |_| Code::atom("Value()", Ty::Tensor).into());
                    if is_there.constant().is_none() {
                        printer.name(&operand, &argument.name);
                    }
                    printer.stored_operand(value).unwrap_or_else(|| printer.code(&operand)).term
                }
                _ if argument.is_device() && builder == "rewriter" => {
                    "ttnn::utils::getOrInsertDevice(rewriter, op)".into()
                }
                _ if argument.is_device() => Term::call("getDeviceValue", terms![builder]),
                _ if argument.name == "compute_config"
                    && self.is_own(op)
                    && let Some(config) = configs::initial(op) =>
                {
                    config.replace("{}", &format!("{builder}.getContext()")).into()
                }
                _ if argument.is_page_layout() && types.len() == 1 => {
                    Code::call("getPageLayoutAttr", &[&types[0]], Ty::Opaque).term
                }
                _ => format!("/*{}=*/nullptr", argument.name).into(),
            });
        }
        arguments
    }

    /// The C++ type of each of those.
    pub fn argument_types(&self, op: &Op) -> Result<Vec<String>> {
        let of = |(argument, field): &(Argument, Option<Field>)| match *field {
            _ if argument.arity == Arity::Variadic => "llvm::SmallVector<Value>".to_owned(),
            _ if argument.is_tensor() => "Value".to_owned(),
            Some(Field::Attr(index)) if op.signature.attrs[index].ty.ty() != Ty::Opaque => {
                let own = &op.signature.attrs[index].ty;
                self.attribute_class(self.attr_type(argument, own).unwrap_or(own))
            }
            _ if argument.name == "compute_config" => "DeviceComputeKernelConfigAttr".to_owned(),
            _ => "std::nullptr_t".to_owned(),
        };
        Ok(self.pair(op)?.iter().map(of).collect())
    }

    fn attribute_class(&self, ty: &AttrType) -> String {
        let defined =
            |mnemonic: &str| self.export.definitions.attribute_class(mnemonic).unwrap_or_default();
        match &ty.form {
            AttrKind::Shape(mnemonic) | AttrKind::Record(mnemonic, _) => defined(mnemonic),
            AttrKind::Case(definition) => defined(&definition.mnemonic),
            form => crate::dialect::ods::storage(form),
        }
    }
}
