//! The combinations of a strategy's params. None is listed until it is asked for.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use stratc_compiler::ir::{NodeId, Op, Program};
use stratc_compiler::settle::{Scalars, Variant};
use stratc_data::error::{Error, Result};
use stratc_data::market::Market;
use stratc_data::words::grouped;
use stratc_grammar::Span;

use crate::observer::Observer;
use crate::strategy::Strategy;
use crate::workers::Workers;

/// The most points that a full sweep visits, before `require` thins them.
const MAX_POINTS: u64 = 1_000_000_000;
/// Bounds the memory of [`Rows`].
const MAX_BLOCKS: u64 = 1 << 18;
const LEAST_BLOCK: u64 = 256;
/// A grid of so few blocks is surveyed sooner than threads can share it.
const BLOCKS_PER_PIECE: u64 = 64;
const MAX_VARIANTS_KEPT: usize = 1024;

/// The product of the params' values in file order, the last varying fastest.
#[derive(Clone)]
pub struct Grid {
    program: Arc<Program>,
}

impl Grid {
    pub fn new(program: Arc<Program>) -> Grid {
        Grid { program }
    }

    /// How many points there are before `require`, or `u128::MAX` if more.
    pub fn points(&self) -> u128 {
        self.program.params.iter().fold(1, |points, param| points.saturating_mul(param.values.len() as u128))
    }

    pub fn point(&self, index: u128) -> Vec<f64> {
        Cursor::at(&self.program, index).combination
    }

    /// Every combination that meets `require`, in order.
    pub fn iter(&self) -> impl Iterator<Item = Vec<f64>> {
        self.iter_from(0)
    }

    fn iter_from(&self, point: u64) -> impl Iterator<Item = Vec<f64>> {
        let (program, mut scalars) = (&*self.program, Scalars::default());
        let mut cursor = Cursor::at(program, point.into());
        (point.into()..self.points()).filter_map(move |_: u128| {
            let admitted = program.requirements.is_empty() || {
                scalars.assign(program, &cursor.combination);
                scalars.meet_requirements(program)
            };
            let combination = admitted.then(|| cursor.combination.clone());
            cursor.advance();
            combination
        })
    }
}

struct Cursor<'a> {
    program: &'a Program,
    places: Vec<usize>,
    combination: Vec<f64>,
}

impl Cursor<'_> {
    fn at(program: &Program, mut index: u128) -> Cursor<'_> {
        let mut places = vec![0; program.params.len()];
        for (place, param) in places.iter_mut().zip(&program.params).rev() {
            *place = (index % param.values.len() as u128) as usize;
            index /= param.values.len() as u128;
        }
        let combination = places.iter().zip(&program.params).map(|(&place, param)| param.values[place]).collect();
        Cursor { program, places, combination }
    }

    fn advance(&mut self) {
        for (axis, param) in self.program.params.iter().enumerate().rev() {
            let place = if self.places[axis] + 1 < param.values.len() { self.places[axis] + 1 } else { 0 };
            (self.places[axis], self.combination[axis]) = (place, param.values[place]);
            if place > 0 {
                break;
            }
        }
    }
}

/// Decides whether combinations may be given to a backend.
pub struct Screen<'a> {
    strategy: &'a Strategy,
    watched: &'a [usize],
    scalars: Scalars,
    variants: FxHashMap<Vec<Option<bool>>, (Variant, Resamplings)>,
    timeframes: Timeframes,
}

/// The timeframe node and the place of each resampling that a variant reads.
type Resamplings = Vec<(NodeId, Span)>;

impl<'a> Screen<'a> {
    /// `watched` are the `let`s that are computed besides what the rules read.
    pub fn new(strategy: &'a Strategy, watched: &'a [usize]) -> Screen<'a> {
        let (scalars, variants, timeframes) = Default::default();
        Screen { strategy, watched, scalars, variants, timeframes }
    }

    /// False if `require` leaves it out. Otherwise as [`Screen::validate`].
    pub fn admits(&mut self, combination: &[f64]) -> Result<bool> {
        self.scalars.assign(&self.strategy.program, combination);
        if !self.scalars.meet_requirements(&self.strategy.program) {
            return Ok(false);
        }
        self.validate_assigned(combination).map(|()| true)
    }

    /// Fails, naming the line and the combination, if the strategy has no meaning under it.
    pub fn validate(&mut self, combination: &[f64]) -> Result<()> {
        self.scalars.assign(&self.strategy.program, combination);
        self.validate_assigned(combination)
    }

    fn validate_assigned(&mut self, combination: &[f64]) -> Result<()> {
        let (program, scalars) = (&*self.strategy.program, &self.scalars);
        if self.variants.len() > MAX_VARIANTS_KEPT {
            self.variants.clear();
        }
        let (variant, resamplings) = self.variants.entry(scalars.variant_key(program)).or_insert_with(|| {
            let variant = Variant::new(program, scalars, self.watched);
            let nodes = variant.live.iter().map(|&id| variant.program.node(id));
            let resamplings = nodes.filter_map(|node| {
                if let Op::Resample { timeframe, .. } = node.op { Some((timeframe, node.span)) } else { None }
            });
            let resamplings = resamplings.collect();
            (variant, resamplings)
        });
        variant.validate(scalars).map_err(|fault| self.strategy.invalid(combination, &fault))?;
        for &(timeframe, span) in resamplings.iter() {
            self.timeframes.add(scalars.get(timeframe) as i64, span, combination);
        }
        Ok(())
    }

    /// Those of the combinations so far, which only the bars can accept.
    pub fn into_timeframes(self) -> Timeframes {
        self.timeframes
    }
}

