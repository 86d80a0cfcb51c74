//! The source of a sweep's combinations: the whole grid at once, or a search's batches.

use std::ops::Range;

use stratc_data::error::Result;
use stratc_engine::valid::{Combination, Rows, TimeframeUse, Validator};

use crate::grid::survey;
use crate::observer::Observer;
use crate::options::Shard;
use crate::search::{Search, Searcher};
use crate::strategy::Strategy;
use crate::workers::Workers;

pub(super) struct CombinationSource<'a> {
    /// Every row that is to be run. A search may end sooner.
    pub planned: Range<u64>,
    /// The rows that can be run now.
    pub available: Range<u64>,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Grid(Rows),
    Search {
        strategy: &'a Strategy,
        searcher: Box<Searcher<'a>>,
        /// The available rows, each with its index in the grid.
        batch: Vec<(u64, Combination)>,
        timeframes: Vec<TimeframeUse>,
    },
}

impl<'a> CombinationSource<'a> {
    pub fn of_grid(
        strategy: &Strategy,
        shard: Option<Shard>,
        workers: &Workers,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let grid = survey(strategy, workers, observer)?;
        let rows = shard.map_or(0..grid.count(), |shard| shard.rows(grid.count()));
        Ok(CombinationSource { planned: rows.clone(), available: rows, kind: Kind::Grid(grid) })
    }

    pub fn of_search(strategy: &'a Strategy, search: Search, observer: &dyn Observer) -> Result<Self> {
        let searcher = Box::new(Searcher::new(search, strategy));
        let kind = Kind::Search { strategy, searcher, batch: Vec::new(), timeframes: Vec::new() };
        let max_rows = u128::from(search.budget).min(search.points) as u64;
        let mut source = CombinationSource { planned: 0..max_rows, available: 0..0, kind };
        source.advance(&[], observer)?;
        Ok(source)
    }

    /// Moves on to the next rows once the available ones have been run, and says whether there are any. `keys` are as
    /// in [`Searcher::next_batch`].
    pub fn advance(&mut self, keys: &[f64], observer: &dyn Observer) -> Result<bool> {
        let Kind::Search { strategy, searcher, batch, timeframes } = &mut self.kind else { return Ok(false) };
        let mut validator = Validator::new(&strategy.program);
        let validate = |(index, values): (u64, Vec<f64>)| {
            Ok((index, validator.validate(values).map_err(|invalid| strategy.invalid(invalid))?))
        };
        *batch = searcher.next_batch(keys, observer)?.into_iter().map(validate).collect::<Result<_>>()?;
        *timeframes = validator.into_timeframes();
        self.available = self.available.end..self.available.end + batch.len() as u64;
        if batch.is_empty() {
            self.planned.end = self.available.end;
        }
        Ok(!batch.is_empty())
    }

    /// Returns the number of rows in all the shards together.
    pub fn whole_count(&self) -> u64 {
        match &self.kind {
            Kind::Grid(grid) => grid.count(),
            Kind::Search { .. } => self.planned.end,
        }
    }

    pub fn timeframes(&self) -> &[TimeframeUse] {
        match &self.kind {
            Kind::Grid(grid) => &grid.timeframes,
            Kind::Search { timeframes, .. } => timeframes,
        }
    }

    /// Returns the last combination and the first, of the grid or of the current batch.
    pub fn extremes(&self) -> [Combination; 2] {
        match &self.kind {
            Kind::Grid(grid) => grid.extremes(),
            Kind::Search { batch, .. } => [batch.len() - 1, 0].map(|at| batch[at].1.clone()),
        }
    }

    pub fn combinations(&self, rows: Range<u64>) -> Vec<Combination> {
        match &self.kind {
            Kind::Grid(grid) => grid.combinations(rows),
            Kind::Search { batch, .. } => rows.map(|row| batch[self.in_batch(row)].1.clone()).collect(),
        }
    }

    /// Returns a number that rises in grid order, which breaks ties in the ranking.
    pub fn grid_index(&self, row: u64) -> u64 {
        match &self.kind {
            Kind::Grid(_) => row,
            Kind::Search { batch, .. } => batch[self.in_batch(row)].0,
        }
    }

    fn in_batch(&self, row: u64) -> usize {
        (row - self.available.start) as usize
    }
}
