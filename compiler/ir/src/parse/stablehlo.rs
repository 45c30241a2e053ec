//! The custom syntax of StableHLO and CHLO, read into the attributes of the generic one.

use super::Parser;
use super::operations::{Argument, Use};
use crate::{
    Attribute, DType, Elements, Number, Operation, Region, Result, TensorType, Type, join,
};

const RETURN: &str = "stablehlo.return";

/// The attribute that each keyword stands for. An entry with an op's name comes first.
const KEYWORDS: &[(&str, &str, &str)] = &[
    ("transpose", "dims", "permutation"),
    ("reverse", "dims", "dimensions"),
    ("iota", "dim", "iota_dimension"),
    ("dynamic_iota", "dim", "iota_dimension"),
    ("broadcast", "sizes", "broadcast_sizes"),
    ("rng", "distribution", "rng_distribution"),
    ("rng_bit_generator", "algorithm", "rng_algorithm"),
    ("", "dims", "broadcast_dimensions"),
    ("", "dim", "dimension"),
    ("", "sizes", "slice_sizes"),
    ("", "low", "edge_padding_low"),
    ("", "high", "edge_padding_high"),
    ("", "interior", "interior_padding"),
    ("", "k", "k"),
    ("", "stride", "window_strides"),
    ("", "lhs_dilate", "lhs_dilation"),
    ("", "rhs_dilate", "rhs_dilation"),
];

fn case(name: &str, case: &str) -> Attribute {
    Attribute::Other(format!("#stablehlo<{name} {case}>").into())
}

fn longs(values: impl IntoIterator<Item = i128>) -> Attribute {
    Attribute::dense_array(values, DType::I64)
}

impl<'a> Parser<'a> {
    /// The result types, or `None` with nothing read if the op has a keyword that is not known here.
    pub(super) fn stablehlo(&mut self, op: &mut Operation) -> Result<Option<Vec<Type>>> {
        let (start, name) = (self.offset, op.name.clone());
        let mnemonic = name.split_once('.').map_or("", |(_, mnemonic)| mnemonic);
        let uses = match mnemonic {
            "constant" if self.peek() != Some(b'(') => return self.constant(op).map(Some),
            "reduce" => return self.reduction(op).map(Some),
            "while" => return self.stablehlo_loop(op).map(Some),
            "convolution" => Some(self.convolution(op)?),
            "return" if self.peek() != Some(b'%') => return Ok(Some(Vec::new())),
            _ => self.operands_and_keywords(op, mnemonic)?,
        };
        let Some(uses) = uses else {
            (self.offset, op.properties) = (start, Default::default());
            return Ok(None);
        };
        self.further_properties(op)?;
        self.stablehlo_types(op, mnemonic, &uses).map(Some)
    }

    fn constant(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        op.attributes = self.optional_dictionary()?;
        let (start, value) = (self.next_offset(), self.attribute()?);
        // The value has only the storage type of a quantized tensor, and no type if it is complex.
        let Some(at) = self.text[start..self.offset].rfind("tensor<") else {
            return self.fail_at(start, "expected a dense tensor");
        };
        let end = std::mem::replace(&mut self.offset, start + at);
        let ty = self.ty()?;
        self.offset = end;
        op.properties.set("value", value);
        Ok(vec![ty])
    }

    fn integers(&mut self) -> Result<Vec<i128>> {
        self.expect("[")?;
        self.list("]", |parser| parser.number().map(Number::to_int))
    }

