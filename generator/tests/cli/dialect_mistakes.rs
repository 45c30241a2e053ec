//! Each kind of mistake in a dialect, with its message and its place.

use crate::scratch::{Scratch, edited};

const TOY: &str = r#"summary = "A toy."
[enums.mode]
cases = ["up", "down"]

[types.box]
params = [{ name = "size", type = "i64" }]
verify = [{ that = "size > 0", error = "is empty" }]

[interfaces.Sized]
attrs = [{ name = "step", type = "i32" }]
methods = [{ name = "weight", type = "int" }]

[ops.grow]
summary = "Grow."
operands = [{ name = "input", type = "!toy.box" }]
attrs = [{ name = "step", type = "i32" }, { name = "mode", type = "mode", default = "up" }]
results = [{ name = "output", same_as = "input" }]
traits = ["Pure", "Sized"]
format = "$input attr-dict `:` type($input)"
methods = { weight = "2" }
verify = [{ that = "step < type(input).size", error = "is too large" }]

[ops.scope]
summary = "Hold."
regions = ["body"]
traits = ["NoTerminator"]

[ops.make]
summary = "Make."
results = [{ name = "made", type = "int" }]
cases = [{ ir = '%0 = "toy.make"() : () -> i8' }]

[passes.merge]
summary = "Merge."
options = [{ name = "most", type = "i64", default = 3 }]

[[passes.merge.patterns]]
name = "twice"
on = "grow"
when = "let Some(first) = producer(input, toy::grow) && step < most"
becomes = "toy::grow(first.input, first.step + step)"
"#;

const FORMAT: &str = "$input attr-dict `:` type($input)";
const RULE: &str = "step < type(input).size";
const BECOMES: &str = "toy::grow(first.input, first.step + step)";
const TRAITS: &str = r#"["Pure", "Sized"]"#;
const MADE: &str = r#"{ name = "made", type = "int" }"#;
const MERGE: &str = r#"summary = "Merge.""#;
const HOLD: &str = r#"summary = "Hold.""#;

fn errors(text: &str) -> String {
    let scratch = Scratch::empty();
    scratch.write("specs/toy/dialect.toml", text);
    scratch.fail(&["generate"])
}

/// Puts `new` in place of `old`. The one error must point where `new` has a `§`, if it has one.
#[track_caller]
fn check(old: &str, new: &str, expected: &[&str]) {
    let marked = edited(TOY, old, new);
    let shown = errors(&marked.replace('§', ""));
    let place = marked.split_once('§').map(|(before, _)| {
        let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
        format!("specs/toy/dialect.toml:{}:{column}\n", before.split('\n').count())
    });
    for part in expected.iter().copied().chain(place.as_deref()).chain(["have 1 mistake"]) {
        assert!(shown.contains(part), "no `{part}` in:\n{shown}");
    }
}

/// The same for lines that are added after `anchor`.
#[track_caller]
fn added(anchor: &str, lines: &str, expected: &[&str]) {
    check(anchor, &format!("{anchor}\n{lines}"), expected);
}

