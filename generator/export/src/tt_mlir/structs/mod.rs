//! The structs of `types.toml` that tt-mlir has no conversions for. Each layer gets its own, from
//! the list of members, and the attribute itself is defined if the tree lacks it.

mod library;
mod printed;
mod stored;

use super::definitions::Definitions;
use super::names::getter;
use super::{Patch, enums};
use anyhow::{Context, Result, ensure};
use dialect::{Member, MemberForm, Structure};
use emit::cpp::KEYWORDS;
use heck::ToUpperCamelCase;
use model::AttrType;

pub struct Struct {
    /// Of the union, if there are several variants.
    name: String,
    variants: Vec<Variant>,
}

/// One attribute class.
struct Variant {
    structure: &'static Structure,
    /// Without its namespace and `Attr`.
    name: String,
    dialect: String,
    is_new: bool,
    fields: Vec<Field>,
}

struct Field {
    member: &'static Member,
    /// The C++ type of the attribute's parameter.
    ty: String,
    is_optional: bool,
}

impl Struct {
    pub fn of(definitions: &Definitions, ty: &AttrType) -> Result<Self> {
        let first = ty.structure().context("it is no struct")?;
        let variants = [first].into_iter().chain(first.alternatives).map(|it| {
            Variant::of(definitions, it).with_context(|| format!("in the struct #{}", it.mnemonic))
        });
        Ok(Self {
            name: first.variant.rsplit("::").next().unwrap_or_default().into(),
            variants: variants.collect::<Result<_>>()?,
        })
    }

    fn only(&self) -> Option<&Variant> {
        self.variants.first().filter(|_| self.variants.len() == 1)
    }

    pub fn constraint(&self) -> String {
        match self.only() {
            Some(only) => only.record(),
            None => {
                format!(
                    "AnyAttrOf<[{}]>",
                    ir::join(self.variants.iter().map(Variant::record), ", ")
                )
            }
        }
    }

    /// Of the attribute, which is null if an op leaves it out.
    pub fn class(&self) -> String {
        self.only().map_or("mlir::Attribute".into(), Variant::class)
    }

    /// Statements that run `body` with the variant that `attr` is, in a variable of its own.
    fn by_variant(&self, attr: &str, body: impl Fn(&Variant, &str) -> String) -> String {
        if let Some(only) = self.only() {
            return format!("if ({attr}) {{\n{}\n}}", body(only, attr));
        }
        let branch = |it: &Variant| {
            let cast = format!("mlir::dyn_cast_if_present<{}>({attr})", it.class());
            format!("if (auto {attr}Case = {cast}) {{\n{}\n}}", body(it, &format!("{attr}Case")))
        };
        ir::join(self.variants.iter().map(branch), " else ")
    }

    pub fn declare(&self, patch: &mut Patch) {
        self.variants.iter().filter(|it| it.is_new).for_each(|it| it.declare(patch));
    }
}

