//! What is mended with a notice, and what is refused with a place and a cause.

use super::{CLEAN, HEADER, fixture, load, load_all, refused, show};

fn edited(old: &str, new: &str) -> String {
    assert!(CLEAN.contains(old));
    format!("{HEADER}{}", CLEAN.replacen(old, new, 1))
}

#[test]
fn a_clean_file_has_no_notice() {
    assert!(load(&edited("", ""), &[]).notices.is_empty());
}

#[test]
fn harmless_faults_get_one_line() {
    let [first, second, third] = CLEAN.lines().collect::<Vec<_>>()[..] else { unreachable!() };
    for (rows, notice) in [
        (
            format!("{first}\n\n,,,,,\n2024-01-31 00:00:00,,,,,0\n{second}\n{third}\n\n"),
            "a: dropped 3 rows with no prices",
        ),
        (format!("{third}\n{second}\n{first}\n"), "a: the rows run newest first, and were reversed"),
        (format!("{first}\n{third}\n{second}\n"), "a:4: the rows are out of order here, and were sorted"),
        (format!("{CLEAN}{third}\n"), "a:5: dropped 1 identical repeat, the first of them here"),
        (format!("{first}\n{HEADER}{second}\n{third}\n"), "a: passed over 1 line of comments or repeated headers"),
        (format!("{CLEAN}Source: a site\n"), "a: passed over the footer from line 5: `Source: a site`"),
    ] {
        let loaded = load(&format!("{HEADER}{rows}"), &[]);
        assert_eq!((show(&loaded.bars).as_str(), &loaded.notices[..]), (CLEAN, &[notice.to_string()][..]));
    }
}

#[test]
fn rows_may_leave_out_the_volume_at_their_end() {
    let rows = "2024-01-02,10,12,9,11\n2024-01-03,11,13,10,12,700\n2024-01-04,12,13,10,12\n";
    let json = r#"[["2024-01-02",10,12,9,11],["2024-01-03",11,13,10,12,700],["2024-01-04",12,13,10,12]]"#;
    let listed = ["columns=time,open,high,low,close,volume"];
    for (text, flags) in [(&*format!("{HEADER}{rows}"), &[][..]), (rows, &[]), (rows, &listed), (json, &[])] {
        let expected = "2024-01-02 00:00:00,10,12,9,11,NaN\n2024-01-03 00:00:00,11,13,10,12,700\n\
                        2024-01-04 00:00:00,12,13,10,12,NaN\n";
        assert_eq!(show(&load(text, flags).bars), expected, "{text}");
    }
    assert_eq!(
        load(rows, &[]).notices,
        ["a: took the fields that 2 rows left out at the end as missing, first at line 1"]
    );
    refused(format!("{HEADER}2024-01-02,10,12,9\n{CLEAN}"), &[], &["a:2: the row is cut short"]);
}

#[test]
fn a_short_row_that_has_lost_more_than_its_volume_is_refused() {
    let file = |rows: &[&str]| {
        rows.iter()
            .zip(10..)
            .fold("Date,Close,Volume".to_string(), |text, (row, day)| format!("{text}\n2024-01-{day},{row}"))
    };
    for (rows, line) in [
        (&["50,2500", "2510", "51,2600"][..], 3),
        (&["50,2500", "2510", "2520", "51,2600"], 3),
        (&["2510", "51,2600"], 2),
        (&["50", "51", "2510", "52"], 4),
        (&["151.5", "152.5", "15"], 4),
        (&["151.5,400", "152.5,500", "15"], 4),
    ] {
        refused(file(rows) + "\n", &[], &[&format!("a:{line}: the row seems damaged")]);
    }
    refused(file(&["151.5", "152.5,500", "152"]), &[], &["a:4: the row is cut short"]);
    assert_eq!(load(&file(&["400,9", "404", "101", "102"]), &[]).bars.close, [400.0, 404.0, 101.0, 102.0]);
    let adjusted = "Date,Close,Adj Close,Volume\n2024-01-02,11,10,500\n2024-01-03,11,600\n";
    refused(adjusted, &["adjust"], &["a:3: the row seems damaged"]);
}

#[test]
fn a_close_just_outside_its_bar_widens_the_bar() {
    let loaded = load(&edited("1190,1195", "1195.01,1195"), &[]);
    assert_eq!(loaded.bars.low(), [1198.0, 1195.0, 1180.25]);
    assert!(loaded.notices[0].ends_with("first at line 3"), "{:?}", loaded.notices);
}

#[test]
fn a_bad_row_is_named_under_any_line_end() {
    for (old, new, expected) in [
        ("1220.75,1190", "1190,1220.75", "a:3: the high, 1190, is below the low, 1220.75"),
        ("1190,1195", "1190,11950", "a:3: the close, 11950, is outside"),
        ("1190,1195", "1190,", "a:3: the close is missing"),
        ("1220.75", "inf", "a:3: the high is infinite"),
        ("1220.75", "#VALUE!", "a:3: `#VALUE!` in `high` is not a number"),
        ("1220.75", "\"1220,75\"", "a:3: `1220,75` in `high` has another decimal mark"),
        ("1220.75", "1,220.75", "a:3: the row has 7 fields"),
        ("1220.75", "\"1220.75", "a:3: a quote is opened"),
        ("01-31", "01-30", "a:3: 2024-01-30 13:30:00 comes twice, with a close of 1195 here and 1210.25 at a:2"),
        ("01-31", "01-32", "a:3: `2024-01-32 13:30:00` in `time` is not a time"),
        ("2024-01-30 13:30:00", "yesterday", "a:2: `yesterday` in `time` is not a time"),
        ("2024-01-31 13:30:00", "yesterday", "a:3: `yesterday` in `time` is not a time"),
        ("2024-02-01 13:30:00", "", "a:4: the row has prices but no time"),
        ("\n2024-02-01", "\n\n\n2024-02-30", "a:6: `2024-02-30"),
        ("0.25,1200,3500\n", "", "a:4: the row is cut short"),
        ("00,3500\n", "", "a:4: the row is cut short"),
    ] {
        for end in ["\n", "\r\n", "\r"] {
            refused(edited(old, new).replace('\n', end), &[], &[expected, "\nhint: "]);
        }
    }
    refused("time,close\n2024-01-30,1210.25\n2024-01-31,11", &[], &["a:3: the last row seems cut short"]);
    refused(CLEAN.replacen("2024-01-30 13:30:00", "x", 1), &[], &["a:1: `x`"]);
}

