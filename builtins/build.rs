//! Joins the library's templates into one text and indexes it by name, so that a process pays only for what it uses.

#[path = "src/template.rs"]
#[expect(dead_code, reason = "only the names matter here")]
mod template;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use template::Template;

type Sets<'a> = BTreeMap<&'a str, &'a str>;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=library");
    let mut files = Vec::new();
    find_sources(Path::new("library"), &mut files)?;
    files.sort();

    let sets = without_comments(&fs::read_to_string("library/sets.txt")?);
    let sets: Sets<'_> = sets.lines().filter_map(|line| line.split_once('=')).collect();
    let mut text = String::new();
    let mut template_starts = vec![0];
    let mut definitions = BTreeMap::<String, Vec<String>>::new();
    for file in files {
        let code = without_comments(&fs::read_to_string(&file)?);
        for source in code.split("\n@").skip(1) {
            let source = &with_sets_spelt_out(source, &sets);
            let malformed = || format!("{}: malformed template\n@{source}", file.display());
            let template = Template::parse(source).ok_or_else(malformed)?;
            for choice in template.choices(true) {
                let mut name = String::new();
                template.fill(template.name, choice, |_, _| None, &mut name).ok_or_else(malformed)?;
                for &width in if name.contains('#') { template.widths } else { &[0] } {
                    let name = name.replace('#', &if width > 1 { width.to_string() } else { String::new() });
                    let number = template_starts.len() - 1;
                    let row = format!("Row {{ template: {number}, choice: {choice}, width: {width} }}");
                    definitions.entry(name).or_default().push(row);
                }
            }
            text.push_str(source);
            template_starts.push(text.len());
        }
    }

    let (mut names, mut rows, mut starts) = (String::new(), Vec::new(), vec![(0, 0)]);
    for (name, defined) in definitions {
        names.push_str(&name);
        rows.extend(defined);
        starts.push((names.len(), rows.len()));
    }
    let mut index = String::new();
    writeln!(index, "static TEXT: &str = {text:?};")?;
    writeln!(index, "static TEMPLATE_STARTS: [u32; {}] = {template_starts:?};", template_starts.len())?;
    writeln!(index, "static NAMES: &str = {names:?};")?;
    writeln!(index, "const NAME_COUNT: usize = {};", starts.len() - 1)?;
    writeln!(index, "static NAME_AND_ROW_STARTS: [(u32, u32); NAME_COUNT + 1] = {starts:?};")?;
    writeln!(index, "static ROWS: [Row; {}] = [{}];", rows.len(), rows.join(",\n"))?;
    Ok(fs::write(Path::new(&std::env::var("OUT_DIR")?).join("index.rs"), index)?)
}

fn find_sources(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_sources(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            files.push(path);
        }
    }
    Ok(())
}

fn with_sets_spelt_out(template: &str, sets: &Sets<'_>) -> String {
    let (header, definition) = template.split_once('\n').unwrap_or_default();
    let spell = |word: &str| match word.split_once('=') {
        Some((name, list)) => {
            let values: Vec<_> = list.split(',').map(|item| sets.get(item).copied().unwrap_or(item)).collect();
            format!("{name}={}", values.join(","))
        }
        None => word.to_owned(),
    };
    format!("{}\n{definition}", header.split(' ').map(spell).collect::<Vec<_>>().join(" "))
}

/// Also drops indentation and empty lines, and joins lines that end in a backslash.
fn without_comments(source: &str) -> String {
    let lines = source.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
    lines.filter(|line| !line.is_empty()).flat_map(|line| ["\n", line]).collect::<String>().replace("\\\n", "")
}
