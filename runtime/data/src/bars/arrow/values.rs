//! Converts Arrow's many types to cells.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, Float64Array, Int64Array, LargeStringArray, RecordBatch};
use arrow_schema::{DataType, Field, TimeUnit};

use super::period;
use crate::bars::number::widen;
use crate::bars::rows::Cell;
use crate::bars::stamp::DAY;
use crate::bars::time::format_time;
use crate::bars::timing::epoch_ms;

pub enum Values {
    Numbers(Float64Array),
    /// Times, in milliseconds.
    Times {
        times: Int64Array,
        is_local: bool,
    },
    Text(LargeStringArray),
    /// Each row's place among some values, in a dictionary or among runs.
    Indexed(Vec<Option<usize>>, Box<Values>),
    /// Values of a type that is no time, number or text.
    Other,
    Unread,
}

impl Values {
    pub fn of_batch(batch: &RecordBatch) -> impl Iterator<Item = Values> {
        batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, array)| Values::of_field(field, array))
    }

    fn of_field(field: &Field, array: &dyn Array) -> Values {
        let Some((frequency, ordinals)) = period::frequency(field).zip(array.as_primitive_opt::<Int64Type>()) else {
            return Values::new(array);
        };
        match period::start(&frequency, 0) {
            Some(_) => times(ordinals.unary_opt(|ordinal| period::start(&frequency, ordinal)), true),
            None => Values::Other,
        }
    }

    fn new(array: &dyn Array) -> Values {
        use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
        match array.data_type() {
            DataType::Null => Values::Unread,
            DataType::Boolean => Values::Numbers(array.as_boolean().iter().map(|it| it.map(f64::from)).collect()),
            DataType::Int8 => numbers::<Int8Type>(array, f64::from),
            DataType::Int16 => numbers::<Int16Type>(array, f64::from),
            DataType::Int32 => numbers::<Int32Type>(array, f64::from),
            DataType::Int64 => numbers::<Int64Type>(array, |value| value as f64),
            DataType::UInt8 => numbers::<UInt8Type>(array, f64::from),
            DataType::UInt16 => numbers::<UInt16Type>(array, f64::from),
            DataType::UInt32 => numbers::<UInt32Type>(array, f64::from),
            DataType::UInt64 => numbers::<UInt64Type>(array, |value| value as f64),
            DataType::Float16 => numbers::<Float16Type>(array, f64::from),
            DataType::Float32 => numbers::<Float32Type>(array, widen),
            DataType::Float64 => Values::Numbers(array.as_primitive().clone()),
            DataType::Decimal32(..) => decimals::<Decimal32Type>(array),
            DataType::Decimal64(..) => decimals::<Decimal64Type>(array),
            DataType::Decimal128(..) => decimals::<Decimal128Type>(array),
            DataType::Decimal256(..) => decimals::<Decimal256Type>(array),
            DataType::Timestamp(unit, zone) => {
                let ms = match unit {
                    Second => ms::<TimestampSecondType>(array, 1),
                    Millisecond => ms::<TimestampMillisecondType>(array, 1_000),
                    Microsecond => ms::<TimestampMicrosecondType>(array, 1_000_000),
                    Nanosecond => ms::<TimestampNanosecondType>(array, 1_000_000_000),
                };
                times(ms, zone.is_none())
            }
            DataType::Date32 => times(array.as_primitive::<Date32Type>().unary(|days| i64::from(days) * DAY), true),
            DataType::Date64 => times(ms::<Date64Type>(array, 1_000), true),
            DataType::Time32(Second) => clocks(ms::<Time32SecondType>(array, 1)),
            DataType::Time32(_) => clocks(ms::<Time32MillisecondType>(array, 1_000)),
            DataType::Time64(Microsecond) => clocks(ms::<Time64MicrosecondType>(array, 1_000_000)),
            DataType::Time64(_) => clocks(ms::<Time64NanosecondType>(array, 1_000_000_000)),
            DataType::Utf8 => Values::Text(array.as_string::<i32>().iter().collect()),
            DataType::LargeUtf8 => Values::Text(array.as_string().clone()),
            DataType::Utf8View => Values::Text(array.as_string_view().iter().collect()),
            DataType::Binary => bytes(array.as_binary::<i32>().iter()),
            DataType::LargeBinary => bytes(array.as_binary::<i64>().iter()),
            DataType::BinaryView => bytes(array.as_binary_view().iter()),
            DataType::FixedSizeBinary(_) => bytes(array.as_fixed_size_binary().iter()),
            DataType::Dictionary(..) => dictionary(array),
            DataType::RunEndEncoded(ends, _) => match ends.data_type() {
                DataType::Int16 => runs::<Int16Type>(array),
                DataType::Int32 => runs::<Int32Type>(array),
                _ => runs::<Int64Type>(array),
            },
            _ => Values::Other,
        }
    }

    pub fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Values::Numbers(values) if values.is_valid(row) => Cell::Number(values.value(row)),
            Values::Times { times, is_local } if times.is_valid(row) => {
                Cell::Time { ms: times.value(row), is_local: *is_local }
            }
            Values::Text(text) if text.is_valid(row) => Cell::Text(text.value(row).trim()),
            Values::Indexed(places, values) => places[row].map_or(Cell::EMPTY, |place| values.cell(place)),
            Values::Other => Cell::Text("…"),
            Values::Numbers(_) | Values::Times { .. } | Values::Text(_) | Values::Unread => Cell::EMPTY,
        }
    }
}

fn numbers<T: ArrowPrimitiveType>(array: &dyn Array, convert: fn(T::Native) -> f64) -> Values {
    Values::Numbers(array.as_primitive::<T>().unary(convert))
}

/// Converts decimals by way of text, which rounds once.
fn decimals<T: DecimalType>(array: &dyn Array) -> Values {
    let array = array.as_primitive::<T>();
    let value = |row| array.is_valid(row).then(|| fast_float2::parse(array.value_as_string(row)).ok())?;
    Values::Numbers((0..array.len()).map(value).collect())
}

fn ms<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, per_second: i64) -> Int64Array {
    array.as_primitive::<T>().unary(|ticks| epoch_ms(ticks.into(), per_second))
}

fn times(times: Int64Array, is_local: bool) -> Values {
    Values::Times { times, is_local }
}

fn clocks(times: Int64Array) -> Values {
    let clock = |ms| format_time(ms).replace("1970-01-01 ", "");
    Values::Text(times.iter().map(|ms| ms.map(clock)).collect())
}

fn bytes<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>) -> Values {
    Values::Text(cells.map(|cell| cell.map(String::from_utf8_lossy)).collect())
}

fn dictionary(array: &dyn Array) -> Values {
    let dictionary = array.as_any_dictionary();
    if dictionary.values().is_empty() {
        return Values::Unread;
    }
    let places = dictionary.normalized_keys().into_iter().enumerate();
    let places = places.map(|(row, place)| array.is_valid(row).then_some(place));
    Values::Indexed(places.collect(), Box::new(Values::new(dictionary.values())))
}

fn runs<T: RunEndIndexType>(array: &dyn Array) -> Values {
    let runs = array.as_run::<T>();
    let places = (0..runs.len()).map(|row| Some(runs.get_physical_index(row)));
    Values::Indexed(places.collect(), Box::new(Values::new(runs.values())))
}
