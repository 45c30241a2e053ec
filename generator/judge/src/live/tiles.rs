//! An op's tile path, whose kernels run their instructions one by one.

use super::{leak, leak_all};
use model::tile::{Kernel, Step, TilePath};
use model::{Model, interned};
use sfpu::{Call, Param, Tile, TileOp};

pub fn entry(model: &'static Model, name: &str, path: &'static TilePath) -> TileOp {
    let op_of = |name: &str| model.spec(name).map_or("", |spec| &spec.op);
    let steps = path.steps.iter().map(|step| match *step {
        Step::Op(ref spec, ref inputs) => sfpu::Step::Op(op_of(&spec.value), inputs),
        Step::Part(index, ref inputs) => sfpu::Step::Part(index, inputs),
        Step::Fill(number) => sfpu::Step::Fill(number),
    });
    let d2m = |name: &str| interned(&format!("d2m.tile_{name}"));
    TileOp {
        ttir: op_of(name),
        d2m: d2m(&path.d2m.value),
        fpu: path.fpu.as_deref(),
        before: path.before.as_ref().map(|it| op_of(&it.value)),
        float: path.float.as_ref().map(kernel),
        int: path.int.as_ref().map(kernel),
        parts: leak_all(path.parts.iter().map(|it| (d2m(&it.api.tile.value), kernel(it)))),
        steps: leak_all(steps),
    }
}

fn kernel(Kernel { api, pattern, program, .. }: &'static Kernel) -> &'static sfpu::Kernel {
    let params = api.params.iter().map(|it| Param {
        name: &it.name,
        lane: it.lane,
        share_of: it.share_of.as_deref(),
        default: it.default,
    });
    leak(sfpu::Kernel {
        symbol: &api.function.name.value,
        init: &api.init.name.value,
        header: &api.header,
        pattern: *pattern,
        lane: api.lane,
        inputs: api.inputs.len(),
        in_place: api.inputs.len() == 1,
        params: leak_all(params),
        takes_format: api.function.takes_format(),
        init_takes_format: api.init.takes_format(),
        exact_arguments: interned(&api.function.exact_arguments()),
        exact_init_arguments: interned(&api.init.exact_arguments()),
        run: leak(|call: Call, output: &mut Tile| program.run(*pattern, call, output)),
    })
}
