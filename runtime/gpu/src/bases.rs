//! A base's values over one segment, with the interpreter's bits, and what the host keeps of them.

use std::ops::Range;

use stratc_compiler::arithmetic::{NA, binary, select, unary};
use stratc_compiler::codegen::wgsl::{MIDDLE, Quantiser, Recipe};
use stratc_compiler::plan::Sampling;
use stratc_data::error::Result;
use stratc_data::market::Market;
use stratc_engine::cpu::candles;

/// A base's values over one segment. Indices are positions in the segment's tables.
pub(crate) struct Values {
    pub values: Vec<f64>,
    pub quantiser: Option<Quantiser>,
    /// The ranges where it is `na`, as it is before its first value.
    pub gaps: Vec<Range<usize>>,
    /// The length of the run of equal values just before each value.
    pub repeats: Vec<u32>,
}

impl Values {
    /// Computes the `count` values up to `end`, padded with `na` if there are not that many.
    pub fn new(market: &Market, recipe: &Recipe, end: usize, count: usize) -> Result<Values> {
        let values = ending_at(market, recipe, end, count)?;
        let mut gaps = Vec::<Range<usize>>::new();
        let mut repeats = vec![0; count];
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for (position, &x) in values.iter().enumerate() {
            match gaps.last_mut() {
                _ if !x.is_nan() => (low, high) = (low.min(x), high.max(x)),
                Some(last) if last.end == position => last.end += 1,
                _ => gaps.push(position..position + 1),
            }
            if position > 0 && x == values[position - 1] {
                repeats[position] = repeats[position - 1] + 1;
            }
        }
        Ok(Values { values, quantiser: Quantiser::new(low, high), gaps, repeats })
    }

    /// Quantises the values, padded to `length`. An `na` takes a value near by, since a jump would widen the bound on
    /// the bars after it.
    pub fn integers(&self, length: usize) -> Vec<u32> {
        let Some(quantiser) = self.quantiser else { return vec![MIDDLE; length] };
        let mut last = self.values.iter().find(|x| !x.is_nan()).map_or(MIDDLE, |&x| quantiser.quantise(x));
        let rounded = (0..length).map(|position| {
            last = self.values.get(position).filter(|x| !x.is_nan()).map_or(last, |&x| quantiser.quantise(x));
            last
        });
        rounded.collect()
    }
}

pub(crate) fn ending_at(market: &Market, recipe: &Recipe, end: usize, count: usize) -> Result<Vec<f64>> {
    let mut values = vec![NA; count];
    let range = end.saturating_sub(count)..end;
    let out = &mut values[count - range.len()..];
    let operand = |recipe| ending_at(market, recipe, end, range.len());
    match *recipe {
        _ if range.is_empty() => {}
        Recipe::Constant(value) => out.fill(value.get()),
        Recipe::Column(column, Sampling::Bars) => out.copy_from_slice(&market.column(column)[range]),
        Recipe::Column(column, Sampling::Candles(timeframe)) => {
            candles::whole(market, &*market.candles(timeframe)?, column, range, out);
        }
        Recipe::Column(column, Sampling::Forming(timeframe)) => {
            candles::forming(market, &*market.candles(timeframe)?, column, range, out);
        }
        Recipe::Unary(op, ref x) => out.iter_mut().zip(operand(x)?).for_each(|(out, x)| *out = unary(op, x)),
        Recipe::Binary(op, ref operands) => {
            let (a, b) = (operand(&operands[0])?, operand(&operands[1])?);
            out.iter_mut().enumerate().for_each(|(at, out)| *out = binary(op, a[at], b[at]));
        }
        Recipe::Select(ref operands) => {
            let (a, b, c) = (operand(&operands[0])?, operand(&operands[1])?, operand(&operands[2])?);
            out.iter_mut().enumerate().for_each(|(at, out)| *out = select(a[at], b[at], c[at]));
        }
        Recipe::Lag(ref x, lag) => {
            out.copy_from_slice(&ending_at(market, x, end.saturating_sub(lag as usize), range.len())?)
        }
    }
    Ok(values)
}
