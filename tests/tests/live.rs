//! `opsmith try` gives what the compiled crate gives, on random variants of every op's cases.
//!
//! `OPSMITH_SEED` picks other variants, and `OPSMITH_VARIANTS` how many there are of each op.

use backend::view::View;
use generated::CATALOGUE;
use rayon::prelude::*;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

const SEPARATOR: &str = "// -----\n";
const DTYPES: [&str; 9] = ["bf16", "f32", "f16", "i32", "si32", "ui32", "ui8", "i64", "i1"];

struct Random(u64);

impl Random {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % count
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())].clone())
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// What stands between each `open` and the next `close`.
fn between(text: &str, open: &str, close: &str) -> Vec<Range<usize>> {
    let starts = text.match_indices(open).map(|(at, _)| at + open.len());
    starts.filter_map(|start| Some(start..start + text[start..].find(close)?)).collect()
}

/// Changes one word of a tensor type, in every type or in all that look like that one.
fn retyped(function: &str, random: &mut Random) -> Option<String> {
    let types = between(function, "tensor<", ">");
    let chosen = &function[random.pick(&types)?];
    let old = random.pick(&Vec::from_iter(chosen.split('x')))?;
    let new = match old.parse::<usize>() {
        Ok(size) => random.pick(&[0, 1, 2, 3, 5, 32, 33, size + 1, size / 2])?.to_string(),
        Err(_) if DTYPES.contains(&old) => random.pick(&DTYPES)?.to_owned(),
        Err(_) => return None,
    };
    let (is_everywhere, mut text) = (random.below(4) > 0, function.to_owned());
    for range in
        types.into_iter().rev().filter(|it| is_everywhere || function[it.clone()] == *chosen)
    {
        let words = function[range.clone()].split('x').map(|it| if it == old { &new } else { it });
        text.replace_range(range, &ir::join(words, "x"));
    }
    Some(text)
}

/// Changes a number, a bool or a name among the op's attributes.
fn reattributed(function: &str, random: &mut Random) -> Option<String> {
    let range = between(function, "<{", "}>").pop()?;
    let mut words: Vec<_> =
        function[range.clone()].split_inclusive([' ', ',', '[', ']', '>']).collect();
    let at = random.below(words.len());
    let old = words[at].trim_end_matches([' ', ',', '[', ']', '>']);
    let new = match (old, old.parse::<i64>()) {
        (_, Ok(number)) => {
            random.pick(&[0, 1, -1, 2, 7, number + 1, number - 1, -number])?.to_string()
        }
        ("true", _) => "false".to_owned(),
        ("false", _) => "true".to_owned(),
        ("i32", _) => "i64".to_owned(),
        _ if old.parse::<f64>().is_ok() => {
            random.pick(&["0.0", "-1.5", "0.1", "300.0"])?.to_owned()
        }
        _ if words.get(at + 1) == Some(&"= ") && random.below(3) == 0 => format!("no_{old}"),
        _ => return None,
    };
    let changed = words[at].replacen(old, &new, 1);
    words[at] = &changed;
    Some([&function[..range.start], &words.concat(), &function[range.end..]].concat())
}

/// Gives a single result the shape that the verifier wants, so that most variants get past it.
fn repaired(function: &str) -> Option<String> {
    let message = backend::verify(&ir::parse(function).ok()?, &CATALOGUE).err()?.message;
    let shapes = message.split_once("the result has shape")?.1;
    let sizes = |range: Range<usize>| {
        shapes[range].split_terminator(", ").map(|size| format!("{size}x")).collect::<String>()
    };
    let [old, new] = between(shapes, "[", "]").try_into().map(|it: [_; 2]| it.map(sizes)).ok()?;
    let places = ["-> tensor<", "return %0 : tensor<"].into_iter();
    Some(places.fold(function.to_owned(), |text, it| {
        text.replace(&format!("{it}{old}"), &format!("{it}{new}"))
    }))
}

