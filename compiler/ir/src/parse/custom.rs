//! Custom op syntax: `module`, the `func` dialect, and what passes through from other dialects.

use super::Parser;
use crate::{
    Attribute, Attributes, CALL, FUNCTION, MODULE, Operation, RETURN, Region, Result, Type,
};

/// Dialects that stand beside TTIR in real inputs. Custom syntax of theirs that is not read is kept as text.
const FOREIGN_DIALECTS: &[&str] = &["stablehlo", "chlo", "sdy", "ttcore"];
/// tt-mlir's dialects, in which ops that make or convert a tensor have a short form.
const WITH_SHORT_FORMS: &[&str] = &["ttir", "ttnn", "d2m"];

impl Parser<'_> {
    pub(super) fn custom_operation(&mut self, has_results: bool) -> Result<(Operation, Vec<Type>)> {
        let start = self.offset;
        let name = match self.word() {
            "" => return self.expected("an operation"),
            "module" => MODULE,
            "return" => RETURN,
            "call" => CALL,
            "call_indirect" => "func.call_indirect",
            "constant" => "func.constant",
            "unrealized_conversion_cast" => "builtin.unrealized_conversion_cast",
            name => name,
        };
        let mut op = Operation::new(self.intern(name), Vec::new(), Vec::new());
        if let Some(syntax) = self.syntax
            && let Some(results) = syntax.read_op(&mut op, &mut super::Reader(self))?
        {
            return Ok((op, results));
        }
        let (mut results, has_short_forms) = (Vec::new(), WITH_SHORT_FORMS.contains(&op.dialect()));
        match name {
            MODULE => self.module_body(&mut op)?,
            FUNCTION => self.function(&mut op)?,
            RETURN => self.return_operands(&mut op)?,
            CALL => results = self.call(&mut op)?,
            "scf.for" => results = self.for_loop(&mut op)?,
            "scf.if" => results = self.conditional(&mut op)?,
            "scf.while" => results = self.while_loop(&mut op)?,
            "ttcore.load_cached" => results = self.load_cached(&mut op)?,
            "stablehlo.composite" => results = self.composite(&mut op)?,
            _ if name.starts_with("ttcore.") && name.ends_with("_module") => {
                self.module_body(&mut op)?
            }
            _ if matches!(op.dialect(), "stablehlo" | "chlo")
                && let Some(types) = self.stablehlo(&mut op)? =>
            {
                results = types
            }
            _ if FOREIGN_DIALECTS.contains(&op.dialect()) => {
                results = self.foreign(&mut op, has_results)?;
            }
            _ if has_short_forms && self.eat("()") => {
                op.attributes = self.optional_dictionary()?;
                self.expect(":")?;
                results.push(self.ty()?);
            }
            _ if has_short_forms && self.peek() == Some(b'%') => {
                results = self.conversion(&mut op)?
            }
            _ => {
                let message = format!(
                    "custom op '{name}' is unknown; declare it, or write \"{name}\"(..) : .."
                );
                return self.fail_at(start, message);
            }
        }
        Ok((op, results))
    }

    fn module_body(&mut self, op: &mut Operation) -> Result<()> {
        if self.peek() == Some(b'@') {
            op.properties.set("sym_name", Attribute::String(self.symbol()?.into()));
        }
        if self.eat_keyword("attributes") {
            op.attributes = self.dictionary()?;
        }
        op.regions.push(self.region(Vec::new(), true)?);
        Ok(())
    }

    pub(super) fn function(&mut self, op: &mut Operation) -> Result<()> {
        if let Some(visibility) =
            ["private", "public", "nested"].iter().find(|v| self.eat_keyword(v))
        {
            op.properties.set("sym_visibility", Attribute::String((*visibility).into()));
        }
        op.properties.set("sym_name", Attribute::String(self.symbol()?.into()));
        self.expect("(")?;
        let mut arguments = Vec::new();
        let inputs = self.list(")", |parser| {
            let ty = if parser.peek() == Some(b'%') {
                arguments.push(parser.argument()?);
                arguments[arguments.len() - 1].2.clone()
            } else {
                parser.ty()?
            };
            let attributes = parser.optional_dictionary()?;
            parser.location().map(|_| (ty, attributes))
        })?;
        let results = match self.eat("->") {
            true if self.eat("(") => self.list(")", |p| Ok((p.ty()?, p.optional_dictionary()?)))?,
            true => vec![(self.ty()?, Attributes::default())],
            false => Vec::new(),
        };
        let (inputs, input_attributes): (Vec<_>, _) = inputs.into_iter().unzip();
        let (results, result_attributes): (Vec<_>, _) = results.into_iter().unzip();
        op.set_entry_attributes("arg_attrs", input_attributes);
        op.set_entry_attributes("res_attrs", result_attributes);
        let ty = Type::Function { inputs: inputs.into(), results: results.into() };
        op.properties.set("function_type", Attribute::Type(ty));
        if self.eat_keyword("attributes") {
            op.attributes = self.dictionary()?;
        }
        let has_body = self.peek() == Some(b'{') && !self.rest().starts_with("{-#");
        op.regions.push(if has_body { self.region(arguments, true)? } else { Region::default() });
        Ok(())
    }

    fn return_operands(&mut self, op: &mut Operation) -> Result<()> {
        op.attributes = self.optional_dictionary()?;
        if self.peek() == Some(b'%') {
            let uses = self.separated(Self::value)?;
            self.expect(":")?;
            let types = self.separated(Self::ty)?;
            op.operands = self.typed_operands(&uses, &types)?;
        }
        Ok(())
    }

    fn call(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        op.properties.set("callee", Attribute::Symbol(self.symbol()?.into()));
        self.expect("(")?;
        let uses = self.list(")", Self::value)?;
        op.attributes = self.optional_dictionary()?;
        self.signature(op, &uses)
    }

    /// `%a : A -> R`, or with a destination `%a, %b : A into B -> R`.
    fn conversion(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        let uses = self.separated(Self::value)?;
        op.attributes = self.optional_dictionary()?;
        self.expect(":")?;
        let mut types = vec![self.ty()?];
        if self.eat_keyword("into") {
            types.push(self.ty()?);
            op.attributes = self.optional_dictionary()?;
        }
        op.operands = self.typed_operands(&uses, &types)?;
        if self.eat("->") { self.separated(Self::ty) } else { Ok(Vec::new()) }
    }

    fn load_cached(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        self.expect("(")?;
        op.properties.set("callee", Attribute::Symbol(self.symbol()?.into()));
        self.expect(",")?;
        self.expect("[")?;
        let uses = self.list("]", Self::value)?;
        self.expect(")")?;
        op.attributes = self.optional_dictionary()?;
        self.signature(op, &uses)
    }

    fn composite(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        let name = Attribute::String(self.string()?.into());
        let uses =
            if self.peek() == Some(b'%') { self.separated(Self::value)? } else { Vec::new() };
        op.properties = self.optional_dictionary()?;
        op.properties.set("name", name);
        self.signature(op, &uses)
    }

    /// Keeps the rest of the line as text around the operands. The types after its last `:`
    /// end with those of the results, in every dialect that is let through.
    fn foreign(&mut self, op: &mut Operation, has_results: bool) -> Result<Vec<Type>> {
        let mut pieces = Vec::new();
        let (mut piece, mut depth, mut last_colon) = (String::new(), 0, None);
        while let Some(next) = self.rest().chars().next() {
            let (start, rest) = (self.offset, self.rest());
            let ends = matches!(next, '\n' | '\r' | '}') || rest.starts_with(" loc(");
            if depth == 0 && (ends || rest.starts_with("//")) {
                break;
            }
            match next {
                '%' => {
                    op.operands.push(self.value()?.0);
                    pieces.push(std::mem::take(&mut piece));
                    continue;
                }
                '<' | '{' => {
                    piece += &self.expanded_brackets()?;
                    continue;
                }
                '"' => drop(self.string()?),
                ')' | ']' if depth == 0 => {
                    return self.fail_at(start, format!("this `{next}` closes nothing"));
                }
                '(' | '[' | ')' | ']' => {
                    depth += if matches!(next, '(' | '[') { 1 } else { -1 };
                    self.offset += 1;
                }
                _ => self.offset += next.len_utf8(),
            }
            if next == ':' && depth == 0 {
                last_colon = Some(self.offset);
            }
            piece += &self.text[start..self.offset];
        }
        if depth > 0 {
            return self.expected("`)` or `]`");
        }
        pieces.push(piece.trim_end().to_owned());
        op.foreign_syntax = Some(pieces.into());
        let Some(types) = last_colon.filter(|_| has_results) else { return Ok(Vec::new()) };
        let end = std::mem::replace(&mut self.offset, types);
        let last = self.separated(Self::ty)?.pop();
        self.offset = end;
        Ok(match last {
            Some(Type::Function { results, .. }) => results.to_vec(),
            last => last.into_iter().collect(),
        })
    }
}
