//! Runs a program as the specification says, and refuses one whose result it leaves open.
//!
//! The work-items of a group take each statement together. That is one of the orders that the language allows, and
//! `memory` proves that the others give the same.

use cranecl_ir::little_endian;
use smallvec::smallvec;

use super::memory::{Moment, Object, Use};
use super::program::*;
use super::{arithmetic, print};
use crate::case::{Argument, Case, Expected, List, Run};
use crate::number::Scalar;

/// Expressions that one launch may evaluate.
const STEP_LIMIT: usize = 2_000_000;

pub struct Undefined {
    /// The one to blame, if any.
    pub statement: Option<usize>,
}

type Result<T> = std::result::Result<T, Undefined>;

/// The program with the results of its launches.
pub fn case(program: &Program) -> Result<Case> {
    let used = print::used_variables(program);
    let runs = program.launches.iter().map(|launch| Machine::new(program, launch, &used)?.run());
    let runs = runs.collect::<Result<_>>()?;
    let version = if program.is_modern { "-cl-std=CL3.0 " } else { "" };
    Ok(Case {
        options: format!("{version}-cl-fp32-correctly-rounded-divide-sqrt"),
        runs,
        source: print::source(program),
    })
}

/// The contents of a constant array.
pub fn table(variable: usize, element: Element, length: usize) -> List {
    List::Random { scalar: filling(element), seed: variable as u64, length }
}

fn filling(element: Element) -> Scalar {
    if let Element::Plain(ty) = element { ty.scalar } else { Scalar::Float }
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Running,
    Breaking,
    Continuing,
    Returning,
    Seeking(usize),
}

struct Item {
    local_id: [usize; 3],
    /// A pointer is an object's variable and an offset.
    values: Vec<Value>,
    flow: Flow,
    result: Value,
}

