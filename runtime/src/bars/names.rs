//! What the names of columns mean.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Time,
    Open,
    High,
    Low,
    Close,
    Volume,
    Symbol,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Meaning {
    pub role: Role,
    /// Lower is surer.
    pub rank: u8,
    /// The name's other words: `bid` in `BidClose`.
    pub qualifier: String,
}

/// The rank of a name with other words beside the role's.
pub const QUALIFIED: u8 = 3;
/// The rank of a name for something near to what is wanted: an adjusted close, a bar's end, a volume in dollars.
pub const LAST_RESORT: u8 = 5;

/// Whole names, folded, with their ranks.
const NAMES: &[(Role, u8, &str)] = &[
    (Role::Time, 0, "opentime timeopen starttime start begin windowstart timeperiodstart"),
    (
        Role::Time,
        1,
        "time date datetime timestamp t ts dt d day unix epoch unixtime unixtimestamp gmttime localtime utc utctime \
         timeutc dateutc dtyyyymmdd tradedate mts tsevent \
         datum zeit uhrzeit data czas fecha hora ora heure tijd tid tarih saat tanggal ngay дата время \
         日期 时间 時間 交易日期 日付 日付け 日時 時刻 날짜 일자 시간",
    ),
    (
        Role::Open,
        0,
        "open o opening first eroffnung eroffnungskurs erster eroffn ouverture ouv apertura abertura otwarcie \
         openingskoers oppning acilis pembukaan mo открытие откр 开盘 开盘价 開盤 開盤價 始値 시가",
    ),
    (
        Role::High,
        0,
        "high h hi max maximum highest hoch hochst tageshoch hochstkurs haut plushaut maximo maxima massimo alto najwyzszy \
         hoog hogsta yuksek tertinggi cao максимум макс 最高 最高价 最高價 高 高値 고가",
    ),
    (
        Role::Low,
        0,
        "low l lo min minimum lowest tief tiefst tagestief tiefstkurs bas plusbas minimo minima bajo najnizszy laag lagsta \
         dusuk terendah thap минимум мин 最低 最低价 最低價 低 安値 저가",
    ),
    (
        Role::Close,
        0,
        "close c closing closelast schluss schlusskurs cloture fermeture cierre cerrar fechamento chiusura zamkniecie slot \
         slotkoers stangning kapanis penutupan закрытие 收盘 收盘价 收盤 收盤價 終値 종가",
    ),
    (
        Role::Close,
        1,
        "last latest ltp tradeprice zuletzt letzter dernier ultimo ostatnio laatste senaste simdi terakhir lancuoi",
    ),
    (Role::Close, 2, "price settle settlement kurs cours precio preco prezzo koers цена"),
    (
        Role::Volume,
        0,
        "volume vol v volumen volumi wolumen volym stuck stucke hacim kl объем обьем 成交量 交易量 出来高 거래량",
    ),
    (Role::Volume, 1, "basevolume realvolume volumefrom amount qty quantity sharestraded totaltradedquantity"),
    (Role::Volume, 2, "tickvol tickvolume"),
    (Role::Volume, LAST_RESORT, "volumeto"),
    (Role::Symbol, 0, "symbol ticker pair instrument instid sym tscode stockcode code secid 代码 股票代码"),
];
const WORDS: &[(Role, &[&str])] = &[
    (Role::Time, &["time", "date", "datetime", "timestamp", "unix", "epoch", "ts"]),
    (Role::Volume, &["volume", "vol"]),
    (Role::Open, &["open", "opening", "o"]),
    (Role::High, &["high", "h"]),
    (Role::Low, &["low", "l"]),
    (Role::Close, &["close", "closing", "c"]),
];
const NEUTRAL: &[&str] = &["price", "px", "prc", "value"];
/// Words that make a column something else.
const FOREIGN: &[&str] = &[
    "interest", "int", "prev", "previous", "pre", "next", "change", "chg", "pct", "return", "ma", "sma", "ema", "avg",
    "average", "taker", "buy", "sell", "weighted", "implied", "realized", "ratio", "zone",
];
const SECOND_BEST: &[&str] = &["adj", "adjusted", "quote", "ccy", "usd", "usdt", "usdc", "eur"];
const NOT_THE_START: &[&str] = &["close", "end", "last", "high", "low", "update", "updated", "expiry", "expiration"];

/// Lower case, without the accents of Latin letters.
pub fn fold(text: &str) -> String {
    const ACCENTED: &[(char, &str)] = &[
        ('a', "àáâãäåąấầ"),
        ('c', "çćč"),
        ('e', "èéêëęě"),
        ('g', "ğ"),
        ('i', "ìíîïı"),
        ('l', "ł"),
        ('n', "ñń"),
        ('o', "òóôõöøởố"),
        ('s', "śşš"),
        ('u', "ùúûü"),
        ('z', "źżž"),
        ('е', "ё"),
    ];
    let plain = |c: char| ACCENTED.iter().find(|(_, all)| all.contains(c)).map_or(c, |&(plain, _)| plain);
    let letters = text.chars().flat_map(char::to_lowercase).filter(|c| !('\u{300}'..='\u{36f}').contains(c));
    letters.map(|c| if c.is_ascii() { c } else { plain(c) }).collect()
}

/// A name without its case, accents, spaces and punctuation.
pub fn key(name: &str) -> String {
    fold(name).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Splits at punctuation and at the humps of camel case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (c, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        if c.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    fold(&spaced).split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

fn exact(key: &str) -> Option<Meaning> {
    let &(role, rank, _) = NAMES.iter().find(|(_, _, names)| names.split(' ').any(|name| name == key))?;
    Some(Meaning { role, rank, qualifier: String::new() })
}

pub fn meaning(name: &str) -> Option<Meaning> {
    if name.contains('%') || name.len() > 100 {
        return None;
    }
    if let Some(meaning) = exact(&key(name)) {
        return Some(meaning);
    }
    // Numbering in front, as in `1. open`, says nothing.
    let name = name
        .split_once(". ")
        .filter(|(n, _)| n.starts_with(|c: char| c.is_ascii_digit()))
        .map_or(name, |(_, rest)| rest);
    let mut words = words(name);
    words.retain(|word| !NEUTRAL.contains(&word.as_str()));
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    if has(FOREIGN) {
        return None;
    }
    if let Some(meaning) = exact(&words.concat()) {
        return Some(meaning);
    }
    let (role, own) = match WORDS.iter().find(|(_, own)| has(own)) {
        Some(&(role, own)) => (role, own.to_vec()),
        // A unit in brackets after a name in any language.
        None => (exact(&key(name.split_once(['(', '[', '（'])?.0))?.role, vec![words.first()?.as_str()]),
    };
    let rank = match role {
        Role::Time if has(NOT_THE_START) => LAST_RESORT,
        Role::Time | Role::Symbol => QUALIFIED,
        _ if has(SECOND_BEST) => LAST_RESORT,
        _ if has(&["mid"]) => QUALIFIED,
        _ => QUALIFIED + 1,
    };
    let others: Vec<_> = words.iter().map(String::as_str).filter(|word| !own.contains(word)).collect();
    Some(Meaning { role, rank, qualifier: others.join(" ") })
}
