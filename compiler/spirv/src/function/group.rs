//! What the work-items of a work-group or a sub-group do together.

use spirv::{Op, Scope};

use super::library::Sign;
use super::{Operand, Step, Translator, Values};
use crate::Result;
use crate::binary::Instruction;
use crate::types::{Kind, Type};

impl<'a> Translator<'a> {
    pub(super) fn group(&mut self, Step { ty, operands, .. }: &mut Step<'a>) -> Result<Option<Values>> {
        let op = format!("{:?}", operands.op);
        if op.starts_with("Subgroup") && op.ends_with("INTEL") {
            return self.intel_sub_group(operands, ty).map(Some);
        }
        let Some(op) = op.strip_prefix("Group").filter(|op| !op.contains("Pipe")) else { return Ok(None) };
        let scope = self.scope_prefix(operands)?;
        let (is_uniform, op) = op.strip_prefix("NonUniform").map_or((true, op), |op| (false, op));
        let op = op.trim_end_matches("KHR");
        let kind = if is_uniform { "" } else { "non_uniform_" };
        if let Some((operator, sign)) = reduction(op) {
            let name = match operands.word()? {
                0 => format!("{kind}reduce"),
                1 => format!("{kind}scan_inclusive"),
                2 => format!("{kind}scan_exclusive"),
                _ => "clustered_reduce".to_owned(),
            };
            let arguments = self.rest(operands)?;
            return self.call_for_each(&format!("{scope}_{name}_{operator}"), &arguments, sign, ty).map(Some);
        }
        let name = match op {
            "AsyncCopy" => return self.async_copy(operands, ty).map(Some),
            "All" | "Any" | "AllEqual" => format!("{kind}{}", snake_case(op)),
            "Broadcast" => format!("{kind}broadcast"),
            "BallotBitCount" => {
                let name = ["ballot_bit_count", "ballot_inclusive_scan", "ballot_exclusive_scan"]
                    .get(operands.word()? as usize);
                name.ok_or("the operation is unknown")?.to_string()
            }
            "Rotate" if operands.words.len() == 3 => "clustered_rotate".to_owned(),
            _ => snake_case(&op.replace("LSB", "Lsb").replace("MSB", "Msb")),
        };
        let (name, mut arguments) = (format!("{scope}_{name}"), self.rest(operands)?);
        if op == "Broadcast"
            && let Some(id) = arguments.pop()
        {
            let kind = || Kind::Int(id.ty.register());
            arguments.extend(id.values.iter().map(|&component| Operand::of(kind(), component)));
        }
        let is_lanewise = ["Broadcast", "Shuffle", "Rotate"].iter().any(|stem| op.starts_with(stem));
        let call = if is_lanewise { Self::call_for_each } else { Self::call_with };
        call(self, &name, &arguments, Sign::Unsigned, ty).map(Some)
    }

    /// The start of the names of the functions for the scope that comes next.
    pub(super) fn scope_prefix(&self, operands: &mut Instruction<'_>) -> Result<&'static str> {
        match Scope::from_u32(self.known.integer(operands.word()?)? as u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err("the scope must be the work-group or the sub-group".into()),
        }
    }

    fn async_copy(&mut self, operands: &mut Instruction<'_>, result: &Type) -> Result<Values> {
        let arguments = self.rest(operands)?;
        self.call_with("async_work_group_strided_copy", &arguments, Sign::Unsigned, result)
    }

    pub(super) fn intel_sub_group(&mut self, operands: &mut Instruction<'_>, result: &Type) -> Result<Values> {
        let arguments = self.rest(operands)?;
        let block = |direction, ty: &Type| {
            let suffix = ["uc", "us", "ui", "ul"][ty.element().size.clamp(1, 8).ilog2() as usize];
            format!("block_{direction}_{suffix}{}", if ty.count > 1 { ty.count.to_string() } else { String::new() })
        };
        let name = match operands.op {
            Op::SubgroupShuffleINTEL => "shuffle".into(),
            Op::SubgroupShuffleDownINTEL => "shuffle_down".into(),
            Op::SubgroupShuffleUpINTEL => "shuffle_up".into(),
            Op::SubgroupShuffleXorINTEL => "shuffle_xor".into(),
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => block("read", result),
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => {
                block("write", &arguments.last().ok_or("an operand is missing")?.ty)
            }
            _ => return Err("this instruction is not supported".into()),
        };
        self.call_with(&format!("intel_sub_group_{name}"), &arguments, Sign::Unsigned, result)
    }
}

/// The library's name for the operator.
fn reduction(op: &str) -> Option<(String, Sign)> {
    let name = match op.split_at_checked(1)? {
        ("I" | "F" | "S" | "U", name @ ("Add" | "Mul" | "Min" | "Max")) => name,
        _ if op.starts_with("Logical") => op,
        _ => op.strip_prefix("Bitwise")?,
    };
    Some((snake_case(name), if op.starts_with('U') { Sign::Unsigned } else { Sign::Signed }))
}

fn snake_case(name: &str) -> String {
    let pieces =
        name.chars().flat_map(|letter| [letter.is_uppercase().then_some('_'), Some(letter.to_ascii_lowercase())]);
    pieces.flatten().skip(1).collect()
}
