//! One kernel: an `[llk]` table, its `int`, or one of its `parts`.

use super::api::{Function, constant_expression};
use crate::keys;
use crate::names::{field_name, header_path, is_identifier};
use crate::{Attr, Signature, Value};
use dialect::AttrKind;
use formula::Const;
use formula::tile::{self as tile_formula, Library, Store};
use ir::Arity;
use sfpu::{Lane, MAX_INPUTS, MAX_PARAMS, Pattern, Program, Source, Type};
use std::collections::BTreeSet;
use text::{Diagnostics, Node, Table, Text};

const FOLDER: &str = "api/compute/";
/// tt-emule's own header, and ours for the guards and for the chip's arithmetic.
pub const COMMON: &str = "api/compute/common.h";
pub const WIRING: &str = "api/compute/eltwise_unary/sfpu_split_includes.h";
pub const ARITHMETIC: &str = "api/compute/vector_unit.h";

pub struct Kernel {
    pub api: Api,
    /// Whether it has the chip's arithmetic, and so can give the real kernel's bits.
    pub is_of_chip: bool,
    pub pattern: Pattern,
    pub program: Program,
    /// One for each node of the program.
    pub labels: Vec<Option<tile_formula::Label>>,
    /// The `tile` names and functions that its formula calls.
    pub called: BTreeSet<String>,
}

/// All of a kernel but its code.
pub struct Api {
    pub tile: Text,
    pub function: Function,
    pub init: Function,
    pub header: String,
    pub guard: Option<String>,
    pub lane: Lane,
    pub inputs: Vec<String>,
    pub params: Vec<Param>,
    /// The C++ that tells each mode, if the template's parameters do not tell it by their names.
    pub approx: Option<String>,
    pub dst32: Option<String>,
}

pub struct Param {
    pub name: String,
    pub lane: Lane,
    pub share_of: Option<String>,
    pub default: Option<u32>,
}

pub struct Draft<'a> {
    pub api: Api,
    pub formula: tile_formula::Function,
    chip: Option<Store>,
    table: Table<'a>,
}

/// What a kernel has unless its table says otherwise.
pub struct Defaults<'a> {
    pub signature: &'a Signature,
    pub llk: Table<'a>,
    pub tile: Text,
    pub formula: Option<&'a Text>,
    pub chip: Option<Store>,
}

pub fn identifier(text: &Text, diagnostics: &Diagnostics) -> Option<Text> {
    if is_identifier(&text.value) {
        return Some(text.clone());
    }
    diagnostics.fail(text.span, "expected a name, of letters, digits and `_`")
}

fn header(text: &Text, diagnostics: &Diagnostics) -> Option<String> {
    let path = header_path(text, diagnostics)?;
    let stem = path.strip_prefix(FOLDER).and_then(|rest| rest.strip_suffix(".h"));
    if !stem.is_some_and(|stem| stem.split('/').all(is_identifier)) {
        return diagnostics.fail(text.span, format!("expected a `.h` file under {FOLDER}"));
    }
    if [COMMON, WIRING, ARITHMETIC].contains(&path.as_str()) {
        return diagnostics.fail(text.span, "this header cannot hold a kernel");
    }
    Some(path)
}

fn value_type(lane: Lane) -> Type {
    if lane == Lane::Float { Type::Float } else { Type::Int }
}