#[test]
fn a_lone_mark_before_three_digits_needs_proof() {
    let closes = |text: &str, flags: &[&str]| load(text, flags).bars.close;
    for (text, point, comma) in
        [("date;close\n2024-01-30;1,234\n", 1234.0, 1.234), ("date;close\n2024-01-30;1.234\n", 1.234, 1234.0)]
    {
        refused(text, &[], &["a:2:", "--decimal"]);
        assert_eq!([closes(text, &["decimal=point"])[0], closes(text, &["decimal=comma"])[0]], [point, comma]);
    }
    assert_eq!(closes("date;close\n2024-01-30;1,234\n2024-01-31;1,25\n", &[]), [1.234, 1.25]);
    assert_eq!(closes("date;close\n2024-01-30;1.234\n2024-01-31;998,5\n", &[]), [1234.0, 998.5]);
    assert_eq!(closes("date,close\n2024-01-30,1.234\n", &[]), [1.234]);
    assert_eq!(closes("date,close\n2024-01-30,\"1,23,456.5\"\n2024-01-31,(37.63)\n", &[]), [123_456.5, -37.63]);
}

#[test]
fn an_unknown_layout_asks_for_the_columns() {
    refused(format!("a,b,x,y,z,w\n{CLEAN}"), &[], &["a:1:", "`a`, `b`, `x`", "--columns"]);
    refused("2024-01-30,1,2\n", &[], &["a:1:", "no header", "--columns"]);
    refused("2024-01-30,1,9,5,3\n2024-01-31,9,1,3,5\n", &[], &["which price is which"]);
    refused(edited("", ""), &["columns=close=Lst"], &["`Lst`", "`volume`"]);
}

#[test]
fn several_symbols_are_refused() {
    refused("date,symbol,close\n2024-01-30,A,1\n2024-01-31,B,2\n", &[], &["a:3:", "several symbols"]);
    refused("Price,Close,Close\nTicker,A,B\nDate,,\n2024-01-30,1,2\n", &[], &["a:1:", "several symbols"]);
    refused("Date,Close_A,Close_B\n2024-01-30,1,2\n", &[], &["a:1:", "several symbols"]);
    refused(r#"{"bars":{"A":[{"t":1706621400,"c":1}],"B":[{"t":1706621400,"c":2}]}}"#, &[], &["`bars.A`, `bars.B`"]);
    let files: [&[u8]; 2] = [b"date,symbol,close\n2024-01-30,A,1\n", b"date,symbol,close\n2024-01-31,B,2\n"];
    assert!(load_all(&files, &[]).unwrap_err().starts_with("b: it holds `B`, but a holds `A`"));
    assert_eq!(load_all(&files, &["columns=symbol=-"]).unwrap().bars.close, [1.0, 2.0]);
}

#[test]
fn what_is_not_bars_is_named() {
    refused("", &[], &["a: the file is empty"]);
    refused(HEADER, &[], &["a:1: no bars follow the header"]);
    refused("<!DOCTYPE html><title>Not found</title>", &[], &["a web page"]);
    refused(r#"{"error":"too many requests"}"#, &[], &["too many requests"]);
    refused("[[1706621400,1],\n[17067", &[], &["a:2: the JSON is cut short"]);
    refused("[[1706621400,1],[1706707800]]", &[], &["a, row 2:"]);
    for name in ["bars.csv.gz", "months.zip", "epoch.feather", "zoned_index.parquet"] {
        let bytes = std::fs::read(fixture(name)).unwrap();
        refused(&bytes[..bytes.len() - 20], &[], &["cut short"]);
    }
}

#[test]
fn a_parquet_column_at_a_negative_position_is_refused() {
    let mut bytes = std::fs::read(fixture("zoned_index.parquet")).unwrap();
    // The sign of a number in the footer.
    bytes[554] |= 1;
    refused(bytes, &[], &["negative position or size"]);
}

#[test]
fn json_under_a_comment_is_called_json() {
    for start in ["// exported today\n", "```json\n", "/* bars */\r\n\n"] {
        refused(format!("{start}[\n{{\n\"t\": 1706621400,\n\"c\": 1\n}}\n]"), &[], &["a:1:", "JSON has no comments"]);
    }
}

#[test]
fn limits_are_refused() {
    // Each copy unpacks to 1 MiB.
    refused(std::fs::read(fixture("spaces.gz")).unwrap().repeat(40), &[], &["more than the limit"]);
    // It is stopped there, long before the damage at its end.
    let bomb = [std::fs::read(fixture("spaces.gz")).unwrap().repeat(40), vec![b'x'; 1 << 20]].concat();
    refused(bomb, &[], &["more than the limit"]);
    refused("1,".repeat(600_000), &[], &["a:1:", "limit of 1 MiB"]);
    refused("1,".repeat(20_000), &[], &["a:1:", "limit of 10000 columns"]);
    refused("[".repeat(100_000), &[], &["recursion limit"]);
}
