//! Runs that are broken, split, or made on a faulty backend.

mod grids;
mod outputs;
mod resume;
mod shards;
mod wrong_backend;
