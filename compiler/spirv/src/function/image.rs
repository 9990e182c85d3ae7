//! Reading, writing and querying images.

use std::rc::Rc;

use cranecl_ir::{self as ir, Binary, Compare, ImageShape};
use spirv::Op;

use super::library::Sign;
use super::{Operand, Step, Translator, Values};
use crate::Result;
use crate::binary::Instruction;
use crate::types::{Kind, Type};

const LOD: u32 = 0x2;
const SIGN_EXTEND: u32 = 0x1000;
const ZERO_EXTEND: u32 = 0x2000;
const FIRST_ORDER: u64 = 0x10B0;
const FIRST_TYPE: u64 = 0x10D0;
/// `CLK_SIGNED_INT8`, which the two wider signed types follow.
const FIRST_SIGNED_TYPE: u64 = 0x10D7;

impl<'a> Translator<'a> {
    pub(super) fn image(&mut self, Step { ty, operands, .. }: &mut Step<'a>) -> Result<Option<Values>> {
        let (names, first): (&[&str], _) = match operands.op {
            Op::ImageRead | Op::ImageSampleExplicitLod => return self.transfer(operands, Some(ty)).map(Some),
            Op::ImageQueryFormat => (&["channel_data_type"], FIRST_TYPE),
            Op::ImageQueryOrder => (&["channel_order"], FIRST_ORDER),
            Op::ImageQueryLevels => (&["num_mip_levels"], 0),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => match shape(&self.next(&mut operands.clone())?)? {
                ImageShape::OneD | ImageShape::OneDBuffer => (&["width"], 0),
                ImageShape::OneDArray => (&["width", "array_size"], 0),
                ImageShape::TwoD | ImageShape::TwoDDepth => (&["width", "height"], 0),
                ImageShape::TwoDArray | ImageShape::TwoDArrayDepth => (&["width", "height", "array_size"], 0),
                ImageShape::ThreeD => (&["width", "height", "depth"], 0),
            },
            _ => return Ok(None),
        };
        let (image, mut values) = ([self.next(operands)?], Values::new());
        let level = if operands.op == Op::ImageQuerySizeLod { Some(self.index(operands, false)?) } else { None };
        for name in names {
            for mut value in self.call_with(&format!("get_image_{name}"), &image, Sign::Signed, ty)? {
                if let Some(level) = level.filter(|_| *name != "array_size") {
                    let level = self.resize(level, ty.register(), false);
                    value = self.binary(Binary::UShr, value, level);
                    value = self.with_constant(Binary::UMax, value, 1);
                }
                values.push(self.with_constant(Binary::Sub, value, first));
            }
        }
        Ok(Some(values))
    }

    /// False if the instruction is of another kind.
    pub(super) fn image_effect(&mut self, mut operands: Instruction<'a>) -> Result<bool> {
        if operands.op == Op::ImageWrite { self.transfer(&mut operands, None).map(|_| true) } else { Ok(false) }
    }

    /// A read if there is a result, and else a write.
    fn transfer(&mut self, operands: &mut Instruction<'_>, result: Option<&Rc<Type>>) -> Result<Values> {
        let image = self.next(operands)?;
        let mut arguments = match &image.ty.kind {
            Kind::SampledImage(ty) => {
                vec![Operand::new(ty.clone(), [image.values[0]]), Operand::of(Kind::Sampler, image.values[1])]
            }
            _ => vec![image],
        };
        let is_depth = matches!(shape(&arguments[0])?, ImageShape::TwoDDepth | ImageShape::TwoDArrayDepth);
        let coordinate = self.next(operands)?;
        arguments.push(self.padded(coordinate));
        let mut colour = if result.is_none() { Some(self.next(operands)?) } else { None };
        let texel = colour.as_ref().map(|colour| &colour.ty).or(result).ok_or("there is no texel")?.clone();
        let mask = operands.optional().unwrap_or(0);
        let details = self.rest(operands)?;
        let is_zero = |it: &Operand| it.values.iter().all(|&value| self.function().as_constant(value) == Some(0));
        if mask & LOD == 0 || !details.iter().all(is_zero) {
            arguments.extend(details.into_iter().map(|detail| self.padded(detail)));
        }
        if let Some(Operand { ty, values, .. }) = colour.as_mut().filter(|_| is_depth)
            && let Kind::Vector(element, _) = &ty.kind
        {
            *ty = element.clone();
            values.truncate(1);
        }
        arguments.extend(colour);
        let stem = if result.is_some() { "read_image" } else { "write_image" };
        let call = |this: &mut Self, suffix: &str, sign| this.call_raw(&format!("{stem}{suffix}"), &arguments, sign);
        let values = match texel.register() {
            ir::Type::I16 if texel.is_float() => call(self, "h", Sign::Signed)?,
            _ if texel.is_float() => call(self, "f", Sign::Signed)?,
            _ if mask & SIGN_EXTEND != 0 => call(self, "i", Sign::Signed)?,
            _ if mask & ZERO_EXTEND != 0 => call(self, "ui", Sign::Unsigned)?,
            // The image's format decides, which is known when the kernel is launched.
            _ => {
                let format = self.call_raw("get_image_channel_data_type", &arguments[..1], Sign::Signed)?[0];
                let number = self.with_constant(Binary::Sub, format, FIRST_SIGNED_TYPE);
                let is_signed = self.test_constant(Compare::ULt, number, 3);
                let [signed, unsigned, join] = [(); 3].map(|()| self.block());
                let variables: Vec<_> =
                    (0..if result.is_some() { 4 } else { 0 }).map(|_| self.variable(ir::Type::I32)).collect();
                self.branch(is_signed, signed, unsigned);
                for (block, suffix) in [(signed, "i"), (unsigned, "ui")] {
                    self.switch_to(block);
                    let values = call(self, suffix, Sign::Signed)?;
                    variables.iter().zip(values).for_each(|(&variable, value)| self.write(variable, value));
                    self.jump(join);
                }
                self.switch_to(join);
                variables.into_iter().map(|variable| self.read(variable)).collect()
            }
        };
        // A depth may be asked for as a vector.
        Ok(values.into_iter().cycle().take(texel.count.min(4) as usize).collect())
    }

    /// The library takes three coordinates in a vector of four.
    fn padded(&mut self, mut operand: Operand) -> Operand {
        if let Kind::Vector(element, 3) = &operand.ty.kind {
            operand.values.push(self.constant(element.register(), 0));
            operand.ty = Rc::new(Type::new(Kind::Vector(element.clone(), 4), false));
        }
        operand
    }
}

fn shape(image: &Operand) -> Result<ImageShape> {
    if let Kind::Image(shape, _) = image.ty.kind { Ok(shape) } else { Err("expected an image".into()) }
}
