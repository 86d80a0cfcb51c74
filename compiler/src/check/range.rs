//! Expands `from..to` in exact decimal arithmetic, so that `0.1..0.3 step 0.1` ends at 0.3.

/// The limit on the values of one param.
pub(super) const MAX_VALUES: usize = 10_000_000;

pub(super) enum RangeError {
    TooMany,
    /// The numbers need more than about 30 digits between them.
    TooFine,
}

/// Converts `numbers` to whole multiples of one power of ten, and returns them with that power.
fn common_scale<const N: usize>(numbers: [f64; N]) -> Result<([i128; N], i32), RangeError> {
    // The shortest decimal that reads back as the number is the one that was typed.
    let decimals = numbers.map(|number| {
        let text = format!("{number:e}");
        let (digits, exponent) = text.split_once('e').unwrap_or_default();
        let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        (digits.replace('.', "").parse::<i128>().unwrap_or(0), exponent.parse().unwrap_or(0) - places)
    });
    let power = decimals.iter().filter(|(digits, _)| *digits != 0).map(|&(_, power)| power).min().unwrap_or(0);
    let mut scaled = [0; N];
    for (scaled, (digits, own_power)) in scaled.iter_mut().zip(decimals).filter(|(_, (digits, _))| *digits != 0) {
        let product = 10_i128.checked_pow((own_power - power) as u32).and_then(|scale| digits.checked_mul(scale));
        *scaled = product.filter(|product| product.abs() < 10_i128.pow(30)).ok_or(RangeError::TooFine)?;
    }
    Ok((scaled, power))
}

/// Returns the number nearest to `digits * 10^power / divisor`.
fn nearest(digits: i128, power: i32, divisor: i128) -> f64 {
    let exact = |n: i128| (n.abs() <= 1 << 53).then_some(n as i64 as f64);
    let scaled = |n: i128, power: i32| exact(n.checked_mul(10_i128.checked_pow(power.max(0) as u32)?)?);
    if let Some((above, below)) = scaled(digits, power).zip(scaled(divisor, -power)) {
        return above / below;
    }
    let sign = if digits < 0 { "-" } else { "" };
    let whole = digits.abs() / divisor;
    let rest = digits.abs() % divisor;
    format!("{sign}{whole}.{:030}e{power}", rest * 10_i128.pow(30) / divisor).parse().unwrap_or(f64::NAN)
}

/// Expands a range with a `step`. It needs `from <= to` and `step > 0`.
pub(super) fn stepped(from: f64, to: f64, step: f64) -> Result<Vec<f64>, RangeError> {
    if (to - from) / step > 2.0 * MAX_VALUES as f64 {
        return Err(RangeError::TooMany);
    }
    let ([from, to, step], power) = common_scale([from, to, step])?;
    let steps = (to - from) / step;
    if steps >= MAX_VALUES as i128 {
        return Err(RangeError::TooMany);
    }
    Ok((0..=steps).map(|index| nearest(from + index * step, power, 1)).collect())
}

/// Expands a range with a `count`, which is a whole number of 2 or more. It needs `from <= to`. With `is_whole` the
/// values are rounded.
pub(super) fn counted(from: f64, to: f64, count: f64, is_whole: bool) -> Result<Vec<f64>, RangeError> {
    if count > MAX_VALUES as f64 {
        return Err(RangeError::TooMany);
    }
    let gaps = count as i128 - 1;
    let ([from, to, _], power) = common_scale([from, to, if is_whole { 1.0 } else { 0.0 }])?;
    let value = |index: i128| {
        let times_gaps = from * gaps + (to - from) * index;
        if !is_whole {
            return nearest(times_gaps, power, gaps);
        }
        let floor = times_gaps.div_euclid(gaps);
        let twice_rest = 2 * times_gaps.rem_euclid(gaps);
        nearest(floor + i128::from(twice_rest > gaps || (twice_rest == gaps && floor % 2 != 0)), power, 1)
    };
    let mut values: Vec<f64> = (0..=gaps).map(value).collect();
    values.dedup();
    Ok(values)
}
