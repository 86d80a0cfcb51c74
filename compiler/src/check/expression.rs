//! Expressions, as nodes with types.

use stratc_grammar::ast::{Expr, ExprKind, Let, Operator};
use stratc_grammar::{Diagnostic, Span, quoted};

use super::call::Callee;
use super::checker::{Checker, Owner, Value};
use super::scope::{Binding, Role, Scope, Usage};
use super::types::Type;
use crate::arithmetic::{NA, truth};
use crate::ir::{Binary, Comparison, Op, Unary, View};

impl<'a> Checker<'a> {
    pub fn expression(&mut self, expr: &'a Expr) -> Value {
        let binding = self.binding(expr, Usage::Plain);
        self.as_value(binding, expr.span)
    }

    /// An expression, which may be the name of a function.
    pub fn binding(&mut self, expr: &'a Expr, usage: Usage) -> Binding {
        let span = self.site(expr.span);
        if !self.descend(span) {
            return Binding::Value(Value::unknown(span));
        }
        let value = match &expr.kind {
            ExprKind::Name(name) => {
                self.ascend();
                return self.name(name, usage, span);
            }
            ExprKind::Call { name, arguments } => self.call(name, arguments, span),
            ExprKind::Lag { x, bars } => self.lag(x, bars, span),
            ExprKind::Negate(x) => self.prefix(Unary::Negate, x, Type::Number, span),
            ExprKind::Not(x) => self.prefix(Unary::Not, x, Type::Condition, span),
            ExprKind::Chain { first, links } => self.chain(first, links, span),
            ExprKind::If { arms, otherwise } => self.conditional(arms, otherwise, span),
            ExprKind::Block { lets, result } => self.block(lets, result),
            ExprKind::Number(number) => self.literal(number.value, Type::Number, span),
            &ExprKind::Timeframe(seconds) if self.is_formula => self.literal(seconds.into(), Type::Number, span),
            &ExprKind::Timeframe(seconds) => self.literal(seconds.into(), Type::Timeframe, span),
            &ExprKind::Condition(holds) => self.literal(truth(holds), Type::Condition, span),
            ExprKind::Na => self.literal(NA, Type::Any, span),
            ExprKind::Invalid => Value::unknown(span),
        };
        self.ascend();
        Binding::Value(value)
    }

    pub fn literal(&mut self, value: f64, ty: Type, span: Span) -> Value {
        self.value(Op::Literal(value), ty, span)
    }

    /// Whether this is `na` as typed.
    pub fn is_na(&self, value: Value) -> bool {
        value.ty == Type::Any && self.graph.constant(value.id).is_some_and(f64::is_nan)
    }

    fn name(&mut self, name: &str, usage: Usage, span: Span) -> Binding {
        match self.lookup(name, usage, span) {
            // Inside a built-in, an argument still points at what the user passed.
            Ok(Binding::Value(value)) if !self.in_prelude() => Binding::Value(Value { span, ..value }),
            Ok(binding) => binding,
            Err(error) => Binding::Value(self.fail(error)),
        }
    }

    pub fn as_value(&mut self, binding: Binding, span: Span) -> Value {
        match binding {
            Binding::Value(value) => value,
            Binding::Function(_) if !self.is_reportable(self.site(span)) => Value::unknown(span),
            Binding::Function(callee) => {
                let error = Diagnostic::error(self.site(span), "expected a value, found a function");
                let hint = format!("call it: {}", quoted(&self.signature(callee)));
                self.fail_in_call(error.with_hint(hint))
            }
        }
    }

    fn prefix(&mut self, op: Unary, x: &'a Expr, ty: Type, span: Span) -> Value {
        let x = self.expression(x);
        let x = self.expect(x, ty);
        self.value(Op::Unary(op, x), ty, span)
    }

    fn lag(&mut self, syntax: &'a Expr, bars: &'a Expr, span: Span) -> Value {
        let x = self.binding(syntax, Usage::Lagged);
        let x = self.as_value(x, syntax.span);
        let bars = self.expression(bars);
        let bars = self.expect_fixed(bars, Type::Number, "a lag");
        if self.types.resolve(x.ty) == Type::Timeframe {
            return self.fail_in_call(Diagnostic::error(x.span, "a timeframe has no past"));
        }
        // A `fn` that lags its argument, as a cross does, means bars.
        let is_direct = self.frame.owner == Owner::File || matches!(syntax.kind, ExprKind::Call { .. });
        let op = self.graph.nodes.get(x.id.index()).map(|node| node.op);
        if is_direct && !self.in_prelude() && matches!(op, Some(Op::Resample { view: View::Closed, .. })) {
            let warning = Diagnostic::warning(span, "this lag counts bars, not candles");
            self.warn(warning.with_hint("for the candle before, put the lag inside: `closed(1d, x[1])`"));
        }
        self.value(Op::Lag { x: x.id, bars }, x.ty, span)
    }

