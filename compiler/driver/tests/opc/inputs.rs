use crate::{GATHER, opc, typed};
use generated::CATALOGUE;

fn ranges(text: &str) -> Vec<(f64, f64)> {
    let module = ir::parse(text).unwrap();
    backend::inputs::input_ranges(&module, module.function(None).unwrap(), &CATALOGUE).unwrap()
}

#[test]
fn an_index_covers_its_axis_before_and_after_lowering() {
    assert_eq!(ranges(GATHER), [(-1.0, 1.0), (0.0, 64.0)]);
    assert_eq!(ranges(&opc("compile - --emit ttnn", GATHER).ok()), ranges(GATHER));
}

#[test]
fn a_bound_is_carried_back_through_arithmetic() {
    let shifted = typed(
        "4x32xi32",
        r#"%c = "ttir.constant"() <{value = dense<4> : T}> : () -> T
      %scaled = "ttir.multiply"(%i, %c) : (T, T) -> T
      %j = "ttir.add"(%scaled, %c) : (T, T) -> T
      %0 = "ttir.gather_dim"(%x, %j)"#,
    );
    let module = GATHER.replace("%0 = \"ttir.gather_dim\"(%x, %i)", &shifted);
    assert_eq!(ranges(&module)[1], (0.0, 15.0));
    opc("run -", module).ok();
}

#[test]
fn weights_shrink_with_the_length_of_their_sum() {
    let module = typed(
        "300x300xf32",
        r#"func.func @f(%x: T, %w: T) -> T {
      %t = "ttir.transpose"(%w) <{dim0 = 0 : si32, dim1 = 1 : si32}> : (T) -> T
      %0 = "ttir.matmul"(%x, %t) : (T, T) -> T
      return %0 : T }"#,
    );
    assert_eq!(ranges(&module), [(-1.0, 1.0), (-0.1, 0.1)]);
}

#[test]
fn roots_and_divisors_get_positive_operands() {
    let module = typed(
        "8xf32",
        r#"func.func @f(%x: T, %variance: T, %divisor: T) -> T {
      %square = "ttir.multiply"(%x, %x) : (T, T) -> T
      %0 = "ttir.rsqrt"(%square) : (T) -> T
      %1 = "ttir.rsqrt"(%variance) : (T) -> T
      %2 = "ttir.div"(%0, %divisor) : (T, T) -> T
      return %2 : T }"#,
    );
    assert_eq!(ranges(&module), [(-1.0, 1.0), (0.5, 1.5), (0.5, 1.5)]);
}

#[test]
fn attributes_settle_a_range_and_are_checked() {
    let with = |attribute: &str| {
        GATHER.replace(
            "xi32>) -> tensor<4x32xbf16> {",
            &format!("xi32> {{{attribute}}}) -> tensor<4x32xbf16> {{"),
        )
    };
    assert_eq!(ranges(&with("opsmith.range = array<f64: 3.0, 5.0>"))[1], (3.0, 5.0));
    opc("run -", with("opsmith.range = array<f64: 3.0, 3.0>"))
        .fails_with("1:1: error: 'func.func' op has an empty");
    opc("run -", with("opsmith.values = dense<1> : tensor<2xi32>")).fails_with("of shape [4, 32]");
    opc("run -", with("opsmith.values = dense<64> : tensor<4x32xi32>"))
        .fails_with("2:8: error: 'ttnn.gather' op index 64 is out of range");
}
