//! Parquet and Feather.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, Float64Array, Int64Array, LargeStringArray, RecordBatch};
use arrow_cast::cast;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::reader::ChunkReader;

use super::feather;
use super::layout::{Layout, SAMPLE_ROWS, Sample};
use super::options::Settings;
use super::place::{Origin, Place};
use super::rows::{Cell, Collector, MAX_ROWS, Rows, Table, Visit, too_many_rows};
use super::source::{Content, Kind, MAX_UNPACKED, Source, damaged, too_large};
use super::spelling::{self, LonePoint};
use super::timing::epoch_ms;
use crate::error::Result;

type Batches<'a> = Box<dyn Iterator<Item = std::result::Result<RecordBatch, ArrowError>> + 'a>;

/// Some columns of a file.
struct Frame<'a> {
    source: &'a Source,
    kind: Kind,
    /// In the file's order. `None` is all of them.
    columns: Option<Vec<usize>>,
    /// What a Parquet file says, once it has been opened.
    rows: std::cell::Cell<usize>,
}

thread_local! {
    static IS_DECODING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub fn read(source: &Source, kind: Kind, settings: &Settings) -> Result<Table> {
    if kind != Kind::Parquet && feather::unpacked_size(source, kind) > source.unpacked_limit() {
        return Err(too_large(&source.name));
    }
    // These decoders panic on some damaged files. That is bad input, so it gets an error and no panic message.
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                report(panic)
            }
        }));
    });
    IS_DECODING.set(true);
    let table = catch_unwind(AssertUnwindSafe(|| decode(source, kind, settings)));
    IS_DECODING.set(false);
    table.unwrap_or_else(|_| Err(damaged(&source.name, "its structure is not valid")))
}

fn decode(source: &Source, kind: Kind, settings: &Settings) -> Result<Table> {
    let mut frame = Frame { source, kind, columns: None, rows: 0.into() };
    let mut layout = Layout::recognise(&frame.sample()?, settings, Place::File(&source.name))?;
    let mut columns = layout.numeric();
    columns.extend([Some(layout.time), layout.clock, layout.symbol].into_iter().flatten());
    columns.sort_unstable();
    columns.dedup();
    frame.columns = Some(columns);
    let mark = spelling::settle(&frame, &mut layout, settings, LonePoint::Decimal)?;
    Collector::new(layout, mark, Origin::rows(&source.name)).expecting(frame.rows.get()).collect(&frame)
}

