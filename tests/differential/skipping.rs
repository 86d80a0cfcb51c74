//! How many bars the trade loop takes in full. No result shows lost skipping, so these tests count.

use stratc_compiler::explain;
use stratc_engine::cpu::Cpu;
use stratc_engine::interp::Interpreter;
use stratc_engine::{Backend, Needs, Outcome, Period};

use super::bars::{Length, SHAPES, Shape};
use super::productions::STOPS;
use super::scenario::{Scenario, compile};
use super::{Running, seeds};

const LONG: &str = "long when bar_index == 100 * floor(bar_index / 100)";
const BOTH: &str = "long when bar_index == 400 * floor(bar_index / 400)\n\
                    short when bar_index == 400 * floor(bar_index / 400) + 200";

/// Each has a kind of trigger. The number is how many visits a trade may take besides those of its two orders.
const RULES: &[(&str, &str, u64)] = &[
    (LONG, "exit when bars_held >= 20 * k", 0),
    (LONG, "exit when bars_held > 13.5 * k or 70 == bars_held", 0),
    (BOTH, "exit when position > 0 and 30 * k < bars_held", 0),
    ("long when nz(closed_trades, 0) == 0 or bars_since_exit >= 40", "exit when bars_held == 30 * k", 0),
    (BOTH, "exit when position * (close - close[10 * k]) < -#3", 0),
    (BOTH, "stop_loss at close - position * k * #4", 0),
    (BOTH, "stop_loss k * #3 points\ntake_profit k * #4 points", 0),
    (BOTH, "trailing_stop k * #4 points\nexit when bars_held >= 150", 0),
    (BOTH, "take_profit at entry_price + position * k * #4\nstop_loss at entry_price - position * #9", 0),
    (LONG, "exit when closed_trades < 9 * k and high >= entry_price + #3", 0),
    // The range may reach the level on some bars before the close does.
    (LONG, "exit when close > entry_price + k * #2 or close < entry_price - #5", 8),
    // A latch takes a visit when it is set, and one when it is cleared.
    (
        LONG,
        "let armed = position != 0 and (nz(armed[1], false) or high > entry_price + k * #2)\n\
         stop_loss at if armed then entry_price else entry_price - #6",
        3,
    ),
];

/// The positions are so small that no spike could ruin the account, which would need visits of its own.
fn scenario(seed: u64, templates: &[&str]) -> Scenario {
    let mut scenario = Scenario::written_by(seed, Length::SeveralChunks, 3, |writer| {
        writer.strategy_of(&[&["param k = 1 in [1, 2, 3]\nsize 1e-11"], templates].concat())
    });
    scenario.needs.drawdown = seed.is_multiple_of(2);
    scenario
}

/// Holds the loop to the interpreter, and gives the interpreter's outcomes and the bars that the loop visited.
fn visits(scenario: &Scenario) -> (Vec<Outcome>, u64) {
    let expected = scenario.run(&Interpreter::new(scenario.program.clone(), Needs::ALL), &scenario.combinations);
    let cpu = Cpu::new(scenario.program.clone(), scenario.needs).counting_visits();
    scenario.assert_agrees("jit", &cpu, &scenario.combinations, &expected);
    assert_eq!(cpu.lane_use().events, 0, "{}", scenario.source);
    (expected, cpu.effort().fast_paths.visits)
}

#[test]
fn each_kind_of_trigger_skips_to_its_events() {
    let mut trades_by_rule = [0; RULES.len()];
    for seed in seeds(0..3 * RULES.len() as u64) {
        let _running = Running(seed);
        // Each rule meets other shapes of bars on each round.
        let index = seed as usize % RULES.len();
        let (entries, exits, extra) = RULES[index];
        let fills_at_close = seed as usize / RULES.len() == index % 3;
        let scenario = scenario(seed, &[entries, exits, if fills_at_close { "fill close" } else { "fill next_open" }]);
        let (outcomes, visits) = visits(&scenario);

        // An exit at the open leaves the rest of its bar to take, and a period may end on an order or a closing bar.
        let trades = outcomes.iter().map(|outcome| outcome.trades.len() as u64).sum::<u64>();
        let allowed = 2 + u64::from(!fills_at_close) + extra;
        // The range tables reach about a thousand bars ahead, and the drawdown may need single bars at new peaks.
        let stride = if scenario.needs.drawdown { 40 } else { 1000 };
        let most = trades * allowed + outcomes.len() as u64 * (2 + scenario.market.bars().len() as u64 / stride);
        // There a stop lies within the tie band's margin of the price, and so is always in doubt.
        let is_exempt = SHAPES[seed as usize % SHAPES.len()] == Shape::TinyMovesNearABillion;
        assert!(visits <= most || is_exempt, "{visits} visits for {trades} trades, not {most}:\n{}", scenario.source);
        trades_by_rule[index] += trades;
    }
    assert!(seeds(0..RULES.len() as u64).count() < RULES.len() || trades_by_rule.iter().all(|&trades| trades >= 50));
}

#[test]
fn a_rule_that_is_not_recognised_visits_every_bar_that_it_could_fire_on() {
    let visits_under = |exit| {
        let mut scenario = scenario(0, &[LONG, exit, "fill close"]);
        scenario.periods = vec![Period::new(0..1000)];
        scenario.needs.drawdown = false;
        visits(&scenario).1
    };
    // Three combinations make ten trades each.
    assert_eq!(visits_under("exit when sqrt(bars_held) >= 5"), 30 * 26);
    assert_eq!(visits_under("exit when bars_held >= 25"), 30 * 2);
}

/// A new kind of stop has a template here, so it cannot lose skipping unseen.
#[test]
fn every_stop_at_a_distance_lets_a_position_skip() {
    for template in STOPS.iter().filter(|template| !template.contains(" at ") && !template.contains("$A")) {
        let line = template.replace(" |", "").replace("$F1", "1%").replace("$F", "1%");
        let line = ["$D", "$R", "$S", "#1"].iter().fold(line, |line, operand| line.replace(operand, "atr(5)"));
        let program = compile(&format!("long when close > open\nshort when close < open[9]\n{line}"));
        let summary = explain::summary(&program, "", [Vec::new()].into_iter());
        assert_eq!(summary.matches("event-driven").count(), 3, "{line}\n{summary}");
    }
}

#[test]
fn a_latch_that_gates_a_signal_is_left_to_the_lanes() {
    let uses_lanes = |rule: &str| {
        let latch = "let ahead = position != 0 and (nz(ahead[1], false) or high > entry_price * 1.01)";
        let program = compile(&format!("long when close > open\n{latch}\n{rule}"));
        explain::summary(&program, "", [Vec::new()].into_iter()).contains("lanes")
    };
    assert!(!uses_lanes("stop_loss at if ahead then entry_price else na"));
    assert!(uses_lanes("exit when ahead and close < sma(close, 20)"));
    assert!(uses_lanes("exit when becomes(ahead) and close < open"));
}
