//! A TTNN op's entry: its workarounds and its library call.

use super::catalogue::support;
use backend::TtnnOp;
use backend::emit::{Arg, CppType, Language, LibraryCall, Param, Returns};
use formula::{Expr, Interpreter, Routine};
use ir::{Attribute, Memory, OpState, Result};
use model::live::{leak, leak_all, tensor_op};
use model::{Demand, Device, Library, LibraryArg, Model, Op, Target};
use sim::device::Workaround;
use sim::{Dynamic, Graph, Traced};

type Evaluate<'a, 'g> = &'a mut dyn FnMut(&Expr) -> Result<Dynamic<'g>>;

pub fn entry(model: &'static Model, name: &'static str, device: &'static Device) -> TtnnOp {
    let (op, library) = (&model.ops[name], &device.library.value);
    let cpp_types = leak_all(library.params.iter().map(|param| match &param.arg {
        LibraryArg::Value(_, ty) => cpp_type(ty),
        _ => CppType::Plain,
    }));
    TtnnOp {
        def: tensor_op(&model.ops, op),
        takes_device: library.takes_device(),
        workarounds: leak(workarounds(move |g, state| {
            after_steps((model, op), &device.workarounds, (g, state), |entries, value| {
                entries.iter().filter_map(|it| workaround(it, value).transpose()).collect()
            })
        })),
        library_call: leak(calling(move |g, state| {
            after_steps((model, op), &device.library, (g, state), |library, value| {
                library_call(model, library, cpp_types, value)
            })
        })),
        op_model: support(device.no_model.as_ref().or(op.formula.missing()).map(|it| &**it), ()),
    }
}

// These two give a closure its lifetimes.
fn workarounds<F: for<'g> Fn(&'g Graph, &OpState<Traced<'g>>) -> Result<Vec<Workaround>>>(
    f: F,
) -> F {
    f
}

fn calling<F: for<'g> Fn(&'g Graph, &OpState<Traced<'g>>) -> Result<LibraryCall<'g>>>(f: F) -> F {
    f
}

fn after_steps<'g, V, T>(
    (model, op): (&Model, &Op),
    routine: &'static Routine<V>,
    (g, state): (&'g Graph, &OpState<Traced<'g>>),
    then: impl FnOnce(&'static V, Evaluate<'_, 'g>) -> Result<T>,
) -> Result<T> {
    let (fields, interpreter) = (op.read_state(state)?, Interpreter::new(&model.ops, g));
    then(&routine.value, &mut interpreter.after(&routine.steps, &fields)?)
}

fn workaround(entry: &'static model::Workaround, value: Evaluate) -> Result<Option<Workaround>> {
    if let Some(when) = &entry.when
        && !value(when)?.get()?
    {
        return Ok(None);
    }
    let bare = match &entry.target {
        Target::Fault(effect) => Workaround::fault(effect),
        Target::EachResult => Workaround::each_result(),
        Target::Result(index) => Workaround::result(*index),
        Target::Operand(operand) => match value(operand)? {
            Dynamic::Absent => Workaround::operand([]),
            tensors => Workaround::operand(Interpreter::outputs(&tensors)?),
        },
    };
    entry.demands.iter().try_fold(bare, |it, demand| with_demand(it, demand, value)).map(Some)
}

pub fn with_demand(workaround: Workaround, demand: &Demand, value: Evaluate) -> Result<Workaround> {
    Ok(match demand {
        Demand::Tile => workaround.tile(),
        Demand::RowMajor => workaround.row_major(),
        Demand::Anywhere => workaround.anywhere(),
        Demand::DTypes(dtypes) => workaround.dtypes(&value(dtypes)?.get::<Vec<_>>()?),
        Demand::Memory("Host") => workaround.memory(Memory::Host),
        Demand::Memory("L1") => workaround.memory(Memory::L1),
        Demand::Memory(_) => workaround.memory(Memory::Dram),
        Demand::HeightSharded(cores) => workaround.height_sharded(value(cores)?.get()?)?,
    })
}

fn library_call<'g>(
    model: &'static Model,
    library: &'static Library,
    cpp_types: &'static [CppType],
    value: Evaluate<'_, 'g>,
) -> Result<LibraryCall<'g>> {
    let params = library.params.iter().zip(cpp_types).map(|(param, cpp)| {
        let arg = match &param.arg {
            LibraryArg::Value(expr, _) => Arg::Value(value(expr)?, cpp),
            LibraryArg::Constant(expr) => {
                let (python, cpp) = &model.types.constants[&value(expr)?.get::<String>()?];
                Arg::Constant { python, cpp }
            }
            LibraryArg::Struct(expr, ty) => Arg::structure(opaque(&value(expr)?)?, ty),
            LibraryArg::Absent => Arg::Absent,
            LibraryArg::ResultMemoryConfig => Arg::ResultMemoryConfig,
            LibraryArg::ResultDType => Arg::ResultDType,
            LibraryArg::ResultLayout => Arg::ResultLayout,
            &LibraryArg::Device { by_reference } => Arg::Device { by_reference },
        };
        let only = param.only.map(|language| match language {
            model::Language::Python => Language::Python,
            model::Language::Cpp => Language::Cpp,
        });
        Ok(Param { name: &param.name, keyword: param.is_keyword, only, arg })
    });
    let returns = match library.returns {
        "List" => Returns::List,
        "Tuple" => Returns::Tuple,
        "Variant" => Returns::Variant,
        _ => Returns::Tensor,
    };
    let Library { python, cpp, header, .. } = library;
    Ok(LibraryCall { python, cpp, header, returns, params: params.collect::<Result<_>>()? })
}

/// The attribute that the interpreter holds as its text, unless it is absent.
pub fn opaque(value: &Dynamic) -> Result<Option<Attribute>> {
    match value {
        Dynamic::Absent => Ok(None),
        _ => ir::parse_attribute(&value.get::<String>()?).map(Some),
    }
}

fn cpp_type(ty: &'static model::CppType) -> CppType {
    match ty {
        model::CppType::Plain => CppType::Plain,
        model::CppType::Float => CppType::Float,
        model::CppType::Double => CppType::Double,
        model::CppType::Int { name, dtype } => CppType::Int { name, dtype: *dtype },
        model::CppType::List { name, element, length, wrapped, templates } => CppType::List {
            name,
            element: leak(cpp_type(element)),
            length: *length,
            wrapped: *wrapped,
            templates: templates.as_ref().map(|texts| texts.each_ref().map(String::as_str)),
        },
    }
}
