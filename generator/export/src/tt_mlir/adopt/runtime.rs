//! The spec's call of the library in place of an adopted op's runtime. It reads the table as stored
//! programs have it.

use super::super::call::{Argument, Held, LibraryCall, Stored, field};
use super::super::family::Member;
use super::super::{Export, Patch, flatbuffer, runtime};
use super::likeness::{Code, Comparison, Differences};
use super::stored::{Grown, callers, include, own_table};
use super::verifier::delete_helpers;
use super::{removed, signature};
use crate::cpp_edit::{Editor, Excerpt};
use anyhow::{Context, Result, bail, ensure};
use ir::Arity;

const TENSOR: &str = "tt.target.ttnn.TensorRef";
/// The result's `TensorRef`, or the program's context, says the same as a field of these types.
const REDUNDANT: [&str; 4] = ["MemoryConfig", "DataType", "TensorLayout", "DeviceRef"];

pub fn replace(export: &Export, patch: &mut Patch) -> Result<Differences> {
    let Some((op, device)) = export.ttnn else { return Ok(Vec::new()) };
    if stays_in_family(export)? {
        return Ok(Vec::new());
    }
    signature::ensure_readable(export, op)?;
    let Some((table, name)) = own_table(export, &export.definitions.class(&op.signature))? else {
        runtime::add(export, patch)?;
        return Ok(vec![format!("{} shares its table, and would get one of its own", op.def.name)]);
    };
    let mut call = LibraryCall::new(export, (op, device))?;
    let functions = callers(export, &name)?;
    let mut runs = functions.iter().filter(|it| it.head().has("void run("));
    let old = runs.next().with_context(|| format!("the runtime has no `run` for {name}"))?;
    let fields = fields(&table);
    let read = bind(export, &mut call, &fields).with_context(|| table.place())?;
    let is_dropped = |(name, ty): &&(String, String)| {
        functions.iter().any(|it| Editor::new(&it.text).has(&format!("op->{name}(")))
            && !read.contains(name)
            && !REDUNDANT.iter().any(|it| ty.contains(it))
            && !removed(export, op).contains(&&**name)
    };
    if let Some((name, _)) = fields.iter().find(is_dropped) {
        bail!("{}: it reads `{name}`, which the spec does not pass", old.place());
    }

    call.class = name.clone();
    delete_helpers(export, old, patch)?;
    let function = runtime::function(&call)?;
    let comparison = Comparison { export, op, code: Code::Runtime };
    let differences = comparison.of_runtimes((old, &functions), &function);
    let converts = function.replace("::utils::", "").contains("utils::");
    patch.amend(&format!("{name} runtime"), old, function);
    for header in
        runtime::headers(&call)?.into_iter().filter(|it| converts || *it != runtime::CONVERSIONS)
    {
        include(export, &old.path, &format!("#include \"{header}\""), patch)?;
    }
    // The tree that makes the same call has its header already.
    if !differences.is_empty() {
        runtime::add_library(export, &call, patch);
    }
    Ok(differences)
}

/// Whether the op has the case in a shared table that a new op of its family would get.
pub fn stays_in_family(export: &Export) -> Result<bool> {
    Member::if_new(export).map_or(Ok(false), |it| it.has_runtime_in(export.tree))
}

/// The name and the type of each field that is not deprecated.
fn fields(table: &Excerpt) -> Vec<(String, String)> {
    let tokens = Editor::new(&table.text).tokens;
    let field = |tokens: &[&str]| match tokens {
        [name, ":", ty @ ..] if !ty.contains(&"deprecated") => {
            Some((name.to_string(), ty.concat()))
        }
        _ => None,
    };
    tokens.split(|it| ["{", ";"].contains(it)).filter_map(field).collect()
}

/// Finds a field for everything that the call reads, and gives their names.
fn bind(
    export: &Export,
    call: &mut LibraryCall,
    fields: &[(String, String)],
) -> Result<Vec<String>> {
    let (signature, mut read) = (call.signature, Vec::new());
    let type_of = |name: &str| fields.iter().find(|it| it.0 == name).map(|it| &*it.1);
    if !signature.results.is_empty() {
        let (name, ty) = if call.has_one_result() {
            ("out", TENSOR.to_owned())
        } else {
            ("outputs", format!("[{TENSOR}]"))
        };
        ensure!(type_of(name) == Some(&ty), "the table has no `{name}` for the op's results");
        read.push(name.to_owned());
    }
    // An operand that has another name there must be the only one that is left.
    let tensors = fields.iter().filter(|it| it.1.contains(TENSOR) && !read.contains(&it.0));
    let is_operand = |name: &str| signature.operands.iter().any(|it| field(&it.name) == name);
    let spare = Vec::from_iter(tensors.map(|it| &it.0).filter(|it| !is_operand(it)));
    let unnamed = signature.operands.iter().filter(|it| type_of(&field(&it.name)).is_none());
    match (&Vec::from_iter(unnamed)[..], &spare[..]) {
        ([], _) => {}
        ([operand], [name]) => _ = call.renamed.insert(operand.name.clone(), (*name).clone()),
        ([operand, ..], _) => bail!("the table has no field `{}`", operand.name),
    }
    for operand in &signature.operands {
        let name = call.field_of(&operand.name);
        let is_list = type_of(&name).is_some_and(|it| it.starts_with('['));
        ensure!(is_list == (operand.arity == Arity::Variadic), "`{name}` does not fit the operand");
        read.push(name);
    }

    let grown = Grown::of(export)?;
    let added = Vec::from_iter(grown.iter().flat_map(Grown::added).map(|it| &it.name));
    let is_missing =
        |stored: &Stored| !added.contains(&&stored.name) && type_of(&field(&stored.name)).is_none();
    // A config that the table lacks is always the spec's default.
    let mut fixed = Vec::new();
    for (_, argument) in &mut call.arguments {
        if let Argument::Config(index, default, _) = argument
            && is_missing(&call.stored[*index])
        {
            fixed.push(call.stored[*index].name.clone());
            *argument = Argument::Literal(default.take().unwrap_or("std::nullopt".into()));
        }
    }
    for stored in
        call.stored.iter_mut().filter(|it| !added.contains(&&it.name) && !fixed.contains(&it.name))
    {
        let (name, ours) = (field(&stored.name), flatbuffer::schema_type(stored).replace(' ', ""));
        let theirs = type_of(&name).filter(|_| stored.is_attribute());
        let theirs = theirs.with_context(|| format!("stored programs do not hold `{name}`"))?;
        ensure!(
            kind(theirs) == kind(&ours),
            "stored programs hold `{name}` as {theirs}, and the spec as {ours}"
        );
        // Two ops of one file would each define its conversion.
        ensure!(
            !matches!(stored.held, Held::Struct(_)),
            "only the tree's own code converts `{name}`"
        );
        stored.is_of_other_integers = theirs != ours;
        read.push(name);
    }
    call.places_as_result = true;
    Ok(read)
}

/// A field's type without what the C++ that reads it need not know.
fn kind(ty: &str) -> (bool, &str, bool) {
    let (ty, default) = ty.split_once('=').unwrap_or((ty, ""));
    let name = ty.trim_matches(['[', ']']).rsplit('.').next().unwrap_or_default();
    let is_integer = ["int", "long", "short", "byte"]
        .contains(&name.trim_start_matches('u').trim_end_matches(|it: char| it.is_ascii_digit()));
    let name = match name {
        _ if is_integer => "int",
        "float32" => "float",
        "float64" => "double",
        other => other,
    };
    (ty.starts_with('['), name, default == "null")
}
