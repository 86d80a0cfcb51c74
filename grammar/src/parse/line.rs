//! A logical line, and the mapping from its offsets to spans of the source.

use pest::Parser;

use super::rules::{Grammar, Pair, Rule};
use crate::ast::Name;
use crate::{Diagnostic, Span};

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// A statement's text, which goes on over line breaks while a bracket is open. Its nesting is within the limit.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub text: &'a str,
    /// The offset of `text` in the source.
    pub offset: usize,
}

impl<'a> Line<'a> {
    pub fn parse(self, rule: Rule) -> Result<Vec<Pair<'a>>, pest::error::Error<Rule>> {
        Ok(Grammar::parse(rule, self.text)?.collect())
    }

    pub fn span(self, pair: &Pair) -> Span {
        self.part(pair.as_span().start(), pair.as_str().len())
    }

    pub fn part(self, start: usize, length: usize) -> Span {
        Span { start: self.offset + start, end: self.offset + start + length }
    }

    pub fn name(self, pair: &Pair) -> Name {
        Name { text: pair.as_str().to_string(), span: self.span(pair) }
    }
}
