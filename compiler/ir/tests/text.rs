//! Printing and parsing agree, and no text makes the parser panic.

use ir::{Attribute, Attributes, DType, Elements, Layout, Memory, PrintOptions, TensorType, Type};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::sync::Arc;

const SAMPLE: &str = r#"#named = loc("layer.0")
#map = #x.map<(d0) -> (d0)>
module @m attributes {x.flag, x.map = #map} {
  func.func private @twice(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %0 = "x.add"(%x, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32> loc(#named)
    return %0 : tensor<2x3xf32>
  }
  func.func @main(%a: tensor<2x3xf32> {x.name = "é\0A"}) -> (tensor<2x3xf32> {x.kept}) {
    %c:2 = "x.pair"() <{low = dense<[[1, -2]]> : tensor<1x2xi8>, step = array<i32: 1, 2>}> ({
    ^bb0(%i: i32):
      "x.yield"(%i) : (i32) -> ()
    }) : () -> (tensor<i1>, tensor<4x!quant.uniform<i8:f32, 0.5:3>>)
    %r = "x.blob"(%c#1) <{value = dense_resource<w> : tensor<2xi16>}> : (tensor<4x!quant.uniform<i8:f32, 0.5:3>>) -> !x.device
    %t = ttir.move %a, %a : tensor<2x3xf32> into tensor<2x3xf32> -> tensor<2x3xf32>
    %s = stablehlo.add %a, %a : tensor<2x3xf32>
    %0 = call @twice(%s) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    return %0 : tensor<2x3xf32>
  }
}
{-#
  dialect_resources: { builtin: { w: "0x0200000001000200" } }
#-}
"#;

const EVERYTHING: PrintOptions =
    PrintOptions { generic: true, locations: true, local_scope: false };

fn reprinted(text: &str) -> String {
    ir::print(&ir::parse(text).unwrap(), EVERYTHING)
}

fn error_of(text: &str) -> String {
    ir::parse(text).and_then(|module| module.verify_functions()).unwrap_err().to_string()
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(0..6usize, 0..4)
}

fn types() -> impl Strategy<Value = Type> {
    let memories =
        vec![Memory::Host, Memory::Dram, Memory::L1, Memory::HeightSharded { cores: 11 }];
    let layouts =
        (any::<bool>(), select(memories)).prop_map(|(tiled, memory)| Layout { tiled, memory });
    (shapes(), select(DType::ALL), prop::option::of(layouts))
        .prop_map(|(shape, dtype, layout)| TensorType::with_layout(shape, dtype, layout).into())
}

fn attributes() -> impl Strategy<Value = Attribute> {
    let bits = |dtype: DType, bits: u64| bits >> (64 - dtype.bits());
    let elements =
        (shapes(), select(DType::ALL), any::<u64>()).prop_map(move |(shape, dtype, seed)| {
            let count = shape.iter().product::<usize>() as u64;
            let values = (1..=count).map(|at| dtype.decode(bits(dtype, seed.wrapping_mul(at))));
            Attribute::Elements(Arc::new(
                Elements::new(shape, dtype, &values.collect::<Vec<_>>()).unwrap(),
            ))
        });
    let leaves = prop_oneof![
        (select(DType::ALL), any::<u64>())
            .prop_map(move |(dtype, raw)| Attribute::Scalar { bits: bits(dtype, raw), dtype }),
        any::<Vec<i32>>()
            .prop_map(|v| Attribute::dense_array(v.into_iter().map(i128::from), DType::I32)),
        any::<String>().prop_map(|text| Attribute::String(text.into())),
        any::<String>().prop_map(|text| Attribute::Symbol(text.into())),
        types().prop_map(Attribute::Type),
        Just(Attribute::Unit),
        elements,
    ];
    leaves.prop_recursive(3, 16, 4, |inner| {
        let dictionary =
            prop::collection::vec((any::<String>(), inner.clone()), 0..4).prop_map(|entries| {
                let mut dictionary = Attributes::default();
                entries.into_iter().for_each(|(name, value)| dictionary.set(name, value));
                Attribute::Dictionary(Arc::new(dictionary))
            });
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(|v| Attribute::Array(v.into())),
            dictionary
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_type_reads_back(ty in types()) {
        prop_assert_eq!(ir::parse_type(&ty.to_string()), Ok(ty));
    }

    #[test]
    fn an_attribute_reads_back(attribute in attributes()) {
        prop_assert_eq!(ir::parse_attribute(&attribute.to_string()), Ok(attribute));
    }

    #[test]
    fn damaged_text_gives_a_placed_error_or_a_module_that_prints(
        edits in prop::collection::vec((any::<Index>(), 0..6usize, select(vec![
            "", "\"", "<", ">", "(", ")", "{", "}", "[", "%", "#", "!", "@", "^", ":", ",", "-", "\\",
            "\n", "é", "0x", "99999999999999999999999999999999999999999", "{-#", "loc(", "//",
        ])), 1..4)
    ) {
        let mut text: Vec<char> = SAMPLE.chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(text.len());
            text.splice(at..text.len().min(at + removed), inserted.chars());
        }
        match ir::parse(&text.into_iter().collect::<String>()) {
            Err(error) => prop_assert!(error.position.is_some(), "{error}"),
            Ok(module) => {
                let _ = module.verify_functions();
                prop_assert!(ir::print(&module, PrintOptions::default()).contains("module"));
            }
        }
    }
}

#[test]
fn both_syntaxes_read_back_as_the_same_module() {
    let module = ir::parse(SAMPLE).unwrap();
    module.verify_functions().unwrap();
    let generic = ir::print(&module, EVERYTHING);
    assert!(generic.contains("dense<[1, 2]> : tensor<2xi16>") && generic.contains("loc(#named)"));
    assert_eq!(reprinted(&generic), generic);
    assert_eq!(
        reprinted(&ir::print(
            &module,
            PrintOptions { generic: false, locations: true, local_scope: false }
        )),
        generic
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    assert_eq!(reprinted(&format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"))), reprinted(SAMPLE));
}

#[test]
fn types_that_stay_text_are_spelled_as_mlir_prints_them() {
    for (given, printed) in [
        ("memref<2 x ? x vector<[4] x i4>,  1>", "memref<2x?xvector<[4]xi4>, 1>"),
        ("tuple<f8E5M2,tensor<*xsi128>>", "tuple<f8E5M2, tensor<*xsi128>>"),
    ] {
        assert_eq!(ir::parse_type(given).unwrap().to_string(), printed);
    }
    assert_eq!(ir::parse_attribute("15 : i4").unwrap().to_string(), "-1 : i4");
    assert!(ir::parse_attribute("-1 : ui4").is_err() && ir::parse_type("memref<2xf33>").is_err());
}

#[test]
fn a_resource_without_its_blob_parses_but_has_no_values() {
    let text = "dense_resource<__elided__> : tensor<2xf32>";
    let Ok(Attribute::Elements(elements)) = ir::parse_attribute(text) else {
        panic!("not elements")
    };
    assert_eq!(elements.to_string(), text);
    assert!(elements.cast(DType::Bf16).unwrap_err().message.contains("no blob of 2 f32"));
}

#[test]
fn errors_name_their_line_column_and_cause() {
    for (text, expected) in [
        ("func.func @f() {\n  return %x : i32\n}", "2:10: %x is not defined before this use"),
        (
            "func.func @f(%a: i32) -> f32 {\n  return %a : i32\n}",
            "2:3: 'func.return' op returns (i32)",
        ),
        ("\"x.y\"() {a = 300 : i8} : () -> ()", "1:14: 300 does not fit in i8"),
        ("func.func @f(tensor<1x!quant.uniform<i8:f32)", "1:37: unbalanced `<`"),
        ("func.func @f() {\n  call @g() : () -> ()\n  return\n}", "2:3: 'func.call' op calls @g"),
    ] {
        assert!(error_of(text).starts_with(expected), "{}", error_of(text));
    }
}

#[test]
fn parts_of_a_split_file_keep_their_lines() {
    let parts = ir::split_input("module {}\n// -----\n\nnonsense\n");
    assert!(parts[0].is_ok());
    assert_eq!(parts[1].as_ref().unwrap_err().position.unwrap().line, 4);
}

#[test]
fn nesting_and_alias_growth_are_limited() {
    let deep = format!("\"x.y\"() {{a = {}", "[".repeat(100_000));
    assert!(error_of(&deep).contains("deeper than the limit of 100"));
    let doubling = (1..60).map(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1));
    assert!(
        error_of(&format!("#a0 = 1\n{}", doubling.collect::<String>())).contains("aliases expand")
    );
}

#[test]
fn brackets_balance_in_an_op_that_is_kept_as_text() {
    assert_eq!(error_of("ttcore.odd a) b}\n}"), "1:13: this `)` closes nothing");
    assert!(error_of("ttcore.odd (a\n").contains("expected `)` or `]`"));
}
