//! Branches. Where lanes disagree, both arms run under masks, and a costly one only if a lane needs it.

use cranecl_ir::{Arm, Binary, If, Op, Statement, Value};

use super::shape::{Affine, Shape};
use super::{Emitter, Parts};
use crate::analysis::contains;
use crate::plan::size_up_to;

impl Emitter<'_> {
    /// A test of the mask costs more than so many masked instructions, since it is often mispredicted.
    const MAX_UNGUARDED: u64 = 24;

    pub(super) fn branch(&mut self, branch: &If) {
        let parts = self.active.parts.clone();
        let conditions: Vec<Shape> = parts.iter().map(|&part| self.shape(branch.condition, part)).collect();
        self.note_branch(branch.condition, false, !conditions.iter().all(|shape| shape.is_scalar()));
        let is_open = |shape: &Shape| matches!(shape, Shape::Affine(it) if !self.out.is_constant(it.base));
        let table = if conditions.iter().all(|&shape| shape == conditions[0] && shape.is_scalar()) {
            self.scalar_branch(branch)
        } else if self.tile.lanes == 1 || conditions.iter().all(is_open) && !has_loop(branch) {
            self.part_by_part(|this| this.scalar_branch(branch))
        } else {
            self.masked_branch(branch, &conditions)
        };
        self.define_table(&branch.results, &table);
    }

    /// Joins the tables that `emit` makes for each part alone.
    pub(super) fn part_by_part(&mut self, mut emit: impl FnMut(&mut Self) -> Vec<Shape>) -> Vec<Shape> {
        let parts = self.active.parts.clone();
        let alone = |&part: &usize| {
            self.scoped(|this| {
                this.active.is_occupied &=
                    parts.iter().all(|&other| this.active.masks[other] == this.active.masks[part]);
                this.active.parts = Parts::from_slice(&[part]);
                emit(this)
            })
        };
        let tables: Vec<Vec<Shape>> = parts.iter().map(alone).collect();
        (0..tables[0].len()).flat_map(|row| tables.iter().map(move |table| table[row])).collect()
    }

    fn arm(&mut self, branch: &If, arm: &Arm) -> Vec<Shape> {
        self.statements(&arm.body);
        self.table(&branch.results, &arm.yields)
    }

    fn scalar_branch(&mut self, branch: &If) -> Vec<Shape> {
        let condition = self.scalar_of(branch.condition, self.active.parts[0]);
        branch.rare.inspect(|&truth| self.out.expect_seldom(condition, truth));
        self.fork(condition, |this| this.arm(branch, &branch.then), |this| this.arm(branch, &branch.otherwise))
    }

    /// The cheaper arm goes first, so that skipping the other skips the blend too.
    fn masked_branch(&mut self, branch: &If, conditions: &[Shape]) -> Vec<Shape> {
        let mut arms = [(&branch.then, true), (&branch.otherwise, false)]
            .map(|it| (size_up_to(self.kernel, &it.0.body, 16 * Emitter::MAX_UNGUARDED), it));
        arms.sort_by_key(|arm| arm.0);
        let mut table = self.blank_table(&branch.results);
        for (size, (arm, truth)) in arms {
            let (parts, earlier) = (self.active.parts.clone(), table);
            let run = |this: &mut Self| {
                let own = this.arm(branch, arm);
                let mut table = earlier.clone();
                for (index, shape) in own.into_iter().enumerate() {
                    let (row, part) =
                        (index / this.active.parts.len(), this.active.parts[index % this.active.parts.len()]);
                    let column = parts.iter().position(|&it| it == part).unwrap_or_default();
                    let old = &mut table[row * parts.len() + column];
                    let (a, b) = if truth { (shape, *old) } else { (*old, shape) };
                    *old = this.choose(conditions[column], a, b);
                }
                table
            };
            table = self.scoped(|this| {
                if !this.narrow(conditions, truth) {
                    return earlier.clone();
                }
                let is_costly =
                    size * this.active.parts.len().min(2) as u64 > Emitter::MAX_UNGUARDED || must_be_guarded(&arm.body);
                if branch.rare == Some(truth) {
                    let mask = this.union_mask();
                    let is_needed = this.is_occupied(mask);
                    this.out.expect_seldom(is_needed, true);
                } else if !is_costly {
                    return run(this);
                }
                this.when_occupied(run, earlier.clone())
            });
        }
        table
    }

    /// Leaves active the lanes where a condition is `truth`. Says whether there may be any.
    fn narrow(&mut self, conditions: &[Shape], truth: bool) -> bool {
        let mut is_narrower = false;
        for (part, &condition) in self.active.parts.clone().into_iter().zip(conditions) {
            let (old, vector) = (self.active.masks[part], self.vector(condition));
            let taken = if truth { vector } else { self.out.not(vector) };
            self.active.masks[part] = self.out.binary(Binary::And, old, taken);
            is_narrower |= self.active.masks[part] != old;
        }
        self.active.is_occupied &= !is_narrower;
        let masks = self.active.masks;
        self.active.parts.retain(|part| self.out.truth(masks[*part]) != Some(false));
        !self.active.parts.is_empty()
    }

    /// Runs `emit` only if some lane is active.
    pub(super) fn when_occupied(
        &mut self,
        emit: impl FnOnce(&mut Self) -> Vec<Shape>,
        skipped: Vec<Shape>,
    ) -> Vec<Shape> {
        let mask = self.union_mask();
        let condition = self.is_occupied(mask);
        let occupied = |this: &mut Self| {
            this.active.is_occupied = true;
            emit(this)
        };
        self.fork(condition, occupied, |_| skipped)
    }

    pub(super) fn when(&mut self, condition: Value, emit: impl FnOnce(&mut Self)) {
        let then = |this: &mut Self| {
            emit(this);
            Vec::new()
        };
        self.fork(condition, then, |_| Vec::new());
    }

    /// A real branch, whose arms give tables of the same types.
    pub(super) fn fork(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Vec<Shape>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Shape>,
    ) -> Vec<Shape> {
        match self.out.truth(condition) {
            Some(true) => return self.scoped(then),
            Some(false) => return self.scoped(otherwise),
            None => {}
        }
        self.out.open_arm(condition, true);
        let first = self.scoped(then);
        let suspended = self.out.suspend_arm();
        self.out.open_arm(condition, false);
        let second = self.scoped(otherwise);
        let forms: Vec<Option<Affine>> = first.iter().zip(&second).map(|(&a, &b)| self.common_form(a, b)).collect();
        let close = |this: &mut Self, table: &[Shape]| {
            let yielded = |(&shape, form): (&Shape, &Option<Affine>)| match (shape, form) {
                (Shape::Affine(own), _) if this.out.op(own.base) == Op::Undef && form.is_some() => own.base,
                (Shape::Affine(own), Some(form)) => {
                    this.first(Affine { offset: own.offset.wrapping_sub(form.offset), ..own })
                }
                _ => this.vector(shape),
            };
            let yields = table.iter().zip(&forms).map(yielded).collect();
            this.out.close_arm(yields)
        };
        let otherwise = close(self, &second);
        self.out.resume_arm(suspended);
        let then = close(self, &first);
        let results = self.out.finish_if(condition, then, otherwise);
        let shape = |(result, form): (Value, Option<Affine>)| match form {
            Some(form) if form.offset != 0 || !Shape::Affine(form).is_scalar() => {
                self.affine(result, self.offsets_of(form))
            }
            _ => self.shape_of(result),
        };
        results.into_iter().zip(forms).map(shape).collect()
    }

    /// The offset and pattern that two shapes can share, if they need not become vectors.
    fn common_form(&self, a: Shape, b: Shape) -> Option<Affine> {
        let (Shape::Affine(a), Shape::Affine(b)) = (a, b) else { return None };
        match () {
            _ if self.out.op(a.base) == Op::Undef => Some(b),
            _ if self.out.op(b.base) == Op::Undef => Some(a),
            _ => (a.pattern == b.pattern).then_some(a),
        }
    }
}

fn has_loop(branch: &If) -> bool {
    must_be_guarded(&branch.then.body) || must_be_guarded(&branch.otherwise.body)
}

fn must_be_guarded(statements: &[Statement]) -> bool {
    contains(statements, &|statement| matches!(statement, Statement::Loop(_) | Statement::Call(_)))
}
