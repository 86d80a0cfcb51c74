//! The usual seeds must use all of the language, and long runs all of the templates.

use std::collections::BTreeSet;

use stratc_compiler::ir::{Measure, Op, Stage, Weights, WindowKind};
use stratc_compiler::specialize::{Scalars, Variant};

use super::USUAL_SEEDS;
use super::bars::Length;
use super::productions::KINDS;
use super::scenario::{self, Scenario};
use super::strategy::Writer;

const WORDS: &str = "strategy param require input let fn long short exit when stop_loss take_profit trailing_stop \
    points at size units fee round_trip slippage cash fill next_open timezone session flat session_end in step count \
    if then else and or not true false na open high low close volume bar_index year month day weekday hour minute \
    new_session position equity closed_trades entry_price bars_held last_return bars_since_exit is_na nz sum sma wma \
    highest lowest stdev alma ema rma hma rsi atr macd bb_upper bb_lower zscore crosses_above crosses_below becomes \
    abs sqrt log exp floor ceil round min max pow closed forming";

/// As [`feature`] names them.
const FEATURES: &str = "Negate Not IsNa Abs Sqrt Log Exp Floor Ceil Round Add Subtract PriceDifference Multiply \
    Divide Min Max Pow Fallback Compare(Less) Compare(LessOrEqual) Compare(Greater) Compare(GreaterOrEqual) \
    Compare(Equal) Compare(NotEqual) And Or If Lag Sum(Flat) Sum(Ramp) Gaussian Highest Lowest Deviation Smooth Memory \
    MeanDeviation Closed Forming Open High Low Close Volume Input(0) BarIndex Clock(Year) Clock(Month) Clock(Day) Clock(Weekday) \
    Clock(Hour) Clock(Minute) NewSession Position Equity ClosedTrades EntryPrice BarsHeld LastReturn BarsSinceExit \
    account:Lag account:Memory account:If account:PriceDifference candle:Sum(Flat) candle:Sum(Ramp) candle:Gaussian \
    candle:Highest candle:Lowest candle:Deviation candle:Smooth candle:Memory candle:Lag candle:If candle:Volume \
    candle:Input(0) candle:PriceDifference param:Number param:Condition param:Timeframe param:Choice";

fn feature(op: Op) -> String {
    match op {
        Op::Literal(_) | Op::Param(_) => String::new(),
        Op::Column(column) => format!("{column:?}"),
        Op::Account(value) => format!("{value:?}"),
        Op::Unary(op, _) => format!("{op:?}"),
        Op::Binary(op, ..) => format!("{op:?}"),
        Op::If { .. } => "If".into(),
        Op::Lag { .. } => "Lag".into(),
        Op::Window { kind: WindowKind::Sum(Weights::Gaussian { .. }), .. } => "Gaussian".into(),
        Op::Window { kind, .. } => format!("{kind:?}"),
        Op::Smooth { .. } => "Smooth".into(),
        Op::Memory(_) => "Memory".into(),
        Op::Resample { view, .. } => format!("{view:?}"),
    }
}

#[test]
fn the_usual_seeds_use_every_construct() {
    let (mut words, mut features) = (BTreeSet::new(), BTreeSet::new());
    for seed in USUAL_SEEDS {
        let Scenario { source, program, combinations, .. } = Scenario::new(seed);
        words.extend(source.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from));
        features
            .extend(program.params.iter().map(|param| format!("param:{:?}", param.kind).split('(').take(1).collect()));
        features.extend(program.rules.stops.iter().map(|stop| format!("{:?}", (stop.kind, stop.side, stop.measure))));
        let Variant { program, live } = Variant::new(&program, &Scalars::new(&program, &combinations[0]), &[]);
        for node in live.iter().map(|&id| program.node(id)) {
            features.insert(feature(node.op));
            if node.stage == Stage::Account {
                features.insert(format!("account:{}", feature(node.op)));
            }
            if let Op::Resample { x, .. } = node.op {
                let inside = stratc_compiler::specialize::read_by(&program, vec![x]);
                features.extend(inside.iter().map(|&id| format!("candle:{}", feature(program.node(id).op))));
            }
        }
    }
    let mut missing: Vec<String> = WORDS.split(' ').filter(|&word| !words.contains(word)).map(String::from).collect();
    let mut wanted: Vec<String> = FEATURES.split(' ').map(String::from).collect();
    for side in ["Long", "Short"] {
        for measure in [Measure::Fraction, Measure::Points, Measure::Level] {
            let kinds = &["Loss", "Profit", "Trailing"][..if measure == Measure::Level { 2 } else { 3 }];
            wanted.extend(kinds.iter().map(|kind| format!("({kind}, {side}, {measure:?})")));
        }
    }
    missing.extend(wanted.into_iter().filter(|feature| !features.contains(feature)));
    assert!(missing.is_empty(), "no strategy has {missing:?}");
}

#[test]
fn every_template_can_be_chosen() {
    let (mut random, _, _, scale) = scenario::start(0, Length::Usual);
    let mut unused: BTreeSet<&str> = KINDS.iter().flat_map(|(_, all)| all.iter().map(|(.., text)| *text)).collect();
    for _ in 0..1_500 {
        let mut writer = Writer::new(&mut random, scale);
        writer.strategy();
        writer.used.iter().for_each(|template| _ = unused.remove(template));
    }
    assert!(unused.is_empty(), "{unused:#?}");
}
