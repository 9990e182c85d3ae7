//! From the checked tree to the IR. Nothing here can fail, but for its size.
//!
//! A value is a list of scalars: one for each component of a vector, and two for a `long long`. Variables whose address
//! is never taken are the builder's variables; arrays, structs and the rest are slots. Only what a kernel or another
//! unit can reach is lowered.

mod aggregate;
mod arithmetic;
mod call;
mod convert;
mod debug;
mod expression;
mod place;
mod statement;
mod wide;

use std::ops::{Deref, DerefMut};

use bumpalo::Bump;
use cranecl_cfg::{Block, Builder};
use cranecl_ir::{self as ir, Global, Linkage, Module, Name, Relocation, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::debug::Locator;
use self::place::{Place, Storage};
use crate::Options;
use crate::source::Sources;
use crate::tree::{Body, Duration, Function, Unit, Variable};
use crate::types::{Scalar, Type};

type Values = SmallVec<[Value; 4]>;

/// Returns the module, and the names that it needs from other units. `prefix` starts the names of unnamed data.
pub fn lower<'a>(
    arena: &'a Bump,
    unit: Unit<'a>,
    options: &Options,
    prefix: &str,
    sources: &Sources<'a>,
) -> (Module, Vec<Name>) {
    let locator = (options.debug_info || options.wants_sites).then(|| Locator::new(sources, options.debug_info));
    let mut reach = Reach { prefix, locator, ..Reach::default() };
    let is_exported = |linkage: Linkage| linkage != Linkage::Internal && !options.is_whole_program;
    for &function in &unit.functions {
        if function.attributes.get().is_kernel || is_exported(function.linkage.get()) {
            reach.function(function);
        }
    }
    for &variable in &unit.variables {
        // The host can ask for the size of all global variables.
        if let Duration::Static(linkage) = variable.duration.get()
            && (is_exported(linkage) || variable.qualifiers().space() == Space::Global)
        {
            reach.variable(variable);
        }
    }
    let mut module = Module { kernels: unit.kernels, ..Module::default() };
    let (mut imports, mut values) = (Vec::new(), 0);
    while let Some(&function) = reach.functions.get(module.functions.len() + imports.len()) {
        match function.body.get() {
            Some(body) => {
                let lowered = lower_function(arena, function, body, options, &mut reach);
                values += lowered.value_count();
                if values > ir::MAX_VALUES {
                    let limit = ir::MAX_VALUES;
                    cranecl_room::refuse(format!(
                        "error: the program is too long: the limit is {limit} instructions\n"
                    ));
                }
                module.functions.push(lowered);
            }
            None => imports.push(function.symbol.into()),
        }
    }
    while let Some((variable, name)) = reach.variables.pop() {
        match variable.duration.get() {
            Duration::Imported => imports.push(name),
            _ => module.globals.push(lower_variable(variable, name, &mut reach)),
        }
    }
    (module, imports)
}

/// The functions and variables that have been referred to so far.
#[derive(Default)]
struct Reach<'a, 'p> {
    prefix: &'p str,
    locator: Option<Locator<'a, 'p>>,
    functions: Vec<&'a Function<'a>>,
    known_functions: FxHashSet<*const Function<'a>>,
    variables: Vec<(&'a Variable<'a>, Name)>,
    names: FxHashMap<u32, Name>,
}

impl<'a> Reach<'a, '_> {
    fn function(&mut self, function: &'a Function<'a>) {
        if self.known_functions.insert(function) {
            self.functions.push(function);
        }
    }

    fn variable(&mut self, variable: &'a Variable<'a>) -> Name {
        let name = self.names.entry(variable.number).or_insert_with(|| {
            let name = Name::from(match variable.duration.get() {
                Duration::Imported | Duration::Static(Linkage::External) => variable.name.to_string(),
                _ => format!("{}{}.{}", self.prefix, variable.name, variable.number),
            });
            self.variables.push((variable, name.clone()));
            name
        });
        name.clone()
    }
}

fn lower_variable<'a>(variable: &Variable<'a>, name: Name, reach: &mut Reach<'a, '_>) -> Global {
    let (bytes, addresses) = variable.data.get().map(|data| (data.bytes, data.addresses)).unwrap_or_default();
    let relocations = addresses.iter().map(|&(offset, address)| Relocation {
        offset,
        target: reach.variable(address.variable),
        addend: address.offset,
    });
    let declared = variable.declared.get();
    cranecl_room::require(bytes.len());
    Global {
        name,
        linkage: if let Duration::Static(linkage) = variable.duration.get() { linkage } else { Linkage::Internal },
        // An automatic variable gets here as a table that is only ever read.
        space: if variable.duration.get() == Duration::Automatic {
            Space::Constant
        } else {
            declared.qualifiers.space()
        },
        size: declared.ty.size(),
        align: declared.align().max(declared.ty.align()),
        initial: bytes.to_vec(),
        relocations: relocations.collect(),
    }
}

