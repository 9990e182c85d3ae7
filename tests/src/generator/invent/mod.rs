//! Makes up a program. Each has its own few features and its own size, since the boldest optimisations apply only to
//! kernels that lack most of the language.

mod access;
mod expression;
mod launch;
mod rows;
mod statement;

use fastrand::Rng;
pub use launch::overlap_buffers;

use self::access::{Memory, Mode};
use self::launch::Role;
use super::program::*;
use crate::number::Scalar;

pub fn program(random: &mut Rng) -> Program {
    let features = Features::new(random);
    let mut inventor = Inventor {
        program: Program { is_modern: features.modern, ..Program::default() },
        index: Type::of(random.choice([Scalar::Int, Scalar::Int, Scalar::UInt, Scalar::ULong, Scalar::Long]).unwrap()),
        budget: random.choice([1, 2, 3, 5, 8, 12, 20, 35]).unwrap(),
        random: random.fork(),
        features,
        scalars: Vec::new(),
        visible: Vec::new(),
        memories: Vec::new(),
        declared: Vec::new(),
        parameters: Vec::new(),
        syncing_functions: Vec::new(),
        ids: Ids::default(),
        recent: Vec::new(),
        column: None,
        next_id: 0,
    };
    inventor.kernel();
    inventor.program
}

struct Features {
    /// Whether the kernel knows of its work-group at all.
    groups: bool,
    modern: bool,
    sub_groups: bool,
    vectors: bool,
    records: bool,
    branches: bool,
    loops: bool,
    jumps: bool,
    calls: bool,
    arrays: bool,
    pointers: bool,
    atomics: bool,
    /// Indices that wrap or depend on data.
    wild_indices: bool,
    /// Variables that branches and loops assign indices to.
    index_values: bool,
    /// Global offsets near 2^31 and 2^32.
    far_offsets: bool,
    /// Few work-items, each with long rows of memory that its loops walk along.
    rows: bool,
}

impl Features {
    fn new(random: &mut Rng) -> Features {
        let mut percent = |chance| random.u8(..100) < chance;
        let rows = percent(15);
        let (groups, modern) = (percent(if rows { 20 } else { 55 }), percent(40));
        Features {
            groups,
            modern,
            sub_groups: groups && modern && percent(50),
            vectors: percent(if rows { 15 } else { 40 }),
            records: percent(25),
            branches: percent(70),
            loops: rows || percent(65),
            jumps: percent(40),
            calls: percent(25),
            arrays: percent(35),
            pointers: percent(25),
            atomics: percent(25),
            wild_indices: percent(50),
            index_values: percent(25),
            far_offsets: percent(8),
            rows,
        }
    }
}

/// A variable that expressions may name.
#[derive(Clone, Copy)]
struct Visible {
    variable: usize,
    ty: Type,
    /// The same for the whole work-group.
    is_uniform: bool,
    /// Small and not negative, so fit for an index. Statements assign to all the others.
    is_natural: bool,
}

/// The variables that most kernels start with.
#[derive(Clone, Copy, Default)]
struct Ids {
    global: [usize; 3],
    /// A number of its own for each work-item, and a bound on those.
    linear: usize,
    total: usize,
    local: usize,
    group_size: usize,
    group: usize,
    width: usize,
    limit: usize,
    few: usize,
    wrap: usize,
}

struct Inventor {
    random: Rng,
    features: Features,
    program: Program,
    /// The type that this kernel computes indices in.
    index: Type,
    /// The types that it computes with.
    scalars: Vec<Scalar>,
    /// Statements still to come.
    budget: usize,
    visible: Vec<Visible>,
    memories: Vec<Memory>,
    /// The variables of the function in hand.
    declared: Vec<usize>,
    parameters: Vec<(usize, Role)>,
    /// For each function, whether it may reach a barrier.
    syncing_functions: Vec<bool>,
    ids: Ids,
    /// Expressions that may be written again, each with whether it is uniform.
    recent: Vec<(Expression, bool)>,
    /// The counter of the loop that is walking along the rows, which stays below [`Inventor::ROW`].
    column: Option<Expression>,
    next_id: usize,
}

impl Inventor {
    const ROW: usize = 50;
    /// A row has these many more elements, for neighbours.
    const ROW_MARGIN: usize = 10;

