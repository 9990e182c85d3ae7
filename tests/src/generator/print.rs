//! A program as OpenCL C, without the variables and functions that it doesn't use.

use std::fmt;

use cranecl_ir::little_endian;

use super::evaluate::table;
use super::program::*;
use crate::case::join;
use crate::number::Scalar;

pub fn source(program: &Program) -> String {
    let mut printer = Printer { program, text: "#pragma OPENCL FP_CONTRACT OFF\n".into(), depth: 0 };
    let uses = Uses::of(program, program.functions.len() - 1);
    for (number, record) in program.records.iter().enumerate() {
        let is_held = |variable: usize| match program.variables[variable].kind {
            Kind::Parameter(_) | Kind::Value(_) => false,
            _ => uses.variables[variable] && program.contents(variable).1 == Element::Record(number),
        };
        if (0..program.variables.len()).any(is_held) {
            let fields = join(record.fields.iter().enumerate().map(|(i, (ty, _))| format!("{ty} f{i};")), " ");
            let keyword = if record.is_union { "union" } else { "struct" };
            let name = Element::Record(number);
            printer.line(format!("typedef {keyword} {{ {fields} }} {name};"));
            printer.line(format!(
                "{name} pass_{name}({name} r) {{ {name} both[2] = {{r, r}}; return both[get_work_dim() & 1]; }}"
            ));
        }
    }
    for function in (0..program.functions.len()).filter(|&function| uses.functions[function]) {
        printer.function(function);
    }
    let pragma = if printer.text.contains("half") { "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" } else { "" };
    pragma.to_owned() + &printer.text
}

pub fn used_variables(program: &Program) -> Vec<bool> {
    Uses::of(program, program.functions.len() - 1).variables
}

/// What a function reaches.
struct Uses {
    variables: Vec<bool>,
    functions: Vec<bool>,
}

impl Uses {
    fn of(program: &Program, function: usize) -> Uses {
        let mut uses =
            Uses { variables: vec![false; program.variables.len()], functions: vec![false; program.functions.len()] };
        uses.function(program, function);
        uses
    }

    fn function(&mut self, program: &Program, number: usize) {
        if std::mem::replace(&mut self.functions[number], true) {
            return;
        }
        let function = &program.functions[number];
        self.block(program, &function.body);
        function.result.iter().for_each(|result| self.expression(result));
        // An initial value names only earlier variables.
        for &variable in function.variables.iter().rev() {
            match program.variables[variable].kind {
                Kind::Value(ref initial) if self.variables[variable] => self.expression(initial),
                Kind::Pointer { initial, .. } if self.variables[variable] => self.variables[initial] = true,
                _ => {}
            }
        }
    }

    fn block(&mut self, program: &Program, block: &[Statement]) {
        for statement in block {
            statement.operands.iter().for_each(|operand| self.expression(operand));
            statement.blocks.iter().for_each(|block| self.block(program, block));
            match statement.action {
                Action::Copy { to, from } => [to, from].into_iter().for_each(|v| self.variables[v] = true),
                Action::Point { pointer, among: [a, b] } => {
                    [pointer, a, b].into_iter().for_each(|v| self.variables[v] = true)
                }
                Action::Call(function) => self.function(program, function),
                _ => {}
            }
        }
    }

    fn expression(&mut self, expression: &Expression) {
        if let Operator::Variable(variable) | Operator::Load(variable, _) = expression.operator {
            self.variables[variable] = true;
        }
        expression.operands.iter().for_each(|operand| self.expression(operand));
    }
}

