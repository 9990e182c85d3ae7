//! Applies an expression to columns of numbers, which travel as their bits.

use cranecl_cts_subset::sys::CL_DEVICE_VENDOR;
use cranecl_cts_subset::{Argument, Kernel, Mem, Session};
use half::f16;

pub const PRAGMAS: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub bits: u32,
    /// 0 for an integer.
    pub fraction: u32,
}

const fn integer(name: &'static str, bits: u32) -> Type {
    Type { name, bits, fraction: 0 }
}

pub const INT: Type = integer("int", 32);
pub const UINT: Type = integer("uint", 32);
pub const INTEGERS: [Type; 8] = [
    integer("char", 8),
    integer("uchar", 8),
    integer("short", 16),
    integer("ushort", 16),
    INT,
    UINT,
    integer("long", 64),
    integer("ulong", 64),
];
pub const HALF: Type = Type { name: "half", bits: 16, fraction: 10 };
pub const FLOAT: Type = Type { name: "float", bits: 32, fraction: 23 };
pub const DOUBLE: Type = Type { name: "double", bits: 64, fraction: 52 };

/// The floating-point types that the driver has.
pub fn floats(session: &Session) -> impl Iterator<Item = Type> + use<> {
    session.has_extension("cl_khr_fp16").then_some(HALF).into_iter().chain([FLOAT, DOUBLE])
}

impl Type {
    pub fn is_float(self) -> bool {
        self.fraction > 0
    }

    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn signed(self) -> Type {
        INTEGERS[2 * (self.bits.ilog2() as usize - 3)]
    }

    pub fn unsigned(self) -> Type {
        INTEGERS[2 * (self.bits.ilog2() as usize - 3) + 1]
    }

