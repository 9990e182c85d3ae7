//! Instructions that move vectors, compute on integer lanes, or shuffle.

use super::{Commute, Form, NONE, Opcode, P66, PF2, PF3, Scheme, by_lane, either, evex, vex};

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

pub const PSADBW: Opcode = either(P66, 0x1f6).commutative();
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
