//! Joins units into a program: it gives every name one meaning, and every variable its place.
//!
//! No code is touched but for names. A name that no unit defines belongs to the kernel library.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use cranecl_ir::{Definition, Function, Global, Linkage, Module, Name, Resolver, Space, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::library::LibraryUse;
use crate::variables::Variables;
use crate::{Policy, Program, Unit, calls};

/// What the names in a program stand for.
pub struct Linked {
    modules: Vec<Arc<Module>>,
    places: FxHashMap<Name, Place>,
    variables: Variables,
    library: LibraryUse,
    units: Vec<Arc<Unit>>,
    optimise: bool,
    /// The functions that may be past a limit once their calls are inlined.
    outsize: FxHashSet<Name>,
}

#[derive(Clone, Copy)]
struct Place {
    module: usize,
    item: Item,
    linkage: Linkage,
}

#[derive(Clone, Copy)]
enum Item {
    Function(usize),
    Global(usize),
}

impl Linked {
    /// The error is the build log.
    pub fn new(units: &[Arc<Unit>]) -> Result<Arc<Linked>, String> {
        let modules = with_distinct_internal_names(units);
        let (places, mut log) = place_names(&modules);
        let mut missing = FxHashSet::default();
        for name in units.iter().flat_map(|unit| &unit.imports) {
            if !places.contains_key(name) && missing.insert(name) {
                log += &format!("error: `{name}` is used but never defined\n");
            }
        }
        let optimise = units.iter().all(|unit| unit.optimise);
        let mut linked = Linked {
            modules,
            places,
            variables: Variables::default(),
            library: LibraryUse::default(),
            units: units.to_vec(),
            optimise,
            outsize: FxHashSet::default(),
        };
        let functions = linked.modules.iter().flat_map(|module| &module.functions);
        match calls::outsize_functions(functions, |name| linked.function(name)) {
            Ok(names) => linked.outsize = names,
            Err(name) => log += &format!("error: `{name}` calls itself, and OpenCL allows no recursion\n"),
        }
        if !log.is_empty() {
            return Err(log);
        }
        linked.variables =
            Variables::new(&linked.globals().filter(|global| global.space != Space::Local).collect::<Vec<_>>())?;
        Ok(Arc::new(linked))
    }

    /// Checks units that are to stay a library, which may leave names undefined. The error is the build log.
    pub fn check_library(units: &[Arc<Unit>]) -> Result<(), String> {
        let (_, log) = place_names(&with_distinct_internal_names(units));
        if log.is_empty() { Ok(()) } else { Err(log) }
    }

    /// The error is the build log.
    pub fn program(self: &Arc<Linked>, target: Target, policy: Policy) -> Result<Program, String> {
        let mut seen = FxHashSet::default();
        let kernels = self.modules.iter().flat_map(|module| &module.kernels).filter(|kernel| seen.insert(&kernel.name));
        let program = Program::new(self.clone(), kernels.cloned().collect(), target, self.optimise, policy);
        // Inlining waits for a kernel's first use, unless it may fail: that belongs in the build's log.
        for (index, _) in program.kernels().iter().enumerate().filter(|(_, it)| self.outsize.contains(&it.name)) {
            program.facts(index).map_err(|error| error.0)?;
        }
        Ok(program)
    }

    /// The size of the variables in global memory.
    pub fn global_bytes(&self) -> u64 {
        self.globals().filter(|global| global.space == Space::Global).map(|global| global.size).sum()
    }

    pub(crate) fn units(&self) -> &[Arc<Unit>] {
        &self.units
    }

    /// Whether all addresses resolved so far are the same in any process that resolves the same
    /// [tables](Linked::library_tables).
    pub(crate) fn has_predictable_addresses(&self) -> bool {
        self.variables.is_predictable() && self.library.is_predictable()
    }

    /// The same source may give others: a unit that is compiled to stand alone drops the variables that it doesn't use.
    pub(crate) fn variable_addresses(&self) -> Vec<Option<u64>> {
        self.globals().map(|global| self.variables.address(global)).collect()
    }

