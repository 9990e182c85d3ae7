//! What the processor offers beyond its instruction-set level. None of it changes a result.

use cranelift_codegen::settings::{self, Flags};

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
    has!("avxvnni") && !is_amd()
}

/// AVX2's masked store takes Zen 3 seven times as long as a plain one.
pub fn has_slow_masked_store() -> bool {
    is_amd()
}

fn is_amd() -> bool {
    has!("sse4a")
}

/// Differs between any two processors that could get different code at one level.
pub fn processor_features() -> String {
    let flags = cranelift_native::builder().map(|isa| isa.finish(Flags::new(settings::builder())));
    let flags = flags.into_iter().flatten().flat_map(|isa| isa.isa_flags()).map(|flag| flag.to_string());
    format!("{:?} {:?}", flags.collect::<Vec<_>>(), [has_vector_popcount(), has_fast_gather(), has_slow_masked_store()])
}
