//! Ordinary control flow comes out as the tree that a person would write, and large graphs stay small.

use cranecl_cfg::{Block, Builder};
use cranecl_ir::{Binary, Compare, Function, Linkage, Op, Statement, Type, verify};

/// Each block does some work and goes to the blocks with these numbers. Two targets make a branch, more a switch.
fn build(graph: &[&[usize]]) -> Function {
    let mut builder = Builder::new("shape".into(), Linkage::Internal);
    let input = builder.parameter(Type::I32);
    let labels: Vec<Block> = graph.iter().map(|_| builder.block()).collect();
    builder.jump(labels[0]);
    for (number, targets) in graph.iter().enumerate() {
        builder.switch_to(labels[number]);
        let number = builder.constant(Type::I32, number as u64);
        let work = builder.push(Op::Compare(Compare::Ne, input, number), Type::BOOL);
        match **targets {
            [] => builder.ret(&[]),
            [only] => builder.jump(labels[only]),
            [then, otherwise] => builder.branch(work, labels[then], labels[otherwise]),
            [ref cases @ .., default] => {
                let cases: Vec<_> = (0..).zip(cases.iter().map(|&target| labels[target])).collect();
                builder.switch(input, &cases, labels[default]);
            }
        }
    }
    let function = builder.finish();
    verify(&function).unwrap();
    function
}

/// Blocks by their numbers, and a `'` for each result.
fn outline(function: &Function, statements: &[Statement]) -> String {
    let parts = statements.iter().map(|statement| match statement {
        Statement::Instruction(value) => match function.op(*value) {
            Op::Compare(Compare::Ne, _, number) => function.as_constant(number).unwrap().to_string(),
            _ => "op".into(),
        },
        Statement::If(branch) => {
            let [then, otherwise] = [&branch.then, &branch.otherwise].map(|arm| outline(function, &arm.body));
            format!("if{}{{{then}}}{{{otherwise}}}", "'".repeat(branch.results.len()))
        }
        Statement::Loop(cycle) => {
            format!("loop{}{{{}}}", "'".repeat(cycle.results.len()), outline(function, &cycle.body))
        }
        Statement::Call(_) => "call".into(),
    });
    parts.collect::<Vec<_>>().join(" ")
}

fn check(graph: &[&[usize]], expected: &str) {
    let function = build(graph);
    assert_eq!(outline(&function, &function.body), expected);
}

#[test]
fn branches() {
    check(&[&[1, 2], &[3], &[3], &[]], "0 if{1}{2} 3");
    check(&[&[1, 2], &[], &[]], "0 if{1}{2}");
    // A return from within an arm needs no flag of its own unless the arm is nested.
    check(&[&[1, 4], &[2, 3], &[], &[4], &[]], "0 if'{1 if{2}{3} op}{} if{4}{}");
}

#[test]
fn short_circuit_conditions() {
    check(&[&[1, 3], &[2, 3], &[3], &[]], "0 if{1 if{2}{}}{} 3");
    check(&[&[2, 1], &[2, 3], &[3], &[]], "0 if'{}{1} if{2}{} 3");
    check(&[&[1, 4], &[2, 4], &[3, 4], &[5], &[5], &[]], "0 if'{1 if'{2}{}}{} if{3}{4} 5");
    check(&[&[2, 1], &[2, 4], &[3, 4], &[5], &[5], &[]], "0 if'{}{1} if'{2}{} if{3}{4} 5");
}

#[test]
fn loops() {
    check(&[&[1, 3], &[1, 2], &[3], &[]], "0 if{loop{1} 2}{} 3");
    // `continue`, `break` and `return`.
    check(&[&[2, 1], &[2], &[0, 3], &[]], "loop{0 if{}{1} 2} 3");
    check(&[&[2, 1], &[0, 2], &[]], "loop{0 if'{}{1 op} op} 2");
    check(&[&[3, 1], &[0, 2], &[], &[]], "loop'{0 if'{}{1}} if{3}{2}");
}

#[test]
fn a_counter_stays_visible_and_invariants_are_not_carried() {
    let mut builder = Builder::new("count".into(), Linkage::Internal);
    let (limit, counter) = (builder.variable(Type::I32), builder.variable(Type::I32));
    let (given, zero, one) =
        (builder.parameter(Type::I32), builder.constant(Type::I32, 0), builder.constant(Type::I32, 1));
    builder.write(limit, given);
    builder.write(counter, zero);
    let (header, exit) = (builder.block(), builder.block());
    builder.jump(header);
    builder.switch_to(header);
    let (count, bound) = (builder.read(counter), builder.read(limit));
    let next = builder.push(Op::Binary(Binary::Add, count, one), Type::I32);
    builder.write(counter, next);
    let repeat = builder.push(Op::Compare(Compare::SLt, next, bound), Type::BOOL);
    builder.branch(repeat, header, exit);
    builder.switch_to(exit);
    builder.ret(&[]);

    let function = builder.finish();
    let [Statement::Loop(cycle)] = &function.body[..] else { panic!("{function}") };
    assert_eq!((&cycle.initial[..], &cycle.next[..], cycle.repeat), (&[zero][..], &[next][..], repeat));
    assert_eq!(function.op(next), Op::Binary(Binary::Add, cycle.carried[0], one));
    assert_eq!(function.op(repeat), Op::Compare(Compare::SLt, next, given));
    assert!(cycle.results.is_empty());
}

#[test]
fn large_graphs_grow_no_faster_than_n_log_n() {
    const SIZE: usize = 2000;
    let falling_through = |block: usize| if block == 0 { (1..SIZE).collect() } else { vec![block + 1] };
    let skipping = |block: usize| vec![block + 1, (block + 2).min(SIZE)];
    let state_machine =
        |block: usize| if block == 0 { (1..SIZE).collect() } else { vec![block + 1, 1 + block * 7 % SIZE] };
    for targets in [&falling_through as &dyn Fn(usize) -> Vec<usize>, &skipping, &state_machine] {
        let graph: Vec<Vec<usize>> = (0..SIZE).map(targets).chain([Vec::new()]).collect();
        let function = build(&graph.iter().map(Vec::as_slice).collect::<Vec<_>>());
        assert!(function.value_count() < 40 * SIZE, "{}", function.value_count());
    }
}
