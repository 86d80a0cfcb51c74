//! Puts checked tables on one timeline, on which a time is a bar's open in UTC, or the date of a daily bar.

use jiff::tz::TimeZone;

use super::options::{Settings, Stamped};
use super::place::{Place, quote};
use super::rows::Table;
use super::stamp::DAY;
use super::{Bars, dates, ends, names, timing};
use crate::error::Result;

/// What the times of one symbol's tables turn out to be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timeline {
    /// The rows are trades or quotes.
    pub has_ticks: bool,
    /// Some times of day had no zone, and were taken as UTC.
    pub assumes_utc: bool,
    /// Times that had a zone have become dates.
    pub has_local_dates: bool,
    has_ends: bool,
    is_daily: bool,
}

impl Timeline {
    pub(super) fn new(tables: &mut [Table], has_ticks: bool, settings: &Settings) -> Result<Timeline> {
        // A date is kept unless the user says otherwise.
        let is_named_end = !has_ticks && tables.iter().all(|it| it.layout.is_named_end && !it.layout.has_bare_dates);
        let has_ends = settings.stamped.map_or(is_named_end, |stamped| stamped == Stamped::End);
        if has_ends && has_ticks {
            let cause = "it holds trades or quotes, which have no end for `--stamped end` to move";
            return Err(Place::File(&tables[0].origin.name).error(cause, "leave `--stamped` out"));
        }
        // A file of one bar goes by the others.
        let spacings: Vec<_> = tables.iter().map(|table| dates::are_daily(&table.bars.priced_times())).collect();
        let is_daily = match spacings.iter().flatten().min() {
            Some(&is_daily) => is_daily,
            None => {
                let times: Vec<_> = tables.iter().flat_map(|table| table.bars.priced_times().into_owned()).collect();
                let is_given = settings.wanted.bar_length.map(|length| length >= DAY);
                is_given.or(dates::are_daily(&times)).unwrap_or(!has_ends || tables[0].layout.has_bare_dates)
            }
        };
        let mut timeline = Timeline { has_ticks, has_ends, is_daily, ..Timeline::default() };
        for (table, spacing) in tables.iter_mut().zip(spacings) {
            timeline.place(table, spacing.unwrap_or(is_daily), settings)?;
        }
        Ok(timeline)
    }

    fn place(&mut self, table: &mut Table, is_daily: bool, settings: &Settings) -> Result<()> {
        let Table { bars, origin, layout, is_local, .. } = table;
        let name = quote(&layout.names[layout.time]);
        if settings.stamped.is_none() && !self.has_ticks {
            if self.has_ends {
                let notice = "holds the ends of the bars, which are moved to their opens; `--stamped open` keeps them";
                layout.notices.push(format!("{name} {notice}"));
            } else if layout.is_named_end || bars.len() > 1 && ends::shortfall(&bars.time).is_some() {
                layout.notices.push(format!("{name} seems to hold the ends of the bars; if so, give `--stamped end`"));
            }
        }
        let zones = match is_local {
            true => Vec::new(),
            false => layout.zone.iter().chain(&settings.zone).collect(),
        };
        let dated = match (is_daily, *is_local) {
            (false, _) => None,
            (true, true) => dates::are_dates(&bars.priced_times()).then(|| bars.time.clone()),
            (true, false) => zones.iter().find_map(|zone| dates::at_midnight_in(bars, zone)),
        };
        if self.has_ends && self.is_daily {
            let zone = zones.iter().find(|zone| ***zone != TimeZone::UTC).map_or(TimeZone::UTC, |&zone| zone.clone());
            let walls = dated.unwrap_or_else(|| bars.time.iter().map(|&time| dates::wall_clock(time, &zone)).collect());
            // A bare date is the bar's last day, but a midnight is the end of the day before.
            bars.time =
                walls.into_iter().map(|wall| ends::last_date(wall + i64::from(layout.has_bare_dates))).collect();
            self.has_local_dates |= !*is_local;
            return Ok(());
        } else if let Some(dated) = dated {
            self.has_local_dates |= dated != bars.time;
            bars.time = dated;
            return Ok(());
        }
        match &settings.zone {
            Some(zone) if *is_local => timing::localise(&mut bars.time, &bars.close, self.has_ticks, zone, origin)?,
            Some(_) if settings.resample.is_none() => {
                layout.notices.push("its times are epochs or have offsets, so `--data-timezone` does nothing".into())
            }
            Some(_) => {}
            None => self.assumes_utc |= *is_local && !names::is_utc(&layout.names[layout.time]),
        }
        Ok(())
    }

    /// Moves any ends to the opens, now that the bars are in order. `name` is that of a file, for an error.
    pub(super) fn open_bars(&self, bars: &mut Bars, name: &str, settings: &Settings) -> Result<()> {
        let length = settings.wanted.bar_length;
        if self.has_ends && self.is_daily {
            ends::move_to_first_dates(&mut bars.time, length.filter(|&length| length >= DAY));
        } else if self.has_ends && !ends::move_to_opens(&mut bars.time, length) {
            let cause = "a single bar does not show how long before its end it opens";
            return Err(Place::File(name).error(cause, "give more bars, or keep its time with `--stamped open`"));
        }
        Ok(())
    }
}
