//! The text of `--pass-pipeline`: `builtin.module(cse, func.func(my-pass{depth=3}))`.

use crate::verify::MAX_DEPTH;
use crate::{Invocation, Registry};
use ir::{Result, bail, ensure, error};

impl Registry {
    pub fn parse_pipeline(&self, text: &str) -> Result<Vec<Invocation>> {
        let inside =
            text.trim().strip_prefix(ir::MODULE).and_then(|it| it.trim_start().strip_prefix('('));
        let mut rest =
            inside.ok_or_else(|| error!("expected `{}(..)` around the passes", ir::MODULE))?;
        let (mut passes, mut nesting) = (Vec::new(), Vec::new());
        loop {
            let end =
                rest.find(['(', ')', '{', ',']).ok_or_else(|| error!("a `(` is never closed"))?;
            let (name, mark) = (rest[..end].trim(), rest.as_bytes()[end]);
            rest = &rest[end + 1..];
            if mark == b'(' {
                ensure!(name.contains('.'), "expected the name of an op before `(`, not `{name}`");
                ensure!(nesting.len() < MAX_DEPTH, "it nests deeper than the limit of {MAX_DEPTH}");
                nesting.push(name.to_owned());
            } else if !name.is_empty() {
                let mut options = "";
                if mark == b'{' {
                    (options, rest) =
                        rest.split_once('}').ok_or_else(|| error!("a `{{` is never closed"))?;
                }
                let pass = self.pass(name).ok_or_else(|| error!("there is no pass `{name}`"))?;
                let invocation =
                    Invocation { nesting: nesting.clone(), ..pass.with_options(options)? };
                passes.extend(self.expanded(invocation)?);
            } else if mark == b'{' {
                bail!("expected the name of a pass before `{{`");
            }
            if mark == b')' && nesting.pop().is_none() {
                ensure!(rest.trim().is_empty(), "unexpected `{}` after the last `)`", rest.trim());
                return Ok(passes);
            }
        }
    }
}
