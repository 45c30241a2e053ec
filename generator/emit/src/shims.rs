//! tt-emule's shim headers, and the header that includes each under its guard.

use super::lanes::cpp;
use super::{File, notice, render};
use anyhow::Result;
use model::tile::{ARITHMETIC, COMMON, Declaration, Function, Kernel, WIRING};
use model::{Model, Spec};
use serde_json::json;
use sfpu::{Lane, Pattern, Source, Type};
use std::collections::{BTreeMap, BTreeSet};
use support::embed;
use text::Text;

pub const FOLDER: &str = "include/jit_hw";

/// An enum or a function.
pub struct Definition {
    pub header: String,
    pub name: String,
    pub text: String,
    /// Rather than an enum or an init, which only serve one.
    pub is_kernel: bool,
    /// Whether it needs the header [`ARITHMETIC`].
    pub uses_chip: bool,
}

#[derive(Default)]
pub struct Header<'a> {
    pub specs: Vec<&'a Spec>,
    includes: BTreeSet<&'a str>,
    definitions: Vec<Definition>,
}

fn kernels<'a>(model: &'a Model, spec: &Spec) -> impl Iterator<Item = &'a Kernel> + use<'a> {
    model.tiles.get(&spec.name).into_iter().flat_map(|path| path.kernels())
}

pub fn definitions(model: &Model, spec: &Spec) -> Result<Vec<Definition>> {
    let mut definitions = Vec::new();
    for (index, kernel) in kernels(model, spec).enumerate() {
        let mut define = |name: &Text, text, is_kernel| {
            let (header, name) = (kernel.api.header.clone(), name.value.clone());
            let uses_chip = is_kernel && kernel.program.uses_chip();
            definitions.push(Definition { header, name, text, is_kernel, uses_chip });
        };
        for (name, cases) in model.tiles[&spec.name].enums.iter().filter(|_| index == 0) {
            define(name, format!("enum class {} {{ {} }};\n", name.value, cases.join(", ")), false);
        }
        if kernel.pattern != Pattern::Composed {
            define(&kernel.api.init.name, init(kernel)?, false);
            define(&kernel.api.function.name, function(kernel)?, true);
        }
    }
    // Kernels may share an init.
    let mut seen = BTreeSet::new();
    definitions.retain(|it| seen.insert(it.name.clone()));
    Ok(definitions)
}

pub fn files(model: &Model) -> Result<Vec<File>> {
    let mut headers: BTreeMap<&str, Header> = BTreeMap::new();
    for spec in &model.specs {
        for path in BTreeSet::from_iter(kernels(model, spec).map(|it| it.api.header.as_str())) {
            headers.entry(path).or_default().add(model, spec, path, definitions(model, spec)?);
        }
    }
    let kernels = model.tiles.values().flat_map(|path| path.kernels());
    let guards = kernels.filter_map(|it| Some((it.api.guard.as_ref()?, &it.api.header)));
    let context = json!({ "notice": notice("specs/"), "guards": BTreeSet::from_iter(guards) });
    let wiring = render(embed!("templates/shims/wiring.h.tera"), &context);
    let texts = headers.iter().map(|(path, header)| {
        let origin = if let [only] = header.specs[..] { &only.path } else { "specs/" };
        (*path, header.text(path, &format!("// {}", notice(origin)), &[]))
    });
    let uses_chip = headers.values().any(|header| header.includes.contains(ARITHMETIC));
    let shared =
        uses_chip.then(|| (ARITHMETIC, Ok(arithmetic(&format!("// {}", notice("specs/"))))));
    let texts = texts.chain([(WIRING, wiring)]).chain(shared);
    texts.map(|(path, text)| Ok(File::generated(&format!("{FOLDER}/{path}"), text?))).collect()
}

/// The text of the header [`ARITHMETIC`].
pub fn arithmetic(banner: &str) -> String {
    format!("{banner}\n{}", embed!("support/cpp/vector_unit.h"))
}

impl<'a> Header<'a> {
    /// Takes those of the spec's `definitions` that belong at `path`.
    pub fn add(
        &mut self,
        model: &'a Model,
        spec: &'a Spec,
        path: &str,
        definitions: Vec<Definition>,
    ) {
        let own: Vec<_> = kernels(model, spec).filter(|it| it.api.header == path).collect();
        self.specs.extend((!own.is_empty()).then_some(spec));
        for kernel in own.iter().filter(|it| it.pattern == Pattern::Composed) {
            let all = model.tiles.values().flat_map(|path| path.kernels());
            let parts = all.filter(|part| kernel.called.contains(&part.api.tile.value));
            self.includes.extend(parts.map(|part| part.api.header.as_str()));
        }
        for definition in definitions.into_iter().filter(|it| it.header == path) {
            self.includes.extend(definition.uses_chip.then_some(ARITHMETIC));
            if self.definitions.iter().all(|it| it.name != definition.name) {
                self.definitions.push(definition);
            }
        }
        self.definitions.sort_by_key(|it| !it.text.starts_with("enum"));
    }

