//! Finds the templates that define a name, and makes signatures and source from them.

use std::fmt::Write;
use std::sync::OnceLock;

use crate::template::{Choice, Template};
use crate::{Element, Overload, Type};

/// A name's signatures; none if the library doesn't have it.
pub fn overloads(name: &str) -> &'static [Overload] {
    // A thread that lost a race would leak its symbols. Only compiler stages get here, and `fork` waits for those.
    static KNOWN: [OnceLock<Vec<Overload>>; NAME_COUNT] = [const { OnceLock::new() }; NAME_COUNT];
    let Some(number) = find(name) else { return &[] };
    KNOWN[number].get_or_init(|| {
        let mut all = Vec::new();
        let rows = NAME_AND_ROW_STARTS[number].1 as usize..NAME_AND_ROW_STARTS[number + 1].1 as usize;
        for row in &ROWS[rows] {
            row.add_overloads(&mut all).unwrap_or_else(|| panic!("a template of {name} is malformed"));
        }
        for relaxed in overloads(&format!("__relaxed_{name}")) {
            if let Some(strict) = all.iter_mut().find(|strict| strict.parameters == relaxed.parameters) {
                strict.relaxed_symbol = Some(relaxed.symbol);
            }
        }
        all
    })
}

/// OpenCL C that defines an overload's symbol and nothing else.
pub fn source(symbol: &str) -> Option<String> {
    let mut numbers = symbol.strip_prefix(SYMBOL_PREFIX)?.rsplit('_');
    let choice: Choice = numbers.next()?.parse().ok()?;
    let template = template(numbers.next()?.parse().ok()?)?;
    let head = Head::new(&template, choice)?;

    let mut body = String::new();
    template.fill(template.body, choice, property, &mut body)?;
    let mut source = String::with_capacity(2 * body.len() + 100);
    let mut body = body.as_str().strip_prefix('{')?.trim_start();
    while body.starts_with("extern ") {
        let declaration;
        (declaration, body) = body.split_at(body.find('\n')? + 1);
        source.push_str(declaration);
    }
    write!(source, "{} {symbol}(", head.result()?.representation()).ok()?;
    for (index, parameter) in head.parameters().enumerate() {
        let (ty, name) = parameter?;
        write!(source, "{}{} {name}", if index > 0 { ", " } else { "" }, ty.representation()).ok()?;
    }
    source.push_str(if source.ends_with('(') { "void) {\n" } else { ") {\n" });
    let width = template.value("N", choice).and_then(|width| width.split(':').next()?.parse().ok());
    expand(body, width.unwrap_or(1), &mut source)?;
    source.push('\n');
    Some(source)
}

/// Every name that has overloads, helpers included, in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    (0..NAME_COUNT).map(name)
}

const SYMBOL_PREFIX: &str = "__cl_";

// The build script's index. It holds offsets, not pointers, so that loading the driver relocates nothing.
include!(concat!(env!("OUT_DIR"), "/index.rs"));

/// A template that defines some name.
struct Row {
    template: u16,
    /// Sets the variables that are part of the name.
    choice: Choice,
    /// The vector width that the name implies, or 0.
    width: u8,
}

fn name(number: usize) -> &'static str {
    &NAMES[NAME_AND_ROW_STARTS[number].0 as usize..NAME_AND_ROW_STARTS[number + 1].0 as usize]
}

fn find(wanted: &str) -> Option<usize> {
    let (mut low, mut high) = (0, NAME_COUNT);
    while low < high {
        let middle = (low + high) / 2;
        match name(middle).cmp(wanted) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Equal => return Some(middle),
            std::cmp::Ordering::Greater => high = middle,
        }
    }
    None
}

fn template(number: usize) -> Option<Template<'static>> {
    let end = *TEMPLATE_STARTS.get(number.checked_add(1)?)?;
    Template::parse(&TEXT[TEMPLATE_STARTS[number] as usize..end as usize])
}

impl Row {
    fn add_overloads(&self, all: &mut Vec<Overload>) -> Option<()> {
        let template = template(self.template.into())?;
        let mut name = String::new();
        template.fill(template.name, self.choice, property, &mut name)?;
        name.retain(|c| c != '#');
        for choice in template.choices(false).into_iter().map(|rest| rest + self.choice) {
            let head = Head::new(&template, choice)?;
            let written = Overload {
                result: head.result()?,
                parameters: head.parameters().map(|parameter| Some(parameter?.0)).collect::<Option<_>>()?,
                symbol: format!("{SYMBOL_PREFIX}{name}_{}_{choice}", self.template).leak(),
                relaxed_symbol: None,
                is_lanewise: false,
                since: template.since,
            };
            for &width in template.widths.iter().filter(|&&width| self.width == 0 || self.width == width) {
                if width == 1 {
                    all.push(written.clone());
                    continue;
                }
                all.push(widened(&written, width, 0));
                if template.scalar_parameters != 0 {
                    all.push(widened(&written, width, template.scalar_parameters));
                }
            }
        }
        Some(())
    }
}

