//! Collects a step's variables and statements.

use std::cell::RefCell;

use crate::expr::{Expr, Pool, Price, Term, Var};
use crate::ir::{NodeId, Op, Program};
use crate::step::ir::{Action, Home, Odds, Statement, Total, Type, Variable};
use crate::tally::Reason;

pub(super) struct Builder<'p> {
    pub pool: &'p Pool,
    pub program: &'p Program,
    variables: RefCell<Vec<Variable>>,
    statements: RefCell<Vec<Statement>>,
}

/// The variable that a term reads.
pub(super) fn variable(term: Term) -> Var {
    let Expr::Var(var) = term.expr() else { unreachable!("only a variable can be set") };
    var
}

impl<'p> Builder<'p> {
    pub fn new(pool: &'p Pool, program: &'p Program) -> Builder<'p> {
        Builder { pool, program, variables: RefCell::default(), statements: RefCell::default() }
    }

    pub fn variables(&self) -> Vec<Variable> {
        self.variables.take()
    }

    fn declare(&self, name: &str, ty: Type, home: Home) -> Term<'p> {
        let mut variables = self.variables.borrow_mut();
        variables.push(Variable { name: name.to_string(), ty, home });
        self.pool.add(Expr::Var(Var(variables.len() - 1)))
    }

    /// A number that lasts from bar to bar.
    pub fn state(&self, name: &str, initial: f64) -> Term<'p> {
        self.declare(name, Type::Number, Home::State(initial.to_bits()))
    }

    pub fn total(&self, name: &str, ty: Type, total: Total) -> Term<'p> {
        self.declare(name, ty, Home::Total(total))
    }

    pub fn mode(&self, name: &str) -> Term<'p> {
        self.declare(name, Type::Number, Home::Mode)
    }

    pub fn local(&self, name: &str, ty: Type) -> Term<'p> {
        self.declare(name, ty, Home::Local)
    }

    /// A `let`: the number as it is now, whatever is set later.
    pub fn bind(&self, name: &str, value: Term<'p>) -> Term<'p> {
        if matches!(value.expr(), Expr::Number(_) | Expr::Param(_) | Expr::Price(_)) {
            return value;
        }
        let local = self.local(name, Type::Number);
        self.set(local, value);
        local
    }

    pub fn number(&self, value: f64) -> Term<'p> {
        self.pool.number(value)
    }

    pub fn count(&self, count: u64) -> Term<'p> {
        self.pool.add(Expr::Count(count))
    }

    pub fn reason(&self, reason: Reason) -> Term<'p> {
        self.count(reason as u64)
    }

    pub fn bar(&self) -> Term<'p> {
        self.pool.add(Expr::Bar)
    }

    pub fn price(&self, price: Price) -> Term<'p> {
        self.pool.add(Expr::Price(price))
    }

    /// A param-stage node. A literal is a constant, so that a fee of 0 folds away.
    pub fn param(&self, id: NodeId) -> Term<'p> {
        if let Op::Literal(value) = self.program.node(id).op {
            self.number(value)
        } else {
            self.pool.add(Expr::Param(id))
        }
    }

    pub fn act(&self, action: Action) {
        self.statements.borrow_mut().push(Statement::Do(action));
    }

    pub fn set(&self, target: Term<'p>, value: Term<'p>) {
        if target.id != value.id {
            self.act(Action::Set(variable(target), value.id));
        }
    }

    pub fn add_to(&self, target: Term<'p>, amount: Term<'p>) {
        self.set(target, target + amount);
    }

    pub fn halt(&self) {
        self.statements.borrow_mut().push(Statement::Halt);
    }

    /// The statements that `body` makes.
    pub fn block(&self, body: impl FnOnce()) -> Vec<Statement> {
        let outer = self.statements.take();
        body();
        self.statements.replace(outer)
    }

    pub fn when(&self, condition: Term<'p>, then: impl FnOnce()) {
        self.branch(condition, Odds::Even, then, || {});
    }

    pub fn branch(&self, condition: Term<'p>, odds: Odds, then: impl FnOnce(), otherwise: impl FnOnce()) {
        if condition.is(true) {
            then();
        } else if condition.is(false) {
            otherwise();
        } else {
            let (then, otherwise) = (self.block(then), self.block(otherwise));
            self.statements.borrow_mut().push(Statement::If { condition: condition.id, odds, then, otherwise });
        }
    }
}