    pub fn min(self) -> i128 {
        if self == self.signed() { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + i128::from(self.ones())
    }

    pub fn whole(self, bits: u64) -> i128 {
        ((i128::from(bits) - self.min()) & i128::from(self.ones())) + self.min()
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & self.ones()
    }

    pub fn real(self, bits: u64) -> f64 {
        match self.fraction {
            0 => self.whole(bits) as f64,
            10 => f16::from_bits(bits as u16).to_f64(),
            23 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub fn nearest(self, value: f64) -> u64 {
        match self.fraction {
            0 => self.wrap(value as i128),
            // Rounding here, in double, leaves nothing for the conversion to round twice.
            10 => f16::from_f64((value / self.ulp(value)).round_ties_even() * self.ulp(value)).to_bits().into(),
            23 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub fn bias(self) -> i32 {
        (1 << (self.bits - self.fraction - 2)) - 1
    }

    pub fn ulp(self, value: f64) -> f64 {
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        f64::from_bits(((exponent.clamp(1 - self.bias(), self.bias()) + 1023) as u64) << 52)
            / (1u64 << self.fraction) as f64
    }

    /// In units of the last place. Infinity counts as the number after the largest. A zero must have the right sign.
    pub fn error(self, bits: u64, exact: f64) -> f64 {
        let got = self.real(bits);
        if got.is_nan() || exact.is_nan() || (got == 0.0 && exact == 0.0) {
            return if (got.is_nan() && exact.is_nan()) || got.to_bits() == exact.to_bits() {
                0.0
            } else {
                f64::INFINITY
            };
        }
        let unit = self.ulp(exact);
        let top = self.ulp(f64::INFINITY) / unit * (2u64 << self.fraction) as f64;
        let [got, exact] = [got, exact].map(|value| (value / unit).clamp(-top, top));
        (got - exact).abs()
    }

    /// The edges of the type's range, with both signs.
    pub fn specials(self) -> Vec<u64> {
        let sign = 1 << (self.bits - 1);
        if !self.is_float() {
            let root = 1 << (self.bits / 2);
            return [0, 1, 2, 3, 7, root - 1, root, sign - 1, sign]
                .iter()
                .flat_map(|&n| [n, self.wrap(-i128::from(n))])
                .collect();
        }
        let (normal, infinity, one) = (1 << self.fraction, self.nearest(f64::INFINITY), self.nearest(1.0));
        let edges =
            [0, 1, normal - 1, normal, one - 1, one + 1, self.nearest(0.5) - 1, infinity - 1, infinity, sign - 1];
        let values = [
            0.25,
            0.5,
            1.0,
            1.5,
            2.0,
            2.5,
            3.0,
            10.0,
            127.5,
            255.5,
            1000.0,
            2f64.powi(31),
            2f64.powi(32),
            2f64.powi(63),
        ];
        edges.into_iter().chain(values.map(|value| self.nearest(value))).flat_map(|bits| [bits, bits | sign]).collect()
    }

    /// Any bits, or a number of a moderate size, or one near a multiple of a half.
    pub fn random(self, random: &mut fastrand::Rng) -> u64 {
        let sign = if random.bool() { 1.0 } else { -1.0 };
        match random.u8(..4) {
            0 => random.u64(..) & self.ones(),
            _ if !self.is_float() => self.wrap(i128::from(random.i64(..) >> random.u32(64 - self.bits..64))),
            1 => self.nearest(
                sign * (f64::from(random.u8(..6)) / 2.0 + (random.f64() - 0.5) * (-30.0 * random.f64()).exp2()),
            ),
            2 => self.nearest(sign * (12.0 * random.f64() - 2.0).exp2()),
            _ => self.nearest(sign * (6.0 * random.f64() - 4.0).exp2()),
        }
    }

    pub fn upload(self, session: &Session, values: &[u64]) -> Mem {
        match self.bits {
            8 => session.buffer(&values.iter().map(|&bits| bits as u8).collect::<Vec<_>>()),
            16 => session.buffer(&values.iter().map(|&bits| bits as u16).collect::<Vec<_>>()),
            32 => session.buffer(&values.iter().map(|&bits| bits as u32).collect::<Vec<_>>()),
            _ => session.buffer(values),
        }
    }

    pub fn download(self, session: &Session, buffer: &Mem) -> Vec<u64> {
        match self.bits {
            8 => session.read::<u8>(buffer).into_iter().map(u64::from).collect(),
            16 => session.read::<u16>(buffer).into_iter().map(u64::from).collect(),
            32 => session.read::<u32>(buffer).into_iter().map(u64::from).collect(),
            _ => session.read(buffer),
        }
    }
}

/// A column for each type: every pair of special values, and then so many random rows. The length suits every width.
pub fn inputs(types: &[Type], count: usize) -> Vec<Vec<u64>> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    let specials: Vec<_> = types.iter().map(|ty| ty.specials()).collect();
    let pairs: usize = specials.iter().take(2).map(Vec::len).product();
    let mut columns = vec![Vec::new(); types.len()];
    for row in 0..(pairs + count).next_multiple_of(48) {
        for (index, (column, special)) in columns.iter_mut().zip(&specials).enumerate() {
            column.push(match index {
                _ if row >= pairs => types[index].random(&mut random),
                0 => special[row % special.len()],
                1 => special[row / specials[0].len()],
                _ => special[random.usize(..special.len())],
            });
        }
    }
    columns
}

/// A kernel that evaluates an expression of `x`, `y` and `z`. In it, `#` is the vectors' width, and it may use `t` and
/// `n`, which are variables of the first operand's type and of `int`.
pub struct Map<'a> {
    session: &'a Session,
    kernel: Kernel,
    result: Type,
    operands: Vec<Type>,
    width: usize,
}

impl<'a> Map<'a> {
    pub fn new(
        session: &'a Session,
        expression: &str,
        result: Type,
        operands: &[Type],
        width: usize,
        options: &str,
    ) -> Self {
        let (mut parameters, mut loads) = (String::new(), String::new());
        for (ty, name) in operands.iter().map(|ty| ty.name).zip(["x", "y", "z"]) {
            parameters += &format!(", global const {ty} *{name}s");
            loads += &format!(
                "{ty}# {name} = {};",
                if width > 1 { format!("vload#(i, {name}s)") } else { format!("{name}s[i]") }
            );
        }
        let store = if width > 1 { "vstore#(r, i, out)" } else { "out[i] = r" };
        let source = format!(
            "kernel void k(global {0} *out{parameters}) {{ size_t i = get_global_id(0); {loads} {1}# t; int# n;
             {0}# r = ({expression}); {store}; }}",
            result.name, operands[0].name
        );
        let source = source.replace('#', &if width > 1 { width.to_string() } else { String::new() });
        Map {
            session,
            kernel: session.kernel(PRAGMAS.to_owned() + &source, &format!("-cl-std=CL3.0 {options}")),
            result,
            operands: operands.into(),
            width,
        }
    }

    pub fn apply(&self, columns: &[Vec<u64>]) -> Vec<u64> {
        let count = columns[0].len();
        let mut buffers = vec![self.result.upload(self.session, &vec![0x5a5a_5a5a_5a5a_5a5a; count])];
        buffers.extend(self.operands.iter().zip(columns).map(|(ty, column)| ty.upload(self.session, column)));
        let arguments: Vec<&dyn Argument> = buffers.iter().map(|buffer| buffer as _).collect();
        self.session.launch(&self.kernel, &[count / self.width], None, &arguments).unwrap();
        self.result.download(self.session, &buffers[0])
    }
}

/// Checks an expression's bits, where `expected` gives any for a row. All NaNs are alike.
pub fn check(
    session: &Session,
    expression: &str,
    result: Type,
    operands: &[Type],
    width: usize,
    expected: impl Fn(&[u64]) -> Option<u64>,
) {
    let columns = inputs(operands, 300);
    for (index, got) in
        Map::new(session, expression, result, operands, width, "").apply(&columns).into_iter().enumerate()
    {
        let row: Vec<u64> = columns.iter().map(|column| column[index]).collect();
        let Some(wanted) = expected(&row) else { continue };
        assert!(
            got == wanted || (result.real(got).is_nan() && result.real(wanted).is_nan()),
            "{expression} at width {width}, of {:?} {row:x?}, gave {got:x}, not {wanted:x}",
            operands.iter().map(|ty| ty.name).collect::<Vec<_>>()
        );
    }
}

/// For what this driver promises beyond the specification.
pub fn is_cranecl(session: &Session) -> bool {
    session.device_text(CL_DEVICE_VENDOR).contains("CraneCL")
}

/// Spreads the widths over a test's cases, since each function is written once for all of them.
pub fn widths() -> impl FnMut() -> usize {
    let mut random = fastrand::Rng::with_seed(1);
    move || [1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 8, 16][random.usize(..12)]
}
