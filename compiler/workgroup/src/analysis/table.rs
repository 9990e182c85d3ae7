//! Finds the objects that are small enough to be held in a few vector registers.

use cranecl_ir::{Definition, Isa, Op, Type, Value};

use super::Kernel;
use crate::survey::Role;

#[derive(Clone, Copy)]
pub(crate) struct Table<'a> {
    pub bytes: u32,
    /// If that is known.
    pub content: Option<&'a [u8]>,
}

impl Table<'_> {
    /// With more, single loads are as fast.
    const MAX_VECTORS: u64 = 4;
}

impl<'a> Kernel<'a> {
    /// The object that starts at `root`, if permuting it beats gathering so many lanes of this type.
    pub fn table(&self, root: Value, ty: Type, lanes: u8) -> Option<Table<'a>> {
        let (function, request) = (&self.function, self.request);
        let (bytes, content) = match function.op(root) {
            Op::Address(symbol) => match request.names.resolve(&function.symbols[symbol])? {
                Definition::Constant(content) => (content.len() as u64, Some(content)),
                Definition::Local { size, .. } => (size, None),
                _ => return None,
            },
            _ => match request.survey.roles[function.parameters.iter().position(|&it| it == root)?] {
                Role::Buffer { size_word, .. } => (request.word(size_word?)?, None),
                _ => return None,
            },
        };
        let word = u64::from(ty.bytes().max(4));
        let fits = (1..=Table::MAX_VECTORS * word * u64::from(lanes)).contains(&bytes);
        let is_whole = content.is_some() || bytes.is_multiple_of(word);
        (fits && is_whole && request.target.isa >= Isa::Avx2).then_some(Table { bytes: bytes as u32, content })
    }
}
