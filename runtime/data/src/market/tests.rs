use jiff::Timestamp;
use jiff::civil::Time;
use rand::{Rng, SeedableRng};
use stratc_compiler::check::check;

use super::*;

const MINUTE: i64 = 60_000;
const DAY: i64 = zone::DAY;

fn bars_at(time: Vec<i64>) -> Bars {
    Bars { close: vec![1.0; time.len()], time, ..Bars::default() }
}

fn market(statements: &str, bars: Bars) -> Result<Market> {
    let program = check(&format!("{statements}\nlong when close > 0"), &[]).unwrap().program;
    Market::new(&program, Arc::new(bars), None)
}

#[test]
fn the_bar_length_is_the_commonest_gap_and_the_shorter_of_equals() {
    assert_eq!(commonest_gap(&[0, 1, 6, 11, 12, 17]), Some(5));
    assert_eq!(commonest_gap(&[0, 5, 10, 12, 14]), Some(2));
    assert_eq!(commonest_gap(&[7]), None);
}

#[test]
fn a_session_does_not_change_the_bar_length() {
    let market = market("session 00:00..01:00", bars_at((0..72).map(|hour| hour * 60 * MINUTE).collect())).unwrap();
    assert_eq!((market.bars().len(), market.bar_length()), (3, 60 * MINUTE));
}

#[test]
fn bars_are_shared_unless_a_session_drops_some() {
    let program = check("session 00:00..12:00\nlong when close > 0", &[]).unwrap().program;
    let bars = Arc::new(bars_at(vec![0, MINUTE, DAY]));
    assert!(std::ptr::eq(Market::new(&program, bars.clone(), None).unwrap().bars(), &*bars));
}

#[test]
fn days_in_gives_every_day_that_is_touched() {
    let market = market("", bars_at(vec![-1, 0, 1, 3 * DAY, 3 * DAY + 1])).unwrap();
    assert_eq!((market.day_ends(), market.day_numbers()), (&[0, 2, 4][..], &[-1, 0, 3][..]));
    assert_eq!([0..1, 1..3, 2..4, 0..5].map(|bars| market.days_in(bars)), [0..1, 1..2, 1..3, 0..3]);
}

#[test]
fn highs_and_lows_that_repeat_the_close_are_no_range() {
    let has_range = |high| market("", Bars { high, ..bars_at(vec![0, 1]) }).unwrap().has_range();
    assert_eq!([None, Some(vec![1.0, 1.0]), Some(vec![1.0, 2.0])].map(has_range), [false, false, true]);
}

#[test]
fn what_does_not_suit_the_bars_is_named() {
    let bars = || bars_at(vec![0, 60 * MINUTE]);
    assert!(market("input funding", bars()).err().unwrap().to_string().contains("`input funding`"));
    let error = market("", bars()).unwrap().candles(36 * 3_600).unwrap_err().to_string();
    assert!(error.contains("36h is longer than a day"), "{error}");
}

/// The market looks a zone up once a day at most. This asks the library about every bar.
#[test]
fn clocks_sessions_days_and_candles_follow_the_wall_clock() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for (zone, near_a_change) in [
        ("America/New_York", "2024-03-09"),
        ("America/New_York", "2024-11-02"),
        ("America/New_York", "1967-10-28"),
        ("America/Havana", "2023-11-04"),
        ("America/Sao_Paulo", "2018-02-16"),
        ("America/Sao_Paulo", "2018-11-03"),
        ("Australia/Lord_Howe", "2024-04-05"),
        ("Australia/Lord_Howe", "2024-10-04"),
        ("Pacific/Apia", "2011-12-29"),
    ] {
        for (start, end) in [(0, 0), (570, 960), (1_020, 1_020), (1_320, 90), (150, 600)] {
            let first = format!("{near_a_change}T00:00Z").parse::<Timestamp>().unwrap().as_millisecond() - DAY;
            let times: Vec<i64> =
                (0..400).map(|n| first + n * 15 * MINUTE).filter(|_| random.random_bool(0.9)).collect();
            let hours = format!("{:02}:{:02}..{:02}:{:02}", start / 60, start % 60, end / 60, end % 60);
            let setting = format!("timezone \"{zone}\"\nsession {hours}");
            let market = market(&setting, bars_at(times.clone())).unwrap();

            let wall = |time: i64| Timestamp::from_millisecond(time).unwrap().in_tz(zone).unwrap().datetime();
            let since_start = |time| (wall(time).time().duration_since(Time::MIN).as_mins() - start).rem_euclid(1_440);
            let kept: Vec<i64> =
                times.into_iter().filter(|&time| since_start(time) <= (end - start - 1i64).rem_euclid(1_440)).collect();
            assert_eq!(market.bars().time, kept, "{setting}");

            let day = |time| (wall(time) - jiff::SignedDuration::from_mins(start)).date();
            let candles = market.candles(3 * 3_600).unwrap();
            for (bar, &time) in kept.iter().enumerate() {
                let clocks = [Clock::Day, Clock::Hour, Clock::Minute].map(|c| market.column(Column::Clock(c))[bar]);
                assert_eq!(clocks, [wall(time).day(), wall(time).hour(), wall(time).minute()].map(f64::from));
                let new_day = bar == 0 || day(kept[bar - 1]) != day(time);
                assert_eq!(market.column(Column::NewSession)[bar] == 1.0, new_day, "{setting}\n{}", wall(time));

                let candle = candles.of_bar[bar] as usize;
                assert!(candles.start_time[candle] <= time);
                let is_first = candles.first_bar[candle] as usize == bar;
                let starts_span = |at: i64| {
                    let now = since_start(at);
                    let before = since_start(at - 15 * MINUTE);
                    now % 180 == 0 || now / 180 > before / 180
                };
                let new_span = new_day || (kept[bar - 1]..=time).step_by(15 * MINUTE as usize).skip(1).any(starts_span);
                assert_eq!(is_first, new_span, "{setting}\n{}", wall(time));
            }
        }
    }
}
