//! What the user and the strategy say about reading bars.

/// The flags that settle what a file leaves open.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Reading bars")]
pub struct ReadOptions {
    /// What the columns are: in order (time,open,high,low,close,-,volume) or by name (close="Adj Close")
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub columns: Option<String>,
    /// How times are written: dmy, mdy, ymd, an epoch unit (s, ms, us, ns), excel, or a pattern such as "%d/%m/%Y %H:%M"
    #[arg(long, value_name = "FORMAT")]
    pub date_format: Option<String>,
    /// The zone of times that have no offset, such as America/New_York or +02:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    pub data_timezone: Option<String>,
    /// The text's encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
    /// The decimal mark, where 1.234 could be read either way: point or comma
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<String>,
}

/// The columns that a caller needs besides times and prices.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// Other numeric columns, by name. They come back in this order, in `Bars::extras`.
    pub inputs: Vec<String>,
    pub volume: bool,
}
