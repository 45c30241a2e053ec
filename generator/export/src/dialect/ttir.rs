//! The tensor ops as a dialect like any other. Their rules stay in the model's own form.

use dialect::Effect::{Read, Write};
use dialect::{AttrDef, AttrKind, Constraint, OpDef, Port, SymbolDef, Trait};
use formula::Routine;
use ir::{Arity, DType};
use model::dialect::{DialectSpec, Dialects, OpSpec, SymbolSpec, dialect_of};
use model::{Attr, Dialect, Form, Model, Op};

pub const NAME: &str = "ttir";

/// `None` if the workspace has no tensor ops.
pub fn dialects(model: &Model) -> Option<Dialects> {
    let mut all = Dialects::default();
    for op in model.ops.values().filter(|op| op.signature.dialect == Dialect::Ttir) {
        all.ops.insert(op.signature.full_name(), op_spec(model, op));
    }
    for ty in model.types.attributes.values() {
        if let Form::Record(mnemonic, fields) = &ty.form
            && dialect_of(mnemonic) == NAME
        {
            let param = |def: SymbolDef, name: &String| def.param(name, AttrKind::Int(DType::I64));
            let def = fields.iter().fold(SymbolDef::new(&format!("#{mnemonic}")), param);
            let symbol = SymbolSpec { def, summary: String::new(), verify: no_rules() };
            all.symbols.insert(symbol.def.name.clone(), symbol);
        }
    }
    let dialect = DialectSpec {
        name: NAME.into(),
        path: "specs".into(),
        summary: "Tensor ops, as tt-mlir's frontends give them.".into(),
        cpp_namespace: "mlir::tt::ttir".into(),
        is_upstream: false,
        depends: [].into(),
        enums: [].into(),
    };
    all.dialects.insert(NAME.into(), dialect);
    (!all.ops.is_empty()).then_some(all)
}

fn no_rules() -> Routine<()> {
    Routine { steps: Vec::new(), value: () }
}

fn op_spec(model: &Model, op: &Op) -> OpSpec {
    let (signature, spec) = (&op.signature, model.spec(&op.spec));
    let port = |name: &str, arity: Arity, in_place: bool| {
        let port = Port { arity, ..Port::one(name, Constraint::tensor(Constraint::Any)) };
        port.effects(if in_place { &[Read, Write] } else { &[] })
    };
    let mut def = OpDef::new(&signature.full_name());
    def.operands =
        signature.operands.iter().map(|it| port(&it.name, it.arity, it.in_place)).collect();
    def.results = signature.results.iter().map(|it| port(&it.name, it.arity, false)).collect();
    def.attrs = signature.attrs.iter().map(attr).collect();
    // An op without a formula, or one that talks to other chips, may do anything.
    if op.formula.missing().is_none()
        && signature.in_place().is_empty()
        && !model.uses_builtin(op, &["collective", "random"])
    {
        def.traits.push(Trait::Pure);
    }
    OpSpec {
        def,
        path: spec.map(|it| it.path.clone()).unwrap_or_default(),
        summary: spec.map(|it| it.summary.clone()).unwrap_or_default(),
        verify: no_rules(),
        infer: None,
        methods: [].into(),
        folds: Vec::new(),
        cases: Vec::new(),
    }
}

/// A form that other dialects lack is any attribute here, and each export says more if it can.
fn attr(attr: &Attr) -> AttrDef {
    let kind = match &attr.ty.form {
        Form::Bool => AttrKind::Bool,
        Form::Integer(dtype) => AttrKind::Int(*dtype),
        Form::Float => AttrKind::Float(DType::F32),
        Form::Double => AttrKind::Float(DType::F64),
        Form::String => AttrKind::String,
        Form::Array(dtype) => AttrKind::Array(*dtype),
        Form::DenseArray(dtype) => AttrKind::DenseArray(*dtype),
        Form::Record(name, _) if dialect_of(name) == NAME => {
            AttrKind::Other(Constraint::symbol(&format!("#{name}"), &[]))
        }
        _ => AttrKind::Other(Constraint::Any),
    };
    let default = attr.default.as_ref().map(|value| attr.ty.attribute(value));
    AttrDef { name: attr.name.clone(), kind, optional: attr.optional, default }
}
