//! Words a launch's faults, in the form of the compiler's diagnostics.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use cranecl_ir::{Site, Space};

use crate::findings::{FARTHEST, Finding};
use crate::objects::Size;
use crate::shadow::{AGENT_BITS, SEVERAL};
use crate::{Check, Findings, Kind, Touch, wild};

/// Further places are only counted.
const MOST_PLACES: usize = 5;
/// Longer lines are generated ones, and only their position is shown.
const LONGEST_LINE: usize = 2_000;

impl Kind {
    /// Faults of a later rank may well follow from those of an earlier one, and are left out beside them.
    fn rank(self) -> u8 {
        match self {
            Kind::Stray(_) | Kind::Wild { .. } => 0,
            Kind::Barrier => 1,
            Kind::Unwritten(_) | Kind::RaceWithWrite(_) | Kind::RaceWithRead(_) => 2,
        }
    }
}

impl Findings {
    pub(crate) fn report(&self, found: &BTreeMap<usize, Finding>) -> String {
        let found = found.iter().map(|(&number, &finding)| (&self.checked.checks[number], finding));
        let rank = found.clone().map(|(check, _)| check.kind.rank()).min();
        // Inlining, unrolling and vector types make many checks of one place.
        let place = |check: &Check| check.site.as_ref().map(|site| (site.file.name.clone(), site.line, site.column));
        let mut places: Vec<(&Check, Finding)> = Vec::new();
        for (check, finding) in found.filter(|(check, _)| Some(check.kind.rank()) == rank) {
            match places.iter_mut().find(|known| place(known.0) == place(check)) {
                Some(known) => known.1.count += finding.count,
                None => places.push((check, finding)),
            }
        }
        let mut text = String::new();
        for &(check, finding) in places.iter().take(MOST_PLACES) {
            text += &Renderer::plain().render(&self.diagnostic(check, finding)).replace('\0', " ");
            text.push('\n');
        }
        if places.len() > MOST_PLACES {
            text += &format!("note: there are faults at {} more places\n", places.len() - MOST_PLACES);
        }
        text
    }

    fn diagnostic<'a>(&'a self, check: &'a Check, finding: Finding) -> Vec<Group<'a>> {
        let (title, detail) = self.describe(check.kind, finding);
        let title = Level::ERROR.primary_title(format!("{title} in kernel `{}`", self.checked.name()));
        let mut group = show(Group::with_title(title), check.site.as_deref());
        let lines = [self.work_item(finding.id)].into_iter().chain(detail.lines().map(str::to_owned));
        group = group.elements(lines.map(|line| Level::NOTE.message(line)));
        if finding.count > 1 {
            group = group.element(Level::NOTE.message(format!("{} work-items fail here", finding.count)));
        }
        let note = |text: &'static str, site| show(Group::with_title(Level::NOTE.secondary_title(text)), site);
        let callers = std::iter::successors(check.site.as_deref(), |site| site.caller.as_deref()).skip(1);
        let mut groups: Vec<_> =
            [group].into_iter().chain(callers.map(|it| note("called from here", Some(it)))).collect();
        if let Kind::RaceWithWrite(_) = check.kind {
            let write = self.checked.checks.get((finding.other >> AGENT_BITS) as usize);
            groups.extend(write.and_then(|it| it.site.as_deref()).map(|it| note("the other write is here", Some(it))));
        }
        groups
    }

