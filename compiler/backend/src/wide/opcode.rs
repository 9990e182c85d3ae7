//! The x86 instructions that the wide emitter uses, and how each is encoded.
//!
//! An entry stands for all vector lengths, and a function for all lane sizes, which are in bytes.

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opcode {
    pub scheme: Scheme,
    /// As VEX numbers them: none, 66, F3, F2.
    pub prefix: u8,
    /// As VEX numbers them: none, 0F, 0F 38, 0F 3A.
    pub map: u8,
    pub byte: u8,
    pub wide: Wide,
    pub form: Form,
    pub immediate_bytes: u8,
    memory: Memory,
    /// Whether EVEX lets one lane in memory stand for all.
    pub broadcasts: bool,
    pub commute: Commute,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    Legacy,
    /// Legacy, with an operand of one byte.
    Bytes,
    Locked,
    Vex,
    Evex,
    /// VEX if the operands allow it, since that is shorter.
    Either,
}

/// When the W bit is set. For a legacy instruction the size decides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wide {
    Never,
    InEvex,
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Normal,
    /// The result is in the `rm` field, and the last input in `reg`.
    Reversed,
    /// The `reg` field holds this part of the opcode. The result is in `rm`, or for a vector in `vvvv`.
    Digit(u8),
    /// The mask input is in the immediate's upper half.
    Selector,
    /// The index is a vector.
    Indexed,
}

/// How much the last operand reads or writes if it is memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    /// The instruction's size, shifted right by this.
    Part(u8),
    Fixed(u8),
}

/// Which inputs can change places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commute {
    No,
    Sources,
    InPlace,
    Fused,
    TruthTable,
    IndexAndTable,
}

const NONE: u8 = 0;
const P66: u8 = 1;
const PF3: u8 = 2;
const PF2: u8 = 3;

/// `code` is the map and the opcode's byte: `0x240` is 0F 38 40.
const fn new(scheme: Scheme, prefix: u8, code: u16) -> Opcode {
    Opcode {
        scheme,
        prefix,
        map: (code >> 8) as u8,
        byte: code as u8,
        wide: Wide::Never,
        form: Form::Normal,
        immediate_bytes: 0,
        memory: Memory::Part(0),
        broadcasts: false,
        commute: Commute::No,
    }
}

const fn legacy(code: u16) -> Opcode {
    new(Scheme::Legacy, NONE, code)
}

const fn vex(prefix: u8, code: u16) -> Opcode {
    new(Scheme::Vex, prefix, code)
}

const fn evex(prefix: u8, code: u16) -> Opcode {
    new(Scheme::Evex, prefix, code)
}

const fn either(prefix: u8, code: u16) -> Opcode {
    new(Scheme::Either, prefix, code)
}

impl Opcode {
    /// Zero if the last operand must be a register.
    pub fn memory_bytes(self, size: u32) -> u32 {
        match self.memory {
            _ if self.form == Form::Reversed => 0,
            Memory::Part(shift) if matches!(self.scheme, Scheme::Legacy | Scheme::Bytes | Scheme::Locked) => {
                size >> shift
            }
            Memory::Part(shift) => size.max(16) >> shift,
            Memory::Fixed(bytes) => bytes.into(),
        }
    }

    pub fn broadcast_bytes(self) -> u32 {
        if self.wide == Wide::Never { 4 } else { 8 }
    }

    pub const fn commutative(self) -> Opcode {
        self.commuting(if matches!(self.scheme, Scheme::Legacy) { Commute::InPlace } else { Commute::Sources })
    }

    pub const fn locked(self) -> Opcode {
        Opcode { scheme: Scheme::Locked, ..self }
    }

    /// The form of an extraction or a narrowing that writes memory.
    pub const fn storing(self) -> Opcode {
        self.form(Form::Normal)
    }

    const fn commuting(self, commute: Commute) -> Opcode {
        Opcode { commute, ..self }
    }

    const fn form(self, form: Form) -> Opcode {
        Opcode { form, ..self }
    }

    const fn digit(self, digit: u8) -> Opcode {
        self.form(Form::Digit(digit))
    }

    const fn immediate(self, immediate_bytes: u8) -> Opcode {
        Opcode { immediate_bytes, ..self }
    }

    const fn fixed(self, bytes: u32) -> Opcode {
        Opcode { memory: Memory::Fixed(bytes as u8), broadcasts: false, ..self }
    }

