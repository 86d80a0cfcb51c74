//! Name resolution: declares and looks up names, and turns a `let` whose past is read into a memory.

use stratc_grammar::{Diagnostic, Span, ast, closest, quoted};

use super::checker::{Checker, Owner};
use super::graph::UNKNOWN;
use super::scope::{Entry, Role, Scope, State};
use super::types::Type;
use super::value::{Binding, Callee, Value};
use super::{builtins, hints, prelude};
use crate::ir::NodeId;

/// How a name is being used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Plain,
    Called,
    Lagged,
}

impl<'a> Checker<'a> {
    fn innermost(&mut self) -> &mut Scope<'a> {
        self.blocks.last_mut().unwrap_or(&mut self.file)
    }

    pub fn declare(&mut self, name: &'a ast::Name, role: Role, order: usize) {
        if let Some(earlier) = self.innermost().entry(&name.text).map(|earlier| earlier.span) {
            if self.is_reportable(name.span) {
                let hint = format!("the first is on line {}; give one of them another name", earlier.line(self.source));
                self.fail(
                    Diagnostic::error(name.span, format!("{} is defined twice", quoted(&name.text))).with_hint(hint),
                );
            }
            return;
        }
        self.innermost().declare(&name.text, name.span, role, order);
    }

    /// Returns the entry that this very name declared. The second of two definitions has none: it is checked and then
    /// forgotten.
    fn own_entry(&mut self, name: &ast::Name) -> Option<&mut Entry<'a>> {
        self.innermost().entry(&name.text).filter(|entry| entry.span == name.span)
    }

    pub fn define(&mut self, name: &ast::Name, binding: Binding) {
        if let Some(entry) = self.own_entry(name) {
            entry.state = State::Defined(binding);
        }
    }

    /// Starts the definition of a `let`. Until it ends, the name can be read only under a lag.
    pub fn begin_let(&mut self, name: &ast::Name) {
        if let Some(entry) = self.own_entry(name) {
            entry.state = State::BeingDefined;
        }
    }

    /// Ends the definition of a `let`, which becomes a memory if its past has been read.
    pub fn end_let(&mut self, name: &ast::Name, mut value: Value) -> Value {
        if let Some((promise, read_as)) = self.own_entry(name).and_then(|entry| entry.promise) {
            let span = self.site(name.span);
            value.id = self.graph.define_memory(promise, value.id, span);
            value.ty = self.types.unify(read_as, value.ty).unwrap_or_else(|| {
                let is = self.types.resolve(value.ty).describe();
                let read_as = self.types.resolve(read_as).describe();
                let message = format!("{} is {is}, but its past is read as {read_as}", quoted(&name.text));
                let hint = "a condition's fallback is `nz(c[1], false)`, and a number's is `nz(x[1], 0)`";
                self.fail_in_call(Diagnostic::error(span, message).with_hint(hint)).ty
            });
        }
        self.define(name, Binding::Value(value));
        value
    }

    /// Warns of the names in `scope` that nothing has read.
    pub fn close_scope(&mut self, scope: &Scope) {
        if self.in_prelude() {
            return;
        }
        for entry in scope.entries.iter().filter(|entry| !entry.is_read) {
            if let State::Defined(Binding::Value(value)) = entry.state {
                self.unread.push(value.id);
            }
            let (keyword, hint) = match entry.role {
                Role::Param => ("param", "each of its values would give the same result"),
                Role::Input => ("input", "remove it, or the data must have this column"),
                Role::Let => ("let", "remove it, or start its name with `_` to keep it for `run --series`"),
                Role::Function => ("fn", "remove it, or start its name with `_`"),
                Role::Argument => continue,
            };
            if !entry.name.starts_with('_') {
                let message = format!("{} is never used", quoted(&format!("{keyword} {}", entry.name)));
                self.warn(Diagnostic::warning(entry.span, message).with_hint(hint));
            }
        }
    }

    /// Yields the entries for `name`, innermost first, each with whether it is hidden from the current body.
    fn entries(&mut self, name: &str) -> impl Iterator<Item = (&mut Entry<'a>, bool)> {
        let owner = self.frame.owner;
        let in_file_let = self.in_file_let;
        let in_file = self.file.entry(name).and_then(|entry| match owner {
            Owner::File => Some((matches!(entry.state, State::Later) && !in_file_let, entry)),
            Owner::User { order, .. } => Some((entry.order >= order, entry)),
            Owner::Prelude { .. } => None,
        });
        let in_blocks = self.blocks[self.frame.first_block..].iter_mut().rev().filter_map(|block| block.entry(name));
        in_blocks.map(|entry| (entry, false)).chain(in_file.map(|(is_hidden, entry)| (entry, is_hidden)))
    }

    /// Resolves a name. Under [`Usage::Lagged`], the value may be a forward reference to a memory.
    pub fn lookup(&mut self, name: &str, usage: Usage, span: Span) -> Result<Binding, Diagnostic> {
        let mut reads_own_present = false;
        for (entry, _) in self.entries(name).filter(|(_, is_hidden)| !is_hidden) {
            match entry.state {
                State::Defined(Binding::Value(value)) if usage == Usage::Called && value.id != UNKNOWN => {}
                State::Defined(binding) => {
                    entry.is_read = true;
                    return Ok(binding);
                }
                State::BeingDefined if usage != Usage::Called => {
                    reads_own_present = true;
                    break;
                }
                State::BeingDefined | State::Later => {}
            }
        }
        if usage == Usage::Lagged
            && let Some((id, ty)) = self.promise(name, reads_own_present)
        {
            return Ok(Binding::Value(Value { id, ty, span, has_percent: None }));
        }
        if reads_own_present {
            let hint = format!("a `let` can read only its own past: {}", quoted(&format!("{name}[1]")));
            return Err(Diagnostic::error(span, format!("{} is defined by itself", quoted(name))).with_hint(hint));
        }
        self.builtin(name, usage, span).ok_or_else(|| self.unknown_name(name, usage, span))
    }

    /// Returns a forward reference to the memory of the `let` being defined, or else of a later one.
    fn promise(&mut self, name: &str, is_own: bool) -> Option<(NodeId, Type)> {
        let fits = |(entry, is_hidden): &(&mut Entry, bool)| {
            !is_hidden && entry.role == Role::Let && matches!(entry.state, State::BeingDefined) == is_own
        };
        let earlier = self.entries(name).find(fits)?.0.promise;
        let promise = earlier.unwrap_or_else(|| (self.graph.promise_memory(), self.types.fresh()));
        let (entry, _) = self.entries(name).find(fits)?;
        entry.is_read |= !is_own;
        Some(*entry.promise.insert(promise))
    }

    fn builtin(&mut self, name: &str, usage: Usage, span: Span) -> Option<Binding> {
        if name.starts_with('_') && !self.in_prelude() {
            return None;
        }
        if let Some(&(_, op, ty, _)) = builtins::VALUES.iter().find(|(own, ..)| *own == name) {
            let has_bars = !self.is_formula || self.in_prelude();
            return (usage != Usage::Called && has_bars).then(|| Binding::Value(self.value(op, ty, span)));
        }
        let primitive = builtins::primitive(name).map(Callee::Primitive);
        primitive.or_else(|| prelude::function(name).map(Callee::Prelude)).map(Binding::Function)
    }

    fn unknown_name(&mut self, name: &str, usage: Usage, span: Span) -> Diagnostic {
        let shown = quoted(name);
        let error = |message: String, hint: String| Diagnostic::error(span, message).with_hint(hint);
        let what = if usage == Usage::Called { "function" } else { "name" };
        let unknown = Diagnostic::error(span, format!("unknown {what} {shown}"));
        if !self.is_reportable(span) {
            return unknown;
        }
        let source = self.source;
        let owner = self.frame.owner;
        let is_formula = self.is_formula;
        let is_builtin_value = !is_formula && builtins::VALUES.iter().any(|(own, ..)| *own == name);
        let not_a_function = || error(format!("{shown} is not a function"), "its past is read as `x[1]`".to_string());
        let nearest = self.entries(name).next().map(|(entry, is_hidden)| (*entry, is_hidden));
        if let Some((entry, is_hidden)) = nearest {
            let line = entry.span.line(source);
            return match (entry.state, entry.role, owner) {
                (_, Role::Function, Owner::User { order, .. }) if order == entry.order => error(
                    "a `fn` cannot call itself".to_string(),
                    "for a value that depends on its own past, use a `let` in a block: `nz(x[1], 0)`".to_string(),
                ),
                (State::Defined(_), ..) if !is_hidden => not_a_function(),
                (State::BeingDefined, ..) if !is_hidden => self.suggest(unknown, name, usage),
                (_, Role::Let, _) if !is_hidden && usage == Usage::Plain => error(
                    format!("{shown} is used before it is defined"),
                    format!("move line {line} up, or read its past: {}", quoted(&format!("{name}[1]"))),
                ),
                _ => error(format!("{shown} is used before it is defined"), format!("move line {line} above this one")),
            };
        }
        if is_builtin_value { not_a_function() } else { self.suggest(unknown, name, usage) }
    }

    fn suggest(&self, error: Diagnostic, name: &str, usage: Usage) -> Diagnostic {
        let is_called = usage == Usage::Called;
        let scopes = self.blocks[self.frame.first_block..].iter().rev().chain([&self.file]);
        let own = scopes.flat_map(|scope| &scope.entries).filter(|entry| entry.name != name);
        let own = own.filter(|entry| !is_called || matches!(entry.state, State::Defined(Binding::Function(_))));
        let mut names: Vec<&str> = own.map(|entry| entry.name).collect();
        let own_names = names.len();
        if !is_called && !self.is_formula {
            names.extend(builtins::VALUES.iter().map(|&(name, ..)| name));
        }
        if is_called || !self.is_formula {
            names.extend(builtins::function_names());
        }
        let foreign = hints::hint_for_foreign_name(name).filter(|_| !self.is_formula);
        let hint = match (foreign, closest(name, names.iter().copied())) {
            (_, Some(near)) if near.eq_ignore_ascii_case(name) => format!("did you mean {}?", quoted(near)),
            (Some(hint), _) => hint.to_string(),
            (None, Some(near)) => format!("did you mean {}?", quoted(near)),
            (None, None) if is_called => "`stratc functions` lists the built-in ones".to_string(),
            (None, None) if self.is_formula => format!("the names here are {}", names[..own_names].join(", ")),
            (None, None) => {
                "define it first with `let` or `param`, or with `input` for a column of the data".to_string()
            }
        };
        error.with_hint(hint)
    }
}
