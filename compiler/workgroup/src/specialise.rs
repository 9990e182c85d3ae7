//! Puts what is known of a launch into a kernel.
//!
//! Afterwards a work-item has two coordinates: [`Query::LocalId`], and the [`Query::GroupId`] of its group. Where
//! groups are merged, the whole range is group 0.

use cranecl_ir::{Binary, Compare, Function, Op, Query, Resolver, Statement, Target, Type, Value};
use cranecl_opt::{Builder, Environment, Facts, FactsTable, Linear, Unrolling, promote, rewrite};

use crate::survey::Role;
use crate::{LaneChoice, Request, Tuning, block};

/// The work-items that one call of the kernel's stages covers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub is_merged: bool,
    /// Known unless groups are merged.
    pub extent: [Option<u64>; 3],
    /// The sample's extent.
    pub typical: [u64; 3],
    /// Whether all work-items are numbered along the first dimension, so that sub-groups are runs of lanes.
    is_flat: bool,
    /// Whether a range of one dimension is run as rows and planes.
    pub is_reshaped: bool,
}

impl Group {
    pub fn of(request: &Request) -> Group {
        let (survey, is_merged) = (request.survey, request.sample[block::IS_MERGED] != 0);
        let first = if is_merged { block::GLOBAL_SIZE } else { block::LOCAL_SIZE };
        let typical = [0, 1, 2].map(|axis| request.sample[first + axis]);
        if survey.uses_sub_groups && !typical[0].is_multiple_of(survey.sub_group_size.into()) {
            let typical = [typical.iter().product(), 1, 1];
            return Group { is_merged, extent: typical.map(Some), typical, is_flat: true, is_reshaped: false };
        }
        Group {
            is_merged,
            extent: [0, 1, 2].map(|axis| request.word(first + axis)),
            typical,
            is_flat: false,
            is_reshaped: false,
        }
    }

    /// Leaves out the work-items that a kernel sends home at once, since its range was rounded up to whole groups.
    fn trimmed(self, function: &Function, facts: &FactsTable) -> Option<Group> {
        let (mut body, mut pending, mut extent) = (&function.body[..], Vec::new(), self.extent);
        let has_effect =
            |it: &&Statement| !matches!(it, Statement::Instruction(value) if !function.op(*value).has_effect());
        while let [Statement::If(branch)] = body.iter().filter(has_effect).collect::<Vec<_>>()[..] {
            let truth = branch.otherwise.body.is_empty();
            if !truth && !branch.then.body.is_empty() {
                break;
            }
            pending.push((branch.condition, truth));
            body = if truth { &branch.then.body } else { &branch.otherwise.body };
        }
        for _ in 0..16 {
            let Some((condition, truth)) = pending.pop() else { break };
            let (low, high, is_strict) = match (function.op(condition), truth) {
                (Op::Binary(Binary::And, a, b), true) | (Op::Binary(Binary::Or, a, b), false) => {
                    pending.extend([(a, truth), (b, truth)]);
                    continue;
                }
                (Op::Compare(op @ (Compare::SLt | Compare::SLe), a, b), true) => (a, b, op == Compare::SLt),
                (Op::Compare(op @ (Compare::SLt | Compare::SLe), a, b), false) => (b, a, op == Compare::SLe),
                _ => continue,
            };
            let [low, high] = [low, high].map(|side| Linear::of(function, facts, side, 64, &|_| true).0);
            if !low.is_far_from_wrapping(function, facts) || !high.is_far_from_wrapping(function, facts) {
                continue;
            }
            let excess = low.minus(&high);
            if let [(id, 1)] = excess.terms[..]
                && let (Op::Query(Query::LocalId(axis)), -0x4000_0000..0) = (function.op(id), excess.constant)
            {
                let known = &mut extent[usize::from(axis)];
                *known = known.map(|size| size.min(excess.constant.unsigned_abs() + u64::from(!is_strict)));
            }
        }
        let typical = [0, 1, 2].map(|axis| extent[axis].unwrap_or(self.typical[axis]));
        (self.is_merged && !self.is_reshaped && extent != self.extent).then_some(Group { extent, typical, ..self })
    }

