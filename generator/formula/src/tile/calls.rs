//! Calls in a tile formula: to instructions, to the few functions made of them, and to `llk::`.

use super::Compiler;
use super::code::{Label, Value, named};
use sfpu::Type;
use sfpu::lane::INSTRUCTIONS;
use std::mem::replace;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

const MAX_CALL_DEPTH: usize = 16;
const DERIVED: [&str; 4] = ["clamp", "horner", "&&", "||"];

fn builtins<'a>() -> impl Iterator<Item = &'a str> {
    INSTRUCTIONS.iter().map(|it| it.name).chain(DERIVED)
}

impl Compiler<'_> {
    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Option<Value> {
        let path: Vec<_> = match &*call.func {
            syn::Expr::Path(it) => {
                it.path.segments.iter().map(|it| it.ident.unraw().to_string()).collect()
            }
            _ => Vec::new(),
        };
        let arguments: Vec<_> = call.args.iter().collect();
        match &path[..] {
            [name] => self.function_call(name, &arguments, call),
            [llk, name] if llk == "llk" && self.library.contains_key(name) => {
                self.inline(name, call)
            }
            // The plain function stands in for a kernel that no spec defines.
            [llk, name] if llk == "llk" && named(name).next().is_some() => {
                self.function_call(name, &arguments, call)
            }
            [llk, name] if llk == "llk" => self.diagnostics.unknown(
                self.span(&call.func),
                "tile formula",
                name,
                self.library.keys(),
            ),
            _ => self.fail(&call.func, "a tile formula calls only functions and `llk::name`"),
        }
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e syn::Expr>) -> Option<Vec<Value>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn inline(&mut self, name: &str, call: &syn::ExprCall) -> Option<Value> {
        let (callee, arguments) = (self.library[name], self.all(&call.args)?);
        if self.callers.iter().chain([&self.function]).any(|it| std::ptr::eq(*it, callee)) {
            return self.fail(call, format!("`llk::{name}` comes to call itself"));
        }
        if self.callers.len() == MAX_CALL_DEPTH {
            return self.fail(call, format!("calls nest at most {MAX_CALL_DEPTH} deep"));
        }
        if arguments.len() != callee.parameters.len() {
            return self
                .fail(call, format!("expected llk::{name}({})", callee.parameters.join(", ")));
        }
        self.called.insert(name.to_owned());
        let locals: Vec<_> = callee.parameters.iter().cloned().zip(arguments).collect();
        locals.iter().for_each(|(name, it)| self.code.label(*it, Label::Passed(name.clone())));
        let outer = replace(&mut self.locals, locals);
        self.callers.push(replace(&mut self.function, callee));
        let value = self.block(&callee.body)?;
        self.code.label(value, Label::Passed(name.to_owned()));
        (self.function, self.locals) = (self.callers.pop()?, outer);
        Some(value)
    }

    pub(super) fn function_call(
        &mut self,
        name: &str,
        arguments: &[&syn::Expr],
        whole: &impl Spanned,
    ) -> Option<Value> {
        match (name, arguments) {
            ("horner", [x, syn::Expr::Array(list)]) if !list.elems.is_empty() => {
                let (x, coefficients) = (self.expr(x)?, self.all(&list.elems)?);
                let (&highest, rest) = coefficients.split_last()?;
                rest.iter()
                    .rev()
                    .try_fold(highest, |sum, &next| self.code.apply("fma", &[sum, x, next]))
            }
            ("horner", _) => self.fail(whole, "expected `horner(x, [c0, c1, ...])`"),
            _ => {
                let arguments = self.all(arguments.iter().copied())?;
                self.builtin(name, &arguments, whole)
            }
        }
    }

    pub(super) fn builtin(
        &mut self,
        name: &str,
        arguments: &[Value],
        whole: &impl Spanned,
    ) -> Option<Value> {
        if builtins().all(|known| known != name) {
            return self.diagnostics.unknown(self.span(whole), "tile function", name, builtins());
        }
        let code = &mut self.code;
        let value = match (name, arguments) {
            ("clamp", &[x, low, high]) => {
                code.apply("max", &[x, low]).and_then(|x| code.apply("min", &[x, high]))
            }
            ("&&" | "||", &[a, b]) => {
                let truths = [code.truth(a)?, code.truth(b)?];
                code.apply(&name[..1], &truths)
            }
            ("select", &[condition, a, b]) => {
                let condition = code.truth(condition)?;
                code.apply(name, &[condition, a, b])
            }
            ("int", &[x]) if code.ty(x) == Type::Int => Some(x),
            ("float", &[x]) if code.ty(x) == Type::Float => Some(x),
            _ => code.apply(name, arguments),
        };
        value.or_else(|| {
            let types =
                arguments.iter().map(|&it| format!("{:?}", self.code.ty(it)).to_lowercase());
            self.fail(whole, format!("`{name}` cannot take ({})", ir::join(types, ", ")))
        })
    }
}
