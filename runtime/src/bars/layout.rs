//! Which column is which, from the names and the first rows.

use super::names::{self, LAST_RESORT, Meaning, QUALIFIED, Role};
use super::number::{self, is_digits, is_missing};
use super::options::{ColumnList, Settings};
use super::place::{Place, quote, quote_all};
use super::stamp::{self, DAY, Order};
use super::timing::{Format, TimeReader};
use super::{Bars, headerless};
use crate::error::Result;

/// How many rows a sample has, at most.
pub const SAMPLE_ROWS: usize = 128;

/// The first rows of a table, as trimmed text.
pub struct Sample {
    /// `None` where there is no header.
    pub names: Option<Vec<String>>,
    pub width: usize,
    pub rows: Vec<Vec<String>>,
}

impl Sample {
    /// The cells of a column that hold something.
    pub fn cells(&self, column: usize) -> Vec<&str> {
        self.rows
            .iter()
            .filter_map(|row| row.get(column))
            .map(String::as_str)
            .filter(|cell| !is_missing(cell))
            .collect()
    }

    pub fn format(&self, column: usize, settings: &Settings) -> Option<Format> {
        let cells = self.cells(column);
        let Some(named) = &settings.format else { return Format::of(&cells) };
        let mut reader = TimeReader::new(named.clone(), 0);
        let fits = cells.iter().any(|cell| reader.read(cell, None).is_some()) || Format::of(&cells).is_some();
        fits.then(|| named.clone())
    }

    /// The times in a column, under a guess at the order of day and month.
    pub fn rough_times(&self, column: usize, format: &Format) -> Vec<Option<i64>> {
        let read = |format| {
            let mut reader = TimeReader::new(format, 0);
            self.rows.iter().map(|row| Some(reader.read(row.get(column)?, None)?.ms)).collect::<Vec<_>>()
        };
        if *format != Format::Text(None) {
            return read(format.clone());
        }
        let [one, other] = [Order::Dmy, Order::Mdy].map(|order| read(Format::Text(Some(order))));
        if one.iter().flatten().count() >= other.iter().flatten().count() { one } else { other }
    }

    /// If a column holds times of day, how many digits they have where they lack colons.
    pub fn clock_width(&self, column: usize) -> Option<usize> {
        let cells = self.cells(column);
        let longest = cells.iter().map(|cell| cell.len()).max()?;
        let width = if longest > 4 { 6 } else { 4 };
        let is_clock = |cell: &str| match is_digits(cell) {
            true => {
                longest <= 6
                    && (longest > 2 || cell == "0")
                    && stamp::scan_clock(&format!("{cell:0>width$}"), 0).is_some()
            }
            false => cell.contains([':', 'M', 'm']) && stamp::scan_clock(cell, 0).is_some(),
        };
        (cells.iter().filter(|cell| is_clock(cell)).count() * 2 > cells.len()).then_some(width)
    }
}

/// The columns of a table, by position.
pub struct Layout {
    /// As the file has them, or `column 3`.
    pub names: Vec<String>,
    pub time: usize,
    /// A time of day that is apart from the date.
    pub clock: Option<usize>,
    pub reader: TimeReader,
    pub close: usize,
    pub open: Option<usize>,
    pub high: Option<usize>,
    pub low: Option<usize>,
    pub volume: Option<usize>,
    pub symbol: Option<usize>,
    inputs: Vec<(String, usize)>,
    keeps_volume: bool,
    pub notices: Vec<String>,
}

const HOW_TO_NAME: &str = "say which is which, in order as in `--columns time,open,high,low,close,volume` or by name as in `--columns close=Last`";

