//! The messages between a job and its stations: little-endian words, so that every number keeps its bits.

use stratc_compiler::tally::DailyReturns;
use stratc_data::bars::Bars;
use stratc_data::error::{Error, Result};
use stratc_engine::{Needs, Outcome, Period, Tally};

/// A setup starts with it. Nothing after it need be the same in another release.
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a station needs besides the bars.
pub(super) struct Setup {
    pub name: String,
    pub text: String,
    /// As `--set` takes them.
    pub settings: Vec<String>,
    pub backend: String,
    pub needs: Needs,
    pub bar_length: i64,
}

pub(super) fn write_setup(setup: &Setup, bars: &Bars) -> Vec<u8> {
    let mut bytes = Vec::new();
    VERSION.to_string().write(&mut bytes);
    setup.write(&mut bytes);
    bars.write(&mut bytes);
    bytes
}

pub(super) fn read_setup(mut bytes: &[u8]) -> Result<(Setup, Bars)> {
    match String::read(&mut bytes) {
        Some(version) if version != VERSION => Err(Error::Failure(format!(
            "a worker has stratc {VERSION}, and the job comes from {version}\nhint: install one release everywhere"
        ))),
        _ => whole(bytes),
    }
}

pub(super) fn write_tile(combinations: &[Vec<f64>], periods: &[Period]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_all(combinations, &mut bytes);
    write_all(periods, &mut bytes);
    bytes
}

pub(super) fn read_tile(bytes: &[u8]) -> Result<(Vec<Vec<f64>>, Vec<Period>)> {
    whole(bytes)
}

pub(super) fn write_outcomes(outcomes: &[Outcome]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_all(outcomes, &mut bytes);
    bytes
}

pub(super) fn read_outcomes(bytes: &[u8]) -> Result<Vec<Outcome>> {
    whole(bytes)
}

fn whole<T: Wire>(mut bytes: &[u8]) -> Result<T> {
    let value = T::read(&mut bytes).filter(|_| bytes.is_empty());
    value.ok_or_else(|| Error::Failure("a message between the job and a worker is damaged".into()))
}

trait Wire: Sized {
    fn write(&self, bytes: &mut Vec<u8>);
    fn read(bytes: &mut &[u8]) -> Option<Self>;
}

fn write_all<T: Wire>(items: &[T], bytes: &mut Vec<u8>) {
    items.len().write(bytes);
    items.iter().for_each(|item| item.write(bytes));
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Wire for $number {
            fn write(&self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let (first, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_le_bytes(*first))
            }
        }
    )*};
}

/// Any fields after the `;` do not travel. One that is left out altogether does not compile.
macro_rules! record {
    ($record:ty: $($field:ident),* $(; $($local:ident),*)?) => {
        impl Wire for $record {
            fn write(&self, bytes: &mut Vec<u8>) {
                $(self.$field.write(bytes);)*
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::read(bytes)?,)* $($($local: Default::default(),)*)? })
            }
        }
    };
}

numbers!(u8, u64, i64, f64);
record!(Setup: name, text, settings, backend, needs, bar_length);
record!(Needs: returns, wins, drawdown, daily, usage, trade_list);
record!(Bars: time, close, open, high, low, volume, extras, has_dates);
record!(std::ops::Range<usize>: start, end);
record!(Period: bars, close_out, snapshots);
record!(Outcome: tally, snapshots; trades);
record!(Tally: cash, equity, ruined, trades, return_sum, wins, gains, losses, drawdown, daily, fees, bars_in_market);
record!(DailyReturns: shift, sum, shifted_squares, down_squares);

impl Wire for usize {
    fn write(&self, bytes: &mut Vec<u8>) {
        (*self as u64).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        u64::read(bytes)?.try_into().ok()
    }
}

impl Wire for bool {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.push(u8::from(*self));
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(u8::read(bytes)? == 1)
    }
}

impl Wire for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        write_all(self.as_bytes(), bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        String::from_utf8(Wire::read(bytes)?).ok()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        write_all(self, bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        (0..usize::read(bytes)?).map(|_| T::read(bytes)).collect()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        write_all(self.as_slice(), bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Vec::read(bytes)?.pop())
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_of_another_release_says_so() {
        let mut bytes = Vec::new();
        "99.0.0".to_string().write(&mut bytes);
        let message = read_setup(&bytes).err().unwrap().to_string();
        assert!(message.contains("the job comes from 99.0.0"), "{message}");
    }
}
