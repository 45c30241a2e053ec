//! A whole dialect for MLIR itself: as a C++ project, as IRDL, or as Python classes.

pub mod irdl;
mod mentions;
pub mod ods;
pub mod python;
pub(crate) mod ttir;

use crate::Patch;
use anyhow::{Result, bail, ensure};
use dialect::{AttrDef, EnumDef, Plain};
use model::dialect::{
    DialectSpec, Dialects, Interface, OpSpec, Origin, PassSpec, SymbolSpec, dialect_of,
};
use model::{Model, Op};
use std::collections::BTreeSet;

/// A dialect, and the others of its workspace that it cannot do without.
pub struct Bundle<'a> {
    model: &'a Model,
    all: &'a Dialects,
    /// The one that was asked for comes first.
    own: Vec<&'a DialectSpec>,
    /// It stands for the workspace's tensor ops.
    is_ttir: bool,
}

/// Gives `export` the dialect that is called `name`.
pub fn with_bundle(
    model: &Model,
    name: &str,
    export: impl FnOnce(&Bundle) -> Result<Patch>,
) -> Result<Patch> {
    let tensor_ops = ttir::dialects(model);
    let is_it = |dialect: &&DialectSpec| dialect.name == name;
    let (all, main, is_ttir) = match (model.dialects.own().find(is_it), &tensor_ops) {
        (Some(main), _) => (&*model.dialects, main, false),
        (None, Some(all)) if name == ttir::NAME => (all, &all.dialects[name], true),
        _ => {
            let known =
                tensor_ops.iter().flat_map(|it| it.dialects.values()).chain(model.dialects.own());
            let known = ir::join(known.map(|dialect| &dialect.name), ", ");
            let known = if known.is_empty() { "none" } else { &known };
            bail!("the workspace has no dialect `{name}`; it has {known}")
        }
    };
    let mut bundle = Bundle { model, all, own: vec![main], is_ttir };
    while let Some(next) =
        bundle.needed().find(|it| it.origin != Origin::Upstream && !bundle.has(&it.name))
    {
        ensure!(
            next.origin == Origin::Workspace,
            "cannot export {name}: it names ops of `{}`, which only tt-mlir defines in C++",
            next.name
        );
        bundle.own.push(next);
    }
    if let Some(dialect) = bundle.own.iter().find(|it| dialect::is_in_mlir(&it.name)) {
        bail!(
            "{}: MLIR has a dialect called `{}` already. Rename this one",
            dialect.path,
            dialect.name
        );
    }
    let opened = bundle.own.iter().flat_map(|it| mentions::mentions(all, &it.name).opened);
    for symbol in
        opened.filter_map(|it| all.symbols.get(&it)).filter(|it| !bundle.has(it.def.dialect()))
    {
        ensure!(
            symbol.def.params.is_empty(),
            "cannot export {name}: MLIR offers no way to read the parameters of {} by position. \
             Write it in full, with `type(\"..\")` or `attr(\"..\")`",
            symbol.def.name
        );
    }
    let mut patch = export(&bundle)?;
    ttir::left_out(model.specs.iter().filter(|_| is_ttir))
        .into_iter()
        .for_each(|note| patch.note(note));
    Ok(patch)
}

