//! Interprets a table's column names together, and applies `--columns` to them.

use rustc_hash::FxHashMap;

use super::names::{self, MAX_NAME, Meaning, QUALIFIED, Role, VAGUE};
use super::options::{ColumnList, Settings};
use super::place::{Place, quote, quote_all};
use super::sample::Sample;
use super::{headerless, tickers};
use crate::error::Result;

pub struct Header {
    /// The names that the columns go by.
    pub labels: Vec<String>,
    pub meanings: Vec<Option<Meaning>>,
    /// The meanings of the file's own names.
    pub original: Vec<Option<Meaning>>,
    /// The columns that are named after symbols, in a table with a column of closes for each.
    pub tickers: Vec<usize>,
}

impl Header {
    pub fn new(sample: &Sample, settings: &Settings, place: Place, notices: &mut Vec<String>) -> Result<Header> {
        let mut labels = match (&sample.names, &settings.columns) {
            (Some(names), _) => names.clone(),
            (None, ColumnList::InOrder(_)) => Vec::new(),
            (None, ColumnList::ByName(pairs)) => match headerless::infer(sample, settings, place, notices) {
                Err(_) if !pairs.is_empty() => Vec::new(),
                inferred => inferred?,
            },
        };
        labels.resize(sample.width, String::new());
        let mut meanings: Vec<_> = labels.iter().map(|label| names::meaning(label)).collect();
        resolve_capitals(&labels, &mut meanings);
        resolve_families(&labels, &mut meanings);
        let tickers = tickers::columns(&labels, &meanings, sample, settings);
        tickers.iter().for_each(|&i| meanings[i] = None);

        let mut header = Header { labels, original: meanings.clone(), meanings, tickers };
        let given = header.rename(sample, settings, place)?;
        let is_idle = |name: &&String| {
            !name.is_empty() && names::meaning(name).is_none() && find(&settings.wanted.inputs, name).is_none()
        };
        let idle: Vec<_> = given.into_iter().filter(is_idle).collect();
        if !idle.is_empty() {
            notices.push(format!("--columns names {}, which nothing reads", quote_all(idle)));
        }
        Ok(header)
    }

    /// The columns that have a role, in the file's order.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = (usize, &Meaning)> {
        let all = self.meanings.iter().enumerate();
        all.filter_map(move |(i, meaning)| Some((i, meaning.as_ref().filter(|meaning| meaning.role == role)?)))
    }

    /// How surely a column's name says that it holds the time.
    pub fn time_rank(&self, column: usize) -> Option<u8> {
        self.meanings[column].as_ref().filter(|meaning| meaning.role == Role::Time).map(|meaning| meaning.rank)
    }

    fn set(&mut self, column: usize, label: &str) {
        (self.labels[column], self.meanings[column]) = (label.into(), names::meaning(label));
    }

    /// Applies `--columns`, and returns the names that it gives.
    fn rename<'a>(&mut self, sample: &Sample, settings: &'a Settings, place: Place) -> Result<Vec<&'a String>> {
        match &settings.columns {
            ColumnList::InOrder(list) if list.len() > sample.width => {
                let cause = format!("--columns lists {} columns, but there are {}", list.len(), sample.width);
                Err(place.error(cause, "list them from the first on, with `-` for one to pass over"))
            }
            ColumnList::InOrder(list) => {
                (0..sample.width).for_each(|i| self.set(i, list.get(i).map_or("", String::as_str)));
                Ok(list.iter().collect())
            }
            ColumnList::ByName(pairs) => {
                let old = self.labels.clone();
                // Whatever had a role gives it up, except that a date keeps its time of day.
                for (new, _) in pairs {
                    let taken = names::meaning(new).map(|meaning| meaning.role);
                    for (i, label) in old.iter().enumerate() {
                        let role = self.original[i].as_ref().map(|meaning| meaning.role);
                        let is_fallback = matches!(
                            (taken, role),
                            (Some(Role::Volume), Some(Role::UpVolume | Role::Size))
                                | (Some(Role::Symbol), Some(Role::Label))
                        );
                        let is_taken = new == label || (taken.is_some() && role == taken) || is_fallback;
                        if is_taken && (role != Some(Role::Time) || sample.clock_width(i).is_none()) {
                            self.set(i, "");
                        }
                    }
                }
                for (new, wanted) in pairs.iter().filter(|(_, wanted)| wanted != "-") {
                    let numbered = || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&i| i < sample.width);
                    let column = find(&old, wanted).or_else(numbered).ok_or_else(|| {
                        let wanted = quote(wanted);
                        let old = quote_all(&old);
                        let cause = format!("--columns names {wanted}, but the columns are {old}");
                        place.error(cause, "give a column's name, or its number counting from 1")
                    })?;
                    self.set(column, new);
                }
                Ok(pairs.iter().map(|(new, _)| new).collect())
            }
        }
    }
}