fn variants() -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../generated/tests/lit");
    let (mut random, mut variants) = (Random(setting("OPSMITH_SEED", 1)), Vec::new());
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    files.retain(|file| !file.to_string_lossy().ends_with(".invalid.mlir"));
    files.sort();
    for file in files {
        let text = std::fs::read_to_string(file).unwrap();
        let bodies = between(&text, "\nfunc.func", "\n}");
        for _ in 0..setting("OPSMITH_VARIANTS", 3) {
            let Some(body) = random.pick(&bodies) else { break };
            let mut function = format!("func.func{}\n}}\n", &text[body]);
            for _ in 0..=random.below(2) {
                let change = random.pick(&[retyped, reattributed]).unwrap();
                let changed = (0..8).find_map(|_| change(&function, &mut random));
                function = changed.unwrap_or(function);
            }
            variants.push(repaired(&function).unwrap_or(function));
        }
    }
    variants
}

/// Holds the two against each other, and gives the modules that have those views.
fn compare(modules: &[String], views: &[View]) -> Vec<String> {
    let (file, text) =
        (tempfile::NamedTempFile::with_suffix(".mlir").unwrap(), modules.join(SEPARATOR));
    std::fs::write(&file, &text).unwrap();
    let (path, names) =
        (file.path().to_str().unwrap(), ir::join(views.iter().map(|it| it.name()), ","));
    let mut command = Command::new(env!("CARGO"));
    command.args([
        "run",
        "--quiet",
        "--profile=test",
        "-p",
        "generator",
        "--",
        "try",
        path,
        "--emit",
        &names,
    ]);
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let printed: Vec<_> = stdout.split(SEPARATOR).collect();
    assert_eq!(printed.len(), modules.len(), "{stderr}");

    let compiled = ir::split_input(&text).into_par_iter().map(|module| {
        let module = module?;
        backend::verify(&module, &CATALOGUE)?;
        let texts = views.iter().map(|view| view.of(&module, &CATALOGUE, Default::default()));
        Ok(texts.collect::<ir::Result<Vec<_>>>()?.join("\n"))
    });
    let compiled: Vec<ir::Result<String>> = compiled.collect();
    let mut complaints = stderr.lines().filter(|line| line.starts_with(path));
    let mut differences = Vec::new();
    for ((module, printed), compiled) in modules.iter().zip(&printed).zip(&compiled) {
        let tried =
            if printed.is_empty() { complaints.next().unwrap_or_default() } else { printed };
        let compiled = compiled.clone().unwrap_or_else(|error| error.in_file(path));
        if tried != compiled {
            let (tried, compiled) = tried
                .lines()
                .zip(compiled.lines())
                .find(|(a, b)| a != b)
                .unwrap_or((tried, &compiled));
            differences
                .push(format!("{module}try:      {tried:.400}\ncompiled: {compiled:.400}\n"));
        }
    }
    assert!(differences.is_empty(), "{names} differs on:\n{}", differences.join("\n"));
    let passed = modules.iter().zip(compiled).filter(|(_, compiled)| compiled.is_ok());
    let passed: Vec<_> = passed.map(|(module, _)| module.clone()).collect();
    println!("{names}: {} of {} modules", passed.len(), modules.len());
    passed
}

#[test]
fn try_equals_the_compiled_crate() {
    let all = variants();
    let valid = compare(&all, &[View::Ttir]);
    let lowered = compare(&valid, &[View::Ttnn, View::Python, View::Cpp]);
    let computed = compare(&lowered, &[View::Values]);
    let on_the_cpu = compare(&valid, &[View::Linalg]);
    compare(&valid, &[View::Ttkernel]);
    // Equal errors alone would prove little, and so would no errors.
    assert!(computed.len().min(on_the_cpu.len()) > all.len() / 3);
    assert!(all.len() - valid.len() > all.len() / 10);
}
