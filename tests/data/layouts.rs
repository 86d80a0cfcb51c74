//! The same three bars, laid out as vendors and spreadsheets do.

use stratc_data::bars::{self, Column, Wanted};

use super::{CLEAN, HEADER, fixture, load, load_all, options, show};

/// Spells each bar by a template, in which `Y M D` are the date, `S` is the epoch, `O H L C V` are the values, and `N`
/// counts the rows. Each is written `{O}`.
fn rows(template: &str) -> Vec<String> {
    let row = |(n, line): (usize, &str)| {
        let cells: Vec<_> = line.split(',').collect();
        let epoch = (1_706_621_400 + n * 86_400).to_string();
        let parts = [
            &line[..4],
            &line[5..7],
            &line[8..10],
            &epoch,
            cells[1],
            cells[2],
            cells[3],
            cells[4],
            cells[5],
            &n.to_string(),
        ];
        "YMDSOHLCVN"
            .chars()
            .zip(parts)
            .fold(template.to_string(), |text, (key, part)| text.replace(&format!("{{{key}}}"), part))
    };
    CLEAN.lines().enumerate().map(row).collect()
}

/// Each is what comes before the rows, a row, and what comes after.
const DELIMITED: &[(&str, &str, &str)] = &[
    (
        "timestamp;timeOpen;timeHigh;open;high;low;close;volume\n",
        "{S}999;{Y}-{M}-{D}T13:30:00Z;{S};{O};{H};{L};{C};{V}",
        "",
    ),
    ("", "{S}000,{O},{H},{L},{C},{V},{S}999,99.5,7,1,2,0", ""),
    ("", "{S}000000,{O},{H},{L},{C},{V}", ""),
    ("", "{S},{O},{H},{L},{C},{C},{V},12", ""),
    ("", "{S},{L},{H},{O},{C},{V}", ""),
    ("", "{S}000,{O},{C},{H},{L},{V}", ""),
    ("", "{Y}{M}{D} 133000;{O};{H};{L};{C};{V}", ""),
    ("", "{Y}.{M}.{D},13:30,{O},{H},{L},{C},{V}", ""),
    ("", "ABC,{Y}{M}{D}1330,{O},{H},{L},{C},{V}", ""),
    (",0,1,2,3,4,5\n", "{N},{S}000,{O},{H},{L},{C},{V}", ""),
    ("open_time,open,high,low,close,volume,close_time,quote_volume\n", "{S}000,{O},{H},{L},{C},{V},{S}999,9", ""),
    (
        "https://example.com\nUnix,Date,Symbol,Open,High,Low,Close,Volume USDT,Volume ABC\n",
        "{S},{Y}-{M}-{D},ABC,{O},{H},{L},{C},9,{V}",
        "",
    ),
    (
        "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\n",
        "{Y}.{M}.{D}\t13:30:00\t{O}\t{H}\t{L}\t{C}\t{V}\t0",
        "",
    ),
    (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n",
        "A.US,5,{Y}{M}{D},133000,{O},{H},{L},{C},{V},0",
        "",
    ),
    (
        "Date,Time,Open,High,Low,Last,Volume\n",
        "{M}/{D}/{Y},1330,{O},{H},{L},{C},{V}",
        "Downloaded from a site as of 02-02-2024\n",
    ),
    (
        "Date,Close/Last,Volume,Open,High,Low\n",
        "{M}/{D}/{Y} 1:30 PM,${C},{V},${O},${H},${L}",
        "Total,3605.25,7500,,,\n",
    ),
    (
        "Date,Open,High,Low,Close,Adj Close,Volume\n",
        "{Y}-{M}-{D} 08:30:00-05:00,{O},{H},{L},{C},5,{V}",
        "2024-02-02 08:30:00-05:00,null,null,null,null,null,null\n",
    ),
    (
        "Price,Close,High,Low,Open,Volume\nTicker,A,A,A,A,A\nDatetime,,,,,\n",
        "{Y}-{M}-{D} 13:30:00+00:00,{C},{H},{L},{O},{V}",
        "",
    ),
    ("Ticker,A,A,A,A,A\nPrice,Open,High,Low,Close,Volume\n", "{Y}-{M}-{D} 13:30,{O},{H},{L},{C},{V}", ""),
    (",date,open,high,low,close,volume,average\n", "{N},{Y}{M}{D}  08:30:00 US/Eastern,{O},{H},{L},{C},{V},1", ""),
    (
        "time,open,high,low,close,Plot,Plot,High,Volume MA,Volume\n",
        "{Y}-{M}-{D}T22:30:00+09:00,{O},{H},{L},{C},NaN,,1,2,{V}",
        "",
    ),
    (
        "Index,ABC.Open,ABC.High,ABC.Low,ABC.Close,ABC.Volume,ABC.Adjusted\n",
        "{Y}-{M}-{D} 13:30,{O},{H},{L},{C},{V},1",
        "",
    ),
    ("ticker,volume,open,close,high,low,window_start\n", "A,{V},{O},{C},{H},{L},{S}000000000", ""),
    ("Data,Czas,Otwarcie,Najwyższy,Najniższy,Zamknięcie,Wolumen\n", "{Y}-{M}-{D},13:30:00,{O},{H},{L},{C},{V}", ""),
    ("日期,开盘,收盘,最高,最低,成交量\n", "{Y}年{M}月{D}日 13:30,{O},{C},{H},{L},{V}", ""),
    (
        "sep=;\nDate;Open (USD);High (USD);Low (USD);Close (USD);Volume;\n",
        "{D}/{M}/{Y} 13:30;{O};{H};{L};{C};{V};",
        ";;;;;;\n",
    ),
    (
        "# Exported 2024-02-02, 3 rows\n\nGmt time | Open | High | Low | Close | Volume\n",
        "{D}.{M}.{Y} 13:30:00.000 | {O} | {H} | {L} | {C} | {V}",
        "",
    ),
    ("date time  open high low close volume\n", "{Y}-{M}-{D} 13:30  {O} {H} {L}   {C} {V}", ""),
    (
        "\u{feff}\"Date\", \"Price\", \"Open\", \"High\", \"Low\", \"Vol.\", \"Change %\"\n",
        "\"{S}\", \"{C}\", \"{O}\", \"{H}\", \"{L}\", \"{V}\", \"1%\"",
        "",
    ),
];