/// Each timeframe in use, in seconds, with the first place and combination that use it.
#[derive(Default)]
pub struct Timeframes(Vec<(i64, Span, Vec<f64>)>);

impl Timeframes {
    fn add(&mut self, seconds: i64, span: Span, combination: &[f64]) {
        if self.0.iter().all(|(known, ..)| *known != seconds) {
            self.0.push((seconds, span, combination.to_vec()));
        }
    }

    /// Fails, naming the line and the combination, if one does not suit the bars.
    pub fn suit(&self, strategy: &Strategy, market: &Market) -> Result<()> {
        for (seconds, span, combination) in &self.0 {
            match market.candle_length(*seconds) {
                Err(Error::Input(message)) => {
                    let (cause, hint) =
                        message.split_once("\nhint: ").unwrap_or((&message, "choose another timeframe"));
                    return Err(strategy.refuse(combination, *span, cause, hint));
                }
                other => drop(other?),
            }
        }
        Ok(())
    }
}

/// The rows of a full sweep: the combinations that meet `require`, all found valid, and numbered in grid order.
pub struct Rows {
    grid: Grid,
    block_points: u64,
    /// How many rows come before each block of points, and then how many there are.
    before: Vec<u64>,
    pub timeframes: Timeframes,
}

impl Rows {
    /// Visits every point once, so that no sweep fails halfway on a bad one.
    pub fn survey(strategy: &Strategy, workers: &Workers, observer: &dyn Observer) -> Result<Rows> {
        let grid = Grid::new(strategy.program.clone());
        let points = u64::try_from(grid.points()).ok().filter(|&points| points <= MAX_POINTS);
        let points = points.ok_or_else(|| too_large(strategy, &grid))?;
        let block_points = points.div_ceil(MAX_BLOCKS).max(LEAST_BLOCK);
        let mut rows = Rows { grid, block_points, before: vec![0], timeframes: Timeframes::default() };

        // A piece takes the blocks that start in it.
        let visit = |piece: Range<u64>, stop: &AtomicBool| {
            let blocks = piece.start.div_ceil(block_points)..piece.end.div_ceil(block_points);
            let mut screen = Screen::new(strategy, &[]);
            let mut cursor = Cursor::at(&strategy.program, (blocks.start * block_points).into());
            let mut counts = Vec::new();
            for block in blocks {
                let mut count = 0;
                for _ in 0..block_points.min(points - block * block_points) {
                    if stop.load(Ordering::Relaxed) {
                        return Err(Error::Interrupted);
                    }
                    count += u64::from(screen.admits(&cursor.combination)?);
                    cursor.advance();
                }
                counts.push(count);
            }
            Ok((counts, screen.into_timeframes()))
        };
        let mut add = |(counts, timeframes): (Vec<u64>, Timeframes)| {
            counts.into_iter().for_each(|count| rows.before.push(rows.count() + count));
            timeframes.0.iter().for_each(|(seconds, span, first)| rows.timeframes.add(*seconds, *span, first));
            Ok(())
        };
        let piece = block_points * BLOCKS_PER_PIECE;
        if points <= piece {
            add(visit(0..points, &AtomicBool::new(false))?)?;
        } else {
            workers.in_order(&workers.split(0..points, piece as usize), (observer, "checking the grid"), visit, add)?;
        }

        if let (0, Some(&requirement)) = (rows.count(), strategy.program.requirements.first()) {
            let span = strategy.program.node(requirement).span;
            let hint = "widen the params' values, or loosen the condition";
            return Err(strategy.refuse(&[], span, "no combination of the grid meets `require`", hint));
        }
        Ok(rows)
    }

    pub fn count(&self) -> u64 {
        self.before[self.before.len() - 1]
    }

    pub fn combinations(&self, rows: Range<u64>) -> Vec<Vec<f64>> {
        let block = self.before.partition_point(|&before| before <= rows.start) - 1;
        let from_block = self.grid.iter_from(block as u64 * self.block_points);
        from_block.skip((rows.start - self.before[block]) as usize).take((rows.end - rows.start) as usize).collect()
    }

    pub fn combination(&self, row: u64) -> Vec<f64> {
        self.combinations(row..row + 1).remove(0)
    }
}

fn too_large(strategy: &Strategy, grid: &Grid) -> Error {
    let params = strategy.program.params.iter().filter(|param| param.values.len() > 1);
    let sizes: Vec<_> = params.map(|param| format!("{} of `{}`", grouped(param.values.len()), param.name)).collect();
    Error::Input(format!(
        "the grid of {} has {}{} combinations, and a full sweep takes {} at most\nhint: give fewer values than {}, or add `--search tpe --budget 10000` to `sweep`",
        strategy.source.name,
        if grid.points() == u128::MAX { "over " } else { "" },
        grouped(grid.points()),
        grouped(MAX_POINTS),
        sizes.join(" x "),
    ))
}