/// The state of one function.
struct Lowering<'a, 'r, 'p> {
    arena: &'a Bump,
    builder: Builder,
    reach: &'r mut Reach<'a, 'p>,
    prefers_relaxed_math: bool,
    storage: FxHashMap<u32, Storage>,
    labels: Vec<Option<Block>>,
    /// The updates that are being lowered, the innermost last: each one's target, and what was read from it.
    updates: Vec<(Place, Values)>,
    /// Where an aggregate is returned.
    result: Option<Value>,
}

fn lower_function<'a>(
    arena: &'a Bump,
    function: &Function<'a>,
    body: &Body<'a>,
    options: &Options,
    reach: &mut Reach<'a, '_>,
) -> ir::Function {
    let mut builder = Builder::new(function.symbol.into(), function.linkage.get());
    let result = function.result.is_aggregate().then(|| builder.parameter(ir::Type::PTR));
    registers(function.result).for_each(|ty| builder.result(ty));
    reach.locator.iter_mut().for_each(|locator| locator.enter_routine(function.name.to_string().into()));
    let mut lowering = Lowering {
        arena,
        builder,
        reach,
        prefers_relaxed_math: options.unsafe_math,
        storage: FxHashMap::default(),
        labels: vec![None; body.label_count as usize],
        updates: Vec::new(),
        result,
    };
    lowering.move_to(body.parameters.first().map_or(function.span, |parameter| parameter.span));
    if options.debug_info && function.attributes.get().is_kernel {
        lowering.describe_ids();
    }
    for parameter in body.parameters {
        lowering.parameter(parameter);
        lowering.describe(parameter, true);
    }
    lowering.statements(body.statements);
    lowering.builder.ret(&[]);
    lowering.builder.finish()
}

/// The type that holds a scalar, or each half of a `long long`.
pub fn register_type(scalar: Scalar) -> ir::Type {
    match scalar {
        Scalar::Bool => ir::Type::BOOL,
        Scalar::Char | Scalar::UChar => ir::Type::I8,
        Scalar::Short | Scalar::UShort | Scalar::Half => ir::Type::I16,
        Scalar::Int | Scalar::UInt => ir::Type::I32,
        Scalar::Long | Scalar::ULong | Scalar::LongLong | Scalar::ULongLong => ir::Type::I64,
        Scalar::Float => ir::Type::F32,
        Scalar::Double => ir::Type::F64,
    }
}

/// The one type of a value's scalars, and their number. An aggregate has none.
fn representation(ty: Type<'_>) -> (ir::Type, usize) {
    match ty {
        Type::Scalar(scalar) | Type::Atomic(scalar) => (register_type(scalar), 1 + usize::from(scalar.is_wide())),
        Type::Vector(element, lanes) => (register_type(element), lanes.into()),
        Type::Pointer(_) | Type::Image(..) | Type::Pipe(..) => (ir::Type::PTR, 1),
        Type::Sampler => (ir::Type::I32, 1),
        Type::Event | Type::Handle(_) => (ir::Type::I64, 1),
        Type::Void | Type::Array(_) | Type::Record(_) => (ir::Type::VOID, 0),
    }
}

fn registers(ty: Type<'_>) -> impl Iterator<Item = ir::Type> + use<> {
    let (register, count) = representation(ty);
    std::iter::repeat_n(register, count)
}

impl Deref for Lowering<'_, '_, '_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Lowering<'_, '_, '_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl Lowering<'_, '_, '_> {
    /// Runs one of two pieces of code, and gives the values of the one that ran.
    fn either(&mut self, condition: Value, mut side: impl FnMut(&mut Self, bool) -> Values) -> Values {
        let [then, otherwise, join] = [(); 3].map(|()| self.builder.block());
        self.builder.branch(condition, then, otherwise);
        let mut results: SmallVec<[cranecl_cfg::Variable; 4]> = SmallVec::new();
        for block in [then, otherwise] {
            self.builder.switch_to(block);
            let values = side(self, block == then);
            if block == then {
                results = values.iter().map(|&value| self.builder.variable(self.builder.ty(value))).collect();
            }
            results.iter().zip(values).for_each(|(&result, value)| self.builder.write(result, value));
            self.builder.jump(join);
        }
        self.builder.switch_to(join);
        results.into_iter().map(|result| self.builder.read(result)).collect()
    }

    /// Runs `body` for each `I64` from 0 to below `count`, which is not zero.
    fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let (header, exit) = (self.builder.block(), self.builder.block());
        let (counter, zero) = (self.builder.variable(ir::Type::I64), self.long(0));
        self.builder.write(counter, zero);
        self.enter(header);
        let index = self.builder.read(counter);
        body(self, index);
        let next = self.with_constant(ir::Binary::Add, index, 1);
        self.builder.write(counter, next);
        let repeats = self.test(ir::Compare::ULt, next, count);
        self.builder.branch(repeats, header, exit);
        self.builder.switch_to(exit);
    }

    /// Falls through into a block.
    fn enter(&mut self, block: Block) {
        self.builder.jump(block);
        self.builder.switch_to(block);
    }
}
