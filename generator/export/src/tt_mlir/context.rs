//! A device op as its templates see it.

use super::call::{LibraryCall, variable};
use super::names::getter;
use ir::Arity;
use model::Port;
use serde_json::{Value, json};

pub fn of(call: &LibraryCall) -> Value {
    let signature = call.signature;
    let port = |Port { name, arity, in_place, .. }: &Port| {
        json!({
            "name": variable(name), "field": call.field_of(name), "getter": getter(name), "in_place": in_place,
            "is_optional": *arity == Arity::Optional, "is_list": *arity == Arity::Variadic,
        })
    };
    json!({
        "class": call.class,
        "operands": Vec::from_iter(signature.operands.iter().map(port)),
        // How many operands have a fixed position.
        "leading": signature.operands.iter().take_while(|it| it.arity == Arity::One).count(),
        "results": Vec::from_iter(signature.results.iter().map(port)),
        // It gives nothing and changes no values, so it does something else to its operands.
        "only_acts": signature.results.is_empty() && signature.in_place().is_empty(),
        "has_one_result": call.has_one_result(),
        "takes_memory_config": call.takes_memory_config(),
    })
}
