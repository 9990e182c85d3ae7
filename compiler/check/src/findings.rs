//! How a fault gets from a work-item to the host.
//!
//! A work-item keeps one fault, as a word: the number of its check plus one, above a signed offset. It hands that in
//! when it ends.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use cranecl_ir::{Binary, Compare, Op, Parameter, ParameterKind, Query, Space, Type, Value};

use crate::objects::Size;
use crate::{Addition, Checked, Extra, Pass, shared};

const OFFSET_BITS: u32 = 44;
/// Offsets beyond this are recorded as this.
pub(crate) const FARTHEST: i64 = (1 << (OFFSET_BITS - 1)) - 1;

/// What is known of the memory that an argument stands for.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub address: u64,
    /// None for a pointer that may lead anywhere.
    pub size: Option<u64>,
    /// The bytes of its allocation that come before the address.
    pub before: u64,
    pub is_read_only: bool,
}

impl Extent {
    /// For a bare pointer, which has bounds if it is to shared virtual memory.
    pub fn of_pointer(address: u64) -> Extent {
        let (size, before) =
            shared::around(address).map_or((None, 0), |it| (Some(it.end - address), address - it.start));
        Extent { address, size, before, is_read_only: false }
    }
}

/// The faults of one launch.
pub struct Findings {
    pub(crate) checked: Arc<Checked>,
    pub(crate) extents: Vec<Extent>,
    pub(crate) offset: [u64; 3],
    pub(crate) local_size: [u32; 3],
    /// By the number of the check.
    found: Mutex<BTreeMap<usize, Finding>>,
}

/// The fault of the first work-item that failed a check.
#[derive(Clone, Copy)]
pub(crate) struct Finding {
    pub id: [u64; 3],
    pub offset: i64,
    pub other: u32,
    /// How many failed it.
    pub count: u64,
}

impl Findings {
    /// There is an extent for each of the original kernel's parameters.
    pub fn new(checked: Arc<Checked>, extents: Vec<Extent>, offset: [u64; 3], local_size: [u32; 3]) -> Arc<Findings> {
        Arc::new(Findings { checked, extents, offset, local_size, found: Mutex::default() })
    }

    /// The launch's further arguments. They point to these findings, which must outlive it.
    pub fn additions(self: &Arc<Findings>) -> Vec<Addition> {
        const ANYWHERE: u64 = 1 << 62;
        let number = |number: u64| Addition::Number(number.to_le_bytes());
        let addition = |extra: &Extra| match *extra {
            Extra::Findings => number(Arc::as_ptr(self).expose_provenance() as u64),
            Extra::Start(object) => {
                let Extent { size, before, .. } = self.extent(object);
                number(size.map_or(ANYWHERE, |_| before).wrapping_neg())
            }
            Extra::End { object, is_write: true } if self.extent(object).is_read_only => number(0),
            Extra::End { object, .. } => number(self.extent(object).size.unwrap_or(ANYWHERE)),
            Extra::Misalignment(object) => number(self.extent(object).address % 128),
            Extra::Shadow { object, granule, array } => Addition::Local(
                crate::shadow::word_bytes(array) as u64
                    * self.extent(object).size.unwrap_or(0).div_ceil(granule.into()),
            ),
            Extra::Local(size) => Addition::Local(size),
        };
        self.checked.extras.iter().map(addition).collect()
    }

    /// Words the faults since the last call, if there are any.
    pub fn take_report(&self) -> Option<String> {
        let found = std::mem::take(&mut *self.found.lock().unwrap_or_else(PoisonError::into_inner));
        (!found.is_empty()).then(|| self.report(&found))
    }

    pub(crate) fn extent(&self, object: usize) -> Extent {
        let description = &self.checked.objects[object];
        let extent = match description.size {
            Size::Fixed(size) => Extent { size: Some(size), ..Extent::default() },
            Size::Argument(index) if self.extents[index].size.is_none() && self.extents[index].address == 0 => {
                Extent { size: Some(0), ..Extent::default() }
            }
            Size::Argument(index) => self.extents[index],
        };
        Extent { is_read_only: extent.is_read_only || description.space == Space::Constant, ..extent }
    }
}

/// # Safety
/// The findings are alive.
unsafe extern "C" fn receive(findings: *const Findings, fault: u64, other: u32, x: u64, y: u64, z: u64) {
    // SAFETY: the caller vouches for it.
    let mut found = unsafe { &*findings }.found.lock().unwrap_or_else(PoisonError::into_inner);
    let offset = (fault as i64) << (64 - OFFSET_BITS) >> (64 - OFFSET_BITS);
    let own = Finding { id: [x, y, z], offset, other, count: 0 };
    let known = found.entry((fault >> OFFSET_BITS) as usize - 1).or_insert(own);
    let first = if own.id.iter().rev().lt(known.id.iter().rev()) { own } else { *known };
    *known = Finding { count: known.count + 1, ..first };
}

impl Extra {
    pub(crate) fn is_local(self) -> bool {
        matches!(self, Extra::Shadow { .. } | Extra::Local(_))
    }

    pub(crate) fn parameter(self) -> Parameter {
        let kind = match self.is_local() {
            true => ParameterKind::Pointer(Space::Local),
            false => ParameterKind::Scalars { ty: Type::I64, count: 1, size: 8 },
        };
        Parameter { name: String::new(), type_name: String::new(), kind, qualifiers: Default::default() }
    }
}

impl Pass<'_> {
    pub(crate) fn fault_word(&mut self, check: usize, offset: Value) -> Value {
        let offset = self.code.with(Binary::SMin, offset, FARTHEST);
        let offset = self.code.with(Binary::SMax, offset, -FARTHEST);
        let offset = self.code.with(Binary::And, offset, (1 << OFFSET_BITS) - 1);
        // A kernel with more checks blames the last that has a number.
        let number = (check as i64 + 1).min((1 << (64 - OFFSET_BITS)) - 1);
        self.code.with(Binary::Or, offset, number << OFFSET_BITS)
    }

    /// Keeps the fault of a read of unwritten memory, unless the work-item has one.
    pub(crate) fn note_unwritten(&mut self, fault: Value) {
        let other = self.code.int(Type::I32, 0);
        let earlier = self.code.get(self.fault);
        let is_first = self.code.compare_with(Compare::Eq, earlier, 0);
        self.replace_fault(is_first, fault, other);
    }

    pub(crate) fn replace_fault(&mut self, condition: Value, fault: Value, other: Value) {
        for (variable, new) in [(self.fault, fault), (self.other, other)] {
            let old = self.code.get(variable);
            let kept = self.code.select(condition, new, old);
            self.code.set(variable, kept);
        }
    }

    pub(crate) fn hand_in_fault(&mut self) {
        let fault = self.code.get(self.fault);
        let has_fault = self.code.is_nonzero(fault);
        self.when(has_fault, Some(true), |this| {
            let mut arguments = vec![this.extra(Extra::Findings), fault, this.code.get(this.other)];
            arguments.extend((0..3).map(|axis| this.code.emit(Op::Query(Query::GlobalId(axis)), Type::I64)));
            this.code.call(receive as *const (), arguments, Vec::new());
        });
    }
}