struct Machine<'a> {
    program: &'a Program,
    launch: &'a Launch,
    used: &'a [bool],
    /// By variable.
    objects: Vec<Option<Object>>,
    parameters: Vec<Value>,
    items: Vec<Item>,
    group: u32,
    group_id: [usize; 3],
    local_size: [usize; 3],
    local_epoch: u32,
    global_epoch: u32,
    steps: usize,
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program, launch: &'a Launch, used: &'a [bool]) -> Result<Machine<'a>> {
        let mut objects: Vec<Option<Object>> = program.variables.iter().map(|_| None).collect();
        let mut parameters: Vec<Value> = (0..objects.len()).map(|variable| smallvec![variable as u64, 0]).collect();
        for (&variable, binding) in program.kernel().parameters.iter().zip(&launch.bindings) {
            match (binding, &program.variables[variable].kind) {
                (Binding::Value(value), _) => parameters[variable] = value.clone(),
                (&Binding::Within { variable: whole, offset }, &Kind::Buffer { element, .. }) if used[variable] => {
                    let object = objects[whole].as_mut().filter(|_| used[whole]);
                    object.and_then(|object| object.reach(offset + program.bytes(element))).ok_or(NO_BLAME)?;
                    parameters[variable] = smallvec![whole as u64, offset as u64];
                }
                (&Binding::Memory { seed }, &Kind::Buffer { space, element, is_written }) => {
                    let object = objects[variable].insert(Object::buffer(space, filling(element), seed, is_written));
                    object.reach(program.bytes(element));
                }
                _ => {}
            }
        }
        Ok(Machine {
            program,
            launch,
            used,
            objects,
            parameters,
            items: Vec::new(),
            group: 0,
            group_id: [0; 3],
            local_size: [0; 3],
            local_epoch: 0,
            global_epoch: 0,
            steps: 0,
        })
    }

    fn run(mut self) -> Result<Run> {
        let Launch { global, .. } = *self.launch;
        let local = self.enqueued_size();
        for group_id in grid([0, 1, 2].map(|d| global[d].div_ceil(local[d]))) {
            self.group_id = group_id;
            self.local_size = [0, 1, 2].map(|d| local[d].min(global[d] - group_id[d] * local[d]));
            let item = |local_id| Item {
                local_id,
                values: self.parameters.iter().map(|value| Value::from_slice(value)).collect(),
                flow: Flow::Running,
                result: Value::new(),
            };
            self.items = grid(self.local_size).map(item).collect();
            self.call(self.program.kernel(), &(0..self.items.len()).collect::<Vec<_>>())?;
            self.group += 1;
            self.global_epoch += 1;
        }
        Ok(self.describe())
    }

    /// A kernel that leaves this to the driver cannot tell.
    fn enqueued_size(&self) -> [usize; 3] {
        self.launch.local.unwrap_or([64, 1, 1])
    }

    fn describe(&self) -> Run {
        let Launch { dimensions, global, local, offset, is_fenced, .. } = *self.launch;
        let sizes = |sizes: Option<[usize; 3]>| sizes.map_or(Vec::new(), |sizes| sizes[..dimensions].to_vec());
        let (global, local, offset) = (sizes(Some(global)), sizes(local), sizes(Some(offset).filter(|&o| o != [0; 3])));
        let mut run = Run { kernel: "k".into(), global, local, offset, is_fenced, ..Run::default() };
        let parameters = self.program.kernel().parameters.iter().copied().zip(&self.launch.bindings);
        let parameters: Vec<_> = parameters.filter(|&(variable, _)| self.used[variable]).collect();
        for &(variable, binding) in &parameters {
            let argument = match (binding, &self.program.variables[variable].kind) {
                (Binding::Value(value), &Kind::Parameter(ty)) => {
                    Argument::Value(List::of(ty.scalar, value.iter().copied()))
                }
                (&Binding::Within { variable: whole, offset }, _) => {
                    let argument = parameters.iter().position(|parameter| parameter.0 == whole);
                    Argument::Within { argument: argument.expect("the whole buffer is used"), offset }
                }
                (&Binding::Memory { seed }, &Kind::Buffer { element, is_written, .. }) => {
                    let bytes = &self.objects[variable].as_ref().expect("a buffer has an object").bytes;
                    let scalar = filling(element);
                    let result = || Expected::List(List::Bytes(scalar, bytes.clone()));
                    run.expected.push(if is_written { result() } else { Expected::Anything });
                    Argument::Buffer(List::Random { scalar, seed, length: bytes.len() / scalar.bytes() })
                }
                (_, &Kind::Array { element, length, .. }) => {
                    Argument::Local { bytes: length * self.program.bytes(element) }
                }
                _ => unreachable!("a binding suits its parameter"),
            };
            run.arguments.push(argument);
        }
        run
    }

    /// Leaves each work-item's result with it.
    fn call(&mut self, function: &Function, active: &[usize]) -> Result<()> {
        let used = self.used;
        for &variable in function.parameters.iter().chain(&function.variables).filter(|&&variable| used[variable]) {
            self.initialise(variable, active).ok_or(NO_BLAME)?;
        }
        self.block(&function.body, active)?;
        for &item in active {
            match (std::mem::replace(&mut self.items[item].flow, Flow::Running), &function.result) {
                (Flow::Running, Some(result)) => self.items[item].result = self.value(result, item).ok_or(NO_BLAME)?,
                (Flow::Running | Flow::Returning, _) => {}
                _ => return Err(NO_BLAME),
            }
        }
        Ok(())
    }

    fn initialise(&mut self, variable: usize, active: &[usize]) -> Option<()> {
        match self.program.variables[variable].kind {
            Kind::Parameter(_) | Kind::Buffer { .. } => {}
            Kind::Value(ref initial) => {
                for &item in active {
                    self.items[item].values[variable] = self.value(initial, item)?;
                }
            }
            Kind::Pointer { initial, .. } => {
                for &item in active {
                    self.items[item].values[variable] = self.items[item].values[initial].clone();
                }
            }
            Kind::Array { space, element, length, .. } => {
                let size = length * self.program.bytes(element);
                let bytes = match space {
                    Space::Constant => table(variable, element, length).bytes(),
                    Space::Local => vec![0; size],
                    _ => vec![0; size * self.items.len()],
                };
                self.objects[variable] = Some(Object::array(space, size, bytes));
            }
        }
        Some(())
    }

    fn block(&mut self, block: &[Statement], entering: &[usize]) -> Result<()> {
        let mut active = entering.to_vec();
        loop {
            for statement in block {
                if let Action::Label(label) = statement.action {
                    self.resume(entering, Flow::Seeking(label));
                    active = self.running(entering);
                } else if !active.is_empty() {
                    self.statement(statement, &active).map_err(|Undefined { statement: inner }| Undefined {
                        statement: inner.or(Some(statement.id)).filter(|_| self.steps < STEP_LIMIT),
                    })?;
                    active.retain(|&item| self.items[item].flow == Flow::Running);
                }
            }
            // Those that have jumped back go through the block again, by themselves.
            let is_here = |label| block.iter().any(|statement| statement.action == Action::Label(label));
            let is_back = |&item: &usize| matches!(self.items[item].flow, Flow::Seeking(label) if is_here(label));
            let back: Vec<usize> = entering.iter().copied().filter(is_back).collect();
            if back.is_empty() {
                return Ok(());
            }
            if back.len() < entering.len() {
                let start = block.iter().position(|statement| matches!(statement.action, Action::Label(_)));
                return self.block(&block[start.expect("there is a label")..], &back);
            }
            active.clear();
        }
    }

    fn running(&self, among: &[usize]) -> Vec<usize> {
        among.iter().copied().filter(|&item| self.items[item].flow == Flow::Running).collect()
    }

    fn resume(&mut self, among: &[usize], flow: Flow) {
        for &item in among {
            if self.items[item].flow == flow {
                self.items[item].flow = Flow::Running;
            }
        }
    }

    fn statement(&mut self, statement: &Statement, active: &[usize]) -> Result<()> {
        let Statement { operands, blocks, .. } = statement;
        match statement.action {
            Action::If => {
                let [then, otherwise] = self.split(&operands[0], active)?;
                self.block(&blocks[0], &then)?;
                self.block(&blocks[1], &otherwise)
            }
            Action::Loop { mut tests_first, .. } => {
                let (mut inside, mut next) = (active.to_vec(), &operands[1]);
                while !inside.is_empty() {
                    self.each(&inside, |this, item| {
                        this.value(next, item).and_then(|v| this.store(&operands[0], v, item))
                    })?;
                    if tests_first {
                        [inside, _] = self.split(&operands[2], &inside)?;
                    }
                    self.block(&blocks[0], &inside)?;
                    self.resume(&inside, Flow::Continuing);
                    (inside, next, tests_first) = (self.running(&inside), &operands[3], true);
                }
                self.resume(active, Flow::Breaking);
                Ok(())
            }
            Action::Switch(ref cases) => {
                let mut starts = Vec::new();
                for &item in active {
                    let selector = Some(self.value(&operands[0], item).ok_or(NO_BLAME)?[0] as i32);
                    let find = |wanted| cases.iter().position(|&case| case == wanted);
                    starts.push((item, find(selector).or(find(None)).unwrap_or(cases.len())));
                }
                for (case, block) in blocks.iter().enumerate() {
                    let started: Vec<usize> =
                        starts.iter().filter(|start| start.1 <= case).map(|start| start.0).collect();
                    self.block(block, &self.running(&started))?;
                }
                self.resume(active, Flow::Breaking);
                Ok(())
            }
            Action::Barrier { fences_global } => {
                self.local_epoch += 1;
                self.global_epoch += u32::from(fences_global);
                if active.len() == self.items.len() { Ok(()) } else { Err(NO_BLAME) }
            }
            Action::SubGroupBarrier => (active.len() == self.items.len()).then_some(()).ok_or(NO_BLAME),
            Action::Collective(scope, collective) => {
                self.collective(scope, collective, operands, active).ok_or(NO_BLAME)
            }
            Action::Call(function) => {
                let function = &self.program.functions[function];
                for (&parameter, argument) in function.parameters.iter().zip(&operands[1..]) {
                    self.each(active, |this, item| {
                        this.value(argument, item).map(|v| this.items[item].values[parameter] = v)
                    })?;
                }
                self.call(function, active)?;
                self.each(active, |this, item| this.store(&operands[0], this.items[item].result.clone(), item))
            }
            _ => self.each(active, |this, item| this.simple_statement(statement, item)),
        }
    }

    fn each(&mut self, active: &[usize], mut step: impl FnMut(&mut Self, usize) -> Option<()>) -> Result<()> {
        active.iter().try_for_each(|&item| step(self, item)).ok_or(NO_BLAME)
    }

    /// Those for which a condition holds, and the others.
    fn split(&mut self, condition: &Expression, active: &[usize]) -> Result<[Vec<usize>; 2]> {
        let mut sides = [Vec::new(), Vec::new()];
        self.each(active, |this, item| this.value(condition, item).map(|v| sides[usize::from(v[0] == 0)].push(item)))?;
        Ok(sides)
    }

    fn simple_statement(&mut self, Statement { action, operands, .. }: &Statement, item: usize) -> Option<()> {
        match *action {
            Action::Assign => {
                let value = self.value(&operands[1], item)?;
                self.store(&operands[0], value, item)?;
            }
            Action::Copy { to, from } => {
                let size = self.program.bytes(self.program.contents(to).1);
                let (to, from) = (self.advance(to, &operands[0], item)?, self.advance(from, &operands[1], item)?);
                let bytes = self.touch(from, size, Use::Read, item)?.to_vec();
                self.touch(to, size, Use::Write, item)?.copy_from_slice(&bytes);
            }
            Action::Point { pointer, among } => {
                let base = among[usize::from(self.value(&operands[0], item)?[0] == 0)];
                let (object, offset) = self.advance(base, &operands[1], item)?;
                self.objects[object].as_mut()?.reach(offset)?;
                self.items[item].values[pointer] = smallvec![object as u64, offset as u64];
            }
            Action::Ticket => {
                let (bytes, (object, offset)) = (operands[0].ty.bytes(), self.address(&operands[0], item)?);
                let mut increment = |distance: usize, how| {
                    let place = self.touch((object, offset + distance * bytes), bytes, how, item)?;
                    let old = little_endian(place);
                    place.copy_from_slice(&old.wrapping_add(1).to_le_bytes()[..bytes]);
                    Some(old as usize)
                };
                let ticket = increment(0, Use::Draw)?;
                increment(1 + ticket % 8, Use::Atomic(Binary::Add))?;
            }
            Action::Atomic { update, .. } => {
                let (scalar, value) = (operands[0].ty.scalar, self.value(&operands[1], item)?[0]);
                let address = self.address(&operands[0], item)?;
                let bytes = self.touch(address, scalar.bytes(), Use::Atomic(update), item)?;
                // An atomic sum wraps.
                let scalar = if matches!(update, Binary::Min | Binary::Max) { scalar } else { scalar.unsigned() };
                let new = arithmetic::binary(update, scalar, little_endian(bytes), value)?;
                bytes.copy_from_slice(&new.to_le_bytes()[..scalar.bytes()]);
            }
            Action::Break => self.items[item].flow = Flow::Breaking,
            Action::Continue => self.items[item].flow = Flow::Continuing,
            Action::Goto(label) => self.items[item].flow = Flow::Seeking(label),
            Action::Return => {
                if let Some(result) = operands.first() {
                    self.items[item].result = self.value(result, item)?;
                }
                self.items[item].flow = Flow::Returning;
            }
            _ => unreachable!("the others need the whole group"),
        }
        Some(())
    }

    fn collective(&mut self, scope: Scope, kind: Collective, operands: &[Expression], active: &[usize]) -> Option<()> {
        let size = if scope == Scope::WorkGroup { self.items.len() } else { self.program.sub_group_size? };
        let scalar = operands[0].ty.scalar;
        for team in active.chunk_by(|a, b| a / size == b / size) {
            if scope != Scope::Active && team.len() != size.min(self.items.len() - team[0] / size * size) {
                return None;
            }
            let mut gather = |operand| team.iter().map(|&item| Some(self.value(operand, item)?[0])).collect();
            let [Some(values), Some(sources)]: [Option<Vec<u64>>; 2] = [gather(&operands[1]), gather(&operands[2])]
            else {
                return None;
            };
            let operator = match kind {
                Collective::Reduce(operator) | Collective::InclusiveScan(operator) => operator,
                Collective::ExclusiveSum => Binary::Add,
                Collective::Broadcast | Collective::Shuffle | Collective::Ballot => Binary::Or,
            };
            let mut scan = vec![0, values[0]];
            for &value in &values[1..] {
                scan.push(arithmetic::binary(
                    operator,
                    if scalar.is_float() { scalar.unsigned() } else { scalar },
                    scan[scan.len() - 1],
                    value,
                )?);
            }
            for (lane, &item) in team.iter().enumerate() {
                let result = match kind {
                    Collective::Reduce(_) => scan[team.len()],
                    Collective::InclusiveScan(_) => scan[lane + 1],
                    Collective::ExclusiveSum => scan[lane],
                    Collective::Ballot => {
                        team.iter().zip(&values).map(|(item, &vote)| u64::from(vote != 0) << (item % size)).sum()
                    }
                    Collective::Broadcast if sources[lane] != sources[0] => return None,
                    Collective::Broadcast | Collective::Shuffle => *values.get(sources[lane] as usize)?,
                };
                self.store(&operands[0], smallvec![result], item)?;
            }
        }
        Some(())
    }

    /// `pointer + index`, as an object and an offset.
    fn advance(&mut self, pointer: usize, index: &Expression, item: usize) -> Option<(usize, usize)> {
        let size = self.program.bytes(self.program.contents(pointer).1);
        let address = (self.items[item].values[pointer][0] as usize, self.items[item].values[pointer][1] as usize);
        self.displace(address, index, size, item)
    }

    fn displace(
        &mut self,
        from: (usize, usize),
        index: &Expression,
        size: usize,
        item: usize,
    ) -> Option<(usize, usize)> {
        let distance = index.ty.scalar.integer(self.value(index, item)?[0]) * size as i128;
        Some((from.0, u32::try_from(from.1 as i128 + distance).ok()? as usize))
    }

    fn address(&mut self, place: &Expression, item: usize) -> Option<(usize, usize)> {
        let (&Operator::Load(pointer, view), index) = (&place.operator, &place.operands[0]) else { return None };
        let element = self.program.contents(pointer).1;
        let (object, offset) = match view {
            View::Element | View::Volatile | View::Field(_) => self.advance(pointer, index, item)?,
            View::Byte => {
                let start = self.advance(pointer, &Expression::number(Type::INT, 0), item)?;
                self.displace(start, index, 1, item)?
            }
            View::Run => {
                let start = self.advance(pointer, &place.operands[1], item)?;
                self.displace(start, index, place.ty.scalar.bytes() * place.ty.width, item)?
            }
        };
        // A buffer holds whole elements.
        let size = self.program.bytes(element);
        self.objects[object].as_mut()?.reach((offset / size + 1) * size)?;
        match (view, element) {
            (View::Field(field), Element::Record(record)) => {
                Some((object, offset + self.program.records[record].fields[field].1))
            }
            _ => Some((object, offset)),
        }
    }

    fn touch(&mut self, (object, offset): (usize, usize), length: usize, how: Use, item: usize) -> Option<&mut [u8]> {
        let object = self.objects[object].as_mut()?;
        let epoch = if object.space == Space::Local { self.local_epoch } else { self.global_epoch };
        object.touch(offset, length, how, Moment { group: self.group, item: item as u32, epoch })
    }

    fn store(&mut self, place: &Expression, value: Value, item: usize) -> Option<()> {
        match place.operator {
            Operator::Variable(variable) => self.items[item].values[variable] = value,
            Operator::Swizzle(ref components) => {
                let mut whole = self.value(&place.operands[0], item)?;
                components.iter().zip(value).for_each(|(&component, bits)| whole[component] = bits);
                self.store(&place.operands[0], whole, item)?;
            }
            _ => {
                let (scalar, address) = (place.ty.scalar, self.address(place, item)?);
                let bytes = self.touch(address, scalar.bytes() * value.len(), Use::Write, item)?;
                write_components(scalar, &value, bytes)?;
            }
        }
        Some(())
    }

    fn value(&mut self, expression: &Expression, item: usize) -> Option<Value> {
        self.steps += 1;
        let Expression { ty: Type { scalar, width }, ref operator, ref operands } = *expression;
        let from = operands.first().map_or(scalar, |operand| operand.ty.scalar);
        let mut operand = |index: usize| self.value(&operands[index], item);
        match *operator {
            Operator::Unary(operator) => {
                let a = operand(0)?;
                components(width, |i| arithmetic::unary(operator, scalar, a[i]))
            }
            Operator::Binary(operator) => {
                let (a, b) = (operand(0)?, operand(1)?);
                components(width, |i| arithmetic::binary(operator, scalar, a[i], b[i]))
            }
            Operator::Compare(operator) => {
                let (a, b, truth) = (operand(0)?, operand(1)?, scalar.of_integer(if width == 1 { 1 } else { -1 }));
                components(width, |i| Some(if arithmetic::compare(operator, from, a[i], b[i]) { truth } else { 0 }))
            }
            Operator::Logical { is_and } => {
                let left = operand(0)?[0] != 0;
                Some(smallvec![u64::from(if left == is_and { operand(1)?[0] != 0 } else { left })])
            }
            Operator::Choose if operands[0].ty.width == 1 => {
                let arm = if operand(0)?[0] != 0 { 1 } else { 2 };
                operand(arm)
            }
            Operator::Choose => {
                let (mask, arms) = (operand(0)?, [operand(2)?, operand(1)?]);
                components(width, |i| Some(arms[(mask[i] >> (from.bits() - 1)) as usize][i]))
            }
            Operator::Fma => {
                let (a, b, c) = (operand(0)?, operand(1)?, operand(2)?);
                components(width, |i| Some(arithmetic::fma(scalar, [a[i], b[i], c[i]])))
            }
            Operator::Convert { saturates, rounding } => {
                let a = operand(0)?;
                components(width, |i| arithmetic::convert(from, scalar, saturates, rounding, a[i]))
            }
            Operator::Reinterpret => {
                let mut bytes = [0; 128];
                write_components(from, &operand(0)?, &mut bytes)?;
                read_components(scalar, &bytes[..scalar.bytes() * width])
            }
            Operator::Swizzle(ref picks) => operand(0).and_then(|whole| components(width, |i| Some(whole[picks[i]]))),
            Operator::Compose => {
                let parts: Vec<Value> = (0..operands.len()).map(operand).collect::<Option<_>>()?;
                Some(parts.iter().flatten().copied().cycle().take(width).collect())
            }
            _ if self.steps >= STEP_LIMIT => None,
            Operator::Constant(bits) => components(width, |_| Some(bits)),
            Operator::Variable(variable) => components(width, |i| Some(self.items[item].values[variable][i])),
            Operator::Query(query, dimension) => Some(smallvec![self.query(query, dimension, item)? as u64]),
            Operator::Load(..) => {
                let address = self.address(expression, item)?;
                read_components(scalar, self.touch(address, scalar.bytes() * width, Use::Read, item)?)
            }
        }
    }

    fn query(&self, query: Query, d: usize, item: usize) -> Option<usize> {
        let (Launch { global, offset, .. }, local_id) = (self.launch, self.items[item].local_id[d]);
        let sub_group = self.program.sub_group_size;
        Some(match query {
            Query::GlobalId => offset[d] + self.group_id[d] * self.enqueued_size()[d] + local_id,
            Query::GlobalSize => global[d],
            Query::GlobalOffset => offset[d],
            _ if self.launch.local.is_none() => return None,
            Query::LocalId => local_id,
            Query::GroupId => self.group_id[d],
            Query::LocalSize => self.local_size[d],
            Query::GroupCount => global[d].div_ceil(self.enqueued_size()[d]),
            Query::SubGroupId => item / sub_group?,
            Query::SubGroupLocalId => item % sub_group?,
            Query::SubGroupSize => sub_group?.min(self.items.len() - item / sub_group? * sub_group?),
        })
    }
}

