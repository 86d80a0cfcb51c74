//! The reference interpreter: it runs bar by bar, with textbook formulas and no optimiser, and defines what a strategy
//! means.

mod graph;
mod history;
mod indicators;
mod ledger;
mod resampler;
#[cfg(test)]
mod tests;
mod trader;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use graph::{Graph, Setting};
use ledger::Ledger;
use stratc_compiler::ir::{NodeId, Program};
use stratc_compiler::specialize::{Scalars, Variant};
use stratc_data::error::{Error, Result};
use stratc_data::market::Market;
use trader::Trader;

use crate::{Backend, Needs, Outcome, Period, Reason, Tile, Trade};

pub struct Interpreter {
    program: Arc<Program>,
    needs: Needs,
}

/// A run, with a value for each bar of its period.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub outcome: Outcome,
    /// The recorded equity.
    pub equity: Vec<f64>,
    /// The values of each watched `let`, as the rules saw them.
    pub series: Vec<Vec<f64>>,
}

impl Interpreter {
    pub fn new(program: Arc<Program>, needs: Needs) -> Interpreter {
        Interpreter { program, needs }
    }

    /// Runs one combination, and records each bar. `watched_lets` are indices into [`Program::lets`]. Fails if the
    /// rules, or one of those, have no meaning under this combination.
    pub fn trace(
        &self,
        market: &Market,
        combination: &[f64],
        period: &Period,
        watched_lets: &[usize],
        interrupted: &AtomicBool,
    ) -> Result<Trace> {
        let mut trades = Vec::new();
        let mut trace =
            self.follow(market, combination, period, watched_lets, interrupted, |trade| trades.push(trade))?;
        trace.outcome.trades = trades;
        Ok(trace)
    }

    /// Like [`Interpreter::trace`], but it keeps no trade: `take` gets each in turn.
    pub fn follow(
        &self,
        market: &Market,
        combination: &[f64],
        period: &Period,
        watched_lets: &[usize],
        interrupted: &AtomicBool,
        mut take: impl FnMut(Trade),
    ) -> Result<Trace> {
        let (variant, scalars) = self.specialize(combination, watched_lets)?;
        let setting = Setting { program: &variant.program, scalars: &scalars, market };
        let watched: Vec<NodeId> = watched_lets.iter().map(|&index| variant.program.lets[index].value).collect();
        let column = || Vec::with_capacity(period.bars.len());
        let mut equity = column();
        let mut series = watched.iter().map(|_| column()).collect::<Vec<_>>();
        let mut outcome = self.run_period(setting, period, &watched, interrupted, |graph, ledger| {
            equity.push(ledger.tally.equity);
            ledger.take_closed_trades().for_each(&mut take);
            series.iter_mut().zip(&watched).for_each(|(values, &id)| values.push(graph.value(id)));
        })?;
        outcome.trades.drain(..).for_each(take);
        Ok(Trace { outcome, equity, series })
    }

    fn specialize(&self, combination: &[f64], watched_lets: &[usize]) -> Result<(Variant, Scalars)> {
        let scalars = Scalars::new(&self.program, combination);
        let variant = Variant::new(&self.program, &scalars, watched_lets);
        variant.validate(&scalars).map_err(|invalid| {
            let params = self.program.params.iter().zip(combination);
            let values: String =
                params.map(|(param, &value)| format!(", {} = {}", param.name, param.label(value))).collect();
            Error::Input(format!("{}{}\nhint: {}", invalid.cause, values.replacen(',', " with", 1), invalid.hint))
        })?;
        Ok((variant, scalars))
    }

    /// `observe` gets the nodes and the account after each bar of the period.
    fn run_period(
        &self,
        setting: Setting,
        period: &Period,
        watched: &[NodeId],
        interrupted: &AtomicBool,
        mut observe: impl FnMut(&Graph, &mut Ledger),
    ) -> Result<Outcome> {
        let Setting { program: Program { rules, .. }, scalars, market } = setting;
        let mut graph = Graph::new(setting, [&rules.roots(), watched].concat())?;
        let advance_series = |graph: &mut Graph, bar: usize| {
            if interrupted.load(Ordering::Relaxed) {
                return Err(Error::Interrupted);
            }
            graph.evaluate_series(bar, |column| market.column(column)[bar]);
            graph.commit_series();
            Ok(())
        };
        for bar in 0..period.bars.start {
            advance_series(&mut graph, bar)?;
        }

        let mut trader = Trader::new(rules, market.bars(), Ledger::new(rules, scalars, self.needs.trade_list));
        let mut day_ends = market.day_ends()[market.days_in(period.bars.clone())].iter().peekable();
        let mut snapshots = Vec::with_capacity(period.snapshots.len());
        for bar in period.bars.clone() {
            while period.snapshots.get(snapshots.len()) == Some(&bar) {
                snapshots.push(trader.ledger.tally);
            }
            let ends_day = day_ends.next_if(|&&last_bar| last_bar as usize == bar).is_some();
            let ends_period = bar + 1 == period.bars.end;
            let session_end = (ends_day && rules.flat_at_session_end).then_some(Reason::SessionEnd);
            let period_end = (ends_period && period.close_out).then_some(Reason::PeriodEnd);

            trader.open(bar, &mut graph);
            advance_series(&mut graph, bar)?;
            trader.close(bar, &mut graph, session_end.or(period_end));
            trader.ledger.record(market.bars().close[bar], ends_day || ends_period);
            observe(&graph, &mut trader.ledger);
        }
        Ok(trader.ledger.into_outcome(snapshots))
    }
}

impl Backend for Interpreter {
    fn name(&self) -> &'static str {
        "interp"
    }

    fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// Combinations share nothing here, so a tile only has to outweigh the cost of handing it out.
    fn largest_tile(&self, bars: usize) -> usize {
        (20_000 / bars.max(1)).clamp(1, 256)
    }

    fn run(&self, tile: &Tile) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::with_capacity(tile.combinations.len() * tile.periods.len());
        for combination in tile.combinations {
            let scalars = Scalars::new(&self.program, combination.values_for(&self.program));
            let variant = Variant::new(&self.program, &scalars, &[]);
            let setting = Setting { program: &variant.program, scalars: &scalars, market: tile.market };
            for period in tile.periods {
                outcomes.push(self.run_period(setting, period, &[], tile.interrupted, |_, _| {})?);
            }
        }
        Ok(outcomes)
    }
}
