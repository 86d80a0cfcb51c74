//! Writing the tables of a result that is already in memory.

use std::path::PathBuf;

use stratc_data::error::{Error, Result};
use stratc_data::output::{Column, Destination, Table};

use crate::observer::Observer;
use crate::options::Study;

const ROWS_BETWEEN_INTERRUPTS: usize = 4096;

/// Checks the output paths before the work starts. No path may be one of the study's inputs, or another of the paths.
pub fn destinations<const N: usize>(study: &Study, paths: [&Option<PathBuf>; N]) -> Result<[Option<Destination>; N]> {
    let mut taken = study.inputs();
    let mut found = [const { None }; N];
    for (path, destination) in paths.into_iter().zip(&mut found) {
        *destination = path.as_deref().map(|path| Destination::new(path, &taken)).transpose()?;
        taken.extend(path.clone());
    }
    Ok(found)
}

/// The table replaces no file until it is finished, so that a caller can first write all of its tables.
pub fn fill(
    out: Option<Destination>,
    columns: Vec<Column>,
    rows: impl Iterator<Item = impl AsRef<[f64]>>,
    observer: &dyn Observer,
) -> Result<Option<Table>> {
    let Some(out) = out else { return Ok(None) };
    let mut table = Table::create(&out, columns)?;
    for (index, row) in rows.enumerate() {
        if index % ROWS_BETWEEN_INTERRUPTS == 0 && observer.interrupted() {
            return Err(Error::Interrupted);
        }
        if table.is_unread() {
            break;
        }
        table.push(row.as_ref())?;
    }
    table.flush()?;
    Ok(Some(table))
}
