//! The instruction-set levels that code is generated for.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    /// The architecture's baseline, one work-item at a time.
    Scalar,
    /// The architecture's baseline with 128-bit vectors: SSE2, or NEON.
    Sse2,
    /// x86-64-v3: AVX2, FMA, F16C, BMI and LZCNT.
    Avx2,
    /// x86-64-v4: AVX-512 F, BW, CD, DQ and VL.
    Avx512,
}

impl Isa {
    pub const ALL: [Isa; 4] = [Isa::Scalar, Isa::Sse2, Isa::Avx2, Isa::Avx512];

    /// The best level of the CPU that this runs on.
    pub fn of_host() -> Isa {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt") {
                let wide = has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
                return if wide { Isa::Avx512 } else { Isa::Avx2 };
            }
        }
        Isa::Sse2
    }

    pub fn name(self) -> &'static str {
        match self {
            Isa::Scalar => "scalar",
            Isa::Sse2 => "sse2",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }
}

impl FromStr for Isa {
    type Err = String;

    fn from_str(name: &str) -> Result<Isa, String> {
        let known = Isa::ALL.into_iter().find(|isa| isa.name() == name);
        known.ok_or_else(|| format!("{name:?} is not one of scalar, sse2, avx2 and avx512"))
    }
}

/// What the passes know of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub isa: Isa,
}

impl Target {
    /// The host, held to at most `cap`.
    pub fn host(cap: Option<Isa>) -> Target {
        Target { isa: Isa::of_host().min(cap.unwrap_or(Isa::Avx512)) }
    }

    pub fn has_fma(self) -> bool {
        self.isa >= Isa::Avx2 || cfg!(target_arch = "aarch64")
    }

    /// Whether single instructions take floats apart and scale them. No other target is given such operations.
    pub fn has_float_parts(self) -> bool {
        self.isa == Isa::Avx512
    }

    /// The size of a vector register.
    pub fn vector_bytes(self) -> u32 {
        match self.isa {
            Isa::Scalar | Isa::Sse2 => 16,
            Isa::Avx2 => 32,
            Isa::Avx512 => 64,
        }
    }

    pub fn vector_registers(self) -> u32 {
        if self.isa == Isa::Avx512 || cfg!(target_arch = "aarch64") { 32 } else { 16 }
    }
}
