//! Source locations, and the cells of the frame in which a debugger finds each variable's address.

use std::sync::Arc;

use cranecl_ir::{Access, Op, Site, Space, Type, Value, Variable};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, SourceLoc, StackSlot, StackSlotData, StackSlotKind, types};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::tools::Sites;

#[derive(Default)]
pub struct Marks {
    pub sites: Sites,
    /// The cells, and one more at its start that marks without a variable write to.
    pub slot: Option<StackSlot>,
    /// By the variable and the call that it was inlined for.
    cells: FxHashMap<(*const Variable, Option<*const Site>), usize>,
}

impl Lowering<'_> {
    /// Gives the code from here on a site.
    pub(super) fn move_to(&mut self, site: &Arc<Site>) {
        let sites = &mut self.marks.sites.all;
        if sites.last().is_none_or(|last| !Arc::ptr_eq(last, site)) {
            self.builder.set_srcloc(SourceLoc::new(sites.len() as u32));
            sites.push(site.clone());
        }
    }

    /// Under a debugger, an instruction that may have left its statement must not draw that line's breakpoint.
    pub(super) fn shows_site(&self, op: Op) -> bool {
        match op {
            _ if !self.survey.has_marks => true,
            Op::Mark(address) => address.is_none() || self.marks.sites.all.is_empty(),
            Op::Load { access: Access { space, .. }, .. } => space != Space::Constant,
            _ => op.has_effect(),
        }
    }

    pub(super) fn mark(&mut self, address: Option<Value>, site: Option<&Arc<Site>>) {
        let Marks { sites, slot, cells } = &mut self.marks;
        let cell = site.filter(|_| address.is_some()).and_then(|site| {
            let key = (Arc::as_ptr(site.variable.as_ref()?), site.caller.as_ref().map(Arc::as_ptr));
            Some(*cells.entry(key).or_insert_with(|| {
                sites.variables.push(site.clone());
                sites.variables.len()
            }))
        });
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 + 8 * sites.variables.len() as u32, 3);
        let slot = *slot.get_or_insert_with(|| self.builder.create_sized_stack_slot(data.clone()));
        self.builder.func.sized_stack_slots[slot] = data;

        let address = match address {
            Some(addresses) if self.ty(addresses).is_vector() => self.lane(addresses, 0),
            address => address.unwrap_or_else(|| self.constant(Type::I64, 0)),
        };
        let (address, start) = (self.register(address), self.builder.ins().stack_addr(types::I64, slot, 0));
        self.builder.ins().store(MemFlagsData::trusted(), address, start, 8 * cell.unwrap_or(0) as i32);
    }
}
