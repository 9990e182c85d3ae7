//! Measures code: how long it is, how often each part runs, and how much memory it touches.

use crate::analysis::{Kernel, contains, data_access};
use crate::block;
use cranecl_ir::{Loop, Statement};
use cranecl_opt::step_of;
use std::cell::Cell;

/// For a loop whose length is not known.
pub(super) const USUAL_TRIPS: f32 = 16.0;

/// How many instructions are needed, counted no further than `most`.
pub(crate) fn size_up_to(kernel: &Kernel, statements: &[Statement], most: u64) -> u64 {
    let size = Cell::new(0);
    contains(statements, &|statement| {
        size.update(|size| match *statement {
            Statement::Instruction(value) if !kernel.is_live(value) => size,
            Statement::Instruction(value) if kernel.function.op(value).is_pure() => size + 1,
            _ => size + 2,
        });
        size.get() >= most
    });
    size.get()
}

pub(super) fn size(kernel: &Kernel, statements: &[Statement]) -> u64 {
    size_up_to(kernel, statements, u64::MAX)
}

/// The most rounds that a loop can take, if one of its counters says.
pub(super) fn trips(kernel: &Kernel, cycle: &Loop) -> Option<f32> {
    let by_counter = |index: usize| {
        let step = kernel.facts(step_of(&kernel.function, cycle, index)?);
        let (facts, step) = (kernel.facts(cycle.carried[index]), step.min.max(step.max.saturating_neg()));
        let span = facts.max.checked_sub(facts.min).filter(|&span| span < (1 << 30) - 1 && step > 0)?;
        Some(span / step + 1)
    };
    (0..cycle.carried.len()).filter_map(by_counter).min().map(|trips| trips as f32)
}

/// Visits the live instructions, each with how often it is likely to run.
pub(super) fn visit_weighted<'a>(
    kernel: &Kernel,
    statements: &'a [Statement],
    weight: f32,
    visit: &mut impl FnMut(&'a Statement, f32),
) {
    for statement in statements {
        match statement {
            Statement::Instruction(value) if !kernel.is_live(*value) => continue,
            Statement::If(branch) => {
                for (arm, truth) in [(&branch.then, true), (&branch.otherwise, false)] {
                    visit_weighted(
                        kernel,
                        &arm.body,
                        weight * if branch.rare == Some(truth) { 0.001 } else { 0.7 },
                        visit,
                    );
                }
            }
            Statement::Loop(cycle) => {
                let rounds = trips(kernel, cycle).unwrap_or(USUAL_TRIPS);
                visit_weighted(kernel, &cycle.body, (weight * rounds).min(1e20), visit);
            }
            _ => {}
        }
        visit(statement, weight);
    }
}

/// How many bytes of global memory the launch may touch, and how many of them it writes without reading.
pub(super) fn footprint(kernel: &Kernel) -> (f32, f32) {
    let (function, sample) = (&kernel.function, kernel.request.sample);
    let (mut touched, mut written) = (0.0, 0.0);
    visit_weighted(kernel, &function.body, 1.0, &mut |statement, weight| {
        let Some((address, data)) = data_access(function, statement) else { return };
        if !kernel.objects.is_in_scratch(address) && !kernel.variation.is_uniform(address) {
            let bytes = weight * function.ty(data).bytes() as f32;
            touched += bytes;
            written += if kernel.objects.is_read(address) { 0.0 } else { bytes };
        }
    });
    let items = block::range_items(sample) as f32;
    [touched, written].map(|bytes| (items * bytes).min(sample[block::BUFFER_BYTES] as f32)).into()
}
