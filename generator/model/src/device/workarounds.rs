//! What a device op demands of its operands, and makes of its results.

use crate::Field;
use crate::draft::Draft;
use crate::keys;
use crate::spec::one_line;
use formula::{Const, Expr, Kind, Routine, RoutineBuilder, Ty};
use text::{Data, Node, Table, Text};

pub struct Workaround {
    pub when: Option<Expr>,
    pub target: Target,
    pub demands: Vec<Demand>,
    pub wording: Wording,
}

/// Each key's value in the spec's own words. A list is its entries, with `or` between them.
pub struct Wording {
    pub operand: Option<Text>,
    pub result: Option<Text>,
    pub dtypes: Option<Text>,
    pub layout: Option<Text>,
    pub memory: Option<Text>,
    pub cores: Option<Text>,
    pub when: Option<Text>,
    pub reason: Option<Text>,
}

impl Wording {
    fn of(table: Table) -> Self {
        let keys = ["operand", "result", "dtypes", "layout", "memory", "cores", "when", "reason"];
        let [operand, result, dtypes, layout, memory, cores, when, reason] = keys.map(|key| {
            let node = table.get(key)?;
            let words = node.one_or_many().iter().filter_map(Node::as_text).map(|it| &it.value);
            Some(Text::derived(ir::join(words, " or "), node.span))
        });
        Self { operand, result, dtypes, layout, memory, cores, when, reason }
    }
}

pub enum Target {
    Operand(Expr),
    Result(usize),
    /// Each tensor of an only result that is variadic.
    EachResult,
    /// An entry of `faults`, with its effect.
    Fault(String),
}

#[derive(Clone)]
pub enum Demand {
    DTypes(Expr),
    Tile,
    RowMajor,
    /// A case of `ir::Memory`.
    Memory(&'static str),
    Anywhere,
    HeightSharded(Expr),
}

impl Workaround {
    pub fn exprs(&self) -> Vec<&Expr> {
        let operand =
            if let Target::Operand(operand) = &self.target { Some(operand) } else { None };
        let demanded = self.demands.iter().filter_map(|demand| match demand {
            Demand::DTypes(value) | Demand::HeightSharded(value) => Some(value),
            _ => None,
        });
        self.when.iter().chain(operand).chain(demanded).collect()
    }
}

pub fn read(draft: &Draft, ttnn: Table) -> Routine<Vec<Workaround>> {
    let tables = ttnn.tables("workarounds", keys::op::WORKAROUND).into_iter();
    let mut workarounds: Vec<_> = tables.filter_map(|table| workaround(table, draft)).collect();
    workarounds.extend(
        ttnn.tables("faults", keys::op::FAULT).into_iter().filter_map(|it| fault(it, draft)),
    );
    let mut routine = RoutineBuilder::new(&draft.scope);
    routine.need(workarounds.iter().flat_map(Workaround::exprs));
    routine.finish(workarounds)
}

fn workaround(table: Table, draft: &Draft) -> Option<Workaround> {
    let when = table.text("when").and_then(|text| draft.checker(text).check(&Ty::Bool));
    let layout = table.choice("layout", &[("tile", Demand::Tile), ("row_major", Demand::RowMajor)]);
    let demands =
        [dtypes(table, draft), layout, memory(table, draft)].into_iter().flatten().collect();
    if !["dtypes", "layout", "memory"].iter().any(|key| table.has(key)) {
        table.diagnostics.error(table.span(), "a workaround needs `dtypes`, `layout` or `memory`");
    }
    table.text("reason");
    Some(Workaround { when, target: target(table, draft)?, demands, wording: Wording::of(table) })
}

fn fault(table: Table, draft: &Draft) -> Option<Workaround> {
    let when = table.required_text("when").and_then(|text| draft.checker(text).check(&Ty::Bool));
    let target = Target::Fault(one_line(table.required_text("effect")?, table.diagnostics));
    Some(Workaround { when: Some(when?), target, demands: Vec::new(), wording: Wording::of(table) })
}

fn target(table: Table, draft: &Draft) -> Option<Target> {
    let (signature, diagnostics) = (&draft.scope.signature, table.diagnostics);
    match (table.text("operand"), table.text("result")) {
        (Some(name), None) => match signature.find(&name.value) {
            Some(Field::Operand(_)) => draft.scope.get(&name.value).map(Target::Operand),
            _ if signature.broken.contains(&name.value) => None,
            _ => diagnostics.unknown(
                name.span,
                "operand",
                &name.value,
                signature.operands.iter().map(|it| &it.name),
            ),
        },
        (None, Some(name)) => signature
            .result_index(&name.value)
            .map(|at| if signature.gives_list() { Target::EachResult } else { Target::Result(at) })
            .or_else(|| {
                diagnostics.unknown(
                    name.span,
                    "result",
                    &name.value,
                    signature.results.iter().map(|it| &it.name),
                )
            }),
        _ => diagnostics.fail(table.span(), "a workaround names one `operand` or one `result`"),
    }
}

fn dtypes(table: Table, draft: &Draft) -> Option<Demand> {
    let (node, ty) = (table.get("dtypes")?, Ty::DType.list());
    if let Data::Text(text) = &node.data {
        return draft.checker(text).check(&ty).map(Demand::DTypes);
    }
    let dtypes = table.array("dtypes").iter().filter_map(|node| node.dtype(table.diagnostics));
    let dtypes = dtypes.map(|dtype| Expr::constant(Const::DType(dtype), Ty::DType));
    Some(Demand::DTypes(Expr::new(Kind::List(dtypes.collect()), ty)))
}

fn memory(table: Table, draft: &Draft) -> Option<Demand> {
    let choices = [
        ("host", Some(Demand::Memory("Host"))),
        ("dram", Some(Demand::Memory("Dram"))),
        ("l1", Some(Demand::Memory("L1"))),
        ("any", Some(Demand::Anywhere)),
        ("height_sharded", None),
    ];
    match table.choice("memory", &choices) {
        Some(None) => {
            draft.checker(table.required_text("cores")?).check(&Ty::Int).map(Demand::HeightSharded)
        }
        chosen => {
            table.forbid(&["cores"], "unless `memory` is \"height_sharded\"");
            chosen.flatten()
        }
    }
}
