//! Translates a function's body. Each submodule takes one family of instructions.

mod arithmetic;
mod atomic;
mod built_in;
mod composite;
mod control;
mod copy;
mod device;
mod extended;
mod group;
mod image;
mod library;
mod memory;
mod operands;
mod specialised;

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use cranecl_cfg::{Block, Builder, Variable};
use cranecl_ir::{self as ir, Callee, Linkage, Name, Space, Value};
pub use library::element;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
pub use specialised::evaluate;

use crate::binary::Instruction;
use crate::declarations::{Declarations, Definition};
use crate::types::{Kind, Type};
use crate::{Id, Result};

type Values = SmallVec<[Value; 4]>;

#[derive(Clone)]
struct Operand {
    ty: Rc<Type>,
    values: Values,
    /// For a pointer, what it pointed to before it was cast.
    origin: Option<Rc<Type>>,
}

/// An instruction that has a result.
struct Step<'a> {
    ty: Rc<Type>,
    id: Id,
    operands: Instruction<'a>,
}

struct Translator<'a> {
    known: &'a Declarations<'a>,
    builder: Builder,
    /// With the block that defines each.
    results: FxHashMap<Id, (Operand, Id)>,
    /// The results that other blocks use. They travel in variables, so no dominance has to be taken on trust.
    travelling: FxHashMap<Id, SmallVec<[Variable; 4]>>,
    far_uses: FxHashSet<Id>,
    label: Id,
    /// With the instructions of those that no jump has reached yet.
    blocks: FxHashMap<Id, (Block, &'a [Instruction<'a>])>,
    reached: Vec<&'a [Instruction<'a>]>,
    /// By predecessor: each phi, and what it gets.
    edges: FxHashMap<Id, Vec<(Id, Id)>>,
    phis: FxHashMap<Id, SmallVec<[Variable; 4]>>,
}

pub fn translate<'a>(definition: &Definition<'a>, known: &'a Declarations<'a>) -> Result<ir::Function> {
    let mut translator = Translator::new(definition.name.clone(), definition.linkage, known);
    translator.body(definition)?;
    translator.finish()
}

/// A function that takes a kernel's arguments as [`ir::ParameterKind`] says, and calls the definition.
pub fn entry<'a>(
    name: Name,
    linkage: Linkage,
    definition: &Definition<'a>,
    known: &'a Declarations<'a>,
) -> Result<ir::Function> {
    if definition.body.is_empty() || definition.result.count > 0 {
        return Err(format!("the kernel {name:?} must have a body and no result"));
    }
    let mut translator = Translator::new(name, linkage, known);
    let mut arguments = Vec::new();
    for (_, ty) in &definition.parameters {
        if matches!(ty.kind, Kind::Struct(_) | Kind::Array(..)) {
            let address = translator.parameter(ir::Type::PTR);
            arguments.extend(translator.load(address, ty, ir::Access::plain(Space::Private))?);
        } else {
            arguments.extend(translator.parameters(ty)?);
        }
    }
    let callee = Callee::Symbol(translator.symbol(&definition.name));
    translator.call(callee, arguments, &[]);
    translator.ret(&[]);
    translator.finish()
}

impl<'a> Translator<'a> {
    fn new(name: Name, linkage: Linkage, known: &'a Declarations<'a>) -> Translator<'a> {
        Translator {
            known,
            builder: Builder::new(name, linkage),
            results: FxHashMap::default(),
            travelling: FxHashMap::default(),
            far_uses: FxHashSet::default(),
            label: 0,
            blocks: FxHashMap::default(),
            reached: Vec::new(),
            edges: FxHashMap::default(),
            phis: FxHashMap::default(),
        }
    }

    fn finish(mut self) -> Result<ir::Function> {
        self.ret(&[]);
        let function = self.builder.finish();
        ir::verify(&function).map(|()| function)
    }

    fn parameters(&mut self, ty: &Type) -> Result<Values> {
        Ok(self.known.scalars(ty)?.into_iter().map(|(_, register)| self.parameter(register)).collect())
    }

    /// An instruction with a result.
    fn compute(&mut self, mut step: Step<'a>) -> Result<Operand> {
        let families =
            [Self::arithmetic, Self::memory, Self::composite, Self::extended, Self::image, Self::group, Self::device];
        let first = step.operands.words.first().copied();
        for family in families {
            if let Some(values) = family(self, &mut step)? {
                self.check(&values, &step.ty)?;
                let origin = match (step.operands.op, first) {
                    (spirv::Op::Bitcast | spirv::Op::PtrCastToGeneric, Some(source)) => self.origin(source),
                    _ => None,
                };
                return Ok(Operand { ty: step.ty, values, origin });
            }
        }
        Err("this instruction is not supported".into())
    }

    fn origin(&self, pointer: Id) -> Option<Rc<Type>> {
        let (ty, origin) = match self.results.get(&pointer) {
            Some((operand, _)) => (&operand.ty, operand.origin.clone()),
            None => (&self.known.constant(pointer).ok()?.ty, None),
        };
        origin.or_else(|| Some(self.known.pointee(ty).ok()?.1.clone()))
    }

    fn check(&self, values: &[Value], ty: &Type) -> Result<()> {
        let wanted = self.known.scalars(ty)?.into_iter().map(|scalar| scalar.1);
        if wanted.eq(values.iter().map(|&value| self.ty(value))) {
            Ok(())
        } else {
            Err("a value has the wrong type".into())
        }
    }

    /// Converts between integers and `Bool`s. Other values stay as they are.
    fn resize(&mut self, value: Value, to: ir::Type, is_signed: bool) -> Value {
        let from = self.ty(value);
        match self.function().as_constant(value) {
            _ if from == to || [from, to].iter().any(|ty| !ty.is_int() && !ty.is_bool()) => value,
            _ if to.is_bool() => self.test_constant(ir::Compare::Ne, value, 0),
            Some(bits) => self.constant(to, if is_signed { from.signed(bits) as u64 } else { bits }),
            None if to.lane_bits() < from.lane_bits() => self.cast(ir::Cast::Truncate, value, to),
            None => self.cast(if is_signed { ir::Cast::SignExtend } else { ir::Cast::ZeroExtend }, value, to),
        }
    }
}

impl Deref for Translator<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Translator<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}
