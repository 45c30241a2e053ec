//! The tile path, from TTIR to simulated cores.

use super::opc;

const CHAIN: &str = r#"func.func @f(%x: tensor<2x33x70xbf16>, %b: tensor<70xbf16>) -> tensor<2x33x70xbf16> {
  %0 = "ttir.add"(%x, %b) : (tensor<2x33x70xbf16>, tensor<70xbf16>) -> tensor<2x33x70xbf16>
  %1 = "ttir.exp"(%0) : (tensor<2x33x70xbf16>) -> tensor<2x33x70xbf16>
  %2 = "ttir.multiply"(%0, %1) : (tensor<2x33x70xbf16>, tensor<2x33x70xbf16>) -> tensor<2x33x70xbf16>
  return %2 : tensor<2x33x70xbf16>
}
"#;

const CAST: &str = r#"func.func @f(%x: tensor<3x40xi32>) -> tensor<3x40xbf16> {
  %0 = "ttir.typecast"(%x) : (tensor<3x40xi32>) -> tensor<3x40xbf16>
  return %0 : tensor<3x40xbf16>
}
"#;

fn kernels(module: &str) -> String {
    opc("compile - --emit ttkernel", module).ok()
}

fn without(text: &str, op: &str) -> String {
    let kept: Vec<_> = text.lines().filter(|line| !line.contains(&format!(".{op}\""))).collect();
    assert!(kept.len() < text.lines().count(), "there is no {op} in:\n{text}");
    kept.join("\n")
}

/// `count` values that are all alive at once, and then their sum.
fn wide(count: usize, dtype: &str) -> String {
    let ty = format!("tensor<5x33x{dtype}>");
    let mut text = format!("func.func @f(%x: {ty}) -> {ty} {{\n");
    for n in 0..count {
        text += &format!("%v{n} = \"ttir.abs\"(%x) : ({ty}) -> {ty}\n");
    }
    for n in 0..count {
        let sum = if n == 0 { "%x".into() } else { format!("%s{}", n - 1) };
        text += &format!("%s{n} = \"ttir.add\"({sum}, %v{n}) : ({ty}, {ty}) -> {ty}\n");
    }
    text + &format!("return %s{} : {ty}\n}}", count - 1)
}

#[test]
fn a_chain_shares_one_kernel_and_agrees_with_its_golden() {
    let d2m = opc("compile - --emit d2m", CHAIN).ok();
    assert_eq!(d2m.matches("d2m.generic").count(), 1, "{d2m}");
    assert_eq!(opc("opt --convert-d2m-to-ttkernel", d2m).ok(), opc("opt", kernels(CHAIN)).ok());
    let run = opc("run - --on tiles", CHAIN);
    assert!(run.stderr.contains("kernels: 1; ops without a tile path: none"), "{run:?}");
    run.ok();
}

#[test]
fn only_the_ops_on_tiles_may_be_edited_in_d2m() {
    let d2m = opc("compile - --emit d2m", CHAIN).ok();
    assert!(
        d2m.contains("grid = #ttcore.grid<1x1x1>") && d2m.contains("(d0, d1, d2) -> (0, 0, d2)")
    );
    let edited = opc("opt --convert-d2m-to-ttkernel", d2m.replace("tile_exp", "tile_cos")).ok();
    assert!(edited.contains("cos_tile"), "{edited}");
    for (old, new) in [("(0, 0, d2)", "(0, d1, d2)"), ("dim = 1", "dim = 2"), ("l1,", "dram,")] {
        let outcome = opc("opt --convert-d2m-to-ttkernel", d2m.replace(old, new));
        assert!(outcome.stderr.contains("is not as --ttir-to-d2m writes it"), "{outcome:?}");
    }
}

#[test]
fn a_chain_is_cut_where_dst_is_full() {
    for (count, dtype, expected) in [(7, "bf16", 1), (8, "bf16", 2), (3, "f32", 1), (4, "i32", 2)] {
        let module = wide(count, dtype);
        assert_eq!(kernels(&module).matches("func.func private").count(), expected, "{module}");
        opc("run - --on tiles", module).ok();
    }
}

#[test]
fn every_broadcast_agrees_exactly() {
    for shape in ["", "1x", "70x", "33x1x", "1x1x", "3x1x1x", "2x1x33x70x", "2x3x1x70x"] {
        let (small, full) = (format!("tensor<{shape}i32>"), "tensor<2x3x33x70xi32>");
        let module = format!(
            "func.func @f(%a: {small}, %b: {full}) -> {full} {{
              %0 = \"ttir.subtract\"(%a, %b) : ({small}, {full}) -> {full}
              return %0 : {full} }}"
        );
        assert!(kernels(&module).contains("sub_int_tile"));
        opc("run - --on tiles", module).ok();
    }
}

#[test]
fn ops_without_a_tile_path_are_run_and_reported() {
    let run = opc("run - --on tiles", super::GATHER);
    assert!(run.stderr.contains("without a tile path: ttir.gather_dim (1)"), "{run:?}");
    run.ok();
    opc("compile - --emit kernel-cpp", super::GATHER).fails_with("no op of the module has a tile");
}

#[test]
fn a_kernel_includes_only_the_headers_that_it_needs() {
    let source = opc("compile - --emit kernel-cpp", CAST).ok();
    assert!(source.contains("#define INP_FLOAT32 1\n\n#include"), "{source}");
    let headers = source.lines().filter_map(|line| line.strip_prefix("#include \"api/compute/"));
    let expected = "cb_api common compute_kernel_hw_startup eltwise_unary/typecast pack reg_api tile_move_copy";
    assert_eq!(ir::join(headers.map(|it| it.replace(".h\"", "")), " "), expected);
    let formats = "<uint32_t(DataFormat::Int32), uint32_t(DataFormat::Float16_b)>";
    assert!(source.contains(&format!("typecast_tile_init{formats}();")), "{source}");
}