/// The column with this very name, or else the only one that is spelled much like it.
pub fn find(names: &[String], wanted: &str) -> Option<usize> {
    names.iter().position(|name| name == wanted).or_else(|| {
        let key = names::key(wanted);
        let mut alike = (0..names.len()).filter(|&i| !key.is_empty() && names::key(&names[i]) == key);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// Where a letter comes in both cases, the capital is something else: exchanges send a bar's end as `T` beside `t`.
fn resolve_capitals(labels: &[String], meanings: &mut [Option<Meaning>]) {
    for (label, meaning) in labels.iter().zip(meanings) {
        if matches!(label.as_bytes(), [b'A'..=b'Z']) && labels.contains(&label.to_ascii_lowercase()) {
            *meaning = None;
        }
    }
}

/// A ticker beside a role's name may look like a role or a remark, as in `Close_LOW` or `MA.Close`. What gives it away
/// is that it is in capitals, or that several prices share it.
fn resolve_families(labels: &[String], meanings: &mut [Option<Meaning>]) {
    let closes = || meanings.iter().flatten().filter(|meaning| meaning.role == Role::Close);
    if closes().any(|close| close.qualifier.is_empty()) {
        return;
    }
    let has_close = closes().next().is_some();
    // The columns and their roles, by the ticker and by whether it comes first.
    let mut families = FxHashMap::<(String, bool), Vec<(usize, Meaning)>>::default();
    for (i, label) in labels.iter().enumerate().filter(|(_, label)| label.len() <= MAX_NAME && !label.contains('%')) {
        let words = names::split(label);
        for at in 1..words.len() {
            let head = words[..at].join(" ");
            let tail = words[at..].join(" ");
            for (own, ticker, comes_first) in [(&head, &tail, false), (&tail, &head, true)] {
                let is_plain =
                    |meaning: &Meaning| own.len() > 2 && meaning.family().is_empty() && meaning.rank != VAGUE;
                if let Some(meaning) = names::meaning(own).filter(is_plain) {
                    families.entry((ticker.clone(), comes_first)).or_default().push((i, meaning));
                }
            }
        }
    }
    let mut families: Vec<_> = families.into_iter().collect();
    families.sort_by(|(one, _), (other, _)| one.cmp(other));
    for ((ticker, _), members) in families {
        let has = |role| members.iter().any(|(_, meaning)| meaning.role == role);
        let is_whole = [Role::Open, Role::High, Role::Low, Role::Close].into_iter().all(has);
        let is_capitals = ticker.contains(char::is_uppercase) && !ticker.contains(char::is_lowercase);
        let is_close = |(i, _): &(usize, Meaning)| names::key(&labels[*i]).contains("close");
        // `MA` is Mastercard as often as it is a moving average.
        let is_ticker = is_capitals && (ticker == "MA" || !names::is_foreign(&ticker)) && members.iter().any(is_close);
        if !(has(Role::Close) && is_ticker || is_whole && !has_close) {
            continue;
        }
        for (i, Meaning { role, qualifier, .. }) in members {
            let is_known = |known: &Meaning| known.role == role || known.role == Role::AdjustedClose;
            if role != Role::Time && !meanings[i].as_ref().is_some_and(is_known) {
                let qualifier = format!("{qualifier} {}", names::fold(&ticker)).trim().into();
                meanings[i] = Some(Meaning { role, rank: QUALIFIED + 1, qualifier });
            }
        }
    }
}
