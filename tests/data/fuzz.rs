//! Damaged files give sound bars or a message, never a panic. `STRATC_FUZZ_ROUNDS` runs more of them.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use stratc_data::bars::Bars;
use stratc_data::bars::survey::Survey;

use super::{fixture, layouts, load_all};

const PIECES: &[&str] = &[
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\r",
    "\"",
    "-",
    ":",
    ".",
    "/",
    "#",
    "[",
    "]",
    "{",
    "}",
    "0",
    "9",
    "e",
    "T",
    "é",
    "年",
    "\0",
    "\u{feff}",
    "NaN",
    "inf",
    "1e999",
    "null",
    "[]",
    "{}",
    "close",
    "99999999999999999999",
    "-9223372036854775808",
    "+99:99",
];
const FLAGS: &[&str] = &[
    "data-timezone=America/Sao_Paulo",
    "date-format=excel",
    "date-format=ns",
    "date-format=ymd",
    "date-format=%Y%m%d %H%M%S",
    "decimal=comma",
    "columns=date,time,close",
    "columns=close=2,time=1,symbol=3",
    "input=open",
    "adjust",
    "stamped=end",
    "resample-ms=60000",
];

fn mutate(bytes: &mut Vec<u8>, random: &mut ChaCha8Rng) {
    let start = random.random_range(0..=bytes.len());
    let end = bytes.len().min(start + random.random_range(0..12));
    let piece = PIECES.choose(random).unwrap().bytes();
    match random.random_range(0..12) {
        0 => bytes.truncate(start),
        1..3 => drop(bytes.drain(start..end)),
        3 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
        4..7 => drop(bytes.splice(start..end, piece)),
        7..9 => drop(bytes.splice(start..start, piece)),
        _ => bytes[start..end].iter_mut().take(1).for_each(|byte| *byte = random.random()),
    }
}

fn assert_sound(bars: &Bars) {
    assert!(!bars.is_empty() && bars.time.is_sorted_by(|before, after| before < after));
    for i in 0..bars.len() {
        let range = bars.low()[i]..=bars.high()[i];
        assert!(range.start().is_finite() && range.end().is_finite());
        assert!(range.contains(&bars.open()[i]) && range.contains(&bars.close[i]));
    }
    for values in bars.volume.iter().chain(bars.extras.iter().map(|(_, values)| values)) {
        assert!(values.len() == bars.len() && !values.iter().any(|value| value.is_infinite()));
    }
    assert_eq!(Survey::of(bars).bar_length.is_some(), bars.len() > 1);
}

#[test]
fn mutated_files_give_sound_bars_or_a_message() {
    let rounds = std::env::var("STRATC_FUZZ_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap());
    let mut samples: Vec<_> = layouts::samples().into_iter().map(String::into_bytes).collect();
    samples.extend(layouts::BINARY.map(|name| std::fs::read(fixture(name)).unwrap()));
    let mut read = 0;
    for seed in 0..rounds {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut bytes = samples.choose(&mut random).unwrap().clone();
        (0..random.random_range(1..4)).for_each(|_| mutate(&mut bytes, &mut random));
        let flags: Vec<_> = FLAGS.iter().copied().filter(|_| random.random_ratio(1, 20)).collect();
        let outcome = std::panic::catch_unwind(|| match load_all(&[&bytes], &flags) {
            Ok(loaded) => {
                assert_sound(&loaded.bars);
                1
            }
            Err(message) => {
                assert!(message.starts_with('a') && message.contains("\nhint: "), "{message}");
                0
            }
        });
        read += outcome.unwrap_or_else(|_| panic!("seed {seed}, {flags:?}: {}", bytes.escape_ascii()));
    }
    assert!(read > rounds / 20, "only {read} were read");
}
