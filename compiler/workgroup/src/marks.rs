//! Tells a debugger again where the variables are wherever another work-item takes over, which is around barriers.

use cranecl_ir::{Function, Op, Statement, Type, Value};

use crate::analysis::contains;
use crate::predicate::has_barrier;

pub(crate) fn repeat_marks(function: &mut Function) {
    let is_mark =
        |it: &Statement| matches!(it, Statement::Instruction(value) if matches!(function.op(*value), Op::Mark(_)));
    if !contains(&function.body, &is_mark) {
        return;
    }
    let body = std::mem::take(&mut function.body);
    function.body = repeated(function, body, &mut Vec::new());
    function.here = None;
}

/// `marks` are those of the variables that are visible where the statements start.
fn repeated(function: &mut Function, statements: Vec<Statement>, marks: &mut Vec<Value>) -> Vec<Statement> {
    let (outer, mut out) = (marks.len(), Vec::with_capacity(statements.len()));
    let repeat = |function: &mut Function, marks: &[Value], out: &mut Vec<Statement>| {
        for &mark in marks {
            function.here = function.site(mark).cloned();
            out.push(Statement::Instruction(function.add(function.op(mark), Type::VOID)));
        }
    };
    repeat(function, marks, &mut out);
    for mut statement in statements {
        let waits = has_barrier(function, &statement);
        let bodies = match &mut statement {
            Statement::If(branch) if waits => vec![&mut branch.then.body, &mut branch.otherwise.body],
            Statement::Loop(cycle) if waits => vec![&mut cycle.body],
            Statement::Instruction(value) if matches!(function.op(*value), Op::Mark(Some(_))) => {
                marks.push(*value);
                Vec::new()
            }
            _ => Vec::new(),
        };
        bodies.into_iter().for_each(|body| *body = repeated(function, std::mem::take(body), marks));
        out.push(statement);
        if waits {
            repeat(function, marks, &mut out);
        }
    }
    marks.truncate(outer);
    out
}
