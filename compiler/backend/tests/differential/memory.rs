//! Masked, gathered, streaming and atomic accesses.

use cranecl_ir::{Access, Atomic, Binary, Cast, Op, Scalar, Space, Type, Unary, Value};

use crate::build::{ACCESS, BUFFER_BYTES, Builder, NUMBERS, Random};
use crate::{check, run, targets};

fn vector_types() -> impl Iterator<Item = Type> {
    NUMBERS.into_iter().flat_map(|scalar| [2, 4, 8, 16].map(|lanes| Type { scalar, lanes }))
}

impl Builder {
    /// Loads or gathers from anywhere in a buffer.
    pub fn read_somewhere(&mut self, buffer: Value, ty: Type, mask: Option<Value>, random: &mut Random) -> Value {
        let op = match self.somewhere(buffer, ty, random) {
            (address, None) => Op::Load { address, mask, access: ACCESS },
            (base, Some((index, scale))) => Op::Gather { base, index, scale, mask, access: ACCESS },
        };
        let value = self.push(op, ty);
        let Some(mask) = mask else { return value };
        let is_off = self.push(Op::Unary(Unary::Not, mask), self.function.ty(mask));
        self.clear(value, is_off)
    }

    /// Stores or scatters to anywhere in the output.
    pub fn write_somewhere(&mut self, value: Value, mask: Option<Value>, random: &mut Random) {
        let access = Access::plain(random.pick(&[Space::Global, Space::Local]));
        let op = match self.somewhere(self.output, self.function.ty(value), random) {
            (address, None) => Op::Store { address, value, mask, access },
            (base, Some((index, scale))) => Op::Scatter { base, index, scale, value, mask, access: ACCESS },
        };
        self.push(op, Type::VOID);
    }

    fn somewhere(&mut self, buffer: Value, ty: Type, random: &mut Random) -> (Value, Option<(Value, u8)>) {
        let middle = self.address(buffer, 256 + random.below(BUFFER_BYTES - 1024));
        let is_indexed = ty.is_vector() && random.below(2) == 0;
        let index_type = if is_indexed { ty.with_scalar(random.pick(&[Scalar::I32, Scalar::I64])) } else { Type::I64 };
        let index = self.load(index_type, random);
        let index = self.with_constant(Binary::SShr, index, u64::from(index_type.lane_bits()) - 5);
        if is_indexed {
            let mut index = index;
            if index_type.scalar == Scalar::I32 && random.below(2) == 0 {
                let cast = random.pick(&[Cast::SignExtend, Cast::ZeroExtend]);
                index = self.with_constant(Binary::And, index, if cast == Cast::ZeroExtend { 15 } else { u64::MAX });
                index = self.push(Op::Cast(cast, index), ty.with_scalar(Scalar::I64));
                index = self.with_constant(Binary::Shl, index, random.below(2) as u64);
            }
            return (middle, Some((index, random.pick(&[1, 2, 4, 8]))));
        }
        let offset = self.with_constant(Binary::Shl, index, random.below(5) as u64);
        let address = self.push(Op::PtrAdd(middle, offset), Type::PTR);
        (self.address(address, random.below(64)), None)
    }
}

#[test]
fn masked_and_indexed() {
    let mut random = Random(1);
    // How a gather is made depends on how many there are.
    for (ty, count) in vector_types().flat_map(|ty| [(ty, 12), (ty, 64)]) {
        let mut builder = Builder::new();
        for _ in 0..count {
            let flags = ty.with_scalar(Scalar::Bool);
            let [read, written] = [(); 2].map(|()| match random.below(5) {
                0 => None,
                1 => Some(builder.constant(flags, &mut random)),
                _ => Some(builder.load(flags, &mut random)),
            });
            let value = builder.read_somewhere(builder.input, ty, read, &mut random);
            builder.write_somewhere(value, written, &mut random);
        }
        let function = builder.finish();
        targets().for_each(|target| check(&function, target, &mut random, 8, Type::I8, Type::I8));
    }
}

