//! Puts checked tables on one timeline, on which a time is a bar's open in UTC, or the date of a daily bar.

use jiff::tz::TimeZone;

use super::options::{Settings, Stamped};
use super::place::{Place, quote};
use super::rows::Table;
use super::stamp::DAY;
use super::{Bars, dates, ends, names, timing};
use crate::error::Result;

/// The findings about the times of one symbol's tables.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timeline {
    /// The rows are trades or quotes.
    pub has_ticks: bool,
    /// Some times of day had no zone, and were taken as UTC.
    pub assumes_utc: bool,
    /// Times that had a zone have become dates.
    pub has_local_dates: bool,
    /// The times were the ends of the bars.
    pub has_ends: bool,
    is_daily: bool,
    /// Some table's times are dates, or have no zone to say otherwise.
    may_have_dates: bool,
}

impl Timeline {
    pub(super) fn new(tables: &mut [Table], has_ticks: bool, settings: &Settings) -> Result<Timeline> {
        if settings.stamped == Some(Stamped::End) && has_ticks {
            let cause = "it holds trades or quotes, which have no end for `--stamped end` to move";
            return Err(Place::File(&tables[0].origin.name).error(cause, "leave `--stamped` out"));
        }
        let is_named_end = !has_ticks && tables.iter().all(|table| table.layout.is_named_end);
        let has_ends = settings.stamped.map_or(is_named_end, |stamped| stamped == Stamped::End);
        // A file of one bar goes by the others.
        let spacings: Vec<_> = tables.iter().map(|table| dates::are_daily(&table.bars.priced_times())).collect();
        let is_daily = match spacings.iter().flatten().min() {
            Some(&is_daily) => is_daily,
            None => {
                let times: Vec<_> = tables.iter().flat_map(|table| table.bars.priced_times().into_owned()).collect();
                let is_given = settings.wanted.bar_length.map(|length| length >= DAY);
                is_given.or(dates::are_daily(&times)).unwrap_or(!has_ends || dates_of(&tables[0], settings).is_some())
            }
        };
        let dated = |(table, spacing): (&Table, Option<bool>)| {
            spacing.unwrap_or(is_daily).then(|| dates_of(table, settings)).flatten()
        };
        let dated: Vec<_> = tables.iter().zip(spacings).map(dated).collect();
        // A date is kept unless the user says otherwise.
        let has_ends = has_ends && (settings.stamped.is_some() || dated.iter().all(Option::is_none));
        let mut timeline = Timeline { has_ticks, has_ends, is_daily, ..Timeline::default() };
        for (table, dated) in tables.iter_mut().zip(dated) {
            timeline.place(table, dated, settings)?;
        }
        Ok(timeline)
    }

    fn place(&mut self, table: &mut Table, dated: Option<Vec<i64>>, settings: &Settings) -> Result<()> {
        let Table { bars, origin, layout, is_local, .. } = table;
        let name = quote(&layout.names[layout.clock.unwrap_or(layout.time)]);
        if settings.stamped.is_none() && !self.has_ticks {
            if self.has_ends {
                let notice = "holds the ends of the bars, which are moved to their opens; `--stamped open` keeps them";
                layout.notices.push(format!("{name} {notice}"));
            } else if layout.is_named_end || bars.len() > 1 && ends::shortfall(&bars.time).is_some() {
                layout.notices.push(format!("{name} seems to hold the ends of the bars; if so, give `--stamped end`"));
            }
        }
        if self.has_ends && self.is_daily {
            let notice = "holds dates or midnights, and each is taken as the last date of its bar";
            layout.notices.extend(dated.is_some().then(|| format!("{name} {notice}")));
            let mut zones = layout.zone.iter().chain(&settings.zone).filter(|_| !*is_local);
            let zone = zones.find(|zone| **zone != TimeZone::UTC).cloned().unwrap_or(TimeZone::UTC);
            let walls = dated.unwrap_or_else(|| bars.time.iter().map(|&time| dates::wall_clock(time, &zone)).collect());
            bars.time = walls.into_iter().map(|wall| wall.div_euclid(DAY) * DAY).collect();
            self.has_local_dates |= !*is_local;
            self.may_have_dates = true;
            return Ok(());
        } else if let Some(dated) = dated {
            self.has_local_dates |= dated != bars.time;
            self.may_have_dates = true;
            bars.time = dated;
            return Ok(());
        }
        self.may_have_dates |= layout.zone.is_none() && settings.zone.is_none();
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

    /// Moves any ends to the opens and marks any dates, now that the bars are in order. `name` is a file's, for an error.
    pub(super) fn open_bars(&self, bars: &mut Bars, name: &str, settings: &Settings) -> Result<()> {
        let length = settings.wanted.bar_length;
        if self.has_ends && self.is_daily {
            ends::move_to_first_dates(&mut bars.time, length.filter(|&length| length >= DAY));
        } else if self.has_ends && !ends::move_to_opens(&mut bars.time, length) {
            let cause = "a single bar does not show how long before its end it opens";
            return Err(Place::File(name).error(cause, "give more bars, or keep its time with `--stamped open`"));
        }
        bars.has_dates = self.may_have_dates && dates::are_dates(&bars.time);
        Ok(())
    }
}

/// The dates of daily bars, if they are stamped with dates or with midnights.
fn dates_of(Table { bars, layout, is_local, .. }: &Table, settings: &Settings) -> Option<Vec<i64>> {
    let mut zones = layout.zone.iter().chain(&settings.zone).filter(|_| !is_local);
    let as_they_are = || (layout.zone.is_none() && dates::are_dates(&bars.priced_times())).then(|| bars.time.clone());
    zones.find_map(|zone| dates::at_midnight_in(bars, zone)).or_else(as_they_are)
}
