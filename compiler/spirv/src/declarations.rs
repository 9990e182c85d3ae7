//! What a module declares outside its functions' bodies.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;

use cranecl_ir::{self as ir, Global, Linkage, Name, Space};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use spirv::{Capability, LinkageType, Op};

use crate::binary::Instruction;
use crate::constant::{Constant, Form, Scalar};
use crate::decorations::Decorations;
use crate::types::{Kind, Type, space};
use crate::{CAPABILITIES, Id, Result};

/// Scalars that a module's values may have in all, beyond those for each of its instructions.
const SPARE_SCALARS: u64 = 1 << 22;

#[derive(Default)]
pub struct Declarations<'a> {
    pub needs_uniform_groups: bool,
    /// Each entry point's function and name.
    pub entry_points: Vec<(Id, Name)>,
    /// By function. Their operands start with the mode.
    pub modes: FxHashMap<Id, Vec<Instruction<'a>>>,
    pub names: FxHashMap<Id, String>,
    pub globals: Vec<Global>,
    pub imported_globals: Vec<Name>,
    pub functions: FxHashMap<Id, Definition<'a>>,
    /// In the module's order.
    pub function_ids: Vec<Id>,
    /// The types of the variables that stand for work-item functions.
    pub built_ins: FxHashMap<Id, Rc<Type>>,
    /// For each extended instruction set, whether it is `OpenCL.std` rather than one without meaning.
    pub instruction_sets: FxHashMap<Id, bool>,
    /// Tells this module's generated names from another's.
    pub fingerprint: u64,
    /// The functions that kernels enqueue, each with the size and the alignment of its captures.
    pub blocks: RefCell<Vec<(Id, u32, u32)>>,
    /// Those of the entry points.
    kernel_names: FxHashSet<Name>,
    decorations: FxHashMap<Id, Decorations>,
    undecorated: Decorations,
    types: FxHashMap<Id, Rc<Type>>,
    /// A variable is a constant pointer.
    constants: FxHashMap<Id, Rc<Constant>>,
    specialisations: &'a [(u32, u64)],
    budget: Cell<u64>,
}

pub struct Definition<'a> {
    pub name: Name,
    pub linkage: Linkage,
    pub result: Rc<Type>,
    pub parameters: Vec<(Id, Rc<Type>)>,
    /// Empty for an import.
    pub body: &'a [Instruction<'a>],
}

impl<'a> Declarations<'a> {
    pub fn read(instructions: &'a [Instruction<'a>], specialisations: &'a [(u32, u64)]) -> Result<Declarations<'a>> {
        let words: usize = instructions.iter().map(|instruction| instruction.words.len()).sum();
        let mut known = Declarations {
            specialisations,
            budget: Cell::new(SPARE_SCALARS + 32 * words as u64),
            fingerprint: instructions.iter().fold(0, |hash, it| FxBuildHasher.hash_one((hash, it.words))),
            ..Declarations::default()
        };
        let mut rest = instructions;
        while let Some(&first) = rest.split_off_first() {
            if first.op == Op::Function {
                let length = rest.iter().position(|instruction| instruction.op == Op::FunctionEnd);
                let (body, after) = rest.split_at(length.ok_or("a function has no end")?);
                first.read(|operands| known.function(operands, body))?;
                rest = &after[1..];
            } else {
                first.read(|operands| known.declare(operands))?;
            }
        }
        known.check_conversions(instructions)?;
        Ok(known)
    }