impl Frame<'_> {
    fn batches(&self) -> Result<Batches<'_>> {
        let (source, columns) = (self.source, self.columns.clone());
        let broken = |error| damaged(&source.name, error);
        Ok(match (self.kind, &source.content) {
            (Kind::ArrowFile, _) => Box::new(FileReader::try_new(source.reader(0), columns).map_err(broken)?),
            (Kind::ArrowStream, _) => Box::new(StreamReader::try_new(source.reader(0), columns).map_err(broken)?),
            (_, Content::Memory(bytes)) => self.parquet(bytes.clone())?,
            (_, Content::File(file)) => {
                self.parquet(file.try_clone().map_err(|error| damaged(&source.name, error))?)?
            }
        })
    }

    fn parquet(&self, file: impl ChunkReader + 'static) -> Result<Batches<'static>> {
        let name = &self.source.name;
        let builder = ParquetRecordBatchReaderBuilder::try_new(file).map_err(|error| damaged(name, error))?;
        let metadata = builder.metadata();
        if metadata.file_metadata().num_rows() > MAX_ROWS as i64 {
            return Err(too_many_rows(name));
        } else if metadata.row_groups().iter().any(|group| group.total_byte_size() > MAX_UNPACKED as i64) {
            return Err(too_large(name));
        }
        self.rows.set(metadata.file_metadata().num_rows().try_into().unwrap_or(0));
        // The decoder would panic on these.
        let mut chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        if chunks.any(|it| it.dictionary_page_offset().unwrap_or(it.data_page_offset()) < 0 || it.compressed_size() < 0)
        {
            return Err(damaged(name, "a column has a negative position or size"));
        }
        let builder = match &self.columns {
            Some(columns) => {
                let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
                builder.with_projection(mask).with_batch_size(8192)
            }
            None => builder.with_batch_size(SAMPLE_ROWS),
        };
        Ok(Box::new(builder.build().map_err(|error| damaged(name, error))?))
    }

    fn sample(&self) -> Result<Sample> {
        let name = &self.source.name;
        let first = self.batches()?.find(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
        let batch = first.ok_or_else(|| Place::File(name).error("the table has no rows", "export the bars again"))?;
        let batch = batch.map_err(|error| damaged(name, error))?;
        let batch = batch.slice(0, batch.num_rows().min(SAMPLE_ROWS));
        let columns: Vec<_> = batch.columns().iter().map(|array| Values::new(array)).collect();
        let row = |row| columns.iter().map(|values| values.cell(row).text().into_owned()).collect();
        Ok(Sample {
            names: Some(batch.schema().fields().iter().map(|field| field.name().clone()).collect()),
            width: columns.len(),
            rows: (0..batch.num_rows()).map(row).collect(),
        })
    }
}

impl Rows for Frame<'_> {
    fn each(&self, visit: Visit) -> Result<()> {
        let (name, wanted) = (&self.source.name, self.columns.as_deref().unwrap_or_default());
        let mut number = 0;
        for batch in self.batches()? {
            let batch = batch.map_err(|error| damaged(name, error))?;
            let mut columns: Vec<_> = (0..=wanted.last().copied().unwrap_or(0)).map(|_| Values::Unread).collect();
            for (&column, array) in wanted.iter().zip(batch.columns()) {
                columns[column] = Values::new(array);
            }
            for row in 0..batch.num_rows() {
                number += 1;
                let cell = |column: usize| columns.get(column).map_or(Cell::EMPTY, |values| values.cell(row));
                if visit(Place::Row(name, number), &cell)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

enum Values {
    Numbers(Float64Array),
    Times {
        ticks: Int64Array,
        per_second: i64,
        is_local: bool,
    },
    Text(LargeStringArray),
    /// Of a type that is no time, number or text.
    Other,
    Unread,
}

impl Values {
    fn new(array: &dyn Array) -> Values {
        let times = |array: &dyn Array, per_second, is_local| {
            let ticks = cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone();
            Ok(Values::Times { ticks, per_second, is_local })
        };
        let values = match array.data_type() {
            DataType::Timestamp(unit, zone) => {
                let per_second = match unit {
                    TimeUnit::Second => 1,
                    TimeUnit::Millisecond => 1_000,
                    TimeUnit::Microsecond => 1_000_000,
                    TimeUnit::Nanosecond => 1_000_000_000,
                };
                times(array, per_second, zone.is_none())
            }
            DataType::Date32 | DataType::Date64 => {
                cast(array, &DataType::Date64).and_then(|days| times(&days, 1_000, true))
            }
            // Decimals go by way of text, which rounds once.
            kind if kind.is_integer() || kind.is_floating() || *kind == DataType::Boolean => {
                cast(array, &DataType::Float64)
                    .map(|values| Values::Numbers(values.as_primitive::<Float64Type>().clone()))
            }
            _ => cast(array, &DataType::LargeUtf8).map(|text| Values::Text(text.as_string().clone())),
        };
        values.unwrap_or(Values::Other)
    }

    fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Values::Numbers(values) if values.is_valid(row) => Cell::Number(values.value(row)),
            Values::Times { ticks, per_second, is_local } if ticks.is_valid(row) => {
                Cell::Time { ms: epoch_ms(ticks.value(row), *per_second), is_local: *is_local }
            }
            Values::Text(text) if text.is_valid(row) => Cell::Text(text.value(row).trim()),
            Values::Other => Cell::Text("…"),
            Values::Numbers(_) | Values::Times { .. } | Values::Text(_) | Values::Unread => Cell::EMPTY,
        }
    }
}
