//! The memory that native code shares with the runtime.

use std::mem::offset_of;
use std::ops::Range;

use crate::arithmetic::NA;
use crate::tally::DailyReturns;

/// Time is cut into chunks of at most this many bars, so that one word says which words of a mask are in use.
pub const CHUNK: usize = 64 * WORDS;
pub const WORDS: usize = 64;

/// `[lowest, highest]`.
pub type Pair = [f64; 2];

/// Level `k` of a range table summarises the `2^k` bars from each bar on, and starts at entry `k * TABLE_STRIDE`.
pub const TABLE_LEVELS: usize = 10;
/// Not a power of two, so that the levels fall in different cache sets.
pub const TABLE_STRIDE: usize = CHUNK + 32;

/// The places of a block's lowest price among the rising lows, and of its highest among the falling highs.
pub type Ranks = [u16; 2];

/// Gives the extremes of any bars in a few loads. It holds ranks, since the prices themselves would not fit in cache.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RangeTable {
    /// For each level, where to add a bar's number to find the block that starts with it, or ends just before it.
    pub starting: [*const Ranks; TABLE_LEVELS],
    pub ending: [*const Ranks; TABLE_LEVELS],
    /// The lows and the highs, by rank.
    pub sorted: [*const f64; 2],
}

/// A bit for each bar of a chunk. Bits past the chunk's end mean nothing.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Mask {
    pub words: [u64; WORDS],
    /// Which words are followed by one that is not 0. This one counts as following the last, so a search for the
    /// next bit always ends.
    pub followed: u64,
    /// What tells this gate, in this chunk, from all others.
    pub stamp: Question,
}

impl Mask {
    pub const EMPTY: Mask = Mask { words: [0; WORDS], followed: 1 << 63, stamp: Question(0) };

    /// Makes it a gate. `occupied` has a bit for each word that is not 0.
    #[inline]
    pub fn mark(&mut self, occupied: u64, stamp: Question) {
        (self.followed, self.stamp) = (occupied >> 1 | 1 << 63, stamp);
    }
}

/// An account between two calls of the trade loop.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AccountState {
    /// Where the loop goes on. It starts at 0.
    pub resume: u64,
    pub balance: f64,
    /// `side * quantity`; 0 when flat.
    pub units: f64,
    pub entry_price: f64,
    pub entry_fee: f64,
    pub entry_bar: u64,
    pub trades: u64,
    pub peak: f64,
    /// The lowest equity since the peak, where that can matter. It joins `drawdown` at the next peak.
    pub trough: f64,
    pub drawdown: f64,
    pub return_sum: f64,
    pub wins: u64,
    pub gains: f64,
    pub losses: f64,
    /// The first day of the chunk that is not marked yet.
    pub day: u64,
    pub last_mark: f64,
    pub daily: DailyReturns,
    pub fees: f64,
    /// Of the closed trades.
    pub bars_in_market: u64,
    pub last_return: f64,
    pub exit_bar: f64,
    /// The bar on which the period closes out, if it does.
    pub closing_bar: u64,
    /// The address that [`Helpers::record_trade`] is given.
    pub trade_list: usize,
}

impl AccountState {
    pub const RUINED: u64 = 1 << 8;

    /// The offsets of the fields that a daily mark changes.
    pub(super) const DAILY_FIELDS: [usize; 5] = [
        offset_of!(AccountState, last_mark),
        offset_of!(AccountState, daily.shift),
        offset_of!(AccountState, daily.sum),
        offset_of!(AccountState, daily.shifted_squares),
        offset_of!(AccountState, daily.down_squares),
    ];

    pub fn new(cash: f64, closing_bar: Option<usize>) -> AccountState {
        AccountState {
            resume: 0,
            balance: cash,
            units: 0.0,
            entry_price: 0.0,
            entry_fee: 0.0,
            entry_bar: 0,
            trades: 0,
            peak: cash,
            trough: cash,
            drawdown: 0.0,
            return_sum: 0.0,
            wins: 0,
            gains: 0.0,
            losses: 0.0,
            day: 0,
            last_mark: cash,
            daily: DailyReturns::default(),
            fees: 0.0,
            bars_in_market: 0,
            last_return: NA,
            exit_bar: NA,
            closing_bar: closing_bar.map_or(u64::MAX, |bar| bar as u64),
            trade_list: 0,
        }
    }
}