    /// A decoration that has lost its conversion would leave that with another result.
    fn check_conversions(&self, instructions: &[Instruction<'_>]) -> Result<()> {
        let modified = self.decorations.iter().filter(|(_, it)| it.saturates || it.rounding.is_some());
        let mut lost: FxHashSet<Id> = modified.map(|(&id, _)| id).collect();
        for instruction in instructions {
            match (instruction.op, instruction.words) {
                (Op::Decorate | Op::Line | Op::LifetimeStart | Op::LifetimeStop, _) => {}
                (Op::DecorationGroup, [id]) | (_, [_, id, ..]) => _ = lost.remove(id),
                _ => {}
            }
        }
        lost.iter().min().map_or(Ok(()), |id| Err(format!("%{id} has a conversion's decoration, but is not defined")))
    }

    fn declare(&mut self, mut operands: Instruction<'a>) -> Result<()> {
        match operands.op {
            Op::Capability => match operands.word()? {
                number if CAPABILITIES.contains(&number) => {}
                number => {
                    let name = Capability::from_u32(number).map_or(number.to_string(), |name| format!("{name:?}"));
                    return Err(format!("the capability {name} is not supported"));
                }
            },
            Op::ExtInstImport => {
                let (id, name) = (operands.word()?, operands.string()?);
                if name != "OpenCL.std" && !name.starts_with("NonSemantic.") && !name.to_lowercase().contains("debug") {
                    return Err(format!("the instruction set {name:?} is not supported"));
                }
                self.instruction_sets.insert(id, name == "OpenCL.std");
            }
            Op::MemoryModel if operands.words == [2, 2] => {}
            Op::MemoryModel => return Err("the module must be for OpenCL with 64-bit addresses".into()),
            Op::EntryPoint => {
                let ([_, function], name) = (operands.take()?, Name::from(operands.string()?));
                self.kernel_names.insert(name.clone());
                self.entry_points.push((function, name));
            }
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.entry(operands.word()?).or_default().push(operands),
            Op::Name => _ = self.names.insert(operands.word()?, operands.string()?),
            Op::Decorate => self.decorations.entry(operands.word()?).or_default().add(operands)?,
            Op::GroupDecorate => {
                let group = self.decorations(operands.word()?).clone();
                operands.words.iter().for_each(|&id| self.decorations.entry(id).or_default().join(group.clone()));
            }
            Op::TypeForwardPointer => {
                let [id, class] = operands.take()?;
                // Until its own declaration it serves only as a member, so the pointee can wait.
                self.types.insert(id, Rc::new(Type::new(Kind::Pointer(space(class)?, forwarded(id)), false)));
            }
            op if (Op::TypeVoid as u32..Op::TypeForwardPointer as u32).contains(&(op as u32)) => {
                let id = operands.word()?;
                let ty = Type::read(operands, self.decorations(id).is_packed, self)?;
                self.types.insert(id, Rc::new(ty));
            }
            Op::Variable => self.variable(operands)?,
            op if op == Op::Undef || (Op::ConstantTrue as u32..=Op::SpecConstantOp as u32).contains(&(op as u32)) => {
                let [ty, id] = operands.take()?;
                let constant = Constant::read(operands, self.ty(ty)?, id, self)?;
                self.constants.insert(id, Rc::new(constant));
            }
            Op::Extension | Op::ExtInst | Op::Source | Op::SourceContinued | Op::SourceExtension | Op::String => {}
            Op::MemberName | Op::ModuleProcessed | Op::Line | Op::NoLine | Op::Nop | Op::DecorationGroup => {}
            Op::DecorateId | Op::DecorateString | Op::MemberDecorate | Op::MemberDecorateString => {}
            Op::GroupMemberDecorate => {}
            _ => return Err("this instruction is not supported outside a function".into()),
        }
        Ok(())
    }

    fn variable(&mut self, mut operands: Instruction<'a>) -> Result<()> {
        let [ty, id, _] = operands.take()?;
        let ty = self.ty(ty)?.clone();
        let (space, pointee) = self.pointee(&ty)?;
        if self.decorations(id).built_in.is_some() {
            self.built_ins.insert(id, ty);
            return Ok(());
        }
        let (name, linkage, is_imported) = self.linkage(id);
        let align = self.decorations(id).alignment.unwrap_or(1).max(pointee.align);
        // Some producers leave the tables that initialise private arrays in the function's class.
        let space = if space == Space::Private { Space::Constant } else { space };
        let (initial, relocations) = (Vec::new(), Vec::new());
        let mut global = Global { name: name.clone(), linkage, space, size: pointee.size, align, initial, relocations };
        if let Some(initial) = operands.optional().filter(|_| space != Space::Local) {
            let initial = Some(self.constant(initial)?).filter(|initial| initial.ty.size == pointee.size);
            initial.ok_or("the initialiser has the wrong type")?.write(0, &mut global, self)?;
        }
        if is_imported {
            self.imported_globals.push(global.name)
        } else {
            self.globals.push(global)
        }
        let form = Form::Scalars(smallvec![Scalar { bits: 0, base: Some(name) }]);
        self.constants.insert(id, Rc::new(Constant { ty, form }));
        Ok(())
    }

    fn function(&mut self, mut operands: Instruction<'a>, body: &'a [Instruction<'a>]) -> Result<()> {
        let [result, id] = operands.take()?;
        let (head, body) = body.split_at(body.iter().position(|it| it.op == Op::Label).unwrap_or(body.len()));
        let parameters = head.iter().filter(|it| it.op == Op::FunctionParameter).map(|&(mut parameter)| {
            let [ty, id] = parameter.take()?;
            Ok((id, self.ty(ty)?.clone()))
        });
        let (parameters, result) = (parameters.collect::<Result<_>>()?, self.ty(result)?.clone());
        let (name, linkage, _) = self.linkage(id);
        if self.functions.insert(id, Definition { name, linkage, result, parameters, body }).is_some() {
            return Err(format!("%{id} is defined twice"));
        }
        self.function_ids.push(id);
        Ok(())
    }

    /// Also whether it is an import. An entry point's name belongs to the function that `kernel` makes for it.
    fn linkage(&self, id: Id) -> (Name, Linkage, bool) {
        match self.decorations(id).linkage.clone() {
            Some((name, LinkageType::Import)) => (name, Linkage::External, true),
            Some((name, kind)) if !self.kernel_names.contains(&name) => {
                (name, if kind == LinkageType::Export { Linkage::External } else { Linkage::Shared }, false)
            }
            _ => (format!("{}%{id}", self.names.get(&id).map_or("", String::as_str)).into(), Linkage::Internal, false),
        }
    }

    pub fn decorations(&self, id: Id) -> &Decorations {
        self.decorations.get(&id).unwrap_or(&self.undecorated)
    }

    pub fn specialisation(&self, id: Id) -> Option<u64> {
        let wanted = self.decorations(id).specialisation?;
        self.specialisations.iter().rfind(|given| given.0 == wanted).map(|given| given.1)
    }

    pub fn ty(&self, id: Id) -> Result<&Rc<Type>> {
        self.types.get(&id).ok_or_else(|| format!("%{id} is not a type"))
    }

    pub fn pointee(&self, pointer: &Type) -> Result<(Space, &Rc<Type>)> {
        let Kind::Pointer(space, id) = pointer.kind else { return Err("expected a pointer".into()) };
        match self.types.get(&forwarded(id)).filter(|_| !self.types.contains_key(&id)).map(|ty| &ty.kind) {
            Some(&Kind::Pointer(_, declared)) => Ok((space, self.ty(declared)?)),
            _ => Ok((space, self.ty(id)?)),
        }
    }

    pub fn constant(&self, id: Id) -> Result<&Rc<Constant>> {
        self.constants.get(&id).ok_or_else(|| format!("%{id} is not defined here"))
    }

    pub fn integer(&self, id: Id) -> Result<u64> {
        match &**self.constant(id)? {
            Constant { form: Form::Null, .. } => Ok(0),
            Constant { form: Form::Scalars(scalars), ty } if matches!(ty.kind, Kind::Int(_)) => Ok(scalars[0].bits),
            _ => Err(format!("%{id} is not an integer constant")),
        }
    }

    /// The offset and the type of each scalar of a value.
    pub fn scalars(&self, ty: &Type) -> Result<SmallVec<[(u64, ir::Type); 4]>> {
        self.spend(ty.count)?;
        let mut scalars = SmallVec::new();
        ty.visit_scalars(0, &mut |offset, register| scalars.push((offset, register)));
        Ok(scalars)
    }

    /// Keeps the work in proportion to the module, whose few words could stand for huge values.
    pub fn spend(&self, scalars: u64) -> Result<()> {
        self.budget.set(self.budget.get().checked_sub(scalars).ok_or("the module's values are too large")?);
        Ok(())
    }
}

/// What a forward-declared pointer type points to: a stand-in for the pointee that its declaration will name.
fn forwarded(pointer: Id) -> Id {
    !pointer
}

pub fn specialisation_constants(instructions: &[Instruction<'_>]) -> Result<Vec<(u32, usize)>> {
    let (mut known, mut sizes) = (Declarations::default(), FxHashMap::default());
    let mut constants = Vec::new();
    for &instruction in instructions {
        match (instruction.op, instruction.words) {
            (Op::Decorate | Op::GroupDecorate, _) => instruction.read(|operands| known.declare(operands))?,
            (Op::TypeInt | Op::TypeFloat, &[id, bits, ..]) => _ = sizes.insert(id, bits as usize / 8),
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, &[ty, id, ..]) => {
                let size = sizes.get(&ty).copied().unwrap_or(1);
                constants.extend(known.decorations(id).specialisation.map(|number| (number, size)));
            }
            _ => {}
        }
    }
    Ok(constants)
}
