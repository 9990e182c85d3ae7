//! The evaluator's memory, which refuses accesses that race, leave their object or read what was never written.

use super::program::{Binary, Space};
use crate::number::Scalar;

/// No buffer grows past this.
const LARGEST_BUFFER: usize = 1 << 20;

pub struct Object {
    pub space: Space,
    /// A private object has `size` of these for each work-item.
    pub bytes: Vec<u8>,
    size: usize,
    /// A buffer grows to what the kernel touches, so that it can end right there.
    filling: Option<(Scalar, u64)>,
    /// Kept only for memory that work-items share and write.
    history: Option<Vec<History>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// Updates of one kind commute.
    Atomic(Binary),
    /// An increment whose result is used.
    Draw,
}

/// Who touches memory, and when. An epoch ends at a barrier or with its work-group.
#[derive(Clone, Copy)]
pub struct Moment {
    pub group: u32,
    pub item: u32,
    pub epoch: u32,
}

#[derive(Clone, Copy, Default)]
struct History {
    groups: Option<Users>,
    items: Option<Users>,
    epoch: u32,
}

/// Those that have used a byte with nothing to order them.
#[derive(Clone, Copy)]
struct Users {
    /// None if there are several.
    only: Option<u32>,
    /// A mixture counts as a write.
    how: Use,
}

impl Users {
    fn admit(users: &mut Option<Users>, user: u32, how: Use) -> bool {
        let users = users.get_or_insert(Users { only: Some(user), how });
        users.only = users.only.filter(|&only| only == user);
        users.how = if users.how == how { how } else { Use::Write };
        users.only.is_some() || users.how != Use::Write
    }
}

impl Object {
    pub fn buffer(space: Space, scalar: Scalar, seed: u64, is_written: bool) -> Object {
        Object { space, bytes: Vec::new(), size: 0, filling: Some((scalar, seed)), history: is_written.then(Vec::new) }
    }

    pub fn array(space: Space, size: usize, bytes: Vec<u8>) -> Object {
        let history = (space == Space::Local).then(|| vec![History::default(); size]);
        Object { space, bytes, size, filling: None, history }
    }

    /// Makes sure that the object goes on to `end`.
    pub fn reach(&mut self, end: usize) -> Option<()> {
        if end > self.size {
            let (scalar, seed) = self.filling.filter(|_| end <= LARGEST_BUFFER)?;
            while self.bytes.len() < end {
                scalar.append(scalar.random(seed, self.bytes.len() >> scalar.bytes().ilog2()), &mut self.bytes);
            }
            self.size = self.bytes.len();
            if let Some(history) = &mut self.history {
                history.resize(self.size, History::default());
            }
        }
        Some(())
    }

    pub fn touch(&mut self, offset: usize, length: usize, how: Use, moment: Moment) -> Option<&mut [u8]> {
        self.reach(offset + length)?;
        for history in self.history.iter_mut().flat_map(|history| &mut history[offset..offset + length]) {
            let is_undefined = self.space == Space::Local && history.groups.is_none() && how != Use::Write;
            if history.epoch != moment.epoch {
                (history.epoch, history.items) = (moment.epoch, None);
            }
            let is_ordered = Users::admit(&mut history.groups, moment.group, how)
                && Users::admit(&mut history.items, moment.item, how);
            if is_undefined || !is_ordered {
                return None;
            }
        }
        let start = offset + if self.space == Space::Private { moment.item as usize * self.size } else { 0 };
        Some(&mut self.bytes[start..start + length])
    }
}
