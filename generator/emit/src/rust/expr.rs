//! Formula expressions as Rust expressions.

use super::code::Code;
use super::names::{self, ident, number};
use super::printer::{Printer, tuple};
use formula::Level;
use formula::{Builtin, Const, Expr, Kind, Loop, Operator, Pattern, Style, Ty};
use model::Dialect;
use proc_macro2::TokenStream;
use quote::quote;

/// Prints the value that a block, an `if` or a `match` ends in.
pub type Ending<'e, 'a> = &'e dyn Fn(&mut Printer<'a>, &Expr) -> TokenStream;

impl<'a> Printer<'a> {
    pub fn owned(&mut self, expr: &Expr) -> TokenStream {
        self.code(expr).owned()
    }

    fn each_owned(&mut self, exprs: &[Expr]) -> Vec<TokenStream> {
        exprs.iter().map(|expr| self.owned(expr)).collect()
    }

    /// A slice or a `&str`, with no allocation for a literal.
    pub fn borrowed(&mut self, expr: &Expr) -> TokenStream {
        match &expr.kind {
            Kind::Const(Const::Text(text)) => quote!(#text),
            Kind::List(items) => {
                let items = self.each_owned(items);
                quote!(&[#(#items),*])
            }
            _ => self.code(expr).borrowed(),
        }
    }

    pub(super) fn code(&mut self, expr: &Expr) -> Code {
        self.nesting += 1;
        let code = self.nested_code(expr);
        self.nesting -= 1;
        code
    }

    fn nested_code(&mut self, expr: &Expr) -> Code {
        match &expr.kind {
            Kind::Const(value) => self.constant(value, &expr.ty),
            Kind::Field(field) => self.field(*field),
            Kind::Local(binding) => self.local(binding, &expr.ty),
            Kind::List(items) if items.is_empty() => {
                let item =
                    if let Ty::List(item) = &expr.ty { names::value_type(item) } else { quote!(_) };
                Code::atom(quote!(Vec::<#item>::new()))
            }
            Kind::List(items) => {
                let items = self.each_owned(items);
                Code::atom(quote!(vec![#(#items),*]))
            }
            Kind::Tuple(items) => Code::atom(tuple(self.each_owned(items))),
            Kind::Entry(whole, index) => {
                let (whole, index) = (self.code(whole).viewed(Level::Atom), number(*index));
                Code::place(quote!(#whole.#index), expr.ty.is_copy())
            }
            Kind::Convert(inner) => self.conversion(inner, &expr.ty),
            Kind::Negate(inner) => {
                let inner = self.code(inner).operand(Level::Atom);
                Code::new(quote!(-#inner), Level::Unary)
            }
            Kind::Not(inner) => self.negation(inner),
            Kind::Binary(op, left, right) => self.binary(*op, left, right),
            Kind::Builtin(builtin, arguments) => self.builtin(builtin, arguments),
            Kind::Loop { kind, arguments, parameters, body } => {
                self.looping(*kind, arguments, parameters, body)
            }
            Kind::Call(op, arguments) => self.call(op, arguments),
            Kind::Ir(intrinsic, arguments) => self.intrinsic(intrinsic, arguments, &expr.ty),
            Kind::Fail(message) => Code::refusal(self.message(message)),
            Kind::Block(..) => {
                let body = self.body(expr, &Self::owned);
                Code::new(quote!({ #body }), Level::Choice)
            }
            Kind::If(_) | Kind::Match(..) => {
                Code::new(self.body(expr, &Self::owned), Level::Choice)
            }
        }
    }

    /// `expr` as the inside of a block, with `ending` applied wherever it ends.
    pub fn body(&mut self, expr: &Expr, ending: Ending<'_, 'a>) -> TokenStream {
        match &expr.kind {
            Kind::Block(lets, last) => self.scoped(|printer| {
                let lets: Vec<_> =
                    lets.iter().map(|(pattern, value)| printer.define(pattern, value)).collect();
                let last = printer.body(last, ending);
                quote!(#(#lets)* #last)
            }),
            Kind::If(parts) => {
                let [condition, yes, no] = &**parts;
                let (condition, yes) = (self.owned(condition), self.body(yes, ending));
                let no = self.otherwise(no, ending);
                quote!(if #condition { #yes } else #no)
            }
            Kind::Match(subject, arms) => self.matching(subject, arms, ending),
            _ => ending(self, expr),
        }
    }

    fn otherwise(&mut self, expr: &Expr, ending: Ending<'_, 'a>) -> TokenStream {
        let body = self.body(expr, ending);
        if matches!(expr.kind, Kind::If(_)) { body } else { quote!({ #body }) }
    }

    fn matching(
        &mut self,
        subject: &Expr,
        arms: &[(Pattern, Expr)],
        ending: Ending<'_, 'a>,
    ) -> TokenStream {
        let subject = match subject.ty {
            Ty::Text => {
                let text = self.code(subject).viewed(Level::Atom);
                quote!(#text.as_str())
            }
            _ => self.owned(subject),
        };
        let mut arm = |(pattern, value): &(Pattern, Expr)| {
            self.scoped(|printer| (printer.pattern(pattern), printer.body(value, ending)))
        };
        if let [
            first @ (Pattern::Present(_), _),
            (Pattern::Any | Pattern::Const(Const::Absent, _), no),
        ] = arms
        {
            let (pattern, yes) = arm(first);
            let no = self.otherwise(no, ending);
            return quote!(if let #pattern = #subject { #yes } else #no);
        }
        let (patterns, values): (Vec<_>, Vec<_>) = arms.iter().map(arm).unzip();
        quote!(match #subject { #(#patterns => { #values })* })
    }

    fn conversion(&mut self, inner: &Expr, to: &Ty) -> Code {
        if *to == Ty::OP {
            return Code::atom(self.op_id(inner));
        }
        let value = self.owned(inner);
        Code::atom(match (&inner.ty, to) {
            (_, Ty::Optional(_)) => quote!(Some(#value)),
            (_, Ty::Tensor) => {
                let g = self.graph();
                quote!(#g.scalar(#value))
            }
            (Ty::Int, Ty::OneOrMany) => quote!(OneOrMany::One(meta::fit(#value, "a size")?)),
            (_, Ty::OneOrMany) => quote!(OneOrMany::Many(meta::fit_all(&(#value), "a size")?)),
            (Ty::Int, Ty::Float) => quote!(meta::float(#value)),
            (Ty::Int, Ty::Number) => quote!(Number::Int(#value)),
            (Ty::Float, Ty::Number) => quote!(Number::Float(#value)),
            (Ty::Number, Ty::Float) => quote!(Number::to_f64(#value)),
            _ => return self.code(inner),
        })
    }

    pub(super) fn negation(&mut self, expr: &Expr) -> Code {
        use Operator::*;
        let opposites = [(Eq, Ne), (Ne, Eq), (Lt, Ge), (Ge, Lt), (Gt, Le), (Le, Gt)];
        match &expr.kind {
            Kind::Not(inner) => return self.code(inner),
            // With a NaN, `!(a < b)` is not `a >= b`.
            Kind::Binary(op, left, right) if left.ty != Ty::Float || matches!(op, Eq | Ne) => {
                if let Some(&(_, opposite)) = opposites.iter().find(|(known, _)| known == op) {
                    return self.binary(opposite, left, right);
                }
                if expr.ty == Ty::Bool && matches!(op, And | Or) {
                    let dual = if *op == And { Or } else { And };
                    return Code::binary(dual, self.negation(left), self.negation(right));
                }
            }
            Kind::Builtin(builtin, arguments) if matches!(builtin.name, "is_some" | "is_none") => {
                let optional = self.code(&arguments[0]).viewed(Level::Atom);
                let test = ident(if builtin.name == "is_some" { "is_none" } else { "is_some" });
                return Code::atom(quote!(#optional.#test()));
            }
            _ => {}
        }
        let value = self.code(expr).operand(Level::Atom);
        Code::new(quote!(!#value), Level::Unary)
    }

    fn binary(&mut self, op: Operator, left: &Expr, right: &Expr) -> Code {
        let is_empty = matches!(&right.kind, Kind::Const(Const::Text(text)) if text.is_empty() && right.ty == Ty::Text);
        if is_empty && matches!(op, Operator::Eq | Operator::Ne) {
            let (text, not) =
                (self.code(left).viewed(Level::Atom), (op == Operator::Ne).then(|| quote!(!)));
            return Code::new(quote!(#not #text.is_empty()), Level::Unary);
        }
        let left = self.code(left);
        let right = match &right.kind {
            Kind::Const(Const::Text(text)) if right.ty == Ty::Text => Code::atom(quote!(#text)),
            Kind::List(items) if !items.is_empty() => {
                let items = self.each_owned(items);
                Code::atom(quote!([#(#items),*]))
            }
            _ => self.code(right),
        };
        Code::binary(op, left, right)
    }

    fn builtin(&mut self, builtin: &Builtin, arguments: &[Expr]) -> Code {
        let (callee, skipped) = match builtin.style {
            _ if builtin.name == "@at" && !self.is_on_ir => {
                let list = self.code(&arguments[0]).viewed(Level::Atom);
                (quote!(#list.at), 1)
            }
            Style::Graph(name) => {
                let (g, name) = (self.graph(), ident(name));
                (quote!(#g.#name), 0)
            }
            Style::Path(owner, name) => {
                let (owner, name) = (ident(owner), ident(name));
                (quote!(#owner::#name), 0)
            }
            Style::Method(name) => {
                let receiver = self.code(&arguments[0]);
                let receiver = match builtin.returns {
                    Ty::Bool => receiver.viewed(Level::Atom),
                    _ => receiver.operand(Level::Atom),
                };
                let name = ident(name);
                (quote!(#receiver.#name), 1)
            }
        };
        let arguments =
            builtin.parameters.iter().zip(arguments).skip(skipped).map(|(parameter, value)| {
                let is_typed = parameter.ty == value.ty;
                match &value.kind {
                    Kind::Const(Const::Absent) if is_typed => quote!(None),
                    Kind::Field(field)
                        if builtin.name == "axis"
                            && parameter.name == "value"
                            && self.signature.dialect != Dialect::Composite =>
                    {
                        self.stored(*field).owned()
                    }
                    Kind::List(items) if items.is_empty() && !is_typed && parameter.borrowed => {
                        self.code(value).borrowed()
                    }
                    _ if parameter.borrowed => self.borrowed(value),
                    _ => self.owned(value),
                }
            });
        let arguments: Vec<_> = arguments.collect();
        let call = quote!(#callee(#(#arguments),*));
        if builtin.fallible { Code::fallible(call) } else { Code::atom(call) }
    }

    fn looping(
        &mut self,
        kind: Loop,
        arguments: &[Expr],
        parameters: &[Pattern],
        body: &Expr,
    ) -> Code {
        let function = ident(match kind {
            Loop::Map => "map",
            Loop::MapSome => "map_some",
            Loop::Filter => "filter",
            Loop::All => "all",
            Loop::Any => "any",
            Loop::Fold => "fold",
        });
        let over = match &arguments[0].kind {
            _ if kind == Loop::MapSome => self.owned(&arguments[0]),
            Kind::List(items) if items.is_empty() => self.code(&arguments[0]).borrowed(),
            _ => self.borrowed(&arguments[0]),
        };
        let start = self.each_owned(&arguments[1..]);
        self.closure(|printer| {
            let parameters: Vec<_> = parameters.iter().map(|it| printer.pattern(it)).collect();
            let printed = printer.body(body, &Self::result);
            let printed = if matches!(body.kind, Kind::Block(..) | Kind::Fail(_) | Kind::Call(..)) {
                quote!({ #printed })
            } else {
                printed
            };
            Code::fallible(quote!(meta::#function(#over, #(#start,)* |#(#parameters),*| #printed)))
        })
    }
}
