//! Joining the shards of a sweep.

use std::path::{Path, PathBuf};

use serde_json::json;
use stratc_compiler::arithmetic::finite_or_na;
use stratc_data::error::{Error, Result};
use stratc_data::output::{Destination, Document, Table, TableReader};
use stratc_data::words::{counted, make_distinct};

use super::identity::{Manifest, VERSION, from_versioned_json, name_in_version_1, tell_of_old_rows};
use super::layout::{Layout, Ranking};
use crate::observer::Observer;
use crate::options::{Places, ScopeOptions, SweepOptions};

/// How many missing shards a message lists.
const MAX_LISTED: usize = 20;

pub struct Merged {
    pub shards: usize,
    pub combinations: u64,
    /// The ranking, unless the shards were ranked by a metric that they do not hold.
    pub ranking: Option<Ranking>,
}

impl Merged {
    pub fn to_json(&self) -> Document<'_> {
        let mut json = Document::new(json!({ "shards": self.shards, "combinations": self.combinations }));
        self.ranking.iter().for_each(|ranking| ranking.add_to(&mut json));
        json
    }
}

/// Writes the bytes that the unsharded sweep would have written to `out`, and ranks the rows as it would have.
pub fn merge(paths: &[PathBuf], out: Option<&Path>, top: Option<usize>, observer: &dyn Observer) -> Result<Merged> {
    let out = out.map(|path| Destination::new(path, paths)).transpose()?;
    let shards = complete_set(paths)?;
    let (first_path, first) = &shards[0];
    // Version 1 changed some symbols' names, so a shard that has them whole is preferred.
    let mut names = shards.iter().map(|(_, manifest)| &manifest.symbols);
    let whole_names = names.find(|names| names.iter().any(|name| *name != name_in_version_1(name)));
    let mut symbols = whole_names.unwrap_or(&first.symbols).clone();
    make_distinct(&mut symbols);
    let metrics = first.metrics.join(",").parse().map_err(|cause: String| refuse(first_path, &cause))?;
    let rank = first.rank.clone();
    let filter = first.filter.clone();
    let scope = ScopeOptions { across: Some(first.across), ..ScopeOptions::default() };
    let options = SweepOptions { metrics: Some(metrics), rank, filter, top, scope, ..SweepOptions::default() };
    let layout = Layout::new(first.params.clone(), symbols, &options, &Places::default())?;
    let can_rank = layout.written_metrics().len() == layout.metrics().len();
    if !can_rank {
        observer.notice("no rows are ranked, since `--rank` or `--where` read a metric that `--metrics` left out");
    }
    let oldest = shards.iter().map(|(_, manifest)| manifest.version).min();
    tell_of_old_rows(oldest.unwrap_or(VERSION), &layout, observer);

    let mut table = out.map(|out| Table::create(&out, layout.header())).transpose()?;
    let mut standing = layout.standing();
    let mut index = 0;
    // A combination has a line for each symbol.
    let lines = layout.lines();
    let mut figures = Vec::new();
    let mut whole = Vec::new();
    let mut row = Vec::new();
    for (path, manifest) in &shards {
        let mut each = |cells: &[f64]| {
            cells.clone_into(&mut row);
            if manifest.version < 2 {
                layout.set_symbol(index, &mut row);
                // The mark of an infinite cell stood for a lone empty one.
                row.iter_mut().for_each(|cell| *cell = finite_or_na(*cell));
            }
            figures.extend_from_slice(&row[row.len() - layout.written_metrics().len()..]);
            index += 1;
            if index % lines == 0 {
                if can_rank {
                    layout.fill(&mut whole, &row[..layout.params], &figures);
                    standing.count(index / lines - 1, &whole, &layout);
                }
                figures.clear();
            }
            if index % 4096 == 1 && observer.interrupted() {
                return Err(Error::Interrupted);
            }
            table.as_mut().map_or(Ok(()), |table| table.push(&row))
        };
        open(path)?.read(&layout.written_for(&manifest.symbols), &mut each).map_err(|cause| refuse(path, &cause))??;
        let rows = manifest.shard.rows(manifest.rows);
        let rows = rows.start * lines..rows.end * lines;
        if index != rows.end {
            let (found, wanted) = (counted(index - rows.start, "row"), rows.end - rows.start);
            return Err(refuse(path, &format!("it has {found}, and was written with {wanted}")));
        }
    }
    table.map_or(Ok(()), |mut table| table.finish_unless(&|| observer.interrupted()))?;
    Ok(Merged {
        shards: shards.len(),
        combinations: index / lines,
        ranking: can_rank.then(|| layout.ranking(&mut standing)),
    })
}

fn refuse(path: &Path, cause: &str) -> Error {
    Error::Input(format!("cannot merge {}: {cause}", path.display()))
}

fn open(path: &Path) -> Result<TableReader> {
    let no_shard = || refuse(path, "it is not a shard\nhint: `stratc sweep --shard 3/16 --out FILE` writes one");
    TableReader::open(path).map_err(|cause| refuse(path, &cause))?.ok_or_else(no_shard)
}

/// Reads the manifests and sorts them, and fails unless they are every shard of one sweep, once each.
fn complete_set(paths: &[PathBuf]) -> Result<Vec<(&Path, Manifest)>> {
    let mut shards: Vec<(&Path, Manifest)> = Vec::new();
    for path in paths {
        let manifest = from_versioned_json::<Manifest>(open(path)?.note.as_bytes());
        let manifest = manifest.map_err(|cause| refuse(path, &cause))?;
        if !manifest.shard.is_valid() {
            return Err(refuse(path, "it is damaged"));
        }
        if let Some((first_path, first)) = shards.first() {
            let other_split = (first.shard.count, first.rows) != (manifest.shard.count, manifest.rows);
            let difference = first.identity.difference(&manifest.identity);
            if let Some(what) = difference.or(other_split.then_some("another number of shards")) {
                return Err(refuse(path, &format!("it was made with {what} than {}", first_path.display())));
            }
        }
        shards.push((path, manifest));
    }
    shards.sort_by_key(|(_, manifest)| manifest.shard.number);
    if let Some([(first, _), (second, manifest)]) = shards.array_windows().find(|[a, b]| a.1.shard == b.1.shard) {
        return Err(refuse(
            second,
            &format!("shard {} is repeated, since {} is it too", manifest.shard, first.display()),
        ));
    }
    let count = shards.first().ok_or_else(|| Error::Input("there are no shards to merge".into()))?.1.shard.count;
    let is_missing = |number: &u32| shards.binary_search_by_key(number, |(_, it)| it.shard.number).is_err();
    let listed: Vec<_> = (1..=count).filter(is_missing).take(MAX_LISTED).map(|it| format!("{it}/{count}")).collect();
    match count as usize - shards.len() {
        0 => Ok(shards),
        1 => Err(Error::Input(format!("cannot merge: shard {} is missing", listed[0]))),
        missing => {
            let more = if missing > listed.len() { ", ..." } else { "" };
            Err(Error::Input(format!("cannot merge: {missing} shards are missing: {}{more}", listed.join(", "))))
        }
    }
}