    /// `banner` opens the file, and each of `summaries` is a comment.
    pub fn text(&self, own_path: &str, banner: &str, summaries: &[&str]) -> Result<String> {
        let includes =
            [&COMMON].into_iter().chain(&self.includes).filter(|path| **path != own_path);
        let context = json!({
            "banner": banner, "summaries": summaries, "includes": Vec::from_iter(includes),
            "definitions": Vec::from_iter(self.definitions.iter().map(|it| &it.text)),
        });
        render(embed!("templates/shims/header.h.tera"), &context)
    }
}

fn declaration(Declaration { ty, name, default }: &Declaration) -> String {
    default.as_ref().map_or(format!("{ty} {name}"), |value| format!("{ty} {name} = {value}"))
}

/// On lines of its own, since tt-emule finds symbols by scanning lines.
fn head(function: &Function, arguments: Vec<String>) -> String {
    let template = match &function.template[..] {
        [] => String::new(),
        parameters => {
            format!("template <{}>\n", ir::join(parameters.iter().map(declaration), ", "))
        }
    };
    let ignored =
        function.trailing.iter().map(|it| format!("[[maybe_unused]] {}", declaration(it)));
    let arguments = ir::join(arguments.into_iter().chain(ignored), ", ");
    format!("{template}ALWI void {}({arguments})", function.name.value)
}

fn init(kernel: &Kernel) -> Result<String> {
    let init = &kernel.api.init;
    if kernel.pattern != Pattern::Seeded {
        return Ok(format!("{} {{}}\n", head(init, Vec::new())));
    }
    let head = head(init, vec!["uint32_t seed = 0".to_owned()]);
    render(
        embed!("templates/shims/seeded_init.h.tera"),
        &json!({ "name": init.name.value, "head": head }),
    )
}

fn function(kernel: &Kernel) -> Result<String> {
    let (api, symbol) = (&kernel.api, &kernel.api.function.name.value);
    let slots: Vec<_> = match api.inputs.len() {
        1 => vec!["idst".to_owned()],
        count => (0..count).map(|at| format!("idst{at}")).chain(["odst".to_owned()]).collect(),
    };
    // An attribute's name may be a word of C++, or of this function.
    let params = (0..api.params.len()).map(|at| {
        let unused = if kernel.program.reads(Source::Param(at)) { "" } else { "[[maybe_unused]] " };
        format!("{unused}uint32_t param{at}")
    });
    let mut arguments: Vec<_> =
        slots.iter().map(|slot| format!("uint32_t {slot}")).chain(params).collect();
    arguments.extend((kernel.pattern == Pattern::Running).then(|| "bool first = true".into()));
    let declared = api.function.template.iter().chain(&api.function.trailing);
    let taken = ir::join(declared.map(|it| &it.name).chain(&slots), " ")
        + &ir::join((0..api.params.len()).map(|at| format!(" param{at}")), "")
        + " i first stream";
    let (statements, result) = cpp::body(kernel, &taken, 2, &|ty, it| read(kernel, &slots, ty, it));
    let params =
        api.params.iter().map(|it| json!({ "name": it.name, "is_float": it.lane == Lane::Float }));
    let context = json!({
        "name": symbol, "init": api.init.name.value, "head": head(&api.function, arguments),
        "pattern": format!("{:?}", kernel.pattern), "is_float": api.lane == Lane::Float,
        "slots": slots, "params": Vec::from_iter(params), "statements": statements, "result": result,
    });
    render(embed!("templates/shims/kernel.h.tera"), &context)
}

fn read(Kernel { api, .. }: &Kernel, slots: &[String], ty: Type, source: Source) -> String {
    match source {
        Source::Input(at) if ty == Type::Int => format!("__emule_dst_load_i32({}, i)", slots[at]),
        Source::Input(at) => format!("__emule_compute_ctx().dst[{}][i]", slots[at]),
        Source::Param(at) => format!("__builtin_bit_cast({}, param{at})", cpp::type_name(ty)),
        Source::Approx => api.approx.as_deref().unwrap_or(api.function.approx()).to_owned(),
        Source::Dst32 => api.dst32.as_deref().unwrap_or(api.function.dst32()).to_owned(),
        Source::Blackhole => "vector_unit::blackhole".to_owned(),
        Source::Carry => format!("{}_carry[i % 32]", api.function.name.value),
        Source::First => "first && i < 32".to_owned(),
        Source::Random => "int32_t(stream)".to_owned(),
    }
}
