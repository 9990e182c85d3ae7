//! Runs seeded random graphs directly and as trees, and compares what they do.

use std::collections::HashMap;

use cranecl_cfg::Builder;
use cranecl_ir::{Binary, Compare, Function, Linkage, Op, Statement, Type, Unary, Value, verify};

const VARIABLES: usize = 4;
const STEP_LIMIT: usize = 200;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

/// Logs `hash = mix(variable, dominator's hash)` unless it is empty, writes variables and goes on.
#[derive(Debug)]
struct Block {
    is_empty: bool,
    reads: usize,
    dominator: Option<usize>,
    /// A variable, and the one to copy into it; otherwise it gets the hash.
    writes: Vec<(usize, Option<usize>)>,
    targets: Vec<usize>,
}

fn mix(block: usize, variable: u64, earlier: u64) -> u64 {
    (variable ^ earlier).wrapping_add(block as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
}

fn is_reachable_without(blocks: &[Block], goal: usize, avoided: usize) -> bool {
    let (mut seen, mut work) = (vec![false; blocks.len()], vec![0]);
    while let Some(block) = work.pop() {
        if block != avoided && !std::mem::replace(&mut seen[block], true) {
            work.extend(&blocks[block].targets);
        }
    }
    seen[goal]
}

fn generate(random: &mut Random) -> Vec<Block> {
    let (count, backwards, reach) = (2 + random.below(24), random.below(4), 2 + random.below(8));
    let mut blocks: Vec<Block> = (0..count)
        .map(|block| {
            let ways = if block + 1 == count { 0 } else { [0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 6][random.below(13)] };
            let targets = (0..ways).map(|_| match random.below(10) < backwards {
                true => random.below(block + 1),
                false => (block + 1 + random.below(reach)).min(count - 1),
            });
            let targets = targets.collect();
            let is_empty = block > 0 && ways < 2 && random.below(3) == 0;
            let writes = (0..random.below(3)).map(|_| {
                (random.below(VARIABLES), (is_empty || random.below(3) == 0).then(|| random.below(VARIABLES)))
            });
            Block { writes: writes.collect(), is_empty, reads: random.below(VARIABLES), dominator: None, targets }
        })
        .collect();
    for block in 1..count {
        let mut candidates = (0..4).map(|_| random.below(block));
        blocks[block].dominator =
            candidates.find(|&other| !blocks[other].is_empty && !is_reachable_without(&blocks, block, other));
    }
    blocks
}

/// The log and the result, unless the graph runs for too long.
fn run_graph(blocks: &[Block], input: u64) -> Option<(Vec<u64>, u64)> {
    let (mut variables, mut hashes, mut log) = ([input; VARIABLES], vec![0; blocks.len()], Vec::new());
    let mut number = 0;
    for _ in 0..STEP_LIMIT {
        let block = &blocks[number];
        let hash = mix(number, variables[block.reads], block.dominator.map_or(0, |other| hashes[other]));
        hashes[number] = hash;
        log.extend((!block.is_empty).then_some(hash));
        for &(variable, source) in &block.writes {
            variables[variable] = source.map_or(hash, |source| variables[source]);
        }
        number = match *block.targets {
            [] => return Some((log, variables[0])),
            [only] => only,
            _ => block.targets[(hash as usize % 8).min(block.targets.len() - 1)],
        };
    }
    None
}

fn build(blocks: &[Block]) -> Function {
    let mut builder = Builder::new("random".into(), Linkage::Internal);
    let input = builder.parameter(Type::I64);
    builder.result(Type::I64);
    let variables = [(); VARIABLES].map(|()| builder.variable(Type::I64));
    variables.iter().for_each(|&variable| builder.write(variable, input));
    let labels: Vec<_> = blocks.iter().map(|_| builder.block()).collect();
    builder.jump(labels[0]);
    let binary = |builder: &mut Builder, op, value, bits| {
        let constant = builder.constant(Type::I64, bits);
        builder.push(Op::Binary(op, value, constant), Type::I64)
    };
    let mut hashes = Vec::new();
    for (number, block) in blocks.iter().enumerate() {
        builder.switch_to(labels[number]);
        let mut hash = builder.read(variables[block.reads]);
        if !block.is_empty {
            if let Some(other) = block.dominator {
                hash = builder.push(Op::Binary(Binary::Xor, hash, hashes[other]), Type::I64);
            }
            hash = binary(&mut builder, Binary::Add, hash, number as u64 + 1);
            hash = binary(&mut builder, Binary::Mul, hash, 0x9e37_79b9_7f4a_7c15);
            hash = binary(&mut builder, Binary::RotateLeft, hash, 23);
        }
        hashes.push(hash);
        for &(variable, source) in &block.writes {
            let value = source.map_or(hash, |source| builder.read(variables[source]));
            builder.write(variables[variable], value);
        }
        match *block.targets {
            [] => {
                let result = builder.read(variables[0]);
                builder.ret(&[result]);
            }
            [only] => builder.jump(labels[only]),
            [ref cases @ .., default] => {
                let choice = binary(&mut builder, Binary::And, hash, 7);
                let cases: Vec<_> = (0..).zip(cases.iter().map(|&target| labels[target])).collect();
                builder.switch(choice, &cases, labels[default]);
            }
        }
    }
    builder.finish()
}

/// `None` is an undefined value, which may be passed on but never used.
struct Interpreter<'a> {
    function: &'a Function,
    values: HashMap<Value, Option<u64>>,
    log: Vec<u64>,
}

