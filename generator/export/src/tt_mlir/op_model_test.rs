//! A unit test of the device op's OpModel interface, on a call that one of its cases lowers to.

use super::target::{Source, Stage};
use super::{Export, Layer, Patch, call::variable, names::class, op_model};
use anyhow::{Context, Result, anyhow, ensure};
use backend::testing::DeviceCall;
use dialect::Plain;
use emit::cpp::{Code, Printer, Target, Term, Value};
use emit::terms;
use formula::{Const, Ty};
use ir::{Arity, Attribute, Element, Memory, TensorType};
use model::{Attr, Field, Op};

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let is_modelled = export.has(Layer::OpModel) && op_model::answers(export);
    let Some((op, _)) = export.ttnn.filter(|_| is_modelled) else { return Ok(()) };
    let (source, name) = (Source::new(export, Stage::Ttnn), op.signature.full_name());
    let calls = export.samples.device_calls.iter().filter(|it| it.state.name == name);
    let none = Err(anyhow!("no case lowers to it"));
    let setup = match calls.fold(none, |found, call| found.or_else(|_| setup(&source, op, call))) {
        Ok(setup) => setup,
        Err(reason) => {
            patch.note(format!("{name} gets no unit test: {reason}"));
            return Ok(());
        }
    };
    let class = class(&op.signature);
    let text = render!("tt_mlir/op_model_test.cpp", {
        "class": class, "setup": setup, "has_result": !op.signature.results.is_empty(),
    })?;
    patch.claim("op_model_test", format!("TEST_F(OpModelBase, {class}Interface)"));
    source.insert(patch, "op_model_test", &class, text + "\n");
    Ok(())
}

fn tensor_type(printer: &mut Printer, ty: &TensorType) -> Result<Code> {
    let layout = ty.layout().filter(|it| matches!(it.memory, Memory::Dram | Memory::L1));
    let layout = layout.context("it has a tensor that is sharded or on the host")?;
    ensure!(matches!(ty.element, Element::Plain(_)), "it has a tensor without a plain dtype");
    let shape = Term::braces("", ty.shape.iter().map(|&it| Term::Int(it as i128)).collect());
    let dtype = printer.dtype(ty.dtype());
    let tiled = format!("Layout::{}", if layout.tiled { "Tile" } else { "RowMajor" });
    let buffer = format!("BufferType::{}", if layout.memory == Memory::L1 { "L1" } else { "DRAM" });
    Ok(Code::call("getInterleavedType", terms![shape, &dtype, tiled, buffer], Ty::TYPE))
}

fn attr_value(attr: &Attr, stored: &Attribute) -> Option<model::Value> {
    Some(model::Value::Scalar(match attr.ty.form.decode(Some(stored))? {
        Plain::Bool(it) => Const::Bool(it),
        Plain::Int(it) => Const::Int(it),
        Plain::Float(it) => Const::Float(it),
        Plain::Text(it) => Const::Text(it),
        Plain::Ints(it) => return Some(model::Value::Ints(it)),
        _ => return None,
    }))
}

/// The statements that make `op`.
fn setup(source: &Source, op: &Op, DeviceCall { state, values }: &DeviceCall) -> Result<String> {
    let signature = &op.signature;
    ensure!(source.pair(op)?.iter().all(|it| !it.0.is_device()), "it takes the device");
    let mut printer = source.printer("&context", "FAIL();");
    printer.site = ("builder", Code::atom("builder.getUnknownLoc()", Ty::Opaque));
    let arities = Vec::from_iter(signature.operands.iter().map(|it| it.arity));
    let (groups, mut fields) = (state.groups(&arities)?, Vec::new());
    for field in signature.fields() {
        fields.push(match field {
            Field::Operand(at) => {
                let mut tensors = Vec::new();
                for &value in groups[at] {
                    let ty = tensor_type(&mut printer, values.tensor(value)?)?;
                    let made = Code::call("createOnesOfType", terms!["builder", &ty], Ty::VALUE);
                    let name = variable(&signature.operands[at].name);
                    tensors.push(printer.performs("Value", &name, &made).into());
                }
                match arities[at] {
                    Arity::Variadic => Value::Items(tensors, Ty::VALUE),
                    _ => tensors.pop().unwrap_or(Value::none()),
                }
            }
            Field::Attr(at) => {
                let attr = &signature.attrs[at];
                let stored =
                    state.attributes.get(&attr.name).filter(|_| attr.ty.structure().is_none());
                let expr = match stored {
                    Some(stored) => attr_value(attr, stored).and_then(|it| it.expr(&attr.ty.ty())),
                    None if attr.ty.structure().is_some() => {
                        Some(formula::Expr::absent(Ty::Opaque))
                    }
                    None => signature.default_of(field),
                };
                printer.value(&expr.context("an attribute has no form in C++")?)
            }
            Field::Fact(..) => Value::Unset,
        });
    }
    let mut types = Vec::new();
    for result in &state.results {
        types.push(tensor_type(&mut printer, result)?);
    }
    if signature.gives_list() {
        let all = Term::braces("TypeRange", types.iter().map(Term::from).collect());
        types = vec![Code::atom(all, Ty::Opaque)];
    }
    types.resize(signature.results.len(), Code::atom("nullptr", Ty::TYPE));
    let made = source.create(&mut printer, op, &fields, &types);
    printer.runs(Term::from("op").declared("Operation *").set_to(&made));
    Ok(printer.finish()?.text)
}
