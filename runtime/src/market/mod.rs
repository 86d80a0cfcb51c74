//! Bars as one strategy sees them: within its session, in its time zone, with its inputs.

use std::sync::Arc;

use stratc_compiler::ir::{Column, Program};

use crate::bars::Bars;
use crate::error::Result;

/// Shared by all threads. Anything that only some strategies read is worked out on first use, once.
pub struct Market {
    bars: Arc<Bars>,
}

/// How the bars fall into the candles of one timeframe.
pub struct Candles {
    /// The candle that each bar is in.
    pub of_bar: Vec<u32>,
    /// How many candles are finished at each bar's close: `of_bar`, or one more.
    pub finished: Vec<u32>,
    /// Each candle's first bar, and then the number of bars.
    pub first_bar: Vec<u32>,
    /// When each candle's span starts.
    pub start_time: Vec<i64>,
}

impl Market {
    /// `bar_length`, in milliseconds, overrides the commonest gap. Fails if an input is missing, if no bar is in
    /// the session, or if there are more bars than a `u32` counts.
    pub fn new(_program: &Program, bars: Arc<Bars>, _bar_length: Option<i64>) -> Result<Market> {
        Ok(Market { bars })
    }

    /// The bars in the session.
    pub fn bars(&self) -> &Bars {
        &self.bars
    }

    /// A value for each bar.
    pub fn column(&self, _column: Column) -> &[f64] {
        todo!()
    }

    /// A clock value at any time, in the strategy's time zone.
    pub fn clock_at(&self, _clock: stratc_compiler::ir::Clock, _time: i64) -> f64 {
        todo!()
    }

    /// The last bar of each trading day that has bars, in order.
    pub fn day_ends(&self) -> &[u32] {
        todo!()
    }

    /// The number of each of those days, from 1970-01-01.
    pub fn day_numbers(&self) -> &[i32] {
        todo!()
    }

    /// Fails, naming both, if the timeframe does not suit the bar length.
    pub fn candles(&self, _timeframe_seconds: i64) -> Result<Arc<Candles>> {
        todo!()
    }
}