#[test]
fn a_typecast_needs_an_init_with_both_of_its_formats() {
    let text = kernels(CAST);
    opc("run - --on tiles", &text).ok();
    opc("run - --on tiles", without(&text, "typecast_tile_init"))
        .fails_with("'ttkernel.typecast_tile' op is missing its init 'typecast_tile_init'");
    opc("run - --on tiles", text.replacen("DataTypes<bf16>", "DataTypes<f32>", 1))
        .fails_with("follows a 'typecast_tile_init' with other attributes");
}

#[test]
fn a_broken_kernel_is_an_error_that_names_the_op() {
    let text = kernels(CHAIN);
    for (dropped, cause) in [
        ("exp_tile_init", "'ttkernel.exp_tile' op is missing its init 'exp_tile_init'"),
        ("unary_bcast_init", "'ttkernel.unary_bcast' op is missing its init"),
        ("cb_wait_front", "'ttkernel.copy_tile' op reads tile 0 of buffer 0, which was not waited"),
        ("cb_reserve_back", "'ttkernel.pack_tile' op has no room reserved"),
        ("tile_regs_commit", "'ttkernel.tile_regs_wait' op uses DST out of turn"),
        ("unary_bcast", "'ttkernel.add_binary_tile' op reads DST slot 1, which holds nothing"),
        ("pack_tile", "'ttkernel.cb_push_back' op pushes a tile that was not packed"),
    ] {
        opc("run - --on tiles", without(&text, dropped)).fails_with(cause);
    }
    opc("run - --on tiles", text.replace("value = 1 : index", "value = 8 : index"))
        .fails_with("'ttkernel.unary_bcast' op uses DST slot 8, which is out of range");
    opc("run - --on tiles", text.replacen("cb_wait_front", "cb_pop_front", 1))
        .fails_with("'ttkernel.cb_pop_front' op pops from buffer 0, which is empty");
}

#[test]
fn block_formats_reach_the_buffers() {
    let with = |format: &str| {
        let attribute = format!("{{opsmith.tile_format = \"{format}\"}}");
        let module =
            CHAIN.replace("%b: tensor<70xbf16>", &format!("%b: tensor<70xbf16> {attribute}"));
        module.replace("(%0, %1)", &format!("(%0, %1) {attribute}"))
    };
    assert!(kernels(&with("bfp4_b")).contains("cb<2, !ttcore.tile<32x32, bfp_bf4>>"));
    opc("run - --on tiles", with("bfp8_b")).ok();
    opc("run - --on tiles --tolerance 1e-2", with("bfp4_b")).fails_with("disagrees");
    opc("run - --on tiles", with("bfp2")).fails_with("needs \"bfp8_b\" or \"bfp4_b\"");
}

#[test]
fn only_python_launches_kernels() {
    let module = crate::typed("4xf32", crate::running::ADD);
    let script = opc("compile - --emit python --tiles", &module).ok();
    assert!(
        script.contains(
            "run_kernel(device, KERNELS[0], [arg0, arg1], [4], ttnn.float32, dst32=True)"
        )
    );
    opc("compile - --emit cpp --tiles", &module).fails_with("--tiles needs --emit python");
    opc("run - --tiles", &module).fails_with("--tiles needs TTIR, and --on ttnn");
}

/// `op` between two `neg`s, with which it may not share a kernel.
fn between_others(op: &str, attributes: &str, [from, to]: [&str; 2]) -> String {
    format!(
        r#"func.func @f(%x: tensor<{from}>) -> tensor<{to}> {{
          %0 = "ttir.neg"(%x) : (tensor<{from}>) -> tensor<{from}>
          %1 = "ttir.{op}"(%0) <{{{attributes}}}> : (tensor<{from}>) -> tensor<{to}>
          %2 = "ttir.neg"(%1) : (tensor<{to}>) -> tensor<{to}>
          return %2 : tensor<{to}> }}"#
    )
}

#[test]
fn a_kernel_that_is_not_elementwise_runs_alone_where_it_fits() {
    for (op, attributes, types, kernels) in [
        ("cumsum", "dim = -2 : i64", ["70x97x65xf32"; 2], 3),
        ("cumsum", "dim = 2 : i64", ["3x97x65xf32"; 2], 2),
        ("transpose", "dim0 = 2 : si32, dim1 = 1 : si32", ["70x97x65xbf16", "70x65x97xbf16"], 3),
        ("transpose", "dim0 = 0 : si32, dim1 = 1 : si32", ["1x97xf32", "97x1xf32"], 3),
        ("transpose", "dim0 = 0 : si32, dim1 = 2 : si32", ["2x3x4xf32", "4x3x2xf32"], 2),
        ("dropout", "prob = 0.3 : f32, seed = 7 : ui32", ["200x70xf32"; 2], 3),
    ] {
        let ran = opc("run - --on tiles", between_others(op, attributes, types));
        assert!(ran.stderr.contains(&format!("kernels: {kernels}")), "{attributes}: {ran:?}");
        ran.ok();
    }
}

#[test]
fn a_walk_must_be_the_one_that_the_kernel_needs() {
    let module = between_others("cumsum", "dim = 0 : i64", ["64x64xf32"; 2]);
    let d2m = opc("opt - --ttir-to-d2m", module).ok();
    let edited = d2m.replace("d2m.tile_cumsum", "d2m.tile_exp");
    opc("opt - --convert-d2m-to-ttkernel", edited).fails_with("needs opsmith.walk = \"rows\"");
}
