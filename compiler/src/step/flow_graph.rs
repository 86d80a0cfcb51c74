//! A step as a control-flow graph, with one node for each statement. Numbers are indices of nodes.

use super::ir::{Action, Odds, Statement};
use crate::expr::ExprId;

#[derive(Default)]
pub(super) struct Graph(pub Vec<Node>);

pub(super) struct Node {
    pub kind: Kind,
    pub is_cold: bool,
    pub predecessors: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Do(Action, usize),
    If { condition: ExprId, odds: Odds, then: usize, otherwise: usize },
    Opened,
    Closed,
    Halt,
}

impl Graph {
    pub fn add(&mut self, kind: Kind, is_cold: bool) -> usize {
        match kind {
            Kind::Do(_, next) => self.0[next].predecessors += 1,
            Kind::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|it| self.0[it].predecessors += 1)
            }
            Kind::Opened | Kind::Closed | Kind::Halt => {}
        }
        self.0.push(Node { kind, is_cold, predecessors: 0 });
        self.0.len() - 1
    }

    /// Adds the statements, which go on to `next`, and gives the first.
    pub fn link(&mut self, statements: &[Statement], next: usize, is_cold: bool) -> usize {
        statements.iter().rfold(next, |next, statement| {
            let kind = match *statement {
                Statement::Do(action) => Kind::Do(action, next),
                Statement::If { condition, odds, ref then, ref otherwise } => {
                    let then = self.link(then, next, is_cold || odds == Odds::Rare);
                    Kind::If { condition, odds, then, otherwise: self.link(otherwise, next, is_cold) }
                }
                Statement::Halt => Kind::Halt,
            };
            self.add(kind, is_cold)
        })
    }
}
