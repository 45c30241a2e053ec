//! The types and attributes of dialects. Each is kept as its text, in one spelling.

use crate::{AttrDef, AttrKind, FromPlain, Ir, Plain, Registry, SymbolDef};
use ir::{Attribute, Reader, Result, Type, bail, ensure, error, join};

/// A pattern could double a type with each rewrite.
const MAX_TEXT: usize = 1 << 16;

impl SymbolDef {
    /// The value with these parameters, as it is printed.
    pub fn text(&self, params: &[Attribute]) -> String {
        if params.is_empty() {
            return self.name.clone();
        }
        let texts = self.params.iter().zip(params).map(|(def, value)| def.kind.text(value));
        format!("{}<{}>", self.name, join(texts, ", "))
    }

    fn read_params(&self, reader: &mut Reader) -> Result<Vec<Attribute>> {
        let mut params = Vec::new();
        for param in &self.params {
            reader.expect(if params.is_empty() { "<" } else { "," })?;
            params.push(read_param(param, reader)?);
        }
        if !params.is_empty() {
            reader.expect(">")?;
        } else if reader.touches('<') {
            let start = reader.offset();
            return reader.fail_at(start, format!("{} has no parameters", self.name));
        }
        Ok(params)
    }
}

/// Also takes a parameter as a whole attribute, which is how IRDL prints it.
fn read_param(param: &AttrDef, reader: &mut Reader) -> Result<Attribute> {
    let ahead = reader.ahead();
    let is_typed = || {
        let end = ahead.find([',', '>', ':']);
        end.is_some_and(|end| ahead[end..].starts_with(':'))
    };
    match param.kind {
        AttrKind::Int(_) | AttrKind::Float(_) | AttrKind::Enum(_) if is_typed() => {
            reader.attribute()
        }
        AttrKind::DenseArray(_) if ahead.starts_with("array") => reader.attribute(),
        _ => param.kind.read(reader),
    }
}

fn text_of(value: &Attribute) -> &str {
    match value {
        Attribute::Type(Type::Other(text)) | Attribute::Other(text) => text,
        _ => "",
    }
}

/// What follows `name` in the text of a value of that kind.
fn after_name<'a>(name: &str, value: &'a Attribute) -> Option<&'a str> {
    text_of(value).strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('<'))
}

impl Registry {
    pub(crate) fn parse_symbol(&self, name: &str, reader: &mut Reader) -> Result<Option<String>> {
        let start = reader.offset_behind(name);
        let Some((dialect, _)) = name[1..].split_once('.').filter(|it| self.is_closed(it.0)) else {
            return Ok(None);
        };
        let Some(def) = self.symbol(name) else {
            return reader.fail_at(start, format!("the dialect `{dialect}` has no {name}"));
        };
        let params = def.read_params(reader)?;
        match self.instance(def, &params) {
            Ok(value) => Ok(Some(text_of(&value).to_owned())),
            Err(error) => reader.fail_at(start, error.message),
        }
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
        let (Some(def), Some(rest)) = (self.symbol(name), after_name(name, value)) else {
            bail!("expected a {name}, but found {value}");
        };
        // What is nested in it was checked when it was made.
        Reader::whole(rest, None, |reader| def.read_params(reader))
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
        after_name(name, &value.into()).is_some()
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
