//! Finds the cheapest instructions for a shuffle whose picks are constant.

use cranelift_codegen::ir::{Type, Value};
use smallvec::SmallVec;

use super::{Selector, lane_bytes};
use crate::intrinsic::ANY;
use crate::wide::machine::{Instruction, Shape, Virtual};
use crate::wide::opcode as x86;

/// Where each lane of a whole register comes from. The second source's lanes are numbered after the first's.
#[derive(Clone)]
struct Pattern {
    lane: u32,
    picks: SmallVec<[u8; 32]>,
}

/// A value of the function, which may be a load to fold, or a step on the way.
#[derive(Clone, Copy)]
enum Source {
    Value(Value),
    Register(Virtual),
}

impl Pattern {
    fn count(&self) -> u8 {
        self.picks.len() as u8
    }

    fn bytes(&self) -> u32 {
        self.lane * u32::from(self.count())
    }

    /// Each lane that matters, with its pick.
    fn known(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..).zip(self.picks.iter().copied()).filter(|&(_, pick)| pick != ANY)
    }

    fn is(&self, expected: impl Fn(u8) -> u8) -> bool {
        self.known().all(|(at, pick)| pick == expected(at))
    }

    fn map(&self, change: impl Fn(u8, u8) -> u8) -> Pattern {
        let picks = (0..).zip(&self.picks).map(|(at, &pick)| if pick == ANY { ANY } else { change(at, pick) });
        Pattern { lane: self.lane, picks: picks.collect() }
    }

    fn exchanged(&self) -> Pattern {
        self.map(|_, pick| pick ^ self.count())
    }

    /// The same shuffle in lanes of another size.
    fn in_lanes_of(&self, lane: u32) -> Option<Pattern> {
        if lane <= self.lane {
            let ratio = (self.lane / lane) as u8;
            let parts = |&pick: &u8| (0..ratio).map(move |part| if pick == ANY { ANY } else { pick * ratio + part });
            return Some(Pattern { lane, picks: self.picks.iter().flat_map(parts).collect() });
        }
        let ratio = (lane / self.lane) as u8;
        let mut picks = SmallVec::from_elem(ANY, (self.bytes() / lane) as usize);
        let fits = self
            .known()
            .all(|(at, pick)| pick % ratio == at % ratio && agree(&mut picks[usize::from(at / ratio)], pick / ratio));
        fits.then_some(Pattern { lane, picks })
    }

    fn stays_within(&self, bytes: u32) -> bool {
        let span = (bytes / self.lane) as u8;
        self.known().all(|(at, pick)| pick % self.count() / span == at / span)
    }

    /// The shuffle of 16 bytes that each 16 bytes undergo, if there is one.
    fn repeated(&self) -> Option<Pattern> {
        let span = (16 / self.lane) as u8;
        let mut picks = SmallVec::from_elem(ANY, span.into());
        let local = |pick: u8| pick % span + pick / self.count() * span;
        let fits = self.stays_within(16)
            && self.known().all(|(at, pick)| agree(&mut picks[usize::from(at % span)], local(pick)));
        fits.then_some(Pattern { lane: self.lane, picks })
    }

    /// The amount, if this takes a run of lanes from the two sources side by side.
    fn slide(&self) -> Option<u8> {
        let (at, pick) = self.known().next()?;
        pick.checked_sub(at).filter(|&by| by < self.count() && self.is(|at| at + by))
    }

    /// Whether lanes come from the first source in the lower half of each run of `span`, and else from the second.
    fn alternates(&self, span: u8) -> bool {
        self.known().all(|(at, pick)| (pick >= self.count()) == (at % span >= span / 2))
    }

    /// A field of `bits` for each lane, with the low bits of its pick.
    fn immediate(&self, bits: u8) -> u8 {
        self.known().map(|(at, pick)| (pick % (1 << bits)) << (at * bits)).sum()
    }

    /// A bit for each lane that comes from the second source.
    fn second_lanes(&self) -> u32 {
        self.known().map(|(at, pick)| u32::from(pick >= self.count()) << at).sum()
    }
}

