//! The best rows so far.

use serde::{Deserialize, Serialize};
use stratc_compiler::arithmetic::NA;

/// Rounds a merit to 9 significant digits, so that noise does not pick the winner. An undefined one is the lowest.
pub fn ranking_key(merit: f64) -> f64 {
    // Adding 0 turns -0 into 0.
    if merit.is_nan() { f64::NEG_INFINITY } else { format!("{:.8e}", merit.max(f64::MIN)).parse().unwrap_or(NA) + 0.0 }
}

/// A top-k selection of the rows offered: by [`ranking_key`], and then in grid order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leaders {
    keep: usize,
    rows: Vec<Leader>,
    /// Whether `rows[keep - 1]` is known to have `keep - 1` better rows before it.
    has_bar: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leader {
    /// The row's index in the grid.
    pub index: u64,
    /// The key, and then the row.
    #[serde(with = "as_bits")]
    cells: Vec<f64>,
}

impl Leader {
    pub fn row(&self) -> &[f64] {
        &self.cells[1..]
    }

    fn key(&self) -> f64 {
        self.cells[0]
    }
}

impl Leaders {
    pub fn new(keep: usize) -> Leaders {
        Leaders { keep, rows: Vec::new(), has_bar: false }
    }

    /// `index` is above that of every row so far.
    pub fn offer(&mut self, index: u64, merit: f64, row: &[f64]) {
        let beaten = self.has_bar && (merit.is_nan() || merit.max(f64::MIN) <= self.rows[self.keep - 1].key());
        if self.keep > 0 && !beaten {
            self.add(Leader { index, cells: [&[ranking_key(merit)], row].concat() });
        }
    }

    pub fn absorb(&mut self, other: Leaders) {
        other.rows.into_iter().for_each(|leader| self.add(leader));
    }

    fn add(&mut self, leader: Leader) {
        self.rows.push(leader);
        if self.rows.len() >= 2 * self.keep {
            self.sort();
        }
    }

    fn sort(&mut self) {
        self.rows.sort_by(|a, b| b.key().total_cmp(&a.key()).then(a.index.cmp(&b.index)));
        self.rows.truncate(self.keep);
        self.has_bar = self.keep > 0 && self.rows.len() == self.keep;
    }

    /// Returns the rows, best first.
    pub fn best(&mut self) -> &[Leader] {
        self.sort();
        &self.rows
    }
}

/// Stores floats as their bits, since JSON has no NaN or infinity.
pub(crate) mod as_bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(cells: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(cells.iter().map(|cell| cell.to_bits()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
        Ok(Vec::<u64>::deserialize(deserializer)?.into_iter().map(f64::from_bits).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nine_digits_count_then_grid_order_and_undefined_is_last() {
        let merits = [NA, 1.0, -5.0, 1.0 + 1e-12, 1.000_000_01, 0.0, -0.0, NA, 1.0 - 1e-12, 0.0, f64::NEG_INFINITY];
        let ranked = [4, 1, 3, 8, 5, 6, 9, 2, 10, 0, 7];
        for keep in 0..=merits.len() {
            let mut leaders = Leaders::new(keep);
            (0..).zip(merits).for_each(|(index, merit)| leaders.offer(index, merit, &[]));
            assert_eq!(leaders.best().iter().map(|leader| leader.index).collect::<Vec<_>>(), ranked[..keep]);
        }
    }
}
