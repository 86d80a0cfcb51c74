//! Writes rows of `f64`s as Parquet, and reads them back.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMillisecondType};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray, TimestampMillisecondArray,
};
use arrow_schema::DataType;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use super::{Column, Kind};
use crate::error::Result;
use crate::panics;

const NOTE_KEY: &str = "stratc";
const BATCH_ROWS: usize = 2048;
/// A group is held in memory until it is whole.
const GROUP_ROWS: usize = 16 * BATCH_ROWS;

/// Converts all of `rows`. False if it was interrupted. A table with a note is read back, so in it an infinite cell is
/// NaN, where an undefined one is null.
pub(super) fn write(
    mut rows: &File,
    columns: &[Column],
    note: Option<String>,
    output: &File,
    interrupted: &dyn Fn() -> bool,
) -> io::Result<bool> {
    let infinite = note.is_some().then_some(f64::NAN);
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_key_value_metadata(note.map(|note| vec![KeyValue::new(NOTE_KEY.into(), note)]));
    for column in columns.iter().filter(|column| matches!(column.kind, Kind::Number | Kind::Time)) {
        properties = properties.set_column_dictionary_enabled(column.name.as_str().into(), false);
    }
    let mut writer = ArrowWriter::try_new(output, batch(columns, &[], infinite)?.schema(), Some(properties.build()))?;
    rows.rewind()?;
    let mut bytes = Vec::new();
    while rows.take((BATCH_ROWS * columns.len() * size_of::<f64>()) as u64).read_to_end(&mut bytes)? > 0 {
        if interrupted() {
            return Ok(false);
        }
        writer.write(&batch(columns, bytes.as_chunks().0, infinite)?)?;
        bytes.clear();
    }
    writer.close()?;
    Ok(true)
}

fn batch(columns: &[Column], cells: &[[u8; 8]], infinite: Option<f64>) -> io::Result<RecordBatch> {
    let arrays = columns.iter().enumerate().map(|(index, column)| {
        let values = cells.chunks_exact(columns.len()).map(|row| f64::from_le_bytes(row[index]));
        let values =
            values.map(|value| if value.is_finite() { Some(value) } else { infinite.filter(|_| !value.is_nan()) });
        let wholes = values.clone().map(|value| Some(value? as i64));
        let array: ArrayRef = match column.kind {
            Kind::Number => Arc::new(Float64Array::from_iter(values)),
            Kind::Whole => Arc::new(Int64Array::from_iter(wholes)),
            Kind::Truth => Arc::new(BooleanArray::from_iter(values.map(|value| Some(value? == 1.0)))),
            Kind::Time => Arc::new(TimestampMillisecondArray::from_iter(wholes).with_timezone("UTC")),
            Kind::Named(_) => Arc::new(StringArray::from_iter(values.map(|value| Some(column.text(value?))))),
        };
        (&column.name, array, true)
    });
    RecordBatch::try_from_iter_with_nullable(arrays).map_err(io::Error::other)
}

pub(super) fn note(file: &File) -> parquet::errors::Result<Option<String>> {
    let reader = decoding(|| ParquetRecordBatchReaderBuilder::try_new(file.try_clone()?))?;
    let mut entries = reader.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    Ok(entries.find(|entry| entry.key == NOTE_KEY).and_then(|entry| entry.value.clone()))
}

pub(super) fn read(
    file: File,
    columns: &[Column],
    each: &mut dyn FnMut(&[f64]) -> Result<()>,
) -> parquet::errors::Result<Result<()>> {
    let mut row = Vec::new();
    let mut batches = decoding(|| ParquetRecordBatchReaderBuilder::try_new(file)?.build())?;
    while let Some(batch) = decoding(|| Ok(batches.next().transpose()?))? {
        // A param of version 1 can have a metric's name, with or without a `_`, so columns are found by their place.
        let read = |(at, column): (usize, &Column)| {
            batch.schema_ref().fields().get(at).filter(|field| field.name().starts_with(&column.name))?;
            cells(column, batch.column(at))
        };
        let cells: Option<Vec<_>> = columns.iter().enumerate().map(read).collect();
        let cells = cells.ok_or_else(|| ParquetError::General("its columns have been changed".into()))?;
        for index in 0..batch.num_rows() {
            row.clear();
            row.extend(cells.iter().map(|column| column[index]));
            if let Err(error) = each(&row) {
                return Ok(Err(error));
            }
        }
    }
    Ok(Ok(()))
}

fn decoding<T>(decode: impl FnOnce() -> parquet::errors::Result<T>) -> parquet::errors::Result<T> {
    panics::contain(decode).unwrap_or_else(|| Err(ParquetError::General("it is damaged".into())))
}

fn number(cell: Option<f64>) -> f64 {
    cell.map_or(f64::NAN, |value| if value.is_nan() { f64::INFINITY } else { value })
}

fn cells(column: &Column, array: &dyn Array) -> Option<Vec<f64>> {
    let whole = |value: Option<i64>| value.map_or(f64::NAN, |value| value as f64);
    Some(match array.data_type() {
        DataType::Utf8 => {
            return array.as_string::<i32>().iter().map(|it| column.read(it.unwrap_or_default())).collect();
        }
        DataType::Float64 => array.as_primitive::<Float64Type>().iter().map(number).collect(),
        DataType::Int64 => array.as_primitive::<Int64Type>().iter().map(whole).collect(),
        DataType::Boolean => array.as_boolean().iter().map(|it| whole(it.map(i64::from))).collect(),
        _ => array.as_primitive_opt::<TimestampMillisecondType>()?.iter().map(whole).collect(),
    })
}
