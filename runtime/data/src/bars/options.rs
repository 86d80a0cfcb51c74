//! What the user and the strategy say about reading bars.

use std::str::FromStr;

use jiff::tz::TimeZone;

use super::number::Mark;
use super::place::quote;
use super::stamp::{DAY, SECOND};
use super::text;
use super::time::parse_duration;
use super::timing::{Format, named_zone};
use crate::error::{Error, Result};

const HEADING: &str = "Reading bars";

/// The flags that settle what a file leaves open.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub struct ReadOptions {
    /// What the columns are: in order (time,open,high,low,close,-,volume) or by name (close="Adj Close")
    #[arg(long, help_heading = HEADING, value_name = "LIST", allow_hyphen_values = true)]
    pub columns: Option<String>,
    /// How times are written: dmy, mdy, ymd, an epoch unit (s, ms, us, ns), excel, or a pattern such as "%d/%m/%Y %H:%M"
    #[arg(long, help_heading = HEADING, value_name = "FORMAT")]
    pub date_format: Option<String>,
    /// The zone of times that have no offset, such as America/New_York or +02:00 [default: UTC]
    #[arg(long, help_heading = HEADING, value_name = "ZONE", allow_hyphen_values = true)]
    pub data_timezone: Option<String>,
    /// The text's encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, help_heading = HEADING, value_name = "NAME")]
    pub encoding: Option<String>,
    /// The decimal mark, where 1.234 could be read either way: point or comma
    #[arg(long, help_heading = HEADING, value_name = "MARK")]
    pub decimal: Option<String>,
    /// The sheet of a workbook, where several hold bars
    #[arg(long, help_heading = HEADING, value_name = "NAME")]
    pub sheet: Option<String>,
    /// Scale all prices by Adj Close / Close, to undo splits and dividends
    #[arg(long, help_heading = HEADING)]
    pub adjust: bool,
    /// Build bars of this length, such as 5m or 1d, from finer bars, trades or quotes
    #[arg(long, help_heading = HEADING, value_name = "LENGTH", value_parser = parse_resample)]
    pub resample: Option<i64>,
    /// Whether each time is its bar's open or its end, which is then moved to the open [default: open]
    #[arg(long, help_heading = HEADING, value_name = "open|end")]
    pub stamped: Option<Stamped>,
}

/// Which edge of its bar a time is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamped {
    Open,
    End,
}

impl FromStr for Stamped {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Stamped, &'static str> {
        match text.trim().to_ascii_lowercase().as_str() {
            "open" | "start" => Ok(Stamped::Open),
            "end" | "close" => Ok(Stamped::End),
            _ => Err("write `open` or `end`"),
        }
    }
}

fn parse_resample(text: &str) -> std::result::Result<i64, &'static str> {
    match parse_duration(text)? {
        length if length % SECOND != 0 => Err("write a whole number of seconds or more, such as 1s or 5m"),
        length if length > DAY && length % DAY != 0 => Err("a length over a day is whole days, such as 2d or 1w"),
        length if length > 3660 * DAY => Err("write a length of ten years at most"),
        length => Ok(length),
    }
}

/// The columns that a caller needs besides times and prices, and what it knows of the bars.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// Other numeric columns, by name. They come back in this order, in `Bars::extras`.
    pub inputs: Vec<String>,
    pub volume: bool,
    /// What `--bar` says, in milliseconds.
    pub bar_length: Option<i64>,
}

/// The options, checked.
pub(super) struct Settings<'a> {
    pub columns: ColumnList,
    pub format: Option<Format>,
    pub zone: Option<TimeZone>,
    pub encoding: Option<&'a str>,
    pub mark: Option<Mark>,
    pub sheet: Option<&'a str>,
    pub adjust: bool,
    pub resample: Option<i64>,
    pub stamped: Option<Stamped>,
    pub wanted: &'a Wanted,
}

/// What `--columns` says.
pub(super) enum ColumnList {
    /// New names, from the first column on. An empty one is a column to pass over.
    InOrder(Vec<String>),
    /// New names for the columns with these old names or numbers. `-` says that no column has the name.
    ByName(Vec<(String, String)>),
}

impl<'a> Settings<'a> {
    pub fn new(options: &'a ReadOptions, wanted: &'a Wanted) -> Result<Self> {
        text::named(options.encoding.as_deref())?;
        let mark = match options.decimal.as_deref() {
            None => None,
            Some("point" | ".") => Some(Mark::Point),
            Some("comma" | ",") => Some(Mark::Comma),
            Some(other) => {
                return Err(Error::Input(format!(
                    "--decimal: {} is not a mark\nhint: give point or comma",
                    quote(other)
                )));
            }
        };
        Ok(Settings {
            columns: options.columns.as_deref().map_or(Ok(ColumnList::ByName(Vec::new())), ColumnList::parse)?,
            format: options.date_format.as_deref().map(Format::named).transpose()?,
            zone: options.data_timezone.as_deref().map(named_zone).transpose()?,
            encoding: options.encoding.as_deref(),
            mark,
            sheet: options.sheet.as_deref(),
            adjust: options.adjust,
            resample: options.resample,
            stamped: options.stamped,
            wanted,
        })
    }

    /// Whether `--columns` was given.
    pub fn names_columns(&self) -> bool {
        !matches!(&self.columns, ColumnList::ByName(pairs) if pairs.is_empty())
    }
}

impl ColumnList {
    fn parse(list: &str) -> Result<Self> {
        let items = list.split(',').map(str::trim);
        if !list.contains('=') {
            return Ok(ColumnList::InOrder(
                items.map(|name| if name == "-" || name == "_" { "" } else { name }.into()).collect(),
            ));
        }
        let pairs = items.map(|item| item.split_once('=').map(|(new, old)| (new.trim().into(), old.trim().into())));
        pairs.collect::<Option<_>>().map(ColumnList::ByName).ok_or_else(|| {
            let hint = "write either time,open,high,low,close or time=Day,close=Last";
            Error::Input(format!("--columns: {} mixes the two forms\nhint: {hint}", quote(list)))
        })
    }
}