#[test]
fn mistakes_in_a_dialect() {
    let head = |lines, expected: &[&str]| added(r#"summary = "A toy.""#, lines, expected);
    head("§typse = {}", &["unknown key `typse`", "did you mean `types`?"]);
    head(r#"cpp_namespace = §"a::new""#, &["`new` cannot name this namespace"]);
    head(r#"cpp_namespace = §"a.b""#, &["expected a name, such as `outer::inner`"]);
    head(r#"depends = [§"arithh"]"#, &["unknown dialect `arithh`", "did you mean `arith`?"]);
    head("version = §2", &["reads specs of version 1"]);
    head("[types.§Token]", &["in lower case"]);
    head("[traits.§linear]", &["in camel case"]);
    head("[traits.§Pure]", &["the word is reserved"]);
    head("[types.mode]", &["toy has two things named `Mode`"]);
    head("[enums.e]\ncases = §[\"a\", \"A\"]", &["distinct names"]);
    head("[types.t]\nparams = [{ name = §\"p\", type = \"unit\" }]", &["a parameter cannot be"]);
    head("[ops.§Big]", &["`Big` cannot name an op"]);
    head("[ops.§mod]", &["the word is reserved"]);
    head("[ops.a1]\nsummary = \"A.\"\n[ops.§a_1]", &["`a_1` is defined twice"]);
    check(r#""size > 0""#, r#""Box(1) == i8""#, &["these rules cannot make"]);
    check(r#"type = "int" }]"#, r#"type = §"itn" }]"#, &["unknown type `itn`", "`int`"]);
}

#[test]
fn mistakes_between_dialects() {
    let fail = |path: &str, text: &str| {
        let scratch = Scratch::empty();
        scratch.write("specs/toy/dialect.toml", TOY);
        scratch.write(path, text);
        scratch.fail(&["check"])
    };
    assert!(fail("specs/arith/dialect.toml", "").contains("say `upstream = true`"));
    assert!(fail("specs/std/dialect.toml", "").contains("`std` cannot name a dialect"));
    let pass = "[passes.merge]\nsummary = \"Again.\"\nfold = true";
    assert!(fail("specs/zoo/dialect.toml", pass).contains("defines --merge too"));
    let upstream = "upstream = true\n[traits.Mine]";
    assert!(fail("specs/cf/dialect.toml", upstream).contains("in an upstream dialect"));
    assert!(fail("specs/toy/grow.toml", "").contains("`grow` is defined twice"));
}

#[test]
fn mistakes_in_ports_and_attributes() {
    let typed = |ty: &str, expected: &[&str]| {
        check(MADE, &format!(r#"{{ name = "made", type = {ty} }}"#), expected);
    };
    typed(r#""§!toy.bxo""#, &["has no !toy.bxo", "did you mean `!toy.box`?"]);
    typed(r#""§box""#, &["expected a type", "did you mean `!toy.box`?"]);
    typed(r#""i8 | §flaot""#, &["did you mean `float`?"]);
    typed(r#""!toy.box<§1.5>""#, &["is not an i64"]);
    typed("§[]", &["at least one type"]);
    typed(&format!("\"{}\"", "tensor_of<".repeat(30)), &["nests at most 20"]);
    check(MADE, r#"§{ name = "made", optional = true, variadic = true }"#, &["cannot be both"]);
    check(MADE, r#"{ name = §"op" }"#, &["the word is reserved"]);
    check(MADE, r#"{ name = "made", effects = §"raed" }"#, &["did you mean `read`?"]);
    check(MADE, r#"{ name = "a", infer = §"i8" }, "b""#, &["infers all its results or none"]);
    check(MADE, r#"{ name = "a", infer = "§1" }"#, &["expected type, found int"]);
    check(MADE, r#""a", { name = §"a" }"#, &["toy.make has two things named `a`"]);
    check(MADE, r#"{ name = "a", same_as = §"a" }"#, &["does not lead to a port"]);
    let many = r#"{ name = "a", variadic = true }, { name = "b", same_as = §"a" }"#;
    check(MADE, many, &["neither optional nor variadic"]);
    check(r#"same_as = "input""#, r#"same_as = §"inptu""#, &["did you mean `input`?"]);
    check(
        r#"same_as = "input""#,
        r#"same_as = "input", infer = "uses(input); i8""#,
        &["expected `let`"],
    );
    let looks = r#"same_as = "input", infer = "if §uses(input) > 0 { i8 } else { i1 }""#;
    check(r#"same_as = "input""#, looks, &["from types and attributes alone"]);
    check(r#"type = "mode""#, r#"type = §"mdoe""#, &["unknown type `mdoe`", "`mode`"]);
    check(r#"default = "up""#, r#"default = §"upp""#, &["did you mean `up`?"]);
    let attr = |entry: &str, expected| {
        added(HOLD, &format!("attrs = [{{ name = \"a\", {entry} }}]"), &[expected])
    };
    attr(r#"type = "i8", default = §256"#, "256 does not fit in i8");
    attr(r#"type = "unit", default = §true"#, "takes no default");
    attr(r#"type = "type", of = "int", default = §"f32""#, "expected a type that is int");
    attr(r#"type = "i8", of = §"int""#, "`of` has no meaning");
    check(r#"["body"]"#, r#"[{ name = "body", ends_with = §"mkae" }]"#, &["did you mean `make`?"]);
    check(HOLD, "", &["missing key `summary`"]);
}

#[test]
fn mistakes_in_traits_and_methods() {
    let scoped = |traits: &str, expected| check(r#"["NoTerminator"]"#, traits, &[expected]);
    check(TRAITS, r#"["Pure", §"Size"]"#, &["unknown trait `Size`", "did you mean `Sized`?"]);
    scoped(r#"[§"HasParent<scop>"]"#, "did you mean `scope`?");
    scoped(r#"[§"HasParent<scope, make>"]"#, "expected `HasParent<op>` or");
    scoped(r#"[§"Pure<scope>"]"#, "`Pure` takes no ops");
    scoped("§[\"Pure\"]\neffects = \"read\"", "a `Pure` op has no effects");
    scoped(r#"["FunctionLike"]"#, "`regions` has no meaning for a `FunctionLike` op");
    scoped("§[\"Sized\"]\nmethods = { weight = \"1\" }", "to have an attribute `step`");
    scoped("[\"Symbol\"]\nattrs = [{ name = §\"sym_name\", type = \"string\" }]", "leave it out");
    added(r#"summary = "Make.""#, r#"traits = §["SymbolTable"]"#, &["has one region"]);
    added(r#"summary = "Make.""#, r#"traits = §["Symbol"]"#, &["a `Symbol` has no results"]);
    check(r#"{ weight = "2" }"#, "{}", &["toy.Sized needs toy.grow to give `weight`"]);
    check(r#"{ weight = "2" }"#, r#"{ §wieght = "2" }"#, &["did you mean `weight`?"]);
    check(r#"weight = "2""#, r#"weight = "§true""#, &["expected int, found bool"]);
    check(r#"weight = "2""#, r#"weight = "op.§weight""#, &["a method cannot read a method"]);
}

#[test]
fn mistakes_in_formats() {
    let format = |new: &str, expected| check(FORMAT, new, &[expected]);
    format("§$inptu attr-dict", "did you mean `$input`?");
    format("$input §attr-dcit", "did you mean `attr-dict`?");
    format("type(§$otput)", "did you mean `$output`?");
    format("§$input", "lacks `attr-dict` and the type of `input`");
    format("$input §$input", "has `input` twice");
    format("§`a b`", "a literal is a keyword");
    format("§`a", "never closed");
    format("type($input§", "expected `)`");
    format("§^", "expected a literal");
    format("§($mode)?", "needs one anchor");
    format("§($input^)?", "this anchor is always there");
    format("§($mode^ $input)?", "holds only what may be absent");
    let other = |keys: &str, format: &str, expected| {
        added(HOLD, &format!("{keys}\nformat = \"{format}\""), &[expected]);
    };
    let attrs = r#"attrs = [{ name = "u", type = "unit" }, { name = "o", type = "i8", optional = true }, { name = "a", type = "any" }]"#;
    other(attrs, "§$o", "belongs in an optional group");
    other(attrs, "§($u^)?", "a group starts with a literal");
    other(attrs, "§(`x` $o^ $u)?", "a unit attribute must be the anchor");
    other(attrs, "§$a `:`", "would be read as a part of it");
    other("", "§attr-dict $body", "use `attr-dict-with-keyword`");
    let lists = r#"[{ name = "a", variadic = true }, { name = "b", optional = true }]"#;
    other(&format!("operands = {lists}"), "§operands", "variadic operands apart");
    other(&format!("results = {lists}"), "§type(results)", "variadic results apart");
}

#[test]
fn mistakes_in_formulas() {
    let rule = |new: &str, expected| check(RULE, new, &[expected]);
    rule("§stpe > 0", "did you mean `step`?");
    rule("mode == §Upp", "did you mean `Up`?");
    rule("type(input) == §Box", "!toy.box has parameters");
    rule("type(input) == §Bxo(1)", "did you mean `Box`?");
    rule("type(input).§szie > 0", "did you mean `size`?");
    rule("§Box::size() > 0", "expected `Box::size(x)`");
    rule("op.§stpe > 0", "unknown field of toy.grow `stpe`");
    rule("input.§size > 0", "read its type");
    rule("parent(op).§size > 0", "first take it out");
    rule("parent(op).unwrap().§size > 0", "only an op of a known kind");
    rule("§usse(input) > 0", "did you mean `uses`?");
    rule("§uses(step) > 0", "`uses` cannot take (int)");
    rule("§reshape(input, [1]) == input", "unknown function `reshape`");
    rule("§make() == input", "write `toy::make`");
    rule("is(op, §toy::grwo)", "did you mean `toy::grow`?");
    rule("is(op, §grow)", "write `toy::grow`");
    rule("is(op, §1)", "expected an op or an interface");
    rule("§is(op)", "expected `is(x, kind)`");
    rule("is(type(input), §Bxo)", "unknown type `Bxo`");
    rule(r#"type(input) == type(§\"i8<\")"#, "expected nothing more");
    rule("§converted(input) == input", "only a pass with `conversion`");
    rule("§toy::make(i8) == input", "only `becomes` and `prelude`");
    let bag = r#"[types.bag]
params = [{ name = "size", type = "i64" }]
[traits.Big]
verify = [{ that = "type(operands(op)[0]).§size > 9", error = "is small" }]"#;
    let ambiguous = ["more than one type has a `size`", "`Bag::size(x)` or `Box::size(x)`"];
    added(r#"cases = ["up", "down"]"#, bag, &ambiguous);
}

#[test]
fn mistakes_in_patterns() {
    let becomes = |new: &str, expected| check(BECOMES, new, &[expected]);
    becomes("§toy::grow(input)", "missing argument `step`");
    becomes("toy::grow(input, §stpe = 1)", "did you mean `step`?");
    becomes("toy::grow(input, 1, §step = 2)", "`step` is given twice");
    becomes("toy::grow(input, 1, Up, §2)", "too many arguments");
    becomes("toy::grow(§step, 1)", "expected value, found int");
    becomes("§(input, input)", "has 1 results, but this gives 2");
    becomes("§step", "expected a value for each result");
    becomes("§region([], |_| ())", "only an argument of an op");
    becomes("toy::scope(§region([])); input", "expected `region([types]");
    becomes("§copy(op)", "expected `copy(op");
    becomes("copy(§input, [])", "an op of a known kind");
    becomes("copy(op, [input], §1)", "expected `attribute = value`");
    becomes("copy(op, [input], §stpe = 1)", "unknown attribute `stpe`");
    becomes("copy(§parent(op, toy::scope).unwrap(), [])", "cannot be copied");
    becomes("§inline(op)", "expected `inline(region");
    check("step < most", "§step", &["expected bool, found int"]);
    check("step < most", "let §Some(1) = Some(step)", &["expected `Some(name)`"]);
    check("step < most\"", "step <§\"", &["expected an expression"]);
    check(r#"on = "grow""#, r#"on = §"gorw""#, &["did you mean `grow`?"]);
    check(r#"name = "twice""#, r#"name = §"Twice""#, &["in lower case"]);
}

#[test]
fn mistakes_in_passes() {
    added(MERGE, r#"anchor = §"scope""#, &["must be `IsolatedFromAbove`"]);
    added(MERGE, r#"legal = §["toy"]"#, &["no meaning without `conversion`"]);
    let conversion = |lines: &str, expected| {
        added(MERGE, &format!("conversion = \"full\"\n{lines}"), &[expected])
    };
    conversion(r#"legal = [§"toyy"]"#, "did you mean `toy`?");
    conversion("legal = [\"toy\"]\nillegal = [§\"toy\"]", "`toy` is listed twice");
    conversion("fold = §true", "no meaning in a conversion");
    conversion(r#"types = [{ from = "int", to = "§bits(from)" }]"#, "expected type, found int");
    conversion(r#"prelude = "§toy::mkae()""#, "did you mean `toy::make`?");
    let builds = edited(
        &edited(TOY, BECOMES, "toy::make(i8)"),
        MERGE,
        "summary = \"M.\"\nconversion = \"full\"",
    );
    assert!(errors(&builds).contains("this builds toy.make, which is not legal"));
    check(
        r#"name = "most", type = "i64""#,
        r#"name = §"most", type = "i8""#,
        &["an option is a bool"],
    );
    check(", default = 3", "", &["missing key `default`"]);
    check(
        "[passes.merge]",
        "[passes.idle]\nsummary = \"I.\"\n[passes.merge]",
        &["a pass needs `patterns`"],
    );
    let clash = "[passes.output]\nsummary = \"O.\"\nfold = true\n[passes.merge]";
    check("[passes.merge]", clash, &["`--output` is already a flag"]);
}

#[test]
fn mistakes_in_cases() {
    const CASE: &str = r#"'%0 = "toy.make"() : () -> i8'"#;
    check(CASE, r#"'§%0 = "toy.make"() : () -> f32'"#, &["the case fails", "must be int"]);
    check(CASE, &format!("{CASE}, rejects = §\"x\""), &["the case is not rejected"]);
    check(CASE, r#"'toy.no', rejects = §"x""#, &["for another cause", "has no op 'toy.no'"]);
    added(MERGE, r#"cases = [§{ ir = "" }]"#, &["either `gives` or `rejects`"]);
    added(MERGE, &format!("cases = [{{ ir = '', gives = §{CASE} }}]"), &["gives something else"]);
    added(MERGE, r#"cases = [{ ir = "", gives = "", options = "mots=1" }]"#, &["no option `mots`"]);
}

#[test]
fn one_run_shows_every_mistake() {
    let edits =
        [(RULE, "stpe > 0"), (FORMAT, "$input"), (BECOMES, "frist.input"), ("size > 0", "size")];
    let text = edits.iter().fold(TOY.to_owned(), |text, (old, new)| edited(&text, old, new));
    assert!(errors(&text).contains("have 4 mistakes"));
    let in_one_op = [
        (RULE, "stpe > 0"),
        (FORMAT, "$inptu"),
        ("\"Sized\"]", "\"Size\"]"),
        ("= \"mode\", d", "= \"mod\", d"),
    ];
    let text = in_one_op.iter().fold(TOY.to_owned(), |text, (old, new)| edited(&text, old, new));
    assert!(errors(&text).contains("have 4 mistakes"));
}

#[test]
fn mistakes_in_enums_and_control_flow() {
    let cases = r#"cases = ["up", "down"]"#;
    added(cases, "values = §[1, 1]", &["a value of its own"]);
    added(
        HOLD,
        r#"successors = [§{ name = "a", variadic = true }, "b"]"#,
        &["only the last successor"],
    );
    added(
        HOLD,
        r#"successors = [{ name = "a", operands = §"none" }]"#,
        &["unknown variadic operand"],
    );
    added(HOLD, r#"flow = §[{ from = "op", to = "body" }]"#, &["one from each region"]);
    added(MERGE, r#"conditions = { §small = "step < 2" }"#, &["no pattern lists `small`"]);
    check(TRAITS, r#"§["Pure", "Sized", "ConstantLike"]"#, &["has no operands"]);
}
