//! A struct's table, and the function that writes it.

use super::super::call::variable;
use super::{Field, Patch, Struct, Variant};
use dialect::MemberForm;
use heck::ToSnakeCase;

/// The types that the tree has tables and writers for, and their schemas.
const STORED: [(&str, &str); 2] = [
    ("ttnn.matmul_multi_core_reuse_program_config", "matmul.fbs"),
    ("ttnn.layernorm_sharded_multicore_program_config", "normalization.fbs"),
];
pub const TARGET: &str = "::tt::target::ttnn";

impl Struct {
    fn tree_schema(&self) -> Option<&'static str> {
        let first = self.variants.first().filter(|_| self.variants.iter().all(|it| !it.is_new))?;
        Some(STORED.iter().find(|it| it.0 == first.structure.mnemonic)?.1)
    }

    /// Under `operations/`.
    pub fn schema(&self) -> &'static str {
        self.tree_schema().unwrap_or("configs.fbs")
    }

    /// A table of ours has a suffix, since the tree may have one for the same attribute.
    pub(super) fn table_of(&self, name: &str) -> String {
        format!("{name}{}", if self.tree_schema().is_some() { "" } else { "Desc" })
    }

    /// Or the union of its tables.
    pub fn table(&self) -> String {
        self.table_of(self.only().map_or(&self.name, |it| &it.name))
    }

    pub fn add_tables(&self, patch: &mut Patch) {
        if self.tree_schema().is_some() {
            return;
        }
        for variant in &self.variants {
            let (table, mut fields) = (self.table_of(&variant.name), String::new());
            for it in &variant.fields {
                let (ty, schema) = it.schema_type();
                fields += &format!("  {}: {ty};\n", it.in_table());
                if let Some(path) = schema.map(|it| format!("ttmlir/Target/TTNN/{it}")) {
                    patch.ensure("config_include", &path, format!("include \"{path}\";"));
                }
            }
            let head = format!("table {table} {{");
            patch.ensure("config_table", &head, format!("\n{head}\n{fields}}}"));
            let writer = format!("create{table}(FlatbufferObjectCache");
            patch.ensure("flatbuffer_writer_helper", &writer, variant.writer(&table));
        }
        if self.only().is_none() {
            let head = format!("union {} {{", self.table());
            let tables = self.variants.iter().map(|it| format!("  {},\n", self.table_of(&it.name)));
            patch.ensure("config_table", &head, format!("\n{head}\n{}}}", ir::join(tables, "")));
        }
    }

    fn offset(&self, variant: &Variant, attr: &str) -> String {
        match self.tree_schema() {
            Some(_) => format!("toFlatbuffer(cache, {attr})"),
            None => format!("create{}(cache, {attr})", self.table_of(&variant.name)),
        }
    }

    /// Statements, and then what the `Create` function of an op's table takes for the attribute.
    pub fn written(&self, attr: &str) -> (String, String) {
        if let Some(only) = self.only() {
            return (String::new(), format!("{attr} ? {} : 0", self.offset(only, attr)));
        }
        let union = format!("{TARGET}::{}", self.table());
        let branches = self.by_variant(attr, |it, config| {
            let (table, offset) = (self.table_of(&it.name), self.offset(it, config));
            format!("{attr}Type = {union}::{table};\n{attr}Value = {offset}.Union();")
        });
        (
            format!(
                "\nauto {attr}Type = {union}::NONE;\n::flatbuffers::Offset<void> {attr}Value;\n{branches}"
            ),
            format!("{attr}Type, {attr}Value"),
        )
    }
}

impl Variant {
    fn writer(&self, table: &str) -> String {
        let (mut offsets, mut additions) = (String::new(), String::new());
        for it in &self.fields {
            let (name, value) = (variable(it.member.name), it.value());
            let add = |value: &str| format!("builder.add_{}({value});", it.in_table());
            let offset = match it.member.form {
                MemberForm::Bool | MemberForm::Integer => {
                    additions += &(it.if_given(&it.accessor(), add(&value)) + "\n");
                    continue;
                }
                MemberForm::List(_) => {
                    let added =
                        format!("auto coord = toFlatbuffer(cache, {value});\n{}", add("&coord"));
                    additions += &format!("if ({}) {{\n{added}\n}}\n", it.accessor());
                    continue;
                }
                MemberForm::Enum(_) => format!("cache.fbb->CreateString({value}.str())"),
                MemberForm::Cores | MemberForm::Activation(_) => {
                    format!("toFlatbuffer(cache, {value})")
                }
            };
            let offset =
                if it.is_optional { format!("{} ? {offset} : 0", it.accessor()) } else { offset };
            offsets += &format!("auto {name}Offset = {offset};\n");
            additions += &(add(&format!("{name}Offset")) + "\n");
        }
        format!(
            "static ::flatbuffers::Offset<{TARGET}::{table}> create{table}(FlatbufferObjectCache &cache, {} attr) {{\n\
             {offsets}{TARGET}::{table}Builder builder(*cache.fbb);\n{additions}return builder.Finish();\n}}\n\n",
            self.class()
        )
    }
}

impl Field {
    /// flatc insists on snake case.
    pub(super) fn in_table(&self) -> String {
        self.member.name.to_snake_case()
    }

    /// And the schema that defines it.
    fn schema_type(&self) -> (String, Option<&'static str>) {
        let scalar = |ty: &str| format!("{ty}{}", if self.is_optional { " = null" } else { "" });
        let table = |name: &str, schema| (format!("tt.target.ttnn.{name}"), Some(schema));
        match self.member.form {
            MemberForm::Bool => (scalar("bool"), None),
            MemberForm::Integer => (scalar("int64"), None),
            MemberForm::Enum(_) => ("string".into(), None),
            MemberForm::List(_) => table("CoreCoord", "types.fbs"),
            MemberForm::Cores => table("CoreRangeSet", "types.fbs"),
            MemberForm::Activation(_) => table("UnaryWithParam", "operations/eltwise.fbs"),
        }
    }
}
