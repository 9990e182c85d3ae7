//! The process's shared virtual memory, whose bounds a kernel's arguments don't tell.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

/// The end of each allocation, by its start.
static ENDS: RwLock<BTreeMap<u64, u64>> = RwLock::new(BTreeMap::new());

/// While it lives, accesses are checked against the bounds of an allocation.
pub struct Watched(u64);

impl Watched {
    pub fn new(addresses: Range<u64>) -> Watched {
        ENDS.write().unwrap_or_else(PoisonError::into_inner).insert(addresses.start, addresses.end);
        Watched(addresses.start)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        ENDS.write().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
    }
}

/// The allocation that an address is in, or just past.
pub(crate) fn around(address: u64) -> Option<Range<u64>> {
    let ends = ENDS.read().unwrap_or_else(PoisonError::into_inner);
    ends.range(..=address).next_back().filter(|(_, end)| address <= **end).map(|(&start, &end)| start..end)
}
