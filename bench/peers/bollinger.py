"""bollinger.strat. Each indicator is computed once, and so are the breaks of each band."""

import numpy as np
import talib
from numba import njit, prange

from bars import Bars, Floats, Ints

from . import FEE, TIE, figures, marked, shared


@njit(parallel=True, cache=True)
def band_breaks(close: Floats, sma: Floats, deviation: Floats, bands: Floats) -> np.ndarray:
    """For each pair of a row of `sma` and a width, the bars that cross below the lower band."""
    breaks = np.zeros((len(bands), len(close)), np.bool_)
    for k in prange(len(bands)):
        mean, spread, width = sma[int(bands[k, 0])], deviation[int(bands[k, 0])], bands[k, 1]
        was_inside = False
        for t in range(len(close)):
            band = (mean[t] - width * spread[t]) * (1 - TIE)
            breaks[k, t] = was_inside & (close[t] < band)
            was_inside = close[t] >= band
    return breaks


@njit(parallel=True, cache=True)
def sweep(
    bars: Bars, breaks: np.ndarray, above: np.ndarray, rsi: Floats, atr: Floats, rows: Ints, grid: Floats
) -> Floats:
    opens, low, close = bars.open, bars.low, bars.close
    metrics = np.empty((len(grid), 3))
    for k in prange(len(grid)):
        broke, recovered, strength = breaks[rows[k, 0]], above[rows[k, 1]], rsi[rows[k, 2]]
        oversold, multiple = grid[k, 3], grid[k, 4]
        trades, cash, units, stop, peak, trough = 0, 1.0, 0.0, 0.0, 1.0, 1.0
        for t in range(len(close)):
            if units > 0 and (low[t] <= stop or recovered[t]):
                fill = min(opens[t], stop) if low[t] <= stop else close[t]
                trades, cash, units = trades + 1, units * fill * (1 - FEE), 0.0
            if units == 0 and broke[t] and strength[t] < oversold and atr[t] > 0:
                cash, units = 0.0, cash / (close[t] * (1 + FEE))
                stop = close[t] - multiple * atr[t]
            peak, trough = marked(cash + units * close[t], peak, trough)
        metrics[k, 0], metrics[k, 1], metrics[k, 2] = figures(trades, cash + units * close[-1], trough)
    return metrics


def numba(bars: Bars, grid: Floats) -> Floats:
    close = bars.close
    sma, sma_rows = shared(lambda n: talib.SMA(close, n), grid[:, 0])
    deviation, _ = shared(lambda n: talib.STDDEV(close, n), grid[:, 0])
    rsi, rsi_rows = shared(lambda n: talib.RSI(close, n), grid[:, 2])
    bands, band_rows = np.unique(np.column_stack([sma_rows, grid[:, 1]]), axis=0, return_inverse=True)
    breaks, above = band_breaks(close, sma, deviation, bands), close * (1 - TIE) > sma
    atr = talib.ATR(bars.high, bars.low, close, 14)
    return sweep(bars, breaks, above, rsi, atr, np.column_stack([band_rows, sma_rows, rsi_rows]), grid)