fn agree(known: &mut u8, pick: u8) -> bool {
    [ANY, pick].contains(&std::mem::replace(known, pick))
}

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, a: Value, b: Value, picks: &[u8]) -> Instruction {
        let (lane, lanes) = (lane_bytes(self.ty(a)), self.ty(a).lane_count() as u8);
        let count = lanes.max(picks.len() as u8).max(16 / lane as u8);
        let second = if a == b { 0 } else { count };
        let placed = picks.iter().map(|&pick| if pick == ANY || pick < lanes { pick } else { pick - lanes + second });
        let picks = placed.chain(std::iter::repeat(ANY)).take(count.into()).collect();
        self.rearrange(Source::Value(a), Source::Value(b), Pattern { lane, picks })
    }

    /// AVX2's truncation of 32 bytes.
    pub(super) fn truncate_by_shuffles(&mut self, a: Value, to: Type) -> Instruction {
        let (lane, ratio) = (lane_bytes(to), (32 / to.bytes()) as u8);
        let (count, per_half) = ((32 / lane) as u8, to.lane_count() as u8 / 2);
        let packed = |at: u8| {
            if at % (count / 2) < per_half { at / (count / 2) * (count / 2) + at % (count / 2) * ratio } else { ANY }
        };
        let packed = self.step(Source::Value(a), Pattern { lane, picks: (0..count).map(packed).collect() });
        self.rearrange_one(
            packed,
            Pattern {
                lane: to.bytes() / 2,
                picks: (0..2 * ratio).map(|at| [0, ratio, ANY][usize::from(at.min(2))]).collect(),
            },
        )
    }

    fn rearrange(&mut self, a: Source, b: Source, pattern: Pattern) -> Instruction {
        let (size, count) = (pattern.bytes(), pattern.count());
        if pattern.known().all(|(_, pick)| pick < count) {
            return self.rearrange_one(a, pattern);
        } else if pattern.known().all(|(_, pick)| pick >= count) {
            return self.rearrange_one(b, pattern.exchanged());
        } else if pattern.known().all(|(at, pick)| pick % count == at) {
            return self.blend_constant(a, b, &pattern);
        } else if let Some(found) =
            self.fixed_form(a, b, &pattern).or_else(|| self.fixed_form(b, a, &pattern.exchanged()))
        {
            return found;
        } else if self.has_evex
            && let Some(pattern) = pattern.in_lanes_of(4).or_else(|| pattern.in_lanes_of(2))
        {
            let (opcode, index) = (x86::permute_two(pattern.lane), self.index(&pattern));
            return self.of_source(opcode, size, b).first(self.source_register(a)).second(index);
        }

        // If no place is needed from both sources, they can meet first.
        let mut places = Pattern { lane: pattern.lane, picks: SmallVec::from_elem(ANY, count.into()) };
        let stays = |side: u8| pattern.known().all(|(at, pick)| pick / count != side || pick % count == at);
        let met = if stays(0) || stays(1) {
            None
        } else if pattern.known().all(|(_, pick)| agree(&mut places.picks[usize::from(pick % count)], pick)) {
            Some((self.blend_constant(a, b, &places), pattern.map(|_, pick| pick % count)))
        } else {
            self.meet_within_halves(a, b, &pattern).or_else(|| self.meet_as_halves(a, b, &pattern))
        };
        if let Some((first, rest)) = met {
            let both = self.value_of(Shape::vector(size), first);
            return self.rearrange_one(Source::Register(both), rest);
        }
        let a = self.step(a, pattern.map(|_, pick| if pick < count { pick } else { ANY }));
        let b = self.step(b, pattern.map(|_, pick| if pick < count { ANY } else { pick - count }));
        self.blend_constant(a, b, &pattern)
    }

    /// A `shufps` that gathers all words that are needed, and what is left to do after it.
    fn meet_within_halves(&mut self, a: Source, b: Source, pattern: &Pattern) -> Option<(Instruction, Pattern)> {
        let words = pattern.in_lanes_of(4)?;
        let (count, mut chosen) = (words.count(), [ANY; 4]);
        let mut rest = words.clone();
        for (at, pick) in words.known() {
            let first = if pick < count { 0 } else { 2 };
            let place = (first..first + 2).find(|&place| [ANY, pick % 4].contains(&chosen[usize::from(place)]))?;
            chosen[usize::from(place)] = pick % 4;
            rest.picks[usize::from(at)] = pick % count / 4 * 4 + place;
        }
        let immediate = Pattern { lane: 4, picks: chosen.as_slice().into() }.immediate(2);
        Some((self.of_sources(x86::SHUFPS, pattern.bytes(), a, b).immediate(immediate), rest))
    }

    /// Joins one half of each source, if nothing else is needed, and gives what is left to do after it.
    fn meet_as_halves(&mut self, a: Source, b: Source, pattern: &Pattern) -> Option<(Instruction, Pattern)> {
        let (count, mut halves) = (pattern.count(), [ANY; 2]);
        let fits = pattern.known().all(|(_, pick)| agree(&mut halves[usize::from(pick / count)], pick / (count / 2)));
        let joined =
            Some(Pattern { lane: 16, picks: halves.as_slice().into() }).filter(|_| fits && pattern.bytes() == 32)?;
        Some((self.rearrange(a, b, joined), pattern.map(|_, pick| pick % (count / 2) + pick / count * count / 2)))
    }

    /// An instruction with two sources and no index.
    fn fixed_form(&mut self, a: Source, b: Source, pattern: &Pattern) -> Option<Instruction> {
        let size = pattern.bytes();
        let in_lanes = |lane: u32| pattern.in_lanes_of(lane);
        let unpacking = || {
            [8, 4, 2, 1].into_iter().filter(|&lane| lane >= pattern.lane).find_map(|lane| {
                let local = in_lanes(lane)?.repeated()?;
                let is_unpacked =
                    |&side: &u8| local.is(|at| side * local.count() / 2 + at / 2 + at % 2 * local.count());
                [0, 1].into_iter().find(is_unpacked).map(|side| (x86::unpack(lane, side == 1), 0))
            })
        };
        let local = pattern.repeated();
        let (opcode, immediate) = if let Some(found) = local.as_ref().and_then(|_| unpacking()) {
            found
        } else if let Some(words) =
            local.as_ref().and_then(|local| local.in_lanes_of(4)).filter(|words| words.alternates(4))
        {
            (x86::SHUFPS, words.immediate(2))
        } else if let Some(longs) = in_lanes(8).filter(|longs| longs.alternates(2) && longs.stays_within(16)) {
            (x86::SHUFPD, longs.immediate(1))
        } else if let Some(by) = local.and_then(|local| local.slide()) {
            return Some(self.of_sources(x86::PALIGNR, size, b, a).immediate(by * pattern.lane as u8));
        } else if let Some(parts) = in_lanes(16) {
            match size {
                _ if parts.is(|at| if at < parts.count() / 2 { at } else { at + parts.count() / 2 }) => {
                    (x86::insert_part(size / 2), 1)
                }
                32 if !self.has_evex => (x86::PERM2I128, parts.immediate(4)),
                _ if parts.alternates(parts.count()) => (x86::SHUFI32X4, parts.immediate(size as u8 / 32)),
                _ => return None,
            }
        } else {
            let by = in_lanes(4).filter(|_| self.has_evex)?.slide()?;
            return Some(self.of_sources(x86::ALIGND, size, b, a).immediate(by));
        };
        Some(self.of_sources(opcode, size, a, b).immediate(immediate))
    }

    /// Takes each lane from its own place in the source that the pattern names.
    fn blend_constant(&mut self, a: Source, b: Source, pattern: &Pattern) -> Instruction {
        let (size, count) = (pattern.bytes(), pattern.count());
        let pattern = pattern.map(|at, pick| at + pick / count * count);
        let pattern = pattern.in_lanes_of(4).unwrap_or(pattern);
        let (lane, second_lanes) = (pattern.lane, pattern.second_lanes());
        if self.has_evex {
            self.of_sources(x86::blend_by_mask(lane), size, a, b).mask(self.mask_constant(second_lanes as u16))
        } else if lane == 4 {
            self.of_sources(x86::BLENDD, size, a, b).immediate(second_lanes as u8)
        } else {
            let signs: Vec<u8> = (0..size).map(|byte| ((second_lanes >> (byte / lane)) << 7) as u8).collect();
            self.of_sources(x86::blend_by_signs(1), size, a, b).mask(self.constant(Shape::vector(size), &signs))
        }
    }

    fn rearrange_one(&mut self, a: Source, pattern: Pattern) -> Instruction {
        let size = pattern.bytes();
        let in_lanes = |lane: u32| pattern.in_lanes_of(lane);
        if pattern.is(|at| at) {
            return Instruction::copy(self.source_register(a));
        }
        let lowest =
            [pattern.lane.min(8), 8].into_iter().find(|&lane| in_lanes(lane).is_some_and(|lanes| lanes.is(|_| 0)));
        if let Some(lane) = lowest {
            self.of_source(x86::broadcast(lane), size, a)
        } else if let Some(words) = in_lanes(4).and_then(|words| words.repeated()) {
            self.of_source(x86::PSHUFD, size, a).immediate(words.immediate(2))
        } else if let Some(longs) = in_lanes(8).filter(|_| size == 32) {
            self.of_source(x86::PERMQ, size, a).immediate(longs.immediate(2))
        } else if let Some(parts) = in_lanes(16) {
            let a = self.source_register(a);
            x86::SHUFI32X4.sized(size).second(a).last(a).immediate(parts.immediate(2))
        } else if pattern.stays_within(16) {
            let bytes = in_lanes(1).expect("any lane splits").map(|_, pick| pick % 16);
            x86::PSHUFB.sized(size).second(self.source_register(a)).last(self.index(&bytes))
        } else {
            let pattern = in_lanes(4).unwrap_or_else(|| pattern.clone());
            self.of_source(x86::permute(pattern.lane), size, a).second(self.index(&pattern))
        }
    }

    fn step(&mut self, a: Source, pattern: Pattern) -> Source {
        let shape = Shape::vector(pattern.bytes());
        let instruction = self.rearrange_one(a, pattern);
        Source::Register(self.value_of(shape, instruction))
    }

    fn index(&mut self, pattern: &Pattern) -> Virtual {
        let mut bytes = [0; 64];
        pattern.known().for_each(|(at, pick)| bytes[usize::from(at) * pattern.lane as usize] = pick);
        self.constant(Shape::vector(pattern.bytes()), &bytes[..pattern.bytes() as usize])
    }

    fn source_register(&mut self, source: Source) -> Virtual {
        match source {
            Source::Value(value) => self.register(value),
            Source::Register(register) => register,
        }
    }

    fn of_source(&mut self, opcode: x86::Opcode, size: u32, source: Source) -> Instruction {
        match source {
            Source::Value(value) => self.on(opcode, size, value),
            Source::Register(register) => opcode.sized(size).last(register),
        }
    }

    fn of_sources(&mut self, opcode: x86::Opcode, size: u32, a: Source, b: Source) -> Instruction {
        self.of_source(opcode, size, b).second(self.source_register(a))
    }
}
