//! Checks a file's statements in order, and assembles the program.

use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;
use stratc_grammar::ast::{self, Expr, Statement, StatementKind};
use stratc_grammar::{Diagnostic, Span, closest, quoted};

use super::checker::{Checker, UserFunction};
use super::lints::{Amount, Lints};
use super::params::{Override, OverrideError, Params};
use super::scope::Role;
use super::types::Type;
use super::value::{Binding, Callee, Value};
use crate::ir::{
    Binary, Column, Fee, Fill, Let, Measure, NodeId, Op, Program, Rules, Session, Side, Size, Stage, Stop, StopKind,
};

const DEFAULT_CASH: f64 = 10_000.0;

#[derive(Clone, Debug)]
pub struct Checked {
    pub program: Program,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub enum CheckError {
    /// The file's errors, in order and without its warnings.
    Source(Vec<Diagnostic>),
    /// The span is within the `values` of the override at `index`.
    Override { index: usize, diagnostic: Diagnostic },
}

struct Builder<'a> {
    checker: Checker<'a>,
    params: Params<'a>,
    /// The program gets its nodes and params last, in `finish`.
    program: Program,
    lints: Lints,
    /// The type of each `let`. Some are inferred only from later lines.
    let_types: Vec<Type>,
    /// The statements that may appear once, by their first word.
    seen: FxHashMap<&'a str, Span>,
}

pub(super) fn check_file<'a>(
    mut checker: Checker<'a>,
    statements: &'a [Statement],
    overrides: &'a [Override],
) -> Result<Checked, CheckError> {
    for (order, statement) in statements.iter().enumerate() {
        match &statement.kind {
            StatementKind::Param { name, .. } => checker.declare(name, Role::Param, order),
            StatementKind::Input(name) => checker.declare(name, Role::Input, order),
            StatementKind::Let(named) => checker.declare(&named.name, Role::Let, order),
            StatementKind::Function(function) => checker.declare(&function.name, Role::Function, order),
            StatementKind::Broken(name) if !checker.file.has(&name.text) => checker.declare(name, Role::Let, order),
            _ => {}
        }
    }
    let program = empty_program(&mut checker);
    let params = Params::new(overrides);
    let lints = Lints::default();
    let seen = FxHashMap::default();
    let mut builder = Builder { checker, params, program, lints, let_types: Vec::new(), seen };
    for (order, statement) in statements.iter().enumerate() {
        if !builder.checker.has_stopped() {
            builder.statement(statement, order);
        }
    }
    builder.finish()
}

fn empty_program(checker: &mut Checker) -> Program {
    let mut literal = |value| checker.graph.add_unshared(Op::Literal(value), Span::default());
    let rules = Rules {
        long: None,
        short: None,
        exit_long: None,
        exit_short: None,
        stops: Vec::new(),
        size: Size { value: literal(1.0), in_units: false },
        fee: Fee { rate: literal(0.0), round_trip: false },
        slippage: literal(0.0),
        cash: literal(DEFAULT_CASH),
        fill: Fill::NextOpen,
        flat_at_session_end: false,
    };
    Program {
        title: None,
        params: Vec::new(),
        requirements: Vec::new(),
        inputs: Vec::new(),
        nodes: Vec::new(),
        lets: Vec::new(),
        rules,
        timezone: TimeZone::UTC,
        session: None,
    }
}

/// A statement that names no side is for both.
fn sides(named: Option<Side>) -> impl Iterator<Item = Side> {
    Side::BOTH.into_iter().filter(move |&side| named.is_none_or(|named| named == side))
}

