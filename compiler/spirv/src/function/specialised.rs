//! Constants that an instruction computes from others.

use std::rc::Rc;

use cranecl_ir::{self as ir, Isa, Linkage, Op, Target, Value};
use smallvec::SmallVec;

use super::{Step, Translator};
use crate::binary::Instruction;
use crate::constant::Scalar;
use crate::declarations::Declarations;
use crate::types::Type;
use crate::{Id, Result};

/// `OpSpecConstantOp`: translates the instruction as if it stood in a function, and computes what that makes.
pub fn evaluate<'a>(
    operands: Instruction<'a>,
    ty: &Rc<Type>,
    id: Id,
    known: &'a Declarations<'a>,
) -> Result<SmallVec<[Scalar; 1]>> {
    fn fold(function: &ir::Function, value: Value) -> Option<Scalar> {
        match function.op(value) {
            Op::Const(bits) => Some(Scalar { bits, base: None }),
            Op::Undef => Some(Scalar { bits: 0, base: None }),
            Op::Address(symbol) => Some(Scalar { bits: 0, base: Some(function.symbols[symbol].clone()) }),
            op => {
                let operands: Vec<_> =
                    op.operands().into_iter().map(|it| Some((it, fold(function, it)?))).collect::<Option<_>>()?;
                let keeps_base = matches!(op, Op::PtrAdd(..) | Op::Cast(ir::Cast::Bits, _));
                if operands.iter().skip(keeps_base.into()).any(|operand| operand.1.base.is_some()) {
                    return None;
                }
                let bits =
                    |it| (function.ty(it), operands.iter().find(|known| known.0 == it).map_or(0, |known| known.1.bits));
                let bits = cranecl_opt::evaluate(op, function.ty(value), Target { isa: Isa::Scalar }, bits)?;
                Some(Scalar { bits, base: operands.first()?.1.base.clone() })
            }
        }
    }

    let mut translator = Translator::new("".into(), Linkage::Internal, known);
    let values = translator.compute(Step { ty: ty.clone(), id, operands })?.values;
    let constants = translator.function().clone();
    translator.finish()?;
    values.into_iter().map(|value| fold(&constants, value).ok_or_else(|| "it is not constant".into())).collect()
}
