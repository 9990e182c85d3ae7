//! The macros that every program starts with. Each is made when its name is first met.

use cranecl_builtins::{EXTENSIONS, FEATURES};

use super::expand::escape;
use super::{MacroState, Preprocessor};
use crate::session::{Origin, Result};
use crate::token::{Keyword, Kind, Token, Word};
use crate::{check, literal, parse};

/// A macro whose replacement is computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dynamic {
    File,
    Line,
    Counter,
    Pragma,
    Defined,
    HasInclude,
    HasBuiltin,
    HasAttribute,
    HasFeature,
    IsIdentifier,
}

impl<'a> Preprocessor<'a> {
    #[inline]
    pub(super) fn macro_state(&self, word: &'a Word<'a>) -> MacroState<'a> {
        if let MacroState::NotLookedUp = word.definition.get() {
            word.definition.set(self.predefine(word.as_str()).unwrap_or(MacroState::Undefined));
        }
        word.definition.get()
    }

    pub(super) fn is_defined(&self, word: &'a Word<'a>) -> bool {
        !matches!(self.macro_state(word), MacroState::Undefined | MacroState::Dynamic(Dynamic::Defined))
    }

    fn predefine(&self, name: &str) -> Option<MacroState<'a>> {
        if self.session.origin == Origin::Preprocessed {
            return None;
        }
        Some(MacroState::Dynamic(match name {
            "__FILE__" | "__FILE_NAME__" | "__BASE_FILE__" => Dynamic::File,
            "__LINE__" => Dynamic::Line,
            "__COUNTER__" => Dynamic::Counter,
            "_Pragma" => Dynamic::Pragma,
            "defined" => Dynamic::Defined,
            "__has_include" => Dynamic::HasInclude,
            "__has_builtin" => Dynamic::HasBuiltin,
            "__has_attribute" => Dynamic::HasAttribute,
            "__has_feature" | "__has_extension" | "__has_c_attribute" | "__has_warning" => Dynamic::HasFeature,
            "__is_identifier" => Dynamic::IsIdentifier,
            _ => {
                let definition = match name {
                    "kernel_exec" | "__kernel_exec" => KERNEL_EXEC.into(),
                    "__OPENCL_C_VERSION__" => format!(" {}", self.session.options.version),
                    _ => [" ", self.replacement(name)?].concat(),
                };
                return self.parse_macro(&mut self.lex(definition.as_bytes())).ok().map(MacroState::Defined);
            }
        }))
    }

    fn replacement(&self, name: &str) -> Option<&'static str> {
        let options = self.session.options;
        Some(match name {
            "__OPENCL_VERSION__" => crate::PLATFORM_VERSION,
            "CL_VERSION_1_0" => "100",
            "CL_VERSION_1_1" => "110",
            "CL_VERSION_1_2" => "120",
            "CL_VERSION_2_0" => "200",
            "CL_VERSION_3_0" => "300",
            "CL_VERSION_3_1" => "310",
            "__CRANECL__" | "__ENDIAN_LITTLE__" | "__IMAGE_SUPPORT__" | "__STDC__" | "__LP64__" => "1",
            "__STDC_VERSION__" => "199901L",
            "__STDC_HOSTED__" => "0",
            "__FAST_RELAXED_MATH__" if options.fast_relaxed_math => "1",
            "__FINITE_MATH_ONLY__" if options.finite_math => "1",
            "__FINITE_MATH_ONLY__" => "0",
            // What clang gives when it has no clock. A build then depends on its input alone.
            "__DATE__" => "\"??? ?? ????\"",
            "__TIME__" => "\"??:??:??\"",
            "_Nonnull" | "_Nullable" | "_Null_unspecified" => "",
            "__ATOMIC_RELAXED" => "0",
            "__ATOMIC_CONSUME" => "1",
            "__ATOMIC_ACQUIRE" => "2",
            "__ATOMIC_RELEASE" => "3",
            "__ATOMIC_ACQ_REL" => "4",
            "__ATOMIC_SEQ_CST" => "5",
            "__BYTE_ORDER__" | "__ORDER_LITTLE_ENDIAN__" => "1234",
            "__ORDER_BIG_ENDIAN__" => "4321",
            "__CHAR_BIT__" | "__SIZEOF_POINTER__" | "__SIZEOF_SIZE_T__" | "__SIZEOF_LONG__" => "8",
            "__SIZEOF_INT__" => "4",
            "__SIZE_TYPE__" | "__UINTPTR_TYPE__" | "__UINT64_TYPE__" => "unsigned long",
            "__PTRDIFF_TYPE__" | "__INTPTR_TYPE__" | "__INT64_TYPE__" => "long",
            "__INT8_TYPE__" => "char",
            "__INT16_TYPE__" => "short",
            "__INT32_TYPE__" => "int",
            "__UINT8_TYPE__" => "unsigned char",
            "__UINT16_TYPE__" => "unsigned short",
            "__UINT32_TYPE__" => "unsigned int",
            "__SIZE_MAX__" | "__UINTPTR_MAX__" => "0xffffffffffffffffUL",
            "__TIMESTAMP__" => "\"??? ??? ?? ??:??:?? ????\"",
            // `__FLT_MAX__` and its kin.
            _ if name.starts_with("__") && ["_MAX__", "_MIN__", "_EPSILON__"].iter().any(|end| name.ends_with(end)) => {
                return cranecl_builtins::predefined(name.trim_matches('_'), options.version);
            }
            _ if name.starts_with("cl_") && EXTENSIONS.iter().any(|extension| extension.name == name) => "1",
            _ if name.starts_with("__opencl_c_") && options.version >= 200 && FEATURES.contains(&name) => "1",
            _ => {
                let of_enqueue = || enqueue_constant(name).filter(|_| options.version >= 200);
                return cranecl_builtins::predefined(name, options.version).or_else(of_enqueue);
            }
        })
    }

    /// None if the macro leaves no token.
    pub(super) fn expand_dynamic(&mut self, name: Token<'a>, dynamic: Dynamic) -> Result<Option<Token<'a>>> {
        let number = match dynamic {
            Dynamic::File | Dynamic::Line => {
                let sources = self.session.sources.borrow();
                let position = sources.position(sources.outermost(name.span).offset);
                let (file, line) = position.map_or(("", 0), |position| (position.file, position.line));
                if dynamic == Dynamic::File {
                    let text = [b"\"", &escape(file.as_bytes())[..], b"\""].concat();
                    return Ok(Some(self.made_token(Kind::String, &text, name.span)));
                }
                line
            }
            Dynamic::Counter => {
                self.counter += 1;
                self.counter as usize - 1
            }
            Dynamic::Pragma => return self.pragma_operator(name),
            Dynamic::Defined if !self.is_in_condition => return Ok(Some(name)),
            Dynamic::Defined => {
                let next = self.next_unexpanded();
                let operand = if next.kind == Kind::Identifier {
                    vec![next]
                } else {
                    self.pending.push(next);
                    self.parenthesised(name)?
                };
                self.is_defined(self.macro_name(name, &operand)?).into()
            }
            Dynamic::HasInclude => {
                let operand = self.parenthesised(name)?;
                let header = self.header_name(&operand, name.span)?;
                self.find_header(&header).is_some().into()
            }
            Dynamic::HasBuiltin | Dynamic::HasAttribute | Dynamic::HasFeature | Dynamic::IsIdentifier => {
                let operand = self.parenthesised(name)?.first().map_or("", |token| token.word.as_str());
                usize::from(match dynamic {
                    Dynamic::HasBuiltin => parse::is_builtin_form(operand) || check::is_compiler_builtin(operand),
                    Dynamic::HasAttribute => parse::is_known_attribute(operand),
                    Dynamic::HasFeature => {
                        ["c_static_assert", "c_alignas", "c_alignof", "c_generic_selections"].contains(&operand)
                    }
                    _ => Keyword::of(operand.as_bytes(), self.session.options.version).is_none(),
                })
            }
        };
        Ok(Some(self.made_token(Kind::Number, number.to_string().as_bytes(), name.span)))
    }

    fn pragma_operator(&mut self, name: Token<'a>) -> Result<Option<Token<'a>>> {
        let operand = self.parenthesised(name)?;
        match self.expand_alone(&operand, name.span)?[..] {
            [string] if string.kind == Kind::String => {
                let text =
                    literal::unescape(string.word.text).map_err(|reason| self.session.error(string.span, reason))?;
                Ok(self.pragma(&self.lex(&text), name.span))
            }
            _ => Err(self.session.error(name.span, "`_Pragma` takes one string")),
        }
    }
}

fn enqueue_constant(name: &str) -> Option<&'static str> {
    Some(match name {
        "CLK_SUCCESS" | "CLK_ENQUEUE_FLAGS_NO_WAIT" | "CL_COMPLETE" => "0",
        "CLK_ENQUEUE_FLAGS_WAIT_KERNEL" | "CLK_PROFILING_COMMAND_EXEC_TIME" | "CL_RUNNING" => "1",
        "CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP" | "CL_SUBMITTED" => "2",
        "CL_QUEUED" | "MAX_WORK_DIM" => "3",
        "CLK_OUT_OF_RESOURCES" => "(-5)",
        "CLK_INVALID_ARG_SIZE" => "(-51)",
        "CLK_INVALID_EVENT_WAIT_LIST" => "(-57)",
        "CLK_EVENT_ALLOCATION_FAILURE" => "(-100)",
        "CLK_ENQUEUE_FAILURE" => "(-101)",
        "CLK_INVALID_QUEUE" => "(-102)",
        "CLK_INVALID_NDRANGE" => "(-160)",
        "CLK_DEVICE_QUEUE_FULL" => "(-161)",
        "CLK_NULL_QUEUE" => "((queue_t)0)",
        "CLK_NULL_EVENT" => "((clk_event_t)0)",
        "CLK_NULL_RESERVE_ID" => "((reserve_id_t)-1)",
        _ => return None,
    })
}

const KERNEL_EXEC: &str =
    "(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1))) __attribute__((vec_type_hint(type)))";