const JSON: &[(&str, &str, &str)] = &[
    ("[", "[{S}000,{O},{H},{L},{C},{V}]", "]"),
    (
        r#"{"code":"0","result":{"list":["#,
        r#"["{S}000","{O}","{H}","{L}","{C}","{V}","9"]"#,
        r#"]},"time":1706800000000}"#,
    ),
    (r#"{"ticker":"A","results":["#, r#"{"v":{V},"vw":1,"o":{O},"c":{C},"h":{H},"l":{L},"t":{S}000,"n":3}"#, "]}"),
    (r#"{"bars":{"A":["#, r#"{"t":"{Y}-{M}-{D}T13:30:00Z","o":{O},"h":{H},"l":{L},"c":{C},"v":{V}}"#, "]}}"),
    (
        r#"{"candles":["#,
        r#"{"complete":true,"volume":{V},"time":"{S}.000","mid":{"o":"{O}","h":"{H}","l":"{L}","c":"{C}"}}"#,
        "]}",
    ),
    (
        r#"{"Meta":{"1. Symbol":"A"},"Series":{"#,
        r#""{Y}-{M}-{D} 13:30:00":{"1. open":"{O}","2. high":"{H}","3. low":"{L}","4. close":"{C}","5. volume":"{V}"}"#,
        "}}",
    ),
    (
        r#"{"columns":["close","low","high","open","volume"],"index":[1706621400000,1706707800000,1706794200000],"data":["#,
        "[{C},{L},{H},{O},{V}]",
        "]}",
    ),
];

pub const BINARY: [&str; 12] = [
    "zoned_index.parquet",
    "mixed_types.parquet",
    "brotli.parquet",
    "epoch.feather",
    "rare_types.feather",
    "bars.csv.gz",
    "months.zip",
    "bzip2.zip",
    "lzma.zip",
    "bars.xlsx",
    "bars.xls",
    "bars.ods",
];

pub fn samples() -> Vec<String> {
    let delimited = DELIMITED.iter().map(|(head, row, foot)| format!("{head}{}\n{foot}", rows(row).join("\n")));
    let json = JSON.iter().map(|(head, row, foot)| format!("{head}{}{foot}", rows(row).join(",")));
    let columns = |spell: &dyn Fn(&str) -> String| {
        let names = [("open", "{O}"), ("high", "{H}"), ("low", "{L}"), ("close", "{C}"), ("volume", "{V}")];
        names.map(|(name, key)| format!("\"{name}\":{}", spell(key))).join(",")
    };
    let list = |key: &str| format!("[{}]", rows(key).join(","));
    let others = [
        CLEAN.replace("2024-01-30 13:30:00", "1\u{a0}706\u{a0}621\u{a0}400").replace("2024-01-31 13:30:00", "1706707800").replace("2024-02-01 13:30:00", "1706794200"),
        format!("Volume,Open,Low,High,Close,Price\nA,A,A,A,A,Ticker\n,,,,,Date\n{}", rows("{V},{O},{L},{H},{C},{S}").join("\n")),
        rows(r#"{"date":"{Y}-{M}-{D}T13:30:00","open":{O},"high":{H},"low":{L},"close":{C},"volume":{V}}"#).join("\n"),
        format!(r#"{{"chart":[{{"meta":{{"ranges":["1d"]}},"timestamp":{},"quote":[{{{}}}]}}]}}"#, list("{S}"), columns(&list)),
        format!("{{{}}}", columns(&|key| format!("{{{}}}", rows(&format!("\"{{S}}000\":{key}")).join(",")))),
        "Datum;Zuletzt;Eröffn.;Hoch;Tief;Vol.\n01. Feb. 2024 13:30;1.200;1.195;1.205,5;1.180,25;3,5K\n\
         31. Januar 2024 13:30;1.195;1.210,25;1.220,75;1.190;2,50K\n30. Jan. 2024 13:30;1\u{a0}210,25 €;1.200,5;1.215;1.198;1,5K\n"
            .into(),
        "Date,Open,High,Low,Close,Volume\n\"Jan 30, 2024 1:30pm\",\"1,200.50\",\"1,215\",\"1,198\",\"1,210.25\",\"1,500\"\n\
         \"Jan 31, 2024 1:30pm\",1210.25,1220.75,1190,1195,0.0025M\n\"Feb 1, 2024 1:30pm\",1.195E+3,1205.5,1180.25,1200,3500\n"
            .into(),
    ];
    delimited.chain(json).chain(others).collect()
}

#[test]
fn every_layout_gives_the_same_bars_with_any_line_end() {
    for text in samples() {
        for end in ["\n", "\r\n", "\r"] {
            assert_eq!(show(&load(&text.replace('\n', end), &[]).bars), CLEAN, "{text}");
        }
    }
}

#[test]
fn binary_files_and_archives_give_the_same_bars() {
    let (options, wanted) = options(&[]);
    for name in BINARY {
        assert_eq!(show(&bars::read(&[fixture(name)], &options, &wanted).unwrap().bars), CLEAN, "{name}");
    }
}

#[test]
fn notes_beside_the_tables_of_an_archive_are_passed_over() {
    let notices = load_all(&[&std::fs::read(fixture("months.zip")).unwrap()], &[]).unwrap().notices;
    assert_eq!(notices, ["a: passed over `status.txt`"]);
}

#[test]
fn a_byte_order_mark_or_a_flag_gives_the_encoding() {
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(show(&load_all(&[&utf16], &[]).unwrap().bars), CLEAN);
    let latin = [b"Datum,Er\xf6ffnung,Hoch,Tief,Schluss,Volumen\n", CLEAN.as_bytes()].concat();
    assert_eq!(show(&load_all(&[&latin], &["encoding=windows-1252"]).unwrap().bars), CLEAN);
    super::refused(latin, &[], &["a:1:", "--encoding"]);
}

#[test]
fn columns_can_be_named_in_order_or_by_name() {
    let text = format!("when,p,q,r,s,u,w\n{}", rows("{S},9,{C},{O},{H},{L},{V}").join("\n"));
    assert_eq!(show(&load(&text, &["columns=time,-,close,open,high,low,volume"]).bars), CLEAN);
    assert_eq!(show(&load(&text, &["columns=time=when,close=3,open=R,high=s,low=u,volume=w"]).bars), CLEAN);

    let quotes = format!(
        "time,BidOpen,BidHigh,BidLow,BidClose,AskOpen,AskHigh,AskLow,AskClose,Vol\n{}",
        rows("{S},1,1,1,1,{O},{H},{L},{C},{V}").join("\n")
    );
    super::refused(&quotes, &[], &["`BidClose` (column 5)", "`AskClose` (column 9)"]);
    assert_eq!(show(&load(&quotes, &["columns=close=AskClose"]).bars), CLEAN);

    let adjusted = "Date,Open,High,Low,Close,Adj Close\n2024-01-30,10,11,9,10,5\n";
    super::refused(adjusted, &["columns=close=Adj Close"], &["a:2:", "outside", "open=-,high=-,low=-"]);
    assert_eq!(
        show(&load(adjusted, &["columns=close=Adj Close,open=-,high=-,low=-"]).bars),
        "2024-01-30 00:00:00,5,5,5,5,\n"
    );
}

#[test]
fn other_columns_are_read_only_as_inputs() {
    let text = "time,close,rolling_high,Funding Rate,note\n2024-01-30,5,9,0.09%,x\n2024-01-31,6,inf,,y\n";
    let loaded = load(text, &["input=funding_rate", "input=rolling_high", "input=close"]);
    assert!(loaded.bars.high.is_none());
    let expected = r#"[("funding_rate", [0.0009, NaN]), ("rolling_high", [9.0, NaN]), ("close", [5.0, 6.0])]"#;
    assert_eq!(format!("{:?}", loaded.bars.extras), expected);
    assert_eq!(loaded.notices, ["a: 1 infinite value in `rolling_high` read as missing"]);
    super::refused(text, &["input=score"], &["`score`", "`rolling_high`, `Funding Rate`, `note`"]);
    super::refused(text, &["input=note"], &["a:2: `x` in `note` is not a number"]);
}

#[test]
fn an_open_with_no_range_makes_one() {
    assert_eq!(show(&load("date,open,close\n2024-01-30,7,5\n", &[]).bars), "2024-01-30 00:00:00,7,7,5,5,\n");
}

#[test]
fn files_are_joined_in_time_order() {
    let lines: Vec<_> = CLEAN.lines().collect();
    let (late, early) = (format!("{HEADER}{}\n{}\n", lines[1], lines[2]), format!("{}\n{}\n", lines[1], lines[0]));
    let loaded = load_all(&[late.as_bytes(), early.as_bytes()], &[]).unwrap();
    assert_eq!(show(&loaded.bars), CLEAN);
    assert_eq!(
        loaded.notices,
        ["b: the rows run newest first, and were reversed", "b:1: dropped 1 identical repeat, the first of them here"]
    );
}

#[test]
fn columns_in_memory_are_treated_as_a_file_is() {
    let frame = |time: Column| vec![("Close".into(), Column::Numbers(vec![2.0, f64::NAN, 1.0])), ("Date".into(), time)];
    let expected = "2024-01-30 13:30:00,1,1,1,1,\n2024-02-01 13:30:00,2,2,2,2,\n";
    for time in [
        Column::Time(vec![1_706_794_200_000, 1_706_707_800_000, 1_706_621_400_000]),
        Column::Time(vec![1_706_794_200_000, i64::MIN, 1_706_621_400_000]),
        Column::Numbers(vec![1_706_794_200.0, 1_706_707_800.0, 1_706_621_400.0]),
    ] {
        assert_eq!(
            show(&bars::from_columns(frame(time), &Default::default(), &Wanted::default()).unwrap().bars),
            expected
        );
    }
    let error = bars::from_columns(frame(Column::Time(vec![0])), &Default::default(), &Wanted::default()).unwrap_err();
    assert!(error.to_string().contains("`Date` has 1 values"), "{error}");
}

#[test]
fn the_fingerprint_follows_the_values_and_not_the_spelling() {
    let print = |text: &str| load(text, &[]).bars.fingerprint();
    assert_eq!(print(CLEAN), print(&samples()[0]));
    assert_ne!(print(CLEAN), print(&CLEAN.replace("1220.75", "1220.76")));
}
