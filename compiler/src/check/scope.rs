//! The symbol table of one scope.

use rustc_hash::FxHashMap;
use stratc_grammar::Span;

use super::types::Type;
use super::value::Binding;
use crate::ir::NodeId;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Param,
    Input,
    Let,
    Function,
    Argument,
}

#[derive(Clone, Copy)]
pub(super) enum State {
    Later,
    BeingDefined,
    Defined(Binding),
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub name: &'a str,
    pub span: Span,
    pub role: Role,
    /// The index of its statement in the file.
    pub order: usize,
    pub state: State,
    /// The forward reference that stands for it, if its past is read before it is defined.
    pub promise: Option<(NodeId, Type)>,
    pub is_read: bool,
}

/// The names of a file, a block or a call, all declared before any is defined.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub entries: Vec<Entry<'a>>,
    indices: FxHashMap<&'a str, usize>,
}

impl<'a> Scope<'a> {
    pub fn declare(&mut self, name: &'a str, span: Span, role: Role, order: usize) {
        self.indices.insert(name, self.entries.len());
        self.entries.push(Entry { name, span, role, order, state: State::Later, promise: None, is_read: false });
    }

    pub fn has(&self, name: &str) -> bool {
        self.indices.contains_key(name)
    }

    pub fn entry(&mut self, name: &str) -> Option<&mut Entry<'a>> {
        self.indices.get(name).map(|&index| &mut self.entries[index])
    }
}
