//! The body of a CPU function. Python computes it with `ttir_cpu`, and C++ calls the library that
//! `opc compile --cpu-library` builds.

use super::arguments::{Arguments, Spelling, shape};
use super::cpu_call::cpu_call;
use super::names::Names;
use super::text::Text;
use super::{Language, torch_dtype};
use crate::{Catalogue, DeviceDType, hoisted};
use ir::{Operation, RETURN, Result, TensorType, Value, Values};
use rustc_hash::FxHashMap;

pub struct CpuBody<'a> {
    pub function: &'a Operation,
    pub values: &'a Values,
    pub catalogue: &'a Catalogue,
    pub spelling: &'a dyn Spelling,
}

impl CpuBody<'_> {
    /// Whole statements, and the names of the host tensors that they leave to return.
    pub fn statements(
        &self,
        arguments: &[String],
        names: &mut Names,
    ) -> Result<(Vec<Text>, Vec<String>)> {
        let returned: Vec<_> =
            self.function.returned().iter().map(|_| names.numbered("result")).collect();
        let statements = match self.spelling.language() {
            Language::Python => self.in_torch(arguments, &returned, names)?,
            Language::Cpp => self.through_library(arguments, &returned, names)?,
        };
        Ok((statements, returned))
    }

    fn stored(&self, value: Value) -> Result<(&TensorType, &'static DeviceDType)> {
        let ty = self.values.tensor(value)?;
        let dtype = Arguments::for_input(self.spelling, self.catalogue, ty).result_dtype();
        Ok((ty, dtype.map_err(|error| self.function.blame(error))?))
    }

    fn in_torch(
        &self,
        arguments: &[String],
        returned: &[String],
        names: &mut Names,
    ) -> Result<Vec<Text>> {
        let (mut scope, mut statements) = (FxHashMap::default(), Vec::new());
        for (&value, argument) in self.function.arguments().iter().zip(arguments) {
            let (name, dtype) =
                (names.numbered("input"), torch_dtype(self.stored(value)?.0.dtype()));
            statements.push(format!("{name} = ttnn.to_torch({argument}).to({dtype})").into());
            scope.insert(value, name);
        }
        for op in self.function.children().filter(|op| !op.is(RETURN)) {
            let call = cpu_call(op, self.values, self.catalogue, &|value| scope[&value].clone());
            let call = call.map_err(|error| op.blame(error))?;
            let stem = op.name.rsplit('.').next().unwrap_or_default();
            let results: Vec<_> = op.results.iter().map(|_| names.numbered(stem)).collect();
            statements.push(match &results[..] {
                [] => call,
                _ => call.prefixed(&format!("{} = ", results.join(", "))),
            });
            scope.extend(op.results.iter().copied().zip(results));
        }
        for (value, name) in self.function.returned().iter().zip(returned) {
            let dtype = self.stored(*value)?.1.python;
            let arguments = [&scope[value], dtype, "layout=ttnn.ROW_MAJOR_LAYOUT"].map(Text::from);
            statements.push(Text::group(
                format!("{name} = ttnn.from_torch("),
                arguments.into(),
                ")",
            ));
        }
        Ok(statements)
    }

    fn through_library(
        &self,
        arguments: &[String],
        returned: &[String],
        names: &mut Names,
    ) -> Result<Vec<Text>> {
        let (mut statements, mut buffers, mut wrapping) = (Vec::new(), Vec::new(), Vec::new());
        for (&value, argument) in self.function.arguments().iter().zip(arguments) {
            let (name, element) = (names.numbered("input"), self.stored(value)?.1.cpp_element);
            statements.push(format!("auto {name} = {argument}.to_vector<{element}>()").into());
            buffers.push(format!("{name}.data()").into());
        }
        for (&value, result) in self.function.returned().iter().zip(returned) {
            let (name, (ty, dtype)) = (names.numbered("output"), self.stored(value)?);
            statements
                .push(format!("std::vector<{}> {name}({})", dtype.cpp_element, ty.volume()).into());
            buffers.push(format!("{name}.data()").into());
            let mut arguments =
                vec![format!("std::move({name})").into(), shape(self.spelling, &ty.shape)];
            arguments.extend(
                [dtype.cpp, "nullptr", "ttnn::Layout::ROW_MAJOR", "std::nullopt"].map(Text::from),
            );
            wrapping.push(Text::packed(
                format!("ttnn::Tensor {result} = ttnn::from_buffer("),
                arguments,
                ")",
            ));
        }
        let list = names.claim("buffers");
        statements.push(Text::list(format!("std::vector<void*> {list} = {{"), buffers, "}"));
        statements
            .push(format!("::{}({list}.data())", hoisted::library_symbol(self.function)).into());
        Ok([statements, wrapping].concat())
    }
}
