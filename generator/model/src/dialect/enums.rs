//! Reads a dialect's enum.

use crate::names::is_identifier;
use dialect::EnumDef;
use heck::ToUpperCamelCase;
use ir::DType;
use std::collections::BTreeSet;
use text::Table;

const SEPARATORS: [&str; 4] = ["|", " | ", ",", ", "];

/// `name` is with its dialect.
pub fn read(name: String, table: Table) -> EnumDef {
    let cases: Vec<_> = table.texts("cases").iter().map(|it| it.value.clone()).collect();
    let distinct: BTreeSet<_> = cases.iter().map(|it| it.to_upper_camel_case()).collect();
    let is_sound = cases.iter().all(|it| is_identifier(it)) && distinct.len() == cases.len();
    if let Some(node) = table.required("cases").filter(|_| cases.is_empty() || !is_sound) {
        table.diagnostics.error(node.span, "expected one or more distinct names");
    }
    let dtype =
        table.choice("dtype", &[("i32", DType::I32), ("i64", DType::I64)]).unwrap_or(DType::I32);
    let are_bits = table.flag("bits");
    if !are_bits {
        table.forbid(&["separator"], "without `bits`");
    }
    let separator = are_bits.then(|| {
        table.choice("separator", &SEPARATORS.map(|it| (it, it))).unwrap_or("|").to_owned()
    });
    let usual =
        (0..cases.len() as u32).map(|at| if are_bits { 1 << at.min(64) } else { at.into() });
    let values = if table.has("values") { table.ints("values") } else { usual.collect() };
    let definition = EnumDef { name, dtype, cases, values, separator };
    if let Some(fault) = fault_in_values(&definition) {
        table.diagnostics.error(table.get("values").map_or(table.span(), |it| it.span), fault);
    }
    definition
}

fn fault_in_values(EnumDef { cases, values, dtype, separator, .. }: &EnumDef) -> Option<String> {
    let singles = values.iter().filter(|it| it.count_ones() == 1).fold(0, |all, it| all | it);
    if values.len() != cases.len() || BTreeSet::from_iter(values).len() != values.len() {
        Some("expected a value of its own for each case".into())
    } else if !values.iter().all(|it| (0..=dtype.int_range().1).contains(it)) {
        Some(format!("a value is at least 0, and fits in {dtype}"))
    } else {
        let is_stray = separator.is_some() && values.iter().any(|it| it & !singles != 0);
        is_stray.then(|| "a case that has several bits needs a case for each of them".into())
    }
}
