//! A lowered module as named statements, with each call's arguments already spelled.

use super::arguments::{Arguments, Spelling};
use super::names::Names;
use super::on_cpu::CpuBody;
use super::text::Text;
use super::{Language, Returns};
use crate::Catalogue;
use crate::hoisted::{self, Kind};
use crate::inputs::{Range, argument_ranges};
use crate::mesh::{Mesh, Meshes};
use crate::pass_ops::{GET_DEVICE, LOAD_CACHED, is_device};
use crate::tiles::Walk;
use ir::{CALL, Module, Operation, RETURN, Result, TensorType, Value, ensure, error};
use rustc_hash::{FxHashMap, FxHashSet};
use sim::Graph;
use std::collections::BTreeSet;

/// The parameter that every function takes first.
pub const DEVICE: &str = "device";
/// Bytes of each core's L1 kept for the index tables of convolutions and pooling.
pub const L1_SMALL_SIZE: usize = 1 << 15;

pub struct Program<'a> {
    pub functions: Vec<Function>,
    /// What `main` runs, in order. Neighbours that share a mesh share one opening of it.
    pub sessions: Vec<Session<'a>>,
    pub headers: BTreeSet<&'static str>,
    /// The C symbol of each CPU function.
    pub cpu_symbols: Vec<String>,
    /// The C++ of each compute kernel that is launched.
    pub kernels: Vec<String>,
    has_cache: bool,
}

pub struct Function {
    pub name: String,
    pub arguments: Vec<String>,
    pub statements: Vec<Statement>,
    pub returned: Vec<String>,
}

pub struct Statement {
    pub results: Vec<String>,
    pub callee: Callee,
    pub arguments: Vec<Text>,
}

pub enum Callee {
    Library(&'static str, Returns),
    Function(String),
    /// A const-eval function.
    Cached(String),
    /// A whole statement of a CPU function.
    Verbatim(Text),
}

pub struct Session<'a> {
    pub mesh: Mesh,
    pub checks: Vec<Check<'a>>,
}

/// One call from `main`.
pub struct Check<'a> {
    /// The name of the function that makes the inputs, calls `function` and checks its results.
    pub name: String,
    pub function: String,
    pub inputs: Vec<Input<'a>>,
    pub results: Vec<&'a TensorType>,
}

/// A tensor of values uniform in `low..high`.
pub struct Input<'a> {
    pub ty: &'a TensorType,
    pub range: Range,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module, catalogue: &Catalogue, spelling: &dyn Spelling) -> Result<Self> {
        let functions = module.functions();
        ensure!(!functions.is_empty(), "the module has no function to emit");
        let mut globals = Names::new(&spelling.reserved().join(" "));
        let mut function_names = FxHashMap::default();
        for op in &functions {
            if function_names.insert(op.symbol(), globals.claim(op.symbol())).is_some() {
                return Err(
                    op.blame(error!("redefines @{}, which another module has", op.symbol()))
                );
            }
        }
        let mut builder = Builder {
            module,
            catalogue,
            spelling,
            meshes: Meshes::of(module),
            function_names,
            headers: BTreeSet::new(),
            kernels: FxHashMap::default(),
        };
        let bodies = functions.iter().map(|op| builder.function(op, globals.inner()));
        let bodies: Vec<_> = bodies.collect::<Result<_>>()?;
        let mut statements = bodies.iter().flat_map(|function| &function.statements);
        let has_cache = statements.any(|statement| matches!(statement.callee, Callee::Cached(_)));
        let sessions = builder.sessions(&functions, &mut globals)?;
        let on_cpu = functions.iter().filter(|function| Kind::of(function) == Some(Kind::Cpu));
        let cpu_symbols = on_cpu.map(|function| hoisted::library_symbol(function)).collect();
        let (headers, mut kernels) = (builder.headers, Vec::from_iter(builder.kernels));
        kernels.sort_by_key(|(_, index)| *index);
        let kernels = kernels.into_iter().map(|(source, _)| source).collect();
        Ok(Self { functions: bodies, sessions, headers, cpu_symbols, kernels, has_cache })
    }

    pub fn has_cache(&self) -> bool {
        self.has_cache
    }

    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.functions.iter().flat_map(|function| &function.statements)
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check<'a>> {
        self.sessions.iter().flat_map(|session| &session.checks)
    }
}

