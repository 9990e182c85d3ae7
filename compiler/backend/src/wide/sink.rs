//! Moves each vector load or broadcast down to its first use.
//!
//! Interleaved code reads the operands for all its vectors before it computes any, which would take a register for
//! each. The processor starts the loads early by itself.

use cranecl_ir::table_for;
use cranelift_entity::SecondaryMap;

use super::machine::{Instruction, Order, Program, Virtual};

pub fn sink_loads(program: &mut Program) {
    // For each result that is held back, its place in `waiting`.
    let mut places: SecondaryMap<Virtual, Option<u32>> = table_for(program.registers.len());
    let mut waiting: Vec<Option<Instruction>> = Vec::new();
    for block in &program.blocks {
        let instructions = &mut program.instructions[block.instructions.clone()];
        let mut written = 0;
        for at in 0..=instructions.len() {
            let instruction = instructions.get(at).copied();
            let mut write = |instruction: Instruction| {
                instructions[written] = instruction;
                written += 1;
            };
            if instruction.is_none_or(|instruction| instruction.order == Order::Effect) {
                for held in waiting.drain(..).flatten() {
                    places[held.result] = None;
                    write(held);
                }
            }
            let Some(instruction) = instruction else { break };
            for input in instruction.inputs.into_iter().filter(|&input| input != Virtual::NONE) {
                if let Some(place) = places[input].take() {
                    waiting[place as usize].take().into_iter().for_each(&mut write);
                }
            }
            if instruction.order == Order::Late {
                places[instruction.result] = Some(waiting.len() as u32);
                waiting.push(Some(instruction));
            } else {
                write(instruction);
            }
        }
    }
}
