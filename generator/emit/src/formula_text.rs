//! Lays out a formula that a program has put together.

use anyhow::Result;
use syn::visit_mut::{self, VisitMut};

/// prettyplease puts back the parentheses that are needed.
struct WithoutParentheses;

impl VisitMut for WithoutParentheses {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let syn::Expr::Paren(paren) = expr {
            *expr = (*paren.expr).clone();
        }
    }
}

pub fn formatted(rough: &str) -> Result<String> {
    let mut file = syn::parse_file(&format!("fn f() {{ {rough} }}"))?;
    WithoutParentheses.visit_file_mut(&mut file);
    let text = prettyplease::unparse(&file);
    let lines: Vec<_> =
        text.lines().map(|line| line.strip_prefix("    ").unwrap_or(line)).collect();
    Ok(lines[1..lines.len() - 1].join("\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_needed_parentheses_stay() {
        let rough = "let y = ((a) * ((c) - (d))) + (e * b); (y) / (-((a) + (f((1.0)))))";
        assert_eq!(
            super::formatted(rough).unwrap(),
            "let y = a * (c - d) + e * b;\ny / -(a + f(1.0))"
        );
    }
}