    pub(crate) fn library_tables(&self) -> Vec<String> {
        self.library.tables()
    }

    /// One definition of each variable, in the order of the source.
    fn globals(&self) -> impl Iterator<Item = &Global> {
        self.modules.iter().enumerate().flat_map(move |(number, module)| {
            module.globals.iter().filter(move |global| self.places[&global.name].module == number)
        })
    }

    fn function(&self, name: &str) -> Option<&Function> {
        match self.places.get(name)? {
            Place { module, item: Item::Function(index), .. } => Some(&self.modules[*module].functions[*index]),
            _ => None,
        }
    }
}

impl Resolver for Linked {
    fn resolve(&self, name: &str) -> Option<Definition<'_>> {
        let Some(place) = self.places.get(name) else { return self.library.resolve(name) };
        let module = &self.modules[place.module];
        match place.item {
            Item::Function(index) => Some(Definition::Function(&module.functions[index])),
            Item::Global(index) => match &module.globals[index] {
                &Global { space: Space::Local, size, align, .. } => Some(Definition::Local { size, align }),
                global => self.variables.definition(global),
            },
        }
    }
}

fn definitions(module: &Module) -> impl Iterator<Item = (&Name, Item, Linkage)> {
    let functions =
        module.functions.iter().enumerate().map(|(index, it)| (&it.name, Item::Function(index), it.linkage));
    functions.chain(module.globals.iter().enumerate().map(|(index, it)| (&it.name, Item::Global(index), it.linkage)))
}

/// Picks each name's definition. The text reports those that have two.
fn place_names(modules: &[Arc<Module>]) -> (FxHashMap<Name, Place>, String) {
    let (mut places, mut log) = (FxHashMap::default(), String::new());
    for (number, module) in modules.iter().enumerate() {
        for (name, item, linkage) in definitions(module) {
            let place = Place { module: number, item, linkage };
            match places.entry(name.clone()) {
                Entry::Vacant(vacant) => _ = vacant.insert(place),
                Entry::Occupied(_) if linkage == Linkage::Shared => {}
                Entry::Occupied(mut known) if known.get().linkage == Linkage::Shared => _ = known.insert(place),
                Entry::Occupied(_) => log += &format!("error: `{name}` is defined more than once\n"),
            }
        }
    }
    (places, log)
}

/// Renames each internal name that another unit also defines or imports. Only the modules that have one are copied.
fn with_distinct_internal_names(units: &[Arc<Unit>]) -> Vec<Arc<Module>> {
    if let [only] = units {
        return vec![only.module.clone()];
    }
    let mut mentions: FxHashMap<&Name, usize> = FxHashMap::default();
    for unit in units {
        for name in definitions(&unit.module).map(|(name, ..)| name).chain(&unit.imports) {
            *mentions.entry(name).or_default() += 1;
        }
    }
    let distinct = |(number, unit): (usize, &Arc<Unit>)| {
        let clashes =
            definitions(&unit.module).filter(|(name, _, linkage)| *linkage == Linkage::Internal && mentions[name] > 1);
        let renames: FxHashMap<Name, Name> =
            clashes.map(|(name, ..)| (name.clone(), format!("{name}#{number}").into())).collect();
        if renames.is_empty() { unit.module.clone() } else { Arc::new(renamed(&unit.module, &renames)) }
    };
    units.iter().enumerate().map(distinct).collect()
}

fn renamed(module: &Module, renames: &FxHashMap<Name, Name>) -> Module {
    let mut module = module.clone();
    let rename = |name: &mut Name| {
        if let Some(new) = renames.get(name) {
            *name = new.clone();
        }
    };
    for function in &mut module.functions {
        rename(&mut function.name);
        function.symbols.values_mut().for_each(rename);
    }
    for global in &mut module.globals {
        rename(&mut global.name);
        global.relocations.iter_mut().for_each(|relocation| rename(&mut relocation.target));
    }
    module
}