#[test]
fn lanes_that_are_off_touch_nothing() {
    const SIZE: usize = 1 << 16;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: this maps fresh pages, and opens the middle third of them.
    let end = unsafe {
        let pages = libc::mmap(std::ptr::null_mut(), 3 * SIZE, libc::PROT_NONE, flags, -1, 0);
        assert_eq!(libc::mprotect(pages.add(SIZE), SIZE, libc::PROT_READ | libc::PROT_WRITE), 0);
        pages.cast::<u8>().add(2 * SIZE)
    };
    for ty in vector_types() {
        let mut builder = Builder::new();
        let bits = builder.push(Op::Load { address: builder.input, mask: None, access: ACCESS }, Type::I32);
        let mask = Some(builder.push(Op::MaskFromBits(bits), ty.with_scalar(Scalar::Bool)));
        let index = builder.function.add_lanes(&(0..ty.lanes.into()).collect::<Vec<_>>());
        let index = builder.function.add(Op::ConstLanes(index), ty.with_scalar(Scalar::I32));
        let (base, scale, access) = (builder.output, ty.lane_bytes() as u8, ACCESS);
        let value = builder.push(Op::Load { address: base, mask, access }, ty);
        builder.push(Op::Scatter { base, index, scale, value, mask, access }, Type::VOID);
        let value = builder.push(Op::Gather { base, index, scale, mask, access }, ty);
        for access in [access, Access::plain(Space::Local)] {
            builder.push(Op::Store { address: base, value, mask, access }, Type::VOID);
        }
        let function = builder.finish();
        for code in targets().map(|target| cranecl_backend::compile(&function, target).unwrap()) {
            for active in 0..=ty.lanes {
                // Bits beyond the vector's lanes must not count either.
                let bits = ((1u32 << active) - 1) | u32::MAX << ty.lanes;
                run(&code, bits.to_le_bytes().as_ptr(), end.wrapping_sub(usize::from(active * scale)));
                run(&code, (!bits).to_le_bytes().as_ptr(), end.wrapping_sub(SIZE + usize::from(active * scale)));
            }
        }
    }
}

#[test]
fn streaming_and_volatile() {
    let mut random = Random(2);
    for ty in vector_types().chain(NUMBERS.map(Type::of)) {
        let mut builder = Builder::new();
        builder.push(Op::Prefetch(builder.input), Type::VOID);
        let volatile = Access { volatile: true, ..ACCESS };
        let value = builder.push(Op::Load { address: builder.input, mask: None, access: volatile }, ty);
        let access = if ty.is_vector() { Access { streaming: true, ..ACCESS } } else { volatile };
        builder.push(Op::Store { address: builder.output, value, mask: None, access }, Type::VOID);
        builder.push(Op::Fence, Type::VOID);
        let function = builder.finish();
        targets().for_each(|target| check(&function, target, &mut random, 1, Type::I8, Type::I8));
    }
}

#[test]
fn atomics() {
    use Atomic::*;
    let (mut random, space) = (Random(3), Space::Global);
    for ty in [Type::I32, Type::I64] {
        let mut builder = Builder::new();
        for (at, update) in [Exchange, Add, Sub, And, Or, Xor, SMin, SMax, UMin, UMax].into_iter().enumerate() {
            let [address, first, second] = [0, 8, 16].map(|offset| builder.address(builder.output, at * 32 + offset));
            let [initial, value, desired] = [(); 3].map(|()| builder.load(ty, &mut random));
            builder.store(initial, address);
            builder.push(Op::Atomic { update, address, value: desired, space }, ty);
            let old = builder.push(Op::Atomic { update, address, value, space }, ty);
            builder.store(old, first);
            let old = builder.push(Op::CompareExchange { address, expected: value, desired, space }, ty);
            builder.store(old, second);
        }
        let function = builder.finish();
        targets().for_each(|target| check(&function, target, &mut random, 16, ty, ty));
    }
}
