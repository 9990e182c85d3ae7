//! Blocks, the jumps between them, and the variables that they read and write.

use cranecl_ir::{Binary, Compare, Function, Op, Statement, Type, Unroll, Value};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl, packed_option::PackedOption};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A scalar that may be written any number of times. It is undefined until then.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

pub(crate) const ENTRY: Block = Block(0);
/// The empty block that every return jumps to.
pub(crate) const EXIT: Block = Block(1);

pub(crate) struct Graph {
    pub function: Function,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub variables: PrimaryMap<Variable, Type>,
    /// What a variable holds at the end of a block that reads or writes it.
    pub contents: FxHashMap<(Block, Variable), Value>,
    pub writes: Vec<(Variable, Block)>,
    /// The placeholders that stand for what a variable holds at the start of a block.
    pub reads: SecondaryMap<Value, (PackedOption<Block>, PackedOption<Variable>)>,
}

#[derive(Default)]
pub(crate) struct BlockData {
    pub statements: Vec<Statement>,
    pub end: End,
    pub unroll: Unroll,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum End {
    #[default]
    Stop,
    Jump(Block),
    /// To the first block if the condition holds. The two blocks differ.
    Branch(Value, [Block; 2]),
}

impl End {
    pub fn branch(condition: Value, targets: [Block; 2]) -> End {
        if targets[0] == targets[1] { End::Jump(targets[0]) } else { End::Branch(condition, targets) }
    }

    pub fn targets(&self) -> &[Block] {
        match self {
            End::Stop => &[],
            End::Jump(target) => std::slice::from_ref(target),
            End::Branch(_, targets) => targets,
        }
    }

    pub fn targets_mut(&mut self) -> &mut [Block] {
        match self {
            End::Stop => &mut [],
            End::Jump(target) => std::slice::from_mut(target),
            End::Branch(_, targets) => targets,
        }
    }
}

impl Graph {
    pub fn new(function: Function) -> Graph {
        Graph {
            function,
            blocks: [BlockData::default(), BlockData::default()].into_iter().collect(),
            variables: PrimaryMap::new(),
            contents: FxHashMap::default(),
            writes: Vec::new(),
            reads: SecondaryMap::new(),
        }
    }

    pub fn block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn targets(&self, block: Block) -> &[Block] {
        self.blocks[block].end.targets()
    }

    /// The reachable blocks, each after all that it leads to without going round a cycle.
    pub fn postorder(&self) -> Vec<Block> {
        let mut postorder = Vec::with_capacity(self.blocks.len());
        let mut seen = SecondaryMap::with_capacity(self.blocks.len());
        self.extend_postorder(ENTRY, |block| !std::mem::replace(&mut seen[block], true), &mut postorder);
        postorder
    }

    /// Searches depth first from `start`, through the blocks that `admit` accepts. It must accept each only once.
    pub fn extend_postorder(&self, start: Block, mut admit: impl FnMut(Block) -> bool, postorder: &mut Vec<Block>) {
        let mut path = Vec::with_capacity(32);
        if admit(start) {
            path.push((start, self.targets(start)));
        }
        while let Some((block, remaining)) = path.last_mut() {
            match remaining.split_off_last() {
                Some(&target) if admit(target) => path.push((target, self.targets(target))),
                Some(_) => {}
                None => {
                    postorder.push(*block);
                    path.pop();
                }
            }
        }
    }

    pub fn push(&mut self, block: Block, op: Op, ty: Type) -> Value {
        let value = self.function.add(op, ty);
        if !op.is_floating() {
            self.blocks[block].statements.push(Statement::Instruction(value));
        }
        value
    }

    pub fn read(&mut self, block: Block, variable: Variable) -> Value {
        *self.contents.entry((block, variable)).or_insert_with(|| {
            let placeholder = self.function.add(Op::Bound, self.variables[variable]);
            self.reads[placeholder] = (block.into(), variable.into());
            placeholder
        })
    }

    pub fn write(&mut self, block: Block, variable: Variable, value: Value) {
        debug_assert_eq!(self.variables[variable], self.function.ty(value), "a variable keeps its type");
        if self.contents.insert((block, variable), value) != Some(value) {
            self.writes.push((variable, block));
        }
    }

    /// Ends a block with a balanced tree of comparisons.
    pub fn switch(&mut self, block: Block, value: Value, cases: &[(u64, Block)], default: Block) {
        let highest = self.function.ty(value).ones();
        let mut cases: Vec<(u64, Block)> = cases.iter().map(|&(case, target)| (case & highest, target)).collect();
        cases.sort_by_key(|&(case, _)| case);
        cases.dedup_by_key(|&mut (case, _)| case);

        // Each run is a first value and a target, and lasts until the next run.
        let mut runs = vec![(0, default)];
        for (case, target) in cases {
            runs.pop_if(|&mut (start, _)| start == case);
            runs.push((case, target));
            if case < highest {
                runs.push((case + 1, default));
            }
        }
        runs.dedup_by_key(|&mut (_, target)| target);
        self.search(block, value, &runs);
    }

    fn search(&mut self, block: Block, value: Value, runs: &[(u64, Block)]) {
        let ty = self.function.ty(value);
        let (compare, bound, targets) = match *runs {
            [(_, only)] => return self.blocks[block].end = End::Jump(only),
            [(_, around), (case, inside), (after, same)] if same == around && after == case + 1 => {
                (Compare::Eq, case, [inside, around])
            }
            _ => {
                let (low, high) = runs.split_at(runs.len() / 2);
                let targets = [low, high].map(|half| match *half {
                    [(_, only)] => only,
                    _ => {
                        let inner = self.block();
                        self.search(inner, value, half);
                        inner
                    }
                });
                (Compare::ULt, high[0].0, targets)
            }
        };
        let bound = self.function.constant(ty, bound);
        let test = match ty.is_bool() {
            true => Op::Binary(Binary::Xor, value, bound),
            false => Op::Compare(compare, value, bound),
        };
        let condition = self.push(block, test, Type::BOOL);
        self.blocks[block].end = End::branch(condition, targets);
    }
}
