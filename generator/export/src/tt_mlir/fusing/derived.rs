//! A function such as `sigmoid` as the primitives that the simulator writes it with.

use formula::{Builtin, Const, Expr, Kind, Operator, Ty};
use ir::{DType, TensorType};
use sim::{Binary, Dynamic, Graph, Node, Primitive, Traced, Unary};

/// `None` if it is a primitive itself, or is not elementwise.
pub fn spelled_out(builtin: &Builtin, arguments: &[Expr]) -> Option<Expr> {
    builtin.parameters.iter().all(|it| it.takes_scalar).then_some(())?;
    let g = Graph::default();
    let input = |_| Dynamic::from(g.input(&TensorType::new(vec![], DType::F32)));
    let result = (builtin.run)(&g, &Vec::from_iter(arguments.iter().map(input))).ok()?;
    let (result, mut values) = (result.get::<Traced>().ok()?.id(), arguments.to_vec());
    for node in &g.nodes()[arguments.len()..] {
        values.push(Expr::new(step(node, &values, builtin.name)?, Ty::Tensor));
    }
    values.into_iter().nth(result)
}

fn step(node: &Node, values: &[Expr], own: &str) -> Option<Kind> {
    let given = Vec::from_iter(node.operands.iter().map(|&it| values[it].clone()));
    let operators = [Operator::Add, Operator::Sub, Operator::Mul, Operator::Div];
    let name = match (&node.primitive, &given[..]) {
        (Primitive::Scalar(number), _) => {
            let number = Expr::constant(Const::Float(number.to_f64()), Ty::Float);
            return Some(Kind::Convert(number.into()));
        }
        (Primitive::Unary(Unary::Neg), [x]) => return Some(Kind::Negate(x.clone().into())),
        (Primitive::Binary(op, _), [a, b])
            if let Some(it) = operators.into_iter().find(|&it| Binary::from(it) == *op) =>
        {
            return Some(Kind::Binary(it, a.clone().into(), b.clone().into()));
        }
        (Primitive::Unary(op), _) => op.name(),
        (Primitive::Binary(op, _), _) => op.name(),
        (Primitive::Select, _) => "select",
        _ => return None,
    };
    let builtin = Builtin::named(name).find(|it| it.returns == Ty::Tensor && name != own)?;
    Some(Kind::Builtin(builtin, given))
}