    /// Gives a kernel that takes its id apart by division the dimensions that it has in mind. Then neighbours in a row
    /// are known to be neighbours in memory.
    fn reshaped(self, function: &Function, facts: &FactsTable) -> Option<Group> {
        let extent = [self.extent[0]?, self.extent[1]?, self.extent[2]?];
        let axis = usize::from(self.is_reshaped);
        if !self.is_merged || extent[axis + 1..].iter().any(|&size| size > 1) || extent[axis] > block::SMALL_ID {
            return None;
        }
        let mut least = None;
        Statement::walk(&function.body, &mut |statement| {
            let &Statement::Instruction(value) = statement else { return };
            let Op::Binary(Binary::UDiv | Binary::URem, id, divisor) = function.op(value) else { return };
            let sum = Linear::of(function, facts, id, 64, &|_| true).0;
            let is_id = matches!(sum.terms[..], [(id, 1)] if function.op(id) == Op::Query(Query::LocalId(axis as u8)));
            let width =
                function.as_constant(divisor).filter(|&width| is_id && sum.constant == 0 && width <= extent[axis] / 2);
            least = least.into_iter().chain(width).min();
        });
        let mut typical = extent;
        (typical[axis], typical[axis + 1]) = (least?, extent[axis].div_ceil(least?));
        Some(Group { extent: typical.map(Some), typical, is_reshaped: true, ..self })
    }
}

pub(crate) fn specialise(request: &Request, group: Group) -> Result<(Function, FactsTable, Group), String> {
    let (mut function, mut facts) = rewrite(&request.survey.function, &Launch { request, group, is_first: true })?;
    let better = || group.trimmed(&function, &facts).or_else(|| group.reshaped(&function, &facts));
    if let Some(better) = request.tuning.has_interior.then(better).flatten() {
        return specialise(request, better);
    }
    while promote(&mut function) {
        (function, facts) = simplify(request, group, &function)?;
    }
    Ok((function, facts, group))
}

/// Optimises a kernel that is already specialised.
pub(crate) fn simplify(request: &Request, group: Group, function: &Function) -> Result<(Function, FactsTable), String> {
    rewrite(function, &Launch { request, group, is_first: false })
}

/// The word that answers a query.
pub(crate) fn word_of(query: Query) -> Option<usize> {
    Some(match query {
        Query::Dimensions => block::DIMENSIONS,
        Query::GlobalOffset(axis) => block::OFFSET + usize::from(axis),
        Query::GlobalSize(axis) => block::GLOBAL_SIZE + usize::from(axis),
        Query::EnqueuedLocalSize(axis) => block::ENQUEUED_LOCAL_SIZE + usize::from(axis),
        Query::LocalSize(axis) => block::LOCAL_SIZE + usize::from(axis),
        _ => return None,
    })
}

/// What holds for one of the words that give sizes, counts and offsets.
pub(crate) fn facts_of_word(request: &Request, word: usize) -> Facts {
    let is_size =
        !(block::OFFSET..block::GLOBAL_SIZE).contains(&word) && !(block::FIRST_GROUP..block::GROUPS).contains(&word);
    match request.word(word) {
        Some(known) => Facts::exactly(known as i64),
        None if request.sample[block::HAS_SMALL_IDS] != 0 => Facts::between(is_size.into(), block::SMALL_ID as i64),
        None => Facts::any(Type::I64),
    }
}

/// What holds for a work-item's or a group's coordinate.
pub(crate) fn facts_of_id(request: &Request, group: Group, query: Query) -> Facts {
    let below = |end: Facts| if end.is_natural() { Facts::between(0, end.max - 1) } else { Facts::any(Type::I64) };
    match query {
        Query::LocalId(axis) => below(match group.extent[usize::from(axis)] {
            Some(extent) => Facts::exactly(extent as i64),
            None => facts_of_word(request, block::GLOBAL_SIZE + usize::from(axis)),
        }),
        Query::GroupId(axis) => {
            let size = request.sample[block::ENQUEUED_LOCAL_SIZE + usize::from(axis)];
            let items = facts_of_word(request, block::GLOBAL_SIZE + usize::from(axis));
            below(Facts { max: (items.max as u64).div_ceil(size) as i64, ..items })
        }
        _ => Facts::any(Type::I64),
    }
}

struct Launch<'a> {
    request: &'a Request<'a>,
    group: Group,
    /// Whether queries still have their source's meaning.
    is_first: bool,
}

