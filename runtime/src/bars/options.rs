//! What the user and the strategy say about reading bars.

use jiff::tz::TimeZone;

use super::number::Mark;
use super::place::quote;
use super::text;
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
}

/// The columns that a caller needs besides times and prices.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// Other numeric columns, by name. They come back in this order, in `Bars::extras`.
    pub inputs: Vec<String>,
    pub volume: bool,
}

/// The options, checked.
pub(super) struct Settings<'a> {
    pub columns: ColumnList,
    pub format: Option<Format>,
    pub zone: Option<TimeZone>,
    pub encoding: Option<&'a str>,
    pub mark: Option<Mark>,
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
            wanted,
        })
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
