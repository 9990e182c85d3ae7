//! What the processor offers beyond its instruction-set level. None of it changes a result.

macro_rules! has {
    ($feature:tt) => {{
        #[cfg(target_arch = "x86_64")]
        let found = std::arch::is_x86_feature_detected!($feature);
        #[cfg(not(target_arch = "x86_64"))]
        let found = false;
        found
    }};
}

pub fn has_vector_popcount() -> bool {
    has!("avx512vpopcntdq")
}

/// Whether to prefer a gather or scatter instruction to single accesses.
///
/// On AMD's Zen 5, single loads take 55 to 70% of a gather's time. On Intel's processors from before AVX-VNNI, current
/// microcode slows gathers down.
pub fn has_fast_gather() -> bool {
    let is_amd = has!("sse4a");
    has!("avxvnni") && !is_amd
}
