//! Takes a sweep's rows in grid order, and keeps a checkpoint from which a broken run can go on.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use stratc_data::error::{Error, Result};
use stratc_data::output::{Destination, Encoder, Prefix, Table};
use stratc_data::words::counted;

use super::checkpoint::{self, Checkpoint};
use super::identity::{Identity, Manifest, VERSION, name_in_version_1, tell_of_old_rows};
use super::layout::Layout;
use crate::objective::{Leaders, as_bits};
use crate::observer::Observer;
use crate::options::{Check, SweepOptions};
use crate::search::Method;
use crate::symbols::SymbolSet;

/// A shorter run makes no checkpoint and never waits for the disk.
const INTERVAL: Duration = Duration::from_secs(1);
/// On a slow disk, checkpoints are spaced so that they take no more than one part in this many of the time.
const TIME_PER_SAVING_TIME: u32 = 20;
/// A run without `--resume` does not throw away more work than this on the very same sweep.
const SECONDS_WORTH_KEEPING: f64 = 60.0;

/// The totals and the best rows of some consecutive rows. Those of adjacent ranges can be merged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Standing {
    pub done: u64,
    pub ranked: u64,
    pub trades: u64,
    pub leaders: Leaders,
    /// Every row's ranking key, if a search learns from them. A resumed search retraces its steps by these.
    #[serde(with = "as_bits")]
    pub keys: Vec<f64>,
    /// The indexes of the leaders that version 1 stored, whose figures may not be today's.
    #[serde(default)]
    pub old_leaders: BTreeSet<u64>,
}

impl Standing {
    pub fn count(&mut self, index: u64, row: &[f64], layout: &Layout) {
        self.done += 1;
        if let Some(merit) = layout.objective.merit(row) {
            self.ranked += 1;
            self.leaders.offer(index, merit, row);
        }
    }

    fn absorb(&mut self, later: Standing) {
        self.done += later.done;
        self.ranked += later.ranked;
        self.trades += later.trades;
        self.leaders.absorb(later.leaders);
        self.keys.extend(later.keys);
    }
}

pub(super) struct Recorder<'a> {
    pub standing: Standing,
    symbol_set: &'a SymbolSet<'a>,
    layout: &'a Layout,
    options: &'a SweepOptions,
    identity: OnceCell<Identity>,
    table: Option<Table>,
    checkpoint: Option<PathBuf>,
    /// Whether there is a checkpoint on the disk.
    saved: bool,
    next_save: Instant,
    started: Instant,
    earlier_seconds: f64,
    /// The format version in which the sweep began.
    oldest_version: u64,
}

