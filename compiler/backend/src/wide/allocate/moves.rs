//! Orders the moves on an edge, which must act as if they all happened at once.

use rustc_hash::FxHashMap;

use super::{Place, Step};
use crate::wide::machine::{Class, Shape, members};

#[derive(Clone, Copy)]
pub struct Move {
    pub shape: Shape,
    pub from: Place,
    pub to: Place,
}

struct Sequence<'a> {
    steps: &'a mut Vec<Step>,
    classes: [u64; 3],
    /// The registers that have their final values.
    settled: u64,
    /// How many pending moves read each place.
    readers: FxHashMap<Place, u32>,
    written: u64,
}

/// Appends the steps, and returns the registers that they write. `live` registers matter after the moves.
pub fn order_moves(moves: &mut [Move], live: u64, classes: [u64; 3], steps: &mut Vec<Step>) -> u64 {
    if moves.is_empty() {
        return 0;
    }
    let mut sequence = Sequence { steps, classes, settled: live, readers: FxHashMap::default(), written: 0 };
    let mut writers = FxHashMap::default();
    for (at, step) in moves.iter().enumerate() {
        *sequence.readers.entry(step.from).or_default() += 1;
        writers.insert(step.to, at);
        sequence.settled &= !bit(step.to);
    }
    // Loads come last, so that their registers can serve copies from memory to memory until then.
    let mut ready: [Vec<usize>; 2] = Default::default();
    let turn = |step: &Move| usize::from(bit(step.to) != 0 && bit(step.from) == 0);
    for (at, step) in moves.iter().enumerate().filter(|(_, step)| !sequence.readers.contains_key(&step.to)) {
        ready[turn(step)].push(at);
    }
    let mut unfinished = 0;
    while !writers.is_empty() {
        let (at, freed) = match ready[0].pop().or_else(|| ready[1].pop()) {
            Some(at) => (at, moves[at].from),
            None => {
                // Only cycles are left. One source steps aside, and its move then closes the cycle.
                while !writers.contains_key(&moves[unfinished].to) {
                    unfinished += 1;
                }
                let Move { shape, from, .. } = moves[unfinished];
                let aside = sequence.spare(shape.class).unwrap_or(Place::Scratch(0));
                sequence.copy(shape, from, aside);
                sequence.readers.remove(&from);
                sequence.readers.insert(aside, 1);
                moves[unfinished].from = aside;
                ready[0].push(writers[&from]);
                continue;
            }
        };
        sequence.copy(moves[at].shape, freed, moves[at].to);
        sequence.settled |= bit(moves[at].to);
        writers.remove(&moves[at].to);
        let readers = sequence.readers.get_mut(&freed).expect("this move read it");
        *readers -= 1;
        if *readers == 0 {
            sequence.readers.remove(&freed);
            if let Some(&writer) = writers.get(&freed) {
                ready[turn(&moves[writer])].push(writer);
            }
        }
    }
    sequence.written
}

fn bit(place: Place) -> u64 {
    if let Place::Register(register) = place { 1 << register } else { 0 }
}

impl Sequence<'_> {
    fn spare(&self, class: Class) -> Option<Place> {
        let unsettled = members(self.classes[class as usize] & !self.settled);
        unsettled.map(Place::Register).find(|place| !self.readers.contains_key(place))
    }

    fn copy(&mut self, shape: Shape, from: Place, to: Place) {
        if bit(from) | bit(to) != 0 {
            self.written |= bit(to);
            return self.steps.push(Step::Move { shape, from, to });
        }
        if let Some(spare) = self.spare(shape.class) {
            self.copy(shape, from, spare);
            return self.copy(shape, spare, to);
        }
        let borrowed = Place::Register(self.classes[shape.class as usize].trailing_zeros() as u8);
        let whole = Shape { bytes: u8::MAX, ..shape };
        self.copy(whole, borrowed, Place::Scratch(1));
        self.copy(shape, from, borrowed);
        self.copy(shape, borrowed, to);
        self.copy(whole, Place::Scratch(1), borrowed);
    }
}
