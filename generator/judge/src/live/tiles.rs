//! An op's tile path, whose kernels run their instructions one by one.

use super::{leak, leak_all};
use model::tile::{Kernel, TilePath};
use model::{Model, interned};
use sfpu::{Call, Param, Step, Tile, TileOp};

pub fn entry(model: &'static Model, name: &str, path: &'static TilePath) -> TileOp {
    let op_of = |name: &str| model.spec(name).map_or("", |spec| &spec.op);
    let steps =
        path.steps.iter().map(|it| Step { ttir: op_of(&it.spec.value), inputs: &it.inputs });
    TileOp {
        ttir: op_of(name),
        d2m: interned(&format!("d2m.tile_{}", path.d2m.value)),
        fpu: path.fpu.as_deref(),
        before: path.before.as_ref().map(|it| op_of(&it.value)),
        float: path.float.as_ref().map(kernel),
        int: path.int.as_ref().map(kernel),
        steps: leak_all(steps),
    }
}

fn kernel(Kernel { api, pattern, program, .. }: &'static Kernel) -> &'static sfpu::Kernel {
    let params =
        api.params.iter().map(|it| Param { name: &it.name, lane: it.lane, default: it.default });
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