    fn kernel(&mut self) {
        self.program.sub_group_size = self.features.sub_groups.then(|| self.pick(&[8, 16]));
        self.scalars = (0..self.random.usize(1..5)).map(|_| self.pick(&Scalar::ALL)).collect();
        self.scalars.extend([Scalar::UInt, Scalar::Int, Scalar::Float].repeat(self.random.usize(..2)));
        self.choose_ranges();
        self.declare_ids();
        let mut body = self.declare_memories();
        for _ in 0..self.random.usize(..3) {
            let ty = self.value_type();
            let ty = Type { width: ty.width.next_power_of_two(), ..ty };
            let variable = self.parameter("arg", Kind::Parameter(ty), Role::Data);
            let initial = self.name(variable);
            self.local_value("a", initial, true, false);
        }
        let results = self.declare_results();
        self.declare_values();
        if self.features.branches && !self.features.groups && self.percent(40) {
            let beyond = self.name(self.ids.global[0]).compare(Compare::AtLeast, self.name(self.ids.limit));
            let leave = self.statement(Action::Return, [], []);
            body.push(self.statement(Action::If, [beyond], [vec![leave], Vec::new()]));
        }
        body.extend(self.body(None, self.features.groups));
        body.extend(self.keep_results(results));
        let parameters = self.parameters.iter().map(|parameter| parameter.0).collect();
        let variables = std::mem::take(&mut self.declared);
        self.program.functions.push(Function { parameters, variables, body, result: None, is_noinline: false });
        self.bind_arguments();
    }

    fn declare_ids(&mut self) {
        let (index, dimensions) = (self.index, self.program.launches[0].dimensions);
        let query = |query, d| Expression::query(query, d).to(index.scalar);
        for (name, role) in [("width", Role::Width), ("limit", Role::Limit), ("few", Role::Few), ("step", Role::Power)]
        {
            let ty = self.pick(&[Type::INT, Type::UINT, index]);
            let variable = self.parameter(name, Kind::Parameter(ty), role);
            self.visible.push(Visible { variable, ty, is_uniform: true, is_natural: true });
        }
        [self.ids.width, self.ids.limit, self.ids.few] = [0, 1, 2].map(|place| self.parameters[place].0);
        self.ids.wrap = self.parameter("wrap", Kind::Parameter(Type::UINT), Role::Wrap);
        let is_relative = self.features.far_offsets || self.percent(15);
        for (d, name) in ["x", "y", "z"].into_iter().enumerate().take(dimensions) {
            let mut id = Expression::query(Query::GlobalId, d);
            if is_relative {
                id = id.to(self.pick(&[Scalar::UInt, Scalar::ULong]));
                id = id.binary(Binary::Subtract, Expression::query(Query::GlobalOffset, d));
            } else if self.features.groups && self.percent(15) {
                let start = query(Query::GroupId, d).binary(Binary::Multiply, query(Query::LocalSize, d));
                id = start.binary(Binary::Add, query(Query::LocalId, d));
            }
            self.ids.global[d] = self.local_value(name, id.to(index.scalar), false, true);
        }
        let mut extents: Vec<Expression> = (0..dimensions)
            .map(|d| match is_relative {
                true => query(Query::GlobalSize, d),
                false => query(Query::GlobalSize, d).binary(Binary::Add, query(Query::GlobalOffset, d)),
            })
            .collect();
        if self.percent(50) {
            extents[0] = self.name(self.ids.width).to(index.scalar);
        }
        let mut axes: Vec<_> = (0..dimensions).map(|d| (self.name(self.ids.global[d]), extents[d].clone())).collect();
        if self.percent(15) {
            axes.reverse();
        }
        let (linear, total) = flatten(axes);
        self.ids.linear = self.local_value("id", linear, false, true);
        self.ids.total = self.local_value("total", total, true, true);
        if self.features.groups {
            let axes = |id, size| (0..dimensions).map(|d| (query(id, d), query(size, d))).collect();
            let (local, size) = flatten(axes(Query::LocalId, Query::LocalSize));
            self.ids.local = self.local_value("lid", local, false, true);
            self.ids.group_size = self.local_value("size", size, true, true);
            self.ids.group = self.local_value("group", flatten(axes(Query::GroupId, Query::GroupCount)).0, true, true);
            for d in (0..dimensions).filter(|_| dimensions > 1) {
                self.local_value("l", query(Query::LocalId, d), false, true);
            }
        }
        if self.features.sub_groups {
            self.local_value("lane", query(Query::SubGroupLocalId, 0), false, true);
            self.local_value("team", query(Query::SubGroupId, 0), false, true);
        }
    }

    fn declare_values(&mut self) {
        for _ in 0..if self.features.index_values { 2 } else { 0 } {
            let initial = self.natural(false, 0);
            self.local_value("at", initial, false, false);
        }
        for _ in 0..self.random.usize(1..3 + self.budget / 4) {
            let (ty, is_uniform) = (self.value_type(), self.percent(20));
            // A fault in a declaration could not be repaired, so it reads no memory.
            let memories = std::mem::take(&mut self.memories);
            let initial = self.leaf(ty, is_uniform);
            self.memories = memories;
            self.local_value("v", initial, is_uniform, false);
        }
    }

