//! Tokens, and the interned words that they spell.

use std::cell::Cell;
use std::fmt;

use crate::check::Binding;
use crate::preprocess::MacroState;
use crate::source::Span;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub starts_line: bool,
    pub follows_space: bool,
    /// It named a macro within that macro's own expansion, and so is never expanded.
    pub is_painted: bool,
    /// Empty for a punctuator.
    pub word: &'a Word<'a>,
    pub span: Span,
}

/// A spelling, stored once for a build. What it currently means is kept here too, so that no stage needs a table.
pub struct Word<'a> {
    pub text: &'a [u8],
    pub keyword: Option<Keyword>,
    pub definition: Cell<MacroState<'a>>,
    pub ordinary: Cell<Option<&'a Binding<'a>>>,
    pub tag: Cell<Option<&'a Binding<'a>>>,
}

macro_rules! kinds {
    ($($name:ident $spelling:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            Identifier,
            /// Only the parser tells these from identifiers.
            Keyword(Keyword),
            Number,
            Character,
            String,
            /// A character that starts no token, or an unclosed quote.
            Stray,
            /// A whole pragma, whose word is the text after `#pragma`.
            Pragma,
            /// In a macro's body: the parameter with this number.
            Parameter(u8),
            /// Among pending tokens: the macro that the word names may be expanded again from here.
            EndOfMacro,
            /// The end of the input, or of a list of tokens that is expanded on its own.
            End,
            $($name,)*
        }

        impl Kind {
            pub fn punctuation(self) -> Option<&'static str> {
                match self {
                    $(Kind::$name => Some($spelling),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    OpenParen "(" CloseParen ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}"
    Dot "." Arrow "->" Ellipsis "..." Comma "," Semicolon ";" Colon ":" Question "?" Hash "#" HashHash "##"
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Amp "&" Bar "|" Caret "^" Tilde "~" Bang "!"
    PlusPlus "++" MinusMinus "--" ShiftLeft "<<" ShiftRight ">>" AmpAmp "&&" BarBar "||"
    Less "<" Greater ">" LessEqual "<=" GreaterEqual ">=" EqualEqual "==" BangEqual "!="
    Equal "=" PlusEqual "+=" MinusEqual "-=" StarEqual "*=" SlashEqual "/=" PercentEqual "%="
    AmpEqual "&=" BarEqual "|=" CaretEqual "^=" ShiftLeftEqual "<<=" ShiftRightEqual ">>="
}

impl Kind {
    /// How tightly a binary operator binds, from 1 for `||`.
    pub fn precedence(self) -> Option<u8> {
        Some(match self {
            Kind::BarBar => 1,
            Kind::AmpAmp => 2,
            Kind::Bar => 3,
            Kind::Caret => 4,
            Kind::Amp => 5,
            Kind::EqualEqual | Kind::BangEqual => 6,
            Kind::Less | Kind::Greater | Kind::LessEqual | Kind::GreaterEqual => 7,
            Kind::ShiftLeft | Kind::ShiftRight => 8,
            Kind::Plus | Kind::Minus => 9,
            Kind::Star | Kind::Slash | Kind::Percent => 10,
            _ => return None,
        })
    }
}

/// Those from `Typedef` on can start a declaration, and those from `Const` on a type name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keyword {
    Break,
    Case,
    Continue,
    Default,
    Do,
    Else,
    For,
    Goto,
    If,
    Return,
    Switch,
    While,
    Sizeof,
    Alignof,
    VecStep,
    True,
    False,
    Selection,
    Extension,
    Asm,
    Typedef,
    StaticAssert,
    Extern,
    Static,
    Auto,
    Register,
    Inline,
    Noreturn,
    Kernel,
    Alignas,
    Const,
    Volatile,
    Restrict,
    Global,
    Local,
    Constant,
    Private,
    Generic,
    ReadOnly,
    WriteOnly,
    ReadWrite,
    Pipe,
    Attribute,
    Void,
    Bool,
    Char,
    Short,
    Int,
    Long,
    Int128,
    Half,
    Float,
    Double,
    Signed,
    Unsigned,
    Struct,
    Union,
    Enum,
    Typeof,
    AutoType,
    Atomic,
}

impl Keyword {
    pub fn of(text: &[u8], version: u16) -> Option<Keyword> {
        use Keyword::*;
        Some(match text {
            b"break" => Break,
            b"case" => Case,
            b"continue" => Continue,
            b"default" => Default,
            b"do" => Do,
            b"else" => Else,
            b"for" => For,
            b"goto" => Goto,
            b"if" => If,
            b"return" => Return,
            b"switch" => Switch,
            b"while" => While,
            b"sizeof" => Sizeof,
            b"_Alignof" | b"__alignof" | b"__alignof__" => Alignof,
            b"vec_step" => VecStep,
            b"true" => True,
            b"false" => False,
            b"_Generic" => Selection,
            b"__extension__" => Extension,
            b"__asm" | b"__asm__" => Asm,
            b"typedef" => Typedef,
            b"_Static_assert" => StaticAssert,
            b"extern" => Extern,
            b"static" => Static,
            b"auto" => Auto,
            b"register" => Register,
            b"inline" | b"__inline" | b"__inline__" => Inline,
            b"_Noreturn" => Noreturn,
            b"kernel" | b"__kernel" => Kernel,
            b"_Alignas" => Alignas,
            b"const" | b"__const" | b"__const__" => Const,
            b"volatile" | b"__volatile" | b"__volatile__" => Volatile,
            b"restrict" | b"__restrict" | b"__restrict__" => Restrict,
            b"global" | b"__global" => Global,
            b"local" | b"__local" => Local,
            b"constant" | b"__constant" => Constant,
            b"private" | b"__private" => Private,
            b"pipe" if version >= 200 => Pipe,
            b"generic" | b"__generic" if version >= 200 => Generic,
            b"read_only" | b"__read_only" => ReadOnly,
            b"write_only" | b"__write_only" => WriteOnly,
            b"read_write" | b"__read_write" => ReadWrite,
            b"__attribute__" | b"__attribute" => Attribute,
            b"void" => Void,
            b"bool" | b"_Bool" => Bool,
            b"char" => Char,
            b"short" => Short,
            b"int" => Int,
            b"long" => Long,
            b"__int128" => Int128,
            b"half" | b"_Float16" | b"__fp16" => Half,
            b"float" => Float,
            b"double" => Double,
            b"signed" | b"__signed" | b"__signed__" => Signed,
            b"unsigned" => Unsigned,
            b"struct" => Struct,
            b"union" => Union,
            b"enum" => Enum,
            b"typeof" | b"__typeof" | b"__typeof__" => Typeof,
            b"__auto_type" => AutoType,
            b"_Atomic" => Atomic,
            _ => return None,
        })
    }
}

impl<'a> Token<'a> {
    pub fn spelling(&self) -> &'a [u8] {
        self.kind.punctuation().map_or(self.word.text, str::as_bytes)
    }

    pub fn is_word(&self, text: &str) -> bool {
        self.kind == Kind::Identifier && self.word.text == text.as_bytes()
    }
}

impl<'a> Word<'a> {
    /// Empty unless it is UTF-8, as every name of the language and its library is.
    pub fn as_str(&self) -> &'a str {
        str::from_utf8(self.text).unwrap_or_default()
    }
}

impl PartialEq for Word<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Display for Word<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(self.text))
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::End => f.write_str("the end of the input"),
            _ => write!(f, "`{}`", String::from_utf8_lossy(self.spelling())),
        }
    }
}
