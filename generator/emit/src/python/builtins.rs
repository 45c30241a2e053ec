//! How Python spells each builtin.

use formula::Level;
use formula::{Builtin, Style};

/// The builtin's own syntax, where `{}` is an argument in a safe place and `@` one that must bind
/// tightly. `None` for a function of the runtime.
pub fn syntax(builtin: &Builtin) -> Option<(&'static str, Level)> {
    use Level::{Atom, Comparison, Product, Shift, Sum, Unary};
    let (owner, function) = match builtin.style {
        Style::Graph(function) => ("g", function),
        Style::Method(function) => ("", function),
        Style::Path(owner, function) => (owner, function),
    };
    Some(match (owner, function) {
        (_, "shape" | "elements_shape") => ("@.shape", Atom),
        (_, "dtype" | "elements_dtype") => ("@.dtype", Atom),
        (_, "rank") => ("@.rank", Atom),
        (_, "quantization") => ("@.quantization", Atom),
        (_, "encoding") => ("@.encoding", Atom),
        (_, "is_complex") => ("@.dtype.is_complex", Atom),
        (_, "is_some") => ("@ is not None", Comparison),
        (_, "is_none") => ("@ is None", Comparison),
        (_, "same_values") => ("@ == @", Comparison),
        ("g", "constant") => ("@", Atom),
        ("Int", "min") => ("builtins.min({}, {})", Atom),
        ("Int", "max") => ("builtins.max({}, {})", Atom),
        ("Int", "saturating_abs") | ("f64", "abs") => ("builtins.abs({})", Atom),
        ("f64", "min") => ("_ieee(torch.fmin, {}, {})", Atom),
        ("f64", "max") => ("_ieee(torch.fmax, {}, {})", Atom),
        ("f64", "powf") => ("_ieee(torch.pow, {}, {})", Atom),
        ("f64", "sqrt") => ("_ieee(torch.sqrt, {})", Atom),
        ("f64", "exp") => ("_ieee(torch.exp, {})", Atom),
        ("f64", "ln") => ("_ieee(torch.log, {})", Atom),
        ("f64", "floor") => ("_ieee(torch.floor, {})", Atom),
        ("f64", "ceil") => ("_ieee(torch.ceil, {})", Atom),
        ("meta", "float") | ("Number", "to_f64") => ("float({})", Atom),
        ("meta", "power") => ("@ ** @", Unary),
        ("meta", "floor_div") => ("@ // @", Product),
        ("meta", "shl") => ("@ << @", Shift),
        ("meta", "shr") => ("@ >> @", Shift),
        ("meta", "range") => ("list(range({}, {}))", Atom),
        ("meta", "repeat") => ("[{}] * @", Product),
        ("meta", "at") => ("@[{}]", Atom),
        ("meta", "part") => ("@[{}:{}]", Atom),
        ("meta", "chain") => ("@ + @", Sum),
        ("meta", "len") => ("len({})", Atom),
        ("meta", "reversed") => ("@[::-1]", Atom),
        ("meta", "product") => ("math.prod({})", Atom),
        ("meta", "sum") => ("builtins.sum({})", Atom),
        ("meta", "sorted") => ("sorted({})", Atom),
        ("meta", "contains") => ("@.count({}) > 0", Comparison),
        ("meta", "position") => ("@.index({})", Atom),
        ("meta", "cast_elements") => ("_cast({}, {})", Atom),
        ("meta", "scales") => ("@.scales", Atom),
        ("meta", "zero_points") => ("@.zero_points", Atom),
        ("meta", "quantized_axis") => ("@.axis", Atom),
        ("meta", "storage_range") => ("@.storage_range", Atom),
        _ => return None,
    })
}

pub fn runtime_name(builtin: &Builtin) -> String {
    let (Style::Graph(function) | Style::Method(function) | Style::Path(_, function)) =
        builtin.style;
    format!("_{function}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layers::MESH_BUILTINS;

    #[test]
    fn the_runtime_defines_every_builtin_without_syntax() {
        let lines = super::super::RUNTIME.iter().flat_map(|source| source.lines());
        let heads = lines.filter_map(|line| match line.strip_prefix("def ") {
            Some(rest) => rest.split('(').next(),
            None => line.split_once(" = ").map(|(names, _)| names),
        });
        let defined: Vec<_> = heads.flat_map(|names| names.split(", ")).collect();
        for builtin in Builtin::all().iter().filter(|it| !MESH_BUILTINS.contains(&it.name)) {
            let name = runtime_name(builtin);
            assert!(syntax(builtin).is_some() || defined.contains(&name.as_str()), "{name}");
        }
    }
}
