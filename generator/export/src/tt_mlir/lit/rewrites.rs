//! Lit tests of an op's folds and fusions, and of the patterns that lead to it from StableHLO.

use super::super::definitions::Argument;
use super::super::fusing::Fusion;
use super::super::rewrites::Canonicalizer;
use super::super::{Export, Layer, Patch, composites::converts};
use super::{checked, file, label};
use anyhow::Result;
use heck::ToSnakeCase;
use ir::{Attribute, DType, TensorType};
use model::{Dialect, Evaluated, Op, Role, Run, Verdict};
use std::collections::BTreeMap;

const CHECK: &str = "FileCheck %s --input-file=%t";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    export.ops().for_each(|op| folds(export, op, patch));
    if let Some(op) = export.ttir.filter(|_| export.gains_folder()) {
        constants(export, op, patch);
    }
    super::promotion::add(export, patch);
    if export.has(Layer::Fusing) {
        fusions(export, patch);
    }
    if export.has(Layer::Composites) {
        composites(export, patch)?;
    }
    if export.has(Layer::Stablehlo) {
        stablehlo(export, patch)?;
    }
    Ok(())
}

fn folds(export: &Export, op: &Op, patch: &mut Patch) {
    let (name, written) = (&export.spec.name, Canonicalizer::of(export, op));
    let mut functions = Vec::new();
    for rewrite in export.rewrites(op).filter(|it| written.has(&it.name)) {
        let mut examples = export.samples.rewrites.iter().filter(|it| it.on == rewrite.on);
        let Some(example) = examples.find(|it| it.rewrite == rewrite.name) else {
            patch.note(format!("{name}: `{}` has no lit test; give it an `example` that no other fold changes further", rewrite.name));
            continue;
        };
        let lacks = |argument: &Argument| {
            argument.is_device() && !example.function.contains("ttnn.get_device")
                || argument.is_page_layout() && !example.function.contains("#ttnn.layout<")
        };
        let mut used = export
            .definitions
            .ops
            .iter()
            .filter(|it| example.function.contains(&format!("\"{}\"", it.0)));
        if let Some(lacking) = used.find_map(|it| it.1.arguments.iter().find(|it| lacks(it))) {
            patch.note(format!(
                "{name}: `{}` has no lit test, since its example lacks the tree's `{}`",
                rewrite.name, lacking.name
            ));
            continue;
        }
        // The tree may rewrite an op that only gives an operand, as it turns `lt` into `gt`.
        let made = &example.ops[example.kept..];
        let kept = example.ops[..example.kept]
            .iter()
            .map(|it| if *it == op.def.name { it } else { "{{.*}}" });
        let takes_device = |name: &String| {
            let definition = export.definitions.ops.get(name.as_str());
            definition.is_some_and(|it| it.arguments.iter().any(|it| it.is_device()))
        };
        let device = made.iter().any(takes_device).then_some("ttnn.get_device");
        let left = device.into_iter().chain(kept).chain(made.iter().map(String::as_str));
        let left = left.map(|op| format!("CHECK-NEXT: \"{op}\""));
        let checks = [label(&example.function)].into_iter().chain(left);
        let checks: Vec<_> = checks.chain(["CHECK-NEXT: return".into()]).collect();
        functions.push(checked(&example.function, &checks));
    }
    if !functions.is_empty() {
        let is_ttir = op.signature.dialect == Dialect::Ttir;
        let folder = if is_ttir { "TTIR/canonicalize" } else { "TTNN/Canonicalizer" };
        let device = if is_ttir { "" } else { " --ttcore-register-device" };
        patch.create(
            &format!("test/ttmlir/Dialect/{folder}/{name}_patterns.mlir"),
            file(&[&format!("ttmlir-opt{device} --canonicalize -o %t %s"), CHECK], functions),
        );
    }
}

/// One function for each dtype of the cases.
fn constants(export: &Export, op: &Op, patch: &mut Patch) {
    let (name, mut functions) = (&export.spec.name, BTreeMap::new());
    let accepted = export.spec.runs.iter().filter(|it| matches!(it.verdict, Verdict::Accepted(_)));
    // No wider type is folded.
    let narrow = accepted.filter(|it| it.results.iter().all(|ty| ty.dtype().bits() <= 32));
    for Evaluated { run, operands, result } in
        narrow.filter_map(|it| it.on_constants(&export.model.ops, op))
    {
        let (dtype, mut checks) = (result.dtype(), vec![format!("CHECK-NOT: \"{}\"", op.def.name)]);
        // The last digit of a wider float depends on the machine's math library.
        let is_exact = !dtype.is_float() || dtype == DType::Bf16;
        checks.push(match Attribute::Elements(result.into()) {
            values if is_exact => format!("CHECK: {values}"),
            _ => "CHECK: \"ttir.constant\"".to_owned(),
        });
        checks.push("CHECK-NEXT: return".to_owned());
        let case = super::function(export, &Run { name: dtype.to_string(), ..run });
        let (head, body) = case.split_once('\n').unwrap_or_default();
        let (symbol, ty) = (head.split('(').next(), head.rsplit(") ").next());
        let mut function = format!("{}() {}\n", symbol.unwrap_or(head), ty.unwrap_or(head));
        for (index, values) in operands.into_iter().enumerate() {
            let ty = TensorType::new(values.shape().to_vec(), dtype);
            let values = Attribute::Elements(values.into());
            function += &format!(
                "  %arg{index} = \"ttir.constant\"() <{{value = {values}}}> : () -> {ty}\n"
            );
        }
        checks.insert(0, label(&function));
        functions.entry(dtype.name()).or_insert(checked(&(function + body), &checks));
    }
    if functions.is_empty() {
        let wanted = "a case whose operands have the result's dtype";
        return patch.note(format!("{name}: its folder has no lit test; give it {wanted}"));
    }
    patch.create(
        &format!("test/ttmlir/Dialect/TTIR/canonicalize/{name}_constants.mlir"),
        file(&["ttmlir-opt --canonicalize -o %t %s", CHECK], functions.into_values()),
    );
}

