//! Makes a failing program small, by keeping each simplification under which it stays well defined and still fails.

use std::time::{Duration, Instant};

use super::evaluate;
use super::program::*;
use crate::Case;

const TIME_LIMIT: Duration = Duration::from_secs(40);

/// Makes the simplification of that number, and says whether there is one.
type Simplification = fn(&mut Program, usize) -> bool;

pub fn shrink(mut program: Program, mut case: Case, mut fails: impl FnMut(&Case) -> bool) -> Case {
    let size = |program: &Program, case: &Case| {
        let items = program.launches.iter().map(|launch| launch.global.iter().product::<usize>());
        let extras = |launch: &Launch| usize::from(launch.is_fenced) + launch.offset.iter().filter(|&&o| o > 0).count();
        (case.source.len(), items.sum::<usize>(), program.launches.iter().map(extras).sum::<usize>())
    };
    let start = Instant::now();
    loop {
        let before = size(&program, &case);
        for simplify in [simplify_launch as Simplification, simplify_statement, simplify_expression] {
            let mut number = 0;
            while start.elapsed() < TIME_LIMIT {
                let mut smaller = program.clone();
                if !simplify(&mut smaller, number) {
                    break;
                }
                // A change to code that is not printed needs no evaluation.
                let is_hidden = smaller.launches == program.launches && super::print::source(&smaller) == case.source;
                match if is_hidden { None } else { evaluate::case(&smaller).ok() } {
                    Some(new) if size(&smaller, &new) < size(&program, &case) && fails(&new) => {
                        (program, case) = (smaller, new)
                    }
                    _ => number += 1,
                }
            }
        }
        if size(&program, &case) == before {
            return case;
        }
    }
}

fn simplify_launch(program: &mut Program, number: usize) -> bool {
    let count = program.launches.len();
    if number < count {
        if count > 1 {
            program.launches.remove(number);
        }
        return true;
    }
    let (index, change) = ((number - count) / 8, (number - count) % 8);
    let Some(launch) = program.launches.get_mut(index) else { return false };
    match change {
        0..3 => {
            let step = launch.local.map_or(1, |local| local[change]);
            launch.global[change] = (launch.global[change] / 2).max(1).next_multiple_of(step);
        }
        3..6 => {
            let d = change - 3;
            if let Some(local) = launch.local.as_mut().filter(|local| local[d] == launch.global[d]) {
                local[d] = local[d].div_ceil(2);
                launch.global[d] = local[d];
            }
        }
        6 => launch.offset = [0; 3],
        _ => launch.is_fenced = false,
    }
    true
}

/// Deletes a statement, or puts one of its blocks in its place.
fn simplify_statement(program: &mut Program, number: usize) -> bool {
    let mut left = Some(number);
    program.visit_blocks(&mut |block| {
        for index in (0..block.len()).rev() {
            let choices = 1 + block[index].blocks.len();
            match left {
                Some(choice) if choice < choices => {
                    let inner = choice.checked_sub(1).map_or(Vec::new(), |inner| block[index].blocks[inner].clone());
                    block.splice(index..=index, inner);
                    left = None;
                    return;
                }
                _ => left = left.map(|left| left - choices),
            }
        }
    });
    left.is_none()
}

/// Replaces an expression by a constant, or by a part of it that has its type.
fn simplify_expression(program: &mut Program, number: usize) -> bool {
    fn descend(expression: &mut Expression, is_place: bool, left: &mut Option<usize>) {
        let Some(choice) = *left else { return };
        if !is_place && !matches!(expression.operator, Operator::Constant(_)) {
            let parts = expression.operands.iter().flat_map(|part| [part].into_iter().chain(&part.operands));
            let mut choices = vec![Expression::number(expression.ty, 0), Expression::number(expression.ty, 1)];
            choices.extend(parts.filter(|part| part.ty == expression.ty).cloned());
            *left = choice.checked_sub(choices.len());
            if left.is_none() {
                return *expression = choices.swap_remove(choice);
            }
        }
        let holds_place = is_place && matches!(expression.operator, Operator::Swizzle(_));
        expression.operands.iter_mut().for_each(|operand| descend(operand, holds_place, left));
    }

    let mut left = Some(number);
    program.visit_blocks(&mut |block| {
        for Statement { action, operands, .. } in block {
            for (index, operand) in operands.iter_mut().enumerate() {
                descend(operand, index == 0 && action.has_place(), &mut left);
            }
        }
    });
    let results = program.functions.iter_mut().filter_map(|function| function.result.as_mut());
    let initial_values = program.variables.iter_mut().filter_map(|variable| match &mut variable.kind {
        Kind::Value(initial) => Some(initial),
        _ => None,
    });
    results.chain(initial_values).for_each(|expression| descend(expression, false, &mut left));
    left.is_none()
}
