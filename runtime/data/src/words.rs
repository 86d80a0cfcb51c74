//! Phrases that many messages need.

#[cfg(not(feature = "parquet"))]
pub(crate) const NO_PARQUET: &str = "this stratc was built without Parquet and Feather\n\
    hint: use CSV, or install it again with the `parquet` feature, which is on by default";

/// Returns a hint that names the nearest of `candidates`, if one is near.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    stratc_grammar::closest(name, candidates).map(|near| format!("did you mean `{near}`?"))
}

/// Groups a number's digits, as in `1,234,567`.
pub fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Puts a count before its noun, as in `1 trade` or `2,000 trades`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Formats a time, as in `12 ms` or `3.5 s`.
pub fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.0} ms", seconds * 1e3) } else { format!("{seconds:.1} s") }
}

/// Adds `_` to each name that repeats an earlier one, until it does not.
pub fn make_distinct<'a>(names: impl IntoIterator<Item = &'a mut String>) {
    let mut seen = std::collections::HashSet::new();
    for name in names {
        while !seen.insert(name.clone()) {
            name.push('_');
        }
    }
}
