//! What a kernel knows of a pipe. `library/pipe.cl` reads it as an array of words.

use std::sync::atomic::AtomicU64;

/// The reading or the writing end. The host sets it up before a kernel runs, and collects `taken` afterwards.
#[derive(Default)]
#[repr(C, align(128))]
pub struct PipeEnd {
    /// The packets or free slots that work-items have claimed. Failed attempts may push it past `available`.
    pub taken: AtomicU64,
    /// Keeps the contended word away from those that are only read.
    pub padding: [u64; 15],
    pub available: AtomicU64,
    pub first_slot: AtomicU64,
    pub slots: u64,
    pub packet_bytes: u64,
    pub address: u64,
    pub is_written: u64,
}
