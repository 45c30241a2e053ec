//! An attribute that no spec defines is never dropped in silence.

use backend::run::{Engine, run};
use backend::view::View;
use backend::{Program, emit, flatbuffer};
use generated::CATALOGUE;
use tests::compile::{assert_has, lowered, mlir, verified};

fn product(op: &str, attributes: &str) -> String {
    let ty = "tensor<32x32xbf16>";
    format!(
        "func.func @f(%a: {ty}, %b: {ty}) -> {ty} {{\n%0 = \"{op}\"(%a, %b) {attributes} : ({ty}, {ty}) -> {ty}\nreturn %0 : {ty} }}"
    )
}

/// The module verifies and prints, and everything that computes from it fails at the op.
#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let module = verified(text);
    let program = Program::new(&module, module.function(None).unwrap()).unwrap();
    let input = sim::Tensor::full(&[32, 32], ir::DType::Bf16, 1.into()).unwrap();
    let inputs = vec![input.clone().into(), input.into()];
    let mut outcomes =
        vec![run(&program, &CATALOGUE, Engine::Golden, inputs, &mut |_| Ok(())).map(drop)];
    let mut views = vec![View::Ttnn, View::Python, View::Cpp, View::Ttkernel];
    if program.is_lowered() {
        outcomes.push(emit::python(&module, &CATALOGUE).map(drop));
        outcomes.push(flatbuffer::write(&module, &CATALOGUE).map(drop));
    } else {
        outcomes.push(emit::torch(&module, &CATALOGUE).map(drop));
        views.push(View::Linalg);
    }
    outcomes.extend(
        views.into_iter().map(|view| view.of(&module, &CATALOGUE, Default::default()).map(drop)),
    );
    for outcome in outcomes {
        let message = outcome.unwrap_err().in_file("f");
        assert_has(&message, "f:2:6: error:");
        assert_has(&message, cause);
    }
}

#[test]
fn a_misspelt_attribute_gets_a_suggestion() {
    let cause = "unknown attribute 'transposeB'; did you mean 'transpose_b'?";
    for attributes in [
        "<{transposeB = true}>",
        "{transposeB = true}",
        "<{transposeB = true}> {ttir.should_hoist}",
    ] {
        assert_refused(&product("ttir.matmul", attributes), cause);
    }
}

#[test]
fn an_attribute_that_the_spec_lacks_is_refused() {
    for attributes in [r#"<{epilogue = "relu"}>"#, r#"{epilogue = "relu"}"#] {
        assert_refused(&product("ttnn.matmul", attributes), "unknown attribute 'epilogue'");
    }
    assert_refused(&product("ttir.add", "<{alpha = 2.0 : f32}>"), "'alpha': its spec has none");
}

#[test]
fn hints_pass() {
    assert_has(&mlir(&lowered(&product("ttir.matmul", "{channel_last, my.mark}"))), "ttnn.matmul");
    assert_has(&mlir(&lowered(&product("ttnn.matmul", "{my.mark}"))), "my.mark");
}
