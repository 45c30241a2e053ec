//! `[llk]` tables, and the commands that bring a tile kernel up.

use crate::scratch::{PICK, Scratch, edited, repository};

const AFFINE: &str = r#"
summary = "A line."
operands = ["input"]
attrs = [
  { name = "slope", type = "f32", default = 0.75 },
  { name = "offset", type = "f32", default = 0.25 },
]

[golden]
formula = "slope * input + offset"
torch = "slope * input + offset"

[llk]
guard = "SFPU_OP_AFFINE_INCLUDE"
params = ["slope", "offset"]
formula = "fma(slope, input, offset)"
max_ulp = { bf16 = 1 }

[[cases]]
input = "4xf32"
"#;
const FORMULA: &str = "fma(slope, input, offset)";

fn with_formula(formula: &str) -> Scratch {
    Scratch::with_spec("affine", &edited(AFFINE, FORMULA, formula))
}

#[test]
fn a_table_gives_a_kernel_a_shim_and_its_wiring() {
    let scratch = with_formula(FORMULA);
    scratch.succeed(&["generate"]);
    let shims = "generated/include/jit_hw/api/compute/eltwise_unary";
    let signature = "ALWI void affine_tile(uint32_t idst, uint32_t param0, uint32_t param1)";
    assert!(scratch.read(&format!("{shims}/affine.h")).contains(signature));
    let wiring = "#if SFPU_OP_AFFINE_INCLUDE\n#include \"api/compute/eltwise_unary/affine.h\"";
    assert!(scratch.read(&format!("{shims}/sfpu_split_includes.h")).contains(wiring));
    assert!(scratch.read("generated/kernels/ops/affine.rs").contains("lane::fma("));
    assert!(scratch.read("CHECKLIST.md").contains("| plain |"));
}

#[test]
fn a_shim_keeps_the_specs_names_where_cpp_allows_them() {
    let scratch = with_formula(
        "let scaled = slope * input; let i = scaled + offset; let int = i * i; \
         if dst32 { int + i } else { i }",
    );
    scratch.succeed(&["generate"]);
    let shim = scratch.read("generated/include/jit_hw/api/compute/eltwise_unary/affine.h");
    let expected = "
        const float scaled = slope * input;
        const float i_0 = scaled + offset;
        float value;
        if (is_fp32_dest_acc_en) {
            const float int_0 = i_0 * i_0;
            value = int_0 + i_0;
        } else {
            value = i_0;
        }
";
    assert!(shim.contains(expected), "{shim}");
}

#[test]
fn a_kernel_of_the_chip_is_held_to_its_digest() {
    let exp = std::fs::read_to_string(repository().join("specs/elementwise/exp.toml")).unwrap();
    let scratch = Scratch::with_catalogue(PICK);
    let shown = scratch.succeed(&["accuracy", "exp"]).stdout;
    // Tenstorrent has published this figure from a card.
    assert!(shown.contains("rounded reference: 0.892 ULP"), "{shown}");
    assert!(shown.contains("bf16: `digest` holds") && shown.contains("`digest` alone"), "{shown}");

    scratch.write("specs/elementwise/exp.toml", &edited(&exp, "1.0019531", "1.0017248"));
    let shown = scratch.run(&["accuracy", "exp"]);
    assert_eq!(shown.status, Some(1));
    assert!(words(&shown.stdout).contains("bf16: `digest` FAILED f32: `digest` holds"));
    assert!(
        scratch
            .fail(&["try", "exp"])
            .contains("wormhole.bf16 differs from the real kernel's `digest`")
    );
}

#[test]
fn a_kernel_of_two_inputs_is_swept() {
    let spec = "summary = 'A sum.'\noperands = ['a', 'b']\ngolden = { formula = 'a + b', torch = 'a + b' }\n\
        llk = { formula = 'a + b', max_ulp = { f32 = 0.5 }, domain = [-1e30, 1e30] }\n\
        cases = [{ a = '4xf32', b = '4xf32' }]";
    Scratch::with_spec("total", spec).succeed(&["accuracy", "total"]);
    let wrong = edited(spec, "'a + b', max", "'a + min(b, 8.0)', max");
    let shown = Scratch::with_spec("total", &wrong).run(&["accuracy", "total"]).stdout;
    assert!(shown.contains("max_ulp = 0.5: FAILED") && shown.contains(" and "), "{shown}");
}

