//! Checked mode: rewrites a kernel so that it finds its own faults, and words what it has found.
//!
//! Before: `out[i] = x;`
//! After:  `if (i is within out) out[i] = x; else note the fault;` and at the end `if (fault) report(fault);`
//!
//! The result is an ordinary kernel with more parameters, so it is specialised and vectorised like any other.
//!
//! - `objects` finds what each pointer may point into, and `access` tests bounds and alignment against that;
//! - `wild` does the same for other pointers as the kernel runs, with the `shared` virtual memory's bounds;
//! - `shadow` keeps, for local memory, who last wrote and read each place, to find races and unwritten reads;
//! - `taint` follows the values of those reads, which matter only if they are used;
//! - `barriers` counts how often each work-item passes each barrier;
//! - `findings` collects the faults of a launch, and `report` words them.

mod access;
mod barriers;
mod code;
mod findings;
mod objects;
mod report;
mod shadow;
mod shared;
mod taint;
mod wild;

use std::sync::Arc;

use cranecl_ir::{Function, Kernel, Name, Op, Resolver, Site, Statement, Type, Unary, Value};
use cranecl_workgroup::Sources;
use cranelift_entity::{EntitySet, SecondaryMap};
pub use findings::{Extent, Findings};
pub use shared::Watched;

use crate::barriers::Counter;
use crate::code::{Code, Variable};
use crate::objects::Objects;

/// A kernel that checks itself.
pub struct Checked {
    /// Has the original's parameters, and then one for each of `extras`.
    pub kernel: Kernel,
    pub function: Function,
    extras: Vec<Extra>,
    checks: Vec<Check>,
    objects: Vec<objects::Description>,
}

/// The value of one of the added parameters, for a launch.
#[derive(Clone, Copy)]
pub enum Addition {
    Number([u8; 8]),
    /// So many bytes of local memory.
    Local(u64),
}

/// What an added parameter is for. Objects are named by their numbers.
#[derive(Clone, Copy, PartialEq)]
enum Extra {
    Findings,
    /// The least offset that may be used.
    Start(usize),
    End {
        object: usize,
        is_write: bool,
    },
    /// The low bits of the address.
    Misalignment(usize),
    /// One of the arrays that have a word for each so many bytes of a local object.
    Shadow {
        object: usize,
        granule: u32,
        array: usize,
    },
    Local(u64),
}

/// Something that can go wrong at one place in the code.
struct Check {
    site: Option<Arc<Site>>,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    /// Out of bounds, misaligned, or a write to what is read-only.
    Stray(Touch),
    /// The same, through a pointer whose object is not known beforehand.
    Wild {
        bytes: u32,
        is_write: bool,
    },
    Unwritten(Touch),
    RaceWithWrite(Touch),
    RaceWithRead(Touch),
    Barrier,
}

/// An access, as far as it is known before it runs.
#[derive(Clone, Copy)]
struct Touch {
    object: usize,
    bytes: u32,
    is_write: bool,
    align: u32,
}

impl Checked {
    /// `inlined` is the kernel's function, with no call left but to native code.
    pub fn new(kernel: &Kernel, inlined: &Function, names: &dyn Resolver) -> Checked {
        let sources = Sources::new(inlined);
        let objects = Objects::new(kernel, inlined, &sources, names);
        let mut code = Code::new(inlined.clone());
        let body = std::mem::take(&mut code.function.body);
        let [fault, other, has_strayed, epoch] =
            [Type::I64, Type::I32, Type::I32, Type::I32].map(|ty| code.variable(ty));
        let mut pass = Pass {
            original: inlined,
            sources: &sources,
            objects: &objects,
            ordering: shadow::Ordering::of(inlined, &sources),
            suspects: taint::suspects(inlined, &sources, &objects),
            taints: SecondaryMap::new(),
            code,
            extras: Vec::new(),
            checks: Vec::new(),
            counters: Vec::new(),
            start: Vec::new(),
            fault,
            other,
            has_strayed,
            epoch,
        };
        pass.clear_shadows();
        pass.start = std::mem::take(&mut pass.code.out);
        pass.statements(body, false);
        pass.compare_barrier_counts();
        pass.hand_in_fault();

        let Pass { code: Code { mut function, out }, extras, checks, start, .. } = pass;
        (function.body, function.here) = (start.into_iter().chain(out).collect(), None);
        let mut kernel = kernel.clone();
        kernel.parameters.extend(extras.iter().map(|extra| extra.0.parameter()));
        let extras = extras.into_iter().map(|extra| extra.0).collect();
        Checked { kernel, function, extras, checks, objects: objects.descriptions }
    }

