//! Where instructions come from in the source, and the variables that a debugger can show there.
//!
//! Only a build that asks for them has any of this. A pass keeps it by setting [`Function::here`](crate::Function::here)
//! to an instruction's [site](crate::Function::site) before it adds that instruction's replacement.

use std::sync::Arc;

use crate::Name;

#[derive(Clone, Debug)]
pub struct Site {
    pub file: Arc<SourceFile>,
    /// From 1, like the column.
    pub line: u32,
    pub column: u32,
    pub line_text: Name,
    /// The function that it is in, as the source names it.
    pub routine: Name,
    /// Whether it is part of entering the routine, and so comes before its first statement.
    pub is_entry: bool,
    /// The call that the routine was inlined for.
    pub caller: Option<Arc<Site>>,
    pub scope: Option<Arc<Scope>>,
    /// The variable whose address an [`Op::Mark`](crate::Op::Mark) gives. It belongs to `scope`.
    pub variable: Option<Arc<Variable>>,
    /// For an access that the source itself makes.
    pub demands: Option<Demands>,
}

/// What the language asks of an access, beyond that it stays within its object.
#[derive(Clone, Copy, Debug)]
pub struct Demands {
    /// The address is `phase` more than a multiple of this.
    pub align: u32,
    pub phase: u32,
    /// Whether it is part of copying a struct, which need not be wholly initialised.
    pub is_copy: bool,
}

impl Demands {
    pub const NONE: Demands = Demands { align: 1, phase: 0, is_copy: false };

    /// For an address so many bytes further on.
    pub fn plus(self, bytes: u64) -> Demands {
        Demands { phase: self.phase.wrapping_add(bytes as u32) % self.align, ..self }
    }

    /// For an address any multiple of so many bytes further on.
    pub fn strided(self, bytes: u64) -> Demands {
        Demands { align: 1 << (bytes | u64::from(self.align)).trailing_zeros(), ..self }.plus(0)
    }
}

#[derive(Debug)]
pub struct SourceFile {
    pub name: Name,
    /// Empty unless the application passed the text in memory, where no tool can find it.
    pub text: Vec<u8>,
}

/// A part of a routine in which some variables are visible. The routine's outermost one is `None`.
#[derive(Debug)]
pub struct Scope {
    pub parent: Option<Arc<Scope>>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Arc<DataType>,
    pub is_parameter: bool,
}

#[derive(Debug)]
pub struct DataType {
    pub name: Name,
    pub bytes: u64,
    pub kind: DataKind,
}

#[derive(Debug)]
pub enum DataKind {
    Boolean,
    Signed,
    Unsigned,
    Float,
    /// `None` is `void`.
    Pointer(Option<Arc<DataType>>),
    Array {
        element: Arc<DataType>,
        length: u64,
        is_vector: bool,
    },
    /// Without members where it is incomplete, or would contain its own description.
    Record {
        members: Option<Vec<Member>>,
        is_union: bool,
    },
}

#[derive(Debug)]
pub struct Member {
    pub name: Option<Name>,
    pub offset: u64,
    pub ty: Arc<DataType>,
}

impl Site {
    /// The site of an instruction's copy, when its routine is inlined at `call`. Code without one counts as the call.
    pub fn inlined(site: Option<&Arc<Site>>, call: Option<&Arc<Site>>) -> Option<Arc<Site>> {
        match (site, call) {
            (Some(site), Some(call)) => Some(Arc::new(Site { caller: Some(call.clone()), ..Site::clone(site) })),
            _ => site.or(call).cloned(),
        }
    }
}