/// The bars of one chunk, indexed from its first. A table is there only if [`super::Tables`] asks for it.
#[repr(C)]
pub struct Chunk {
    pub first_bar: u64,
    pub open: *const f64,
    pub high: *const f64,
    pub low: *const f64,
    pub close: *const f64,
    /// How many days end in this chunk before each bar, and before the chunk's end.
    pub days_before: *const u32,
    /// The close at which each of those days ends.
    pub day_close: *const f64,
    /// Of the closes: of the chunk, and of each 64 bars.
    pub close_bounds: Pair,
    pub word_bounds: *const Pair,
    /// Of the closes, from the bar before the first. Both tables repeat the last bar after the end, since a search
    /// takes in the bar after those that it may skip.
    pub close_table: RangeTable,
    /// Of the lows and highs. It comes with the next six fields.
    pub price_table: RangeTable,
    /// No level further than this from a price of the chunk ties with it.
    pub margin: f64,
    /// [`TOUCHES`] searches, by a hash of the question.
    pub touches: *mut Touch,
    /// What tells this chunk's questions from those of others.
    pub stamp: Question,
    /// [`OUTLOOKS`] of them, by their first bars.
    pub outlooks: *mut Outlook,
    pub misses: *mut CacheMisses,
    /// [`Helpers::search`] behind code that saves every register, so that the loop keeps its own in place.
    pub search: *const u8,
    pub helpers: *const Helpers,
}

/// How often the chunk's two caches had no answer.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CacheMisses {
    pub touches: u64,
    pub outlooks: u64,
}

/// A search for the first bar on which a stop may be touched. Combinations that differ in another stop, or not in
/// this trade at all, ask the same again, so answers are kept.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Touch {
    /// With the chunk's stamp, and the flags below.
    pub question: Question,
    /// The level or, for a trailing stop, the best price so far.
    pub price: f64,
    /// A trailing stop's distance.
    pub distance: f64,
    /// It ends at that bar, or with the bars.
    pub answer: Passage,
}

/// Bars through which a position is held.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Passage {
    /// Counted from the chunk's first.
    pub end: u64,
    /// Of the closes that are not recorded yet.
    pub closes: Pair,
}

pub const TOUCHES: usize = 4096;

impl Touch {
    pub const ABOVE: u64 = 1;
    pub const TRAILS: u64 = 2;
    pub const IN_POINTS: u64 = 4;
}

/// A word that names some bars of a chunk, and what is asked about them: a stamp, their end and start, and 3 flags.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Question(u64);

impl Question {
    const BAR_BITS: u32 = CHUNK.ilog2() + 1;
    pub(super) const START_SHIFT: u32 = 3;
    pub(super) const END_SHIFT: u32 = Question::START_SHIFT + Question::BAR_BITS;

    /// The stamp after this one, so never the first.
    #[inline]
    pub fn next_stamp(&mut self) -> Question {
        self.0 += 1 << (Question::END_SHIFT + Question::BAR_BITS);
        *self
    }

    #[inline]
    pub fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    #[inline]
    pub fn bars(self) -> Range<usize> {
        let bar = |shift: u32| (self.0 >> shift) as usize % (1 << Question::BAR_BITS);
        bar(Question::START_SHIFT)..bar(Question::END_SHIFT)
    }
}

/// What a position with stops finds from some bar on, up to the next that its gate lets through.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Outlook {
    /// The gate's stamp, that bar, and the first that must be taken in full whatever the gate says.
    pub question: Question,
    pub event: u64,
    /// That first bar, or an earlier one if the range tables do not reach it.
    pub limit: u64,
    /// It ends at the earlier of the two.
    pub passage: Passage,
    /// No level outside these is touched on its bars, or on the one after.
    pub reach: Pair,
}

pub const OUTLOOKS: usize = 512;

/// Functions that native code calls.
#[repr(C)]
pub struct Helpers {
    pub log: extern "C" fn(f64) -> f64,
    pub exp: extern "C" fn(f64) -> f64,
    pub pow: extern "C" fn(f64, f64) -> f64,
    pub price_difference: extern "C" fn(f64, f64) -> f64,
    /// Takes an [`super::Operand::Window`] and the address of its newest value.
    pub window: unsafe extern "C" fn(*const u8, *const f64) -> f64,
    /// Takes an [`super::Operand::Smoother`] and its next input.
    pub smooth: unsafe extern "C" fn(*mut u8, f64) -> f64,
    /// Answers the question of one of the chunk's `touches`.
    pub search: unsafe extern "C" fn(*const Chunk, *mut Touch),
    /// Takes the trade list, entry bar, exit bar, index in `Reason::ALL`, units, entry price, exit price and pnl.
    pub record_trade: unsafe extern "C" fn(usize, u64, u64, u64, f64, f64, f64, f64),
}

/// Takes the account, its slots, the chunk, an address for each [`super::Input`], and the range of bars to trade,
/// counted from the chunk's first and not empty.
pub type TradeFn = unsafe extern "C" fn(*mut AccountState, *mut u64, *const Chunk, *const *const u8, u64, u64);

/// Takes the slots, an address for each [`super::Operand`], the helpers, and how many values to add (1 or more).
pub type RecurrenceFn = unsafe extern "C" fn(*const u64, *const *mut u8, *const Helpers, u64);
