//! Workbooks, codecs and the types of binary files.

use super::{CLEAN, fixture, load_all, refused, show};

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

/// Sets two bytes in each header of a zip: at `local` in a member's own, and two further on in the directory's.
fn patched_zip(name: &str, local: usize, value: u16) -> Vec<u8> {
    let mut bytes = bytes(name);
    for at in 0..bytes.len() - 4 {
        let field = match &bytes[at..at + 4] {
            b"PK\x03\x04" => at + local,
            b"PK\x01\x02" => at + local + 2,
            _ => continue,
        };
        bytes[field..field + 2].copy_from_slice(&value.to_le_bytes());
    }
    bytes
}

#[test]
fn a_32_bit_price_is_its_shortest_decimal() {
    for name in ["periods.parquet", "tokyo_days.feather"] {
        assert_eq!(load_all(&[&bytes(name)], &[]).unwrap().bars.close, [10.1, 0.3, 1234.56]);
    }
}

#[test]
fn one_of_several_sheets_is_picked_by_name() {
    let book = bytes("sheets.xlsx");
    refused(&book, &[], &["several sheets hold bars: `AAA`, `BBB`, `CCC`", "--sheet"]);
    // This workbook counts its days from 1904.
    let picked = load_all(&[&book], &["sheet=bbb"]).unwrap();
    assert_eq!(show(&picked.bars), "2024-01-30 00:00:00,1,1,1,1,\n2024-01-31 00:00:00,2.5,2.5,2.5,2.5,\n");
    refused(&book, &["sheet=CCC"], &["a[CCC]:3: `oops` in `Close` is not a number"]);
    refused(&book, &["sheet=DDD"], &["no sheet is named `DDD`", "`AAA`"]);
}

#[test]
fn a_workbook_is_held_to_the_limit_of_an_archive() {
    refused(bytes("bomb.xlsx"), &[], &["more than the limit"]);
    // The same, with each size declared as under 64 KiB.
    refused(patched_zip("bomb.xlsx", 24, 0), &[], &["larger than its declared"]);
    let book = bytes("bars.xlsx");
    refused(&book[..book.len() / 2], &[], &["cut short"]);
}

#[test]
fn a_panic_in_a_decoder_is_shown_only_as_an_error() {
    let folder = crate::cli::folder::Folder::new();
    let mut book = bytes("bars.xls");
    book[1556] = 0;
    folder.write("damaged.xls", book);
    let (_, errors) = folder.exits(2, "data damaged.xls");
    assert!(errors.contains("its structure is not valid") && !errors.contains("panicked"), "{errors}");
}

#[test]
fn a_sound_archive_is_not_called_damaged() {
    let padded = [bytes("bars.csv.gz"), vec![0; 512]].concat();
    assert_eq!(show(&load_all(&[&padded], &[]).unwrap().bars), CLEAN);
    // A short stream of Deflate is also one of Deflate64.
    assert_eq!(show(&load_all(&[&patched_zip("months.zip", 8, 9)], &[]).unwrap().bars), CLEAN);
    refused(patched_zip("bzip2.zip", 8, 98), &[], &["it uses PPMd compression", "unpack it yourself"]);
    refused(patched_zip("bzip2.zip", 6, 1), &[], &["it uses a password"]);
    refused("PARE....", &[], &["an encrypted Parquet file"]);
}
