//! Errors and warnings, and their text in the build log.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::lexer::token_length;
use crate::source::{Sources, Span};

/// Longer lines are generated ones, and only their position is shown.
const LONGEST_LINE: usize = 2_000;
/// Of a longer chain of macros, only both ends are shown.
const LONGEST_TRACE: usize = 6;

pub struct Diagnostic {
    pub is_error: bool,
    pub span: Span,
    pub message: String,
    pub notes: Vec<Note>,
}

pub struct Note {
    /// The default span stands for no place.
    pub span: Span,
    pub message: String,
}

pub fn render(diagnostic: &Diagnostic, sources: &Sources<'_>) -> String {
    let level = if diagnostic.is_error { Level::ERROR } else { Level::WARNING };
    let site = sources.outermost(diagnostic.span);
    let mut primary = show(Group::with_title(level.primary_title(&diagnostic.message)), site, sources);
    let mut includer = sources.position(site.offset).and_then(|position| position.included_at);
    while let Some(position) = includer.and_then(|span| sources.position(span.offset)) {
        primary = primary.element(Level::NOTE.message(format!("included from {}:{}", position.file, position.line)));
        includer = position.included_at;
    }
    let note = |message: String, span: Span| show(Group::with_title(Level::NOTE.primary_title(message)), span, sources);
    let mut groups = Vec::new();
    for Note { span, message } in &diagnostic.notes {
        if *span == Span::default() {
            primary = primary.element(Level::NOTE.message(message));
        } else {
            groups.push(note(message.clone(), sources.outermost(*span)));
        }
    }
    let trace = macro_trace(diagnostic.span, sources).into_iter().map(|Note { span, message }| note(message, span));
    let report: Vec<Group<'_>> = [primary].into_iter().chain(trace).chain(groups).collect();
    // A log is a C string.
    Renderer::plain().render(&report).replace('\0', " ")
}

/// From the outermost macro inwards.
fn macro_trace(mut span: Span, sources: &Sources<'_>) -> Vec<Note> {
    let mut trace = Vec::new();
    while let Some(expansion) = sources.expansion(span) {
        if span.offset != 0 {
            trace.push(Note { span, message: format!("in the expansion of `{}`", expansion.name) });
        }
        span = expansion.call;
    }
    trace.reverse();
    if trace.len() > LONGEST_TRACE {
        trace.drain(LONGEST_TRACE / 2..trace.len() - LONGEST_TRACE / 2);
    }
    trace
}

fn show<'g, 'a: 'g>(group: Group<'g>, span: Span, sources: &Sources<'a>) -> Group<'g> {
    let Some(position) = sources.position(span.offset) else { return group };
    if position.line_text.len() > LONGEST_LINE {
        return group.element(Origin::path(position.file).line(position.line).char_column(position.column + 1));
    }
    let (before, rest) = position.line_text.split_at(position.column.min(position.line_text.len()));
    let (token, after) = rest.split_at(token_length(rest));
    let [before, token, after] = [before, token, after].map(String::from_utf8_lossy);
    let annotation = AnnotationKind::Primary.span(before.len()..before.len() + token.len());
    let snippet = Snippet::source(format!("{before}{token}{after}")).line_start(position.line).path(position.file);
    group.element(snippet.annotation(annotation))
}
