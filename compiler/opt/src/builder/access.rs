//! Loads, stores and other instructions whose order matters.

use cranecl_ir::{Access, Cast, Op, Type, Value};

use super::{Builder, Level};
use crate::Objects;
use crate::memory::Content;

impl Builder {
    pub(super) fn emit_ordered(&mut self, op: Op, ty: Type) -> Value {
        let Some(op) = self.without_constant_mask(op) else { return self.undef(ty) };
        self.impurities += u32::from(!matches!(op, Op::Load { access, .. } if Objects::of(access) == Objects::NONE));
        match op {
            Op::Load { address, mask, access } if !access.volatile => self.emit_load(op, ty, address, mask, access),
            Op::Store { address, value, mask, access } if !access.volatile => {
                self.emit_store(op, address, value, mask, access)
            }
            Op::Gather { access, .. } if !access.volatile => {
                let objects = Objects::of(access);
                let is_fresh = |known| self.memory.is_unchanged(objects, None, self.gathers[&known]);
                if let Some(&known) = self.numbered.get(&(op, ty)).filter(|&&it| self.is_visible(it) && is_fresh(it)) {
                    return known;
                }
                let depth = self.depth_for_load(op, objects, false);
                let value = self.place(op, ty, depth);
                self.memory.read(objects);
                self.numbered.insert((op, ty), value);
                self.gathers.insert(value, self.memory.now());
                value
            }
            _ => {
                self.memory.clobber(Objects::written_by(op));
                self.place(op, ty, self.regions.len() - 1)
            }
        }
    }

    /// `None` if no lane is on.
    fn without_constant_mask(&self, mut op: Op) -> Option<Op> {
        if let Op::Load { mask, .. } | Op::Store { mask, .. } | Op::Gather { mask, .. } | Op::Scatter { mask, .. } =
            &mut op
        {
            match mask.and_then(|mask| self.function.as_constant(mask)) {
                Some(0) => return None,
                Some(_) => *mask = None,
                None => {}
            }
        }
        Some(op)
    }

    fn emit_load(&mut self, op: Op, ty: Type, address: Value, mask: Option<Value>, access: Access) -> Value {
        let (place, objects) = (self.place_of(address), Objects::of(access));
        let serves = |content: &Content| {
            // Inactive lanes may have read this place as part of a neighbouring object, whose writes are another matter.
            let is_alike =
                content.objects == objects && content.ty.lanes == ty.lanes && content.ty.bytes() == ty.bytes();
            is_alike && self.is_open(content.region) && (content.mask.is_none() || content.mask == mask)
        };
        let is_data = self.level == Level::Machine && (ty.is_float() || ty.is_vector());
        if let Some(content) = self.memory.content(place).filter(serves)
            && !(is_data && self.is_out_of_registers(&content))
        {
            self.last_loaded[content.value] = self.data_loads;
            return self.cast(Cast::Bits, content.value, ty);
        }
        self.data_loads += u32::from(is_data);
        let depth = self.depth_for_load(op, objects, is_data);
        let value = self.place(op, ty, depth);
        self.last_loaded[value] = self.data_loads;
        self.memory.read(objects);
        self.memory.remember(place, Content { value, ty, mask, region: self.homes[value], store: None, objects });
        value
    }

    /// Whether so much has been loaded since an earlier load was last wanted that its value would have been spilled.
    fn is_out_of_registers(&self, content: &Content) -> bool {
        let age = self.data_loads - self.last_loaded[content.value];
        content.store.is_none() && content.region == self.current_region() && age > self.target.vector_registers()
    }

    fn emit_store(&mut self, op: Op, address: Value, value: Value, mask: Option<Value>, access: Access) -> Value {
        let (place, objects, ty) = (self.place_of(address), Objects::of(access), self.ty(value));
        let region = self.current_region();
        if self.op(value) == Op::Undef {
            return self.undef(Type::VOID);
        }
        let is_covered = |old: &Content| mask.is_none() && old.region == region && old.ty.bytes() <= ty.bytes();
        self.overwritten.extend(self.memory.unread_content(place).filter(is_covered).and_then(|old| old.store));
        let store = self.place(op, Type::VOID, region.depth as usize);
        self.memory.write(objects, place, ty.bytes());
        self.memory.remember(place, Content { value, ty, mask, region, store: Some(store), objects });
        store
    }

    /// Loads from constant memory that can always be read, outside all branches and loops.
    pub(crate) fn load_at_start(&mut self, ty: Type, parameter: Value, offset: i64) -> Value {
        let inner = self.regions.split_off(1);
        let address = self.offset(parameter, offset);
        let value = self.load(ty, address, None, Access::plain(cranecl_ir::Space::Constant));
        self.regions.extend(inner);
        value
    }

    /// A loop's body runs at least once, so a load may leave it. It may never leave an arm.
    fn depth_for_load(&mut self, op: Op, objects: Objects, is_data: bool) -> usize {
        let least = self.operand_depth(op);
        let mut depth = self.regions.len() - 1;
        while depth > least {
            let Some(cycle) = self.regions[depth].cycle.as_mut().filter(|it| !it.writes.meets(objects)) else { break };
            if is_data && cycle.hoisted_data >= Builder::MAX_HOISTED_DATA {
                break;
            }
            cycle.hoisted_data += u32::from(is_data);
            depth -= 1;
        }
        depth
    }
}
