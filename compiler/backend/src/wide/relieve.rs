//! Postpones an instruction that would need a register too many, in favour of later ones that free some.
//!
//! Interleaved vectors then take turns at the widest part of their code, instead of all being there at once. An
//! instruction also waits if it would overwrite a carried value that is still needed, which saves a move in each round.
//! Nothing moves far, so the processor still finds the independent work.

use cranelift_entity::EntityRef;

use super::machine::{Class, FIRST, Instruction, Last, Operation, Order, Program, Virtual};
use super::opcode::LEA;

/// How many instructions to look through.
const WINDOW: usize = 48;

pub fn relieve_pressure(program: &mut Program, vector_registers: u32) {
    let mut instructions = std::mem::take(&mut program.instructions);
    let state = |class| ValueState { class, uses: 0, depth: 0, replaces: Virtual::NONE };
    let mut scheduler = Scheduler {
        values: program.registers.values().map(|data| state(data.shape.class)).collect(),
        available: program.registers.values().map(|data| data.constant.is_some()).collect(),
        // One vector register is left for values on their way from memory.
        limits: [i32::MAX, 7, vector_registers as i32 - 1],
        live: vec![[0; 3]; 2],
        depth: 1,
    };
    let arguments = program.blocks.iter().flat_map(|block| block.exit.arguments());
    for input in instructions.iter().flat_map(inputs).chain(arguments.copied()) {
        scheduler.values[input.index()].uses += 1;
    }

    let (loop_ends, mut open_ends) = (program.loop_ends(), Vec::new());
    for (at, block) in program.blocks.iter().enumerate() {
        if let Some(end) = loop_ends[at] {
            open_ends.push(end);
            for (next, &carried) in program.blocks[end].exit.arguments().iter().zip(&block.parameters) {
                scheduler.values[next.index()].replaces = carried;
            }
            scheduler.depth += 1;
            scheduler.live.resize(scheduler.live.len().max(scheduler.depth + 1), [0; 3]);
        }
        block.parameters.iter().for_each(|&parameter| scheduler.define(parameter));
        scheduler.block(&mut instructions[block.instructions.clone()]);
        block.exit.arguments().iter().for_each(|&argument| scheduler.consume(argument));
        scheduler.depth -= usize::from(open_ends.pop_if(|end| *end == at).is_some());
    }
    program.instructions = instructions;
}

struct Scheduler {
    values: Vec<ValueState>,
    available: Vec<bool>,
    limits: [i32; 3],
    /// For each depth of loops, how many of the values defined there have uses left. Only the innermost need registers.
    live: Vec<[i32; 3]>,
    depth: usize,
}

struct ValueState {
    class: Class,
    uses: u32,
    /// Zero for a constant.
    depth: u32,
    /// The carried value that it becomes in the next round.
    replaces: Virtual,
}

fn inputs(instruction: &Instruction) -> impl Iterator<Item = Virtual> + use<> {
    instruction.inputs.into_iter().filter(|&input| input != Virtual::NONE)
}

impl Scheduler {
    fn block(&mut self, instructions: &mut [Instruction]) {
        for at in 0..instructions.len() {
            let rest = &mut instructions[at..];
            if self.should_wait(&rest[0])
                && let Some(better) = self.alternative(&rest[..rest.len().min(WINDOW)])
            {
                rest[..=better].rotate_right(1);
            }
            inputs(&rest[0]).for_each(|input| self.consume(input));
            if rest[0].result != Virtual::NONE {
                self.define(rest[0].result);
            }
        }
    }

    /// The first instruction that can run before all others, and need not wait.
    fn alternative(&self, window: &[Instruction]) -> Option<usize> {
        let (mut passes_effect, mut passes_access) = (false, false);
        window.iter().position(|instruction| {
            let is_effect = instruction.order == Order::Effect;
            let accesses =
                matches!(instruction.last, Last::Memory { .. }) && instruction.operation != Operation::Plain(LEA);
            let is_blocked = (is_effect && passes_access) || ((is_effect || accesses) && passes_effect);
            (passes_effect, passes_access) = (passes_effect || is_effect, passes_access || accesses);
            // Instructions on general registers stay in order, and with them all that use the flags.
            let data = if instruction.result == Virtual::NONE && is_effect {
                instruction.inputs[FIRST]
            } else {
                instruction.result
            };
            !is_blocked
                && inputs(instruction).all(|input| self.available[input.index()])
                && data != Virtual::NONE
                && self.values[data.index()].class != Class::General
                && !self.should_wait(instruction)
        })
    }

    fn should_wait(&self, instruction: &Instruction) -> bool {
        let Some(result) = self.values.get(instruction.result.as_u32() as usize) else { return false };
        let dies = |value: Virtual| {
            self.values[value.index()].uses as usize == inputs(instruction).filter(|&input| input == value).count()
        };
        let frees = |input: Virtual| {
            let state = &self.values[input.index()];
            state.class == result.class && state.depth as usize == self.depth && dies(input)
        };
        let is_full = self.live[self.depth][result.class as usize] >= self.limits[result.class as usize];
        (is_full && !inputs(instruction).any(frees))
            || (result.replaces != Virtual::NONE && result.class != Class::General && !dies(result.replaces))
    }

    fn define(&mut self, value: Virtual) {
        let state = &mut self.values[value.index()];
        state.depth = self.depth as u32;
        self.live[self.depth][state.class as usize] += i32::from(state.uses > 0);
        self.available[value.index()] = true;
    }

    fn consume(&mut self, value: Virtual) {
        let state = &mut self.values[value.index()];
        state.uses -= 1;
        self.live[state.depth as usize][state.class as usize] -= i32::from(state.uses == 0);
    }
}
