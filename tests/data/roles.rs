//! Columns that look like something else.

use super::{load, load_all, refused, shown, times};

const BARS: &str = "2024-01-02 00:00:00,10,12,9,11,500\n2024-01-03 00:00:00,11,13,10,12,600\n";

#[test]
fn an_average_or_an_adjusted_close_is_not_the_volume() {
    let volumes = |text: &str| load(text, &[]).bars.volume;
    let idle = r#"[[1700000040,"100","102","99","101","100.5","3.25",7],[1700000100,"101","101","101","101","0.0","0.0",0],
        [1700000160,"101.5","101.5","101.5","101.5","101.4","2",1]]"#;
    assert_eq!(volumes(idle).unwrap(), [3.25, 0.0, 2.0]);
    let adjusted = "2024-01-02,10,12,9,11,5.5,500\n2024-01-03,11,13,10,12,6,600\n2024-01-04,12,14,11,13,6.5,400\n";
    assert_eq!(volumes(adjusted).unwrap(), [500.0, 600.0, 400.0]);
    assert_eq!(load(adjusted, &["adjust"]).bars.close, [5.5, 6.0, 6.5]);
    assert_eq!(volumes("2024-01-02,10,12,9,11,10.4\n2024-01-03,11,13,10,12,11.7\n2024-01-04,12,14,11,13,12.1\n"), None);
    assert_eq!(volumes("date,close,volume_wap\n2024-01-02,10,10.1\n"), None);
    assert_eq!(volumes("date,close,Vol Wtd Px\n2024-01-02,10,10.1\n"), None);
    let stray = "2024-01-02,10,12,9,11,10.5,500\n2024-01-03,10,12,9,11,12.4,600\n2024-01-04,10,12,9,11,10.4,700\n";
    assert_eq!(volumes(stray).unwrap(), [500.0, 600.0, 700.0]);
}

#[test]
fn a_time_of_day_is_not_a_price() {
    for clock in ["0", "00", "0000", "0.0", "1600"] {
        let text = format!("2024-01-02,{clock},10,12,9,11,500\n2024-01-03,{clock},11,13,10,12,600\n");
        assert_eq!(shown(&text, &[]), BARS, "{clock}");
    }
    let text = "20240102,930,10,12,9,11\n20240102,1000,11,13,10,12\n20240102,1030,12,13,10,12\n";
    assert_eq!(times(text, &[]), ["2024-01-02 09:30:00", "2024-01-02 10:00:00", "2024-01-02 10:30:00"]);
    refused(
        "2024-01-02,1,10,12,9,11\n2024-01-03,2,11,13,10,12\n2024-01-04,3,12,14,11,13\n",
        &[],
        &["which price is which"],
    );
}

#[test]
fn a_bar_s_start_wins_over_its_end_and_its_last_trade() {
    let (starts, days) = (["1704153600000", "1704240000000"], ["2024-01-02T00:00:00", "2024-01-03T00:00:00"]);
    let (ends, trades) = (["1704240000000", "1704326400000"], ["1704239998123", "1704326391456"]);
    for (other, others, start, starts) in [
        ("T", ends, "t", starts),
        ("period_end", ends, "period_start", starts),
        ("timestamp", ends, "bar_start_time", starts),
        ("closetime", ends, "date", days),
        ("timestamp", trades, "candle_date_time_utc", days),
        ("timestamp", trades, "date", days),
        ("candle_date_time_kst", ["2024-01-02T09:00:00", "2024-01-03T09:00:00"], "candle_date_time_utc", days),
        ("start_date", ["2020-01-01", "2020-01-01"], "date", days),
    ] {
        let text = format!("{other},{start},close\n{},{},1\n{},{},2\n", others[0], starts[0], others[1], starts[1]);
        assert_eq!(times(&text, &[]), ["2024-01-02", "2024-01-03"], "{text}");
    }
    let stream =
        r#"{"t":1704153600000,"T":1704239999999,"L":200,"o":"10","c":"11","h":"12","l":"9","V":"7","v":"500"}"#;
    assert_eq!(shown(stream, &[]), BARS.split_inclusive('\n').next().unwrap());
}