    fn chain(&mut self, first: &'a Expr, links: &'a [(Operator, Expr)], span: Span) -> Value {
        let (mut left, mut left_span) = (self.binding(first, Usage::Plain), first.span);
        for (operator, operand) in links {
            let right = self.binding(operand, Usage::Plain);
            let both = left_span.to(operand.span);
            left = Binding::Value(self.link(*operator, [(left, left_span), (right, operand.span)], self.site(both)));
            left_span = both;
        }
        Value { span, ..self.as_value(left, span) }
    }

    fn link(&mut self, operator: Operator, operands: [(Binding, Span); 2], span: Span) -> Value {
        if let (Operator::Equal | Operator::NotEqual, [(Binding::Function(a), _), (Binding::Function(b), _)]) =
            (operator, operands)
            && let Some(same) = self.is_chosen(a, b, span).or_else(|| self.is_chosen(b, a, span))
        {
            let differs = Op::Unary(Unary::Not, same.id);
            return if operator == Operator::Equal { same } else { self.value(differs, Type::Condition, span) };
        }
        let [a, b] = operands.map(|(operand, span)| self.as_value(operand, span));
        let compare = |comparison| (Binary::Compare(comparison), Type::Condition);
        let (op, ty) = match operator {
            Operator::Or => (Binary::Or, Type::Condition),
            Operator::And => (Binary::And, Type::Condition),
            Operator::Less => compare(Comparison::Less),
            Operator::LessOrEqual => compare(Comparison::LessOrEqual),
            Operator::Greater => compare(Comparison::Greater),
            Operator::GreaterOrEqual => compare(Comparison::GreaterOrEqual),
            Operator::Equal => compare(Comparison::Equal),
            Operator::NotEqual => compare(Comparison::NotEqual),
            Operator::Add => (Binary::Add, Type::Number),
            Operator::Subtract => (Binary::Subtract, Type::Number),
            Operator::Multiply => (Binary::Multiply, Type::Number),
            Operator::Divide => (Binary::Divide, Type::Number),
        };
        let is_comparison = matches!(op, Binary::Compare(_));
        let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
        if is_equality || (is_comparison && self.types.resolve(a.ty) == Type::Timeframe) {
            self.alike(a, b, "the two sides of a comparison");
        } else {
            let wanted = if is_comparison { Type::Number } else { ty };
            self.expect(a, wanted);
            self.expect(b, wanted);
        }

        if is_equality && (self.is_na(a) || self.is_na(b)) && !self.in_prelude() {
            let warning = Diagnostic::warning(span, "a comparison with `na` is never true");
            self.warn(warning.with_hint("the test for `na` is `is_na(x)`"));
        }
        if is_comparison {
            self.comparisons.push([a, b]);
        }
        if is_comparison && self.is_formula && !self.in_prelude() {
            self.refuse_percent_of_percent(a, b);
            self.refuse_percent_of_percent(b, a);
        }
        self.value(Op::Binary(op, a.id, b.id), ty, span)
    }

    /// `average == ema`, for a param over functions.
    fn is_chosen(&mut self, choice: Callee, callee: Callee, span: Span) -> Option<Value> {
        let (Callee::Choice(choice), false) = (choice, matches!(callee, Callee::Choice(_))) else { return None };
        let choice = &self.choices[choice];
        Some(match choice.callees.iter().position(|&own| own == callee) {
            Some(index) => self.picks(choice.param, index, span),
            None => self.literal(truth(false), Type::Condition, span),
        })
    }

    fn conditional(&mut self, arms: &'a [(Expr, Expr)], otherwise: &'a Expr, span: Span) -> Value {
        let mut checked = Vec::with_capacity(arms.len());
        for (condition, then) in arms {
            checked.push((self.expression(condition), self.expression(then)));
        }
        let otherwise = self.expression(otherwise);
        self.select(&checked, otherwise, "the branches of an `if`", span)
    }

    /// The value of the first arm whose condition is not false. `what` names the values, for an error.
    pub fn select(&mut self, arms: &[(Value, Value)], otherwise: Value, what: &str, span: Span) -> Value {
        let mut result = Value { ty: Type::Any, span, ..otherwise };
        for branch in arms.iter().map(|&(_, then)| then).chain([otherwise]) {
            result.ty = self.alike(result, branch, what);
        }
        let mut branches = arms.iter().map(|&(_, then)| then).chain([otherwise]);
        if result.ty == Type::Timeframe
            && let Some(na) = branches.find(|&branch| self.is_na(branch))
        {
            return self.fail_in_call(Diagnostic::error(na.span, "a timeframe cannot be `na`"));
        }
        for &(condition, then) in arms.iter().rev() {
            let condition = self.expect(condition, Type::Condition);
            result.id = self.graph.add(Op::If { condition, then: then.id, otherwise: result.id }, span);
        }
        result
    }

    fn block(&mut self, lets: &'a [Let], result: &'a Expr) -> Value {
        self.blocks.push(Scope::default());
        for named in lets {
            self.declare(&named.name, Role::Let, 0);
        }
        for named in lets {
            self.define_let(named);
        }
        let result = self.expression(result);
        if let Some(scope) = self.blocks.pop() {
            self.close(&scope);
        }
        result
    }
}
