//! `printf` formats, with arguments that need not suit them: after a zero, ten bytes give each one's type, width and bits.
#![no_main]

use std::ffi::{CString, c_char};

use cranecl_compiler::builtins::{Element, native, printf};
use cranecl_compiler::ir::Definition;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let format = CString::new(parts.next().unwrap_or_default()).expect("it ends before the first zero");
    let mut words = Vec::new();
    for &[kind, width, ref bits @ ..] in parts.next().unwrap_or_default().as_chunks::<10>().0 {
        let bits = u64::from_le_bytes(*bits);
        let width = [1, 2, 3, 4, 8, 16][usize::from(width) % 6];
        match Element::ALL.get(usize::from(kind) % 14) {
            Some(&element) => {
                words.extend([printf::header(element, width)].into_iter().chain(vec![bits; width.into()]))
            }
            None => words.extend([printf::POINTER_HEADER, c"text".as_ptr() as u64 * (bits & 1)]),
        }
    }
    let Some(Definition::Native(address)) = native(printf::SYMBOL) else { panic!("printf is native") };
    // SAFETY: that is the function's type, and each pointer is null or a C string.
    unsafe {
        let print = std::mem::transmute::<u64, unsafe extern "C" fn(*const c_char, *const u64, u32) -> i32>(address);
        print(format.as_ptr(), words.as_ptr(), words.len() as u32);
    }
});
