//! Values at the edge of what an op takes are the golden's on every target, or else an error.

use backend::Program;
use backend::run::on_tiles;
use backend::view::View;
use generated::CATALOGUE;
use ir::{DType, Number};
use sim::Tensor;
use tests::compile::{assert_has, one_op, verified};

#[test]
fn linalg_stops_at_an_index_out_of_range() {
    let scatter = "dim = 0 : i32, scatter_reduce_type = #ttcore.reduce_type<sum>";
    for text in [
        one_op("gather", "dim = 0 : i32", "(4xf32, 2xi32) -> (2xf32)"),
        one_op("scatter", scatter, "(4xf32, 2xi32, 2xf32) -> (4xf32)"),
    ] {
        let linalg = View::Linalg.of(&verified(&text), &CATALOGUE, Default::default()).unwrap();
        assert_has(&linalg, "arith.cmpi ult");
        assert_has(&linalg, "\"an index is out of range for axis 0, of size 4\"");
    }
}

#[test]
fn a_float_function_of_integers_is_exact_on_tiles() {
    let numbers = |values: [i128; 4]| values.map(Number::Int);
    for (op, expected) in [("erf", [-1, 0, 1, 1]), ("gelu", [0, 0, 6, 9])] {
        let module = verified(&one_op(op, "", "(4xi32) -> (4xi32)"));
        let program = Program::new(&module, module.function(None).unwrap()).unwrap();
        let input = Tensor::from_values(&[4], DType::I32, &numbers([-6, 0, 6, 9])).unwrap();
        let results = on_tiles(&program, &CATALOGUE, vec![input.into()]).unwrap();
        assert_eq!(results[0].on_chip(0).values().unwrap(), numbers(expected), "{op}");
    }
}
