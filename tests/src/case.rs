//! A test as a file: OpenCL C, with its build options and its launches in comments.

use std::fmt;

use cranecl_ir::little_endian;

use crate::number::{Scalar, hash};

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub options: String,
    /// With none, each kernel checks itself.
    pub runs: Vec<Run>,
    pub source: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub kernel: String,
    pub arguments: Vec<Argument>,
    pub global: Vec<usize>,
    /// Empty if the driver chooses.
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    /// Whether each buffer ends at a page that faults.
    pub is_fenced: bool,
    /// For each [`Argument::Buffer`] in turn.
    pub expected: Vec<Expected>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Value(List),
    Buffer(List),
    /// An earlier argument's buffer, from so many bytes on.
    Within {
        argument: usize,
        offset: usize,
    },
    Local {
        bytes: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    Anything,
    Hash(u64),
    List(List),
}

#[derive(Clone, Debug, PartialEq)]
pub enum List {
    Bytes(Scalar, Vec<u8>),
    Random { scalar: Scalar, seed: u64, length: usize },
}

impl Case {
    pub fn parse(text: &str) -> Result<Case, String> {
        let lines = |prefix| text.lines().filter_map(move |line| line.strip_prefix(prefix));
        let runs = lines("// run:").map(|line| Run::parse(line).ok_or_else(|| format!("malformed run line:{line}")));
        let options = lines("// options:").collect::<String>().trim().to_owned();
        Ok(Case { options, runs: runs.collect::<Result<_, _>>()?, source: text.to_owned() })
    }

    /// The text of a case whose source has no such comments yet. Results of more than `longest` bytes become hashes.
    pub fn text(&self, longest: usize) -> String {
        let mut text = format!("// options: {}\n", self.options);
        for run in &self.runs {
            text += &format!("// run: {}({})", run.kernel, join(&run.arguments, ", "));
            for (name, sizes) in [("global", &run.global), ("local", &run.local), ("offset", &run.offset)] {
                if !sizes.is_empty() {
                    text += &format!(" {name}={}", join(sizes, "x"));
                }
            }
            let expected = run.expected.iter().map(|expected| match expected {
                Expected::Anything => "_".to_owned(),
                Expected::Hash(hash) => format!("hash({hash:#x})"),
                Expected::List(List::Bytes(_, bytes)) if bytes.len() > longest => format!("hash({:#x})", hash(bytes)),
                Expected::List(list) => format!("{}[{list}]", list.scalar().name()),
            });
            text += &format!("{} => {}\n", if run.is_fenced { " fenced" } else { "" }, join(expected, ", "));
        }
        text + &self.source
    }
}

impl Run {
    /// The launch of a kernel that checks itself.
    pub fn self_check(kernel: &str) -> Run {
        Run::parse(&format!("{kernel}([0], 1) => [0]")).expect("a kernel's name is a word")
    }

    fn parse(line: &str) -> Option<Run> {
        let (launch, expected) = line.split_once("=>")?;
        let (kernel, rest) = launch.split_once('(')?;
        let (arguments, settings) = rest.rsplit_once(')')?;
        let mut run = Run {
            kernel: kernel.trim().to_owned(),
            arguments: items(arguments).map(Argument::parse).collect::<Option<_>>()?,
            expected: items(expected).map(Expected::parse).collect::<Option<_>>()?,
            global: vec![1],
            ..Run::default()
        };
        for setting in settings.split_whitespace() {
            let sizes = |text: &str| text.split('x').map(|size| size.parse().ok()).collect::<Option<_>>();
            match setting.split_once('=') {
                Some(("global", text)) => run.global = sizes(text)?,
                Some(("local", text)) => run.local = sizes(text)?,
                Some(("offset", text)) => run.offset = sizes(text)?,
                None if setting == "fenced" => run.is_fenced = true,
                _ => return None,
            }
        }
        let buffers = run.arguments.iter().filter(|argument| matches!(argument, Argument::Buffer(_)));
        (buffers.count() == run.expected.len()).then_some(run)
    }
}