struct Printer<'a> {
    program: &'a Program,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: impl fmt::Display) {
        self.text += &format!("{}{line}\n", "    ".repeat(self.depth));
    }

    fn name(&self, variable: usize) -> &str {
        &self.program.variables[variable].name
    }

    /// The kernel's variables that a function needs.
    fn captured(&self, function: usize) -> Vec<usize> {
        let (kernel, uses) = (self.program.kernel(), Uses::of(self.program, function));
        kernel
            .parameters
            .iter()
            .chain(&kernel.variables)
            .copied()
            .filter(|&variable| uses.variables[variable])
            .collect()
    }

    fn parameter(&self, variable: usize) -> String {
        let name = self.name(variable);
        match self.program.variables[variable].kind {
            Kind::Parameter(ty) | Kind::Value(Expression { ty, .. }) => format!("{ty} {name}"),
            _ => {
                let (space, element) = self.program.contents(variable);
                format!("{space}{element} *{name}")
            }
        }
    }

    fn function(&mut self, number: usize) {
        let (function, used) = (&self.program.functions[number], Uses::of(self.program, number).variables);
        let mut parameters = function.parameters.clone();
        let head = match &function.result {
            Some(result) => {
                parameters.extend(self.captured(number));
                format!(
                    "{}{} f{number}",
                    if function.is_noinline { "__attribute__((noinline)) " } else { "" },
                    result.ty
                )
            }
            None => {
                parameters.retain(|&parameter| used[parameter]);
                if let Some(size) = self.program.sub_group_size {
                    self.line(format!("__attribute__((intel_reqd_sub_group_size({size})))"));
                }
                "kernel void k".to_owned()
            }
        };
        self.line(format!("{head}({}) {{", join(parameters.iter().map(|&parameter| self.parameter(parameter)), ", ")));
        self.depth += 1;
        for &variable in function.variables.iter().filter(|&&variable| used[variable]) {
            self.line(self.declaration(variable));
        }
        self.statements(&function.body);
        if let Some(result) = &function.result {
            self.line(format!("return {};", self.bare(result)));
        }
        self.depth -= 1;
        self.line("}");
    }

    fn declaration(&self, variable: usize) -> String {
        match self.program.variables[variable].kind {
            Kind::Value(ref initial) => format!("{} = {};", self.parameter(variable), self.bare(initial)),
            Kind::Pointer { initial, .. } => format!("{} = {};", self.parameter(variable), self.name(initial)),
            Kind::Array { space, element, length, .. } => {
                let initial = match space {
                    Space::Local => String::new(),
                    Space::Constant => {
                        let list = table(variable, element, length);
                        let (scalar, bytes) = (list.scalar(), list.bytes());
                        let values = bytes.chunks(scalar.bytes()).map(|bytes| literal(scalar, little_endian(bytes)));
                        format!(" = {{{}}}", join(values, ", "))
                    }
                    _ => " = {}".to_owned(),
                };
                format!("{space}{element} {}[{length}]{initial};", self.name(variable))
            }
            Kind::Parameter(_) | Kind::Buffer { .. } => unreachable!("parameters are declared in the head"),
        }
    }

    fn statements(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn block(&mut self, head: String, block: &[Statement]) {
        self.line(head);
        self.depth += 1;
        self.statements(block);
        self.depth -= 1;
    }

    fn statement(&mut self, Statement { id, action, operands, blocks }: &Statement) {
        // Some statements can be spelt in two ways.
        let (is_odd, is_modern) = (id % 2 == 1, id % 2 == 1 && self.program.is_modern);
        let texts: Vec<String> = operands.iter().map(|operand| self.bare(operand)).collect();
        let line = match *action {
            Action::Assign => {
                let compound = self.compound_assignment(&operands[0], &operands[1]).filter(|_| is_odd);
                compound.unwrap_or_else(|| self.assignment(&operands[0], &texts[1]))
            }
            Action::Copy { to, from } => {
                let [place, value] =
                    [(to, &texts[0]), (from, &texts[1])].map(|(it, at)| format!("{}[{at}]", self.name(it)));
                match self.program.contents(to).1 {
                    record @ Element::Record(_) if is_odd => format!("{place} = pass_{record}({value});"),
                    _ => format!("{place} = {value};"),
                }
            }
            Action::Point { pointer, among: [a, b] } => {
                let [pointer, a, b] = [pointer, a, b].map(|variable| self.name(variable));
                let base =
                    if a == b { a.to_owned() } else { format!("({} ? {a} : {b})", self.expression(&operands[0])) };
                format!("{pointer} = {base} + {};", self.expression(&operands[1]))
            }
            Action::If => {
                self.block(format!("if ({}) {{", texts[0]), &blocks[0]);
                if !blocks[1].is_empty() {
                    self.block("} else {".into(), &blocks[1]);
                }
                "}".into()
            }
            Action::Loop { tests_first, is_unrolled } => {
                let [counter, start, condition, next] = &texts[..] else { unreachable!("a loop has four operands") };
                if !tests_first {
                    self.line(format!("{counter} = {start};"));
                }
                if is_unrolled {
                    self.line("#pragma unroll");
                }
                if tests_first {
                    self.block(format!("for ({counter} = {start}; {condition}; {counter} = {next}) {{"), &blocks[0]);
                    "}".into()
                } else {
                    self.block("do {".into(), &blocks[0]);
                    format!("}} while ({counter} = {next}, {condition});")
                }
            }
            Action::Switch(ref cases) => {
                self.line(format!("switch ({}) {{", texts[0]));
                for (case, block) in cases.iter().zip(blocks) {
                    self.block(case.map_or("default:;".into(), |value| format!("case {value}:;")), block);
                }
                "}".into()
            }
            Action::Break => "break;".into(),
            Action::Continue => "continue;".into(),
            Action::Return => texts.first().map_or("return;".into(), |result| format!("return {result};")),
            Action::Goto(label) => format!("goto label{label};"),
            Action::Label(label) => format!("label{label}:;"),
            Action::Barrier { fences_global } => {
                let global = if fences_global { " | CLK_GLOBAL_MEM_FENCE" } else { "" };
                format!("{}barrier(CLK_LOCAL_MEM_FENCE{global});", if is_modern { "work_group_" } else { "" })
            }
            Action::SubGroupBarrier => "sub_group_barrier(CLK_LOCAL_MEM_FENCE);".into(),
            Action::Ticket => format!("{0}_inc(&{1} + 1 + ({0}_inc(&{1}) & 7));", family(operands[0].ty), texts[0]),
            Action::Atomic { update, retries: false } if is_modern => {
                let object = format!("(volatile atomic_{} *)&{}", operands[0].ty, texts[0]);
                format!("atomic_fetch_{}_explicit({object}, {}, memory_order_relaxed);", word(update), texts[1])
            }
            Action::Atomic { update, retries: false } => {
                format!("{}_{}(&{}, {});", family(operands[0].ty), word(update), texts[0], texts[1])
            }
            Action::Atomic { update, retries: true } => {
                let (ty, value) = (operands[0].ty, self.expression(&operands[1]));
                let wrapping = ty.scalar.unsigned().name();
                let new = symbol(update)
                    .map_or(format!("{}(old, {value})", word(update)), |it| format!("({wrapping})old {it} {value}"));
                let swap = format!("{}_cmpxchg(&{}, old, ({ty})({new}))", family(ty), texts[0]);
                format!("for ({ty} old = 0, seen; (seen = {swap}) != old;) old = seen;")
            }
            Action::Collective(scope, collective) => {
                let scope = match scope {
                    Scope::Active if collective != Collective::Ballot => "sub_group_non_uniform",
                    Scope::Active | Scope::SubGroup => "sub_group",
                    Scope::WorkGroup => "work_group",
                };
                let call = match collective {
                    Collective::Reduce(operator) => format!("reduce_{}({})", word(operator), texts[1]),
                    Collective::InclusiveScan(operator) => format!("scan_inclusive_{}({})", word(operator), texts[1]),
                    Collective::ExclusiveSum => format!("scan_exclusive_add({})", texts[1]),
                    Collective::Broadcast => format!("broadcast({}, {})", texts[1], texts[2]),
                    Collective::Ballot => format!("ballot({} != 0).x", self.expression(&operands[1])),
                    Collective::Shuffle => format!("shuffle({}, {})", texts[1], texts[2]),
                };
                self.assignment(&operands[0], &format!("{scope}_{call}"))
            }
            Action::Call(function) => {
                let captured = self.captured(function).into_iter().map(|variable| self.name(variable));
                let arguments = join(texts[1..].iter().map(String::as_str).chain(captured), ", ");
                self.assignment(&operands[0], &format!("f{function}({arguments})"))
            }
        };
        self.line(line);
    }

    fn assignment(&self, place: &Expression, value: &str) -> String {
        match place.operator {
            Operator::Load(pointer, View::Run) => {
                format!("vstore{}({value}, {});", place.ty.width, self.run(pointer, place))
            }
            _ => format!("{} = {value};", self.expression(place)),
        }
    }

    /// `place += x`, if the value has that form.
    fn compound_assignment(&self, place: &Expression, value: &Expression) -> Option<String> {
        let (&Operator::Binary(operator), [left, right]) = (&value.operator, &value.operands[..]) else { return None };
        let symbol =
            symbol(operator).filter(|_| left == place && !matches!(place.operator, Operator::Load(_, View::Run)))?;
        Some(format!("{} {symbol}= {};", self.expression(place), self.bare(right)))
    }

    /// The last two arguments of `vloadN` and `vstoreN`.
    fn run(&self, pointer: usize, place: &Expression) -> String {
        format!("{}, {} + {}", self.bare(&place.operands[0]), self.name(pointer), self.expression(&place.operands[1]))
    }

    /// Fit to be an operand.
    fn expression(&self, expression: &Expression) -> String {
        let text = self.bare(expression);
        let is_closed = match expression.operator {
            Operator::Constant(_) => !text.starts_with(['-', '(']),
            Operator::Variable(_) | Operator::Query(..) | Operator::Load(..) | Operator::Swizzle(_) => true,
            Operator::Fma | Operator::Reinterpret => true,
            Operator::Binary(operator) => symbol(operator).is_none(),
            _ => false,
        };
        if is_closed { text } else { format!("({text})") }
    }

    fn bare(&self, expression: &Expression) -> String {
        let Expression { ty, ref operator, ref operands } = *expression;
        let operand = |index: usize| self.expression(&operands[index]);
        let call = |name: &str| format!("{name}({})", join(operands.iter().map(|operand| self.bare(operand)), ", "));
        match *operator {
            Operator::Constant(bits) if ty.width == 1 => literal(ty.scalar, bits),
            Operator::Constant(bits) => format!("({ty})({})", literal(ty.scalar, bits)),
            Operator::Variable(variable) => self.name(variable).to_owned(),
            Operator::Query(query, dimension) => {
                const NAMES: [&str; 10] = [
                    "global_id",
                    "local_id",
                    "group_id",
                    "global_size",
                    "local_size",
                    "num_groups",
                    "global_offset",
                    "sub_group_id",
                    "sub_group_local_id",
                    "sub_group_size",
                ];
                let dimension = if ty == Type::ULONG { dimension.to_string() } else { String::new() };
                format!("get_{}({dimension})", NAMES[query as usize])
            }
            Operator::Load(pointer, view) => {
                let (name, index) = (self.name(pointer), self.bare(&operands[0]));
                match view {
                    View::Element => format!("{name}[{index}]"),
                    View::Volatile => format!("((volatile {}{ty} *){name})[{index}]", self.program.contents(pointer).0),
                    View::Field(field) => format!("{name}[{index}].f{field}"),
                    View::Byte => format!("(({}uchar *){name})[{index}]", self.program.contents(pointer).0),
                    View::Run => format!("vload{}({})", ty.width, self.run(pointer, expression)),
                }
            }
            Operator::Unary(Unary::Negate) => format!("-{}", operand(0)),
            Operator::Unary(Unary::Not) => format!("~{}", operand(0)),
            Operator::Unary(operator) => {
                call(["", "", "clz", "popcount", "fabs", "sqrt", "floor", "ceil", "trunc", "rint"][operator as usize])
            }
            Operator::Binary(operator) => match symbol(operator) {
                Some(symbol) => format!("{} {symbol} {}", operand(0), operand(1)),
                None if ty.scalar.is_float() => call(&format!("f{}", word(operator))),
                None => call(word(operator)),
            },
            Operator::Compare(operator) => {
                format!("{} {} {}", operand(0), ["==", "!=", "<", "<=", ">", ">="][operator as usize], operand(1))
            }
            Operator::Logical { is_and } => {
                format!("{} {} {}", operand(0), if is_and { "&&" } else { "||" }, operand(1))
            }
            // The arms of a scalar `?:` are promoted.
            Operator::Choose if ty.bytes() < 4 => format!("({ty})({} ? {} : {})", operand(0), operand(1), operand(2)),
            Operator::Choose => format!("{} ? {} : {}", operand(0), operand(1), operand(2)),
            Operator::Fma => call("fma"),
            Operator::Convert { saturates: false, rounding: None } if ty.width == 1 => format!("({ty}){}", operand(0)),
            Operator::Convert { saturates, rounding } => {
                let rounding = rounding.map_or("", |rounding| ["_rte", "_rtz", "_rtp", "_rtn"][rounding as usize]);
                call(&format!("convert_{ty}{}{rounding}", if saturates { "_sat" } else { "" }))
            }
            Operator::Reinterpret => call(&format!("as_{ty}")),
            Operator::Swizzle(ref components) => {
                format!("{}.s{}", operand(0), join(components.iter().map(|component| format!("{component:x}")), ""))
            }
            Operator::Compose => call(&format!("({ty})")),
        }
    }
}

