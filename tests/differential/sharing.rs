//! Grids that each suit one way of sharing or fusing the work on series, on long and ragged bars of every shape.

use stratc_compiler::compiled::CompiledVariant;
use stratc_compiler::specialize::Scalars;
use stratc_engine::cpu::Cpu;
use stratc_engine::interp::Interpreter;
use stratc_engine::{Backend, FastPaths, Needs};

use super::bars::{Length, SHAPES};
use super::scenario::{Scenario, compile};
use super::{Running, seeds};

/// Three whole vectors of a scan, and a part of a fourth.
const COMBINATIONS: usize = 13;

/// Runs the strategies in turn, holds each to the interpreter, and gives the fast paths that each took.
fn fast_paths_of<const N: usize>(strategies: [&str; N]) -> [FastPaths; N] {
    let mut taken = [FastPaths::default(); N];
    for seed in seeds(0..SHAPES.len().max(3 * N) as u64) {
        let _running = Running(seed);
        let index = seed as usize % N;
        let scenario = Scenario::written_by(seed, Length::SeveralChunks, COMBINATIONS, |writer| {
            writer.strategy_of(&[strategies[index], "size 1e-11"])
        });
        let Scenario { program, combinations, needs, .. } = &scenario;
        let expected = scenario.run(&Interpreter::new(program.clone(), Needs::ALL), combinations);
        for (name, cpu) in Cpu::variations(program.clone(), *needs) {
            scenario.assert_agrees(&name, &cpu, combinations, &expected);
            taken[index] += cpu.effort().fast_paths;
        }
    }
    taken
}

#[test]
fn series_with_memory_run_side_by_side_in_every_tier() {
    let taken = fast_paths_of([
        "param k = 1 in 1..4 step 0.25\nlong when supertrend_direction(7, k) > 0\nshort when close < supertrend(7, k)",
        "param pace = 0.02 in 0.01..0.12 step 0.01\nlong when close > sar(pace, 0.2)\nexit when close < open[5]\n\
         stop_loss at sar(pace, 0.2)",
        "param n = 3 in 3..14\nlong when crosses_above(macd_histogram(close, 5, 20, n), 0)\nexit when rsi(close, n) > 60",
        "param k = 1 in 1..12\nlet x = if bar_index == 5000 then na else close\n\
         let floor_line = if x < nz(floor_line[1], x) then x - k * #1 else max(floor_line[2], x - k * #1)\n\
         long when floor_line > floor_line[1]\nexit when floor_line < floor_line[1]",
        // This difference is sometimes 0, and so needs the tie rule.
        "param k = 1 in 0.7..1.3 step 0.05\nlong when ema(close - k * close[1], 4) > 0\nexit when close < open[3]",
        "param n = 2 in 2..13\nlong when closed(~, close > dema(close, n))\nexit when close < open[3]",
    ]);
    assert!(taken.iter().all(|taken| taken.scanned.iter().sum::<u64>() > 100), "{taken:?}");
    let in_tier = |tier: usize| taken.iter().map(|taken| taken.scanned[tier]).sum::<u64>();
    assert!((0..3).all(|tier| in_tier(tier) > 100), "{taken:?}");
}

#[test]
fn a_scan_ties_with_a_price_where_the_interpreter_does() {
    let [taken] = fast_paths_of([
        "param k = 0 in -7..7\nlet line = if bar_index > 0 then close * (1 + k * 2.5e-13) else line[1]\n\
        long when line > close and close > open or line == open\nexit when line >= high or line < close and line != low",
    ]);
    assert!(taken.scanned.iter().sum::<u64>() > 100, "{taken:?}");
}

#[test]
fn a_swept_level_or_width_is_compared_with_one_ratio() {
    let taken = fast_paths_of([
        "param k = 1 in 0.5..3 step 0.25\nlong when crosses_above(close, bb_lower(close, 20, k))\n\
         exit when bb_upper(close, 20, k) <= close",
        "param level = 20 in 0..100 step 10\nlong when stoch_k(9, 2) <= level\nexit when close < open[5]",
        "param k = 1 in -5..5\nlong when close - open > k * #1\nexit when low < (close + k * atr(5))[2]",
    ]);
    assert!(taken.iter().all(|taken| taken.by_ratio > 20), "{taken:?}");
}

#[test]
fn a_window_goes_on_from_a_shorter_one() {
    let taken = fast_paths_of([
        "param n = 20 in 20..70 step 5\nlong when close > highest(high, n)[1]\nexit when low <= lowest(low, n)",
        "param n = 20 in 20..40 step 2\nlong when close < open[3]\ntake_profit at sma(close, n)\nstop_loss #9 points",
        "param n = 9 in 9..19\nlong when close > open[3]\nstop_loss at wma(low, n)",
    ]);
    assert!(taken.iter().all(|taken| taken.extended > 20), "{taken:?}");
}

#[test]
fn a_smoothed_window_is_approximate_until_a_bar_is_in_doubt() {
    let [plain, doubtful] = fast_paths_of([
        "param n = 16 in 16..26\nlong when ema(zscore(close, n), 5) > 0.5\nexit when rma(sma(close, n), 3) < close",
        // The sides are on the edge of the tie band.
        "param n = 16 in 16..26\nlet line = ema(sma(close, n), 3)\nlong when line * (1 + 1e-12) > line\n\
         exit when line <= line - line * 1e-12",
    ]);
    assert!(plain.smoothed > 20 && doubtful.coalesced > 20, "{plain:?}, {doubtful:?}");
}

#[test]
fn equal_memories_are_merged_and_others_are_not() {
    let memories = |rules: &str| {
        let program = compile(&format!("fn held(x, w) = {{\n  let y = nz(y[1] * w + x, x)\n  y\n}}\n{rules}"));
        CompiledVariant::with_every_metric(&program, &Scalars::new(&program, &[])).recurrences.len()
    };
    assert_eq!(memories("long when held(close, 0.5) > 1\nexit when held(close, 0.5) < 1"), 1);
    assert_eq!(memories("long when held(close, 0.5) > 1\nexit when held(close, 0.25) < 1"), 2);
    assert_eq!(memories("long when held(close, 0.5) > 1\nexit when held(held(close, 0.5), 0.5) < 1"), 2);
}
