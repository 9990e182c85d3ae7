//! The variables that stand for work-item functions.

use cranecl_ir as ir;
use smallvec::smallvec;
use spirv::BuiltIn;

use super::library::Sign;
use super::{Operand, Translator, Values};
use crate::types::Type;
use crate::{Id, Result};

impl Translator<'_> {
    /// For a variable that is not simply loaded.
    pub(super) fn built_in_address(&mut self, id: Id, pointer: &Type) -> Result<Values> {
        let ty = self.known.pointee(pointer)?.1;
        let values = self.built_in(id, ty)?;
        Ok(smallvec![self.spill(&Operand::new(ty.clone(), values))?])
    }

    pub(super) fn built_in(&mut self, id: Id, ty: &Type) -> Result<Values> {
        use ir::Query::*;
        let built_in = self.known.decorations(id).built_in.ok_or("it is not a built-in")?;
        let name = match built_in {
            BuiltIn::WorkDim => "get_work_dim",
            BuiltIn::GlobalLinearId => "get_global_linear_id",
            BuiltIn::LocalInvocationIndex => "get_local_linear_id",
            BuiltIn::SubgroupSize => "get_sub_group_size",
            BuiltIn::SubgroupMaxSize => "get_max_sub_group_size",
            BuiltIn::NumSubgroups => "get_num_sub_groups",
            BuiltIn::NumEnqueuedSubgroups => "get_enqueued_num_sub_groups",
            BuiltIn::SubgroupId => "get_sub_group_id",
            BuiltIn::SubgroupLocalInvocationId => "get_sub_group_local_id",
            BuiltIn::SubgroupEqMask => "get_sub_group_eq_mask",
            BuiltIn::SubgroupGeMask => "get_sub_group_ge_mask",
            BuiltIn::SubgroupGtMask => "get_sub_group_gt_mask",
            BuiltIn::SubgroupLeMask => "get_sub_group_le_mask",
            BuiltIn::SubgroupLtMask => "get_sub_group_lt_mask",
            _ => {
                let query = match built_in {
                    BuiltIn::GlobalInvocationId => GlobalId,
                    BuiltIn::LocalInvocationId => LocalId,
                    BuiltIn::WorkgroupId => GroupId,
                    BuiltIn::GlobalSize => GlobalSize,
                    BuiltIn::WorkgroupSize => LocalSize,
                    BuiltIn::EnqueuedWorkgroupSize => EnqueuedLocalSize,
                    BuiltIn::NumWorkgroups => GroupCount,
                    BuiltIn::GlobalOffset => GlobalOffset,
                    _ => return Err(format!("the built-in {built_in:?} is not supported")),
                };
                let component = |dimension| {
                    let value = self.push(ir::Op::Query(query(dimension)), ir::Type::I64);
                    self.resize(value, ty.register(), false)
                };
                return Ok((0..3).take(ty.count as usize).map(component).collect());
            }
        };
        self.call_with(name, &[], Sign::Signed, ty)
    }
}
