//! Decides what the registers hold where a block starts.
//!
//! A block takes over the state of its first predecessor that is not cold. A loop's header keeps enough registers for
//! the loop's own values, and gives the rest to the invariants that it uses most.

use cranelift_entity::EntityRef;

use super::liveness::NEVER;
use super::moves::{Move, order_moves};
use super::{Allocator, OpenLoop, Place, State};
use crate::wide::machine::{Class, Exit, Virtual, members};

/// Parameters leave this many registers of each class to other values.
const WORKING_REGISTERS: u32 = 3;

pub struct Edge {
    source: usize,
    target: usize,
    /// The values that live on in the target.
    state: State,
    arguments: Vec<Place>,
}

impl Allocator<'_> {
    pub(super) fn enter(&mut self, at: usize) {
        members(self.state.occupied).for_each(|register| self.release(register));
        (self.block, self.now) = (at, self.liveness.starts[at]);
        self.open_loops.pop_if(|cycle| cycle.last_block < at);
        let entry = *self.entries[at].clone().expect("a predecessor comes first");

        let parameters = self.program.blocks[at].parameters.iter();
        let in_registers = parameters.filter_map(|&parameter| Some((parameter, entry.find(parameter)?)));
        self.blocks[at].parameters = in_registers.collect();
        if let Some(cycle) = &self.liveness.loops[at] {
            if let Some(outer) = self.open_loops.last() {
                self.blocks[outer.header].is_innermost_header = false;
            }
            (self.blocks[at].is_header, self.blocks[at].is_innermost_header) = (true, true);
            let mut open = OpenLoop { header: at, last_block: cycle.last_block, carried: 0, wanted_at: [0; 64] };
            let next = self.program.blocks[cycle.last_block].exit.arguments();
            for (&parameter, next) in self.program.blocks[at].parameters.iter().zip(next) {
                if let Some(register) = entry.find(parameter) {
                    open.carried |= 1 << register;
                    open.wanted_at[usize::from(register)] = self.liveness.definitions[next.index()];
                }
            }
            self.open_loops.push(open);
        }
        for register in members(entry.occupied) {
            self.occupy(register, entry.holder(register));
            self.release_if_done(register);
        }
    }

    pub(super) fn leave(&mut self, exit: &Exit) {
        let Exit::Jump(target, arguments) = exit else {
            return exit.successors().iter().for_each(|&next| self.entries[next] = Some(Box::new(self.state.clone())));
        };
        let place = |&argument: &Virtual| self.location(argument).map_or(Place::Home(argument), Place::Register);
        let arguments = arguments.iter().map(place).collect();
        for register in members(self.state.occupied) {
            self.next_uses[usize::from(register)] = self.next_use(self.state.holder(register));
            if self.next_uses[usize::from(register)] == NEVER {
                self.release(register);
            }
        }
        let edge = Edge { source: self.block, target: *target, state: self.state.clone(), arguments };
        let is_cold = |block: usize| self.program.blocks[block].is_cold;
        let decided_by = self.deciders[edge.target];
        if decided_by.is_none_or(|earlier| is_cold(earlier) && !is_cold(edge.source) && edge.target > edge.source) {
            self.deciders[edge.target] = Some(edge.source);
            self.entries[edge.target] = Some(Box::new(self.entry_after(&edge)));
        }
        self.edges.push(edge);
    }

    fn entry_after(&mut self, edge: &Edge) -> State {
        let mut entry = State::EMPTY;
        let mut homeless = Vec::new();
        let parameters = self.parameters_in_registers(edge);
        for class in Class::ALL {
            let count = parameters.iter().filter(|&&(parameter, _)| self.shape(parameter).class == class).count();
            for value in self.kept_values(edge.target, class, count as u32) {
                match self.location(value) {
                    Some(register) => entry.hold(register, value),
                    None => homeless.push(value),
                }
            }
        }
        let mut unplaced = Vec::new();
        for &(parameter, argument) in &parameters {
            match argument {
                Place::Register(register) if entry.occupied & 1 << register == 0 => entry.hold(register, parameter),
                _ => unplaced.push(parameter),
            }
        }
        for value in unplaced.into_iter().chain(homeless) {
            let free = self.class_of(value) & !entry.occupied;
            let hint = self.hint(value).filter(|hint| free & 1 << hint != 0);
            entry.hold(hint.unwrap_or(free.trailing_zeros() as u8), value);
        }
        for (parameter, _) in parameters {
            self.preferred[parameter.index()] = entry.find(parameter).expect("it was placed");
        }
        entry
    }

    /// The target's parameters that get a register, each with its argument.
    fn parameters_in_registers(&mut self, edge: &Edge) -> Vec<(Virtual, Place)> {
        let parameters = &self.program.blocks[edge.target].parameters;
        let mut pairs: Vec<(Virtual, Place)> = parameters.iter().copied().zip(edge.arguments.iter().copied()).collect();
        let mut room = self.classes.map(|registers| registers.count_ones() - WORKING_REGISTERS + 1);
        if let Some(cycle) = &self.liveness.loops[edge.target] {
            // Those that would only be pushed out before their first use start each round at home.
            let class = Class::Vector as usize;
            let excess = cycle.pressure[class].saturating_sub(self.classes[class].count_ones());
            let count = parameters.iter().filter(|&&parameter| self.shape(parameter).class == Class::Vector).count();
            room[class] = room[class].min((count as u32).saturating_sub(excess));
        }
        if pairs.len() as u32 > room.into_iter().min().unwrap_or(0) {
            pairs.sort_by_cached_key(|&(parameter, _)| self.next_use(parameter));
        }
        pairs.retain(|&(parameter, _)| {
            let room = &mut room[self.shape(parameter).class as usize];
            std::mem::replace(room, room.saturating_sub(1)) > 0
        });
        pairs
    }

    /// The values of a class, other than its `parameters`, that are in registers at the start of `target`.
    fn kept_values(&self, target: usize, class: Class, parameters: u32) -> Vec<Virtual> {
        let mut present: Vec<u8> = members(self.state.occupied & self.registers_of(class)).collect();
        present.sort_by_key(|&register| self.next_uses[usize::from(register)]);
        let present = present.into_iter().map(|register| self.state.holder(register));
        let total = self.registers_of(class).count_ones();
        let Some(cycle) = &self.liveness.loops[target] else {
            return present.take((total - parameters) as usize).collect();
        };
        let room = total.saturating_sub(cycle.pressure[class as usize].max(parameters)) as usize;
        let used = cycle.invariants.iter().filter(|&&(value, weight)| weight > 0 && self.shape(value).class == class);
        let mut kept: Vec<Virtual> = used.map(|&(value, _)| value).take(room + 1).collect();
        if kept.len() > room {
            // Those that stay at home need a register to pass through.
            kept.truncate(room.saturating_sub(1));
            return kept;
        }
        let idle: Vec<Virtual> = present.filter(|value| !kept.contains(value)).take(room - kept.len()).collect();
        kept.extend(idle);
        kept
    }

    pub(super) fn resolve_edges(&mut self) {
        let mut moves = Vec::new();
        for edge in std::mem::take(&mut self.edges) {
            let first_step = self.steps.len();
            let entry = *self.entries[edge.target].clone().expect("every block was entered");
            if edge.target > edge.source {
                for register in members(edge.state.occupied) {
                    let value = edge.state.holder(register);
                    if entry.holder(register) != value && entry.find(value).is_none() {
                        self.send_home(value, register, edge.source);
                    }
                }
            }

            let place_in = |state: &State, value| state.find(value).map_or(Place::Home(value), Place::Register);
            let mut others = entry.occupied;
            for (&parameter, &from) in self.program.blocks[edge.target].parameters.iter().zip(&edge.arguments) {
                let to = place_in(&entry, parameter);
                if let Place::Register(register) = to {
                    others &= !(1 << register);
                }
                moves.push(Move { shape: self.shape(parameter), from, to });
            }
            for register in members(others).filter(|&register| edge.state.holder(register) != entry.holder(register)) {
                let value = entry.holder(register);
                let from = place_in(&edge.state, value);
                moves.push(Move { shape: self.shape(value), from, to: Place::Register(register) });
            }
            for place in moves.iter_mut().flat_map(|step| [&mut step.from, &mut step.to]) {
                if let Place::Home(value) = place {
                    *value = self.owners[value.index()];
                }
            }
            moves.retain(|step| step.from != step.to);
            self.used |= order_moves(&mut moves, entry.occupied, self.classes, &mut self.steps);
            moves.clear();
            self.blocks[edge.source].edge = first_step..self.steps.len();
        }
    }
}
