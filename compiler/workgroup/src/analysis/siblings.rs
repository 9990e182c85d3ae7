//! Finds the loads, or the stores, of neighbouring fields: the components of a vector, or an unrolled walk along a row.
//! Lanes that are far apart in memory can fetch such fields together and sort them in registers.

use cranecl_ir::{Op, Statement, Value};
use cranecl_opt::Objects;
use rustc_hash::FxHashMap;

use super::{Kernel, pointer_of};

/// Nothing between the first and the last of a family touches its memory in a way that conflicts.
#[derive(Default)]
pub(crate) struct Siblings {
    families: Vec<Family>,
    family_of: FxHashMap<Value, usize>,
}

struct Family {
    members: Vec<Value>,
    objects: Objects,
    is_store: bool,
    bytes: u32,
}

impl Siblings {
    /// The members' distance from the first one stays below this.
    const SPAN: u64 = 64;
    const MAX_OPEN: usize = 16;

    pub fn new(kernel: &Kernel) -> Siblings {
        let mut siblings = Siblings::default();
        siblings.visit(kernel, &kernel.function.body);
        siblings
    }

    pub fn are_found(&self) -> bool {
        self.families.iter().any(|family| family.members.len() > 1)
    }

    /// In the order of the code.
    pub fn of<'a>(&'a self, access: &'a Value) -> &'a [Value] {
        self.family_of.get(access).map_or(std::slice::from_ref(access), |&number| &self.families[number].members)
    }

    fn visit(&mut self, kernel: &Kernel, statements: &[Statement]) {
        let mut open: Vec<usize> = Vec::new();
        for statement in statements {
            match statement {
                Statement::Instruction(value) if kernel.is_live(*value) => {
                    self.instruction(kernel, *value, &mut open);
                    continue;
                }
                Statement::Instruction(_) => continue,
                Statement::If(branch) => {
                    self.visit(kernel, &branch.then.body);
                    self.visit(kernel, &branch.otherwise.body);
                }
                Statement::Loop(cycle) => self.visit(kernel, &cycle.body),
                Statement::Call(_) => {}
            }
            let has_effect = |it: &Statement| match it {
                Statement::Instruction(value) => kernel.function.op(*value).has_effect(),
                _ => matches!(it, Statement::Call(_)),
            };
            let is_quiet = !open.is_empty() && !super::contains(std::slice::from_ref(statement), &has_effect);
            open.retain(|&number| is_quiet && !self.families[number].is_store);
        }
    }

    fn instruction(&mut self, kernel: &Kernel, value: Value, open: &mut Vec<usize>) {
        let function = &kernel.function;
        let (pointer, is_store, bytes) = match function.op(value) {
            Op::Load { address, access, .. } if !access.volatile => (address, false, function.ty(value).bytes()),
            Op::Store { address, value, access, .. } if !access.volatile => (address, true, function.ty(value).bytes()),
            op if op.has_effect() => return open.clear(),
            _ => return,
        };
        let (address, objects) = (kernel.address(pointer), Objects::of(kernel.objects.access(pointer, false)));
        let is_kin = |family: &Family| {
            let Some(first) = pointer_of(function.op(family.members[0])).map(|it| kernel.address(it)) else {
                return false;
            };
            (family.is_store, family.bytes, first.root) == (is_store, bytes, address.root)
                && first.sum.terms == address.sum.terms
                && first.sum.constant.abs_diff(address.sum.constant) < Siblings::SPAN
        };
        let kin = open.iter().copied().find(|&number| is_kin(&self.families[number]));
        open.retain(|&number| {
            let family = &self.families[number];
            Some(number) == kin || !((is_store || family.is_store) && family.objects.meets(objects))
        });
        let number = kin.unwrap_or_else(|| {
            open.drain(..open.len().saturating_sub(Siblings::MAX_OPEN));
            open.push(self.families.len());
            self.families.push(Family { members: Vec::new(), objects, is_store, bytes });
            self.families.len() - 1
        });
        self.families[number].members.push(value);
        self.family_of.insert(value, number);
    }
}
