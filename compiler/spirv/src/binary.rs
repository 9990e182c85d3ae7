//! The physical layout of a module: a header, then instructions that each start with their length and opcode.

use spirv::Op;

use crate::{Result, VERSIONS};

const HEADER_WORDS: usize = 5;

pub struct Binary {
    words: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    /// The operands that have not been taken yet.
    pub words: &'a [u32],
    /// In words from the start of the module.
    position: usize,
}

impl Binary {
    /// Takes either byte order.
    pub fn new(bytes: &[u8]) -> Result<Binary> {
        let (words, rest) = bytes.as_chunks();
        let mut words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
        if words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        if words.len() < HEADER_WORDS || words[0] != spirv::MAGIC_NUMBER || !rest.is_empty() {
            return Err("these bytes are not a module".into());
        }
        let [_, major, minor, _] = words[1].to_be_bytes();
        if !VERSIONS.contains(&(major, minor)) {
            return Err(format!("the module has version {major}.{minor}, and 1.0 to 1.6 are supported"));
        }
        Ok(Binary { words })
    }

    pub fn instructions(&self) -> Result<Vec<Instruction<'_>>> {
        let (mut instructions, mut position) = (Vec::with_capacity(self.words.len() / 4), HEADER_WORDS);
        while let Some(&first) = self.words.get(position) {
            let (end, opcode) = (position + (first >> 16) as usize, first & 0xffff);
            let words = self.words.get(position + 1..end);
            let words = words.ok_or_else(|| format!("the instruction at word {position} has a wrong length"))?;
            let op = Op::from_u32(opcode).ok_or_else(|| format!("opcode {opcode} at word {position} is unknown"))?;
            instructions.push(Instruction { op, words, position });
            position = end;
        }
        Ok(instructions)
    }
}

impl Instruction<'_> {
    pub fn word(&mut self) -> Result<u32> {
        Ok(self.take::<1>()?[0])
    }

    pub fn take<const N: usize>(&mut self) -> Result<[u32; N]> {
        let (taken, rest) = self.words.split_first_chunk().ok_or("an operand is missing")?;
        self.words = rest;
        Ok(*taken)
    }

    pub fn optional(&mut self) -> Option<u32> {
        self.words.split_off_first().copied()
    }

    /// A literal of one word, or of two if it has more than 32 bits.
    pub fn number(&mut self, bits: u32) -> Result<u64> {
        Ok(u64::from(self.word()?) | if bits > 32 { u64::from(self.word()?) << 32 } else { 0 })
    }

    pub fn string(&mut self) -> Result<String> {
        let bytes: Vec<u8> =
            self.words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        self.words = self.words.get(bytes.len() / 4 + 1..).ok_or("a string has no end")?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Runs a step on a copy of the instruction, and says where it is if that fails.
    pub fn read<T>(self, step: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        step(self).map_err(|reason| format!("Op{:?} at word {}: {reason}", self.op, self.position))
    }
}
