//! Warnings about rules that are valid, but seldom what was meant.

mod amounts;
mod rules;
mod units;

use stratc_grammar::Span;
use stratc_grammar::ast::Expr;

pub(super) use self::amounts::Amount;
use super::checker::Checker;
use super::params::Params;
use crate::ir::{NodeId, Rules, Side};

/// Collects the parts of statements that are linted once the graph is complete.
#[derive(Default)]
pub(super) struct Lints<'a> {
    pub amounts: Vec<(Amount, NodeId, &'a Expr)>,
    pub entries: Vec<(Side, NodeId, Span)>,
    /// The `at` levels that name no side.
    pub levels_of_both_sides: Vec<(NodeId, Span)>,
}

impl Lints<'_> {
    pub fn run(&self, checker: &mut Checker, params: &Params, rules: &Rules) {
        rules::check_entries(checker, &self.entries, rules);
        amounts::check_amounts(checker, params, &self.amounts);
        amounts::check_percentages(checker, params);
        rules::check_breakouts(checker);
        if rules.long.is_some() && rules.short.is_some() {
            rules::check_levels_of_both_sides(checker, &self.levels_of_both_sides);
        }
    }
}