    fn name(&self) -> &Name {
        &self.kernel.name
    }
}

struct Pass<'a> {
    original: &'a Function,
    sources: &'a Sources,
    objects: &'a Objects,
    ordering: shadow::Ordering,
    suspects: EntitySet<Value>,
    taints: SecondaryMap<Value, Option<Variable>>,
    code: Code,
    extras: Vec<(Extra, Value)>,
    checks: Vec<Check>,
    counters: Vec<Counter>,
    /// What runs before the kernel's own code.
    start: Vec<Statement>,
    /// The work-item's first fault, or 0: see [`findings`].
    fault: Variable,
    /// Says more about it.
    other: Variable,
    /// Whether an access has been left out.
    has_strayed: Variable,
    /// The number of barriers passed.
    epoch: Variable,
}

impl Pass<'_> {
    fn statements(&mut self, statements: Vec<Statement>, is_nested: bool) {
        for mut statement in statements {
            match &mut statement {
                Statement::Instruction(value) => {
                    self.code.function.here = self.original.site(*value).cloned();
                    self.follow_taint(*value);
                    if let Op::Barrier | Op::Vote(_) = self.original.op(*value) {
                        self.advance_epoch();
                        if is_nested {
                            self.count_barrier();
                        }
                    } else if self.guard(*value) {
                        continue;
                    }
                }
                Statement::If(branch) => {
                    self.note_tainted_branch(branch);
                    for arm in [&mut branch.then, &mut branch.otherwise] {
                        let body = std::mem::take(&mut arm.body);
                        arm.body = self
                            .nested(|this| {
                                this.statements(body, true);
                                this.bind_taints(&branch.results, &arm.yields);
                            })
                            .0;
                    }
                }
                Statement::Loop(cycle) => {
                    let (may_not_end, body) = (self.ends_by_reading(cycle), std::mem::take(&mut cycle.body));
                    self.bind_taints(&cycle.carried, &cycle.initial);
                    (cycle.body, cycle.repeat) = self.nested(|this| {
                        this.statements(body, true);
                        this.bind_taints(&cycle.results, &cycle.exits);
                        this.bind_taints(&cycle.carried, &cycle.next);
                        if may_not_end { this.unless_strayed(cycle.repeat) } else { cycle.repeat }
                    });
                }
                Statement::Call(_) => {}
            }
            self.code.out.push(statement);
        }
    }

    /// A read that is left out gives 0, which a search might never get past.
    fn ends_by_reading(&self, cycle: &cranecl_ir::Loop) -> bool {
        let ops = objects::instructions(self.original, &cycle.body);
        let deciding = objects::ancestors(self.original, self.sources, vec![cycle.repeat]);
        !ops.iter().any(|(_, op)| matches!(op, Op::Barrier | Op::Vote(_)))
            && ops.iter().any(|&(value, op)| objects::address_of(op).is_some() && deciding.contains(value))
    }

    fn unless_strayed(&mut self, condition: Value) -> Value {
        let flag = self.code.get(self.has_strayed);
        let has_strayed = self.code.is_nonzero(flag);
        let is_sound = self.code.emit(Op::Unary(Unary::Not, has_strayed), Type::BOOL);
        self.code.and(condition, is_sound)
    }

    /// The parameter for a purpose, which is added if there is none yet.
    fn extra(&mut self, extra: Extra) -> Value {
        self.extras.iter().find(|known| known.0 == extra).map(|known| known.1).unwrap_or_else(|| {
            let value = self.code.function.add(Op::Bound, if extra.is_local() { Type::PTR } else { Type::I64 });
            self.code.function.parameters.push(value);
            self.extras.push((extra, value));
            value
        })
    }

    /// Gives a check at the current site its number.
    fn add_check(&mut self, kind: Kind) -> usize {
        self.checks.push(Check { site: self.code.function.here.clone(), kind });
        self.checks.len() - 1
    }
}
