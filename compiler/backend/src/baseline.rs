//! Machine code from Cranelift's own emitter, for vectors of up to 128 bits.

use cranecl_ir::Target;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, Function, LibCall, StackSlot};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};

use crate::code::{Emitted, FramePlace};

pub fn emit(function: Function, marks: Option<StackSlot>, target: Target) -> Result<Emitted, String> {
    let mut context = Context::for_function(function);
    let compiled = context.compile(&*isa(target)?, &mut ControlPlane::default());
    let compiled = compiled.map_err(|error| format!("{:?}", error.inner))?;
    let mut bytes = compiled.code_buffer().to_vec();
    for relocation in compiled.buffer.relocs() {
        let (Reloc::Abs8, FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call))) =
            (relocation.kind, &relocation.target)
        else {
            return Err(format!("unexpected relocation {relocation:?}"));
        };
        let address = (library_function(*call)? as u64).wrapping_add_signed(relocation.addend);
        bytes[relocation.offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
    }
    let locations = compiled.buffer.get_srclocs_sorted().iter().map(|range| (range.start, range.loc)).collect();
    let cells = marks.zip(compiled.buffer.frame_layout()).map(|(slot, frame)| {
        let offset = i64::from(frame.stackslots[slot].offset) - i64::from(frame.frame_to_fp_offset);
        FramePlace { is_from_frame_pointer: true, offset: offset + 8 }
    });
    Ok(Emitted {
        instruction_bytes: bytes.len(),
        bytes,
        locations,
        cells,
        spills: None,
        frame_bytes: compiled.buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset),
        calls_us: !compiled.buffer.relocs().is_empty(),
    })
}

/// Cranelift's text for the instructions that [`emit`] makes.
pub fn listing(function: Function, target: Target) -> Result<String, String> {
    let mut context = Context::for_function(function);
    context.set_disasm(true);
    let compiled = context.compile(&*isa(target)?, &mut ControlPlane::default());
    Ok(compiled.map_err(|error| format!("{:?}", error.inner))?.vcode.clone().unwrap_or_default())
}

fn isa(target: Target) -> Result<OwnedTargetIsa, String> {
    // Cranelift's optimiser would put interleaved chains back in series.
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", verifies),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
        ("preserve_frame_pointers", "true"),
    ] {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    let mut isa = cranelift_native::builder()?;
    if cfg!(target_arch = "x86_64") && !target.has_fma() {
        let newer =
            ["avx", "avx2", "fma", "avx512f", "avx512vl", "avx512dq", "avx512vbmi", "avx512bitalg", "bmi1", "bmi2"];
        for feature in newer {
            isa.set(&format!("has_{feature}"), "false").map_err(|error| error.to_string())?;
        }
    }
    isa.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
}

/// What Cranelift calls where an old x86 processor has no instruction.
fn library_function(call: LibCall) -> Result<*const (), String> {
    macro_rules! method {
        ($ty:ident.$method:ident($($argument:ident),*)) => {{
            extern "C" fn function(x: $ty $(, $argument: $ty)*) -> $ty {
                x.$method($($argument),*)
            }
            function as *const ()
        }};
    }
    Ok(match call {
        LibCall::FmaF32 => method!(f32.mul_add(y, z)),
        LibCall::FmaF64 => method!(f64.mul_add(y, z)),
        LibCall::CeilF32 => method!(f32.ceil()),
        LibCall::CeilF64 => method!(f64.ceil()),
        LibCall::FloorF32 => method!(f32.floor()),
        LibCall::FloorF64 => method!(f64.floor()),
        LibCall::TruncF32 => method!(f32.trunc()),
        LibCall::TruncF64 => method!(f64.trunc()),
        LibCall::NearestF32 => method!(f32.round_ties_even()),
        LibCall::NearestF64 => method!(f64.round_ties_even()),
        #[cfg(target_arch = "x86_64")]
        LibCall::X86Pshufb => pick_bytes as *const (),
        _ => return Err(format!("no library function {call}")),
    })
}

#[cfg(target_arch = "x86_64")]
#[expect(improper_ctypes_definitions, reason = "Cranelift passes these vectors as C does")]
extern "C" fn pick_bytes(
    table: std::arch::x86_64::__m128i,
    picks: std::arch::x86_64::__m128i,
) -> std::arch::x86_64::__m128i {
    // SAFETY: both types are sixteen bytes, for which any bits are valid.
    let [table, picks]: [[u8; 16]; 2] = unsafe { std::mem::transmute([table, picks]) };
    let picked = picks.map(|pick| if pick < 0x80 { table[usize::from(pick % 16)] } else { 0 });
    // SAFETY: as above.
    unsafe { std::mem::transmute(picked) }
}
