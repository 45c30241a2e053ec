//! The steps of a routine as Rust statements.

use super::names::{field_ident, number};
use super::printer::Printer;
use super::source::{bail, ensure};
use formula::Level;
use formula::{Expr, Kind, Message, Part, Pattern, Rule, Step, Ty};
use proc_macro2::TokenStream;
use quote::quote;

/// An expression this long reads better with a name of its own.
const SHORT: usize = 70;

impl Printer<'_> {
    /// `value` as the end of a block that gives a `Result`.
    pub fn result(&mut self, value: &Expr) -> TokenStream {
        let (Kind::Call(op, arguments), Ty::Tensor) = (&value.kind, &value.ty) else {
            return self.code(value).ok();
        };
        let (g, op) = (self.graph(), self.instance(op, arguments));
        quote!(let op = #op; backend::call_one(#g, op))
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
        let others: Vec<_> = others.into_iter().map(|step| self.step(step)).collect();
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
        let mut before = quote!();
        let mut named_op = |printer: &mut Self, op: &str, arguments: &[Expr]| {
            let op = printer.instance(op, arguments);
            before = quote!(let op = #op;);
            printer.graph()
        };
        let (pattern, value) = match (pattern, &value.kind) {
            (Pattern::Tuple(items), Kind::Call(op, arguments)) => {
                let g = named_op(self, op, arguments);
                (&Pattern::List(items.clone()), quote!(backend::call(#g, op)?))
            }
            (_, Kind::Call(op, arguments)) if value.ty == Ty::Tensor => {
                let g = named_op(self, op, arguments);
                (pattern, quote!(backend::call_one(#g, op)?))
            }
            (Pattern::List(_), _) => {
                let list = self.code(value).borrowed();
                (pattern, quote!(meta::unpack(#list)?))
            }
            _ => (pattern, self.owned(value)),
        };
        let is_only_a_check =
            matches!(pattern, Pattern::Bind(_) | Pattern::Any) && !self.is_used(pattern);
        let pattern = self.pattern(pattern);
        if is_only_a_check && value.to_string().ends_with('?') {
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
        let check = ensure(self.owned(&rule.that), self.message(&rule.message));
        if optionals.is_empty() {
            check
        } else {
            quote!(if #(let #patterns = #optionals)&&* { #check })
        }
    }

    pub(super) fn refusal(&mut self, message: &Message) -> TokenStream {
        bail(self.message(message))
    }

    /// The arguments of `format!`.
    fn message(&mut self, message: &Message) -> TokenStream {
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
        quote!(#template #(, #arguments)*)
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
            (Kind::Call(op, arguments), Ty::Tensor) => {
                let (g, op) = (printer.graph(), printer.instance(op, arguments));
                quote!(let op = #op; Ok(vec![backend::call_one(#g, op)?]))
            }
            (_, Ty::Tensor) => match printer.owned(last) {
                output if output.to_string().len() < SHORT => quote!(Ok(vec![#output])),
                output => quote!(let output = #output; Ok(vec![output])),
            },
            (Kind::Call(op, arguments), Ty::List(_)) => {
                let (g, op) = (printer.graph(), printer.instance(op, arguments));
                quote!(let op = #op; backend::call_list(#g, op))
            }
            (_, Ty::List(_)) => printer.code(last).ok(),
            (Kind::Tuple(items), _) => {
                let items: Vec<_> = items.iter().map(|item| printer.owned(item)).collect();
                quote!(Ok(vec![#(#items),*]))
            }
            (Kind::Call(op, arguments), _) => {
                let count = number(printer.model.ops[op].signature.output_count());
                let (g, op) = (printer.graph(), printer.instance(op, arguments));
                quote! {
                    let op = #op;
                    let outputs: [_; #count] = backend::call(#g, op)?;
                    Ok(outputs.to_vec())
                }
            }
            (_, ty) => {
                let count = if let Ty::Tuple(items) = ty { items.len() } else { 0 };
                let (outputs, entries) = (printer.owned(last), (0..count).map(number));
                quote!(let outputs = #outputs; Ok(vec![#(outputs.#entries),*]))
            }
        })
    }
}
