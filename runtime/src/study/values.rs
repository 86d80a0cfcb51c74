//! The options' values, as users type them.

use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::str::FromStr;

const MAX_THREADS: usize = 4096;
const MAX_TOP: usize = 1_000_000;

/// How many rows of a sweep the interpreter reruns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Best(usize),
    All,
}

impl FromStr for Check {
    type Err = String;

    fn from_str(text: &str) -> Result<Check, String> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Check::All);
        }
        parse_top(text).map(Check::Best).map_err(|cause| format!("{cause}, or `all`"))
    }
}

/// One of `count` equal runs of a grid's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: u32,
    pub count: u32,
}

impl Shard {
    pub fn rows(self, total: u64) -> Range<u64> {
        let edge = |shards: u32| (u128::from(total) * u128::from(shards) / u128::from(self.count)) as u64;
        edge(self.number - 1)..edge(self.number)
    }

    pub(crate) fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.number)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, &'static str> {
        let parse = |(number, count): (&str, &str)| {
            Some(Shard { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse).filter(|shard| shard.is_valid());
        shard.ok_or("write a shard's number and how many there are, from 1/16 to 16/16")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// `250ms`, `30s`, `5m`, `4h`, `1d` or `1w`, in milliseconds.
pub fn parse_duration(text: &str) -> Result<i64, &'static str> {
    let units = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000), ("w", 604_800_000)];
    let length = |(unit, size): (&str, i64)| {
        size.checked_mul(text.trim().strip_suffix(unit)?.trim().parse::<u32>().ok()?.into()).filter(|&ms| ms > 0)
    };
    units.into_iter().find_map(length).ok_or("write a whole number and a unit, such as 30s, 5m, 4h, 1d or 1w")
}

pub(super) fn parse_days_per_year(text: &str) -> Result<f64, &'static str> {
    let days = text.trim().parse().ok().filter(|&days| days > 0.0 && days <= 366.0);
    days.ok_or("write a number above 0 and up to 366, such as 252")
}

pub(super) fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.trim().parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 86_400.0);
    seconds.ok_or("write a number of seconds above 0 and up to 86400, such as 10")
}

pub(super) fn parse_threads(text: &str) -> Result<NonZeroUsize, String> {
    let threads = text.trim().parse::<NonZeroUsize>().ok().filter(|threads| threads.get() <= MAX_THREADS);
    threads.ok_or_else(|| format!("write a whole number from 1 to {MAX_THREADS}"))
}

pub(crate) fn parse_top(text: &str) -> Result<usize, String> {
    let rows = text.trim().parse().ok().filter(|&rows| rows <= MAX_TOP);
    rows.ok_or_else(|| format!("write a whole number from 0 to {MAX_TOP}"))
}
