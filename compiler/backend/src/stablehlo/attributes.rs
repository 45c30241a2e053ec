//! An op's attributes as a spec sees them: one flat list of numbers, lists and strings.

use super::{COMPOSITE, CUSTOM_CALL};
use ir::{Attribute, Attributes, DType, Operation, Result, error};

/// Where composites and custom calls keep the attributes that are their own.
const DICTIONARIES: [&str; 5] = [
    "composite_attributes",
    "tt.composite_attributes",
    "mhlo.attributes",
    "mhlo.frontend_attributes",
    "mhlo.backend_config",
];

pub(super) fn flattened(op: &Operation) -> Result<Attributes> {
    let mut flat = Attributes::default();
    if op.is(COMPOSITE) || op.is(CUSTOM_CALL) {
        let dictionaries = DICTIONARIES.iter().filter_map(|key| op.attribute(key)?.as_dictionary());
        for (name, value) in dictionaries.flat_map(Attributes::iter) {
            let number = value.as_str().filter(|_| op.is(CUSTOM_CALL)).and_then(spelled_number);
            flat.set(name.clone(), number.unwrap_or_else(|| value.clone()));
        }
        return Ok(flat);
    }
    for (name, value) in op.attributes.iter().chain(op.properties.iter()) {
        flat.set(name.clone(), value.clone());
        let Attribute::Other(text) = value else { continue };
        let Some((head, inside)) = text.strip_suffix('>').and_then(|it| it.split_once('<')) else {
            continue;
        };
        let fields = match head {
            "#stablehlo" | "#chlo" => {
                flat.set(
                    name.clone(),
                    Attribute::String(inside.split_whitespace().last().unwrap_or_default().into()),
                );
                continue;
            }
            "#stablehlo.conv" if inside.trim_start().starts_with('[') => convolution_axes(inside),
            "#stablehlo.conv" | "#stablehlo.dot" | "#stablehlo.gather" | "#stablehlo.scatter" => {
                let fields = inside.trim().trim_start_matches("raw").trim_end_matches(',');
                ir::parse_attribute(&format!("{{{fields}}}"))
                    .ok()
                    .and_then(|it| it.as_dictionary().cloned())
            }
            _ => continue,
        };
        let fields = fields.ok_or_else(|| error!("has a malformed '{name}': {text}"))?;
        fields.iter().for_each(|(name, value)| flat.set(name.clone(), value.clone()));
    }
    Ok(flat)
}

/// Front ends write every attribute of a custom call as a string.
fn spelled_number(text: &str) -> Option<Attribute> {
    let truth = text.to_lowercase().parse().ok().map(Attribute::bool);
    let whole = || text.parse::<i64>().ok().map(|it| Attribute::number(i128::from(it), DType::I64));
    truth
        .or_else(whole)
        .or_else(|| text.parse::<f64>().ok().map(|it| Attribute::number(it, DType::F64)))
}

/// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`, as the fields of the long form.
fn convolution_axes(layout: &str) -> Option<Attributes> {
    const FIELDS: [(&str, [(&str, &str); 2]); 3] = [
        ("input", [("b", "batch"), ("f", "feature")]),
        ("kernel", [("i", "input_feature"), ("o", "output_feature")]),
        ("output", [("b", "batch"), ("f", "feature")]),
    ];
    let (mut fields, mut lists) =
        (Attributes::default(), layout.split(['[', ']']).skip(1).step_by(2));
    for (tensor, letters) in FIELDS {
        let axes: Vec<_> = lists.next()?.split(',').map(str::trim).collect();
        let position = |word: &str| axes.iter().position(|it| *it == word).map(|at| at as i128);
        for (letter, role) in letters {
            fields.set(
                format!("{tensor}_{role}_dimension"),
                Attribute::number(position(letter)?, DType::I64),
            );
        }
        let spatial: Option<Vec<_>> =
            (0..axes.len() - 2).map(|axis| position(&axis.to_string())).collect();
        fields.set(
            format!("{tensor}_spatial_dimensions"),
            Attribute::dense_array(spatial?, DType::I64),
        );
    }
    Some(fields)
}
