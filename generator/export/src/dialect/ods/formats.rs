//! An op's format as ODS has it.

use super::Project;
use dialect::{AttrKind, Element, OpDef, Typed};
use ir::join;
use model::dialect::OpSpec;

impl Project<'_> {
    pub fn format(&self, op: &OpSpec) -> String {
        self.elements(&op.def, &op.format())
    }

    /// ODS would leave out the dialect of a type or an attribute that it can tell.
    fn elements(&self, def: &OpDef, elements: &[Element]) -> String {
        let in_full = |element: &Element| {
            let constraint = match element {
                Element::Attr(index) if let AttrKind::Other(it) = &def.attrs[*index].kind => {
                    Some(it)
                }
                Element::Types(one @ (Typed::Operand(_) | Typed::Result(_))) => {
                    def.ports().nth(one.ports(def).start).map(|it| &it.constraint)
                }
                _ => None,
            };
            match constraint.and_then(|it| self.sole_symbol(it)) {
                Some(_) => format!("qualified({})", self.element(def, element)),
                None => self.element(def, element),
            }
        };
        join(elements.iter().map(in_full), " ")
    }

    fn element(&self, def: &OpDef, element: &Element) -> String {
        let variable = |name: &str| format!("${}", self.names.member(&def.name, name));
        let typed = |typed: &Typed| match typed {
            Typed::Operand(index) => variable(&def.operands[*index].name),
            Typed::Result(index) => variable(&def.results[*index].name),
            Typed::Operands => "operands".into(),
            Typed::Results => "results".into(),
        };
        match element {
            Element::Literal(text) => format!("`{text}`"),
            Element::Operand(index) => variable(&def.operands[*index].name),
            Element::Region(index) => variable(&def.regions[*index].name),
            Element::Attr(index) => variable(&def.attrs[*index].name),
            Element::Successor(index) => variable(&def.successors[*index].name),
            Element::Operands => "operands".into(),
            Element::Regions => "regions".into(),
            Element::Successors => "successors".into(),
            Element::AttrDict { has_keyword: true } => "attr-dict-with-keyword".into(),
            Element::AttrDict { has_keyword: false } => "attr-dict".into(),
            Element::Types(of) => format!("type({})", typed(of)),
            Element::Functional(inputs, outputs) => {
                format!("functional-type({}, {})", typed(inputs), typed(outputs))
            }
            Element::Stripped(inner) => self.element(def, inner),
            Element::Custom(name, arguments) => format!(
                "custom<{name}>({})",
                join(arguments.iter().map(|it| self.element(def, it)), ", ")
            ),
            Element::Clauses(clauses) => {
                format!("oilist({})", join(clauses.iter().map(|it| self.elements(def, it)), " | "))
            }
            Element::Optional { elements, anchor, otherwise } => {
                let (start, rest) = elements.split_at(anchor + 1);
                let [start, rest, otherwise] =
                    [start, rest, otherwise].map(|it| self.elements(def, it));
                let otherwise =
                    if otherwise.is_empty() { otherwise } else { format!(":({otherwise})") };
                format!("({}){otherwise}?", format!("{start}^ {rest}").trim_end())
            }
        }
    }
}