#[test]
fn mistakes_are_named_at_their_line() {
    let functions = |text| format!("functions = {{ f = \"{text}\" }}\nformula = \"llk::f(input)\"");
    let (formula, guard) =
        (&*format!("formula = \"{FORMULA}\""), "guard = \"SFPU_OP_AFFINE_INCLUDE\"");
    for (old, new, message) in [
        (guard, "truncates = true", "without `chip`"),
        (FORMULA, "input << 1", "`<<` cannot take (float, int)"),
        (FORMULA, "llk::nothing(input)", "unknown tile formula `nothing`"),
        (FORMULA, "llk::affine(input, slope, offset)", "comes to call itself"),
        (FORMULA, "carry + random", "only one of"),
        (FORMULA, "input * 1e99", "fits 32 bits"),
        (formula, &functions("x + 1"), "expected a function"),
        (formula, &functions("|x, y| x"), "expected llk::f(x, y)"),
        ("[\"slope\", \"offset\"]", "[\"slope\"]", "reads `offset`, which `params` lacks"),
        (guard, "header = \"api/compute/../../x.h\"", "expected a `.h` file under"),
        (guard, "template = [\"bool a = 1> void f(); //\"]", "or a declaration"),
        (guard, "int = { formula = \"input * 0.5\" }", "gives a float"),
        (
            guard,
            "int = { symbol = \"affine_tile\", formula = \"input\" }",
            "the symbol `affine_tile` is defined twice",
        ),
    ] {
        let shown = Scratch::with_spec("affine", &edited(AFFINE, old, new)).fail(&["check"]);
        assert!(shown.contains(message) && shown.contains("affine.toml:"), "{new}: {shown}");
    }
}

#[test]
fn two_specs_cannot_define_one_symbol() {
    let scratch = with_formula(FORMULA);
    scratch.spec("line", &edited(AFFINE, "[llk]", "[llk]\nsymbol = \"affine_tile\""));
    let shown = scratch.fail(&["check"]);
    assert!(shown.contains("the symbol `affine_tile` is defined twice"), "{shown}");
    assert!(shown.contains("affine.toml:") && shown.contains("line.toml:"), "{shown}");
}

#[test]
fn accuracy_reports_the_error_and_plots_it() {
    let scratch = with_formula(FORMULA);
    let shown = scratch.succeed(&["accuracy", "affine"]).stdout;
    for part in ["bf16, exact: 65536 inputs", "0.50 ULP at", "-inf -> -inf", "max_ulp = 1: ok"] {
        assert!(shown.contains(part), "{shown}");
    }
    assert_eq!(scratch.read("target/accuracy/affine.svg").matches("<polyline").count(), 2);
}

#[test]
fn accuracy_points_at_the_cause() {
    for (formula, cause) in [
        ("slope * input", "signature"),
        ("fma(slope, input, offset) * 1.01", "approximation"),
        ("fma(offset, input, slope)", "parameter order"),
        ("fma(slope, input, offset) + carry", "state"),
    ] {
        let outcome = with_formula(formula).run(&["accuracy", "affine"]);
        assert_eq!(outcome.status, Some(1));
        assert!(outcome.stdout.contains(&format!("Likely cause: {cause}")), "{}", outcome.stdout);
    }
}

fn words(text: &str) -> String {
    ir::join(text.split_whitespace(), " ")
}

