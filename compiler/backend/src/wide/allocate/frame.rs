//! Lays out the stack frame. Values whose lives do not overlap share a spill slot.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::EntityRef;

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

impl Frame {
    pub(super) fn lay_out(program: &Program, liveness: &Liveness, steps: &[Step], is_stored: &[bool]) -> Frame {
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
        for (start, end, value) in lives(program, liveness, &has_home) {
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
fn lives(program: &Program, liveness: &Liveness, has_home: &[bool]) -> Vec<(u32, u32, Virtual)> {
    let life = |value: Virtual| {
        let definition = liveness.definitions[value.index()];
        (definition, liveness.last_use(value).max(definition), value)
    };
    let spilled = program.registers.iter().filter(|(value, data)| has_home[value.index()] && data.constant.is_none());
    let mut lives: Vec<(u32, u32, Virtual)> = spilled.map(|(value, _)| life(value)).collect();
    // Each jump writes its target's parameters.
    for (at, block) in program.blocks.iter().enumerate() {
        let Exit::Jump(target, _) = block.exit else { continue };
        for parameter in program.blocks[target].parameters.iter().filter(|parameter| has_home[parameter.index()]) {
            let found = lives.binary_search_by_key(parameter, |&(.., value)| value).expect("it has a home");
            let ((start, end, _), jump) = (&mut lives[found], liveness.exit_position(at));
            (*start, *end) = ((*start).min(jump), (*end).max(jump));
        }
    }
    lives.sort_unstable();
    lives
}
