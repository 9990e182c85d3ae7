//! What names mean. A word points to its innermost binding, which remembers the one that it shadows.

use cranecl_ir::{ImageAccess, ImageShape};

use super::{Checker, Parameter};
use crate::diagnostic::Note;
use crate::session::{Reported, Result};
use crate::source::Span;
use crate::token::{Token, Word};
use crate::tree::{Function, Operand, Variable};
use crate::types::{Handle, Qualified, Record, Scalar, Type};

/// The depth of the language's own typedefs, which a program may declare again.
const PREDECLARED: u32 = 0;
pub(super) const FILE: u32 = 1;

pub struct Binding<'a> {
    word: &'a Word<'a>,
    pub meaning: Meaning<'a>,
    pub span: Span,
    depth: u32,
    shadowed: Option<&'a Binding<'a>>,
}

#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    Variable(&'a Variable<'a>),
    /// The last of the name's overloads.
    Function(&'a Function<'a>),
    Typedef(Qualified<'a>),
    /// Its result and its parameters.
    FunctionTypedef(&'a Qualified<'a>, &'a [Parameter<'a>]),
    Enumerator(Scalar, i128),
    /// An error about the name has been reported, and its uses need none.
    Faulty(Reported),
    RecordTag(&'a Record<'a>),
    EnumTag(Scalar),
}

impl Meaning<'_> {
    fn is_tag(&self) -> bool {
        matches!(self, Meaning::RecordTag(_) | Meaning::EnumTag(_))
    }
}

impl<'a> Checker<'a> {
    /// Returns what [`Checker::leave`] needs.
    pub fn enter(&mut self) -> u32 {
        self.depth += 1;
        self.depth - 1
    }

    /// Closes every scope that is deeper than this.
    pub fn leave(&mut self, depth: u32) {
        self.depth = depth;
        while let Some(binding) = self.bindings.pop_if(|binding| binding.depth > depth) {
            (if binding.meaning.is_tag() { &binding.word.tag } else { &binding.word.ordinary }).set(binding.shadowed);
        }
    }

    pub fn depth(&self) -> u32 {
        self.depth
    }

    pub(super) fn is_in_outermost_block(&self) -> bool {
        self.depth == FILE + 1
    }