/// The op that fusions and StableHLO patterns make, and what else its line must have.
fn made<'a>(export: &Export<'a>) -> (&'a str, Option<String>) {
    match export.makes_composite() {
        true => (
            "ttcore.composite",
            Some(format!("CHECK-SAME: composite_name = \"{}\"", export.spec.name)),
        ),
        false => (&export.spec.op, None),
    }
}

/// For each form of the formula, the first case on floats of one type that the device op takes.
fn fusions(export: &Export, patch: &mut Patch) {
    let (spec, fusion, mut functions) = (export.spec, Fusion::of(export), BTreeMap::new());
    let is_fit = |run: &&Run| {
        let types = run.operands.iter().flatten().map(|it| &it.ty).chain(&run.results);
        let dtypes = Vec::from_iter(types.map(|it| it.dtype()));
        let Verdict::Accepted(device_ops) = &run.verdict else { return false };
        dtypes.iter().all(|it| it.is_float() && *it == dtypes[0])
            && spec.device.as_ref().is_none_or(|it| device_ops.contains(it))
    };
    for spelled in &export.samples.spellings {
        let run = spec.runs.iter().find(|it| it.name == spelled.case).filter(is_fit);
        let own = &export.model.ops[&spec.op];
        if let Some(name) = run.and_then(|it| fusion.form_of(own, spelled.spelling, it)) {
            let function = format!("func.func @{}{}", name.to_snake_case(), spelled.function);
            let (op, more) = made(export);
            let checks = [label(&function), format!("CHECK: %[[FUSED:.*]] = \"{op}\"(%arg0")];
            let returned = "CHECK-NEXT: return %[[FUSED]]".to_owned();
            let checks = Vec::from_iter(checks.into_iter().chain(more).chain([returned]));
            functions.entry(name).or_insert(checked(&function, &checks));
        }
    }
    if !functions.is_empty() {
        patch.create(
            &format!("test/ttmlir/Dialect/TTIR/fusing/{}_formula.mlir", spec.name),
            file(&["ttmlir-opt --ttir-fusing -o %t %s", CHECK], functions.into_values()),
        );
    }
}

fn stablehlo(export: &Export, patch: &mut Patch) -> Result<()> {
    let (spec, mut functions) = (export.spec, Vec::new());
    for entry in export.forms(Role::StableHlo).filter(|it| converts(export, it)) {
        for run in entry.examples(&spec.runs) {
            let name = format!("{}_{}", entry.name.value.to_snake_case(), functions.len() + 1);
            let function = emit::composite_cases::native_function(&name, entry, run)?;
            let (op, more) = made(export);
            let own = entry.is_direct.then(|| [format!("CHECK: \"{op}\"")].into_iter().chain(more));
            let gone = format!("CHECK-NOT: {}", entry.name.value);
            let checks = [label(&function), gone.clone()]
                .into_iter()
                .chain(own.into_iter().flat_map(|it| it.chain([gone.clone()])));
            functions.push(checked(&function, &Vec::from_iter(checks)));
        }
    }
    let path = format!("test/ttmlir/Conversion/StableHLOToTTIR/to_{}.mlir", spec.name);
    if !functions.is_empty() && export.is_adopted && export.tree.read(&path)?.is_some() {
        patch.note(format!("{}: the tree keeps its {path}", spec.name));
    } else if !functions.is_empty() {
        let text = file(&["ttmlir-opt --convert-stablehlo-to-ttir -o %t %s", CHECK], functions);
        patch.create(&path, format!("// REQUIRES: stablehlo\n{text}"));
    }
    Ok(())
}

fn composites(export: &Export, patch: &mut Patch) -> Result<()> {
    let (spec, mut functions) = (export.spec, Vec::new());
    for composite in export.forms(Role::Composite) {
        for run in composite.examples(&spec.runs) {
            let name = format!(
                "{}_{}",
                composite.name.value.to_snake_case(),
                run.name.trim_start_matches("case_")
            );
            let function = emit::composite_cases::function(&name, composite, run)?;
            let Some(call) = function.lines().find(|line| line.contains("stablehlo.composite"))
            else {
                continue;
            };
            // A composite must name a function of its own type, which may be only declared.
            let (inputs, outputs) = call
                .rsplit_once(" : (")
                .and_then(|(_, ty)| ty.split_once(") -> "))
                .unwrap_or_default();
            let function = function.replacen(
                call,
                &call.replacen("name = \"", &format!("decomposition = @{name}_impl, name = \""), 1),
                1,
            );
            let checks = [
                label(&function),
                format!("CHECK: \"{}\"", spec.op),
                "CHECK-NOT: stablehlo.composite".to_owned(),
            ];
            functions.push(format!(
                "{}func.func private @{name}_impl({inputs}) -> {outputs}\n",
                checked(&function, &checks)
            ));
        }
    }
    if !functions.is_empty() {
        let text =
            file(&["ttmlir-opt --legalize-stablehlo-composite-to-ttir -o %t %s", CHECK], functions);
        patch.create(
            &format!("test/ttmlir/Conversion/StableHLOToTTIR/composite/test_{}.mlir", spec.name),
            format!("// REQUIRES: stablehlo\n{text}"),
        );
    }
    Ok(())
}
