//! From text to the syntax tree. Each line is parsed alone, so one run reports an error on every line that has one.

mod expression;
mod lines;
mod literal;
mod mistakes;
mod statement;

use pest::Parser;

use crate::ast::{Expr, Name, Statement, Values};
use crate::{Diagnostic, Span};

pub const MAX_SOURCE_BYTES: usize = 1 << 20;

/// How deep brackets, `if`s and blocks may go.
pub const MAX_NESTING: usize = 64;

/// The words that can never be names.
pub const RESERVED: [&str; 9] = ["and", "or", "not", "if", "then", "else", "true", "false", "na"];

#[derive(pest_derive::Parser)]
#[grammar = "strat.pest"]
struct Grammar;

type Pair<'a> = pest::iterators::Pair<'a, Rule>;
type Parsed<T> = Result<T, Diagnostic>;

/// The statements that could be read, and an error for each that could not.
pub fn parse_file(source: &str) -> (Vec<Statement>, Vec<Diagnostic>) {
    match refuse_oversize(source) {
        Ok(()) => statement::statements(source),
        Err(error) => (Vec::new(), vec![error]),
    }
}

pub fn parse_expression(text: &str) -> Parsed<Expr> {
    let line = Line::whole(text)?;
    line.expression(line.tokens(Rule::result_line)?.remove(0))
}

/// A param's values, as a file has them or as a bare list: `20`, `10,20`, `[1%, 2%]`, `6..50 step 2`.
pub fn parse_values(text: &str) -> Parsed<Values> {
    let line = Line::whole(text)?;
    line.values(&line.tokens(Rule::values_line)?)
}

fn refuse_oversize(source: &str) -> Parsed<()> {
    if source.len() <= MAX_SOURCE_BYTES {
        return Ok(());
    }
    let message = format!("this text is {} bytes long, and the limit is {MAX_SOURCE_BYTES}", source.len());
    Err(Diagnostic::error(Span::default(), message).with_hint("if this is a file of bars, pass it with `--data`"))
}

/// A statement's text, which goes on over line breaks while a bracket is open. Its nesting is within the limit.
#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    /// Where `text` starts in the source.
    offset: usize,
}

impl<'a> Line<'a> {
    fn whole(text: &'a str) -> Parsed<Line<'a>> {
        refuse_oversize(text)?;
        lines::Lines::unbroken(text).next_line().and_then(|(_, fault)| fault).map_or(Ok(Line { text, offset: 0 }), Err)
    }

    fn tokens(self, rule: Rule) -> Parsed<Vec<Pair<'a>>> {
        Ok(Grammar::parse(rule, self.text).map_err(|error| mistakes::explain(self, rule, &error))?.collect())
    }

    fn span(self, pair: &Pair) -> Span {
        self.part(pair.as_span().start(), pair.as_str().len())
    }

    fn part(self, start: usize, length: usize) -> Span {
        Span { start: self.offset + start, end: self.offset + start + length }
    }

    fn name(self, pair: &Pair) -> Name {
        Name { text: pair.as_str().to_string(), span: self.span(pair) }
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}')
}

fn first_word(text: &str) -> &str {
    &text[..text.find(|character| !is_word_character(character)).unwrap_or(text.len())]
}
