"""Writes bars.csv, and talib.tsv with TA-Lib's values on those bars. Needs `pip install TA-Lib`.

A row of talib.tsv is an expression and its value on each bar. `?` is a bar that is not compared.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import talib as ta

BARS = 140
BARS_IN_A_DAY = 48
FLAT = range(60, 76)
NO_VOLUME = range(66, 76)


def make_bars():
    """The tick is exact in binary, so that rounding does not break TA-Lib's ties."""
    random = np.random.default_rng(3)
    steps = np.rint(random.normal(0.5 * np.sin(np.arange(BARS) / 7)[:, None], 2, (BARS, 4)))
    steps[FLAT] = 0
    prices = 100 + 0.25 * steps.cumsum().reshape(BARS, 4)
    volume = random.integers(100, 5000, BARS).astype(float)
    volume[NO_VOLUME] = 0
    return prices[:, 0], prices.max(axis=1), prices.min(axis=1), prices[:, 3].copy(), volume


def cells(values, first=0):
    return ["?" if t < first else "na" if np.isnan(value) else f"{value:.11g}" for t, value in enumerate(values)]


def expected(h, lo, c, v):
    days = [slice(start, start + BARS_IN_A_DAY) for start in range(0, BARS, BARS_IN_A_DAY)]
    line, direction = ta.SUPERTREND(h, lo, c, 7, 1.5)
    return {
        "sma(close, 10)": cells(ta.SMA(c, 10)),
        "wma(close, 10)": cells(ta.WMA(c, 10)),
        "ema(close, 10)": cells(ta.EMA(c, 10)),
        "rma(close, 10)": cells(ta.RMA(c, 10)),
        "hma(close, 15)": cells(ta.HMA(c, 15)),
        "alma(close, 9, 0.75, 6)": cells(ta.ALMA(c, 9, sigma=6, offset=0.75)),
        "rsi(close, 14)": cells(ta.RSI(c, 14)),
        "true_range()": cells(ta.TRANGE(h, lo, c)),
        "atr(14)": cells(ta.ATR(h, lo, c, 14)),
        "stdev(close, 10)": cells(ta.STDDEV(c, 10)),
        "mean_deviation(close, 10)": cells(ta.AVGDEV(c, 10)),
        "bb_upper(close, 20, 2)": cells(ta.BBANDS(c, 20, 2, 2)[0]),
        "bb_lower(close, 20, 2)": cells(ta.BBANDS(c, 20, 2, 2)[2]),
        "typical_price()": cells(ta.TYPPRICE(h, lo, c)),
        "dema(close, 10)": cells(ta.DEMA(c, 10)),
        "tema(close, 10)": cells(ta.TEMA(c, 10)),
        "kama(close, 10)": cells(ta.KAMA(c, 10)),
        "vwma(close, 8)": cells(ta.VWMA(c, v, 8)),
        "vwap()": cells(np.concatenate([ta.VWAP(h[day], lo[day], c[day], v[day]) for day in days])),
        "linreg(close, 14)": cells(ta.LINEARREG(c, 14)),
        "linreg_slope(close, 14)": cells(ta.LINEARREG_SLOPE(c, 14)),
        "correlation(high, low, 10)": cells(ta.CORREL(h, lo, 10)),
        "correlation(close, volume, 7)": cells(ta.CORREL(c, v, 7)),
        "momentum(close, 10)": cells(ta.MOM(c, 10)),
        "roc(close, 10)": cells(ta.ROC(c, 10)),
        # TA-Lib starts the fast average late. The difference has died away by bar 90.
        "macd(close, 4, 9)": cells(ta.MACD(c, 4, 9, 3)[0], 90),
        "macd_signal(close, 4, 9, 3)": cells(ta.MACD(c, 4, 9, 3)[1], 90),
        "macd_histogram(close, 4, 9, 3)": cells(ta.MACD(c, 4, 9, 3)[2], 90),
        # TA-Lib withholds %K until %D is ready, which a %D of one bar is at once.
        "stoch_k(14, 1)": cells(ta.STOCHF(h, lo, c, 14, 1)[0]),
        "stoch_k(14, 3)": cells(ta.STOCH(h, lo, c, 14, 3, 0, 1, 0)[0]),
        "stoch_d(14, 3, 4)": cells(ta.STOCH(h, lo, c, 14, 3, 0, 4, 0)[1]),
        "williams_r(14)": cells(ta.WILLR(h, lo, c, 14)),
        "cci(14)": cells(ta.CCI(h, lo, c, 14)),
        "mfi(14)": cells(ta.MFI(h, lo, c, v, 14)),
        "obv()": cells(ta.OBV(c, v)),
        "plus_di(14)": cells(ta.PLUS_DI(h, lo, c, 14)),
        "minus_di(14)": cells(ta.MINUS_DI(h, lo, c, 14)),
        "adx(14)": cells(ta.ADX(h, lo, c, 14)),
        "donchian_upper(20)": cells(ta.DONCHIAN(h, lo, 20)[0]),
        "donchian_middle(20)": cells(ta.DONCHIAN(h, lo, 20)[1]),
        "donchian_lower(20)": cells(ta.DONCHIAN(h, lo, 20)[2]),
        # TA-Lib starts the quicker of the two averages late, unless they are ready together.
        "keltner_upper(typical_price(), 11, 10, 2)": cells(ta.KC(h, lo, c, 11, 10, 2)[0]),
        "keltner_lower(typical_price(), 10, 4, 2)": cells(ta.KC(h, lo, c, 10, 4, 2)[2], 90),
        "supertrend(7, 1.5)": cells(line),
        "supertrend_direction(7, 1.5)": cells(np.where(np.isnan(line), np.nan, direction)),
        "sar(0.02, 0.2)": cells(ta.SAR(h, lo, 0.02, 0.2)),
        "sar(0.1, 0.25)": cells(ta.SAR(h, lo, 0.1, 0.25)),
    }


def write(name, rows, separator):
    text = "".join(separator.join(row) + "\n" for row in rows)
    Path(__file__).with_name(name).write_text(text, newline="\n")


if __name__ == "__main__":
    columns = make_bars()
    times = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=1) / BARS_IN_A_DAY * t for t in range(BARS)]
    bars = [[f"{time:%Y-%m-%d %H:%M}", *cells(bar)] for time, *bar in zip(times, *columns, strict=True)]
    write("bars.csv", [["time", "open", "high", "low", "close", "volume"], *bars], ",")
    write("talib.tsv", [[call, *values] for call, values in expected(*columns[1:]).items()], "\t")
