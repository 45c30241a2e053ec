//! The TableGen of an enum that the tree lacks.

use formula::Enum;
use heck::ToUpperCamelCase;

/// Of a dialect's records, if it is one of tt-mlir's that has enums.
pub fn prefix(dialect: &str) -> Option<&'static str> {
    ["TTCore", "TTIR", "TTNN"].into_iter().find(|it| it.to_lowercase() == dialect)
}

pub fn record<'a>(prefix: &str, name: &str, cases: impl Iterator<Item = &'a str>) -> String {
    let (mut text, mut list) = (String::new(), String::new());
    for (value, case) in cases.enumerate() {
        let symbol = case.to_upper_camel_case();
        text += &format!(
            "def {prefix}_{name}_{symbol} : I32EnumAttrCase<\"{symbol}\", {value}, \"{case}\">;\n"
        );
        list += &format!("  {prefix}_{name}_{symbol},\n");
    }
    format!(
        "{text}\ndef {prefix}_{name} : I32EnumAttr<\"{name}\", \"{prefix} {name}\", [\n{list}]> {{\n  \
         let genSpecializedAttr = 0;\n  let cppNamespace = \"::mlir::tt::{}\";\n}}\n\n",
        prefix.to_lowercase()
    )
}

pub struct NewEnum {
    pub mnemonic: String,
    pub name: String,
    /// The enum and its attribute, each after its place.
    pub records: [(String, String); 2],
}

impl NewEnum {
    pub fn of(definition: &Enum) -> Option<Self> {
        let (dialect, mnemonic) = definition.mnemonic.split_once('.')?;
        let (prefix, name) = (prefix(dialect)?, mnemonic.to_upper_camel_case());
        let attribute = format!(
            "def {prefix}_{name}Attr : EnumAttr<{prefix}_Dialect, {prefix}_{name}, \"{mnemonic}\"> {{\n  \
             let assemblyFormat = \"`<` $value `>`\";\n}}\n\n"
        );
        let own = record(prefix, &name, definition.cases.iter().map(String::as_str));
        let records = [(format!("{dialect}_enums"), own), (format!("{dialect}_attrs"), attribute)];
        Some(Self { mnemonic: definition.mnemonic.clone(), name, records })
    }
}
