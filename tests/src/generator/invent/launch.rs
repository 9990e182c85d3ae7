//! The launches: their ranges, and arguments that sometimes stay the same and sometimes change.

use fastrand::Rng;
use smallvec::smallvec;

use super::Inventor;
use crate::generator::program::*;

/// What a kernel takes a parameter for.
#[derive(Clone, Copy)]
pub enum Role {
    /// At least the range's extent along x.
    Width,
    /// Where bounds checks fail, often within the range.
    Limit,
    Few,
    Power,
    /// Just below where 32-bit integers wrap.
    Wrap,
    Data,
    Memory,
}

impl Inventor {
    pub(super) fn choose_ranges(&mut self) {
        let dimensions = self.pick(&[1, 1, 1, 2, 2, 3]);
        let mut launch = self.range(dimensions);
        for _ in 0..self.pick(&[1, 2, 3, 4]) {
            self.program.launches.push(launch.clone());
            if self.percent(35) {
                launch = self.range(dimensions);
            }
        }
    }

    fn range(&mut self, dimensions: usize) -> Launch {
        if self.features.rows {
            let global = [0, 1, 2]
                .map(|d| if d < dimensions { self.pick(&[1, 1, 1, 2, 3 + 14 * usize::from(d == 0)]) } else { 1 });
            let local = self.features.groups.then_some(global);
            return Launch {
                dimensions,
                global,
                local,
                offset: [0; 3],
                bindings: Vec::new(),
                is_fenced: self.percent(50),
            };
        }
        let most_items = self.pick(&[64, 256, 256, 1024, 4096]) * 8 / (8 + self.budget);
        let (mut local, mut global, mut offset) = ([1; 3], [1; 3], [0; 3]);
        let (is_round, has_offset) = (self.percent(60), self.features.far_offsets || self.percent(20));
        for d in 0..dimensions {
            local[d] = match (d, is_round) {
                (0, true) if dimensions == 1 => self.pick(&[4, 16, 32, 64, 64, 128, 256]),
                (0, true) => self.pick(&[1, 4, 8, 16, 16, 32, 64]),
                (0, false) => self.random.usize(1..140 / dimensions / dimensions),
                (_, true) => self.pick(&[1, 2, 4, 8, 16]),
                (_, false) => self.random.usize(1..8),
            };
            local[d] = local[d].min(256 / local[..d].iter().product::<usize>());
            if has_offset {
                let far = if self.features.far_offsets { self.pick(&[1 << 31, 1 << 32, 1 << 33]) - 40 } else { 0 };
                offset[d] = far + self.random.usize(..if d == 0 { 40 } else { 4 });
            }
        }
        let mut groups = (most_items / local.iter().product::<usize>()).clamp(2, 64);
        for d in 0..dimensions {
            let count = self.random.usize(1..=groups.min(if d + 1 < dimensions { 8 } else { 64 }));
            (global[d], groups) = (local[d] * count, groups / count);
        }
        let has_local = self.features.groups || self.percent(50);
        if (self.features.modern || !has_local) && self.percent(30) {
            (0..dimensions).for_each(|d| global[d] += self.random.usize(..local[d]));
        }
        let local = has_local.then_some(local);
        Launch { dimensions, global, local, offset, bindings: Vec::new(), is_fenced: self.percent(50) }
    }

    pub(super) fn bind_arguments(&mut self) {
        let mut launches = std::mem::take(&mut self.program.launches);
        let mut previous: Option<Launch> = None;
        for launch in &mut launches {
            let kept = previous.filter(|previous| previous.global == launch.global);
            let changes = self.pick(&[0, 0, 25, 100]);
            for (place, (variable, role)) in self.parameters.clone().into_iter().enumerate() {
                let binding = match &kept {
                    Some(kept) if !matches!(role, Role::Memory) && !self.percent(changes) => {
                        kept.bindings[place].clone()
                    }
                    _ => self.binding(variable, role, launch),
                };
                launch.bindings.push(binding);
            }
            previous = Some(launch.clone());
        }
        self.program.launches = launches;
    }

    fn binding(&mut self, variable: usize, role: Role, launch: &Launch) -> Binding {
        let (seed, extent) = (self.random.u64(..1000), launch.global[0] + launch.offset[0] % (1 << 16) % 40);
        let number = match role {
            Role::Memory => return Binding::Memory { seed },
            Role::Data => {
                let ty = self.name(variable).ty;
                return Binding::Value((0..ty.width).map(|index| ty.scalar.random(seed, index)).collect());
            }
            Role::Width => extent + self.pick(&[0, 0, 0, 1, 3, 16]),
            Role::Limit if self.percent(30) => extent,
            Role::Limit if self.percent(50) => extent.saturating_sub(self.random.usize(..20)).max(1),
            Role::Limit => self.random.usize(1..=extent + 8),
            Role::Few => self.random.usize(..9),
            Role::Power => 1 << self.random.usize(..7),
            Role::Wrap => self.pick(&[1 << 31, 1 << 32]) - self.random.usize(1..=extent + 4),
        };
        Binding::Value(smallvec![number as u64])
    }
}

/// Passes one buffer for two parameters in some launch, if two have the same type. That may well make a race.
pub fn overlap_buffers(program: &mut Program, random: &mut Rng) -> bool {
    let parameters = &program.kernel().parameters;
    let written = |&variable: &usize| match program.variables[variable].kind {
        Kind::Buffer { space: Space::Global, element, is_written } => Some((element, is_written)),
        _ => None,
    };
    let mut pairs = Vec::new();
    for (place, later) in parameters.iter().enumerate() {
        let suits = |earlier: &&usize| written(earlier).zip(written(later)).is_some_and(|(a, b)| a.0 == b.0 && a.1);
        pairs.extend(parameters[..place].iter().filter(suits).map(|&earlier| (earlier, place)));
    }
    let Some((variable, place)) = random.choice(pairs) else { return false };
    let (launch, offset) = (random.usize(..program.launches.len()), random.choice([0, 0, 0, 128, 4096]).unwrap());
    program.launches[launch].bindings[place] = Binding::Within { variable, offset };
    true
}
