//! Calls, and the choice among overloads.
//!
//! As in clang, each argument's conversion has a rank, and the overload that is chosen is at least as good as every
//! other for each argument.

use cranecl_builtins::{self as library, Element, Overload, Pointee};
use cranecl_ir::Space;
use smallvec::SmallVec;

use super::builtin::{Builtin, count_bits, is_clang_name};
use super::convert::{drops_qualifiers, is_null};
use super::{Checker, Meaning};
use crate::diagnostic::Note;
use crate::session::{Origin, Reported, Result};
use crate::source::Span;
use crate::token::{Token, Word};
use crate::tree::{Call, Callee, Form, Function, Operand};
use crate::types::{Qualified, Qualifiers, Scalar, Type, encloses};

const LISTED_CANDIDATES: usize = 12;

/// What a name can be called as.
#[derive(Clone, Copy)]
pub enum Callable<'a> {
    /// The last of the program's functions of that name, and the library's.
    Overloads(Option<&'a Function<'a>>, &'static [Overload]),
    Builtin(Builtin),
    /// A function of pipes or of device-side enqueue.
    Device,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    AddsQualifiers,
    ToGeneric,
    Promotion,
    Conversion,
    Splat,
    PromotedSplat,
    ConvertedSplat,
    /// What an assignment allows with a warning.
    Incompatible,
}

type Ranks = SmallVec<[Rank; 8]>;