    pub fn lookup(&self, word: &'a Word<'a>) -> Option<Meaning<'a>> {
        if word.ordinary.get().is_none() {
            let ty = match (word.as_str(), self.session.options.version) {
                ("ndrange_t", 200..) => self.ndrange_type(),
                (name, version) => predeclared_type(name, version)?,
            };
            let meaning = Meaning::Typedef(ty.unqualified());
            let binding = Binding { word, meaning, span: Span::default(), depth: PREDECLARED, shadowed: None };
            word.ordinary.set(Some(self.session.arena.alloc(binding)));
        }
        word.ordinary.get().map(|binding| binding.meaning)
    }

    /// The type, or the result and the parameters of a function type.
    pub fn typedef(&self, word: &'a Word<'a>) -> Option<(Qualified<'a>, Option<&'a [Parameter<'a>]>)> {
        match self.lookup(word)? {
            Meaning::Typedef(ty) => Some((ty, None)),
            Meaning::FunctionTypedef(&result, parameters) => Some((result, Some(parameters))),
            _ => None,
        }
    }

    /// Keeps a binding only if the innermost scope made it.
    pub fn local(&self, binding: Option<&'a Binding<'a>>) -> Option<&'a Binding<'a>> {
        binding.filter(|binding| binding.depth == self.depth && !matches!(binding.meaning, Meaning::Faulty(_)))
    }

    /// Binds a name that the innermost scope must not have yet.
    pub fn bind_new(&mut self, word: &'a Word<'a>, meaning: Meaning<'a>, span: Span) -> Result<()> {
        let earlier = self.local(if meaning.is_tag() { word.tag.get() } else { word.ordinary.get() });
        match (earlier, meaning) {
            (Some(Binding { meaning: Meaning::Typedef(old), .. }), Meaning::Typedef(new)) if *old == new => {}
            (Some(earlier), _) => return Err(self.conflict(format!("`{word}` is declared twice"), span, earlier.span)),
            (None, _) => self.bind(word, meaning, span),
        }
        Ok(())
    }

    pub fn bind(&mut self, word: &'a Word<'a>, meaning: Meaning<'a>, span: Span) {
        let innermost = if meaning.is_tag() { &word.tag } else { &word.ordinary };
        let binding =
            self.session.arena.alloc(Binding { word, meaning, span, depth: self.depth, shadowed: innermost.get() });
        innermost.set(Some(binding));
        self.bindings.push(binding);
    }

    pub fn conflict(&self, message: String, span: Span, earlier: Span) -> Reported {
        let note = Note { span: earlier, message: "the earlier one is here".into() };
        self.session.error_with_notes(span, message, vec![note])
    }

    /// An identifier that is not being called.
    pub fn identifier(&mut self, token: Token<'a>) -> Result<Operand<'a>> {
        let Token { word, span, .. } = token;
        match self.lookup(word) {
            Some(Meaning::Variable(variable)) => self.reach(variable, self.blocks.len(), span),
            Some(Meaning::Enumerator(ty, value)) => Ok(self.integer(ty, value, span)),
            Some(Meaning::Faulty(reported)) => Err(reported),
            Some(Meaning::Typedef(_) | Meaning::FunctionTypedef(..)) => {
                Err(self.error(span, format!("expected a value, but `{word}` is a type")))
            }
            None if matches!(word.text, b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__") => {
                self.string(self.function.map_or(b"", |function| function.name.text), span)
            }
            None if self.callable(word).is_none() => Err(self.undeclared(token)),
            _ => Err(self.error(span, format!("`{word}` can only be called: OpenCL C has no function pointers"))),
        }
    }

    pub fn undeclared(&mut self, token: Token<'a>) -> Reported {
        let version = self.session.options.version;
        let name = token.word.as_str();
        let exists_later = !cranecl_builtins::overloads(name).is_empty()
            || cranecl_builtins::predefined(name, 300).is_some()
            || predeclared_type(name, 300).is_some()
            || super::enqueue::is_device_function(name)
            || matches!(name, "pipe" | "generic" | "ndrange_t");
        let hint = (version < 200 && exists_later).then(|| Note {
            span: Span::default(),
            message: "it needs a later language version: see `-cl-std`".into(),
        });
        let reported =
            self.session.error_with_notes(token.span, format!("{token} is not declared"), Vec::from_iter(hint));
        self.bind(token.word, Meaning::Faulty(reported), token.span);
        reported
    }
}

pub(super) fn predeclared_type<'a>(name: &str, version: u16) -> Option<Type<'a>> {
    if let Some(atomic) = name.strip_prefix("atomic_").filter(|_| version >= 200) {
        return match predeclared_type(atomic, version) {
            Some(Type::Scalar(scalar)) if scalar.bytes() >= 4 || scalar == Scalar::Half => Some(Type::Atomic(scalar)),
            _ => (atomic == "flag").then_some(Type::Atomic(Scalar::Int)),
        };
    }
    Some(match name {
        "size_t" | "uintptr_t" => Type::SIZE,
        "ptrdiff_t" | "intptr_t" => Type::LONG,
        "cl_mem_fence_flags" => Type::Scalar(Scalar::UInt),
        "memory_order" | "memory_scope" | "kernel_enqueue_flags_t" | "clk_profiling_info" if version >= 200 => {
            Type::INT
        }
        "queue_t" if version >= 200 => Type::Handle(Handle::Queue),
        "clk_event_t" if version >= 200 => Type::Handle(Handle::Event),
        "reserve_id_t" if version >= 200 => Type::Handle(Handle::Reservation),
        "__int128_t" => Type::Scalar(Scalar::LongLong),
        "__uint128_t" => Type::Scalar(Scalar::ULongLong),
        "sampler_t" => Type::Sampler,
        "event_t" => Type::Event,
        _ if name.len() < 3 => return None,
        _ if name.starts_with("image") => Type::Image(ImageShape::named(name)?, ImageAccess::ReadOnly),
        _ => {
            let element = name.trim_end_matches(|character: char| character.is_ascii_digit());
            let lanes = ["", "2", "3", "4", "8", "16"].iter().position(|&lanes| lanes == &name[element.len()..])?;
            let element = Scalar::ALL[1..].iter().find(|scalar| scalar.name() == element)?;
            Type::of_lanes(*element, [1, 2, 3, 4, 8, 16][lanes])
        }
    })
}