impl Param {
    /// An attribute's name, or `{ name, lane }` for a value that the host works out.
    fn read(
        node: &Node,
        signature: &Signature,
        lane: Lane,
        diagnostics: &Diagnostics,
    ) -> Option<Self> {
        let attribute = |name: &Text| {
            let (found, known) = (
                signature.attrs.iter().find(|it| it.name == name.value),
                signature.attrs.iter().map(|it| &it.name),
            );
            found.or_else(|| diagnostics.unknown(name.span, "attribute", &name.value, known))
        };
        let Some(name) = node.as_text() else {
            let table = node.table(keys::tile::PARAM, diagnostics)?;
            let lane =
                table.choice("lane", &[("float", Lane::Float), ("int", Lane::Int)]).unwrap_or(lane);
            let name = field_name(table.required_text("name")?, diagnostics)?;
            let Some(source) = table.text("share_of") else {
                return Some(Self { name, lane, share_of: None, default: None });
            };
            let attr = attribute(source)?;
            if !matches!(attr.ty.form, AttrKind::Float(_)) || lane != Lane::Int {
                return diagnostics.fail(source.span, "a share is of a float, in the lane `int`");
            }
            let default = attr.default.as_ref().and_then(|it| bits(it, Lane::Float));
            let default = default.map(|it| sfpu::Param::share(f32::from_bits(it).into()));
            return Some(Self { name, lane, share_of: Some(attr.name.clone()), default });
        };
        let attr = attribute(name)?;
        let lane = match attr.ty.form {
            AttrKind::Float(_) => Lane::Float,
            AttrKind::Bool | AttrKind::Int(_) => Lane::Int,
            AttrKind::Number => lane,
            _ => return diagnostics.fail(name.span, "only a number can travel as 32 bits"),
        };
        let Attr { name, default, .. } = attr;
        Some(Self {
            name: name.clone(),
            lane,
            share_of: None,
            default: default.as_ref().and_then(|it| bits(it, lane)),
        })
    }
}

/// How an attribute's value reaches a kernel.
pub fn bits(value: &Value, lane: Lane) -> Option<u32> {
    let Value::Scalar(scalar) = value else { return None };
    match (scalar, lane) {
        (&Const::Float(value), Lane::Float) => Some((value as f32).to_bits()),
        (&Const::Int(value), Lane::Float) => Some((value as f32).to_bits()),
        (&Const::Float(value), Lane::Int) => Some(value as i32 as u32),
        (&Const::Int(value), Lane::Int) => Some(value as u32),
        (&Const::Bool(value), Lane::Int) => Some(value.into()),
        _ => None,
    }
}