    fn declare_results(&mut self) -> Memory {
        let element = Element::Plain(Type::UINT);
        let kind = Kind::Buffer { space: Space::Global, element, is_written: true };
        let variable = self.parameter("results", kind, Role::Memory);
        let mode = Mode::Owned { slot: self.name(self.ids.linear), spacing: None };
        Memory { variable, element, mode, stride: 1, shared_from: None }
    }

    /// Stores a digest of the variables, so that what computes them is not dead code.
    fn keep_results(&mut self, results: Memory) -> Vec<Statement> {
        let mut statements = Vec::new();
        let values =
            self.visible.iter().filter(|visible| !visible.is_natural).map(|visible| self.name(visible.variable));
        let mut values: Vec<_> = values.collect();
        for memory in self.memories.clone().iter().filter(|memory| memory.shared_from.is_some() || memory.is_private())
        {
            values.extend(self.read(memory, false, 0));
        }
        let digest = self.local_value("digest", Expression::number(Type::UINT, 0), false, true);
        for value in values {
            let ty = value.ty.with(value.ty.scalar.unsigned());
            let bits = if ty == value.ty { value } else { Expression::new(ty, Operator::Reinterpret, [value]) };
            let mut sum = self.name(digest);
            for _ in 0..ty.width.min(3) {
                let mut part = self.components(bits.clone(), 1);
                if ty.scalar == Scalar::ULong {
                    part = part.clone().binary(Binary::Xor, part.by(Binary::ShiftRight, 31));
                }
                sum = sum.by(Binary::Multiply, 31).binary(Binary::Add, part);
            }
            statements.push(self.statement(Action::Assign, [self.name(digest), sum], []));
        }
        let place =
            Expression::new(Type::UINT, Operator::Load(results.variable, View::Element), [self.name(self.ids.linear)]);
        statements.push(self.statement(Action::Assign, [place, self.name(digest)], []));
        statements
    }

    fn variable(&mut self, stem: &str, kind: Kind) -> usize {
        let number = self.program.variables.len();
        let is_taken = self.program.variables.iter().any(|variable| variable.name == stem);
        let name = if is_taken { format!("{stem}{number}") } else { stem.to_owned() };
        self.program.variables.push(Variable { name, kind });
        number
    }

    fn parameter(&mut self, stem: &str, kind: Kind, role: Role) -> usize {
        let variable = self.variable(stem, kind);
        self.parameters.push((variable, role));
        variable
    }

    fn declare(&mut self, stem: &str, kind: Kind) -> usize {
        let variable = self.variable(stem, kind);
        self.declared.push(variable);
        variable
    }

    fn local_value(&mut self, stem: &str, initial: Expression, is_uniform: bool, is_natural: bool) -> usize {
        let ty = initial.ty;
        let variable = self.declare(stem, Kind::Value(initial));
        self.visible.push(Visible { variable, ty, is_uniform, is_natural });
        variable
    }

    fn name(&self, variable: usize) -> Expression {
        let (Kind::Parameter(ty) | Kind::Value(Expression { ty, .. })) = self.program.variables[variable].kind else {
            unreachable!("memory is no value")
        };
        Expression::new(ty, Operator::Variable(variable), [])
    }

    fn statement(
        &mut self,
        action: Action,
        operands: impl Into<Vec<Expression>>,
        blocks: impl Into<Vec<Vec<Statement>>>,
    ) -> Statement {
        self.next_id += 1;
        Statement { id: self.next_id, action, operands: operands.into(), blocks: blocks.into() }
    }

    fn value_type(&mut self) -> Type {
        let width = if self.features.vectors && self.percent(50) { self.pick(&[2, 2, 3, 4, 4, 4, 8, 16]) } else { 1 };
        Type { scalar: self.scalar(), width }
    }

    fn scalar(&mut self) -> Scalar {
        self.scalars[self.random.usize(..self.scalars.len())]
    }

    fn percent(&mut self, chance: u8) -> bool {
        self.random.u8(..100) < chance
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn pick_visible(&mut self, suits: impl Fn(&Visible) -> bool) -> Option<Visible> {
        self.random.choice(self.visible.iter().copied().filter(suits).collect::<Vec<_>>())
    }
}

/// The position in a box and the size of the box, given both for each axis, the fastest first.
fn flatten(axes: Vec<(Expression, Expression)>) -> (Expression, Expression) {
    let flat = axes.into_iter().rev().reduce(|(outer, count), (position, size)| {
        (
            outer.binary(Binary::Multiply, size.clone()).binary(Binary::Add, position),
            count.binary(Binary::Multiply, size),
        )
    });
    flat.expect("there is an axis")
}