#[test]
fn the_time_of_a_high_or_of_a_last_trade_is_not_the_bar_s() {
    for name in ["Last Trade Time", "High Time", "time_of_low"] {
        let text = format!("Date,Close,{name}\n2024-01-02,1,15:59:58\n2024-01-03,2,10:15:00\n");
        assert_eq!(times(&text, &[]), ["2024-01-02", "2024-01-03"]);
        let needed = load(&text.replace("01-03", "01-02"), &[]);
        assert!(needed.notices[0].contains(&format!("`{name}` is taken as the time")), "{:?}", needed.notices);
    }
}

#[test]
fn terse_names_are_roles_where_the_values_bear_them_out() {
    for (names, first, second, expected) in [
        ("timestamp,c,v,vw,n", "51,2500,50.1,7", "52,2510,50.9,8", "51,51,51,51,2500"),
        ("date,o,c,score", "50,51,55", "51,52,60", "50,51,50,51,"),
        ("date,c,rsi", "51,55", "52,60", "51,51,51,51,"),
        ("Date,O,C,V", "50,51,55", "51,52,60", "50,51,50,51,55"),
        ("Date,C,V", "51,0.5", "52,7.25", "51,51,51,51,0.5"),
        ("DATE,H,L,C,SIGNAL", "53,50,51,1", "54,51,52,2", "51,53,50,51,"),
    ] {
        let bars = shown(&format!("{names}\n2024-01-02,{first}\n2024-01-03,{second}\n"), &[]);
        assert!(bars.starts_with(&format!("2024-01-02 00:00:00,{expected}\n")), "{names}: {bars}");
    }
}

#[test]
fn tickers_that_spell_roles_are_not_bars() {
    for (names, first, second) in [
        ("C,RELIANCE.NS", "70,2500", "71,2510"),
        ("AAPL,C,H,L,V", "180,70,130,68,260", "181,71,131,69,261"),
        ("AAPL,C,HI,LOW", "180,70,130,68", "181,71,131,69"),
        ("O,C,V", "55.1,70,260.2", "55.3,71,261.4"),
        ("C,V", "70,260.2", "71,261.4"),
    ] {
        let text = format!("Date,{names}\n2024-01-02,{first}\n2024-01-03,{second}\n");
        refused(&text, &[], &["several symbols", if names.starts_with("AAPL") { "close=AAPL" } else { "close=C" }]);
        assert!(shown(&text, &["columns=close=C"]).starts_with("2024-01-02 00:00:00,70,70,70,70,\n"), "{names}");
    }
    for names in ["C.N,AAPL.O", "C US Equity,AAPL US Equity"] {
        refused(format!("Date,{names}\n2024-01-02,70,180\n"), &[], &["several symbols"]);
    }
}

#[test]
fn a_ticker_is_not_a_role() {
    let rows = "2024-01-02,11,12,9,10,500\n2024-01-03,12,13,10,11,600\n";
    for ticker in ["C", "MA", "VOD.L", "O", "H", "L", "V", "T", "LOW", "OPEN", "TS", "NEXT", "BTC-USD", "AAPL.O", "ma"]
    {
        for form in ["\"('{role}', '{}')\"", "{role}_{}", "{}.{role}", "{} {role}"] {
            let names = ["Close", "High", "Low", "Open", "Volume"]
                .map(|role| form.replace("{role}", role).replace("{}", ticker));
            assert_eq!(shown(&format!("Date,{}\n{rows}", names.join(",")), &[]), BARS, "{names:?}");
        }
        let tickers = format!(",{ticker}").repeat(5);
        for header in [
            format!("Price,Close,High,Low,Open,Volume\nTicker{tickers}\nDate,,,,,"),
            format!("Date,Close,High,Low,Open,Volume\n{tickers}"),
        ] {
            assert_eq!(shown(&format!("{header}\n{rows}"), &[]), BARS, "{header}");
        }
    }
}

