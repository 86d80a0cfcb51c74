//! Params over functions make many variants, which must not each cost a compilation.

use stratc_engine::cpu::Cpu;
use stratc_engine::interp::Interpreter;
use stratc_engine::{Backend, Needs};

use super::bars::Length;
use super::scenario::Scenario;

const VARIANTS: usize = 64;

const RULES: &str = "param a = sma in [sma, ema, wma, hma]\nparam b = sma in [sma, ema, wma, rma]\n\
    param c = sma in [sma, dema, kama, tema]\n\
    long when crosses_above(a(close, 5), b(close, 12))\nexit when close < c(close, 9)\nstop_loss %9";

/// Runs the variants on a backend, and holds it to the interpreter.
fn after_a_run(length: Length, backend: impl FnOnce(Cpu) -> Cpu) -> Cpu {
    let mut scenario = Scenario::written_by(0, length, VARIANTS, |writer| writer.strategy_of(&[RULES]));
    scenario.periods.truncate(1);
    let Scenario { program, combinations, .. } = &scenario;
    assert_eq!(combinations.len(), VARIANTS);
    let expected = scenario.run(&Interpreter::new(program.clone(), Needs::ALL), combinations);
    let cpu = backend(Cpu::new(program.clone(), scenario.needs));
    scenario.assert_agrees("jit", &cpu, combinations, &expected);
    cpu
}

#[test]
fn variants_that_differ_only_in_their_series_share_their_code() {
    let functions = after_a_run(Length::Usual, |cpu| cpu).function_count();
    assert!((1..=4).contains(&functions), "{functions} for {VARIANTS} variants");
}

#[test]
fn many_variants_are_interpreted_only_on_few_bars() {
    let interpreted = |length| after_a_run(length, Cpu::or_interpreting).effort().fast_paths.interpreted;
    assert_eq!([interpreted(Length::Usual), interpreted(Length::SeveralChunks)], [VARIANTS as u64, 0]);
}
