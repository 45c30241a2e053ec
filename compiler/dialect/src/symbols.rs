//! The types and attributes of dialects. Each is kept as its text, in one spelling.

use crate::{AttrDef, FromPlain, Ir, Plain, Registry, SymbolDef};
use ir::{Attribute, Reader, Result, Type, bail, ensure, error};

/// A pattern could double a type with each rewrite.
const MAX_TEXT: usize = 1 << 16;

impl SymbolDef {
    /// The value with these parameters, as it is printed.
    pub fn text(&self, params: &[Attribute]) -> String {
        match self.body(params) {
            body if body.is_empty() || body.starts_with('<') && body.ends_with('>') => {
                format!("{}{body}", self.name)
            }
            body => format!("{}{body}>", self.name.replacen('.', "<", 1)),
        }
    }

    /// What follows the name in the text of `value`, if that is such a type or attribute.
    pub(crate) fn body_of<'a>(&self, value: &'a Attribute) -> Option<&'a str> {
        let (dialect, mnemonic) = self.name.split_once('.')?;
        let rest = text_of(value).strip_prefix(dialect)?;
        let rest = rest.strip_prefix('.').or_else(|| rest.strip_prefix('<')?.strip_suffix('>'))?;
        rest.strip_prefix(mnemonic)
            .filter(|body| !body.starts_with(|it: char| it.is_alphanumeric() || "_.".contains(it)))
    }
}

fn text_of(value: &Attribute) -> &str {
    match value {
        Attribute::Type(Type::Other(text)) | Attribute::Other(text) => text,
        _ => "",
    }
}

impl Registry {
    /// `name` is `!dialect.mnemonic`, or `!dialect` before `<mnemonic ..>`.
    pub(crate) fn parse_symbol(&self, name: &str, reader: &mut Reader) -> Result<Option<String>> {
        let (start, dialect) =
            (reader.offset_behind(name), name[1..].split('.').next().unwrap_or_default());
        let is_wrapped = !name.contains('.');
        if !self.is_closed(dialect) || is_wrapped && !reader.touches('<') {
            return Ok(None);
        }
        let mnemonic =
            |reader: &mut Reader| reader.expect("<").map(|()| format!("{name}.{}", reader.word()));
        let name = if is_wrapped { &Reader::start(reader.ahead(), mnemonic)? } else { name };
        let def = match self.symbol(name) {
            Some(def) => def,
            None if self.is_own(dialect) => {
                return reader.fail_at(start, format!("the dialect `{dialect}` has no {name}"));
            }
            None => return Ok(None),
        };
        if is_wrapped {
            mnemonic(reader)?;
        } else if def.params.is_empty() && reader.touches('<') {
            let start = reader.offset();
            return reader.fail_at(start, format!("{name} has no parameters"));
        }
        let value = self.read_stripped(def, start, reader)?;
        reader.expect(if is_wrapped { ">" } else { "" })?;
        Ok(Some(text_of(&value).to_owned()))
    }

    /// Reads what follows the name of a value that starts at `start`.
    pub(crate) fn read_stripped(
        &self,
        def: &SymbolDef,
        start: usize,
        reader: &mut Reader,
    ) -> Result<Attribute> {
        let params = def.read_body(reader)?;
        self.instance(def, &params).or_else(|error| reader.fail_at(start, error.message))
    }

    fn instance(&self, def: &SymbolDef, params: &[Attribute]) -> Result<Attribute> {
        for (AttrDef { name, kind, .. }, value) in def.params.iter().zip(params) {
            let owner = &def.name;
            ensure!(kind.allows(value, self), "{owner}: {name} must be {kind}, not {value}");
        }
        let text = def.text(params);
        ensure!(text.len() <= MAX_TEXT, "{} is past the limit of {MAX_TEXT} bytes", def.name);
        let text = text.into();
        let value =
            if def.is_type() { Attribute::Type(Type::Other(text)) } else { Attribute::Other(text) };
        if let Some(verify) = &def.verify {
            verify(&Ir::empty(self), &value).map_err(|error| error.context(&def.name))?;
        }
        Ok(value)
    }

    /// The parameters of `value`, which must be a `name`.
    pub(crate) fn params(&self, name: &str, value: &Attribute) -> Result<Vec<Attribute>> {
        let Some((def, rest)) = self.symbol(name).and_then(|def| Some((def, def.body_of(value)?)))
        else {
            bail!("expected a {name}, but found {value}");
        };
        // What is nested in it was checked when it was made.
        Reader::whole(rest, None, |reader| def.read_body(reader))
            .map_err(|error| error!("{value} is not a valid {name}: {}", error.message))
    }
}

impl Ir<'_> {
    /// A type or an attribute of a dialect.
    pub fn make<T: FromPlain>(&self, name: &str, params: Vec<Plain>) -> Result<T> {
        let def = self.registry.symbol(name).ok_or_else(|| error!("there is no {name}"))?;
        let params = def.params.iter().zip(params).map(|(def, value)| {
            def.kind.encode(value)?.ok_or_else(|| error!("{name} needs its {}", def.name))
        });
        let value = match self.registry.instance(def, &params.collect::<Result<Vec<_>>>()?)? {
            Attribute::Type(ty) => ty.into(),
            other => other.into(),
        };
        T::from_plain(value).ok_or_else(|| error!("{name} is made as something else"))
    }

    /// Whether a type or an attribute is a `name`.
    pub fn is_symbol(&self, value: impl Into<Attribute>, name: &str) -> bool {
        self.registry.symbol(name).is_some_and(|def| def.body_of(&value.into()).is_some())
    }

    pub fn param<T: FromPlain>(
        &self,
        value: impl Into<Attribute>,
        name: &str,
        param: &str,
    ) -> Result<T> {
        let params = self.registry.params(name, &value.into())?;
        let defs = self.registry.symbol(name).into_iter().flat_map(|def| &def.params);
        let found = defs.zip(&params).find(|(def, _)| def.name == param);
        let value = found.and_then(|(def, value)| T::from_plain(def.kind.decode(Some(value))?));
        value.ok_or_else(|| error!("{name} has no such {param}"))
    }
}