impl<'a> Builder<'a> {
    fn statement(&mut self, statement: &'a Statement, order: usize) {
        let checker = &mut self.checker;
        match &statement.kind {
            StatementKind::Param { name, default, values } => {
                checker.param(&mut self.params, name, default, values.as_ref());
            }
            StatementKind::Require(condition) => {
                let condition = checker.expression(condition);
                self.program.requirements.push(checker.expect_fixed(condition, Type::Condition, "a `require`"));
            }
            StatementKind::Input(name) => {
                let column =
                    checker.value(Op::Column(Column::Input(self.program.inputs.len())), Type::Number, name.span);
                checker.define(name, Binding::Value(column));
                self.program.inputs.push(name.text.clone());
            }
            StatementKind::Let(named) => {
                checker.in_file_let = true;
                let value = checker.define_let(named);
                checker.in_file_let = false;
                self.let_types.push(value.ty);
                self.program.lets.push(Let { name: named.name.text.clone(), value: value.id, is_condition: false });
            }
            StatementKind::Function(syntax) => {
                checker.define(&syntax.name, Binding::Function(Callee::User(checker.functions.len())));
                checker.functions.push(UserFunction { syntax, order, is_expanded: false });
            }
            StatementKind::Broken(name) => checker.define(name, Binding::Value(Value::unknown(name.span))),
            StatementKind::Entry { side, condition } => self.rule(Some(*side), condition, true),
            StatementKind::Exit { side, condition } => self.rule(*side, condition, false),
            StatementKind::Stop { kind, side, measure, value } => self.stop(*kind, *side, *measure, value),
            _ => self.setting(statement),
        }
    }

    fn setting(&mut self, statement: &'a Statement) {
        let source = self.checker.source;
        let keyword = statement.keyword;
        let word = &source[keyword.start..keyword.end];
        if let Some(earlier) = self.seen.insert(word, keyword) {
            let hint = format!("the other is on line {}; keep one of them", earlier.line(source));
            self.checker.fail(Diagnostic::error(keyword, format!("`{word}` can appear only once")).with_hint(hint));
        }
        match &statement.kind {
            StatementKind::Title(title) => self.program.title = Some(title.clone()),
            &StatementKind::Size { ref value, in_units } => {
                let size = self.amount(value, if in_units { Amount::Quantity } else { Amount::Size }).id;
                self.program.rules.size = Size { value: size, in_units };
            }
            &StatementKind::Fee { ref rate, round_trip } => {
                self.program.rules.fee = Fee { rate: self.cost(rate, Amount::Fee, "`fee`"), round_trip };
            }
            StatementKind::Slippage(rate) => {
                self.program.rules.slippage = self.cost(rate, Amount::Slippage, "`slippage`")
            }
            StatementKind::Cash(cash) => self.program.rules.cash = self.cash(cash),
            StatementKind::Fill { at_close } => {
                self.program.rules.fill = if *at_close { Fill::Close } else { Fill::NextOpen };
            }
            StatementKind::Timezone(name) => match timezone(name) {
                Ok(timezone) => self.program.timezone = timezone,
                Err(error) => _ = self.checker.fail(error),
            },
            &StatementKind::Session { start, end } => self.program.session = Some(Session { start, end }),
            StatementKind::FlatAtSessionEnd => self.program.rules.flat_at_session_end = true,
            _ => unreachable!("`{word}` is not a setting"),
        }
    }

    fn amount(&mut self, expr: &'a Expr, amount: Amount) -> Value {
        let value = self.checker.expression(expr);
        let value = Value { id: self.checker.expect(value, Type::Number), span: expr.span, ..value };
        self.lints.amounts.push((amount, value));
        value
    }

    /// Checks a param-stage number and gives it a node of its own, so that an error in its value points at its
    /// statement.
    fn fixed(&mut self, value: Value, what: &str) -> NodeId {
        let id = self.checker.expect_fixed(value, Type::Number, what);
        self.checker.graph.add_unshared(self.checker.graph.node(id).op, value.span)
    }

    fn cost(&mut self, expr: &'a Expr, amount: Amount, what: &str) -> NodeId {
        let value = self.amount(expr, amount);
        let id = self.fixed(value, what);
        if self.checker.graph.constant(id).is_some_and(|rate| rate.is_nan() || rate.abs() >= 1.0) {
            let error = Diagnostic::error(expr.span, format!("{what} must be under 100%"));
            self.checker.fail(error.with_hint("it is a fraction of the price: write `0.1%` or `0.001`"));
        }
        id
    }

