//! What ops share for speed must never make two different ops alike.

use ir::{Attribute, Kinds, PrintOptions, parse, print};

fn function(body: &str) -> String {
    format!("func.func @f(%a: tensor<2xf32>, %b: tensor<3xf32>) {{\n{body}\nreturn\n}}")
}

#[test]
fn ops_are_of_one_kind_only_if_names_attributes_and_types_agree() {
    let module = parse(&function(
        r#""t.x"(%a) <{n = 1}> : (tensor<2xf32>) -> ()
           "t.x"(%a) <{n  =  1}> : (tensor< 2xf32 >) -> ()
           "t.y"(%a) <{n = 1}> : (tensor<2xf32>) -> ()
           "t.x"(%b) <{n = 1}> : (tensor<3xf32>) -> ()
           "t.x"(%a) <{m = 1}> : (tensor<2xf32>) -> ()
           "t.x"(%a) <{n = 1 : i32}> : (tensor<2xf32>) -> ()
           "t.x"(%a) {n = 1} : (tensor<2xf32>) -> ()
           %0 = "t.x"() <{n = 1}> : () -> tensor<2xf32>"#,
    ))
    .unwrap();
    let new = Kinds::default().new_children(module.function(None).unwrap(), &module.values);
    let lines: Vec<_> = new.iter().map(|op| op.location.position.unwrap().line).collect();
    assert_eq!(lines, [2, 4, 5, 6, 7, 8, 9, 10]);
}

#[test]
fn a_change_to_one_op_leaves_the_others_that_wrote_the_same() {
    let op = r#""t.x"() {n = 1, text = "}"} : () -> ()
                "t.x"() {n = 1} : () -> ()"#;
    let mut module = parse(&format!("{op}\n{op}")).unwrap();
    module.root.regions[0].operations[1].attributes.set("n", Attribute::Unit);
    let text = print(&module, PrintOptions::default());
    let counts = ["{n}", "{n = 1 : i64}", "text"].map(|part| text.matches(part).count());
    assert_eq!(counts, [1, 1, 2], "{text}");
}

#[test]
fn numbered_names_may_come_in_any_order_but_only_once() {
    let define = |names: &str| {
        let lines = names.split(' ').map(|name| format!("%{name} = \"t.x\"() : () -> f32\n"));
        parse(&lines.collect::<String>()).map(drop).map_err(|error| error.message)
    };
    assert_eq!(define("2 0 1 01 3"), Ok(()));
    assert_eq!(define("1 0 1"), Err("%1 is defined twice".into()));
    assert_eq!(define("0 1 0"), Err("%0 is defined twice".into()));
}
