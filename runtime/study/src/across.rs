//! Aggregates a figure over many symbols.

use std::str::FromStr;

use stratc_compiler::arithmetic::NA;

use crate::metrics::Metric;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Across {
    #[default]
    Median,
    Worst,
}

impl Across {
    pub fn name(self) -> &'static str {
        match self {
            Across::Median => "median",
            Across::Worst => "worst",
        }
    }

    /// An undefined value counts as the worst, as it does in a ranking.
    pub(crate) fn of(self, values: impl Iterator<Item = f64>, lower_is_better: bool) -> f64 {
        let sign = if lower_is_better { -1.0 } else { 1.0 };
        let mut merits: Vec<_> = values.map(|it| sign * it).collect();
        merits.sort_unstable_by(|a, b| b.is_nan().cmp(&a.is_nan()).then(a.total_cmp(b)));
        let merit = match self {
            Across::Median => merits[(merits.len() - 1) / 2].midpoint(merits[merits.len() / 2]),
            Across::Worst => merits[0],
        };
        if merit.is_nan() { NA } else { sign * merit }
    }

    /// Appends a figure for each metric. `by_symbol` has them all for one symbol after another.
    pub(crate) fn extend(self, row: &mut Vec<f64>, metrics: &[Metric], by_symbol: &[f64]) {
        row.extend(metrics.iter().enumerate().map(|(index, &metric)| {
            let figure = self.of(by_symbol.chunks(metrics.len()).map(|it| it[index]), metric.lower_is_better());
            if metric == Metric::Ruined { figure.ceil() } else { figure }
        }));
    }
}

impl FromStr for Across {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Across, &'static str> {
        let named = [Across::Median, Across::Worst].into_iter().find(|it| name.trim().eq_ignore_ascii_case(it.name()));
        named.ok_or("write median or worst")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undefined_is_the_worst_in_either_direction() {
        let of = |across: Across, values: &[f64], lowest| across.of(values.iter().copied(), lowest);
        assert_eq!([false, true].map(|lowest| of(Across::Worst, &[3.0, 1.0, 8.0], lowest)), [1.0, 8.0]);
        assert_eq!([false, true].map(|lowest| of(Across::Median, &[3.0, 1.0, 8.0, 4.0], lowest)), [3.5, 3.5]);
        assert_eq!([false, true].map(|lowest| of(Across::Median, &[3.0, NA, 8.0], lowest)), [3.0, 8.0]);
        assert!(of(Across::Worst, &[3.0, NA, 8.0], false).is_nan() && of(Across::Median, &[NA, 8.0], true).is_nan());
        assert_eq!(of(Across::Median, &[f64::NEG_INFINITY, NA, 8.0], false), f64::NEG_INFINITY);
    }

    #[test]
    fn half_ruined_is_ruined() {
        let mut row = Vec::new();
        Across::Median.extend(&mut row, &[Metric::Trades, Metric::Ruined], &[3.0, 0.0, 4.0, 1.0]);
        assert_eq!(row, [3.5, 1.0]);
    }
}
