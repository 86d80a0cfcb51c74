//! Tiles that run in other processes. The caller supplies the transport and the scheduler.
//!
//! Only the backend is remote. Ranking, output and the interpreter's check stay here, so no result can differ.

mod wire;

use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use stratc_data::error::{Error, Result};
use stratc_data::market::Market;
use stratc_engine::{Backend, Needs, Outcome, Tile};

use self::wire::Setup;
use crate::engine::Engine;
use crate::source::Source;
use crate::strategy::{Strategy, StrategySpec, StrategyText};
use crate::workers::Workers;

/// Carries messages to [`Station`]s. Each of a job's threads keeps one tile under way.
pub trait Cluster: Debug + Send + Sync {
    /// Has every worker, present and future, [`Station::open`] this. Setups are numbered from 0 as they come.
    fn share(&self, setup: &[u8]) -> Result<()>;

    /// Has some worker's station for a setup [`Station::run`] this, and waits for the answer or for `stop`.
    fn run(&self, setup: usize, tile: &[u8], stop: &AtomicBool) -> Result<Vec<u8>>;
}

/// A backend whose tiles run on a cluster.
pub(crate) struct Remote {
    cluster: Arc<dyn Cluster>,
    strategy: Arc<Strategy>,
    needs: Needs,
    /// It names the backend and sizes the tiles.
    local: Box<dyn Backend>,
    /// The fingerprint of each setup's bars.
    shared: Mutex<Vec<u128>>,
}

impl Remote {
    pub fn new(cluster: Arc<dyn Cluster>, strategy: Arc<Strategy>, needs: Needs, local: Box<dyn Backend>) -> Remote {
        Remote { cluster, strategy, needs, local, shared: Mutex::default() }
    }

    /// The number of the setup with these bars, which are sent on first sight.
    fn setup(&self, market: &Market) -> Result<usize> {
        let fingerprint = market.bars().fingerprint();
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(number) = shared.iter().position(|&known| known == fingerprint) {
            return Ok(number);
        }
        let setup = Setup {
            name: self.strategy.source.name.clone(),
            text: self.strategy.source.text.clone(),
            settings: self.strategy.settings(),
            backend: self.name().to_string(),
            needs: self.needs,
            bar_length: market.bar_length(),
        };
        self.cluster.share(&wire::write_setup(&setup, market.bars()))?;
        shared.push(fingerprint);
        Ok(shared.len() - 1)
    }
}

impl Backend for Remote {
    fn name(&self) -> &'static str {
        self.local.name()
    }

    fn largest_tile(&self, bars: usize) -> usize {
        self.local.largest_tile(bars)
    }

    fn run(&self, tile: &Tile) -> Result<Vec<Outcome>> {
        let message = wire::write_tile(tile.combinations, tile.periods);
        wire::read_outcomes(&self.cluster.run(self.setup(tile.market)?, &message, tile.interrupted)?)
    }
}

/// A worker's copy of one strategy and its bars. Any number of threads may run tiles on it.
pub struct Station {
    market: Market,
    backend: Box<dyn Backend>,
    closed: AtomicBool,
}

impl Station {
    pub fn open(setup: &[u8]) -> Result<Station> {
        let (setup, bars) = wire::read_setup(setup)?;
        let damaged = |cause: &str| Error::Failure(cause.into());
        let params = setup.settings.iter().map(|setting| setting.parse().map_err(damaged)).collect::<Result<_>>()?;
        let text = Some(StrategyText::Given(Source::new(setup.name, setup.text)));
        let program = Strategy::load(&StrategySpec { text, params })?.program;
        Ok(Station {
            market: Market::new(&program, Arc::new(bars), Some(setup.bar_length))?,
            backend: setup.backend.parse::<Engine>().map_err(damaged)?.build(&program, setup.needs)?,
            closed: AtomicBool::new(false),
        })
    }

    /// On one core, since the scheduler counts each tile as one.
    pub fn run(&self, tile: &[u8]) -> Result<Vec<u8>> {
        let (combinations, periods) = &wire::read_tile(tile)?;
        let tile = Tile { market: &self.market, combinations, periods, interrupted: &self.closed };
        let (outcomes, ()) = Workers::new(Some(NonZeroUsize::MIN))?.beside(|| self.backend.run(&tile), || ());
        Ok(wire::write_outcomes(&outcomes?))
    }

    /// Interrupts the tiles that are running, and any later ones.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
    }
}
