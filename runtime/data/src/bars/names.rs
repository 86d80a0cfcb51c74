//! Maps the names of columns to their roles.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Time,
    Open,
    High,
    Low,
    Close,
    AdjustedClose,
    Bid,
    Ask,
    Volume,
    /// The volume on rising ticks, which makes the whole together with `DownVolume`.
    UpVolume,
    DownVolume,
    /// The quantity of one trade.
    Size,
    Symbol,
    /// A text that may name a symbol, but may also change within one.
    Label,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Meaning {
    pub role: Role,
    /// How sure the role is. A lower rank is surer.
    pub rank: u8,
    /// The name's other words: `bid` in `BidClose`.
    pub qualifier: String,
}

/// The rank of `Price` and the like, which say least of the names for a close.
pub const VAGUE: u8 = 2;
/// The rank of a name with other words beside the role's.
pub const QUALIFIED: u8 = 3;
/// The rank of a name for something near to what is wanted: a bar's end, or a volume in dollars.
pub const LAST_RESORT: u8 = 5;

/// A name longer than this has no meaning.
pub const MAX_NAME: usize = 100;
/// The accents that are characters of their own.
const ACCENTS: std::ops::RangeInclusive<char> = '\u{300}'..='\u{36f}';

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
    (Role::Time, LAST_RESORT, "closetime timeclose endtime timeend enddate"),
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
    (Role::Close, VAGUE, "price settle settlement kurs cours precio preco prezzo koers цена"),
    (
        Role::Volume,
        0,
        "volume vol v volumen volumi wolumen volym stuck stucke hacim kl объем обьем 成交量 交易量 出来高 거래량",
    ),
    (Role::Volume, 1, "basevolume realvolume volumefrom amount qty quantity sharestraded totaltradedquantity"),
    (Role::Volume, 2, "tickvol tickvolume"),
    (Role::Volume, LAST_RESORT, "volumeto"),
    (Role::UpVolume, 0, "up upvol upvolume"),
    (Role::UpVolume, 1, "upticks"),
    (Role::DownVolume, 0, "down downvol downvolume dnvol"),
    (Role::DownVolume, 1, "downticks dnticks"),
    (Role::Size, 0, "size sz lastsize tradesize lastqty"),
    (Role::Bid, 0, "bid bestbid bp"),
    (Role::Ask, 0, "ask bestask offer ap"),
    (Role::Label, 0, "name asset stock coin security market product productid currencypair ric isin"),
    (Role::Symbol, 0, "symbol ticker pair instrument instid sym tscode stockcode code secid 代码 股票代码"),
];
/// The words that give a role to a longer name. Those for the time come first.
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
    "interest",
    "int",
    "prev",
    "previous",
    "pre",
    "next",
    "change",
    "chg",
    "pct",
    "return",
    "ma",
    "sma",
    "ema",
    "avg",
    "average",
    "taker",
    "buy",
    "sell",
    "weighted",
    "wtd",
    "factor",
    "implied",
    "realized",
    "ratio",
    "zone",
    "prior",
    "yesterday",
    "vwap",
    "wap",
];
const SECOND_BEST: &[&str] = &["adj", "adjusted", "quote", "ccy", "usd", "usdt", "usdc", "eur"];
const ADJUSTED: &[&str] = &["adj", "adjusted"];
const START: &[&str] = &["open", "opened", "start", "started", "begin"];
const END: &[&str] = &["close", "closed", "end", "ended", "ending"];
const NOT_THE_START: &[&str] =
    &["last", "latest", "high", "hi", "max", "low", "lo", "update", "updated", "expiry", "expiration"];
/// Words that stand for the bar in the name of its start or its end.
const SPAN: &[&str] = &["period", "bar", "candle", "kline", "window", "interval", "at", "utc"];

/// Folds text to lower case, without the accents of Latin letters.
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
    let letters = text.chars().flat_map(char::to_lowercase).filter(|c| !ACCENTS.contains(c));
    letters.map(|c| if c.is_ascii() { c } else { plain(c) }).collect()
}

