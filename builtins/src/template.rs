//! Reads and fills in one of the library's templates; `library/README.md` gives the notation.
//!
//! The build script shares this file, to list the names that each template defines.

/// A template's text, cut into its parts.
pub struct Template<'a> {
    pub variables: Vec<Variable<'a>>,
    /// The widths that a lanewise function has besides, or instead of, the scalar that is written.
    pub widths: &'static [u8],
    /// The parameters that may also be scalars when the others are vectors, with the first in bit 0.
    pub scalar_parameters: u32,
    pub since: u16,
    pub result: &'a str,
    pub name: &'a str,
    pub parameters: &'a str,
    pub body: &'a str,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub values: Vec<&'a str>,
}

/// A choice of a value for every variable, as the digits of one number. The first variable is the lowest digit.
pub type Choice = u32;

impl<'a> Template<'a> {
    /// Takes the text after the `@`.
    pub fn parse(text: &'a str) -> Option<Template<'a>> {
        let (header, definition) = text.split_once('\n')?;
        let (head, _) = definition.split_once('{')?;
        let (declarator, parameters) = head.trim_end().strip_suffix(')')?.split_once('(')?;
        let (result, name) = declarator.split_at(declarator.rfind([' ', '*'])? + 1);
        let mut template = Template {
            variables: Vec::new(),
            widths: &[1],
            scalar_parameters: 0,
            since: 100,
            result,
            name,
            parameters,
            body: &definition[head.len()..],
        };
        for word in header.split_ascii_whitespace() {
            match word.split_once('=').unwrap_or((word, "")) {
                ("lanewise", _) => template.widths = &[1, 2, 3, 4, 8, 16],
                ("components", _) => template.widths = &[2, 3, 4, 8, 16],
                ("since", version) => template.since = version.parse().ok()?,
                ("scalars", positions) => {
                    for position in positions.split(',') {
                        template.scalar_parameters |= 1 << (position.parse::<u32>().ok()? - 1);
                    }
                }
                (name, list) => template.variables.push(Variable { name, values: list.split(',').collect() }),
            }
        }
        Some(template)
    }

    /// Every choice that varies just the variables in the function's name, or just the others. One of each kind add up
    /// to a full choice.
    pub fn choices(&self, of_name: bool) -> Vec<Choice> {
        let mut choices = vec![0];
        let mut weight = 1;
        for variable in &self.variables {
            let is_in_name = self.name.split('$').skip(1).any(|after| variable_name(after) == variable.name);
            let count = variable.values.len() as u32;
            if is_in_name == of_name {
                choices = choices.iter().flat_map(|&low| (0..count).map(move |digit| low + digit * weight)).collect();
            }
            weight *= count;
        }
        choices
    }

    /// A variable's value, with all of its columns.
    pub fn value(&self, name: &str, mut choice: Choice) -> Option<&'a str> {
        for variable in &self.variables {
            let count = variable.values.len() as u32;
            if variable.name == name {
                return Some(variable.values[(choice % count) as usize]);
            }
            choice /= count;
        }
        None
    }

    /// Appends `text` with its variables replaced. `property` answers `$T.max` and its kin.
    pub fn fill(
        &self,
        text: &str,
        choice: Choice,
        property: impl Fn(&str, &str) -> Option<&'static str>,
        output: &mut String,
    ) -> Option<()> {
        let mut pieces = text.split('$');
        output.push_str(pieces.next()?);
        for piece in pieces {
            let name = variable_name(piece);
            let mut rest = &piece[name.len()..];
            let mut columns = self.value(name, choice)?.split(':');
            let mut value = columns.next()?;
            if let Some(after_dot) = rest.strip_prefix('.') {
                let letters = after_dot.bytes().take_while(u8::is_ascii_lowercase).count();
                let suffix = after_dot.get(..letters.max(1))?;
                value = match suffix.parse::<usize>() {
                    Ok(column) => columns.nth(column.checked_sub(2)?)?,
                    Err(_) => property(value, suffix)?,
                };
                rest = &after_dot[suffix.len()..];
            }
            // A tilde stands for a space, and a semicolon for a comma, which would both end the value.
            output.extend(value.chars().map(|c| match c {
                '~' => ' ',
                ';' => ',',
                _ => c,
            }));
            output.push_str(rest);
        }
        Some(())
    }
}

fn variable_name(after_dollar: &str) -> &str {
    &after_dollar[..after_dollar.bytes().take_while(u8::is_ascii_uppercase).count()]
}