impl<'a> Recorder<'a> {
    pub fn open(
        symbol_set: &'a SymbolSet<'a>,
        layout: &'a Layout,
        options: &'a SweepOptions,
        out: Option<Destination>,
        grid_rows: u64,
        observer: &dyn Observer,
    ) -> Result<Recorder<'a>> {
        let started = Instant::now();
        let mut recorder = Recorder {
            standing: layout.standing(),
            symbol_set,
            layout,
            options,
            identity: OnceCell::new(),
            table: None,
            checkpoint: out.as_ref().and_then(checkpoint::path_beside),
            saved: false,
            next_save: started + INTERVAL,
            started,
            earlier_seconds: 0.0,
            oldest_version: VERSION,
        };
        let Some(out) = out else { return Ok(recorder) };
        let earlier = recorder.earlier_checkpoint(observer)?;
        if observer.interrupted() {
            return Err(Error::Interrupted);
        }
        let table_of = |recorder: &Recorder| {
            let version = recorder.oldest_version;
            let identity = || recorder.identity().clone();
            let manifest = |shard| Manifest::new(version, shard, grid_rows, identity(), layout, options);
            let note = options.shard.map(|shard| serde_json::json!(manifest(shard)).to_string());
            Table::open(&out, layout.header(), note)
        };
        if let Some(earlier) = earlier {
            recorder.oldest_version = earlier.oldest_version;
            if recorder.resume(table_of(&recorder)?, earlier, observer)? {
                return Ok(recorder);
            }
            observer.notice("the checkpoint's rows are gone or have changed, so the sweep starts from the first");
            recorder.oldest_version = VERSION;
        }
        let mut table = table_of(&recorder)?;
        recorder.remove_checkpoint();
        table.start()?;
        recorder.table = Some(table);
        Ok(recorder)
    }

    /// Resumes from a checkpoint. Returns false if the table's working file does not hold the rows that it counts.
    fn resume(&mut self, mut table: Table, earlier: Checkpoint, observer: &dyn Observer) -> Result<bool> {
        let Checkpoint { length, hash, seconds, standing, .. } = earlier;
        let layout = self.layout;
        let needs_migration = hash.is_none();
        table.working_file().keep(true);
        let is_intact = match hash {
            Some(hash) => table.resume(&Prefix { length, hash })?,
            None => {
                let names: Vec<_> = layout.symbols.iter().map(|name| name_in_version_1(name)).collect();
                let set_symbol = |line, cells: &mut [f64]| layout.set_symbol(line, cells);
                table.migrate((length, standing.done * layout.lines()), &layout.written_for(&names), set_symbol)?
            }
        };
        if is_intact {
            observer.notice(&format!("resuming after {}", counted(standing.done, "row")));
            tell_of_old_rows(self.oldest_version, layout, observer);
            (self.standing, self.earlier_seconds) = (standing.into_owned(), seconds);
            (self.table, self.saved) = (Some(table), true);
            if needs_migration {
                self.standing.old_leaders = self.standing.leaders.best().iter().map(|leader| leader.index).collect();
                self.save()?;
            }
        }
        Ok(is_intact)
    }

    /// Returns the checkpoint to resume from, if there is one.
    fn earlier_checkpoint(&self, observer: &dyn Observer) -> Result<Option<Checkpoint<'static>>> {
        let Some(path) = &self.checkpoint else { return Ok(None) };
        let name = path.display();
        match (self.read_checkpoint(path), self.options.resume) {
            (Ok(None), true) => observer.notice("there is no checkpoint, so the sweep starts from the first row"),
            (Ok(None), false) => {}
            (Ok(found), true) => return Ok(found),
            (Err(cause), true) => {
                let hint = "repeat the first command exactly, or leave out `--resume` to start afresh";
                return Err(Error::Input(format!("cannot resume from {name}: {cause}\nhint: {hint}")));
            }
            (Ok(Some(found)), false) if found.seconds > SECONDS_WORTH_KEEPING => {
                return Err(Error::Input(format!(
                    "an unfinished run of this sweep has done {}\nhint: add `--resume` to go on with it, or delete {name}",
                    counted(found.standing.done, "row")
                )));
            }
            (_, false) => observer.notice("without `--resume`, the checkpoint of an unfinished run is dropped"),
        }
        Ok(None)
    }

    fn read_checkpoint(&self, path: &Path) -> std::result::Result<Option<Checkpoint<'static>>, String> {
        let Some(found) = Checkpoint::read(path)? else { return Ok(None) };
        let other_options = "another `--rank`, `--where`, `--top`, `--check`, `--shard`, `--across` or search";
        match found.identity.difference(self.identity()).or((found.options != self.options()).then_some(other_options))
        {
            Some(what) => Err(format!("it was made with {what}")),
            None => Ok(Some(found)),
        }
    }

    fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| Identity::of(self.symbol_set, self.layout))
    }

    fn options(&self) -> String {
        let objective = &self.layout.objective;
        let checks_all = self.options.check == Some(Check::All);
        let Layout { keep, across, .. } = self.layout;
        let SweepOptions { shard, scope, .. } = self.options;
        let search = (scope.search.map(Method::name), scope.budget, scope.seed.unwrap_or_default());
        serde_json::json!([objective.rank, objective.filter, keep, checks_all, shard, across, search]).to_string()
    }

    pub fn encoder(&self) -> Option<Encoder> {
        self.table.as_ref().map(|table| table.encoder().clone())
    }

    /// Whether the rows go to a pipe whose reader has gone.
    pub fn is_unread(&self) -> bool {
        self.table.as_ref().is_some_and(Table::is_unread)
    }

    /// Records the next rows.
    pub fn add(&mut self, standing: Standing, encoded: &[u8]) -> Result<()> {
        self.table.as_mut().map_or(Ok(()), |table| table.push_encoded(encoded))?;
        self.standing.absorb(standing);
        if Instant::now() >= self.next_save { self.save() } else { Ok(()) }
    }

    /// The rows reach the disk before the checkpoint that counts them.
    fn save(&mut self) -> Result<()> {
        let began = Instant::now();
        let (Some(table), Some(path)) = (&mut self.table, &self.checkpoint) else { return Ok(()) };
        let Prefix { length, hash } = table.save()?;
        let checkpoint = Checkpoint {
            version: VERSION,
            oldest_version: self.oldest_version,
            identity: self.identity().clone(),
            options: self.options(),
            length,
            hash: Some(hash),
            seconds: self.earlier_seconds + self.started.elapsed().as_secs_f64(),
            standing: Cow::Borrowed(&self.standing),
        };
        checkpoint.write(path)?;
        self.table.iter_mut().for_each(|table| table.working_file().keep(true));
        self.saved = true;
        self.next_save = Instant::now() + INTERVAL.max(began.elapsed() * TIME_PER_SAVING_TIME);
        Ok(())
    }

    fn remove_checkpoint(&mut self) {
        self.checkpoint.as_deref().into_iter().for_each(Checkpoint::remove);
        self.saved = false;
    }

    /// Puts the output in its place if the sweep ended well, and otherwise keeps what can be resumed. Returns
    /// `ending`'s value, or `None` after an interruption, and whether there is a checkpoint.
    pub fn close<T>(&mut self, ending: Result<T>, observer: &dyn Observer) -> Result<(Option<T>, bool)> {
        let finish = |value| {
            self.table.as_mut().map_or(Ok(()), |table| table.finish_unless(&|| observer.interrupted()))?;
            Ok(value)
        };
        match ending.and_then(finish) {
            Ok(value) => {
                self.remove_checkpoint();
                Ok((Some(value), false))
            }
            Err(Error::Interrupted) if observer.interrupted() => {
                if self.standing.done > 0
                    && let Err(error) = self.save()
                {
                    observer.notice(&error.to_string());
                }
                Ok((None, self.saved))
            }
            Err(Error::Disagreement(message)) => {
                self.remove_checkpoint();
                self.table.iter_mut().for_each(|table| table.working_file().keep(false));
                Err(Error::Disagreement(message))
            }
            Err(Error::Failure(message)) if self.saved => {
                Err(Error::Failure(format!("{message}\nhint: once that is put right, add `--resume` to go on")))
            }
            Err(error) => Err(error),
        }
    }
}
