//! Calls. A `fn` is expanded in place; a primitive becomes a node.

use stratc_grammar::{Diagnostic, Span, ast, quoted};

use super::builtins::{Action, Primitive};
use super::checker::{Checker, Frame, Owner, Value};
use super::prelude;
use super::scope::{Binding, Role, Scope, Usage};
use super::types::Type;
use crate::ir::{Binary, Comparison, NodeId, Op, Unary, Weights, WindowKind};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Callee {
    Primitive(&'static Primitive),
    Prelude(&'static prelude::Function),
    /// An index into [`Checker::functions`].
    User(usize),
    /// An index into [`Checker::choices`].
    Choice(usize),
}

/// With where it is written.
type Argument = (Binding, Span);

impl<'a> Checker<'a> {
    pub fn call(&mut self, name: &ast::Name, arguments: &'a [ast::Expr], span: Span) -> Value {
        let callee = self.callee(name);
        let mut checked = Vec::with_capacity(arguments.len());
        for argument in arguments {
            checked.push((self.binding(argument, Usage::Plain), self.site(argument.span)));
        }
        callee.map_or(Value::unknown(span), |callee| self.apply(callee, &checked, span))
    }

    fn callee(&mut self, name: &ast::Name) -> Option<Callee> {
        match self.lookup(&name.text, Usage::Called, self.site(name.span)) {
            Ok(Binding::Function(callee)) => return Some(callee),
            Ok(Binding::Value(_)) => {}
            Err(error) => _ = self.fail(error),
        }
        None
    }

    pub fn signature(&self, callee: Callee) -> String {
        let function = match callee {
            Callee::Primitive(primitive) => return primitive.signature.to_string(),
            Callee::Prelude(function) => return function.signature().to_string(),
            Callee::User(index) => self.functions[index].syntax,
            Callee::Choice(index) => return self.signature(self.choices[index].callees[0]),
        };
        let arguments: Vec<&str> = function.arguments.iter().map(|argument| argument.text.as_str()).collect();
        format!("{}({})", function.name.text, arguments.join(", "))
    }

    fn apply(&mut self, callee: Callee, arguments: &[Argument], span: Span) -> Value {
        let (wanted, or_more) = match callee {
            Callee::Primitive(primitive) => (primitive.arity(), matches!(primitive.action, Action::Extreme(_))),
            Callee::Prelude(function) => (function.syntax().arguments.len(), false),
            Callee::User(index) => (self.functions[index].syntax.arguments.len(), false),
            Callee::Choice(index) => return self.apply_each(index, arguments, span),
        };
        if arguments.len() < wanted || (arguments.len() > wanted && !or_more) {
            return self.wrong_count(callee, (wanted, or_more), arguments.len(), span);
        }
        let (function, owner) = match (callee, self.frame.owner) {
            (Callee::Primitive(primitive), _) => return self.primitive(primitive.action, arguments, span),
            (Callee::Prelude(function), _) => {
                let result = self.expand_builtin(function.syntax(), arguments, span);
                self.percent_results.extend(function.is_in_percent().then_some((result.id, function.name)));
                return result;
            }
            (Callee::User(index), Owner::User { call, .. }) => (index, call),
            (Callee::User(index), Owner::File | Owner::Prelude { .. }) => (index, Some(span)),
            (Callee::Choice(_), _) => unreachable!("a choice has been applied"),
        };
        Value { span, ..self.expand_own(function, arguments, owner) }
    }

    fn wrong_count(&mut self, callee: Callee, (wanted, or_more): (usize, bool), given: usize, span: Span) -> Value {
        if !self.is_reportable(span) {
            return Value::unknown(span);
        }
        let signature = self.signature(callee);
        let name = quoted(signature.split('(').next().unwrap_or_default());
        let (least, plural) = (if or_more { "at least " } else { "" }, if wanted == 1 { "" } else { "s" });
        let verb = if given == 1 { "was" } else { "were" };
        let message = format!("{name} takes {least}{wanted} argument{plural}, but {given} {verb} given");
        self.fail(Diagnostic::error(span, message).with_hint(format!("it is called as {}", quoted(&signature))))
    }

    fn apply_each(&mut self, choice: usize, arguments: &[Argument], span: Span) -> Value {
        let mut results = Vec::new();
        for callee in self.choices[choice].callees.clone() {
            if self.descend(span) {
                results.push(self.apply(callee, arguments, span));
                self.ascend();
            }
        }
        self.choose(self.choices[choice].param, &results, span)
    }

    /// The one of `values` that `param` is the index of.
    pub fn choose(&mut self, param: NodeId, values: &[Value], span: Span) -> Value {
        let Some((&last, others)) = values.split_last() else { return Value::unknown(span) };
        let arms: Vec<_> = others.iter().enumerate().map(|(at, &value)| (self.picks(param, at, span), value)).collect();
        self.select(&arms, last, "what a param chooses among", span)
    }

    pub fn picks(&mut self, param: NodeId, index: usize, span: Span) -> Value {
        let index = self.graph.add(Op::Literal(index as f64), span);
        self.value(Op::Binary(Binary::Compare(Comparison::Equal), param, index), Type::Condition, span)
    }

    /// Finds the errors in each `fn` that nothing has called, whatever its arguments would be.
    pub fn check_uncalled_functions(&mut self) {
        for index in (0..self.functions.len()).rev() {
            if !self.functions[index].is_expanded {
                let names = &self.functions[index].syntax.arguments;
                let unknown = |name: &ast::Name| (Binding::Value(Value::unknown(name.span)), name.span);
                let result = self.expand_own(index, &names.iter().map(unknown).collect::<Vec<_>>(), None);
                self.unread.push(result.id);
            }
        }
    }

    fn expand_own(&mut self, index: usize, arguments: &[Argument], call: Option<Span>) -> Value {
        let function = &mut self.functions[index];
        function.is_expanded = true;
        let (syntax, order) = (function.syntax, function.order);
        self.expand(syntax, arguments, Owner::User { order, call })
    }

    fn expand_builtin(&mut self, function: &'a ast::Function, arguments: &[Argument], call: Span) -> Value {
        let values = arguments.iter().map(|&(argument, span)| (Binding::Value(self.as_value(argument, span)), span));
        let arguments: Vec<Argument> = values.collect();
        let (errors_before, was_in_prelude) = (self.errors.len(), self.in_prelude());
        let result = self.expand(function, &arguments, Owner::Prelude { call });
        // One wrong argument breaks a body in several places, which the user cannot see.
        if self.errors.len() > errors_before && !self.has_stopped() && !was_in_prelude {
            let errors = self.errors.split_off(errors_before);
            let mut error = errors.iter().find(|error| error.span != call).unwrap_or(&errors[0]).clone();
            let signature = prelude::function(&function.name.text).map_or("", prelude::Function::signature);
            let advice = error.hint.map(|hint| hint + "; ").unwrap_or_default();
            error.hint = Some(format!("{advice}the call is `{signature}`"));
            return self.fail_in_call(error);
        }
        Value { span: call, ..result }
    }

    fn expand(&mut self, function: &'a ast::Function, arguments: &[Argument], owner: Owner) -> Value {
        let caller = std::mem::replace(&mut self.frame, Frame { first_block: self.blocks.len(), owner });
        self.blocks.push(Scope::default());
        for (name, &(argument, _)) in function.arguments.iter().zip(arguments) {
            self.declare(name, Role::Argument, 0);
            self.define(name, argument);
        }
        let result = self.expression(&function.body);
        self.blocks.pop();
        self.frame = caller;
        result
    }

    fn primitive(&mut self, action: Action, arguments: &[Argument], span: Span) -> Value {
        let values: Vec<Value> = arguments.iter().map(|&(argument, span)| self.as_value(argument, span)).collect();
        let number = |checker: &mut Self, index: usize| checker.expect(values[index], Type::Number);
        let fixed = |checker: &mut Self, index: usize, what| checker.expect_fixed(values[index], Type::Number, what);
        let mut ty = Type::Number;
        let op = match action {
            Action::Unary(Unary::IsNa) => {
                ty = Type::Condition;
                Op::Unary(Unary::IsNa, values[0].id)
            }
            Action::Unary(op) => Op::Unary(op, number(self, 0)),
            Action::Pow => Op::Binary(Binary::Pow, number(self, 0), number(self, 1)),
            Action::Extreme(op) => {
                let mut extreme = number(self, 0);
                for index in 1..values.len() {
                    let next = number(self, index);
                    extreme = self.graph.add(Op::Binary(op, extreme, next), span);
                }
                return Value { id: extreme, ty, span };
            }
            // A built-in's own fallback says what its argument must be.
            Action::Fallback if self.in_prelude() && values[1].span == span => {
                ty = self.types.resolve(values[1].ty);
                if !matches!(ty, Type::Number | Type::Condition) {
                    ty = self.alike(values[0], values[1], "a value and its fallback");
                }
                Op::Binary(Binary::Fallback, self.expect(values[0], ty), values[1].id)
            }
            Action::Fallback => {
                ty = self.alike(values[0], values[1], "a value and its fallback");
                Op::Binary(Binary::Fallback, values[0].id, values[1].id)
            }
            Action::Window(kind) => Op::Window { kind, x: number(self, 0), length: fixed(self, 1, "a window") },
            Action::Alma => {
                let (x, length) = (number(self, 0), fixed(self, 1, "a window"));
                let weights =
                    Weights::Gaussian { offset: fixed(self, 2, "`offset`"), sigma: fixed(self, 3, "`sigma`") };
                Op::Window { kind: WindowKind::Sum(weights), x, length }
            }
            Action::Smooth => {
                Op::Smooth { x: number(self, 0), length: fixed(self, 1, "a window"), rate: fixed(self, 2, "a window") }
            }
            Action::Resample(view) => {
                let timeframe = self.expect_fixed(values[0], Type::Timeframe, "a timeframe");
                ty = self.types.resolve(values[1].ty);
                if ty == Type::Timeframe {
                    // With the arguments swapped, the first has had the error.
                    if timeframe == values[0].id {
                        number(self, 1);
                    }
                    return Value::unknown(span);
                }
                if self.graph.constant(timeframe).is_some_and(f64::is_nan) {
                    return self.fail_in_call(Diagnostic::error(values[0].span, "a timeframe cannot be `na`"));
                }
                Op::Resample { view, timeframe, x: values[1].id }
            }
        };
        self.value(op, ty, span)
    }
}