    fn cash(&mut self, expr: &'a Expr) -> NodeId {
        let value = self.checker.expression(expr);
        let id = self.fixed(value, "`cash`");
        if self.checker.graph.constant(id).is_some_and(|cash| cash.is_nan() || cash <= 0.0) {
            self.checker.fail(Diagnostic::error(expr.span, "`cash` must be above 0"));
        }
        id
    }

    fn rule(&mut self, side: Option<Side>, expr: &'a Expr, enters: bool) {
        let value = self.checker.expression(expr);
        let condition = self.checker.expect(value, Type::Condition);
        for side in sides(side) {
            let rules = &mut self.program.rules;
            let joined = match (enters, side) {
                (true, Side::Long) => &mut rules.long,
                (true, Side::Short) => &mut rules.short,
                (false, Side::Long) => &mut rules.exit_long,
                (false, Side::Short) => &mut rules.exit_short,
            };
            let either = |earlier| self.checker.graph.add(Op::Binary(Binary::Or, earlier, condition), expr.span);
            *joined = Some(joined.map_or(condition, either));
            self.lints.entries.extend(enters.then_some((side, condition, expr.span)));
        }
    }

    fn stop(&mut self, kind: StopKind, side: Option<Side>, measure: Measure, expr: &'a Expr) {
        let amount = match measure {
            Measure::Fraction => Amount::Fraction,
            Measure::Points => Amount::Points,
            Measure::Level => Amount::Level,
        };
        let mut value = self.amount(expr, amount).id;
        self.lints
            .levels_of_both_sides
            .extend((measure == Measure::Level && side.is_none()).then_some((value, expr.span)));
        // A warning about the data points at the stop's node.
        if self.checker.graph.node(value).stage == Stage::Param {
            value = self.checker.graph.add_unshared(self.checker.graph.node(value).op, expr.span);
        }
        self.program.rules.stops.extend(sides(side).map(|side| Stop { kind, side, measure, value }));
    }

    fn finish(self) -> Result<Checked, CheckError> {
        let Builder { mut checker, mut params, mut program, lints, let_types, .. } = self;
        checker.check_uncalled_functions();
        let file = std::mem::take(&mut checker.file);
        checker.close_scope(&file);
        if !checker.has_stopped() {
            checker.graph.link_memories();
            checker.validate(program.rules.roots());
        }
        if !checker.errors.is_empty() {
            checker.errors.sort_by_key(|error| error.span.start);
            return Err(CheckError::Source(checker.errors));
        }
        params
            .check_overrides()
            .map_err(|OverrideError { index, diagnostic }| CheckError::Override { index, diagnostic })?;
        lints.run(&mut checker, &params, &program.rules);
        checker.warnings.sort_by_key(|warning| warning.span.start);

        for (named, ty) in program.lets.iter_mut().zip(let_types) {
            named.is_condition = checker.types.resolve(ty) == Type::Condition;
        }
        let lets = program.lets.iter_mut().map(|named| &mut named.value);
        let roots = program.rules.roots_mut().chain(lets).chain(&mut program.requirements);
        program.nodes = checker.graph.into_nodes(roots.collect());
        program.params = params.list;
        Ok(Checked { program, warnings: checker.warnings })
    }
}

fn timezone(name: &ast::Name) -> Result<TimeZone, Diagnostic> {
    TimeZone::get(&name.text).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        let zones: Vec<String> = jiff::tz::db().available().map(|zone| zone.as_str().to_string()).collect();
        let zones = || zones.iter().map(String::as_str);
        let city = |zone: &str| zone.rsplit('/').next().unwrap_or_default().replace(' ', "_").to_lowercase();
        let near = zones().find(|zone| city(zone) == city(&name.text)).or_else(|| closest(&name.text, zones()));
        let hint = near.map_or("use an IANA name, such as \"America/New_York\" or \"UTC\"".to_string(), |near| {
            format!("did you mean \"{near}\"?")
        });
        Diagnostic::error(name.span, format!("unknown time zone {}", quoted(&name.text))).with_hint(hint)
    })
}