impl<'a> Bundle<'a> {
    pub fn name(&self) -> &'a str {
        &self.own[0].name
    }

    fn has(&self, dialect: &str) -> bool {
        self.own.iter().any(|it| it.name == dialect)
    }

    fn needed(&self) -> impl Iterator<Item = &'a DialectSpec> + use<'a> {
        let of_passes = self.passes().flat_map(|pass| &pass.depends);
        let names: BTreeSet<_> =
            self.own.iter().flat_map(|it| &it.depends).chain(of_passes).collect();
        let (all, mentions) = (self.all, self.mentions());
        let names =
            names.into_iter().map(String::as_str).chain(mentions.iter().map(|it| dialect_of(it)));
        names
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(|name| all.dialects.get(name))
            .collect::<Vec<_>>()
            .into_iter()
    }

    fn mentions(&self) -> BTreeSet<String> {
        self.own
            .iter()
            .flat_map(|dialect| mentions::mentions(self.all, &dialect.name).names)
            .collect()
    }

    fn upstream(&self) -> Vec<&'a DialectSpec> {
        self.needed().filter(|dialect| dialect.origin == Origin::Upstream).collect()
    }

    fn ops(&self) -> impl Iterator<Item = &'a OpSpec> {
        self.own.iter().flat_map(|dialect| self.all.ops_of(&dialect.name))
    }

    fn symbols(&self) -> impl Iterator<Item = &'a SymbolSpec> {
        self.own.iter().flat_map(|dialect| self.all.symbols_of(&dialect.name))
    }

    fn interfaces(&self) -> impl Iterator<Item = &'a Interface> {
        self.own.iter().flat_map(|dialect| self.all.interfaces_of(&dialect.name))
    }

    fn passes(&self) -> impl Iterator<Item = &'a PassSpec> {
        self.own.iter().flat_map(|dialect| self.all.passes_of(&dialect.name))
    }

    /// Each with its summary.
    fn enums_of(&self, dialect: &'a DialectSpec) -> impl Iterator<Item = (&'a EnumDef, &'a str)> {
        dialect.enums.iter().map(|(name, summary)| (&*self.all.declared.enums[name], &**summary))
    }

    fn tensor_op(&self, op: &OpSpec) -> Option<&'a Op> {
        self.model.ops.get(&op.def.name).filter(|_| self.is_ttir)
    }

    /// The type or attribute of the bundle that `text` spells, and the text of each parameter.
    fn symbol_in<'t>(&self, text: &'t str) -> Option<(&'a SymbolSpec, Vec<&'t str>)> {
        let (name, rest) = text.split_once('<').unwrap_or((text, ""));
        let symbol = self.symbols().find(|symbol| symbol.def.name == name)?;
        Some((symbol, rest.strip_suffix('>').map(outermost_parts).unwrap_or_default()))
    }

    /// Dynamic dialects, which are what IRDL and Python define, take fewer names than others.
    fn check_dynamic_names(&self) -> Result<()> {
        let ops = self.ops().map(|op| (op.def.mnemonic(), &op.def.name));
        let symbols = self.symbols().map(|it| (it.def.mnemonic(), &it.def.name));
        for (mnemonic, name) in ops.chain(symbols) {
            ensure!(
                irdl::name(mnemonic) == mnemonic,
                "IRDL cannot define {name}: it takes only lower-case letters, digits and single \
                 underscores in a name"
            );
        }
        Ok(())
    }
}

pub(crate) fn default_of(attr: &AttrDef) -> Option<Plain> {
    attr.kind.decode(Some(attr.default.as_ref()?))
}

/// What follows the dialect in a full name.
fn bare(name: &str) -> &str {
    name.split_once('.').map_or(name, |(_, rest)| rest)
}

/// For a comment, or anything else that ends with its line.
pub(crate) fn one_line(text: &str) -> String {
    ir::join(
        text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|it| !it.is_empty()),
        " ",
    )
}

/// The names that `code` reads, outside its strings and not as members.
fn words(code: &str) -> BTreeSet<&str> {
    let (mut words, mut start, mut in_string, mut previous) = (BTreeSet::new(), 0, false, ' ');
    for (at, char) in code.char_indices().chain([(code.len(), ' ')]) {
        if in_string || !(char.is_alphanumeric() || char == '_') {
            let is_member = code[..start].ends_with('.');
            let is_bound = code[at..].starts_with(['=', ':']) && !code[at..].starts_with(":\n");
            words.extend((start < at && !is_member && !is_bound).then(|| &code[start..at]));
            start = at + char.len_utf8();
        }
        in_string ^= char == '"' && previous != '\\';
        previous = if previous == '\\' { ' ' } else { char };
    }
    words
}

/// What stands between the outermost commas of MLIR text.
fn outermost_parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    let (mut in_string, mut previous) = (false, ' ');
    for (at, char) in text.char_indices() {
        match char {
            '"' if previous != '\\' => in_string = !in_string,
            _ if in_string => {}
            '>' if previous == '-' => {}
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth -= 1,
            ',' if depth == 0 => parts.push(text[std::mem::replace(&mut start, at + 1)..at].trim()),
            _ => {}
        }
        previous = if previous == '\\' { ' ' } else { char };
    }
    parts.push(text[start..].trim());
    parts
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_outermost_commas_part_text() {
        let parts = super::outermost_parts(r#"(i1, i2) -> i3, "a,\\", "\",<", !d.t<1, [2, 3]>"#);
        assert_eq!(parts, ["(i1, i2) -> i3", r#""a,\\""#, r#""\",<""#, "!d.t<1, [2, 3]>"]);
    }
}