struct Builder<'a, 'b> {
    module: &'a Module,
    catalogue: &'b Catalogue,
    spelling: &'b dyn Spelling,
    meshes: Meshes,
    function_names: FxHashMap<&'a str, String>,
    headers: BTreeSet<&'static str>,
    kernels: FxHashMap<String, usize>,
}

type Scope = FxHashMap<Value, String>;

impl<'a> Builder<'a, '_> {
    fn function(&mut self, function: &Operation, mut names: Names) -> Result<Function> {
        let (mut scope, mut statements) = (Scope::default(), Vec::new());
        for (index, &argument) in function.arguments().iter().enumerate() {
            scope.insert(argument, names.claim(&format!("arg{index}")));
        }
        let mesh = self.meshes.get(function);
        if Kind::of(function) == Some(Kind::Cpu) {
            return self.cpu_function(function, mesh, &scope, &mut names);
        }
        for op in function.children().filter(|op| !op.is(RETURN) && !op.is(GET_DEVICE)) {
            let stem = if op.is(LOAD_CACHED) {
                "cached"
            } else {
                op.name.rsplit('.').next().unwrap_or_default()
            };
            let results: Vec<_> = op.results.iter().map(|_| names.numbered(stem)).collect();
            let call = self.call(op, &scope, mesh).map_err(|error| op.blame(error));
            let (callee, arguments) = call?;
            scope.extend(op.results.iter().copied().zip(results.iter().cloned()));
            statements.push(Statement { results, callee, arguments });
        }
        let named = |values| self.named(values, &scope).map_err(|error| function.blame(error));
        Ok(Function {
            name: self.function_names[function.symbol()].clone(),
            arguments: named(function.arguments())?,
            statements,
            returned: named(function.returned())?,
        })
    }

    fn cpu_function(
        &self,
        function: &Operation,
        mesh: Mesh,
        scope: &Scope,
        names: &mut Names,
    ) -> Result<Function> {
        if mesh != [1, 1] {
            return Err(function
                .blame(error!("runs on the CPU, which emitted code does for one chip only")));
        }
        let arguments = self.named(function.arguments(), scope)?;
        let (values, catalogue, spelling) = (&self.module.values, self.catalogue, self.spelling);
        let (statements, returned) =
            CpuBody { function, values, catalogue, spelling }.statements(&arguments, names)?;
        let verbatim =
            |text| Statement { results: vec![], callee: Callee::Verbatim(text), arguments: vec![] };
        Ok(Function {
            name: self.function_names[function.symbol()].clone(),
            arguments,
            statements: statements.into_iter().map(verbatim).collect(),
            returned,
        })
    }

    fn named(&self, values: &[Value], scope: &Scope) -> Result<Vec<String>> {
        let name = |value: &Value| {
            self.module.values.tensor(*value)?;
            scope.get(value).cloned().ok_or_else(|| error!("uses a value that is not defined"))
        };
        values.iter().map(name).collect()
    }

    fn call(&mut self, op: &Operation, scope: &Scope, mesh: Mesh) -> Result<(Callee, Vec<Text>)> {
        if hoisted::is_call(op) {
            let name = self.function_names.get(op.callee());
            let name = name.ok_or_else(|| error!("calls @{}, which has no body", op.callee()))?;
            let operands = self.named(&op.operands, scope)?.into_iter().map(Text::from);
            let arguments = std::iter::once(DEVICE.into()).chain(operands).collect();
            let callee = if op.is(CALL) { Callee::Function } else { Callee::Cached };
            return Ok((callee(name.clone()), arguments));
        }
        if let Some(kernel) = crate::tiles::launched(op) {
            return Ok((
                Callee::Function("run_kernel".into()),
                self.launch(op, kernel, scope, mesh)?,
            ));
        }
        ensure!(op.dialect() == "ttnn", "has no call in the ttnn library: it is not a TTNN op");
        let values = &self.module.values;
        let graph = Graph::on_mesh(mesh);
        let state = self.catalogue.traced_state(&graph, op, values)?;
        let call = (self.catalogue.known_ttnn_op(&op.name)?.library_call)(&graph, &state);
        let call = graph.checked(call)?;
        call.check()?;
        let count = op.results.len();
        let several = matches!(call.returns, Returns::List | Returns::Tuple);
        let name = match self.spelling.language() {
            Language::Python => call.python,
            Language::Cpp => call.cpp,
        };
        ensure!(!name.is_empty(), "calls {}, which has no Python binding", call.cpp);
        ensure!(count <= 1 || several, "has {count} results, but {name} returns one");
        let tensors = op.operands.iter().copied().filter(|&value| !is_device(&values[value]));
        let arguments = Arguments {
            spelling: self.spelling,
            catalogue: self.catalogue,
            operands: &self.named(&tensors.collect::<Vec<_>>(), scope)?,
            result: state.results.first().map(|result| &**result),
        };
        self.headers.insert(call.header);
        Ok((Callee::Library(name, call.returns), arguments.of(&call)?))
    }

    fn launch(
        &mut self,
        op: &Operation,
        (source, dst32): (&str, bool),
        scope: &Scope,
        mesh: Mesh,
    ) -> Result<Vec<Text>> {
        let spelling = self.spelling;
        ensure!(spelling.language() == Language::Python, "is a kernel, which only Python launches");
        ensure!(mesh == [1, 1], "is a kernel, which is launched on one chip only");
        let [result] = op.results[..] else { return Err(error!("must have one result")) };
        let (ty, count) = (self.module.values.tensor(result)?, self.kernels.len());
        let index = *self.kernels.entry(source.to_owned()).or_insert(count);
        let operands = self.named(&op.operands, scope)?.into_iter().map(Text::from);
        let walk = Some(Walk::of(op)?).filter(|it| *it != Walk::Rows);
        let walk = walk.map(|it| spelling.named("walk", format!("\"{}\"", it.name()).into()));
        let arguments = [
            DEVICE.into(),
            format!("KERNELS[{index}]").into(),
            Text::list("[", operands.collect(), "]"),
            super::arguments::shape(spelling, &ty.shape),
            Arguments::for_input(spelling, self.catalogue, ty).result_dtype()?.python.into(),
            spelling.named("dst32", spelling.bool(dst32).into()),
        ];
        Ok(arguments.into_iter().chain(walk).collect())
    }

    fn sessions(&self, functions: &[&'a Operation], names: &mut Names) -> Result<Vec<Session<'a>>> {
        let ops = functions.iter().flat_map(|function| function.children());
        let called: FxHashSet<_> =
            ops.filter(|op| hoisted::is_call(op)).map(Operation::callee).collect();
        let mut sessions: Vec<Session> = Vec::new();
        let program_of = crate::Program::maker(self.module);
        for function in functions.iter().filter(|f| f.is_public() || !called.contains(f.symbol())) {
            let ranges = argument_ranges(&program_of(function)?, self.catalogue)?;
            let (mesh, check) = (self.meshes.get(function), self.check(function, ranges, names)?);
            match sessions.last_mut() {
                Some(session) if session.mesh == mesh => session.checks.push(check),
                _ => sessions.push(Session { mesh, checks: vec![check] }),
            }
        }
        Ok(sessions)
    }

    fn check(&self, op: &Operation, ranges: Vec<Range>, names: &mut Names) -> Result<Check<'a>> {
        let values = &self.module.values;
        let ty = |&value| Ok(&**values.tensor(value)?);
        let inputs = op.arguments().iter().zip(ranges);
        let inputs = inputs.map(|(value, range)| Ok(Input { ty: ty(value)?, range }));
        let function = self.function_names[op.symbol()].clone();
        Ok(Check {
            name: names.claim(&format!("check_{function}")),
            function,
            inputs: inputs.collect::<Result<_>>()?,
            results: op.returned().iter().map(ty).collect::<Result<_>>()?,
        })
    }
}
