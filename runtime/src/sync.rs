//! What the events and the scheduler synchronise with. Unit tests get Shuttle's versions, which explore interleavings.

#[cfg(not(test))]
pub use std::{sync::*, thread};

#[cfg(test)]
pub use shuttle::{sync::*, thread};
