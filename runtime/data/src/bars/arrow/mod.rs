//! Parquet and Feather.

mod feather;
mod period;
mod values;

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::reader::ChunkReader;

use self::values::Values;
use super::layout::Layout;
use super::options::Settings;
use super::place::{Origin, Place};
use super::rows::{Cell, Collector, MAX_ROWS, Rows, Table, Visit, too_many_rows};
use super::sample::{SAMPLE_ROWS, Sample};
use super::source::{ByteSource, Content, Kind, MAX_UNPACKED, damaged, decoding, too_large, unsupported};
use super::spelling::{self, LonePoint};
use super::timing::named_zone;
use crate::error::{Error, Result};

const REWRITE: &str = "write it again with Snappy or zstd, or as CSV";

type Batches<'a> = Box<dyn Iterator<Item = std::result::Result<RecordBatch, ArrowError>> + 'a>;

/// Some columns of a file.
struct Projection<'a> {
    source: &'a ByteSource,
    kind: Kind,
    /// The indices of the columns, in the file's order. `None` is all of them.
    columns: Option<Vec<usize>>,
    /// The number of rows that a Parquet file declares, once it has been opened.
    rows: std::cell::Cell<usize>,
}

pub fn read(source: &ByteSource, kind: Kind, settings: &Settings) -> Result<Table> {
    if kind != Kind::Parquet && feather::unpacked_size(source, kind) > source.unpacked_limit() {
        return Err(too_large(&source.name));
    }
    decoding(&source.name, || decode(source, kind, settings))
}

fn decode(source: &ByteSource, kind: Kind, settings: &Settings) -> Result<Table> {
    let mut projection = Projection { source, kind, columns: None, rows: 0.into() };
    let (sample, schema) = projection.sample()?;
    let mut layout = Layout::recognise(&sample, settings, Place::File(&source.name))?;
    if let DataType::Timestamp(_, Some(zone)) = schema.field(layout.time).data_type() {
        layout.zone = named_zone(zone).ok();
    }
    let mut columns = layout.numeric();
    columns.extend([Some(layout.time), layout.clock, layout.symbol].into_iter().flatten());
    columns.sort_unstable();
    columns.dedup();
    projection.columns = Some(columns);
    let mark = spelling::infer(&projection, &mut layout, settings, LonePoint::Decimal)?;
    Collector::new(layout, mark, Origin::rows(&source.name)).expecting(projection.rows.get()).collect(&projection)
}

impl Projection<'_> {
    fn batches(&self) -> Result<Batches<'_>> {
        let source = self.source;
        let columns = self.columns.clone();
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
        let builder = ParquetRecordBatchReaderBuilder::try_new(file).map_err(|error| refusal(name, error))?;
        let metadata = builder.metadata();
        if metadata.file_metadata().num_rows() > MAX_ROWS as i64 {
            return Err(too_many_rows(name));
        } else if metadata.row_groups().iter().any(|group| group.total_byte_size() > MAX_UNPACKED as i64) {
            return Err(too_large(name));
        }
        self.rows.set(metadata.file_metadata().num_rows().try_into().unwrap_or(0));
        let mut chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        if chunks.clone().any(|chunk| chunk.compression() == Compression::LZO) {
            return Err(unsupported(name, "LZO compression", REWRITE));
        }
        // The decoder would panic on these.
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
        Ok(Box::new(builder.build().map_err(|error| refusal(name, error))?))
    }

    fn sample(&self) -> Result<(Sample, SchemaRef)> {
        let name = &self.source.name;
        let first = self.batches()?.find(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
        let batch = first.ok_or_else(|| Place::File(name).error("the table has no rows", "export the bars again"))?;
        let batch = batch.map_err(|error| damaged(name, error))?;
        let batch = batch.slice(0, batch.num_rows().min(SAMPLE_ROWS));
        let columns: Vec<_> = Values::of_batch(&batch).collect();
        let row = |row| columns.iter().map(|values| values.cell(row).text().into_owned()).collect();
        let sample = Sample {
            names: Some(batch.schema().fields().iter().map(|field| field.name().clone()).collect()),
            width: columns.len(),
            rows: (0..batch.num_rows()).map(row).collect(),
        };
        Ok((sample, batch.schema()))
    }
}

impl Rows for Projection<'_> {
    fn each(&self, visit: Visit) -> Result<()> {
        let name = &self.source.name;
        let wanted = self.columns.as_deref().unwrap_or_default();
        let mut number = 0;
        for batch in self.batches()? {
            let batch = batch.map_err(|error| damaged(name, error))?;
            let mut columns: Vec<_> = (0..=wanted.last().copied().unwrap_or(0)).map(|_| Values::Unread).collect();
            for (&column, values) in wanted.iter().zip(Values::of_batch(&batch)) {
                columns[column] = values;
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

fn refusal(name: &str, error: ParquetError) -> Error {
    match error {
        ParquetError::NYI(feature) => unsupported(name, format!("a feature of Parquet ({feature})"), REWRITE),
        error => damaged(name, error),
    }
}