fn family(ty: Type) -> &'static str {
    if ty.bytes() == 8 { "atom" } else { "atomic" }
}

fn symbol(operator: Binary) -> Option<&'static str> {
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"].get(operator as usize).copied()
}

/// The operator in a function's name.
fn word(operator: Binary) -> &'static str {
    const WORDS: [&str; 19] = [
        "add", "sub", "", "", "", "and", "or", "xor", "", "", "min", "max", "rotate", "mul_hi", "add_sat", "sub_sat",
        "hadd", "rhadd", "abs_diff",
    ];
    WORDS[operator as usize]
}

fn literal(scalar: Scalar, bits: u64) -> String {
    let digits = scalar.show(bits);
    match scalar {
        Scalar::Int if bits == 1 << 31 => "INT_MIN".into(),
        Scalar::Long if bits == 1 << 63 => "LONG_MIN".into(),
        Scalar::Int | Scalar::Double => digits,
        Scalar::UInt => digits + "u",
        Scalar::Long => digits + "L",
        Scalar::ULong => digits + "UL",
        Scalar::Half => format!("(half){digits}f"),
        Scalar::Float => digits + "f",
        _ => format!("({}){digits}", scalar.name()),
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.scalar.name())?;
        if self.width > 1 { self.width.fmt(f) } else { Ok(()) }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Plain(ty) => ty.fmt(f),
            Element::Record(number) => write!(f, "record{number}"),
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["private ", "local ", "global ", "constant ", ""][*self as usize])
    }
}
