//! The text form of the IR. Floating values are written where they are used.

use std::fmt::{self, Display, Formatter};

use crate::{Access, Callee, Function, Module, Op, Scalar, Statement, Type, Unroll, Value};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for global in &self.globals {
            writeln!(f, "{} @{}: {} bytes, align {}", word(global.space), global.name, global.size, global.align)?;
        }
        self.functions.iter().try_for_each(|function| write!(f, "{function}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "function @{}({}) {{", self.name, self.declared(&self.parameters))?;
        for (slot, data) in &self.slots {
            writeln!(f, "  {slot}: {} bytes, align {}", data.size, data.align)?;
        }
        self.write_statements(f, &self.body, 2)?;
        if !self.returns.is_empty() {
            writeln!(f, "  return {}", self.used(&self.returns))?;
        }
        writeln!(f, "}}")
    }
}

impl Function {
    fn write_statements(&self, f: &mut Formatter<'_>, statements: &[Statement], indent: usize) -> fmt::Result {
        let pad = " ".repeat(indent);
        for statement in statements {
            match statement.results() {
                [] => write!(f, "{pad}")?,
                [only] if self.ty(*only) == Type::VOID => write!(f, "{pad}")?,
                results => write!(f, "{pad}{} = ", self.declared(results))?,
            }
            match statement {
                Statement::Instruction(value) => writeln!(f, "{}", self.instruction(*value))?,
                Statement::If(branch) => {
                    write!(f, "if {}", self.operand(branch.condition))?;
                    for (keyword, arm) in [("", &branch.then), (" else", &branch.otherwise)] {
                        if keyword.is_empty() || !arm.body.is_empty() || !arm.yields.is_empty() {
                            writeln!(f, "{keyword} {{")?;
                            self.write_statements(f, &arm.body, indent + 2)?;
                            if !arm.yields.is_empty() {
                                writeln!(f, "{pad}  yield {}", self.used(&arm.yields))?;
                            }
                            write!(f, "{pad}}}")?;
                        }
                    }
                    writeln!(f)?;
                }
                Statement::Loop(cycle) => {
                    let hint = match cycle.unroll {
                        Unroll::Unspecified => "",
                        Unroll::Wanted => ".unroll",
                        Unroll::Unwanted => ".nounroll",
                    };
                    writeln!(f, "loop{hint} ({}) = ({}) {{", self.declared(&cycle.carried), self.used(&cycle.initial))?;
                    self.write_statements(f, &cycle.body, indent + 2)?;
                    let (next, exits) = (self.used(&cycle.next), self.used(&cycle.exits));
                    writeln!(f, "{pad}}} while {} next ({next}) exit ({exits})", self.operand(cycle.repeat))?;
                }
                Statement::Call(call) => {
                    let callee = match call.callee {
                        Callee::Symbol(symbol) => format!("@{}", self.symbols[symbol]),
                        Callee::Native(address) => self.operand(address),
                    };
                    writeln!(f, "call {callee}({})", self.used(&call.arguments))?;
                }
            }
        }
        Ok(())
    }

    /// An instruction's text, without its result.
    pub fn instruction(&self, value: Value) -> String {
        let op = self.op(value);
        let name = match op {
            Op::Unary(op, _) => word(op),
            Op::Binary(op, ..) => word(op),
            Op::Compare(op, ..) => word(op),
            Op::Cast(op, _) => word(op),
            Op::MulAdd(fusion, ..) => format!("muladd.{}", word(fusion)),
            Op::Load { access, .. } => format!("load{}", suffix(access)),
            Op::Store { access, .. } => format!("store{}", suffix(access)),
            Op::Gather { access, scale, .. } => format!("gather{}.x{scale}", suffix(access)),
            Op::Scatter { access, scale, .. } => format!("scatter{}.x{scale}", suffix(access)),
            Op::Atomic { update, space, .. } => format!("atomic.{}.{}", word(update), word(space)),
            Op::CompareExchange { space, .. } => format!("compareexchange.{}", word(space)),
            Op::Extract(_, lane) => format!("extract.{lane}"),
            Op::Insert(_, _, lane) => format!("insert.{lane}"),
            Op::Shuffle(_, _, lanes) => format!("shuffle{:?}", self.lanes(lanes)),
            _ => word(op).chars().take_while(char::is_ascii_alphabetic).collect(),
        };
        format!("{name} {}", self.used(&op.operands())).trim_end().to_owned()
    }

    fn operand(&self, value: Value) -> String {
        let ty = self.ty(value);
        match self.op(value) {
            Op::Const(bits) => format!("{}:{ty}", number(ty, bits)),
            Op::ConstLanes(lanes) => {
                let numbers: Vec<String> = self.lanes(lanes).iter().map(|&bits| number(ty, bits)).collect();
                format!("[{}]:{ty}", numbers.join(" "))
            }
            Op::Undef => format!("undef:{ty}"),
            Op::Slot(slot) => slot.to_string(),
            Op::Address(symbol) => format!("@{}", self.symbols[symbol]),
            Op::Query(query) => word(query),
            _ => value.to_string(),
        }
    }

    fn used(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand(value)).collect::<Vec<_>>().join(", ")
    }

    fn declared(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!("{value}: {}", self.ty(value))).collect::<Vec<_>>().join(", ")
    }
}

fn word(item: impl fmt::Debug) -> String {
    format!("{item:?}").to_lowercase()
}

fn suffix(access: Access) -> String {
    let volatile = if access.volatile { ".volatile" } else { "" };
    let streaming = if access.streaming { ".streaming" } else { "" };
    format!(".{}{volatile}{streaming}", word(access.space))
}

fn number(ty: Type, bits: u64) -> String {
    match ty.scalar {
        Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
        Scalar::Void | Scalar::Bool => bits.to_string(),
        Scalar::Ptr => format!("{bits:#x}"),
        _ => ty.signed(bits).to_string(),
    }
}
