//! Moves a loop's test from its top to its end, where its counters can be followed.
//!
//! Before: `loop { c = test(i); if c { body; i += 1 } } while c`
//! After:  `if test(i) { loop { body; i += 1 } while test(i) }`

use cranecl_ir::{Arm, Function, If, Loop, Op, Statement, Unary, Value};

use super::{Frame, Rewriter};
use crate::Objects;

/// A loop's body as one branch between pure instructions, which may therefore be copied.
pub(super) struct TopTest<'a> {
    before: &'a [Statement],
    branch: &'a If,
    after: &'a [Statement],
    /// What the condition is when the loop goes on.
    truth: bool,
}

impl<'a> TopTest<'a> {
    const MAX_COPIED: usize = 24;

    pub fn of(function: &Function, cycle: &'a Loop) -> Option<TopTest<'a>> {
        let is_pure = |it: &Statement| matches!(it, Statement::Instruction(value) if function.op(*value).is_pure());
        let (before, rest) = cycle.body.split_at(cycle.body.iter().position(|it| !is_pure(it))?);
        let (Statement::If(branch), after) = rest.split_first()? else { return None };
        let truth = cycle.repeat == branch.condition;
        let is_test = truth || function.op(cycle.repeat) == Op::Unary(Unary::Not, branch.condition);
        let is_short = before.len() + after.len() <= TopTest::MAX_COPIED;
        let leaves_at_once = if truth { &branch.otherwise } else { &branch.then }.body.is_empty();
        let advances = cycle.next.iter().any(|next| branch.results.contains(next));
        (is_test && is_short && leaves_at_once && advances && after.iter().all(is_pure)).then_some(TopTest {
            before,
            branch,
            after,
            truth,
        })
    }
}

impl Rewriter<'_> {
    /// Gives the results.
    pub(super) fn rotated(&mut self, frame: &mut Frame, cycle: &Loop, test: &TopTest) -> Result<Vec<Value>, String> {
        let initial = self.values(frame, &cycle.initial);
        let enters = self.goes_on(frame, cycle, test, &initial)?;
        self.builder.open_arm(enters, true);
        let carried = self.builder.open_loop(initial.clone(), Objects::written_in(frame.source, &cycle.body));
        self.side(frame, cycle, test, &carried, true)?;
        let next = self.values(frame, &cycle.next);
        let repeat = self.goes_on(frame, cycle, test, &next)?;
        let last = self.builder.finish_loop(repeat, next.clone(), &next, cycle.unroll);
        let then = self.builder.close_arm(last);
        let last = self.builder.finish_if(enters, then, Arm { body: Vec::new(), yields: initial });
        self.side(frame, cycle, test, &last, false)?;
        Ok(self.values(frame, &cycle.exits))
    }

    fn goes_on(&mut self, frame: &mut Frame, cycle: &Loop, test: &TopTest, carried: &[Value]) -> Result<Value, String> {
        frame.bind(&cycle.carried, carried);
        self.statements(frame, test.before)?;
        let condition = self.value(frame, test.branch.condition);
        Ok(if test.truth { condition } else { self.builder.not(condition) })
    }

    /// Copies a round that is known to go on, or known not to.
    fn side(
        &mut self,
        frame: &mut Frame,
        cycle: &Loop,
        test: &TopTest,
        carried: &[Value],
        goes_on: bool,
    ) -> Result<(), String> {
        self.goes_on(frame, cycle, test, carried)?;
        let results =
            self.arm(frame, if goes_on == test.truth { &test.branch.then } else { &test.branch.otherwise })?;
        frame.bind(&test.branch.results, &results);
        self.statements(frame, test.after)
    }
}
