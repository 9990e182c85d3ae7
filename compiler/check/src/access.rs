//! Lets an access happen only if it is aligned and within its object.

use cranecl_ir::{Arm, Binary, Cast, Compare, Demands, If, Op, Space, Statement, Type, Unary, Value};

use crate::objects::{Size, accessed_type, address_of};
use crate::{Extra, Kind, Pass, Touch};

/// One of the objects that an access may be meant for.
struct Candidate {
    touch: Touch,
    offset: Value,
    fits: Value,
}

impl Pass<'_> {
    /// Says whether the instruction is an access that has been replaced.
    pub(crate) fn guard(&mut self, access: Value) -> bool {
        let (op, ty) = (self.original.op(access), self.original.ty(access));
        let Some((address, objects)) = address_of(op).and_then(|it| Some((it, self.objects.of(it)?))) else {
            return false;
        };
        let bytes = accessed_type(self.original, access).bytes();
        // Library code has the site of its call. Code without sites may have had a packed struct.
        let natural = Demands { align: bytes, ..Demands::NONE };
        let demands = self.original.site(access).map_or(Demands::NONE, |site| site.demands.unwrap_or(natural));
        let is_write = !matches!(op, Op::Load { .. });
        let touches = objects.map(|object| Touch { object, bytes, is_write, align: demands.align });
        let candidates: Vec<Candidate> = touches.map(|touch| self.candidate(touch, address, demands)).collect();
        let fits = candidates.iter().map(|it| it.fits).reduce(|a, b| self.code.binary(Binary::Or, a, b));
        let fits = fits.expect("there is an object");

        let (body, made) = self.nested(|this| {
            for candidate in candidates.iter().filter(|it| this.objects.granules[it.touch.object].is_some()) {
                this.when(candidate.fits, None, |this| this.note_access(access, candidate.touch, candidate.offset));
            }
            let made = this.code.emit(op, ty);
            for candidate in candidates.iter().filter(|it| this.objects.granules[it.touch.object].is_some()) {
                this.when(candidate.fits, None, |this| this.look_for_rival(access, candidate.touch, candidate.offset));
            }
            made
        });
        let mut branch = If {
            condition: fits,
            then: Arm { body, yields: Vec::new() },
            otherwise: Arm::default(),
            rare: None,
            results: Vec::new(),
        };
        if ty != Type::VOID {
            self.code.function.replace(access, Op::Bound);
            branch.then.yields.push(made);
            branch.otherwise.yields.push(self.code.int(ty, 0));
            branch.results.push(access);
        }
        self.code.out.push(Statement::If(Box::new(branch)));
        let strays = self.code.emit(Op::Unary(Unary::Not, fits), Type::BOOL);
        self.when(strays, Some(true), |this| this.note_stray(&candidates));
        true
    }

    fn candidate(&mut self, touch: Touch, address: Value, demands: Demands) -> Candidate {
        let (object, offset) = (touch.object, self.offset(address, self.objects.bases[touch.object]));
        let description = &self.objects.descriptions[object];
        let zero = self.code.int(Type::I64, 0);
        let (start, end, misalignment) = match description.size {
            _ if touch.is_write && description.space == Space::Constant => (zero, zero, zero),
            Size::Fixed(size) => (zero, self.code.int(Type::I64, size as i64), zero),
            Size::Argument(_) => (
                self.extra(Extra::Start(object)),
                self.extra(Extra::End { object, is_write: touch.is_write }),
                self.extra(Extra::Misalignment(object)),
            ),
        };
        let last = self.code.with(Binary::Sub, end, touch.bytes.into());
        let [is_late_enough, is_early_enough] =
            [(start, offset), (offset, last)].map(|(a, b)| self.code.compare(Compare::SLe, a, b));
        let low_bits = self.code.binary(Binary::Add, offset, misalignment);
        let phase = self.code.with(Binary::And, low_bits, i64::from(demands.align) - 1);
        let is_aligned = self.code.compare_with(Compare::Eq, phase, demands.phase.into());
        let is_inside = self.code.and(is_late_enough, is_early_enough);
        Candidate { touch, offset, fits: self.code.and(is_inside, is_aligned) }
    }

    /// Sums the steps from the base where it can, so that the address itself stays unobserved.
    fn offset(&mut self, mut address: Value, base: Value) -> Value {
        let mut offset = self.code.int(Type::I64, 0);
        while let Op::PtrAdd(earlier, step) = self.original.op(address) {
            (address, offset) = (earlier, self.code.binary(Binary::Add, offset, step));
        }
        if address == base {
            return offset;
        }
        let [address, base] = [address, base].map(|it| self.code.emit(Op::Cast(Cast::Bits, it), Type::I64));
        let distance = self.code.binary(Binary::Sub, address, base);
        self.code.binary(Binary::Add, distance, offset)
    }

    /// Blames the object whose middle is nearest.
    fn note_stray(&mut self, candidates: &[Candidate]) {
        let (mut fault, mut least) = (self.code.int(Type::I64, 0), self.code.int(Type::I64, -1));
        for &Candidate { touch, offset, .. } in candidates {
            let check = self.add_check(Kind::Stray(touch));
            let (own, size) = (self.fault_word(check, offset), self.size_of(touch.object));
            let middle = self.code.with(Binary::UShr, size, 1);
            let distance = self.code.binary(Binary::Sub, offset, middle);
            let distance = self.code.emit(Op::Unary(Unary::Abs, distance), Type::I64);
            let is_nearer = self.code.compare(Compare::ULt, distance, least);
            (fault, least) = (self.code.select(is_nearer, own, fault), self.code.select(is_nearer, distance, least));
        }
        // It outranks a race, which may be a mere consequence.
        let (always, one) = (self.code.int(Type::BOOL, 1), self.code.int(Type::I32, 1));
        let is_first = self.unless_strayed(always);
        self.replace_fault(is_first, fault, one);
        self.code.set(self.has_strayed, one);
    }

    pub(crate) fn size_of(&mut self, object: usize) -> Value {
        match self.objects.descriptions[object].size {
            Size::Fixed(size) => self.code.int(Type::I64, size as i64),
            Size::Argument(_) => self.extra(Extra::End { object, is_write: false }),
        }
    }
}
