//! The results of checking an expression: a typed node, or a function.

use stratc_grammar::Span;

use super::builtins::Primitive;
use super::graph::UNKNOWN;
use super::prelude;
use super::types::Type;
use crate::ir::NodeId;

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub id: NodeId,
    pub ty: Type,
    /// The span at which the user wrote it.
    pub span: Span,
    /// Whether it is a number written with `%`, for the lints. `None` where that is unclear. Equal numbers share a
    /// node, so the graph cannot tell.
    pub has_percent: Option<bool>,
}

impl Value {
    pub fn unknown(span: Span) -> Value {
        Value { id: UNKNOWN, ty: Type::Any, span, has_percent: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Callee {
    Primitive(&'static Primitive),
    Prelude(&'static prelude::Function),
    /// An index into the checker's `functions`.
    User(usize),
    /// An index into the checker's `choices`.
    Choice(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Value(Value),
    Function(Callee),
}

/// An argument of a call, with its span.
pub(super) type Argument = (Binding, Span);
