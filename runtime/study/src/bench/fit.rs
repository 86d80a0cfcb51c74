//! A line through the times of batches, and where two such lines cross.

/// `seconds = overhead + per_combination * batch`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    pub overhead: f64,
    pub per_combination: f64,
}

impl Fit {
    /// Fits a line to pairs of batch and seconds, by non-negative least squares. It needs two sizes of batch.
    pub(super) fn through(points: &[(f64, f64)]) -> Option<Fit> {
        let mean =
            |of: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| of(x, y)).sum::<f64>() / points.len() as f64;
        let batch = mean(&|x, _| x);
        let seconds = mean(&|_, y| y);
        let slope = mean(&|x, y| (x - batch) * (y - seconds)) / mean(&|x, _| (x - batch).powi(2));
        slope.is_finite().then(|| match seconds - slope * batch {
            _ if slope < 0.0 => Fit { overhead: seconds, per_combination: 0.0 },
            ..0.0 => Fit { overhead: 0.0, per_combination: mean(&|x, y| x * y) / mean(&|x, _| x * x) },
            overhead => Fit { overhead, per_combination: slope },
        })
    }

    /// The least batch from which this is always the faster, if there is one.
    pub(super) fn overtakes(self, other: Fit) -> Option<u64> {
        let behind = self.overhead - other.overhead;
        let gained = other.per_combination - self.per_combination;
        (gained > 0.0 || gained == 0.0 && behind < 0.0).then(|| (behind / gained).max(0.0).floor() as u64 + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(overhead: f64, per_combination: f64) -> Fit {
        Fit { overhead, per_combination }
    }

    #[test]
    fn the_line_is_that_of_least_squares() {
        assert_eq!(Fit::through(&[(1.0, 3.5), (2.0, 4.0), (4.0, 5.0), (9.0, 7.5)]), Some(fit(3.0, 0.5)));
        assert_eq!(Fit::through(&[(1.0, 2.0), (1.0, 4.0), (3.0, 4.0), (3.0, 6.0)]), Some(fit(2.0, 1.0)));
        assert_eq!([Fit::through(&[]), Fit::through(&[(4.0, 1.0)])], [None, None]);
    }

    #[test]
    fn neither_term_is_negative() {
        assert_eq!(Fit::through(&[(1.0, 1.0), (3.0, 8.0)]), Some(fit(0.0, 2.5)));
        assert_eq!(Fit::through(&[(1.0, 3.0), (3.0, 1.0)]), Some(fit(2.0, 0.0)));
    }

    #[test]
    fn a_smaller_slope_overtakes_after_the_tie() {
        let cpu = fit(1.0, 0.5);
        assert_eq!(fit(11.0, 0.25).overtakes(cpu), Some(41));
        assert_eq!(fit(11.1, 0.25).overtakes(cpu), Some(41));
        assert_eq!([fit(0.0, 0.25), fit(0.0, 0.5)].map(|gpu| gpu.overtakes(cpu)), [Some(1); 2]);
        assert_eq!([fit(0.0, 0.75), fit(2.0, 0.5), cpu].map(|gpu| gpu.overtakes(cpu)), [None; 3]);
    }
}
