//! Where each value is used next, and what each loop needs.
//!
//! Positions count through the blocks in order. A block has one for its start, one for each instruction, one for its
//! exit, and a last one that belongs to the loop that ends there, if any. A value that a loop uses but does not define
//! has a use at that last position, which keeps it alive all the way round.

use std::ops::Range;

use cranelift_entity::EntityRef;

use crate::wide::machine::{Exit, LAST, Program, Virtual};

pub const NEVER: u32 = u32::MAX;

/// How much more often an inner loop is taken to run than the code around it.
const TRIPS: u32 = 8;

pub struct Liveness {
    /// The position of each block's start, and then the end of all.
    pub starts: Vec<u32>,
    pub definitions: Vec<u32>,
    /// The loop that each block is the header of.
    pub loops: Vec<Option<Box<Loop>>>,
    /// The positions of all uses, by value and then in order.
    uses: Vec<u32>,
    /// For each value, its part of `uses` that the allocator has not passed yet.
    ahead: Vec<Range<u32>>,
    /// At `2 * block` for a block, and after that for a loop's end.
    reaches: Vec<Reach>,
}

pub struct Loop {
    pub last_block: usize,
    /// The values that it uses but does not define, with how much a register would help: most first.
    pub invariants: Vec<(Virtual, u32)>,
    /// The most registers of each class that its own values need at once.
    pub pressure: [u32; 3],
}

/// All that control can come to without going round a loop: the positions in a range, and then another reach.
#[derive(Clone, Copy)]
struct Reach {
    from: u32,
    until: u32,
    then: u32,
}

impl Liveness {
    pub fn of(program: &Program) -> Liveness {
        let mut starts = vec![1];
        for (at, block) in program.blocks.iter().enumerate() {
            starts.push(starts[at] + block.instructions.len() as u32 + 3);
        }
        let new_loop = |last_block| Box::new(Loop { last_block, invariants: Vec::new(), pressure: [0; 3] });
        let loops = program.loop_ends().into_iter().map(|end| end.map(new_loop)).collect();
        let definitions = vec![0; program.registers.len()];
        let mut liveness = Liveness { starts, definitions, loops, uses: vec![], ahead: vec![], reaches: vec![] };
        liveness.find_uses(program);
        liveness.find_pressures(program);
        liveness.find_reaches(program);
        liveness
    }

    /// The first use after `now`, which is in `block` and never goes back, on any path from there.
    pub fn next_use(&mut self, value: Virtual, block: usize, now: u32) -> u32 {
        let ahead = &mut self.ahead[value.index()];
        while ahead.start < ahead.end && self.uses[ahead.start as usize] <= now {
            ahead.start += 1;
        }
        let mut uses = &self.uses[ahead.start as usize..ahead.end as usize];
        let mut reach = self.reaches[2 * block];
        while let Some(&next) = uses.first() {
            if next < reach.until {
                return next;
            }
            let Some(&later) = self.reaches.get(reach.then as usize) else { break };
            reach = later;
            uses = &uses[uses.partition_point(|&position| position < reach.from)..];
        }
        NEVER
    }

    /// Zero if there is none.
    pub fn last_use(&self, value: Virtual) -> u32 {
        let end = self.ahead[value.index()].end;
        let start = value.index().checked_sub(1).map_or(0, |before| self.ahead[before].end);
        if start == end { 0 } else { self.uses[end as usize - 1] }
    }

    pub fn defining_block(&self, value: Virtual) -> usize {
        self.starts.partition_point(|&start| start <= self.definitions[value.index()]).saturating_sub(1)
    }

    pub fn exit_position(&self, block: usize) -> u32 {
        self.starts[block + 1] - 2
    }

    fn find_uses(&mut self, program: &Program) {
        let mut found: Vec<(Virtual, u32)> = Vec::with_capacity(program.instructions.len() * 3);
        // The loops around the block, each with its header, and the weights of the uses of invariants so far.
        let mut open: Vec<(usize, Vec<(Virtual, u32)>)> = Vec::new();
        for (at, block) in program.blocks.iter().enumerate() {
            if self.loops[at].is_some() {
                open.push((at, Vec::new()));
            }
            let mut now = self.starts[at];
            block.parameters.iter().for_each(|parameter| self.definitions[parameter.index()] = now);
            let loop_start = open.last().map_or(0, |&(header, _)| self.starts[header]);
            let is_rare = block.is_cold && open.last().is_some_and(|&(header, _)| !program.blocks[header].is_cold);
            let mut note = |value: Virtual, now: u32, weight: u32, definitions: &[u32]| {
                found.push((value, now));
                if let Some((_, invariants)) = open.last_mut()
                    && definitions[value.index()] < loop_start
                {
                    invariants.push((value, if is_rare { 0 } else { weight }));
                }
            };
            for instruction in &program.instructions[block.instructions.clone()] {
                now += 1;
                for (slot, &input) in instruction.inputs.iter().enumerate() {
                    if input != Virtual::NONE {
                        note(input, now, if slot == LAST && instruction.can_fold() { 2 } else { 3 }, &self.definitions);
                    }
                }
                if instruction.result != Virtual::NONE {
                    self.definitions[instruction.result.index()] = now;
                }
            }
            if let Exit::Jump(_, arguments) = &block.exit {
                arguments.iter().for_each(|&argument| note(argument, now + 1, 1, &self.definitions));
            }

            let ends_here = |(header, _): &mut (usize, _)| self.loops[*header].as_ref().unwrap().last_block == at;
            if let Some((header, weights)) = open.pop_if(ends_here) {
                let invariants = by_total_weight(weights);
                found.extend(invariants.iter().map(|&(value, _)| (value, now + 2)));
                if let Some((outer, weights)) = open.last_mut() {
                    let is_outside =
                        |&&(value, _): &&(Virtual, u32)| self.definitions[value.index()] < self.starts[*outer];
                    let trips =
                        if program.blocks[header].is_cold && !program.blocks[*outer].is_cold { 0 } else { TRIPS };
                    let inherited = invariants.iter().filter(is_outside);
                    weights.extend(inherited.map(|&(value, weight)| (value, weight.saturating_mul(trips))));
                }
                self.loops[header].as_mut().unwrap().invariants = invariants;
            }
        }

        self.ahead = vec![0..0; program.registers.len()];
        found.iter().for_each(|(value, _)| self.ahead[value.index()].end += 1);
        let mut total = 0;
        for range in &mut self.ahead {
            (*range, total) = (total..total, total + range.end);
        }
        self.uses = vec![0; found.len()];
        for (value, position) in found {
            let range = &mut self.ahead[value.index()];
            self.uses[range.end as usize] = position;
            range.end += 1;
        }
    }

