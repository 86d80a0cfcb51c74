//! Where a sweep's combinations come from: the whole grid at once, or a search's batches.

use std::ops::Range;

use stratc_data::error::Result;

use crate::grid::{Rows, Screen, Timeframes};
use crate::observer::Observer;
use crate::options::Shard;
use crate::search::{Search, Searcher};
use crate::strategy::Strategy;
use crate::workers::Workers;

pub(super) struct Supply<'a> {
    /// Every row that is to be run. A search may end sooner.
    pub planned: Range<u64>,
    /// Those that can be run now.
    pub in_hand: Range<u64>,
    source: Source<'a>,
}

enum Source<'a> {
    Grid(Rows),
    Search { strategy: &'a Strategy, searcher: Box<Searcher<'a>>, batch: Vec<(u64, Vec<f64>)>, timeframes: Timeframes },
}

impl<'a> Supply<'a> {
    pub fn of_grid(
        strategy: &Strategy,
        shard: Option<Shard>,
        workers: &Workers,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let grid = Rows::survey(strategy, workers, observer)?;
        let rows = shard.map_or(0..grid.count(), |shard| shard.rows(grid.count()));
        Ok(Supply { planned: rows.clone(), in_hand: rows, source: Source::Grid(grid) })
    }

    pub fn of_search(strategy: &'a Strategy, search: Search, observer: &dyn Observer) -> Result<Self> {
        let searcher = Box::new(Searcher::new(search, strategy));
        let source = Source::Search { strategy, searcher, batch: Vec::new(), timeframes: Timeframes::default() };
        let most = u128::from(search.budget).min(search.points) as u64;
        let mut supply = Supply { planned: 0..most, in_hand: 0..0, source };
        supply.advance(&[], observer)?;
        Ok(supply)
    }

    /// Once the rows in hand have been run, takes the next, if there are any. See [`Searcher::next_batch`].
    pub fn advance(&mut self, keys: &[f64], observer: &dyn Observer) -> Result<bool> {
        let Source::Search { strategy, searcher, batch, timeframes } = &mut self.source else { return Ok(false) };
        *batch = searcher.next_batch(keys, observer)?;
        let mut screen = Screen::new(strategy, &[]);
        batch.iter().try_for_each(|(_, combination)| screen.validate(combination))?;
        *timeframes = screen.into_timeframes();
        self.in_hand = self.in_hand.end..self.in_hand.end + batch.len() as u64;
        if batch.is_empty() {
            self.planned.end = self.in_hand.end;
        }
        Ok(!batch.is_empty())
    }

    /// How many rows there are in all the shards together.
    pub fn whole_count(&self) -> u64 {
        match &self.source {
            Source::Grid(grid) => grid.count(),
            Source::Search { .. } => self.planned.end,
        }
    }

    pub fn timeframes(&self) -> &Timeframes {
        match &self.source {
            Source::Grid(grid) => &grid.timeframes,
            Source::Search { timeframes, .. } => timeframes,
        }
    }

    /// The last combination and the first, of the grid or of the batch in hand.
    pub fn extremes(&self) -> [Vec<f64>; 2] {
        match &self.source {
            Source::Grid(grid) => [grid.count() - 1, 0].map(|row| grid.combination(row)),
            Source::Search { batch, .. } => [batch.len() - 1, 0].map(|at| batch[at].1.clone()),
        }
    }

    pub fn combinations(&self, rows: Range<u64>) -> Vec<Vec<f64>> {
        match &self.source {
            Source::Grid(grid) => grid.combinations(rows),
            Source::Search { batch, .. } => rows.map(|row| batch[self.in_batch(row)].1.clone()).collect(),
        }
    }

    /// A number that rises in grid order, which settles ties.
    pub fn place(&self, row: u64) -> u64 {
        match &self.source {
            Source::Grid(_) => row,
            Source::Search { batch, .. } => batch[self.in_batch(row)].0,
        }
    }

    fn in_batch(&self, row: u64) -> usize {
        (row - self.in_hand.start) as usize
    }
}
