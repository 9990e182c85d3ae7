//! Checks that typical inner loops come out as the instructions that one would write by hand.

use cranecl_ir::{Binary, Compare, Fusion, Isa, Loop, Op, Scalar, Statement, Target, Type, Unary, Unroll, Value};

use crate::build::{ACCESS, Builder};

/// The mnemonics of a loop over an index that carries `count` full vectors. `body` replaces them, given the address of
/// the index's element, and may give a condition of its own.
fn inner_loop(
    isa: Isa,
    scalar: Scalar,
    count: usize,
    body: impl Fn(&mut Builder, Value, &mut [Value]) -> Option<Value>,
) -> String {
    let target = Target { isa };
    let ty = Type { scalar, lanes: target.vector_bytes() as u8 / 4 };
    let mut builder = Builder::new();
    let mut bound = |ty| builder.function.add(Op::Bound, ty);
    let carried: Vec<Value> = (0..count).map(|_| ty).chain([Type::I64]).map(&mut bound).collect();
    let results: Vec<Value> = (0..count).map(|_| bound(ty)).collect();
    let initial = carried.iter().map(|&value| builder.function.constant(builder.function.ty(value), 0)).collect();

    let mut next = carried.clone();
    let offset = builder.with_constant(Binary::Shl, carried[count], 2);
    let address = builder.push(Op::PtrAdd(builder.input, offset), Type::PTR);
    let condition = body(&mut builder, address, &mut next[..count]);
    next[count] = builder.with_constant(Binary::Add, carried[count], 16);
    let end = builder.function.constant(Type::I64, 4096);
    let repeat = condition.unwrap_or_else(|| builder.push(Op::Compare(Compare::ULt, next[count], end), Type::BOOL));
    let (body, exits, unroll) = (std::mem::take(&mut builder.body), next[..count].to_vec(), Unroll::Unwanted);
    let cycle = Loop { initial, carried, body, repeat, next, exits, results: results.clone(), unroll };
    builder.body.push(Statement::Loop(Box::new(cycle)));
    results.into_iter().for_each(|result| builder.store(result, builder.output));

    let function = builder.finish();
    assert!(cranecl_backend::cranelift_text(&function, target).unwrap().contains("brif"));
    let listing = cranecl_backend::assembly(&function, target).unwrap();
    let lines: Vec<Vec<&str>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let last = lines.iter().rposition(|words| words[1].starts_with('j')).unwrap();
    let start = u64::from_str_radix(lines[last].last().unwrap().trim_start_matches("0x"), 16).unwrap();
    let inside = lines[..=last].iter().filter(|words| u64::from_str_radix(words[0], 16).unwrap() >= start);
    inside.map(|words| words[1]).collect::<Vec<_>>().join(" ")
}

impl Builder {
    fn load_at(&mut self, base: Value, offset: usize, ty: Type) -> Value {
        let address = self.address(base, offset);
        self.push(Op::Load { address, mask: None, access: ACCESS }, ty)
    }
}

#[test]
fn a_matrix_product_fills_the_registers_without_spilling() {
    for (isa, rows, row) in [(Isa::Avx2, 14, "vpbroadcastd vfmadd231ps "), (Isa::Avx512, 30, "vfmadd231ps ")] {
        let text = inner_loop(isa, Scalar::F32, rows, |builder, address, sums| {
            let ty = builder.function.ty(sums[0]);
            let shared = builder.load_at(address, 0, ty);
            let factors: Vec<Value> = (0..rows).map(|row| builder.load_at(address, 64 + row * 4, ty.lane())).collect();
            let factors: Vec<Value> = factors.into_iter().map(|factor| builder.push(Op::Splat(factor), ty)).collect();
            for (sum, factor) in sums.iter_mut().zip(factors) {
                *sum = builder.push(Op::MulAdd(Fusion::IfFast, factor, shared, *sum), ty);
            }
            None
        });
        assert_eq!(
            text.replacen("vpbroadcastd vmovups", "vmovups vpbroadcastd", 1),
            format!("vmovups {}add cmp jb", row.repeat(rows))
        );
    }
}

#[test]
fn a_polynomial_overwrites_its_dying_operand() {
    for isa in [Isa::Avx2, Isa::Avx512] {
        let text = inner_loop(isa, Scalar::F32, 2, |builder, _, values| {
            let ty = builder.function.ty(values[0]);
            for term in 1..=3 {
                let (term, negated) =
                    (builder.function.constant(ty, term), builder.push(Op::Unary(Unary::FNeg, values[1]), ty));
                values[0] = builder.push(Op::MulAdd(Fusion::IfFast, values[0], negated, term), ty);
            }
            None
        });
        assert_eq!(text.replace("132", "213"), "vfnmadd213ps vfnmadd213ps vfnmadd213ps add cmp jb");
    }
}

#[test]
fn a_divergent_counter_is_one_masked_addition() {
    for (isa, expected) in
        [(Isa::Avx2, "vpcmpgtd vpsubd vmovmskps add test jne"), (Isa::Avx512, "vpcmpd vpaddd add kortestw jne")]
    {
        let text = inner_loop(isa, Scalar::I32, 1, |builder, address, counts| {
            let ty = builder.function.ty(counts[0]);
            let value = builder.load_at(address, 0, ty);
            let goes_on = builder.push(Op::Compare(Compare::SLt, value, counts[0]), ty.with_scalar(Scalar::Bool));
            let more = builder.with_constant(Binary::Add, counts[0], 1);
            counts[0] = builder.push(Op::Select(goes_on, more, counts[0]), ty);
            let (bits, none) =
                (builder.push(Op::MaskBits(goes_on), Type::I32), builder.function.constant(Type::I32, 0));
            Some(builder.push(Op::Compare(Compare::Ne, bits, none), Type::BOOL))
        });
        assert_eq!(text.replace("vpcmpnled", "vpcmpd"), expected);
    }
}

#[test]
fn a_sum_takes_its_latest_term_last() {
    let text = inner_loop(Isa::Avx512, Scalar::I32, 1, |builder, address, words| {
        let ty = builder.function.ty(words[0]);
        let rotated = builder.with_constant(Binary::RotateLeft, words[0], 7);
        words[0] = [0, 64, 128].into_iter().fold(rotated, |sum, offset| {
            let term = builder.load_at(address, offset, ty);
            builder.binary(Binary::Add, sum, term)
        });
        None
    });
    // Were the rotated value first, every load would be part of an addition.
    assert_eq!(text, "vprold vmovups vpaddd vpaddd vpaddd add cmp jb");
}

#[test]
fn a_hash_round_rotates_and_combines() {
    let text = inner_loop(Isa::Avx512, Scalar::I32, 3, |builder, _, words| {
        let [a, b, c] = [words[0], words[1], words[2]];
        let (high, low) = (builder.with_constant(Binary::Shl, a, 5), builder.with_constant(Binary::UShr, a, 27));
        let (rotated, differing) = (builder.binary(Binary::Or, high, low), builder.binary(Binary::Xor, b, c));
        let chosen = builder.binary(Binary::And, rotated, differing);
        words[0] = builder.binary(Binary::Xor, chosen, c);
        None
    });
    assert_eq!(text, "vprold vpternlogd add cmp jb");
}
