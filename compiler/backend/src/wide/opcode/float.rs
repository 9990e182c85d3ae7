//! Floating-point instructions, for scalars and vectors alike.

use super::{Commute, Form, NONE, Opcode, P66, PF2, PF3, Scheme, either, evex};

/// The type that a floating-point instruction works on.
#[derive(Clone, Copy)]
pub struct Float {
    pub lane: u32,
    pub is_scalar: bool,
}

impl Float {
    fn by_prefix(self, code: u16) -> Opcode {
        self.shaped(either([[NONE, P66], [PF3, PF2]][usize::from(self.is_scalar)][usize::from(self.lane == 8)], code))
    }

    fn shaped(self, opcode: Opcode) -> Opcode {
        if self.is_scalar { opcode.lanes(self.lane).fixed(self.lane) } else { opcode.lanes(self.lane) }
    }

    pub fn add(self) -> Opcode {
        self.by_prefix(0x158).commutative()
    }

    pub fn multiply(self) -> Opcode {
        self.by_prefix(0x159).commutative()
    }

    pub fn subtract(self) -> Opcode {
        self.by_prefix(0x15c)
    }

    pub fn lesser(self) -> Opcode {
        self.by_prefix(0x15d)
    }

    pub fn divide(self) -> Opcode {
        self.by_prefix(0x15e)
    }

    pub fn greater(self) -> Opcode {
        self.by_prefix(0x15f)
    }

    pub fn square_root(self) -> Opcode {
        self.by_prefix(0x151)
    }

    pub fn round(self) -> Opcode {
        self.shaped(either(P66, 0x308 + u16::from(self.lane == 8) + 2 * u16::from(self.is_scalar))).immediate(1)
    }

    pub fn scale(self) -> Opcode {
        self.shaped(evex(P66, 0x22c + u16::from(self.is_scalar)))
    }

    pub fn exponent(self) -> Opcode {
        self.shaped(evex(P66, 0x242 + u16::from(self.is_scalar)))
    }

    pub fn significand(self) -> Opcode {
        self.shaped(evex(P66, 0x326 + u16::from(self.is_scalar))).immediate(1)
    }

    pub fn estimate(self, of_root: bool, has_evex: bool) -> Opcode {
        if has_evex {
            self.shaped(evex(P66, 0x24c + 2 * u16::from(of_root) + u16::from(self.is_scalar)))
        } else {
            self.by_prefix(0x153 - u16::from(of_root))
        }
    }

    /// `±second * last ± first`
    pub fn fused(self, negates_product: bool, negates_addend: bool) -> Opcode {
        let code = 0x2b8 + 4 * u16::from(negates_product) + 2 * u16::from(negates_addend) + u16::from(self.is_scalar);
        self.shaped(either(P66, code)).wide_if(self.lane == 8).commuting(Commute::Fused)
    }

    /// To a mask register with EVEX, and else to lanes.
    pub fn compare(self, has_evex: bool) -> Opcode {
        Opcode { scheme: if has_evex { Scheme::Evex } else { Scheme::Vex }, ..self.by_prefix(0x1c2).immediate(1) }
    }

    pub fn compare_to_flags(self) -> Opcode {
        self.shaped(either(if self.lane == 8 { P66 } else { NONE }, 0x12e))
    }

    /// To the other size.
    pub fn resize(self) -> Opcode {
        let opcode = self.by_prefix(0x15a);
        if self.lane == 4 && !self.is_scalar { opcode.fraction(2) } else { opcode }
    }

    pub fn of_integer(self, integer: u32, signed: bool) -> Opcode {
        if self.is_scalar {
            let opcode = self.by_prefix(if signed { 0x12a } else { 0x17b });
            return opcode.paired(integer).fixed(integer).evex_if(!signed);
        }
        let opcode = match (signed, self.lane) {
            (true, 4) => either(NONE, 0x15b),
            (true, _) => either(PF3, 0x1e6),
            (false, 4) => either(PF2, 0x17a),
            (false, _) => either(PF3, 0x17a),
        };
        opcode.lanes(integer).fraction(self.lane.div_ceil(integer)).evex_if(!signed || integer == 8)
    }

    /// To the nearest `I32`.
    pub fn to_nearest(self) -> Opcode {
        if self.lane == 4 { either(P66, 0x15b) } else { either(PF2, 0x1e6) }.lanes(self.lane)
    }

    pub fn to_integer(self, integer: u32, signed: bool) -> Opcode {
        if self.is_scalar {
            let opcode = self.by_prefix(if signed { 0x12c } else { 0x178 });
            return opcode.paired(integer).fixed(self.lane).evex_if(!signed);
        }
        let opcode = match (signed, integer, self.lane) {
            (true, 4, 4) => either(PF3, 0x15b),
            (true, 4, _) => either(P66, 0x1e6),
            (true, ..) => evex(P66, 0x17a),
            (false, 4, _) => evex(NONE, 0x178),
            (false, ..) => evex(P66, 0x178),
        };
        opcode.lanes(self.lane).fraction(integer.div_ceil(self.lane))
    }
}

pub const HALF_TO_FLOAT: Opcode = either(P66, 0x213).fraction(2);
pub const FLOAT_TO_HALF: Opcode = either(P66, 0x31d).fraction(2).immediate(1).form(Form::Reversed);
