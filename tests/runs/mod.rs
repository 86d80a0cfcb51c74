//! Runs that are broken, split, or made on a faulty backend.

mod formats;
mod grids;
mod limits;
mod outputs;
mod resume;
mod shards;
mod wrong_backend;
