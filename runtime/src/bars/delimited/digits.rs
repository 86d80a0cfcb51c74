//! Quick readers for the commonest spellings of a field. Each looks at a window of text that starts with the field,
//! and gives `None` for whatever it is not sure of.

use crate::bars::stamp::{Digits, HOUR, MINUTE, SECOND};

const POWERS: [i64; 17] = {
    let (mut powers, mut at) = ([1; 17], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};
/// All are exact.
const FLOAT_POWERS: [f64; 17] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16];

/// Appends the digits from `at` on to `value`, and stops at `end`. The value wraps after 19 digits.
#[inline(always)]
fn one_by_one(text: &[u8; 32], mut at: usize, end: usize, mut value: u64) -> (u64, usize) {
    while at < end && text[at].is_ascii_digit() {
        value = value.wrapping_mul(10).wrapping_add(u64::from(text[at] - b'0'));
        at += 1;
    }
    (value, at)
}

/// The same, but it takes the first eight at once if it can.
#[inline(always)]
fn many(text: &[u8; 32], at: usize, end: usize, value: u64) -> Option<(u64, usize)> {
    let digits = u64::from_le_bytes(*text[at..].first_chunk()?) ^ 0x3030_3030_3030_3030;
    if (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080 != 0 {
        return Some(one_by_one(text, at, end, value));
    }
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    let eight = fours.wrapping_mul(1 + (10_000 << 32)) >> 32;
    Some(one_by_one(text, at + 8, end, value * 100_000_000 + eight))
}

/// Up to 19 digits, and how many there are.
#[inline(always)]
pub fn whole(text: &[u8; 32]) -> Option<(i64, usize)> {
    let (value, length) = many(text, 0, 19, 0).filter(|&(_, length)| length > 0)?;
    Some((value.try_into().ok()?, length))
}

/// The float nearest to up to 10 digits and up to 16 decimals, and their length. The caller must see that the field
/// ends there.
#[inline(always)]
pub fn decimal(text: &[u8; 32], mark: u8) -> Option<(f64, usize)> {
    let (whole, before) = one_by_one(text, 0, 10, 0);
    if before == 0 {
        return None;
    } else if text[before] != mark {
        return Some((exactly(whole), before));
    }
    let (digits, length) = many(text, before + 1, before + 17, whole)?;
    let decimals = length - before - 1;
    // Fifteen digits are exact as a float, so the division is the only rounding.
    let value = match length {
        ..=16 => exactly(digits) / FLOAT_POWERS[decimals],
        17..=19 => corrected(digits as f64 / FLOAT_POWERS[decimals], digits, decimals)?,
        _ => return None,
    };
    Some((value, length))
}

/// Converts a number under 2^52. On x86 a cast would wait for the last division, whose register it half overwrites.
#[inline(always)]
fn exactly(number: u64) -> f64 {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    f64::from_bits(TWO_TO_52.to_bits() | number) - TWO_TO_52
}

/// The float nearest to `digits / 10^decimals`, from one that two roundings have left within two last places of it.
///
/// With that float as `significand / 2^shift`, the error in last places is
/// `(digits * 2^shift - significand * 10^decimals) / 10^decimals`. The numerator is small, so it is right although
/// its terms wrap. Ties, and floats next to a power of two, where places change size, are left to others.
#[inline(always)]
fn corrected(near: f64, digits: u64, decimals: usize) -> Option<f64> {
    let (bits, power) = (near.to_bits(), POWERS[decimals]);
    let (fraction, shift) = (bits & ((1 << 52) - 1), 1075u32.wrapping_sub((bits >> 52) as u32));
    let error = digits.unbounded_shl(shift).wrapping_sub((fraction | 1 << 52).wrapping_mul(power as u64)) as i64;
    let step = i64::from(error > power / 2) - i64::from(error < -power / 2);
    let is_nearest = (error - step * power).unsigned_abs() < power as u64 / 2;
    (is_nearest && fraction > 1).then(|| f64::from_bits(bits.wrapping_add_signed(step)))
}

/// The last time that was read in full. Most of the next ones differ from it only in the digits of the time of day.
pub struct Template {
    text: [u128; 2],
    /// All ones in the bytes that must be the same, of which the last ends the field.
    mask: [u128; 2],
    digits: Digits,
    pub length: usize,
    /// What the time would be if those digits were zeros.
    base: i64,
}

impl Template {
    pub const NONE: Template = Template {
        text: [1, 0],
        mask: [0, 0],
        digits: Digits { hour: 0, minute: 0, second: None },
        length: 0,
        base: 0,
    };

    pub fn new(text: &[u8; 32], length: usize, digits: Digits, ms: i64) -> Option<Self> {
        let mut mask = [0; 32];
        mask.get_mut(..=length)?.fill(0xff);
        for at in [digits.hour, digits.minute].into_iter().chain(digits.second) {
            mask.get_mut(at..at + 2)?.fill(0);
        }
        let (mask, words) = (halves(&mask), halves(text));
        Some(Template {
            text: [words[0] & mask[0], words[1] & mask[1]],
            mask,
            digits,
            length,
            base: ms - time_of_day(text, digits)?,
        })
    }

    #[inline]
    pub fn read(&self, text: &[u8; 32]) -> Option<i64> {
        let words = halves(text);
        let is_alike = (words[0] & self.mask[0] == self.text[0]) & (words[1] & self.mask[1] == self.text[1]);
        is_alike.then(|| Some(self.base + time_of_day(text, self.digits)?))?
    }
}

#[inline]
fn halves(bytes: &[u8; 32]) -> [u128; 2] {
    bytemuck::cast(*bytes)
}

#[inline]
fn time_of_day(text: &[u8; 32], digits: Digits) -> Option<i64> {
    let pair = |at: usize, limit| {
        let (tens, ones) =
            (i64::from(text[at % 32].wrapping_sub(b'0')), i64::from(text[(at + 1) % 32].wrapping_sub(b'0')));
        (ones < 10 && tens * 10 + ones < limit).then_some(tens * 10 + ones)
    };
    let second = digits.second.map_or(Some(0), |at| pair(at, 60))?;
    Some(pair(digits.hour, 24)? * HOUR + pair(digits.minute, 60)? * MINUTE + second * SECOND)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::decimal;

    #[test]
    fn decimals_have_the_bits_that_the_standard_parser_gives() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let mut taken = 0;
        for round in 0..100_000 {
            // Powers of two, and the points half way between floats, are the hard cases.
            let scale = 2f64.powi(random.random_range(-12..33));
            let value = if round % 4 == 0 {
                scale * (1.0 + random.random_range(-4e-16..4e-16))
            } else {
                scale * random.random::<f64>()
            };
            let mut text = format!("{value:.0$}", random.random_range(0..19)).into_bytes();
            *text.last_mut().unwrap() = random.random_range(b'0'..=b'9');
            let mut window = [b','; 32];
            window[..text.len()].copy_from_slice(&text);
            if let Some((read, _)) = decimal(&window, b'.').filter(|&(_, length)| length == text.len()) {
                let text = str::from_utf8(&text).unwrap();
                assert_eq!(read, text.parse::<f64>().unwrap(), "{text}");
                taken += 1;
            }
        }
        assert!(taken > 60_000, "{taken}");
    }
}
