//! Large blocks that were freed a moment ago. Array libraries make and drop temporaries of one size all the time, and
//! Linux takes as long to clear fresh pages as a simple kernel takes to fill them.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Block;
use crate::fork::PerProcess;
use crate::{Lazy, host};

/// How long a block is kept at least; twice that at most.
const PATIENCE: Duration = Duration::from_millis(250);
const MOST_BLOCKS: usize = 16;

#[derive(Default)]
struct Spares {
    /// The oldest first.
    blocks: Vec<(Block, Instant)>,
    has_sweeper: bool,
}

fn spares() -> MutexGuard<'static, Spares> {
    static SPARES: Lazy<PerProcess<Mutex<Spares>>> = Lazy::new(PerProcess::new);
    SPARES.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
}

/// A block of about this size. If there is none, others are freed to make up for the one that will be allocated.
pub fn take(size: usize) -> Option<Block> {
    let mut spares = spares();
    let fits = |(block, _): &(Block, Instant)| (size..=size.saturating_add(size / 4)).contains(&block.size());
    if let Some(index) = spares.blocks.iter().rposition(fits) {
        return Some(spares.blocks.remove(index).0);
    }
    let mut freed = 0;
    while freed < size && !spares.blocks.is_empty() {
        freed += spares.blocks.remove(0).0.size();
    }
    None
}

pub fn keep(block: Block) {
    let mut spares = spares();
    let bytes = spares.blocks.iter().map(|(block, _)| block.size()).sum::<usize>() + block.size();
    if spares.blocks.len() == MOST_BLOCKS || bytes as u64 > *host::MEMORY / 16 {
        return;
    }
    if !spares.has_sweeper {
        let thread = std::thread::Builder::new().name("cranecl-sweep".to_owned()).stack_size(128 << 10);
        spares.has_sweeper = host::with_signals_blocked(|| thread.spawn(sweep)).is_ok();
    }
    if spares.has_sweeper {
        spares.blocks.push((block, Instant::now()));
    }
}

fn sweep() {
    loop {
        std::thread::sleep(PATIENCE);
        let mut spares = spares();
        spares.blocks.retain(|(_, since)| since.elapsed() < PATIENCE);
        if spares.blocks.is_empty() {
            spares.has_sweeper = false;
            return;
        }
    }
}
