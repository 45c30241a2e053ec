//! Work that must not grow with the square of a module. tests/benchmarks/ measures it at full size.

use crate::{opc, typed};
use std::time::Instant;

const FUNCTION: &str = r#"func.func @fINDEX(%x: T, %w: T {ttcore.argument_type = #ttcore.argument_type<parameter>}) -> T {
  %0 = "ttir.abs"(%w) : (T) -> T
  %1 = "ttir.add"(%x, %0) : (T, T) -> T
  return %1 : T
}
"#;

/// Lowering is the yardstick, so that a slow machine slows both sides. Were each function to
/// search the module, emitting would take over ten times as long.
#[test]
fn emitting_many_functions_takes_about_as_long_as_lowering_them() {
    let function = |index: usize| typed("2xf32", FUNCTION).replace("INDEX", &index.to_string());
    let module: String = (0..2000).map(function).collect();
    let seconds = |target: &str| {
        let start = Instant::now();
        opc(&format!("compile - --emit {target} -o /dev/null"), &module).ok();
        start.elapsed().as_secs_f64()
    };
    for target in ["python", "cpp"] {
        let mut ratios = (0..3).map(|_| seconds(target) / seconds("ttnn"));
        assert!(ratios.any(|ratio| ratio < 4.0), "--emit {target} is over 4 times as slow");
    }
}
