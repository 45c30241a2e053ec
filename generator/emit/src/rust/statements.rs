//! The steps of a routine as Rust statements.

use super::code::Code;
use super::locals::width;
use super::names::{field_ident, number};
use super::printer::Printer;
use formula::Level;
use formula::{Expr, Kind, Message, Part, Pattern, Rule, Step, Ty};
use proc_macro2::TokenStream;
use quote::quote;

/// An expression this long reads better with a name of its own.
const SHORT: usize = 60;

impl Printer<'_> {
    /// `value` as the end of a block that gives a `Result`.
    pub fn result(&mut self, value: &Expr) -> TokenStream {
        match (value.ty == Ty::Tensor).then(|| self.callee(value)).flatten() {
            Some((before, op)) => quote!(#before backend::call(g, #op)),
            None => self.code(value).ok(),
        }
    }

    pub fn steps(&mut self, steps: &[Step]) -> TokenStream {
        let copies = |printer: &Self, step: &Step| match step {
            Step::Let(Pattern::Bind(_), Expr { kind: Kind::Field(field), .. }) => {
                printer.is_plain(*field)
            }
            _ => false,
        };
        // Copies cannot fail, so they can all come first, in one statement.
        let (copied, others): (Vec<_>, Vec<_>) = steps.iter().partition(|step| copies(self, step));
        let copied = self.copy_fields(&copied);
        let others: Vec<_> =
            others.into_iter().map(|step| (self.step(step), self.end_statement()).0).collect();
        quote!(#copied #(#others)*)
    }

    fn copy_fields(&mut self, steps: &[&Step]) -> TokenStream {
        let mut fields = Vec::new();
        for step in steps {
            if let Step::Let(pattern, Expr { kind: Kind::Field(field), .. }) = step {
                fields.push((
                    *field,
                    field_ident(&self.signature.field_name(*field)),
                    self.pattern(pattern),
                ));
            }
        }
        fields.sort_by_key(|(field, ..)| *field);
        let rest = (fields.len() < self.signature.fields().len()).then(|| quote!(..));
        match &fields[..] {
            [] => quote!(),
            [(_, field, name)] => quote!(let #name = self.#field;),
            _ => {
                let fields = fields
                    .into_iter()
                    .map(|(_, field, name)| super::names::field_value(&field, name));
                quote!(let Self { #(#fields,)* #rest } = *self;)
            }
        }
    }

    fn step(&mut self, step: &Step) -> TokenStream {
        match step {
            Step::Let(pattern, value) => self.define(pattern, value),
            Step::Require(rule) => self.scoped(|printer| printer.rule(rule)),
            Step::NeedResult(0) => quote!(if declared.is_empty() {
                return Ok(());
            }),
            Step::NeedResult(index) => {
                let index = number(*index);
                quote!(if declared.len() <= #index { return Ok(()); })
            }
            Step::OnlyWhen(condition) if self.signature.dialect == model::Dialect::Composite => {
                let unless = self.negation(condition).owned();
                quote!(if #unless { return Err(composite.unmet()); })
            }
            Step::OnlyWhen(condition) => {
                let (unless, g) = (self.negation(condition).owned(), self.graph());
                quote!(if #unless { return self.formula(#g); })
            }
        }
    }

    pub(super) fn define(&mut self, pattern: &Pattern, value: &Expr) -> TokenStream {
        if let (Pattern::Any, Kind::If(parts), true) = (pattern, &value.kind, value.ty == Ty::UNIT)
            && matches!(parts[2].kind, Kind::Tuple(_))
        {
            let (condition, yes) = (self.owned(&parts[0]), self.body(&parts[1], &Self::statement));
            return quote!(if #condition { #yes });
        }
        let is_unpacked = matches!(pattern, Pattern::Tuple(_));
        let callee = (is_unpacked || value.ty == Ty::Tensor).then(|| self.callee(value)).flatten();
        let (before, op) = callee.unzip();
        let (pattern, value) = match (pattern, op) {
            (Pattern::Tuple(items), Some(op)) => {
                (&Pattern::List(items.clone()), Code::fallible(quote!(backend::call_array(g, #op))))
            }
            (_, Some(op)) => (pattern, Code::fallible(quote!(backend::call(g, #op)))),
            (Pattern::List(_), _) => {
                let list = self.borrowed(value);
                (pattern, Code::fallible(quote!(meta::unpack(#list))))
            }
            _ => (pattern, self.code(value)),
        };
        self.end_statement();
        let is_only_a_check =
            matches!(pattern, Pattern::Bind(_) | Pattern::Any) && !self.is_used(pattern);
        let pattern = self.pattern(pattern);
        let (is_fallible, value) = (value.is_fallible(), value.owned());
        if is_only_a_check && is_fallible {
            quote!(#before #value;)
        } else {
            quote!(#before let #pattern = #value;)
        }
    }

    fn statement(&mut self, effect: &Expr) -> TokenStream {
        match &effect.kind {
            Kind::Tuple(_) => quote!(),
            _ => self.define(&Pattern::Any, effect),
        }
    }

    fn rule(&mut self, rule: &Rule) -> TokenStream {
        let optionals: Vec<_> =
            rule.assumes.iter().map(|(_, optional)| self.owned(optional)).collect();
        let patterns: Vec<_> =
            rule.assumes.iter().map(|(pattern, _)| self.pattern(pattern)).collect();
        let unless = self.negation(&rule.that).viewed(if optionals.is_empty() {
            Level::Choice
        } else {
            Level::And
        });
        let refusal = Code::refusal(self.message(&rule.message)).owned();
        quote!(if #(let #patterns = #optionals &&)* #unless { #refusal; })
    }

    pub(super) fn message(&mut self, message: &Message) -> TokenStream {
        if let [Part::Text(text)] = &message[..] {
            return quote!(#text);
        }
        let (mut template, mut arguments) = (String::new(), Vec::new());
        for part in message {
            match part {
                Part::Text(text) => template += &text.replace('{', "{{").replace('}', "}}"),
                Part::Value(value) => {
                    let (shown, style) = self.shown(value);
                    let is_name = syn::parse2::<syn::Ident>(shown.clone()).is_ok()
                        && !shown.to_string().contains('#');
                    let inline = if is_name { shown.to_string() } else { String::new() };
                    template += &format!("{{{inline}{style}}}");
                    arguments.extend((!is_name).then_some(shown));
                }
            }
        }
        quote!(format!(#template #(, #arguments)*))
    }

    /// The value for a message, and its format.
    fn shown(&mut self, value: &Expr) -> (TokenStream, &'static str) {
        let style = match &value.ty {
            Ty::Float => ":?",
            Ty::List(item) if **item == Ty::Int => ":?",
            Ty::List(_) | Ty::Optional(_) | Ty::Number => {
                let value = self.dynamic(value);
                return (quote!(Dynamic::from(#value)), "");
            }
            _ => "",
        };
        (self.code(value).viewed(Level::Choice), style)
    }

    /// `value`, for a parameter that takes anything that converts to `Dynamic`.
    pub fn dynamic(&mut self, value: &Expr) -> TokenStream {
        self.suffixes_integers = true;
        let printed = self.owned(value);
        self.suffixes_integers = false;
        printed
    }

    /// `value` as the end of a function that gives a `Result` of a `Vec` of tensors.
    pub fn outputs(&mut self, value: &Expr) -> TokenStream {
        self.body(value, &|printer, last| match (&last.kind, &last.ty) {
            _ if let Some((before, op)) = printer.callee(last) => {
                quote!(#before backend::call_list(g, #op))
            }
            (Kind::Fail(_), _) | (_, Ty::List(_)) => printer.code(last).ok(),
            (_, Ty::Tensor) => match printer.owned(last) {
                output if width(last) < SHORT => quote!(Ok(vec![#output])),
                output => quote!(let output = #output; Ok(vec![output])),
            },
            (Kind::Tuple(items), _) => {
                let items: Vec<_> = items.iter().map(|item| printer.owned(item)).collect();
                quote!(Ok(vec![#(#items),*]))
            }
            (_, ty) => {
                let count = if let Ty::Tuple(items) = ty { items.len() } else { 0 };
                let (outputs, entries) = (printer.owned(last), (0..count).map(number));
                quote!(let outputs = #outputs; Ok(vec![#(outputs.#entries),*]))
            }
        })
    }
}
