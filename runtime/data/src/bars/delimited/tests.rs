//! The fast reader and the careful one must give the same bars.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::bars::{ReadOptions, Wanted, format_time};

/// Whether the fast reader took the text. If it did, its rows with prices are the careful reader's, bit for bit.
fn agree(text: &[u8]) -> bool {
    let options = ReadOptions::default();
    let wanted = Wanted { volume: true, ..Wanted::default() };
    let settings = Settings::new(&options, &wanted).unwrap();
    let source = ByteSource::memory("bars.csv".into(), text.into());
    let Ok((file, layout, mark)) = understand(&source, text, &settings) else { return false };
    let level = if text.len().is_multiple_of(3) { Level::baseline() } else { Level::new() };
    let Some(columns) = plain::read(&source, &file.shape, &layout, mark, level) else { return false };
    let fast = columns.into_table(layout, Origin::lines("bars.csv", file.shape.first_line));
    let shown = String::from_utf8_lossy(text);
    let careful = file.read_carefully(understand(&source, text, &settings).unwrap().1, mark);
    let careful = careful.unwrap_or_else(|error| panic!("{error}\n{shown}"));
    let rows = |table: &Table| {
        let bars = &table.bars;
        let row = |i: usize| {
            let values = [
                bars.open()[i],
                bars.high()[i],
                bars.low()[i],
                bars.close[i],
                bars.volume.as_ref().map_or(0.0, |v| v[i]),
            ];
            (table.origin.place(i).number(), bars.time[i], values.map(f64::to_bits))
        };
        let priced: Vec<_> = (0..bars.len()).filter(|&i| !bars.close[i].is_nan()).map(row).collect();
        (bars.len() + table.empty_rows, table.is_local, table.symbol.clone(), priced)
    };
    assert_eq!(rows(&fast), rows(&careful), "{shown}");
    true
}

fn price(random: &mut ChaCha8Rng) -> String {
    let value = random.random_range(1.0..10.0) * 10f64.powi(random.random_range(-6..9));
    match random.random_range(0..40) {
        0 => format!("{value:e}"),
        1 => format!("-{value}"),
        2 => format!(" ${value:.2}"),
        3..10 => value.to_string(),
        _ => format!("{value:.0$}", random.random_range(0..12)),
    }
}

fn file(random: &mut ChaCha8Rng) -> String {
    type Spell = fn(i64, &str) -> String;
    let times: [(&str, Spell); 9] = [
        ("time", |_, iso| iso.into()),
        ("time", |_, iso| format!("{}T{}.250+05:30", &iso[..10], &iso[11..])),
        ("time", |_, iso| format!("{} America/New_York", iso.replace('-', ""))),
        ("time", |_, iso| iso.replace(['-', ':'], "")),
        ("time", |ms, _| ms.to_string()),
        ("time", |ms, _| format!("{ms}000000")),
        ("date|time", |_, iso| format!("{}|{}", iso[..10].replace('-', "."), &iso[11..16])),
        ("date|time", |_, iso| iso.replace(['-', ':'], "").replace(" 0", " ").replace(' ', "|")),
        ("time", |_, iso| format!("{}.{}.{} {}", &iso[8..10], &iso[5..7], &iso[..4], &iso[11..])),
    ];
    let (header, spell) = times.choose(random).unwrap();
    let (delimiter, mark) = *[(",", "."), ("\t", "."), (";", "."), (";", ",")].choose(random).unwrap();
    let end = *["\n", "\r\n"].choose(random).unwrap();
    let mut text = format!("A title{end}ticker|{header}|open|high|low|note|close|volume");
    let quotes = *["", "", "\""].choose(random).unwrap();
    let mut ms = 1_706_650_000_000;
    for _ in 0..random.random_range(2..150) {
        ms += random.random_range(60..5_000) * 1000;
        let [open, high, low, close, volume] = [(); 5].map(|()| price(random).replace('.', mark));
        let volume = if random.random_ratio(1, 20) { "" } else { &volume };
        let note = "é and a few more words".chars().take(random.random_range(0..20)).collect::<String>();
        text += &end.repeat(1 + usize::from(random.random_ratio(1, 50)));
        let row = format!("ABC|{}|{open}|{high}|{low}|{note}|{close}|{volume}", spell(ms, &format_time(ms)));
        text += &format!("{quotes}{}{quotes}", row.replace('|', &format!("{quotes}|{quotes}")));
    }
    text.replace('|', delimiter) + &end.repeat(random.random_range(0..3))
}

#[test]
fn plain_files_take_the_fast_way_to_the_same_bars() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..40 {
        let text = file(&mut random);
        assert!(agree(text.as_bytes()), "{text}");
    }
}

#[test]
fn the_fast_reader_accepts_nothing_that_the_careful_one_reads_otherwise() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let mut taken = 0;
    for _ in 0..120 {
        let mut text = file(&mut random).into_bytes();
        let at = random.random_range(0..text.len());
        text[at] = *b"0123456789.,;:-+e \t\r\n\"#x\xff".choose(&mut random).unwrap();
        taken += usize::from(agree(&text));
    }
    assert!((20..110).contains(&taken), "{taken}");
}

#[test]
fn lines_of_any_length_and_with_mixed_ends_take_the_fast_way() {
    // The long lines are where the count of lines is estimated, so the room for them runs out.
    let line = |row: usize| {
        let note = "x".repeat(if row % 400 < 3 { 3000 + row } else { row % 7 });
        format!("{},{row}.5,{note}{}", 1_706_650_000 + 60 * row, ["\n", "\r\n"][row / 50 % 2])
    };
    assert!(agree(format!("time,close,note\n{}", (0..1203).map(line).collect::<String>()).as_bytes()));
}
