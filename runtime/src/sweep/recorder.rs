//! Takes a sweep's rows in grid order, and keeps a checkpoint from which a broken run can go on.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::identity::{Identity, Manifest, from_versioned_json};
use super::layout::Layout;
use crate::error::{Error, Result};
use crate::objective::{Leaders, as_bits};
use crate::observer::Observer;
use crate::output::{Destination, Table, WholeFile};
use crate::search::Method;
use crate::study::{Check, SweepOptions};
use crate::symbols::Shelf;
use crate::words::counted;

const VERSION: u64 = 1;
/// A shorter run makes no checkpoint and never waits for the disk.
const INTERVAL: Duration = Duration::from_secs(1);
/// On a slow disk, checkpoints are spaced so that they take no more than one part in this many of the time.
const TIME_PER_SAVING_TIME: u32 = 20;
/// A run without `--resume` does not throw away more work than this on the very same sweep.
const SECONDS_WORTH_KEEPING: f64 = 60.0;

/// Where some consecutive rows leave a sweep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Standing {
    pub done: u64,
    pub ranked: u64,
    pub trades: u64,
    pub leaders: Leaders,
    /// Every row's ranking key, if a search learns from them. A resumed search retraces its steps by these.
    #[serde(with = "as_bits")]
    pub keys: Vec<f64>,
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

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    version: u64,
    identity: Identity,
    /// The options on which the standing and the working file depend.
    options: String,
    /// Of the working file. Anything past it is dropped.
    length: u64,
    seconds: f64,
    standing: Standing,
}

pub(super) fn checkpoint_path(out: &Destination) -> Option<PathBuf> {
    out.beside("checkpoint")
}

pub(super) struct Recorder<'a> {
    pub standing: Standing,
    shelf: &'a Shelf<'a>,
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
}

impl<'a> Recorder<'a> {
    pub fn open(
        shelf: &'a Shelf<'a>,
        layout: &'a Layout,
        options: &'a SweepOptions,
        out: Option<Destination>,
        grid_rows: u64,
        observer: &dyn Observer,
    ) -> Result<Recorder<'a>> {
        let started = Instant::now();
        let mut recorder = Recorder {
            standing: layout.standing(),
            shelf,
            layout,
            options,
            identity: OnceCell::new(),
            table: None,
            checkpoint: out.as_ref().and_then(checkpoint_path),
            saved: false,
            next_save: started + INTERVAL,
            started,
            earlier_seconds: 0.0,
        };
        let Some(out) = out else { return Ok(recorder) };
        let earlier = recorder.earlier_checkpoint(observer)?;
        if observer.interrupted() {
            return Err(Error::Interrupted);
        }
        let manifest = |shard| Manifest::new(shard, grid_rows, recorder.identity().clone(), layout, options);
        let note = options.shard.map(|shard| serde_json::json!(manifest(shard)).to_string());
        let mut table = Table::open(&out, layout.written().to_vec(), note)?;
        let on_disk = table.working_file().file().metadata().map_or(0, |found| found.len());
        match earlier {
            Some(earlier) if earlier.length <= on_disk => {
                table.working_file().keep(true);
                table.start_at(earlier.length)?;
                observer.notice(&format!("resuming after {}", counted(earlier.standing.done, "row")));
                (recorder.standing, recorder.earlier_seconds) = (earlier.standing, earlier.seconds);
                recorder.saved = true;
            }
            _ => {
                if earlier.is_some() {
                    observer.notice("the checkpoint's rows are gone, so the sweep starts from the first");
                }
                recorder.remove_checkpoint();
                table.start_at(0)?;
            }
        }
        recorder.table = Some(table);
        Ok(recorder)
    }

    /// The one to go on from.
    fn earlier_checkpoint(&self, observer: &dyn Observer) -> Result<Option<Checkpoint>> {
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

    fn read_checkpoint(&self, path: &Path) -> std::result::Result<Option<Checkpoint>, String> {
        let json = match fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| error.to_string())?,
        };
        let found: Checkpoint = from_versioned_json(&json, VERSION)?;
        let other_options = "another `--rank`, `--where`, `--top`, `--check`, `--shard`, `--across` or search";
        match found.identity.difference(self.identity()).or((found.options != self.options()).then_some(other_options))
        {
            Some(what) => Err(format!("it was made with {what}")),
            None => Ok(Some(found)),
        }
    }

    fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| Identity::of(self.shelf, self.layout))
    }

    fn options(&self) -> String {
        let (objective, checks_all) = (&self.layout.objective, self.options.check == Some(Check::All));
        let (Layout { keep, across, .. }, SweepOptions { shard, scope, .. }) = (self.layout, self.options);
        let search = (scope.search.map(Method::name), scope.budget, scope.seed.unwrap_or_default());
        serde_json::json!([objective.rank, objective.filter, keep, checks_all, shard, across, search]).to_string()
    }

    /// The next rows.
    pub fn add(&mut self, standing: Standing, encoded: &[u8]) -> Result<()> {
        self.table.as_mut().map_or(Ok(()), |table| table.push_encoded(encoded))?;
        self.standing.absorb(standing);
        if Instant::now() >= self.next_save { self.save() } else { Ok(()) }
    }

    /// The rows reach the disk before the checkpoint that counts them.
    fn save(&mut self) -> Result<()> {
        let began = Instant::now();
        let (Some(table), Some(path)) = (&mut self.table, &self.checkpoint) else { return Ok(()) };
        let length = table.save()?;
        let checkpoint = Checkpoint {
            version: VERSION,
            identity: self.identity().clone(),
            options: self.options(),
            length,
            seconds: self.earlier_seconds + self.started.elapsed().as_secs_f64(),
            standing: self.standing.clone(),
        };
        let json = serde_json::to_vec(&checkpoint).map_err(|error| Error::Failure(error.to_string()))?;
        // The user's paths were found good, so whatever fails here is the disk's doing.
        let created = Destination::new(path, &[]).and_then(|destination| WholeFile::create(&destination));
        let mut file = created.map_err(|error| Error::Failure(error.to_string()))?;
        file.put(&json)?;
        file.sync()?;
        file.commit()?;
        self.table.iter_mut().for_each(|table| table.working_file().keep(true));
        self.saved = true;
        self.next_save = Instant::now() + INTERVAL.max(began.elapsed() * TIME_PER_SAVING_TIME);
        Ok(())
    }

    fn remove_checkpoint(&mut self) {
        if let Some(path) = &self.checkpoint {
            let _ = fs::remove_file(path);
            // A kill can leave a checkpoint half written.
            let _ = fs::remove_file(path.with_added_extension("stratc-partial"));
        }
        self.saved = false;
    }

    /// Puts the output in its place if the sweep ended well, and otherwise keeps what can be resumed. Gives
    /// `ending`'s value, or `None` after an interruption, and whether there is a checkpoint.
    pub fn close<T>(mut self, ending: Result<T>, observer: &dyn Observer) -> Result<(Option<T>, bool)> {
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