impl Argument {
    fn parse(text: &str) -> Option<Argument> {
        Some(match enclosed(text, '(', ')') {
            Some(("local", bytes)) => Argument::Local { bytes: bytes.parse().ok()? },
            Some(("within", place)) => {
                let (argument, offset) = place.split_once(',')?;
                Argument::Within { argument: argument.parse().ok()?, offset: offset.trim().parse().ok()? }
            }
            Some(parts) => Argument::Value(List::parse(parts)?),
            None if text.ends_with(']') => Argument::Buffer(List::parse(enclosed(text, '[', ']')?)?),
            None => Argument::Value(List::parse(("int", text))?),
        })
    }
}

impl Expected {
    fn parse(text: &str) -> Option<Expected> {
        Some(match enclosed(text, '(', ')') {
            Some(("hash", digits)) => Expected::Hash(Scalar::ULong.parse(digits)?),
            _ if text == "_" => Expected::Anything,
            _ => Expected::List(List::parse(enclosed(text, '[', ']')?)?),
        })
    }

    /// Says how a buffer differs.
    pub fn check(&self, found: &[u8]) -> Result<(), String> {
        match self {
            Expected::Hash(wanted) if *wanted != hash(found) => Err(format!("the hash is {:#x}", hash(found))),
            Expected::Anything | Expected::Hash(_) => Ok(()),
            Expected::List(list) => {
                let (scalar, wanted) = (list.scalar(), list.bytes());
                if wanted.len() != found.len() {
                    return Err(format!("it has {} bytes, not {}", found.len(), wanted.len()));
                }
                let pairs = found.chunks(scalar.bytes()).zip(wanted.chunks(scalar.bytes())).enumerate();
                let wrong: Vec<_> = pairs.filter(|(_, (found, wanted))| found != wanted).collect();
                let show = |bytes| scalar.show(little_endian(bytes));
                let first = wrong.iter().take(6).map(|(i, (a, b))| format!("[{i}] is {}, not {}", show(a), show(b)));
                if wrong.is_empty() { Ok(()) } else { Err(format!("{} differ: {}", wrong.len(), join(first, "; "))) }
            }
        }
    }
}

impl List {
    pub fn of(scalar: Scalar, values: impl IntoIterator<Item = u64>) -> List {
        let mut bytes = Vec::new();
        values.into_iter().for_each(|bits| scalar.append(bits, &mut bytes));
        List::Bytes(scalar, bytes)
    }

    pub fn scalar(&self) -> Scalar {
        let (List::Bytes(scalar, _) | List::Random { scalar, .. }) = self;
        *scalar
    }

    pub fn bytes(&self) -> Vec<u8> {
        match *self {
            List::Bytes(_, ref bytes) => bytes.clone(),
            List::Random { scalar, seed, length } => {
                List::of(scalar, (0..length).map(|index| scalar.random(seed, index))).bytes()
            }
        }
    }

    fn parse((type_name, text): (&str, &str)) -> Option<List> {
        let type_name = if type_name.is_empty() { "int" } else { type_name };
        let scalar = Scalar::ALL.into_iter().find(|scalar| scalar.name() == type_name)?;
        if let Some((value, length)) = text.split_once(';') {
            let length = length.trim().parse().ok()?;
            return Some(match value.strip_prefix("random ") {
                Some(seed) => List::Random { scalar, seed: seed.parse().ok()?, length },
                None => List::of(scalar, vec![scalar.parse(value)?; length]),
            });
        }
        if let Some((start, end)) = text.split_once("..") {
            return Some(List::of(scalar, (start.parse().ok()?..end.parse().ok()?).map(|n| scalar.of_integer(n))));
        }
        Some(List::of(scalar, items(text).map(|value| scalar.parse(value)).collect::<Option<Vec<_>>>()?))
    }
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            List::Bytes(scalar, bytes) => {
                f.write_str(&join(bytes.chunks(scalar.bytes()).map(|bytes| scalar.show(little_endian(bytes))), ", "))
            }
            List::Random { seed, length, .. } => write!(f, "random {seed}; {length}"),
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Argument::Value(list) => write!(f, "{}({list})", list.scalar().name()),
            Argument::Buffer(list) => write!(f, "{}[{list}]", list.scalar().name()),
            Argument::Within { argument, offset } => write!(f, "within({argument}, {offset})"),
            Argument::Local { bytes } => write!(f, "local({bytes})"),
        }
    }
}

pub fn join(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// What stands before a pair of brackets, and what between them.
fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    text.strip_suffix(close)?.split_once(open)
}

/// Splits at commas outside brackets.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = text.split(move |c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        c == ',' && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}
