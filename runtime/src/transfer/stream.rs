//! Stores that go around the caches, on x86-64. The functions are as unsafe as their plain counterparts.

use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};
use std::ptr;

use super::PATTERN_BYTES;

/// Splits a range into a head up to a cache line's start, and whole blocks.
fn head_and_body(to: *mut u8, size: usize) -> (usize, usize) {
    let head = (to.addr().wrapping_neg() % 64).min(size);
    (head, (size - head) / PATTERN_BYTES * PATTERN_BYTES)
}

#[inline(always)]
unsafe fn block(from: *const u8, to: *mut u8) {
    // SAFETY: the callers pass a whole block of each, with `to` aligned.
    unsafe {
        let parts: [__m128i; 8] = std::array::from_fn(|part| _mm_loadu_si128(from.cast::<__m128i>().add(part)));
        (0..8).for_each(|part| _mm_stream_si128(to.cast::<__m128i>().add(part), parts[part]));
    }
}

pub unsafe fn copy(from: *const u8, to: *mut u8, size: usize) {
    let (head, body) = head_and_body(to, size);
    // SAFETY: the three parts add up to `size`.
    unsafe {
        ptr::copy(from, to, head);
        (head..head + body).step_by(PATTERN_BYTES).for_each(|at| block(from.add(at), to.add(at)));
        ptr::copy(from.add(head + body), to.add(head + body), size - head - body);
    }
}

pub unsafe fn fill(pattern: &[u8; PATTERN_BYTES], to: *mut u8, size: usize) {
    let (head, body) = head_and_body(to, size);
    let mut rotated = *pattern;
    rotated.rotate_left(head);
    // SAFETY: the three parts add up to `size`.
    unsafe {
        super::fill(pattern, to, head);
        (head..head + body).step_by(PATTERN_BYTES).for_each(|at| block(rotated.as_ptr(), to.add(at)));
        super::fill(&rotated, to.add(head + body), size - head - body);
    }
}

pub fn fence() {
    // SAFETY: every x86-64 CPU has SSE.
    unsafe { _mm_sfence() };
}