    const fn registers_only(self) -> Opcode {
        self.fixed(0)
    }

    const fn fraction(self, divisor: u32) -> Opcode {
        Opcode { memory: Memory::Part(divisor.ilog2() as u8), ..self }
    }

    const fn wide_if(self, is_wide: bool) -> Opcode {
        if is_wide { Opcode { wide: Wide::Always, ..self } } else { self }
    }

    const fn evex_if(self, is_new: bool) -> Opcode {
        if is_new { Opcode { scheme: Scheme::Evex, ..self } } else { self }
    }

    /// On lanes of this size, where only EVEX tells 4 from 8 by the W bit.
    const fn lanes(self, lane: u32) -> Opcode {
        Opcode { wide: if lane == 8 { Wide::InEvex } else { Wide::Never }, broadcasts: lane >= 4, ..self }
    }

    /// On lanes of this size, where the W bit tells 1 from 2 and 4 from 8.
    const fn paired(self, lane: u32) -> Opcode {
        self.lanes(lane).wide_if(lane == 2 || lane == 8)
    }
}

fn by_lane(codes: [u16; 4], lane: u32) -> Opcode {
    either(P66, codes[lane.ilog2() as usize]).lanes(lane)
}

// General registers.

pub const MOV: Opcode = legacy(0x8b);
pub const LEA: Opcode = legacy(0x8d);
pub const TEST: Opcode = legacy(0x85);
pub const TEST_IMMEDIATE: Opcode = legacy(0xf7).digit(0).immediate(4);
pub const TEST_BYTE: Opcode = new(Scheme::Bytes, NONE, 0xf6).digit(0).immediate(1);
pub const NOT: Opcode = legacy(0xf7).digit(2);
pub const NEG: Opcode = legacy(0xf7).digit(3);
pub const IMUL: Opcode = legacy(0x1af).commutative();
pub const IMUL_IMMEDIATE: Opcode = legacy(0x69).immediate(4);
pub const POPCNT: Opcode = new(Scheme::Legacy, PF3, 0x1b8);
pub const TZCNT: Opcode = new(Scheme::Legacy, PF3, 0x1bc);
pub const LZCNT: Opcode = new(Scheme::Legacy, PF3, 0x1bd);
pub const XCHG: Opcode = legacy(0x87);
pub const XADD: Opcode = legacy(0x1c1).locked();
pub const CMPXCHG: Opcode = legacy(0x1b1).locked();
pub const PREFETCH: Opcode = legacy(0x118).digit(1);
pub const CALL: Opcode = legacy(0xff).digit(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Compare = 7,
}

impl Arithmetic {
    pub fn on_register(self) -> Opcode {
        let opcode = legacy(self as u16 * 8 + 3);
        if matches!(self, Arithmetic::Sub | Arithmetic::Compare) { opcode } else { opcode.commutative() }
    }

    pub fn on_memory(self) -> Opcode {
        legacy(self as u16 * 8 + 1)
    }

    pub fn with(self, immediate: i32) -> Opcode {
        let opcode =
            if i8::try_from(immediate).is_ok() { legacy(0x83).immediate(1) } else { legacy(0x81).immediate(4) };
        opcode.digit(self as u8)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Left,
    Unsigned,
    Signed,
    Rotate,
}

impl Shift {
    pub fn general(self) -> Opcode {
        legacy(0xc1).digit([4, 5, 7, 0][self as usize]).immediate(1)
    }

    /// The last input by the second. There is no such rotation.
    pub fn general_by_register(self, size: u32) -> Opcode {
        vex([P66, PF2, PF3][self as usize], 0x2f7).wide_if(size == 8).fixed(size)
    }

    pub fn vector(self, lane: u32) -> Opcode {
        let is_new = self == Shift::Rotate || (self == Shift::Signed && lane == 8);
        let opcode = if is_new { evex(P66, 0x172).lanes(lane) } else { by_lane([0, 0x171, 0x172, 0x173], lane) };
        opcode.digit([6, 2, 4, 1][self as usize]).immediate(1).registers_only()
    }

