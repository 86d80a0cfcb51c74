//! Stands in for `parquet` in a build without that feature.

use std::fs::File;
use std::io;

use super::Column;
use crate::error::Result;
use crate::words::NO_PARQUET;

pub(super) fn write(_: &File, _: &[Column], _: Option<String>, _: &File, _: &dyn Fn() -> bool) -> io::Result<bool> {
    Err(io::Error::other(NO_PARQUET))
}

pub(super) fn note(_: &File) -> io::Result<Option<String>> {
    Err(io::Error::other(NO_PARQUET))
}

pub(super) fn read(_: File, _: &[Column], _: &mut dyn FnMut(&[f64]) -> Result<()>) -> io::Result<Result<()>> {
    Err(io::Error::other(NO_PARQUET))
}
