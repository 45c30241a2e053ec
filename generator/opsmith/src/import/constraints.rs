//! ODS's type constraints, read from their predicates so that any alias or combination is understood.

use super::records::Record;

/// The types that a predicate allows, or some more.
#[derive(Clone, PartialEq)]
enum Allowed {
    Any,
    /// As a spec writes it.
    Plain(String),
    /// A type with elements. With no kind, any of them.
    Shaped(Option<&'static str>, Vec<Allowed>),
}

pub struct Reader<'a> {
    /// The C++ class of each type that specs can name, and that name.
    pub known: &'a [(&'a str, String)],
    pub is_exact: bool,
}

const CLASSES: [(&str, &str); 8] = [
    ("IntegerType", "int"),
    ("FloatType", "float"),
    ("IndexType", "index"),
    ("FunctionType", "function"),
    ("NoneType", "none"),
    ("BFloat16Type", "bf16"),
    ("Float16Type", "f16"),
    ("Float32Type", "f32"),
];
const RANKED: &str = "tensor memref vector";
const SHAPED: [(&str, &str); 9] = [
    ("RankedTensorType", "tensor"),
    ("UnrankedTensorType", "unranked_tensor"),
    ("TensorType", "tensor unranked_tensor"),
    ("VectorType", "vector"),
    ("MemRefType", "memref"),
    ("UnrankedMemRefType", "unranked_memref"),
    ("BaseMemRefType", "memref unranked_memref"),
    ("ShapedType", "tensor unranked_tensor memref unranked_memref vector"),
    ("ComplexType", "complex"),
];

impl Reader<'_> {
    /// As a spec writes it.
    pub fn constraint(&mut self, constraint: Record) -> String {
        let allowed = constraint.record("predicate").map(|it| self.predicate(it));
        self.spelled(&allowed.unwrap_or(vec![Allowed::Any]))
    }

    fn unknown(&mut self) -> Vec<Allowed> {
        self.is_exact = false;
        vec![Allowed::Any]
    }

    fn predicate(&mut self, predicate: Record) -> Vec<Allowed> {
        if predicate.is("CPred") {
            return self.leaf(predicate.text("predExpr"));
        }
        let children =
            predicate.records("children").map(|it| self.predicate(it)).collect::<Vec<_>>();
        let about_elements = ["suffix", "replacement"]
            .iter()
            .any(|it| predicate.text(it).contains("getElementType"));
        match predicate.record("kind").map_or("", Record::name) {
            "PredCombinerOr" => children.concat(),
            "PredCombinerAnd" => children.iter().fold(vec![Allowed::Any], |all, it| both(&all, it)),
            "PredCombinerSubstLeaves"
                if predicate.text("replacement").ends_with("TypeAttr>($_self).getValue()") =>
            {
                children.concat()
            }
            _ if about_elements => vec![Allowed::Shaped(None, children.concat())],
            "PredCombinerSubstLeaves" if predicate.text("replacement") == "elementType" => {
                children.concat()
            }
            _ => self.unknown(),
        }
    }

    fn leaf(&mut self, code: &str) -> Vec<Allowed> {
        let code: String = code.split_whitespace().collect();
        let code = code.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(&code);
        let tested = code
            .split_once("isa<")
            .filter(|it| ["::llvm::", "llvm::", "::mlir::", ""].contains(&it.0));
        let class = tested.and_then(|it| it.1.strip_suffix(">($_self)"));
        let called =
            code.strip_prefix("$_self.is").and_then(|it| it.strip_suffix(')')?.split_once('('));
        let plain = |text: &str| vec![Allowed::Plain(text.to_owned())];
        let shaped = |kinds: &'static str| {
            kinds.split(' ').map(|it| Allowed::Shaped(Some(it), vec![Allowed::Any])).collect()
        };
        if let Some(class) = class {
            let builtin = class.trim_start_matches("::").trim_start_matches("mlir::");
            let is_it = |it: &&(&str, String)| {
                it.0.trim_start_matches("::") == class.trim_start_matches("::")
            };
            return match () {
                () if let Some((_, it)) = CLASSES.iter().find(|it| it.0 == builtin) => plain(it),
                () if let Some((_, it)) = SHAPED.iter().find(|it| it.0 == builtin) => shaped(it),
                () if let Some((_, it)) = self.known.iter().find(is_it) => plain(it),
                () => self.unknown(),
            };
        }
        match called {
            _ if code == "true" => vec![Allowed::Any],
            _ if code == "$_self.hasTrait<::mlir::ValueSemantics>()" => {
                shaped("tensor unranked_tensor vector")
            }
            _ if code.ends_with("ShapedType>($_self).hasRank()") => shaped(RANKED),
            _ if let Some((_, text)) = code.split_once("::mlir::parseType(\"") => {
                plain(&text.split('"').next().unwrap_or_default().replace(',', ", "))
            }
            Some((kind @ ("F16" | "F32" | "F64" | "BF16" | "Index"), "")) => {
                plain(&kind.to_lowercase())
            }
            Some(("SignlessIntOrIndex", "")) => [plain("signless"), plain("index")].concat(),
            Some(("IntOrIndex", "")) => [plain("int"), plain("index")].concat(),
            Some(("SignlessInteger", "")) => plain("signless"),
            Some(("SignedInteger" | "UnsignedInteger", "")) => {
                self.is_exact = false;
                plain("int")
            }
            Some((kind, width)) if width.parse::<u32>().is_ok() => {
                let prefixes: &[_] = match kind {
                    "SignlessInteger" => &["i"],
                    "SignedInteger" => &["si"],
                    "UnsignedInteger" => &["ui"],
                    "Integer" => &["i", "si", "ui"],
                    _ => return self.unknown(),
                };
                prefixes.iter().flat_map(|it| plain(&format!("{it}{width}"))).collect()
            }
            _ => self.unknown(),
        }
    }

    fn spelled(&mut self, allowed: &[Allowed]) -> String {
        let mut choices = Vec::new();
        for it in allowed {
            let text = match it {
                Allowed::Any => "any".to_owned(),
                Allowed::Plain(text) => text.clone(),
                Allowed::Shaped(Some(kind), elements) => match self.spelled(elements) {
                    any if any == "any" => (*kind).to_owned(),
                    elements => format!("{kind}_of<{elements}>"),
                },
                Allowed::Shaped(None, _) => {
                    self.is_exact = false;
                    "any".to_owned()
                }
            };
            if !choices.contains(&text) {
                choices.push(text);
            }
        }
        if choices.is_empty() || choices.iter().any(|it| it == "any") {
            return "any".to_owned();
        }
        choices.join(" | ")
    }
}

fn both(first: &[Allowed], second: &[Allowed]) -> Vec<Allowed> {
    use Allowed::{Any, Plain, Shaped};
    let pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
    let common = pairs.filter_map(|pair| match pair {
        (Any, other) | (other, Any) => Some(other.clone()),
        (Shaped(a, _), Shaped(b, _)) if a.zip(*b).is_some_and(|(a, b)| a != b) => None,
        (Shaped(a, ours), Shaped(b, theirs)) => Some(Shaped(a.or(*b), both(ours, theirs))),
        (Plain(class), Plain(other))
            if ["int", "signless", "float"].contains(&&**class) && other != "int" =>
        {
            Some(Plain(other.clone()))
        }
        (Plain(own), Shaped(Some(_), _)) | (Shaped(Some(_), _), Plain(own))
            if !own.starts_with('!') =>
        {
            None
        }
        (Plain(own), _) | (_, Plain(own)) => Some(Plain(own.clone())),
    });
    common.collect()
}
