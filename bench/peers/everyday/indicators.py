"""The series that TA-Lib lacks, computes slowly, or lets rounding decide. They release the GIL, to run in threads."""

import numpy as np
import talib
from numba import njit

from bars import Bars, Floats

from .. import TIE

compiled = njit(nogil=True, cache=True, error_model="numpy")
# These may reorder their sums, so that they use vector instructions.
vectorised = njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
# So many bars fit the first-level cache, and a running sum does not drift over them.
BLOCK = 1024


def atr(bars: Bars, n: int) -> Floats:
    return talib.ATR(bars.high, bars.low, bars.close, n)


@compiled
def crossings(a: Floats, b: Floats, tie: float) -> np.ndarray:
    """1 where `a` crosses above `b`, and -1 where it crosses below."""
    signs = np.zeros(len(a), np.int8)
    for t in range(1, len(a)):
        gap, before, band = a[t] - b[t], a[t - 1] - b[t - 1], tie * max(abs(b[t]), 1.0)
        signs[t] = ((gap > band) & (before <= band)) - ((gap < -band) & (before >= -band))
    return signs


@compiled
def smoothed(x: Floats, n: int, rate: float) -> Floats:
    """An exponential average that starts at the mean of `n` values, and passes over those that are missing."""
    out, seen, value = np.full(len(x), np.nan), 0, 0.0
    for t in range(len(x)):
        if np.isfinite(x[t]):
            seen += 1
            value = value + x[t] / n if seen <= n else value * (1 - rate) + x[t] * rate
            if seen >= n:
                out[t] = value
    return out


@vectorised
def alma(x: Floats, n: int, offset: float, sigma: float) -> Floats:
    weights = np.exp(-((np.arange(n) - offset * (n - 1)) ** 2) / (2 * (n / sigma) ** 2))
    weights /= weights.sum()
    out = np.zeros(len(x))
    out[: n - 1] = np.nan
    for start in range(n - 1, len(x), BLOCK):
        block = out[start : start + BLOCK]
        # Four weights at a time, so that the block is loaded and stored a quarter as often.
        for i in range(0, n - 3, 4):
            values, (a, b, c, d) = x[start - n + 1 + i :], weights[i : i + 4]
            for t in range(len(block)):
                block[t] += a * values[t] + b * values[t + 1] + c * values[t + 2] + d * values[t + 3]
        for i in range(n - n % 4, n):
            values, a = x[start - n + 1 + i :], weights[i]
            for t in range(len(block)):
                block[t] += a * values[t]
    return out


@vectorised
def cci(price: Floats, mean: Floats, n: int) -> Floats:
    out = np.full(len(price), np.nan)
    for t in range(n - 1, len(price)):
        window, middle, total = price[t - n + 1 : t + 1], mean[t], 0.0
        for i in range(len(window)):
            total += abs(window[i] - middle)
        gap = price[t] - middle
        out[t] = gap * n / (0.015 * total) if abs(gap) > TIE * middle else 0.0
    return out


@compiled
def adx(high: Floats, low: Floats, n: int) -> Floats:
    """As TA-Lib's, except that equal moves up and down tie."""
    spread, plus, minus = np.full(len(high), np.nan), 0.0, 0.0
    for t in range(1, len(high)):
        up, down, band, kept = high[t] - high[t - 1], low[t - 1] - low[t], TIE * high[t], 1 - (t >= n) / n
        plus = plus * kept + (max(up, 0.0) if up - down > band else 0.0)
        minus = minus * kept + (max(down, 0.0) if down - up > band else 0.0)
        if t >= n:
            spread[t] = 100 * abs(plus - minus) / (plus + minus) if plus + minus else 0.0
    return smoothed(spread, n, 1 / n)


@compiled
def trend_fit(x: Floats, n: int) -> tuple[Floats, np.ndarray]:
    """The correlation of `x` with time, and the side of its regression line that `x` is on."""
    fit, sides = np.full(len(x), np.nan), np.zeros(len(x), np.int8)
    middle, time_variance, share = (n - 1) / 2, (n * n - 1) / 12, 1 / n
    for start in range(n - 1, len(x), BLOCK):
        origin, total, squares, ramp = x[start], 0.0, 0.0, 0.0
        for i in range(n - 1):
            value = x[start - n + 1 + i] - origin
            total, squares, ramp = total + value, squares + value * value, ramp + i * value
        for t in range(start, min(start + BLOCK, len(x))):
            value, oldest = x[t] - origin, x[t - n + 1] - origin
            total, squares, ramp = total + value, squares + value * value, ramp + (n - 1) * value
            mean = total * share
            covariance, variance = ramp * share - middle * mean, squares * share - mean * mean
            fit[t] = covariance / np.sqrt(variance * time_variance) if variance > 0 else 0.0
            gap = value - mean - covariance * (middle / time_variance)
            sides[t] = (gap > TIE * origin) - (gap < -TIE * origin)
            total, squares = total - oldest, squares - oldest * oldest
            ramp -= total
    return fit, sides


def candles(bars: Bars, timeframe: int) -> tuple[Floats, np.ndarray]:
    """The closes of a timeframe that divides a day, and how many of its candles are finished at each bar's close."""
    numbers, gaps = bars.time // timeframe, np.diff(bars.time)
    starts = np.diff(numbers) != 0
    on_time = (bars.time + int(np.median(gaps))) // timeframe > numbers
    return bars.close[np.append(starts, True)], np.append(0, np.cumsum(starts)) + on_time


def breaks(bars: Bars, n: int) -> np.ndarray:
    """1 where the close is above the highs of the `n` bars before, and -1 where it is below their lows."""
    above, below = bars.close[1:] > talib.MAX(bars.high, n)[:-1], bars.close[1:] < talib.MIN(bars.low, n)[:-1]
    return np.append(np.int8(0), above.view(np.int8) - below.view(np.int8))