    pub fn by_lanes(self, lane: u32) -> Opcode {
        let codes = if lane == 2 { [0x212, 0x210, 0x211, 0] } else { [0x247, 0x245, 0x246, 0x215] };
        let is_new = lane == 2 || self == Shift::Rotate || (self == Shift::Signed && lane == 8);
        either(P66, codes[self as usize]).paired(lane).evex_if(is_new)
    }
}

pub fn rorx(size: u32) -> Opcode {
    vex(PF2, 0x3f0).wide_if(size == 8).fixed(size).immediate(1)
}

/// Clears the lowest set bit.
pub fn blsr(size: u32) -> Opcode {
    vex(NONE, 0x2f3).wide_if(size == 8).fixed(size).digit(1)
}

pub fn andn(size: u32) -> Opcode {
    vex(NONE, 0x2f2).wide_if(size == 8).fixed(size)
}

/// Multiplies `rax`, or divides `rdx:rax`.
pub fn accumulate(divides: bool, signed: bool) -> Opcode {
    legacy(0xf7).digit(4 + 2 * u8::from(divides) + u8::from(signed))
}

pub fn extend_general(from: u32, signed: bool) -> Opcode {
    match from {
        1 => new(Scheme::Bytes, NONE, if signed { 0x1be } else { 0x1b6 }),
        2 => legacy(if signed { 0x1bf } else { 0x1b7 }),
        _ if signed => legacy(0x63),
        _ => MOV,
    }
    .fixed(from)
}

pub fn store_general(size: u32) -> Opcode {
    if size == 1 { new(Scheme::Bytes, NONE, 0x88) } else { legacy(0x89) }
}

pub fn store_immediate(size: u32) -> Opcode {
    legacy(if size == 1 { 0xc6 } else { 0xc7 }).digit(0).immediate(size.min(4) as u8)
}

pub fn set_if(condition: u8) -> Opcode {
    new(Scheme::Bytes, NONE, 0x190 + u16::from(condition)).digit(0)
}

pub fn move_if(condition: u8) -> Opcode {
    legacy(0x140 + u16::from(condition))
}

// Mask registers. Those with two sources are encoded with a vector length of 32 bytes.

pub const KMOV: Opcode = vex(NONE, 0x190).fixed(2);
pub const KMOV_STORE: Opcode = vex(NONE, 0x191).fixed(2);
pub const KMOV_FROM_GENERAL: Opcode = vex(NONE, 0x192).registers_only();
pub const KAND: Opcode = vex(NONE, 0x141).registers_only();
pub const KANDN: Opcode = vex(NONE, 0x142).registers_only();
pub const KNOT: Opcode = vex(NONE, 0x144).registers_only();
pub const KOR: Opcode = vex(NONE, 0x145).registers_only();
pub const KXNOR: Opcode = vex(NONE, 0x146).registers_only();
pub const KXOR: Opcode = vex(NONE, 0x147).registers_only();
pub const KUNPACK: Opcode = vex(P66, 0x14b).registers_only();
pub const KSHIFT_RIGHT: Opcode = vex(P66, 0x330).wide_if(true).registers_only().immediate(1);

fn on_mask_bits(code: u16, count: u32) -> Opcode {
    vex(if count > 8 { NONE } else { P66 }, code).registers_only()
}

pub fn kmov_to_general(count: u32) -> Opcode {
    on_mask_bits(0x193, count)
}

pub fn kortest(count: u32) -> Opcode {
    on_mask_bits(0x198, count)
}

pub fn ktest(count: u32) -> Opcode {
    on_mask_bits(0x199, count)
}

// Moves.

pub const MOVUPS: Opcode = either(NONE, 0x110);
pub const MOVUPS_STORE: Opcode = either(NONE, 0x111);
pub const MOVAPS: Opcode = either(NONE, 0x128);
pub const MOVNTPS: Opcode = either(NONE, 0x12b);

/// Fills the low 4 or 8 bytes from a general register or memory.
pub fn move_to_vector(bytes: u32) -> Opcode {
    either(P66, 0x16e).wide_if(bytes == 8).fixed(bytes.max(4))
}

pub fn move_from_vector(bytes: u32) -> Opcode {
    either(P66, 0x17e).wide_if(bytes == 8).fixed(bytes.max(4)).form(Form::Reversed)
}

pub fn move_masked(lane: u32, stores: bool) -> Opcode {
    let opcode = evex(if lane < 4 { PF2 } else { PF3 }, if stores { 0x17f } else { 0x16f });
    opcode.wide_if(lane == 2 || lane == 8)
}

/// AVX2's masked access, whose second input is the mask.
pub fn maskmov(lane: u32, stores: bool) -> Opcode {
    vex(P66, if stores { 0x28e } else { 0x28c }).wide_if(lane == 8)
}

pub fn gather(lane: u32, index: u32) -> Opcode {
    either(P66, 0x290 + u16::from(index == 8)).wide_if(lane == 8).fixed(lane).form(Form::Indexed)
}

pub fn scatter(lane: u32, index: u32) -> Opcode {
    evex(P66, 0x2a0 + u16::from(index == 8)).wide_if(lane == 8).fixed(lane).form(Form::Indexed)
}

pub fn broadcast(lane: u32) -> Opcode {
    by_lane([0x278, 0x279, 0x258, 0x259], lane).fixed(lane)
}

pub fn broadcast_general(lane: u32) -> Opcode {
    by_lane([0x27a, 0x27b, 0x27c, 0x27c], lane).evex_if(true).registers_only()
}

pub fn extract(lane: u32) -> Opcode {
    let opcode = either(P66, 0x314 + lane.ilog2().min(2) as u16).wide_if(lane == 8);
    opcode.fixed(lane).immediate(1).form(Form::Reversed)
}

pub fn insert(lane: u32) -> Opcode {
    by_lane([0x320, 0x1c4, 0x322, 0x322], lane).wide_if(lane == 8).fixed(lane).immediate(1)
}

pub const INSERTPS: Opcode = either(P66, 0x321).fixed(4).immediate(1);

pub fn extract_part(bytes: u32) -> Opcode {
    let opcode = if bytes == 16 { either(P66, 0x339) } else { evex(P66, 0x33b) };
    opcode.fixed(bytes).immediate(1).form(Form::Reversed)
}

pub fn insert_part(bytes: u32) -> Opcode {
    if bytes == 16 { either(P66, 0x338) } else { evex(P66, 0x33a) }.fixed(bytes).immediate(1)
}

/// AVX2's way to collect the lanes' signs. Lanes of 2 bytes have none.
pub fn signs(lane: u32) -> Opcode {
    vex(if lane == 4 { NONE } else { P66 }, if lane == 1 { 0x1d7 } else { 0x150 }).registers_only()
}

pub fn mask_to_lanes(lane: u32) -> Opcode {
    evex(PF3, if lane < 4 { 0x228 } else { 0x238 }).paired(lane).registers_only()
}

// Integer lanes.

pub fn add(lane: u32) -> Opcode {
    by_lane([0x1fc, 0x1fd, 0x1fe, 0x1d4], lane).commutative()
}

pub fn subtract(lane: u32) -> Opcode {
    by_lane([0x1f8, 0x1f9, 0x1fa, 0x1fb], lane)
}

pub fn multiply(lane: u32) -> Opcode {
    by_lane([0, 0x1d5, 0x240, 0x240], lane).evex_if(lane == 8).commutative()
}

pub fn multiply_high_words(signed: bool) -> Opcode {
    either(P66, 0x1e4 + u16::from(signed)).commutative()
}

pub const MULTIPLY_PAIRS: Opcode = either(P66, 0x1f5).commutative();

pub fn multiply_halves(signed: bool) -> Opcode {
    either(P66, if signed { 0x228 } else { 0x1f4 }).lanes(8).commutative()
}

pub fn extreme(lane: u32, is_greatest: bool, signed: bool) -> Opcode {
    let codes = match (is_greatest, signed) {
        (false, true) => [0x238, 0x1ea, 0x239, 0x239],
        (true, true) => [0x23c, 0x1ee, 0x23d, 0x23d],
        (false, false) => [0x1da, 0x23a, 0x23b, 0x23b],
        (true, false) => [0x1de, 0x23e, 0x23f, 0x23f],
    };
    by_lane(codes, lane).evex_if(lane == 8).commutative()
}

pub fn absolute(lane: u32) -> Opcode {
    by_lane([0x21c, 0x21d, 0x21e, 0x21f], lane).evex_if(lane == 8)
}

pub fn leading_zeros(lane: u32) -> Opcode {
    evex(P66, 0x244).lanes(lane)
}

pub fn count_ones(lane: u32) -> Opcode {
    evex(P66, 0x255).lanes(lane)
}

pub fn and(lane: u32) -> Opcode {
    either(P66, 0x1db).lanes(lane.max(4)).commutative()
}

/// `!second & last`
pub fn and_not(lane: u32) -> Opcode {
    either(P66, 0x1df).lanes(lane.max(4))
}

pub fn or(lane: u32) -> Opcode {
    either(P66, 0x1eb).lanes(lane.max(4)).commutative()
}

pub fn xor(lane: u32) -> Opcode {
    either(P66, 0x1ef).lanes(lane.max(4)).commutative()
}

pub fn ternary_logic(lane: u32) -> Opcode {
    evex(P66, 0x325).lanes(lane.max(4)).immediate(1).commuting(Commute::TruthTable)
}

pub fn equal_lanes(lane: u32) -> Opcode {
    Opcode { scheme: Scheme::Vex, ..by_lane([0x174, 0x175, 0x176, 0x229], lane).commutative() }
}

pub fn greater_lanes(lane: u32) -> Opcode {
    Opcode { scheme: Scheme::Vex, ..by_lane([0x164, 0x165, 0x166, 0x237], lane) }
}

pub fn compare_integers(lane: u32, signed: bool) -> Opcode {
    evex(P66, if lane < 4 { 0x33e } else { 0x31e } + u16::from(signed)).paired(lane).immediate(1)
}

/// Sets the mask where the inputs share a bit, or where they share none.
pub fn test_lanes(lane: u32, share: bool) -> Opcode {
    evex(if share { P66 } else { PF3 }, if lane < 4 { 0x226 } else { 0x227 }).paired(lane).commutative()
}

/// Takes the last input where the mask register is set, and else the second.
pub fn blend_by_mask(lane: u32) -> Opcode {
    evex(P66, if lane < 4 { 0x266 } else { 0x264 }).paired(lane)
}

/// Takes the last input where the selector's sign is set, and else the second.
pub fn blend_by_signs(lane: u32) -> Opcode {
    vex(P66, [0x34c, 0x34c, 0x34a, 0x34b][lane.ilog2() as usize]).immediate(1).form(Form::Selector)
}

fn resize_number(narrow: u32, wide: u32) -> u16 {
    [0, 3, 5][narrow.ilog2() as usize] + (wide / narrow).ilog2() as u16 - 1
}

pub fn extend(from: u32, to: u32, signed: bool) -> Opcode {
    either(P66, if signed { 0x220 } else { 0x230 } + resize_number(from, to)).fraction(to / from)
}

pub fn truncate(from: u32, to: u32) -> Opcode {
    evex(PF3, 0x230 + resize_number(to, from)).fraction(from / to).form(Form::Reversed)
}

// Shuffles.

pub const PSHUFB: Opcode = either(P66, 0x200);
pub const PSHUFD: Opcode = either(P66, 0x170).lanes(4).immediate(1);
pub const SHUFPS: Opcode = either(NONE, 0x1c6).lanes(4).immediate(1);
pub const SHUFPD: Opcode = either(P66, 0x1c6).lanes(8).immediate(1);
pub const PALIGNR: Opcode = either(P66, 0x30f).immediate(1);
pub const ALIGND: Opcode = evex(P66, 0x303).lanes(4).immediate(1);
pub const PERMQ: Opcode = either(P66, 0x300).paired(8).immediate(1);
pub const PERM2I128: Opcode = vex(P66, 0x346).immediate(1);
pub const SHUFI32X4: Opcode = evex(P66, 0x343).lanes(4).immediate(1);
pub const BLENDD: Opcode = vex(P66, 0x302).immediate(1);
/// Permutes the second input within each 16 bytes, by the last.
pub const PERMILPS: Opcode = either(P66, 0x20c).lanes(4);

pub fn unpack(lane: u32, is_high: bool) -> Opcode {
    by_lane(if is_high { [0x168, 0x169, 0x16a, 0x16d] } else { [0x160, 0x161, 0x162, 0x16c] }, lane)
}

/// Permutes the last input by the second.
pub fn permute(lane: u32) -> Opcode {
    either(P66, if lane == 2 { 0x28d } else { 0x236 }).paired(lane).evex_if(lane != 4)
}

/// Permutes the first and the last input by the second.
pub fn permute_two(lane: u32) -> Opcode {
    evex(P66, if lane == 2 { 0x27d } else { 0x27e }).paired(lane).commuting(Commute::IndexAndTable)
}

// Floating point.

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