impl Environment for Launch<'_> {
    fn names(&self) -> &dyn Resolver {
        self.request.names
    }

    fn target(&self) -> Target {
        self.request.target
    }

    fn unrolling(&self) -> Unrolling {
        let Tuning { unrolling, lanes, .. } = self.request.tuning;
        if lanes == LaneChoice::Rounds { Unrolling { partial: 0, ..unrolling } } else { unrolling }
    }

    fn parameter(&self, index: usize) -> Option<u64> {
        let is_number = matches!(self.request.survey.roles[index], Role::Number | Role::Sampler);
        self.request.word(block::PARAMETERS + index).filter(|_| is_number)
    }

    fn pointee(&self, index: usize, offset: i64, ty: Type) -> Option<u64> {
        let place = (index, usize::try_from(offset).ok()?, ty.bytes() as usize);
        self.request
            .word(self.request.survey.excerpts.iter().find(|it| (it.parameter, it.offset, it.bytes) == place)?.word)
    }

    fn guard(&self, builder: &mut Builder) -> Option<Value> {
        let items = self.request.sample[block::GLOBAL_SIZE];
        (self.is_first && self.group.is_reshaped && self.group.typical.iter().product::<u64>() > items).then(|| {
            let index = self.index(builder, 0);
            builder.compare_with(Compare::ULt, index, items as i64)
        })
    }

    fn query(&self, builder: &mut Builder, query: Query, ty: Type) -> Value {
        let size = |word: usize, axis: u8| self.request.sample[word + usize::from(axis)] as i64;
        match query {
            _ if !self.is_first => self.basic(builder, query, ty),
            Query::SubGroupSize => builder.int(ty, self.request.survey.sub_group_size.into()),
            Query::GlobalId(axis) => {
                let (index, offset) = (self.index(builder, axis), self.basic(builder, Query::GlobalOffset(axis), ty));
                builder.binary(Binary::Add, index, offset)
            }
            Query::LocalId(axis) | Query::GroupId(axis) if self.group.is_merged => {
                let op = if query == Query::LocalId(axis) { Binary::URem } else { Binary::UDiv };
                let index = self.index(builder, axis);
                builder.binary_with(op, index, size(block::ENQUEUED_LOCAL_SIZE, axis))
            }
            Query::LocalId(axis) if self.group.is_flat => {
                let number = self.basic(builder, Query::LocalId(0), ty);
                let row = builder.binary_with(
                    Binary::UDiv,
                    number,
                    (0..axis).map(|it| size(block::LOCAL_SIZE, it)).product(),
                );
                builder.binary_with(Binary::URem, row, size(block::LOCAL_SIZE, axis))
            }
            Query::GroupCount(axis) => {
                let items = self.basic(builder, Query::GlobalSize(axis), ty);
                let last = builder.binary_with(Binary::Add, items, -1);
                let last_group = builder.binary_with(Binary::UDiv, last, size(block::ENQUEUED_LOCAL_SIZE, axis));
                builder.binary_with(Binary::Add, last_group, 1)
            }
            _ => self.basic(builder, query, ty),
        }
    }
}

impl Launch<'_> {
    /// A global id without its offset.
    fn index(&self, builder: &mut Builder, axis: u8) -> Value {
        if self.group.is_reshaped {
            let mut index = builder.int(Type::I64, 0);
            for part in (0..3).rev().filter(|_| axis == 0) {
                let (id, size) =
                    (self.basic(builder, Query::LocalId(part), Type::I64), self.group.typical[usize::from(part)]);
                index = builder.binary_with(Binary::Mul, index, size as i64);
                index = builder.binary(Binary::Add, index, id);
            }
            return index;
        } else if self.group.is_merged {
            return self.basic(builder, Query::LocalId(axis), Type::I64);
        }
        let [group, item] = [Query::GroupId(axis), Query::LocalId(axis)].map(|it| self.query(builder, it, Type::I64));
        let size = self.request.sample[block::ENQUEUED_LOCAL_SIZE + usize::from(axis)];
        let first = builder.binary_with(Binary::Mul, group, size as i64);
        builder.binary(Binary::Add, first, item)
    }

    /// A query that stays one, unless its answer is known.
    fn basic(&self, builder: &mut Builder, query: Query, ty: Type) -> Value {
        let facts = match word_of(query) {
            Some(word) => facts_of_word(self.request, word),
            None => facts_of_id(self.request, self.group, query),
        };
        let value = builder.emit(facts.as_constant().map_or(Op::Query(query), |it| Op::Const(it as u64)), ty);
        builder.promise(value, facts);
        value
    }
}
