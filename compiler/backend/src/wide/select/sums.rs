//! Adds the terms of an integer sum in the order in which they become ready.
//!
//! A round of a hash has one term that depends on the round before, and several that don't. Each addition after that one
//! term delays all later rounds.

use cranelift_codegen::ir::{Opcode, Type, Value};
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};

use super::{Node, Selector, Surveyed, lane_bytes, length, operands_of};
use crate::wide::machine::Instruction;
use crate::wide::opcode as x86;

const MOST_TERMS: usize = 8;

/// When a loop's carried values count as ready: after all that does not depend on them.
const CARRIED: u32 = 1 << 16;

impl Selector<'_> {
    /// Estimates when each vector is ready, in instructions.
    pub(super) fn estimate_times(&mut self) {
        for at in (0..self.instructions.len()).rev() {
            let Surveyed { node, site, result, .. } = self.instructions[at];
            let Some(result) = result.expand().filter(|&result| self.ty(result).is_vector()) else { continue };
            self.here = site;
            let reordered = operands_of(Some(node), Opcode::Iadd).and_then(|_| self.reordered_terms(node));
            self.values[result.index()].time = reordered.map_or_else(|| self.time_after(node), |(_, time)| time);
        }
    }

    pub(super) fn add_lanes(&mut self, node: Node, ty: Type) -> Instruction {
        let (opcode, size) = (x86::add(lane_bytes(ty)), length(ty));
        let terms = self.reordered_terms(node).map_or_else(|| node.operands.into(), |(terms, _)| terms);
        let mut sum = self.sources(opcode, size, terms[0], terms[1]);
        for &term in &terms[2..] {
            let earlier = self.fresh(self.shape(ty), sum);
            sum = self.on(opcode, size, term).second(earlier);
        }
        sum
    }

    /// The terms and when their sum is ready, if that is sooner than in the given order.
    fn reordered_terms(&self, node: Node) -> Option<(SmallVec<[Value; MOST_TERMS]>, u32)> {
        let inner = |term: Value| operands_of(self.absorbable(term), Opcode::Iadd);
        node.operands.iter().find_map(|&term| inner(term))?;
        let mut terms: SmallVec<[Value; MOST_TERMS]> = smallvec![node.operands[0], node.operands[1]];
        let mut at = 0;
        while at < terms.len() && terms.len() < MOST_TERMS {
            match inner(terms[at]) {
                Some(operands) => {
                    terms[at] = operands[0];
                    terms.push(operands[1]);
                }
                None => at += 1,
            }
        }
        terms.sort_by_key(|&term| self.time(term));
        let time = terms[1..].iter().fold(self.time(terms[0]), |time, &term| time.max(self.time(term)) + 1);
        (time < self.time_after(node)).then_some((terms, time))
    }

    fn time_after(&self, node: Node) -> u32 {
        node.operands.iter().map(|&operand| self.time(operand) + 1).max().unwrap_or(0)
    }

    fn time(&self, value: Value) -> u32 {
        match self.defining(value) {
            None if self.ty(value).is_vector() => CARRIED,
            Some(defining) if defining.site.cycle == self.here.cycle => self.values[value.index()].time,
            _ => 0,
        }
    }
}
