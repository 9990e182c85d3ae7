//! Each computation alone, on every type and number of lanes, with operands of each kind.

use cranecl_ir::{Binary, Cast, Isa, Op, Scalar, Type, Unary};

use crate::build::{ACCESS, Builder, Random, computations};
use crate::{check, run, targets};

fn check_computations(lanes: u8) {
    let mut random = Random(lanes.into());
    for computation in computations(lanes) {
        let tries = if matches!(computation.op, Op::Shuffle(..)) { 16 } else { 6 };
        let mut builder = Builder::new();
        for attempt in 0..tries {
            let operands = computation.operands.iter().map(|&ty| match random.below(6) {
                0 | 1 if attempt > 1 => builder.constant(ty, &mut random),
                2 if attempt > 1 => builder.splat(ty, &mut random),
                _ => builder.load(ty, &mut random),
            });
            let operands: Vec<_> = operands.collect();
            // A second use keeps an operand in a register.
            if attempt % 2 == 1 {
                operands.iter().for_each(|&operand| builder.store(operand, builder.output));
            }
            let mut result = builder.compute(&computation, &operands, &mut random);
            if let Op::Cast(Cast::FloatToHalf, _) = computation.op {
                result = builder.without_half_payload(result, operands[0]);
            }
            let address = builder.address(builder.output, attempt * 128);
            builder.store(result, address);
        }
        let number = |ty: Type| if ty.is_bool() { Type::I8 } else { ty.lane() };
        let (fed, read) = (number(*computation.operands.last().unwrap()), number(computation.result));
        let function = builder.finish();
        for target in targets() {
            check(&function, target, &mut random, 32 / usize::from(lanes), fed, read);
        }
    }
}

#[test]
fn scalars() {
    check_computations(1);
}

#[test]
fn two_lanes() {
    check_computations(2);
}

#[test]
fn four_lanes() {
    check_computations(4);
}

#[test]
fn eight_lanes() {
    check_computations(8);
}

#[test]
fn sixteen_lanes() {
    check_computations(16);
}

#[test]
fn parts_of_floats() {
    let mut random = Random(5);
    for ty in [1, 2, 4, 8, 16].into_iter().flat_map(|lanes| [Type::F32, Type::F64].map(|ty| ty.with_lanes(lanes))) {
        let mut builder = Builder::new();
        let (a, b) = (builder.load(ty, &mut random), builder.load(ty.with_scalar(Scalar::I32), &mut random));
        let power = builder.with_constant(Binary::SShr, b, 23);
        let power = builder.push(Op::Cast(Cast::SignedToFloat, power), ty);
        let ops =
            [Op::Unary(Unary::Exponent, a), Op::Unary(Unary::Significand, a), Op::Binary(Binary::Scale, a, power)];
        for (at, op) in ops.into_iter().enumerate() {
            let (result, address) = (builder.push(op, ty), builder.address(builder.output, at * 128));
            builder.store(result, address);
        }
        let function = builder.finish();
        for target in targets().filter(|target| target.isa == Isa::Avx512) {
            check(&function, target, &mut random, 64, ty.lane(), ty.lane());
        }
    }
}

#[test]
fn estimates_are_close() {
    for (op, exact) in [(Unary::RecipEstimate, 1.0 / 7.0), (Unary::RsqrtEstimate, 1.0 / 7f32.sqrt())] {
        let mut builder = Builder::new();
        let operand = builder.push(Op::Load { address: builder.input, mask: None, access: ACCESS }, Type::F32);
        let estimate = builder.push(Op::Unary(op, operand), Type::F32);
        builder.store(estimate, builder.output);
        let function = builder.finish();
        for target in targets() {
            let mut result = [0; 4];
            run(
                &cranecl_backend::compile(&function, target).unwrap(),
                7f32.to_le_bytes().as_ptr(),
                result.as_mut_ptr(),
            );
            assert!((f32::from_le_bytes(result) / exact - 1.0).abs() < 2f32.powi(-11), "{op:?} at {target:?}");
        }
    }
}

#[test]
fn the_clock_never_goes_back() {
    let mut builder = Builder::new();
    let now = builder.push(Op::Clock, Type::I64);
    builder.store(now, builder.output);
    let function = builder.finish();
    for target in targets() {
        let code = cranecl_backend::compile(&function, target).unwrap();
        let [earlier, later] = [0, 1].map(|pause| {
            std::thread::sleep(std::time::Duration::from_millis(pause));
            let mut result = [0; 8];
            run(&code, std::ptr::null(), result.as_mut_ptr());
            u64::from_le_bytes(result)
        });
        assert!(earlier < later);
    }
}
