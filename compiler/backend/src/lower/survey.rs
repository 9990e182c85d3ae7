//! What the lowering must know of a function as a whole.

use cranecl_ir::{Function, If, Op, Scalar, Statement, Value};
use rustc_hash::FxHashMap;

use super::integer_of;

pub struct Survey {
    /// How many gathers and scatters there are.
    pub indexed_accesses: usize,
    pub has_marks: bool,
    /// How many comparisons and selections there are on vectors with lanes of 1, 2, 4 and 8 bytes.
    masked_lanes: [usize; 4],
    /// Positions are in the order of the function's text.
    last_uses: Vec<u32>,
    ends: FxHashMap<*const If, u32>,
    now: u32,
}

impl Survey {
    pub fn of(source: &Function) -> Survey {
        let (last_uses, ends) = (vec![0; source.value_count()], FxHashMap::default());
        let mut survey =
            Survey { indexed_accesses: 0, has_marks: false, masked_lanes: [0; 4], last_uses, ends, now: 0 };
        survey.walk(source, &source.body);
        survey
    }

    /// Those of an `If`'s results, and of some other values, that are used after it.
    pub fn used_after(&self, branch: &If, others: &[Value]) -> Vec<Value> {
        let end = self.ends[&std::ptr::from_ref(branch)];
        let candidates = branch.results.iter().chain(others).copied();
        candidates.filter(|value| self.last_uses[value.as_u32() as usize] > end).collect()
    }

    /// The lane that most masks are made from or applied to.
    pub fn usual_mask_lane(&self) -> Scalar {
        integer_of(8 << [0, 1, 3, 2].into_iter().max_by_key(|&at| self.masked_lanes[at]).unwrap_or(2))
    }

    fn walk(&mut self, source: &Function, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Instruction(value) => {
                    self.instruction(source, source.op(*value));
                    continue;
                }
                Statement::If(branch) => {
                    self.walk(source, &branch.then.body);
                    self.walk(source, &branch.otherwise.body);
                    self.ends.insert(&raw const **branch, self.now + 1);
                }
                Statement::Loop(cycle) => self.walk(source, &cycle.body),
                Statement::Call(_) => {}
            }
            self.now += 1;
            statement.visit_uses(source, |value| self.last_uses[value.as_u32() as usize] = self.now);
        }
    }

    fn instruction(&mut self, source: &Function, op: Op) {
        self.now += 1;
        op.map_operands(|operand| {
            self.last_uses[operand.as_u32() as usize] = self.now;
            operand
        });
        match op {
            Op::Gather { .. } | Op::Scatter { .. } => self.indexed_accesses += 1,
            Op::Mark(_) => self.has_marks = true,
            Op::Compare(_, _, data) | Op::Select(_, _, data) => {
                let ty = source.ty(data);
                if ty.is_vector() && !ty.is_bool() {
                    self.masked_lanes[ty.lane_bytes().ilog2() as usize] += 1;
                }
            }
            _ => {}
        }
    }
}
