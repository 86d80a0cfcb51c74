//! The syntax tree. Long runs of operators and `else if`s are lists, so its depth stays near the nesting limit.

use crate::Span;

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// The span of the statement's first word.
    pub keyword: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Title(String),
    Param {
        name: Name,
        default: Literal,
        values: Option<Values>,
    },
    Require(Expr),
    Input(Name),
    Let(Let),
    Function(Function),
    Entry {
        side: Side,
        condition: Expr,
    },
    Exit {
        side: Option<Side>,
        condition: Expr,
    },
    Stop {
        kind: StopKind,
        side: Option<Side>,
        measure: Measure,
        value: Expr,
    },
    Size {
        value: Expr,
        in_units: bool,
    },
    Fee {
        rate: Expr,
        round_trip: bool,
    },
    Slippage(Expr),
    Cash(Expr),
    Fill {
        at_close: bool,
    },
    Timezone(Name),
    /// Both ends are in seconds after midnight.
    Session {
        start: u32,
        end: u32,
    },
    FlatAtSessionEnd,
    /// A definition with a syntax error. Uses of its name need no further error.
    Broken(Name),
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Let {
    pub name: Name,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    pub arguments: Vec<Name>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Long,
    Short,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Long, Side::Short];

    #[inline]
    pub fn sign(self) -> f64 {
        match self {
            Side::Long => 1.0,
            Side::Short => -1.0,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Side::Long => "long",
            Side::Short => "short",
        }
    }

    pub fn opposite(self) -> Side {
        match self {
            Side::Long => Side::Short,
            Side::Short => Side::Long,
        }
    }
}

/// Of two levels that tie, the earlier kind fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StopKind {
    Loss,
    Trailing,
    Profit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// A distance, as a share of the price.
    Fraction,
    /// A distance, in price units.
    Points,
    /// A price. A trailing stop cannot be one.
    Level,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(Number),
    /// A length of time in seconds.
    Timeframe(u32),
    Condition(bool),
    Na,
    Name(String),
    Call {
        name: Name,
        arguments: Vec<Expr>,
    },
    Lag {
        x: Box<Expr>,
        bars: Box<Expr>,
    },
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// A run of binary operators, applied from left to right.
    Chain {
        first: Box<Expr>,
        links: Vec<(Operator, Expr)>,
    },
    /// The first arm whose condition is not false decides.
    If {
        arms: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Block {
        lets: Vec<Let>,
        result: Box<Expr>,
    },
    /// Stands for a syntax error that has been reported.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug)]
pub struct Number {
    /// The value is always finite.
    pub value: f64,
    pub notation: Notation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// Digits with no point or exponent.
    Whole,
    Decimal,
    Percent,
}

/// A value of a param.
#[derive(Clone, Debug)]
pub struct Literal {
    pub kind: LiteralKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum LiteralKind {
    Number(Number),
    /// A length of time in seconds.
    Timeframe(u32),
    Condition(bool),
    Name(String),
}

#[derive(Clone, Debug)]
pub enum Values {
    /// The list is never empty.
    List(Vec<Literal>),
    Range {
        from: Literal,
        to: Literal,
        spacing: Option<Spacing>,
    },
}

#[derive(Clone, Debug)]
pub enum Spacing {
    Step(Literal),
    Count(Literal),
}
