//! Lays out a thread's scratch memory: local variables, then private ones, then what generated code needs for itself.
//!
//! Private memory is allotted by the vector. A slot whose accesses all have one size is *interleaved*: the lanes'
//! copies of each element lie side by side, so that equal indices make one contiguous access.

use cranecl_ir::{Definition, Op, Slot, Symbol, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Kernel;
use crate::block::LOCAL_ALIGN;
use crate::plan::Plan;
use crate::stages::Stages;

pub(crate) struct Scratch {
    pub locals: SecondaryMap<Symbol, u64>,
    pub slots: SecondaryMap<Slot, PrivateArea>,
    /// Each has one element for every lane of every vector in the group.
    pub saved: FxHashMap<Value, u64>,
    pub private_start: u64,
    pub private_end: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct PrivateArea {
    pub start: u64,
    /// From one vector's memory to the next.
    pub vector_stride: u64,
    pub lane_stride: u64,
    pub is_interleaved: bool,
}

impl Scratch {
    /// Offsets stay within 32 bits.
    const MAX_BYTES: u64 = 1 << 30;

    /// The error is a line for the build log.
    pub fn new(kernel: &Kernel, stages: &Stages, plan: &Plan) -> Result<Scratch, String> {
        let (function, lanes) = (&kernel.function, u64::from(plan.lane_count()));
        let (used, mut end) = (&kernel.used, 0u64);
        let mut allot = |bytes: u64, align: u32| {
            let start = end.next_multiple_of(LOCAL_ALIGN.max(align.into()));
            end = start.saturating_add(bytes).min(Scratch::MAX_BYTES);
            start
        };
        let (mut locals, mut slots) = (SecondaryMap::new(), SecondaryMap::new());
        for value in used.iter() {
            if let Op::Address(symbol) = function.op(value)
                && let Some(Definition::Local { size, align }) = kernel.request.names.resolve(&function.symbols[symbol])
            {
                locals[symbol] = allot(size, align);
            }
        }
        let private_start = allot(1, 1);
        let vectors = plan.live_vectors(kernel);
        for value in used.iter() {
            let Op::Slot(slot) = function.op(value) else { continue };
            let (data, element) = (&function.slots[slot], kernel.objects.element_bytes(slot));
            let size = data.size.max(1).next_multiple_of(data.align.into());
            let vector_stride = size.saturating_mul(lanes);
            let start = allot(vector_stride.saturating_mul(vectors), data.align);
            let lane_stride = element.map_or(size, u64::from);
            slots[slot] = PrivateArea { start, vector_stride, lane_stride, is_interleaved: element.is_some() };
        }
        let bytes_of = |value: Value| u64::from(saved_type(function.ty(value)).bytes()) * lanes * vectors;
        let saved = stages.saved.iter().map(|&value| (value, allot(bytes_of(value), 1))).collect();
        let private_end = allot(0, 1);
        if private_end >= Scratch::MAX_BYTES {
            let (name, most) = (&function.name, Scratch::MAX_BYTES);
            return Err(format!(
                "error: a work-group of `{name}` needs more than {most} bytes of local and private memory\n"
            ));
        }
        Ok(Scratch { locals, slots, saved, private_start, private_end })
    }
}

/// How a value lies in scratch memory.
pub(crate) fn saved_type(ty: cranecl_ir::Type) -> cranecl_ir::Type {
    if ty.is_bool() { ty.with_scalar(cranecl_ir::Scalar::I32) } else { ty }
}