    fn words(&mut self) -> Result<Vec<&'a str>> {
        self.expect("[")?;
        self.list("]", |parser| match parser.word() {
            "" => parser.expected("a word"),
            word => Ok(word),
        })
    }

    fn keyword(&mut self, keyword: &str) -> Result<()> {
        if self.eat_keyword(keyword) {
            self.expect("=")
        } else {
            self.expected(&format!("`{keyword}`"))
        }
    }

    /// As in `%a, %b, dim = 1`, `LT, %a, %b`, `@callee(%a)` and `%a [0:4:2]`.
    fn operands_and_keywords(
        &mut self,
        op: &mut Operation,
        mnemonic: &str,
    ) -> Result<Option<Vec<Use>>> {
        if self.peek() == Some(b'@') {
            op.properties.set("call_target_name", Attribute::String(self.symbol()?.into()));
        }
        let (is_enclosed, mut uses, mut axes) = (self.eat("("), Vec::new(), Vec::new());
        while !matches!(self.peek(), Some(b':' | b'{' | b')') | None) {
            if self.byte() == Some(b'%') {
                uses.push(self.value()?);
                if mnemonic == "slice" {
                    self.slice_bounds(op)?;
                }
            } else {
                let word = self.word();
                match (mnemonic, word, self.eat("=")) {
                    ("compare", "EQ" | "NE" | "LT" | "LE" | "GT" | "GE", false) => {
                        op.properties
                            .set("comparison_direction", case("comparison_direction", word));
                    }
                    (
                        "compare",
                        "FLOAT" | "TOTALORDER" | "SIGNED" | "UNSIGNED" | "NOTYPE",
                        false,
                    ) => {
                        op.properties.set("compare_type", case("comparison_type", word));
                    }
                    ("dot_general", "batching_dims" | "contracting_dims", true) => {
                        let kind = word.trim_end_matches("_dims");
                        for (side, separator) in [("lhs", "x"), ("rhs", "")] {
                            axes.push(format!("{side}_{kind}_dimensions = {:?}", self.integers()?));
                            self.expect(separator)?;
                        }
                    }
                    ("dot_general", "algorithm", true) if self.peek() == Some(b'<') => {
                        let text = format!("#stablehlo.dot_algorithm{}", self.expanded_brackets()?);
                        op.properties.set("algorithm", Attribute::Other(text.into()));
                    }
                    ("dot_general" | "dot", "precision", true) => {
                        let cases = self.words()?.into_iter().map(|it| case("precision", it));
                        op.properties.set("precision_config", Attribute::Array(cases.collect()));
                    }
                    (_, _, true) if self.keyword_value(op, mnemonic, word)? => {}
                    _ => return Ok(None),
                }
            }
            if !self.eat(",") && !matches!(self.peek(), Some(b':' | b'{' | b')')) {
                return Ok(None);
            }
        }
        if is_enclosed {
            self.expect(")")?;
        }
        if self.eat("<") {
            op.properties = self.dictionary()?;
            self.expect(">")?;
        }
        if mnemonic == "dot_general" {
            let text = format!("#stablehlo.dot<{}>", axes.join(", "));
            op.properties.set("dot_dimension_numbers", Attribute::Other(text.into()));
        }
        Ok(Some(uses))
    }

    /// Reads what follows `word =`, if the word is known.
    fn keyword_value(&mut self, op: &mut Operation, mnemonic: &str, word: &str) -> Result<bool> {
        let fits =
            |entry: &&(&str, &str, &str)| entry.1 == word && ["", mnemonic].contains(&entry.0);
        let Some(&(_, _, name)) = KEYWORDS.iter().find(fits) else { return Ok(false) };
        let value = match self.peek() {
            Some(b'[') => longs(self.integers()?),
            Some(b'A'..=b'Z') => case(name, self.word()),
            _ => self.scalar(DType::I64)?,
        };
        op.properties.set(name, value);
        Ok(true)
    }

    fn slice_bounds(&mut self, op: &mut Operation) -> Result<()> {
        self.expect("[")?;
        let bounds = self.list("]", |parser| {
            let start = parser.number()?;
            let limit = parser.expect(":").and_then(|()| parser.number())?;
            Ok([start, limit, if parser.eat(":") { parser.number()? } else { Number::Int(1) }])
        })?;
        for (at, name) in ["start_indices", "limit_indices", "strides"].into_iter().enumerate() {
            op.properties.set(name, longs(bounds.iter().map(|it| it[at].to_int())));
        }
        Ok(())
    }

    fn convolution(&mut self, op: &mut Operation) -> Result<Vec<Use>> {
        self.expect("(")?;
        let uses = self.list(")", Self::value)?;
        self.keyword("dim_numbers")?;
        let mut layout = String::new();
        for separator in ["x", "->", ""] {
            layout += &format!("[{}]{separator}", join(self.words()?, ", "));
            self.expect(separator)?;
        }
        op.properties.set(
            "dimension_numbers",
            Attribute::Other(format!("#stablehlo.conv<{layout}>").into()),
        );
        self.expect(",")?;
        self.keyword("window")?;
        self.expect("{")?;
        self.list("}", |parser| {
            // The last entry may end in a comma too.
            if parser.peek() == Some(b'}') {
                return Ok(());
            }
            let (start, word) = (parser.next_offset(), parser.word());
            parser.expect("=")?;
            match word {
                "pad" => {
                    parser.expect("[")?;
                    let pairs = parser.list("]", Self::integers)?;
                    let amounts: Vec<_> = pairs.concat().into_iter().map(Number::Int).collect();
                    let padding = Elements::new(vec![pairs.len(), 2], DType::I64, &amounts);
                    let padding = padding.or_else(|it| parser.fail_at(start, it.message))?;
                    op.properties.set("padding", Attribute::Elements(padding.into()));
                }
                "reverse" => op
                    .properties
                    .set("window_reversal", Attribute::dense_array(parser.integers()?, DType::I1)),
                _ if parser.keyword_value(op, "convolution", word)? => {}
                _ => return parser.fail_at(start, format!("a window has no `{word}`")),
            }
            Ok(())
        })?;
        Ok(uses)
    }

    /// In this syntax, an op's own attributes stand among those of dialects.
    fn further_properties(&mut self, op: &mut Operation) -> Result<()> {
        for (name, value) in self.optional_dictionary()?.iter() {
            let owner = if name.contains('.') { &mut op.attributes } else { &mut op.properties };
            owner.set(name.clone(), value.clone());
        }
        Ok(())
    }

    /// A function type, CHLO's `A, B -> R`, or a short list that ends with the result's type.
    fn stablehlo_types(
        &mut self,
        op: &mut Operation,
        mnemonic: &str,
        uses: &[Use],
    ) -> Result<Vec<Type>> {
        let start = self.next_offset();
        self.expect(":")?;
        if self.peek() == Some(b'(') {
            self.offset = start;
            return self.signature(op, uses);
        }
        let mut types = self.separated(Self::ty)?;
        let has_arrow = self.eat("->");
        if has_arrow || matches!(mnemonic, "return" | "optimization_barrier") {
            op.operands = self.typed_operands(uses, &types)?;
            types.retain(|_| mnemonic != "return");
            return if has_arrow { self.result_types() } else { Ok(types) };
        }
        let result = types[types.len() - 1].clone();
        if matches!(mnemonic, "complex" | "tuple") {
            op.operands = uses.iter().map(|&(value, _)| value).collect();
        } else {
            types.resize(uses.len(), result.clone());
            op.operands = self.typed_operands(uses, &types)?;
        }
        Ok(vec![result])
    }

    fn reduction(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        let pairs = self.separated(|parser| {
            let input = parser.expect("(").and_then(|()| parser.value())?;
            let start =
                parser.expect("init").and(parser.expect(":")).and_then(|()| parser.value())?;
            parser.expect(")").map(|()| (input, start))
        })?;
        let (inputs, starts): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let applied = self.eat_keyword("applies").then(|| (self.next_offset(), self.word()));
        self.expect("across")?;
        self.keyword("dimensions")?;
        op.properties.set("dimensions", longs(self.integers()?));
        self.further_properties(op)?;
        let results = self.signature(op, &[inputs, starts].concat())?;
        let body = match applied {
            Some((offset, name)) => self.applying(name, offset, &op.operands)?,
            None => self.reducer()?,
        };
        op.regions.push(body);
        Ok(results)
    }

    /// The region that `applies name` stands for.
    fn applying(
        &mut self,
        name: &'a str,
        offset: usize,
        operands: &[crate::Value],
    ) -> Result<Region> {
        let [_, start] = operands else {
            return self.fail_at(offset, "only a reduction of one input applies an op");
        };
        let ty = self.values.tensor(*start).or_else(|it| self.fail_at(offset, it.message))?;
        let ty = Type::from(TensorType { shape: Vec::new(), ..(**ty).clone() });
        let [a, b, combined] = [(); 3].map(|()| self.values.push(ty.clone()));
        let mut operations = vec![
            Operation::new(self.intern(name), vec![a, b], vec![combined]),
            Operation::new(RETURN, vec![combined], Vec::new()),
        ];
        operations.iter_mut().for_each(|op| op.location.position = Some(self.position(offset)));
        Ok(Region::new(vec![a, b], operations))
    }

    /// `reducer(%a: T, %b: T) (%c: U, %d: U) {..}`, whose arguments are `%a, %c, %b, %d`.
    fn reducer(&mut self) -> Result<Region> {
        self.expect("reducer")?;
        let mut sides: [Vec<Argument>; 2] = Default::default();
        while self.eat("(") {
            for (side, end) in sides.iter_mut().zip([",", ")"]) {
                side.push(self.argument()?);
                self.location().and_then(|_| self.expect(end))?;
            }
        }
        self.region(sides.concat(), false)
    }

    fn stablehlo_loop(&mut self, op: &mut Operation) -> Result<Vec<Type>> {
        let carried = self.assignments()?;
        let types = if self.eat(":") { self.separated(Self::ty)? } else { Vec::new() };
        let uses: Vec<_> = carried.iter().map(|&(_, start)| start).collect();
        op.operands = self.typed_operands(&uses, &types)?;
        if self.eat_keyword("attributes") {
            op.attributes = self.dictionary()?;
        }
        for keyword in ["cond", "do"] {
            self.expect(keyword)?;
            op.regions.push(self.region(super::structured::with_types(&carried, &types), false)?);
        }
        Ok(types)
    }
}