#[test]
fn a_table_of_several_symbols_is_refused_until_one_is_picked() {
    let rows = "2024-01-02,50,11,30\n2024-01-03,51,12,31\n";
    for (names, second) in [
        ("C,AAPL,V", "AAPL"),
        ("O,C,V", "C"),
        ("c,aapl,msft", "aapl"),
        ("LOW,VOD.L,T", "VOD.L"),
        ("Close_C,Close_MA,Close_L", "Close_MA"),
        ("Close_AAPL,Close_BTC-USD,Volume_AAPL", "Close_BTC-USD"),
    ] {
        let text = format!("Date,{names}\n{rows}");
        refused(&text, &[], &["several symbols", "--columns close="]);
        let expected = "2024-01-02 00:00:00,11,11,11,11,\n2024-01-03 00:00:00,12,12,12,12,\n";
        assert_eq!(shown(&text, &[&format!("columns=close={second}")]), expected, "{names}");
    }
    let repeated = "Price,Close,Close,Volume,Volume\nTicker,C,MA,C,MA\nDate,,,,\n2024-01-02,50,11,7,500\n";
    assert_eq!(shown(repeated, &["columns=close=3"]), "2024-01-02 00:00:00,11,11,11,11,500\n");
    for terse in ["t,c,v", "T,C,V", "date,c,v"] {
        assert_eq!(shown(&format!("{terse}\n2024-01-02,11,500\n"), &[]), "2024-01-02 00:00:00,11,11,11,11,500\n");
    }
}

#[test]
fn a_garbled_header_picks_no_column() {
    // 日期,收盘价,前收盘 in GBK.
    let chinese = b"\xc8\xd5\xc6\xda,\xca\xd5\xc5\xcc\xbc\xdb,\xc7\xb0\xca\xd5\xc5\xcc\n2024-01-02,11,10\n";
    refused(chinese, &[], &["a:1:", "gbk"]);
    refused(chinese, &["encoding=windows-1252"], &["no column holds the close", "garbled"]);
    assert_eq!(load_all(&[chinese], &["encoding=gbk"]).unwrap().bars.close, [11.0]);
    let german = "Datum,Eröffnung,Hoch,Tief,Schluss\n2024-01-02,10,12,9,11\n";
    refused(german, &["encoding=windows-1252"], &["garbled name of a price", "--encoding"]);
    let rows = b",Cours veille,Cours\n2024-01-02,11,10,10\n";
    // In UTF-8, and in Mac OS Roman.
    for name in ["Clôture".as_bytes(), "收盘".as_bytes(), b"Cl\x99ture"] {
        refused([b"Date,", name, rows].concat(), &["encoding=windows-1252"], &["garbled name of a price"]);
    }
    let sound = [&b"Date,Pr\xe9c\xe9dent"[..], rows].concat();
    assert_eq!(load_all(&[&sound], &["encoding=windows-1252"]).unwrap().bars.close, [10.0]);
}

#[test]
fn up_and_down_make_a_volume() {
    for names in ["Up,Down", "UpVolume,DownVolume", "UpTicks,DownTicks"] {
        let text =
            format!("Date,Open,High,Low,Close,{names}\n2024-01-02,10,12,9,11,300,200\n2024-01-03,11,13,10,12,600,0\n");
        assert_eq!(shown(&text, &[]), BARS);
    }
    let volume = |text: &str| load(text, &[]).bars.volume;
    assert_eq!(volume("Date,Close,Up,Down,Volume\n2024-01-02,11,3,2,9\n"), Some(vec![9.0]));
    assert_eq!(volume("Date,Close,Up,Down,Volume\n2024-01-02,11,3,2,0\n"), Some(vec![5.0]));
    assert_eq!(volume("Date,Close,Up,Down\n2024-01-02,11,11.5,10.5\n"), None);
}
