//! Lets an access happen only if it is aligned and within its object.

use cranecl_ir::{Binary, Cast, Compare, Demands, Op, Space, Type, Unary, Value};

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
        let Some(address) = address_of(op) else { return false };
        let Some(objects) = self.objects.of(address) else { return self.guard_wild(access, address) };
        let bytes = accessed_type(self.original, access).bytes();
        // Library code has the site of its call. Code without sites may have had a packed struct.
        let natural = Demands { align: bytes, ..Demands::NONE };
        let demands = self.original.site(access).map_or(Demands::NONE, |site| site.demands.unwrap_or(natural));
        let is_write = !matches!(op, Op::Load { .. });
        let touches = objects.map(|object| Touch { object, bytes, is_write, align: demands.align });
        let candidates: Vec<Candidate> = touches.map(|touch| self.candidate(touch, address, demands)).collect();
        let fits = candidates.iter().map(|it| it.fits).reduce(|a, b| self.code.binary(Binary::Or, a, b));
        let fits = fits.expect("there is an object");

        let shadowed: Vec<_> =
            candidates.iter().filter(|it| self.objects.granules[it.touch.object].is_some()).collect();
        self.rebind(access, fits, |this| match shadowed[..] {
            [] => this.code.emit(op, ty),
            _ => this.unless_racing(access, &shadowed),
        });
        let strays = self.code.emit(Op::Unary(Unary::Not, fits), Type::BOOL);
        self.when(strays, Some(true), |this| {
            let (fault, nothing) = (this.blame(&candidates), this.code.int(Type::I32, 0));
            this.note_stray(fault, nothing);
        });
        true
    }

    /// Makes an access to local memory, unless it is the work-item's first race. Later ones are made, since a loop may
    /// wait for them.
    fn unless_racing(&mut self, access: Value, candidates: &[&Candidate]) -> Value {
        let (op, ty, before) = (self.original.op(access), self.original.ty(access), self.code.get(self.has_strayed));
        for candidate in candidates {
            self.when(candidate.fits, None, |this| this.note_access(access, candidate.touch, candidate.offset));
        }
        let (after, result) = (self.code.get(self.has_strayed), self.code.function.add(Op::Bound, ty));
        let is_sound = self.code.compare(Compare::Eq, before, after);
        self.rebind(result, is_sound, |this| this.code.emit(op, ty));
        // Not in the same branch, which work-items may take one after another though they all saw the old tags.
        for candidate in candidates {
            self.when(candidate.fits, None, |this| this.look_for_rival(access, candidate.touch, candidate.offset));
        }
        result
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

    /// The pointer that an address is computed from, and the sum of the steps from there.
    pub(crate) fn steps_to(&mut self, mut address: Value) -> (Value, Value) {
        let mut offset = self.code.int(Type::I64, 0);
        while let Op::PtrAdd(earlier, step) = self.original.op(address) {
            (address, offset) = (earlier, self.code.binary(Binary::Add, offset, step));
        }
        (address, offset)
    }

    /// Sums the steps from the base where it can, so that the address itself stays unobserved.
    fn offset(&mut self, address: Value, base: Value) -> Value {
        let (address, offset) = self.steps_to(address);
        if address == base {
            return offset;
        }
        let [address, base] = [address, base].map(|it| self.code.emit(Op::Cast(Cast::Bits, it), Type::I64));
        let distance = self.code.binary(Binary::Sub, address, base);
        self.code.binary(Binary::Add, distance, offset)
    }

    /// The fault of the object whose middle is nearest.
    fn blame(&mut self, candidates: &[Candidate]) -> Value {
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
        fault
    }

    /// Keeps the fault of the first access that is left out. Others may be mere consequences.
    pub(crate) fn note_stray(&mut self, fault: Value, other: Value) {
        let (always, one) = (self.code.int(Type::BOOL, 1), self.code.int(Type::I32, 1));
        let is_first = self.unless_strayed(always);
        self.replace_fault(is_first, fault, other);
        self.code.set(self.has_strayed, one);
    }

    pub(crate) fn size_of(&mut self, object: usize) -> Value {
        match self.objects.descriptions[object].size {
            Size::Fixed(size) => self.code.int(Type::I64, size as i64),
            Size::Argument(_) => self.extra(Extra::End { object, is_write: false }),
        }
    }
}
