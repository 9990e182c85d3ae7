//! Checks an access through a *wild* pointer: one from memory or from an integer, whose object is known only when it
//! runs. Native code looks for that object among the launch's buffers and the shared virtual memory.
//!
//! A kernel may use any address in the process. So an access is a fault only if it is near null, or if its pointer is
//! in a known allocation and it is itself in none.

use std::ops::Range;

use cranecl_ir::{Binary, Cast, Compare, Op, Space, Type, Value};

use crate::objects::accessed_type;
use crate::{Extra, Findings, Kind, Pass, shared};

/// No memory is mapped below this address.
const FIRST_PAGE: u64 = 4096;

/// What [`probe`] says. A greater number is `STRAYS` plus the bytes from the pointer to its allocation's end.
const SOUND: u32 = 0;
pub(crate) const NULL: u32 = 1;
pub(crate) const STRAYS: u32 = 2;

impl Pass<'_> {
    /// Says whether the access has been replaced. The library's own, to images and pipes, are not.
    pub(crate) fn guard_wild(&mut self, access: Value, address: Value) -> bool {
        let op = self.original.op(access);
        if let Op::Load { access: how, .. } | Op::Store { access: how, .. } = op {
            let is_the_programs = self.original.site(access).is_some_and(|site| site.demands.is_some());
            if !is_the_programs || matches!(how.space, Space::Private | Space::Local) {
                return false;
            }
        }
        let (bytes, (root, offset)) = (accessed_type(self.original, access).bytes(), self.steps_to(address));
        let arguments = vec![
            self.extra(Extra::Findings),
            self.code.emit(Op::Cast(Cast::Bits, root), Type::I64),
            offset,
            self.code.int(Type::I64, bytes.into()),
        ];
        let verdict = self.code.function.add(Op::Bound, Type::I32);
        self.code.call(probe as *const (), arguments, vec![verdict]);
        let is_sound = self.code.compare_with(Compare::Eq, verdict, SOUND.into());
        self.rebind(access, is_sound, |this| this.code.emit(op, this.original.ty(access)));
        let strays = self.code.with(Binary::Xor, is_sound, 1);
        self.when(strays, Some(true), |this| {
            let check = this.add_check(Kind::Wild { bytes, is_write: !matches!(op, Op::Load { .. }) });
            let fault = this.fault_word(check, offset);
            this.note_stray(fault, verdict);
        });
        true
    }
}

impl Findings {
    fn allocations_around(&self, address: u64) -> impl Iterator<Item = Range<u64>> {
        let buffers = self.extents.iter().filter_map(|it| Some(it.address..it.address + it.size?));
        let buffers = buffers.filter(move |buffer| buffer.start <= address && address <= buffer.end);
        buffers.chain(std::iter::once(address).filter_map(shared::around))
    }
}

/// # Safety
/// The findings are alive.
unsafe extern "C" fn probe(findings: *const Findings, root: u64, offset: u64, bytes: u64) -> u32 {
    // SAFETY: the caller vouches for it.
    let (findings, address) = (unsafe { &*findings }, root.wrapping_add(offset));
    if address < FIRST_PAGE {
        return NULL;
    }
    if findings.allocations_around(address).any(|it| bytes <= it.end - address) {
        return SOUND;
    }
    let left = findings.allocations_around(root).map(|it| it.end - root).max();
    left.map_or(SOUND, |left| u32::try_from(left + u64::from(STRAYS)).unwrap_or(u32::MAX))
}