/// Normalises a name: drops its case, accents, spaces and punctuation.
pub fn key(name: &str) -> String {
    fold(name).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Splits at punctuation and at the humps of camel case. The words keep their case.
pub fn split(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (c, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        if c.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let is_break = |c: char| !c.is_alphanumeric() && !ACCENTS.contains(&c);
    spaced.split(is_break).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Returns the folded words of a name that carry meaning.
fn words(name: &str) -> Vec<String> {
    let apart = |word: String| match word.as_str() {
        "adjclose" | "closeadj" | "adjustedclose" => vec!["adj".into(), "close".into()],
        _ => vec![word],
    };
    split(name).iter().flat_map(|word| apart(fold(word))).filter(|word| !NEUTRAL.contains(&word.as_str())).collect()
}

fn has(words: &[String], list: &[&str]) -> bool {
    words.iter().any(|word| list.contains(&word.as_str()))
}

/// Whether some word of a name makes a column something other than a bar's own price.
pub fn is_foreign(name: &str) -> bool {
    let words = words(name);
    has(&words, FOREIGN) || has(&words, WORDS[0].1)
}

/// Whether the name of a column of times says that they are the bars' ends.
pub fn is_end(name: &str) -> bool {
    let key = key(name);
    has(&words(name), END) || END.iter().any(|end| key.starts_with(end) || key.ends_with(end))
}

/// Whether the name of a column of times says that they are in UTC.
pub fn is_utc(name: &str) -> bool {
    has(&words(name), &["utc", "gmt", "utctime", "timeutc", "dateutc", "gmttime"])
}

fn exact(key: &str) -> Option<Meaning> {
    let &(role, rank, _) = NAMES.iter().find(|(_, _, names)| names.split(' ').any(|name| name == key))?;
    Some(Meaning { role, rank, qualifier: String::new() })
}

pub fn meaning(name: &str) -> Option<Meaning> {
    if name.contains('%') || name.len() > MAX_NAME {
        return None;
    }
    // Text in the wrong encoding is full of lone letters, so one counts only in a name that is all ASCII.
    let counts = |word: &str| word.len() > 1 || name.is_ascii();
    let exact = |key: &str| exact(key).filter(|_| counts(key));
    if let Some(meaning) = exact(&key(name)) {
        return Some(meaning);
    }
    // Numbering in front, as in `1. open`, says nothing.
    let name = name
        .split_once(". ")
        .filter(|(n, _)| n.starts_with(|c: char| c.is_ascii_digit()))
        .map_or(name, |(_, rest)| rest);
    let mut words = words(name);
    if has(&words, FOREIGN) {
        return None;
    }
    if let Some(meaning) = exact(&words.concat()).or_else(|| edge(&words)) {
        return Some(meaning);
    }
    let find = |fits: &dyn Fn(&str) -> bool| {
        let place = |own: &[&str]| words.iter().position(|word| fits(word) && own.contains(&word.as_str()));
        WORDS.iter().find_map(|&(role, own)| Some((role, Some(place(own)?))))
    };
    // A whole word wins over a letter, which may be part of a ticker, as in `Close VOD.L`.
    let (role, own) = match find(&|word| word.len() > 1).or_else(|| find(&counts)) {
        Some(found) => found,
        None if ADJUSTED.contains(&words.last()?.as_str()) => (Role::Close, None),
        // A unit in brackets after a name in any language.
        None => (exact(&key(name.split_once(['(', '[', '（'])?.0))?.role, Some(0)),
    };
    own.map(|own| words.remove(own));
    let role = if role == Role::Close && has(&words, ADJUSTED) { Role::AdjustedClose } else { role };
    let rank = match role {
        Role::Time if has(&words, END) || has(&words, NOT_THE_START) => LAST_RESORT,
        Role::Time | Role::Symbol => QUALIFIED,
        Role::Volume if has(&words, SECOND_BEST) => LAST_RESORT,
        _ if words.iter().all(|word| SECOND_BEST.contains(&word.as_str())) => LAST_RESORT,
        _ if has(&words, &["mid"]) => QUALIFIED,
        _ => QUALIFIED + 1,
    };
    Some(Meaning { role, rank, qualifier: words.join(" ") })
}

/// The start or the end of a bar: `period_start`, `bar_end_time`.
fn edge(words: &[String]) -> Option<Meaning> {
    let is_time = |word: &&String| SPAN.contains(&word.as_str()) || WORDS[0].1.contains(&word.as_str());
    let [side] = words.iter().filter(|word| !is_time(word)).map(String::as_str).collect::<Vec<_>>()[..] else {
        return None;
    };
    // `bar_open` is a price.
    if matches!(side, "open" | "close") && !has(words, WORDS[0].1) {
        return None;
    }
    let rank = if START.contains(&side) { 0 } else { END.contains(&side).then_some(LAST_RESORT)? };
    Some(Meaning { role: Role::Time, rank, qualifier: String::new() })
}

impl Meaning {
    /// The qualifier less any word for adjusting, so that `Adj Close AAPL` goes with `Close AAPL`.
    pub fn family(&self) -> String {
        self.qualifier.split(' ').filter(|word| !ADJUSTED.contains(word)).collect::<Vec<_>>().join(" ")
    }
}
