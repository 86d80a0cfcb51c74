//! `--adjust`.

use super::{refused, shown};
use crate::cli::folder::Folder;

const ROWS: &str =
    "2024-01-02,400,404,398,400,100,9\n2024-01-03,404,406,399,404,101,9\n2024-01-04,101,103,100,102,102,36\n";

pub fn split() -> String {
    format!("Date,Open,High,Low,Close,Adj Close,Volume\n{ROWS}")
}

#[test]
fn every_price_is_scaled_and_the_volume_is_not() {
    let expected = "2024-01-02 00:00:00,100,101,99.5,100,9\n2024-01-03 00:00:00,101,101.5,99.75,101,9\n\
                    2024-01-04 00:00:00,101,103,100,102,36\n";
    for name in ["Adj Close", "adjclose", "adjusted_close", "Adj. Close**", "5. adjusted close", "ABC.Adjusted"] {
        assert_eq!(shown(&split().replace("Adj Close", name), &["adjust"]), expected, "{name}");
    }
    assert_eq!(shown(&split().replace("Adj Close", "Total"), &["adjust", "columns=adj_close=Total"]), expected);
    assert_eq!(shown("Date,Adj Close\n2024-01-02,5\n", &["adjust"]), "2024-01-02 00:00:00,5,5,5,5,\n");
}

#[test]
fn what_cannot_be_adjusted_is_refused() {
    refused(split().replace("Adj Close", "Other"), &["adjust"], &["a:1:", "`--adjust` needs an adjusted close"]);
    for name in ["factor_adj", "Dividend Adjusted", "Adj Close Factor"] {
        refused(split().replace("Adj Close", name), &["adjust"], &["needs an adjusted close"]);
    }
    refused("Date,Close,adj\n2024-01-02,400,0.25\n2024-01-03,404,0.25\n", &["adjust"], &["needs an adjusted close"]);
    refused(split().replace(",101,9", ",,9"), &["adjust"], &["a:3: `Adj Close` is missing"]);
    refused(split().replace(",101,9", ",-1,9"), &["adjust"], &["a:3: `Adj Close` is -1"]);
}

#[test]
fn it_is_a_flag_a_key_of_a_study_and_an_option_of_the_library() {
    let folder = Folder::new();
    folder.write("d.csv", split());
    folder.write("s.strat", "long when bar_index == 0\nfill close");
    folder.write("study.yaml", "strategy: s.strat\ndata: d.csv\nadjust: true");
    for line in ["run s.strat --data d.csv --adjust", "run study.yaml"] {
        assert!((folder.json(line)["metrics"]["return_pct"].as_f64().unwrap() - 2.0).abs() < 1e-9);
    }
    let study = stratc::Study::from_file(folder.path("s.strat")).data(folder.path("d.csv")).option("adjust", true);
    assert_eq!(study.run().unwrap().trades().row(0).unwrap().number("entry_price"), Some(100.0));
}
