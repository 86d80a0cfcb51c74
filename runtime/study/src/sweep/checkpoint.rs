//! The checkpoint file, from which an unfinished sweep resumes.

use std::borrow::Cow;
use std::fs;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stratc_data::error::{Error, Result};
use stratc_data::output::{Destination, WholeFile};

use super::identity::{Identity, from_versioned_json};
use super::recorder::Standing;

#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint<'a> {
    pub version: u64,
    /// The version in which the sweep began.
    #[serde(default = "first_version")]
    pub oldest_version: u64,
    pub identity: Identity,
    /// The options on which the standing and the working file depend.
    pub options: String,
    /// The length of the working file. Anything past it is dropped.
    pub length: u64,
    /// The hash of that much of the working file. Version 1 has none.
    pub hash: Option<String>,
    pub seconds: f64,
    pub standing: Cow<'a, Standing>,
}

fn first_version() -> u64 {
    1
}

pub(super) fn path_beside(out: &Destination) -> Option<PathBuf> {
    out.beside("checkpoint")
}

impl Checkpoint<'_> {
    /// Reads a checkpoint, or returns `None` if there is no such file. An error is a cause, for the caller to place.
    pub fn read(path: &Path) -> std::result::Result<Option<Checkpoint<'static>>, String> {
        match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => from_versioned_json(&read.map_err(|error| error.to_string())?).map(Some),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        // The user's paths were found good, so whatever fails here is the disk's doing.
        let created = Destination::new(path, &[]).and_then(|destination| WholeFile::create(&destination));
        let mut file = created.map_err(|error| Error::Failure(error.to_string()))?;
        let write = |mut writer: BufWriter<_>| {
            serde_json::to_writer(&mut writer, self)?;
            writer.flush()
        };
        write(BufWriter::new(file.file())).map_err(|error| file.destination().failure(error))?;
        file.sync()?;
        file.commit()
    }

    pub fn remove(path: &Path) {
        let _ = fs::remove_file(path);
        // A kill can leave one half written, under the name of this version or of version 1.
        for suffix in ["stratc-new", "stratc-partial"] {
            let _ = fs::remove_file(path.with_added_extension(suffix));
        }
    }
}
