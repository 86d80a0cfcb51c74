"""forming.strat, for timeframes that divide a day.

The Hull average is linear in the forming candle's close. So each candle has one price above which the average is
rising, and a bar costs one comparison with it.
"""

import numpy as np
from numba import njit, prange

from bars import Bars, Floats, Ints

from . import TIE, figures, marked
from .ladder import running_wma

ROUND_TRIP_FEE = 0.0002


@njit(cache=True)
def turning_prices(closes: Floats, n: int) -> tuple[Floats, float]:
    """For each candle, the close at which its average would equal that of two candles before; and its tie band."""
    half, root = n // 2, int(np.sqrt(n))
    hull = running_wma(2 * running_wma(closes, half) - running_wma(closes, n), root)
    newest_weight = (4 / (half + 1) - 2 / (n + 1)) * 2 / (root + 1)
    prices = np.full(len(closes), np.nan)
    prices[2:] = closes[2:] - (hull[2:] - hull[:-2]) / newest_weight
    return prices, TIE / newest_weight


@njit(parallel=True, cache=True)
def sweep(close: Floats, ends: Ints, lengths: Ints) -> Floats:
    """One timeframe, whose candles end just before the bars `ends`."""
    closes = close[ends - 1]
    metrics = np.empty((len(lengths), 3))
    for k in prange(len(lengths)):
        turns, band = turning_prices(closes, lengths[k])
        trades, cash, units, entry, peak, trough = 0, 1.0, 0.0, 0.0, 1.0, 1.0
        start = 0
        for candle in range(len(ends)):
            rising, falling = turns[candle] + band * closes[candle], turns[candle] - band * closes[candle]
            for price in close[start : ends[candle]]:
                equity = cash + units * (price - entry)
                if (price > rising and units <= 0) or (price < falling and units >= 0):
                    if units != 0:
                        trades += 1
                        equity -= ROUND_TRIP_FEE * abs(units) * entry
                    cash, units, entry = equity, (equity if price > rising else -equity) / price, price
                peak, trough = marked(equity, peak, trough)
            start = ends[candle]
        metrics[k, 0], metrics[k, 1], metrics[k, 2] = figures(trades, cash + units * (close[-1] - entry), trough)
    return metrics


def numba(bars: Bars, grid: Floats) -> Floats:
    metrics = np.empty((len(grid), 3))
    for timeframe in np.unique(grid[:, 0]):
        ends = np.append(np.flatnonzero(np.diff(bars.time // int(timeframe))) + 1, len(bars.time))
        rows = grid[:, 0] == timeframe
        metrics[rows] = sweep(bars.close, ends, grid[rows, 1].astype(int))
    return metrics
