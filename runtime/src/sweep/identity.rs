//! What checkpoints and shards record about their sweep, so that parts of different sweeps are never joined.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::layout::Layout;
use crate::across::Across;
use crate::output::Column;
use crate::study::{Shard, SweepOptions};
use crate::symbols::{Shelf, Symbol};

/// Hashes of everything on which the rows depend. No backend or thread count changes a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    strategy: String,
    grid: String,
    data: String,
    period: String,
    metrics: String,
}

impl Identity {
    pub fn of(Shelf { first: job, symbols, .. }: &Shelf, layout: &Layout) -> Identity {
        let hash = |text: String| format!("{:032x}", xxh3_128(text.as_bytes()));
        let lines = job.strategy.source.text.lines().map(str::trim).filter(|line| !line.is_empty());
        let axes = job.strategy.program.params.iter().flat_map(|param| {
            param.values.iter().map(|&value| param.label(value) + ",").chain([format!("{};", param.name)])
        });
        let metrics = layout.written_metrics().iter().map(|column| format!("{},", column.name));
        let (bars, days_per_year) = (&job.period.bars, job.days_per_year.unwrap_or(0.0));
        let data = symbols.iter().map(|it| format!("{},{},", it.name, it.fingerprint));
        let extents =
            symbols.iter().map(|Symbol { extent, .. }| format!(" {} {}", extent.first_time, extent.last_time));
        let period = format!("{} {} {} {days_per_year}", bars.start, bars.end, job.market.bar_length());
        Identity {
            strategy: hash(lines.collect::<Vec<_>>().join("\n")),
            grid: hash(axes.collect()),
            data: hash(format!("{},{}", job.market.bars().fingerprint(), data.collect::<String>())),
            period: hash([period].into_iter().chain(extents).collect()),
            metrics: hash(metrics.collect()),
        }
    }

    /// The first thing that differs, as in "it was made with another strategy".
    pub fn difference(&self, other: &Identity) -> Option<&'static str> {
        let parts = [
            (self.strategy != other.strategy, "another strategy"),
            (self.grid != other.grid, "another grid"),
            (self.data != other.data, "other data"),
            (self.period != other.period, "another `--from`, `--to`, `--bar` or `--days-per-year`"),
            (self.metrics != other.metrics, "other `--metrics`"),
        ];
        parts.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }
}

/// The note on a shard's table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u64,
    pub shard: Shard,
    /// In all the shards together.
    pub rows: u64,
    pub identity: Identity,
    pub params: Vec<Column>,
    pub metrics: Vec<String>,
    pub rank: Option<String>,
    pub filter: Option<String>,
    pub symbols: Vec<String>,
    pub across: Across,
}

impl Manifest {
    pub const VERSION: u64 = 1;

    pub fn new(shard: Shard, rows: u64, identity: Identity, layout: &Layout, options: &SweepOptions) -> Manifest {
        let (params, metrics) = (&layout.columns[..layout.params], layout.written_metrics());
        let (params, metrics) = (params.to_vec(), metrics.iter().map(|column| column.name.clone()).collect());
        let (rank, filter) = (options.rank.clone(), options.filter.clone());
        let (symbols, across) = (layout.symbols.clone(), layout.across);
        Manifest { version: Manifest::VERSION, shard, rows, identity, params, metrics, rank, filter, symbols, across }
    }
}

/// Reads the version first, so that a later format is not called damaged. The error is a cause.
pub(super) fn from_versioned_json<T: DeserializeOwned>(json: &[u8], known: u64) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let damaged = |_| "it is damaged".to_string();
    match serde_json::from_slice::<Versioned>(json).map_err(damaged)?.version {
        version if version == known => serde_json::from_slice(json).map_err(damaged),
        version => Err(format!("its format has version {version}, and this stratc reads version {known}")),
    }
}