impl<'a> Draft<'a> {
    /// `suffix` ends the default symbol of a kernel that has no `tile` of its own.
    pub fn read(
        table: Table<'a>,
        defaults: &Defaults<'a>,
        lane: Lane,
        suffix: &str,
    ) -> Option<Self> {
        let (diagnostics, signature) = (table.diagnostics, defaults.signature);
        let before = diagnostics.reports();
        let inherited = |key| table.text(key).or_else(|| defaults.llk.text(key));
        let tile = identifier(table.text("tile").unwrap_or(&defaults.tile), diagnostics)?;
        let (suffix, init) =
            if table.has("tile") { ("", table.text("init")) } else { (suffix, inherited("init")) };
        let named = |given: Option<&Text>, ending: &str| match given {
            Some(name) => identifier(name, diagnostics),
            None => Some(Text::derived(format!("{}_tile{ending}", tile.value), tile.span)),
        };
        let shares_init = !table.has("tile") && !table.has("init");
        let init_table = if shares_init { defaults.llk } else { table };
        let function =
            Function::read(named(table.text("symbol"), suffix)?, table, ["template", "trailing"]);
        let init =
            Function::read(named(init, "_init")?, init_table, ["init_template", "init_trailing"]);
        let header = match inherited("header") {
            Some(path) => header(path, diagnostics)?,
            None => format!("{FOLDER}eltwise_unary/{}.h", defaults.tile.value),
        };
        let guard = if table.has("header") { table.text("guard") } else { inherited("guard") };

        let is_part = table.has("inputs");
        let inputs: Vec<_> = if is_part {
            table.texts("inputs").into_iter().filter_map(|it| field_name(it, diagnostics)).collect()
        } else {
            signature.operands.iter().map(|port| port.name.clone()).collect()
        };
        let is_fixed = is_part || signature.operands.iter().all(|port| port.arity == Arity::One);
        if !is_fixed || !(1..=MAX_INPUTS).contains(&inputs.len()) {
            let message = format!(
                "a tile kernel takes 1 to {MAX_INPUTS} operands, none optional or variadic"
            );
            diagnostics.error(table.span(), message);
        }
        let params = if is_part { table } else { defaults.llk }
            .get("params")
            .map_or(&[][..], Node::one_or_many);
        let params: Vec<_> = params
            .iter()
            .filter_map(|node| Param::read(node, signature, lane, diagnostics))
            .collect();
        let names: Vec<_> =
            inputs.iter().chain(params.iter().map(|it| &it.name)).cloned().collect();
        if params.len() > MAX_PARAMS || names.iter().collect::<BTreeSet<_>>().len() < names.len() {
            diagnostics.error(
                table.span(),
                format!("a tile kernel takes at most {MAX_PARAMS} params, and no name twice"),
            );
        }

        let modes = table.table("modes", keys::tile::MODES);
        let mode = |key| {
            let text = modes?.text(key)?;
            let expected = "expected a comparison, such as `mode == Mode::Fast`";
            constant_expression(&text.value).or_else(|| diagnostics.fail(text.span, expected))
        };
        let text = table
            .text("formula")
            .or(defaults.formula)
            .or_else(|| table.required_text("formula"))?;
        let attributes = signature.attrs.iter().map(|attr| attr.name.clone()).collect();
        let formula = tile_formula::Function::formula(text, names, attributes, diagnostics)?;
        let chip = defaults.chip.filter(|_| lane == Lane::Float);
        let chip = chip.map(|it| if table.flag("truncates") { Store::Truncated } else { it });
        let guard = guard.and_then(|name| identifier(name, diagnostics)).map(|it| it.value);
        let (approx, dst32) = (mode("approx"), mode("dst32"));
        let api = Api { tile, function, init, header, guard, lane, inputs, params, approx, dst32 };
        (diagnostics.reports() == before).then_some(Self { api, formula, chip, table })
    }

    pub fn compile(&self, library: &Library) -> Option<tile_formula::Compiled> {
        let ty = value_type(self.api.lane);
        let inputs = (0..self.api.inputs.len()).map(|at| (ty, Source::Input(at)));
        let params = self
            .api
            .params
            .iter()
            .enumerate()
            .map(|(at, it)| (value_type(it.lane), Source::Param(at)));
        let arguments: Vec<_> = inputs.chain(params).collect();
        self.formula.compile(&arguments, ty, self.chip, library, self.table.diagnostics)
    }

    pub fn finish(
        self,
        tile_formula::Compiled { program, labels, called }: tile_formula::Compiled,
    ) -> Option<Kernel> {
        let Self { mut api, table, .. } = self;
        let claims = [
            (Pattern::Seeded, program.reads(Source::Random)),
            (Pattern::Running, program.reads(Source::Carry) || program.reads(Source::First)),
            (Pattern::Transposed, table.flag("transposed")),
            (Pattern::Composed, table.flag("composed")),
        ];
        let mut claimed =
            claims.into_iter().filter_map(|(pattern, holds)| holds.then_some(pattern));
        let pattern = claimed.next().unwrap_or(Pattern::Elementwise);
        if claimed.next().is_some() {
            let message = "a kernel has only one of `random`, `carry`, `transposed` and `composed`";
            return table.diagnostics.fail(table.span(), message);
        }
        if self.chip.is_some() && !matches!(pattern, Pattern::Elementwise | Pattern::Composed) {
            return table.diagnostics.fail(table.span(), "a kernel with `chip` is elementwise");
        }
        if program.reads(Source::Dst32) && !table.has("template") {
            api.function.take_dst();
        }
        Some(Kernel { api, is_of_chip: self.chip.is_some(), pattern, program, labels, called })
    }
}