impl Layout {
    /// `place` is the header's, or the first row's.
    pub fn recognise(sample: &Sample, settings: &Settings, place: Place) -> Result<Layout> {
        let mut notices = Vec::new();
        let header = sample.names.as_deref().unwrap_or_default();
        let name = |i: usize| header.get(i).filter(|name| !name.is_empty()).cloned();
        let names: Vec<_> = (0..sample.width).map(|i| name(i).unwrap_or_else(|| format!("column {}", i + 1))).collect();
        let labels = labels(sample, settings, place, &mut notices)?;
        let mut meanings: Vec<_> = labels.iter().map(|label| names::meaning(label)).collect();
        let unknown = |what| {
            let cause = format!("no column holds {what}; the columns are {}", quote_all(&names));
            place.error(cause, HOW_TO_NAME)
        };

        let (time, clock) = choose_time(sample, &labels, &meanings, settings).ok_or_else(|| unknown("the time"))?;
        let format = sample.format(time, settings).or(settings.format.clone()).unwrap_or(Format::Text(None));
        if meanings[time].as_ref().is_some_and(|meaning| meaning.role == Role::Time && meaning.rank == LAST_RESORT) {
            notices.push(format!("{} is taken as the time at which each bar opens", quote(&names[time])));
        }
        if format == Format::Spreadsheet && settings.format.is_none() {
            notices.push(format!("{} is read as a spreadsheet's day numbers", quote(&names[time])));
        }
        meanings[time] = None;

        let with_role = |role| {
            let all = meanings.iter().enumerate();
            all.filter_map(move |(i, meaning)| Some((i, meaning.as_ref().filter(|meaning| meaning.role == role)?)))
        };
        let (close, chosen) = with_role(Role::Close).min_by_key(|(_, m)| m.rank).ok_or_else(|| unknown("the close"))?;
        // `Close.1` is how pandas renames a second `Close`.
        let is_rival = |i: usize, other: &Meaning| {
            labels[i].strip_suffix(".1").unwrap_or(&labels[i]) == labels[close]
                || (other.rank == chosen.rank && other.rank >= QUALIFIED)
        };
        if let Some((rival, _)) = with_role(Role::Close).find(|&(i, other)| i != close && is_rival(i, other)) {
            let [one, other] = [close, rival].map(|i| format!("{} (column {})", quote(&names[i]), i + 1));
            let cause = format!(
                "both {one} and {other} could be the close, as in a file of several symbols or of bids and asks"
            );
            let hint = format!(
                "give one symbol a file, or pick columns by name or number: `--columns close={},open=…`",
                close + 1
            );
            return Err(place.error(cause, hint));
        }
        // `bid_high` goes with `bid_close`, but `rolling_high` does not go with `close`.
        let original = header.get(close).and_then(|name| names::meaning(name)).filter(|m| m.role == Role::Close);
        let family = original.as_ref().map_or(&chosen.qualifier, |original| &original.qualifier);
        let price = |role| {
            let related = with_role(role).filter(|(_, m)| m.qualifier.is_empty() || m.qualifier == *family);
            related.min_by_key(|&(i, m)| (header.get(i) == Some(&labels[i]), m.qualifier != *family)).map(|(i, _)| i)
        };
        let is_idle = |i| sample.cells(i).iter().all(|cell| number::either(cell).is_none_or(|value| value == 0.0));
        let mut volumes: Vec<_> = with_role(Role::Volume).collect();
        if volumes.len() > 1 {
            volumes.sort_by_cached_key(|&(i, m)| (is_idle(i), m.rank, m.qualifier != *family));
        }
        let input = |wanted: &String| {
            let found =
                find(&labels, wanted).or_else(|| find(header, wanted)).filter(|&i| i != time && i < sample.width);
            found.map(|i| (wanted.clone(), i)).ok_or_else(|| {
                let cause = format!("no column is named {}; the columns are {}", quote(wanted), quote_all(&names));
                place.error(cause, format!("`input {wanted}` needs one; `--columns {wanted}=NAME` renames another"))
            })
        };
        Ok(Layout {
            time,
            clock,
            reader: TimeReader::new(format, clock.and_then(|i| sample.clock_width(i)).unwrap_or(0)),
            close,
            open: price(Role::Open),
            high: price(Role::High),
            low: price(Role::Low),
            volume: volumes.first().map(|&(i, _)| i),
            symbol: with_role(Role::Symbol).map(|(i, _)| i).next(),
            inputs: settings.wanted.inputs.iter().map(input).collect::<Result<_>>()?,
            keeps_volume: settings.wanted.volume,
            names,
            notices,
        })
    }

    pub fn prices(&self) -> impl Iterator<Item = usize> + use<> {
        [self.open, self.high, self.low, Some(self.close)].into_iter().flatten()
    }

    fn kept(&self) -> impl Iterator<Item = usize> {
        self.prices().chain(self.volume.filter(|_| self.keeps_volume)).chain(self.inputs.iter().map(|&(_, i)| i))
    }

