//! Lays out the stack frame. Values whose lives do not overlap share a spill slot.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::Liveness;
use super::{Place, Step};
use crate::wide::machine::{Exit, Last, Program, Virtual};

/// Offsets are from the stack pointer, which is aligned to 64 bytes.
pub struct Frame {
    pub bytes: u32,
    pub homes: Vec<u32>,
    pub spills: usize,
    /// Of the two scratch slots, of 64 bytes each.
    pub scratch: u32,
    /// Of the 64 bytes for each register that is kept across a call.
    pub saved: u32,
}

/// A carried value's successor takes over its home if their lives do not overlap, which saves a copy in each round.
pub(super) fn home_owners(program: &Program, liveness: &Liveness) -> Vec<Virtual> {
    let mut owners: Vec<Virtual> = program.registers.keys().collect();
    let headers =
        || liveness.loops.iter().zip(&program.blocks).filter_map(|(cycle, block)| Some((cycle.as_ref()?, block)));
    let carried: FxHashSet<Virtual> = headers().flat_map(|(_, header)| header.parameters.iter().copied()).collect();
    for (cycle, header) in headers() {
        for (&next, &current) in program.blocks[cycle.last_block].exit.arguments().iter().zip(&header.parameters) {
            let end = liveness.last_use(current).max(liveness.definitions[current.index()]);
            let is_alike = program.registers[next].shape == program.registers[current].shape;
            if is_alike && end <= liveness.definitions[next.index()] && !carried.contains(&next) {
                owners[next.index()] = current;
            }
        }
    }
    owners
}

impl Frame {
    pub(super) fn lay_out(
        program: &Program,
        liveness: &Liveness,
        owners: &[Virtual],
        steps: &[Step],
        is_stored: &[bool],
    ) -> Frame {
        let mut has_home = is_stored.to_vec();
        let (mut scratch_bytes, mut saved_bytes) = (0, 0);
        for step in steps {
            match *step {
                Step::Move { from, to, .. } => {
                    for place in [from, to] {
                        match place {
                            Place::Home(value) => has_home[value.index()] = true,
                            Place::Scratch(_) => scratch_bytes = 128,
                            Place::Register(_) => {}
                        }
                    }
                }
                Step::Call(_, _, kept) => saved_bytes = saved_bytes.max(64 * kept.count_ones()),
                Step::Run(instruction, _) => {
                    if let Last::Home(value) = instruction.last {
                        has_home[value.index()] = true;
                    }
                }
            }
        }

        let mut frame =
            Frame { bytes: program.frame_bytes, homes: vec![0; has_home.len()], spills: 0, scratch: 0, saved: 0 };
        // For each size, the slots by the position after which they are free.
        let mut slots: [BinaryHeap<Reverse<(u32, u32)>>; 4] = Default::default();
        for (start, end, value) in lives(program, liveness, owners, &mut has_home) {
            let bytes = u32::from(program.registers[value].shape.bytes);
            let slots = &mut slots[bytes.ilog2() as usize - 3];
            let offset = match slots.peek() {
                Some(&Reverse((busy_until, offset))) if busy_until < start => {
                    slots.pop();
                    offset
                }
                _ => {
                    let line = frame.reserve(64);
                    slots.extend((bytes..64).step_by(bytes as usize).map(|offset| Reverse((0, line + offset))));
                    line
                }
            };
            frame.homes[value.index()] = offset;
            frame.spills += 1;
            slots.push(Reverse((end, offset)));
        }
        (0..owners.len()).for_each(|value| frame.homes[value] = frame.homes[owners[value].index()]);
        frame.scratch = frame.reserve(scratch_bytes);
        frame.saved = frame.reserve(saved_bytes);
        frame
    }

    fn reserve(&mut self, bytes: u32) -> u32 {
        let offset = self.bytes.next_multiple_of(64);
        self.bytes = offset + bytes;
        offset
    }
}

/// The first and the last position at which each spill slot matters, in order.
fn lives(
    program: &Program,
    liveness: &Liveness,
    owners: &[Virtual],
    has_home: &mut [bool],
) -> Vec<(u32, u32, Virtual)> {
    (0..owners.len()).for_each(|value| has_home[owners[value].index()] |= has_home[value]);
    let mut lives: FxHashMap<Virtual, (u32, u32)> = FxHashMap::default();
    let mut cover = |value: Virtual, from: u32, to: u32| {
        let owner = owners[value.index()];
        if has_home[owner.index()] && program.registers[owner].constant.is_none() {
            let (start, end) = lives.entry(owner).or_insert((from, from));
            (*start, *end) = (from.min(*start), to.max(from).max(*end));
        }
    };
    for value in program.registers.keys() {
        cover(value, liveness.definitions[value.index()], liveness.last_use(value));
    }
    // Each jump writes its target's parameters.
    for (at, block) in program.blocks.iter().enumerate() {
        let Exit::Jump(target, _) = block.exit else { continue };
        program.blocks[target].parameters.iter().for_each(|&parameter| cover(parameter, liveness.exit_position(at), 0));
    }
    let mut lives: Vec<_> = lives.into_iter().map(|(owner, (start, end))| (start, end, owner)).collect();
    lives.sort_unstable();
    lives
}