const NO_BLAME: Undefined = Undefined { statement: None };

/// All points of a box, with the first coordinate changing fastest.
fn grid([x, y, z]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..x * y * z).map(move |index| [index % x, index / x % y, index / x / y])
}

/// Most values are scalars, and collecting those would take most of the generator's time.
#[inline(always)]
fn components(width: usize, mut component: impl FnMut(usize) -> Option<u64>) -> Option<Value> {
    if width == 1 { Some(Value::from_buf_and_len([component(0)?; 4], 1)) } else { (0..width).map(component).collect() }
}

fn write_components(scalar: Scalar, value: &[u64], bytes: &mut [u8]) -> Option<()> {
    for (place, bits) in bytes.chunks_mut(scalar.bytes()).zip(value) {
        place.copy_from_slice(&bits.to_le_bytes()[..scalar.bytes()]);
    }
    (!value.iter().any(|&bits| arithmetic::is_nan(scalar, bits))).then_some(())
}

/// Refuses a NaN, which might be a signalling one.
fn read_components(scalar: Scalar, bytes: &[u8]) -> Option<Value> {
    let read = |index: usize| little_endian(&bytes[index * scalar.bytes()..][..scalar.bytes()]);
    components(bytes.len() / scalar.bytes(), |index| {
        Some(read(index)).filter(|&bits| !arithmetic::is_nan(scalar, bits))
    })
}
