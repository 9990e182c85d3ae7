//! Putting values together and taking them apart.

use std::ops::Range;

use cranecl_ir::Compare;
use spirv::Op;

use super::{Operand, Step, Translator, Values};
use crate::Result;

impl<'a> Translator<'a> {
    pub(super) fn composite(&mut self, Step { ty, operands, .. }: &mut Step<'a>) -> Result<Option<Values>> {
        Ok(Some(match operands.op {
            Op::Undef => self.known.scalars(ty)?.into_iter().map(|(_, register)| self.constant(register, 0)).collect(),
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => self.next(operands)?.values,
            Op::CompositeConstruct | Op::SampledImage => {
                self.rest(operands)?.into_iter().flat_map(|it| it.values).collect()
            }
            Op::Image => self.next(operands)?.values.into_iter().take(1).collect(),
            Op::CompositeExtract => {
                let whole = self.next(operands)?;
                whole.values[part(&whole, operands.words)?].into()
            }
            Op::CompositeInsert => {
                let (new, mut whole) = (self.next(operands)?, self.next(operands)?);
                let range = Some(part(&whole, operands.words)?).filter(|range| range.len() == new.values.len());
                whole.values[range.ok_or("the part has the wrong type")?].copy_from_slice(&new.values);
                whole.values
            }
            Op::VectorShuffle => {
                let both = [self.next(operands)?.values, self.next(operands)?.values].concat();
                let pick = |&lane: &u32| both.get(if lane == u32::MAX { 0 } else { lane as usize }).copied();
                operands.words.iter().map(pick).collect::<Option<_>>().ok_or("a component is out of range")?
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.next(operands)?.values, self.index(operands, false)?);
                let chosen = vector.into_iter().zip(0..).reduce(|(chosen, _), (value, lane)| {
                    let is_this = self.test_constant(Compare::Eq, index, lane);
                    (self.select(is_this, value, chosen), lane)
                });
                chosen.map(|chosen| chosen.0).into_iter().collect()
            }
            Op::VectorInsertDynamic => {
                let vector = self.next(operands)?.values;
                let (new, index) = (self.scalar(operands, ty.register())?, self.index(operands, false)?);
                let insert = |(old, lane)| {
                    let is_this = self.test_constant(Compare::Eq, index, lane);
                    self.select(is_this, new, old)
                };
                vector.into_iter().zip(0..).map(insert).collect()
            }
            _ => return Ok(None),
        }))
    }
}

/// Which of a value's scalars the indices lead to.
fn part(whole: &Operand, indices: &[u32]) -> Result<Range<usize>> {
    let (mut ty, mut start) = (&whole.ty, 0);
    for &index in indices {
        let (inner, _, before) = ty.part(index.into())?;
        (ty, start) = (inner, start + before as usize);
    }
    Ok(start..start + ty.count as usize)
}
