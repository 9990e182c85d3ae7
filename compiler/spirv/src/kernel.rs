//! Puts a module's IR together, with a function for each entry point that takes its arguments as the host passes them.

use cranecl_builtins::Element;
use cranecl_ir::{self as ir, Global, Kernel, Linkage, Module, Name, Parameter, ParameterKind, Qualifiers, Space};
use rustc_hash::FxHashSet;
use spirv::ExecutionMode;

use crate::declarations::{Declarations, Definition};
use crate::types::{Kind, Type};
use crate::{Id, Result, Translated, function};

pub fn assemble(known: &Declarations<'_>) -> Result<Translated> {
    let mut module = Module { globals: known.globals.clone(), ..Module::default() };
    let mut imports = known.imported_globals.clone();
    for definition in known.function_ids.iter().map(|id| &known.functions[id]) {
        if !definition.body.is_empty() {
            module.functions.push(function::translate(definition, known)?);
        } else if definition.linkage == Linkage::External {
            imports.push(definition.name.clone());
        }
    }
    let mut add = |kernel: Kernel, linkage, definition| -> Result<()> {
        module.functions.push(function::entry(kernel.name.clone(), linkage, definition, known)?);
        module.kernels.push(kernel);
        Ok(())
    };
    for (id, name) in &known.entry_points {
        let definition = known.functions.get(id).ok_or_else(|| format!("the entry point {name:?} has no function"))?;
        // Only a block takes a generic pointer, and only other kernels launch those.
        if !definition.parameters.iter().any(|(_, ty)| matches!(ty.kind, Kind::Pointer(Space::Generic, _))) {
            let kernel = describe(*id, name, definition, known).map_err(|reason| format!("in {name:?}: {reason}"))?;
            add(kernel, Linkage::External, definition)?;
        }
    }
    let mut seen = FxHashSet::default();
    for (id, size, align) in known.blocks.take().into_iter().filter(|block| seen.insert(block.0)) {
        let (definition, captures) = (&known.functions[&id], ParameterKind::Aggregate { size, align });
        let (name, pointers) = (block_name(id, known), definition.parameters.len() - 1);
        module.globals.push(Global {
            name: format!("{name}.name").into(),
            linkage: Linkage::Shared,
            space: Space::Constant,
            size: name.len() as u64 + 1,
            align: 1,
            initial: name.as_bytes().to_vec(),
            relocations: Vec::new(),
        });
        add(Kernel::of_block(name, captures, pointers, known.needs_uniform_groups), Linkage::Shared, definition)?;
    }
    // An import that nothing uses need not exist.
    let used: FxHashSet<&Name> = (module.functions.iter().flat_map(|function| function.symbols.values()))
        .chain(module.globals.iter().flat_map(|global| &global.relocations).map(|relocation| &relocation.target))
        .collect();
    imports.retain(|name| used.contains(name));
    Ok(Translated { module, imports })
}

pub fn block_name(function: Id, known: &Declarations<'_>) -> Name {
    format!("{}{:x}_{function}", Kernel::BLOCK_PREFIX, known.fingerprint).into()
}

fn describe(id: Id, name: &Name, definition: &Definition<'_>, known: &Declarations<'_>) -> Result<Kernel> {
    let mut kernel = Kernel { needs_uniform_groups: known.needs_uniform_groups, ..Kernel::plain(name.clone()) };
    let mut attributes = Vec::new();
    for mut mode in known.modes.get(&id).into_iter().flatten().copied() {
        let kind = ExecutionMode::from_u32(mode.word()?);
        let mut sizes = || match kind {
            Some(ExecutionMode::LocalSizeId | ExecutionMode::LocalSizeHintId) => {
                let [x, y, z] = mode.take()?.map(|id| known.integer(id));
                Ok([x? as u32, y? as u32, z? as u32])
            }
            _ => mode.take(),
        };
        match kind {
            Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => {
                let size @ [x, y, z] =
                    Some(sizes()?).filter(|size| !size.contains(&0)).ok_or("a local size is zero")?;
                kernel.required_group_size = Some(size);
                attributes.push(format!("reqd_work_group_size({x},{y},{z})"));
            }
            Some(ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) => {
                let [x, y, z] = sizes()?;
                attributes.push(format!("work_group_size_hint({x},{y},{z})"));
            }
            Some(ExecutionMode::SubgroupSize) => kernel.required_sub_group_size = Some(mode.word()?),
            Some(ExecutionMode::Initializer) if definition.parameters.is_empty() => {
                kernel.name = format!("{}{:x}_{id}", Kernel::INITIALISER_PREFIX, known.fingerprint).into();
            }
            _ => {}
        }
    }
    kernel.attributes = attributes.join(" ");
    kernel.parameters =
        definition.parameters.iter().map(|(id, ty)| parameter(*id, ty, known)).collect::<Result<_>>()?;
    Ok(kernel)
}

fn parameter(id: Id, ty: &Type, known: &Declarations<'_>) -> Result<Parameter> {
    let decorations = known.decorations(id);
    let aggregate = |ty: &Type| {
        let size = ty.size.try_into().map_err(|_| "a parameter is too large")?;
        Ok::<_, String>(ParameterKind::Aggregate { size, align: ty.align })
    };
    let mut qualifiers = Qualifiers::default();
    let (kind, type_name) = match ty.kind {
        Kind::Pointer(Space::Private, _) if decorations.is_by_value => {
            (aggregate(known.pointee(ty)?.1)?, "struct".into())
        }
        Kind::Struct(_) | Kind::Array(..) => (aggregate(ty)?, "struct".into()),
        Kind::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _) => {
            let is_const = decorations.is_const || space == Space::Constant;
            qualifiers =
                Qualifiers { is_const, is_restrict: decorations.is_restrict, is_volatile: decorations.is_volatile };
            (ParameterKind::Pointer(space), number_name(known.pointee(ty)?.1) + "*")
        }
        Kind::Image(shape, access) => (ParameterKind::Image(shape, access), shape.name().into()),
        Kind::Sampler => (ParameterKind::Sampler, "sampler_t".into()),
        Kind::Pipe { is_written } => (ParameterKind::Pipe { is_written }, "pipe".into()),
        Kind::Queue => (ParameterKind::Queue, "queue_t".into()),
        _ if ty.is_number() && ty.register() != ir::Type::BOOL => {
            (ParameterKind::Scalars { ty: ty.register(), count: ty.count as u8, size: ty.size as u32 }, number_name(ty))
        }
        _ => return Err(format!("a kernel cannot take %{id}")),
    };
    Ok(Parameter { name: known.names.get(&id).cloned().unwrap_or_default(), type_name, kind, qualifiers })
}

/// `void` for anything but a number.
fn number_name(ty: &Type) -> String {
    let element = function::element(ty, true).map_or("void", Element::name);
    if matches!(ty.kind, Kind::Vector(..)) { format!("{element}{}", ty.count) } else { element.into() }
}