fn widened(scalar: &Overload, width: u8, scalar_parameters: u32) -> Overload {
    let parameters = scalar.parameters.iter().enumerate();
    Overload {
        result: scalar.result.widened(width),
        parameters: parameters
            .map(|(i, &ty)| if scalar_parameters >> i & 1 == 1 { ty } else { ty.widened(width) })
            .collect(),
        is_lanewise: true,
        ..*scalar
    }
}

/// A template's result type and parameter list, filled in.
struct Head {
    text: String,
    result_length: usize,
}

impl Head {
    fn new(template: &Template<'_>, choice: Choice) -> Option<Head> {
        let mut text = String::with_capacity(128);
        template.fill(template.result, choice, property, &mut text)?;
        let result_length = text.len();
        template.fill(template.parameters, choice, property, &mut text)?;
        Some(Head { text, result_length })
    }

    fn result(&self) -> Option<Type> {
        Type::parse(self.text[..self.result_length].trim())
    }

    fn parameters(&self) -> impl Iterator<Item = Option<(Type, &str)>> {
        let declarations = self.text[self.result_length..].split(',').map(str::trim);
        declarations.filter(|&declaration| declaration != "void").map(|declaration| {
            let (ty, name) = declaration.split_at(declaration.rfind([' ', '*'])? + 1);
            Some((Type::parse(ty.trim())?, name))
        })
    }
}

/// What `$T.property` stands for.
fn property(type_name: &str, property: &str) -> Option<&'static str> {
    let element = Element::named(type_name)?;
    let size = element.bits().ilog2() as usize - 3;
    let signed = element.is_signed_integer();
    Some(match property {
        "bits" => ["8", "16", "32", "64"][size],
        "int" => ["char", "short", "int", "long"][size],
        "uint" => ["uchar", "ushort", "uint", "ulong"][size],
        "signed" => ["0", "1"][usize::from(signed)],
        "max" if element.is_float() => ["", "HALF_MAX", "FLT_MAX", "DBL_MAX"][size],
        "min" if element.is_float() => ["", "HALF_MIN", "FLT_MIN", "DBL_MIN"][size],
        "max" if signed => ["CHAR_MAX", "SHRT_MAX", "INT_MAX", "LONG_MAX"][size],
        "min" if signed => ["CHAR_MIN", "SHRT_MIN", "INT_MIN", "LONG_MIN"][size],
        "max" => ["UCHAR_MAX", "USHRT_MAX", "UINT_MAX", "ULONG_MAX"][size],
        "min" => "0",
        "highest" | "lowest" if !element.is_float() => {
            self::property(type_name, if property == "highest" { "max" } else { "min" })?
        }
        "highest" => "INFINITY",
        "lowest" => "(-INFINITY)",
        "sign" => ["0x80", "0x8000", "0x80000000u", "0x8000000000000000ul"][size],
        "fraction" => ["", "10", "23", "52"][size],
        "bias" => ["", "15", "127", "1023"][size],
        "rounder" => ["", "", "0x1.8p23f", "0x1.8p52"][size],
        "f" => ["", "h", "f", ""][size],
        "math" if element == Element::Half => "float",
        "math" => element.name(),
        _ => return None,
    })
}

/// Appends a body with `ir_` spelt out, and with `LIST(...)` and `EACH(...)` repeated for `width` components.
fn expand(mut body: &str, width: u8, output: &mut String) -> Option<()> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    while let Some(start) = body.find(is_word) {
        output.push_str(&body[..start]);
        body = &body[start..];
        let word;
        (word, body) = body.split_at(body.find(|c| !is_word(c)).unwrap_or(body.len()));
        if word != "LIST" && word != "EACH" {
            output.extend([if word.starts_with("ir_") { "__builtin_" } else { "" }, word]);
            continue;
        }
        let mut depth = 0;
        let end = body.bytes().position(|byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        })?;
        for component in 0..width {
            if component > 0 {
                output.push_str(if word == "LIST" { ", " } else { "; " });
            }
            let selector = if width > 1 { format!(".s{component:x}") } else { String::new() };
            expand(&body[1..end].replace(".s#", &selector).replace('#', &component.to_string()), width, output)?;
        }
        body = &body[end + 1..];
    }
    output.push_str(body);
    Some(())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_overload_is_distinct_and_has_source() {
        let mut symbols = HashSet::new();
        for name in names() {
            let mut seen = HashSet::new();
            assert!(!overloads(name).is_empty(), "{name}");
            for overload in overloads(name) {
                assert!(seen.insert(&overload.parameters), "{name} has {:?} twice", overload.parameters);
                if symbols.insert(overload.symbol) {
                    let source = source(overload.symbol).unwrap_or_else(|| panic!("{}", overload.symbol));
                    assert!(!source.contains(['$', '#', '@']), "{source}");
                }
            }
        }
    }

    #[test]
    fn other_names_are_unknown() {
        for name in ["", "a", "zzz", "get_global_i", "__cl_x_60000_0", "__cl_"] {
            assert!(overloads(name).is_empty() && source(name).is_none());
        }
    }
}
