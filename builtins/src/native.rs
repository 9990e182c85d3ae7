//! The library's symbols that are not OpenCL C.

use cranecl_ir::Definition;

use crate::{enqueue, printf};

/// The largest work-group that the collective functions have room for.
pub const MAX_WORK_GROUP_SIZE: u32 = 8192;

/// Rust code or a local variable. Any other symbol of the library has [`source`](crate::source).
pub fn native(symbol: &str) -> Option<Definition<'static>> {
    Some(match symbol {
        enqueue::SYMBOL => Definition::Native(enqueue::ask as *const () as u64),
        "__group_reservation" => Definition::Local { size: 8, align: 8 },
        printf::SYMBOL => Definition::Native(printf::print as *const () as u64),
        "__work_group_values" => Definition::Local { size: 8 * u64::from(MAX_WORK_GROUP_SIZE), align: 64 },
        "__work_group_result" => Definition::Local { size: 8, align: 8 },
        _ => return None,
    })
}