impl Interpreter<'_> {
    fn get(&self, value: Value) -> Option<u64> {
        match self.function.op(value) {
            Op::Const(bits) => Some(bits),
            Op::Undef => None,
            _ => self.values[&value],
        }
    }

    fn bind(&mut self, bound: &[Value], given: &[Value]) {
        let given: Vec<_> = given.iter().map(|&value| self.get(value)).collect();
        self.values.extend(bound.iter().copied().zip(given));
    }

    fn run(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Instruction(value) => {
                    let get = |value| self.get(value).expect("an operand is defined");
                    let op = self.function.op(*value);
                    let result = match op {
                        Op::Unary(Unary::Not, a) => get(a) ^ 1,
                        Op::Binary(Binary::Xor, a, b) => get(a) ^ get(b),
                        Op::Binary(Binary::And, a, b) => get(a) & get(b),
                        Op::Binary(Binary::Add, a, b) => get(a).wrapping_add(get(b)),
                        Op::Binary(Binary::Mul, a, b) => get(a).wrapping_mul(get(b)),
                        Op::Binary(Binary::RotateLeft, a, b) => get(a).rotate_left(get(b) as u32),
                        Op::Compare(Compare::Eq, a, b) => (get(a) == get(b)).into(),
                        Op::Compare(Compare::ULt, a, b) => (get(a) < get(b)).into(),
                        _ => panic!("unexpected {op:?}"),
                    };
                    self.log.extend(matches!(op, Op::Binary(Binary::RotateLeft, ..)).then_some(result));
                    assert!(self.log.len() <= STEP_LIMIT);
                    self.values.insert(*value, Some(result));
                }
                Statement::If(branch) => {
                    let is_taken = self.get(branch.condition).expect("a condition is defined") != 0;
                    let arm = if is_taken { &branch.then } else { &branch.otherwise };
                    self.run(&arm.body);
                    self.bind(&branch.results, &arm.yields);
                }
                Statement::Loop(cycle) => {
                    self.bind(&cycle.carried, &cycle.initial);
                    self.run(&cycle.body);
                    while self.get(cycle.repeat).expect("a condition is defined") != 0 {
                        self.bind(&cycle.carried, &cycle.next);
                        self.run(&cycle.body);
                    }
                    self.bind(&cycle.results, &cycle.exits);
                }
                Statement::Call(_) => panic!("unexpected call"),
            }
        }
    }
}

#[test]
fn trees_do_what_their_graphs_do() {
    let mut compared = 0;
    for seed in 0..5000 {
        let blocks = generate(&mut Random(seed));
        let function = build(&blocks);
        verify(&function).unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{blocks:?}\n{function}"));

        let mut hashes = 0;
        Statement::walk(&function.body, &mut |statement| {
            let is_hash = |value| matches!(function.op(value), Op::Binary(Binary::RotateLeft, ..));
            hashes += usize::from(matches!(*statement, Statement::Instruction(value) if is_hash(value)));
        });
        let is_live = |&block: &usize| !blocks[block].is_empty && is_reachable_without(&blocks, block, usize::MAX);
        assert_eq!(hashes, (0..blocks.len()).filter(is_live).count(), "seed {seed}: code is neither copied nor lost");

        for input in 0..8 {
            let Some((log, result)) = run_graph(&blocks, input) else { continue };
            let values = HashMap::from([(function.parameters[0], Some(input))]);
            let mut interpreter = Interpreter { function: &function, values, log: Vec::new() };
            interpreter.run(&function.body);
            assert_eq!(interpreter.get(function.returns[0]), Some(result), "seed {seed}\n{blocks:?}\n{function}");
            assert_eq!(interpreter.log, log, "seed {seed}\n{blocks:?}\n{function}");
            compared += 1;
        }
    }
    assert!(compared > 20_000, "{compared}");
}
