//! What a build may ask for. Past any of these it is refused with a reason, before time or memory run out.

/// Brackets, statements, declarators and macro arguments within one another. Each `else if` is a level.
pub const NESTING: u32 = 2_000;
/// Operators on one path through an expression, such as the terms of one sum.
pub const EXPRESSION_HEIGHT: u16 = 10_000;
pub const INCLUDE_DEPTH: usize = 200;
/// All source text, where a file counts each time that it is included.
pub const SOURCE_BYTES: usize = 1 << 30;
/// Tokens after preprocessing.
pub const TOKENS: usize = 1 << 24;
/// Tokens in one macro's expansion or argument.
pub const EXPANSION_TOKENS: usize = 1 << 22;
/// Tokens that macros copy and bytes that they paste, over the whole build.
pub const EXPANSION_WORK: usize = 1 << 27;
pub const MACRO_PARAMETERS: usize = 256;
/// Of one struct or union, and the overloads of one name. Both are searched one by one.
pub const MEMBERS: usize = 1 << 14;
/// The size of any type.
pub const OBJECT_BYTES: u64 = 1 << 40;
/// The explicitly initialised bytes of all program-scope variables.
pub const INITIALISED_BYTES: u64 = 1 << 29;
pub const ALIGNMENT: u64 = 1 << 16;
pub const ERRORS: usize = 20;
pub const WARNINGS: usize = 100;