    /// The columns to read as numbers, in the file's order.
    pub fn numeric(&self) -> Vec<usize> {
        let mut columns: Vec<_> = self.kept().collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Each role, and the name of the column that has it.
    pub fn roles(&self) -> Vec<(&'static str, String)> {
        let roles = [
            (if self.clock.is_some() { "date" } else { "time" }, Some(self.time)),
            ("time", self.clock),
            ("open", self.open),
            ("high", self.high),
            ("low", self.low),
            ("close", Some(self.close)),
            ("volume", self.volume),
            ("symbol", self.symbol),
        ];
        roles.into_iter().filter_map(|(role, i)| Some((role, self.names[i?].clone()))).collect()
    }

    /// Puts the values of the `numeric` columns in their places. The bars are not yet tidy.
    pub fn assemble(&self, time: Vec<i64>, mut values: Vec<Vec<f64>>) -> Bars {
        let numeric = self.numeric();
        let mut uses: Vec<_> = numeric.iter().map(|&i| self.kept().filter(|&kept| kept == i).count()).collect();
        let mut take = |column: usize| {
            let slot = numeric.partition_point(|&i| i < column);
            uses[slot] -= 1;
            if uses[slot] == 0 { std::mem::take(&mut values[slot]) } else { values[slot].clone() }
        };
        Bars {
            time,
            close: take(self.close),
            open: self.open.map(&mut take),
            high: self.high.map(&mut take),
            low: self.low.map(&mut take),
            volume: self.volume.filter(|_| self.keeps_volume).map(&mut take),
            extras: self.inputs.iter().map(|(name, i)| (name.clone(), take(*i))).collect(),
        }
    }
}

/// The column with this very name, or else the only one that is spelled much like it.
fn find(names: &[String], wanted: &str) -> Option<usize> {
    names.iter().position(|name| name == wanted).or_else(|| {
        let key = names::key(wanted);
        let mut alike = (0..names.len()).filter(|&i| !key.is_empty() && names::key(&names[i]) == key);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// The names that the columns go by, once `--columns` has had its say.
fn labels(sample: &Sample, settings: &Settings, place: Place, notices: &mut Vec<String>) -> Result<Vec<String>> {
    let role = |name: &str| names::meaning(name).map(|meaning| meaning.role);
    let (mut labels, given) = match &settings.columns {
        ColumnList::InOrder(list) if list.len() > sample.width => {
            let cause = format!("--columns lists {} columns, but there are {}", list.len(), sample.width);
            return Err(place.error(cause, "list them from the first on, with `-` for one to pass over"));
        }
        ColumnList::InOrder(list) => (list.clone(), list.iter().collect::<Vec<_>>()),
        ColumnList::ByName(pairs) => {
            let mut labels =
                match sample.names.clone().map_or_else(|| headerless::infer(sample, settings, place, notices), Ok) {
                    Ok(labels) => labels,
                    Err(error) if pairs.is_empty() => return Err(error),
                    Err(_) => Vec::new(),
                };
            labels.resize(sample.width, String::new());
            let old = labels.clone();
            // Whatever had a role gives it up, except that a date keeps its time of day.
            for (i, label) in labels.iter_mut().enumerate() {
                let is_taken =
                    |(new, _): &(String, String)| new == label || role(new).is_some_and(|new| role(label) == Some(new));
                if pairs.iter().any(is_taken) && (role(label) != Some(Role::Time) || sample.clock_width(i).is_none()) {
                    label.clear();
                }
            }
            for (new, wanted) in pairs.iter().filter(|(_, wanted)| wanted != "-") {
                let numbered = || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&i| i < sample.width);
                let column = find(&old, wanted).or_else(numbered).ok_or_else(|| {
                    let cause = format!("--columns names {}, but the columns are {}", quote(wanted), quote_all(&old));
                    place.error(cause, "give a column's name, or its number counting from 1")
                })?;
                labels[column].clone_from(new);
            }
            (labels, pairs.iter().map(|(new, _)| new).collect())
        }
    };
    let is_idle =
        |name: &&String| !name.is_empty() && role(name).is_none() && find(&settings.wanted.inputs, name).is_none();
    let idle: Vec<_> = given.into_iter().filter(is_idle).collect();
    if !idle.is_empty() {
        notices.push(format!("--columns names {}, which nothing reads", quote_all(idle)));
    }
    labels.resize(sample.width, String::new());
    Ok(labels)
}

/// The column of times, and any column that adds the time of day to it.
fn choose_time(
    sample: &Sample,
    labels: &[String],
    meanings: &[Option<Meaning>],
    settings: &Settings,
) -> Option<(usize, Option<usize>)> {
    let rank = |i: usize| meanings[i].as_ref().filter(|meaning| meaning.role == Role::Time).map(|meaning| meaning.rank);
    let named: Vec<_> = (0..sample.width).filter(|&i| rank(i).is_some()).collect();
    // A table's index often has no name, or a stray one.
    let is_index = |i: usize| i == 0 || labels[i].is_empty() || labels[i].contains("index");
    let stray = || {
        let is_time = |i| match sample.format(i, settings) {
            Some(Format::Text(_) | Format::Pattern(_)) => is_index(i) && (i == 0 || rank(i).is_none()),
            Some(Format::Epoch { .. }) => is_index(i) && meanings[i].is_none(),
            Some(Format::Spreadsheet) | None => false,
        };
        (0..sample.width).find(|&i| is_time(i))
    };
    match named[..] {
        [] => return Some((stray()?, None)),
        [only] if rank(only) < Some(QUALIFIED) && sample.clock_width(only).is_none() => return Some((only, None)),
        _ => {}
    }
    let is_clock =
        |i| sample.clock_width(i).is_some() && sample.format(i, settings).is_none_or(|f| f == Format::Spreadsheet);
    let clock = named
        .iter()
        .copied()
        .filter(|&i| is_clock(i))
        .min_by_key(|&i| (rank(i), Format::of(&sample.cells(i)).is_some()));
    let clock = clock.filter(|&i| named.len() > 1 || Format::of(&sample.cells(i)).is_none());
    let candidates = named.iter().copied().filter(|&i| Some(i) != clock).chain(stray()).map(|i| {
        let format = sample.format(i, settings);
        let is_date = format.as_ref().is_none_or(|f| sample.rough_times(i, f).iter().flatten().all(|ms| ms % DAY == 0));
        let is_epoch = matches!(format, Some(Format::Epoch { .. }));
        let rank = rank(i).unwrap_or(QUALIFIED + 1);
        let order = (rank > QUALIFIED, format.is_none(), rank, !is_epoch, is_date && clock.is_none());
        (order, i, clock.filter(|_| is_date && !is_epoch))
    });
    candidates.min().map(|(_, time, clock)| (time, clock))
}