impl Variant {
    fn of(definitions: &Definitions, structure: &'static Structure) -> Result<Self> {
        let is_list = |it: &&Member| matches!(it.form, MemberForm::List([_, it]) if !it.ends_with("::CoreCoord"));
        if let Some(list) = structure.members.iter().find(is_list) {
            anyhow::bail!("`{}` is a list, and tt-mlir has only core coordinates", list.name);
        }
        let is_keyword = |it: &&Member| KEYWORDS.split_whitespace().any(|word| word == it.name);
        if let Some(member) = structure.members.iter().find(is_keyword) {
            anyhow::bail!("`{}` is a keyword of C++", member.name);
        }
        let (dialect, mnemonic) = structure.mnemonic.split_once('.').unwrap_or_default();
        let dialect = dialect.to_owned();
        let Some((name, parameters)) = definitions.parameters(structure.mnemonic) else {
            ensure!(dialect == "ttnn", "a new attribute must belong to the dialect `ttnn`");
            let name = mnemonic.to_upper_camel_case();
            let is_optional = !structure.python.is_empty();
            let fields = structure.members.iter().map(|it| Field::new(&name, it, is_optional));
            return Ok(Self { structure, fields: fields.collect(), name, dialect, is_new: true });
        };
        let is_member = |name: &str| structure.members.iter().any(|it| it.name == name);
        if let Some(lost) = parameters.iter().find(|it| !is_member(&it.name)) {
            anyhow::bail!("the tree's attribute has `{}`, which `members` lacks", lost.name);
        }
        let field = |member: &'static Member| {
            let own = parameters.iter().find(|it| it.name == member.name);
            let own = own.with_context(|| format!("the tree's has no `{}`", member.name))?;
            Ok(Field {
                member,
                ty: own.constraint.clone(),
                is_optional: own.arity != ir::Arity::One,
            })
        };
        let fields = structure.members.iter().map(field).collect::<Result<_>>()?;
        Ok(Self { structure, name, dialect, is_new: false, fields })
    }

    /// Whether the library takes the only member itself.
    fn is_bare(&self) -> bool {
        self.structure.python.is_empty()
    }

    fn class(&self) -> String {
        format!("mlir::tt::{}::{}Attr", self.dialect, self.name)
    }

    fn record(&self) -> String {
        let prefix = enums::prefix(&self.dialect).unwrap_or_default();
        format!("{prefix}_{}Attr", self.name)
    }

    fn declare(&self, patch: &mut Patch) {
        let mut parameters = Vec::new();
        for field in &self.fields {
            if let MemberForm::Enum(cases) = field.member.form {
                let name = format!("{}{}", self.name, field.member.name.to_upper_camel_case());
                let text = enums::record("TTNN", &name, cases.iter().map(|it| it[0]));
                patch.insert("ttnn_enums", &name, text);
            }
            let ty = format!("\"{}\"", field.ty);
            let ty = if field.is_optional { format!("OptionalParameter<{ty}>") } else { ty };
            parameters.push(format!("{ty}:${}", field.member.name));
        }
        let (name, mnemonic) = (&self.name, &self.structure.mnemonic["ttnn.".len()..]);
        let text = format!(
            "def {} : TTNN_Attr<\"{name}\", \"{mnemonic}\"> {{\n  let summary = \"TTNN {name}\";\n\n  \
             let parameters = (ins {});\n\n  let assemblyFormat = \"`<` {} `>`\";\n}}\n\n",
            self.record(),
            parameters.join(&format!(",\n{:24}", "")),
            if self.is_bare() { "params" } else { "struct(params)" },
        );
        patch.insert("ttnn_attrs", name, text);
    }
}

impl Field {
    fn new(owner: &str, member: &'static Member, is_optional: bool) -> Self {
        let scalar =
            |ty: &str| if is_optional { format!("std::optional<{ty}>") } else { ty.into() };
        let ty = match member.form {
            MemberForm::Bool => "BoolAttr".into(),
            MemberForm::Integer => scalar("int64_t"),
            MemberForm::Enum(_) => scalar(&format!("{owner}{}", member.name.to_upper_camel_case())),
            MemberForm::List(_) => "CoreCoordAttr".into(),
            MemberForm::Cores => "CoreRangeSetAttr".into(),
            MemberForm::Activation(_) => "UnaryWithParamAttr".into(),
        };
        Self { member, ty, is_optional }
    }

    /// What is false if the attribute `attr` leaves the member out.
    fn accessor(&self) -> String {
        format!("attr.{}()", getter(self.member.name))
    }

    /// A bool, an integer, the name of a case, or the attribute that any other member is.
    fn value(&self) -> String {
        let is_scalar = matches!(
            self.member.form,
            MemberForm::Bool | MemberForm::Integer | MemberForm::Enum(_)
        );
        let value = match self.accessor() {
            it if self.ty.starts_with("std::optional") => format!("*{it}"),
            it if is_scalar && self.ty.ends_with("Attr") => format!("{it}.getValue()"),
            it => it,
        };
        match self.member.form {
            MemberForm::Enum(_) => format!("stringifyEnum({value})"),
            _ => value,
        }
    }

    fn if_given(&self, accessor: &str, statement: String) -> String {
        if self.is_optional { format!("if ({accessor}) {{\n{statement}\n}}") } else { statement }
    }
}