#[test]
fn symbols_get_the_verdicts_of_tt_emule() {
    let scratch = with_formula(FORMULA);
    let symbols = ["supports", "affine_tile", "mish_tile", "llk_pack", "printf"];
    assert_eq!(
        words(&scratch.succeed(&symbols).stdout),
        "affine_tile layer1 generated/include/jit_hw/api/compute/eltwise_unary/affine.h \
         mish_tile needs_stub - llk_pack ruled_out - printf unknown -"
    );
    for (verdict, names) in [
        ("needs_stub", "mul_tiles_bcast_rows tilize_block eqz_tile_uint16 pack_untilize_dest"),
        ("unknown", "tile_regs_wait get_tile_size mish_tile_init init_bcast noc_async_read_tile"),
    ] {
        for name in names.split(' ') {
            let shown = scratch.succeed(&["supports", name]).stdout;
            assert_eq!(words(&shown), format!("{name} {verdict} -"));
        }
    }
    scratch.write("emule/mish.h", "template <bool a>\r\nALWI void mish_tile(uint32_t idst) {}");
    let shown = scratch.succeed(&["supports", "mish_tile", "--emule", "../emule"]).stdout;
    assert_eq!(words(&shown), "mish_tile layer1 ../emule/mish.h");
}

#[test]
fn the_worklist_is_ranked_by_kernels_unblocked() {
    let scratch = with_formula(FORMULA);
    for (name, body) in [
        ("a", "affine_tile(0); own_tile(); cb.get_tile(0); /* llk_x(); */ log(\"x_tile()\");"),
        ("b", "ckernel::zeta_tile<true, F<1>>(Shape::one_tile());"),
        ("c", "mish_tile(0); add_tiles(0);"),
        ("d", "mish_tile(0); if (x) {} else erf_tile (0);"),
        ("e", "mish_tile(0); MATH((llk_math_wait()));"),
        ("f", "affine_tile(0); SFPU_OP_CHAIN_0"),
    ] {
        scratch.write(
            &format!("k/{name}.cpp"),
            &format!("void own_tile() {{}}\nvoid main() {{ {body} }}"),
        );
    }
    assert_eq!(
        words(&scratch.succeed(&["classify", "../k"]).stdout),
        "layer1 ../k/a.cpp needs_stub ../k/b.cpp (zeta_tile) \
         needs_stub ../k/c.cpp (add_tiles, mish_tile) needs_stub ../k/d.cpp (erf_tile, mish_tile) \
         ruled_out ../k/e.cpp (llk_math_wait) layer1 ../k/f.cpp (if SFPU_OP_CHAIN_0 has shims) \
         2 layer1, 3 needs_stub, 1 ruled_out \
         unblocks needed by symbol 1 1 zeta_tile 0 2 mish_tile 0 1 add_tiles 0 1 erf_tile"
    );
    assert!(scratch.fail(&["classify", "absent.cpp"]).contains("cannot read absent.cpp"));
}

#[test]
fn a_kernel_is_judged_with_the_helpers_and_macros_that_it_uses() {
    let scratch = with_formula(FORMULA);
    scratch.write("ops/lib/first.hpp", "#include \"second.hpp\"\nnamespace lib {\ntemplate <int n = 1>\nvoid used() { Step<n>::run(); }\nvoid unused() { llk_math_wait(); }\n}");
    scratch.write("far/second.hpp", "#include \"first.hpp\"\n#define STEP \\\r\n  mish_tile(0);\ntemplate <int n> struct Step { static void run() { STEP } };");
    scratch.write(
        "ops/k/a.cpp",
        "#include \"lib/first.hpp\"\nvoid main() { affine_tile(0); lib::used(); SFPU_OP_CHAIN_0 }",
    );
    let classify = |flags: &[&str]| {
        words(&scratch.succeed(&[&["classify", "../ops/k"], flags].concat()).stdout)
    };
    assert!(classify(&[]).starts_with("unknown ../ops/k/a.cpp (second.hpp)"));
    let all = ["-I", "../far", "-I", "../ops/lib", "-DSFPU_OP_CHAIN_0=erf_tile(0);"];
    assert!(classify(&all).starts_with("needs_stub ../ops/k/a.cpp (erf_tile, mish_tile)"));
}