impl<'a> Checker<'a> {
    /// None if the name is not that of any function.
    pub fn callable(&self, name: &'a Word<'a>) -> Option<Callable<'a>> {
        let own = match self.lookup(name) {
            Some(Meaning::Function(function)) => Some(function),
            Some(_) => return None,
            None => None,
        };
        let overloads = library::overloads(name.as_str());
        let is_visible =
            !name.text.starts_with(b"__") || is_clang_name(name.as_str()) || self.session.origin == Origin::Library;
        let has_overloads = is_visible && overloads.iter().any(|overload| self.has(overload));
        if own.is_some() || has_overloads {
            return Some(Callable::Overloads(own, if has_overloads { overloads } else { &[] }));
        }
        let is_device = || self.session.options.version >= 200 && super::enqueue::is_device_function(name.as_str());
        let builtin = Builtin::named(name.as_str(), self.session.origin).map(Callable::Builtin);
        builtin.or_else(|| is_device().then_some(Callable::Device))
    }

    pub fn call(
        &mut self,
        name: Token<'a>,
        callable: Callable<'a>,
        arguments: &mut [Operand<'a>],
    ) -> Result<Operand<'a>> {
        for argument in arguments.iter_mut() {
            *argument = self.value(argument)?;
        }
        let callee = match callable {
            Callable::Builtin(builtin) => return self.call_builtin(name, builtin, arguments),
            Callable::Device => return self.call_device_function(name, arguments),
            Callable::Overloads(Some(only), []) if only.previous.is_none() => {
                self.check_count(name, only.parameters.len(), arguments)?;
                Callee::Function(only)
            }
            Callable::Overloads(own, overloads) => self.resolve(name, own, overloads, arguments)?,
        };
        if let Callee::Function(function) = callee {
            self.calls.push((function, name.span));
        }
        self.call_chosen(name, callee, arguments)
    }

    /// Calls the library, whatever the program has declared.
    pub(super) fn call_library(
        &self,
        name: Token<'a>,
        function: &str,
        arguments: &mut [Operand<'a>],
    ) -> Result<Operand<'a>> {
        self.call_chosen(name, self.resolve(name, None, library::overloads(function), arguments)?, arguments)
    }

    pub(super) fn check_count(&self, name: Token<'a>, expected: usize, arguments: &[Operand<'a>]) -> Result<()> {
        if arguments.len() == expected {
            return Ok(());
        }
        Err(self.error(name.span, format!("{name} takes {expected} arguments, but is given {}", arguments.len())))
    }

    fn call_chosen(&self, name: Token<'a>, callee: Callee<'a>, arguments: &mut [Operand<'a>]) -> Result<Operand<'a>> {
        let mut result = match callee {
            Callee::Function(function) => function.result,
            Callee::Library(overload) => self.library_type(overload.result),
            _ => Type::Void,
        };
        if let (b"to_global" | b"to_local" | b"to_private", Callee::Library(_)) = (name.word.text, callee)
            && let (Type::Pointer(given), Type::Pointer(declared)) = (arguments[0].ty, result)
        {
            result = self.pointer_to(given.ty.with(given.qualifiers.in_space(declared.qualifiers.space())));
        }
        if result != Type::Void && !result.is_complete() {
            return Err(self.error(name.span, format!("`{result}` has no definition here")));
        }
        for (argument, parameter) in arguments.iter_mut().zip(self.parameters(callee)) {
            *argument = self.assigned(argument, parameter)?;
        }
        if let (Callee::Library(_), Some(count)) = (callee, count_bits(name.word.as_str(), arguments)) {
            return Ok(self.integer(Scalar::Int, count.into(), name.span));
        }
        self.make_call(callee, arguments, result, name.span)
    }

    pub(super) fn make_call(
        &self,
        callee: Callee<'a>,
        arguments: &[Operand<'a>],
        ty: Type<'a>,
        span: Span,
    ) -> Result<Operand<'a>> {
        let arena = self.session.arena;
        self.make(Form::Call(arena.alloc(Call { callee, arguments: arena.alloc_slice_copy(arguments) })), ty, span)
    }

    fn resolve(
        &self,
        name: Token<'a>,
        own: Option<&'a Function<'a>>,
        overloads: &'static [Overload],
        arguments: &mut [Operand<'a>],
    ) -> Result<Callee<'a>> {
        let own = std::iter::successors(own, |function| function.previous);
        let overloads = overloads.iter().filter(|overload| self.has(overload));
        let mut viable: SmallVec<[(Callee<'a>, Ranks); 8]> = SmallVec::new();
        for function in own.clone().filter(|function| function.parameters.len() == arguments.len()) {
            let ranks = arguments.iter().zip(function.parameters).map(|(argument, &ty)| rank(argument, ty));
            let Some(ranks) = ranks.collect() else { continue };
            // A plain function hides the library wherever it fits.
            if !function.is_overloadable {
                return Ok(Callee::Function(function));
            }
            viable.push((Callee::Function(function), ranks));
        }
        for overload in overloads.clone().filter(|overload| overload.parameters.len() == arguments.len()) {
            let ranks = arguments.iter().zip(&overload.parameters).map(|(argument, &ty)| library_rank(argument, ty));
            let Some(ranks) = ranks.collect::<Option<Ranks>>() else { continue };
            if viable.is_empty() && ranks.iter().all(|&rank| rank == Rank::Exact) {
                return Ok(Callee::Library(overload));
            }
            viable.push((Callee::Library(overload), ranks));
        }
        // What needs a warning counts only if nothing else suits, however well its other arguments do.
        let needs_warning = |ranks: &Ranks| ranks.contains(&Rank::Incompatible);
        if !viable.iter().all(|candidate| needs_warning(&candidate.1)) {
            viable.retain(|candidate| !needs_warning(&candidate.1));
        }
        let wins = |(callee, ranks): &(Callee<'a>, Ranks), (other, others): &(Callee<'a>, Ranks)| {
            let wins_tie = matches!((callee, other), (Callee::Function(_), Callee::Library(_)));
            ranks.iter().zip(others).all(|(mine, theirs)| mine <= theirs) && (ranks != others || wins_tie)
        };
        let best = viable.iter().reduce(|best, next| if wins(next, best) { next } else { best });
        if let Some(best) =
            best.filter(|&best| viable.iter().all(|other| std::ptr::eq(best, other) || wins(best, other)))
        {
            return Ok(best.0);
        }
        if self.avoids_double
            && let Some(double) = arguments.iter_mut().find(|argument| argument.ty == Type::Scalar(Scalar::Double))
        {
            *double = self.convert(double, Type::Scalar(Scalar::Float))?;
            return self.resolve(name, own.clone().next(), library::overloads(name.word.as_str()), arguments);
        }
        Err(if viable.is_empty() {
            self.no_choice(
                name,
                "no overload of",
                own.map(Callee::Function).chain(overloads.map(Callee::Library)),
                arguments,
            )
        } else {
            let unbeaten = viable.iter().filter(|candidate| !viable.iter().any(|other| wins(other, candidate)));
            self.no_choice(name, "more than one overload of", unbeaten.map(|candidate| candidate.0), arguments)
        })
    }

    #[cold]
    fn no_choice(
        &self,
        name: Token<'a>,
        what: &str,
        all: impl Iterator<Item = Callee<'a>>,
        given: &[Operand<'a>],
    ) -> Reported {
        let list = |types: &[Type<'a>]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        let mut candidates: Vec<_> = all.map(|callee| self.parameters(callee)).collect();
        candidates.sort_by_cached_key(|parameters| {
            let ranks = given.iter().zip(parameters).map(|(argument, &ty)| rank(argument, ty));
            (parameters.len().abs_diff(given.len()), ranks.map(|rank| rank.map_or(20, |rank| rank as u32)).sum::<u32>())
        });
        let listed = candidates.iter().take(LISTED_CANDIDATES);
        let mut notes: Vec<_> =
            listed.map(|parameters| format!("candidate: {}({})", name.word, list(parameters))).collect();
        if candidates.len() > LISTED_CANDIDATES {
            notes.push(format!("and {} more", candidates.len() - LISTED_CANDIDATES));
        }
        let given: Vec<_> = given.iter().map(|argument| argument.ty).collect();
        let notes = notes.into_iter().map(|message| Note { span: Span::default(), message }).collect();
        self.session.error_with_notes(name.span, format!("{what} {name} takes ({})", list(&given)), notes)
    }

    fn has(&self, overload: &Overload) -> bool {
        overload.since <= self.session.options.version
    }

    fn parameters(&self, callee: Callee<'a>) -> SmallVec<[Type<'a>; 8]> {
        match callee {
            Callee::Function(function) => function.parameters.into(),
            Callee::Library(overload) => overload.parameters.iter().map(|&ty| self.library_type(ty)).collect(),
            _ => SmallVec::new(),
        }
    }

    fn library_type(&self, ty: library::Type) -> Type<'a> {
        direct_type(ty).unwrap_or_else(|pointer| self.pointer_to(pointee(pointer)))
    }

    /// Whether a prototype restates one of the library's overloads.
    pub(super) fn is_library_prototype(&self, name: &Word<'a>, parameters: &[Type<'a>]) -> bool {
        let mut overloads = library::overloads(name.as_str()).iter().filter(|overload| self.has(overload));
        overloads.any(|overload| *self.parameters(Callee::Library(overload)) == *parameters)
    }
}

fn rank<'a>(argument: Operand<'a>, parameter: Type<'a>) -> Option<Rank> {
    let scalar_rank = |from: Scalar, to: Scalar| match (from, to) {
        _ if from == to => 0,
        (Scalar::Float, Scalar::Double) => 1,
        (_, Scalar::Int) if from < Scalar::Int => 1,
        _ => 2,
    };
    match (argument.ty, parameter) {
        (Type::Scalar(from), Type::Scalar(to)) => {
            Some([Rank::Exact, Rank::Promotion, Rank::Conversion][scalar_rank(from, to)])
        }
        (Type::Scalar(from), Type::Vector(to, _)) => {
            Some([Rank::Splat, Rank::PromotedSplat, Rank::ConvertedSplat][scalar_rank(from, to)])
        }
        (_, Type::Pointer(pointee)) => pointer_rank(argument, pointee),
        (from, to) if from == to => Some(Rank::Exact),
        (Type::Pointer(_), Type::BOOL) => Some(Rank::Conversion),
        (_, Type::Event | Type::Handle(_)) if is_null(argument) => Some(Rank::Conversion),
        (from, Type::Sampler) if from.is_integer() => Some(Rank::Conversion),
        _ => None,
    }
}

fn pointer_rank<'a>(argument: Operand<'a>, target: &Qualified<'a>) -> Option<Rank> {
    let space = target.qualifiers.space();
    match argument.ty {
        // One space is preferred, or a null pointer would suit the overloads of them all equally.
        _ if is_null(argument) => Some(if space == Space::Global { Rank::Promotion } else { Rank::Conversion }),
        Type::Pointer(source) if encloses(space, source.qualifiers.space()) => Some(match source.ty {
            ty if ty != target.ty && ty != Type::Void && target.ty != Type::Void => Rank::Incompatible,
            _ if drops_qualifiers(source, target) => Rank::ConvertedSplat,
            ty if ty != target.ty && space != source.qualifiers.space() => Rank::Splat,
            ty if ty != target.ty => Rank::Conversion,
            _ if space != source.qualifiers.space() => Rank::ToGeneric,
            _ if source.qualifiers != target.qualifiers => Rank::AddsQualifiers,
            _ => Rank::Exact,
        }),
        _ => None,
    }
}

fn library_rank(argument: Operand<'_>, parameter: library::Type) -> Option<Rank> {
    match direct_type(parameter) {
        Ok(ty) => rank(argument, ty),
        Err(pointer) => pointer_rank(argument, &pointee(pointer)),
    }
}

/// Fails for a pointer, whose type needs an allocation.
fn direct_type<'a>(ty: library::Type) -> Result<Type<'a>, library::Pointer> {
    match ty {
        library::Type::Void => Ok(Type::Void),
        library::Type::Number(element, lanes) => Ok(Type::of_lanes(scalar(element), lanes)),
        library::Type::Pointer(pointer) => Err(pointer),
        library::Type::Image(shape, access) => Ok(Type::Image(shape, access)),
        library::Type::Sampler => Ok(Type::Sampler),
        library::Type::Event => Ok(Type::Event),
    }
}

fn pointee<'a>(pointer: library::Pointer) -> Qualified<'a> {
    let library::Pointer { pointee, space, is_const, is_volatile } = pointer;
    let ty = match pointee {
        Pointee::Void => Type::Void,
        Pointee::Number(element, lanes) => Type::of_lanes(scalar(element), lanes),
        Pointee::Atomic(element) => Type::Atomic(scalar(element)),
        Pointee::Event => Type::Event,
    };
    ty.with(Qualifiers { space: Some(space), is_const, is_volatile, is_restrict: false })
}

fn scalar(element: Element) -> Scalar {
    use Scalar::*;
    [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double][element as usize]
}
