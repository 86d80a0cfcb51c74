//! Many combinations, cut into tiles and spread over the threads.

use std::ops::{Deref, Range};
use std::sync::atomic::AtomicBool;

use rayon::prelude::*;
use stratc_data::error::Result;
use stratc_engine::valid::Combination;
use stratc_engine::{Backend, Outcome, Period, Tile};

use super::Job;
use crate::observer::Observer;
use crate::phases::Stopwatch;
use crate::workers::Pieces;

/// Whatever a backend allows, since a tile's outcomes and rows are held in memory.
const MAX_TILE: usize = 4096;
/// The same for its accounts: one for each combination and period.
const MAX_ACCOUNTS: usize = 1 << 16;
/// So many groups of rows may be cut into smaller ones, though every tile then repeats the series of each.
const MOST_PARTED: usize = 8;
/// With fewer groups for each thread, dealing them out is too coarse to even the costs.
const LEAST_DEALT: usize = 4;

/// Numbered combinations, each to be run over each period.
pub struct Batch<'a> {
    pub backend: &'a dyn Backend,
    /// Gets the time that the threads spend in the backend.
    pub busy: &'a Stopwatch,
    pub rows: Range<u64>,
    /// Lists some of the rows.
    pub combinations: &'a (dyn Fn(Range<u64>) -> Vec<Combination> + Sync),
    pub periods: &'a [Period],
}

/// A tile that has been run.
pub struct Evaluated<'a> {
    pub rows: Range<u64>,
    pub combinations: &'a [Combination],
    /// One for each combination and period, the periods varying fastest.
    pub outcomes: Vec<Outcome>,
    /// Set once the digest is no longer wanted.
    pub stop: &'a AtomicBool,
}

impl Job {
    /// Runs a batch on all the workers, a tile at a time. They make a `digest` of each run of rows, and this thread
    /// takes the digests in order. Memory does not grow with the batch.
    pub fn evaluate<T: Send>(
        &self,
        batch: Batch,
        observer: &dyn Observer,
        digest: impl Fn(Evaluated) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let Batch { backend, busy, rows, combinations, periods } = batch;
        let (count, bars, threads) = (rows.end - rows.start, self.market.bars().len(), self.workers.threads());
        backend.foresee(count.saturating_mul(bars as u64) / threads as u64);
        let largest = backend.largest_tile(bars).min(MAX_TILE).min(MAX_ACCOUNTS / periods.len());
        let run = |combinations: &[Combination], stop: &AtomicBool| {
            busy.time(|| backend.run(&Tile { market: &self.market, combinations, periods, interrupted: stop }))
        };

        let all = (threads > 1 && count <= (threads * largest) as u64).then(|| combinations(rows.clone()));
        if let Some(all) = &all
            && let Some(hands) = deal(all, threads, largest)
        {
            let work = |rows: Range<u64>, stop: &AtomicBool| {
                let tile = |hand: &Vec<usize>| run(&hand.iter().map(|&at| all[at].clone()).collect::<Vec<_>>(), stop);
                let tiles = hands.par_iter().map(tile).collect::<Result<_>>()?;
                let mut outcomes = in_row_order(&hands, tiles, periods.len());
                let size = all.len().div_ceil(threads);
                let part = |(start, combinations): (u64, _)| {
                    let combinations: &[Combination] = combinations;
                    let outcomes = outcomes.by_ref().take(combinations.len() * periods.len()).collect();
                    Evaluated { rows: start..start + combinations.len() as u64, combinations, outcomes, stop }
                };
                let parts: Vec<_> = rows.step_by(size).zip(all.chunks(size)).map(part).collect();
                // The first error in row order is the one to give.
                parts.into_par_iter().map(&digest).collect::<Vec<_>>().into_iter().collect()
            };
            let take_all = |digests: Vec<T>| digests.into_iter().try_for_each(&mut take);
            self.workers.in_order(&Pieces::whole(rows), (observer, "sweeping"), work, take_all)?;
        } else {
            let work = |rows: Range<u64>, stop: &AtomicBool| {
                let combinations = &combinations(rows.clone());
                digest(Evaluated { rows, combinations, outcomes: run(combinations, stop)?, stop })
            };
            self.workers.in_order(&self.workers.split(rows, largest), (observer, "sweeping"), work, take)?;
        }
        backend.take_notices().iter().for_each(|notice| observer.notice(notice));
        Ok(())
    }
}

/// One tile for each thread, as places in `combinations`, if that can be done evenly.
///
/// Costs rise or fall along a grid, so its rows go round the threads, there and back. Those that agree in the slowest
/// params stay together, since they have most to share.
fn deal(combinations: &[impl Deref<Target = [f64]>], threads: usize, largest: usize) -> Option<Vec<Vec<usize>>> {
    let groups = |params: usize| combinations.chunk_by(move |one, next| one[..params] == next[..params]);
    let params = (1..=combinations.first()?.len()).find(|&params| groups(params).count() > MOST_PARTED)?;
    let (mut hands, mut start, mut dealt) = (vec![Vec::new(); threads], 0, 0);
    for group in groups(params) {
        let turn = dealt % (2 * threads);
        hands[turn.min(2 * threads - 1 - turn)].extend(start..start + group.len());
        (start, dealt) = (start + group.len(), dealt + 1);
    }
    (dealt >= LEAST_DEALT * threads && hands.iter().all(|hand| hand.len() <= largest)).then_some(hands)
}

fn in_row_order(hands: &[Vec<usize>], tiles: Vec<Vec<Outcome>>, periods: usize) -> impl Iterator<Item = Outcome> {
    let mut owners = vec![0; hands.iter().map(Vec::len).sum()];
    for (owner, hand) in hands.iter().enumerate() {
        hand.iter().for_each(|&row| owners[row] = owner);
    }
    let mut tiles: Vec<_> = tiles.into_iter().map(Vec::into_iter).collect();
    let owners = owners.into_iter().flat_map(move |owner| std::iter::repeat_n(owner, periods));
    owners.filter_map(move |owner| tiles[owner].next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_share_the_slowest_params_are_dealt_there_and_back() {
        let grid =
            |values: u8| (0..values).flat_map(|n| [0.0, 1.0].map(|k| vec![7.0, n.into(), k])).collect::<Vec<_>>();
        let hands = deal(&grid(16), 2, 16).unwrap();
        assert_eq!([&hands[0][..6], &hands[1][..6]], [[0, 1, 6, 7, 8, 9], [2, 3, 4, 5, 10, 11]]);
        assert_eq!(deal(&grid(8), 2, 16).unwrap()[0], [0, 3, 4, 7, 8, 11, 12, 15]);
        assert_eq!((deal(&grid(15), 4, 16), deal(&grid(17), 2, 16)), (None, None));
    }
}