    /// A title, and lines on what the work-item did.
    fn describe(&self, kind: Kind, Finding { offset, other, .. }: Finding) -> (String, String) {
        let access = |touch| self.access(touch, offset);
        let race = |touch, verb| {
            let rival = match i64::from(other) & SEVERAL {
                SEVERAL => "several work-items".to_owned(),
                number => format!("the work-item with linear local id {number}"),
            };
            ("race on local memory".into(), format!("{}\n{rival} {verb} there with no barrier between", access(touch)))
        };
        match kind {
            Kind::Stray(touch) => {
                let (extent, noun) = (self.extent(touch.object), if touch.is_write { "write" } else { "read" });
                let is_inside = extent.size.is_none_or(|size| {
                    (-(extent.before as i64)..=size as i64 - i64::from(touch.bytes)).contains(&offset)
                });
                match () {
                    _ if !is_inside => (format!("out-of-bounds {noun}"), access(touch)),
                    _ if touch.is_write && extent.is_read_only => ("write to read-only memory".into(), access(touch)),
                    _ => (
                        format!("misaligned {noun}"),
                        format!("{}\nits type needs an alignment of {}", access(touch), touch.align),
                    ),
                }
            }
            Kind::Wild { bytes, is_write } => {
                let (noun, place) = (if is_write { "write" } else { "read" }, place(bytes, offset));
                let pointer = match other {
                    wild::NULL => "a null pointer".to_owned(),
                    u32::MAX => "a pointer that is 4 GiB or more from its allocation's end".to_owned(),
                    _ => format!("a pointer that is {} bytes from its allocation's end", other - wild::STRAYS),
                };
                (format!("out-of-bounds {noun}"), format!("it {noun}s {place} of {pointer}"))
            }
            Kind::Unwritten(touch) => (
                "read of uninitialised local memory".into(),
                format!("it uses what was read before anything had written it:\n{}", self.bytes(touch, offset)),
            ),
            Kind::RaceWithWrite(touch) => race(touch, "wrote"),
            Kind::RaceWithRead(touch) => race(touch, "read"),
            Kind::Barrier => (
                "barrier that only part of a work-group reaches".into(),
                format!("its count of passes is {offset}, and that of the first in its group is {other}"),
            ),
        }
    }

    fn access(&self, touch: Touch, offset: i64) -> String {
        format!("it {} {}", if touch.is_write { "writes" } else { "reads" }, self.bytes(touch, offset))
    }

    fn bytes(&self, touch: Touch, offset: i64) -> String {
        let (description, extent) = (&self.checked.objects[touch.object], self.extent(touch.object));
        let space = format!("{:?}", description.space).to_lowercase();
        let noun = if let Size::Argument(_) = description.size { "argument" } else { "variable" };
        let name =
            description.name.as_ref().map_or(format!("a {space} {noun}"), |name| format!("{space} {noun} `{name}`"));
        let size = match extent.size {
            Some(size) if extent.before > 0 => format!(", which has {size} bytes, and {} before them", extent.before),
            Some(0) if description.space != Space::Local => ", which is null".to_owned(),
            Some(size) => format!(", which has {size} bytes"),
            None => String::new(),
        };
        format!("{} of {name}{size}", place(touch.bytes, offset))
    }

    fn work_item(&self, id: [u64; 3]) -> String {
        let list = |[x, y, z]: [u64; 3]| format!("({x}, {y}, {z})");
        let index = |axis: usize| (id[axis].wrapping_sub(self.offset[axis]), u64::from(self.local_size[axis]));
        let local = [0, 1, 2].map(index).map(|(index, size)| index % size);
        let group = [0, 1, 2].map(index).map(|(index, size)| index / size);
        format!("work-item {}, local id {} in group {}", list(id), list(local), list(group))
    }
}

fn place(bytes: u32, offset: i64) -> String {
    let beyond = if offset.abs() == FARTHEST { " or beyond" } else { "" };
    format!("{bytes} byte{} at offset {offset}{beyond}", if bytes == 1 { "" } else { "s" })
}

fn show<'a>(group: Group<'a>, site: Option<&'a Site>) -> Group<'a> {
    let Some(Site { file, line, column, line_text, .. }) = site else { return group };
    let (line, start) = (*line as usize, *column as usize - 1);
    match line_text.get(start..).and_then(|rest| rest.chars().next()) {
        Some(first) if line_text.len() <= LONGEST_LINE => {
            let snippet = Snippet::source(&**line_text).line_start(line).path(&*file.name);
            group.element(snippet.annotation(AnnotationKind::Primary.span(start..start + first.len_utf8())))
        }
        _ => group.element(Origin::path(&*file.name).line(line).char_column(start + 1)),
    }
}
