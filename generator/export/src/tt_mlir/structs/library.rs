//! The library's form of a struct: from its table in the runtime, and from its attribute in OpModel.

use super::super::call::{Side, from_root};
use super::stored::TARGET;
use super::{Field, Patch, Struct, Variant};
use dialect::MemberForm;

const UTILS: &str = "::tt::runtime::ttnn::utils";
const ACTIVATION: &str = "::ttnn::operations::unary::UnaryWithParam";

impl Struct {
    fn library_class(&self) -> String {
        self.only().map_or(from_root(self.variants[0].structure.variant), Variant::library_class)
    }

    /// Statements that define the optional `name`. They end with a branch, which may get an `else`.
    pub fn converted(&self, side: Side, source: &str, name: &str) -> String {
        let assign = |it: &Variant, from: &str| format!("{name} = create{}({from});", it.name);
        let branches = match (side, self.only()) {
            (Side::Runtime, None) => {
                let branch = |it: &Variant| {
                    let table = source.replace("()", &format!("_as_{}()", self.table_of(&it.name)));
                    let own = format!("{name}Table");
                    format!("if (const auto *{own} = {table}) {{\n{}\n}}", assign(it, &own))
                };
                ir::join(self.variants.iter().map(branch), " else ")
            }
            _ => self.by_variant(source, assign),
        };
        format!("std::optional<{}> {name};\n{branches}", self.library_class())
    }

    /// The functions that `converted` calls, each with the words that tell it from any other.
    pub fn converters(&self, side: Side) -> impl Iterator<Item = (String, String)> {
        self.variants.iter().map(move |it| {
            let from = match side {
                Side::Runtime => format!("const {TARGET}::{} *table", self.table_of(&it.name)),
                Side::OpModel => format!("{} attr", it.class()),
            };
            let (head, class) = (format!("create{}({from})", it.name), it.library_class());
            let text = format!("static {class} {head} {{\n{}\n}}\n", it.conversion(side));
            (head, text)
        })
    }

    pub fn add_to_op_model(&self, patch: &mut Patch) {
        let mut fields = self.variants.iter().flat_map(|it| &it.fields);
        if fields.any(|it| matches!(it.member.form, MemberForm::Activation(_))) {
            let head = "getUnaryWithParams(UnaryWithParamAttr attr)";
            patch.ensure("op_model_conversion", head, format!("{ACTIVATION} {head};\n\n"));
        }
        for (head, text) in self.converters(Side::OpModel) {
            let text =
                format!("#ifdef TTMLIR_ENABLE_OPMODEL\n{text}#endif // TTMLIR_ENABLE_OPMODEL\n\n");
            patch.ensure("op_model_helper", &head, text);
        }
    }
}

impl Variant {
    fn library_class(&self) -> String {
        from_root(if self.is_bare() { self.fields[0].library_type() } else { self.structure.cpp })
    }

    fn conversion(&self, side: Side) -> String {
        if self.is_bare() {
            return format!("return {};", self.fields[0].converted(side).1);
        }
        let assignments = self.fields.iter().map(|it| {
            let (accessor, value) = it.converted(side);
            it.if_given(&accessor, format!("config.{} = {value};", it.member.in_library))
        });
        format!(
            "{} config{{}};\n{}\nreturn config;",
            self.library_class(),
            ir::join(assignments, "\n")
        )
    }
}

impl Field {
    fn library_type(&self) -> &'static str {
        match self.member.form {
            MemberForm::Bool => "bool",
            MemberForm::Integer => "int64_t",
            MemberForm::Enum(cases) => {
                cases.first().and_then(|it| it[2].rsplit_once("::")).unwrap_or_default().0
            }
            MemberForm::List([_, class]) => class,
            MemberForm::Cores => "ttnn::CoreRangeSet",
            MemberForm::Activation(_) => ACTIVATION,
        }
    }

    /// What is false if the member is left out, and its value in the library's type.
    fn converted(&self, side: Side) -> (String, String) {
        let (accessor, value) = match side {
            Side::Runtime => {
                let accessor = format!("table->{}()", self.in_table());
                let value = match self.member.form {
                    MemberForm::Bool | MemberForm::Integer if !self.is_optional => accessor.clone(),
                    MemberForm::Enum(_) => format!("{accessor}->str()"),
                    _ => format!("*{accessor}"),
                };
                (accessor, value)
            }
            Side::OpModel => (self.accessor(), self.value()),
        };
        let ty = from_root(self.library_type());
        let value = match (&self.member.form, side) {
            (MemberForm::Bool | MemberForm::Integer, _) => value,
            (MemberForm::Enum(cases), _) => {
                let cases =
                    cases.iter().map(|[case, _, it]| format!("{{\"{case}\", {}}}", from_root(it)));
                let map = format!("std::unordered_map<std::string_view, {ty}>");
                format!("{map}{{{}}}.at({value})", ir::join(cases, ", "))
            }
            (MemberForm::List(_), Side::Runtime) => format!("{UTILS}::toTTNNCoreCoord({value})"),
            (MemberForm::List(_), _) => format!("{ty}({value}.getX(), {value}.getY())"),
            (MemberForm::Cores, Side::Runtime) => format!("{UTILS}::toTTNNCoreRangeSet({value})"),
            (MemberForm::Cores, _) => format!("conversion::getCoreRangeSet({value})"),
            (MemberForm::Activation(_), Side::Runtime) => {
                format!("utils::toTTNNUnaryWithParam({value})")
            }
            (MemberForm::Activation(_), _) => format!("conversion::getUnaryWithParams({value})"),
        };
        (accessor, value)
    }
}
