//! The deflated Sharpe ratio of Bailey and López de Prado (2014). Ratios here are daily, not yearly.

use std::f64::consts::{E, EULER_GAMMA, SQRT_2};

/// The count and variance of the trials' Sharpe ratios, by Welford's method.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Trials {
    pub count: u64,
    mean: f64,
    squares: f64,
}

impl Trials {
    pub fn add(&mut self, sharpe: f64) {
        self.count += 1;
        let deviation = sharpe - self.mean;
        self.mean += deviation / self.count as f64;
        self.squares += deviation * (sharpe - self.mean);
    }

    pub fn variance(&self) -> f64 {
        self.squares / (self.count.max(2) - 1) as f64
    }
}

/// The moments of the winner's daily returns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Returns {
    pub days: f64,
    pub sharpe: f64,
    pub skewness: f64,
    /// The kurtosis, which is 3 for a normal distribution.
    pub kurtosis: f64,
}

impl Returns {
    pub fn of(daily: &[f64]) -> Returns {
        let days = daily.len() as f64;
        let mean = daily.iter().sum::<f64>() / days;
        let [second, third, fourth] =
            [2.0, 3.0, 4.0].map(|power| daily.iter().map(|change| libm::pow(change - mean, power)).sum::<f64>() / days);
        let sharpe = mean / (second * days / (days - 1.0)).sqrt();
        Returns { days, sharpe, skewness: third / libm::pow(second, 1.5), kurtosis: fourth / (second * second) }
    }

    /// The probability that the true ratio is above `benchmark`.
    pub fn probability_above(&self, benchmark: f64) -> f64 {
        let Returns { days, sharpe, skewness, kurtosis } = *self;
        let spread = 1.0 - skewness * sharpe + (kurtosis - 1.0) / 4.0 * sharpe * sharpe;
        upper_tail((benchmark - sharpe) * ((days - 1.0) / spread.max(f64::EPSILON)).sqrt())
    }
}

/// The best ratio to expect from so many trials with no skill.
pub(super) fn expected_maximum(trials: u64, variance: f64) -> f64 {
    if trials < 2 {
        return 0.0;
    }
    let share = 1.0 / trials as f64;
    variance.sqrt() * ((1.0 - EULER_GAMMA) * upper_quantile(share) + EULER_GAMMA * upper_quantile(share / E))
}

/// The survival function of the standard normal distribution.
fn upper_tail(z: f64) -> f64 {
    libm::erfc(z / SQRT_2) / 2.0
}

/// The inverse of [`upper_tail`], by bisection.
fn upper_quantile(tail: f64) -> f64 {
    let (mut low, mut high) = (-40.0_f64, 40.0);
    for _ in 0..64 {
        let middle = low.midpoint(high);
        if upper_tail(middle) > tail { low = middle } else { high = middle }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A yearly Sharpe of 2.5 over five years of 250 days, found among trials whose yearly ratios have variance 1/2.
    #[test]
    fn the_worked_example_of_the_paper() {
        let returns = Returns { days: 1250.0, sharpe: 2.5 / 250f64.sqrt(), skewness: -3.0, kurtosis: 10.0 };
        let luck = |trials| expected_maximum(trials, 0.5 / 250.0);
        let normal = Returns { skewness: 0.0, kurtosis: 3.0, ..returns };
        let figures = [
            luck(100),
            returns.probability_above(luck(100)),
            returns.probability_above(luck(46)),
            normal.probability_above(luck(88)),
        ];
        assert_eq!(figures.map(|figure| format!("{figure:.4}")), ["0.1132", "0.9004", "0.9505", "0.9505"]);
    }
}