    fn find_pressures(&mut self, program: &Program) {
        let mut live = vec![[0i32; 3]; self.starts[program.blocks.len()] as usize];
        for (value, data) in program.registers.iter().filter(|(_, data)| data.constant.is_none()) {
            let definition = self.definitions[value.index()];
            live[definition as usize][data.shape.class as usize] += 1;
            live[self.last_use(value).max(definition + 1) as usize][data.shape.class as usize] -= 1;
        }
        for position in 1..live.len() {
            live[position] = std::array::from_fn(|class| live[position][class] + live[position - 1][class]);
        }
        let peak_of = |block: usize| {
            let counts = &live[self.starts[block] as usize..self.starts[block + 1] as usize];
            [0, 1, 2].map(|class| counts.iter().map(|count| count[class]).max().unwrap_or(0))
        };
        let peaks: Vec<[i32; 3]> = (0..program.blocks.len()).map(peak_of).collect();
        for (header, cycle) in self.loops.iter_mut().enumerate() {
            let Some(cycle) = cycle else { continue };
            let outside = live[self.starts[header] as usize - 1];
            for block in
                (header..=cycle.last_block).filter(|&at| program.blocks[at].is_cold <= program.blocks[header].is_cold)
            {
                for (class, pressure) in cycle.pressure.iter_mut().enumerate() {
                    *pressure = (*pressure).max((peaks[block][class] - outside[class]).max(0) as u32);
                }
            }
        }
    }

    fn find_reaches(&mut self, program: &Program) {
        let count = program.blocks.len();
        let last_of = |header: usize| self.loops[header].as_ref().map(|cycle| cycle.last_block);
        // Here `then` is the nearest place that all paths pass.
        let mut reaches = vec![Reach { from: 0, until: 0, then: NEVER }; 2 * count];
        let mut settle = |node: usize, from: u32, mut until: u32, successors: &mut dyn Iterator<Item = usize>| {
            let meeting = successors.map(|node| node as u32).reduce(|mut a, mut b| {
                while a != b {
                    let earlier = if a < b { &mut a } else { &mut b };
                    until = until.max(reaches[*earlier as usize].until);
                    *earlier = reaches[*earlier as usize].then;
                }
                a
            });
            reaches[node] = Reach { from, until, then: meeting.unwrap_or(NEVER) };
        };
        for (at, block) in program.blocks.iter().enumerate().rev() {
            let end = self.starts[at + 1];
            let mut own_end = end;
            if let Exit::Jump(header, _) = block.exit
                && last_of(header) == Some(at)
            {
                let targets = program.blocks[header..=at].iter().flat_map(|block| block.exit.successors());
                settle(2 * at + 1, end - 1, end, &mut targets.filter(|&&target| target > at).map(|target| 2 * target));
                own_end -= 1;
            }
            let node_of = |&target: &usize| if target > at { 2 * target } else { 2 * last_of(target).unwrap() + 1 };
            settle(2 * at, self.starts[at], own_end, &mut block.exit.successors().iter().map(node_of));
        }
        // Joining ranges that touch leaves chains no longer than the nesting is deep.
        for node in (0..reaches.len()).rev() {
            while let Some(&later) = reaches.get(reaches[node].then as usize)
                && later.from <= reaches[node].until
            {
                reaches[node] =
                    Reach { from: reaches[node].from, until: later.until.max(reaches[node].until), ..later };
            }
        }
        self.reaches = reaches;
    }
}

fn by_total_weight(mut weights: Vec<(Virtual, u32)>) -> Vec<(Virtual, u32)> {
    weights.sort_unstable_by_key(|&(value, _)| value);
    weights.dedup_by(|later, kept| {
        let is_same = later.0 == kept.0;
        if is_same {
            kept.1 = kept.1.saturating_add(later.1);
        }
        is_same
    });
    weights.sort_by_key(|&(_, weight)| std::cmp::Reverse(weight));
    weights
}
